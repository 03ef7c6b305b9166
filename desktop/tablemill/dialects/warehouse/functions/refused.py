"""Functions that the warehouses have and Tablemill refuses, each with what to write instead."""

from tablemill.model.languages import Language


def _each(advice: dict[str, str]) -> dict[str, str]:
    return {name: instead for names, instead in advice.items() for name in names.split()}


REFUSED = {
    Language.SNOWFLAKE: _each(
        {
            "HASH HASH_AGG": "Snowflake does not publish its hash. Use MD5 or SHA2.",
            "APPROX_TOP_K": "Use GROUP BY with COUNT, ORDER BY and LIMIT.",
            "SEQ1 SEQ2": "Use SEQ4 or ROW_NUMBER.",
            "COLLATE": "Compare LOWER() of both sides.",
            "CURRENT_USER CURRENT_ROLE CURRENT_DATABASE CURRENT_SCHEMA CURRENT_WAREHOUSE": "There is no account here.",
            "RESULT_SCAN LAST_QUERY_ID": "Keep the result in a table.",
            "PARSE_XML XMLGET": "Use REGEXP_SUBSTR.",
            "NORMAL RANDSTR ZIPF": "Use UNIFORM or UUID_STRING.",
        }
    ),
    Language.BIGQUERY: _each(
        {
            "SHA512": "Use SHA256.",
            "NET.REG_DOMAIN NET.PUBLIC_SUFFIX": "They need the public suffix list. Use NET.HOST with REGEXP_EXTRACT.",
            "JSON_KEYS JSON_STRIP_NULLS JSON_ARRAY_APPEND JSON_ARRAY_INSERT": "Use JSON_QUERY or JSON_SET.",
            "PARSE_BIGNUMERIC": "Use PARSE_NUMERIC.",
            "APPROX_TOP_SUM": "Use GROUP BY with SUM, ORDER BY and LIMIT.",
            "COLLATE": "Compare LOWER() of both sides.",
            "SESSION_USER": "There is no account here.",
        }
    ),
}
