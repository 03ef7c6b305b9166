"""Snowflake's LIKE and regular expressions."""

import re
from functools import partial
from itertools import accumulate, pairwise

from msgspec.structs import replace

from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import ARRAY, BOOLEAN, TEXT, Kind
from tablemill.dialects.warehouse.functions.patterns import group_count, integer_or, like_several, match_place
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.values import Value, fill, text_value
from tablemill.model.errors import SqlError

topic = Topic("Patterns")

_TOKEN = re.compile(r"\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\(\?P?<\w+>|\(\?[-\w]*[:)]|.", re.DOTALL)

macro(r"""tm_replace_one(x, pattern, replacement, n) AS
    array_to_string(tm_cut(x, pattern, '\0')[:n] || tm_cut(x, pattern, replacement)[n + 1:n + 1]
        || tm_cut(x, pattern, '\0')[n + 2:], '')""")


@topic.rule("LIKE, ILIKE", "text, pattern[, escape]")
def _like(call: Call) -> Value:
    return Value(_likeness(call, 2, call.name, call.typed(0, TEXT).sql, 1), BOOLEAN)


@topic.rule("LIKE ANY, LIKE ALL, ILIKE ANY", "text, escape, pattern[, ...]")
def _like_several(call: Call) -> Value:
    return like_several(call, partial(_likeness, call, 1))


@topic.rule("RLIKE, REGEXP_LIKE", "text, pattern[, flags]")
def _matches_whole(call: Call) -> Value:
    return Value(f"regexp_full_match({call.typed(0, TEXT).sql}, {_pattern(call, 2)})", BOOLEAN)


@topic.rule("REGEXP_COUNT", "text, pattern[, position[, flags]]")
def _count(call: Call) -> Value:
    template = "CASE WHEN $0 || $1 || $2 IS NOT NULL THEN coalesce(len(tm_matches($0, $1, $2, 0)), 0) END"
    return Value(fill(template, call.typed(0, TEXT), _pattern(call, 3), integer_or(call, 2, 1)), types.number(18))


@topic.rule(
    "REGEXP_SUBSTR, REGEXP_SUBSTR_ALL, REGEXP_EXTRACT_ALL",
    "text, pattern[, position[, occurrence[, flags[, group]]]]",
)
def _extract(call: Call) -> Value:
    group = call.integer(5) if call.has(5) else min(group_count(call), 1) if "e" in call.constant(4, "") else 0
    operands = call.typed(0, TEXT), _pattern(call, 4), integer_or(call, 2, 1), integer_or(call, 3, 1)
    matches, occurrence = f"tm_matches($0, $1, $2, {group})", "tm_at_least($3, 1, 'The occurrence')"
    if call.name == "REGEXP_SUBSTR":
        return Value(fill(f"{matches}[{occurrence}]", *operands), TEXT)
    template = f"CASE WHEN $0 || $1 IS NOT NULL THEN to_json(coalesce({matches}[{occurrence}:], [])) END"
    return Value(fill(template, *operands), ARRAY)


@topic.rule("REGEXP_REPLACE", "text, pattern[, replacement[, position[, occurrence[, flags]]]]")
def _replace(call: Call) -> Value:
    occurrence = call.integer(4, 0)
    template = f"tm_replace_one($0, $1, $2, {occurrence})" if occurrence else "regexp_replace($0, $1, $2, 'g')"
    if call.has(3):
        template = f"(left($0, tm_at_least($3, 1, 'The position') - 1) || {template.replace('$0', 'substr($0, $3)')})"
    replacement = call.optional(2, TEXT) or text_value("")
    return Value(fill(template, call.typed(0, TEXT), _pattern(call, 5), replacement, integer_or(call, 3, 1)), TEXT)


