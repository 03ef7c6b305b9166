"""The statements that no script may run, each with what to do instead.

The locked instance and the staging's transaction stop writes to files and to Storage. They leave
one door, the Storage file itself, which the instance must be able to open; refusing COPY closes it.
"""

import re

from duckdb import StatementType

from tablemill.dialects.syntax.statements import Statement
from tablemill.dialects.syntax.tokens import TokenKind
from tablemill.model.errors import SqlError

_USE_FULL_NAMES = 'Map a table as an input, or read it by its full name, such as "in.c-cafe"."sales".'
_USE_FILES = "SQL cannot read or write files. Import a file into Storage, or export an output table."
_USE_PLAIN_SQL = "Write the statement itself."
_SETTINGS = "Only SET VARIABLE and SET TimeZone are available."
_ADVICE = {
    **dict.fromkeys(["ATTACH", "DETACH", "USE"], _USE_FULL_NAMES),
    **dict.fromkeys(["COPY", "EXPORT", "IMPORT"], _USE_FILES),
    **dict.fromkeys(["INSTALL", "LOAD"], "The JSON, Parquet and time zone functions are built in."),
    **dict.fromkeys(["PREPARE", "EXECUTE", "EXPLAIN"], _USE_PLAIN_SQL),
    **dict.fromkeys(["CHECKPOINT", "FORCE"], "Tablemill looks after the Storage file."),
    "PRAGMA": _SETTINGS,
}
_ALLOWED_TYPES = {
    *(StatementType.SELECT, StatementType.CALL, StatementType.SET, StatementType.ANALYZE, StatementType.VACUUM),
    *(StatementType.INSERT, StatementType.UPDATE, StatementType.DELETE, StatementType.MERGE_INTO),
    *(StatementType.CREATE, StatementType.ALTER, StatementType.DROP),
    StatementType.MULTI,  # a PIVOT
}
# These run SQL that is hidden in a string, or change the instance that all stagings share.
_REFUSED_FUNCTION = re.compile(
    r"query|json_execute_serialized_sql|(force_)?checkpoint|\w+_grammar_extension|\w+_external_resource\w*",
    re.IGNORECASE,
)


def refuse_unsafe(statement: Statement) -> None:
    verb = statement.word(0)
    if "\0" in statement.text:  # DuckDB would take it for the end of the statement
        raise SqlError(
            "The SQL holds a NUL character. Remove it, or write chr(0).", statement.start + statement.text.index("\0")
        )
    if verb in _ADVICE:
        raise SqlError(f"{verb} is not available in a transformation. {_ADVICE[verb]}", statement.start)
    if verb in ("SET", "RESET") and not _is_session_setting(statement):
        raise SqlError(f"This setting cannot be changed in a transformation. {_SETTINGS}", statement.start)
    for at, token in enumerate(statement.tokens):
        if token.word == "COPY" and _opens_copy(statement, at):
            raise SqlError(f"COPY is not available in a transformation. {_USE_FILES}", token.start)
        if _is_call(statement, at) and _REFUSED_FUNCTION.fullmatch(token.name or token.text.strip("'")):
            raise SqlError(f"{token.text}() is not available in a transformation. {_USE_PLAIN_SQL}", token.start)


def refuse_other_types(types: list[StatementType]) -> None:
    """Takes the word of DuckDB's own parser on what a text holds."""
    if len(types) != 1 or types[0] not in _ALLOWED_TYPES:
        raise SqlError("This kind of statement is not available in a transformation.", 0)


def _is_session_setting(statement: Statement) -> bool:
    at = 2 if statement.word(1) == "SESSION" else 1
    return statement.word(at) in ("VARIABLE", "TIMEZONE", "TIME")


def _opens_copy(statement: Statement, at: int) -> bool:
    """Tells `(COPY ... TO ...)` from a column that is called copy."""
    rest = statement.tokens[at + 1 :]
    names_source = bool(rest) and (rest[0].kind is not TokenKind.SYMBOL or rest[0].word == "(")
    return statement.word(at - 1) in ("(", ")") and names_source and any(token.word == "TO" for token in rest)


def _is_call(statement: Statement, at: int) -> bool:
    return statement.word(at + 1) == "(" and statement.word(at - 1) not in ("INTO", "TABLE", "VIEW", "WITH", "AS")
