"""The canvas's graph: wrapped to fit, with dots to drag connections from, and taking drops of tables and steps."""

from collections.abc import Iterable
from itertools import pairwise

from PySide6.QtCore import QMimeData, QPoint, QPointF, QRect, QRectF, QSizeF, Qt, Signal
from PySide6.QtGui import (
    QContextMenuEvent,
    QDragEnterEvent,
    QDragLeaveEvent,
    QDragMoveEvent,
    QDropEvent,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPainterPath,
    QPaintEvent,
    QPen,
    QResizeEvent,
)

from tablemill.ui.components.graph.graph_view import GraphView
from tablemill.ui.components.graph.layout import LAYER
from tablemill.ui.components.graph.scene import GraphEdge, GraphNode, GraphScene, curve
from tablemill.ui.components.navigation import dragged_tables
from tablemill.ui.features.steps.catalog import STEP_MIME
from tablemill.ui.kit.painting import draw_text
from tablemill.ui.kit.theme import colour, font

_REACH = 12  # pixels around a dot
_MOST_LAYERS_IN_A_BAND = 12
_GAP = 36  # between bands
_APART = 6  # the edges to one node, so that a join's left table can be told from its right
_TURN = 16  # how far an edge runs out before it turns


class CanvasView(GraphView):
    connected = Signal(str, str, int)  # the source, the target and its port
    menu_wanted = Signal(object, QPoint)  # a node's key or None, and a global position
    removal_wanted = Signal(str)
    tables_dropped = Signal(list)
    step_dropped = Signal(str, object)  # its id, and the key of the node under it or None

    def __init__(self) -> None:
        super().__init__()
        self.sources: set[str] = set()  # the nodes that have a table to give
        self._graph: tuple[list[GraphNode], list[GraphEdge]] = ([], [])
        self._wire: tuple[str, QPointF] | None = None
        self.setAcceptDrops(True)
        self.setAccessibleName("Canvas of the transformation")

    def show_graph(self, nodes: list[GraphNode], edges: list[GraphEdge]) -> None:
        if (nodes, edges) != self._graph:
            self._graph = (nodes, edges)
            self._wrap()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._wrap()

    def _wrap(self) -> None:
        self.show_scene(WrappedScene(*self._graph, QSizeF(self.size())))

    def paint_node(self, painter: QPainter, node: GraphNode, box: QRectF) -> None:
        super().paint_node(painter, node, box)
        painter.setPen(QPen(colour("faint"), 1.3))
        painter.setBrush(colour("surface"))
        for port in range(node.ports):
            painter.drawEllipse(self.shown.inlet(node.key, port), 3.5, 3.5)
        if node.key in self.sources:
            painter.setPen(QPen(colour("accent"), 1.5))
            painter.drawEllipse(self.shown.outlet(node.key), 5, 5)

    def drawForeground(self, painter: QPainter, visible: QRect | QRectF) -> None:
        if self._wire and self._wire[0] in self.shown.nodes:
            painter.strokePath(curve(self.shown.outlet(self._wire[0]), self._wire[1]), QPen(colour("accent"), 2))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.shown.nodes:
            with QPainter(self.viewport()) as painter:
                hint = "Drag a table here from Storage, then a step from the right."
                draw_text(painter, self.rect(), hint, font(), "muted", Qt.AlignmentFlag.AlignHCenter)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point = event.position().toPoint()
        dots = {key: self.mapFromScene(self.shown.outlet(key)) for key in self.sources}
        near = (key for key, dot in dots.items() if (dot - point).manhattanLength() < _REACH)
        if event.button() == Qt.MouseButton.LeftButton and (source := next(near, None)):
            self._wire = (source, self.mapToScene(point))
        else:
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self._wire:
            self._wire = (self._wire[0], self.mapToScene(event.position().toPoint()))
            self.viewport().update()
        else:
            super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if not self._wire:
            super().mouseReleaseEvent(event)
            return
        (source, _), self._wire, point = self._wire, None, event.position().toPoint()
        self.viewport().update()
        target = self.node_at(point) or self.node_at(point + QPoint(_REACH, 0))
        if target and target != source:
            ports = range(max(1, self.shown.nodes[target].ports))
            y = self.mapToScene(point).y()
            self.connected.emit(source, target, min(ports, key=lambda p: abs(self.shown.inlet(target, p).y() - y)))
        else:
            self.menu_wanted.emit(source, event.globalPosition().toPoint())

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_mouse = event.reason() == QContextMenuEvent.Reason.Mouse
        self.menu_wanted.emit(self.node_at(event.pos()) if by_mouse else self.selected, event.globalPos())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Delete, Qt.Key.Key_Backspace) and self.selected:
            self.removal_wanted.emit(self.selected)
        else:
            super().keyPressEvent(event)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if dragged_tables(event.mimeData()) or _dragged_step(event.mimeData()):
            event.acceptProposedAction()

    def dragMoveEvent(self, event: QDragMoveEvent) -> None:
        event.acceptProposedAction()  # Qt would ask the items, which take no drops

    def dragLeaveEvent(self, event: QDragLeaveEvent) -> None:
        event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        if step := _dragged_step(event.mimeData()):
            self.step_dropped.emit(step, self.node_at(event.position().toPoint()))
        else:
            self.tables_dropped.emit(dragged_tables(event.mimeData()))
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()


