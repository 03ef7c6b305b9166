"""Every change to Storage is one transaction, recorded with its origin so that it can be undone."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import duckdb
from msgspec.structs import replace

from tablemill.model.changes import StorageChange
from tablemill.model.column_edits import with_column_renamed, with_type_chosen
from tablemill.model.column_types import duckdb_type
from tablemill.model.errors import HistoryAtRisk, InvalidInput, NotFound
from tablemill.model.imports import ColumnReading, ReadAs
from tablemill.model.names import CHANGE_TIME, BucketId, TableId, check_column_name, check_length, check_new_table
from tablemill.model.quoting import quote_name
from tablemill.model.receipts import Receipt, Seen
from tablemill.model.stored_files import StoredFile
from tablemill.model.tables import Alias, Bucket, Column, Origin, RowCounts, RowFilter, Snapshot, Table
from tablemill.model.task import Task
from tablemill.storage.catalog import Catalog, Entry, key_of
from tablemill.storage.database import Cursor
from tablemill.storage.failures import explained
from tablemill.storage.layout import STORAGE, make_lasting, next_number
from tablemill.storage.ledger import Edit, Ledger, numbers_of, table_changes
from tablemill.storage.loading import Load, Loader, check_key, has_same_rows
from tablemill.storage.parts import PartList, PartWriter, Written, rows_with_origin
from tablemill.storage.reshaping import reshaped, with_values
from tablemill.storage.selection import matching
from tablemill.storage.stored_files import StoredFiles

_WORTH_A_CHECKPOINT = 50_000  # rows; DuckDB reuses the space of dropped tables only after one


class Change:
    """One change in the making. Its `catalog` shows each edit at once; views and history follow when it finishes."""

    def __init__(self, cursor: Cursor, origin: Origin, task: Task) -> None:
        self.cursor, self.catalog, self._origin, self.task = cursor, Catalog(cursor), origin, task
        self._before = dict(self.catalog.entries)
        self._renamed: dict[str, str] = {}
        self.rows: dict[str, RowCounts] = {}  # by the table's id
        self.freed_rows = 0  # that the history no longer keeps after it
        self._has_files = False  # which are no entries, but are undone with their job all the same
        # Change times never run backwards, even if the clock does, or an adaptive input would miss rows.
        latest = [change.made_at + timedelta(microseconds=1) for change in Ledger(cursor).changes("id = turn", 1)]
        self.made_at = self._now = max([datetime.now(UTC), *latest])
        self.writer = PartWriter(cursor, self.next_number)

    @cached_property
    def id(self) -> int:
        """Its number in the history."""
        return self.next_number()

    def next_number(self) -> int:
        return next_number(self.cursor)

    def load(self, table_id: TableId, relation: str, load: Load, **facts: Any) -> Table:
        """Loads the rows of `relation`, making the table and its bucket if need be. `facts` are fields of `Table`."""
        self._check_name(table_id)
        table_id, version = self.catalog.as_spelled(table_id), self.next_number()
        old = self.catalog.find(table_id) or Table(table_id, (), 0, self._now, self._origin, 0, version)
        old = old if "typed" in facts else _writable(old)
        reads = self._reads_of(old) if old.version else []
        adaptive = [seen for seen in reads if seen.is_incremental]
        behind = (seen for seen in adaptive if old.repeated_in <= seen.version < old.cleared_in)
        last_read = [Ledger(self.cursor).earlier_table(old.identity, seen.version) for seen in behind]
        try:
            loader = Loader(self.writer, old, load, version, self._now)
            table = loader.run(relation, bool(reads), bool(adaptive), last_read)
        except (InvalidInput, NotFound) as error:
            raise (
                error if isinstance(error, HistoryAtRisk) else type(error)(f"{table_id} cannot be loaded. {error}")
            ) from error
        self._count(old.row_count, table, loader.gone)
        of_imports = {"notes": ()} | ({} if load.incremental else {"files": (), "folder": None, "database": None})
        return self._put_table(self._rewritten(table, **of_imports | facts))

    def create_table(self, table_id: TableId, columns: Sequence[Column], primary_key: Sequence[str]) -> Table:
        """Makes an empty table. Types are named as in mappings."""
        names = {column.name.strip().lower() for column in columns} - {"", CHANGE_TIME}
        if not columns or len(names) < len(columns):
            raise InvalidInput(f"A table needs columns, each with a name of its own other than {CHANGE_TIME}.")
        values = ", ".join(f"NULL::{duckdb_type(c.type)} AS {quote_name(c.name.strip())}" for c in columns)
        return self.load(self.unused(table_id), f"(SELECT {values} LIMIT 0)", Load(primary_key=primary_key))

    def reshape(self, table_id: TableId, columns: tuple[Column, ...]) -> Table:
        """Gives a table other columns, which go by name. A value that does not fit its new type is lost."""
        table = _writable(self.catalog.get(table_id))
        if columns == table.columns:
            return table
        version = self.next_number()
        return self._put_table(self._rewritten(reshaped(self.writer, table, columns, version), version=version))

    def rename_column(self, table_id: TableId, old: str, new: str) -> Table:
        """No row is written again, and the filters of its aliases follow."""
        table = _refuse_alias(self.catalog.get(table_id))
        check_column_name(new, [column.name for column in table.columns if column.name != old])
        if old == new:
            return table
        for each in self.catalog.with_aliases(table):
            if (alias := each.alias) and alias.filter and alias.filter.column.lower() == old.lower():
                self.put(replace(each, alias=replace(alias, filter=replace(alias.filter, column=new))))
        return self._put_table(self._rewritten(with_column_renamed(table, old, new), version=self.next_number()))

    def retype_column(
        self, table_id: TableId, name: str, values: Written, choice: ReadAs, reading: ColumnReading
    ) -> Table:
        """`values` are the column's new ones, as `with_values` takes them. They count as a correction."""
        table, version = (
            with_values(self.writer, _writable(self.catalog.get(table_id)), name, values),
            self.next_number(),
        )
        if name in table.primary_key:
            check_key(self.cursor, table, table.primary_key)
        table = with_type_chosen(table, table.column(name), choice, reading)
        return self._put_table(self._rewritten(table, version=version, corrected_in=version))

    def truncate(self, table_id: TableId) -> Table:
        table = self._cleared(_writable(self.catalog.get(table_id)))
        emptied = replace(table, parts=(), overridden=(), row_count=0)
        self._count(table.row_count, emptied, table.row_count)
        return self._put_table(emptied)

    def set_primary_key(self, table_id: TableId, names: Sequence[str]) -> Table:
        table = _refuse_alias(self.catalog.get(table_id))
        if key := tuple(dict.fromkeys(table.column(name).name for name in names)):
            check_key(self.cursor, table, key)
        files = tuple(replace(file, options=replace(file.options, primary_key=key)) for file in table.files)
        hidden = table.overridden if key == table.primary_key else ()
        return self._put_table(replace(table, primary_key=key, files=files, overridden=hidden))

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
        return self._put_table(
            self._following(
                replace(alias, files=(), folder=None, database=None, notes=(), typed=None, version=0), source, filter
            )
        )

    def create_snapshot(self, table_id: TableId, name: str) -> Snapshot:
        snapshot = Snapshot(next_number(self.cursor), name, self._now, self.catalog.get(table_id))
        self.put(snapshot)
        return snapshot

    def restore(self, snapshot: Snapshot, table_id: TableId) -> Table:
        """Makes or replaces a table. All its rows count as just changed."""
        old = self.catalog.find(table_id)
        identity = _writable(old).identity if old else next_number(self.cursor)
        table = replace(snapshot.table, id=self.catalog.as_spelled(table_id), identity=identity, alias=None, typed=None)
        self._count(had := old.row_count if old else 0, table, had)
        parts = tuple(replace(part, changed_at=self._now) for part in table.parts)
        return self._put_table(replace(self._cleared(table), parts=parts))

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
        if isinstance(entry, Table):
            self._check_name(entry.id)
        elif isinstance(entry, Bucket) and not self.catalog.find_bucket(entry.id):
            check_length("bucket", entry.id.label)
        self.catalog.put(key_of(entry), entry)

    def remove(self, entry: Entry) -> None:
        self.catalog.put(key_of(entry), None)

    def finish(self) -> tuple[StorageChange | None, list[Edit]]:
        """Records the change in the history, unless it changed nothing."""
        before, after = self._before, self.catalog.entries
        edits = [Edit(k, before.get(k), after.get(k)) for k in before | after if before.get(k) != after.get(k)]
        self.writer.drop(self.writer.numbers.difference(*(numbers_of(edit.after) for edit in edits)))
        if not self._has_files and all(isinstance(edit.after, Receipt) for edit in edits):
            Ledger(self.cursor).apply(edits, self.catalog)  # a run that wrote nothing leaves nothing to undo
            return None, []
        tables = dict.fromkeys(str(entry.id) for edit in edits for entry in edit if isinstance(entry, Table))
        rows = {id: counts for id, counts in self.rows.items() if id in tables}
        change = StorageChange(self.id, self._now, self._origin, tuple(tables), self._renamed, rows=rows)
        self.freed_rows = Ledger(self.cursor).record(change, edits, self.catalog)
        return change, edits

    def _count(self, had: int, table: Table, gone: int) -> None:
        """Adds a load to those of this change before it. A folder is loaded file by file."""
        id, first = str(table.id), self._before.get(key_of(table))
        counts = RowCounts.sum([self.rows.get(id, RowCounts()), RowCounts.between(had, table.row_count, gone)])
        at_first = first.row_count if isinstance(first, Table) else 0
        if counts.replaced + counts.removed >= at_first:  # any beyond those came with this same change
            counts = RowCounts.between(at_first, table.row_count, at_first)
        self.rows[id] = replace(counts, total=table.row_count)

    def _check_name(self, table_id: TableId) -> None:
        check_new_table(table_id, (entry.id for entry in self._before.values() if isinstance(entry, Table)))

    def _reads_of(self, table: Table) -> list[Seen]:
        """How the last run of each transformation has read it, or one of its aliases."""
        identities = {each.identity for each in self.catalog.with_aliases(table)}
        return [seen for receipt in self.catalog.receipts() for seen in receipt.read if seen.identity in identities]

    def _cleared(self, table: Table) -> Table:
        version = self.next_number()
        return self._rewritten(table, version=version, cleared_in=version, lost_in=version)

    def _rewritten(self, table: Table, **fields: Any) -> Table:
        return replace(table, updated_at=self._now, updated_by=self._origin, **fields)

    def _put_table(self, table: Table) -> Table:
        self.put(table)
        for alias in self.catalog.aliases_of(table.id):
            self._put_table(self._following(alias, table, alias.alias.filter if alias.alias else None))
        return table

    def _following(self, alias: Table, source: Table, filter: RowFilter | None) -> Table:
        """Brings an alias up to its source. It shares the source's rows, or with a filter copies those that pass."""
        facts = ("id", "identity", "description", "files", "folder", "database", "notes", "typed")
        own = {name: getattr(alias, name) for name in facts}
        new = replace(source, alias=Alias(source.id, source.version, filter), overridden=(), **own)
        if filter is None:
            return new
        same = {"version": alias.version, "row_count": alias.row_count, "parts": alias.parts}
        if alias.alias and alias.version and alias.alias.source_version == source.version:
            return replace(new, **same)
        try:
            rows = PartList(self.writer, source.columns)
            rows.add_with_origin(f"FROM {rows_with_origin(source)} WHERE {matching(source, filter)}")
        except NotFound as error:
            raise NotFound(f"The alias {alias.id} filters by a column that it would not have. {error}") from error
        new = replace(new, version=self.next_number(), row_count=rows.row_count, parts=rows.merged())
        return replace(new, **same) if alias.version and has_same_rows(self.cursor, alias, new) else new

    def _move(self, table: Table, new_id: TableId) -> Table:
        for alias in self.catalog.aliases_of(table.id):
            self.put(replace(alias, alias=replace(alias.alias, source=new_id) if alias.alias else None))
        self.put(moved := replace(table, id=new_id))
        return moved


