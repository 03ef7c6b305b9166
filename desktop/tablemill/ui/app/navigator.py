"""The navigator: a search field over a tree, whose sections come from the features. It takes dropped files."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from PySide6.QtCore import (
    QAbstractListModel,
    QMimeData,
    QModelIndex,
    QPersistentModelIndex,
    QPoint,
    QRect,
    QSize,
    Qt,
    Signal,
)
from PySide6.QtGui import (
    QContextMenuEvent,
    QDragEnterEvent,
    QDropEvent,
    QFontMetrics,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QResizeEvent,
)
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from tablemill.ui.components.feature import Feature
from tablemill.ui.components.navigation import TABLES_MIME, NavigatorNode
from tablemill.ui.components.session import Address, ProjectSession
from tablemill.ui.kit.actions import native_keys, pop_up, run_shortcut
from tablemill.ui.kit.fields import search_field
from tablemill.ui.kit.painting import draw_focus, draw_text, fill_rounded
from tablemill.ui.kit.paths import accept_files
from tablemill.ui.kit.theme import font, icon, scaled
from tablemill.ui.kit.widgets import STRETCH, column, label, plain_tip, row, styled

Index = QModelIndex | QPersistentModelIndex
_ROW_HEIGHT, _HEADING_GAP, _INDENT = 26, 12, 18
_MORE = Address("more")


class NavigatorLine(NamedTuple):
    node: NavigatorNode
    depth: int  # 0 is a section's heading
    is_open: bool


def visible_lines(
    nodes: Sequence[NavigatorNode], folds: dict[Address, bool], search: str, depth: int = 0
) -> Iterator[NavigatorLine]:
    """The rows that are not folded away. With a `search`, only those that match it and their parents."""
    for node in nodes:
        matches = depth > 0 and search.casefold() in node.label.casefold()
        if search and not matches:
            below = list(visible_lines(node.children, folds, search, depth + 1))
            if below:
                yield NavigatorLine(node, depth, True)
                yield from below
        else:
            is_open = folds.get(node.address, node.starts_open or (depth == 0 and node.address != _MORE))
            yield NavigatorLine(node, depth, is_open)
            if is_open:
                yield from visible_lines(node.children, folds, "", depth + 1)


class Navigator(QWidget):
    files_dropped = Signal(list, str)  # their paths, and the bucket under the pointer or ""
    search_ended = Signal()  # Enter chose a match

    def __init__(
        self, session: ProjectSession, features: list[Feature], find: Callable[[str], list[NavigatorNode]]
    ) -> None:
        """`find` gives the sections to add while a text is searched for."""
        super().__init__()
        self._memory, self._find = session.memory, find
        self._features = sorted(features, key=lambda feature: feature.SECTION_RANK)
        self._folds = dict(self._memory.recall("folds", list[tuple[Address, bool]], []))
        self._nodes: list[NavigatorNode] = []
        self._found: list[NavigatorNode] = []
        self.search = search_field("Search everything")
        self.search.setMinimumHeight(scaled(30))
        self._keys = label(native_keys("Ctrl+K"), "muted")
        self.search.setLayout(row(STRETCH, self._keys, margins=(0, 0, 9, 0)))
        self.search.textChanged.connect(self._show_keys)
        self.search.textChanged.connect(self._show_lines)
        self.search.returnPressed.connect(self._open_first_match)
        self.tree = NavigatorTree()
        self.tree.fold_wanted.connect(self._fold)
        layout = column(row(self.search, margins=(12, 11, 12, 0)), self.tree, spacing=9)
        styled(self, "surface").setLayout(layout)
        self.setMinimumWidth(200)
        self.setFocusProxy(self.tree)
        self.setAcceptDrops(True)
        for feature in features:
            feature.section_changed.connect(self._rebuild)
        self._rebuild()

    def focus_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def mark(self, address: Address | None) -> None:
        self.tree.rows.marked = address
        self.tree.viewport().update()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.search.clear()
        elif event.key() == Qt.Key.Key_Down:
            self.tree.setFocus()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._show_keys()

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        accept_files(event)

    def dropEvent(self, event: QDropEvent) -> None:
        line = self.tree.line_at(self.tree.viewport().mapFrom(self, event.position()).toPoint())
        self.files_dropped.emit(accept_files(event), line.node.bucket_id if line else "")

    def _rebuild(self) -> None:
        """Sections that have no rows take no room. They are listed under More, where each can be started."""
        sections = [section for feature in self._features if (section := feature.section())]
        unused = [
            NavigatorNode(
                Address("hint", each.address.kind), add.label.rstrip("…"), "plus", is_quiet=True, open=add.run
            )
            for each in sections
            if not each.children and (add := each.add)
        ]
        sections.append(NavigatorNode(_MORE, "More", tip="\n".join(each.label for each in unused), children=unused))
        self._nodes = [section for section in sections if section.children]
        self._show_lines()

    def _show_keys(self) -> None:
        """The shortcut stands in the empty field if the placeholder leaves room for it."""
        taken = self.search.fontMetrics().horizontalAdvance(self.search.placeholderText()) + 44
        self._keys.setVisible(not self.search.text() and taken + self._keys.sizeHint().width() < self.search.width())

    def _show_lines(self) -> None:
        text = self.search.text().strip()
        self._found = self._find(text) if text else []
        own = [node for node in self._nodes if not (text and node.address == _MORE)]
        lines = [*visible_lines(own, self._folds, text), *visible_lines(self._found, {}, "")]
        self.tree.show_lines(lines or [NavigatorLine(NavigatorNode(Address("search"), "Nothing found"), 0, False)])

    def _fold(self, address: Address, is_open: bool) -> None:
        self._folds[address] = is_open
        self._memory.keep("folds", list(self._folds.items()))
        self._show_lines()

    def _open_first_match(self) -> None:
        wanted = self.search.text().strip().casefold()
        named = (line.node for line in visible_lines(self._nodes, {}, wanted) if wanted in line.node.label.casefold())
        nodes = [
            *(node for node in named if node.address.kind != "hint"),
            *(hit for each in self._found for hit in each.children),
        ]
        if wanted and (open_it := next((node.open for node in nodes if node.open), None)):
            self.search.clear()
            open_it()
            if self.window().focusWidget() is self.search:
                self.search_ended.emit()


class NavigatorTree(QListView):
    fold_wanted = Signal(object, bool)  # a node's address, and whether to open it

    def __init__(self) -> None:
        super().__init__()
        self.rows = NavigatorModel()
        self.setModel(self.rows)
        self.setItemDelegate(NavigatorPainter(self.rows))
        self.setAccessibleName("Project")
        self.setMouseTracking(True)
        self.setDragEnabled(True)
        self.setVerticalScrollMode(QListView.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._pointer = QPoint()
        self.clicked.connect(self._clicked)
        styled(self, "bare")

    def show_lines(self, lines: list[NavigatorLine]) -> None:
        """Shows these rows, and keeps the focused row and the scroll position."""
        focused, scrolled = self._line(self.currentIndex()), self.verticalScrollBar().value()
        self.rows.show(lines)
        for at, line in enumerate(lines):
            if focused and line.node.address == focused.node.address:
                self.setCurrentIndex(self.rows.index(at))
        self.doItemsLayout()
        self.verticalScrollBar().setValue(scrolled)

    def line_at(self, point: QPoint) -> NavigatorLine | None:
        return self._line(self.indexAt(point))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        self._pointer = event.position().toPoint()
        super().mouseReleaseEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_mouse = event.reason() == QContextMenuEvent.Reason.Mouse
        index = self.indexAt(event.pos()) if by_mouse else self.currentIndex()
        if (line := self._line(index)) and (actions := line.node.menu()):
            pop_up(self, actions, event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        line = self._line(self.currentIndex())
        if line is None:
            super().keyPressEvent(event)
        elif event.key() in (Qt.Key.Key_Left, Qt.Key.Key_Right):
            self.fold_wanted.emit(line.node.address, event.key() == Qt.Key.Key_Right)
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._activate(line, on_icon=line.depth == 0)
        elif not run_shortcut(event, line.node.menu()):
            super().keyPressEvent(event)

    def _line(self, index: QModelIndex) -> NavigatorLine | None:
        return self.rows.lines[index.row()] if index.isValid() else None

    def _clicked(self, index: QModelIndex) -> None:
        if line := self._line(index):
            self._activate(line, icon_area(line, self.visualRect(index)).adjusted(-8, -6, 6, 6).contains(self._pointer))

    def _activate(self, line: NavigatorLine, on_icon: bool) -> None:
        node = line.node
        if line.depth == 0 and node.add and on_icon:
            node.add.run()
        elif node.children and node.address.kind != "search" and (on_icon or not node.open):
            self.fold_wanted.emit(node.address, not line.is_open)
        elif node.open:
            node.open()


def icon_area(line: NavigatorLine, row: QRect) -> QRect:
    """Where a row has its icon or its fold arrow; a heading has its +."""
    left = row.right() - 29 if line.depth == 0 else row.left() + 14 + (line.depth - 1) * _INDENT
    return QRect(left, row.bottom() - scaled(_ROW_HEIGHT) // 2 - 6, 15, 15)


class NavigatorModel(QAbstractListModel):
    def __init__(self) -> None:
        super().__init__()
        self.lines: list[NavigatorLine] = []
        self.marked: Address | None = None  # the page in front

    def show(self, lines: list[NavigatorLine]) -> None:
        self.beginResetModel()
        self.lines = lines
        self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return len(self.lines)

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        node = self.lines[index.row()].node
        if role == Qt.ItemDataRole.ToolTipRole:
            return plain_tip(node.tip or (node.add.label if node.add else ""))
        return node.label if role in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.AccessibleTextRole) else None

    def flags(self, index: Index) -> Qt.ItemFlag:
        drags = index.isValid() and self.lines[index.row()].node.table_id
        return super().flags(index) | (Qt.ItemFlag.ItemIsDragEnabled if drags else Qt.ItemFlag.NoItemFlags)

    def mimeTypes(self) -> list[str]:
        return [TABLES_MIME]

    def mimeData(self, indexes: Sequence[QModelIndex]) -> QMimeData:
        data = QMimeData()
        data.setData(TABLES_MIME, " ".join(self.lines[index.row()].node.table_id for index in indexes).encode())
        return data


class NavigatorPainter(QStyledItemDelegate):
    def __init__(self, model: NavigatorModel) -> None:
        super().__init__(model)
        self._model = model

    def sizeHint(self, option: QStyleOptionViewItem, index: Index) -> QSize:
        is_later_heading = index.row() > 0 and self._model.lines[index.row()].depth == 0
        return QSize(0, scaled(_ROW_HEIGHT) + _HEADING_GAP * is_later_heading)

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        line, state, whole = self._model.lines[index.row()], option.state, option.rect  # type: ignore[attr-defined,unused-ignore]
        node, glyph = line.node, icon_area(line, whole)
        area = whole.adjusted(6, whole.height() - scaled(_ROW_HEIGHT), -6, 0)
        is_active = state & (QStyle.StateFlag.State_MouseOver | QStyle.StateFlag.State_HasFocus)
        if line.depth > 0 and (node.address == self._model.marked or is_active):
            fill_rounded(painter, area, "accent_soft" if node.address == self._model.marked else "hover")
        if state & QStyle.StateFlag.State_HasFocus:
            draw_focus(painter, area)
        if line.depth == 0:
            used = draw_text(painter, area.adjusted(8, 0, -30, 0), node.label.upper(), font(11, 600), "muted")
            if node.children and node.address.kind != "search" and (is_active or not line.is_open):
                arrow = QRect(area.left() + used + 12, glyph.top() + 2, 11, 11)
                icon("caret-down" if line.is_open else "caret-right").paint(painter, arrow)
            if node.add:
                fill_rounded(painter, glyph.adjusted(-4, -4, 4, 4), "hover" if is_active else "surface")
                icon("plus").paint(painter, glyph)
            return
        shows_arrow = node.children and (not node.icon or is_active)
        if shows_arrow:
            icon("caret-down" if line.is_open else "caret-right").paint(painter, glyph.adjusted(1, 1, -1, -1))
        elif node.icon:
            icon(node.icon, node.icon_colour).paint(painter, glyph)
        text = QRect(glyph.right() + 8, area.top(), area.right() - glyph.right() - 17, area.height())
        detail_style = (font(11, 600), "accent") if node.is_badge else (font(11), "muted")
        label_width = QFontMetrics(font()).horizontalAdvance(node.label) + 8
        detail = text.adjusted(min(label_width, text.width() * 3 // 5), 0, 0, 0)
        used = draw_text(painter, detail, node.detail, *detail_style, align=Qt.AlignmentFlag.AlignRight)
        draw_text(painter, text.adjusted(0, 0, -used - 6, 0), node.label, font(), "muted" if node.is_quiet else "text")
