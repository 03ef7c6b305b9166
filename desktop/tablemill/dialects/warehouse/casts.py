"""Conversions between types: those that SQL asks for, and those that a warehouse makes unasked.

DuckDB's own casts from text accept more than a warehouse's, such as 1_000, and so they stand behind a pattern. The
usual spelling goes through plain functions in a branch of its own: DuckDB then reads each distinct text only once.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import reduce

from tablemill.dialects.syntax.types import DATE, DATETIME, TEXT, Kind, Type
from tablemill.dialects.warehouse import fine_times, zones
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import NULL_VALUE, Value, bind, fill, sharing, text_value
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_name, quote_text

MICROSECOND_DIGITS = 6
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
DATE_PATTERN = r"(?:[1-9]\d{3}|0[1-9]\d\d|00[1-9]\d|000[1-9])-\d\d?-\d\d?"  # there is no year 0
HOUR_PATTERN = r"(?:[01]?\d|2[0-3])"
OFFSET_PATTERN = r"[Zz]|[-+]\d\d?(?::?\d\d)?"
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d(?P<time>[ T]\d\d:\d\d:\d\d(\.\d{1,6})?)?", re.ASCII)

macro("""tm_within(x, size, most) AS
    CASE WHEN size > most
        THEN tm_fail('The value ''' || CAST(x AS VARCHAR) || ''' is longer than its limit of ' || most || '.')
        ELSE x END""")
macro(f"tm_read_date(x) AS TRY_CAST(regexp_extract(x, '^{DATE_PATTERN}$') AS DATE)")
# These patterns have no groups, which would slow them down. DuckDB's casts step over the spaces.
macro(rf"tm_number_text(x) AS regexp_extract(x, '^\s*{_NUMBER}\s*$')")
macro(rf"""tm_read_float(x) AS
    TRY_CAST(regexp_extract(x, '(?i)^\s*(?:{_NUMBER}|[-+]?(?:inf(?:inity)?|nan))\s*$') AS DOUBLE)""")
macro(r"tm_short_decimal(x) AS regexp_replace(CAST(x AS VARCHAR), '\.0*$|(\.\d*?)0*$', '\1')")


def cast(value: Value, type: Type, context: Context, safe: bool = False) -> Value:
    if value.type.kind is Kind.NULL:
        return Value(f"CAST({value.sql} AS {type.sql})", type)
    if value.type == type:
        return value._replace(is_literal=False)
    if value.type.kind is Kind.TEXT and value.constant and (sql := _plain_constant(value.constant, type, context)):
        return Value(sql, type)
    value = context.before_safe_cast(value, type) if safe else value
    if type.kind is Kind.DATE or (type.is_timestamp and type.limit is not None and type.limit <= MICROSECOND_DIGITS):
        value = fine_times.to_microseconds(value)
    if value.type.kind is Kind.TEXT and type.limit is None and (attempt := context.read_text(value, type)):
        return Value(attempt, type) if safe else or_reject(value, type, context, lambda v: context.read_text(v, type))
    if type.limit is not None and (type.is_timestamp or type.kind is Kind.TIME):
        if value.type.kind is Kind.TEXT and type.limit <= MICROSECOND_DIGITS:  # finer digits are cut off anyway
            value = Value(rf"regexp_replace({value.sql}, '(:\d\d?\.\d{{6}})\d+', '\1')", TEXT)
        time = cast(value, replace(type, limit=None), context, safe)
        return _to_digits(time, type.limit, context)._replace(type=type)
    if safe:
        return Value(bind([value.sql], lambda sql: f"TRY({cast(Value(sql, value.type), type, context).sql})"), type)
    if type.limit is not None:
        template = f"tm_within($0, {'length' if type.kind is Kind.TEXT else 'octet_length'}($0), {type.limit})"
        return Value(fill(template, cast(value, replace(type, limit=None), context)), type)
    if (sql := context.own_cast(value, type) or _converted(value, type, context)) is None:
        names = context.dialect.type_name
        raise SqlError(f"{names(value.type)} cannot be cast to {names(type)}.")
    return Value(sql, type, value.constant if value.type.kind is type.kind and not type.is_number else None)


def or_reject(text: Value, type: Type, context: Context, read: Callable[[Value], str | None]) -> Value:
    """What `read` makes of a text, or an error where it makes NULL."""
    wanted = quote_text(context.dialect.type_name(type))
    return Value(
        sharing([text.sql], lambda sql: f"tm_or_reject({read(text._replace(sql=sql))}, {sql}, {wanted})"), type
    )


def read_number(text: Value, type: Type) -> str | None:
    """SQL that gives NULL for text that is no number. None if `type` is not one."""
    if type.is_exact:
        exact = f"TRY_CAST(tm_number_text({text.sql}) AS DECIMAL({type.precision}, {type.scale}))"
        return exact if type.kind is Kind.DECIMAL else f"CAST({exact} AS BIGINT)"
    return f"tm_read_float({text.sql})" if type.kind is Kind.FLOAT else None


def decimal_text(value: Value) -> str:
    """With all its decimal places. It is made wider first, or DuckDB may leave out the 0 of 0.5."""
    return f"CAST(CAST({value.sql} AS DECIMAL(38, {value.type.scale})) AS VARCHAR)"


def field_of(struct: Value, index: int) -> Value:
    return Value(f"struct_extract({struct.sql}, {quote_text(struct.type.field(index))})", struct.type.members[index][1])


def coerces(value: Value, type: Type, context: Context) -> bool:
    source = value.type
    if source.kind is Kind.NULL:
        return True
    if source.kind is type.kind:
        pairs = zip(source.members, type.members, strict=False)
        is_loose = value.is_literal or source.kind is Kind.STRUCT
        return len(source.members) == len(type.members) and all(
            coerces(Value("", a, is_literal=value.is_literal), b, context)
            if is_loose
            else a.kind in (b.kind, Kind.NULL)
            for (_, a), (_, b) in pairs
        )
    return context.converts_unasked(value, type)


def coerce(value: Value, type: Type, context: Context) -> Value:
    if not coerces(value, type, context):
        names = context.dialect.type_name
        raise SqlError(f"{names(type)} is needed here, but this is {names(value.type)}. Add a CAST.")
    is_alike = value.type.kind is type.kind and not type.members and type.kind is not Kind.DECIMAL
    fits = not context.numbers_have_precision or value.type.precision <= type.precision
    if is_alike and fits and type.limit is None:
        return value._replace(type=type)
    return cast(value, type, context)


def unify(values: Sequence[Value], context: Context) -> list[Value]:
    """The values in their common type."""
    type = context.common_type(values)
    return [coerce(value, type, context) if type.kind is not Kind.NULL else value for value in values]


def widest_type(values: Iterable[Value], wider: Callable[[Value, Value], Type], context: Context) -> Type:
    """`wider` gives the type in which two values meet, if neither is NULL and they have no members to go by."""

    def meet(a: Value, b: Value) -> Value:
        if Kind.NULL in (a.type.kind, b.type.kind):
            known = b if a.type.kind is Kind.NULL else a
            return Value("", replace(known.type, limit=None), is_literal=known.is_literal)
        if a.type.kind is b.type.kind and a.type.members and len(a.type.members) == len(b.type.members):
            pairs = zip(a.type.members, b.type.members, strict=True)
            members = ((name, meet(a._replace(type=x), b._replace(type=y)).type) for (name, x), (_, y) in pairs)
            type = replace(a.type, members=tuple(members))
        elif not (coerces(a, type := wider(a, b), context) and coerces(b, type, context)):
            names = context.dialect.type_name
            raise SqlError(f"{names(a.type)} and {names(b.type)} do not go together here. Add a CAST.")
        return Value("", type, is_literal=a.is_literal and b.is_literal)

    return reduce(meet, values, NULL_VALUE).type


def comparable(values: Sequence[Value], context: Context, ordered: bool = False) -> list[str]:
    """SQL for each value, such that DuckDB compares them as the warehouse does."""
    values = context.before_comparison(values)
    if all(value.type.kind is Kind.INTEGER for value in values):
        return [value.sql for value in values]
    values = unify(values, context)
    if any(map(fine_times.is_fine, values)):
        return list(map(fine_times.nanosecond_count, values))
    return [context.sort_key(value, ordered) for value in values]


def _plain_constant(text: str, type: Type, context: Context) -> str | None:
    """For a text that needs no check while the query runs. DuckDB takes far longer to bind a check than a literal."""
    if type.kind is Kind.TEXT:
        return text_value(text).sql if type.limit and len(text) <= type.limit else None
    match = _ISO_TIME.fullmatch(text) if type.has_date and type.limit is None and context.reads_iso_times else None
    if not match or (match["time"] and type.kind is Kind.DATE):
        return None
    try:
        datetime.fromisoformat(text)
    except ValueError:
        return None
    written = DATE if type.kind is Kind.DATE else DATETIME
    return cast(Value(f"CAST('{text}' AS {written.sql})", written), type, context).sql


def _to_digits(time: Value, digits: int, context: Context) -> Value:
    """Cuts off the fraction of a second."""
    if digits >= MICROSECOND_DIGITS:
        return time
    template = f"($0 - to_microseconds(microsecond($0) % {10 ** (MICROSECOND_DIGITS - digits)}))"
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
    if source.has_date and (type.has_date or (type.kind is Kind.TIME and source.is_timestamp)):
        if type.kind in (Kind.INSTANT, Kind.ZONED):
            return (zones.instant if type.kind is Kind.INSTANT else zones.zoned)(value, context).sql
        return f"CAST({zones.clock(value, context)} AS {type.sql})"
    return f"CAST({value.sql} AS {type.sql})" if {source.kind, type.kind} == {Kind.BOOLEAN, Kind.INTEGER} else None


def _number(value: Value, type: Type, context: Context) -> str:
    source, sql = value.type, value.sql
    if source.kind is Kind.FLOAT and type.is_exact and value.is_literal and value.constant:
        sql = f"CAST({quote_text(value.constant)} AS DECIMAL(38, {type.scale}))"  # the digits as written
    elif source.kind is Kind.FLOAT and type.is_exact and type.scale == 0:
        sql = f"round({sql})"  # DuckDB's cast would round a half to even
    always_fits = source.is_exact and source.precision <= type.precision
    if context.numbers_have_precision and type.kind is Kind.INTEGER and not always_fits:
        sql = f"CAST({sql} AS DECIMAL({type.precision}, 0))"
    return f"CAST({sql} AS {type.sql})"


def _struct(value: Value, type: Type, context: Context) -> str:
    """Casts a struct to another, matching their fields by position."""

    def build(sql: str) -> str:
        fields = (
            f"{quote_name(type.field(at))}: {cast(field_of(Value(sql, value.type), at), member, context).sql}"
            for at, (_, member) in enumerate(type.members)
        )
        return f"CASE WHEN {sql} IS NOT NULL THEN {{{', '.join(fields)}}} END"

    return sharing([value.sql], build)
