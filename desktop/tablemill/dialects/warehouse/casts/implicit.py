"""The conversions that a warehouse makes unasked. Snowflake makes many, BigQuery almost none."""

import re
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from functools import reduce

from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import FLOAT, INT64, NULL, Kind, Type
from tablemill.dialects.warehouse import zones
from tablemill.dialects.warehouse.casts.explicit import cast
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value, fill
from tablemill.model.errors import SqlError

_TEXT_AS_NUMBER = types.number(18, 5)
_PLAIN_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)\s*", re.ASCII)
# Of two kinds that meet, Snowflake converts to the one that comes later here.
_SNOWFLAKE_RANKS = [
    *(Kind.OBJECT, Kind.ARRAY, Kind.TEXT, Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT, Kind.VARIANT, Kind.BOOLEAN),
    *(Kind.TIME, Kind.DATE, Kind.DATETIME, Kind.INSTANT, Kind.ZONED),
]
_BIGQUERY_WIDENINGS = {
    *((Kind.INTEGER, Kind.DECIMAL), (Kind.INTEGER, Kind.FLOAT), (Kind.DECIMAL, Kind.FLOAT)),
    (Kind.DATE, Kind.DATETIME),
}


def number_literal(text: str) -> Value:
    """A Snowflake number has just the digits that it needs."""
    approximate = float(text)
    if approximate == 0:
        return Value("0", types.number(1), "0", True)
    if 10.0**-types.MAX_PRECISION < abs(approximate) <= 10.0**types.MAX_PRECISION:
        plain = re.sub(r"\.0*$|(\.\d*?)0*$", r"\1", f"{Decimal(text):f}")
        whole, _, fraction = plain.lstrip("-").partition(".")
        if len(whole + fraction) <= types.MAX_PRECISION:
            type = types.number(len(whole + fraction), len(fraction))
            is_bare = type.kind is Kind.INTEGER or 0 < type.scale < type.precision < 19
            return Value(plain if is_bare else f"CAST('{plain}' AS {type.sql})", type, plain, True)
    return Value(f"CAST('{approximate}' AS DOUBLE)", FLOAT)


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
    if context.snowflake:
        return _snowflake_coerces(source, type)
    if value.is_literal and source.kind is Kind.TEXT:
        return type.has_date or type.kind is Kind.TIME
    is_exact_literal = value.is_literal and (source.kind, type.kind) == (Kind.FLOAT, Kind.DECIMAL)
    return is_exact_literal or (source.kind, type.kind) in _BIGQUERY_WIDENINGS


def coerce(value: Value, type: Type, context: Context) -> Value:
    if not coerces(value, type, context):
        names = context.dialect.type_name
        raise SqlError(f"{names(type)} is needed here, but this is {names(value.type)}. Add a CAST.")
    is_alike = value.type.kind is type.kind and not type.members and type.kind is not Kind.DECIMAL
    if is_alike and type.limit is None and (not context.snowflake or value.type.precision <= type.precision):
        return value._replace(type=type)
    return cast(value, type, context)


def as_number(value: Value, context: Context, beside_exact: bool = False) -> Value:
    """Snowflake reads text as a FLOAT, but with five decimal places beside a fixed-point number."""
    if value.type.is_number:
        return value
    if value.type.kind is Kind.NULL:
        return Value("CAST(NULL AS BIGINT)", types.number(1) if context.snowflake else INT64)
    type = _TEXT_AS_NUMBER if beside_exact and value.type.kind is Kind.TEXT else FLOAT
    return _literal_as_number(value, context) or coerce(value, type, context)


def unify(values: Sequence[Value], context: Context) -> list[Value]:
    """The values in their common type."""
    type = common_type(values, context)
    return [coerce(value, type, context) if type.kind is not Kind.NULL else value for value in values]


def common_type(values: Sequence[Value], context: Context) -> Type:
    if any(value.type.is_number for value in values):
        values = [_literal_as_number(value, context) or value for value in values]
    ordered = values if context.snowflake else sorted(values, key=lambda value: value.is_literal)  # literals give way
    return reduce(lambda a, b: _wider(a, b, context), ordered, Value("", NULL, is_literal=True)).type


def comparable(values: Sequence[Value], context: Context, ordered: bool = False) -> list[str]:
    """SQL for each value, such that DuckDB compares them as the warehouse does."""
    kinds = {value.type.kind for value in values} - {Kind.NULL}
    if not context.snowflake and kinds & {Kind.LIST, Kind.VARIANT}:
        raise SqlError("BigQuery cannot compare arrays or JSON. Compare their TO_JSON_STRING().")
    if context.snowflake and len(kinds) > 1 and kinds & {Kind.TEXT, Kind.VARIANT}:
        values = [_beside(value, values, context) for value in values]
    if all(value.type.kind is Kind.INTEGER for value in values):
        return [value.sql for value in values]
    return [sort_key(value, context, ordered) for value in unify(values, context)]


