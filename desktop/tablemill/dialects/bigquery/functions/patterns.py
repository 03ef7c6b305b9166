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
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.values import Value, fill
from tablemill.model.errors import SqlError

topic = Topic("Patterns")

macro(f"tm_groups(pattern) AS len(string_split(regexp_replace(pattern, '{NOT_GROUPS.pattern}', '', 'gs'), '(')) - 1")
# After a match that ends the text, DuckDB finds an empty one too, and BigQuery stops.
macro("""tm_has_empty_end(x, found) AS
    len(found) > 1 AND found[-1] = '' AND ends_with(x, found[-2])""")
macro("""tm_all_matches(x, pattern, part) AS
    CASE WHEN regexp_full_match('', pattern) AND tm_has_empty_end(x, regexp_extract_all(x, pattern))
        THEN regexp_extract_all(x, pattern, part)[:-2] ELSE regexp_extract_all(x, pattern, part) END""")
# From a position on, ^ and \b must still see the letter before it. So that letter stays, as a first match of its own.
macro(r"tm_after_a_letter(pattern) AS '(?s:\A.)|(?:' || pattern || ')'")
macro("""tm_matches_from(x, pattern, start, part) AS
    CASE WHEN tm_at_least(start, 1, 'The position') = 1 THEN tm_all_matches(x, pattern, part)
        WHEN start <= length(x) THEN tm_all_matches(substr(x, start - 1), tm_after_a_letter(pattern), part)[2:]
        WHEN x || pattern || start IS NOT NULL THEN [] END""")
macro("""tm_match_position(x, pattern, start, n, after) AS
    CASE WHEN x || pattern || start || n || after IS NULL THEN NULL
        WHEN after NOT IN (0, 1) THEN tm_fail('The last argument of REGEXP_INSTR is 0 or 1.')
        WHEN len(tm_matches_from(x, pattern, start, 0)) < tm_at_least(n, 1, 'The occurrence') OR '' IN (x, pattern)
        THEN 0 WHEN start = 1 THEN tm_match_place(x, pattern, 1, n, after)
        ELSE tm_match_place(x, tm_after_a_letter(pattern), start - 1, n + 1, after) END""")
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
    if group_count(call):
        raise unsupported("REGEXP_INSTR for a group", "Match only the part whose place you want.")
    return match_place(call, call.typed(1, TEXT).sql, "tm_match_position")


@topic.rule("REGEXP_EXTRACT, REGEXP_SUBSTR", "text, pattern[, position[, occurrence]]")
@topic.rule("REGEXP_EXTRACT_ALL", "text, pattern")
def _extract(call: Call) -> Value:
    operands = call.typed(0, TEXT), call.typed(1, TEXT), integer_or(call, 2, 1), integer_or(call, 3, 1)
    is_all = call.name == "REGEXP_EXTRACT_ALL"
    occurrence = "tm_matches_from($0, $1, $2, {})[tm_at_least($3, 1, 'The occurrence')]"
    template = (
        "tm_all_matches($0, $1, {})" if is_all else occurrence if call.has(2) else "regexp_extract_all($0, $1, {})[1]"
    )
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
