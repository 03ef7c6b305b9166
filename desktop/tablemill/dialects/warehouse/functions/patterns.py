"""LIKE and regular expressions. DuckDB and both warehouses read the same syntax, that of RE2."""

import re

from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import ARRAY, BOOLEAN, INT64, TEXT, Kind
from tablemill.dialects.warehouse.functions.call import Call
from tablemill.dialects.warehouse.functions.rules import BIGQUERY, BOTH, SNOWFLAKE, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.values import Value, fill, text_value
from tablemill.model.errors import SqlError

topic = Topic("Patterns")

_NOT_GROUPS = re.compile(r"\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\(\?[^P<]", re.DOTALL)

macro("tm_groups(pattern)", f"len(string_split(regexp_replace(pattern, '{_NOT_GROUPS.pattern}', '', 'gs'), '(')) - 1")
macro(
    "tm_from(x, start)",
    "CASE WHEN tm_at_least(start, 1, 'The position') <= greatest(length(x), 1) THEN substr(x, start) END",
)
macro("tm_matches(x, pattern, start, part)", "regexp_extract_all(tm_from(x, start), pattern, part)")
# The text cut before each match, with the match replaced. A private-use character marks the cuts.
macro(
    "tm_cut(x, pattern, replacement)",
    "string_split(regexp_replace(x, pattern, chr(57344) || replacement, 'g'), chr(57344))",
)
macro(
    "tm_replace_one(x, pattern, replacement, n)",
    r"""array_to_string(tm_cut(x, pattern, '\0')[:n] || tm_cut(x, pattern, replacement)[n + 1:n + 1]
                        || tm_cut(x, pattern, '\0')[n + 2:], '')""",
)
macro(
    "tm_match_place(x, pattern, start, n, after)",
    r"""CASE WHEN len(tm_matches(x, pattern, start, 0)) >= tm_at_least(n, 1, 'The occurrence')
        THEN start + length(array_to_string(tm_cut(substr(x, start), pattern, '\0')[:n], ''))
             + after * length(tm_matches(x, pattern, start, 0)[n])
        WHEN x || pattern || start || n IS NOT NULL THEN 0 END""",
)
topic.define(
    BIGQUERY,
    {
        "REGEXP_CONTAINS(text, text) boolean": "regexp_matches($0, $1)",
        "REGEXP_REPLACE(text, text, text) text": "regexp_replace($0, $1, $2, 'g')",
    },
)


@topic.rule(BIGQUERY, "LIKE", "text, pattern")
@topic.rule(SNOWFLAKE, "LIKE, ILIKE", "text, pattern[, escape]")
def _like(call: Call) -> Value:
    return Value(_likeness(call, call.name, call.typed(0, TEXT).sql, 1, 2), BOOLEAN)


@topic.rule(BOTH, "LIKE ANY, LIKE ALL", "text, escape, pattern[, ...]")
@topic.rule(SNOWFLAKE, "ILIKE ANY", "text, escape, pattern[, ...]")
@topic.rule(BIGQUERY, "NOT LIKE ANY, NOT LIKE ALL", "text, escape, pattern[, ...]")
def _like_several(call: Call) -> Value:
    operator, _, quantifier = call.name.rpartition(" ")
    tests = (_likeness(call, operator, call.typed(0, TEXT).sql, at, 1) for at in range(2, len(call)))
    return Value(f"({(' OR ' if quantifier == 'ANY' else ' AND ').join(tests)})", BOOLEAN)


@topic.rule(BIGQUERY, "LIKE UNNEST ANY, LIKE UNNEST ALL, NOT LIKE UNNEST ANY, NOT LIKE UNNEST ALL", "text, patterns")
def _like_elements(call: Call) -> Value:
    operator, _, quantifier = call.name.partition(" UNNEST ")
    decisive = str(quantifier == "ANY").lower()
    tests = rf"list_transform(coalesce($1, []), lambda _pattern: $0 {operator} _pattern ESCAPE '\')"
    template = (
        f"CASE WHEN list_contains($0, {decisive}) THEN {decisive} WHEN list_count($0) = len($0) THEN NOT {decisive} END"
    )
    return Value(fill(template, fill(tests, call.typed(0, TEXT), call.typed(1, types.list_of(TEXT)))), BOOLEAN)


@topic.rule(SNOWFLAKE, "RLIKE, REGEXP_LIKE", "text, pattern[, flags]")
def _matches_whole(call: Call) -> Value:
    return Value(f"regexp_full_match({call.typed(0, TEXT).sql}, {_pattern(call, 2)})", BOOLEAN)


@topic.rule(SNOWFLAKE, "REGEXP_COUNT", "text, pattern[, position[, flags]]")
def _count(call: Call) -> Value:
    template = "CASE WHEN $0 || $1 || $2 IS NOT NULL THEN coalesce(len(tm_matches($0, $1, $2, 0)), 0) END"
    return Value(fill(template, call.typed(0, TEXT), _pattern(call, 3), _integer(call, 2, 1)), types.number(18))


