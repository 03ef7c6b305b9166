"""+, -, * and /, with each warehouse's ranges and scales."""

from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import FLOAT, INT64, NUMERIC, Kind, Type
from tablemill.dialects.warehouse.casts.implicit import unify
from tablemill.dialects.warehouse.functions.call import Call
from tablemill.dialects.warehouse.functions.date_arithmetic import date_operator
from tablemill.dialects.warehouse.functions.intervals import interval_operator
from tablemill.dialects.warehouse.functions.rules import BIGQUERY, BOTH, SNOWFLAKE, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value, bind, fill, sharing
from tablemill.model.errors import SqlError

topic = Topic("Numbers")

_SCALE_LIMIT = 12  # beyond which Snowflake does not add decimal places
_DIVISION_PLACES = 6
_FLOAT_MACROS = {"+": "tm_sum", "-": "tm_difference", "*": "tm_product", "/": "tm_quotient"}

macro("tm_rounded_quotient(n, d)", "(2 * n + CASE WHEN n < 0 THEN -abs(d) ELSE abs(d) END) // (2 * d)")
macro("tm_finite(x)", "CASE WHEN isinf(x) THEN tm_fail('Floating point overflow: ' || x || '.') ELSE x END")
# BigQuery lets an infinite operand through, but fails when finite ones overflow.
for _operator, _name in _FLOAT_MACROS.items():
    macro(
        f"{_name}(a, b)",
        f"""CASE WHEN isinf(a {_operator} b) AND isfinite(a) AND isfinite(b)
            THEN tm_fail('Floating point overflow: ' || a || ' {_operator} ' || b || '.') ELSE a {_operator} b END""",
    )


@topic.rule(BOTH, "+, -", "number, number")
def _add(call: Call) -> Value:
    return date_operator(call) or calculate(call.name, *call.operands(), call.context)


@topic.rule(BOTH, "*, /", "number, number")
def _multiply(call: Call) -> Value:
    return interval_operator(call) or calculate(call.name, *call.operands(), call.context)


@topic.rule(SNOWFLAKE, "%", "number, number")
@topic.rule(BOTH, "MOD", "dividend, divisor")
def _modulo(call: Call) -> Value:
    a, b = unify(call.operands(), call.context)
    if a.type.kind is Kind.FLOAT and not call.snowflake:
        raise SqlError("MOD takes INT64 or NUMERIC. Add a CAST.")
    return Value(f"({a.sql} % {b.sql})", a.type)


@topic.rule(BOTH, "UNARY -, UNARY +", "number")
def _sign(call: Call) -> Value:
    value = call[0] if call[0].type.kind is Kind.INTERVAL and call.name[-1] == "-" else call.number(0)
    return Value(f"({call.name[-1]} {value.sql})", value.type)


@topic.rule(SNOWFLAKE, "DIV0, DIV0NULL", "dividend, divisor")
def _zero_for_no_divisor(call: Call) -> Value:
    a, b = call.operands()
    type = _result_type("/", a.type, b.type, call.context)

    def build(x: str, y: str) -> str:
        quotient = calculate("/", Value(x, a.type), Value(y, b.type), call.context).sql
        is_zero = f"{y} = 0" if call.name == "DIV0" else f"coalesce({y}, 0) = 0"
        return f"CASE WHEN {is_zero} AND {x} IS NOT NULL THEN CAST(0 AS {type.sql}) ELSE {quotient} END"

    return Value(sharing([a.sql, b.sql], build), type)


@topic.rule(BIGQUERY, "SAFE_DIVIDE", "dividend, divisor")
def _safe_divide(call: Call) -> Value:
    dividend, divisor = _with_exact_literal(*call.operands())
    if not (divisor.is_literal and float(divisor.constant or 0)):
        divisor = Value(fill("CASE WHEN $0 <> 0 THEN $0 END", divisor), divisor.type)
    if Kind.FLOAT not in (dividend.type.kind, divisor.type.kind):
        return calculate("/", dividend, divisor, call.context)
    template = "CASE WHEN isfinite($0 / $1) OR NOT isfinite($0) OR isnan($1) THEN $0 / $1 END"
    return Value(fill(template, _held_as(dividend, FLOAT), _held_as(divisor, FLOAT)), FLOAT)


