"""The grid: Qt's table view on a sliding window of rows, with a scroll bar and a selection that span the whole table.

Rows are counted from the table's first, except in Qt's own indexes.
"""

import csv
import heapq
import io
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QItemSelection, QItemSelectionModel, QModelIndex, QPoint, QRect, Qt, Signal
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
from PySide6.QtWidgets import QHeaderView, QScrollBar, QTableView

from tablemill.model.differences import Fate
from tablemill.model.spreadsheet import defuse
from tablemill.model.tables import Column, ColumnKind, Sort, TextRow
from tablemill.model.wording import counted
from tablemill.ui.components.grid.headers import PADDING, ColumnHeader, RowHeader, paint_box
from tablemill.ui.components.grid.rows import Cell, GridRows
from tablemill.ui.components.grid.window import Index, RowWindow, overlap
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.actions import Action, pop_up, run_shortcut
from tablemill.ui.kit.painting import draw_focus, draw_number, draw_text
from tablemill.ui.kit.theme import colour, font, scaled
from tablemill.ui.kit.widgets import configured

MOST_COPIED_CELLS = 2_000_000
_LONGEST_SCROLL_BAR = 2**31 - 1
_TOLD_AROUND = 50  # Qt lists each selected cell for a screen reader, so it learns only of those near the cursor.
_NARROWEST_AT_FIRST, _WIDEST_AT_FIRST = 136, 360
_FILLS = {None: "surface", Fate.ADDED: "good_soft", Fate.REMOVED: "bad_soft", Fate.CHANGED: "found"}
_VISIBLE_BREAKS = str.maketrans({"\n": " ↵ ", "\r": "", "\t": " → "})
_STYLE = """
QTableView, QHeaderView { background: palette(base); border: none; }
QTableCornerButton::section { background: palette(alternate-base); border: solid palette(mid); border-width: 0 1 1 0; }
"""
_Align, _Command = Qt.AlignmentFlag, QItemSelectionModel.SelectionFlag


class CellSelection(NamedTuple):
    anchor: Cell
    cursor: Cell

    @property
    def rows(self) -> range:
        return range(min(self).row, max(self).row + 1)

    @property
    def columns(self) -> range:
        return range(min(cell.column for cell in self), max(cell.column for cell in self) + 1)

    @property
    def size(self) -> int:
        return len(self.rows) * len(self.columns)


