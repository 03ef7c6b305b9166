"""A database: the tree of its schemas and tables, and the rows of the chosen one."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QStackedWidget, QTreeWidgetItem

from tablemill.model.connections import Connection, ServerTable
from tablemill.model.errors import explain
from tablemill.model.task import Task
from tablemill.model.transfers import Source
from tablemill.ui.components.documents.document_tab import DocumentPage
from tablemill.ui.components.documents.open_document import OpenDocument
from tablemill.ui.components.server_table import ServerTableView
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.transfers.load_dialog import LoadDialog
from tablemill.ui.kit.actions import Action, pop_up
from tablemill.ui.kit.background import Failure
from tablemill.ui.kit.fields import search_field
from tablemill.ui.kit.theme import icon
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    Message,
    button,
    children_of,
    column,
    configured,
    headed_list,
    icon_button,
    label,
    panel,
    row,
    rule,
    splitter,
)

AskForSettings = Callable[[Connection, Callable[[Connection], object]], None]


class _TableItem(QTreeWidgetItem):
    def __init__(self, table: ServerTable) -> None:
        super().__init__([table.name])
        self.table = table
        self.setIcon(0, icon("eye" if table.is_view else "table"))


class ConnectionPage(DocumentPage):
    def __init__(
        self,
        session: ProjectSession,
        document: OpenDocument[Connection],
        menu: Callable[[], list[Action]],
        ask_for_settings: AskForSettings,
    ) -> None:
        super().__init__()
        self._session, self._document = session, document
        self._title, self._chip, self._facts = ElidedLabel(role="title"), label(role="chip"), ElidedLabel(role="muted")
        self._url = self._version = ""  # of the database that is shown

        def settings() -> None:
            ask_for_settings(document.value, lambda _: self.read_schemas())

        more = icon_button("dots-three-bold", "More", lambda: pop_up(more, menu()))
        load_query = button("Load a query…", partial(self._load, None))
        tools = row(load_query, button("Refresh", self.read_schemas), button("Settings…", settings), more)
        top = row(self._title, self._chip, STRETCH, tools, spacing=14)
        header = column(top, self._facts, spacing=4, margins=(21, 12, 20, 10))
        self._notice = Message("Not connected.", button("Connect", self.read_schemas, "primary"))
        self._search = search_field("Search tables")
        self._search.textChanged.connect(self._narrow)
        self.tree = configured(headed_list("Schemas and tables", ""), rootIsDecorated=True, headerHidden=True)
        self.tree.itemExpanded.connect(self._read_tables)
        self.tree.currentItemChanged.connect(self._show_table)
        self.view = ServerTableView(session, "Choose a table to see its rows.")
        self.view.tools.insertWidget(0, button("Load into Storage…", lambda: self._load(self.view.table), "primary"))
        self.tree.itemActivated.connect(lambda item: self._load(item.table) if isinstance(item, _TableItem) else None)
        side = panel(column(row(self._search, margins=(12, 10, 12, 0)), self.tree), "surface")
        self._body = QStackedWidget()
        self._body.addWidget(self._notice)
        self._body.addWidget(splitter(Qt.Orientation.Horizontal, (side, 240), (self.view, 800), grow=1))
        self.setLayout(column(header, rule(), self._body, spacing=0, grow=self._body))
        document.changed.connect(self._follow_document)
        self._follow_document()

    def take_focus(self) -> None:
        self.tree.setFocus()

    def connect_if_wanted(self, connection_id: str) -> None:
        if connection_id == self._document.value.id and not self._version:
            self.read_schemas()

    def read_schemas(self) -> None:
        def read(task: Task) -> tuple[str, str, list[str]]:
            server = self._session.project.connections.open(self._document.value.id, task)
            return server.connection.url, server.version(task), server.schemas(task)

        self._say("Connecting…")
        self._session.background.run(read, self._show_schemas, failed=self._fail, owner=self, name="schemas")

    def _load(self, table: ServerTable | None) -> None:
        source = Source(table.name, table.schema) if table else Source()
        LoadDialog(self, self._session, self._document.value.id, source).open()

    def _follow_document(self) -> None:
        connection = self._document.value
        if self._version and connection.url != self._url:
            self._say("Not connected.")
        self.setWindowTitle(connection.name)
        self._title.setText(connection.name)
        self._chip.setText(self._version or connection.system.short_label)
        self._facts.setText(" · ".join(filter(None, [connection.url, connection.description])))

    def _say(self, text: str) -> None:
        self._version = ""
        self._notice.say(text)
        self._body.setCurrentWidget(self._notice)

    def _fail(self, error: Failure) -> None:
        self._say(explain(error))

    def _show_schemas(self, found: tuple[str, str, list[str]]) -> None:
        self._url, self._version, schemas = found
        self._chip.setText(self._version)
        self.tree.clear()
        for schema in schemas:
            item = QTreeWidgetItem(self.tree, [schema])
            item.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.ShowIndicator)
        if first := self.tree.topLevelItem(0):
            first.setExpanded(True)
        self._body.setCurrentIndex(1)

    def _schemas(self) -> list[QTreeWidgetItem]:
        return children_of(self.tree.invisibleRootItem())

    def _read_tables(self, item: QTreeWidgetItem) -> None:
        """A schema's tables are read when it is first unfolded."""
        if not item.childCount():
            connections, id, schema = self._session.project.connections, self._document.value.id, item.text(0)
            self._session.background.run(
                lambda task: connections.open(id, task).tables(schema, task),
                partial(self._show_tables, schema),
                owner=self,
                name=f"tables of {schema}",
            )

    def _show_tables(self, schema: str, tables: list[ServerTable]) -> None:
        for item in self._schemas():
            if item.text(0) == schema and not item.childCount():
                item.addChildren([_TableItem(table) for table in tables])
                item.setChildIndicatorPolicy(QTreeWidgetItem.ChildIndicatorPolicy.DontShowIndicatorWhenChildless)
        self._hide_other_tables()

    def _narrow(self, text: str) -> None:
        if text.strip():
            for item in self._schemas():
                item.setExpanded(True)
        self._hide_other_tables()

    def _hide_other_tables(self) -> None:
        wanted = self._search.text().strip().casefold()
        for item in self._schemas():
            for table in children_of(item):
                table.setHidden(wanted not in table.text(0).casefold())

    def _show_table(self, item: QTreeWidgetItem | None) -> None:
        self.view.show_table(self._document.value.id, item.table if isinstance(item, _TableItem) else None)
