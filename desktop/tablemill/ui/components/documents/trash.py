"""The page that lists deleted documents and restores them."""

from collections.abc import Callable
from datetime import datetime
from typing import NamedTuple, Protocol

from PySide6.QtCore import SignalInstance
from PySide6.QtWidgets import QWidget

from tablemill.api.transformations import Deleted
from tablemill.model.task import Task
from tablemill.model.wording import moment
from tablemill.ui.components.session import ProjectSession, ScriptLibrary
from tablemill.ui.components.tabs import Page
from tablemill.ui.kit.background import Lane
from tablemill.ui.kit.cards import ListCard
from tablemill.ui.kit.widgets import STRETCH, ElidedLabel, button, column, configured, label, panel, row, scrolling


def restore(session: ProjectSession, library: ScriptLibrary, id: str, deleted: Deleted | None = None) -> None:
    """Restores and opens a deleted script: `deleted`, or else the last one with that id."""

    def work(_: Task) -> str:
        return library.store.restore(deleted or library.store.last_deleted(id)).document.id

    def show(restored_id: str) -> None:
        session.refresh()
        session.show(library.kind, restored_id)

    session.background.run(work, show, lane=Lane.SAVE)


class TrashItem(NamedTuple):
    deleted_at: datetime
    name: str
    kind: str
    restore: Callable[[], object]


class TrashSource(Protocol):
    """A feature whose documents go to the trash."""

    trash_changed: SignalInstance

    def trash(self) -> list[TrashItem]:
        """Reads what is in the trash. It is called off the UI thread."""


class TrashPage(Page):
    def __init__(self, session: ProjectSession, sources: list[TrashSource]) -> None:
        super().__init__()
        self._session, self._sources = session, sources
        self.setWindowTitle("Trash")
        self._card = ListCard("Deleted", "Nothing. Deleted tables come back through the history of Storage.")
        self.setLayout(
            column(
                label("Trash", "title"),
                scrolling(panel(column(self._card, STRETCH))),
                spacing=14,
                margins=(21, 15, 20, 14),
            )
        )
        for source in sources:
            source.trash_changed.connect(self._load)
        self._load()

    def _load(self) -> None:
        self._session.background.run(
            self._read,
            lambda found: self._card.show_entries([_entry(each) for each in found]),
            owner=self,
            name="trash",
        )

    def _read(self, _: Task) -> list[TrashItem]:
        found = (item for source in self._sources for item in source.trash())
        return sorted(found, key=lambda item: item.deleted_at, reverse=True)


def _entry(item: TrashItem) -> QWidget:
    back = configured(button("Restore", item.restore, "link"), accessibleName=f"Restore {item.name}")
    facts = label(f"{item.kind} · deleted {moment(item.deleted_at)}", "muted")
    return panel(row(ElidedLabel(item.name), facts, STRETCH, back, margins=(7, 2, 3, 2)))
