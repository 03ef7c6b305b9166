"""A file's rows as they stand, with what is left out struck through. The user picks the table in them."""

from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QFont
from PySide6.QtWidgets import QTableView, QWidget

from tablemill.model.imports import ImportOptions, Layout, RawRows, column_letters
from tablemill.model.names import one_line
from tablemill.ui.kit.theme import colour, font, scaled
from tablemill.ui.kit.widgets import ElidedLabel, button, column, configured, row, styled

_Index = QModelIndex | QPersistentModelIndex
_Role = Qt.ItemDataRole
_SAID = _Role.AccessibleDescriptionRole
_TICKS = 0  # the column before those of the file
_NARROWEST, _WIDEST = 70, 260
_MEASURED_ROWS = 30


class RowPicker(QWidget):
    picked = Signal(object)  # the ImportOptions with the new pick

    def __init__(self) -> None:
        super().__init__()
        self._rows = _Rows()
        self._rows.toggled.connect(self._toggle)
        self._view = configured(QTableView(), accessibleName="Rows in the file", wordWrap=False, showGrid=False)
        styled(self._view, "boxed").horizontalHeader().setResizeContentsPrecision(_MEASURED_ROWS)
        self._view.setModel(self._rows)
        self._view.setSelectionMode(QTableView.SelectionMode.ContiguousSelection)
        self._view.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self._view.setTabKeyNavigation(False)
        self._view.setCornerButtonEnabled(False)
        self._view.verticalHeader().setDefaultSectionSize(scaled(26))
        self._view.horizontalHeader().setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        self._buttons = [
            button("Use as header", self._pick_header, tip="The selected row or rows name the columns"),
            button("Use as range", self._pick_range, tip="The selected cells are the table, with its header on top"),
            button("End here", self._pick_end, tip="The selected row is the last of the table"),
        ]
        hint = ElidedLabel("Select cells to mark the table. Tick the rows to keep.", "muted")
        self.setLayout(column(row(hint, *self._buttons, grow=hint), self._view, spacing=6, grow=self._view))
        self._view.selectionModel().selectionChanged.connect(self._offer_buttons)
        self._offer_buttons()

    def show_rows(self, raw: RawRows) -> None:
        if raw != self._rows.raw:
            self._rows.show_rows(raw)
            self._view.resizeColumnsToContents()
            for at in range(self._rows.columnCount()):
                self._view.setColumnWidth(at, min(max(self._view.columnWidth(at) + 10, _NARROWEST), _WIDEST))
            self._offer_buttons()

    def show_picks(self, options: ImportOptions, layout: Layout | None) -> None:
        """`layout` is what reading with these options found, or None if it failed."""
        self._rows.show_picks(options, layout)

    def _offer_buttons(self) -> None:
        lines, columns = self._selected()
        header, cells, end = self._buttons
        header.setEnabled(bool(lines))
        cells.setEnabled(len(lines) > 1 and bool(columns))
        end.setEnabled(bool(lines) and lines[-1] >= self._rows.layout.first_row)

    def _selected(self) -> tuple[list[int], list[int]]:
        """The numbers of the selected rows that hold something, and of the selected columns."""
        for area in self._view.selectionModel().selection().toList()[:1]:
            lines = self._rows.lines[area.top() : area.bottom() + 1]
            columns = range(max(area.left(), 1), area.right() + 1)
            return list(filter(self._rows.is_filled, lines)), [self._rows.column_number(at) for at in columns]
        return [], []

    def _pick_header(self) -> None:
        lines, _ = self._selected()
        options = self._rows.options
        last_row = options.last_row if (options.last_row or 0) > lines[-1] else None
        self._pick(lines, header_row=lines[0], header_rows=lines[-1] - lines[0] + 1, last_row=last_row)

    def _pick_range(self) -> None:
        """A side that reaches the edge stays open, so that it takes in what next month's file adds there."""
        lines, columns = self._selected()
        first, last = self._rows.column_number(1), self._rows.column_number(self._rows.columnCount() - 1)
        self._pick(
            lines[:1],
            header_row=lines[0],
            header_rows=self._rows.options.header_rows if lines[0] == self._rows.options.header_row else 1,
            last_row=lines[-1],
            footer_rows=None,
            first_column=columns[0] if columns[0] > first else None,
            last_column=columns[-1] if columns[-1] < last else None,
        )

    def _pick_end(self) -> None:
        self._pick([], last_row=self._selected()[0][-1], footer_rows=None)

    def _toggle(self, line: int) -> None:
        options = self._rows.options
        if line in options.skip_rows or line in options.keep_rows:
            self._pick([line])
        elif self._rows.layout.has_data_in(line):
            self._pick([], skip_rows=(*options.skip_rows, line))
        elif options.last_row and line > options.last_row:
            self._pick([], last_row=line)
        else:
            self._pick([], keep_rows=(*options.keep_rows, line))

    def _pick(self, unmarked: Iterable[int], **picks: object) -> None:
        """The rows in `unmarked` lose any earlier tick or strike."""
        options, lines = self._rows.options, set(unmarked)
        skipped, kept = (tuple(n for n in each if n not in lines) for each in (options.skip_rows, options.keep_rows))
        self.picked.emit(replace(replace(options, skip_rows=skipped, keep_rows=kept), **picks))