@topic.rule("REGEXP_INSTR", "text, pattern[, position[, occurrence[, after[, flags[, group]]]]]")
def _place(call: Call) -> Value:
    """DuckDB tells no group's place, so it is found from the lengths of all that the match has before the group."""
    group = call.integer(6) if call.has(6) else min(group_count(call), 1) if "e" in call.constant(5, "") else 0
    if group == 0:
        return match_place(call, _pattern(call, 5))
    marked, earlier, own = _with_earlier_parts(call.constant(1), group)
    from_start = Call(replace(call.node, arguments=call.node.arguments[:4]), call.translator)
    start = match_place(from_start, _pattern(call, 5))
    length = "length(tm_matches($0, $1, $2, {})[$3])".format
    place = " + ".join(["$4", *map(length, earlier), f"$5 * {length(own)}"])
    numbers = integer_or(call, 2, 1), integer_or(call, 3, 1), start, integer_or(call, 4, 0)
    pattern = _pattern(call, 5, text_value(marked))
    return Value(fill(f"coalesce({place}, 0 * $4)", call.typed(0, TEXT), pattern, *numbers), start.type)


def _with_earlier_parts(pattern: str, group: int) -> tuple[str, list[int], int]:
    """The pattern with a new group around each part that leads up to that one. Then their numbers, and its own."""
    tokens = _TOKEN.findall(pattern)
    openings = [at for at, token in enumerate(tokens) if _is_capturing(token)]
    if not 0 < group <= len(openings):
        raise SqlError(f"The pattern has no group {group}.")
    target, levels = openings[group - 1], [(-1, 0)]  # each open bracket, and where its current alternative starts
    for at, token in enumerate(tokens[: target + 1]):
        if token == "|":
            levels[-1] = (levels[-1][0], at + 1)
        elif token == ")" and len(levels) > 1:
            levels.pop()
        elif token[0] == "(":
            levels.append((at, at + 1))
    sets_flags = any(token[0] == "(" and token[-1] == ")" for token in tokens)
    if sets_flags or any(_repeats(tokens, opening) for opening, _ in levels[1:]):
        raise unsupported("REGEXP_INSTR for a group that repeats, or with flags in the pattern,", "Match it only once.")
    parts = [(start, inner) for (_, start), (inner, _) in pairwise(levels)]
    for start, end in reversed(parts):
        tokens[start:end] = ["(", *tokens[start:end], ")"]
    places = [*(start + 2 * depth for depth, (start, _) in enumerate(parts)), target + 2 * len(parts)]
    *earlier, own = (sum(map(_is_capturing, tokens[: at + 1])) for at in places)
    return "".join(tokens), earlier, own


def _is_capturing(token: str) -> bool:
    return token == "(" or (token[0] == "(" and token[-1] == ">")


def _repeats(tokens: list[str], opening: int) -> bool:
    depths = accumulate((token[0] == "(") - (token == ")") for token in tokens[opening:])
    following = next((opening + at + 1 for at, depth in enumerate(depths) if depth == 0), len(tokens))
    return tokens[following : following + 1] in (["*"], ["+"], ["{"])


def _likeness(call: Call, escape_at: int, operator: str, text: str, pattern_at: int) -> str:
    pattern = call.typed(pattern_at, TEXT)
    if call.has(escape_at) and call[escape_at].type.kind is not Kind.NULL:
        return f"({text} {operator} {pattern.sql} ESCAPE {call.typed(escape_at, TEXT).sql})"
    return f"({text} {operator} {pattern.sql})"


def _pattern(call: Call, parameters_at: int, pattern: Value | None = None) -> str:
    """With its parameters as flags. Of c and i, the last counts."""
    parameters, pattern = call.constant(parameters_at, ""), pattern or call.typed(1, TEXT)
    if set(parameters) - set("cimes"):
        raise SqlError("The parameters of a regular expression are c, i, m, e and s.")
    flags = "i" * (parameters.rfind("i") > parameters.rfind("c")) + "".join(f for f in "ms" if f in parameters)
    return f"('(?{flags})' || {pattern.sql})" if flags else pattern.sql
