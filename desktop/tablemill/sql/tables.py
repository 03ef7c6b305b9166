"""The tables that statements make, change and name."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from tablemill.dialects.syntax.statements import Statement, split_statements
from tablemill.dialects.syntax.tokens import Token, TokenKind
from tablemill.model.languages import Language

_FILLER = {"OR", "REPLACE", "IGNORE", "TEMP", "TEMPORARY", "LOCAL", "UNIQUE", "IF", "NOT", "EXISTS"}
_VARIETIES = {"GLOBAL", "TRANSIENT", "VOLATILE", "SECURE", "MATERIALIZED"}  # of tables and views in a warehouse
_BLOCK_OPENERS = {"BEGIN", "THEN", "ELSE", "DO", "LOOP", "REPEAT"}
_OBJECT_WORDS = {"INSERT": {"INTO"}, "MERGE": {"INTO"}, "DELETE": {"FROM"}, "UPDATE": set(), "TRUNCATE": {"TABLE"}}
_DEFINING = {"CREATE", "ALTER", "DROP"}
_SOURCE_OPENERS = {"FROM", "JOIN", "USING", "PIVOT", "UNPIVOT", "TABLE", "CLONE", "LIKE"}
_CLAUSES = {"SELECT", "WITH", "VALUES", "WHERE", "GROUP", "HAVING", "QUALIFY", "WINDOW", "ORDER", "LIMIT", "SET"}


class Write(NamedTuple):
    verb: str  # CREATE, INSERT, UPDATE, DROP, ...
    path: tuple[str, ...]  # the target's name, after its qualifiers
    offset: int

    @property
    def table(self) -> str:
        return self.path[-1]


def writes(statement: Statement) -> Iterator[Write]:
    """What the statement writes to, also from inside a CTE."""
    for at, token in enumerate(statement.tokens):
        if at == 0 and token.word in _DEFINING:
            yield from _definition(statement)
        elif token.word in _OBJECT_WORDS and statement.word(at - 1) in ("", "(", ")") and _opens_clause(statement, at):
            target = _skip(statement, at + 1, _FILLER | _OBJECT_WORDS[token.word])
            if path := name_at(statement, target):
                yield Write(token.word, path, statement.tokens[target].start)


def table_names(statement: Statement) -> Iterator[str]:
    """The plain names that stand where a table does, unlike a column or an alias that is spelled the same."""
    yield from (write.table for write in writes(statement))
    in_from = [False]  # at each open bracket
    for at, token in enumerate(statement.tokens):
        before = statement.word(at - 1)
        is_at_source = before in _SOURCE_OPENERS or (in_from[-1] and before in (",", "("))
        if token.word == "(":
            in_from.append(is_at_source and before != "USING")
        elif token.word == ")" and len(in_from) > 1:
            in_from.pop()
        elif token.word == "FROM" or token.word in _CLAUSES:
            in_from[-1] = token.word == "FROM"
        elif is_at_source and len(path := name_at(statement, at)) == 1:
            yield path[0]


def name_at(statement: Statement, at: int) -> tuple[str, ...]:
    """The parts of the dotted name that starts at token `at`."""
    parts = []
    while at < len(statement.tokens) and (name := statement.tokens[at].name) is not None:
        parts += name.split(".") if statement.tokens[at].text[0] == "`" else [name]
        if statement.word(at + 1) != ".":
            break
        at += 2
    return tuple(parts)


def created_tables(scripts: Iterable[str], language: Language = Language.DUCKDB) -> list[str]:
    """The tables and views that exist once `scripts` have run, in the order of their making."""
    tables: dict[str, str] = {}
    identity = str.lower if language is Language.DUCKDB else str
    for written in (statement for script in scripts for statement in split_statements(script, language)):
        statement = as_stored(written, language)
        for write in writes(statement):
            renamed = write.verb == "ALTER" and (statement.word(len(statement.tokens) - 3) == "RENAME")
            if write.verb == "DROP" or renamed:
                tables.pop(identity(write.table), None)
            if name := statement.tokens[-1].name if renamed else write.table if write.verb == "CREATE" else None:
                tables[identity(name)] = name
    return list(tables.values())


def qualified_names(statement: Statement) -> Iterator[tuple[str, str]]:
    """Every pair of neighbouring parts in a dotted name, such as a bucket and its table."""
    for at in range(len(statement.tokens)):
        if statement.word(at - 1) != ".":
            yield from pairwise(name_at(statement, at))


def as_stored(statement: Statement, language: Language) -> Statement:
    """Without the head of a scripting block before it, and with names in the case that the language stores."""
    if language is Language.DUCKDB:
        return statement
    heads = (at for at, token in enumerate(statement.tokens) if token.word in _DEFINING)
    start = next((at for at in heads if statement.word(at - 1) in _BLOCK_OPENERS), 0)
    folds = language is Language.SNOWFLAKE
    tokens = (Token(t.kind, t.word, t.start) if folds and t.kind is TokenKind.WORD else t for t in statement.tokens)
    return Statement(statement.text, tuple(tokens)[start:])


def _definition(statement: Statement) -> Iterator[Write]:
    at = _skip(statement, 1, _FILLER | _VARIETIES)
    verb, kind = statement.word(0), statement.word(at)
    if kind == "INDEX" and verb == "CREATE":
        verb, at = "INDEX", next((i for i, token in enumerate(statement.tokens) if token.word == "ON"), at)
    elif kind not in ("TABLE", "VIEW"):
        return
    at = _skip(statement, at + 1, _FILLER)
    if path := name_at(statement, at):
        yield Write(verb, path, statement.tokens[at].start)


def _opens_clause(statement: Statement, at: int) -> bool:
    """Tells the verb from a column that is called `update`."""
    follower = statement.word(at + 1)
    if statement.word(at) == "UPDATE":
        return follower != "SET" and any(token.word == "SET" for token in statement.tokens[at:])
    return at == 0 or follower in _OBJECT_WORDS[statement.word(at)] | {"OR"}


def _skip(statement: Statement, at: int, words: set[str]) -> int:
    while statement.word(at) in words:
        at += 1
    return at
