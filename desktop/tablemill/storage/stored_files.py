"""Tagged files, kept in a private schema of the Storage file so that they are published together with the tables."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import msgspec

from tablemill.model.changes import UndoState
from tablemill.model.errors import NotFound
from tablemill.model.mappings import ADAPTIVE
from tablemill.model.moments import parse_moment
from tablemill.model.stored_files import FileInput, StoredFile
from tablemill.storage.database import Cursor
from tablemill.storage.layout import PRIVATE, STORAGE, has_schema, next_number

_SCHEMA = f"{STORAGE}._files"
_LAYOUT = f"""
    CREATE SCHEMA IF NOT EXISTS {_SCHEMA};
    CREATE TABLE IF NOT EXISTS {_SCHEMA}.files (id BIGINT NOT NULL, job_id BIGINT, record VARCHAR NOT NULL);
    CREATE TABLE IF NOT EXISTS {_SCHEMA}.pieces (id BIGINT NOT NULL, number BIGINT NOT NULL, content BLOB NOT NULL);
    CREATE TABLE IF NOT EXISTS {_SCHEMA}.reads (reader VARCHAR NOT NULL, job_id BIGINT, newest BIGINT NOT NULL);
"""
_UNDONE_JOBS = f"SELECT job_id FROM {PRIVATE}.changes WHERE standing = '{UndoState.UNDONE}' AND job_id > 0"
_STANDS = f"coalesce(job_id NOT IN ({_UNDONE_JOBS}), true)"
_PIECE_BYTES = 8_000_000


class StoredFiles:
    """The tagged files. Change them inside a transaction. What a job stored is hidden while that job is undone."""

    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor

    def all(self) -> list[StoredFile]:
        """The files, newest first."""
        if not has_schema(self._cursor, _SCHEMA):
            return []
        rows = self._cursor.execute(f"SELECT record FROM {_SCHEMA}.files WHERE {_STANDS} ORDER BY id DESC").fetchall()
        return [msgspec.json.decode(record, type=StoredFile) for (record,) in rows]

    def get(self, id: int) -> StoredFile:
        for file in self.all():
            if file.id == id:
                return file
        raise NotFound(f"There is no file {id} in Storage.")

    def selected(self, mappings: Sequence[FileInput], reader: str) -> list[StoredFile]:
        files, chosen = self.all(), dict[int, StoredFile]()
        for mapping in mappings:
            for id in mapping.file_ids:
                self.get(id)
            taken = [file for file in files if mapping.takes(file)]
            if mapping.changed_since == ADAPTIVE and taken:
                newest = f"SELECT coalesce(max(newest), 0) FROM {_SCHEMA}.reads WHERE reader = ? AND {_STANDS}"
                [(seen,)] = self._cursor.execute(newest, [reader]).fetchall()
                taken = [file for file in taken if file.id > seen]
            elif mapping.changed_since and taken:
                since = parse_moment(mapping.changed_since, datetime.now(UTC))
                taken = [file for file in taken if file.created >= since]
            chosen |= {file.id: file for file in taken[: mapping.limit or None]}
        return list(chosen.values())

    def note_read(self, reader: str, job_id: int | None, newest: int) -> None:
        self._cursor.execute(f"INSERT INTO {_SCHEMA}.reads VALUES (?, ?, ?)", [reader, job_id, newest])

    def put(self, path: Path, tags: Iterable[str], job_id: int | None = None) -> StoredFile:
        self._cursor.execute(_LAYOUT)
        id, size = next_number(self._cursor), 0
        with path.open("rb") as source:
            for number, piece in enumerate(iter(partial(source.read, _PIECE_BYTES), b"")):
                self._cursor.execute(f"INSERT INTO {_SCHEMA}.pieces VALUES (?, ?, ?)", [id, number, piece])
                size += len(piece)
        file = StoredFile(id, path.name, tuple(dict.fromkeys(tags)), size, datetime.now(UTC))
        record = msgspec.json.encode(file).decode()
        self._cursor.execute(f"INSERT INTO {_SCHEMA}.files VALUES (?, ?, ?)", [id, job_id, record])
        return file

    def copy(self, file: StoredFile, to: Path) -> None:
        piece = f"SELECT content FROM {_SCHEMA}.pieces WHERE id = ? AND number = ?"
        with to.open("wb") as target:
            for number in range(-(-file.size_bytes // _PIECE_BYTES)):
                target.write(self._cursor.execute(piece, [file.id, number]).fetchall()[0][0])

    def delete(self, file: StoredFile) -> None:
        for table in ("files", "pieces"):
            self._cursor.execute(f"DELETE FROM {_SCHEMA}.{table} WHERE id = ?", [file.id])

    def discard_undone(self, condition: str) -> None:
        """Deletes the files of the undone jobs that meet a condition, before the history forgets those jobs."""
        if has_schema(self._cursor, _SCHEMA):
            self._cursor.execute(f"""
                DELETE FROM {_SCHEMA}.files WHERE job_id IN ({_UNDONE_JOBS} AND {condition});
                DELETE FROM {_SCHEMA}.reads WHERE job_id IN ({_UNDONE_JOBS} AND {condition});
                DELETE FROM {_SCHEMA}.pieces WHERE id NOT IN (SELECT id FROM {_SCHEMA}.files);
            """)