def _writable(table: Table) -> Table:
    if table.typed:
        raise InvalidInput(f"{table.id} is typed by hand, so only its editor can change its rows. Use another table.")
    return _refuse_alias(table)


def _refuse_alias(table: Table) -> Table:
    if table.alias:
        raise InvalidInput(f"{table.id} is an alias, which cannot be written. Change {table.alias.source} instead.")
    return table


@contextmanager
def transaction(cursor: Cursor, task: Task, last_step: Callable[[], None] | None = None) -> Iterator[None]:
    """Commits all that is done inside, or nothing; for a preview, nothing. The caller is inside `Database.writing`.

    `last_step` is for what cannot be rolled back. Once it has succeeded, not even Cancel stops the commit.
    """
    with explained():
        cursor.begin()
        try:
            with task.watching(cursor), explained():
                yield
            task.check()
            if last_step and not task.is_preview:
                last_step()
        except BaseException:
            with suppress(duckdb.Error):  # what went wrong first matters more
                cursor.rollback()
            raise
        if task.is_preview:
            cursor.rollback()
        else:
            cursor.commit()
            make_lasting(cursor)


@contextmanager
def changing(
    cursor: Cursor, origin: Origin, task: Task, last_step: Callable[[], None] | None = None
) -> Iterator[Change]:
    """One entry in the history of Storage. The task learns what it changed."""
    with transaction(cursor, task, last_step):
        yield (change := Change(cursor, origin, task))
        entry, edits = change.finish()
    if change.freed_rows >= _WORTH_A_CHECKPOINT and not task.is_preview:
        with suppress(duckdb.Error):  # a reader is in the way; the next change or the detaching does it
            cursor.execute(f"CHECKPOINT {STORAGE}")
    task.changes.storage += [entry] if entry else []
    task.changes.tables += table_changes(edits)


def last_job_id(cursor: Cursor) -> int:
    changed = (change.origin.job_id or 0 for change in Ledger(cursor).changes())
    return max([0, *changed, *(receipt.job_id for receipt in Catalog(cursor).receipts())])


def was_published(cursor: Cursor, job_id: int, started_at: datetime) -> bool:
    """Whether a job changed Storage. The time tells it from a job with the same id in an earlier history."""
    return any(change.made_at >= started_at for change in Ledger(cursor).changes(f"job_id = {job_id}"))
