"""The project's buckets and tables. Every change made here can be undone through `history`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from tablemill.api.history import StorageHistory
from tablemill.api.references import References
from tablemill.engine.sheets.sheet import Sheet
from tablemill.model.column_types import duckdb_type
from tablemill.model.errors import InvalidInput
from tablemill.model.names import CHANGE_TIME, BucketId, TableId, one_line
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Bucket, Column, Origin, RowFilter, Snapshot, Table
from tablemill.model.task import Task
from tablemill.storage.catalog import Catalog
from tablemill.storage.changes import Change, changing
from tablemill.storage.database import Database
from tablemill.storage.layout import rows_of
from tablemill.storage.loading import Load


class Usage(NamedTuple):
    """What depends on some tables."""

    transformations: list[str]  # by name
    aliases: list[TableId]


class Storage:
    def __init__(self, database: Database, references: References) -> None:
        self._database, self._references = database, references
        self.history = StorageHistory(database, references)

    def tables(self, task: Task | None = None) -> list[Table]:
        return list(self._catalog(task))

    def table(self, table_id: TableId, task: Task | None = None) -> Table:
        return self._catalog(task).get(table_id)

    def buckets(self, task: Task | None = None) -> list[Bucket]:
        return self._catalog(task).buckets()

    def tables_in(self, bucket_id: BucketId, task: Task | None = None) -> list[Table]:
        catalog = self._catalog(task)
        return catalog.tables_in(catalog.bucket(bucket_id).id)

    def snapshots(self, table_id: TableId | None = None, task: Task | None = None) -> list[Snapshot]:
        """Newest first. They outlive their table, and follow it through a rename."""
        catalog = self._catalog(task)
        table = table_id and catalog.find(table_id)
        return [
            snapshot
            for snapshot in catalog.snapshots()
            if table_id in (None, snapshot.table.id) or (table and table.identity == snapshot.table.identity)
        ]

    def usage(self, table_ids: Iterable[TableId], task: Task | None = None) -> Usage:
        catalog = self._catalog(task)
        asked = [catalog.get(table_id).id for table_id in table_ids]
        reached = list(asked)
        for table_id in reached:
            reached += [alias.id for alias in catalog.aliases_of(table_id) if alias.id not in reached]
        return Usage(self._users_of(map(catalog.get, reached)), reached[len(asked) :])

    def size(self) -> int:
        """Bytes on disk."""
        return self._database.size()

    def sheet(self, table: Table) -> Sheet:
        """Exactly this version of the table, to look at."""
        return Sheet(table.id.name, table.columns, table.row_count, rows_of(table.version), self._database.reading)

    def create_bucket(self, bucket_id: BucketId, description: str = "", task: Task | None = None) -> None:
        with self._changing(f"Creation of {bucket_id}", task) as change:
            if bucket := change.catalog.find_bucket(bucket_id):
                raise InvalidInput(f"The bucket {bucket.id} exists already.")
            change.put(Bucket(bucket_id, description))

    def describe_bucket(self, bucket_id: BucketId, description: str, task: Task | None = None) -> None:
        with self._changing(f"Description of {bucket_id}", task) as change:
            change.put(Bucket(change.catalog.bucket(bucket_id).id, description))

    def rename_bucket(self, bucket_id: BucketId, new_id: BucketId, task: Task | None = None) -> list[str]:
        """Mappings follow. Returns the transformations that still use the old name, in their SQL."""
        with self._changing(f"Renaming of {bucket_id} to {new_id}", task) as change:
            old_tables = change.catalog.tables_in(bucket_id)
            change.rename_bucket(bucket_id, new_id)
        return self._follow(bucket_id.id, new_id.id, old_tables)

    def delete_bucket(self, bucket_id: BucketId, task: Task | None = None) -> None:
        """With its tables, and their aliases."""
        with self._changing(f"Deletion of {bucket_id}", task) as change:
            change.delete_bucket(bucket_id)

    def create_table(
        self, table_id: TableId, columns: Sequence[Column], primary_key: Sequence[str] = (), task: Task | None = None
    ) -> Table:
        """An empty one. Types are named as in mappings."""
        names = {column.name.strip().lower() for column in columns} - {"", CHANGE_TIME}
        if not columns or len(names) < len(columns):
            raise InvalidInput(f"A table needs columns, each with a name of its own other than {CHANGE_TIME}.")
        values = ", ".join(f"NULL::{duckdb_type(c.type)} AS {quote_name(c.name.strip())}" for c in columns)
        with self._changing(f"Creation of {table_id}", task) as change:
            return change.load(change.unused(table_id), f"(SELECT {values} LIMIT 0)", Load(primary_key=primary_key))

    def describe_table(self, table_id: TableId, description: str, task: Task | None = None) -> None:
        with self._changing(f"Description of {table_id}", task) as change:
            change.describe(table_id, description)

    def set_primary_key(self, table_id: TableId, columns: Sequence[str], task: Task | None = None) -> Table:
        """No columns removes the key."""
        with self._changing(f"Primary key of {table_id}", task) as change:
            return change.set_primary_key(table_id, columns)

    def rename_table(self, table_id: TableId, new_id: TableId, task: Task | None = None) -> list[str]:
        """Mappings follow. Returns the transformations that still use the old name, in their SQL or through a `*`."""
        with self._changing(f"Renaming of {table_id} to {new_id}", task) as change:
            old = change.catalog.get(table_id)
            new_id = change.rename_table(table_id, new_id).id
        return self._follow(str(table_id), str(new_id), [old])

    def truncate_table(self, table_id: TableId, task: Task | None = None) -> Table:
        with self._changing(f"Emptying of {table_id}", task) as change:
            return change.truncate(table_id)

    def delete_table(self, table_id: TableId, task: Task | None = None) -> None:
        """With its aliases."""
        with self._changing(f"Deletion of {table_id}", task) as change:
            change.delete_table(table_id)

    def create_alias(
        self, alias_id: TableId, source_id: TableId, filter: RowFilter | None = None, task: Task | None = None
    ) -> Table:
        with self._changing(f"Creation of the alias {alias_id}", task) as change:
            return change.create_alias(alias_id, source_id, filter)

    def create_snapshot(self, table_id: TableId, name: str, task: Task | None = None) -> Snapshot:
        with self._changing(f"Snapshot of {table_id}", task) as change:
            return change.create_snapshot(table_id, one_line(name))

    def restore_snapshot(
        self, snapshot_id: int, table_id: TableId, replace: bool = False, task: Task | None = None
    ) -> Table:
        with self._changing(f"Restoring of {table_id} from a snapshot", task) as change:
            return change.restore(
                change.catalog.snapshot(snapshot_id), table_id if replace else change.unused(table_id)
            )

    def delete_snapshot(self, snapshot_id: int, task: Task | None = None) -> None:
        with self._changing(f"Deletion of snapshot {snapshot_id}", task) as change:
            change.remove(change.catalog.snapshot(snapshot_id))

    def reset_bookmarks(self, transformation_id: str, task: Task | None = None) -> None:
        """The next run reads all rows of the inputs that take only what changed since the last run."""
        with self._changing(f"Reset of what {transformation_id} has read", task) as change:
            for bookmark in change.catalog.bookmarks(transformation_id).values():
                change.remove(bookmark)

    def _follow(self, old_name: str, new_name: str, old_tables: list[Table]) -> list[str]:
        self._references.follow_renames({old_name: new_name})
        is_same_name = old_name.lower() == new_name.lower()
        return [] if is_same_name else self._users_of(old_tables)

    def _users_of(self, tables: Iterable[Table]) -> list[str]:
        return [document.name for document in self._references.users_of(tables)]

    def _changing(self, description: str, task: Task | None) -> AbstractContextManager[Change]:
        return storage_change(self._database, description, task)

    def _catalog(self, task: Task | None) -> Catalog:
        with self._database.reading(task or Task()) as cursor:
            return Catalog(cursor)


@contextmanager
def storage_change(database: Database, description: str, task: Task | None) -> Iterator[Change]:
    """One change made by hand."""
    task = task or Task()
    with database.writing(task), database.cursor() as cursor, changing(cursor, Origin(description), task) as change:
        yield change
