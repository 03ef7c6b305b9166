"""The dialog that writes a Storage table to a database."""

from functools import partial

from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from tablemill.api.operations.transfers import WriteTable
from tablemill.model.tables import Table
from tablemill.model.transfers import Destination, WriteMode, Written
from tablemill.model.wording import counted
from tablemill.ui.components.column_fields import WordsField
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.storage_work import WorkDialog
from tablemill.ui.components.transfers.place_fields import DestinationFields
from tablemill.ui.kit.dialogs import form
from tablemill.ui.kit.widgets import label

_EFFECTS = {
    WriteMode.CREATE: "That table exists. Choose what to do with it, or another name.",
    WriteMode.REPLACE: "All its rows give way to {rows}. Its keys, indexes and grants stay.",
    WriteMode.APPEND: "It gets {rows} more.",
    WriteMode.UPSERT: "Of the {rows}, those whose key it has update its rows, and the others are added.",
}


class WriteDialog(WorkDialog):
    def __init__(self, parent: QWidget, session: ProjectSession, table: Table) -> None:
        """It proposes the place that the table was last written to, but never to change what is there."""
        super().__init__(parent, session, f"Write {table.id.name} to a database", "Write", self._write)
        self._table, self._memory_key = table, f"written {table.identity}"
        connection_id, schema, name = session.memory.recall(
            self._memory_key, tuple[str, str, str], ("", "", table.id.name)
        )
        known_id = connection_id if session.connections.holds(connection_id) else ""
        self._place = place = DestinationFields(self, session, known_id, Destination(name, schema))
        self._key = WordsField(
            (), "That of the table there" + f", or {', '.join(table.primary_key)}" * bool(table.primary_key)
        )
        self._key.offer([column.name for column in table.columns])
        self._form, self._effect = form({**place.fields, "Key": self._key}), label(role="muted", wrap=True)
        self.add(
            self._form,
            self._effect,
            label("All rows are written or none. Undo does not reach a database.", "muted"),
            label("It is written this once. To repeat that, give a flow a Write task.", "muted"),
        )
        self.setMinimumWidth(560)
        for signal in (place.listed, place.table.currentTextChanged, place.mode.currentIndexChanged):
            signal.connect(self._show_effect)
        place.failed.connect(self.show_error)
        self._show_effect()
        place.read_lists()

    def _show_effect(self) -> None:
        self.show_error("")
        place, rows = self._place, counted(self._table.row_count, "row")
        effect = _EFFECTS[place.mode.value] if place.table.currentText() in (place.tables or ()) else ""
        self._effect.setText(
            "" if place.tables is None else (effect or "It becomes a new table of {rows}.").format(rows=rows)
        )
        self._form.setRowVisible(self._key, place.mode.value is WriteMode.UPSERT)

    def _write(self) -> None:
        place = self._place
        to = replace(place.destination, key=self._key.words if place.mode.value is WriteMode.UPSERT else ())
        write = WriteTable(str(self._table.id), place.connection_id, to)
        announce = partial(self._announce, write, place.connection.currentText())
        self.run(lambda task: self._session.project.apply(write, task).result, announce)

    def _announce(self, write: WriteTable, server: str, written: Written) -> None:
        to = write.destination
        self._session.memory.keep(self._memory_key, (write.connection, to.schema, to.table))
        self._session.tell("\n".join([f"Wrote {written.summary(to, server)}", *written.notes]))
