"""The functions that each language's SQL can call."""

from functools import cache

import duckdb

from tablemill.dialects.warehouse.vocabulary import signatures
from tablemill.model.languages import Language

_PART_OF_THE_GRAMMAR = {
    "coalesce": "(value, …)",
    "ifnull": "(value, other)",
    "extract": "(part FROM date)",
    "try_cast": "(value AS type)",
    "columns": "(pattern)",
    "unnest": "(list)",
}
_SIGNATURES = r"""
    SELECT function_name, arg_min('(' || array_to_string(parameters, ', ') || ')', len(parameters))
    FROM duckdb_functions()
    WHERE function_type IN ('scalar', 'aggregate', 'macro', 'window')
      AND regexp_full_match(function_name, '[a-z]\w*')
      AND NOT regexp_matches(function_name, '^(icu_|pg_|duckdb_|has_.*_privilege)')
    GROUP BY 1
    ORDER BY length(function_name), 1
"""


@cache
def functions_of(language: Language) -> dict[str, str]:
    """Each name, in lower case, with its signature. The first call for a language is slow."""
    if not language.is_sql:
        return {}
    if language is not Language.DUCKDB:
        return dict(sorted(signatures(language).items(), key=lambda each: len(each[0])))
    with duckdb.connect() as connection:
        return _PART_OF_THE_GRAMMAR | dict(connection.execute(_SIGNATURES).fetchall())
