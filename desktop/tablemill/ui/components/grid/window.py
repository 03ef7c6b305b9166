"""The rows that Qt's view knows of: a window that slides over the table.

The view takes memory for every row of its model, which would be gigabytes for a large table.
"""

from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QAccessible, QAccessibleEvent
from PySide6.QtWidgets import QWidget

from tablemill.model.tables import Sort
from tablemill.ui.components.grid.rows import Cell, GridRows
from tablemill.ui.kit.widgets import plain_tip

Index = QModelIndex | QPersistentModelIndex
WINDOW_ROWS = 1000
_MARGIN = 200  # The window slides once the top row is this near to an edge.
_ROOT, _Role = QModelIndex(), Qt.ItemDataRole


class RowWindow(QAbstractTableModel):
    def __init__(self, rows: GridRows, view: QWidget) -> None:
        super().__init__(view)
        self._rows, self._view, self._width = rows, view, 0
        self.held = range(0)  # the table's rows that are in the window
        self._awaited: set[Cell] = set()  # which a screen reader read before they had arrived
        rows.arrived.connect(self._announce_arrivals)

    def restart(self) -> None:
        self.beginResetModel()
        self.held, self._width = range(0), len(self._rows.columns)
        self.endResetModel()

    def rows_around(self, top: int) -> range:
        """The rows that the window needs when `top` is the first on screen."""
        is_inside = self.held.start + _MARGIN <= top < self.held.stop - _MARGIN
        start = max(0, min(self.held.start if is_inside else top - WINDOW_ROWS // 2, self._rows.count - WINDOW_ROWS))
        return range(start, min(start + WINDOW_ROWS, self._rows.count))

    def slide_to(self, needed: range) -> None:
        """Rows leave at one end and come at the other, so a screen reader keeps its hold on those that stay."""
        old, staying = self.held, overlap(self.held, needed)
        if leaving := len(old) - len(staying):
            at = len(staying) if staying.start == old.start else 0
            self.beginRemoveRows(_ROOT, at, at + leaving - 1)
            self.held = staying
            self.endRemoveRows()
        if coming := len(needed) - len(staying):
            at = len(staying) if staying.start == needed.start else 0
            self.beginInsertRows(_ROOT, at, at + coming - 1)
            self.held = needed
            self.endInsertRows()

    def index_of(self, cell: Cell) -> QModelIndex:
        """It is invalid for a cell outside the window."""
        return self.index(cell.row - self.held.start, cell.column) if cell.row in self.held else _ROOT

    def cell_of(self, index: Index) -> Cell:
        return Cell(self.held.start + index.row(), index.column())

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.held)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else self._width

    def data(self, index: Index, role: int = _Role.DisplayRole) -> Any:
        cell = self.cell_of(index)
        if not (content := self._rows.content(cell)):
            if role == _Role.AccessibleTextRole:  # A screen reader also reads cells that are not on screen.
                self._rows.want_cell(cell)
                self._awaited.add(cell)
            return None
        if role == _Role.ToolTipRole and content.shown != content.exact:
            return plain_tip(content.exact or "")
        if role == _Role.AccessibleDescriptionRole:
            return ", ".join(filter(None, [content.fate and content.fate.value, "no value" * (content.exact is None)]))
        return ("null" if content.shown is None else content.shown) if role == _Role.DisplayRole else None

    def headerData(self, at: int, side: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if side == Qt.Orientation.Vertical:
            return f"{self.held.start + at + 1:,}" if role == _Role.DisplayRole else None
        if not 0 <= at < len(self._rows.columns):
            return None
        column, sort = self._rows.columns[at], self._rows.view.sort
        if role == _Role.AccessibleDescriptionRole:
            orders = {Sort(column.name): ", sorted ascending", Sort(column.name, True): ", sorted descending"}
            return column.type_label + (orders.get(sort, "") if sort else "")
        return column.name if role == _Role.DisplayRole else None

    def _announce_arrivals(self) -> None:
        """A screen reader remembers a cell's text until it hears of a change."""
        waiting = {cell for cell in self._awaited if self.index_of(cell).isValid()}
        self._awaited = {cell for cell in waiting if not self._rows.content(cell)}
        for row, column in waiting - self._awaited:
            event = QAccessibleEvent(self._view, QAccessible.Event.NameChanged)
            event.setChild((row - self.held.start + 1) * (self._width + 1) + column + 1)  # Headers are children too.
            QAccessible.updateAccessibility(event)


def overlap(a: range, b: range) -> range:
    return range(max(a.start, b.start), min(a.stop, b.stop))