class _Rows(QAbstractTableModel):
    toggled = Signal(int)  # a row's number in the file

    def __init__(self) -> None:
        super().__init__()
        self.raw, self.options, self.layout = RawRows({}), ImportOptions(), Layout((), 1)
        self.lines: list[int] = []
        self._width = 0
        self._struck = QFont(font())
        self._struck.setStrikeOut(True)

    def show_rows(self, raw: RawRows) -> None:
        self.beginResetModel()
        self.raw, self.lines = raw, list(raw.rows)
        self._width = max((at for cells in raw.rows.values() for at, c in enumerate(cells, 1) if c.strip()), default=0)
        self.endResetModel()

    def show_picks(self, options: ImportOptions, layout: Layout | None) -> None:
        header = range(options.header_row, options.header_row + options.header_rows) if options.header_row else range(1)
        by_picks = Layout(tuple(header), header.stop, options.last_row, frozenset(options.skip_rows))
        self.options, self.layout = options, layout or by_picks
        if self.lines:
            self.dataChanged.emit(self.index(0, 0), self.index(len(self.lines) - 1, self._width))

    def is_filled(self, line: int) -> bool:
        return any(map(str.strip, self.raw.rows[line]))

    def column_number(self, at: int) -> int:
        return self.raw.first_column + at - 1

    def rowCount(self, parent: _Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else len(self.lines)

    def columnCount(self, parent: _Index = QModelIndex()) -> int:  # noqa: B008
        return 0 if parent.isValid() else self._width + 1

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if role != _Role.DisplayRole:
            return None
        if orientation == Qt.Orientation.Vertical:
            return str(self.lines[section])
        return "Keep" if section == _TICKS else column_letters(self.column_number(section))

    def flags(self, index: _Index) -> Qt.ItemFlag:
        flags = super().flags(index)
        return flags | Qt.ItemFlag.ItemIsUserCheckable if self._has_tick(index) else flags

    def data(self, index: _Index, role: int = _Role.DisplayRole) -> Any:
        line, at = self.lines[index.row()], index.column()
        is_header, is_data = line in self.layout.header, self.layout.has_data_in(line)
        if role == _Role.CheckStateRole and self._has_tick(index):
            return Qt.CheckState.Checked if is_data else Qt.CheckState.Unchecked
        if role == _Role.DisplayRole:
            return "Header" * is_header if at == _TICKS else one_line("".join(self.raw.rows[line][at - 1 : at]))
        first, last, number = self.options.first_column, self.options.last_column, self.column_number(at)
        is_in_range = at == _TICKS or (first or number) <= number <= (last or number)
        if not (is_in_range and (is_header or is_data)):
            return {_Role.FontRole: self._struck, _Role.ForegroundRole: colour("faint"), _SAID: "left out"}.get(
                _Role(role)
            )
        if is_header:
            return {_Role.FontRole: font(weight=600), _Role.BackgroundRole: colour("hover"), _SAID: "header"}.get(
                _Role(role)
            )
        return None

    def setData(self, index: _Index, value: Any, role: int = _Role.EditRole) -> bool:
        self.toggled.emit(self.lines[index.row()])
        return True

    def _has_tick(self, index: _Index) -> bool:
        """Only a row below the header can be data."""
        line = self.lines[index.row()]
        return index.column() == _TICKS and line > max(self.layout.header, default=0) and self.is_filled(line)
