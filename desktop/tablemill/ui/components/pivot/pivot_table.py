"""Shows a pivot as a table whose groups collapse, whose columns sort, and whose figures open their rows."""

import csv
import io
from functools import partial
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QEvent, QModelIndex, QPersistentModelIndex, QRect, QSize, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QFontMetrics, QGuiApplication, QKeyEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QAbstractButton,
    QHeaderView,
    QStyle,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableView,
    QWidget,
)

from tablemill.model.formats import DisplayFormat, Value
from tablemill.model.names import one_line
from tablemill.model.pivots import Heading, Key, Pivot, PivotColumn, PivotSort, PivotSpec
from tablemill.model.spreadsheet import defuse
from tablemill.ui.kit.actions import Action, pop_up, run_shortcut
from tablemill.ui.kit.painting import draw_focus, draw_number, draw_text
from tablemill.ui.kit.theme import colour, font, icon, scaled
from tablemill.ui.kit.widgets import configured, plain_tip, styled

Index = QModelIndex | QPersistentModelIndex
_ROW_HEIGHT, _HEADER_LINE, _PADDING, _INDENT, _ICON = 27, 17, 10, 16, 12
_WIDEST_LABELS, _WIDEST_COLUMN, _WIDEST_STRETCHED = 320, 260, 150
_RIGHT, _ACROSS = Qt.AlignmentFlag.AlignRight, Qt.Orientation.Horizontal
_ROOT = QModelIndex()


