"""The elements of date and time formats: how each is printed, and how it is read."""

import re
from typing import NamedTuple

from tablemill.dialects.syntax.types import Kind
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.model.errors import SqlError


class Element(NamedTuple):
    """`printed` is a code of DuckDB's strftime, or SQL on the wall-clock time $0 and the offset in minutes $1."""

    printed: str
    field: str | None = None  # what it sets when read; None if it cannot be read
    pattern: str = ""


Piece = Element | str  # a text stands for itself

macro("tm_offset_hours(minutes)", "CASE WHEN minutes < 0 THEN '-' ELSE '+' END || printf('%02d', abs(minutes) // 60)")
macro("tm_offset(minutes, colon)", "tm_offset_hours(minutes) || colon || printf('%02d', abs(minutes) % 60)")

_TWO = r"\d{1,2}"
_OFFSET = r"Z|[-+]\d\d?(?::?\d\d)?"
_MONTHS = "January February March April May June July August September October November December".split()
_MONTH = "|".join([*_MONTHS, *(month[:3] for month in _MONTHS)])
_WEEKDAY = "(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?"


def _fraction(digits: int) -> Element:
    return Element(f"rpad(strftime($0, '%f'), {digits}, '0')", "fraction", r"\d{1,9}")


def _padded(code: str, field: str) -> Element:
    return Element(f"lpad(strftime($0, '%-{code}'), 2, ' ')", field, r" ?\d{1,2}")


_PERCENT = {
    "Y": Element("%Y", "year", r"\d{1,4}"),
    "y": Element("%y", "short_year", _TWO),
    "m": Element("%m", "month", _TWO),
    "d": Element("%d", "day", _TWO),
    "H": Element("%H", "hour", _TWO),
    "I": Element("%I", "hour12", _TWO),
    "M": Element("%M", "minute", _TWO),
    "S": Element("%S", "second", _TWO),
    "j": Element("%j", "day_of_year", r"\d{1,3}"),
    "p": Element("%p", "meridiem", "[AP]M"),
    "P": Element("lower(strftime($0, '%p'))"),
    "e": _padded("d", "day"),
    "k": _padded("H", "hour"),
    "l": _padded("I", "hour12"),
    "B": Element("%B", "month_name", _MONTH),
    **dict.fromkeys("bh", Element("%b", "month_name", _MONTH)),
    **{code: Element(f"%{code}", "", _WEEKDAY) for code in "aA"},
    **{code: Element(f"%{code}") for code in ("U", "W", "w", "-d", "-m", "-H", "-I")},
    "G": Element("%G", "iso_year", r"\d{1,4}"),
    "V": Element("%V", "iso_week", _TWO),
    "u": Element("%u", "iso_day", "[1-7]"),
    "g": Element("right(strftime($0, '%G'), 2)"),
    "C": Element("left(strftime($0, '%Y'), 2)"),
    "Q": Element("CAST(quarter($0) AS VARCHAR)"),
    "s": Element("CAST(CAST(floor(epoch($0)) AS BIGINT) - $1 * 60 AS VARCHAR)", "epoch", r"-?\d{1,12}"),
    "z": Element("tm_offset($1, '')", "zone", _OFFSET),
    "Ez": Element("tm_offset($1, ':')", "zone", _OFFSET),
    "Z": Element(
        "CASE WHEN $1 = 0 THEN 'UTC' ELSE tm_fail('Tablemill has no %Z for ' || tm_offset($1, ':')) END",
        "zone",
        r"[A-Za-z][\w/+-]*",
    ),
    "E4Y": Element("%Y", "year", r"\d{4}"),
    "E0S": Element("%S", "second", _TWO),
    "E*S": Element(r"regexp_replace(strftime($0, '%S.%f'), '\.0*$|(\.\d*?)0*$', '\1')", "second", rf"{_TWO}(?:\.\d+)?"),
    **{
        f"E{n}S": Element(f"rpad(strftime($0, '%S.%f'), {3 + n}, '0')", "second", rf"{_TWO}(?:\.\d+)?")
        for n in range(1, 10)
    },
}
_PERCENT_SHORTHANDS = {
    **{"F": "%Y-%m-%d", "T": "%H:%M:%S", "X": "%H:%M:%S", "R": "%H:%M", "D": "%m/%d/%y", "x": "%m/%d/%y"},
    **{"c": "%a %b %e %H:%M:%S %Y", "r": "%I:%M:%S %p", "n": "\n", "t": "\t"},
}
_LACKS = {Kind.DATE: "HIklMPpSsZz", Kind.TIME: "AaBbhCdeGgjmQsUuVWwYyZz", Kind.DATETIME: "Zz"}  # by their last letter
_NAMED = {
    **{name: _PERCENT[code] for name, code in {"YY": "y", "MM": "m", "DD": "d", "MON": "b", "DY": "a"}.items()},
    **{name: _PERCENT[code] for name, code in {"HH24": "H", "HH12": "I", "MI": "M", "SS": "S"}.items()},
    **dict.fromkeys(["AM", "PM"], _PERCENT["p"]),
    "YYYY": _PERCENT["Y"],
    **{f"FF{n}": _fraction(n) for n in range(10)},
    "TZH": Element("tm_offset_hours($1)", "zone", r"Z|[-+]\d\d?"),
}
_SNOWFLAKE = _NAMED | {
    "HH": _PERCENT["H"],
    "MMMM": _PERCENT["B"],
    "FF": _fraction(9),
    "TZH:TZM": Element("CASE WHEN $1 = 0 THEN 'Z' ELSE tm_offset($1, ':') END", "zone", _OFFSET),
    "TZHTZM": Element("CASE WHEN $1 = 0 THEN 'Z' ELSE tm_offset($1, '') END", "zone", _OFFSET),
    "UUUU": _PERCENT["E4Y"],
}
_BIGQUERY = _NAMED | {
    **{name: _PERCENT[code] for name, code in {"HH": "I", "MONTH": "B", "DAY": "A", "DDD": "j"}.items()},
    "D": Element("CAST(dayofweek($0) + 1 AS VARCHAR)"),
    "Q": _PERCENT["Q"],
    "TZH:TZM": _PERCENT["Ez"],
    "TZM": Element("printf('%02d', abs($1) % 60)"),
}
ELEMENT_NAMES = {
    "Snowflake": list(_SNOWFLAKE),
    "BigQuery": [f"%{code}" for code in (*_PERCENT, *_PERCENT_SHORTHANDS) if code[0] != "-"] + list(_BIGQUERY),
}


