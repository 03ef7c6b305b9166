"""Looks into users' files without importing them, and at the files that tables came from."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from os.path import normpath
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tablemill.engine.updates.linked_files import has_changed
from tablemill.engine.updates.linked_folders import (
    as_one_upload,
    folder_and_options,
    has_folder_changed,
    list_folder,
    pattern_for,
)
from tablemill.files.writing import write_file
from tablemill.model.errors import InvalidInput, TablemillError
from tablemill.model.folders import natural_order
from tablemill.model.formats import Formats
from tablemill.model.imports import ALL_SHEETS, FileKind, FileStamp, ImportOptions, RawRows, Upload
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column, ColumnKind, FilePreview, Table, TextRow
from tablemill.model.task import Task
from tablemill.project.disk import real_path
from tablemill.project.exported_files import note_exported
from tablemill.project.folder import ProjectFolder
from tablemill.storage.catalog import columns_of
from tablemill.storage.database import Cursor, Database
from tablemill.storage.failures import explained

if TYPE_CHECKING:
    from tablemill.files.reading import Reading
    from tablemill.files.stacking import Existing, Stack

PREVIEW_ROWS = 100
_MOST_COMPARED = 12
_ALIKE = 0.6  # the share of their columns that files of one shape have in common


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
        if upload.is_stack:
            return self._preview_stack(upload, tables, task or Task())
        with self.reading(upload, into, tables, task or Task()) as reading, explained():
            columns = columns_of(reading.connection, f"({reading.query})")
            rows = _first_rows(reading.connection, reading.query, columns, PREVIEW_ROWS)
        return FilePreview(columns, rows, reading.found, reading.notes, reading.layout, reading.formats)

    def raw_rows(self, upload: Upload, into: Table | None, tables: Iterable[Table], task: Task) -> RawRows:
        """The rows of a text file or a sheet as they stand there. The first file stands for a folder."""
        from tablemill.files.precedent import Precedent
        from tablemill.files.reading import raw_rows

        path, options, precedent = upload.path, upload.options, Precedent.of(upload, into, tables)
        if upload.is_stack:
            from tablemill.files.stacking import settings_for, stacked_sheets

            path = self.paths(upload)[0]
            sheet = stacked_sheets(path, options, self._scratch, task)[0]
            options, precedent = settings_for(path.name, sheet, options, precedent.project_encodings, {})
        return raw_rows(path, options, self._scratch, task, precedent)

    def paths(self, upload: Upload) -> list[Path]:
        """The files that an upload reads, in order."""
        folder, options = folder_and_options(upload)
        return [folder / name for name in list_folder(folder, options, self._folder.path).names]

    def singly(self, upload: Upload, task: Task) -> list[Upload]:
        """An upload for each file of a folder, and for each sheet that is not empty where all are stacked."""
        if not upload.is_stack:
            return [upload]
        from tablemill.files.stacking import stacked_sheets

        options = replace(upload.options, pattern="", subfolders=False, files=())
        is_split = options.sheet == ALL_SHEETS
        uploads = (
            Upload(upload.table_id, path, replace(options, sheet=sheet) if is_split else options)
            for path in self.paths(upload)
            for sheet in stacked_sheets(path, options, self._scratch, task)
        )
        return [
            each
            for each in uploads
            if not (is_split and each.options.sheet) or self.raw_rows(each, None, (), task).rows
        ]

    def has_brought(self, upload: Upload, table: Table) -> bool:
        """Whether a file of the upload is one that the table has rows from, or lies in its folder. It reads nothing."""

        def places(path: Path, options: ImportOptions) -> list[Path]:
            return [Path(normpath(path / name)) for name in options.files or ("",)]

        sources = filter(None, (table.folder, *table.files))
        known = [p for s in sources for p in places(Path(s.project or self._folder.path, s.path), s.options)]
        return any(
            a.is_relative_to(b) or b.is_relative_to(a) for a in places(upload.path, upload.options) for b in known
        )

    def is_in_folder(self, path: Path, table: Table) -> bool:
        """Whether a reload of the table's folder would read that file."""
        with suppress(TablemillError, OSError):
            if table.folder and (source := self.source_of(table)):
                return any(real_path(each) == real_path(path) for each in self.paths(source))
        return False

    def as_folder(self, uploads: Sequence[Upload]) -> Upload:
        """Files as one upload, in name order. Where a pattern picks just these, it will find later ones too."""
        upload = as_one_upload(sorted(uploads, key=lambda each: natural_order(each.path.as_posix())))
        pattern = pattern_for(upload.path, list(upload.options.files), self._folder.path)
        return (
            upload if pattern is None else replace(upload, options=replace(upload.options, files=(), pattern=pattern))
        )

    def have_one_shape(self, paths: Sequence[Path], tables: Sequence[Table], task: Task) -> bool:
        """Whether each file has the first one's columns, but for a few. It looks at no more than a year of them."""
        first: set[str] = set()
        for path in paths[:_MOST_COMPARED]:
            try:
                with self.reading(Upload("", path), None, tables, task, is_hasty=True) as reading:
                    names = {column.name.lower() for column in columns_of(reading.connection, f"({reading.query})")}
            except (InvalidInput, OSError):
                continue  # the dialog will say what is wrong with it
            first = first or names
            if len(first & names) < _ALIKE * max(len(first), len(names)):
                return False
        return bool(first)

    def stack(
        self,
        folder: Path,
        stamps: Mapping[str, FileStamp],
        options: ImportOptions,
        existing: "Existing",
        tables: Iterable[Table],
        task: Task,
    ) -> AbstractContextManager["Stack"]:
        """Opens files as one table. `tables` are all the project's, whose encodings may help to read them."""
        from tablemill.files.precedent import Precedent
        from tablemill.files.stacking import read_stack

        if self._folder.text_uploads and not options.types:
            options = replace(options, as_text=True)
        encodings = Precedent.of(Upload("", folder), None, tables).project_encodings
        return read_stack(folder, stamps, options, existing, encodings, self._scratch, task)

    @contextmanager
    def reading(
        self, upload: Upload, into: Table | None, tables: Iterable[Table], task: Task, is_hasty: bool = False
    ) -> Iterator["Reading"]:
        """Opens a file as a query, which reads its columns as the earlier files of `into` were read."""
        from tablemill.files.precedent import Precedent
        from tablemill.files.reading import read_file  # chardet and calamine load only for an import
        from tablemill.files.settling import check_added_names

        path, options = upload.path, into.with_own_matches(upload.options) if into else upload.options
        if self._stays_text(path, options, into):
            options = replace(options, as_text=True)
        added_to = into if options.incremental else None
        for source in filter(None, (*reversed(added_to.files), added_to.folder) if added_to else ()):
            options = replace(options, matches=source.options.matches | options.matches)
        with read_file(path, options, self._scratch, task, Precedent.of(upload, into, tables), is_hasty) as reading:
            if added_to:
                check_added_names(path.name, reading.connection.sql(reading.query).columns, added_to, options)
            yield reading

    def source_of(self, table: Table) -> Upload | None:
        """The table's folder, or else the last import into it, with its settings."""
        if (source := table.source) is None:
            return None
        path, options = Path(normpath(Path(source.project or self._folder.path, source.path))), source.options
        if table.folder:
            options = replace(options, primary_key=table.primary_key)
        if len(options.files) == 1:  # a workbook whose sheets are stacked
            path, options = path / options.files[0], replace(options, files=())
        return Upload(str(table.id), path, options)

    def changed(self, tables: Iterable[Table]) -> list[Table]:
        """The tables of which a linked file or folder has changed."""
        project = self._folder.path
        return [
            table
            for table in tables
            if any(file.options.linked and has_changed(file, project) for file in table.files)
            or (table.folder and table.folder.options.linked and has_folder_changed(table.folder, project))
        ]

    def export(
        self, cursor: Cursor, query: str, path: Path, task: Task, *, exact: bool = False, formats: Formats | None = None
    ) -> int:
        """Writes the rows of any DuckDB query, such as those that a grid shows, and returns their number."""
        rows = write_file(cursor, query, path, self._scratch, task, exact, formats)
        if not task.is_preview:
            note_exported(self._folder.path, path)
        return rows

    def _preview_stack(self, upload: Upload, tables: Iterable[Table], task: Task) -> FilePreview:
        """It shows a few rows of each file, so that the user sees whether they line up."""
        from tablemill.files.stacking import Existing

        folder, options = folder_and_options(upload)
        stamps = dict.fromkeys(list_folder(folder, options, self._folder.path).names, FileStamp(0, 0))
        with self.stack(folder, stamps, options, Existing(), tables, task) as stack, explained():
            shown, each = stack.files[:PREVIEW_ROWS], max(2, PREVIEW_ROWS // len(stack.files))
            rows = [
                row for file in shown for row in _first_rows(stack.connection, stack.query(file), stack.columns, each)
            ]
            found, layout = stack.first_found()
            return FilePreview(stack.columns, rows, found, stack.notes(), layout, stack.formats(), tuple(stack.files))

    def _stays_text(self, path: Path, options: ImportOptions, old: Table | None) -> bool:
        """A project from Keboola or Bizzflow keeps uploads as text, unless a type was chosen or the table has types."""
        is_untyped = FileKind.of(path.name) in (FileKind.TEXT, FileKind.WORKBOOK) and not options.types
        was_text = old is None or all(column.kind is ColumnKind.TEXT for column in old.columns)
        return is_untyped and was_text and self._folder.text_uploads


def _first_rows(cursor: Cursor, query: str, columns: Sequence[Column], count: int) -> list[TextRow]:
    cells = ", ".join(f"left({quote_name(column.name)}::VARCHAR, 200)" for column in columns)
    return cursor.execute(f"SELECT {cells} FROM ({query}) LIMIT {count}").fetchall()
