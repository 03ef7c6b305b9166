"""BigQuery's functions and operators: those of all warehouses, and its own by topic."""

from tablemill.dialects.bigquery.functions import (
    aggregates,
    arrays,
    conversions,
    dates,
    encodings,
    intervals,
    json,
    logic,
    numbers,
    patterns,
    text,
    windows,
)
from tablemill.dialects.warehouse.functions.table import FunctionTable

_MODULES = aggregates, arrays, conversions, dates, encodings, intervals, json, logic, numbers, patterns, text, windows

FUNCTIONS = FunctionTable(
    [module.topic for module in _MODULES],
    arrays.TABLE_FUNCTIONS,
    treat_nulls="ARRAY_AGG, APPROX_QUANTILES, PERCENTILE_CONT, PERCENTILE_DISC, FIRST_VALUE, LAST_VALUE, NTH_VALUE",
    refused={
        "SHA512": "Use SHA256.",
        "NET.REG_DOMAIN, NET.PUBLIC_SUFFIX": "They need the public suffix list. Use NET.HOST with REGEXP_EXTRACT.",
        "JSON_KEYS, JSON_STRIP_NULLS, JSON_ARRAY_APPEND, JSON_ARRAY_INSERT": "Use JSON_QUERY or JSON_SET.",
        "PARSE_BIGNUMERIC": "Use PARSE_NUMERIC.",
        "APPROX_TOP_SUM": "Use GROUP BY with SUM, ORDER BY and LIMIT.",
        "COLLATE": "Compare LOWER() of both sides.",
        "SESSION_USER": "There is no account here.",
    },
)
