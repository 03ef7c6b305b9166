"""Reads the project's buckets, tables and history of changes, and opens a change for an operation."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from tablemill.api.typed_tables import TypedTables
from tablemill.engine.resolving import resolve
from tablemill.model.changes import StorageChange, TableChange
from tablemill.model.errors import NotFound
from tablemill.model.formats import Formats
from tablemill.model.inherited_formats import inherited_formats
from tablemill.model.mappings import covers
from tablemill.model.names import BucketId, TableId
from tablemill.model.shared_code import linked
from tablemill.model.tables import Bucket, Origin, Snapshot, Table, Usage
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.project.documents import DocumentStore
from tablemill.storage.catalog import Catalog
from tablemill.storage.changes import Change, changing, transaction
from tablemill.storage.database import Cursor, Database
from tablemill.storage.ledger import Ledger, table_changes
from tablemill.storage.parts import rows_with_ids

if TYPE_CHECKING:
    from tablemill.engine.sheets.sheet import Sheet


class StorageHistory:
    """Every change to Storage, by a job or by hand."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def changes(self, task: Task | None = None) -> list[StorageChange]:
        """The changes, beginning with the one that was last made, undone or redone."""
        with self._database.reading(task or Task()) as cursor:
            return Ledger(cursor).changes()

    def of_job(self, job_id: int, task: Task | None = None) -> StorageChange:
        with self._database.reading(task or Task()) as cursor:
            for change in Ledger(cursor).changes(f"job_id = {job_id:d}", 1):
                return change
        raise NotFound(f"Job {job_id} changed nothing in Storage, or is too old to undo.")

    def tables(self, change: StorageChange, task: Task | None = None) -> list[TableChange]:
        """Each table of a change, before and after. Both can be read until the change is final."""
        with self._database.reading(task or Task()) as cursor:
            return table_changes(Ledger(cursor).edits(change))


class Storage:
    def __init__(
        self,
        database: Database,
        transformations: DocumentStore[Transformation],
        shared_code: DocumentStore[Transformation],
        typed_tables: TypedTables,
        reports_showing: Callable[[list[str]], list[str]],
    ) -> None:
        self._typed_tables, self._reports_showing = typed_tables, reports_showing
        self._database, self._transformations, self._shared_code = database, transformations, shared_code
        self.history = StorageHistory(database)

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
        """The snapshots, newest first. They outlive their table, and follow it through a rename."""
        catalog = self._catalog(task)
        table = table_id and catalog.find(table_id)
        return [
            snapshot
            for snapshot in catalog.snapshots()
            if table_id in (None, snapshot.table.id) or (table and table.identity == snapshot.table.identity)
        ]

    def usage(self, table_ids: Iterable[TableId], task: Task | None = None) -> Usage:
        """The aliases of those tables, and the transformations and reports that use the tables or the aliases."""
        catalog = self._catalog(task)
        asked = [catalog.get(table_id) for table_id in table_ids]
        reached = list(
            dict.fromkeys(t.id for t in (*asked, *(a for table in asked for a in catalog.with_aliases(table))))
        )
        documents = self._transformations.listing().documents
        reports = self._reports_showing(list(map(str, reached)))
        return Usage(self.users_of(map(catalog.get, reached), documents), reached[len(asked) :], reports)

    def users_of(self, tables: Iterable[Table], documents: Sequence[Transformation]) -> list[str]:
        """The names of those `documents` that read or write one of the tables."""
        from tablemill.engine.updates.access import table_access

        asked, snippets = {str(table.id): table for table in tables}, self._shared_code.listing().documents
        access = table_access([resolve(linked(each, snippets)).document for each in documents], asked.values())
        used = {id: {*each.reads, *each.writes, *each.checked_against} for id, each in access.items()}
        return [document.name for document in documents if asked.keys() & used[document.id]]

    def typed_problems(self, task: Task, reader: Transformation | None = None) -> dict[str, str]:
        """Why typed tables do not hold what their text says, by table: all, or those that `reader` uses."""
        if not self._typed_tables.fingerprint():
            return {}
        with self._database.reading(task) as cursor:  # only in its own turn does a process learn the problems
            catalog = Catalog(cursor)
        tables = {table.typed.id: table for table in catalog if table.typed}
        return {
            str(tables[id].id) if id in tables else id: why
            for id, why in self._typed_tables.problems.items()
            if not reader or (id in tables and self.users_of(catalog.with_aliases(tables[id]), [reader]))
        }

    def needed_tables(self, task: Task, added: Iterable[Transformation] = ()) -> list[str]:
        """The tables that transformations, stored or `added`, read but that Storage lacks and none of them writes."""
        documents = [resolve(document).document for document in (*self._transformations.listing().documents, *added)]
        have = [str(table.id) for table in self.tables(task)]
        have += [mapping.destination for document in documents for mapping in document.outputs]
        sources = dict.fromkeys(
            mapping.source for document in documents for mapping in document.inputs if not mapping.optional
        )
        return sorted(s for s in sources if not any(covers(s, other) or covers(other, s) for other in have))

    def size(self) -> int:
        """Bytes on disk."""
        return self._database.size()

    def formats(self, table: Table, among: Sequence[Table]) -> Formats:
        """The table's own formats, and those that it inherits from its inputs, which are looked for `among` these."""
        if not any(other.formats for other in among if other.id != table.id):
            return table.formats
        return inherited_formats(table.columns, [str(table.id)], among, self._transformations.listing().documents)

    def sheet(self, table: Table, among: Sequence[Table] = ()) -> "Sheet":
        """A handle for reading the rows of exactly this version of the table. `among` is as in `formats`."""
        from tablemill.engine.sheets.sheet import Sheet

        return Sheet(
            table.id.name,
            table.columns,
            table.row_count,
            rows_with_ids(table),
            self._database.reading,
            table_id=str(table.id),
            formats=self.formats(table, among),
            looking=self._database.looking,
            new_cursor=self._database.cursor,
            stored=table,
        )

    @contextmanager
    def changing(self, description: str, task: Task) -> Iterator[Change]:
        """One change made by hand, which the history lists under `description`."""
        with (
            self._database.writing(task),
            self._typed_tables.following(description, task),
            self._database.cursor() as cursor,
            changing(cursor, Origin(description, by_assistant=task.is_assistant), task) as change,
        ):
            yield change

    @contextmanager
    def transaction(self, task: Task) -> Iterator[Cursor]:
        """One transaction that adds no entry to the history."""
        with self._database.writing(task), self._database.cursor() as cursor, transaction(cursor, task):
            yield cursor

    def reset_bookmarks(self, transformation_id: str, task: Task | None = None, with_receipt: bool = False) -> None:
        """Makes the next run read all rows of the inputs that take only what changed since the last run."""
        with self.changing(f"Reset of what {transformation_id} has read", task or Task()) as change:
            for bookmark in change.catalog.bookmarks(transformation_id).values():
                change.remove(bookmark)
            if with_receipt and (receipt := change.catalog.receipt(transformation_id)):
                change.remove(receipt)

    def _catalog(self, task: Task | None) -> Catalog:
        with self._database.looking(task or Task()) as cursor:
            return Catalog(cursor)
