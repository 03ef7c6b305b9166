"""BigQuery's FORMAT. Each % of the format becomes a sign and a body, which are then padded to its width."""

import re
from typing import NamedTuple

from tablemill.dialects.syntax.types import FLOAT, INT64, TEXT, Kind
from tablemill.dialects.warehouse.casts import cast, field_of
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value, fill, sharing, text_value
from tablemill.model.errors import SqlError

topic = Topic("Text")

_PIECE = re.compile(r"%(?P<flags>[-+ #0']*)(?P<width>\*|\d*)(?P<places>\.(?:\*|\d*))?(?P<letter>.?)|[^%]+", re.DOTALL)
_GROUPS = {"d": (3, ","), "i": (3, ","), "o": (4, ","), "x": (4, ":"), "X": (4, ":")}  # for the flag '
_LITERALS = {  # %T
    **dict.fromkeys([Kind.NULL, Kind.BOOLEAN, Kind.INTEGER], "$0"),
    **{kind: f"""'{kind.name} "' || $0 || '"'""" for kind in (Kind.DATE, Kind.TIME, Kind.DATETIME)},
    Kind.FLOAT: """CASE WHEN $0 IN ('inf', '-inf', 'nan') THEN 'CAST("' || $0 || '" AS FLOAT64)' ELSE $0 END""",
    Kind.INSTANT: """'TIMESTAMP "' || $0 || '"'""",
    Kind.DECIMAL: """'NUMERIC "' || $0 || '"'""",
    Kind.TEXT: "tm_string_literal($0, CAST(to_json($0) AS VARCHAR))",
}

macro(r"""tm_string_literal(x, escaped) AS
    CASE WHEN contains(x, '"') AND NOT contains(x, chr(39))
        THEN chr(39) || replace(escaped[2:-2], '\"', '"') || chr(39) ELSE escaped END""")
macro("""tm_grouped(digits, size, separator) AS
    ltrim(reverse(regexp_replace(reverse(digits), '.{' || size || '}', '\\0' || separator, 'g')), separator)""")


class _Slot(NamedTuple):
    """One % of a format. Its width and its places are SQL, since a * takes them from an argument."""

    flags: str
    width: str | None
    places: str | None
    letter: str

    def padded(self, sign: str, body: str, takes_zeros: str = "false") -> str:
        """A negative width puts the spaces on the right, as the flag - does."""
        if self.width is None:
            return f"({sign} || {body})"
        spaces = "repeat(' ', abs($2) - length($0 || $1))"
        template = f"""CASE WHEN $2 < 0 OR {"-" in self.flags} THEN $0 || $1 || {spaces}
            WHEN {"0" in self.flags} AND $3 THEN $0 || repeat('0', $2 - length($0 || $1)) || $1
            ELSE {spaces} || $0 || $1 END"""
        return fill(template, sign, body, self.width, takes_zeros)

    def sign(self, number: str) -> str:
        return f"CASE WHEN {number} < 0 THEN '-' ELSE '{'+' if '+' in self.flags else ' ' * (' ' in self.flags)}' END"


@topic.rule("FORMAT", "format[, value, ...]")
def _format(call: Call) -> Value:
    pieces = list(_PIECE.finditer(call.constant(0)))
    wanted = sum(1 + piece[0].count("*") for piece in pieces if piece["letter"] not in (None, "%"))
    if wanted != len(call) - 1:
        raise SqlError(f"This format takes {wanted} values, but has {len(call) - 1}.")
    indexes, parts = iter(range(1, len(call))), []

    def size(written: str) -> str:
        return call.typed(next(indexes), INT64).sql if written == "*" else written or "0"

    for piece in pieces:
        if piece["letter"] in (None, "%"):
            parts.append(text_value(piece["letter"] or piece[0]).sql)
            continue
        width = size(piece["width"]) if piece["width"] else None
        slot = _Slot(piece["flags"], width, piece["places"] and size(piece["places"][1:]), piece["letter"])
        parts.append(_printed(call, next(indexes), slot))
    return Value("(" + " || ".join(parts or ["''"]) + ")", TEXT)


