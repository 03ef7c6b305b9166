"""Splits a server's SQL into what is sent as one statement, and finds the tables that its words name."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from tablemill.dialects.syntax.statements import Statement, split_statements
from tablemill.dialects.syntax.tokens import Token, TokenKind
from tablemill.model.languages import Language

_ROUTINE = re.compile(r"(CREATE|ALTER) ((?!(TABLE|VIEW|INDEX|AS) )\S+ ){0,9}(TRIGGER|PROCEDURE|PROC|FUNCTION|EVENT) ")
_BEGINS_TRANSACTION = re.compile(
    r"(START TRANSACTION|BEGIN( (TRANSACTION|TRAN|WORK|ISOLATION|READ|NAME|DEFERRED|IMMEDIATE|EXCLUSIVE)| ?$))\b ?"
)
_ENDS_TRANSACTION = re.compile(r"(COMMIT|END|ABORT|ROLLBACK)\b(?!.* (TO|AND CHAIN) )")
_WITHOUT_BEGIN = {"IF", "LOOP", "WHILE", "REPEAT", "FOR"}  # an END before these closes no BEGIN
_DECLARE_BEFORE_BEGIN = (Language.SNOWFLAKE, Language.ORACLE)
_BEFORE_A_STATEMENT = {"", ";", "BEGIN", "THEN", "ELSE", "DO", "LOOP", "REPEAT"}
_TEMPORARY = {"TEMP", "TEMPORARY", "VOLATILE"}
_BEFORE_A_NAME = {"IF", "NOT", "EXISTS", "ONLY", "TABLE", "LATERAL", "CONCURRENTLY", "IGNORE", "OVERWRITE"}
_OTHER_OBJECTS = {"INDEX", "SEQUENCE", "TYPE", "DOMAIN", "FUNCTION", "PROCEDURE", "MACRO", "TRIGGER"}
_AFTER_THE_SOURCES = set(
    "SELECT WHERE GROUP HAVING QUALIFY WINDOW ORDER LIMIT UNION INTERSECT EXCEPT MINUS SET RETURNING UPDATE".split()
)


class Use(Enum):
    READ = auto()
    CREATE = auto()
    CREATE_TEMPORARY = auto()
    RENAME_TO = auto()
    CHANGE = auto()
    DROP = auto()
    DROP_OTHER = auto()  # a function, an index or the like


class Named(NamedTuple):
    use: Use
    token: Token

    @property
    def key(self) -> str:
        return (self.token.name or "").lower()


def server_statements(script: str, language: Language) -> list[Statement]:
    """A routine or a block is one statement, with all the semicolons in it."""
    statements: list[Statement] = []
    is_open = False
    for part in split_statements(script, language):
        if is_open:
            earlier = statements.pop()
            semicolon = Token(TokenKind.SYMBOL, ";", earlier.tokens[-1].end)
            part = Statement(script[earlier.start : part.tokens[-1].end], (*earlier.tokens, semicolon, *part.tokens))
        statements.append(part)
        is_open = _is_unfinished(part, language) if is_block(part, language) else _is_open_rule(part)
    return statements


def is_block(statement: Statement, language: Language) -> bool:
    if statement.word(0) == "DECLARE":
        return language in _DECLARE_BEFORE_BEGIN
    if statement.word(0) in _WITHOUT_BEGIN:
        return language is Language.BIGQUERY
    return (statement.word(0) == "BEGIN" and not begins_transaction(statement)) or _is_routine(statement)


def is_query(statement: Statement) -> bool:
    """Whether it only selects rows, so that it can stand inside another query."""
    writes = any(token.word in ("INTO", "INSERT", "UPDATE", "DELETE", "MERGE") for token in statement.tokens)
    return statement.word(0) in ("SELECT", "WITH", "VALUES", "TABLE", "FROM", "(") and not writes


def begins_transaction(statement: Statement) -> bool:
    return bool(_BEGINS_TRANSACTION.match(_opening(statement).rstrip()))


def ends_transaction(statement: Statement) -> bool:
    return bool(_ENDS_TRANSACTION.match(_opening(statement)))


def table_names(statement: Statement) -> list[Named]:
    """Those without a schema, which are the ones that a scratch schema is for. A routine's body is not looked into."""
    if _is_routine(statement):
        return []
    tokens, word = statement.tokens, statement.word
    ctes = {_name_before(statement, at) for at in range(len(tokens)) if word(at) == "AS" and word(at + 1) == "("}
    named = []
    for use, at in sorted([*_targets(statement), *_sources(statement)], key=lambda found: found[1]):
        is_plain = at < len(tokens) and tokens[at].name is not None and word(at + 1) != "."
        if is_plain and not (use is Use.READ and (word(at + 1) == "(" or word(at) in ("SELECT", "WITH", "VALUES"))):
            each = Named(use, tokens[at])
            named += [] if use in (Use.READ, Use.CHANGE) and each.key in ctes else [each]
    return named


def changed_elsewhere(statement: Statement) -> Iterator[str]:
    """The tables that it makes or changes by a name with a schema, without that schema."""
    for _, at in _targets(statement):
        last = at
        while statement.word(last + 1) == "." and last + 2 < len(statement.tokens):
            last += 2
        if last > at:
            yield statement.tokens[last].name or ""


def _opening(statement: Statement) -> str:
    return "".join(f"{token.word or '?'} " for token in statement.tokens[:12])


def _is_routine(statement: Statement) -> bool:
    return bool(_ROUTINE.match(_opening(statement)))


