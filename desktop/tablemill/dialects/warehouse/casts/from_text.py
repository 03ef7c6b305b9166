"""Reads text as each warehouse does. DuckDB's own casts accept more, such as 1_000, and so stand behind a pattern.

The usual spelling goes through plain functions in a branch of its own: DuckDB then reads each distinct text only once.
"""

from tablemill.dialects.syntax.types import Kind, Type
from tablemill.dialects.warehouse.formats.clocks import located, parsed
from tablemill.dialects.warehouse.formats.dates import named_format
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value, fill, sharing

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_DATE = r"(?:[1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9])-\d\d?-\d\d?"  # there is no year 0
_HOUR = r"(?:[01]?\d|2[0-3])"
_OFFSET = r"[Zz]|[-+]\d\d?(?::?\d\d)?"
_TIME = rf"{_HOUR}:\d\d?:\d\d?(?:\.\d{{1,6}})?"
_LOOSE_TIME = rf"{_HOUR}:\d\d?(?::\d\d?(?:\.\d*)?)?"
_OTHER_FORMATS = [
    *("%m/%d/%Y", "%d-%b-%Y", "%d-%B-%Y", "%m/%d/%Y %H:%M:%S", "%Y-%m-%d %H", "%Y-%m-%dT%H"),
    *(f"%a, %d %b %Y {time}" for time in ("%H:%M:%S", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M:%S.%f %p")),
    "%a %b %d %H:%M:%S %Y",
]

macro("tm_read_date(x)", f"TRY_CAST(regexp_extract(x, '^{_DATE}$') AS DATE)")
macro("tm_number_text(x)", rf"regexp_extract(x, '^\s*({_NUMBER})\s*$', 1)")
macro(
    "tm_read_float(x)", rf"TRY_CAST(regexp_extract(x, '(?i)^\s*({_NUMBER}|[-+]?inf(?:inity)?|nan)\s*$', 1) AS DOUBLE)"
)
macro(
    "tm_read_int64(x)",
    r"""CASE WHEN NOT contains(x, '-0')
        THEN TRY_CAST(regexp_extract(x, '^\s*([-+]?\d+|0[xX][0-9a-fA-F]+)\s*$', 1) AS BIGINT)
        ELSE -TRY_CAST(regexp_extract(x, '^\s*-(\d+|0[xX][0-9a-fA-F]+)\s*$', 1) AS BIGINT) END""",
)
# The size of a count since 1970 tells its unit.
macro(
    "tm_read_epoch(n)",
    """make_timestamp(CASE WHEN abs(n) < 31536000000 THEN n * 1000000 WHEN abs(n) < 31536000000000 THEN n * 1000
                           WHEN abs(n) < 31536000000000000 THEN n ELSE n // 1000 END)""",
)
macro(
    "tm_read_clock(x)",
    rf"""coalesce(
        TRY_CAST(regexp_extract(x, '^\s*({_DATE}(?:(?:T| +){_LOOSE_TIME})?) ?(?:{_OFFSET})?\s*$', 1) AS TIMESTAMP),
        CASE WHEN regexp_matches(x, '\d{{4}}') THEN
            try_strptime(regexp_replace(trim(x), ' [-+]\d{{4}}\b', ''), {_OTHER_FORMATS}) END,
        tm_read_epoch(TRY_CAST(regexp_extract(x, '^\s*(-?\d+)\s*$', 1) AS BIGINT)))""",
)
macro(
    "tm_read_any_date(x)",
    "CASE WHEN x LIKE '____-__-__' THEN tm_read_date(x) ELSE CAST(tm_read_clock(x) AS DATE) END",
)
macro(
    "tm_read_offset(x)",
    rf"""CASE WHEN regexp_full_match(x, '\s*-?\d+\s*') THEN 'UTC'
         ELSE nullif(regexp_extract(x, ':[\d.]+(?: [AP]M)? ?({_OFFSET})', 1), '') END""",
)
macro(
    "tm_read_time(x)",
    rf"""CAST(coalesce(
        DATE '1970-01-01' + TRY_CAST(regexp_extract(x, '^\s*({_LOOSE_TIME}) ?(?:{_OFFSET})?\s*$', 1) AS TIME),
        CASE WHEN contains(x, ':') THEN try_strptime(x, ['%I:%M %p', '%I:%M:%S %p', '%I:%M:%S.%f %p']) END,
        CASE WHEN regexp_matches(x, ':|^\d+$') THEN tm_read_clock(x) END) AS TIME)""",
)
_STAMP = rf"^\s*({_DATE}(?:[Tt ]{_TIME})?) ?({_OFFSET}|UTC(?:[-+]\d\d?(?::\d\d)?)?|[A-Za-z]+/[\w/+-]+)?\s*$"
macro("tm_stamp_clock(x)", f"TRY_CAST(upper(regexp_extract(x, '{_STAMP}', 1)) AS TIMESTAMP)")
macro("tm_stamp_zone(x)", f"nullif(regexp_extract(x, '{_STAMP}', 2), '')")

_SNOWFLAKE = {
    Kind.BOOLEAN: """CASE WHEN lower(trim($0)) IN ('true', 't', 'yes', 'y', 'on', '1') THEN true
            WHEN lower(trim($0)) IN ('false', 'f', 'no', 'n', 'off', '0') THEN false END""",
    Kind.DATE: "tm_read_any_date($0)",
    Kind.TIME: "tm_read_time(tm_microseconds($0))",
    Kind.BINARY: "CASE WHEN regexp_full_match($0, '([0-9a-fA-F]{2})*') THEN unhex($0) END",
}
_BIGQUERY = {
    Kind.BOOLEAN: "CASE lower($0) WHEN 'true' THEN true WHEN 'false' THEN false END",
    Kind.INTEGER: "tm_read_int64($0)",
    Kind.DATE: "tm_read_date($0)",
    Kind.TIME: f"TRY_CAST(regexp_extract($0, '^{_TIME}$') AS TIME)",
    Kind.DATETIME: f"TRY_CAST(upper(regexp_extract($0, '^{_DATE}(?:[Tt ]{_TIME})?$')) AS TIMESTAMP)",
    Kind.BINARY: "encode($0)",
}


def read_text(text: Value, type: Type, context: Context, zone: Value | None = None) -> str | None:
    """SQL that gives NULL for text that is no such value. None if text is never read as that type."""
    if context.snowflake and (type.has_date or type.kind is Kind.TIME):
        format = context.setting(f"{'TIMESTAMP' if type.is_timestamp else type.kind.name}_INPUT_FORMAT")
        if format.upper() != "AUTO":
            return parsed(text, named_format(format, snowflake=True), type, context)
    if template := (_SNOWFLAKE if context.snowflake else _BIGQUERY).get(type.kind):
        return fill(template, text)
    if type.is_exact:
        exact = f"TRY_CAST(tm_number_text({text.sql}) AS DECIMAL({type.precision}, {type.scale}))"
        return exact if type.kind is Kind.DECIMAL else f"CAST({exact} AS BIGINT)"
    if type.kind is Kind.FLOAT:
        return f"tm_read_float({text.sql})"
    if not type.is_timestamp:
        return None
    clock = "tm_read_clock(tm_microseconds({}))" if context.snowflake else "tm_stamp_clock({})"
    own_zone = "tm_read_offset({})" if context.snowflake else "tm_stamp_zone({})"
    return sharing([text.sql], lambda sql: located(clock.format(sql), own_zone.format(sql), type, context, zone))
