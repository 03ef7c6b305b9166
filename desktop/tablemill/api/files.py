"""Looks into users' files without importing them, and at the files that tables came from."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from os.path import normpath
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tablemill.engine.updates.linked_files import has_changed
from tablemill.files.writing import write_file
from tablemill.model.formats import Formats
from tablemill.model.imports import FileKind, ImportOptions, RawRows, Upload
from tablemill.model.quoting import quote_name
from tablemill.model.tables import FilePreview, Kind, Table
from tablemill.model.task import Task
from tablemill.project.folder import ProjectFolder
from tablemill.storage.catalog import columns_of
from tablemill.storage.database import Cursor, Database
from tablemill.storage.failures import explained

if TYPE_CHECKING:
    from tablemill.files.reading import Reading

PREVIEW_ROWS = 100


class Files:
    def __init__(self, folder: ProjectFolder, database: Database) -> None:
        self._folder, self._scratch = folder, database.scratch

    def sheets(self, path: Path, task: Task | None = None) -> list[str]:
        """The sheets of a workbook, the tables of a web page, or the lists of a JSON document."""
        from tablemill.files.reading import list_sheets

        return list_sheets(path, self._scratch, task or Task())

    def preview(
        self, upload: Upload, into: Table | None = None, tables: Iterable[Table] = (), task: Task | None = None
    ) -> FilePreview:
        """The first rows of a file. `into` is the table that they would go to, and `tables` are all the project's."""
        with self.reading(upload, into, tables, task or Task()) as reading, explained():
            columns = columns_of(reading.connection, f"({reading.query})")
            cells = ", ".join(f"left({quote_name(column.name)}::VARCHAR, 200)" for column in columns)
            rows = reading.connection.execute(f"SELECT {cells} FROM ({reading.query}) LIMIT {PREVIEW_ROWS}").fetchall()
        return FilePreview(columns, rows, reading.found, reading.notes, reading.layout, reading.formats)

    def raw_rows(self, upload: Upload, into: Table | None, tables: Iterable[Table], task: Task) -> RawRows:
        """The rows of a text file or a sheet as they stand there."""
        from tablemill.files.precedent import Precedent
        from tablemill.files.reading import raw_rows

        return raw_rows(upload.path, upload.options, self._scratch, task, Precedent.of(upload, into, tables))

    def reading(
        self, upload: Upload, into: Table | None, tables: Iterable[Table], task: Task, is_hasty: bool = False
    ) -> AbstractContextManager["Reading"]:
        """Opens a file as a query, which reads its columns as the earlier files of `into` were read."""
        from tablemill.files.precedent import Precedent
        from tablemill.files.reading import read_file  # chardet and calamine load only for an import

        path, options = upload.path, upload.options
        if self._stays_text(path, options, into):
            options = replace(options, as_text=True)
        return read_file(path, options, self._scratch, task, Precedent.of(upload, into, tables), is_hasty)

    def source_of(self, table: Table) -> Upload | None:
        """The last import into the table, with its settings."""
        file, folder = table.file, self._folder.path
        return (
            Upload(str(table.id), Path(normpath(Path(file.project or folder, file.path))), file.options)
            if file
            else None
        )

    def has_changed(self, table: Table) -> bool:
        """Whether the table's last file differs from what was imported."""
        return table.file is not None and has_changed(table.file, self._folder.path)

    def changed(self, tables: Iterable[Table]) -> list[Table]:
        """The tables of which a linked file has changed."""
        folder = self._folder.path
        return [table for table in tables if any(f.options.linked and has_changed(f, folder) for f in table.files)]

    def export(
        self, cursor: Cursor, query: str, path: Path, task: Task, *, exact: bool = False, formats: Formats | None = None
    ) -> int:
        """Writes the rows of any DuckDB query, such as those that a grid shows, and returns their number."""
        return write_file(cursor, query, path, self._scratch, task, exact, formats)

    def _stays_text(self, path: Path, options: ImportOptions, old: Table | None) -> bool:
        """A project from Keboola or Bizzflow keeps uploads as text, unless a type was chosen or the table has types."""
        is_untyped = FileKind.of(path.name) in (FileKind.TEXT, FileKind.WORKBOOK) and not options.types
        was_text = old is None or all(column.kind is Kind.TEXT for column in old.columns)
        return is_untyped and was_text and self._folder.text_uploads
