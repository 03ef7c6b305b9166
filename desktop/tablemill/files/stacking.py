"""Reads several files, or the sheets of a workbook, as one table.

Each file is read on its own evidence, and again only where the others settle a column otherwise. The rows of those
that were read wait in scratch files until the table's columns are known.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, reduce
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import duckdb
from msgspec.structs import replace

from tablemill.files.precedent import Precedent
from tablemill.files.reading import Reading, list_sheets, read_file
from tablemill.files.settling import (
    TEXT,
    Verdict,
    check_names,
    columns_by_name,
    common_type,
    common_type_of,
    is_blank,
    settle,
    value_type,
)
from tablemill.files.workbooks.opening import keeping_last_workbook
from tablemill.model.column_formats import suits
from tablemill.model.errors import InvalidInput
from tablemill.model.folders import FileColumn, StackedFile, some_named, source_column_taken
from tablemill.model.formats import DisplayFormat
from tablemill.model.imports import (
    ALL_SHEETS,
    ColumnReading,
    EmptyFile,
    FileKind,
    FileReading,
    FileStamp,
    ImportOptions,
    Layout,
    Note,
    ReadAs,
)
from tablemill.model.names import NameIndex
from tablemill.model.quoting import quote_name, quote_text
from tablemill.model.tables import Column, ColumnKind
from tablemill.model.task import Task
from tablemill.project.disk import temporary_folder
from tablemill.storage.catalog import columns_of
from tablemill.storage.instances import file_literal, start_file_instance

_Found = list[tuple[StackedFile, FileColumn]]  # one column, in each file that has it


@dataclass(frozen=True)
class Existing:
    """The table that an update brings up to date. A column that has a type never loses it."""

    columns: tuple[Column, ...] = ()
    reading: FileReading = field(default_factory=FileReading)
    files: tuple[StackedFile, ...] = ()  # those that have not changed, and whose rows it still has
    is_relied_on: bool = False  # by SQL, so its text stays text and no type narrows
    has_other_rows: bool = False  # from elsewhere, so it also keeps every column

    def column(self, name: str) -> Column | None:
        """None also for one that never had a value, since that has settled nothing."""
        found = self._columns.get(name)
        is_empty = found and found.type == TEXT and not (self.has_other_rows or self.reading_of(name).read_as)
        return None if is_empty else found

    def reading_of(self, name: str) -> ColumnReading:
        return self.reading.columns.get(self._read_names.match(name) or "", ColumnReading())

    @cached_property
    def _columns(self) -> dict[str, Column]:
        return {column.name.lower(): column for column in self.columns}

    @cached_property
    def _read_names(self) -> NameIndex:
        return NameIndex(self.reading.columns)


class _Rows(NamedTuple):
    """A file that was read this time."""

    spool: Path | None  # None for an empty file
    found: ImportOptions
    layout: Layout | None = None
    formats: Mapping[str, DisplayFormat] = {}


@contextmanager
def read_stack(
    folder: Path,
    stamps: Mapping[str, FileStamp],
    options: ImportOptions,
    existing: Existing,
    project_encodings: tuple[str, ...],
    scratch: Path,
    task: Task,
) -> Iterator["Stack"]:
    """`stamps` has the files in their order. The rows of those that had to be read can be queried inside."""
    with (
        temporary_folder(scratch) as spools,
        start_file_instance(spools / "spill", arrow_lossless_conversion=True) as connection,
    ):
        stack = Stack(connection, folder, options, existing, project_encodings, spools, task)
        with keeping_last_workbook(task):
            stack.read(stamps)
        yield stack


def stacked_sheets(path: Path, options: ImportOptions, scratch: Path, task: Task) -> list[str | None]:
    """The sheets to read one by one, or only None if the file is read as a whole."""
    is_split = options.sheet == ALL_SHEETS and FileKind.of(path.name) is FileKind.WORKBOOK and path.stat().st_size
    return [*list_sheets(path, scratch, task, only_visible=True)] or [None] if is_split else [None]


def settings_for(
    name: str, sheet: str | None, options: ImportOptions, encodings: tuple[str, ...], settled: Mapping[str, ReadAs]
) -> tuple[ImportOptions, Precedent]:
    """How to read one file among others. `encodings` are those that the user chose for the project's files."""
    legacy = _legacy_encoding(options)  # it is not forced on a file that proves to be Unicode
    earlier = FileReading({column: ColumnReading(each, (), True) for column, each in settled.items()}, legacy)
    texts = {column: TEXT for column, each in settled.items() if each is ReadAs.TEXT}
    if options.sheet != ALL_SHEETS and FileKind.of(name) is not FileKind.TEXT:
        sheet = options.sheet
    return (
        replace(options, encoding=None if legacy else options.encoding, sheet=sheet),
        Precedent(earlier, texts, is_append=True, is_reload=True, project_encodings=encodings, is_stacked=True),
    )


