"""Files into Storage and out of it: as tables, or kept as they are under tags."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TypeVar

from msgspec import field
from msgspec.structs import replace

from tablemill.api.folders import import_folder, update_folder
from tablemill.api.operation import Operation
from tablemill.api.services import Services
from tablemill.api.transfers import reload_table
from tablemill.engine.mappings.inputs import input_query
from tablemill.engine.updates.linked_files import has_changed, has_new_content, place_of, source_of, stamp_of
from tablemill.engine.updates.linked_folders import as_one_upload, folder_of, has_folder_changed
from tablemill.files.stream import RowStream
from tablemill.files.writing import write_sheets
from tablemill.model.errors import HistoryAtRisk, InvalidInput, NotFound, SqlError
from tablemill.model.imports import FileSource, Note, Upload
from tablemill.model.mappings import InputMapping, Operator, Strategy, check_mappings
from tablemill.model.names import TableId
from tablemill.model.stored_files import StoredFile
from tablemill.model.tables import Table
from tablemill.model.task import Task
from tablemill.model.updates import Choice
from tablemill.model.wording import counted
from tablemill.project.atomic import replacing
from tablemill.project.disk import real_path, temporary_folder
from tablemill.project.exported_files import note_exported
from tablemill.project.exports import check_file_to_write
from tablemill.storage.catalog import Catalog
from tablemill.storage.changes import Change
from tablemill.storage.loading import Load
from tablemill.storage.parts import from_loads, rows_with_origin
from tablemill.storage.stored_files import StoredFiles

T = TypeVar("T")


class UploadFiles(Operation[list[Table]], frozen=True):
    """Creates, replaces or adds to tables from files, all or none. Files that name the same table are stacked in it,
    and so are those of a folder.

    The `notes` of each table say what the user should know about its import.
    """

    uploads: tuple[Upload, ...]

    def perform(self, project: Services, task: Task) -> list[Table]:
        return _hastily(partial(self._upload, project, task))

    def _upload(self, project: Services, task: Task, is_hasty: bool) -> list[Table]:
        tables, uploads = dict[str, Table](), _arranged(project, self.uploads, task)
        shares = Counter(upload.table_id.lower() for upload in uploads)
        if stacked := [u.table_id for u in uploads if u.options.linked and shares[u.table_id.lower()] > 1]:
            raise InvalidInput(
                f"{stacked[0]} can be linked to several files only if they have the same settings and replace its rows."
            )
        what = self.uploads[0].path.name if len(self.uploads) == 1 else counted(len(self.uploads), "file")
        with project.storage.changing(f"Upload of {what}", task) as change:
            for number, upload in enumerate(uploads):
                name, options = upload.table_id.lower(), upload.options
                if upload.is_stack:
                    tables[name] = import_folder(project, change, upload)
                    continue
                task.step(f"Importing {upload.path.name}", number, len(uploads))
                file = source_of(upload.path, project.path, options, change.next_number())
                load = Load(options.incremental or name in tables, may_change_key=not options.incremental)
                notes = tables[name].notes if name in tables else ()
                tables[name] = _load(project, change, upload, file, load, notes, is_hasty)
        return list(tables.values())


class ReloadTable(Operation[Table], frozen=True):
    """Imports a table's last file again, and each linked one that has changed. A file's rows replace its earlier rows.

    Of a folder it reads the new and changed files, and removes the rows of those that are gone.
    A table from a database is read again too: from its watermark on if it has one, unless the choice is to rebuild.
    It stops where a file that adds to a table now holds other rows altogether, unless `choice` says what to do.
    """

    table_id: str
    choice: Choice | None = None  # to keep the earlier rows is remembered for that file
    only_linked: bool = False  # leaves the last file alone too, unless it is linked and has changed
    matches: dict[str, str] = field(default_factory=dict)  # for a folder's renamed columns; they are remembered

    def perform(self, project: Services, task: Task) -> Table:
        if not self.only_linked and (table := project.storage.table(TableId.parse(self.table_id), task)).database:
            table = reload_table(project, table, table.database, self.choice, task)
            if not table.source:
                return table
        return _hastily(partial(self._reload, project, task))

    def _reload(self, project: Services, task: Task, is_hasty: bool) -> Table:
        with project.storage.changing(f"Reload of {self.table_id}", task) as change:
            table = change.catalog.get(TableId.parse(self.table_id))
            if (folder := table.folder) and self.choice is Choice.REBUILD and not table.files:
                options = replace(
                    folder.options, matches=folder.options.matches | self.matches, primary_key=table.primary_key
                )
                return import_folder(project, change, Upload(str(table.id), folder_of(folder, project.path), options))
            if folder and (folder.options.linked or not self.only_linked):
                table = update_folder(project, change, table, folder, self.matches)
            if not table.source:
                raise NotFound(f"{table.id} holds no rows from a file, so there is nothing to reload.")
            due = [
                f
                for f in table.files
                if (f.options.linked and has_changed(f, project.path)) or (f is table.source and not self.only_linked)
            ]
            for number, old in enumerate(due):
                path = place_of(old, project.path)
                task.step(f"Importing {path.name}", number, len(due))
                accumulates = self.choice is Choice.NEW_ROWS_ONLY or (old.accumulates and self.choice is None)
                file = replace(source_of(path, project.path, old.options, old.load), accumulates=accumulates)
                if accumulates and not has_new_content(old, project.path):
                    change.put(table := replace(table, files=tuple(file if f == old else f for f in table.files)))
                    continue
                upload = Upload(str(table.id), path, old.options)
                if accumulates and not table.primary_key:
                    with suppress(HistoryAtRisk):  # unless a row is gone, the file has only grown
                        load = Load(True, earlier=(old.load,), replaces_earlier=True, refuses="lost keys")
                        table = _load(project, change, upload, file, load, (), is_hasty, in_place_of=old)
                        continue
                if accumulates:
                    file, load = replace(file, load=change.next_number()), Load(True, earlier=(old.load,))
                else:
                    is_added = old.options.incremental or len(table.files) > 1
                    refuses = old.options.incremental and self.choice is None
                    load = Load(
                        True,
                        may_change_key=not is_added,
                        earlier=(old.load,),
                        replaces_earlier=True,
                        refuses="a sequel" if refuses else "nothing",
                        corrects=is_added,
                        supersedes=not is_added,
                    )
                table = _load(project, change, upload, file, load, (), is_hasty, in_place_of=old)
        return table


class LinkFile(Operation[Table], frozen=True):
    """Lets an update reload a table when the file, folder or database that it came from has changed, or no longer."""

    table_id: str
    is_linked: bool = True

    def perform(self, project: Services, task: Task) -> Table:
        description = f"{'Linking' if self.is_linked else 'Unlinking'} of {self.table_id} and its source"
        with project.storage.changing(description, task) as change:
            table = change.catalog.get(TableId.parse(self.table_id))
            if table.database:
                change.put(table := replace(table, database=replace(table.database, linked=self.is_linked)))
                return table
            if folder := table.folder:
                folder = replace(folder, options=replace(folder.options, linked=self.is_linked))
                change.put(table := replace(table, folder=folder))
                return table
            if (file := table.file) is None:
                raise NotFound(f"{table.id} holds no rows from a file, so there is no file to link.")
            if self.is_linked and not has_changed(file, project.path):
                file = replace(file, stamp=stamp_of(project.path / file.path, with_digest=True))
            file = replace(file, options=replace(file.options, linked=self.is_linked))
            earlier = (
                f if self.is_linked else replace(f, options=replace(f.options, linked=False)) for f in table.files[:-1]
            )
            change.put(table := replace(table, files=(*earlier, file)))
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

    def perform(self, project: Services, task: Task) -> int:
        options = {name: getattr(self, name) for name in self.__struct_fields__[3:]}
        check_mappings((part := InputMapping(self.table_id, self.path.name, **options),), ())
        with project.database.reading(task) as cursor, _file_to_write(project, self.path, task) as path:
            table = (catalog := Catalog(cursor)).get(TableId.parse(self.table_id))
            query, formats = input_query(part, table), project.storage.formats(table, list(catalog))
            return project.files.export(cursor, query, path, task, exact=self.exact, formats=formats)


class ExportWorkbook(Operation[int], frozen=True):
    """Writes tables to one Excel file, each on a sheet of its name. Answers with the number of rows."""

    table_ids: tuple[str, ...]
    path: Path

    def perform(self, project: Services, task: Task) -> int:
        if self.path.suffix.lower() != ".xlsx" or not self.table_ids:
            raise InvalidInput("A workbook needs at least one table, and a name that ends in .xlsx.")
        with project.database.reading(task) as cursor, _file_to_write(project, self.path, task) as path:
            catalog, queries = Catalog(cursor), []
            for table in (catalog.get(TableId.parse(id)) for id in self.table_ids):
                query = input_query(InputMapping(str(table.id), table.id.name), table)
                queries.append((table.id.name, query, project.storage.formats(table, list(catalog))))
            return write_sheets(cursor, queries, path, project.database.scratch, task)


class StoreFiles(Operation[list[StoredFile]], frozen=True):
    """Keeps files in Storage as they are, for scripts to read by their tags."""

    paths: tuple[Path, ...]
    tags: tuple[str, ...] = ()

    def perform(self, project: Services, task: Task) -> list[StoredFile]:
        with project.storage.transaction(task) as cursor:
            return [StoredFiles(cursor).put(path, self.tags) for path in self.paths]


class ExportStoredFile(Operation[StoredFile], frozen=True):
    """Writes a tagged file out of Storage."""

    file_id: int
    path: Path

    def perform(self, project: Services, task: Task) -> StoredFile:
        with project.database.reading(task) as cursor, _file_to_write(project, self.path, task) as path:
            file = StoredFiles(cursor).get(self.file_id)
            with replacing(path) as draft:
                StoredFiles(cursor).copy(file, draft)
        return file


class DeleteStoredFile(Operation[StoredFile], frozen=True):
    """Deletes a tagged file permanently; Undo cannot restore it."""

    file_id: int

    def perform(self, project: Services, task: Task) -> StoredFile:
        with project.storage.transaction(task) as cursor:
            StoredFiles(cursor).delete(file := StoredFiles(cursor).get(self.file_id))
        return file


@contextmanager
def export_target(project: Services, path: Path, task: Task) -> Iterator[Path]:
    """Yields where an export is to write: `path`, or for a preview a stand-in that is then thrown away."""
    absolute = real_path(path)
    with temporary_folder(project.database.scratch) as scratch:
        yield scratch / (path.name or absolute.name) if task.is_preview else path
    task.changes.files.append(absolute)


@contextmanager
def _file_to_write(project: Services, path: Path, task: Task) -> Iterator[Path]:
    check_file_to_write(path)
    with export_target(project, path, task) as target:
        yield target
    if not task.is_preview:
        note_exported(project.path, path)


def _arranged(project: Services, uploads: Sequence[Upload], task: Task) -> list[Upload]:
    """Files that make a table together become one upload. A folder whose rows are added becomes one for each file."""
    arranged = []
    for table_id in dict.fromkeys(upload.table_id.lower() for upload in uploads):
        first, *others = group = [upload for upload in uploads if upload.table_id.lower() == table_id]
        if first.options.incremental or any(each.options != first.options for each in others):
            arranged += [single for upload in group for single in project.files.singly(upload, task)]
        elif others:
            paths = [
                path for each in group for path in (project.files.paths(each) if each.path.is_dir() else [each.path])
            ]
            arranged.append(as_one_upload([replace(first, path=path) for path in paths]))
        else:
            arranged.append(first)
    return arranged


def read_again(project: Services, change: Change, table: Table, with_folder: bool) -> Table:
    """Corrects a table's rows from those of its files that are still as they were imported."""
    if with_folder and table.folder and not has_folder_changed(table.folder, project.path):
        table = update_folder(project, change, table, table.folder, {})
    for at, file in enumerate(table.files):
        has_rows = change.writer.count(rows_with_origin(table), from_loads([file.load]))
        read = {name.lower() for name in (*(file.reading.columns if file.reading else ()), file.options.source_column)}
        has_all_columns = len(table.files) == 1 or all(column.name.lower() in read for column in table.columns)
        if has_rows and has_all_columns and not (file.accumulates or has_new_content(file, project.path)):
            load = Load(True, earlier=(file.load,), replaces_earlier=True, corrects=True, supersedes=False)
            upload = Upload(str(table.id), place_of(file, project.path), file.options)
            table = _load(project, change, upload, file, load, (), False, in_place_of=table.files[at])
    return table


