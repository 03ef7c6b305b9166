"""Snowflake's TO_ and TRY_TO_ functions."""

import re

from tablemill.dialects.snowflake.casts import from_epoch
from tablemill.dialects.snowflake.formats import SnowflakeFormattedCast
from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import TEXT, Kind, Type
from tablemill.dialects.warehouse import fine_times
from tablemill.dialects.warehouse.casts import MICROSECOND_DIGITS, cast
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.values import NULL_VALUE, Value, fill, sharing, text_value
from tablemill.model.errors import SqlError

topic = Topic("Conversions")

_TARGETS = "DOUBLE BOOLEAN BINARY DATE TIME TIMESTAMP TIMESTAMP_NTZ TIMESTAMP_LTZ TIMESTAMP_TZ".split()
TO_MICROSECONDS, COLUMN_TO_MICROSECONDS = "TO MICROSECONDS", "COLUMN TO MICROSECONDS"  # calls that no script can write
_FINER_DIGITS = r"((?::\d\d?|^-?\d+)\.\d{6})\d+"
_MOST_FORMATS = 50  # in one column

macro("tm_cut_count(n) AS n - tm_odd_nanoseconds(n)")
macro(rf"""tm_to_microseconds(x) AS
    CASE WHEN regexp_full_match(x, '"?-?\d{{17,19}}"?')
        THEN replace(x, trim(x, '"'), CAST(tm_cut_count(CAST(trim(x, '"') AS HUGEINT)) AS VARCHAR))
        ELSE regexp_replace(x, '{_FINER_DIGITS}', '\1') END""")


@topic.rule("TO_CHAR, TO_VARCHAR", "value[, format]")
def _to_text(call: Call) -> Value:
    return _formatted(call, TEXT) if call.has(1) else cast(call[0], TEXT, call.context)


@topic.rule(
    "TO_NUMBER, TO_DECIMAL, TO_NUMERIC, TRY_TO_NUMBER, TRY_TO_DECIMAL, TRY_TO_NUMERIC",
    "value[, format[, precision[, scale]]]",
)
def _to_number(call: Call) -> Value:
    has_format = call.has(1) and call[1].type.kind is Kind.TEXT
    precision, scale = call.integer(1 + has_format, types.MAX_PRECISION), call.integer(2 + has_format, 0)
    if not 0 <= scale <= precision <= types.MAX_PRECISION or precision == 0:
        raise SqlError("A number has from 1 to 38 digits, and no more decimal places than digits.")
    return (_formatted if has_format else _converted)(call, types.number(precision, scale))


@topic.rule(", ".join(f"TO_{name}, TRY_TO_{name}" for name in _TARGETS) + ", DATE, TIME", "value[, format]")
def _to_type(call: Call) -> Value:
    target = call.name.removeprefix("TRY_").removeprefix("TO_")
    type = call.context.dialect.types[target]
    is_read_as_text = call[1].type.kind is Kind.TEXT if call.has(1) else call.name.startswith("TRY_")
    if call[0].type.is_exact and type.is_timestamp and not is_read_as_text:
        return from_epoch(call[0], call.integer(1, 0), type, call.context)
    if call[0].type.is_exact and call.name == "DATE" and not is_read_as_text:
        return cast(cast(call[0], TEXT, call.context), type, call.context)
    return (_formatted if call.has(1) else _converted)(call, type)


@topic.rule("TO_VARIANT, TO_ARRAY, TO_OBJECT", "value")
def _to_semistructured(call: Call) -> Value:
    return cast(call[0], Type(Kind[call.name.removeprefix("TO_")]), call.context)


@topic.rule("GETVARIABLE", "name")
def _variable(call: Call) -> Value:
    return cast(call.context.session.variables.get(f"${call.constant(0)}", NULL_VALUE), TEXT, call.context)


@topic.rule(COLUMN_TO_MICROSECONDS, "value")
def _column_to_microseconds(call: Call) -> Value:
    return fine_times.to_microseconds(call[0])


@topic.rule(TO_MICROSECONDS, "value[, scale or format]")
def _to_microseconds(call: Call) -> Value:
    """Cuts the finer digits off a time that is still a text, a count since 1970, or a column with nanoseconds."""
    value = call[0]
    if value.type.kind is Kind.TEXT and value.constant is not None and not value.constant.lstrip("-").isdigit():
        return text_value(re.sub(_FINER_DIGITS, r"\1", value.constant))
    if value.type.kind in (Kind.TEXT, Kind.VARIANT):
        return Value(fill(f"CAST(tm_to_microseconds($0) AS {value.type.sql})", value), value.type)
    if not value.type.is_exact:
        return fine_times.to_microseconds(value)
    scale = call.integer(1, 0) if call.has(1) and call[1].type.is_number else 0
    if scale + value.type.scale <= MICROSECOND_DIGITS:  # without a scale, it may be read as a text would be
        return value if scale or value.type.scale else Value(fill("tm_cut_count($0)", value), value.type)
    step = f"{10 ** (scale - MICROSECOND_DIGITS):.6f}"
    return Value(fill(f"($0 - ($0 % {step} + {step}) % {step})", value), value.type)


def _converted(call: Call, type: Type) -> Value:
    return cast(call[0], type, call.context, call.name.startswith("TRY_"))


def _formatted(call: Call, type: Type) -> Value:
    """A format is translated, so one that comes from a column gets a branch for each that the rows have."""

    def by(format: str, value: Value) -> Value:
        if format == "AUTO":
            return cast(value, type, call.context, call.name.startswith("TRY_"))
        return SnowflakeFormattedCast(format, call.context).cast(value, type, call.name.startswith("TRY_"))

    def branch(format: str, sql: str) -> str:
        try:
            converted = by(format, Value(sql, call[0].type)).sql
        except SqlError as error:  # the query may leave out the rows that have this format
            converted = f"tm_fail({text_value(f'Tablemill cannot use the format {format}. {error}').sql})"
        return f"WHEN {text_value(format).sql} THEN {converted}"

    if call[1].type.kind is Kind.NULL:
        return cast(NULL_VALUE, type, call.context)
    given = call.typed(1, TEXT)
    if given.constant is not None or '"."' not in given.sql:
        return by(call.constant(1), call[0])
    formats = _formats_in(call, given)

    def build(sql: str, format: str) -> str:
        unseen = f"tm_fail('Tablemill did not find the format ' || {format} || ' in the rows beforehand.')"
        branches = " ".join(branch(each, sql) for each in formats) or "WHEN NULL THEN NULL"
        return f"CAST(CASE {format} {branches} ELSE {unseen} END AS {type.sql})"

    return Value(sharing([call[0].sql, given.sql], build), type)


def _formats_in(call: Call, column: Value) -> list[str]:
    refusal = unsupported(f"{call.name} with a format from these rows", "Write constants, with CASE to choose one.")
    try:
        formats = call.translator.texts_in_rows(column, _MOST_FORMATS + 1)
    except SqlError as error:  # it needs an outer query or a group
        raise refusal from error
    if formats is None or len(formats) > _MOST_FORMATS:
        raise refusal
    return formats
