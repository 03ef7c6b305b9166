"""BigQuery's functions that go by Unicode's normal forms."""

import typing
from functools import cache
from typing import Literal, get_args
from unicodedata import normalize

from tablemill.dialects.syntax.types import BOOLEAN, TEXT, Kind
from tablemill.dialects.warehouse.casts.explicit import cast, field_of
from tablemill.dialects.warehouse.functions.call import Call
from tablemill.dialects.warehouse.functions.rules import BIGQUERY, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.values import Value, fill
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_text

topic = Topic("Text")

Form = Literal["NFC", "NFKC", "NFD", "NFKD"]


@topic.rule(BIGQUERY, "CONTAINS_SUBSTR", "value, text")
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


@topic.rule(BIGQUERY, "NORMALIZE, NORMALIZE_AND_CASEFOLD", "text[, form]")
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
    macro(f"{name}(x)", f"lower({result})" if folds else result)