def _hastily(work: Callable[[bool], T]) -> T:
    """First with the types that the first rows of each file prove, and again if a late row is unlike those."""
    try:
        return work(True)
    except SqlError:
        return work(False)


def _load(
    project: Services,
    change: Change,
    upload: Upload,
    file: FileSource,
    load: Load,
    notes: tuple[Note, ...],
    is_hasty: bool,
    in_place_of: FileSource | None = None,
) -> Table:
    """The rows of an earlier import from the same path stay, but no reload touches them again."""
    old = change.catalog.find(table_id := TableId.parse(upload.table_id))
    options = old.with_own_matches(upload.options) if old else upload.options
    if old and load.incremental and not in_place_of and project.files.is_in_folder(upload.path, old):
        raise InvalidInput(
            f"{upload.path.name} is in the folder of {old.id}, so a reload or an update brings its rows."
        )
    others = old.files if old and load.incremental else ()
    joins_others = load.incremental and (options.incremental or not in_place_of or len(others) > 1)
    strategy: Strategy = "keep_last" if options.keep_last else "upsert"
    load = dataclasses.replace(load, primary_key=options.primary_key, strategy=strategy, number=file.load)
    upload = replace(upload, options=replace(options, incremental=joins_others), is_reload=in_place_of is not None)
    with (
        project.files.reading(upload, old, change.catalog, change.task, is_hasty) as reading,
        change.task.watching(reading.connection),
    ):
        file = replace(file, options=options.with_picks_of(reading.found), reading=reading.how_all)
        *earlier, last = (
            [file if f == in_place_of else f for f in others]
            if in_place_of
            else [*(f for f in others if f.path != file.path), file]
        )
        files = (*earlier, replace(last, reading=reading.how_all))  # the next file is read by the last one's
        load = dataclasses.replace(load, untyped=old.reading.empty_columns if old and old.reading else ())
        change.cursor.register("upload", RowStream(reading.connection, reading.query))
        try:
            return change.load(
                table_id, "upload", load, files=files, notes=(*notes, *reading.notes), formats=reading.formats
            )
        except InvalidInput as error:  # a column that stayed text is the usual reason why rows do not fit their table
            reasons = [note.text for note in reading.notes if note.column and f'"{note.column}"' in str(error)]
            raise type(error)(" ".join([f"{upload.path.name}: {error}", *reasons])) from error
