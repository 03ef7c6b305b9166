"""A graph's nodes as a list, for screen readers and for finding one by typing its name."""

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QWidget

from tablemill.ui.components.graph.scene import GraphScene
from tablemill.ui.kit.theme import icon


class NodeList(QListWidget):
    """The keys that it has no use for, such as Enter and Del, go to the graph that holds it."""

    chosen = Signal(str)

    def __init__(self, graph: QWidget) -> None:
        super().__init__(graph)
        self._listed = GraphScene()
        self._keys: list[str] = []
        self.setAccessibleName("Nodes")
        self.setIconSize(QSize(16, 16))
        self.setUniformItemSizes(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.itemSelectionChanged.connect(self._choose)
        self.hide()

    def show_nodes(self, shown: GraphScene, selected: str | None) -> None:
        """It is filled only while it is shown."""
        if self.isHidden():
            return
        with QSignalBlocker(self):
            if shown is not self._listed:
                self._listed, self._keys = shown, list(shown.nodes)
                self.clear()
                for key, node in shown.nodes.items():
                    item = QListWidgetItem(icon(node.icon or "square", node.token), node.title, self)
                    item.setData(Qt.ItemDataRole.AccessibleTextRole, shown.in_words(key))
            self.setCurrentRow(self._keys.index(selected) if selected else -1)

    def _choose(self) -> None:
        for index in self.selectedIndexes():
            self.chosen.emit(self._keys[index.row()])
