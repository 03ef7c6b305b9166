"""Where dropped files go unless the user says otherwise: into which table, with which settings, and in what way."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec.structs import replace

from tablemill.model.imports import ALL_SHEETS, ImportOptions, Upload
from tablemill.model.names import BucketId, TableId, table_name_from, unused_name
from tablemill.model.tables import Table
from tablemill.ui.components.session import ProjectSession

_LINKED = ImportOptions(linked=True)


def proposed_upload(session: ProjectSession, path: Path, bucket_id: str) -> Upload:
    """An upload into a table named after the file or folder. If that table exists, its last settings are used."""
    table_id = _table_id(bucket_id, path.name if path.is_dir() else _stem(path))
    table = session.table(table_id)
    if not path.is_dir():
        return Upload(table_id, path, last_options(table))
    return Upload(table_id, path, replace(table.folder.options, files=()) if table and table.folder else _LINKED)


def stacked_upload(session: ProjectSession, uploads: Sequence[Upload]) -> Upload:
    """One linked table from several files, named after what their names share or else after their folder."""
    first, paths = uploads[0], {upload.path for upload in uploads}
    bucket_id = TableId.parse(first.table_id).bucket.id
    if len(paths) == 1:
        return Upload(_table_id(bucket_id, _stem(first.path)), first.path, replace(_LINKED, sheet=ALL_SHEETS))
    folder = session.project.files.as_folder([Upload("", path, _LINKED) for path in paths])
    shared = os.path.commonprefix([_stem(path) for path in paths]).rstrip("0123456789 -_.")  # noqa: RUF071 - by letters
    return replace(folder, table_id=_table_id(bucket_id, shared if len(shared) > 2 else folder.path.name))


def separate_uploads(uploads: Sequence[Upload], bucket_id: str) -> list[Upload]:
    """Each file or sheet with a table of its own name."""
    is_one_file, names = len({upload.path for upload in uploads}) == 1, list[str]()
    for upload in uploads:
        words = [_stem(upload.path) * (not is_one_file or len(uploads) == 1), upload.options.sheet or ""]
        names.append(unused_name(table_name_from(" ".join(words).strip()), names, "_"))
    return [
        Upload(_table_id(bucket_id, name), upload.path, replace(upload.options, matches={}, source_column=""))
        for name, upload in zip(names, uploads, strict=True)
    ]


def last_options(table: Table | None) -> ImportOptions:
    """For one more file. Which files a folder takes, and whether it is linked, is nothing that a file inherits."""
    if table and table.folder and not table.file:
        return replace(table.folder.options, pattern="", subfolders=False, files=(), linked=False)
    return table.file.options if table and table.file else ImportOptions()


def has_columns(table: Table, names: Collection[str]) -> bool:
    """Whether a file with these columns fits the table, in any order and case."""
    options = last_options(table)
    wanted = {column.name.lower() for column in table.columns} - {options.source_column.lower()}
    return wanted == {name.lower() for name in options.matched(list(names))} - {options.source_column.lower()}


def _table_id(bucket_id: str, name: str) -> str:
    return str(TableId(BucketId(bucket_id), table_name_from(name)))


def _stem(path: Path) -> str:
    return Path(path.name.removesuffix(".gz")).stem
