"""The graph widget. Qt's graphics view pans, zooms, finds what is under the pointer and shows tooltips.

A subclass adds to `paint_node` or `drawForeground`, which draw in scene coordinates, and takes the mouse, key and drop
events that it wants before passing on the rest.
"""

from collections.abc import Collection
from math import ceil

from PySide6.QtCore import QPoint, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPen, QResizeEvent, QTransform, QWheelEvent
from PySide6.QtWidgets import QGraphicsRectItem, QGraphicsScene, QGraphicsView

from tablemill.ui.components.graph.node_list import NodeList
from tablemill.ui.components.graph.scene import GraphEdge, GraphNode, GraphScene
from tablemill.ui.kit.actions import Action, run_shortcut
from tablemill.ui.kit.painting import draw_text, fill_rounded
from tablemill.ui.kit.screen_readers import Accessible, Role, describe
from tablemill.ui.kit.theme import colour, font, icon
from tablemill.ui.kit.widgets import icon_button, panel, plain_tip, row, styled

_STEP = 1.25
_ZOOMS = (0.005, 2.5)
_LEGIBLE = 0.35  # below this zoom, nodes are plain boxes
_READABLE = 0.62  # down to this zoom, a node's text keeps a size that can be read
_ROOMY = 0.85  # from this zoom, a node has room for its icon too
_MARGIN = 16  # pixels
_LIST_WIDTH = 240
_DIRECTIONS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, -1), Qt.Key.Key_Down: (0, 1)}
_ROOM_TO_PAN = 1_000_000  # around the graph
_KEY = 0  # of an item's data
_Anchor = QGraphicsView.ViewportAnchor


