"""Brings a table into OpenRefine and back.

Its CSV importer and exporter would change line breaks and empty cells, and write errors as values. So the table goes
in as a project file, in the format that all its versions read, and comes back as typed cells.
"""

import json
import tarfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import msgspec

from tablemill.engine.executors.openrefine.server import OpenRefine
from tablemill.engine.mappings.inputs import Input
from tablemill.model.errors import InvalidInput
from tablemill.model.names import check_column_name
from tablemill.model.quoting import quote_name, quote_text
from tablemill.model.tables import Column, ColumnKind
from tablemill.model.task import Task
from tablemill.project.disk import discard
from tablemill.storage.catalog import columns_of
from tablemill.storage.database import Cursor

MOST_CELLS = 20_000_000
_CELLS_AT_ONCE = 100_000
_MOST_PAGES = 40  # OpenRefine walks all rows for each page
_ORIGIN = "Tablemill input "  # with a number, the `originalName` by which a column of the input is known again
_RESULT = quote_name("OpenRefine's result")
_NUMBERS = (ColumnKind.INTEGER, ColumnKind.DECIMAL, ColumnKind.FLOAT)
_WITHOUT_LAST_ZEROS = r"regexp_replace({}, '(\.\d*[1-9])0+$|\.0+$', '\1')"
_SAME_NUMBER = f"{_WITHOUT_LAST_ZEROS.format('typed::VARCHAR')} = {_WITHOUT_LAST_ZEROS.format('v')}"

Cell = dict[str, Any]  # "v" is its value, "t" marks a date, and "e" is an error in place of a value


