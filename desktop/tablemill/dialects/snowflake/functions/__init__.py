"""Snowflake's functions and operators: those of all warehouses, and its own by topic."""

from tablemill.dialects.snowflake.functions import (
    aggregates,
    arrays,
    conversions,
    dates,
    encodings,
    logic,
    numbers,
    objects,
    patterns,
    session,
    tables,
    text,
    windows,
)
from tablemill.dialects.warehouse.functions.table import FunctionTable

_MODULES = [
    *(aggregates, arrays, conversions, dates, encodings, logic),
    *(numbers, objects, patterns, session, text, windows),
]

FUNCTIONS = FunctionTable(
    [module.topic for module in _MODULES],
    tables.TABLE_FUNCTIONS | session.TABLE_FUNCTIONS,
    treat_nulls="ARRAY_AGG, PERCENTILE_CONT, PERCENTILE_DISC, LAG, LEAD, FIRST_VALUE, LAST_VALUE, NTH_VALUE, "
    "NTH_VALUE FROM LAST",
    refused={
        "HASH, HASH_AGG": "Snowflake does not publish its hash. Use MD5 or SHA2.",
        "APPROX_TOP_K": "Use GROUP BY with COUNT, ORDER BY and LIMIT.",
        "SEQ1, SEQ2": "Use SEQ4 or ROW_NUMBER.",
        "COLLATE": "Compare LOWER() of both sides.",
        "CURRENT_USER, CURRENT_ROLE, CURRENT_WAREHOUSE": "There is no account here.",
        "PARSE_XML, XMLGET": "Use REGEXP_SUBSTR.",
        "NORMAL, RANDSTR, ZIPF": "Use UNIFORM or UUID_STRING.",
    },
)
