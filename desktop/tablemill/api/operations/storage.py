"""Changes to buckets, tables and snapshots, and taking any change to Storage back. Each can be undone."""

from collections.abc import Sequence

from msgspec.structs import replace

from tablemill.api.operation import Operation
from tablemill.api.renames import follow, following_renames
from tablemill.api.services import Services
from tablemill.engine.tracking.store import follow_storage
from tablemill.model.changes import StorageChange, TableChange, UndoState
from tablemill.model.errors import ChangeWasRead, InvalidInput, NotFound
from tablemill.model.names import BucketId, TableId, one_line
from tablemill.model.shared_code import linked
from tablemill.model.tables import Bucket, Column, RowFilter, Snapshot, Table, Usage
from tablemill.model.task import Task
from tablemill.sql.renaming import with_renames
from tablemill.storage.ledger import Ledger, table_changes

_FORCE = "Add --force to delete them too."


class CreateBucket(Operation[None], frozen=True):
    """Creates an empty bucket, such as in.c-shop."""

    bucket_id: str
    description: str = ""

    def perform(self, project: Services, task: Task) -> None:
        with project.storage.changing(f"Creation of {self.bucket_id}", task) as change:
            if bucket := change.catalog.find_bucket(BucketId(self.bucket_id)):
                raise InvalidInput(f"The bucket {bucket.id} exists already.")
            change.put(Bucket(BucketId(self.bucket_id), self.description))


class DescribeBucket(Operation[None], frozen=True):
    """Says what a bucket is for."""

    bucket_id: str
    description: str

    def perform(self, project: Services, task: Task) -> None:
        with project.storage.changing(f"Description of {self.bucket_id}", task) as change:
            change.put(Bucket(change.catalog.bucket(BucketId(self.bucket_id)).id, self.description))


class RenameBucket(Operation[list[str]], frozen=True):
    """Renames a bucket, in mappings, SQL and flows too. Answers with the transformations left on the old name."""

    bucket_id: str
    new_id: str

    def perform(self, project: Services, task: Task) -> list[str]:
        description = f"Renaming of {self.bucket_id} to {self.new_id}"
        with following_renames(project, task), project.storage.changing(description, task) as change:
            tables = change.catalog.tables_in(BucketId(self.bucket_id))
            change.rename_bucket(BucketId(self.bucket_id), BucketId(self.new_id))
            return _left_behind(project, {self.bucket_id: self.new_id}, tables, task)


class DeleteBucket(Operation[Usage], frozen=True):
    """Deletes a bucket, and answers with what used its tables."""

    bucket_id: str
    force: bool = False  # with its tables and their aliases

    def perform(self, project: Services, task: Task) -> Usage:
        with project.storage.changing(f"Deletion of {self.bucket_id}", task) as change:
            ids = [table.id for table in change.catalog.tables_in(BucketId(self.bucket_id))]
            if ids and not self.force:
                names = ", ".join(id.name for id in ids)
                raise InvalidInput(f"{self.bucket_id} holds {names}.").with_command_hint(_FORCE)
            change.delete_bucket(BucketId(self.bucket_id))
            return project.storage.usage(ids, task)


class CreateTable(Operation[Table], frozen=True):
    """Creates an empty table, such as in.c-shop.sales. Types are named as in mappings."""

    table_id: str
    columns: tuple[Column, ...]
    primary_key: tuple[str, ...] = ()

    def perform(self, project: Services, task: Task) -> Table:
        with project.storage.changing(f"Creation of {self.table_id}", task) as change:
            return change.create_table(TableId.parse(self.table_id), self.columns, self.primary_key)


class DescribeTable(Operation[None], frozen=True):
    """Says what a table holds."""

    table_id: str
    description: str

    def perform(self, project: Services, task: Task) -> None:
        with project.storage.changing(f"Description of {self.table_id}", task) as change:
            change.put(replace(change.catalog.get(TableId.parse(self.table_id)), description=self.description))


class SetPrimaryKey(Operation[Table], frozen=True):
    """Sets a table's primary key, which its rows must bear out. No columns removes the key."""

    table_id: str
    columns: tuple[str, ...]

    def perform(self, project: Services, task: Task) -> Table:
        with project.storage.changing(f"Primary key of {self.table_id}", task) as change:
            return change.set_primary_key(TableId.parse(self.table_id), self.columns)


