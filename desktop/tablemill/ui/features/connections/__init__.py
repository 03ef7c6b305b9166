"""Connections to databases: their section of the navigator, their settings and their page."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import Signal

from tablemill.api.operations.connections import ConnectToFile
from tablemill.model.connections import Connection
from tablemill.ui.components.documents.document_feature import DocumentFeature
from tablemill.ui.components.documents.document_tab import DocumentPage
from tablemill.ui.components.documents.open_document import OpenDocument, OpenDocuments
from tablemill.ui.components.session import Address, ProjectSession
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.background import Lane


class ConnectionFeature(DocumentFeature[Connection, OpenDocument[Connection]]):
    """The modules of the page and the dialog load when they are first needed."""

    SECTION_RANK = 35
    _DETAILS_LABEL = "Settings…"
    _wanted = Signal(str)  # the id of a connection that the user has just opened

    def __init__(self, session: ProjectSession, tabs: Tabs) -> None:
        super().__init__(session, tabs, OpenDocuments(session, session.connections, OpenDocument))
        self._asked_for: set[str] = set()  # A tab that only comes back from last time contacts nobody.
        self.document_actions.append(lambda document: Action("Test", partial(self._test, document.value)))
        session.page_wanted.connect(self._note_wish)

    def create(self) -> None:
        self._ask_for_details(Connection(name=""), self._show)

    def take_database_files(self, paths: list[Path]) -> list[Path]:
        """Makes a connection of each SQLite or DuckDB file, and returns the other paths."""
        databases = [path for path in paths if self._session.project.connections.is_database_file(path)]
        for path in databases:
            self._session.apply(ConnectToFile(path), self._show, lane=Lane.SAVE)
        return [path for path in paths if path not in databases]

    def _show(self, connection: Connection) -> None:
        self._session.show("connection", connection.id)

    def _note_wish(self, address: Address) -> None:
        if address.kind == "connection":
            self._asked_for.add(address.id)
            self._wanted.emit(address.id)

    def _look(self, document: Connection) -> tuple[str, str, str]:
        return "database", "muted", document.system.short_label

    def _tip(self, document: Connection) -> str:
        return f"{document.url}\n{document.description}".strip()

    def _make_page(self, document: OpenDocument[Connection]) -> DocumentPage:
        from tablemill.ui.features.connections.connection_page import ConnectionPage

        id = document.value.id
        page = ConnectionPage(self._session, document, partial(self._menu, id), self._ask_for_details)
        self._wanted.connect(page.connect_if_wanted)
        if id in self._asked_for:
            page.read_schemas()
        return page

    def _ask_for_details(self, document: Connection, then: Callable[[Connection], object]) -> None:
        from tablemill.ui.features.connections.connection_dialog import ConnectionDialog

        ConnectionDialog(self._tabs, self._session, document, then).open()

    def _edit_details(self, document: OpenDocument[Connection]) -> None:
        """The dialog saves by itself, since a new address needs the user's own operation."""
        self._ask_for_details(document.value, lambda _: None)

    def _deletion_effect(self, document: Connection) -> str:
        users = [
            each.name for each in self._session.transformations.listing.documents if each.connection == document.id
        ]
        stopped = f" These run on it, and will fail: {', '.join(users)}." if users else ""
        return f"The database and the tables loaded from it stay, but those can no longer be refreshed.{stopped}"

    def _test(self, connection: Connection) -> None:
        session = self._session
        session.background.run(
            lambda task: session.project.connections.open(connection.id, task).version(task),
            lambda version: session.tell(f"{connection.name} answers: {version}"),
        )
