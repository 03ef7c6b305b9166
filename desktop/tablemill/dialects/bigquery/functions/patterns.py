"""BigQuery's LIKE and regular expressions."""

from functools import partial

from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import BOOLEAN, TEXT
from tablemill.dialects.warehouse.functions.patterns import (
    NOT_GROUPS,
    group_count,
    integer_or,
    like_several,
    match_place,
)
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.values import Value, fill
from tablemill.model.errors import SqlError

topic = Topic("Patterns")

macro(f"tm_groups(pattern) AS len(string_split(regexp_replace(pattern, '{NOT_GROUPS.pattern}', '', 'gs'), '(')) - 1")
topic.define(
    {
        "REGEXP_CONTAINS(text, text) boolean": "regexp_matches($0, $1)",
        "REGEXP_REPLACE(text, text, text) text": "regexp_replace($0, $1, $2, 'g')",
    },
)


@topic.rule("LIKE", "text, pattern")
def _like(call: Call) -> Value:
    return Value(_likeness(call, call.name, call.typed(0, TEXT).sql, 1), BOOLEAN)


@topic.rule("LIKE ANY, LIKE ALL, NOT LIKE ANY, NOT LIKE ALL", "text, escape, pattern[, ...]")
def _like_several(call: Call) -> Value:
    return like_several(call, partial(_likeness, call))


@topic.rule("LIKE UNNEST ANY, LIKE UNNEST ALL, NOT LIKE UNNEST ANY, NOT LIKE UNNEST ALL", "text, patterns")
def _like_elements(call: Call) -> Value:
    operator, _, quantifier = call.name.partition(" UNNEST ")
    decisive = str(quantifier == "ANY").lower()
    tests = rf"list_transform(coalesce($1, []), lambda _pattern: $0 {operator} _pattern ESCAPE '\')"
    template = (
        f"CASE WHEN list_contains($0, {decisive}) THEN {decisive} WHEN list_count($0) = len($0) THEN NOT {decisive} END"
    )
    return Value(fill(template, fill(tests, call.typed(0, TEXT), call.typed(1, types.list_of(TEXT)))), BOOLEAN)


@topic.rule("REGEXP_INSTR", "text, pattern[, position[, occurrence[, after]]]")
def _place(call: Call) -> Value:
    return match_place(call, call.typed(1, TEXT).sql, is_for_group=group_count(call) > 0)


@topic.rule("REGEXP_EXTRACT, REGEXP_SUBSTR", "text, pattern[, position[, occurrence]]")
@topic.rule("REGEXP_EXTRACT_ALL", "text, pattern")
def _extract(call: Call) -> Value:
    operands = call.typed(0, TEXT), call.typed(1, TEXT), integer_or(call, 2, 1), integer_or(call, 3, 1)
    is_all = call.name == "REGEXP_EXTRACT_ALL"
    occurrence = "tm_matches($0, $1, $2, {})[tm_at_least($3, 1, 'The occurrence')]"
    template = "regexp_extract_all($0, $1, {})" if is_all else occurrence
    too_many = f"{call.name} takes at most one capturing group. Write the others as (?:...)."
    if call[1].constant is None:
        branches = f"WHEN 0 THEN {template.format(0)} WHEN 1 THEN {template.format(1)}"
        template = f"CASE tm_groups($1) {branches} ELSE tm_fail('{too_many}' || left($1, 0)) END"
    elif group_count(call) > 1:
        raise SqlError(too_many)
    else:
        template = template.format(group_count(call))
    return Value(fill(template, *operands), types.list_of(TEXT) if is_all else TEXT)


def _likeness(call: Call, operator: str, text: str, pattern_at: int) -> str:
    pattern = call.typed(pattern_at, TEXT)
    has_escapes = pattern.constant is None or "\\" in pattern.constant
    return f"({text} {operator} {pattern.sql}" + (r" ESCAPE '\')" if has_escapes else ")")
