"""Panels that fold away to leave their room to the page: one at its side, and one with tabs below it."""

from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from tablemill.ui.kit.theme import icon, scaled
from tablemill.ui.kit.widgets import (
    STRETCH,
    WrappingRow,
    column,
    configured,
    icon_button,
    panel,
    plain_tip,
    row,
    rule,
    styled,
)

_ANY_HEIGHT = 2**24 - 1  # Qt's value for no maximum


class FoldingPanel(QWidget):
    """It folds and unfolds by its handle, and by itself when it becomes empty or gets something to show."""

    NAME = ""  # of its command in the View menu
    _ARROWS = ("", "")  # on the handle, while it is folded and while it is open

    can_fold = True

    def __init__(self) -> None:
        super().__init__()
        self.is_open = True
        self._handle = icon_button(self._ARROWS[True], "", self.toggle)

    def toggle(self) -> None:
        self.set_open(not self.is_open)

    def set_open(self, is_open: bool) -> None:
        self.is_open, name = is_open, f"{'Fold' if is_open else 'Show'} the {self.NAME.lower()}"
        configured(self._handle, icon=icon(self._ARROWS[is_open]), accessibleName=name, toolTip=plain_tip(name))
        if not is_open and self.isAncestorOf(self.window().focusWidget()):
            self._handle.setFocus()
        self._show_parts()

    def _show_parts(self) -> None:
        raise NotImplementedError


class SidePanel(FoldingPanel):
    NAME = "Side panel"
    _ARROWS = ("caret-left", "caret-right")

    def __init__(self, content: QWidget, width: int = 290, while_folded: QWidget | None = None) -> None:
        super().__init__()
        self._content, self._while_folded = content, while_folded or QWidget()
        self._has_content = True
        content.setFixedWidth(scaled(width))
        self._handle.setStyleSheet("QToolButton { padding: 6px 0; }")  # it stands in the gap beside the content
        self.setLayout(row(column(4, self._handle, STRETCH), content, self._while_folded, spacing=0))
        self.set_open(True)

    def follow(self, has_content: bool) -> None:
        """Only a change counts, so that what the user chose lasts until then."""
        if has_content != self._has_content:
            self._has_content = has_content
            self.set_open(has_content)

    def _show_parts(self) -> None:
        self._content.setVisible(self.is_open)
        self._while_folded.setVisible(not self.is_open)


class TabbedPanel(FoldingPanel):
    """Each pane may bring tools, which stand to the right of the tabs while it is shown. Folded, only the tabs stay."""

    NAME = "Bottom panel"
    _ARROWS = ("caret-up", "caret-down")

    def __init__(self, can_fold: bool = True) -> None:
        super().__init__()
        self.can_fold = can_fold
        self.tabs = styled(configured(QTabBar(), accessibleName="Panes", expanding=False), "panel")
        self.tabs.setUsesScrollButtons(False)
        self._panes = QStackedWidget()
        self._tools: list[QWidget] = []
        self._filled: set[QWidget] = set()
        self._tool_row = row()
        tools = row(STRETCH, self._tool_row, self._handle)
        top = row(WrappingRow(row(self.tabs, STRETCH), tools, spacing=0, text_room=0), margins=(10, 0, 12, 0))
        self.tabs.currentChanged.connect(lambda: self._show_parts())
        self.tabs.tabBarClicked.connect(lambda: self.set_open(True))
        styled(self, "surface").setLayout(column(top, rule(), self._panes, spacing=0, grow=self._panes))
        self._handle.setVisible(can_fold)
        self.set_open(True)

    @property
    def pane(self) -> QWidget:
        """The one whose tab is chosen, even while the panel is folded."""
        pane = self._panes.currentWidget()
        assert pane
        return pane

    def add(self, name: str, pane: QWidget, tools: QWidget | None = None) -> None:
        self._tools.append(panel(row(*filter(None, [tools]))))
        self._tool_row.addWidget(self._tools[-1])
        self._panes.addWidget(pane)
        self.tabs.addTab(name)
        self._show_parts()

    def show_pane(self, pane: QWidget) -> None:
        self.tabs.setCurrentIndex(self._panes.indexOf(pane))
        self.set_open(True)

    def follow(self, pane: QWidget, has_content: bool) -> None:
        """Folds when the chosen pane has become empty, and unfolds when it has got something to show."""
        if has_content != (pane in self._filled):
            self._filled ^= {pane}
            if pane is self.pane:
                self.set_open(has_content)

    def offer(self, pane: QWidget, is_offered: bool) -> None:
        self.tabs.setTabVisible(self._panes.indexOf(pane), is_offered)

    def rename(self, pane: QWidget, name: str) -> None:
        self.tabs.setTabText(self._panes.indexOf(pane), name)

    def _show_parts(self) -> None:
        index = self.tabs.currentIndex()
        self._panes.setCurrentIndex(index)
        self._panes.setVisible(self.is_open)
        for at, tools in enumerate(self._tools):
            tools.setVisible(self.is_open and at == index)
        self.tabs.ensurePolished()
        self.setMaximumHeight(_ANY_HEIGHT if self.is_open else self.tabs.sizeHint().height() + 1)
