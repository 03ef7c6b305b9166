"""Snowflake's TO_ and TRY_TO_ functions, and BigQuery's casts with a format."""

from collections.abc import Callable

from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import TEXT, Kind, Type
from tablemill.dialects.warehouse.casts.explicit import cast, from_epoch, or_reject
from tablemill.dialects.warehouse.casts.from_text import read_text
from tablemill.dialects.warehouse.formats.clocks import parsed, printed
from tablemill.dialects.warehouse.formats.dates import named_format
from tablemill.dialects.warehouse.formats.numbers import number_format, plain_number, printed_number
from tablemill.dialects.warehouse.functions.call import Call
from tablemill.dialects.warehouse.functions.rules import BIGQUERY, SNOWFLAKE, Topic
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import NULL_VALUE, Value, bind, fill
from tablemill.model.errors import SqlError

topic = Topic("Conversions")

_TARGETS = "DOUBLE BOOLEAN BINARY DATE TIME TIMESTAMP TIMESTAMP_NTZ TIMESTAMP_LTZ TIMESTAMP_TZ".split()
_ENCODINGS = {  # from bytes to text, and back
    "HEX": ("hex($0)", "unhex($0)"),
    "BASE64": ("to_base64($0)", "from_base64($0)"),
    **dict.fromkeys(["UTF-8", "UTF8"], ("decode($0)", "encode($0)")),
}


def formatted(value: Value, type: Type, format: str, context: Context, safe: bool, zone: Value | None = None) -> Value:
    """To or from text by a format. A value that is typed already needs none."""
    if value.type.kind is Kind.VARIANT or (context.snowflake and value.type.is_exact and type.has_date):
        value = cast(value, TEXT, context)
    if type.kind is Kind.TEXT and value.type.kind is not Kind.NULL:
        return _printed(value, format, context, zone)
    if value.type.kind is not Kind.TEXT or format.upper() == "AUTO":
        return cast(value, type, context, safe)
    read = _reader(type, format, context, zone)
    return Value(str(read(value)), type) if safe else or_reject(value, type, context, read)


@topic.rule(SNOWFLAKE, "TO_CHAR, TO_VARCHAR", "value[, format]")
def _to_text(call: Call) -> Value:
    if call.has(1):
        return formatted(call[0], TEXT, call.constant(1), call.context, safe=False)
    return cast(call[0], TEXT, call.context)


@topic.rule(
    SNOWFLAKE,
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


@topic.rule(SNOWFLAKE, ", ".join(f"TO_{name}, TRY_TO_{name}" for name in _TARGETS) + ", DATE, TIME", "value[, format]")
def _to_type(call: Call) -> Value:
    target = call.name.removeprefix("TRY_").removeprefix("TO_")
    type = call.context.dialect.types[target]
    is_read_as_text = call[1].type.kind is Kind.TEXT if call.has(1) else call.name.startswith("TRY_")
    if call[0].type.is_exact and type.is_timestamp and not is_read_as_text:
        return from_epoch(call[0], call.integer(1, 0), type, call.context)
    if call[0].type.is_exact and call.name == "DATE" and not is_read_as_text:
        return cast(cast(call[0], TEXT, call.context), type, call.context)
    return _converted(call, type, call.constant(1, "AUTO"))


@topic.rule(SNOWFLAKE, "TO_VARIANT, TO_ARRAY, TO_OBJECT", "value")
def _to_semistructured(call: Call) -> Value:
    return cast(call[0], Type(Kind[call.name.removeprefix("TO_")]), call.context)


@topic.rule(SNOWFLAKE, "GETVARIABLE", "name")
def _variable(call: Call) -> Value:
    return cast(call.context.session.variables.get(f"${call.constant(0)}", NULL_VALUE), TEXT, call.context)


@topic.rule(BIGQUERY, "PARSE_NUMERIC", "text")
def _parse_numeric(call: Call) -> Value:
    """It lets spaces and commas stand among the digits, and the sign after them."""
    template = r"regexp_replace(regexp_replace($0, '[\s,]', '', 'g'), '^([^-+]*)([-+])$', '\2\1')"
    return cast(Value(fill(template, call.typed(0, TEXT)), TEXT), types.NUMERIC, call.context)


def _converted(call: Call, type: Type, format: str) -> Value:
    safe = call.name.startswith("TRY_")
    if format == "AUTO":
        return cast(call[0], type, call.context, safe)
    return formatted(call[0], type, format, call.context, safe)


def _printed(value: Value, format: str, context: Context, zone: Value | None) -> Value:
    if value.type.has_date or value.type.kind is Kind.TIME:
        return printed(value, named_format(format, context.snowflake), context, zone)
    if value.type.is_exact and format.upper() in ("TM", "TM9") and context.snowflake:
        return Value(f"tm_short_decimal({cast(value, TEXT, context).sql})", TEXT)
    if value.type.is_number:
        return Value(printed_number(value, number_format(format), context.snowflake), TEXT)
    if value.type.kind is Kind.BINARY:
        sql = fill(_encoding(format)[0], value)
        return Value(f"lower({sql})" if format.upper() == "HEX" and not context.snowflake else sql, TEXT)
    raise SqlError(
        f"A {context.dialect.type_name(value.type)} takes no format. Convert it to a date or a number first."
    )


def _reader(type: Type, format: str, context: Context, zone: Value | None) -> Callable[[Value], str | None]:
    if type.is_number and context.snowflake:
        return lambda text: read_text(Value(plain_number(text, number_format(format)), TEXT), type, context)
    if type.has_date or type.kind is Kind.TIME:
        return lambda text: parsed(text, named_format(format, context.snowflake), type, context, zone)
    if type.kind is Kind.BINARY:
        return lambda text: bind([text.sql], lambda sql: f"TRY({fill(_encoding(format)[1], sql)})")
    raise unsupported(f"Reading {context.dialect.type_name(type)} with a format", "Leave the format out.")


def _encoding(format: str) -> tuple[str, str]:
    if format.upper() not in _ENCODINGS:
        raise unsupported(f"The binary format {format}", f"The formats are {', '.join(_ENCODINGS)}.")
    return _ENCODINGS[format.upper()]
