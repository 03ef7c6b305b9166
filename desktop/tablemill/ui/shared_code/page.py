"""A snippet's page: its text, beside those who use it."""

from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from tablemill.engine.previews.previewer import Spot
from tablemill.model.transformation import Transformation
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.card import ListCard, list_entry
from tablemill.ui.kit.widgets import STRETCH, ElidedLabel, label
from tablemill.ui.script.document import Document, Documents
from tablemill.ui.script.page import ScriptPage
from tablemill.ui.session import Session


class SnippetPage(ScriptPage):
    TITLE = "{} (shared code)"

    def __init__(
        self,
        session: Session,
        documents: Documents,
        document: Document,
        menu: Callable[[], list[Action]],
        users: Callable[[], list[tuple[str, Transformation]]],
    ) -> None:
        super().__init__(session, documents, document, menu)
        self._users = users
        self._card = ListCard("Used by", 'Nothing yet. Insert it with "+ Shared" on a block.')
        self.cards.addWidget(self._card)
        self.setAcceptDrops(False)
        for unused in (self.inputs, self.outputs, self.variables, self.results, self.header.run, self.header.cancel):
            unused.hide()
        for library in (session.transformations, session.workspaces):
            library.changed.connect(self._show_users)
        self._show_users()

    @property
    def is_running(self) -> bool:
        return False

    def run(self) -> None:
        self.session.tell("Shared code runs as a part of the transformations that use it.")

    def cancel(self) -> None:
        self.run()

    def preview(self, spot: Spot) -> None:
        self.run()

    def _show_users(self) -> None:
        self._card.show_entries([self._entry(kind, user) for kind, user in self._users()])

    def _entry(self, kind: str, user: Transformation) -> QWidget:
        show = partial(self.session.show, kind, user.id)
        return list_entry(user.name, show, ElidedLabel(user.name), STRETCH, label(kind, "muted"), 4)
