"""BigQuery's arithmetic, with its tables, and its mathematical functions."""

from tablemill.dialects.bigquery.functions.dates import date_operator
from tablemill.dialects.bigquery.functions.intervals import interval_operator
from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import FLOAT, INT64, NUMERIC, Kind
from tablemill.dialects.warehouse.casts import cast, unify
from tablemill.dialects.warehouse.functions.numbers import (
    calculate_as,
    held_as,
    in_smallest_units,
    magnitude,
    modulo,
    round_exactly,
    rounds_to_even,
)
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.values import Value, bind, fill
from tablemill.model.errors import SqlError

topic = Topic("Numbers")

_FLOAT_MACROS = {"+": "tm_sum", "-": "tm_difference", "*": "tm_product", "/": "tm_quotient"}

# BigQuery lets an infinite operand through, but fails when finite ones overflow.
for _operator, _name in _FLOAT_MACROS.items():
    macro(f"""{_name}(a, b) AS
        CASE WHEN isinf(a {_operator} b) AND isfinite(a) AND isfinite(b)
            THEN tm_fail('Floating point overflow: ' || a || ' {_operator} ' || b || '.') ELSE a {_operator} b END""")
# BigQuery rounds the exact value of a float, so 2.675 is below the half. Times 100 it would land on the half.
# This tells whether such a product came out too large, from two short parts of x whose own products are exact.
macro("""tm_scales_high(x, places) AS
    places BETWEEN 1 AND 10 AND sign(x) * ((TRY_CAST(x AS FLOAT) * pow(10, places) - x * pow(10, places))
        + (x - TRY_CAST(x AS FLOAT)) * pow(10, places)) < 0""")
macro("""tm_round_float(x, places) AS
    CASE WHEN abs(x * pow(10, places) - trunc(x * pow(10, places))) = 0.5 AND tm_scales_high(x, places)
        THEN trunc(x * pow(10, places)) / pow(10, places) ELSE round(x, CAST(places AS INTEGER)) END""")
macro("""tm_trunc_float(x, places) AS
    CASE WHEN x * pow(10, places) = trunc(x * pow(10, places)) AND tm_scales_high(x, places)
        THEN x * pow(10, places) - sign(x) ELSE trunc(x * pow(10, places)) END / pow(10, places)""")
topic.define(
    {
        "IEEE_DIVIDE(float, float) float": """
            CASE WHEN $1 = 0 THEN $0 * CAST(if(signbit($1), '-inf', 'inf') AS DOUBLE) ELSE $0 / $1 END""",
        "IS_NAN(float) boolean": "isnan($0)",
        "IS_INF(float) boolean": "isinf($0)",
        "RAND() float": "random()",
        "SAFE_NEGATE(integer) integer": "(- nullif($0, -9223372036854775808))",
        "SAFE_NEGATE(decimal) decimal": "(- $0)",
        "SAFE_NEGATE(float) float": "(- $0)",
        "&(integer, integer) integer": "($0 & $1)",
        "|(integer, integer) integer": "($0 | $1)",
        "^(integer, integer) integer": "xor($0, $1)",
        "UNARY ~(integer) integer": "(~ $0)",
        "<<(integer, integer) integer": "(CAST($0 AS BIGINT) << tm_at_least($1, 0, 'A shift'))",
        ">>(integer, integer) integer": """CASE WHEN tm_at_least($1, 0, 'A shift') = 0 THEN $0
            ELSE CAST((CAST($0 AS HUGEINT) & 18446744073709551615) >> $1 AS BIGINT) END""",
        "BIT_COUNT(integer) integer": "bit_count(CAST($0 AS BIGINT))",
    },
)
topic.add("ABS, SIGN", "number", magnitude)


@topic.rule("+, -, *, /", "number, number")
def _arithmetic(call: Call) -> Value:
    return (date_operator if call.name in "+-" else interval_operator)(call) or calculate(call.name, *call.operands())


def calculate(operator: str, a: Value, b: Value) -> Value:
    a, b = _with_exact_literal(a, b)
    kinds = [a.type.kind, b.type.kind]
    if Kind.FLOAT in kinds:
        if kinds.count(Kind.FLOAT) == 1 and operator in "+-":  # this cannot overflow
            return calculate_as(FLOAT, operator, a, b)
        return Value(fill(f"{_FLOAT_MACROS[operator]}($0, $1)", held_as(a, FLOAT), held_as(b, FLOAT)), FLOAT)
    if (type := types.numeric(a.type, b.type)) != NUMERIC and operator in "*/":
        raise unsupported(f"{operator} with more than nine decimal places", "Cast to NUMERIC or FLOAT64 first.")
    return calculate_as(type if Kind.DECIMAL in kinds else FLOAT if operator == "/" else INT64, operator, a, b)


