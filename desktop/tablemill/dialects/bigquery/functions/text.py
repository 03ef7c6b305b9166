"""BigQuery's own text functions."""

import re
import typing
from functools import cache
from typing import Literal, get_args
from unicodedata import normalize

from tablemill.dialects.syntax.types import BOOLEAN, FLOAT, INT64, TEXT, Kind
from tablemill.dialects.warehouse.casts import cast, field_of
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.values import Value, fill, text_value
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_text

topic = Topic("Text")

_WHITESPACE = r"[\s\v\x85\pZ]+"

topic.define(
    {
        "CHAR_LENGTH, CHARACTER_LENGTH(text) integer": "length($0)",
        "BYTE_LENGTH(text) integer": "strlen($0)",
        "BYTE_LENGTH(binary) integer": "octet_length($0)",
        "TRIM(text) text": f"regexp_replace($0, '^{_WHITESPACE}|{_WHITESPACE}$', '', 'g')",
        "LTRIM(text) text": f"regexp_replace($0, '^{_WHITESPACE}', '')",
        "RTRIM(text) text": f"regexp_replace($0, '{_WHITESPACE}$', '')",
        "LEFT(text, integer) text": "left($0, tm_at_least($1, 0, 'The length'))",
        "RIGHT(text, integer) text": "right($0, tm_at_least($1, 0, 'The length'))",
        "SUBSTR, SUBSTRING(text, integer, integer=2147483647) text": """substr($0,
            CASE WHEN $1 < -length($0) THEN 1 ELSE tm_start($0, $1) END, tm_at_least($2, 0, 'The length'))""",
        **{
            f"{name}(text, integer, text=' ') text": f"""
                {name.lower()}($0, CAST(tm_at_least($1, 0, 'The length') AS INTEGER), $2)"""
            for name in ("LPAD", "RPAD")
        },
        "TRANSLATE(text, text, text) text": """CASE WHEN len(list_distinct(string_split($1, ''))) < length($1)
            THEN tm_fail('TRANSLATE has a character twice in ' || $1) ELSE translate($0, $1, $2) END""",
        "REPEAT(text, integer) text": "repeat($0, tm_at_least($1, 0, 'The count'))",
        "STARTS_WITH(text, text) boolean": "starts_with($0, $1)",
        "ENDS_WITH(text, text) boolean": "ends_with($0, $1)",
        "STRPOS, INSTR(text, text) integer": "strpos($0, $1)",
        "INSTR(text, text, integer, integer=1) integer": "tm_instr($0, $1, $2, $3)",
        "SPLIT(text, text=',') texts": "CASE WHEN $1 IS NOT NULL THEN string_split($0, $1) END",
        "SOUNDEX(text) text": "tm_soundex(regexp_replace($0, '[^A-Za-z]', '', 'g'))",
        "TO_CODE_POINTS(text) integers": """CAST(list_transform(regexp_extract_all($0, '(?s).'),
            lambda _point: unicode(_point)) AS BIGINT[])""",
        "CODE_POINTS_TO_STRING(integers) text": """CASE WHEN list_count($0) = len($0)
            THEN array_to_string(list_transform($0, lambda _point: chr(CAST(_point AS INTEGER))), '') END""",
    },
)


@topic.rule("EDIT_DISTANCE", "text, text[, max_distance]", named="TEXT1 TEXT2 MAX_DISTANCE")
def _edit_distance(call: Call) -> Value:
    distance = fill("tm_edit_distance($0, $1)", call.typed(0, TEXT), call.typed(1, TEXT))
    if most := call.optional(2, INT64):
        distance = fill(
            "CASE WHEN $0 > tm_at_least($1, 0, 'The distance') THEN $1 WHEN $0 <= $1 THEN $0 END", distance, most
        )
    return Value(distance, INT64)


# Unicode's normal forms


Form = Literal["NFC", "NFKC", "NFD", "NFKD"]


