"""Snowflake's TO_ and TRY_TO_ functions."""

from tablemill.dialects.snowflake.casts import from_epoch
from tablemill.dialects.snowflake.formats import SnowflakeFormattedCast
from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import TEXT, Kind, Type
from tablemill.dialects.warehouse.casts import cast
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.values import NULL_VALUE, Value
from tablemill.model.errors import SqlError

topic = Topic("Conversions")

_TARGETS = "DOUBLE BOOLEAN BINARY DATE TIME TIMESTAMP TIMESTAMP_NTZ TIMESTAMP_LTZ TIMESTAMP_TZ".split()


@topic.rule("TO_CHAR, TO_VARCHAR", "value[, format]")
def _to_text(call: Call) -> Value:
    if call.has(1):
        return SnowflakeFormattedCast(call.constant(1), call.context).cast(call[0], TEXT)
    return cast(call[0], TEXT, call.context)


@topic.rule(
    "TO_NUMBER, TO_DECIMAL, TO_NUMERIC, TRY_TO_NUMBER, TRY_TO_DECIMAL, TRY_TO_NUMERIC",
    "value[, format[, precision[, scale]]]",
)
def _to_number(call: Call) -> Value:
    has_format = call.has(1) and call[1].type.kind is Kind.TEXT
    precision, scale = call.integer(1 + has_format, types.MAX_PRECISION), call.integer(2 + has_format, 0)
    if not 0 <= scale <= precision <= types.MAX_PRECISION or precision == 0:
        raise SqlError("A number has from 1 to 38 digits, and no more decimal places than digits.")
    format = call.constant(1) if has_format else "AUTO"
    return _converted(call, types.number(precision, scale), format)


@topic.rule(", ".join(f"TO_{name}, TRY_TO_{name}" for name in _TARGETS) + ", DATE, TIME", "value[, format]")
def _to_type(call: Call) -> Value:
    target = call.name.removeprefix("TRY_").removeprefix("TO_")
    type = call.context.dialect.types[target]
    is_read_as_text = call[1].type.kind is Kind.TEXT if call.has(1) else call.name.startswith("TRY_")
    if call[0].type.is_exact and type.is_timestamp and not is_read_as_text:
        return from_epoch(call[0], call.integer(1, 0), type, call.context)
    if call[0].type.is_exact and call.name == "DATE" and not is_read_as_text:
        return cast(cast(call[0], TEXT, call.context), type, call.context)
    return _converted(call, type, call.constant(1, "AUTO"))


@topic.rule("TO_VARIANT, TO_ARRAY, TO_OBJECT", "value")
def _to_semistructured(call: Call) -> Value:
    return cast(call[0], Type(Kind[call.name.removeprefix("TO_")]), call.context)


@topic.rule("GETVARIABLE", "name")
def _variable(call: Call) -> Value:
    return cast(call.context.session.variables.get(f"${call.constant(0)}", NULL_VALUE), TEXT, call.context)


def _converted(call: Call, type: Type, format: str) -> Value:
    safe = call.name.startswith("TRY_")
    if format == "AUTO":
        return cast(call[0], type, call.context, safe)
    return SnowflakeFormattedCast(format, call.context).cast(call[0], type, safe)
