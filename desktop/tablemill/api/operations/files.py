"""Files into Storage and out of it: as tables, or kept as they are under tags."""

import errno
import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tablemill.api.operation import Operation
from tablemill.api.parts import ProjectParts
from tablemill.engine.mappings.inputs import input_query
from tablemill.engine.updates.linked_files import stamp_of
from tablemill.files.stream import RowStream
from tablemill.model.errors import InvalidInput, NotFound, SqlError
from tablemill.model.imports import FileSource, Upload
from tablemill.model.mappings import InputMapping, Operator, Strategy, check_mappings
from tablemill.model.names import TableId
from tablemill.model.stored_files import StoredFile
from tablemill.model.tables import Table
from tablemill.model.task import Task
from tablemill.model.wording import counted
from tablemill.project.atomic import replacing
from tablemill.storage.catalog import Catalog
from tablemill.storage.changes import Change
from tablemill.storage.loading import Load
from tablemill.storage.stored_files import StoredFiles

if TYPE_CHECKING:
    from tablemill.files.reading import Reading


class UploadFiles(Operation[list[Table]], frozen=True):
    """Creates, replaces or adds to tables from files, all or none. Files that name the same table are stacked in it.

    The `notes` of each table say what the user should know about its import.
    """

    uploads: tuple[Upload, ...]

    def perform(self, project: ProjectParts, task: Task) -> list[Table]:
        try:
            return self._upload(project, task, is_hasty=True)
        except SqlError:  # a late row of a large file is unlike its first ones
            return self._upload(project, task, is_hasty=False)

    def _upload(self, project: ProjectParts, task: Task, is_hasty: bool) -> list[Table]:
        tables, uploads = dict[str, Table](), self.uploads
        shares = Counter(upload.table_id.lower() for upload in uploads)
        if stacked := [u.table_id for u in uploads if u.options.linked and shares[u.table_id.lower()] > 1]:
            raise InvalidInput(f"{stacked[0]} is made of several files, and only a table from one file can be linked.")
        what = uploads[0].path.name if len(uploads) == 1 else counted(len(uploads), "file")
        with project.storage.changing(f"Upload of {what}", task) as change:
            for number, upload in enumerate(uploads):
                name, path, options = upload.table_id.lower(), upload.path, upload.options
                if earlier := tables.get(name):
                    upload = replace(upload, options=replace(options, incremental=True))
                task.step(f"Reading {path.name}", 2 * number, 2 * len(uploads))
                stamp = stamp_of(path, options.linked) if path.is_file() else None
                old = change.catalog.find(TableId.parse(upload.table_id))
                with project.files.reading(path, upload.options, old, task, is_hasty) as reading:
                    task.step(f"Importing {path.name}", 2 * number + 1, 2 * len(uploads))
                    file = FileSource(_relative(path, project.path), options, stamp) if shares[name] == 1 else None
                    notes = (*(earlier.notes if earlier else ()), *reading.notes)
                    with task.watching(reading.connection):
                        tables[name] = _load(change, upload, reading, file=file, notes=notes)
        return list(tables.values())


class ReloadTable(Operation[Table], frozen=True):
    """Imports a table's file again, with the same settings."""

    table_id: str

    def perform(self, project: ProjectParts, task: Task) -> Table:
        if not (upload := project.files.source_of(project.storage.table(TableId.parse(self.table_id), task))):
            raise NotFound(f"{self.table_id} was not last loaded from one file, so there is nothing to reload.")
        return UploadFiles((upload,)).perform(project, task)[0]


class LinkFile(Operation[Table], frozen=True):
    """Lets an update reload a table when the file that it came from has changed, or no longer."""

    table_id: str
    is_linked: bool = True

    def perform(self, project: ProjectParts, task: Task) -> Table:
        description = f"{'Linking' if self.is_linked else 'Unlinking'} of {self.table_id} and its file"
        with project.storage.changing(description, task) as change:
            table = change.catalog.get(TableId.parse(self.table_id))
            if (file := table.file) is None:
                raise NotFound(f"{table.id} was not last loaded from one file, so there is no file to link.")
            if self.is_linked and not project.files.has_changed(table):
                file = replace(file, stamp=stamp_of(project.path / file.path, with_digest=True))
            file = replace(file, options=replace(file.options, linked=self.is_linked))
            change.put(table := replace(table, file=file))
        return table


