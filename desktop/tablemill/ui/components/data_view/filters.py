"""The strip of active filters above a grid, and the dialog that adds one."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox, QWidget

from tablemill.model.browsing import Filter, FilterTest
from tablemill.model.names import one_line
from tablemill.ui.components.grid.rows import GridRows
from tablemill.ui.kit.dialogs import Dialog
from tablemill.ui.kit.fields import LineEdit
from tablemill.ui.kit.widgets import STRETCH, button, column, refill, row, rule

_WIDEST_CHIP = 260


class FilterStrip(QWidget):
    def __init__(self, rows: GridRows) -> None:
        super().__init__()
        self._rows = rows
        self._chips = row(spacing=6)
        clear = button("Clear all", lambda: rows.look(rows.view._replace(filters=())), "link")
        self.setLayout(column(row(self._chips, clear, STRETCH, margins=(12, 5, 12, 5)), rule(), spacing=0))
        rows.reshaped.connect(self._show)
        self.hide()

    def _show(self) -> None:
        filters = self._rows.view.filters
        refill(self._chips, *map(self._chip, filters))
        self.setVisible(bool(filters))

    def _chip(self, filter: Filter) -> QWidget:
        text = self.fontMetrics().elidedText(one_line(str(filter)), Qt.TextElideMode.ElideMiddle, _WIDEST_CHIP)
        chip = button(f"{text}  ×", partial(self._remove, filter), "chip", f"Remove: {filter}")
        chip.setMinimumWidth(30)  # many chips must not widen the window
        return chip

    def _remove(self, unwanted: Filter) -> None:
        view = self._rows.view
        self._rows.look(view._replace(filters=tuple(each for each in view.filters if each != unwanted)))


def ask_for_filter(parent: QWidget, rows: GridRows, at: int) -> None:
    name, test, value = QComboBox(), QComboBox(), LineEdit()
    for field, title in ((name, "Column"), (test, "Test"), (value, "Value")):
        field.setAccessibleName(title)
    name.addItems([column.name for column in rows.columns])
    name.setCurrentIndex(at)
    test.addItems([each.value for each in FilterTest])
    test.currentTextChanged.connect(lambda text: value.setEnabled(FilterTest(text).takes_value))

    def accept() -> None:
        rows.narrow(
            Filter(name.currentText(), FilterTest(test.currentText()), value.text() if value.isEnabled() else "")
        )

    dialog = Dialog(parent, "Filter rows", "Filter", accept)
    dialog.add(row(name, test, value, grow=value))
    dialog.open()
    value.setFocus()
