"""Any query's rows as a file. They are streamed, and the file appears whole or not at all."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import duckdb
from duckdb.sqltypes import DuckDBPyType

from tablemill.files.stream import RowStream
from tablemill.model.errors import InvalidInput
from tablemill.model.formats import Formats
from tablemill.model.imports import EXPORT_FORMATS
from tablemill.model.names import unused_name
from tablemill.model.quoting import quote_name, quote_text
from tablemill.model.spreadsheet import PLAIN_NUMBER, defuse
from tablemill.model.tables import Column, ColumnKind
from tablemill.model.task import Task
from tablemill.project.atomic import replacing
from tablemill.project.disk import temporary_folder
from tablemill.project.exports import check_file_to_write
from tablemill.storage.catalog import columns_of
from tablemill.storage.database import Cursor
from tablemill.storage.failures import explained
from tablemill.storage.instances import start_file_instance

# The rule of `defuse`, for DuckDB.
_FORMULA_START = r"^(?:[\t\r]|[\s\pZ\x0b\x1c-\x1f\x85]*[=+\-@])"
_STRING_OR_NAN = r'"((?:[^"\\]|\\.)*)"|(NaN|-?Infinity)'
_STRING_OR_SLACK = r'("(?:[^"\\]|\\.)*")|\s+|,\s*([\]}])'  # spaces, line ends, and last commas that only DuckDB takes


def write_file(
    cursor: Cursor,
    query: str,
    path: Path,
    scratch: Path,
    task: Task,
    exact: bool = False,
    formats: Formats | None = None,
) -> int:
    """Writes in the format that the extension names, and returns the number of rows.

    Unless `exact`, a CSV file is made for spreadsheets: it opens as UTF-8, and no text in it runs as a formula.
    """
    suffix = path.suffix.lower()
    if suffix not in EXPORT_FORMATS:
        raise InvalidInput(f"{path.name} does not name a format. End it in one of {', '.join(EXPORT_FORMATS)}.")
    check_file_to_write(path)
    task.step(f"Exporting {path.name}", 0, 1)
    with replacing(path) as draft, temporary_folder(scratch) as folder, task.watching(cursor), explained():
        source = f"(FROM (\n{query}\n))"
        columns = columns_of(cursor, source)
        if suffix == ".xlsx":
            from tablemill.files.excel import SheetSource, write_workbook  # XlsxWriter takes 60 ms to load

            return write_workbook(cursor, [SheetSource(source, formats or {})], draft, folder, task)
        sent, written, options = _plan(suffix, columns, exact)
        with start_file_instance(folder) as writer, task.watching(writer):
            writer.register("source", RowStream(cursor, f"SELECT {sent} FROM {source}"))
            copy = f"COPY (SELECT {written} FROM source) TO {quote_text(str(draft))} ({options})"
            [(row_count,)] = writer.execute(copy).fetchall()
        if suffix == ".csv" and not (exact or row_count):  # the line end that was meant for the last row
            os.truncate(draft, draft.stat().st_size - 1)
        return int(row_count)


def write_sheets(
    cursor: Cursor, queries: Sequence[tuple[str, str, Formats]], path: Path, scratch: Path, task: Task
) -> int:
    """Writes a workbook with a sheet for each name, query and formats, and returns the number of all rows."""
    from tablemill.files.excel import SheetSource, write_workbook

    check_file_to_write(path)
    task.step(f"Exporting {path.name}", 0, 1)
    sources: list[SheetSource] = []
    for name, query, formats in queries:  # a sheet's name has 31 characters at most, and Excel keeps History for itself
        free = unused_name(name[:31], taken := ["History", *(str(each.name) for each in sources)])
        free = free if len(free) <= 31 else unused_name(name[:27], [*taken, name[:27]])
        sources.append(SheetSource(f"({query})", formats, free))
    with replacing(path) as draft, temporary_folder(scratch) as folder, task.watching(cursor), explained():
        return write_workbook(cursor, sources, draft, folder, task)


def _plan(suffix: str, columns: tuple[Column, ...], exact: bool) -> tuple[str, str, str]:
    """The columns as they are sent to the writing instance and as they are written there, and the options of COPY."""
    names = [quote_name(column.name) for column in columns]
    if suffix == ".parquet":
        own_types = [c.type if c.type in ("UUID", "JSON") else "" for c in columns]  # Arrow carries these as text
        written = [f"{name}::{type}" if type else name for name, type in zip(names, own_types, strict=True)]
        return _named(map(_for_parquet, columns), names), _named(written, names), "FORMAT parquet"
    if suffix == ".jsonl":  # put together as text, since DuckDB's JSON writer rounds long decimals
        pairs = (f"{quote_text(json.dumps(c.name, ensure_ascii=False))} || ':' || {_as_json(c)}" for c in columns)
        line = f"'{{' || concat_ws(',', {', '.join(pairs)}) || '}}' AS line"
        return line, "line", "FORMAT csv, HEADER false, QUOTE '', ESCAPE ''"
    sent = _named((f"{name}::VARCHAR" for name in names), names)
    if exact:
        return sent, "*", "FORMAT csv"
    header = "\ufeff" + ",".join(_csv_cell(defuse(column.name)) for column in columns) + "\n"
    return (
        sent,
        ", ".join(map(_defused, columns)),
        f"FORMAT csv, HEADER false, PREFIX {quote_text(header)}, SUFFIX '\n'",
    )


def _for_parquet(column: Column) -> str:
    name = quote_name(column.name)
    if column.type in ("HUGEINT", "UHUGEINT"):  # the type of a sum, which Parquet would round to a float
        return f"{name}::DECIMAL(38, 0)"
    # Parquet's own interval has no sign and no microseconds.
    return f"{name}::VARCHAR" if column.type in ("BIT", "TIME WITH TIME ZONE", "INTERVAL") else name


def _as_json(column: Column) -> str:
    name = quote_name(column.name)
    value = f"{name}::VARCHAR::DOUBLE" if column.type == "FLOAT" else name  # or 0.1 would come as 0.100000001
    text = _json_text(value, duckdb.sqltype(column.type))
    if column.kind in (ColumnKind.FLOAT, ColumnKind.NESTED):  # JSON has no NaN or infinity
        text = rf"""regexp_replace({text}, {quote_text(_STRING_OR_NAN)}, '"\1\2"', 'g')"""
    if "JSON" in column.type:
        text = rf"regexp_replace({text}, {quote_text(_STRING_OR_SLACK)}, '\1\2', 'g')"
    return text


def _json_text(value: str, type: DuckDBPyType, depth: int = 0) -> str:
    """What is JSON already goes out as it is written, since reading it would round its numbers."""
    text, item = f"to_json({value})::VARCHAR", f"item_{depth}"
    inner = dict(type.children) if "JSON" in str(type) and type.id in ("list", "array", "map", "struct") else {}

    def text_of(part: str, name: str) -> str:
        part_type = inner[name]
        assert isinstance(part_type, DuckDBPyType)
        return _json_text(part, part_type, depth + 1)

    if str(type) == "JSON":
        text = f"{value}::VARCHAR"
    elif inner and type.id == "struct":
        fields = ((quote_text(json.dumps(name)), f"{value}[{quote_text(name)}]", name) for name in inner)
        pairs = ", ".join(f"{key} || ':' || {text_of(part, name)}" for key, part, name in fields)
        text = f"CASE WHEN {value} IS NOT NULL THEN '{{' || concat_ws(',', {pairs}) || '}}' END"
    elif inner and type.id == "map":
        pair = f"to_json({item}.key::VARCHAR)::VARCHAR || ':' || {text_of(f'{item}.value', 'value')}"
        text = f"'{{' || array_to_string(list_transform(map_entries({value}), lambda {item}: {pair}), ',') || '}}'"
    elif inner:
        text = f"'[' || array_to_string(list_transform({value}, lambda {item}: {text_of(item, 'child')}), ',') || ']'"
    return f"coalesce({text}, 'null')"


def _defused(column: Column) -> str:
    name = quote_name(column.name)
    if column.kind in (ColumnKind.INTEGER, ColumnKind.DECIMAL, ColumnKind.DATE, ColumnKind.BOOLEAN):
        return name
    is_formula = f"regexp_matches({name}, {quote_text(_FORMULA_START)})"
    is_number = f"regexp_full_match({name}, {quote_text(PLAIN_NUMBER.pattern)})"
    return f"CASE WHEN {is_formula} AND NOT {is_number} THEN '''' || {name} ELSE {name} END"


def _csv_cell(text: str) -> str:
    return quote_name(text) if re.search(r'[",\r\n]', text) else text


def _named(values: Iterable[str], names: list[str]) -> str:
    return ", ".join(f"{value} AS {name}" for value, name in zip(values, names, strict=True))