class Grid(QTableView):
    selection_changed = Signal()
    profile_wanted = Signal(int)  # a column
    cell_opened = Signal(object)  # a Cell

    def __init__(self, session: ProjectSession, more_commands: Callable[[Cell], list[Action]] = lambda _: []) -> None:
        super().__init__()
        self._session, self._more_commands = session, more_commands
        self.rows = rows = GridRows(session, self)
        self.selection: CellSelection | None = None
        self._window = RowWindow(rows, self)
        self._columns: tuple[Column, ...] = ()
        self._unfitted: set[int] = set()  # the columns whose widths have seen no data
        self._freezes = True
        self._is_dragging = self._is_syncing = False
        self._frozen_header = ColumnHeader(rows, self)  # lies over the other while the first column is held in view
        self.scroll_bar = QScrollBar()  # takes the place of Qt's, which spans only the window
        self.addScrollBarWidget(self.scroll_bar, _Align.AlignTop)
        self.verticalScrollBar().hide()
        self.setHorizontalHeader(header := ColumnHeader(rows, self))
        self.setVerticalHeader(numbers := RowHeader(rows, self))
        self._row_height = numbers.defaultSectionSize()
        self.setModel(self._window)
        self._frozen_header.setModel(self._window)
        configured(self, accessibleName="Rows", styleSheet=_STYLE, tabKeyNavigation=False, autoScroll=False)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerItem)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.horizontalScrollBar().setSingleStep(24)
        for each in (header, self._frozen_header):
            each.profile_wanted.connect(self.profile_wanted)
        for part in (header, self._frozen_header, numbers):
            part.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
            part.customContextMenuRequested.connect(partial(self._show_header_menu, part))
        for signal, drags in ((numbers.sectionPressed, False), (numbers.sectionEntered, True)):
            signal.disconnect()
            signal.connect(partial(self._select_row, drags))
        self._frozen_header.sectionResized.connect(lambda at, _, width: self.setColumnWidth(at, width))
        self.scroll_bar.valueChanged.connect(self._sync)
        self.verticalScrollBar().valueChanged.connect(self._follow_scrolling)
        self.verticalScrollBar().rangeChanged.connect(self._sync)
        self.selectionModel().selectionChanged.connect(self._follow_screen_reader)
        rows.reshaped.connect(self._restart)
        rows.arrived.connect(self._take_rows)
        rows.reformatted.connect(self._refit_columns)

    @property
    def frozen_width(self) -> int:
        """The width of the first column if it stays in view, which it does only while it leaves half to the others."""
        return self.columnWidth(0) if self._freezes and self._can_freeze() else 0

    def visible_rows(self) -> range:
        top, bottom = (self._cell_at(QPoint(0, y)).row for y in (0, self.viewport().height() - 1))
        return overlap(range(top, bottom + 1), self._window.held)

    def visible_columns(self) -> list[int]:
        """The frozen one comes last, since it lies over the others."""
        left, right = (self._cell_at(QPoint(x, 0)).column for x in (self.frozen_width, self.viewport().width() - 1))
        return [*overlap(range(left, right + 1), range(len(self._columns))), *[0] * bool(self.frozen_width)]

    def select(self, anchor: Cell, cursor: Cell) -> None:
        if self.rows.count:
            self.selection = CellSelection(self._clamped(anchor), self._clamped(cursor))
            self.selection_changed.emit()
            self._sync()

    def selectAll(self) -> None:
        self.select(Cell(self.rows.count, len(self._columns)), Cell(0, 0))

    def copy(self, with_names: bool = False) -> None:
        if not (selection := self.selection):
            return
        if selection.size > MOST_COPIED_CELLS:
            self._session.refuse(f"Up to {MOST_COPIED_CELLS:,} cells can be copied. Export the table to take more.")
            return
        columns = [self.rows.columns[at] for at in selection.columns]

        def put(rows: list[TextRow]) -> None:
            QGuiApplication.clipboard().setText(clipboard_text(rows, columns, with_names))

        self.rows.fetch_whole("copy", selection.rows, selection.columns, put)

    def cursor_cell(self) -> Cell:
        return self.selection.cursor if self.selection else Cell(0, 0)

    def below_header(self, column: int) -> QPoint:
        """The screen position just below a column's header."""
        return self.viewport().mapToGlobal(QPoint(max(0, self._left_of(column)), 0))

    def commands(self, cell: Cell) -> list[Action]:
        name, rows = self.rows.columns[cell.column].name, self.rows
        return [
            Action("Copy", self.copy, ("Ctrl+C",), enabled=lambda: self.selection),
            Action(
                "Copy with column names", partial(self.copy, True), ("Ctrl+Shift+C",), enabled=lambda: self.selection
            ),
            Action("Select all", self.selectAll, ("Ctrl+A",)),
            Action("Sort ascending", partial(rows.sort_by, Sort(name)), group=1),
            Action("Sort descending", partial(rows.sort_by, Sort(name, descending=True)), group=1),
            Action("Stored order", partial(rows.sort_by, None), group=1, enabled=lambda: rows.view.sort),
            Action("Freeze the first column", self._toggle_frozen, (), "", 1, self._can_freeze, lambda: self._freezes),
            *self._more_commands(cell),
        ]

    def indexAt(self, point: QPoint) -> QModelIndex:
        return self._window.index_of(self._cell_at(point))

    def visualRect(self, index: Index) -> QRect:
        return self._area_of(self._window.cell_of(index)) if index.isValid() else QRect()

    def updateGeometries(self) -> None:
        super().updateGeometries()
        self._place_frozen_header()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        self._place_frozen_header()
        if dx:
            self.viewport().update()  # Other numbers are now at the edges.

    def paintEvent(self, event: QPaintEvent) -> None:
        rows, visible, columns, whole = self.rows, self.visible_rows(), self.visible_columns(), self.viewport().rect()
        if visible:
            rows.want(visible, sorted(columns))
        with QPainter(self.viewport()) as painter:
            for row in visible:
                painter.fillRect(0, self._area_of(Cell(row, 0)).bottom(), whole.width(), 1, colour("rule"))
                for column in columns:
                    self._paint_cell(painter, Cell(row, column))
            if self._frozen_header.isVisible():
                painter.fillRect(self.frozen_width - 1, 0, 1, len(visible) * self._row_height, colour("faint"))
            if rows.error or not rows.count:
                text = rows.error or ("No rows" if rows.is_counted else "Searching…")
                draw_text(painter, QRect(0, 0, whole.width(), 80), text, font(), "muted", _Align.AlignHCenter)

    def focusInEvent(self, event: QFocusEvent) -> None:
        if not self.selection and event.reason() in (Qt.FocusReason.TabFocusReason, Qt.FocusReason.BacktabFocusReason):
            corner = Cell(self.scroll_bar.value(), self._cell_at(QPoint()).column)
            self.select(corner, corner)
        self._sync()

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._sync()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point, is_left = event.position().toPoint(), event.button() == Qt.MouseButton.LeftButton
        cell, is_on_cell = self._cell_at(point), self.indexAt(point).isValid()
        self._is_dragging = is_left and is_on_cell
        if is_on_cell and (is_left or not (self.selection and cell.row in self.selection.rows)):
            self._move_to(cell, extend=bool(event.modifiers() & Qt.KeyboardModifier.ShiftModifier))

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._is_dragging:
            self._move_to(self._cell_at(event.position().toPoint()), extend=True)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._is_dragging = False

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if self.selection and self.selection.cursor == self._cell_at(event.position().toPoint()):
            self.cell_opened.emit(self.selection.cursor)
        else:
            self.mousePressEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_mouse = event.reason() == QContextMenuEvent.Reason.Mouse
        self._show_menu(self._cell_at(event.pos()) if by_mouse else self.cursor_cell(), event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        far = bool(event.modifiers() & Qt.KeyboardModifier.ControlModifier)
        end, page = self.rows.count + len(self.rows.columns), self.scroll_bar.pageStep()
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
            if move[1] and not self.cursor_cell().column:
                self.horizontalScrollBar().setValue(0)
        elif not (self.rows.columns and run_shortcut(event, self.commands(Cell(row, column)))):
            event.ignore()

    def _paint_cell(self, painter: QPainter, cell: Cell) -> None:
        area, content, selection = self._area_of(cell), self.rows.content(cell), self.selection
        is_selected = selection and cell.row in selection.rows and cell.column in selection.columns
        painter.fillRect(area, colour("surface"))
        paint_box(painter, area, "accent_soft" if is_selected else _FILLS[content.fate if content else None], "rule")
        align = _Align.AlignRight if self._columns[cell.column].kind.is_number else _Align.AlignLeft
        inner = area.adjusted(PADDING, 0, -PADDING, -1)
        if content and content.shown is None:
            draw_text(painter, inner, "null", font(italic=True), "faint", align)
        elif content and content.shown and align is _Align.AlignRight:
            in_sight = self.viewport().rect().adjusted(self.frozen_width if cell.column else 0, 0, 0, 0)
            draw_number(painter, inner, content.shown.translate(_VISIBLE_BREAKS), font(), in_sight)
        elif content and content.shown:
            draw_text(painter, inner, content.shown.translate(_VISIBLE_BREAKS), font(), "text", align)
        if selection and selection.cursor == cell and self.hasFocus():
            draw_focus(painter, area.adjusted(0, 0, -1, -1), radius=0)

    def _left_of(self, column: int) -> int:
        return 0 if column == 0 and self.frozen_width else self.columnViewportPosition(column)

    def _area_of(self, cell: Cell) -> QRect:
        top = (cell.row - self._window.held.start) * self._row_height - self.verticalOffset()
        return QRect(self._left_of(cell.column), top, self.columnWidth(cell.column), self._row_height)

    def _cell_at(self, point: QPoint) -> Cell:
        """The cell at this point, which may lie outside the table."""
        column = 0 if 0 <= point.x() < self.frozen_width else self.columnAt(max(point.x(), -self.horizontalOffset()))
        row = self._window.held.start + (point.y() + self.verticalOffset()) // self._row_height
        return Cell(row, column if column >= 0 else len(self._columns))

    def _clamped(self, cell: Cell) -> Cell:
        return Cell(max(0, min(cell.row, self.rows.count - 1)), max(0, min(cell.column, len(self._columns) - 1)))

    def _move_to(self, cell: Cell, extend: bool) -> None:
        self.select(self.selection.anchor if extend and self.selection else cell, cell)
        if self.selection:
            down, (row, column) = self.scroll_bar, self.selection.cursor
            down.setValue(min(row, max(down.value(), row - down.pageStep() + 1), _LONGEST_SCROLL_BAR))
            self._reveal(column)

    def _reveal(self, column: int) -> None:
        across, left = self.horizontalScrollBar(), self._left_of(column)
        covered, beyond = self.frozen_width if column else 0, left + self.columnWidth(column) - self.viewport().width()
        across.setValue(across.value() + min(left - covered, max(0, beyond)))

    def _select_row(self, is_dragged: bool, at: int) -> None:
        row = self._window.held.start + at
        extends = is_dragged or QGuiApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier
        anchor = self.selection.anchor.row if extends and self.selection else row
        self.select(Cell(anchor, len(self._columns)), Cell(row, 0))
        self._move_to(Cell(row, 0), extend=True)

    def _show_header_menu(self, header: QHeaderView, point: QPoint) -> None:
        is_row, at = header is self.verticalHeader(), header.logicalIndexAt(point)
        cell = self._cell_at(QPoint(0, point.y())) if is_row else Cell(-1, at if at >= 0 else header.count())
        self._show_menu(cell, header.mapToGlobal(point))

    def _show_menu(self, cell: Cell, where: QPoint) -> None:
        if self._columns:
            pop_up(self, self.commands(Cell(cell.row, self._clamped(cell).column)), where)

    def _can_freeze(self) -> bool:
        return len(self._columns) > 1 and self.columnWidth(0) <= self.viewport().width() // 2

    def _toggle_frozen(self) -> None:
        self._freezes = not self._freezes
        self._place_frozen_header()

    def _place_frozen_header(self) -> None:
        header, frozen = self.horizontalHeader(), self._frozen_header
        frozen.resizeSection(0, header.sectionSize(0))
        frozen.setGeometry(header.x(), header.y(), self.frozen_width, header.height())
        frozen.setVisible(bool(self.frozen_width and self.horizontalOffset()))
        frozen.raise_()
        self.viewport().update()

    def _sync(self) -> None:
        """Slides the window to where the scroll bar is, and tells Qt of the cursor and the selection."""
        if self._is_syncing:
            return
        self._is_syncing = True
        window, chosen, bar, selection = self._window, self.selectionModel(), self.scroll_bar, self.selection
        bar.setPageStep(max(1, self.viewport().height() // self._row_height))
        bar.setMaximum(min(max(0, self.rows.count - bar.pageStep()), _LONGEST_SCROLL_BAR))
        needed = window.rows_around(bar.value())
        # A screen reader hears of the cursor once its cell has text. Qt would move it elsewhere when its row leaves.
        cursor = selection.cursor if selection and self.hasFocus() and self.rows.content(selection.cursor) else None
        if (
            not cursor
            or cursor.row not in overlap(needed, window.held)
            or window.index_of(cursor) != self.currentIndex()
        ):
            chosen.clearCurrentIndex()
        if needed != window.held:
            window.slide_to(needed)
            self.updateGeometries()
        self.verticalScrollBar().setValue(bar.value() - needed.start)
        part = QItemSelection()
        if selection:
            near_rows, near_columns = (range(at - _TOLD_AROUND, at + _TOLD_AROUND) for at in selection.cursor)
            rows, columns = (
                overlap(overlap(selection.rows, near_rows), needed),
                overlap(selection.columns, near_columns),
            )
            if rows:
                part.select(*(window.index_of(Cell(rows[end], columns[end])) for end in (0, -1)))
        chosen.select(part, _Command.ClearAndSelect)
        if cursor:
            chosen.setCurrentIndex(window.index_of(cursor), _Command.NoUpdate)
        self._is_syncing = False
        self.viewport().update()

    def _follow_scrolling(self, top: int) -> None:
        """The wheel turns Qt's hidden scroll bar."""
        if not self._is_syncing:
            self.scroll_bar.setValue(self._window.held.start + top)

    def _follow_screen_reader(self, added: QItemSelection) -> None:
        """It selects cells through Qt."""
        if not self._is_syncing and added.count():
            self.select(self._window.cell_of(added.at(0).bottomRight()), self._window.cell_of(added.at(0).topLeft()))

    def _restart(self) -> None:
        is_another_table, self._columns, self.selection = self.rows.columns != self._columns, self.rows.columns, None
        self._is_syncing = True
        self._window.restart()
        self.scroll_bar.setValue(0)
        self._is_syncing = False
        if is_another_table:
            self._unfitted = set(range(len(self._columns)))
            for at in self._unfitted:
                self.setColumnWidth(at, self._fitting_width(at))
        self._take_rows()
        self.updateGeometries()

    def _take_rows(self) -> None:
        self.setAccessibleDescription(self.rows.error or counted(self.rows.count, "row") * self.rows.is_counted)
        if arrived := self._unfitted & self.rows.fetched_columns():
            self._unfitted -= arrived
            is_cursor_in_view = self.selection and self.selection.cursor.column in self.visible_columns()
            for at in arrived:
                self.setColumnWidth(at, self._fitting_width(at))
            self.updateGeometries()
            if is_cursor_in_view:
                self._reveal(self.cursor_cell().column)
        self._sync()

    def _refit_columns(self) -> None:
        self._unfitted = set(range(len(self._columns)))
        self._take_rows()

    def _fitting_width(self, at: int) -> int:
        """Measures the cells that are likely to be the widest, since formatting them all would be slow."""
        column, sample = self._columns[at], list(filter(None, self.rows.sample(at)))
        longest = heapq.nlargest(3, sample, key=len)
        if column.kind.is_number:
            longest += heapq.nlargest(3, sample, key=lambda text: len(text.partition(".")[0]))
        title = QFontMetrics(font(13, 600)).horizontalAdvance(f"{column.name} {column.type_label}") + 4
        cells = (QFontMetrics(font()).horizontalAdvance(self.rows.formatted(text, at)) for text in longest)
        needed = max([title, *cells]) + 2 * PADDING + 4
        return max(scaled(_NARROWEST_AT_FIRST), min(needed, scaled(_WIDEST_AT_FIRST)))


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