class PivotModel(QAbstractTableModel):
    """The rows and columns that no collapsed group hides."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.pivot = Pivot(PivotSpec(), (), (), {})
        self.rows: list[Heading] = []
        self.columns: list[PivotColumn] = []
        self.collapsed_rows: frozenset[Key] = frozenset()
        self.collapsed_columns: frozenset[Key] = frozenset()

    def show(self, pivot: Pivot, collapsed_rows: frozenset[Key], collapsed_columns: frozenset[Key]) -> None:
        self.beginResetModel()
        self.pivot, self.collapsed_rows, self.collapsed_columns = pivot, collapsed_rows, collapsed_columns
        self.rows = [row for row in pivot.rows if not _is_within(row.key, collapsed_rows)]
        self.columns = [column for column in pivot.columns if not _is_within(column.heading.key, collapsed_columns)]
        self.endResetModel()

    def value(self, row: int, column: int) -> Value:
        """A collapsed group shows its figures even if subtotals are off."""
        heading, under = self.rows[row], self.columns[column]
        if heading.key in self.collapsed_rows and (found := self.pivot.figures.get((heading.key, under.heading.key))):
            return found[under.measure]
        return self.pivot.value(heading, under)

    def text(self, row: int, column: int) -> str:
        return self.columns[column].format.show(self.value(row, column))

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.columns)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.ToolTipRole and (value := self.value(index.row(), index.column())) is not None:
            return plain_tip(f"{DisplayFormat().show(value)}\nDouble-click for its rows.")
        return self.text(index.row(), index.column()) if role == Qt.ItemDataRole.DisplayRole else None

    def headerData(self, at: int, side: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if not 0 <= at < len(self.columns if side is _ACROSS else self.rows):
            return None
        if role == Qt.ItemDataRole.AccessibleDescriptionRole:
            heading = self.columns[at].heading if side is _ACROSS else self.rows[at]
            is_collapsed = heading.key in (self.collapsed_columns if side is _ACROSS else self.collapsed_rows)
            return ("collapsed group" if is_collapsed else "expanded group") if heading.key and heading.is_total else ""
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            return None
        text = " › ".join(filter(None, self.columns[at].titles if side is _ACROSS else self.rows[at].labels)) or "Total"
        return text if role == Qt.ItemDataRole.DisplayRole else plain_tip(text)


def _is_within(key: Key, groups: frozenset[Key]) -> bool:
    return bool(groups) and any(key[:depth] in groups for depth in range(1, len(key)))


class PivotTable(QTableView):
    sort_wanted = Signal(object)  # a PivotSort
    rows_wanted = Signal(object)  # the filters that select a figure's rows

    def __init__(self) -> None:
        super().__init__()
        self.shown = PivotModel(self)
        self._widths: list[int] = []  # that suit the columns
        self._narrowest: list[int] = []  # at which their figures and titles still fit
        self._labels_width = self._narrowest_labels = 0  # with and without room for the corner's title
        self.setHorizontalHeader(_ColumnHeader(self))
        self.setVerticalHeader(_RowHeader(self))
        self.setModel(self.shown)
        self.setItemDelegate(_FigureDelegate(self))
        self._corner = _Corner(self)
        configured(styled(self, "bare"), accessibleName="Pivot table", showGrid=False, tabKeyNavigation=False)
        self.setCornerButtonEnabled(False)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.doubleClicked.connect(self._open)
        self._corner.clicked.connect(self._sort_by_labels)
        # A header's own click would select a whole row or column.
        for header in (self.horizontalHeader(), self.verticalHeader()):
            header.sectionPressed.disconnect()
            header.sectionEntered.disconnect()
        self.horizontalHeader().sectionClicked.connect(self._cycle_sort)
        self.verticalHeader().sectionClicked.connect(self._toggle_row)

    @property
    def pivot(self) -> Pivot:
        return self.shown.pivot

    @property
    def sorted_column(self) -> PivotColumn | None:
        sort = self.pivot.spec.sort
        return next((c for c in self.shown.columns if (c.measure, c.heading.labels) == (sort.value, sort.under)), None)

    def show_pivot(self, pivot: Pivot) -> None:
        """Groups stay collapsed for as long as the pivot groups by the same columns."""
        old, new, shown = self.pivot.spec, pivot.spec, self.shown
        rows = shown.collapsed_rows if old.rows == new.rows else frozenset()
        self._show(
            pivot, rows, shown.collapsed_columns if old.columns == new.columns and new.subtotals else frozenset()
        )

    def sizeHint(self) -> QSize:
        """The size at which nothing scrolls."""
        height = self.horizontalHeader().sizeHint().height() + len(self.shown.rows) * scaled(_ROW_HEIGHT)
        bar = self.horizontalScrollBar().sizeHint().height()
        return QSize(self.verticalHeader().width() + sum(self._widths), height + bar)

    def commands(self) -> list[Action]:
        index, shown = self.currentIndex(), self.shown
        groups = frozenset(row.key for row in self.pivot.rows if row.key and row.is_total)
        actions = [
            Action("Copy", self.copy, ("Ctrl+C",), group=1),
            Action("Sort by label", self._sort_by_labels, group=2),
            Action("Collapse all", partial(self._collapse, groups), group=3, enabled=lambda: groups),
            Action("Expand all", partial(self._show, self.pivot, frozenset(), frozenset()), group=3),
        ]
        if index.isValid():
            row, column = shown.rows[index.row()], shown.columns[index.column()]
            group = row.key if row.is_total else row.key[:-1]
            across = column.heading.key if column.heading.is_total else column.heading.key[:-1]
            actions += [
                Action("Show its rows", partial(self._open, index), ("Return", "Enter")),
                Action("Sort largest first", partial(self._sort_by, column, True), group=2),
                Action("Sort smallest first", partial(self._sort_by, column, False), group=2),
                Action(
                    "Expand this group" if group in shown.collapsed_rows else "Collapse this group",
                    partial(self._collapse, shown.collapsed_rows ^ {group}, group),
                    ("Space",),
                    group=3,
                    enabled=lambda: group,
                ),
                Action(
                    "Expand these columns" if across in shown.collapsed_columns else "Collapse these columns",
                    partial(self._show, self.pivot, shown.collapsed_rows, shown.collapsed_columns ^ {across}),
                    group=3,
                    enabled=lambda: across and self.pivot.spec.subtotals,
                ),
            ]
        return actions

    def copy(self) -> None:
        """Copies exact values. Several come with their labels, and no selection means the whole table."""
        shown, ranges = self.shown, self.selectionModel().selection()
        spans = [ranges.at(at) for at in range(ranges.count())]
        rows = sorted({at for s in spans for at in range(s.top(), s.bottom() + 1)}) or range(len(shown.rows))
        columns = sorted({at for s in spans for at in range(s.left(), s.right() + 1)}) or range(len(shown.columns))

        def exact(row: int, column: int) -> str:
            value = shown.value(row, column)
            return defuse(value) if isinstance(value, str) else DisplayFormat().show(value)

        text = io.StringIO()
        if spans and len(rows) == len(columns) == 1:
            text.write(exact(rows[0], columns[0]))
        else:
            writer = csv.writer(text, dialect="excel-tab")
            writer.writerow(map(defuse, [self.pivot.corner, *(shown.headerData(at, _ACROSS) for at in columns)]))
            for row in rows:
                name = shown.headerData(row, Qt.Orientation.Vertical)
                writer.writerow([defuse(name), *(exact(row, column) for column in columns)])
        QGuiApplication.clipboard().setText(text.getvalue())

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        pop_up(self, self.commands(), event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not run_shortcut(event, self.commands()):
            super().keyPressEvent(event)

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        self._fit_columns()

    def scrollContentsBy(self, dx: int, dy: int) -> None:
        super().scrollContentsBy(dx, dy)
        if dx:
            self.viewport().update()  # Other figures are now at the edges.

    def updateGeometries(self) -> None:
        super().updateGeometries()
        if corner := self.findChild(_Corner):
            corner.setGeometry(0, 0, self.verticalHeader().width(), self.horizontalHeader().height())

    def _show(self, pivot: Pivot, collapsed_rows: frozenset[Key], collapsed_columns: frozenset[Key]) -> None:
        down, across = self.verticalScrollBar().value(), self.horizontalScrollBar().value()
        cursor = self._place_of_cursor()
        self.shown.show(pivot, collapsed_rows, collapsed_columns)
        shown, bold, small = self.shown, QFontMetrics(font(13, 600)), QFontMetrics(font(12, 600))
        labels = sorted(pivot.rows, key=lambda row: len(row.label) + 2 * len(row.key))[-5:]
        needed = [bold.horizontalAdvance(row.label[:100]) + _INDENT * len(row.key) for row in labels]
        widest = max([80, *needed])
        self._narrowest_labels = min(widest + 2 * _PADDING, scaled(_WIDEST_LABELS))
        widest = max(widest, small.horizontalAdvance(pivot.corner) + _INDENT)
        self._labels_width = min(widest + 2 * _PADDING, scaled(_WIDEST_LABELS))
        self.verticalHeader().setFixedWidth(self._labels_width)
        count = len(shown.rows)
        sample = [*range(0, count, count * len(shown.columns) // 2000 + 1), *range(count)[-1:]]
        self._widths, self._narrowest = [], []
        for at, column in enumerate(shown.columns):
            longest = max((shown.text(row, at) for row in sample), key=len, default="")
            figure, title = (
                bold.horizontalAdvance(longest),
                max(small.horizontalAdvance(t[:100]) for t in column.titles),
            )
            self._widths.append(min(max(figure, title + _ICON) + 2 * _PADDING + 6, scaled(_WIDEST_COLUMN)))
            self._narrowest.append(min(max(figure, title) + 2 * _PADDING + 1, scaled(_WIDEST_COLUMN)))
        self.updateGeometries()
        self._fit_columns()
        self._return_cursor(*cursor)
        self.verticalScrollBar().setValue(down)
        self.horizontalScrollBar().setValue(across)
        self.updateGeometry()
        self._corner.update()

    def _place_of_cursor(self) -> tuple[Key | None, tuple[Key, int] | None]:
        if not (index := self.currentIndex()).isValid():
            return None, None
        column = self.shown.columns[index.column()]
        return self.shown.rows[index.row()].key, (column.heading.key, column.measure)

    def _return_cursor(self, row: Key | None, column: tuple[Key, int] | None) -> None:
        """It stays on its figure through a sort, so that a screen reader keeps its place. Nothing gets selected."""
        rows, columns = [each.key for each in self.shown.rows], [(c.heading.key, c.measure) for c in self.shown.columns]
        if row in rows and column in columns:
            index = self.shown.index(rows.index(row), columns.index(column))
            self.selectionModel().setCurrentIndex(index, self.selectionModel().SelectionFlag.NoUpdate)

    def _fit_columns(self) -> None:
        """Spare room is shared out among the columns. They move closer where there is too little.

        The corner's title is shortened if that spares a scroll bar.
        """
        whole = self.viewport().width() + self.verticalHeader().width()
        left = whole - sum(self._narrowest)
        labels = left if self._narrowest_labels <= left < self._labels_width else self._labels_width
        self.verticalHeader().setFixedWidth(labels)
        room = whole - labels
        widths = self._narrowest if room < sum(self._widths) else self._widths
        spare = max(0, room - sum(widths)) // max(1, len(widths))
        for at, width in enumerate(widths):
            self.setColumnWidth(at, max(width, min(width + spare, scaled(_WIDEST_STRETCHED))))

    def _collapse(self, groups: frozenset[Key], go_to: Key | None = None) -> None:
        column = max(0, self.currentIndex().column())
        self._show(self.pivot, groups, self.shown.collapsed_columns)
        if go_to:
            self.setCurrentIndex(self.shown.index([row.key for row in self.shown.rows].index(go_to), column))

    def _toggle_row(self, at: int) -> None:
        if (row := self.shown.rows[at]).key and row.is_total:
            self._collapse(self.shown.collapsed_rows ^ {row.key})

    def _open(self, index: Index) -> None:
        row, column = self.shown.rows[index.row()], self.shown.columns[index.column()]
        if (row.key, column.heading.key) in self.pivot.figures:
            self.rows_wanted.emit(tuple(dict.fromkeys(row.filters + column.heading.filters)))

    def _sort_by(self, column: PivotColumn, is_descending: bool) -> None:
        self.sort_wanted.emit(PivotSort(column.measure, column.heading.labels, is_descending))

    def _sort_by_labels(self) -> None:
        self.sort_wanted.emit(PivotSort(descending=self.pivot.spec.sort == PivotSort()))

    def _cycle_sort(self, at: int) -> None:
        """Largest first, then smallest first, then by label again."""
        column = self.shown.columns[at]
        if column == self.sorted_column and not self.pivot.spec.sort.descending:
            self.sort_wanted.emit(PivotSort())
        else:
            self._sort_by(column, is_descending=column != self.sorted_column)


def _paint_ground(painter: QPainter, area: QRect, token: str = "surface", line: str = "rule") -> QRect:
    """Fills a cell and rules it off. Returns the room for its text."""
    painter.fillRect(area, colour(token))
    painter.fillRect(area.left(), area.bottom(), area.width(), 1, colour(line))
    return area.adjusted(_PADDING, 0, -_PADDING, -1)


def _paint_icon(painter: QPainter, name: str, token: str, left: int, line: QRect) -> None:
    icon(name, token).paint(painter, QRect(left, line.center().y() - _ICON // 2 + 1, _ICON, _ICON))


def _ground_of(row: Heading) -> str:
    return "canvas" if row.is_total and not row.key else "surface"


class _FigureDelegate(QStyledItemDelegate):
    def __init__(self, table: PivotTable) -> None:
        super().__init__(table)
        self._shown, self._viewport = table.shown, table.viewport()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        row, column = self._shown.rows[index.row()], self._shown.columns[index.column()]
        area, state = option.rect, option.state  # type: ignore[attr-defined,unused-ignore]
        inner = _paint_ground(
            painter, area, "accent_soft" if state & QStyle.StateFlag.State_Selected else _ground_of(row)
        )
        weight = 600 if row.is_total or column.heading.is_total else 400
        draw_number(painter, inner, one_line(index.data()), font(13, weight), self._viewport.rect())
        if state & QStyle.StateFlag.State_HasFocus:
            draw_focus(painter, area, radius=0)


class _Header(QHeaderView):
    def __init__(self, side: Qt.Orientation, table: PivotTable) -> None:
        super().__init__(side, table)
        self._table = table
        styled(self, "bare").setSectionsClickable(True)


class _ColumnHeader(_Header):
    def __init__(self, table: PivotTable) -> None:
        super().__init__(_ACROSS, table)

    def sizeHint(self) -> QSize:
        return QSize(
            0,
            scaled(_HEADER_LINE) * max((len(column.titles) for column in self._table.shown.columns[:1]), default=1)
            + 11,
        )

    def paintSection(self, painter: QPainter, area: QRect, at: int) -> None:
        column, inner = self._table.shown.columns[at], _paint_ground(painter, area, line="border")
        for nth, title in enumerate(column.titles):
            line = QRect(
                inner.left(), inner.top() + 5 + nth * scaled(_HEADER_LINE), inner.width(), scaled(_HEADER_LINE)
            )
            used = draw_text(painter, line, one_line(title), font(12, 600), "muted", _RIGHT)
        if column == self._table.sorted_column:
            arrow = "arrow-down" if self._table.pivot.spec.sort.descending else "arrow-up"
            _paint_icon(painter, arrow, "accent", line.right() - used - _ICON - 2, line)


class _RowHeader(_Header):
    def __init__(self, table: PivotTable) -> None:
        super().__init__(Qt.Orientation.Vertical, table)
        self.setMinimumSectionSize(scaled(_ROW_HEIGHT))
        self.setDefaultSectionSize(scaled(_ROW_HEIGHT))
        self.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)

    def paintSection(self, painter: QPainter, area: QRect, at: int) -> None:
        shown = self._table.shown
        row = shown.rows[at]
        inner = _paint_ground(painter, area, _ground_of(row)).adjusted(_INDENT * max(0, len(row.key) - 1), 0, 0, 0)
        if row.key and row.is_total:
            caret = "caret-right-bold" if row.key in shown.collapsed_rows else "caret-down-bold"
            _paint_icon(painter, caret, "text", inner.left() - 2, inner)
            inner.adjust(_INDENT - 2, 0, 0, 0)
        is_blank = bool(row.key) and not row.key[-1]
        lettering = font(13, 600 if row.is_total else 400, italic=is_blank)
        draw_text(painter, inner, one_line(row.label), lettering, "muted" if is_blank else "text")

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        self.setDefaultSectionSize(scaled(_ROW_HEIGHT))  # A new theme would bring its own.


class _Corner(QAbstractButton):
    """The title above the rows' labels. A click sorts by them."""

    def __init__(self, table: PivotTable) -> None:
        super().__init__(table)
        self._table = table
        self.setAccessibleName("Sort by label")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)

    def paintEvent(self, event: QPaintEvent) -> None:
        pivot = self._table.pivot
        with QPainter(self) as painter:
            inner = _paint_ground(painter, self.rect(), line="border")
            line = QRect(inner.left(), inner.bottom() - scaled(_HEADER_LINE) - 4, inner.width(), scaled(_HEADER_LINE))
            used = draw_text(painter, line, one_line(pivot.corner), font(12, 600), "muted")
            if pivot.spec.sort == PivotSort(descending=True):
                _paint_icon(painter, "arrow-down", "accent", line.left() + used + 3, line)
