"""An action is declared once; menus, shortcuts and the list of shortcuts are built from it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from tablemill.ui.kit.widgets import literal

UNDO_KEYS = ("Ctrl+Z",)


@dataclass(frozen=True)
class Action:
    label: str
    run: Callable[[], object]
    shortcuts: tuple[str, ...] = ()
    menu: str = ""  # of the menu bar; empty in a context menu
    group: int = 0  # groups are shown in rising order, with a line between them
    enabled: Callable[[], object] = lambda: True
    checked: Callable[[], bool] | None = None

    @property
    def shortcut_text(self) -> str:
        return native_keys(self.shortcuts[0]) if self.shortcuts else ""


def native_keys(shortcut: str) -> str:
    return QKeySequence(shortcut).toString(QKeySequence.SequenceFormat.NativeText)


class ActionMenu(QMenu):
    def __init__(self, parent: QWidget, actions: Iterable[Action], title: str = "") -> None:
        super().__init__(title, parent)
        self._entries: list[tuple[Action, QAction]] = []
        for action in sorted(actions, key=lambda action: action.group):
            if self._entries and self._entries[-1][0].group != action.group:
                self.addSeparator()
            entry = self.addAction(literal(action.label))
            entry.setShortcuts([QKeySequence(shortcut) for shortcut in action.shortcuts])
            entry.setCheckable(action.checked is not None)
            entry.triggered.connect(lambda _=False, action=action: action.enabled() and action.run())
            self._entries.append((action, entry))
        self.aboutToShow.connect(self._show_state)
        self.aboutToHide.connect(self._arm_shortcuts)

    def _show_state(self) -> None:
        for action, entry in self._entries:
            entry.setEnabled(bool(action.enabled()))
            entry.setChecked(action.checked is not None and action.checked())

    def _arm_shortcuts(self) -> None:
        """Enables every entry while the menu is closed. An action's condition is checked when its shortcut fires."""
        for _, entry in self._entries:
            entry.setEnabled(True)


def pop_up(anchor: QWidget, actions: Iterable[Action], at: QPoint | None = None) -> None:
    """Shows a context menu at the global position `at`, or below `anchor`."""
    menu = ActionMenu(anchor.window(), actions)
    menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    menu.popup(at or anchor.mapToGlobal(anchor.rect().bottomLeft()))


def run_shortcut(event: QKeyEvent, actions: Iterable[Action]) -> bool:
    """Runs the context-menu action that these keys stand for, if there is one."""
    keys = QKeySequence(event.keyCombination())
    action = next((a for a in actions if keys in map(QKeySequence, a.shortcuts) and a.enabled()), None)
    if action:
        action.run()
    return action is not None
