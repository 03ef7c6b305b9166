"""Every change to Storage is one transaction, recorded with its origin so that it can be undone."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import duckdb
from msgspec.structs import replace

from tablemill.model.changes import StorageChange
from tablemill.model.column_types import duckdb_type
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.names import CHANGE_TIME, BucketId, TableId
from tablemill.model.quoting import quote_name
from tablemill.model.stored_files import StoredFile
from tablemill.model.tables import Alias, Bucket, Column, Origin, RowFilter, Snapshot, Table
from tablemill.model.task import Task
from tablemill.storage.catalog import Catalog, Entry, key_of
from tablemill.storage.database import Cursor
from tablemill.storage.failures import explained
from tablemill.storage.layout import next_number, rows_of
from tablemill.storage.ledger import Edit, Ledger, table_changes
from tablemill.storage.loading import Load, Rows, check_key, load_rows, write_rows
from tablemill.storage.selection import matching
from tablemill.storage.stored_files import StoredFiles


class Change:
    """One change in the making. Its `catalog` shows each edit at once; views and history follow when it finishes."""

    def __init__(self, cursor: Cursor, origin: Origin, task: Task) -> None:
        self.cursor, self.catalog, self._origin, self.task = cursor, Catalog(cursor), origin, task
        self._before = dict(self.catalog.entries)
        self._renamed: dict[str, str] = {}
        self._has_files = False  # which are no entries, but are undone with their job all the same
        # Change times never run backwards, even if the clock does, or an adaptive input would miss rows.
        latest = [change.made_at + timedelta(microseconds=1) for change in Ledger(cursor).changes("id = turn", 1)]
        self._now = max([datetime.now(UTC), *latest])

    def load(self, table_id: TableId, relation: str, load: Load, **facts: Any) -> Table:
        """Loads the rows of `relation`, making the table and its bucket if need be. `facts` are fields of `Table`."""
        table_id, old = self.catalog.as_spelled(table_id), self.catalog.find(table_id)
        if old:
            _refuse_alias(old)
        try:
            rows = load_rows(self.cursor, self._write, old, relation, load, self._now)
        except (InvalidInput, NotFound) as error:
            raise type(error)(f"{table_id} cannot be loaded. {error}") from error
        lasting = {"identity": old.identity, "description": old.description} if old else {"identity": rows.version}
        fields = rows._asdict() | lasting | facts
        return self._put_table(Table(table_id, updated_at=self._now, updated_by=self._origin, **fields))

    def create_table(self, table_id: TableId, columns: Sequence[Column], primary_key: Sequence[str]) -> Table:
        """Makes an empty table. Types are named as in mappings."""
        names = {column.name.strip().lower() for column in columns} - {"", CHANGE_TIME}
        if not columns or len(names) < len(columns):
            raise InvalidInput(f"A table needs columns, each with a name of its own other than {CHANGE_TIME}.")
        values = ", ".join(f"NULL::{duckdb_type(c.type)} AS {quote_name(c.name.strip())}" for c in columns)
        return self.load(self.unused(table_id), f"(SELECT {values} LIMIT 0)", Load(primary_key=primary_key))

    def truncate(self, table_id: TableId) -> Table:
        table = _refuse_alias(self.catalog.get(table_id))
        empty = self._write(f"FROM {rows_of(table.version)} LIMIT 0")
        return self._put_table(self._rewritten(table, version=empty.version, row_count=0))

    def set_primary_key(self, table_id: TableId, names: Sequence[str]) -> Table:
        table = _refuse_alias(self.catalog.get(table_id))
        if key := tuple(dict.fromkeys(table.column(name).name for name in names)):
            check_key(self.cursor, table, key)
        file = table.file and replace(table.file, options=replace(table.file.options, primary_key=key))
        return self._put_table(replace(table, primary_key=key, file=file))

    def rename_table(self, table_id: TableId, new_id: TableId) -> Table:
        table = self.catalog.get(table_id)
        self.remove(table)
        moved = self._move(table, self.unused(new_id))
        self._renamed[str(table.id)] = str(moved.id)
        return moved

    def delete_table(self, table_id: TableId) -> None:
        """Deletes a table and its aliases."""
        table = self.catalog.get(table_id)
        self.remove(table)
        for alias in self.catalog.aliases_of(table.id):
            self.delete_table(alias.id)

    def create_alias(self, alias_id: TableId, source_id: TableId, filter: RowFilter | None) -> Table:
        source = self.catalog.get(source_id)
        alias = replace(source, id=self.unused(alias_id), identity=next_number(self.cursor), description="")
        return self._put_table(self._following(replace(alias, file=None, notes=()), source, filter))

    def create_snapshot(self, table_id: TableId, name: str) -> Snapshot:
        snapshot = Snapshot(next_number(self.cursor), name, self._now, self.catalog.get(table_id))
        self.put(snapshot)
        return snapshot

    def restore(self, snapshot: Snapshot, table_id: TableId) -> Table:
        """Makes or replaces a table. All its rows count as just changed."""
        old = self.catalog.find(table_id)
        identity = _refuse_alias(old).identity if old else next_number(self.cursor)
        table = replace(snapshot.table, id=self.catalog.as_spelled(table_id), identity=identity, alias=None)
        return self._put_table(self._rewritten(table, has_change_times=False))

    def rename_bucket(self, bucket_id: BucketId, new_id: BucketId) -> None:
        bucket = self.catalog.bucket(bucket_id)
        if self.catalog.find_bucket(new_id) not in (None, bucket):
            raise InvalidInput(f"The bucket {new_id} exists already.")
        if key_of(bucket) in self.catalog.entries:
            self.remove(bucket)
            self.put(Bucket(new_id, bucket.description))
        for listed in self.catalog.tables_in(bucket.id):
            table = self.catalog.get(listed.id)  # an alias has changed if its source moved first
            self.remove(table)
            self._move(table, TableId(new_id, table.id.name))
        self._renamed[bucket.id.id] = new_id.id

    def delete_bucket(self, bucket_id: BucketId) -> None:
        self.remove(self.catalog.bucket(bucket_id))
        for table in self.catalog.tables_in(bucket_id):
            if self.catalog.find(table.id):  # an alias may have gone with its source
                self.delete_table(table.id)

    def store_file(self, path: Path, tags: Sequence[str]) -> StoredFile:
        self._has_files = True
        return StoredFiles(self.cursor).put(path, tags, self._origin.job_id)

    def note_files_read(self, reader: str, newest: int) -> None:
        self._has_files = True
        StoredFiles(self.cursor).note_read(reader, self._origin.job_id, newest)

    def unused(self, table_id: TableId) -> TableId:
        if table := self.catalog.find(table_id):
            raise InvalidInput(f"The table {table.id} exists already.")
        return self.catalog.as_spelled(table_id)

    def put(self, entry: Entry) -> None:
        self.catalog.put(key_of(entry), entry)

    def remove(self, entry: Entry) -> None:
        self.catalog.put(key_of(entry), None)

    def finish(self) -> tuple[StorageChange | None, list[Edit]]:
        """Records the change in the history, unless it changed nothing."""
        before, after = self._before, self.catalog.entries
        edits = [Edit(k, before.get(k), after.get(k)) for k in before | after if before.get(k) != after.get(k)]
        if not (edits or self._has_files):
            return None, []
        tables = dict.fromkeys(str(entry.id) for edit in edits for entry in edit if isinstance(entry, Table))
        change = StorageChange(next_number(self.cursor), self._now, self._origin, tuple(tables), self._renamed)
        Ledger(self.cursor).record(change, edits, self.catalog)
        return change, edits

    def _write(self, query: str) -> Rows:
        return write_rows(self.cursor, query, next_number(self.cursor))

    def _rewritten(self, table: Table, **fields: Any) -> Table:
        return replace(table, updated_at=self._now, updated_by=self._origin, **fields)

    def _put_table(self, table: Table) -> Table:
        self.put(table)
        for alias in self.catalog.aliases_of(table.id):
            self._put_table(self._following(alias, table, alias.alias.filter if alias.alias else None))
        return table

    def _following(self, alias: Table, source: Table, filter: RowFilter | None) -> Table:
        """Brings an alias up to its source. It shares the source's rows, or with a filter copies those that pass."""
        own = {name: getattr(alias, name) for name in ("id", "identity", "description", "file", "notes")}
        alias = replace(source, alias=Alias(source.id, source.version, filter), **own)
        if filter is None:
            return alias
        try:
            rows = self._write(f"FROM {rows_of(source.version)} WHERE {matching(source, filter)}")
        except NotFound as error:
            raise NotFound(f"The alias {alias.id} filters by a column that it would not have. {error}") from error
        return replace(alias, version=rows.version, row_count=rows.row_count)

    def _move(self, table: Table, new_id: TableId) -> Table:
        for alias in self.catalog.aliases_of(table.id):
            self.put(replace(alias, alias=replace(alias.alias, source=new_id) if alias.alias else None))
        self.put(moved := replace(table, id=new_id))
        return moved


