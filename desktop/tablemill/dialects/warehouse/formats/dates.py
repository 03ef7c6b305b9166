"""Prints and reads dates and times by a format, which is a list of elements and plain texts."""

import re
from collections.abc import Callable, Container, Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from tablemill.dialects.syntax.types import DATETIME, TEXT, Kind, Type
from tablemill.dialects.warehouse import zones
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value, bind, fill, sharing
from tablemill.model.quoting import quote_text


class Element(NamedTuple):
    """`printed` is a code of DuckDB's strftime, or SQL on the wall-clock time $0 and the offset in minutes $1."""

    printed: str
    field: str | None = None  # what it sets when read; None if it cannot be read
    pattern: str = ""


Piece = Element | str  # a text stands for itself

macro("tm_offset_hours(minutes) AS CASE WHEN minutes < 0 THEN '-' ELSE '+' END || printf('%02d', abs(minutes) // 60)")
macro("tm_offset(minutes, colon) AS tm_offset_hours(minutes) || colon || printf('%02d', abs(minutes) % 60)")
macro(r"""tm_microseconds(x) AS
    CASE WHEN CASE WHEN contains(x, ':') THEN regexp_matches(x, ':\d\d?\.\d{6}0*[1-9]')
            ELSE regexp_matches(x, '^-?\d+\.\d{6}0*[1-9]') OR tm_odd_nanoseconds(TRY_CAST(x AS BIGINT)) > 0 END
        THEN tm_too_fine(x) ELSE x END""")

_TWO = r"\d{1,2}"
ZONE_PATTERN = r"Z|[-+]\d\d?(?::?\d\d)?"
_MONTHS = "January February March April May June July August September October November December".split()
_MONTH = "|".join([*_MONTHS, *(month[:3] for month in _MONTHS)])
_WEEKDAY = "(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?"


def _fraction(digits: int) -> Element:
    return Element(f"rpad(strftime($0, '%f'), {digits}, '0')", "fraction", r"\d{1,9}")


# The elements of formats such as YYYY-MM-DD that mean the same in every warehouse.
NAMED_ELEMENTS = {
    "YY": Element("%y", "short_year", _TWO),
    "MM": Element("%m", "month", _TWO),
    "DD": Element("%d", "day", _TWO),
    "MON": Element("%b", "month_name", _MONTH),
    "DY": Element("%a", "", _WEEKDAY),
    "HH24": Element("%H", "hour", _TWO),
    "HH12": Element("%I", "hour12", _TWO),
    "MI": Element("%M", "minute", _TWO),
    "SS": Element("%S", "second", _TWO),
    **dict.fromkeys(["AM", "PM"], Element("%p", "meridiem", "[AP]M")),
    "YYYY": Element("%Y", "year", r"\d{1,4}"),
    **{f"FF{n}": _fraction(n) for n in range(10)},
    "TZH": Element("tm_offset_hours($1)", "zone", r"Z|[-+]\d\d?"),
}
MONTH_NAME = Element("%B", "month_name", _MONTH)
FOUR_DIGIT_YEAR = Element("%Y", "year", r"\d{4}")


def named_format(
    format: str, known: Iterable[str], element: Callable[[str], Element], plain_words: Container[str] = ()
) -> list[Piece]:
    """`element` gives that of a `known` name, which it gets as written. `plain_words` are text even without quotes."""
    names = "|".join(sorted(known, key=len, reverse=True))
    pieces: list[Piece] = []
    for quoted, name, word, other in re.findall(rf'(?is)"([^"]*)"|({names})|([a-z]+?(?={names}|[^a-z]|$))|(.)', format):
        if word and word not in plain_words:
            raise unsupported(f"The format element {word}", "Put plain text in double quotes, or use EXTRACT.")
        pieces.append(element(name) if name else quoted or word or other)
    return pieces


def printed(value: Value, pieces: Sequence[Piece], context: Context, zone: Value | None = None) -> Value:
    def build(clock: str, shift: str = "0") -> str:
        parts = []
        for is_sql, run in groupby(pieces, _is_sql):
            codes = [piece.replace("%", "%%") if isinstance(piece, str) else piece.printed for piece in run]
            if is_sql:
                parts += [fill(code, clock, shift) for code in codes]
            else:
                parts.append(f"strftime({clock}, {quote_text(''.join(codes))})")
        return f"({' || '.join(parts or [f'left(CAST({clock} AS VARCHAR), 0)'])})"

    operands = [zones.clock(value, context, zone)]
    if any(isinstance(piece, Element) and "$1" in piece.printed for piece in pieces):
        operands.append(zones.shift(value, context, zone))
    return Value(sharing(operands, build) if any(map(_is_sql, pieces)) else build(*operands), TEXT)


def parsed(
    text: Value,
    pieces: Sequence[Piece],
    type: Type,
    context: Context,
    zone: Value | None = None,
    *,
    century_start: int = 1969,
    refuses_nanoseconds: bool = False,
) -> str:
    """NULL where the text does not fit the format. A year of two digits is `century_start` or one of the next 99."""
    fields = [piece.field for piece in pieces if isinstance(piece, Element) and piece.field]
    if not fields or len(set(fields)) < len(fields):
        raise unsupported("A format that reads no part of a date, or one part twice,")
    pattern = quote_text(rf"(?i)^\s*{_pattern(pieces)}\s*$")

    def build(match: str) -> str:
        found = {field: f"({match}).{field}" for field in fields}
        own_zone = "'UTC'" if "epoch" in found else found.get("zone")
        clock = f"CASE WHEN {found[fields[0]]} <> '' THEN {_clock(found, century_start, refuses_nanoseconds)} END"
        return in_zone(clock, own_zone and f"nullif({own_zone}, '')", type, context, zone)

    return bind([f"regexp_extract({text.sql}, {pattern}, {fields})"], build)


