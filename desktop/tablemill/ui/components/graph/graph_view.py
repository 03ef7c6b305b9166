"""The graph widget: zoom, pan, selection and keys.

A subclass adds to `paint_node` or `paint_over`, which draw in scene coordinates, and takes the mouse, key and drop
events that it wants before passing on the rest. `to_scene` and the `Scene` say what lies under the pointer.
"""

from collections.abc import Collection
from math import ceil

from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QToolTip, QWidget

from tablemill.ui.components.graph.scene import GraphEdge, GraphNode, GraphScene
from tablemill.ui.kit.actions import Action, run_shortcut
from tablemill.ui.kit.painting import draw_focus, draw_text, fill_rounded
from tablemill.ui.kit.theme import colour, font, icon
from tablemill.ui.kit.widgets import icon_button, panel, plain_tip, row

_STEP = 1.25
_ZOOMS = (0.005, 2.5)
_LEGIBLE = 0.35  # below this zoom, nodes are plain boxes
_READABLE = 0.62  # down to this zoom, a node's text keeps a size that can be read
_ROOMY = 0.85  # from this zoom, a node has room for its icon too
_MARGIN = 16  # pixels
_DIRECTIONS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, -1), Qt.Key.Key_Down: (0, 1)}


class GraphView(QWidget):
    selection_changed = Signal(object)  # a node's key, or None
    activated = Signal(str)  # by a double click or Enter

    def __init__(self) -> None:
        super().__init__()
        self.scene = GraphScene()
        self.selected: str | None = None
        self.zoom = 1.0
        self._origin = QPointF()  # where the scene's own origin is in the widget
        self._highlighted: Collection[str] = ()
        self._fits = True  # until the user zooms or pans, the view follows the graph and the size of the widget
        self._grip: QPointF | None = None
        self._has_panned = False
        self._tools = panel(
            row(
                icon_button("minus", "Zoom out", lambda: self.zoom_by(1 / _STEP)),
                icon_button("plus", "Zoom in", lambda: self.zoom_by(_STEP)),
                icon_button("corners-out", "Show the whole graph", self._show_whole),
                spacing=2,
                margins=(3, 3, 3, 3),
            ),
            "card",
        )
        self._tools.setParent(self)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAccessibleName("Graph")

    def show_scene(self, scene: GraphScene) -> None:
        """Shows another graph. It keeps the selection, and the zoom if the user chose it."""
        self.scene = scene
        if self.selected not in scene.nodes:
            self.select(None)
        if self._fits:
            self.fit()
        self.update()

    def select(self, key: str | None) -> None:
        if key != self.selected:
            self.selected = key
            self.setAccessibleDescription("" if key is None else self.scene.nodes[key].title)
            if key is not None and self.isVisible() and not self._is_in_view(key):
                self.reveal(key)
            self.update()
            self.selection_changed.emit(key)

    def highlight(self, keys: Collection[str]) -> None:
        """Fades every node but these. With no keys, nothing is faded."""
        self._highlighted = keys
        self.update()

    def fit(self, least_zoom: float = _READABLE) -> None:
        """Zooms to fit the graph. One that is still too large shows its beginning, or the selected node."""
        bounds, room = self.scene.bounds, QRectF(self.rect()).adjusted(_MARGIN, _MARGIN, -_MARGIN, -_MARGIN)
        needed = min(room.width() / max(1, bounds.width()), room.height() / max(1, bounds.height()))
        self.zoom = min(max(needed, least_zoom), 1.0)
        spare = room.size() - bounds.size() * self.zoom
        corner = room.topLeft() + QPointF(max(0, spare.width()), max(0, spare.height())) * 0.5
        self._move_to(corner - bounds.topLeft() * self.zoom)
        first = self.selected or min(self.scene.boxes, key=lambda key: self.scene.boxes[key].left(), default=None)
        if first is not None and not self._is_in_view(first):
            self.reveal(first)
        self._fits = True

    def reveal(self, key: str) -> None:
        """Brings a node into view, large enough to read."""
        box = self.scene.boxes[key]
        if self.zoom < _READABLE or not self._visible().contains(box):
            self.zoom = self.zoom if self.zoom >= _READABLE else _ROOMY
            self._move_to(QRectF(self.rect()).center() - box.center() * self.zoom)

    def zoom_by(self, factor: float, around: QPointF | None = None) -> None:
        around = QRectF(self.rect()).center() if around is None else around
        fixed = self.to_scene(around)
        self.zoom = min(max(self.zoom * factor, _ZOOMS[0]), _ZOOMS[1])
        self._move_to(around - fixed * self.zoom)

    def to_scene(self, point: QPointF) -> QPointF:
        return (point - self._origin) * (1 / self.zoom)

    def from_scene(self, point: QPointF) -> QPointF:
        return point * self.zoom + self._origin

    def node_at(self, point: QPointF) -> str | None:
        return self.scene.node_at(self.to_scene(point))

    def paint_node(self, painter: QPainter, node: GraphNode, box: QRectF) -> None:
        is_selected = node.key == self.selected
        painter.setPen(QPen(colour("accent" if is_selected else "border"), 2 if is_selected else 1))
        painter.setBrush(colour(node.fill))
        painter.drawRoundedRect(box, 8, 8)
        has_icon = bool(node.icon) and self.zoom >= _ROOMY
        text = box.toRect().adjusted(36 if has_icon else 9, 4, -6, -4)
        if has_icon:
            icon(node.icon, node.token).paint(painter, int(box.left()) + 10, int(box.center().y()) - 9, 18, 18)
        if node.state:
            fill_rounded(painter, QRectF(box.right() - 15, box.top() + 11, 8, 8), node.state, 4)
        zoom = max(self.zoom, _READABLE)
        title = text.adjusted(0, 0, -10 if node.state else 0, -18 if node.detail else 0)
        draw_text(painter, title, node.title, font(max(13, ceil(11 / zoom)), 500), "text")
        draw_text(painter, text.adjusted(0, 20, 0, 0), node.detail, font(max(11, round(10 / zoom))), "muted")

    def paint_edge(self, painter: QPainter, edge: GraphEdge) -> None:
        ink = colour("accent" if self.selected in (edge.source, edge.target) else "faint")
        path = self.scene.paths[edge]
        if self.zoom < _LEGIBLE:
            painter.strokePath(path, QPen(ink, 0))
            return
        painter.strokePath(path, QPen(ink, 1.3, Qt.PenStyle.DashLine if edge.dashed else Qt.PenStyle.SolidLine))
        tip = path.currentPosition()
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(ink)
        painter.drawPolygon([tip, tip + QPointF(-7, -3.5), tip + QPointF(-7, 3.5)])

    def paint_over(self, painter: QPainter) -> None:
        """A subclass draws on top of the graph here."""

    def paintEvent(self, event: QPaintEvent) -> None:
        visible = self._visible()
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), colour("canvas"))
            painter.setRenderHint(QPainter.RenderHint.Antialiasing, self.zoom >= _LEGIBLE / 3)
            painter.translate(self._origin)
            painter.scale(self.zoom, self.zoom)
            for edge, path in self.scene.paths.items():
                if path.controlPointRect().adjusted(0, -4, 0, 4).intersects(visible):
                    painter.setOpacity(min(self._opacity(edge.source), self._opacity(edge.target)))
                    self.paint_edge(painter, edge)
            for key, box in self.scene.boxes.items():
                if box.intersects(visible):
                    node = self.scene.nodes[key]
                    painter.setOpacity(self._opacity(key))
                    if self.zoom >= _LEGIBLE:
                        self.paint_node(painter, node, box)
                    else:
                        painter.fillRect(box, colour("accent" if key == self.selected else node.state or "faint"))
            painter.setOpacity(1)
            self.paint_over(painter)
            if self.hasFocus():
                painter.resetTransform()
                draw_focus(painter, self.rect(), radius=0)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._tools.adjustSize()
        self._tools.move(self.width() - self._tools.width() - 12, self.height() - self._tools.height() - 12)
        if self._fits:
            self.fit()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        key = self.node_at(event.position())
        self._grip = None if event.button() == Qt.MouseButton.RightButton else event.position()
        self._has_panned = False
        if key is not None:
            self.select(key)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._grip is not None and (self._has_panned or (event.position() - self._grip).manhattanLength() > 3):
            self._move_to(self._origin + event.position() - self._grip)
            self._grip, self._has_panned = event.position(), True

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self._grip is not None and not self._has_panned and self.node_at(event.position()) is None:
            self.select(None)
        self._grip = None

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        if (key := self.node_at(event.position())) is not None:
            self.select(key)
            self.activated.emit(key)

    def wheelEvent(self, event: QWheelEvent) -> None:
        """A wheel zooms. Two fingers on a touchpad pan, and zoom with Ctrl."""
        if event.phase() == Qt.ScrollPhase.NoScrollPhase or event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            self.zoom_by(_STEP ** (event.angleDelta().y() / 120), event.position())
        else:
            self._move_to(self._origin + QPointF(event.pixelDelta()))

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
            super().keyPressEvent(event)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and (key := self.node_at(QPointF(event.pos()))) is not None:
            node = self.scene.nodes[key]
            QToolTip.showText(event.globalPos(), plain_tip(node.tip or node.title), self)
            return True
        return super().event(event)

    def _show_whole(self) -> None:
        self.fit(least_zoom=_ZOOMS[0])
        self._fits = self.zoom >= _READABLE

    def _selection(self) -> bool:
        return self.selected is not None

    def _step(self, right: int, down: int) -> None:
        first = next(iter(self.scene.nodes), None)
        key = first if self.selected is None else self.scene.neighbour(self.selected, right, down)
        if key is not None:
            self.select(key)
            self.reveal(key)

    def _opacity(self, key: str) -> float:
        return 0.45 if self._highlighted and key not in self._highlighted else 1

    def _is_in_view(self, key: str) -> bool:
        return self._visible().intersects(self.scene.boxes[key])

    def _visible(self) -> QRectF:
        return QRectF(self.to_scene(QPointF()), self.to_scene(QPointF(self.width(), self.height())))

    def _move_to(self, origin: QPointF) -> None:
        self._origin, self._fits = origin, False
        self.update()