class RenameTable(Operation[list[str]], frozen=True):
    """Renames or moves a table, in mappings, SQL and flows too.

    Answers with the transformations that still use the old name, such as in a string or through a `*`.
    """

    table_id: str
    new_id: str

    def perform(self, project: Services, task: Task) -> list[str]:
        description = f"Renaming of {self.table_id} to {self.new_id}"
        with following_renames(project, task), project.storage.changing(description, task) as change:
            old = change.catalog.get(TableId.parse(self.table_id))
            new = change.rename_table(old.id, TableId.parse(self.new_id))
            return _left_behind(project, {str(old.id): str(new.id)}, [old], task)


class TruncateTable(Operation[Table], frozen=True):
    """Deletes all rows of a table, and answers with the table as it was. Its columns and key stay."""

    table_id: str

    def perform(self, project: Services, task: Task) -> Table:
        with project.storage.changing(f"Emptying of {self.table_id}", task) as change:
            table = change.catalog.get(TableId.parse(self.table_id))
            change.truncate(table.id)
        return table


class DeleteTable(Operation[Usage], frozen=True):
    """Deletes a table, and answers with what used it."""

    table_id: str
    force: bool = False  # with its aliases

    def perform(self, project: Services, task: Task) -> Usage:
        with project.storage.changing(f"Deletion of {self.table_id}", task) as change:
            usage = project.storage.usage([TableId.parse(self.table_id)], task)
            if usage.aliases and not self.force:
                aliases = ", ".join(map(str, usage.aliases))
                raise InvalidInput(f"{self.table_id} has aliases: {aliases}.").with_command_hint(_FORCE)
            change.delete_table(TableId.parse(self.table_id))
        return usage


class CreateAlias(Operation[Table], frozen=True):
    """Shows a table, or the rows that pass a filter, under a second name that is read-only and always current."""

    alias_id: str
    table_id: str
    filter: RowFilter | None = None

    def perform(self, project: Services, task: Task) -> Table:
        if self.filter and not (self.filter.column and self.filter.values):
            raise InvalidInput("A filter needs both a column and a value.")
        with project.storage.changing(f"Creation of the alias {self.alias_id}", task) as change:
            return change.create_alias(TableId.parse(self.alias_id), TableId.parse(self.table_id), self.filter)


class CreateSnapshot(Operation[Snapshot], frozen=True):
    """Keeps a table as it is now, until the snapshot is deleted."""

    table_id: str
    name: str

    def perform(self, project: Services, task: Task) -> Snapshot:
        with project.storage.changing(f"Snapshot of {self.table_id}", task) as change:
            return change.create_snapshot(TableId.parse(self.table_id), one_line(self.name))


class RestoreSnapshot(Operation[Table], frozen=True):
    """Makes a table from a snapshot."""

    snapshot_id: int
    table_id: str
    replace: bool = False  # the table, if it exists

    def perform(self, project: Services, task: Task) -> Table:
        with project.storage.changing(f"Restoring of {self.table_id} from a snapshot", task) as change:
            snapshot, table_id = change.catalog.snapshot(self.snapshot_id), TableId.parse(self.table_id)
            return change.restore(snapshot, table_id if self.replace else change.unused(table_id))


class DeleteSnapshot(Operation[None], frozen=True):
    """Deletes a snapshot."""

    snapshot_id: int

    def perform(self, project: Services, task: Task) -> None:
        with project.storage.changing(f"Deletion of snapshot {self.snapshot_id}", task) as change:
            change.remove(change.catalog.snapshot(self.snapshot_id))


class Undo(Operation[StorageChange], frozen=True):
    """Takes back a change to Storage, by default the last. It stops if that would discard a later change.

    It also stops, and names them, if later runs have read what the change wrote.
    """

    change_id: int | None = None
    job_id: int | None = None  # names the change that this job made
    with_later_runs: bool = False  # takes those runs back too

    def perform(self, project: Services, task: Task) -> StorageChange:
        id = self.change_id if self.job_id is None else project.storage.history.of_job(self.job_id, task).id
        return _reverse(project, [id], False, task, self.with_later_runs)