@topic.rule(
    SNOWFLAKE,
    "REGEXP_SUBSTR, REGEXP_SUBSTR_ALL, REGEXP_EXTRACT_ALL",
    "text, pattern[, position[, occurrence[, flags[, group]]]]",
)
def _snowflake_extract(call: Call) -> Value:
    group = call.integer(5) if call.has(5) else min(_groups(call), 1) if "e" in call.constant(4, "") else 0
    operands = call.typed(0, TEXT), _pattern(call, 4), _integer(call, 2, 1), _integer(call, 3, 1)
    matches, occurrence = f"tm_matches($0, $1, $2, {group})", "tm_at_least($3, 1, 'The occurrence')"
    if call.name == "REGEXP_SUBSTR":
        return Value(fill(f"{matches}[{occurrence}]", *operands), TEXT)
    template = f"CASE WHEN $0 || $1 IS NOT NULL THEN to_json(coalesce({matches}[{occurrence}:], [])) END"
    return Value(fill(template, *operands), ARRAY)


@topic.rule(SNOWFLAKE, "REGEXP_REPLACE", "text, pattern[, replacement[, position[, occurrence[, flags]]]]")
def _snowflake_replace(call: Call) -> Value:
    occurrence = call.integer(4, 0)
    template = f"tm_replace_one($0, $1, $2, {occurrence})" if occurrence else "regexp_replace($0, $1, $2, 'g')"
    if call.has(3):
        template = f"(left($0, tm_at_least($3, 1, 'The position') - 1) || {template.replace('$0', 'substr($0, $3)')})"
    replacement = call.optional(2, TEXT) or text_value("")
    return Value(fill(template, call.typed(0, TEXT), _pattern(call, 5), replacement, _integer(call, 3, 1)), TEXT)


@topic.rule(SNOWFLAKE, "REGEXP_INSTR", "text, pattern[, position[, occurrence[, after[, flags]]]]")
@topic.rule(BIGQUERY, "REGEXP_INSTR", "text, pattern[, position[, occurrence[, after]]]")
def _place(call: Call) -> Value:
    if "e" in call.constant(5, "") if call.snowflake else _groups(call):
        raise unsupported("REGEXP_INSTR for a group", "Match only the part whose place you want.")
    numbers = _integer(call, 2, 1), _integer(call, 3, 1), _integer(call, 4, 0)
    sql = fill("tm_match_place($0, $1, $2, $3, $4)", call.typed(0, TEXT), _pattern(call, 5), *numbers)
    return Value(sql, types.number(9))


@topic.rule(BIGQUERY, "REGEXP_EXTRACT, REGEXP_SUBSTR", "text, pattern[, position[, occurrence]]")
@topic.rule(BIGQUERY, "REGEXP_EXTRACT_ALL", "text, pattern")
def _bigquery_extract(call: Call) -> Value:
    operands = call.typed(0, TEXT), call.typed(1, TEXT), _integer(call, 2, 1), _integer(call, 3, 1)
    is_all = call.name == "REGEXP_EXTRACT_ALL"
    occurrence = "tm_matches($0, $1, $2, {})[tm_at_least($3, 1, 'The occurrence')]"
    template = "regexp_extract_all($0, $1, {})" if is_all else occurrence
    too_many = f"{call.name} takes at most one capturing group. Write the others as (?:...)."
    if call[1].constant is None:
        branches = f"WHEN 0 THEN {template.format(0)} WHEN 1 THEN {template.format(1)}"
        template = f"CASE tm_groups($1) {branches} ELSE tm_fail('{too_many}' || left($1, 0)) END"
    elif _groups(call) > 1:
        raise SqlError(too_many)
    else:
        template = template.format(_groups(call))
    return Value(fill(template, *operands), types.list_of(TEXT) if is_all else TEXT)


def _likeness(call: Call, operator: str, text: str, pattern_at: int, escape_at: int) -> str:
    pattern = call.typed(pattern_at, TEXT)
    if call.has(escape_at) and call[escape_at].type.kind is not Kind.NULL:
        return f"({text} {operator} {pattern.sql} ESCAPE {call.typed(escape_at, TEXT).sql})"
    has_escapes = not call.snowflake and (pattern.constant is None or "\\" in pattern.constant)
    return f"({text} {operator} {pattern.sql}" + (r" ESCAPE '\')" if has_escapes else ")")


def _pattern(call: Call, parameters_at: int) -> str:
    """With Snowflake's parameters as flags. Of c and i, the last counts."""
    parameters, pattern = call.constant(parameters_at, ""), call.typed(1, TEXT)
    if set(parameters) - set("cimes"):
        raise SqlError("The parameters of a regular expression are c, i, m, e and s.")
    flags = "i" * (parameters.rfind("i") > parameters.rfind("c")) + "".join(f for f in "ms" if f in parameters)
    return f"('(?{flags})' || {pattern.sql})" if flags else pattern.sql


def _groups(call: Call) -> int:
    return 0 if call[1].type.kind is Kind.NULL else _NOT_GROUPS.sub("", call.constant(1)).count("(")


def _integer(call: Call, index: int, default: int) -> str:
    return call.typed(index, INT64).sql if call.has(index) else str(default)