def write_project(cursor: Cursor, source: Input, folder: Path, task: Task) -> tuple[Path, Sequence[Column]]:
    """An archive for OpenRefine, and the columns in it. Every cell is text or null, as after its import of a CSV."""
    columns = columns_of(cursor, f"({source.query})")
    [(count,)] = cursor.execute(f"SELECT count(*) FROM ({source.query})").fetchall()
    if count * len(columns) > MOST_CELLS:
        raise InvalidInput(
            f"{source.name} has {count * len(columns):,} cells, and OpenRefine is given at most {MOST_CELLS:,}. "
            "Choose fewer rows or columns in an input mapping."
        )
    described = ({"cellIndex": at, "originalName": f"{_ORIGIN}{at}", "name": c.name} for at, c in enumerate(columns))
    head = ["3.6", "columnModel=", f"columnCount={len(columns)}", *map(json.dumps, described), "/e/"]
    cursor.execute(f"SELECT {', '.join(f'{quote_name(c.name)}::VARCHAR' for c in columns)} FROM ({source.query})")
    with ZipFile(folder / "data.zip", "w") as zipped, zipped.open("data.txt", "w", force_zip64=True) as data:
        data.write("\n".join([*head, f"rowCount={count}", ""]).encode())
        while rows := cursor.fetchmany(_CELLS_AT_ONCE // len(columns) + 1):
            task.check()
            lines = [{"cells": [None if text is None else {"v": text} for text in row]} for row in rows]
            data.write(msgspec.json.Encoder().encode_lines(lines))
    (folder / "metadata.json").write_text(json.dumps({"name": source.name}))
    with tarfile.open(folder / "project.tar", "w", format=tarfile.GNU_FORMAT) as archive:
        for name in ("data.zip", "metadata.json"):
            archive.add(folder / name, name)
            discard(folder / name)
    return folder / "project.tar", columns


def rows_of(server: OpenRefine, facet: object = None) -> Iterator[tuple[int, dict[str, Cell]]]:
    """All rows, or those that a facet selects: the number of each, and its cells by column. A null is an empty cell."""
    places = {column["name"]: column["cellIndex"] for column in server.columns()}
    ask = partial(server.post, "get-rows", engine={"mode": "row-based", "facets": [facet] if facet else []})
    count = ask(start=0, limit=0)["filtered"]
    # Versions differ in whether `start` counts the rows that a facet leaves out, so the selected come in one page.
    size = 1 + (count if facet else max(_CELLS_AT_ONCE // (len(places) + 1), count // _MOST_PAGES))
    for start in range(0, count, size):
        for row in ask(start=start, limit=size)["rows"]:
            cells = dict(enumerate(row["cells"]))
            yield row["i"] + 1, {name: cells.get(at) or {} for name, at in places.items()}


def read_result(server: OpenRefine, cursor: Cursor, inputs: Sequence[Column]) -> str:
    """Stores the project's rows in the staging, and returns their relation. `inputs` are the columns that went in."""
    by_origin = {f"{_ORIGIN}{at}": column for at, column in enumerate(inputs)}
    origins = {column["name"]: by_origin.get(column["originalName"]) for column in server.columns()}
    if not origins:
        raise InvalidInput("The recipe leaves no column.")
    for at, name in enumerate(origins):
        check_column_name(name, list(origins)[:at])
    kinds, file = {name: set[str]() for name in origins}, server.folder / "result.jsonl"
    with file.open("wb") as lines:
        for number, cells in rows_of(server):
            for name in (name for name, cell in cells.items() if "e" in cell):
                raise InvalidInput(f'The recipe left an error in row {number} of "{name}": {cells[name]["e"]}')
            try:
                lines.write(msgspec.json.encode([_text(cell, kinds[name]) for name, cell in cells.items()]) + b"\n")
            except UnicodeEncodeError:
                raise InvalidInput(f"The recipe cut a character, such as an emoji, in half in row {number}.") from None
    texts = ", ".join(f"cells[{at}] AS {quote_name(name)}" for at, name in enumerate(origins, 1))
    cursor.execute(
        f"""CREATE TABLE {_RESULT} AS SELECT {texts} FROM read_json({quote_text(str(file))}, records = false,
            format = 'newline_delimited', columns = {{cells: 'VARCHAR[]'}}, hive_partitioning = false)"""
    )
    values = {name: _value(cursor, quote_name(name), kinds[name], origin) for name, origin in origins.items()}
    converted = ", ".join(f"{value} AS {quote_name(name)}" for name, value in values.items())
    return f"(SELECT {converted} FROM {_RESULT})"


def _text(cell: Cell, kinds: set[str]) -> str | None:
    """Notes what kind of value the cell holds. An empty text is of no kind."""
    if (value := cell.get("v")) is None or value == "":
        return value
    kinds.add(cell.get("t") or type(value).__name__)
    return value if isinstance(value, str) else json.dumps(value)


def _value(cursor: Cursor, name: str, kinds: set[str], origin: Column | None) -> str:
    """SQL for a column in the first type that holds all its texts exactly. An empty text that it lacks is NULL."""
    for type, proof in _candidates(kinds, origin):
        pairs = f"SELECT {name} AS v, TRY_CAST({name} AS {type}) AS typed FROM {_RESULT} WHERE {name} <> ''"
        if not cursor.execute(f"FROM ({pairs}) WHERE ({proof}) IS NOT TRUE LIMIT 1").fetchall():
            return f"TRY_CAST({name} AS {type})"
    return name


def _candidates(kinds: set[str], origin: Column | None) -> Iterator[tuple[str, str]]:
    """Types, each with a condition on a text `v` and its `typed` value."""
    kind = origin.kind if origin else ColumnKind.TEXT
    if kinds == {"date"}:  # each is written in UTC, with a Z
        if origin and origin.type == "TIMESTAMP WITH TIME ZONE":
            yield origin.type, "true"
        if kind is not ColumnKind.TIMESTAMP:
            yield "DATE", "typed IS NOT NULL AND v LIKE '%T00:00:00Z'"
        yield "TIMESTAMP", "typed IS NOT NULL"
    elif kinds == {"bool"}:
        yield "BOOLEAN", "true"
    elif kinds == {"int"}:
        yield "BIGINT", "typed IS NOT NULL"
    elif kinds and kinds <= {"int", "float"}:
        yield "DOUBLE", f"{_SAME_NUMBER} OR NOT regexp_full_match(v, '-?[0-9]+')"  # a long whole number may not fit
    elif origin and origin.type != "VARCHAR":
        yield origin.type, _SAME_NUMBER if kind in _NUMBERS else "typed::VARCHAR = v"
        if kind in _NUMBERS:
            yield "DOUBLE", _SAME_NUMBER