def _dragged_step(data: QMimeData) -> str:
    return bytes(data.data(STEP_MIME).data()).decode()


class WrappedScene(GraphScene):
    def __init__(self, nodes: Iterable[GraphNode], edges: Iterable[GraphEdge], room: QSizeF) -> None:
        """Wraps the layers into bands like lines of text, at the length that can be drawn largest in `room`."""
        super().__init__(nodes, edges)
        left = min((box.left() for box in self.boxes.values()), default=0)
        layers = {key: round((box.left() - left) / LAYER) for key, box in self.boxes.items()}

        def zoom(length: int) -> float:
            height = sum(area.height() + _GAP for area in self._areas(layers, length).values())
            return min(1, room.width() / (length * LAYER), room.height() / max(1, height))

        longest = min(max(layers.values(), default=0) + 1, _MOST_LAYERS_IN_A_BAND)
        length = max(range(longest, 0, -1), key=zoom)
        bands, areas = {key: layer // length for key, layer in layers.items()}, self._areas(layers, length)
        shifts, top = {}, 0.0
        for band, area in sorted(areas.items()):
            shifts[band] = QPointF(-band * length * LAYER, top - area.top())
            top += area.height() + _GAP
        self.boxes = {key: box.translated(shifts[bands[key]]) for key, box in self.boxes.items()}
        for edge, path in self.paths.items():
            band = bands[edge.target]
            lane = areas[band].top() + shifts[band].y() - _GAP / 2
            self.paths[edge] = path.translated(shifts[band]) if bands[edge.source] == band else self._return(edge, lane)
        self.bounds = QRectF()
        for box in (*self.boxes.values(), *(path.boundingRect() for path in self.paths.values())):
            self.bounds = self.bounds.united(box)

    def _areas(self, layers: dict[str, int], length: int) -> dict[int, QRectF]:
        """The rectangle that each band covers before it is moved."""
        areas: dict[int, QRectF] = {}
        for key, layer in layers.items():
            areas[layer // length] = areas.get(layer // length, QRectF()).united(self.boxes[key])
        return areas

    def _return(self, edge: GraphEdge, lane: float) -> QPainterPath:
        """The path of an edge into a later band: down to the lane above that band, and back along it."""
        start, end = self.outlet(edge.source), self.inlet(edge.target, edge.port)
        apart = min(edge.port, 1) * _APART
        out, back, lane = start.x() + _TURN - apart, end.x() - _TURN - apart, lane - apart
        points = [start, QPointF(out, start.y()), QPointF(out, lane), QPointF(back, lane), QPointF(back, end.y()), end]
        path = QPainterPath(start)
        for corner, following in pairwise(points[1:]):
            path.lineTo(_towards(corner, path.currentPosition()))
            path.quadTo(corner, _towards(corner, following))
        path.lineTo(end)
        return path


def _towards(corner: QPointF, other: QPointF) -> QPointF:
    return corner + (other - corner) * (_TURN / 2 / max((other - corner).manhattanLength(), _TURN))
