"""Rounding and the mathematical functions."""

from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import FLOAT, INT64, NUMERIC, Kind
from tablemill.dialects.warehouse.casts.explicit import cast
from tablemill.dialects.warehouse.functions.call import Call
from tablemill.dialects.warehouse.functions.date_parts import truncate
from tablemill.dialects.warehouse.functions.rules import BIGQUERY, BOTH, SNOWFLAKE, Topic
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
_SAME_IN_DUCKDB = "SIN COS TAN COT ASIN ACOS ATAN SINH COSH TANH ASINH ACOSH ATANH CBRT".split()

macro(
    "tm_power(x, y)",
    """CASE WHEN x < 0 AND y <> trunc(y) THEN tm_fail('A negative number has no power of ' || y || '.')
       ELSE tm_finite(pow(x, y)) END""",
)
# BigQuery rounds the exact value of a float, so 2.675 is below the half. Times 100 it would land on the half.
# This tells whether such a product came out too large, from two short parts of x whose own products are exact.
macro(
    "tm_scales_high(x, places)",
    """places BETWEEN 1 AND 10 AND sign(x) * ((TRY_CAST(x AS FLOAT) * pow(10, places) - x * pow(10, places))
       + (x - TRY_CAST(x AS FLOAT)) * pow(10, places)) < 0""",
)
macro(
    "tm_round_float(x, places)",
    """CASE WHEN abs(x * pow(10, places) - trunc(x * pow(10, places))) = 0.5 AND tm_scales_high(x, places)
       THEN trunc(x * pow(10, places)) / pow(10, places) ELSE round(x, CAST(places AS INTEGER)) END""",
)
macro(
    "tm_trunc_float(x, places)",
    """CASE WHEN x * pow(10, places) = trunc(x * pow(10, places)) AND tm_scales_high(x, places)
       THEN x * pow(10, places) - sign(x) ELSE trunc(x * pow(10, places)) END / pow(10, places)""",
)
topic.define(BOTH, {f"{name}(float) float": f"{name.lower()}($0)" for name in _SAME_IN_DUCKDB})
topic.define(BOTH, {"ATAN2(float, float) float": "atan2($0, $1)"})
topic.define(
    SNOWFLAKE,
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
topic.define(
    BIGQUERY,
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


@topic.rule(BIGQUERY, "SQRT, LN, LOG10, EXP", "number")
@topic.rule(BIGQUERY, "POW, POWER", "base, exponent")
@topic.rule(BIGQUERY, "LOG", "number[, base]")
def _real(call: Call) -> Value:
    """Of a NUMERIC these give a NUMERIC."""
    templates = {"EXP": "tm_finite(exp($0))", "POW": "tm_power($0, $1)", "POWER": "tm_power($0, $1)"}
    templates["LOG"] = "log($1, $0)" if len(call) == 2 else "ln($0)"
    operands = [call.typed(at, FLOAT) for at in range(len(call))]
    result = Value(fill(templates.get(call.name, f"{call.name.lower()}($0)"), *operands), FLOAT)
    kinds = {value.type.kind for value in call.values() if not value.is_literal}
    return cast(result, NUMERIC, call.context) if Kind.DECIMAL in kinds and Kind.FLOAT not in kinds else result


@topic.rule(BOTH, "ABS, SIGN", "number")
def _magnitude(call: Call) -> Value:
    value = call.number(0)
    type = types.number(1) if call.name == "SIGN" and call.snowflake and value.type.is_exact else value.type
    return Value(f"CAST({call.name.lower()}({value.sql}) AS {type.sql})", type)


@topic.rule(SNOWFLAKE, "ROUND", "number[, places[, mode]]", named="EXPR SCALE ROUNDING_MODE")
@topic.rule(BIGQUERY, "ROUND", "number[, places[, mode]]")
@topic.rule(SNOWFLAKE, "CEIL, FLOOR, TRUNCATE", "number[, places]")
@topic.rule(BIGQUERY, "CEIL, CEILING, FLOOR", "number")
@topic.rule(BOTH, "TRUNC", "number[, places]")
def _round(call: Call) -> Value:
    if call.snowflake and call[0].type.has_date and call.name == "TRUNC" and call.has(1):
        return truncate(call, call[0], call.word(1))
    value, function = call.number(0, beside_exact=call.has(1)), call.name.lower().replace("truncate", "trunc")
    mode = call.constant(2, "HALF_AWAY_FROM_ZERO").upper()
    if mode not in _MODES or (call.has(2) and not value.type.is_exact):
        raise SqlError("A rounding mode needs a fixed-point number, and is half to even or half away from zero.")
    if value.type.kind is Kind.FLOAT or (value.type.kind is Kind.INTEGER and not call.snowflake):
        return Value(_round_float(call, function), FLOAT)
    return _round_exactly(call, value, function, to_even=_MODES[mode])


def _round_float(call: Call, function: str) -> str:
    number, places = call.typed(0, FLOAT), call.optional(1, INT64)
    if places is None:
        return f"{function}({number.sql})"
    if not call.snowflake:
        return fill(f"tm_{function}_float($0, $1)", number, places)
    if function == "round":
        return fill("round($0, CAST($1 AS INTEGER))", number, places)
    return fill(f"({function}($0 * pow(10, $1)) / pow(10, $1))", number, places)


def _round_exactly(call: Call, value: Value, function: str, to_even: bool) -> Value:
    """Takes off the remainder of a step, and adds a whole step where the rounding goes away from zero."""
    scale, places = value.type.scale, call[1] if call.has(1) else None
    if places and places.constant is None:  # may differ from row to row, so the scale stays
        exponent = fill(f"CASE WHEN $0 > {scale} THEN -{scale} ELSE - $0 END", call.typed(1, INT64))
        step = f"CAST('1e' || {exponent} AS DECIMAL(38, {scale}))"
        kept = scale
    else:
        wanted = max(-types.MAX_PRECISION, min(call.integer(1, 0), scale))
        step, kept = f"CAST('1e{-wanted}' AS DECIMAL(38, {scale}))", max(wanted, 0)
    type = types.number(value.type.whole_digits + 1 + kept, kept) if call.snowflake else types.numeric(value.type)
    wide = f"CAST({value.sql} AS DECIMAL(38, {scale}))"
    if function == "round" and not to_even and not (places and places.constant is None):
        return Value(f"CAST(round({wide}, {wanted}) AS {type.sql})", type)
    half = "abs($0 % $1) * 2"
    is_away = {"ceil": "$0 % $1 > 0", "floor": "$0 % $1 < 0", "trunc": "false"}.get(function, f"{half} >= $1")
    if to_even:
        is_away = f"{half} > $1 OR ({half} = $1 AND abs($0 % ($1 * 2)) > $1)"
    template = f"CAST($0 - $0 % $1 + CASE WHEN {is_away} THEN sign($0) * $1 ELSE 0 END AS {type.sql})"
    return Value(fill(template, wide, step), type)


@topic.rule(SNOWFLAKE, "RANDOM", "")
def _random(_: Call) -> Value:
    return Value("CAST(floor((random() - 0.5) * 18446744073709551616) AS DECIMAL(19, 0))", types.number(19))


@topic.rule(SNOWFLAKE, "UNIFORM", "low, high, generator")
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
