"""BigQuery's formats: those with %, for FORMAT_DATE and its kin, and those of CAST."""

import re

from tablemill.dialects.syntax.types import Kind, Type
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
from tablemill.dialects.warehouse.formats.numbers import number_format, printed_number
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.values import Value
from tablemill.model.errors import SqlError


def _padded(code: str, field: str) -> Element:
    return Element(f"lpad(strftime($0, '%-{code}'), 2, ' ')", field, r" ?\d{1,2}")


_SECONDS = r"\d{1,2}(?:\.\d+)?"
_PERCENT = {
    **{code: NAMED_ELEMENTS[name] for code, name in {"Y": "YYYY", "y": "YY", "m": "MM", "d": "DD"}.items()},
    **{code: NAMED_ELEMENTS[name] for code, name in {"H": "HH24", "I": "HH12", "M": "MI", "S": "SS"}.items()},
    "j": Element("%j", "day_of_year", r"\d{1,3}"),
    "p": NAMED_ELEMENTS["AM"],
    "P": Element("lower(strftime($0, '%p'))"),
    "e": _padded("d", "day"),
    "k": _padded("H", "hour"),
    "l": _padded("I", "hour12"),
    "B": MONTH_NAME,
    **dict.fromkeys("bh", NAMED_ELEMENTS["MON"]),
    **{code: NAMED_ELEMENTS["DY"]._replace(printed=f"%{code}") for code in "aA"},
    **{code: Element(f"%{code}") for code in ("U", "W", "w", "-d", "-m", "-H", "-I")},
    "G": Element("%G", "iso_year", r"\d{1,4}"),
    "V": Element("%V", "iso_week", r"\d{1,2}"),
    "u": Element("%u", "iso_day", "[1-7]"),
    "g": Element("right(strftime($0, '%G'), 2)"),
    "C": Element("left(strftime($0, '%Y'), 2)"),
    "Q": Element("CAST(quarter($0) AS VARCHAR)", "quarter", "[1-4]"),
    "s": Element("CAST(CAST(floor(epoch($0)) AS BIGINT) - $1 * 60 AS VARCHAR)", "epoch", r"-?\d{1,12}"),
    "z": Element("tm_offset($1, '')", "zone", ZONE_PATTERN),
    "Ez": Element("tm_offset($1, ':')", "zone", ZONE_PATTERN),
    "Z": Element(
        "CASE WHEN $1 = 0 THEN 'UTC' ELSE tm_fail('Tablemill has no %Z for ' || tm_offset($1, ':')) END",
        "zone",
        r"[A-Za-z][\w/+-]*",
    ),
    "E4Y": FOUR_DIGIT_YEAR,
    "E0S": NAMED_ELEMENTS["SS"],
    "E*S": Element(r"regexp_replace(strftime($0, '%S.%f'), '\.0*$|(\.\d*?)0*$', '\1')", "second", _SECONDS),
    **{
        f"E{n}S": Element(f"rpad(strftime($0, '%S.%f'), {3 + n}, '0')", "second", _SECONDS.replace("+", f"{{1,{n}}}"))
        for n in range(1, 10)
    },
}
_PERCENT_SHORTHANDS = {
    **{"F": "%Y-%m-%d", "T": "%H:%M:%S", "X": "%H:%M:%S", "R": "%H:%M", "D": "%m/%d/%y", "x": "%m/%d/%y"},
    **{"c": "%a %b %e %H:%M:%S %Y", "r": "%I:%M:%S %p", "n": "\n", "t": "\t"},
}
_LACKS = {Kind.DATE: "HIklMPpSsZz", Kind.TIME: "AaBbhCdeGgjmQsUuVWwYyZz", Kind.DATETIME: "Zz"}  # by their last letter
_LACKS_NAMED = {Kind.DATE: "HH.*|MI|SS|FF.|[AP]M|TZ.*", Kind.TIME: "[YDQ].*|MM|MON.*|TZ.*", Kind.DATETIME: "TZ.*"}
_NAMED = NAMED_ELEMENTS | {
    **{name: _PERCENT[code] for name, code in {"HH": "I", "MONTH": "B", "DAY": "A", "DDD": "j"}.items()},
    **{f"FF{n}": NAMED_ELEMENTS[f"FF{n}"]._replace(pattern=rf"\d{{1,{n}}}") for n in range(1, 10)},
    "D": Element("CAST(dayofweek($0) + 1 AS VARCHAR)"),
    "Q": _PERCENT["Q"],
    "TZH:TZM": _PERCENT["Ez"],
    "TZM": Element("printf('%02d', abs($1) % 60)"),
}
ELEMENTS = [*(f"%{code}" for code in (*_PERCENT, *_PERCENT_SHORTHANDS) if code[0] != "-"), *_NAMED]


def percent_format(format: str, kind: Kind) -> list[Piece]:
    """For a value of that kind, which may lack some of the parts."""
    pieces: list[Piece] = []
    for code, text in re.findall(r"%(E[\d*]+.|[-EO].|.|$)|([^%]+)", format, re.DOTALL):
        code = code[1:] if re.fullmatch("E[cCxXyY]|O[deHImMSuUVwWy]", code) else code  # for other locales than English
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


class BigQueryFormattedCast(FormattedCast):
    def cast(self, value: Value, type: Type, safe: bool = False) -> Value:
        temporal = value.type if type.kind is Kind.TEXT else type
        if temporal.kind in _LACKS and (
            unfit := [n for n in self._names() if re.fullmatch(_LACKS_NAMED[temporal.kind], n)]
        ):
            if not safe:
                raise SqlError(f"A {temporal.kind.name} has no {unfit[0]}. Leave it out of the format.")
            return Value(f"CAST(NULL AS {type.sql})", type)
        return super().cast(value, type, safe)

    def printed(self, value: Value) -> str:
        if value.type.has_date or value.type.kind is Kind.TIME:
            return printed(value, self._date_format(), self.context, self.zone).sql
        if value.type.is_number:
            return printed_number(value, number_format(self.format))
        return f"lower({super().printed(value)})" if self.format.upper() == "HEX" else super().printed(value)

    def reader(self, type: Type) -> Reader:
        if not (type.has_date or type.kind is Kind.TIME):
            return super().reader(type)
        names = set(self._names())
        if type.has_date and not (names & {"YYYY", "YY"} and names & {"MM", "MON", "MONTH", "DDD"}):
            advice = "BigQuery would take them from the clock. Use PARSE_DATE or its kin."
            raise unsupported("A format that leaves out the year or the month", advice)
        return lambda text: parsed(text, self._date_format(), type, self.context, self.zone)

    def _date_format(self) -> list[Piece]:
        return named_format(self.format, _NAMED, _in_case_of)

    def _names(self) -> list[str]:
        pieces = named_format(self.format, _NAMED, lambda name: Element(name.upper()))
        return [piece.printed for piece in pieces if isinstance(piece, Element)]


def _in_case_of(name: str) -> Element:
    """BigQuery prints MON as JAN, Mon as Jan and mon as jan."""
    element = _NAMED[name.upper()]
    if element.printed not in ("%a", "%A", "%b", "%B", "%p") or name[:2].istitle():
        return element
    return element._replace(printed=f"{'upper' if name[0].isupper() else 'lower'}(strftime($0, '{element.printed}'))")
