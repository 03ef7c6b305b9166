"""Lays out what a script reads: Keboola's folders, and Parquet files behind Python's `inputs`."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec

from tablemill.dialects.syntax.tokens import code_tokens
from tablemill.engine.executors.process.child import protocol
from tablemill.engine.executors.process.frames import for_polars
from tablemill.engine.executors.process.program import Program
from tablemill.engine.mappings.inputs import Input
from tablemill.model.errors import InvalidInput
from tablemill.model.file_names import NOT_IN_NAMES, check_name_for_disk, folded
from tablemill.model.languages import Language
from tablemill.model.quoting import quote_name, quote_text
from tablemill.model.tables import Column, ColumnKind
from tablemill.storage.catalog import columns_of
from tablemill.storage.database import Cursor

FOLDERS = ("in/tables", "in/files", "out/tables", "out/files")
_BASE_TYPES = {
    ColumnKind.INTEGER: "INTEGER",
    ColumnKind.DECIMAL: "NUMERIC",
    ColumnKind.FLOAT: "FLOAT",
    ColumnKind.BOOLEAN: "BOOLEAN",
    ColumnKind.DATE: "DATE",
    ColumnKind.TIMESTAMP: "TIMESTAMP",
}


def check_file_name(name: str) -> str:
    if NOT_IN_NAMES.search(name) or name in ("", ".", ".."):
        raise InvalidInput(f'"{name}" cannot name a file of a script. Use a plain name, such as sales.csv.')
    check_name_for_disk(name)
    return name


class Forms(NamedTuple):
    frames: bool
    csv: bool


def forms_for(program: Program) -> Forms:
    """The file formats that the script could look for. The others are not written, to save time."""
    words = {token.text for token in code_tokens(program.source, program.document.language)}
    frames = program.document.language is Language.PYTHON and any(re.search(r"\binputs\b", word) for word in words)
    return Forms(frames, not frames or any(re.search(r"table|\.csv|^.in\b", word, re.IGNORECASE) for word in words))


def write_tables(cursor: Cursor, queries: dict[str, str], forms: Forms, control: Path, data: Path) -> dict[str, str]:
    """Returns the Parquet file of each name."""
    frames, files = {}, dict[str, str]()
    for number, (name, query) in enumerate(queries.items()):
        if (other := files.setdefault(folded(name), name)) != name:
            raise InvalidInput(f'The inputs "{other}" and "{name}" are one file on macOS. Give each its own name.')
        columns, csv = columns_of(cursor, f"({query})"), data / "in/tables" / check_file_name(name)
        if forms.frames:
            frames[name] = str(control / f"input-{number}.parquet")
            options = "FORMAT parquet, COMPRESSION uncompressed, WRITE_BLOOM_FILTER false, DICTIONARY_SIZE_LIMIT 2000"
            _copy(cursor, map(for_polars, columns), query, frames[name], options)
        if forms.csv:
            texts = (f"coalesce({quote_name(c.name)}::VARCHAR, '') AS {quote_name(c.name)}" for c in columns)
            _copy(cursor, texts, query, str(csv), "FORMAT csv, FORCE_QUOTE *, COMPRESSION none")
    (control / protocol.INPUT_FRAMES).write_text(json.dumps(frames), encoding="utf-8")
    return frames


def write_manifests(cursor: Cursor, inputs: list[Input], data: Path) -> None:
    for name, table, query, _ in inputs:
        columns = columns_of(cursor, f"({query})")
        manifest = {
            "id": str(table.id),
            "name": table.id.name,
            "description": table.description,
            "primary_key": table.primary_key,
            "columns": [column.name for column in columns],
            "schema": [_schema(column, column.name in table.primary_key) for column in columns],
            "metadata": [],
            "column_metadata": {column.name: [] for column in columns},
        } | dict.fromkeys(["created", "last_change_date", "last_import_date"], table.updated_at)
        (data / "in/tables" / f"{check_file_name(name)}.manifest").write_bytes(msgspec.json.encode(manifest))


def _copy(cursor: Cursor, values: Iterable[str], query: str, path: str, options: str) -> None:
    cursor.execute(f"COPY (SELECT {', '.join(values)} FROM ({query})) TO {quote_text(path)} ({options})")


def _schema(column: Column, is_key: bool) -> dict[str, object]:
    base = {"type": _BASE_TYPES.get(column.kind, "STRING")}
    if column.kind is ColumnKind.DECIMAL:  # so that an output which copies this manifest is not rounded
        base["length"] = column.type.removeprefix("DECIMAL").strip("()")
    return {"name": column.name, "data_type": {"base": base}, "nullable": not is_key, "primary_key": is_key}