def _printed(call: Call, index: int, slot: _Slot) -> str:
    if slot.letter in _GROUPS:
        return sharing([call.typed(index, INT64).sql], lambda number: _whole(number, slot))
    if slot.letter in tuple("fFeEgG"):
        if call[index].type.kind not in (Kind.FLOAT, Kind.DECIMAL, Kind.NULL):
            raise call.mismatch(index, "a FLOAT64 or a NUMERIC")
        value = call[index] if call[index].type.kind is Kind.DECIMAL else call.typed(index, FLOAT)
        return sharing([value.sql], lambda number: _fraction(Value(number, value.type), slot))
    if slot.letter not in tuple("stT"):
        raise SqlError(f"FORMAT has no %{slot.letter} for a {call.context.dialect.type_name(call[index].type)}.")
    text = call.typed(index, TEXT).sql if slot.letter == "s" else _shown(call[index], slot.letter, call.context)
    cut = fill("CASE WHEN $1 < 0 THEN $0 ELSE left($0, $1) END", text, slot.places) if slot.places else text
    return slot.padded("''", cut)


def _whole(number: str, slot: _Slot) -> str:
    if slot.letter in "di":
        digits = f"ltrim(CAST({number} AS VARCHAR), '-')"
    else:
        digits = f"printf('%{slot.letter}', CAST(abs(CAST({number} AS HUGEINT)) AS UBIGINT))"
    if slot.places:
        template = "CASE WHEN $1 = 0 THEN ltrim($0, '0') ELSE repeat('0', $1 - length($0)) || $0 END"
        digits = fill(template, digits, slot.places)
    if "#" in slot.flags and slot.letter == "o":
        digits = f"regexp_replace({digits}, '^0?', '0')"
    if "'" in slot.flags:
        digits = fill("tm_grouped($0, {}, '{}')".format(*_GROUPS[slot.letter]), digits)
    base = f" || if({number} = 0, '', '0{slot.letter}')" * ("#" in slot.flags and slot.letter in "xX")
    return slot.padded(f"({slot.sign(number)}{base})", digits, f"({slot.places or -1} < 0)")


def _fraction(value: Value, slot: _Slot) -> str:
    """A NUMERIC is printed from its own digits, which a detour through a float would change."""
    places = slot.places or "6"
    if value.type.kind is Kind.FLOAT:
        code = f"%{'#' * ('#' in slot.flags)}{',' * (chr(39) in slot.flags)}.*{slot.letter}"
        body = fill(f"printf('{code}', CASE WHEN $1 < 0 THEN 6 ELSE $1 END, abs($0))", value, places)
        return slot.padded(slot.sign(value.sql), body, f"isfinite({value.sql})")
    if slot.letter not in "fF" or "#" in slot.flags or not places.isdigit():
        raise unsupported(f"FORMAT of a NUMERIC with this %{slot.letter}", "Cast it to FLOAT64.")
    rounded = f"CAST({value.sql} AS DECIMAL(38, {places}))"
    body = f"CAST(abs({rounded}) AS VARCHAR)"
    if "'" in slot.flags:
        body = fill(r"(tm_grouped(split_part($0, '.', 1), 3, ',') || regexp_extract($0, '\..*'))", body)
    return slot.padded(slot.sign(rounded), body, "true")


def _shown(value: Value, letter: str, context: Context, depth: int = 0) -> str:
    """%t shows any value, and %T shows it as a literal."""
    type = value.type

    def build(sql: str) -> str:
        if type.kind is Kind.LIST:
            element = _shown(Value(f"_shown_{depth}", type.element), letter, context, depth + 1)
            return f"('[' || array_to_string(list_transform({sql}, lambda _shown_{depth}: {element}), ', ') || ']')"
        if type.kind is Kind.STRUCT:
            fields = [_shown(field_of(Value(sql, type), at), letter, context, depth) for at in range(len(type.members))]
            opening, inside = "STRUCT" * (letter == "T" and len(fields) == 1), " || ', ' || ".join(fields)
            return f"CASE WHEN {sql} IS NOT NULL THEN '{opening}(' || {inside} || ')' END"
        if type.kind not in _LITERALS:
            what = f"FORMAT with %{letter} for a {context.dialect.type_name(type)}"
            raise unsupported(what, "Add a CAST, or use %s with TO_JSON_STRING.")
        text = cast(Value(sql, type), TEXT, context).sql
        if type.kind is Kind.FLOAT or (type.kind is Kind.DECIMAL and letter == "t"):
            text = rf"regexp_replace({text}, '^(-?\d+)$', '\1.0')"
        return fill(_LITERALS[type.kind], text) if letter == "T" else text

    return f"coalesce({sharing([value.sql], build)}, 'NULL')"
