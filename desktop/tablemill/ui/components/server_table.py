"""A table that stays in its database, in the grid."""

from functools import partial

from PySide6.QtWidgets import QStackedWidget, QWidget

from tablemill.engine.sheets.sheet import Sheet
from tablemill.model.connections import ServerTable
from tablemill.model.errors import explain
from tablemill.ui.components.data_view.data_view import DataView
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.widgets import STRETCH, Message, column, panel, row, styled


class ServerTableView(QWidget):
    def __init__(self, session: ProjectSession, when_empty: str) -> None:
        super().__init__()
        self._session, self._when_empty = session, when_empty
        self.table: ServerTable | None = None
        self.data, self._message = DataView(session), Message(when_empty)
        self.tools = row(STRETCH, self.data.tools, margins=(12, 8, 12, 4))  # Its owner may add buttons at the start.
        self._views = styled(QStackedWidget(), "surface")
        self._views.addWidget(self._message)
        self._views.addWidget(panel(column(self.tools, self.data, spacing=0, grow=self.data)))
        self.setLayout(column(self._views))

    def show_table(self, connection_id: str, table: ServerTable | None) -> None:
        self.table, background = table, self._session.background
        background.drop(self, "table")
        self.data.show_sheet(None)
        self._say(f"Reading {table.name}…" if table else self._when_empty)
        if table:
            read = partial(self._session.project.connections.sheet, connection_id, table)
            background.run(read, self._show, failed=lambda error: self._say(explain(error)), owner=self, name="table")

    def _say(self, text: str) -> None:
        self._message.say(text)
        self._views.setCurrentIndex(0)

    def _show(self, sheet: Sheet) -> None:
        self.data.show_sheet(sheet)
        self._views.setCurrentIndex(1)
