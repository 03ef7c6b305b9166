"""What Storage held before: every change, with Undo, and the snapshots."""

from collections.abc import Sequence

from PySide6.QtWidgets import QStackedWidget, QTreeWidgetItem

from tablemill.api.operations.storage import DeleteSnapshot
from tablemill.model.changes import StorageChange, UndoState
from tablemill.model.tables import Snapshot
from tablemill.model.wording import file_size, moment, signed
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.storage_work import change_storage, reverse_change
from tablemill.ui.components.tabs import Page
from tablemill.ui.features.storage.overview import StorageOverview, undo_and_redo
from tablemill.ui.features.storage.storage_dialogs import StorageDialogs
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.folding import TabbedPanel
from tablemill.ui.kit.theme import colour, icon, scaled
from tablemill.ui.kit.widgets import STRETCH, Message, button, headed_list, label, panel, plain_tip, row

_UNDO_STATES = {UndoState.DONE: "", UndoState.UNDONE: "Undone", UndoState.FINAL: "Too old to undo"}
_NO_CHANGES = "Every import, run and other change to Storage is listed here, and can be undone."
_NO_SNAPSHOTS = "A snapshot keeps a table as it is now. Take one from the table's menu."


class StorageHistoryPage(Page):
    def __init__(self, session: ProjectSession, overview: StorageOverview, dialogs: StorageDialogs) -> None:
        super().__init__()
        self._session, self._overview, self._dialogs = session, overview, dialogs
        self._changes: list[StorageChange] = []
        self._snapshots: list[Snapshot] = []
        self.changes = _HistoryList(
            "Changes", {"Change": 300, "When": 130, "Rows": 280, "State": 120, "Tables": 0}, _NO_CHANGES
        )
        self.snapshots = _HistoryList(
            "Snapshots", {"Snapshot": 400, "When": 160, "Rows": 130, "Table": 0}, _NO_SNAPSHOTS
        )
        self._undo = button("Undo", self._reverse, "link")
        self._snapshot_tools = [button("Restore…", self._restore, "link"), button("Delete", self._delete, "link")]
        self._size = label(role="muted")
        self.panes = TabbedPanel(can_fold=False)
        self.panes.add("Changes", self.changes, panel(row(self._undo)))
        self.panes.add("Snapshots", self.snapshots, panel(row(*self._snapshot_tools)))
        reclaim = button("Reclaim space…", dialogs.reclaim_space)
        self.lay_out("Storage history", self._size, STRETCH, reclaim, body=self.panes)
        self.changes.list.currentItemChanged.connect(self._show_undo)
        overview.changed.connect(self._show)
        self._show()

    def commands(self) -> list[Action]:
        return undo_and_redo(self, self._session, self._overview)

    def _show(self) -> None:
        self._size.setText(f"{file_size(self._session.storage_size)} on disk")
        changes = sorted(self._overview.changes, key=lambda change: -change.id)
        if changes != self._changes:
            stays = [change.id for change in changes] == [change.id for change in self._changes]
            self._changes = changes
            self.changes.refill(list(map(_change_item, changes)), self.changes.chosen if stays else 0)
        if self._overview.snapshots != self._snapshots:
            self._snapshots = self._overview.snapshots
            self.snapshots.refill(list(map(_snapshot_item, self._snapshots)))
        self.panes.rename(self.snapshots, f"Snapshots  {len(self._snapshots) or ''}".strip())
        for tool in self._snapshot_tools:
            tool.setEnabled(bool(self._snapshots))
        self._show_undo()

    def _show_undo(self) -> None:
        at = self.changes.chosen
        standing = self._changes[at].standing if 0 <= at < len(self._changes) else UndoState.FINAL
        self._undo.setText("Redo this change" if standing is UndoState.UNDONE else "Undo this change")
        self._undo.setEnabled(standing is not UndoState.FINAL)

    def _reverse(self) -> None:
        reverse_change(self._session, self._changes[self.changes.chosen])

    def _restore(self) -> None:
        self._dialogs.restore(self._snapshots[self.snapshots.chosen])

    def _delete(self) -> None:
        snapshot = self._snapshots[self.snapshots.chosen]
        change_storage(self._session, DeleteSnapshot(snapshot.id), lambda _: f'Deleted the snapshot "{snapshot.name}"')


class _HistoryList(QStackedWidget):
    """A list, or what to do while it is empty."""

    def __init__(self, name: str, widths: dict[str, int], when_empty: str) -> None:
        """`widths` are by the columns' headers. The last column takes what is left."""
        super().__init__()
        self.list = headed_list(name, *widths)
        for at, width in enumerate(filter(None, widths.values())):
            self.list.setColumnWidth(at, scaled(width))
        self.addWidget(Message(when_empty))
        self.addWidget(self.list)

    @property
    def chosen(self) -> int:
        return self.list.currentIndex().row()

    def refill(self, items: Sequence[QTreeWidgetItem], chosen: int = 0) -> None:
        self.list.clear()
        self.list.addTopLevelItems(items)
        self.list.setCurrentIndex(self.list.model().index(chosen, 0))
        self.setCurrentIndex(int(bool(items)))


def _change_item(change: StorageChange) -> QTreeWidgetItem:
    by = change.origin
    what = signed(f"{by.description}, job {by.job_id}" if by.job_id else by.description, by.by_assistant)
    state, tables = _UNDO_STATES[change.standing], ", ".join(change.tables)
    item = QTreeWidgetItem([what, moment(change.made_at), change.rows_in_words, state, tables])
    item.setToolTip(2, plain_tip("\n".join(f"{id}: {counts}" for id, counts in change.rows.items())))
    item.setIcon(0, icon("play" if by.job_id else "pencil-simple"))
    for at in range(change.standing is UndoState.DONE, item.columnCount()):
        item.setForeground(at, colour("muted"))
    return item


def _snapshot_item(snapshot: Snapshot) -> QTreeWidgetItem:
    table = snapshot.table
    item = QTreeWidgetItem([snapshot.name, moment(snapshot.made_at), f"{table.row_count:,}", str(table.id)])
    item.setIcon(0, icon("camera"))
    return item
