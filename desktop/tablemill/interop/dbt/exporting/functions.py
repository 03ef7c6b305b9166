"""dbt has no place for a script's own functions, so each call is replaced by the function's expression."""

from itertools import groupby, pairwise
from typing import NamedTuple

from tablemill.dialects import dialect_of
from tablemill.dialects.syntax.statements import Statement
from tablemill.dialects.syntax.tokens import TokenKind, code_tokens
from tablemill.interop.dbt.exporting.models import Refused
from tablemill.model.languages import Language
from tablemill.sql.editor.outline import Group, Items, outline, text_of

_LONGEST = 2_000_000  # characters of one query, as calls within calls multiply


class _Function(NamedTuple):
    parameters: dict[str, str]  # each with its type, if it has one
    body: str
    returns: str


class Functions:
    def __init__(self, language: Language) -> None:
        self._language = language
        self._known: dict[str, _Function] = {}

    def define(self, statement: Statement, script: str) -> None:
        items = outline(statement.tokens)
        words = [item.word for item in items]
        at = words.index("(") if "(" in words else 0
        name, group = items[at - 1].name or "", items[at]
        if not isinstance(group, Group) or "AS" not in words[at:-1]:
            raise Refused(f"The function {name} is not one expression.")
        as_at = words.index("AS", at)
        between, last = words[at + 1 : as_at], items[-1]
        body = text_of(script, items[as_at + 1 :])
        is_string = not isinstance(last, Group) and last.kind is TokenKind.STRING
        if is_string and dialect_of(self._language).function_bodies_are_strings:
            text = script[last.start : last.end]
            body = text[2:-2] if text[0] == "$" else text[1:-1].replace("''", "'")
        parts = _split(group.items)
        is_plain = not any(item.word in (":", "=", "DEFAULT", "ANY") for part in parts for item in part)
        has_query = any(token.word in ("SELECT", "TABLE") for token in code_tokens(body, self._language))
        if has_query or not is_plain or {"LANGUAGE", "TABLE"} & set(between) or name.lower() in self._known:
            raise Refused(f"The function {name} is not one plain expression with one list of parameters.")
        returns = text_of(script, items[at + 2 : as_at]) if between[:1] == ["RETURNS"] else ""
        parameters = {(part[0].name or "").lower(): text_of(script, part[1:]) for part in parts}
        self._known[name.lower()] = _Function(parameters, self.inlined(body.strip()), returns)

    def inlined(self, sql: str) -> str:
        return self._within(sql, outline(code_tokens(sql, self._language)), 0, len(sql)) if self._known else sql

    def _within(self, sql: str, items: Items, start: int, end: int) -> str:
        pieces = []
        for before, item in pairwise([None, *items]):
            if not isinstance(item, Group):
                continue
            if before and (function := self._known.get((before.name or "").lower())):
                arguments = [self._within(sql, part, part[0].start, part[-1].end) for part in _split(item.items)]
                pieces += [sql[start : before.start], self._called(before.name or "", function, arguments)]
            else:
                pieces += [sql[start : item.start], self._within(sql, item.items, item.start, item.end)]
            start = item.end
        return "".join([*pieces, sql[start:end]])

    def _called(self, name: str, function: _Function, arguments: list[str]) -> str:
        if len(arguments) != len(function.parameters) or any(":=" in each or "=>" in each for each in arguments):
            raise Refused(f"{name} is called with other arguments than its parameters, in their order.")
        values = {
            p: _typed(value, type) for (p, type), value in zip(function.parameters.items(), arguments, strict=True)
        }
        pieces, done, tokens = [], 0, code_tokens(function.body, self._language)
        for before, token, after in zip([None, *tokens], tokens, [*tokens[1:], None], strict=False):
            is_other_name = (before and before.word == ".") or (after and after.word == "(")
            if (value := values.get((token.name or "").lower())) and not is_other_name:
                pieces += [function.body[done : token.start], value]
                done = token.end
        if sum(map(len, pieces)) > _LONGEST:
            raise Refused(f"The calls of {name} are nested too deeply to be written out.")
        return _typed("".join([*pieces, function.body[done : tokens[-1].end]]), function.returns)


def _typed(value: str, type: str) -> str:
    return f"CAST({value} AS {type})" if type else value if value.isidentifier() else f"({value})"


def _split(items: Items) -> list[Items]:
    return [list(part) for is_comma, part in groupby(items, lambda item: item.word == ",") if not is_comma]