def in_zone(clock: str, own_zone: str | None, type: Type, context: Context, zone: Value | None = None) -> str:
    """A wall-clock time read from text, as `type`. The zone that the text named goes before `zone`."""
    if type.kind not in (Kind.INSTANT, Kind.ZONED):
        return f"CAST({clock} AS {type.sql})"
    zone = zone or zones.session_zone(context)
    if own_zone:
        zone = Value(f"coalesce({own_zone}, {zone.sql})", TEXT)

    def build(wall: str, name: str) -> str:
        place = zone._replace(sql=name)
        moment = zones.instant(Value(wall, DATETIME), context, place)
        return (zones.zoned(moment, context, place) if type.kind is Kind.ZONED else moment).sql

    return sharing([clock, zone.sql], build)


def _is_sql(piece: Piece) -> bool:
    return isinstance(piece, Element) and not piece.printed.startswith("%")


def _pattern(pieces: Sequence[Piece]) -> str:
    """The warehouses take all the digits that they can and never give one back, as a regular expression would."""
    parts = []
    for before, piece, after in zip(["", *pieces], pieces, [*pieces[1:], ""], strict=False):
        if isinstance(piece, str):
            gap = r"\s+" if _is_number(before) and _is_number(after) and piece.isspace() else r"\s*"
            literal = "".join(gap if letter.isspace() else re.escape(letter) for letter in piece)
            parts.append("" if piece == "." and _is_fraction(after) else literal)
        elif piece.field is None:
            raise unsupported("Reading a century, or a week other than %V, from text", "Take the text apart.")
        elif _is_fraction(piece) and before == ".":
            parts.append(rf"(?:\.({piece.pattern}))?")
        elif piece.field == "month_name" and isinstance(after, str):  # nor the end of a month's name
            short = (m[:3] for m in _MONTHS if not (m[3:] and after.lower().startswith(m[3:])))
            parts.append(f"({'|'.join([*_MONTHS, *short])})")
        else:
            own = piece.pattern.replace("{1,", "{") if _is_number(after) else piece.pattern
            parts.append(f"({own})" if piece.field else own)
    return "".join(parts)


def _is_number(piece: Piece) -> bool:
    return isinstance(piece, Element) and piece.pattern.lstrip(" ?").startswith(r"\d")


def _is_fraction(piece: Piece) -> bool:
    return isinstance(piece, Element) and piece.field == "fraction"


def _clock(found: dict[str, str], start: int, refuses_nanoseconds: bool) -> str:
    """The TIMESTAMP that the matched parts make. Without a match they are empty, which makes NULL."""
    number = {field: f"TRY_CAST({sql} AS INTEGER)" for field, sql in found.items()}
    if "epoch" in found:
        return f"make_timestamp(TRY_CAST({found['epoch']} AS BIGINT) * 1000000)"
    if "short_year" in found:
        number["year"] = f"({start} + ({number['short_year']} + {100 - start % 100}) % 100)"
    if "month_name" in found:
        number["month"] = f"month(try_strptime(left({found['month_name']}, 3), '%b'))"
    if "quarter" in found:
        number.setdefault("month", f"({number['quarter']} * 3 - 2)")
    if "hour12" in number:
        afternoon = f"CAST(upper(left({found['meridiem']}, 1)) = 'P' AS INTEGER)" if "meridiem" in found else "0"
        number["hour"] = f"CASE WHEN {number['hour12']} <= 12 THEN {number['hour12']} % 12 + 12 * {afternoon} END"
    year, month, day = f"nullif({number.get('year', '1970')}, 0)", number.get("month", "1"), number.get("day", "1")
    date = f"make_date({year}, {month}, {day})"
    if "day_of_year" in found:
        date = f"CAST(strptime({year} || ' ' || {found['day_of_year']}, '%Y %j') AS DATE)"
    if iso_fields := {field for field in found if field.startswith("iso_")}:
        if "iso_year" not in found or len(found) > len(iso_fields):
            raise unsupported("Reading %V or %u without %G, or beside other parts,", "Use %G with %V and %u alone.")
        day = f"{found['iso_year']} || ' ' || {found.get('iso_week', '1')} || ' ' || {found.get('iso_day', '1')}"
        read = f"CAST(strptime({day}, '%G %V %u') AS DATE)"
        date = f"CASE WHEN isoyear({read}) = nullif({number['iso_year']}, 0) THEN {read} END"
    seconds = found.get("second", "'0'") + (f" || '.' || {found['fraction']} || '0'" if "fraction" in found else "")
    time = f"nullif({number.get('hour', '0')}, 24) || ':' || {number.get('minute', '0')} || ':' || {seconds}"
    return f"(TRY({date}) + TRY_CAST({f'tm_microseconds({time})' if refuses_nanoseconds else time} AS TIME))"
