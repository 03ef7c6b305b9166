"""A graph's nodes and edges with their geometry. A scene holds no widget, so it can be built off the UI thread."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import QPointF, QRectF
from PySide6.QtGui import QPainterPath

from tablemill.ui.components.graph.layout import HEIGHT, WIDTH, lay_out


@dataclass(frozen=True)
class GraphNode:
    key: str
    title: str
    detail: str = ""  # the second line
    icon: str = ""
    token: str = "muted"  # of the icon
    fill: str = "surface"
    state: str = ""  # the colour of a dot beside the title; none when empty
    tip: str = ""
    ports: int = 1  # how many places on its left side edges can arrive at


@dataclass(frozen=True)
class GraphEdge:
    source: str
    target: str
    port: int = 0  # of the target, from the top
    dashed: bool = False


def curve(start: QPointF, end: QPointF, passes: Sequence[QPointF] = ()) -> QPainterPath:
    """The path of an edge. It is horizontal at both ends, and within each layer that it `passes`."""
    path = QPainterPath(start)
    for point in (*passes, end):
        at = path.currentPosition()
        pull = QPointF(max(abs(point.x() - at.x()) / 2, 24) if point.x() > at.x() else 110, 0)
        dip = QPointF(0, 0 if point.x() > at.x() else HEIGHT * 1.5)  # a way back goes around the nodes
        path.cubicTo(at + pull + dip, point - pull + dip, point)
        if point is not end:
            path.lineTo(point + QPointF(WIDTH, 0))
    return path


class GraphScene:
    def __init__(self, nodes: Iterable[GraphNode] = (), edges: Iterable[GraphEdge] = ()) -> None:
        """Edges that name a missing node are dropped."""
        self.nodes = {node.key: node for node in nodes}
        self.edges = [edge for edge in dict.fromkeys(edges) if edge.source in self.nodes and edge.target in self.nodes]
        layout = lay_out(self.nodes, ((edge.source, edge.target) for edge in self.edges))
        self.boxes = {key: QRectF(x, y - HEIGHT / 2, WIDTH, HEIGHT) for key, (x, y) in layout.places.items()}
        self.paths: dict[GraphEdge, QPainterPath] = {}
        self.bounds = QRectF()
        self._sources, self._targets = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
        for edge in self.edges:
            self._sources[edge.target].append(edge.source)
            self._targets[edge.source].append(edge.target)
            passes = [QPointF(*point) for point in layout.routes.get((edge.source, edge.target), ())]
            self.paths[edge] = curve(self.outlet(edge.source), self.inlet(edge.target, edge.port), passes)
        for box in (*self.boxes.values(), *(path.boundingRect() for path in self.paths.values())):
            self.bounds = self.bounds.united(box)

    def inlet(self, key: str, port: int = 0) -> QPointF:
        box = self.boxes[key]
        return QPointF(box.left(), box.top() + HEIGHT * (port + 1) / (max(self.nodes[key].ports, port + 1) + 1))

    def outlet(self, key: str) -> QPointF:
        return QPointF(self.boxes[key].right(), self.boxes[key].center().y())

    def in_words(self, key: str) -> str:
        """A node with its edges, for a screen reader."""
        node = self.nodes[key]
        sides = {"From": self._sources[key], "To": self._targets[key]}
        edges = (f"{word} {', '.join(self.nodes[each].title for each in keys)}" for word, keys in sides.items() if keys)
        tip = (line for line in node.tip.splitlines() if line != node.title and line not in node.detail)
        return ". ".join(part.removesuffix(".") for part in (node.title, node.detail, *tip, *edges) if part)

    def neighbour(self, key: str, right: int, down: int) -> str | None:
        """The nearest node in a direction. Sideways, one that an edge leads to comes first."""
        linked = {*self._sources[key], *self._targets[key]}
        centre = self.boxes[key].center()
        offsets = {other: box.center() - centre for other, box in self.boxes.items()}
        ahead = [
            (not (right and other in linked), abs(way.x()) * (3 if down else 1) + abs(way.y()), other)
            for other, way in offsets.items()
            if way.x() * right + way.y() * down > 1
        ]
        return min(ahead)[2] if ahead else None