def _refuse_alias(table: Table) -> Table:
    if table.alias:
        raise InvalidInput(f"{table.id} is an alias, which cannot be written. Change {table.alias.source} instead.")
    return table


@contextmanager
def transaction(cursor: Cursor, task: Task) -> Iterator[None]:
    """Commits all that is done inside, or nothing; for a preview, nothing. The caller is inside `Database.writing`."""
    with explained():
        cursor.begin()
        try:
            with task.watching(cursor), explained():
                yield
            task.check()
        except BaseException:
            with suppress(duckdb.Error):  # what went wrong first matters more
                cursor.rollback()
            raise
        if task.is_preview:
            cursor.rollback()
        else:
            cursor.commit()


@contextmanager
def changing(cursor: Cursor, origin: Origin, task: Task) -> Iterator[Change]:
    """One entry in the history of Storage. The task learns what it changed."""
    with transaction(cursor, task):
        yield (change := Change(cursor, origin, task))
        entry, edits = change.finish()
    task.changes.storage += [entry] if entry else []
    task.changes.tables += table_changes(edits)


def was_published(cursor: Cursor, job_id: int, started_at: datetime) -> bool:
    """Whether a job changed Storage. The time tells it from a job with the same id in an earlier history."""
    return any(change.made_at >= started_at for change in Ledger(cursor).changes(f"job_id = {job_id}"))
