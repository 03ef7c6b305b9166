"""Columns whose times have nanoseconds, where the warehouse's types hold only microseconds.

Such a column is read through a check that fails on a finer time. What can do without the check takes it off again.
"""

import re

from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.values import Value, fill

_CHECKED_COLUMN = re.compile(r'tm_whole_microseconds\(((?:"(?:[^"]++|"")*+"\.?)++)\)')

macro("""tm_too_fine(x) AS
    tm_fail('Tablemill keeps times to the microsecond, and ''' || x || ''' is finer. '
        || 'A cast to TIMESTAMP(6) cuts it off.')""")
macro("tm_past_thousand(n) AS (n % 1000 + 1000) % 1000")
# From this size on, Snowflake takes a count since 1970 for nanoseconds.
macro("tm_odd_nanoseconds(n) AS CASE WHEN abs(n) >= 31536000000000000 THEN tm_past_thousand(n) ELSE 0 END")
# A column that has lost its nanoseconds on the way is a TIMESTAMP, whose range epoch_ns does not cover.
macro("tm_finer_digits(t) AS CASE WHEN typeof(t) = 'TIMESTAMP_NS' THEN tm_past_thousand(epoch_ns(t)) ELSE 0 END")
macro("""tm_last_microsecond(t) AS
    CASE WHEN tm_finer_digits(t) > 0 THEN make_timestamp((epoch_ns(t) - tm_finer_digits(t)) // 1000)
        ELSE CAST(t AS TIMESTAMP) END""")
macro("tm_whole_microseconds(t) AS CASE WHEN tm_finer_digits(t) > 0 THEN tm_too_fine(t) ELSE CAST(t AS TIMESTAMP) END")
macro("tm_nanosecond_count(t) AS CAST(epoch_us(tm_last_microsecond(t)) AS HUGEINT) * 1000 + tm_finer_digits(t)")


def checked(sql: str) -> str:
    return fill("tm_whole_microseconds($0)", sql)


def checked_inside(sql: str, type: str) -> str:
    """A list or struct of that DuckDB type. Reading it fails where a cast would round a time inside it."""
    coarse = re.sub(r'("(?:[^"]|"")*")|(?<= )TIMESTAMP_NS\b|^TIMESTAMP_NS(?=\[)', lambda m: m[1] or "TIMESTAMP", type)
    if coarse == type:
        return sql
    is_exact = f"CAST(CAST({sql} AS {coarse}) AS {type}) IS NOT DISTINCT FROM {sql}"
    return f"CASE WHEN {is_exact} THEN {sql} ELSE tm_too_fine(CAST({sql} AS VARCHAR)) END"


def is_fine(value: Value) -> bool:
    """Whether it is just such a column."""
    return bool(_CHECKED_COLUMN.fullmatch(value.sql))


def as_stored(value: Value) -> Value:
    """With its nanoseconds, for passing it on, grouping or sorting. Any other value stays as it is."""
    return Value(found[1], value.type) if (found := _CHECKED_COLUMN.fullmatch(value.sql)) else value


def to_microseconds(value: Value) -> Value:
    return Value(f"tm_last_microsecond({as_stored(value).sql})", value.type) if is_fine(value) else value


def nanosecond_count(value: Value) -> str:
    """For comparing any wall-clock time with such a column."""
    return fill("tm_nanosecond_count($0)", as_stored(value))
