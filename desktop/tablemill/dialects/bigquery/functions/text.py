"""BigQuery's own text functions."""

import typing
from functools import cache
from typing import Literal, get_args
from unicodedata import normalize

from tablemill.dialects.syntax.types import BOOLEAN, INT64, TEXT, Kind
from tablemill.dialects.warehouse.casts import cast, field_of
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.values import Value, fill
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_text

topic = Topic("Text")

_WHITESPACE = r"[\s\v\x85\pZ]+"

topic.define(
    {
        "CHAR_LENGTH, CHARACTER_LENGTH(text) integer": "length($0)",
        "ASCII(text) integer": """CASE WHEN $0 = '' THEN 0 WHEN unicode($0) < 128 THEN CAST(unicode($0) AS BIGINT)
            ELSE tm_reject(left($0, 1), 'ASCII') END""",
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
        "SPLIT(text, text=',') texts": """CASE WHEN $0 || $1 = '' THEN ['']
            WHEN $1 IS NOT NULL THEN string_split($0, $1) END""",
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
