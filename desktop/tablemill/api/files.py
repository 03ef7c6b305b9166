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
from tablemill.model.imports import FileKind, ImportOptions, Upload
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

    def sheets(self, path: Path) -> list[str]:
        """The names of a workbook's sheets. Any other file has none."""
        from tablemill.files.reading import list_sheets

        return list_sheets(path) if FileKind.of(path.name) is FileKind.WORKBOOK else []

    def preview(
        self, path: Path, options: ImportOptions, into: Table | None = None, task: Task | None = None
    ) -> FilePreview:
        """The first rows of a file. `into` is the table that they would go to, if it exists."""
        with self.reading(path, options, into, task or Task()) as (connection, query, found, notes), explained():
            columns = columns_of(connection, f"({query})")
            cells = ", ".join(f"left({quote_name(column.name)}::VARCHAR, 200)" for column in columns)
            rows = connection.execute(f"SELECT {cells} FROM ({query}) LIMIT {PREVIEW_ROWS}").fetchall()
        return FilePreview(columns, rows, found, notes)

    def reading(
        self, path: Path, options: ImportOptions, into: Table | None, task: Task, is_hasty: bool = False
    ) -> AbstractContextManager["Reading"]:
        """Opens a file as a query. Rows that join a table keep their spelling in its text columns: 1.50 stays 1.50."""
        from tablemill.files.reading import read_file  # chardet and calamine load only for an import

        if self._stays_text(path, options, into):
            options = replace(options, as_text=True)
        columns = into.columns if into and options.incremental else ()
        text_columns = [column.name for column in columns if column.kind is Kind.TEXT]
        return read_file(path, options, self._scratch, task, text_columns, is_hasty)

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