class ExportTable(Operation[int], frozen=True):
    """Writes a table, or some of its rows and columns, to a file. Answers with the number of rows."""

    table_id: str
    path: Path  # its extension names the format: .csv, .xlsx, .parquet or .jsonl
    exact: bool = False  # writes CSV values as they are stored, even those that look like formulas
    columns: tuple[str, ...] = ()  # this and the rest are as in an input mapping
    where_column: str = ""
    where_operator: Operator = "eq"
    where_values: tuple[str, ...] = ()
    changed_since: str = ""
    limit: int = 0

    def perform(self, project: ProjectParts, task: Task) -> int:
        options = {name: getattr(self, name) for name in self.__struct_fields__[3:]}
        check_mappings((part := InputMapping(self.table_id, self.path.name, **options),), ())
        with project.database.reading(task) as cursor, _file_to_write(project, self.path, task) as path:
            query = input_query(part, Catalog(cursor).get(TableId.parse(self.table_id)))
            return project.files.export(cursor, query, path, task, exact=self.exact)


class StoreFiles(Operation[list[StoredFile]], frozen=True):
    """Keeps files in Storage as they are, for scripts to read by their tags."""

    paths: tuple[Path, ...]
    tags: tuple[str, ...] = ()

    def perform(self, project: ProjectParts, task: Task) -> list[StoredFile]:
        with project.storage.transaction(task) as cursor:
            return [StoredFiles(cursor).put(path, self.tags) for path in self.paths]


class ExportStoredFile(Operation[StoredFile], frozen=True):
    """Writes a tagged file out of Storage."""

    file_id: int
    path: Path

    def perform(self, project: ProjectParts, task: Task) -> StoredFile:
        with project.database.reading(task) as cursor, _file_to_write(project, self.path, task) as path:
            file = StoredFiles(cursor).get(self.file_id)
            with replacing(path) as draft:
                StoredFiles(cursor).copy(file, draft)
        return file


class DeleteStoredFile(Operation[StoredFile], frozen=True):
    """Deletes a tagged file permanently; Undo cannot restore it."""

    file_id: int

    def perform(self, project: ProjectParts, task: Task) -> StoredFile:
        with project.storage.transaction(task) as cursor:
            StoredFiles(cursor).delete(file := StoredFiles(cursor).get(self.file_id))
        return file


@contextmanager
def export_target(project: ProjectParts, path: Path, task: Task) -> Iterator[Path]:
    """Yields where an export is to write: `path`, or for a preview a stand-in that is then thrown away."""
    absolute = Path(os.path.realpath(path))
    with TemporaryDirectory(dir=project.database.scratch) as scratch:
        yield Path(scratch, path.name or absolute.name) if task.is_preview else path
    task.changes.files.append(absolute)


@contextmanager
def _file_to_write(project: ProjectParts, path: Path, task: Task) -> Iterator[Path]:
    if not path.parent.is_dir():
        raise NotFound(f"There is no folder {path.parent} to write {path.name} in.")
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    with export_target(project, path, task) as target:
        yield target


def _relative(path: Path, folder: Path) -> str:
    path = path.resolve()
    return Path(os.path.relpath(path, folder) if path.drive == folder.drive else path).as_posix()


def _load(change: Change, upload: Upload, reading: "Reading", **facts: object) -> Table:
    options = upload.options
    strategy: Strategy = "keep_last" if options.keep_last else "upsert"
    load = Load(options.incremental, options.primary_key, strategy, may_change_key=not options.incremental)
    change.cursor.register("upload", RowStream(reading.connection, reading.query))
    try:
        return change.load(TableId.parse(upload.table_id), "upload", load, **facts)
    except InvalidInput as error:  # a column that stayed text is the usual reason why rows do not fit their table
        reasons = [note.text for note in reading.notes if note.column and f'"{note.column}"' in str(error)]
        raise InvalidInput(" ".join([str(error), *reasons])) from error
