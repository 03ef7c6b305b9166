"""BigQuery's functions and operators: those of all warehouses, and its own by topic."""

from tablemill.dialects.bigquery.functions import (
    aggregates,
    arrays,
    conversions,
    dates,
    encodings,
    intervals,
    json,
    json_changes,
    logic,
    numbers,
    patterns,
    printf,
    statistics,
    text,
    windows,
)
from tablemill.dialects.warehouse.functions.table import FunctionTable

_MODULES = [aggregates, arrays, conversions, dates, encodings, intervals, json, logic, numbers, patterns, printf]
_MODULES += [json_changes, statistics, text, windows]

FUNCTIONS = FunctionTable(
    [module.topic for module in _MODULES],
    arrays.TABLE_FUNCTIONS,
    treat_nulls="ARRAY_AGG, APPROX_QUANTILES, PERCENTILE_CONT, PERCENTILE_DISC, FIRST_VALUE, LAST_VALUE, NTH_VALUE",
    refused={
        "NET.REG_DOMAIN, NET.PUBLIC_SUFFIX": "They need the public suffix list. Use NET.HOST with REGEXP_EXTRACT.",
        "PARSE_BIGNUMERIC": "Use PARSE_NUMERIC.",
        "APPROX_TOP_SUM": "Use GROUP BY with SUM, ORDER BY and LIMIT.",
        "COLLATE": "Compare LOWER() of both sides.",
        "SESSION_USER": "There is no account here.",
    },
)
