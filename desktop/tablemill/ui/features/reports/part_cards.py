"""The parts of a report as cards, which can be selected and dragged into order."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QEvent, QRect, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QContextMenuEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import (
    QAbstractItemView,
    QApplication,
    QFrame,
    QGridLayout,
    QHeaderView,
    QLabel,
    QSizePolicy,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTreeWidgetItem,
    QWidget,
)

from tablemill.model import reports
from tablemill.model.browsing import Filter
from tablemill.model.charts import Chart
from tablemill.model.names import one_line
from tablemill.model.pivots import Pivot, PivotSort
from tablemill.model.reports import ChartPart, FigurePart, Part, PivotPart, Report, TablePart
from tablemill.model.wording import counted
from tablemill.reports.contents import KeyFigure, Rows, Section, side_by_side
from tablemill.ui.components.chart.chart_canvas import ChartCanvas
from tablemill.ui.components.data_view.data_view import show_rows
from tablemill.ui.components.documents.open_document import OpenDocument
from tablemill.ui.components.pivot.pivot_table import Index, PivotTable
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.actions import Action, pop_up, run_shortcut
from tablemill.ui.kit.dragging import OUTER_HEIGHT, DragHandle, DropGap, ReorderDrag
from tablemill.ui.kit.theme import colour, font
from tablemill.ui.kit.widgets import (
    STRETCH,
    ElidedLabel,
    Message,
    button,
    column,
    configured,
    headed_list,
    label,
    panel,
    plain_tip,
    row,
    scrolling,
    styled,
)

_GRID, _GAP = 12, 12  # One to four cards share the grid's columns evenly.
_CHART_HEIGHT, _TALLEST_PIVOT, _ROWS_SHOWN = 230, 560, 8
_EMPTY = (
    "Add a figure, a chart, a pivot, a table or a text above.\nOr choose Add to report on any grid, pivot or chart."
)


class PartCards(QWidget):
    selection_changed = Signal(str)  # a part's id, or nothing

    def __init__(self, session: ProjectSession, document: OpenDocument[Report]) -> None:
        super().__init__()
        self._session, self._document = session, document
        self.cards: dict[str, PartCard] = {}
        self.selected = ""
        self._keys: list[str] = []  # For dragging, a card's key is its place here, where it stays.
        self._rows: list[list[str]] = []
        self._grid, self._empty = QGridLayout(), Message(_EMPTY)
        self._grid.setSpacing(_GAP)
        for at in range(_GRID):
            self._grid.setColumnStretch(at, 1)
        self._area = scrolling(panel(column(self._grid, self._empty, STRETCH, margins=(0, 0, 0, 12))))
        self._empty.setMinimumHeight(240)
        self.drag = ReorderDrag(self._area, self._gaps, self._drop)
        self.setLayout(column(self._area))
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._follow_focus)
        document.changed.connect(self._arrange)
        self._arrange()

    def select(self, id: str) -> None:
        self.selected = id
        for each, card in self.cards.items():
            card.show_selected(each == id)
        self.selection_changed.emit(id)

    def show_part(self, id: str) -> None:
        """Selects a part, and scrolls to it once the cards are laid out."""
        self.select(id)
        QTimer.singleShot(0, self, self._reveal)

    def show_sections(self, sections: list[Section]) -> None:
        for section in sections:
            if (card := self.cards.get(section.part.id)) and type(section.part) is card.kind:
                card.show_section(section)

    def _arrange(self) -> None:
        """A card lasts as long as its part, so that a pivot stays collapsed and the focus stays where it is."""
        parts = {part.id: part for part in self._document.value.parts}
        for id, card in list(self.cards.items()):
            if type(parts.get(id)) is not card.kind:
                self._grid.removeWidget(card)
                self._rows = []
                self.cards.pop(id).hide()
                card.deleteLater()
        added, is_first_look = [id for id in parts if id not in self.cards], not self._keys
        for id in added:
            self._keys.append(id)
            self.cards[id] = self._card(parts[id], len(self._keys) - 1)
        rows = [[s.part.id for s in each] for each in side_by_side(Section(part, "", None) for part in parts.values())]
        if rows != self._rows:
            self._rows = rows
            for at, ids in enumerate(rows):
                for place, id in enumerate(ids):
                    self._grid.removeWidget(self.cards[id])
                    self._grid.addWidget(self.cards[id], at, place * _GRID // len(ids), 1, _GRID // len(ids))
            QTimer.singleShot(0, self, self._reveal)
        self._empty.setVisible(not parts)
        if added or self.selected not in parts:
            self.select(next(iter(added if is_first_look else added[::-1]), next(iter(parts), "")))

    def _card(self, part: Part, key: int) -> "PartCard":
        card = PartCard(self._session, part, self.drag, key, partial(self._menu, part.id))
        card.pressed.connect(partial(self.select, part.id))
        card.sort_wanted.connect(partial(self._sort, part.id))
        return card

    def _reveal(self) -> None:
        if card := self.cards.get(self.selected):
            QApplication.sendPostedEvents(None, QEvent.Type.LayoutRequest)  # so that the card has its place
            self._area.ensureWidgetVisible(card, 0, _GAP)

    def _follow_focus(self, _: QWidget | None, focused: QWidget | None) -> None:
        for id, card in self.cards.items():
            if focused and id != self.selected and card.isAncestorOf(focused):
                self.select(id)

    def _sort(self, id: str, sort: PivotSort) -> None:
        if isinstance(part := self._document.value.part(id), PivotPart):
            sorted_so = reports.change_part(self._document.value, id, pivot=replace(part.pivot, sort=sort))
            self._document.try_edit("Sort a pivot", sorted_so)

    def _menu(self, id: str) -> list[Action]:
        report, edit, card = self._document.value, self._document.try_edit, self.cards[id]
        ids: list[str | None] = [*(part.id for part in report.parts), None, None]
        at, part = ids.index(id), report.part(id)
        up, down = (reports.move_part(report, id, before) for before in (ids[max(0, at - 1)], ids[at + 2]))
        copied = reports.add_part(report, replace(part, id=""), ids[at + 1])
        return [
            Action("Show its rows", card.show_its_rows, enabled=lambda: card.section and card.section.rows),
            Action("Duplicate", partial(edit, "Duplicate a part", copied), ("Ctrl+D",)),
            Action("Move up", partial(edit, "Move a part", up), ("Ctrl+Up",), "", 1, lambda: up != report),
            Action("Move down", partial(edit, "Move a part", down), ("Ctrl+Down",), "", 1, lambda: down != report),
            Action("Delete", partial(edit, "Delete a part", reports.remove_part(report, id)), ("Del",), group=9),
        ]

    def _gaps(self, key: int) -> list[DropGap]:
        """A figure can also go between two others in their row."""
        gaps, content = [], self._area.widget()
        assert content
        ids = [id for each in self._rows for id in each]
        following = dict(zip(ids, [*(self._key_of(id) for id in ids[1:]), None], strict=True))
        for each in self._rows:
            first, last = self.cards[each[0]].geometry(), self.cards[each[-1]].geometry()
            gaps.append(DropGap(QRect(0, max(0, first.top() - 7), content.width(), 3), self._key_of(each[0])))
            if self.cards[self._keys[key]].kind is self.cards[each[0]].kind is FigurePart:
                edges: list[tuple[int, int | None]] = [
                    (max(0, self.cards[id].x() - 7), self._key_of(id)) for id in each
                ]
                edges.append((last.right() - 2, following[each[-1]]))
                gaps += [DropGap(QRect(x, first.top(), 3, first.height()), before) for x, before in edges]
        return [*gaps, DropGap(QRect(0, last.bottom() + 5, content.width(), 3), None)]

    def _key_of(self, id: str) -> int:
        return self._keys.index(id)

    def _drop(self, key: int, gap: DropGap) -> None:
        before = None if gap.before is None else self._keys[gap.before]
        self._document.try_edit("Move a part", reports.move_part(self._document.value, self._keys[key], before))


class PartCard(QFrame):
    pressed = Signal()
    sort_wanted = Signal(object)  # a PivotSort

    def __init__(
        self, session: ProjectSession, part: Part, drag: ReorderDrag, key: int, menu: Callable[[], list[Action]]
    ) -> None:
        super().__init__()
        self._session, self._menu, self.kind, self._is_selected = session, menu, type(part), False
        self.section: Section | None = None
        is_figure = self.kind is FigurePart
        self._title = ElidedLabel(reports.title_of(part), "muted" if is_figure else "heading")
        hint = ElidedLabel("Double-click a figure for its rows" * (self.kind is PivotPart), "muted")
        self.handle = DragHandle(drag, key, OUTER_HEIGHT - 6 * is_figure, [self._title, STRETCH, hint], menu)
        self._notes, self._problem = label(role="note", wrap=True), label(role="bad", wrap=True)
        self.body = self._body_for(part)
        texts = column(self._problem, self._notes, spacing=2, margins=(8, 0, 6, 0))
        parts = (self.handle, self.body, texts) if is_figure else (self.handle, texts, self.body)
        styled(self, "card").setLayout(column(*parts, STRETCH, spacing=0, margins=(7, 3, 7, 9)))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        for each in (self._notes, self._problem):
            each.hide()

    def show_selected(self, is_selected: bool) -> None:
        self._is_selected = is_selected
        self.update()

    def show_section(self, section: Section) -> None:
        if section is self.section:
            return
        self.section, found, body = section, section.body, self.body
        self._title.setText(one_line(section.title))
        self._title.setToolTip(plain_tip(section.title))
        self.handle.setAccessibleName(section.title or "Text")
        for widget, text in ((self._notes, " ".join(section.notes)), (self._problem, section.problem)):
            widget.setText(text)
            widget.setVisible(bool(text))
        body.setVisible(found is not None)
        if isinstance(body, ChartCanvas) and isinstance(found, Chart):
            body.show_chart(found)
        elif isinstance(body, PivotTable) and isinstance(found, Pivot):
            body.show_pivot(found)
            self._fit_pivot()
        elif isinstance(body, _Figure) and isinstance(found, KeyFigure):
            body.show_figure(found)
        elif isinstance(body, _FirstRows) and isinstance(found, Rows):
            body.show_first(found)
        elif isinstance(body, QLabel) and isinstance(found, str):
            styled(body, "" if found else "hint").setText(found or "Write the text in the panel on the right.")

    def show_its_rows(self, filters: tuple[Filter, ...] = ()) -> None:
        if self.section and self.section.rows:
            sheet, view = self.section.rows
            view = self.section.body.view if isinstance(self.section.body, Rows) else view
            show_rows(self, self._session, sheet, view._replace(filters=tuple(dict.fromkeys(view.filters + filters))))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if self._is_selected:
            with QPainter(self) as painter:
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(colour("accent"), 2))
                painter.drawRoundedRect(QRectF(self.rect()).adjusted(1, 1, -1, -1), 7, 7)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.pressed.emit()

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        pop_up(self, self._menu(), event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not run_shortcut(event, self._menu()):
            super().keyPressEvent(event)

    def _body_for(self, part: Part) -> QWidget:
        if isinstance(part, ChartPart):
            canvas = ChartCanvas()
            canvas.setFixedHeight(_CHART_HEIGHT)
            return canvas
        if isinstance(part, PivotPart):
            table = PivotTable()
            table.sort_wanted.connect(self.sort_wanted)
            table.rows_wanted.connect(self.show_its_rows)
            table.shown.modelReset.connect(self._fit_pivot)
            return table
        if isinstance(part, FigurePart):
            return _Figure()
        if isinstance(part, TablePart):
            return _FirstRows(self.show_its_rows)
        return configured(label(wrap=True), indent=8)

    def _fit_pivot(self) -> None:
        self.body.setFixedHeight(min(self.body.sizeHint().height(), _TALLEST_PIVOT))


class _Figure(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.value, self.comparison = ElidedLabel("…", "figure"), label(role="muted", wrap=True)
        self.setLayout(column(self.value, self.comparison, spacing=1, margins=(8, 0, 4, 0)))

    def show_figure(self, shown: KeyFigure) -> None:
        self.value.setText(str(shown.figure) or "–")
        self.value.setToolTip(plain_tip(str(shown.figure)))
        role = "muted" if shown.is_good is None else "good" if shown.is_good else "bad"
        styled(self.comparison, role).setText(shown.comparison)


class _CellsInSight(QStyledItemDelegate):
    """A cell at an edge ends in an ellipsis, so that a number which is cut off does not look whole."""

    def __init__(self, view: QAbstractItemView) -> None:
        super().__init__(view)
        self._viewport = view.viewport()
        view.horizontalScrollBar().valueChanged.connect(lambda: self._viewport.update())

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        seen = QStyleOptionViewItem(option)
        seen.rect = option.rect.intersected(self._viewport.rect())  # type: ignore[attr-defined,unused-ignore]
        super().paint(painter, seen, index)


class _FirstRows(QWidget):
    """The first rows of a table part, and its totals. An export has all of its rows."""

    def __init__(self, show_all: Callable[[], object]) -> None:
        super().__init__()
        self.list, self._more = headed_list("First rows"), label(role="muted")
        self.list.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.list.setItemDelegate(_CellsInSight(self.list))
        self.list.header().setStretchLastSection(True)
        self.list.header().setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
        foot = row(self._more, STRETCH, button("Show the rows", show_all, "link"), margins=(8, 0, 0, 0))
        self.setLayout(column(self.list, foot, spacing=0))

    def show_first(self, rows: Rows) -> None:
        tree, lines = self.list, [*rows.first[:_ROWS_SHOWN], *[rows.total_line] * bool(rows.totals)]
        tree.clear()
        tree.setColumnCount(len(rows.columns) + 1)  # An empty last one takes the spare room.
        tree.setHeaderLabels([*(f" {each.name} " for each in rows.columns), ""])
        items = [
            QTreeWidgetItem(
                tree, [f" {one_line(f.show(value)[:60])} " for f, value in zip(rows.formats, line, strict=True)]
            )
            for line in lines
        ]
        for at, each in enumerate(rows.columns):
            for item in (tree.headerItem(), *items) if each.kind.is_number else ():
                item.setTextAlignment(at, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
            if rows.totals:
                items[-1].setFont(at, font(13, 600))
        chrome = tree.header().sizeHint().height() + tree.horizontalScrollBar().sizeHint().height() + 2
        tree.setFixedHeight(chrome + len(items) * tree.sizeHintForRow(0))
        rest = rows.count - _ROWS_SHOWN
        self._more.setText(f"An export also has the other {counted(rest, 'row')}." if rest > 0 else "")