def _with_exact_literal(a: Value, b: Value) -> tuple[Value, Value]:
    """Beside a NUMERIC, BigQuery reads 1.1 as one too."""

    def beside(value: Value, other: Value) -> Value:
        is_exact = value.is_literal and (value.type.kind, other.type.kind) == (Kind.FLOAT, Kind.DECIMAL)
        return Value(f"CAST('{value.constant}' AS {NUMERIC.sql})", NUMERIC) if is_exact else value

    return beside(a, b), beside(b, a)


@topic.rule("MOD", "dividend, divisor")
def _modulo(call: Call) -> Value:
    if (remainder := modulo(call)).type.kind is Kind.FLOAT:
        raise SqlError("MOD takes INT64 or NUMERIC. Add a CAST.")
    return remainder


@topic.rule("SAFE_DIVIDE", "dividend, divisor")
def _safe_divide(call: Call) -> Value:
    dividend, divisor = _with_exact_literal(*call.operands())
    if not (divisor.is_literal and float(divisor.constant or 0)):
        divisor = Value(fill("CASE WHEN $0 <> 0 THEN $0 END", divisor), divisor.type)
    if Kind.FLOAT not in (dividend.type.kind, divisor.type.kind):
        return calculate("/", dividend, divisor)
    template = "CASE WHEN isfinite($0 / $1) OR NOT isfinite($0) OR isnan($1) THEN $0 / $1 END"
    return Value(fill(template, held_as(dividend, FLOAT), held_as(divisor, FLOAT)), FLOAT)


@topic.rule("SAFE_ADD, SAFE_SUBTRACT, SAFE_MULTIPLY", "number, number")
def _safe_arithmetic(call: Call) -> Value:
    operator = {"SAFE_ADD": "+", "SAFE_SUBTRACT": "-", "SAFE_MULTIPLY": "*"}[call.name]
    a, b = unify(call.operands(), call.context)

    def build(x: str, y: str) -> str:
        return f"TRY({calculate(operator, Value(x, a.type), Value(y, b.type)).sql})"

    return Value(bind([a.sql, b.sql], build), a.type)


@topic.rule("DIV", "dividend, divisor")
def _whole_quotient(call: Call) -> Value:
    a, b = unify(call.operands(), call.context)
    if a.type.kind is Kind.FLOAT:
        raise SqlError("DIV takes INT64 or NUMERIC. Add a CAST.")
    return Value(
        f"CAST({in_smallest_units(a, a.type.scale)} // {in_smallest_units(b, b.type.scale)} AS {a.type.sql})", a.type
    )


@topic.rule("SQRT, LN, LOG10, EXP", "number")
@topic.rule("POW, POWER", "base, exponent")
@topic.rule("LOG", "number[, base]")
def _real(call: Call) -> Value:
    """These are worked out as floats, but give a NUMERIC when they are given one."""
    templates = {"EXP": "tm_finite(exp($0))", "POW": "tm_power($0, $1)", "POWER": "tm_power($0, $1)"}
    templates["LOG"] = "log($1, $0)" if len(call) == 2 else "ln($0)"
    operands = [call.typed(at, FLOAT) for at in range(len(call))]
    result = Value(fill(templates.get(call.name, f"{call.name.lower()}($0)"), *operands), FLOAT)
    kinds = {value.type.kind for value in call.values() if not value.is_literal}
    return cast(result, NUMERIC, call.context) if Kind.DECIMAL in kinds and Kind.FLOAT not in kinds else result


@topic.rule("ROUND", "number[, places[, mode]]")
@topic.rule("CEIL, CEILING, FLOOR", "number")
@topic.rule("TRUNC", "number[, places]")
def _round(call: Call) -> Value:
    value, function = call.number(0, beside_exact=call.has(1)), call.name.lower()
    if value.type.kind is Kind.DECIMAL:
        return round_exactly(call, value, function, lambda _: types.numeric(value.type))
    rounds_to_even(call, value)  # refuses a mode for a float
    number, places = call.typed(0, FLOAT), call.optional(1, INT64)
    return Value(fill(f"tm_{function}_float($0, $1)", number, places) if places else f"{function}({number.sql})", FLOAT)
