"""Snowflake's arithmetic, with the digits that it gives each result, and its mathematical functions."""

from tablemill.dialects.snowflake.functions.dates import date_operator, truncate_date
from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import FLOAT, INT64, Kind, Type
from tablemill.dialects.warehouse.functions.numbers import (
    calculate_as,
    magnitude,
    modulo,
    round_exactly,
    rounds_to_even,
)
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.values import Value, fill, sharing
from tablemill.model.errors import SqlError

topic = Topic("Numbers")

_SCALE_LIMIT = 12  # beyond which Snowflake does not add decimal places
_DIVISION_PLACES = 6
_SAME_IN_DUCKDB = "SIN COS TAN COT ASIN ACOS ATAN SINH COSH TANH ASINH ACOSH ATANH CBRT".split()

topic.define({f"{name}(float) float": f"{name.lower()}($0)" for name in _SAME_IN_DUCKDB})
topic.define(
    {
        "SQRT(float) float": "sqrt($0)",
        "LN(float) float": "ln($0)",
        "EXP(float) float": "exp($0)",
        "LOG(float, float) float": "log($0, $1)",
        "POW, POWER(float, float) float": "tm_power($0, $1)",
        "SQUARE(float) float": "pow($0, 2)",
        "PI() float": "pi()",
        "DEGREES(float) float": "degrees($0)",
        "RADIANS(float) float": "radians($0)",
        "FACTORIAL(integer) integer": "CAST(factorial(CAST(tm_at_least($0, 0, 'The number') AS INTEGER)) AS BIGINT)",
        "BITAND(integer, integer) integer": "($0 & $1)",
        "BITOR(integer, integer) integer": "($0 | $1)",
        "BITXOR(integer, integer) integer": "xor($0, $1)",
        "BITNOT(integer) integer": "(~ $0)",
        "GETBIT(integer, integer) integer": "((CAST($0 AS BIGINT) >> tm_at_least($1, 0, 'The bit')) & 1)",
        "BITSHIFTLEFT(integer, integer) integer": "(CAST($0 AS BIGINT) << $1)",
        "BITSHIFTRIGHT(integer, integer) integer": "($0 >> $1)",
        "WIDTH_BUCKET(float, float, float, integer) integer": """
            CAST(CASE WHEN ($0 - $1) / ($2 - $1) < 0 THEN 0 WHEN ($0 - $1) / ($2 - $1) >= 1 THEN $3 + 1
            ELSE floor(($0 - $1) * tm_at_least($3, 1, 'The count') / ($2 - $1)) + 1 END AS BIGINT)""",
        "HAVERSINE(float, float, float, float) float": """(12742 * asin(sqrt(pow(sin(radians($2 - $0) / 2), 2)
            + cos(radians($0)) * cos(radians($2)) * pow(sin(radians($3 - $1) / 2), 2))))""",
    },
)
topic.add("%", "number, number", modulo)
topic.add("MOD", "dividend, divisor", modulo)
topic.add("ABS", "number", magnitude)
topic.add("SIGN", "number", lambda call: magnitude(call, types.number(1) if call.number(0).type.is_exact else None))


@topic.rule("+, -, *, /", "number, number")
def _arithmetic(call: Call) -> Value:
    return (date_operator(call) if call.name in "+-" else None) or calculate(call.name, *call.operands())


def calculate(operator: str, a: Value, b: Value) -> Value:
    return calculate_as(_result_type(operator, a.type, b.type), operator, a, b)


def _result_type(operator: str, a: Type, b: Type) -> Type:
    if Kind.FLOAT in (a.kind, b.kind):
        return FLOAT
    if operator == "*":
        whole, scale = a.whole_digits + b.whole_digits, min(a.scale + b.scale, max(a.scale, b.scale, _SCALE_LIMIT))
    elif operator == "/":
        whole, scale = a.whole_digits + b.scale, max(a.scale, min(a.scale + _DIVISION_PLACES, _SCALE_LIMIT))
    else:
        whole, scale = max(a.whole_digits, b.whole_digits) + 1, max(a.scale, b.scale)
    return types.number(whole + scale, scale)


@topic.rule("DIV0, DIV0NULL", "dividend, divisor")
def _zero_for_no_divisor(call: Call) -> Value:
    a, b = call.operands()
    type = _result_type("/", a.type, b.type)

    def build(x: str, y: str) -> str:
        quotient = calculate("/", Value(x, a.type), Value(y, b.type)).sql
        is_zero = f"{y} = 0" if call.name == "DIV0" else f"coalesce({y}, 0) = 0"
        return f"CASE WHEN {is_zero} AND {x} IS NOT NULL THEN CAST(0 AS {type.sql}) ELSE {quotient} END"

    return Value(sharing([a.sql, b.sql], build), type)


@topic.rule("ROUND", "number[, places[, mode]]", named="EXPR SCALE ROUNDING_MODE")
@topic.rule("CEIL, FLOOR, TRUNCATE", "number[, places]")
@topic.rule("TRUNC", "number[, places]")
def _round(call: Call) -> Value:
    if call[0].type.has_date and call.name == "TRUNC" and call.has(1):
        return truncate_date(call, call[0], call.word(1))
    value, function = call.number(0, beside_exact=call.has(1)), call.name.lower().replace("truncate", "trunc")
    if value.type.is_exact:
        whole_digits = value.type.whole_digits + 1
        return round_exactly(call, value, function, lambda places: types.number(whole_digits + places, places))
    rounds_to_even(call, value)  # refuses any mode
    number, places = call.typed(0, FLOAT), call.optional(1, INT64)
    if places is None:
        return Value(f"{function}({number.sql})", FLOAT)
    scaled = f"({function}($0 * pow(10, $1)) / pow(10, $1))"
    return Value(fill("round($0, CAST($1 AS INTEGER))" if function == "round" else scaled, number, places), FLOAT)


@topic.rule("RANDOM", "")
def _random(_: Call) -> Value:
    return Value("CAST(floor((random() - 0.5) * 18446744073709551616) AS DECIMAL(19, 0))", types.number(19))


@topic.rule("UNIFORM", "low, high, generator")
def _uniform(call: Call) -> Value:
    low, high = call.number(0), call.number(1)
    if not call[2].is_volatile:
        raise SqlError("UNIFORM is supported only with RANDOM() as its generator.")
    if Kind.FLOAT in (low.type.kind, high.type.kind):
        return Value(fill("($0 + random() * ($1 - $0))", low, high), FLOAT)
    scale = max(low.type.scale, high.type.scale)
    type = types.number(max(low.type.whole_digits, high.type.whole_digits) + scale, scale)
    template = f"CAST($0 + floor(random() * (($1 - $0) * {10**scale} + 1)) / {10**scale} AS {type.sql})"
    return Value(fill(template, low, high), type)
