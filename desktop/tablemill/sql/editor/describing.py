"""What the name at a place in a script is, and what a misspelt one probably meant."""

from difflib import get_close_matches

from tablemill.dialects.syntax.tokens import Token, code_tokens
from tablemill.model.tables import Column
from tablemill.sql.editor.completion import Known, context_at
from tablemill.sql.editor.cursor import token_at
from tablemill.sql.editor.scope import Relation, VisibleNames


def meaning_at(script: str, offset: int, known: Known) -> Relation | Column | str | None:
    """A table, a column, or the signature of a function."""
    if not known.language.is_sql:
        texts = (t.text.strip("'\"") for t in code_tokens(script, known.language) if t.start <= offset < t.end)
        name = next(texts, "").removeprefix("in/tables/").lower()
        return known.tables.get(name) or known.tables.get(f"{name}.csv")
    if not (found := token_at(script, offset, known.language)):
        return None
    (owner, token), name = found, (found[1].name or "").lower()
    _, scope = context_at(script, token.start, known)
    if script[token.end : token.end + 1] == "(" and name in known.functions:
        return f"{name}{known.functions[name]}"
    column = next((column for column in _columns(scope, owner) if column.name.lower() == name), None)
    if owner:
        return column or scope.tables.get(f"{owner.name}.{name}".lower())
    return scope.sources.get(name) or column or scope.tables.get(name)


def correction(script: str, offset: int, known: Known, is_table: bool) -> tuple[Token, str] | None:
    """For the unknown name that starts at `offset`: its last part, and the nearest known name as it must be typed."""
    first = [token._replace(start=token.start + offset) for token in code_tokens(script[offset:], known.language)[:3]]
    if not first or not first[0].name:
        return None
    owner, token = (first[0], first[2]) if len(first) == 3 and first[1].word == "." else (None, first[0])
    (before, scope), wrong = context_at(script, (owner or token).start, known), (token.name or "").lower()
    if script[token.end : token.end + 1] == "(":
        nearest = get_close_matches(wrong, known.functions, n=1, cutoff=0.75)
        return (token, nearest[0]) if nearest and nearest[0] != wrong else None
    if is_table or (before and before[-1].word in ("FROM", "JOIN")):
        names = [table.name for table in scope.tables.values() if "." not in table.name and not owner]
    else:
        names = [column.name for column in _columns(scope, owner) if column.type or column.name.lower() != wrong]
    by_lower = {name.lower(): name for name in names}
    for near in get_close_matches(wrong, by_lower, n=1):
        spellings = [known.dialect.quoted(by_lower[near], always) for always in (False, True)]
        return None if token.text in spellings else (token, spellings[0])
    return None


def _columns(scope: VisibleNames, owner: Token | None) -> list[Column]:
    if owner:
        return list(scope.sources.get((owner.name or "").lower(), Relation("")).columns)
    return [*(column for source in scope.sources.values() for column in source.columns), *scope.aliases]
