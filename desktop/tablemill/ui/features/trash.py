"""The page that lists deleted documents and restores them, and its entry in the View menu."""

from functools import partial

from PySide6.QtWidgets import QWidget

from tablemill.model.documents import Deleted, KindName
from tablemill.model.task import Task
from tablemill.model.wording import moment
from tablemill.ui.components.documents.document_feature import restore_document
from tablemill.ui.components.feature import Feature
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.tabs import Page, Tabs
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.cards import ListCard
from tablemill.ui.kit.widgets import STRETCH, ElidedLabel, button, column, configured, label, panel, row, scrolling


class TrashFeature(Feature):
    def __init__(self, session: ProjectSession, tabs: Tabs) -> None:
        super().__init__(session, tabs)
        tabs.register("trash", lambda _: TrashPage(session))

    def commands(self) -> list[Action]:
        return [Action("Trash", partial(self._session.show, "trash"), (), "View")]


class TrashPage(Page):
    def __init__(self, session: ProjectSession) -> None:
        super().__init__()
        self._session = session
        self.setWindowTitle("Trash")
        self._card = ListCard("Deleted", "Nothing. Deleted tables come back through the history of Storage.")
        body = scrolling(panel(column(self._card, STRETCH)))
        self.setLayout(column(label("Trash", "title"), body, spacing=14, margins=(21, 15, 20, 14)))
        for library in session.libraries:
            library.changed.connect(self._load)
        self._load()

    def _load(self) -> None:
        self._session.background.run(self._read, self._show, owner=self, name="trash")

    def _read(self, _: Task) -> list[tuple[KindName, Deleted]]:
        found = [(library.kind, deleted) for library in self._session.libraries for deleted in library.store.trash()]
        return sorted(found, key=lambda each: each[1].deleted_at, reverse=True)

    def _show(self, found: list[tuple[KindName, Deleted]]) -> None:
        self._card.show_entries([self._entry(kind, deleted) for kind, deleted in found])

    def _entry(self, kind: KindName, deleted: Deleted) -> QWidget:
        restore = button("Restore", partial(restore_document, self._session, kind, deleted.entry), "link")
        facts = label(f"{kind} · deleted {moment(deleted.deleted_at)}", "muted")
        back = configured(restore, accessibleName=f"Restore {deleted.name}")
        return panel(row(ElidedLabel(deleted.name), facts, STRETCH, back, margins=(7, 2, 3, 2)))
