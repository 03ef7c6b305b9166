"""The fields that name a table in a database. Their lists are read from the database once a connection is chosen."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from tablemill.model.errors import InvalidInput, explain
from tablemill.model.task import Task
from tablemill.model.transfers import Destination, WriteMode
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.fields import Choice, offer, open_choice

_MODES = {
    WriteMode.CREATE: "Stop, and leave it as it is",
    WriteMode.REPLACE: "Replace all rows",
    WriteMode.APPEND: "Add rows",
    WriteMode.UPSERT: "Add rows, and update those with the same key",
}


class PlaceFields(QObject):
    listed = Signal()  # the tables of the schema are known
    failed = Signal(str)

    def __init__(self, owner: QWidget, session: ProjectSession, connection_id: str, schema: str, table: str) -> None:
        """An only connection is chosen from the start. Nothing is contacted before `read_lists`."""
        super().__init__(owner)
        self._session = session
        names = {each.id: each.name for each in session.connections.listing.documents}
        chosen = connection_id or (next(iter(names)) if len(names) == 1 else "")
        self.connection = Choice(names if chosen else {"": "Choose a connection"} | names, chosen)
        self.schema, self.table = open_choice((), schema, "The account's own"), open_choice((), table, "Name")
        self.tables: list[str] | None = None  # those of the schema, once they are known
        self.connection.currentIndexChanged.connect(self._change_connection)
        self.schema.activated.connect(self._read_tables)
        if editor := self.schema.lineEdit():
            editor.editingFinished.connect(self._read_tables)

    @property
    def connection_id(self) -> str:
        if not self.connection.value:
            has_any = self.connection.count() > 1
            raise InvalidInput("Choose a connection." if has_any else "Add one with File › New connection first.")
        return self.connection.value

    def read_lists(self) -> None:
        if id := self.connection.value:
            connections = self._session.project.connections
            self._read("schemas", lambda task: connections.open(id, task).schemas(task), self._show_schemas)

    def _change_connection(self) -> None:
        self.schema.clear()
        self.tables = None
        self.read_lists()

    def _show_schemas(self, schemas: list[str]) -> None:
        offer(self.schema, schemas)
        if schemas and (editor := self.schema.lineEdit()):
            editor.setPlaceholderText(schemas[0])
        self._read_tables()

    def _read_tables(self) -> None:
        id, schema = self.connection.value, self.schema.currentText() or self.schema.itemText(0)

        def read(task: Task) -> list[str]:
            return [each.name for each in self._session.project.connections.open(id, task).tables(schema, task)]

        if id and schema:
            self._read("tables", read, self._show_tables)

    def _show_tables(self, tables: list[str]) -> None:
        self.tables = tables
        offer(self.table, tables)
        self.listed.emit()

    def _read(self, name: str, work: Callable[[Task], list[str]], then: Callable[[list[str]], object]) -> None:
        self.failed.emit("")
        run = partial(self._session.background.run, owner=self, name=name)
        run(work, then, failed=lambda error: self.failed.emit(explain(error)))


class DestinationFields(PlaceFields):
    def __init__(
        self, owner: QWidget, session: ProjectSession, connection_id: str, to: Destination, may_stop: bool = True
    ) -> None:
        """Without `may_stop`, the user must say what happens to a table that exists."""
        super().__init__(owner, session, connection_id, to.schema, to.table)
        modes = {mode: text for mode, text in _MODES.items() if may_stop or mode is not WriteMode.CREATE}
        self.mode = Choice(modes, to.mode)
        self.fields: dict[str, QWidget] = {"Connection": self.connection, "Schema": self.schema}
        self.fields |= {"Table there": self.table, "If it exists": self.mode}

    @property
    def destination(self) -> Destination:
        if not self.table.currentText().strip():
            raise InvalidInput("Name the table in the database.")
        return Destination(self.table.currentText(), self.schema.currentText(), self.mode.value)