class Stack:
    def __init__(
        self,
        connection: duckdb.DuckDBPyConnection,
        folder: Path,
        options: ImportOptions,
        existing: Existing,
        project_encodings: tuple[str, ...],
        spools: Path,
        task: Task,
    ) -> None:
        self.connection, self._folder, self._options, self._existing = connection, folder, options, existing
        self._project_encodings, self._spools, self._task = project_encodings, spools, task
        self._rows: dict[str, _Rows] = {}  # by label
        self._verdicts: dict[str, Verdict] = {}  # by the column's name in lower case
        self.files: list[StackedFile] = []
        self.columns: tuple[Column, ...] = ()

    def read(self, stamps: Mapping[str, FileStamp]) -> None:
        unchanged: dict[str, list[StackedFile]] = {}
        for file in self._existing.files:
            unchanged.setdefault(file.name, []).append(file)
        for number, (name, stamp) in enumerate(stamps.items()):
            known = [replace(file, stamp=stamp) for file in unchanged.get(name, ())]
            if not known or any(map(self._has_column_to_match, known)):
                self._task.step(f"Reading {name}", number, len(stamps))
                sheets = stacked_sheets(self._folder / name, self._options, self._spools, self._task)
                known = [self._read(StackedFile(name, stamp, sheet), {}) for sheet in sheets]
            self.files += known
        self._check_names()
        self._verdicts = {name: self._verdict(name, found) for name, found in columns_by_name(self.files).items()}
        self.files = list(map(self._read_with_others, self.files))
        self.columns = self._settled_columns()
        # What a float has rounded, or a time zone has shifted, cannot be turned back.
        types = {column.name.lower(): column.type for column in self.columns}
        rounded = {
            c.name.lower()
            for c in self._existing.columns
            if (c.kind is ColumnKind.FLOAT or "ZONE" in c.type) and types.get(c.name.lower(), c.type) != c.type
        }
        for file in self.files:
            if not self.was_read(file) and any(column.name.lower() in rounded for column in file.columns):
                self._read(file, {c.name: c.settled_as for c in file.columns if c.settled_as})

    def was_read(self, file: StackedFile) -> bool:
        """If not, the rows that the table has from it stand."""
        return file.label in self._rows

    def query(self, file: StackedFile) -> str:
        """The rows of a file that was read, with the table's columns."""
        own = {c.name.lower(): quote_name(c.name) for c in file.columns if value_type(c)}
        own |= {self._options.source_column.lower(): quote_text(file.label)}
        values = (f"CAST({own.get(c.name.lower(), 'NULL')} AS {c.type}) AS {quote_name(c.name)}" for c in self.columns)
        spool = self._rows[file.label].spool
        rest = f"FROM read_parquet({file_literal(spool)}, hive_partitioning = false)" if spool else "LIMIT 0"
        return f"SELECT {', '.join(values)} {rest}"

    def first_found(self) -> tuple[ImportOptions, Layout | None]:
        """What was found out about the first file with a table."""
        rows = next(rows for rows in self._rows.values() if rows.spool)
        return rows.found, rows.layout

    def formats(self) -> dict[str, DisplayFormat]:
        """Each column looks as in the first file that was read and has a look for it."""
        seen = {name.lower(): each for rows in reversed(self._rows.values()) for name, each in rows.formats.items()}
        return {c.name: each for c in self.columns if (each := seen.get(c.name.lower())) and suits(each, c)}

    def reading(self) -> FileReading:
        """How all files were read, for one that is added later."""
        columns, settled = {}, {column.name.lower(): column for column in self.columns}
        for name, found in columns_by_name(self.files).items():
            column = settled[name]
            readings = [each.reading for _, each in found if each.type != TEXT]
            readings += [ColumnReading(c.settled_as, (), True) for _, c in found if c.settled_as and value_type(c)]
            is_text = column.type == TEXT and any(value_type(each) for _, each in found)
            joined = reduce(ColumnReading.joined, readings, ColumnReading())
            columns[column.name] = ColumnReading(ReadAs.TEXT) if is_text else joined
        legacy = _legacy_encoding(self._options)
        return FileReading(columns, legacy, bool(legacy))

    def notes(self) -> list[Note]:
        """Those about the table as a whole, and then those of its files. The same note of several is given once."""
        notes, filled = [], [file.label for file in self.files if file.columns]
        for name, found in columns_by_name(self.files).items():
            shown, having = found[0][1].name, {file.label for file, _ in found}
            if lacking := [label for label in filled if label not in having]:
                notes.append(Note(f'The column "{shown}" is not in {some_named(lacking)}, so it is empty there.'))
            if misfit := self._verdicts[name].misfit:
                notes.append(Note(f'The column "{shown}" is text, because {_misfit(name, misfit)}.', shown))
            elif self._verdicts[name].read_as is ReadAs.TEXT:
                notes.append(Note(f'The column "{shown}" stays text, as SQL may rely on that.', shown))
        labels: dict[Note, list[str]] = {}
        for file in self.files:
            for note in file.notes:
                labels.setdefault(note, []).append(file.label)
        of_files = [replace(note, text=f"{some_named(names)}: {note.text}") for note, names in labels.items()]
        return notes + sorted(of_files, key=lambda note: not note.column)

    def _has_column_to_match(self, file: StackedFile) -> bool:
        names = [column.name for column in file.columns]
        return self._options.matched(names) != names

    def _check_names(self) -> None:
        options, names = self._options, columns_by_name(self.files)
        if not names:
            raise InvalidInput(f"There is no table in {some_named([file.label for file in self.files])}: all is empty.")
        if found := names.get(options.source_column.lower()):
            raise source_column_taken(found[0][0].label, found[0][1].name)
        known = [column.name for column in self._existing.columns if column.name != options.source_column]
        headers = {file.label: [column.name for column in file.columns] for file in self.files}
        check_names(headers, options.matched(known), options)
        if not self._existing.columns and (unknown := [name for name in options.types if name.lower() not in names]):
            raise InvalidInput(f'No file has a column "{unknown[0]}" to give a type.')

    def _verdict(self, name: str, found: _Found) -> Verdict:
        existing, kept = self._existing, self._existing.column(name)
        is_typed = kept is not None and kept.type != TEXT
        verdict = settle(found, existing.reading_of(name) if is_typed else ColumnReading())
        if kept and not is_typed and existing.is_relied_on and verdict.read_as:
            return verdict._replace(read_as=ReadAs.TEXT)
        if not (kept and is_typed):
            return verdict
        # The files that the table has rows of fit it, so the blame goes to a new one.
        for file, column in sorted(found, key=lambda each: not self.was_read(each[0])):
            is_text = column.type == TEXT and column.reading.read_as and not is_blank(column)
            is_settled = verdict.read_as in column.reading.also or (verdict.misfit and column.reading.also)
            if (is_text and not is_settled) or (column.type != TEXT and not common_type(kept.type, column.type)):
                raise _unfit(kept, file)
        if verdict.misfit:
            raise _unfit(kept, verdict.misfit)
        return verdict if verdict.read_as else Verdict(ReadAs.NUMBER)

    def _read_with_others(self, file: StackedFile) -> StackedFile:
        """Reads it again if the other files now settle one of its columns in another way."""
        wanted = {c.name: self._verdicts[c.name.lower()].for_file(c) for c in file.columns}
        if all(column.settled_as is wanted[column.name] for column in file.columns):
            return file
        again = self._read(file, {name: read_as for name, read_as in wanted.items() if read_as})
        if [column.name for column in again.columns] != list(wanted):
            raise InvalidInput(f"{file.label} changed while it was being read. Try again.")
        columns = []
        for own, read in zip(file.columns, again.columns, strict=True):
            read_as = wanted[own.name]
            type = TEXT if read_as is ReadAs.TEXT else read.type if read_as and not is_blank(own) else ""
            columns.append(replace(own, settled_as=read_as, settled_type=type))
        return replace(again, columns=tuple(columns))

    def _read(self, file: StackedFile, settled: Mapping[str, ReadAs]) -> StackedFile:
        options, precedent = settings_for(file.name, file.sheet, self._options, self._project_encodings, settled)
        path, spool = self._folder / file.name, self._spools / f"{uuid4()}.parquet"
        for is_hasty in (True, False):  # with the types that its first rows prove, and again if a late row differs
            try:
                with read_file(path, options, self._spools, self._task, precedent, is_hasty, file.label) as reading:
                    return self._spooled(file, reading, spool)
            except EmptyFile:
                break
            except duckdb.Error as error:
                if not is_hasty:
                    raise InvalidInput(f"{file.label} cannot be read: {str(error).partition(chr(10))[0]}") from error
        self._rows[file.label] = _Rows(None, options)
        return replace(file, rows=0, columns=(), notes=(Note("It is empty."),))

    def _spooled(self, file: StackedFile, reading: Reading, spool: Path) -> StackedFile:
        with self._task.watching(reading.connection):
            copy = f"COPY ({reading.query}) TO {quote_text(str(spool))} (FORMAT parquet, COMPRESSION lz4)"
            [(rows,)] = reading.connection.execute(copy).fetchall()
        as_stored = ColumnReading(ReadAs.TEXT)  # a Parquet file has types of its own, and no readings
        columns = tuple(
            FileColumn(column.name, column.type, reading.how.columns.get(column.name, as_stored))
            for column in columns_of(reading.connection, f"({reading.query})")
        )
        self._rows[file.label] = _Rows(spool, reading.found, reading.layout, reading.formats)
        return replace(file, rows=rows, columns=columns, notes=tuple(reading.notes))

    def _settled_columns(self) -> tuple[Column, ...]:
        existing, source = self._existing, self._options.source_column
        columns = {column.name.lower(): column for column in existing.columns if existing.has_other_rows}
        columns |= {source.lower(): Column(source, TEXT)} if source else {}
        for name, found in columns_by_name(self.files).items():
            kept = existing.column(name) if existing.is_relied_on else None
            type = common_type_of([kept.type if kept else "", *(value_type(column) for _, column in found)])
            columns[name] = Column(found[0][1].name, type or TEXT)
        return tuple(columns.values())


def _legacy_encoding(options: ImportOptions) -> str | None:
    return None if (options.encoding or "utf").lower().startswith("utf") else options.encoding


def _misfit(name: str, file: StackedFile) -> str:
    """Why a file's column is unlike that of the others."""
    doubts = (note.text.partition(" stays text: ")[2] for note in file.notes if (note.column or "").lower() == name)
    column = next(column for column in file.columns if column.name.lower() == name)
    unit = f"amounts in {column.reading.unit}" if column.reading.unit else ""
    if doubt := next(filter(None, doubts), ""):
        return f"in {file.label} {doubt.removesuffix('.')}"
    return f"{file.label} has {unit or f'{Column(name, column.type).type_label} values'} in it, unlike the other files"


def _unfit(kept: Column, file: StackedFile) -> InvalidInput:
    return InvalidInput(
        f'The column "{kept.name}" is {kept.type_label}, but {_misfit(kept.name.lower(), file)}. '
        "Mend the file, or import the folder again to settle the types anew."
    )
