"""CAST, and its forms that give NULL for a bad value."""

from collections.abc import Callable
from dataclasses import replace

from tablemill.dialects.syntax.types import DATETIME, INSTANT, TEXT, Kind, Type
from tablemill.dialects.warehouse import zones
from tablemill.dialects.warehouse.casts.from_text import read_text
from tablemill.dialects.warehouse.casts.to_text import print_value
from tablemill.dialects.warehouse.casts.variants import to_variant
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value, bind, fill, sharing
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_name, quote_text

_MICROSECOND_DIGITS = 6

macro(
    "tm_within(x, size, most)",
    """CASE WHEN size > most
       THEN tm_fail('The value ''' || CAST(x AS VARCHAR) || ''' is longer than its limit of ' || most || '.')
       ELSE x END""",
)


def cast(value: Value, type: Type, context: Context, safe: bool = False) -> Value:
    if value.type.kind is Kind.NULL:
        return Value(f"CAST({value.sql} AS {type.sql})", type)
    if value.type == type:
        return value._replace(is_literal=False)
    if safe and context.snowflake and value.type.is_number and (type.has_date or type.kind is Kind.TIME):
        value = cast(value, TEXT, context)  # as it would be read from an upload of text
    if value.type.kind is Kind.TEXT and type.limit is None and (attempt := read_text(value, type, context)):
        return Value(attempt, type) if safe else or_reject(value, type, context, lambda v: read_text(v, type, context))
    if type.limit is not None and (type.is_timestamp or type.kind is Kind.TIME):
        if value.type.kind is Kind.TEXT and type.limit <= _MICROSECOND_DIGITS:  # finer digits are cut off anyway
            value = Value(rf"regexp_replace({value.sql}, '(:\d\d?\.\d{{6}})\d+', '\1')", TEXT)
        time = cast(value, replace(type, limit=None), context, safe)
        return _to_digits(time, type.limit, context)._replace(type=type)
    if safe:
        return Value(bind([value.sql], lambda sql: f"TRY({cast(Value(sql, value.type), type, context).sql})"), type)
    if type.limit is not None:
        template = f"tm_within($0, {'length' if type.kind is Kind.TEXT else 'octet_length'}($0), {type.limit})"
        return Value(fill(template, cast(value, replace(type, limit=None), context)), type)
    if (sql := _converted(value, type, context)) is None:
        names = context.dialect.type_name
        raise SqlError(f"{names(value.type)} cannot be cast to {names(type)}.")
    return Value(sql, type, value.constant if value.type.kind is type.kind and not type.is_number else None)


def or_reject(text: Value, type: Type, context: Context, read: Callable[[Value], str | None]) -> Value:
    """What `read` makes of a text, or an error where it makes NULL."""
    wanted = quote_text(context.dialect.type_name(type))
    return Value(sharing([text.sql], lambda sql: f"tm_or_reject({read(Value(sql, TEXT))}, {sql}, {wanted})"), type)


def from_epoch(count: Value, scale: int, type: Type, context: Context) -> Value:
    """A number of seconds, or of their `scale`-th decimal fractions, since 1970."""
    exact = f"CAST({count.sql} AS DECIMAL(38, 9))"
    micros = f"CAST(floor({exact} * {10 ** (_MICROSECOND_DIGITS - scale):.3f}) AS BIGINT)"
    utc = Value(f"make_timestamp({micros})", DATETIME)
    has_zone = type.kind in (Kind.INSTANT, Kind.ZONED)
    return cast(Value(f"CAST({utc.sql} AS TIMESTAMPTZ)", INSTANT) if has_zone else utc, type, context)


def _to_digits(time: Value, digits: int, context: Context) -> Value:
    """Cuts off the fraction of a second."""
    if digits >= _MICROSECOND_DIGITS:
        return time
    template = f"($0 - to_microseconds(microsecond($0) % {10 ** (_MICROSECOND_DIGITS - digits)}))"
    return zones.from_clock(fill(template, zones.clock(time, context)), time, context)


def _converted(value: Value, type: Type, context: Context) -> str | None:
    source = value.type
    if source.is_number and type.is_number:
        return _number(value, type, context)
    if source.kind is Kind.LIST and type.kind is Kind.LIST:
        element = cast(Value("_item", source.element), type.element, context)
        return f"CAST(list_transform({value.sql}, lambda _item: {element.sql}) AS {type.sql})"
    if source.kind is Kind.STRUCT and type.kind is Kind.STRUCT:
        return _struct(value, type, context) if len(source.members) == len(type.members) else None
    if source.kind is type.kind:
        return value.sql
    if type.kind is Kind.TEXT:
        return print_value(value, context)
    if source.has_date and (type.has_date or (type.kind is Kind.TIME and source.is_timestamp)):
        if type.kind in (Kind.INSTANT, Kind.ZONED):
            return (zones.instant if type.kind is Kind.INSTANT else zones.zoned)(value, context).sql
        return f"CAST({zones.clock(value, context)} AS {type.sql})"
    if Kind.BOOLEAN in (source.kind, type.kind):
        other = type if source.kind is Kind.BOOLEAN else source
        if other.kind is Kind.INTEGER or (context.snowflake and other.is_number):
            return f"CAST({value.sql} AS {type.sql})"
    return _snowflake_only(value, type, context) if context.snowflake else None


def _snowflake_only(value: Value, type: Type, context: Context) -> str | None:
    if type.is_json:
        template = {Kind.ARRAY: "tm_to_array($0)", Kind.OBJECT: "tm_to_object($0)"}.get(type.kind, "$0")
        return fill(template, to_variant(value, context))
    if value.type.kind is Kind.VARIANT:
        template = "tm_variant_number($0)" if type.is_number else "tm_exact_text($0)"
        return cast(Value(fill(template, value), TEXT), type, context).sql
    return from_epoch(value, 0, type, context).sql if value.type.is_exact and type.is_timestamp else None


def _number(value: Value, type: Type, context: Context) -> str:
    source, sql = value.type, value.sql
    if source.kind is Kind.FLOAT and type.is_exact and value.is_literal and value.constant:
        sql = f"CAST({quote_text(value.constant)} AS DECIMAL(38, {type.scale}))"  # the digits as written
    elif source.kind is Kind.FLOAT and type.is_exact and type.scale == 0:
        sql = f"round({sql})"  # DuckDB's cast would round a half to even
    elif source.kind is Kind.FLOAT and type.is_exact and not context.snowflake:
        # In two parts, or DuckDB's cast would make up the last digits of a large number.
        sql = fill(f"(CAST(CAST(trunc($0) AS HUGEINT) AS {type.sql}) + CAST($0 - trunc($0) AS {type.sql}))", sql)
    if context.snowflake and type.kind is Kind.INTEGER and not (source.is_exact and source.precision <= type.precision):
        sql = f"CAST({sql} AS DECIMAL({type.precision}, 0))"
    return f"CAST({sql} AS {type.sql})"


def _struct(value: Value, type: Type, context: Context) -> str:
    """Fields go by position."""

    def build(sql: str) -> str:
        fields = (
            f"{quote_name(type.field(at))}: {cast(field_of(Value(sql, value.type), at), member, context).sql}"
            for at, (_, member) in enumerate(type.members)
        )
        return f"CASE WHEN {sql} IS NOT NULL THEN {{{', '.join(fields)}}} END"

    return sharing([value.sql], build)


def field_of(struct: Value, index: int) -> Value:
    return Value(f"struct_extract({struct.sql}, {quote_text(struct.type.field(index))})", struct.type.members[index][1])