@topic.rule(BIGQUERY, "SAFE_ADD, SAFE_SUBTRACT, SAFE_MULTIPLY", "number, number")
def _safe_arithmetic(call: Call) -> Value:
    operator = {"SAFE_ADD": "+", "SAFE_SUBTRACT": "-", "SAFE_MULTIPLY": "*"}[call.name]
    a, b = unify(call.operands(), call.context)

    def build(x: str, y: str) -> str:
        return f"TRY({calculate(operator, Value(x, a.type), Value(y, b.type), call.context).sql})"

    return Value(bind([a.sql, b.sql], build), a.type)


@topic.rule(BIGQUERY, "DIV", "dividend, divisor")
def _whole_quotient(call: Call) -> Value:
    a, b = unify(call.operands(), call.context)
    if a.type.kind is Kind.FLOAT:
        raise SqlError("DIV takes INT64 or NUMERIC. Add a CAST.")
    return Value(f"CAST({_units(a, a.type.scale)} // {_units(b, b.type.scale)} AS {a.type.sql})", a.type)


def truncated_quotient(a: Value, b: Value, type: Type) -> Value:
    return Value(_exact_quotient(a, b, type, "($0 // $1)"), type)


def calculate(operator: str, a: Value, b: Value, context: Context) -> Value:
    if not context.snowflake:
        a, b = _with_exact_literal(a, b)
    type = _result_type(operator, a.type, b.type, context)
    floats = sum(value.type.kind is Kind.FLOAT for value in (a, b))
    may_overflow = floats == 2 or (floats == 1 and operator in "*/")
    if may_overflow and not context.snowflake:
        return Value(fill(f"{_FLOAT_MACROS[operator]}($0, $1)", _held_as(a, type), _held_as(b, type)), type)
    if type.kind is not Kind.DECIMAL:
        return Value(f"({_held_as(a, type)} {operator} {_held_as(b, type)})", type)
    if operator == "/":
        return Value(_exact_quotient(a, b, type), type)
    scale = a.type.scale if operator == "*" else type.scale
    left = f"CAST({a.sql} AS DECIMAL({min(type.precision + b.type.scale, types.MAX_PRECISION)}, {scale}))"
    return Value(f"CAST({left} {operator} {b.sql} AS {type.sql})", type)


def _with_exact_literal(a: Value, b: Value) -> tuple[Value, Value]:
    """Beside a NUMERIC, BigQuery reads 1.1 as one too."""

    def beside(value: Value, other: Value) -> Value:
        is_exact = value.is_literal and (value.type.kind, other.type.kind) == (Kind.FLOAT, Kind.DECIMAL)
        return Value(f"CAST('{value.constant}' AS {NUMERIC.sql})", NUMERIC) if is_exact else value

    return beside(a, b), beside(b, a)


def _held_as(value: Value, type: Type) -> str:
    return value.sql if value.type.kind is type.kind is Kind.FLOAT else f"CAST({value.sql} AS {type.sql})"


def _result_type(operator: str, a: Type, b: Type, context: Context) -> Type:
    if Kind.FLOAT in (a.kind, b.kind):
        return FLOAT
    if not context.snowflake:
        if types.numeric(a, b) != NUMERIC and operator in "*/":
            raise unsupported(f"{operator} with more than nine decimal places", "Cast to NUMERIC or FLOAT64 first.")
        return types.numeric(a, b) if Kind.DECIMAL in (a.kind, b.kind) else FLOAT if operator == "/" else INT64
    if operator == "*":
        whole, scale = a.whole_digits + b.whole_digits, min(a.scale + b.scale, max(a.scale, b.scale, _SCALE_LIMIT))
    elif operator == "/":
        whole, scale = a.whole_digits + b.scale, max(a.scale, min(a.scale + _DIVISION_PLACES, _SCALE_LIMIT))
    else:
        whole, scale = max(a.whole_digits, b.whole_digits) + 1, max(a.scale, b.scale)
    return types.number(whole + scale, scale)


def _exact_quotient(a: Value, b: Value, type: Type, template: str = "tm_rounded_quotient($0, $1)") -> str:
    """DuckDB divides decimals as floats, so this divides whole numbers of the smallest unit."""
    dividend = f"({_units(a, a.type.scale)} * {10 ** (type.scale - a.type.scale + b.type.scale)})"
    quotient = fill(template, dividend, _units(b, b.type.scale))
    return f"CAST(CAST({quotient} AS DECIMAL(38, 0)) * {10**-type.scale:.{type.scale}f} AS {type.sql})"


def _units(value: Value, scale: int) -> str:
    scaled = f"CAST({value.sql} AS DECIMAL(38, {scale})) * {10**scale}" if scale else value.sql
    return f"CAST({scaled} AS HUGEINT)"