def percent_format(format: str, kind: Kind) -> list[Piece]:
    """BigQuery's formats for FORMAT_DATE, PARSE_TIMESTAMP and their kin, for a value of that kind."""
    pieces: list[Piece] = []
    for code, text in re.findall(r"%(E[\d*]+.|[-E].|.|$)|([^%]+)", format, re.DOTALL):
        if text or code == "%":
            pieces.append(text or code)
        elif code in _PERCENT_SHORTHANDS:
            pieces += percent_format(_PERCENT_SHORTHANDS[code], kind)
        elif code in _PERCENT and code[-1] in _LACKS.get(kind, ""):
            raise SqlError(f"A {kind.name} has no %{code}. Leave it out, or use a DATETIME or a TIMESTAMP that has it.")
        elif code in _PERCENT:
            pieces.append(_PERCENT[code])
        else:
            raise unsupported(f"The format element %{code}", "Build that part with EXTRACT.")
    return pieces


def named_format(format: str, snowflake: bool) -> list[Piece]:
    """Formats such as YYYY-MM-DD: Snowflake's, and those of BigQuery's CAST."""
    elements = _SNOWFLAKE if snowflake else _BIGQUERY
    names = "|".join(sorted(elements, key=len, reverse=True))
    pieces: list[Piece] = []
    for quoted, name, word, other in re.findall(rf'(?is)"([^"]*)"|({names})|([a-z]+?(?={names}|[^a-z]|$))|(.)', format):
        if word and not (snowflake and word in ("T", "Z")):
            raise unsupported(f"The format element {word}", "Put plain text in double quotes, or use EXTRACT.")
        if name:
            pieces.append(elements[name.upper()] if snowflake else _in_case_of(name, elements[name.upper()]))
        else:
            pieces.append(quoted or word or other)
    return pieces


def _in_case_of(name: str, element: Element) -> Element:
    """BigQuery prints MON as JAN, Mon as Jan and mon as jan."""
    if element.printed not in ("%a", "%A", "%b", "%B", "%p") or name[:2].istitle():
        return element
    return element._replace(printed=f"{'upper' if name[0].isupper() else 'lower'}(strftime($0, '{element.printed}'))")
