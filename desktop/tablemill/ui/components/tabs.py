"""The open tabs, and the base class of the page that each one holds."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import starmap

from PySide6.QtCore import QPoint, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QMouseEvent
from PySide6.QtWidgets import QStackedWidget, QTabBar, QWidget

from tablemill.ui.components.session import Address, ProjectSession
from tablemill.ui.kit.actions import Action, pop_up
from tablemill.ui.kit.screen_readers import Accessible, Role
from tablemill.ui.kit.theme import scaled
from tablemill.ui.kit.widgets import (
    STRETCH,
    Item,
    column,
    configured,
    icon_button,
    label,
    literal,
    panel,
    row,
    rule,
    scrolling,
    styled,
)

_LONGEST_TITLE = 36


class Page(Accessible, QWidget):
    """What a tab holds. Its window title is the title of the tab."""

    accessible_role = Role.Grouping
    gone = Signal()  # what it showed no longer exists

    def __init__(self) -> None:
        super().__init__()
        styled(self, "canvas")

    def commands(self) -> list[Action]:
        """While the page is in front, each of these replaces the menu bar's entry with the same label."""
        return []

    def take_focus(self) -> None:
        """Focuses the widget where work on the page begins."""
        self.setFocus()

    def lay_out(self, title: str, *beside_title: Item, body: QWidget) -> None:
        self.setWindowTitle(title)
        header = row(label(title, "title"), *beside_title, spacing=14, margins=(21, 12, 20, 12))
        header.addStrut(scaled(32))
        self.setLayout(column(header, rule(), body, spacing=0, grow=body))


class PageBar(QTabBar):
    close_wanted = Signal(int)  # by a middle click
    menu_wanted = Signal(int, QPoint)

    def __init__(self) -> None:
        super().__init__()
        configured(styled(self, "pages"), movable=True, expanding=False, accessibleName="Open pages")
        self.setUsesScrollButtons(True)  # macOS would rather cut every title down to a few letters
        self.setElideMode(Qt.TextElideMode.ElideNone)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.MiddleButton and (index := self.tabAt(event.position().toPoint())) >= 0:
            self.close_wanted.emit(index)
        else:
            super().mouseReleaseEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        by_mouse = event.reason() == QContextMenuEvent.Reason.Mouse
        if (index := self.tabAt(event.pos()) if by_mouse else self.currentIndex()) >= 0:
            self.menu_wanted.emit(index, event.globalPos())


class PageStack(QStackedWidget):
    """It needs the room of the page in front, where Qt's needs that of the largest."""

    def minimumSizeHint(self) -> QSize:
        return page.minimumSizeHint() if (page := self.currentWidget()) else QSize()

    def heightForWidth(self, width: int) -> int:
        return self.minimumSizeHint().height()  # or a scroll area would give the page the height that it prefers


