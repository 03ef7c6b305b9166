"""Turns DuckDB's exceptions into ours."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager

import duckdb

from tablemill.model.errors import SqlError

_DISK_FULL = "The disk is full. Free some space and try again."
# What DuckDB says, and what that means in Tablemill.
_MEANINGS = {
    "file system operations are disabled": (
        "SQL cannot read or write files. Import the file into Storage and map it as an input."
    ),
    "a single transaction can only write to a single attached database": (
        "SQL cannot change Storage. Create a table with a plain name, and map it as an output."
    ),
    "No space left on device": _DISK_FULL,
    "not enough space on the disk": _DISK_FULL,
    "File too large": "The disk cannot hold a file this large. Move the project to another disk.",
    "Max expression depth limit": "This is nested more than 1,000 levels deep. Split it into several statements.",
    "columns are not supported in storage versions": "Storage cannot hold a row of values. Give its fields names.",
    "Division by zero": "Division by zero. To get NULL instead, divide by NULLIF(divisor, 0).",
}
_MISSING_TABLE = re.compile(r'Table with name "?(.+?)"? does not exist')


@contextmanager
def explained(sql: str = "") -> Iterator[None]:
    """Raises a `SqlError` for a DuckDB failure inside, with its place when `sql` is what ran."""
    try:
        yield
    except duckdb.Error as error:
        details = _details(error)
        message = details["exception_message"]
        message = next((meaning for said, meaning in _MEANINGS.items() if said in message), message)
        in_bytes = details.get("position", "") if sql else ""
        offset = len(sql.encode()[: int(in_bytes)].decode(errors="ignore")) if in_bytes.isdigit() else None
        missing = _MISSING_TABLE.match(message)
        raise SqlError(message.strip(), offset, missing[1] if missing else None) from error


def _details(error: duckdb.Error) -> dict[str, str]:
    text = str(error)
    try:
        return {"exception_message": text} | dict(json.loads(text[text.index('{"exception_type"') :]))
    except ValueError:  # errors raised outside a query are plain text
        return {"exception_message": text}
