"""BigQuery's FORMAT."""

import re

from tablemill.dialects.syntax.types import FLOAT, INT64, TEXT, Kind
from tablemill.dialects.warehouse.casts.explicit import cast
from tablemill.dialects.warehouse.functions.call import Call
from tablemill.dialects.warehouse.functions.rules import BIGQUERY, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.values import Value, fill, text_value
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_text

topic = Topic("Text")

_PIECE = re.compile(r"%(?P<flags>[-+ #0']*)(?P<width>\d*)(?P<places>\.\d+)?(?P<letter>.?)|[^%]+", re.DOTALL)
_LITERALS = {  # %T
    **dict.fromkeys([Kind.NULL, Kind.BOOLEAN, Kind.INTEGER, Kind.FLOAT], "$0"),
    **{kind: f"""'{kind.name} "' || $0 || '"'""" for kind in (Kind.DATE, Kind.TIME, Kind.DATETIME)},
    Kind.INSTANT: """'TIMESTAMP "' || $0 || '"'""",
    Kind.DECIMAL: """'NUMERIC "' || $0 || '"'""",
    Kind.TEXT: "tm_string_literal($0, CAST(to_json($0) AS VARCHAR))",
}

macro(
    "tm_string_literal(x, escaped)",
    r"""CASE WHEN contains(x, '"') AND NOT contains(x, chr(39))
        THEN chr(39) || replace(escaped[2:-2], '\"', '"') || chr(39) ELSE escaped END""",
)
macro(
    "tm_grouped(digits)",
    r"""regexp_extract(digits, '^-?')
        || ltrim(reverse(regexp_replace(reverse(regexp_extract(digits, '\d+')), '(\d{3})', '\1,', 'g')), ',')
        || regexp_extract(digits, '\..*')""",
)


@topic.rule(BIGQUERY, "FORMAT", "format[, value, ...]")
def _format(call: Call) -> Value:
    pieces = list(_PIECE.finditer(call.constant(0)))
    slots = [piece for piece in pieces if piece["letter"] not in (None, "%")]
    if len(slots) != len(call) - 1:
        raise SqlError(f"This format takes {len(slots)} values, but has {len(call) - 1}.")
    parts = [
        _slot(call, slots.index(piece) + 1, piece) if piece in slots else text_value(piece["letter"] or piece[0]).sql
        for piece in pieces
    ]
    return Value("(" + " || ".join(parts or ["''"]) + ")", TEXT)


def _slot(call: Call, index: int, piece: re.Match[str]) -> str:
    letter, type, flags = piece["letter"], call[index].type, piece["flags"].replace("'", ",")
    places = piece["places"] or ""
    if letter in ("d", "i", "x", "X", "o") and not places:
        operand = fill("$0" if letter in "di" else "tm_at_least($0, 0, 'The number')", call.typed(index, INT64))
    elif letter in ("f", "F") and type.kind is Kind.DECIMAL and set(flags) <= {",", "-"}:
        operand = _decimal(call[index], int(places[1:] or 6), is_grouped="," in flags)
        letter, flags, places = "s", flags.replace(",", ""), ""
    elif letter in ("f", "F", "e", "E", "g", "G") and type.kind in (Kind.FLOAT, Kind.NULL):
        operand = call.typed(index, FLOAT).sql
    elif letter == "s":
        operand = call.typed(index, TEXT).sql
    elif letter in ("t", "T") and type.kind in _LITERALS:
        text = cast(call[index], TEXT, call.context).sql
        if type.kind is Kind.FLOAT or (type.kind is Kind.DECIMAL and letter == "t"):
            text = rf"regexp_replace({text}, '^(-?\d+)$', '\1.0')"
        operand, letter = f"coalesce({fill(_LITERALS[type.kind], text) if letter == 'T' else text}, 'NULL')", "s"
    else:
        what = f"FORMAT with {piece[0]} for a {call.context.dialect.type_name(type)}"
        raise unsupported(what, "Add a CAST, or use %s with TO_JSON_STRING.")
    return fill("printf($0, $1)", quote_text(f"%{flags}{piece['width']}{places}{letter}"), operand)


def _decimal(value: Value, places: int, is_grouped: bool) -> str:
    """Its own digits, which a float would change."""
    text = f"CAST(CAST({value.sql} AS DECIMAL(38, {places})) AS VARCHAR)"
    return fill("tm_grouped($0)", text) if is_grouped else text
