"""Snowflake's formats of dates, and its casts by any format."""

from itertools import pairwise

from tablemill.dialects.snowflake.number_formats import printed_by, read_by
from tablemill.dialects.snowflake.settings import setting
from tablemill.dialects.syntax.types import DATE, TEXT, Kind, Type
from tablemill.dialects.warehouse.casts import cast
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
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value

ELEMENTS = NAMED_ELEMENTS | {
    "HH": NAMED_ELEMENTS["HH24"],
    "MMMM": MONTH_NAME,
    "FF": NAMED_ELEMENTS["FF9"],
    "TZH:TZM": Element("CASE WHEN $1 = 0 THEN 'Z' ELSE tm_offset($1, ':') END", "zone", ZONE_PATTERN),
    "TZHTZM": Element("CASE WHEN $1 = 0 THEN 'Z' ELSE tm_offset($1, '') END", "zone", ZONE_PATTERN),
    "UUUU": FOUR_DIGIT_YEAR,
    "P": Element("left(strftime($0, '%p'), 1)", "meridiem", "[AP]"),
}
_WITHOUT_ZEROS = {"Y": "YY", "MO": "MM", "D": "DD", "H24": "HH24", "H": "HH24", "H12": "HH12", "ME": "MI", "S": "SS"}
ELEMENTS |= {
    short: ELEMENTS[full]._replace(printed=ELEMENTS[full].printed.replace("%", "%-"))
    for short, full in _WITHOUT_ZEROS.items()
}
_OF_OTHER_DIALECTS = ("MONTH", "DDD", "YYY", "SSS")  # these would be read as several elements, which nobody means


def date_format(format: str) -> list[Piece]:
    return named_format(format, [*ELEMENTS, *_OF_OTHER_DIALECTS], _element, plain_words=("T", "Z"))


def parsed_date(text: Value, format: str, type: Type, context: Context) -> str:
    """Beside AM or PM, any hour is one of twelve. A space may stand between a day and an hour."""
    pieces = date_format(format)
    fields = [piece.field if isinstance(piece, Element) else None for piece in pieces]
    for at, (field, following) in enumerate(pairwise([*fields, None])):
        if field == "hour" and "meridiem" in fields:
            pieces[at] = ELEMENTS["HH12"]
        elif field == "day" and following in ("hour", "hour12"):
            pieces[at] = ELEMENTS["DD"]._replace(pattern=r"\d\d *|\d +")
    century_start = int(setting("TWO_DIGIT_CENTURY_START", context))
    return parsed(text, pieces, type, context, century_start=century_start, refuses_nanoseconds=type != DATE)


def _element(name: str) -> Element:
    if name.upper() not in ELEMENTS:
        raise unsupported(f"The format element {name}", "Put plain text in double quotes, or use EXTRACT.")
    return ELEMENTS[name.upper()]


class SnowflakeFormattedCast(FormattedCast):
    def cast(self, value: Value, type: Type, safe: bool = False) -> Value:
        is_date_in_digits = value.type.is_exact and type.has_date
        return super().cast(cast(value, TEXT, self.context) if is_date_in_digits else value, type, safe)

    def printed(self, value: Value) -> str:
        if value.type.has_date or value.type.kind is Kind.TIME:
            return printed(value, date_format(self.format), self.context).sql
        if value.type.is_number:
            return printed_by(self.format, value)
        return super().printed(value)

    def reader(self, type: Type) -> Reader:
        if type.is_number:
            return lambda text: read_by(self.format, text, type)
        if type.has_date or type.kind is Kind.TIME:
            return lambda text: parsed_date(text, self.format, type, self.context)
        return super().reader(type)
