"""Snowflake's formats of numbers, such as S9,990.00, 0XXX and TM9."""

import re
from typing import NamedTuple

from tablemill.dialects.syntax.types import MAX_PRECISION, TEXT, Type, number
from tablemill.dialects.warehouse.casts import decimal_text, read_number
from tablemill.dialects.warehouse.formats.numbers import number_format, printed_number
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.values import Value, bind, fill, sharing
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_text

_LITERAL = r'"(?:[^"]|"")*"|[-;:=/() ]'
_ELEMENT = re.compile(rf"(?i){_LITERAL}|FM|FX|MI|[S$B%_]")
_FORMAT = re.compile(
    rf"""(?P<before>(?:{_LITERAL}|FM|FX|MI|[S$B%_])*)
        (?: (?P<minimal>TM[9E]?) | (?P<hexadecimal>0*X+)
          | (?P<whole>[09][09,G]*)? (?P<point>[.D])? (?P<fraction>[09]*) (?P<exponent>E{{2,7}})? )
        (?P<after>(?:{_LITERAL}|MI|[S%_])*)""",
    re.VERBOSE | re.IGNORECASE,
)
_ADVICE = "Write digits as 0, 9 or X, with a comma or G and a point or D, or write TM9. Put all else around them."
_PLAIN_DIGITS = r"(?:\d+\.?\d*|\.\d+)"
_EXPONENT = r"E[-+]?\d{1,3}"

macro(r"""tm_scientific(digits, letter) AS
    CASE WHEN trim(digits, '0.') = '' THEN '0' || letter || '0'
        ELSE rtrim(regexp_replace(trim(replace(digits, '.', ''), '0'), '^\d', '\0.'), '.') || letter
            || (length(split_part(digits, '.', 1)) - length(regexp_extract(replace(digits, '.', ''), '^0*')) - 1)
        END""")


class _Format(NamedTuple):
    before: list[str]  # the elements around the digits, in upper case unless they are quoted
    after: list[str]
    minimal: str
    hexadecimal: str
    whole: str
    point: str
    fraction: str
    exponent: str

    def has(self, *elements: str) -> bool:
        return any(element in elements for element in (*self.before, *self.after))

    @property
    def is_compact(self) -> bool:
        return self.before.count("FM") % 2 == 1


def printed_by(format: str, value: Value) -> str:
    model = _read(format)
    if model.exponent:
        raise unsupported(f"Printing by the number format '{format}'", "Use TME for an exponent.")
    if model.minimal and not value.type.is_exact:
        raise unsupported(f"The number format '{format}' for a FLOAT", "Cast it to a NUMBER, or leave the format out.")
    shift = 2 * model.has("%")
    scale = max(value.type.scale - shift, 0) if model.minimal else len(model.fraction)
    type = number(MAX_PRECISION, scale)
    wide = f"CAST({value.sql} AS DECIMAL(38, {value.type.scale}))" if value.type.is_exact else value.sql
    return bind([f"CAST({wide}{' * 100' * bool(shift)} AS {type.sql})"], lambda sql: _printed(model, Value(sql, type)))


def read_by(format: str, text: Value, type: Type) -> str:
    """NULL where the text fits none of the formats that | divides."""
    alternatives = re.findall(r'(?:"[^"]*"|[^|])+', format) or [format]
    readings = (text if each.upper() == "AUTO" else _digits_in(text, _read(each)) for each in alternatives)
    return f"coalesce({', '.join(str(read_number(each, type)) for each in readings)})"


def _read(format: str) -> _Format:
    if not (match := _FORMAT.fullmatch(format)):
        raise unsupported(f"The number format '{format}'", _ADVICE)
    before, after = (
        [each if each[0] == '"' else each.upper() for each in _ELEMENT.findall(match[side])]
        for side in ("before", "after")
    )
    _, minimal, hexadecimal, whole, point, fraction, exponent, _ = match.groups("")
    signs = sum(each in ("S", "MI") for each in (*before, *after))
    if not (minimal or hexadecimal or whole or fraction) or signs > 1:
        raise SqlError(f"The number format '{format}' needs digits, and may have one sign.")
    whole, point = whole.upper().replace("G", ","), point and "."
    return _Format(before, after, minimal, hexadecimal, whole, point, fraction, exponent)


def _printed(format: _Format, value: Value) -> str:
    """A sign and a dollar go with the digits, however few they are. But MI stays where it is written."""

    def sign(otherwise: str) -> str:
        return f"CASE WHEN {value.sql} < 0 THEN '-' ELSE '{otherwise}' END"

    def placed(element: str) -> str:
        if element in ("S", "MI"):
            return sign("+" if element == "S" else "" if format.is_compact else " ")
        return quote_text("" if element in ("FM", "FX", "B", "_") else _text_of(element))

    is_unsigned = bool(format.hexadecimal) and not format.has("S", "MI")
    floating = [placed(each) for each in format.before if each in ("S", "$")]
    floating = floating if format.has("S", "MI") or is_unsigned else [sign(""), *floating]
    digits, width = _digits(format, value if is_unsigned else value._replace(sql=f"abs({value.sql})"))
    shown = " || ".join([*floating, digits])
    if not (format.minimal or format.is_compact):
        shown = f"lpad({shown}, {len(floating) + width}, ' ')"
    fixed = (placed(each) for each in format.before if each not in ("S", "$"))
    return f"({' || '.join([*fixed, shown, *map(placed, format.after)])})"


