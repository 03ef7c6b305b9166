"""Snowflake's VARIANT. It is held as JSON, in which a value such as a date is a marked string."""

from tablemill.dialects.snowflake.formats import date_format
from tablemill.dialects.syntax.types import TEXT, Kind
from tablemill.dialects.warehouse.casts import decimal_text
from tablemill.dialects.warehouse.formats.dates import printed
from tablemill.dialects.warehouse.json_values import MARK, MARKED_NUMBERS, UNDEFINED, marked
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value, fill, sharing

_EXACT_FORMATS = {Kind.DATE: "YYYY-MM-DD", Kind.TIME: "HH24:MI:SS.FF6", Kind.DATETIME: "YYYY-MM-DD HH24:MI:SS.FF6"}
_EXACT_FORMATS |= dict.fromkeys([Kind.INSTANT, Kind.ZONED], "YYYY-MM-DD HH24:MI:SS.FF6 TZH:TZM")

macro(f"tm_element(j) AS coalesce(j, CAST({UNDEFINED} AS JSON))")
macro(f"tm_defined(j) AS CAST(nullif(CAST(j AS VARCHAR), {UNDEFINED}) AS JSON)")
macro(rf"""tm_marked_type(j) AS nullif(regexp_extract(j, '^"{MARK}(\w+)', 1), '')""")
macro(rf"""tm_json_text(j) AS
    replace(regexp_replace(regexp_replace(j, '{marked(MARKED_NUMBERS)}', '\2', 'g'), '{marked()}', '"\2"', 'g'),
        {UNDEFINED}, 'undefined')""")
macro(rf"""tm_variant_text(j) AS
    CASE WHEN json_type(j) = 'VARCHAR'
        THEN regexp_replace(j ->> '$', '^{MARK}(?:DOUBLE{MARK}(.*){MARK}.*|.*{MARK}(.*))', '\1\2')
        ELSE nullif(tm_json_text(j), 'null') END""")
macro("tm_is_number(j) AS json_type(tm_bare_numbers(j)) IN ('BIGINT', 'UBIGINT', 'DOUBLE')")
macro("tm_without_null(j) AS CASE WHEN json_type(j) <> 'NULL' THEN j END")
macro("tm_to_array(j) AS CASE WHEN json_type(j) = 'ARRAY' THEN j WHEN json_type(j) <> 'NULL' THEN json_array(j) END")
macro("""tm_to_object(j) AS
    CASE WHEN json_type(j) = 'OBJECT' THEN j WHEN json_type(j) <> 'NULL' THEN tm_reject(j, 'an OBJECT') END""")
# Variants sort by their type, and then as that type does.
macro("""tm_variant_order(j) AS
    CASE WHEN j IS NOT NULL THEN row(
        CASE json_type(tm_bare_numbers(j)) WHEN 'BOOLEAN' THEN 1 WHEN 'VARCHAR' THEN 3 WHEN 'OBJECT' THEN 4
                                           WHEN 'ARRAY' THEN 5 WHEN 'NULL' THEN 6 ELSE 2 END,
        TRY_CAST(CAST(tm_bare_numbers(j) AS VARCHAR) AS DOUBLE), tm_exact_text(j)) END""")


def to_variant(value: Value, context: Context) -> str:
    kind = value.type.kind
    if value.type.is_json:
        return value.sql
    if kind is Kind.NULL:
        return "CAST(NULL AS JSON)"
    if kind is Kind.DECIMAL:
        digits = f"tm_short_decimal({decimal_text(value)})"
        return fill("CAST(tm_marked_decimal($0) AS JSON)" if value.type.scale else "CAST($0 AS JSON)", digits)
    if kind is Kind.FLOAT:
        return fill("CAST(tm_marked_float($0) AS JSON)", value)
    if kind in (Kind.LIST, Kind.STRUCT, Kind.FOREIGN):
        return fill("tm_variant(to_json($0))", value)
    if kind in (Kind.TEXT, Kind.INTEGER, Kind.BOOLEAN):
        return f"to_json({value.sql})"
    return sharing([value.sql], lambda sql: _with_its_type(Value(sql, value.type), context))


def _with_its_type(value: Value, context: Context) -> str:
    shown, format = context.own_cast(value, TEXT), _EXACT_FORMATS.get(value.type.kind)
    exact = printed(value, date_format(format), context).sql if format else shown
    return f"to_json('{MARK}{context.dialect.type_name(value.type)}{MARK}' || {exact} || '{MARK}' || {shown})"
