"""The warehouse type that stands for each type of a Storage column."""

import re

from tablemill.dialects.syntax.tokens import Token, code_tokens
from tablemill.dialects.syntax.types import (
    BINARY,
    BOOLEAN,
    DATE,
    DATETIME,
    FLOAT,
    INSTANT,
    INT64,
    MAX_PRECISION,
    NULL,
    TEXT,
    TIME,
    VARIANT,
    Kind,
    Type,
    list_of,
    number,
)

_FROM_DUCKDB = {
    "BOOLEAN": BOOLEAN,
    "U?(TINYINT|SMALLINT|INTEGER)|BIGINT": INT64,
    "UBIGINT|U?HUGEINT": number(MAX_PRECISION),
    "FLOAT|DOUBLE": FLOAT,
    r"VARCHAR|UUID|ENUM\(.*\)": TEXT,
    "BLOB": BINARY,
    "DATE": DATE,
    "TIME": TIME,
    "TIMESTAMP(_S|_MS|_NS)?": DATETIME,
    "TIMESTAMP WITH TIME ZONE": INSTANT,
    "JSON|VARIANT": VARIANT,
}


def from_duckdb(spelling: str) -> Type:
    """The type that a column of Storage has in a warehouse."""
    if spelling.endswith("]"):
        return list_of(from_duckdb(spelling[: spelling.rindex("[")]))
    if digits := re.fullmatch(r"DECIMAL\((\d+), ?(\d+)\)", spelling):
        return Type(Kind.DECIMAL, int(digits[1]), int(digits[2]))
    if spelling.startswith("STRUCT("):
        fields = [(str(name.name), from_duckdb(spelling[name.end : end].strip())) for name, end in _fields(spelling)]
        return Type(Kind.STRUCT, members=tuple(fields))
    known = (type for pattern, type in _FROM_DUCKDB.items() if re.fullmatch(pattern, spelling, re.DOTALL))
    return next(known, Type(Kind.FOREIGN, members=((spelling, NULL),)))


def _fields(struct: str) -> list[tuple[Token, int]]:
    """Each field's name, and where its type ends."""
    tokens, fields, depth, first = code_tokens(struct)[2:], [], 0, 0
    for at, token in enumerate(tokens):
        if depth == 0 and token.word in (",", ")"):
            fields.append((tokens[first], token.start))
            first = at + 1
        depth += (token.word == "(") - (token.word == ")")
    return fields
