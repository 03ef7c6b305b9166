"""Two ways to pick one of a few panes: a segmented control, and a row of tabs."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QButtonGroup, QFrame, QStackedWidget, QTabBar, QWidget

from tablemill.ui.kit.widgets import STRETCH, button, column, configured, panel, row, rule, styled


class SegmentedControl(QFrame):
    chosen = Signal(int)

    def __init__(self, *names: str) -> None:
        super().__init__()
        self._group = QButtonGroup(self)
        for index, name in enumerate(names):
            segment = button(name, lambda: None, "segment")
            segment.setCheckable(True)
            self._group.addButton(segment, index)
        self._group.idToggled.connect(lambda index, on: self.chosen.emit(index) if on else None)
        styled(self, "card").setLayout(row(*self._group.buttons(), spacing=0, margins=(2, 2, 2, 2)))

    def offer(self, index: int, is_offered: bool) -> None:
        segment = self._group.button(index)
        segment.setVisible(is_offered)
        if segment.isChecked() and not is_offered:
            self.choose(0)

    def choose(self, index: int) -> None:
        self._group.button(index).setChecked(True)


class TabbedPanel(QWidget):
    """Each pane may bring tools, which stand to the right of the tabs while it is shown."""

    def __init__(self) -> None:
        super().__init__()
        self.tabs = styled(configured(QTabBar(), accessibleName="Panes"), "panel")
        self.tabs.setExpanding(False)
        self.tabs.setUsesScrollButtons(False)
        self._panes = QStackedWidget()
        self._tools: list[QWidget] = []
        self._top = row(self.tabs, STRETCH, margins=(10, 0, 12, 0))
        self.tabs.currentChanged.connect(self._switch)
        styled(self, "surface").setLayout(column(self._top, rule(), self._panes, spacing=0, grow=self._panes))

    def add(self, name: str, pane: QWidget, tools: QWidget | None = None) -> None:
        self._tools.append(panel(row(*filter(None, [tools]))))
        self._top.addWidget(self._tools[-1])
        self._panes.addWidget(pane)
        self.tabs.addTab(name)
        self._switch(self.tabs.currentIndex())

    def show_pane(self, pane: QWidget) -> None:
        self.tabs.setCurrentIndex(self._panes.indexOf(pane))

    def offer(self, pane: QWidget, is_offered: bool) -> None:
        self.tabs.setTabVisible(self._panes.indexOf(pane), is_offered)

    def rename(self, pane: QWidget, name: str) -> None:
        self.tabs.setTabText(self._panes.indexOf(pane), name)

    def _switch(self, index: int) -> None:
        self._panes.setCurrentIndex(index)
        for at, tools in enumerate(self._tools):
            tools.setVisible(at == index)