class Redo(Operation[StorageChange], frozen=True):
    """Brings back a change to Storage that was undone, by default the last."""

    change_id: int | None = None

    def perform(self, project: Services, task: Task) -> StorageChange:
        return _reverse(project, [self.change_id], True, task)


class ReverseChanges(Operation[StorageChange], frozen=True):
    """Undoes or redoes several changes to Storage in the order given, all or none. It answers with the last."""

    change_ids: tuple[int, ...]
    is_redo: bool = False

    def perform(self, project: Services, task: Task) -> StorageChange:
        if not self.change_ids:
            raise InvalidInput("Name at least one change.")
        return _reverse(project, self.change_ids, self.is_redo, task)


class ReclaimSpace(Operation[int], frozen=True):
    """Shrinks the Storage file, and answers with the bytes saved. A preview cannot know them, and says 0."""

    forget_history: bool = False  # then no earlier change can be undone, and failed checks keep no rows

    def perform(self, project: Services, task: Task) -> int:
        size = project.storage.size()
        if self.forget_history:
            with project.storage.transaction(task) as cursor:
                forgotten = Ledger(cursor).changes(f"standing <> '{UndoState.FINAL}'")
                Ledger(cursor).forget()
            task.changes.storage += [replace(change, standing=UndoState.FINAL) for change in forgotten]
        if task.is_preview:
            return 0
        if self.forget_history:
            project.forget_checked_rows()
        project.database.compact(task)
        return max(0, size - project.storage.size())


def _reverse(
    project: Services, change_ids: Sequence[int | None], is_redo: bool, task: Task, with_later_runs: bool = False
) -> StorageChange:
    description = f"{'Redo' if is_redo else 'Undo'} in Storage"
    with (
        following_renames(project, task),
        project.typed_tables.following(description, task),
        project.storage.transaction(task) as cursor,
    ):
        ledger = Ledger(cursor)
        for change_id in change_ids:
            change = _change_to_reverse(ledger.changes(), change_id, is_redo)
            if not is_redo:
                _undo_readers(ledger, change, with_later_runs, task)
            change = ledger.reverse(change)
            tables = table_changes(ledger.edits(change))
            task.changes.storage.append(change)
            task.changes.tables += tables if is_redo else [TableChange(after, before) for before, after in tables]
    if not task.is_preview:
        follow_storage(project.database)
    return change


def _undo_readers(ledger: Ledger, change: StorageChange, is_allowed: bool, task: Task) -> None:
    """The runs that have read what it wrote, latest first, each after those that have read its own outputs."""
    while readers := ledger.readers_of(change):
        if not is_allowed:
            runs = " and ".join(f'job {run.origin.job_id} of "{run.origin.description}"' for run in readers)
            raise ChangeWasRead(f'"{change.origin.description}" was not undone, because {runs} used what it wrote.')
        _undo_readers(ledger, readers[0], is_allowed, task)
        task.changes.storage.append(undone := ledger.reverse(readers[0]))
        task.changes.tables += [TableChange(after, before) for before, after in table_changes(ledger.edits(undone))]


def _change_to_reverse(changes: list[StorageChange], change_id: int | None, is_redo: bool) -> StorageChange:
    for change in changes:
        is_open = (change.standing is UndoState.UNDONE) == is_redo
        if change.id == change_id and not is_open:
            raise InvalidInput(f'"{change.origin.description}" is {"not undone" if is_redo else "undone already"}.')
        if is_open and change_id in (None, change.id):
            return change
    nothing = f"There is nothing to {'redo' if is_redo else 'undo'}."
    raise NotFound(nothing if change_id is None else f"There is no change {change_id}.")


def _left_behind(project: Services, renamed: dict[str, str], old_tables: list[Table], task: Task) -> list[str]:
    """The names of the transformations that will not follow. It refuses a rename that would spoil a document."""
    follow(project, renamed, task.for_operation(is_preview=True))
    if all(old.lower() == new.lower() for old, new in renamed.items()):
        return []
    snippets = project.shared_code.listing().documents
    documents = (linked(each, snippets) for each in project.transformations.listing().documents)
    regenerated = [project.catalog.regenerated(with_renames(each, renamed)) for each in documents]
    return project.storage.users_of(old_tables, regenerated)
