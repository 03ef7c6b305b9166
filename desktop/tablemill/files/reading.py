"""Any file that can be imported, as typed rows."""

import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import duckdb
from msgspec.structs import replace

from tablemill.files.cells import MOST_RAW_COLUMNS, Cells, Empty, Unclear, Unreadable
from tablemill.files.conversion import Conversion, column_names, renaming_notes
from tablemill.files.delimited import DelimitedFile
from tablemill.files.precedent import Precedent
from tablemill.files.records import list_names, read_json
from tablemill.files.text import Encodings, Unsure, as_utf8, decoding, encoding_notes
from tablemill.files.workbooks.markup import is_markup
from tablemill.files.workbooks.opening import Workbook, binary_workbook, is_binary_workbook, markup_workbook
from tablemill.files.workbooks.sheets import SheetFile
from tablemill.model.errors import InvalidInput
from tablemill.model.folders import source_column_taken, source_label
from tablemill.model.formats import DisplayFormat
from tablemill.model.imports import (
    EmptyFile,
    FileKind,
    FileReading,
    ImportOptions,
    Layout,
    Note,
    RawRows,
    ReadAs,
    UnclearLayout,
    UnsureEncoding,
)
from tablemill.model.names import match_name
from tablemill.model.quoting import quote_name, quote_text
from tablemill.model.task import Task
from tablemill.project.connections import system_of_file
from tablemill.project.disk import temporary_folder
from tablemill.storage.instances import file_literal, start_file_instance

_FIRST_RAW_ROWS, _LAST_RAW_ROWS = 2000, 200
_MOST_RAW_ROWS = 300_000  # that are gone through to find the last ones
_ERRORS: dict[type[Unreadable], type[InvalidInput]] = {Unclear: UnclearLayout, Empty: EmptyFile}


class Reading(NamedTuple):
    connection: duckdb.DuckDBPyConnection
    query: str
    found: ImportOptions  # the options, with what was left open filled in
    notes: list[Note]
    how: FileReading  # of this file alone
    how_all: FileReading  # together with the table's earlier files, to store for the next one
    formats: dict[str, DisplayFormat]  # for the table: its own, and how the file showed the other columns
    layout: Layout | None = None


class _Opened(NamedTuple):
    """A file as what it is, whatever its name says. It is a workbook, or else text in UTF-8."""

    book: Workbook | None
    text: Path
    encoding: str | None


@contextmanager
def read_file(
    path: Path, options: ImportOptions, scratch: Path, task: Task, precedent: Precedent, is_hasty: bool, label: str = ""
) -> Iterator[Reading]:
    """The file's rows can be queried inside. Messages call it `label`, or else by its name.

    If `is_hasty`, the query of a large text file may fail on a late row, and the file must then be read with care.
    """
    with path.open("rb") as file:
        if not file.read(1):
            raise EmptyFile(f"{label or path.name} is empty.")
    with (
        temporary_folder(scratch) as folder,
        start_file_instance(folder / "spill", arrow_lossless_conversion=True) as connection,
    ):
        with _naming(label or path.name), task.watching(connection):
            reading = _read(connection, path.absolute(), options, folder, task, precedent, is_hasty)
        yield reading if precedent.is_stacked else _with_source_column(reading, path.name, options)


def list_sheets(path: Path, scratch: Path, task: Task, only_visible: bool = False) -> list[str]:
    """The sheets of a workbook, the tables of a web page, or the lists in a JSON document."""
    kind = FileKind.of(path.name)
    if kind is not FileKind.WORKBOOK and (kind is not FileKind.JSON or _is_json_lines(path)):
        return []
    with (
        temporary_folder(scratch) as folder,
        _naming(path.name),
        _opened(path, Encodings(of_table="latin-1", is_reload=True), folder, task) as (book, text, _),
    ):
        if book:
            return book.visible if only_visible else book.names
        return list_names(text) if kind is FileKind.JSON else []


def raw_rows(path: Path, options: ImportOptions, scratch: Path, task: Task, precedent: Precedent) -> RawRows:
    """The rows from which the user picks a table. Only text files and sheets have them."""
    if FileKind.of(path.name) not in (FileKind.TEXT, FileKind.WORKBOOK):
        return RawRows({})
    with (
        temporary_folder(scratch) as folder,
        _naming(path.name),
        _opened(path, precedent.encodings(options), folder, task) as opened,
    ):
        file = _with_rows(opened, options, folder, task)
        rows = file.rows()
        shown = [*islice(rows, _FIRST_RAW_ROWS)]
        last = deque(islice(rows, _MOST_RAW_ROWS), maxlen=_LAST_RAW_ROWS)
        shown += [] if next(rows, None) else last
        return RawRows({row.line: [c[:200] for c in row.cells[:MOST_RAW_COLUMNS]] for row in shown}, file.first_column)