@topic.rule("CONTAINS_SUBSTR", "value, text")
def _contains_substring(call: Call) -> Value:
    sought = quote_text(normalize("NFKC", call.constant(1)).casefold())

    def within(value: Value) -> str:
        if value.type.kind is Kind.STRUCT:
            return f"({' OR '.join(within(field_of(value, at)) for at in range(len(value.type.members)))})"
        if value.type.kind is Kind.LIST:
            name = f"_item_{len(value.sql)}"
            hits = f"list_transform({value.sql}, lambda {name}: {within(Value(name, value.type.element))})"
            return fill(
                "CASE WHEN list_contains($0, true) THEN true WHEN list_count($0) = len($0) THEN false END", hits
            )
        return f"contains({_normalized(cast(value, TEXT, call.context).sql, 'NFKC', folds=True)}, {sought})"

    return Value(within(call[0]), BOOLEAN)


@topic.rule("NORMALIZE, NORMALIZE_AND_CASEFOLD", "text[, form]")
def _normalize(call: Call) -> Value:
    form = call.word(1) if call.has(1) else "NFC"
    if form not in get_args(Form):
        raise SqlError("The normal forms are NFC, NFKC, NFD and NFKD.")
    return Value(_normalized(call.typed(0, TEXT).sql, typing.cast(Form, form), folds=call.name != "NORMALIZE"), TEXT)


def _normalized(sql: str, form: Form, folds: bool) -> str:
    """DuckDB only composes. Taking letters apart and folding their case goes by a table."""
    name = f"tm_{form.lower()}{'_folded' * folds}"
    _define_normal_form(name, form, folds)
    return fill(f"{name}($0)", sql)


@cache
def _define_normal_form(name: str, form: Form, folds: bool) -> None:
    letters = (chr(code) for code in range(0x80, 0x20000) if not 0xD800 <= code <= 0xDFFF)
    fold = str.casefold if folds else str
    changes = {letter: new for letter in letters if (new := fold(normalize(form, letter))) != letter}
    old, new = quote_text("".join(changes)), quote_text("§".join(changes.values()))
    looked_up = f"coalesce(string_split({new}, '§')[nullif(strpos({old}, glyph), 0)], glyph)"
    mapped = f"array_to_string(list_transform(string_split(nfc_normalize(x), ''), lambda glyph: {looked_up}), '')"
    composed = mapped if form.endswith("D") else f"nfc_normalize({mapped})"
    result = f"CASE WHEN strlen(x) = length(x) THEN x ELSE {composed} END"
    macro(f"{name}(x) AS {f'lower({result})' if folds else result}")


# FORMAT


_PIECE = re.compile(r"%(?P<flags>[-+ #0']*)(?P<width>\d*)(?P<places>\.\d+)?(?P<letter>.?)|[^%]+", re.DOTALL)
_LITERALS = {  # %T
    **dict.fromkeys([Kind.NULL, Kind.BOOLEAN, Kind.INTEGER, Kind.FLOAT], "$0"),
    **{kind: f"""'{kind.name} "' || $0 || '"'""" for kind in (Kind.DATE, Kind.TIME, Kind.DATETIME)},
    Kind.INSTANT: """'TIMESTAMP "' || $0 || '"'""",
    Kind.DECIMAL: """'NUMERIC "' || $0 || '"'""",
    Kind.TEXT: "tm_string_literal($0, CAST(to_json($0) AS VARCHAR))",
}

macro(r"""tm_string_literal(x, escaped) AS
    CASE WHEN contains(x, '"') AND NOT contains(x, chr(39))
        THEN chr(39) || replace(escaped[2:-2], '\"', '"') || chr(39) ELSE escaped END""")
macro(r"""tm_grouped(digits) AS
    regexp_extract(digits, '^-?')
        || ltrim(reverse(regexp_replace(reverse(regexp_extract(digits, '\d+')), '(\d{3})', '\1,', 'g')), ',')
        || regexp_extract(digits, '\..*')""")


@topic.rule("FORMAT", "format[, value, ...]")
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
    """Prints a NUMERIC from its own digits, which a detour through a float would change."""
    text = f"CAST(CAST({value.sql} AS DECIMAL(38, {places})) AS VARCHAR)"
    return fill("tm_grouped($0)", text) if is_grouped else text
