"""Files into Storage, and tables out to files."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from tablemill.api.storage import storage_change
from tablemill.engine.mappings.inputs import input_query
from tablemill.engine.updates.linked_files import has_changed, stamp_of
from tablemill.files.stream import RowStream
from tablemill.files.writing import write_file
from tablemill.model.errors import InvalidInput, NotFound, SqlError
from tablemill.model.imports import FileKind, FileSource, ImportOptions, Note
from tablemill.model.mappings import InputMapping, Strategy, check_mappings
from tablemill.model.names import TableId
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column, Kind, Table, TextRow
from tablemill.model.task import Task
from tablemill.model.wording import counted
from tablemill.project.folder import ProjectFolder
from tablemill.storage.catalog import Catalog, columns_of
from tablemill.storage.changes import Change
from tablemill.storage.database import Cursor, Database
from tablemill.storage.failures import explained
from tablemill.storage.loading import Load

if TYPE_CHECKING:
    from tablemill.files.reading import Reading

PREVIEW_ROWS = 100


class Upload(NamedTuple):
    table_id: TableId
    path: Path
    options: ImportOptions = ImportOptions()


class FilePreview(NamedTuple):
    """What an import would give. The types rest on every row, not only on those shown."""

    columns: tuple[Column, ...]
    rows: list[TextRow]
    found: ImportOptions  # the options, with what was left open filled in
    notes: list[Note]


class Files:
    def __init__(self, database: Database, scratch: Path) -> None:
        self._database = database
        self._scratch = scratch

    def sheets(self, path: Path) -> list[str]:
        """Empty for a file that is no workbook."""
        from tablemill.files.reading import list_sheets

        return list_sheets(path) if FileKind.of(path.name) is FileKind.WORKBOOK else []

    def preview(
        self, path: Path, options: ImportOptions, into: Table | None = None, task: Task | None = None
    ) -> FilePreview:
        """`into` is the table that the rows would go to, if it exists."""
        with self._reading(path, options, into, task or Task()) as (connection, query, found, notes), explained():
            columns = columns_of(connection, f"({query})")
            cells = ", ".join(f"left({quote_name(column.name)}::VARCHAR, 200)" for column in columns)
            rows = connection.execute(f"SELECT {cells} FROM ({query}) LIMIT {PREVIEW_ROWS}").fetchall()
        return FilePreview(columns, rows, found, notes)

    def upload(
        self,
        table_id: TableId,
        path: Path,
        *,
        as_text: bool = False,
        options: ImportOptions | None = None,
        task: Task | None = None,
    ) -> Table:
        """Creates or replaces the table, and its bucket. The table's `notes` say what the user should know."""
        options = options or ImportOptions()
        return self.upload_all([Upload(table_id, path, replace(options, as_text=as_text or options.as_text))], task)[0]

    def upload_all(self, uploads: Sequence[Upload], task: Task | None = None) -> list[Table]:
        """Imports all the files or none, as one change. Files that name the same table are stacked in it."""
        try:
            return self._upload_all(uploads, task or Task(), is_hasty=True)
        except SqlError:  # a late row of a large file is unlike its first ones
            return self._upload_all(uploads, task or Task(), is_hasty=False)

    def source_of(self, table: Table) -> Upload | None:
        """The import that made the table, with its settings."""
        file = table.file
        return Upload(table.id, (self._database.folder / file.path).resolve(), file.options) if file else None

    def reload(self, table_id: TableId, task: Task | None = None) -> Table:
        with self._database.reading(task or Task()) as cursor:
            upload = self.source_of(Catalog(cursor).get(table_id))
        if upload is None:
            raise NotFound(f"{table_id} was not last loaded from one file, so there is nothing to reload.")
        return self.upload_all([upload], task)[0]

    def link(self, table_id: TableId, is_linked: bool = True, task: Task | None = None) -> Table:
        """An update reloads a table whose linked file has changed."""
        description = f"{'Linking' if is_linked else 'Unlinking'} of {table_id} and its file"
        with storage_change(self._database, description, task) as change:
            table = change.catalog.get(table_id)
            if (file := table.file) is None:
                raise NotFound(f"{table.id} was not last loaded from one file, so there is no file to link.")
            if is_linked and not has_changed(file, self._database.folder):
                file = replace(file, stamp=stamp_of(self._database.folder / file.path, with_digest=True))
            change.put(table := replace(table, file=replace(file, options=replace(file.options, linked=is_linked))))
        return table

    def has_changed(self, table: Table) -> bool:
        """Whether the table's file differs from what was imported."""
        return table.file is not None and has_changed(table.file, self._database.folder)

    def changed(self, tables: Iterable[Table]) -> list[Table]:
        """Those whose linked file has changed."""
        return [table for table in tables if table.file and table.file.options.linked and self.has_changed(table)]

    def download(self, table_id: TableId, path: Path, task: Task | None = None, *, exact: bool = False) -> Table:
        """The format is the one that the extension names. `exact` writes CSV values as they are stored."""
        task = task or Task()
        with self._database.reading(task) as cursor:
            table = Catalog(cursor).get(table_id)
            self.export(cursor, input_query(InputMapping(str(table_id), table_id.name), table), path, task, exact=exact)
        return table

    def download_part(self, part: InputMapping, path: Path, task: Task | None = None, *, exact: bool = False) -> int:
        """Writes what an input mapping would stage, and returns the number of rows."""
        task = task or Task()
        check_mappings((part,), ())
        with self._database.reading(task) as cursor:
            query = input_query(part, Catalog(cursor).get(TableId.parse(part.source)))
            return self.export(cursor, query, path, task, exact=exact)

    def export(self, cursor: Cursor, query: str, path: Path, task: Task | None = None, *, exact: bool = False) -> int:
        """Writes the rows of any DuckDB query, and returns their number."""
        return write_file(cursor, query, path, self._scratch, task or Task(), exact)

    def _upload_all(self, uploads: Sequence[Upload], task: Task, is_hasty: bool) -> list[Table]:
        tables = dict[str, Table]()
        shares = Counter(str(upload.table_id).lower() for upload in uploads)
        if stacked := [u.table_id for u in uploads if u.options.linked and shares[str(u.table_id).lower()] > 1]:
            raise InvalidInput(f"{stacked[0]} is made of several files, and only a table from one file can be linked.")
        what = uploads[0].path.name if len(uploads) == 1 else counted(len(uploads), "file")
        with storage_change(self._database, f"Upload of {what}", task) as change:
            for number, upload in enumerate(uploads):
                name = str(upload.table_id).lower()
                if earlier := tables.get(name):
                    upload = upload._replace(options=replace(upload.options, incremental=True))
                task.step(f"Reading {upload.path.name}", 2 * number, 2 * len(uploads))
                stamp = stamp_of(upload.path, upload.options.linked) if upload.path.is_file() else None
                old = change.catalog.find(upload.table_id)
                with self._reading(upload.path, upload.options, old, task, is_hasty) as reading:
                    task.step(f"Importing {upload.path.name}", 2 * number + 1, 2 * len(uploads))
                    file = FileSource(self._relative(upload.path), upload.options, stamp) if shares[name] == 1 else None
                    notes = (*(earlier.notes if earlier else ()), *reading.notes)
                    with task.watching(reading.connection):
                        tables[name] = _load(change, upload, reading, file=file, notes=notes)
        return list(tables.values())

    def _reading(
        self, path: Path, options: ImportOptions, old: Table | None, task: Task, is_hasty: bool = False
    ) -> AbstractContextManager["Reading"]:
        """Rows that join a table keep their spelling in its text columns: 1.50 must not arrive as 1.5."""
        from tablemill.files.reading import read_file  # chardet and calamine load only for an import

        if self._stays_text(path, options, old):
            options = replace(options, as_text=True)
        columns = old.columns if old and options.incremental else ()
        text_columns = [column.name for column in columns if column.kind is Kind.TEXT]
        return read_file(path, options, self._scratch, task, text_columns, is_hasty)

    def _stays_text(self, path: Path, options: ImportOptions, old: Table | None) -> bool:
        """As in Keboola and Bizzflow, for a project from there, unless a type was chosen or the table has types."""
        is_untyped = FileKind.of(path.name) in (FileKind.TEXT, FileKind.WORKBOOK) and not options.types
        was_text = old is None or all(column.kind is Kind.TEXT for column in old.columns)
        return is_untyped and was_text and ProjectFolder(self._database.folder).text_uploads

    def _relative(self, path: Path) -> str:
        folder, path = self._database.folder, path.resolve()
        return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()


def _load(change: Change, upload: Upload, reading: "Reading", **facts: object) -> Table:
    options = upload.options
    strategy: Strategy = "keep_last" if options.keep_last else "upsert"
    load = Load(options.incremental, options.primary_key, strategy, may_change_key=not options.incremental)
    change.cursor.register("upload", RowStream(reading.connection, reading.query))
    try:
        return change.load(upload.table_id, "upload", load, **facts)
    except InvalidInput as error:  # a column that stayed text is the usual reason why rows do not fit their table
        reasons = [note.text for note in reading.notes if note.column and f'"{note.column}"' in str(error)]
        raise InvalidInput(" ".join([str(error), *reasons])) from error