def _with_source_column(reading: Reading, name: str, options: ImportOptions) -> Reading:
    if not (column := options.source_column):
        return reading
    if match_name(column, reading.connection.sql(reading.query).columns):
        raise source_column_taken(name, column)
    label = quote_text(source_label(name, options.sheet))
    return reading._replace(query=f"SELECT {label} AS {quote_name(column)}, * FROM ({reading.query})")


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except Unsure as problem:
        raise UnsureEncoding(f"{name} {problem}", problem.samples) from problem
    except Unreadable as problem:
        raise _ERRORS.get(type(problem), InvalidInput)(f"{name} {problem}") from problem
    except (duckdb.Error, UnicodeError) as error:
        cause = re.sub(r"^[\w ]+ Error: ", "", str(error)).partition("\n")[0]
        raise InvalidInput(f"{name} cannot be read: {cause}") from error


@contextmanager
def _opened(path: Path, known: Encodings, folder: Path, task: Task) -> Iterator[_Opened]:
    if system := system_of_file(path):
        raise Unreadable(f"is a {system.label} database. Add a connection to it, and load its tables through that.")
    kind = FileKind.of(path.name)
    if kind is FileKind.WORKBOOK and is_binary_workbook(path):
        with binary_workbook(path, task) as book:
            yield _Opened(book, path, None)
        return
    text, encoding = as_utf8(path, known, folder, task)
    with decoding(encoding), text.open(encoding="utf-8-sig") as file:
        start = file.read(1000)
        markup = start + file.read() if kind is not FileKind.JSON and is_markup(start) else None
    yield _Opened(markup_workbook(markup) if markup else None, text, encoding)


def _with_rows(opened: _Opened, options: ImportOptions, folder: Path, task: Task) -> SheetFile | DelimitedFile:
    if opened.book:
        return SheetFile(opened.book, options, folder, task)
    return DelimitedFile(opened.text, options, folder, task)


def _is_json_lines(path: Path) -> bool:
    return not path.name.lower().removesuffix(".gz").endswith(".json")


def _read(
    connection: duckdb.DuckDBPyConnection,
    path: Path,
    options: ImportOptions,
    folder: Path,
    task: Task,
    precedent: Precedent,
    is_hasty: bool,
) -> Reading:
    def typed(cells: Cells, is_hasty: bool = False) -> Reading:
        if not (conversion := Conversion(connection, cells, precedent, is_hasty)).is_provable:
            return typed(cells)
        query, encoding = conversion.query(), opened.encoding or "utf-8"
        notes = [*cells.notes, *encoding_notes(options.encoding, encoding), *conversion.notes()]
        legacy = None if encoding.startswith("utf") else encoding
        how = FileReading(conversion.readings(), legacy, bool(legacy and options.encoding))
        found = replace(cells.found, encoding=opened.encoding)
        formats = precedent.formats_after(how, conversion.formats())
        return Reading(connection, query, found, notes, how, precedent.followed_by(how), formats, cells.layout)

    if (kind := FileKind.of(path.name)) is FileKind.PARQUET:
        return _read_parquet(connection, path, options, precedent)
    with _opened(path, precedent.encodings(options), folder, task) as opened:
        if kind is FileKind.JSON:
            return typed(read_json(opened.text, _is_json_lines(path), options, folder, task))
        file = _with_rows(opened, options, folder, task)
        if isinstance(file, DelimitedFile) and (cells := file.in_place()):
            with suppress(duckdb.InvalidInputException):
                return typed(cells, is_hasty)
        return typed(file.cells())


def _read_parquet(
    connection: duckdb.DuckDBPyConnection, path: Path, options: ImportOptions, precedent: Precedent
) -> Reading:
    """Its columns have their types already."""
    source = f"read_parquet({file_literal(path)}, hive_partitioning = false)"
    written = connection.sql(f"FROM {source}").columns
    distinct = column_names(written)
    names = options.matched(distinct)
    types = precedent.choices(options, names)
    for name, choice in types.items():
        if choice is not ReadAs.TEXT or not match_name(name, names):
            raise Unreadable(f'has its own types, so "{name}" can only be made text, if it is one of its columns.')
    made_text = {match_name(name, names) for name in types}
    values = []
    for old, name in zip(map(quote_name, written), names, strict=True):
        value = f"coalesce({old}::VARCHAR, '')" if options.as_text else f"{old}::VARCHAR" if name in made_text else old
        values.append(f"{value} AS {quote_name(name)}")
    query = f"SELECT {', '.join(values)} FROM {source}"
    return Reading(
        connection,
        query,
        options,
        renaming_notes(written, distinct),
        FileReading(),
        precedent.earlier,
        precedent.formats,
    )