class Tabs(QWidget):
    current_changed = Signal(object)  # an Address, or None

    def __init__(self, session: ProjectSession) -> None:
        super().__init__()
        self._session = session
        self._makers: dict[str, Callable[[str], Page]] = {}
        self._pages: dict[Address, Page] = {}  # a tab's page is made when it is first shown
        self._order: list[Address] = []
        self._restored: set[Address] = set()  # tabs of last time that have no page yet
        self.bar = PageBar()
        self.bar.close_wanted.connect(lambda index: self.close_page(self._order[index]))
        self.bar.menu_wanted.connect(self._show_menu)
        self.bar.currentChanged.connect(self._switch)
        self.bar.tabMoved.connect(self._moved)
        self._stack = PageStack()
        self._list = icon_button("list", "All open tabs", self._show_list)
        self._strip = row(self.bar, STRETCH, self._list, spacing=4, margins=(0, 0, 6, 0))
        self._strip.addStrut(scaled(32) + 2)
        area = scrolling(self._stack)  # A page that is too large scrolls, and never pushes the window off the screen.
        self.setLayout(column(panel(self._strip, "chrome"), area, spacing=0, grow=area))
        session.page_wanted.connect(self.open)

    @property
    def address(self) -> Address | None:
        return self._order[self.bar.currentIndex()] if self._order else None

    @property
    def page(self) -> Page | None:
        return self._pages.get(self.address) if self.address else None

    def register(self, kind: str, make: Callable[[str], Page]) -> None:
        """From now on, `session.show(kind, id)` opens a tab with the page that `make(id)` returns."""
        self._makers[kind] = make

    def start(self, when_empty: QWidget) -> None:
        """Reopens the tabs that were open last time. `when_empty` is shown while there are none."""
        self._stack.addWidget(styled(when_empty, "canvas"))
        tabs, current = self._session.memory.recall("tabs", tuple[list[tuple[Address, str]], int], ([], 0))
        self.bar.blockSignals(True)
        for address, title in tabs:
            if address.kind in self._makers:
                self._add(address, title)
                self._restored.add(address)
        self.bar.setCurrentIndex(current)
        self.bar.blockSignals(False)
        self._switch()

    def open(self, address: Address) -> None:
        if address not in self._order:
            self._add(address, "")
        self.bar.setCurrentIndex(self._order.index(address))

    def close_page(self, *addresses: Address) -> None:
        with QSignalBlocker(self.bar):  # or each tab that comes to the front meanwhile would make its page
            for address in filter(self._order.__contains__, addresses):
                index = self._order.index(address)
                del self._order[index]
                if page := self._pages.pop(address, None):
                    self._stack.removeWidget(page)
                    page.deleteLater()
                self.bar.removeTab(index)
        self._switch()

    def add_tool(self, tool: QWidget) -> None:
        """Puts a button before the tabs."""
        self._strip.insertLayout(0, row(tool, margins=(5, 0, 0, 0)))

    def commands(self) -> list[Action]:
        close, close_others, _, close_all = self._closings(lambda: self.address)
        return [
            replace(close, shortcuts=("Ctrl+W",), menu="File", group=8),
            Action("Next tab", partial(self.step, 1), ("Ctrl+PgDown", "Ctrl+Tab"), "View", 2),
            Action("Previous tab", partial(self.step, -1), ("Ctrl+PgUp", "Ctrl+Shift+Tab"), "View", 2),
            *(replace(each, menu="View", group=2) for each in (close_others, close_all)),
        ]

    def take_focus(self) -> None:
        if self.page:
            self.page.take_focus()

    def step(self, by: int) -> None:
        self.bar.setCurrentIndex((self.bar.currentIndex() + by) % max(1, self.bar.count()))

    def deferring_to_page(self, action: Action) -> Action:
        """Wraps an action so that the page in front can replace it with its own command of the same label."""

        def current() -> Action:
            return next(
                (own for own in (self.page.commands() if self.page else ()) if own.label == action.label), action
            )

        return replace(action, run=lambda: current().run(), enabled=lambda: current().enabled())

    def _closings(self, subject: Callable[[], Address | None]) -> list[Action]:
        """The ways to close a tab, or those around it."""

        def closing(label: str, goes: Callable[[int, int], bool]) -> Action:
            def doomed() -> list[Address]:
                if (address := subject()) not in self._order:
                    return []
                return [each for at, each in enumerate(self._order) if goes(at, self._order.index(address))]

            return Action(label, lambda: self.close_page(*doomed()), enabled=doomed)

        return [
            closing("Close tab", operator.eq),
            closing("Close other tabs", operator.ne),
            closing("Close tabs to the right", operator.gt),
            closing("Close all tabs", lambda *_: True),
        ]

    def _show_menu(self, index: int, at: QPoint) -> None:
        address = self._order[index]
        pop_up(self, self._closings(lambda: address), at)

    def _show_list(self) -> None:
        def entry(index: int, address: Address) -> Action:
            title = self.bar.tabText(index).replace("&&", "&")
            return Action(title, partial(self.open, address), checked=lambda: address == self.address)

        closings = (replace(each, group=1) for each in self._closings(lambda: self.address)[1:])
        pop_up(self._list, [*starmap(entry, enumerate(self._order)), *closings])

    def _add(self, address: Address, title: str) -> None:
        self._order.append(address)
        index = self.bar.addTab(title)
        close = icon_button("x", "Close tab", lambda: self.close_page(address))
        close.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # the keyboard has Ctrl+W
        holder = panel(row(close, margins=(0, 0, 6, 0)))
        holder.setParent(self.bar)  # setTabButton does not tell Python that the bar owns it
        self.bar.setTabButton(index, QTabBar.ButtonPosition.RightSide, holder)

    def _switch(self) -> None:
        address = self.address
        if address and address not in self._pages:
            page = self._pages[address] = self._makers[address.kind](address.id)
            page.windowTitleChanged.connect(lambda title: self._retitle(address, title))
            page.gone.connect(lambda: self.close_page(address))
            self._stack.addWidget(page)
            self._retitle(address, page.windowTitle())
            if address in self._restored:
                self._restored.remove(address)
                self._session.reload()  # from which the page learns if its subject is gone
        self._stack.setCurrentIndex(self._stack.indexOf(self._pages[address]) if address else 0)
        self._stack.updateGeometry()
        self._list.setVisible(len(self._order) > 1)
        self._remember()
        self.current_changed.emit(address)

    def _retitle(self, address: Address, title: str) -> None:
        if address in self._order:
            short = title if len(title) <= _LONGEST_TITLE else f"{title[:_LONGEST_TITLE]}…"
            self.bar.setTabText(self._order.index(address), literal(short))
            self._remember()

    def _moved(self, origin: int, to: int) -> None:
        self._order.insert(to, self._order.pop(origin))
        self._remember()

    def _remember(self) -> None:
        tabs = [(address, self.bar.tabText(index)) for index, address in enumerate(self._order)]
        self._session.memory.keep("tabs", (tabs, self.bar.currentIndex()))