def _digits(format: _Format, value: Value) -> tuple[str, int]:
    """The text of a number without its sign, and the width that the format has for it."""
    if mask := format.hexadecimal:
        whole, limit = f"CAST({value.sql} AS HUGEINT)", 16 ** min(len(mask), 31)
        digits = f"ltrim(hex(({whole} + {limit}) % {limit}), '0')"
        least = len(mask) if mask[0] == "0" else 1
        filled = fill(f"lpad($0, CAST(greatest(length($0), {least}) AS INTEGER), '0')", digits)
        cased = f"lower({filled})" if mask[-1] == "x" else filled
        return f"CASE WHEN abs({whole}) >= {limit} THEN '{'#' * len(mask)}' ELSE {cased} END", len(mask)
    mask = format.whole + format.point + format.fraction
    digits = decimal_text(value) if format.minimal else printed_number(value, number_format(f"FM{mask}"), True)
    if format.minimal.upper() in ("TM", "TME"):
        scientific = f"tm_scientific($0, '{'E' if format.minimal[0] == 'T' else 'e'}')"
        plain = "tm_short_decimal($0)"
        shorter = f"CASE WHEN length({scientific}) < length({plain}) THEN {scientific} ELSE {plain} END"
        digits = fill(shorter if len(format.minimal) == 2 else scientific, digits)
    elif format.has("B") and "0" not in format.whole:
        digits = rf"regexp_replace({digits}, '^0(\.|$)', '\1')"
    if format.fraction and not format.is_compact:
        digits = fill(f"($0 || repeat(' ', {len(format.fraction)} - length(split_part($0, '.', 2))))", digits)
    return digits, len(mask)


def _digits_in(text: Value, format: _Format) -> Value:
    """The number as plain text, if the text fits the format; else an empty text."""
    if format.has("%"):
        raise unsupported("Reading a percentage", "Take the % off with RTRIM, and divide by 100.")
    if format.has("FX"):
        raise unsupported("Reading a number with FX", "Leave FX out, or check the text with REGEXP_LIKE.")
    before = format.before if format.has("S", "MI") else _with_sign(format.before)
    left, right = ("".join(map(_pattern_of, side)) for side in (before, format.after))
    pattern = quote_text(rf"(?i)^\s*{left} *({_digits_pattern(format)}){right}\s*$")
    sign_at, digits_at = (2, 1) if {"S", "MI"} & set(format.after) else (1, 2)

    def build(sql: str) -> str:
        sign, digits = (f"regexp_extract({sql}, {pattern}, {at})" for at in (sign_at, digits_at))
        if format.hexadecimal:
            return f"({sign} || TRY_CAST('0x' || {digits} AS UBIGINT))"
        return f"({sign} || replace({digits}, ',', ''))"

    return Value(sharing([text.sql], build), TEXT)


def _with_sign(elements: list[str]) -> list[str]:
    at = elements.index("$") if "$" in elements else len(elements)
    return [*elements[:at], "S", *elements[at:]]


def _pattern_of(element: str) -> str:
    own = {"S": "([-+]?)", "MI": " *([-+]?)", "_": " ?", "FM": "", "B": ""}
    return own.get(element, re.escape(_text_of(element)).replace(r"\ ", " *"))


def _digits_pattern(format: _Format) -> str:
    """Each 0 needs a digit. Commas may be left out, but only all of them."""
    if format.minimal:
        return _PLAIN_DIGITS + {"TM9": "", "TME": _EXPONENT, "TM": f"(?:{_EXPONENT})?"}[format.minimal.upper()]
    if mask := format.hexadecimal:
        return f"[0-9A-F]{{{len(mask) if mask[0] == '0' else 1},{len(mask)}}}"
    places = format.whole.replace(",", "")
    least = max(len(places.lstrip("9")), int(bool(places) and not format.has("B")))
    tails = (format.whole[at:] for at, place in enumerate(format.whole) if place != ",")
    grouped = (re.sub("[09]", r"\\d", tail) for tail in tails if "," in tail and len(tail.replace(",", "")) >= least)
    whole = "|".join([*grouped, rf"\d{{{least},{len(places)}}}"])
    needed = len(format.fraction.rstrip("9"))
    fraction = rf"(?:\.\d{{{needed},{len(format.fraction)}}}){'' if needed else '?'}" if format.point else ""
    return f"(?:{whole}){fraction}{_EXPONENT if format.exponent else ''}"


def _text_of(literal: str) -> str:
    return literal[1:-1].replace('""', '"') if literal[0] == '"' else literal
