"""Snowflake's formats of dates and numbers."""

import re

from tablemill.dialects.snowflake.settings import setting
from tablemill.dialects.syntax.types import TEXT, Kind, Type
from tablemill.dialects.warehouse.casts import cast, read_number
from tablemill.dialects.warehouse.formats.casts import FormattedCast, Reader
from tablemill.dialects.warehouse.formats.dates import (
    FOUR_DIGIT_YEAR,
    MONTH_NAME,
    NAMED_ELEMENTS,
    ZONE_PATTERN,
    Element,
    Piece,
    named_format,
    parsed,
    printed,
)
from tablemill.dialects.warehouse.formats.numbers import NumberFormat, number_format, printed_number
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value
from tablemill.model.quoting import quote_text

ELEMENTS = NAMED_ELEMENTS | {
    "HH": NAMED_ELEMENTS["HH24"],
    "MMMM": MONTH_NAME,
    "FF": NAMED_ELEMENTS["FF9"],
    "TZH:TZM": Element("CASE WHEN $1 = 0 THEN 'Z' ELSE tm_offset($1, ':') END", "zone", ZONE_PATTERN),
    "TZHTZM": Element("CASE WHEN $1 = 0 THEN 'Z' ELSE tm_offset($1, '') END", "zone", ZONE_PATTERN),
    "UUUU": FOUR_DIGIT_YEAR,
}


def date_format(format: str) -> list[Piece]:
    return named_format(format, ELEMENTS, lambda name: ELEMENTS[name.upper()], plain_words=("T", "Z"))


def parsed_date(text: Value, format: str, type: Type, context: Context) -> str:
    """Beside AM or PM, any hour is one of twelve."""
    pieces = date_format(format)
    if ELEMENTS["AM"] in pieces:
        pieces = [ELEMENTS["HH12"] if piece == ELEMENTS["HH24"] else piece for piece in pieces]
    century_start = int(setting("TWO_DIGIT_CENTURY_START", context))
    return parsed(text, pieces, type, context, century_start=century_start, refuses_nanoseconds=True)


class SnowflakeFormattedCast(FormattedCast):
    def cast(self, value: Value, type: Type, safe: bool = False) -> Value:
        is_date_in_digits = value.type.is_exact and type.has_date
        return super().cast(cast(value, TEXT, self.context) if is_date_in_digits else value, type, safe)

    def printed(self, value: Value) -> str:
        if value.type.has_date or value.type.kind is Kind.TIME:
            return printed(value, date_format(self.format), self.context).sql
        if value.type.is_exact and self.format.upper() in ("TM", "TM9"):
            return f"tm_short_decimal({cast(value, TEXT, self.context).sql})"
        if value.type.is_number:
            return printed_number(value, number_format(self.format), trims_fraction=True)
        return super().printed(value)

    def reader(self, type: Type) -> Reader:
        if type.is_number:
            return lambda text: read_number(Value(_plain_number(text, number_format(self.format)), TEXT), type)
        if type.has_date or type.kind is Kind.TIME:
            return lambda text: parsed_date(text, self.format, type, self.context)
        return super().reader(type)


def _plain_number(text: Value, format: NumberFormat) -> str:
    """The digits, point and sign of a text that fits the format; else an empty text."""
    if format.is_percentage:
        raise unsupported("Reading a percentage", "Take the % off with RTRIM, and divide by 100.")
    if format.prefix:
        raise unsupported("Reading a number after quoted text", "Take the text off with LTRIM.")
    first, *groups = format.whole.split(",")
    whole = rf"\d{{0,{len(first)}}}"
    for group in groups:
        whole = rf"(?:{whole},\d{{{len(group)}}}|\d{{0,{len(group)}}})"
    whole = rf"(?:{whole}|\d{{0,{format.whole_digits}}})"
    fraction = rf"(?:\.\d{{0,{len(format.fraction)}}})?" if format.point else ""
    body = re.escape(format.dollar) + whole + fraction
    pattern = rf"^\s*{f'{body}[-+]?' if format.last_sign else f'[-+]?{body}'}\s*{re.escape(format.suffix)}\s*$"
    fitting = f"regexp_extract({text.sql}, {quote_text(pattern)})"
    return rf"regexp_replace(regexp_replace({fitting}, '[^-0-9.]', '', 'g'), '^(.*)-$', '-\1')"
