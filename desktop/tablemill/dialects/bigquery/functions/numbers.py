"""BigQuery's arithmetic, with its tables, and its mathematical functions."""

import re

from tablemill.dialects.bigquery.functions.dates import date_operator
from tablemill.dialects.bigquery.functions.intervals import interval_operator
from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import FLOAT, INT64, NUMERIC, Kind, Type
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

NAN = "CAST('nan' AS DOUBLE)"
_FLOAT_MACROS = {"+": "tm_sum", "-": "tm_difference", "*": "tm_product", "/": "tm_quotient"}

# BigQuery lets an infinite operand through, but fails when finite ones overflow.
for _operator, _name in _FLOAT_MACROS.items():
    macro(f"""{_name}(a, b) AS
        CASE WHEN isinf(a {_operator} b) AND isfinite(a) AND isfinite(b)
            THEN tm_fail('Floating point overflow: ' || a || ' {_operator} ' || b || '.') ELSE a {_operator} b END""")
# Scaling a wide decimal down is slow. So floats make a guess, and it is taken if it is within half of the last place.
_GUESS = "TRY_CAST(CAST($0 AS DOUBLE) {} CAST($1 AS DOUBLE) AS DECIMAL(18, 9))"
_IS_NEAREST = {"*": "abs($0 * $1 - {}) < 0.0000000005", "/": "abs($0 - {} * $1) < abs($1) * 0.0000000005"}
_CIRCULAR = {name: f"{name.lower()}($0)" for name in ("SIN", "COS", "TAN", "COT")}
_CIRCULAR |= {"CSC": "1 / sin($0)", "SEC": "1 / cos($0)"}
_FLOAT_FUNCTIONS = {
    name: f"{name.lower()}($0)" for name in "ASIN ACOS ATAN SINH COSH TANH ASINH ACOSH ATANH CBRT".split()
}
_FLOAT_FUNCTIONS |= {"CSCH": "1 / sinh($0)", "SECH": "1 / cosh($0)", "COTH": "1 / tanh($0)"}
_FLOAT_FUNCTIONS |= {name: f"CASE WHEN isinf($0) THEN {NAN} ELSE {sql} END" for name, sql in _CIRCULAR.items()}

macro("""tm_real(result, x, name) AS
    CASE WHEN isfinite(x) AND NOT isfinite(result) THEN tm_fail(name || '(' || x || ') overflows, or has no value.')
        ELSE result END""")
# BigQuery rounds the exact value of a float, so 2.675 is below the half. Scaled up, such a number may land on the half.
# This tells whether such a product came out too large, from two short parts of x whose own products are exact.
macro("""tm_scales_high(x, places) AS
    places BETWEEN 1 AND 10 AND sign(x) * ((TRY_CAST(x AS FLOAT) * pow(10, places) - x * pow(10, places))
        + (x - TRY_CAST(x AS FLOAT)) * pow(10, places)) < 0""")
# For a float that has no digit so far down.
macro("""tm_unrounded(x, places) AS
    CASE WHEN x <> 0 AND abs(x) < 1e-290 THEN tm_fail('Tablemill cannot round to ' || places || ' places.')
        ELSE x END""")
macro(f"""tm_round_float(x, places) AS
    CASE WHEN NOT abs(x * pow(10, places)) < {2**53} THEN tm_unrounded(x, places)
        WHEN abs(x * pow(10, places) - trunc(x * pow(10, places))) = 0.5 AND tm_scales_high(x, places)
        THEN trunc(x * pow(10, places)) / pow(10, places)
        WHEN places < -290 THEN tm_product(round(x / 1e290, CAST(places + 290 AS INTEGER)), 1e290)
        ELSE round(x, CAST(places AS INTEGER)) END""")
macro(f"""tm_trunc_float(x, places) AS
    CASE WHEN NOT abs(x * pow(10, places)) < {2**53} THEN tm_unrounded(x, places)
        WHEN places < -308 THEN x * 0
        WHEN x * pow(10, places) = trunc(x * pow(10, places)) AND tm_scales_high(x, places)
        THEN (x * pow(10, places) - sign(x)) / pow(10, places) ELSE trunc(x, CAST(places AS INTEGER)) END""")
topic.define({f"{name}(float) float": f"tm_real({sql}, $0, '{name}')" for name, sql in _FLOAT_FUNCTIONS.items()})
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
topic.add("ABS", "number", magnitude)


@topic.rule("SIGN", "number")
def _sign(call: Call) -> Value:
    is_float = call[0].type.kind is Kind.FLOAT
    return Value(fill("CASE WHEN isnan($0) THEN $0 ELSE sign($0) END", call[0]), FLOAT) if is_float else magnitude(call)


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
    if Kind.DECIMAL not in kinds:
        return calculate_as(FLOAT if operator == "/" else INT64, operator, a, b)
    return _in_few_digits(operator, _narrowest(a), _narrowest(b)) or _in_all_digits(operator, a, b, type)


