"""The keys of macOS and Windows, as far as they can be pressed here."""

import ast
import re
from pathlib import Path

from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QAction, QKeyEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

import tablemill.ui
from tablemill.model import computer
from tablemill.ui.components.editor.sql_editor import SqlEditor
from tablemill.ui.kit.actions import Action, ActionMenu, native_keys, run_shortcut

KEPT_BY_MACOS = {
    *("Ctrl+H", "Ctrl+Alt+H", "Ctrl+M", "Ctrl+Alt+M", "Ctrl+Alt+D", "Ctrl+`", "Ctrl+Shift+Q", "Ctrl+F5", "F11"),
    *("Ctrl+Tab", "Ctrl+Shift+Tab", "Ctrl+Space", "Ctrl+Alt+Space", "Ctrl+Shift+3", "Ctrl+Shift+4", "Ctrl+Shift+5"),
}
CTRL_ALT = Qt.KeyboardModifier.ControlModifier | Qt.KeyboardModifier.AltModifier


def test_the_menus_suit_macos(start_window, farm, monkeypatch):
    monkeypatch.setattr(computer, "IS_MAC", True)
    monkeypatch.setattr(SqlEditor, "COMPLETION_KEYS", "Alt+Space")  # which is chosen when its module loads
    window = start_window(farm.path).window
    entries = [entry for menu in window.findChildren(ActionMenu) for entry in menu.actions() if entry.text()]
    keys = [each.toString() for entry in entries for each in entry.shortcuts()]
    assert not KEPT_BY_MACOS & set(keys) and len(keys) == len(set(keys))
    assert all(action.keys for action in window.commands() if action.shortcuts)
    moved = {entry.text() for entry in entries if entry.menuRole() is not QAction.MenuRole.NoRole}
    assert moved == {"Quit", "About Tablemill"}
    assert native_keys("Press Ctrl+F5.") == f"Press {Action('', print, ('Ctrl+Alt+R',)).shortcut_text}."


def test_the_delete_key_and_the_arrows_of_a_mac_work_in_lists(qapp, monkeypatch):
    monkeypatch.setattr(computer, "IS_MAC", True)
    actions = [Action("Delete", list, ("Del",)), Action("Move up", list, ("Alt+Up",))]
    arrow = Qt.KeyboardModifier.AltModifier | Qt.KeyboardModifier.KeypadModifier
    for key, modifiers in ((Qt.Key.Key_Backspace, Qt.KeyboardModifier.NoModifier), (Qt.Key.Key_Up, arrow)):
        assert run_shortcut(QKeyEvent(QEvent.Type.KeyPress, key, modifiers), actions)


def test_no_sentence_says_ctrl_to_a_mac():
    for file in Path(tablemill.ui.__file__).parent.rglob("*.py"):
        if "Ctrl+" in (source := file.read_text(encoding="utf-8")):
            for node in ast.walk(ast.parse(source)):
                text = node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
                if "Ctrl+" in text and re.search(r"\b[a-z]+ ", text):
                    assert re.search(r'native_keys\(|PREVIEW_HINT =|"""', source.split("\n")[node.lineno - 1]), file


def test_altgr_types_its_character_on_windows(start_window, farm, monkeypatch):
    monkeypatch.setattr(computer, "IS_WINDOWS", True)
    analyst = start_window(farm.path)
    analyst.press("Ctrl+N")
    analyst.type("New")
    analyst.press("Return")
    editor = QApplication.focusWidget()
    QTest.sendKeyEvent(QTest.KeyAction.Click, editor, Qt.Key.Key_N, "}", CTRL_ALT)  # as on a Czech keyboard
    assert editor.toPlainText() == "}"
    QTest.sendKeyEvent(QTest.KeyAction.Click, editor, Qt.Key.Key_N, "N", CTRL_ALT)  # adds a code
    analyst.settle()
    assert QApplication.focusWidget() is not editor and editor.toPlainText() == "}"