class GraphView(Accessible, QGraphicsView):
    """A node's item only marks its place. All nodes are painted in one pass, to save a call to Python for each."""

    accessible_role = Role.Grouping
    selection_changed = Signal(object)  # a node's key, or None
    activated = Signal(str)  # by a double click or Enter

    def __init__(self) -> None:
        super().__init__()
        self.shown = GraphScene()
        self.selected: str | None = None
        self._highlighted: Collection[str] = ()
        self._fits = True  # until the user zooms or pans, the view follows the graph and the size of the widget
        self._pressed_at = QPoint()
        self.setScene(QGraphicsScene(self))
        self.setDragMode(QGraphicsView.DragMode.ScrollHandDrag)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.FullViewportUpdate)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setRenderHint(QPainter.RenderHint.Antialiasing)
        self.setAcceptDrops(False)
        self.viewport().setMouseTracking(True)  # so that the wheel zooms around the pointer
        styled(self, "graph").setAccessibleName("Graph")
        self.node_list = NodeList(self)
        self.node_list.chosen.connect(self._visit)
        lister = icon_button("list-bullets", "List the nodes", self._toggle_list)
        lister.setCheckable(True)
        self._tools = panel(
            row(
                lister,
                icon_button("minus", "Zoom out", lambda: self.zoom_by(1 / _STEP)),
                icon_button("plus", "Zoom in", lambda: self.zoom_by(_STEP)),
                icon_button("corners-out", "Show the whole graph", self._show_whole),
                spacing=2,
                margins=(3, 3, 3, 3),
            ),
            "card",
        )
        self._tools.setParent(self)

    @property
    def zoom(self) -> float:
        return self.transform().m11()

    def show_scene(self, shown: GraphScene) -> None:
        """Shows another graph. It keeps the selection, and the zoom if the user chose it."""
        self.shown, items = shown, self.scene()
        items.clear()
        for key, box in shown.boxes.items():
            item = items.addRect(box)
            item.setFlag(QGraphicsRectItem.GraphicsItemFlag.ItemHasNoContents)
            item.setData(_KEY, key)
            item.setToolTip(plain_tip(shown.nodes[key].tip or shown.nodes[key].title))
        self.setSceneRect(shown.bounds.adjusted(-_ROOM_TO_PAN, -_ROOM_TO_PAN, _ROOM_TO_PAN, _ROOM_TO_PAN))
        if self.selected not in shown.nodes:
            self.select(None)
        if self._fits:
            self.fit()
        self._show_selection()

    def select(self, key: str | None) -> None:
        if key != self.selected:
            self.selected = key
            if key is not None and self.isVisible() and not self._is_in_view(key):
                self.reveal(key)
            self._show_selection()
            self.selection_changed.emit(key)

    def highlight(self, keys: Collection[str]) -> None:
        """Fades every node but these. With no keys, nothing is faded."""
        self._highlighted = keys
        self.viewport().update()

    def fit(self, least_zoom: float = _READABLE) -> None:
        """Zooms to fit the graph. One that is still too large shows its beginning, or the selected node."""
        bounds, room = self.shown.bounds, self.viewport().rect().adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)
        needed = min(room.width() / max(1, bounds.width()), room.height() / max(1, bounds.height()))
        self._set_zoom(min(max(needed, least_zoom), 1.0))
        in_view = bounds.size().boundedTo(room.size().toSizeF() * (1 / self.zoom))
        self.centerOn(QRectF(bounds.topLeft(), in_view).center())
        first = self.selected or min(self.shown.boxes, key=lambda key: self.shown.boxes[key].left(), default=None)
        if first is not None and not self._is_in_view(first):
            self.reveal(first)
        self._fits = True

    def reveal(self, key: str) -> None:
        """Brings a node into view, large enough to read."""
        box = self.shown.boxes[key]
        if self.zoom < _READABLE or not self._visible().contains(box):
            self._set_zoom(self.zoom if self.zoom >= _READABLE else _ROOMY)
            self.centerOn(box.center())

    def zoom_by(self, factor: float, anchor: QGraphicsView.ViewportAnchor = _Anchor.AnchorViewCenter) -> None:
        self._set_zoom(min(max(self.zoom * factor, _ZOOMS[0]), _ZOOMS[1]), anchor)

    def node_at(self, point: QPoint) -> str | None:
        item = self.itemAt(point)
        return item.data(_KEY) if item else None

    def paint_node(self, painter: QPainter, node: GraphNode, box: QRectF) -> None:
        is_selected = node.key == self.selected
        painter.setPen(QPen(colour("accent" if is_selected else "border"), 2 if is_selected else 1))
        painter.setBrush(colour(node.fill))
        painter.drawRoundedRect(box, 8, 8)
        has_icon = bool(node.icon) and self.zoom >= _ROOMY
        text = box.toRect().adjusted(36 if has_icon else 9, 4, -6, -4)
        if has_icon:
            glyph = icon(node.icon, node.token, painter.opacity())
            glyph.paint(painter, int(box.left()) + 10, int(box.center().y()) - 9, 18, 18)
        if node.state:
            fill_rounded(painter, QRectF(box.right() - 15, box.top() + 11, 8, 8), node.state, 4)
        zoom = max(self.zoom, _READABLE)
        title = text.adjusted(0, 0, -10 if node.state else 0, -18 if node.detail else 0)
        draw_text(painter, title, node.title, font(max(13, ceil(11 / zoom)), 500, grows=False), "text")
        draw_text(
            painter, text.adjusted(0, 20, 0, 0), node.detail, font(max(11, round(10 / zoom)), grows=False), "muted"
        )

    def paint_edge(self, painter: QPainter, edge: GraphEdge) -> None:
        ink = colour("accent" if self.selected in (edge.source, edge.target) else "faint")
        path = self.shown.paths[edge]
        if self.zoom < _LEGIBLE:
            painter.strokePath(path, QPen(ink, 0))
            return
        painter.strokePath(path, QPen(ink, 1.3, Qt.PenStyle.DashLine if edge.dashed else Qt.PenStyle.SolidLine))
        tip = path.currentPosition()
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(ink)
        painter.drawPolygon([tip, tip + QPointF(-7, -3.5), tip + QPointF(-7, 3.5)])

    def drawBackground(self, painter: QPainter, visible: QRect | QRectF) -> None:
        painter.fillRect(visible, colour("canvas"))
        painter.setRenderHint(QPainter.RenderHint.Antialiasing, self.zoom >= _LEGIBLE / 3)
        for edge, path in self.shown.paths.items():
            if path.controlPointRect().adjusted(0, -4, 0, 4).intersects(visible):
                painter.setOpacity(min(self._opacity(edge.source), self._opacity(edge.target)))
                self.paint_edge(painter, edge)
        is_legible = self.zoom >= _LEGIBLE
        for key, box in self.shown.boxes.items():
            if box.intersects(visible):
                node = self.shown.nodes[key]
                painter.setOpacity(self._opacity(key))
                if is_legible:
                    self.paint_node(painter, node, box)
                else:
                    painter.fillRect(box, colour("accent" if key == self.selected else node.state or "faint"))
        painter.setOpacity(1)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._tools.adjustSize()
        self._tools.move(self.width() - self._tools.width() - 12, self.height() - self._tools.height() - 12)
        self.node_list.setGeometry(self.width() - _LIST_WIDTH - 12, 12, _LIST_WIDTH, self._tools.y() - 18)
        if self._fits:
            self.fit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = event.position().toPoint()
        if (key := self.node_at(self._pressed_at)) is not None:
            self.select(key)
        super().mousePressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if (event.position().toPoint() - self._pressed_at).manhattanLength() > 3:
            self._fits = False
        elif event.button() == Qt.MouseButton.LeftButton and self.node_at(self._pressed_at) is None:
            self.select(None)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._pressed_at = event.position().toPoint()
        if (key := self.node_at(self._pressed_at)) is not None:
            self.select(key)
            self.activated.emit(key)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """A wheel zooms. Two fingers on a touchpad pan, and zoom with Ctrl."""
        if event.phase() == Qt.ScrollPhase.NoScrollPhase or event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom_by(_STEP ** (event.angleDelta().y() / 120), _Anchor.AnchorUnderMouse)
        else:  # Qt would move along only one axis at a time
            across, down, way = self.horizontalScrollBar(), self.verticalScrollBar(), event.pixelDelta()
            across.setValue(across.value() - way.x())
            down.setValue(down.value() - way.y())
            self._fits = False

    def keyPressEvent(self, event: QKeyEvent) -> None:
        shortcuts = [
            Action("Open", lambda: self.activated.emit(self.selected), ("Return", "Enter"), enabled=self._selection),
            Action("Select nothing", lambda: self.select(None), ("Esc",), enabled=self._selection),
            Action("Zoom in", lambda: self.zoom_by(_STEP), ("+", "Shift++", "=", "Num++")),
            Action("Zoom out", lambda: self.zoom_by(1 / _STEP), ("-", "Num+-")),
            Action("Show the whole graph", self._show_whole, ("0",)),
        ]
        if direction := _DIRECTIONS.get(Qt.Key(event.key())):
            self._step(*direction)
        elif not run_shortcut(event, shortcuts):
            event.ignore()

    def _show_selection(self) -> None:
        describe(self, self.accessibleName(), self.shown.in_words(self.selected) if self.selected else "")
        self.node_list.show_nodes(self.shown, self.selected)
        self.viewport().update()

    def _toggle_list(self) -> None:
        self.node_list.setVisible(self.node_list.isHidden())
        self._show_selection()
        if self.node_list.isVisible():
            self.node_list.setFocus()

    def _show_whole(self) -> None:
        self.fit(least_zoom=_ZOOMS[0])
        self._fits = self.zoom >= _READABLE

    def _selection(self) -> bool:
        return self.selected is not None

    def _step(self, right: int, down: int) -> None:
        first = next(iter(self.shown.nodes), None)
        key = first if self.selected is None else self.shown.neighbour(self.selected, right, down)
        if key is not None:
            self._visit(key)

    def _visit(self, key: str) -> None:
        self.select(key)
        if key in self.shown.nodes:
            self.reveal(key)

    def _opacity(self, key: str) -> float:
        return 0.45 if self._highlighted and key not in self._highlighted else 1

    def _is_in_view(self, key: str) -> bool:
        return self._visible().intersects(self.shown.boxes[key])

    def _visible(self) -> QRectF:
        return self.mapToScene(self.viewport().rect()).boundingRect()

    def _set_zoom(self, zoom: float, anchor: QGraphicsView.ViewportAnchor = _Anchor.NoAnchor) -> None:
        self.setTransformationAnchor(anchor)
        self.setTransform(QTransform.fromScale(zoom, zoom))
        self.setTransformationAnchor(_Anchor.NoAnchor)  # Qt would apply it again when the view is shown
        self._fits = False
