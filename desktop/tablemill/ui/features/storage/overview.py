"""Storage's buckets, snapshots and past changes, and the Undo and Redo that act on those changes."""

from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from tablemill.model.changes import StorageChange, UndoState
from tablemill.model.tables import Bucket, Snapshot, Table
from tablemill.model.task import Task
from tablemill.model.wording import counted, moment
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.storage_work import reverse_change
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.dialogs import confirm

_State = tuple[list[Bucket], list[Snapshot], list[StorageChange]]
_MOST_TABLES_NAMED = 8


class StorageOverview(QObject):
    changed = Signal()

    def __init__(self, session: ProjectSession) -> None:
        super().__init__(session)
        self._session = session
        self._buckets: list[Bucket] = []
        self.snapshots: list[Snapshot] = []
        self.changes: list[StorageChange] = []
        session.tables_changed.connect(self._refresh)

    @property
    def buckets(self) -> list[Bucket]:
        """Every bucket, including those of tables that arrived a moment before the list of buckets."""
        buckets = [*(Bucket(table.id.bucket) for table in self._session.tables.values()), *self._buckets]
        return [bucket for _, bucket in sorted({bucket.id.id.lower(): bucket for bucket in buckets}.items())]

    def last_change(self, undone: bool, table_id: str = "") -> StorageChange | None:
        """The change to redo if `undone`, else the one to undo. With a `table_id`, only that table's count.

        So does a deletion that was the very last change, since its table has no page left to undo it on.
        """
        if not undone and self.changes and self._is_deletion(self.changes[0]):
            return self.changes[0]
        changes = (change for change in self.changes if not table_id or table_id in change.tables)
        return next((change for change in changes if (change.standing is UndoState.UNDONE) == undone), None)

    def _is_deletion(self, change: StorageChange) -> bool:
        are_gone = bool(change.tables) and not any(map(self._session.table, change.tables))
        return are_gone and change.standing is UndoState.DONE and not change.renamed

    def _refresh(self) -> None:
        self._session.background.run(self._read, self._take, owner=self, name="overview")

    def _read(self, task: Task) -> _State:
        storage = self._session.project.storage
        return storage.buckets(task), storage.snapshots(task=task), storage.history.changes(task)

    def _take(self, state: _State) -> None:
        self._buckets, self.snapshots, self.changes = state
        self.changed.emit()


def undo_and_redo(
    parent: QWidget, session: ProjectSession, overview: StorageOverview, table_id: str = ""
) -> list[Action]:
    """Undo and Redo for a table or all of Storage. They ask first: the user may mean to undo a filter or sort."""

    def last(verb: str) -> StorageChange | None:
        return overview.last_change(verb == "Redo", table_id)

    def start(verb: str) -> None:
        if change := last(verb):
            work = partial(session.project.storage.history.tables, change)
            session.background.run(work, partial(ask, verb, change), owner=parent, name="undo")

    def ask(verb: str, change: StorageChange, tables: list[tuple[Table | None, Table | None]]) -> None:
        effects = [_effect(old, new) if verb == "Redo" else _effect(new, old) for old, new in tables]
        if len(effects) > _MOST_TABLES_NAMED:
            effects[_MOST_TABLES_NAMED:] = [f"And {len(effects) - _MOST_TABLES_NAMED} more."]
        text = "\n".join([f"{change.origin.description}, {moment(change.made_at)}.", "", *effects]).strip()
        confirm(parent, f"{verb} this change to Storage?", text, verb, partial(reverse_change, session, change))

    return [Action(verb, partial(start, verb), enabled=partial(last, verb)) for verb in ("Undo", "Redo")]


def _effect(now: Table | None, then: Table | None) -> str:
    if then:
        return f"{then.id} will {'change' if now else 'come'} back, with {counted(then.row_count, 'row')}."
    assert now
    return f"{now.id} will be removed."