def sort_key(value: Value, context: Context, ordered: bool = True) -> str:
    if value.type.kind is Kind.ZONED:
        return zones.instant(value, context).sql
    if ordered and not context.snowflake and value.type.kind in (Kind.LIST, Kind.STRUCT, Kind.VARIANT):
        raise SqlError(f"{context.dialect.type_name(value.type)} values have no order.")
    if value.type.is_json and context.snowflake:
        return fill("tm_variant_order($0)" if ordered else "tm_bare_numbers($0)", value)
    return value.sql


def _beside(value: Value, others: Sequence[Value], context: Context) -> Value:
    """Text or a variant as what it is compared with."""
    if value.type.kind not in (Kind.TEXT, Kind.VARIANT):
        return value
    if any(other.type.is_number for other in others):
        is_float = any(other.type.kind is Kind.FLOAT for other in others)
        scale = max(_TEXT_AS_NUMBER.scale if value.type.kind is Kind.TEXT else 18, *(o.type.scale for o in others))
        type = FLOAT if is_float else types.number(types.MAX_PRECISION, scale)
        return _literal_as_number(value, context) or cast(value, type, context)
    if any(other.type.kind is Kind.BOOLEAN for other in others):
        return cast(value, types.BOOLEAN, context)
    with_text = any(other.type.kind is Kind.TEXT for other in others)
    return cast(value, types.TEXT, context) if with_text else value


def _literal_as_number(value: Value, context: Context) -> Value | None:
    text = value.constant if context.snowflake and value.type.kind is Kind.TEXT else None
    return number_literal(text) if text and _PLAIN_NUMBER.fullmatch(text) else None


def _snowflake_coerces(source: Type, type: Type) -> bool:
    if source.kind is Kind.VARIANT or (source.kind in (Kind.LIST, Kind.STRUCT) and type.is_json):
        return True
    if type.kind is Kind.VARIANT:
        return source.kind is not Kind.BINARY
    if Kind.TEXT in (source.kind, type.kind):
        other = type if source.kind is Kind.TEXT else source
        return other.is_number or other.has_date or other.kind in (Kind.BOOLEAN, Kind.TIME)
    if source.is_number:
        return type.is_number or type.kind is Kind.BOOLEAN
    return (source.has_date and type.has_date) or (source.is_timestamp and type.kind is Kind.TIME)


def _wider(a: Value, b: Value, context: Context) -> Value:
    if Kind.NULL in (a.type.kind, b.type.kind):
        known = b if a.type.kind is Kind.NULL else a
        return Value("", replace(known.type, limit=None), is_literal=known.is_literal)
    is_literal = a.is_literal and b.is_literal
    if a.type.kind is b.type.kind and a.type.members and len(a.type.members) == len(b.type.members):
        members = (
            (name, _wider(a._replace(type=x), b._replace(type=y), context).type)
            for (name, x), (_, y) in zip(a.type.members, b.type.members, strict=True)
        )
        return Value("", replace(a.type, members=tuple(members)), is_literal=is_literal)
    type = _snowflake_wider(a.type, b.type) if context.snowflake else a.type if coerces(b, a.type, context) else b.type
    if not (coerces(a, type, context) and coerces(b, type, context)):
        names = context.dialect.type_name
        raise SqlError(f"{names(a.type)} and {names(b.type)} do not go together here. Add a CAST.")
    is_numeric = type.kind is Kind.DECIMAL and not context.snowflake
    return Value("", types.numeric(a.type, b.type) if is_numeric else type, is_literal=is_literal)


def _snowflake_wider(a: Type, b: Type) -> Type:
    if a.kind is Kind.TEXT and b.is_exact:
        a = _TEXT_AS_NUMBER
    if b.kind is Kind.TEXT and a.is_exact:
        b = _TEXT_AS_NUMBER
    if a.is_exact and b.is_exact:
        scale = max(a.scale, b.scale)
        return types.number(max(a.whole_digits, b.whole_digits) + scale, scale)
    if {a.kind, b.kind} == {Kind.VARIANT, Kind.TEXT} or (a.kind, b.kind) == (Kind.TEXT, Kind.BOOLEAN):
        return types.TEXT
    return Type(max(a.kind, b.kind, key=lambda kind: _SNOWFLAKE_RANKS.index(kind) if kind in _SNOWFLAKE_RANKS else -1))
