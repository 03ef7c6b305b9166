"""An action is declared once; menus, shortcuts and the list of shortcuts are built from it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from PySide6.QtCore import QEvent, QKeyCombination, QObject, QPoint, Qt
from PySide6.QtGui import QAction, QKeyEvent, QKeySequence
from PySide6.QtWidgets import QMenu, QWidget

from tablemill.model import computer
from tablemill.ui.kit.widgets import literal

UNDO_KEYS = ("Ctrl+Z",)
# What takes the place of these keys on macOS, where Qt's Ctrl is Command and its Meta is Control.
_ON_MAC = {
    "Ctrl+H": "",  # hides the app
    "Ctrl+Tab": "Meta+Tab",  # changes to the next app
    "Ctrl+Shift+Tab": "Meta+Shift+Tab",
    "Ctrl+F5": "Ctrl+Alt+R",  # starts VoiceOver
    "Ctrl+PgDown": "Ctrl+Alt+Right Ctrl+PgDown",  # a laptop has the rest only with Fn
    "Ctrl+PgUp": "Ctrl+Alt+Left Ctrl+PgUp",
    "Del": "Backspace Ctrl+Backspace Del",
    "F3": "Ctrl+G F3",
    "Shift+F3": "Ctrl+Shift+G Shift+F3",
    "F5": "F5 Ctrl+R",
    "Shift+F5": "Shift+F5 Ctrl+.",
    "F6": "F6 Ctrl+Shift+R",
}
# macOS shows these in the app's own menu. Left to guess, Qt would move any label there that begins as they might.
_ROLES = {"Quit": QAction.MenuRole.QuitRole, "About Tablemill": QAction.MenuRole.AboutRole}
_NAMED_KEYS = re.compile(r"\b(?:(?:Ctrl|Alt|Shift)\+)+\w+")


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
    def keys(self) -> list[QKeySequence]:
        """Its shortcuts on this system."""
        return _keys_here(self.shortcuts)

    @property
    def shortcut_text(self) -> str:
        return _first_as_text(self.keys)


def native_keys(text: str) -> str:
    """`text` with each shortcut in it as this system writes it, such as ⌘K for Ctrl+K."""

    def native(found: re.Match[str]) -> str:  # Qt's Enter is the one beside the digits
        return _first_as_text(_keys_here([found[0].replace("Enter", "Return")]))

    return _NAMED_KEYS.sub(native, text) if computer.IS_MAC else text


def _keys_here(shortcuts: Iterable[str]) -> list[QKeySequence]:
    changes = _ON_MAC if computer.IS_MAC else {}
    own = dict.fromkeys(keys for each in shortcuts for keys in changes.get(each, each).split())
    return [QKeySequence(keys) for keys in own]


def _first_as_text(keys: list[QKeySequence]) -> str:
    return keys[0].toString(QKeySequence.SequenceFormat.NativeText) if keys else ""


class AltGrTypes(QObject):
    """Windows reports AltGr as Ctrl+Alt. Where those keys make a character, such as ś or [, they type it."""

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        if computer.IS_WINDOWS:
            window.installEventFilter(self)

    def eventFilter(self, _: QObject, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() is QEvent.Type.ShortcutOverride:
            both, text = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier, event.text()
            is_plain = text.isascii() and text.isalnum()  # what Qt gives for keys that make no character
            if event.modifiers() & both == both and text and text.isprintable() and not is_plain:
                event.accept()
                return True
        return False


class ActionMenu(QMenu):
    def __init__(self, parent: QWidget, actions: Iterable[Action], title: str = "") -> None:
        super().__init__(title, parent)
        self._entries: list[tuple[Action, QAction]] = []
        for action in sorted(actions, key=lambda action: action.group):
            if self._entries and self._entries[-1][0].group != action.group:
                self.addSeparator()
            entry = self.addAction(literal(action.label))
            entry.setShortcuts(action.keys)
            entry.setMenuRole(_ROLES.get(action.label, QAction.MenuRole.NoRole))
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
    modifiers = event.modifiers() & ~Qt.KeyboardModifier.KeypadModifier  # which macOS sets for the arrows too
    keys = QKeySequence(QKeyCombination(modifiers, event.keyCombination().key()))
    action = next((a for a in actions if keys in a.keys and a.enabled()), None)
    if action:
        action.run()
    return action is not None
