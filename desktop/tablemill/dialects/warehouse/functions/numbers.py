"""Arithmetic, rounding and the mathematical functions. The dialects say which types the results have."""

from collections.abc import Callable

from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import INT64, Kind, Type
from tablemill.dialects.warehouse.casts import unify
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.values import Value, fill
from tablemill.model.errors import SqlError

topic = Topic("Numbers")

_MODES = {
    "HALF_AWAY_FROM_ZERO": False,
    "HALF_TO_EVEN": True,
    "ROUND_HALF_AWAY_FROM_ZERO": False,
    "ROUND_HALF_EVEN": True,
}

macro("tm_rounded_quotient(n, d) AS (2 * n + CASE WHEN n < 0 THEN -abs(d) ELSE abs(d) END) // (2 * d)")
macro("tm_finite(x) AS CASE WHEN isinf(x) THEN tm_fail('Floating point overflow: ' || x || '.') ELSE x END")
macro("""tm_power(x, y) AS
    CASE WHEN x < 0 AND y <> trunc(y) THEN tm_fail('A negative number has no power of ' || y || '.')
        ELSE tm_finite(pow(x, y)) END""")
macro("tm_step(n) AS CASE WHEN n = 0 THEN tm_fail('The step cannot be 0.') ELSE n END")
topic.define({"ATAN2(float, float) float": "atan2($0, $1)"})


@topic.rule("UNARY -, UNARY +", "number")
def _sign(call: Call) -> Value:
    value = call[0] if call[0].type.kind is Kind.INTERVAL and call.name[-1] == "-" else call.number(0)
    return Value(f"({call.name[-1]} {value.sql})", value.type)


def modulo(call: Call) -> Value:
    a, b = unify(call.operands(), call.context)
    return Value(f"({a.sql} % {b.sql})", a.type)


def magnitude(call: Call, type: Type | None = None) -> Value:
    """ABS and SIGN, in the type of their argument unless another is given."""
    value = call.number(0)
    type = type or value.type
    return Value(f"CAST({call.name.lower()}({value.sql}) AS {type.sql})", type)


def calculate_as(type: Type, operator: str, a: Value, b: Value) -> Value:
    if type.kind is not Kind.DECIMAL:
        return Value(f"({held_as(a, type)} {operator} {held_as(b, type)})", type)
    if operator == "/":
        return Value(exact_quotient(a, b, type), type)
    scale = a.type.scale if operator == "*" else type.scale
    left = f"CAST({a.sql} AS DECIMAL({min(type.precision + b.type.scale, types.MAX_PRECISION)}, {scale}))"
    return Value(f"CAST({left} {operator} {b.sql} AS {type.sql})", type)


def held_as(value: Value, type: Type) -> str:
    return value.sql if value.type.kind is type.kind is Kind.FLOAT else f"CAST({value.sql} AS {type.sql})"


def exact_quotient(a: Value, b: Value, type: Type, template: str = "tm_rounded_quotient($0, $1)") -> str:
    """DuckDB divides decimals as floats, so this divides whole numbers of the smallest unit."""
    dividend = f"({in_smallest_units(a, a.type.scale)} * {10 ** (type.scale - a.type.scale + b.type.scale)})"
    quotient = fill(template, dividend, in_smallest_units(b, b.type.scale))
    return f"CAST(CAST({quotient} AS DECIMAL(38, 0)) * {10**-type.scale:.{type.scale}f} AS {type.sql})"


def in_smallest_units(value: Value, scale: int) -> str:
    scaled = f"CAST({value.sql} AS DECIMAL(38, {scale})) * {10**scale}" if scale else value.sql
    return f"CAST({scaled} AS HUGEINT)"


def rounds_to_even(call: Call, value: Value) -> bool:
    """Whether the third argument of ROUND asks for halves to go to even. Raises for a mode that does not fit."""
    mode = call.constant(2, "HALF_AWAY_FROM_ZERO").upper()
    if mode not in _MODES or (call.has(2) and not value.type.is_exact):
        raise SqlError("A rounding mode needs a fixed-point number, and is half to even or half away from zero.")
    return _MODES[mode]


def round_exactly(call: Call, value: Value, function: str, type_for: Callable[[int], Type]) -> Value:
    """Takes off the remainder of a step, and adds a whole step where the rounding goes away from zero.

    `type_for` gives the type of a result with so many decimal places.
    """
    to_even = rounds_to_even(call, value)
    scale, places = value.type.scale, call[1] if call.has(1) else None
    if places and places.constant is None:  # may differ from row to row, so the scale stays
        exponent = fill(f"CASE WHEN $0 > {scale} THEN -{scale} ELSE - $0 END", call.typed(1, INT64))
        step = f"CAST('1e' || {exponent} AS DECIMAL(38, {scale}))"
        kept = scale
    else:
        wanted = max(-types.MAX_PRECISION, min(call.integer(1, 0), scale))
        step, kept = f"CAST('1e{-wanted}' AS DECIMAL(38, {scale}))", max(wanted, 0)
    type, wide = type_for(kept), f"CAST({value.sql} AS DECIMAL(38, {scale}))"
    if function == "round" and not to_even and not (places and places.constant is None):
        return Value(f"CAST(round({wide}, {wanted}) AS {type.sql})", type)
    half = "abs($0 % $1) * 2"
    is_away = {"ceil": "$0 % $1 > 0", "floor": "$0 % $1 < 0", "trunc": "false"}.get(function, f"{half} >= $1")
    if to_even:
        is_away = f"{half} > $1 OR ({half} = $1 AND abs($0 % ($1 * 2)) > $1)"
    template = f"CAST($0 - $0 % $1 + CASE WHEN {is_away} THEN sign($0) * $1 ELSE 0 END AS {type.sql})"
    return Value(fill(template, wide, step), type)
