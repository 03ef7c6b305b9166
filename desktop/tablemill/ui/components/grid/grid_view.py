"""The grid widget: scrolling, selecting, sorting and copying.

It paints itself, because a QTableView keeps state for every row and stalls on tens of millions.
"""

import csv
import heapq
import io
from collections.abc import Callable, Sequence
from functools import partial

from PySide6.QtCore import QEvent, QPoint, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QFocusEvent,
    QFontMetrics,
    QGuiApplication,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
)
from PySide6.QtWidgets import QAbstractScrollArea

from tablemill.model.browsing import Bar
from tablemill.model.spreadsheet import defuse
from tablemill.model.tables import Column, ColumnKind, Sort, TextRow
from tablemill.model.wording import share
from tablemill.ui.components.grid.geometry import NARROWEST_COLUMN, PADDING, Cell, CellSelection, GridGeometry
from tablemill.ui.components.grid.grid_painting import TITLE_HEIGHT, bar_at, fitting_width, paint_grid
from tablemill.ui.components.grid.rows import PAGE_ROWS, GridRows
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.actions import Action, pop_up, run_shortcut
from tablemill.ui.kit.theme import font
from tablemill.ui.kit.widgets import plain_tip, styled

_MOST_FITTED = 300  # columns that are fitted to their cells; the others are as wide as their names
_LONGEST_SCROLL_BAR = 2**31 - 1
MOST_COPIED_CELLS = 2_000_000


