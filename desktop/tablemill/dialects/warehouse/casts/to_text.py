"""Prints values as each warehouse does."""

from tablemill.dialects.syntax.types import Kind
from tablemill.dialects.warehouse import zones
from tablemill.dialects.warehouse.formats.clocks import printed
from tablemill.dialects.warehouse.formats.dates import named_format
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value, fill

# Snowflake prints nine places, but at least 10 and at most 15 digits.
macro(
    "tm_rounded_float_text(x)",
    """CASE WHEN isnan(x) THEN 'NaN'
       ELSE printf('%.' || least(15, 9 + length(printf('%.0f', floor(abs(x))))) || 'g', x) END""",
)
macro(
    "tm_float_text(x)",
    """CASE WHEN isnan(x) THEN 'nan' WHEN x = 0 THEN '0' WHEN CAST(printf('%.15g', x) AS DOUBLE) = x
       THEN printf('%.15g', x) ELSE printf('%.17g', x) END""",
)
macro("tm_short_decimal(x)", r"regexp_replace(CAST(x AS VARCHAR), '\.0*$|(\.\d*?)0*$', '\1')")
macro("tm_clock_text(t, format)", r"regexp_replace(strftime(t, format || '.%f'), '\.0{6}$|(\.\d{3})000$', '\1')")
macro("tm_short_offset(minutes)", "regexp_replace(tm_offset(minutes, ':'), ':00$', '')")

_PLAIN = dict.fromkeys([Kind.BOOLEAN, Kind.INTEGER, Kind.DATE], "CAST($0 AS VARCHAR)")
_SNOWFLAKE = _PLAIN | {
    Kind.FLOAT: "tm_rounded_float_text($0)",
    Kind.BINARY: "hex($0)",
    **dict.fromkeys([Kind.VARIANT, Kind.OBJECT, Kind.ARRAY], "tm_variant_text($0)"),
}
_BIGQUERY = _PLAIN | {
    Kind.FLOAT: "tm_float_text($0)",
    Kind.BINARY: "decode($0)",
    Kind.INTERVAL: "tm_interval_text($0)",
    Kind.TIME: "tm_clock_text(DATE '1970-01-01' + $0, '%H:%M:%S')",
    Kind.DATETIME: "tm_clock_text($0, '%Y-%m-%d %H:%M:%S')",
}
_OUTPUT_FORMATS = {Kind.DATE: "DATE", Kind.TIME: "TIME", Kind.DATETIME: "TIMESTAMP_NTZ"}
_OUTPUT_FORMATS |= {Kind.INSTANT: "TIMESTAMP_LTZ", Kind.ZONED: "TIMESTAMP_TZ"}


def print_value(value: Value, context: Context, zone: Value | None = None) -> str | None:
    """None if the type is never printed."""
    kind = value.type.kind
    if kind is Kind.DECIMAL:
        wide = f"CAST({value.sql} AS DECIMAL(38, {value.type.scale}))"  # or DuckDB may leave out the 0 of 0.5
        return f"CAST({wide} AS VARCHAR)" if context.snowflake else f"tm_short_decimal({wide})"
    if context.snowflake and kind in _OUTPUT_FORMATS:
        format = context.setting(f"{_OUTPUT_FORMATS[kind]}_OUTPUT_FORMAT") or context.setting("TIMESTAMP_OUTPUT_FORMAT")
        return printed(value, named_format(format, snowflake=True), context).sql
    if kind is Kind.INSTANT:
        template = "(tm_clock_text($0, '%Y-%m-%d %H:%M:%S') || tm_short_offset($1))"
        in_utc = zone is None and context.time_zone == "UTC"
        return fill(template, zones.clock(value, context, zone), "0" if in_utc else zones.shift(value, context, zone))
    template = (_SNOWFLAKE if context.snowflake else _BIGQUERY).get(kind, "")
    return fill(template, value) if template else None
