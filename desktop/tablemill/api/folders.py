"""Stacks the files of a folder in a table, and brings that table up to date with them."""

import dataclasses
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tablemill.api.services import Services
from tablemill.engine.updates.linked_files import has_same_content, source_of, stamp_of
from tablemill.engine.updates.linked_folders import folder_and_options, folder_of, list_folder
from tablemill.files.stream import RowStream
from tablemill.model.errors import InvalidInput, NotFound, SqlError
from tablemill.model.folders import FolderSource, StackedFile, some_named
from tablemill.model.imports import ImportOptions, Note, Upload
from tablemill.model.mappings import Strategy
from tablemill.model.names import TableId
from tablemill.model.tables import Table, column_changes
from tablemill.storage.changes import Change
from tablemill.storage.failures import explained
from tablemill.storage.loading import Load
from tablemill.storage.parts import rows_of

if TYPE_CHECKING:
    from tablemill.files.stacking import Stack

# Rows stand in the order of their loads. Those of a folder's files are numbered below zero, where no other load is,
# and far apart, so that a new file finds a number between its neighbours.
_FIRST_LOAD, _FILE_GAP = -(2**61), 2**40
_MOST_SHEETS = 2**16  # they take the numbers that follow their file's


def import_folder(project: Services, change: Change, upload: Upload) -> Table:
    """Creates or replaces the table, and settles its columns and types anew."""
    folder, options = folder_and_options(upload)
    for name in options.files:
        (folder / name).stat()  # one that the user has just named must be there
    return _stack(project, change, TableId.parse(upload.table_id), folder, options, None)


def update_folder(
    project: Services, change: Change, table: Table, source: FolderSource, matches: dict[str, str]
) -> Table:
    """Reads the new and changed files, and removes the rows of those that are gone."""
    options = replace(source.options, matches=source.options.matches | matches, primary_key=table.primary_key)
    return _stack(project, change, table.id, folder_of(source, project.path), options, table)


def _stack(
    project: Services, change: Change, table_id: TableId, folder: Path, options: ImportOptions, old: Table | None
) -> Table:
    """`old` is the table to update. Without it, whatever table has the id is replaced."""
    from tablemill.files.stacking import Existing  # the readers of files load only for an import

    listing = list_folder(folder, options, project.path)
    before = old.folder if old and old.folder else FolderSource("", options)
    known = {name: stamp for name, stamp in before.stamps.items() if has_same_content(stamp, folder / name)}
    stamps = {name: known.get(name) or stamp_of(folder / name, with_digest=True) for name in listing.names}
    kept_loads = _file_loads(listing.names, {file.name: file.load for file in reversed(before.files)})
    loads, existing = kept_loads or _file_loads(listing.names, {}) or {}, Existing()
    if old:
        is_intact = kept_loads and (before.cleared_in, before.options.primary_key) == (old.cleared_in, old.primary_key)
        unread = known.keys() - (_overridden_files(old, before) if known != before.stamps else set())
        unchanged = tuple(file for file in before.files if is_intact and file.name in unread)
        has_other_rows = any(part.last_load >= 0 for part in (*old.parts, *old.overridden) if part.rows)
        readers = project.storage.users_of(
            change.catalog.with_aliases(old), project.transformations.listing().documents
        )
        is_relied_on = has_other_rows or bool(readers)
        existing = Existing(old.columns, before.reading, unchanged, is_relied_on, has_other_rows)
    with project.files.stack(folder, stamps, options, existing, change.catalog, change.task) as stack:
        by_name = groupby(stack.files, lambda file: file.name)
        stacked = [replace(each, load=loads[name] + at) for name, sheets in by_name for at, each in enumerate(sheets)]
        table = _load_files(change, table_id, stack, stacked, options, old)
        notes, reading = [*map(Note, column_changes(old, table) if old else ()), *stack.notes()], stack.reading()
    if listing.exported:
        notes.insert(0, Note(f"Passed over, because this project exported it: {some_named(listing.exported)}."))
    place, options = source_of(folder, project.path, options, 0), replace(options, primary_key=table.primary_key)
    source = FolderSource(place.path, options, place.project, tuple(stacked), reading, table.cleared_in)
    if old and table == old and source == old.folder:
        return old
    change.put(table := replace(table, folder=source, notes=tuple(notes)))
    return table


def _load_files(
    change: Change,
    table_id: TableId,
    stack: "Stack",
    files: list[StackedFile],
    options: ImportOptions,
    old: Table | None,
) -> Table:
    """Each file's rows take the place of those that it gave before, as a correction of them."""
    strategy: Strategy = "keep_last" if options.keep_last else "upsert"
    correction = Load(
        True,
        options.primary_key,
        strategy,
        replaces_earlier=True,
        corrects=True,
        supersedes=False,
        keeps_equal_text=False,
    )
    table, replaced = old, change.catalog.find(table_id)
    shown = {column.name for column in old.columns} if old else set()  # these keep the look that they have
    new_formats = {name: each for name, each in stack.formats().items() if name not in shown}
    formats = new_formats | (replaced.formats if replaced else {})
    known = {file.load for file in old.folder.files} if old and old.folder else set()
    if old and old.folder:
        table = change.reshape(table_id, stack.columns)
        if gone := known - {file.load for file in files}:
            table = change.load(
                table_id, f"(FROM {rows_of(table)} LIMIT 0)", dataclasses.replace(correction, earlier=gone)
            )
    # Later files go first, so that an earlier one knows which of its keys they take from it.
    due = list(filter(stack.was_read, reversed(files) if old and old.primary_key else files))
    for number, file in enumerate(due):
        change.task.step(f"Importing {file.label}", number, len(due))
        load = dataclasses.replace(correction, number=file.load, earlier={file.load} & known)
        if table is None:
            is_again = bool(replaced and replaced.folder)
            load = Load(False, options.primary_key, strategy, may_change_key=True, number=file.load)
            load = dataclasses.replace(load, corrects=is_again, supersedes=not is_again)
        change.cursor.register("upload", RowStream(stack.connection, stack.query(file)))
        try:
            with change.task.watching(stack.connection), explained():
                table = change.load(table_id, "upload", load, formats=formats)
        except (InvalidInput, NotFound, SqlError) as error:
            raise InvalidInput(f"{file.label}: {error}") from error
    return change.catalog.get(table_id)


def _overridden_files(table: Table, source: FolderSource) -> set[str]:
    """Those with rows that gave way to a later file's. If such a row comes back, only its file knows its place."""
    return {file.name for file in source.files for p in table.overridden if p.first_load <= file.load <= p.last_load}


def _file_loads(names: Sequence[str], known: dict[str, int]) -> dict[str, int] | None:
    """Each file's known number, or else one between those of its neighbours. None if there is no room for that."""
    loads, low, new = dict[str, int](), None, list[str]()
    for name in (*names, None):
        if name is not None and name not in known:
            new.append(name)
            continue
        high = None if name is None else known[name]
        gap = _FILE_GAP if low is None or high is None else (high - low) // (len(new) + 1)
        if gap < _MOST_SHEETS:
            return None
        start = low or (high - gap * (len(new) + 1) if high else _FIRST_LOAD)
        loads |= {each: start + gap * at for at, each in enumerate(new, 1)}
        low, new = high, []
    return loads | known