def _in_few_digits(operator: str, a: Value, b: Value) -> Value | None:
    """A result that needs no rounding is worked out in the smallest type that holds it, which is much faster."""
    x, y = a.type, b.type
    scale = x.scale + y.scale if operator == "*" else max(x.scale, y.scale)
    whole = x.whole_digits + y.whole_digits if operator == "*" else max(x.whole_digits, y.whole_digits) + 1
    if operator == "/" or scale > NUMERIC.scale:
        return None
    type = Type(Kind.DECIMAL, min(whole, NUMERIC.whole_digits) + scale, scale)
    left = f"CAST({a.sql} AS DECIMAL({type.precision}, {x.scale if operator == '*' else scale}))"
    return _as_numeric(Value(f"CAST({left} {operator} {b.sql} AS {type.sql})", type))


def _in_all_digits(operator: str, a: Value, b: Value, type: Type) -> Value:
    if operator not in _IS_NEAREST:
        return calculate_as(type, operator, a, b)
    guess, operands = _GUESS.format(operator), [_narrowest(a), _narrowest(b)]
    slots = [Value(f"${at}", value.type) for at, value in enumerate(operands)]
    exact = calculate_as(type, operator, *slots).sql
    template = f"CASE WHEN {_IS_NEAREST[operator].format(guess)} THEN CAST({guess} AS {type.sql}) ELSE {exact} END"
    return Value(fill(template, *(f"CAST({v.sql} AS DECIMAL(38, {v.type.scale}))" for v in operands)), type)


def _narrowest(value: Value) -> Value:
    if value.type.kind is Kind.INTEGER and value.is_literal and value.constant:
        return Value(value.sql, Type(Kind.INTEGER, len(value.constant)))
    return Value(value.sql, INT64) if value.type.kind is Kind.INTEGER else value.unwidened


def _as_numeric(exact: Value) -> Value:
    return exact if exact.type == NUMERIC else Value(f"CAST({exact.sql} AS {NUMERIC.sql})", NUMERIC, narrow=exact)


def _with_exact_literal(a: Value, b: Value) -> tuple[Value, Value]:
    """Beside a NUMERIC, BigQuery reads 1.1 as one too."""

    def beside(value: Value, other: Value) -> Value:
        if not (value.is_literal and (value.type.kind, other.type.kind) == (Kind.FLOAT, Kind.DECIMAL)):
            return value
        digits = re.fullmatch(r"-?(\d{1,20})\.(\d{0,9})", str(value.constant))
        type = Type(Kind.DECIMAL, len(digits[1] + digits[2]), len(digits[2])) if digits else NUMERIC
        return _as_numeric(Value(f"CAST('{value.constant}' AS {type.sql})", type))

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
    if a.type.kind is Kind.INTEGER:
        return calculate_as(INT64, "//", a, b)
    return Value(
        f"CAST({in_smallest_units(a, a.type.scale)} // {in_smallest_units(b, b.type.scale)} AS {a.type.sql})", a.type
    )


@topic.rule("SQRT, LN, LOG10, EXP", "number")
@topic.rule("POW, POWER", "base, exponent")
@topic.rule("LOG", "number[, base]")
def _real(call: Call) -> Value:
    """These are worked out as floats, but give a NUMERIC when they are given one."""
    power = "CASE WHEN isfinite($0) AND isfinite($1) THEN tm_power($0, $1) ELSE pow($0, $1) END"
    templates = {"EXP": "tm_real(exp($0), $0, 'EXP')", "POW": power, "POWER": power}
    templates["LOG"] = f"CASE WHEN isinf($1) THEN $0 * {NAN} ELSE log($1, $0) END" if len(call) == 2 else "ln($0)"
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
        type = types.numeric(value.type)
        if function == "round" and len(call) < 3 and (len(call) == 1 or (call[1].constant or "").isdigit()):
            return _rounded_numeric(value.unwidened, call.integer(1, 0), type)
        return round_exactly(call, value, function, lambda _: type)
    rounds_to_even(call, value)  # refuses a mode for a float
    number, places = call.typed(0, FLOAT), call.optional(1, INT64)
    return Value(fill(f"tm_{function}_float($0, $1)", number, places) if places else f"{function}({number.sql})", FLOAT)


def _rounded_numeric(value: Value, places: int, type: Type) -> Value:
    """Most values fit 18 digits, in which DuckDB rounds many times faster."""
    scale = value.type.scale
    short, long = (
        f"CAST(round(CAST($0 AS DECIMAL({n}, {scale})), {min(places, scale)}) AS {type.sql})" for n in (18, 38)
    )
    template = f"CASE WHEN abs($0) < {10 ** (17 - scale)} THEN {short} ELSE {long} END" if scale < 17 else long
    return Value(fill(template, value), type)