def _is_unfinished(block: Statement, language: Language) -> bool:
    if (opener := block.word(0)) in _WITHOUT_BEGIN:
        before = [block.word(at - 1) for at, token in enumerate(block.tokens) if token.word == opener]
        return sum(word in _BEFORE_A_STATEMENT for word in before) > before.count("END")
    depth, has_begun = 0, False
    for at, token in enumerate(block.tokens):
        if block.word(at - 1) not in (".", "END"):
            is_transaction = block.word(at + 1) in (";", "TRAN", "TRANSACTION", "WORK")
            depth += token.word == "CASE" or (token.word == "BEGIN" and not is_transaction)
            depth -= token.word == "END" and block.word(at + 1) not in _WITHOUT_BEGIN
            has_begun |= token.word == "BEGIN"
    is_declaring = block.word(0) == "DECLARE" or language is Language.ORACLE
    return depth > 0 or (is_declaring and not has_begun)


def _is_open_rule(statement: Statement) -> bool:
    """PostgreSQL's CREATE RULE has its statements in parentheses."""
    words = [token.word for token in statement.tokens]
    return words[0] == "CREATE" and "RULE" in words[1:4] and words.count("(") > words.count(")")


def _name_before(statement: Statement, at: int) -> str:
    """The name of the common table expression whose AS is at `at`, if it is one."""
    at -= 1
    if statement.word(at) == ")":
        at = next((each for each in range(at, 0, -1) if statement.word(each) == "("), 1) - 1
    return (statement.tokens[at].name or "").lower() if statement.word(at - 1) in ("WITH", "RECURSIVE", ",") else ""


def _name_from(statement: Statement, at: int) -> int:
    while statement.word(at) in _BEFORE_A_NAME:
        at += 1
    return at


def _targets(statement: Statement) -> Iterator[tuple[Use, int]]:
    word, words = statement.word, [token.word for token in statement.tokens]
    kinds = ("TABLE", "VIEW", *_OTHER_OBJECTS)
    kind = next((at for at in range(1, min(len(words), 7)) if word(at) in (*kinds, "AS", "(")), 0)
    is_table, name = word(kind) in ("TABLE", "VIEW"), _name_from(statement, kind + 1)
    listed = [at + 1 for at in range([*words, "("].index("(")) if word(at) == ","]
    match word(0):
        case "CREATE" if is_table:
            yield Use.CREATE if _TEMPORARY.isdisjoint(words[:kind]) else Use.CREATE_TEMPORARY, name
        case "CREATE" if word(kind) == "INDEX" and "ON" in words:
            yield Use.CHANGE, _name_from(statement, words.index("ON") + 1)
        case "DROP" if word(kind) in kinds and kind < 3 and "ON" not in words:
            yield from ((Use.DROP if is_table else Use.DROP_OTHER, at) for at in (name, *listed))
        case "ALTER" if is_table and kind < 3:
            yield Use.CHANGE, name
            yield from ((Use.RENAME_TO, at + 2) for at in range(len(words)) if words[at : at + 2] == ["RENAME", "TO"])
        case "TRUNCATE":
            yield from ((Use.CHANGE, _name_from(statement, at)) for at in (1, *listed))
        case "COPY" if "FROM" in words:
            yield Use.CHANGE, 1
        case "INSERT" | "DELETE" | "MERGE" if {"INTO", "FROM"}.isdisjoint(words[:4]):  # some servers need neither
            yield Use.CHANGE, _name_from(statement, 1)
        case "GRANT" | "REVOKE":
            return
    for at, each in enumerate(words):
        if word(at - 1) in (".", "AS"):
            continue
        if each == "INTO" and not {"INSERT", "REPLACE", "MERGE"}.isdisjoint(words[max(0, at - 4) : at]):
            yield Use.CHANGE, _name_from(statement, at + 1)
        elif each == "INTO" and word(at + 1) in _TEMPORARY:
            yield Use.CREATE_TEMPORARY, _name_from(statement, at + 2)
        elif each == "INTO" and word(0) in ("SELECT", "WITH") and word(at + 1) not in ("OUTFILE", "UNLOGGED"):
            yield Use.CREATE, _name_from(statement, at + 1)
        elif each == "DELETE" and word(at + 1) == "FROM":
            yield Use.CHANGE, _name_from(statement, at + 2)
        elif each == "UPDATE" and word(at - 1) in ("", "(", ")", ";") and "SET" in words[at:]:
            skipped = 2 if word(at + 1) == "OR" else word(at + 1) in ("IGNORE", "LOW_PRIORITY")
            yield Use.CHANGE, _name_from(statement, at + 1 + skipped)


def _sources(statement: Statement) -> Iterator[tuple[Use, int]]:
    word, in_from, has_query = statement.word, [False], [True]  # each by the depth of parentheses
    for at, token in enumerate(statement.tokens):
        if token.word == "(":
            in_from.append(False)
            has_query.append(False)
        elif token.word == ")" and len(in_from) > 1:
            del in_from[-1], has_query[-1]
        elif token.word in _AFTER_THE_SOURCES and word(at - 1) != ".":
            in_from[-1], has_query[-1] = False, True
        elif token.word == "FROM" and has_query[-1] and word(at - 1) not in ("DISTINCT", "DELETE"):
            in_from[-1] = True  # and not that of EXTRACT(year FROM day)
            yield Use.READ, _name_from(statement, at + 1)
        elif token.word in ("JOIN", "USING") or (token.word == "," and in_from[-1]):
            yield Use.READ, _name_from(statement, at + 1)