class Grid(QAbstractScrollArea):
    selection_changed = Signal()
    profile_wanted = Signal(int)  # a column
    cell_opened = Signal(object)  # a Cell

    def __init__(self, session: ProjectSession, more_commands: Callable[[Cell], list[Action]] = lambda _: []) -> None:
        super().__init__()
        self._session, self._more_commands = session, more_commands
        self.rows = GridRows(session, self)
        self.shape = GridGeometry()
        self.selection: CellSelection | None = None
        self._fitted: tuple[Column, ...] | None = None  # the columns whose widths have seen data
        self._resizing: int | None = None
        self._selecting = False
        self.rows.reshaped.connect(self._reset)
        self.rows.arrived.connect(self._fit_columns)
        self.rows.reformatted.connect(self._refit_columns)
        self.viewport().setMouseTracking(True)
        self.horizontalScrollBar().setSingleStep(24)
        self.setAccessibleName("Rows")
        styled(self, "bare")

    def select(self, anchor: Cell, cursor: Cell) -> None:
        if self.rows.count:
            self.selection = CellSelection(self._clamped(anchor), self._clamped(cursor))
            self.selection_changed.emit()
            self.viewport().update()

    def copy(self, with_names: bool = False) -> None:
        if not (selection := self.selection):
            return
        if selection.size > MOST_COPIED_CELLS:
            self._session.warn(f"Up to {MOST_COPIED_CELLS:,} cells can be copied. Export the table to take more.")
            return
        columns = [self.rows.columns[at] for at in selection.columns]

        def put(rows: list[TextRow]) -> None:
            QGuiApplication.clipboard().setText(clipboard_text(rows, columns, with_names))

        self.rows.fetch_whole("copy", selection.rows, selection.columns, put)

    def cursor_cell(self) -> Cell:
        return self.selection.cursor if self.selection else Cell(0, 0)

    def below_header(self, column: int) -> QPoint:
        """The screen position just below a column's header."""
        return self.viewport().mapToGlobal(QPoint(max(0, self.shape.edges()[column]), self.shape.header_height))

    def commands(self, cell: Cell) -> list[Action]:
        name, rows = self.rows.columns[cell.column].name, self.rows
        everything = (Cell(rows.count, len(rows.columns)), Cell(0, 0))
        return [
            Action("Copy", self.copy, ("Ctrl+C",), enabled=lambda: self.selection),
            Action(
                "Copy with column names", partial(self.copy, True), ("Ctrl+Shift+C",), enabled=lambda: self.selection
            ),
            Action("Select all", partial(self.select, *everything), ("Ctrl+A",)),
            Action("Sort ascending", partial(rows.sort_by, Sort(name)), group=1),
            Action("Sort descending", partial(rows.sort_by, Sort(name, descending=True)), group=1),
            Action("Stored order", partial(rows.sort_by, None), group=1, enabled=lambda: rows.view.sort),
            *self._more_commands(cell),
        ]

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.rows.count:
            columns = [self.rows.columns[at] for at in self.shape.visible_headers()]
            self.rows.want(self.shape.visible_rows(self.rows.count), columns)
        with QPainter(self.viewport()) as painter:
            paint_grid(painter, self.shape, self.rows, self.selection, self.hasFocus())

    def focusInEvent(self, event: QFocusEvent) -> None:
        if not self.selection and event.reason() in (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason):
            corner = self.shape.cell_at(QPoint(self.shape.gutter, self.shape.header_height))
            self.select(corner, corner)
        self.viewport().update()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.viewport().update()

    def resizeEvent(self, event: QEvent) -> None:
        self._lay_out()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        self.shape.first_row, self.shape.scroll_x = self.verticalScrollBar().value(), self.horizontalScrollBar().value()
        self.viewport().update()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        cell, is_left = self.shape.cell_at(point), event.button() == Qt.MouseButton.LeftButton
        self._resizing = self.shape.grip_at(point) if is_left else None
        if self._resizing is not None or cell.column >= len(self.rows.columns) or cell.row >= self.rows.count:
            return
        if point.y() < self.shape.header_height:
            if is_left and point.x() >= self.shape.gutter:
                self._click_header(cell.column, point)
        elif is_left or not (self.selection and cell.row in self.selection.rows):
            self._selecting = is_left
            self._move_to(cell, extend=bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))
            if point.x() < self.shape.gutter and self.selection:
                self.select(Cell(self.selection.anchor.row, len(self.rows.columns)), Cell(cell.row, 0))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        if self._resizing is not None:
            self.shape.widths[self._resizing] = max(NARROWEST_COLUMN, point.x() - self.shape.edges()[self._resizing])
            self._lay_out()
        elif self._selecting:
            self._move_to(self.shape.cell_at(point), extend=True)
        else:
            on_grip = self.shape.grip_at(point) is not None
            self.viewport().setCursor(Qt.CursorShape.SplitHCursor if on_grip else Qt.CursorShape.ArrowCursor)
            self.viewport().setToolTip(plain_tip(self._tip_at(point)))

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        if (
            point.y() >= self.shape.header_height
            and self.selection
            and self.selection.cursor == self.shape.cell_at(point)
        ):
            self.cell_opened.emit(self.selection.cursor)
        else:
            self.mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._resizing, self._selecting = None, False

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        if self.rows.columns:
            cell = self.shape.cell_at(event.pos())
            cell = Cell(-1 if event.y() < self.shape.header_height else cell.row, self._clamped(cell).column)
            by_mouse = event.reason() == QContextMenuEvent.Reason.Mouse
            pop_up(self, self.commands(cell if by_mouse else self.cursor_cell()), event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        far = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        end, page = self.rows.count + len(self.rows.columns), self.shape.whole_rows
        step = end if far else 1
        moves = {
            Qt.Key.Key_Up: (-step, 0),
            Qt.Key.Key_Down: (step, 0),
            Qt.Key.Key_Left: (0, -step),
            Qt.Key.Key_Right: (0, step),
            Qt.Key.Key_PageUp: (-page, 0),
            Qt.Key.Key_PageDown: (page, 0),
            Qt.Key.Key_Home: (-end * far, -end),
            Qt.Key.Key_End: (end * far, end),
        }
        row, column = self.cursor_cell()
        if move := moves.get(Qt.Key(event.key())):
            extend = bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier)
            self._move_to(Cell(row + move[0], column + move[1]), extend)
        elif not (self.rows.columns and run_shortcut(event, self.commands(Cell(row, column)))):
            super().keyPressEvent(event)

    def _bar_at(self, column: int, point: QPoint) -> Bar | None:
        subject = self.rows.columns[column]
        return bar_at(self.shape.visible_headers()[column], subject, self.rows.glances.get(subject.name), point)

    def _tip_at(self, point: QPoint) -> str:
        row, at = self.shape.cell_at(point)
        if at not in self.shape.visible_headers():
            return ""
        if point.y() >= self.shape.header_height:  # A formatted cell tells its exact value.
            cells = self.rows.row(row)
            return cells[at] or "" if cells and self.rows.shown(cells, at) != cells[at] else ""
        column = self.rows.columns[at]
        if bar := self._bar_at(at, point):
            part = share(bar.rows, self.rows.glances[column.name].rows)
            return f"{bar.label[:200]}: {part} of the rows. Click to filter."
        return (
            f"{column.name}: {column.type}. Click to sort, right-click to format."
            if point.y() < TITLE_HEIGHT
            else "Click for the profile."
        )

    def _click_header(self, column: int, point: QPoint) -> None:
        if point.y() < TITLE_HEIGHT:
            self._cycle_sort(self.rows.columns[column].name)
        elif bar := self._bar_at(column, point):
            self.rows.narrow(*bar.filters)
        else:
            self.profile_wanted.emit(column)

    def _clamped(self, cell: Cell) -> Cell:
        return Cell(max(0, min(cell.row, self.rows.count - 1)), max(0, min(cell.column, len(self.rows.columns) - 1)))

    def _move_to(self, cell: Cell, extend: bool) -> None:
        self.select(self.selection.anchor if extend and self.selection else cell, cell)
        if self.selection:
            shape, (row, column) = self.shape, self.selection.cursor
            top = min(row, max(shape.first_row, row - shape.whole_rows + 1))
            self.verticalScrollBar().setValue(min(top, _LONGEST_SCROLL_BAR))
            left, right = shape.edges()[column : column + 2]
            self.horizontalScrollBar().setValue(
                shape.scroll_x + min(left - shape.gutter, max(0, right - shape.size.width()))
            )
            cells = self.rows.row(row)
            self.setAccessibleDescription(f"{self.rows.columns[column].name}, row {row + 1}: {cells and cells[column]}")

    def _cycle_sort(self, name: str) -> None:
        following = {Sort(name): Sort(name, descending=True), Sort(name, descending=True): None}
        self.rows.sort_by(following.get(self.rows.view.sort or Sort(""), Sort(name)))

    def _reset(self) -> None:
        self.selection = None
        if self.rows.columns != self._fitted:
            self._fitted, self.shape.widths = None, [fitting_width(column, []) for column in self.rows.columns]
        last = f"{self.rows.sheet.row_count if self.rows.sheet else 0:,}"
        self.shape.gutter = max(50, QFontMetrics(font(11)).horizontalAdvance(last) + 2 * PADDING + 4)
        self.verticalScrollBar().setValue(0)
        self._lay_out()

    def _fit_columns(self) -> None:
        if self._fitted is None and (sample := list(filter(None, map(self.rows.row, range(PAGE_ROWS))))):
            self._fitted = columns = self.rows.columns
            self.shape.widths[:_MOST_FITTED] = [
                fitting_width(column, self._longest(sample, at)) for at, column in enumerate(columns[:_MOST_FITTED])
            ]
        self._lay_out()

    def _refit_columns(self) -> None:
        self._fitted = None
        self._fit_columns()

    def _longest(self, sample: list[TextRow], at: int) -> list[str | None]:
        """The cells of a column that are likely to be its widest. Formatting them all would be slow."""
        longest = heapq.nlargest(3, sample, key=lambda row: len(row[at] or ""))
        if self.rows.columns[at].kind.is_number:
            longest += heapq.nlargest(3, sample, key=lambda row: len((row[at] or "").partition(".")[0]))
        return [self.rows.shown(row, at) for row in longest]

    def _lay_out(self) -> None:
        shape, down, across = self.shape, self.verticalScrollBar(), self.horizontalScrollBar()
        shape.size = self.viewport().size()
        down.setRange(0, min(max(0, self.rows.count - shape.whole_rows), _LONGEST_SCROLL_BAR))
        down.setPageStep(shape.whole_rows)
        across.setRange(0, max(0, shape.gutter + sum(shape.widths) - shape.size.width()))
        across.setPageStep(shape.size.width())
        self.viewport().update()


def clipboard_text(rows: list[TextRow], columns: Sequence[Column], with_names: bool) -> str:
    """One cell as it is; several as tab-separated text in which no text can run as a formula."""
    if len(rows) == len(columns) == 1 and not with_names:
        return rows[0][0] or ""
    text = io.StringIO()
    writer = csv.writer(text, dialect="excel-tab")
    if with_names:
        writer.writerow(defuse(column.name) for column in columns)
    is_text = [column.kind in (ColumnKind.TEXT, ColumnKind.NESTED, ColumnKind.OTHER) for column in columns]
    for row in rows:
        writer.writerow(defuse(cell) if cell and risky else cell for cell, risky in zip(row, is_text, strict=True))
    return text.getvalue()
