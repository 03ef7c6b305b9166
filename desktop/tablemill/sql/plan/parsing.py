"""Divides a code into the pieces that run as one, each with its syntax tree. Any text has such pieces."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from tablemill.dialects.dialect import Dialect
from tablemill.dialects.syntax import commands, tree
from tablemill.dialects.syntax.statements import Statement, split_statements
from tablemill.model.errors import SqlError

_SCRIPTING = (
    *(commands.Block, commands.If, commands.Loop, commands.For, commands.Jump, commands.Execute, commands.Capture),
    *(commands.CreateProcedure, commands.CallProcedure, commands.UseCursor, commands.ShowVariables),
)
_END = re.compile(r"END\b", re.IGNORECASE)
_MOST_INVALID = 50  # statements in one code; each makes the parser start again
_BEFORE_A_NAME = {"IF", "NOT", "EXISTS"}


class Parsed(NamedTuple):
    start: int
    text: str
    node: tree.Node
    shift: int = 0  # added to a position in `node`, it gives the position in the code


def parse_code(script: str, dialect: Dialect) -> list[Parsed]:
    """A code with scripting is one piece, since a branch or a RETURN decides which of its statements run.

    So is one that may ask for the result of an earlier statement.
    """
    pieces = list(top_level_statements(script, dialect))
    closes_a_block = (isinstance(p.node, commands.Invalid) and _END.match(p.text) for p in pieces)
    looks_back = any(name in piece.text.upper() for name in dialect.history_functions for piece in pieces)
    if any(isinstance(piece.node, _SCRIPTING) for piece in pieces) or any(closes_a_block) or looks_back:
        return [Parsed(0, script, commands.Block(0, tuple(piece.node for piece in pieces)))]
    return pieces


def top_level_statements(script: str, dialect: Dialect) -> Iterator[Parsed]:
    done = 0
    for _ in range(_MOST_INVALID):
        shift = done
        try:
            for start, end, node in dialect.parse(script[shift:]):
                yield Parsed(shift + start, script[shift + start : shift + end], node, shift)
                done = shift + end
            return
        except (SqlError, RecursionError):
            if not (rest := split_statements(script[done:], dialect.language)):
                return
            yield Parsed(done + rest[0].start, rest[0].text, commands.Invalid(0, _created_by(rest[0], dialect)), done)
            done += rest[0].tokens[-1].end
    if split_statements(script[done:], dialect.language):
        yield Parsed(done, script[done:], commands.Invalid(0))


def _created_by(statement: Statement, dialect: Dialect) -> tree.Name | None:
    """A half-typed CREATE still counts as making its table, so that one mistake gives one problem."""
    head = list(takewhile(lambda token: token.word not in ("(", "AS"), statement.tokens))
    for at, token in enumerate(head):
        if head[0].word == "CREATE" and token.word in ("TABLE", "VIEW"):
            name = next((each for each in head[at + 1 :] if each.word not in _BEFORE_A_NAME), None)
            if name and name.name:
                return tree.Name(name.start, (dialect.stored_name(name.name, is_quoted=not name.word),))
    return None
