"""What a place in a code stands for: the query to preview, the name under the pointer, where a table is made."""

from collections.abc import Iterator
from typing import NamedTuple

from tablemill.dialects.syntax.statements import Statement, split_statements
from tablemill.dialects.syntax.tokens import Token
from tablemill.model.languages import Language
from tablemill.sql.editor.outline import Group, Items, outline
from tablemill.sql.editor.scope import Cte, ctes_in
from tablemill.sql.plan.statements import Verb, plan_code

_OPENS_A_QUERY = {"SELECT", "WITH", "FROM", "("}


class Probe(NamedTuple):
    """A query that shows a part of a statement."""

    title: str
    sql: str
    statement_start: int
    origin: int  # added to an offset in `sql`, it gives about the offset in the code


def probe_at(script: str, start: int, end: int, language: Language) -> Probe | None:
    """For a selected query or table name, or the CTE under the cursor. None stands for the statements themselves."""
    statement = _statement_at(script, start, language)
    if statement is None:
        return None
    ctes = list(_ctes_around(outline(statement.tokens), start))
    if start == end:
        inner = next((cte for cte in reversed(ctes) if cte.name.start <= start < cte.body.end), None)
        if inner is None:
            return None
        seen = [cte for cte in ctes if cte.body.end <= inner.name.start or cte is inner]
        return _with(script, statement, seen, f"CTE {inner.name.name}", f"SELECT * FROM {inner.name.text}", None)
    selected = split_statements(script[start:end], language)
    if len(selected) != 1 or (planned := plan_code(selected[0].text, language)[0]).writes:
        return None
    part, seen = selected[0], [cte for cte in ctes if cte.body.end <= start]
    if planned.is_query or part.word(0) in _OPENS_A_QUERY:  # one with a mistake shows its error
        return _with(script, statement, seen, "Selection", part.text, start + part.start)
    if all(token.name or token.word == "." for token in part.tokens) and len(part.tokens) <= 5:
        return _with(script, statement, seen, part.tokens[-1].name or "Selection", f"SELECT * FROM {part.text}", None)
    return None


def token_at(script: str, offset: int, language: Language) -> tuple[Token | None, Token] | None:
    """The name at `offset`, after the name that qualifies it."""
    if statement := _statement_at(script, offset, language):
        for at, token in enumerate(statement.tokens):
            if token.name and token.start <= offset <= token.end:
                return (statement.tokens[at - 2] if at > 1 and statement.word(at - 1) == "." else None), token
    return None


def made_at(script: str, name: str, language: Language, seen_from: int | None = None) -> int | None:
    """Where `script` last makes the table, or defines the CTE that is meant at the offset `seen_from`."""
    if seen_from is not None and (statement := _statement_at(script, seen_from, language)):
        for cte in reversed(list(_ctes_around(outline(statement.tokens), seen_from))):
            if (cte.name.name or "").lower() == name.lower():
                return cte.name.start
    made = (write for each in plan_code(script, language) for write in each.writes if write.verb is Verb.CREATE)
    offsets = [
        w.offset for w in made if w.table.lower() == name.lower() and (seen_from is None or w.offset <= seen_from)
    ]
    return offsets[-1] if offsets else None


def _statement_at(script: str, offset: int, language: Language) -> Statement | None:
    return next((each for each in split_statements(script, language) if offset <= each.tokens[-1].end), None)


def _ctes_around(items: Items, offset: int) -> Iterator[Cte]:
    """Those that start before `offset`, at its level and the levels outside it, outermost first."""
    yield from (cte for cte in ctes_in(items) if cte.name.start <= offset)
    for item in items:
        if isinstance(item, Group) and item.holds(offset):
            yield from _ctes_around(item.items, offset)


def _with(script: str, statement: Statement, ctes: list[Cte], title: str, query: str, at: int | None) -> Probe:
    """`at` is where `query` stands in the code, if it does."""
    if not ctes:
        return Probe(title, query, statement.start, statement.start if at is None else at)
    opening = "WITH RECURSIVE " if any(token.word == "RECURSIVE" for token in statement.tokens) else "WITH "
    definitions = ", ".join(script[cte.name.start : cte.body.end] for cte in ctes)
    head = f"{opening}{definitions} " + "SELECT * FROM (" * (at is not None)
    origin = ctes[0].name.start - len(opening) if at is None else at - len(head)
    return Probe(title, head + query + ")" * (at is not None), statement.start, origin)
