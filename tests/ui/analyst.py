"""Drives the real widgets with keys and clicks, finding them by what they say."""

from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QComboBox, QDialog, QLabel, QMenu, QWidget

from tablemill.ui.components.script.script_page import script_in_front
from tablemill.ui.kit.background import Background

LEFT = Qt.MouseButton.LeftButton
NO_KEYS = Qt.KeyboardModifier.NoModifier


class Analyst:
    def __init__(self, qtbot, window):
        self.qtbot, self.window = qtbot, window

    @property
    def bench(self):
        return self.window.workbench

    @property
    def page(self):
        """The transformation or workspace in front."""
        return script_in_front(self.bench.tabs)

    @property
    def dialog(self):
        return next((d for d in reversed(self.window.findChildren(QDialog)) if d.isVisible()), None)

    def wait(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=30000)

    def settle(self):
        """Waits until no background work is left or due after a pause in typing, nor any that its answers start."""
        quiet = 0
        while quiet < 2:
            quiet = 0 if self._is_busy() else quiet + 1
            self.wait(lambda: not self._is_busy())
            self.qtbot.wait(2)

    def look(self):
        """Lets the window notice what another program did."""
        self.bench.session.refresh()
        self.settle()

    def find(self, name, kind=QWidget, within=None):
        """The visible widget with this accessible name or button text, in the open dialog if there is one."""
        found = [
            widget
            for widget in (within or self.dialog or self.window).findChildren(kind)
            if widget.isVisible()
            and name in (widget.accessibleName(), isinstance(widget, QAbstractButton) and widget.text())
        ]
        assert found, f"Nothing called {name!r} is on screen"
        return found[0]

    def click(self, name, within=None, settle=True):
        QTest.mouseClick(self.find(name, QAbstractButton, within), LEFT)
        self._after_input(settle)

    def fill(self, name, text):
        field = self.find(name)
        if isinstance(field, QComboBox):
            field.setCurrentText(text)
        else:
            field.selectAll()
            QTest.keyClicks(field, text)

    def type(self, text):
        for character in text:
            if character == "\n":
                QTest.keyClick(self._focus(), Qt.Key.Key_Return)
            else:
                QTest.keyClicks(self._focus(), character)

    def press(self, *shortcuts, settle=True):
        for shortcut in shortcuts:
            keys = QKeySequence(shortcut)[0]
            QTest.keyClick(self._focus(), keys.key(), keys.keyboardModifiers())
            self._after_input(settle)

    def choose(self, entry):
        """An entry of the open context menu, else of the menu bar."""
        popup = QApplication.activePopupWidget()
        menus = [popup] if popup else self.window.findChildren(QMenu)
        action = next(action for menu in menus for action in menu.actions() if action.text() == entry)
        if popup:
            popup.close()
        action.trigger()
        self._after_input()

    def tree(self):
        return [line.node.label for line in self.bench.navigator.tree.rows.lines]

    def row_centre(self, label):
        tree = self.bench.navigator.tree
        return tree.visualRect(tree.rows.index(self.tree().index(label))).center()

    def open(self, label):
        """Clicks a row of the navigator."""
        QTest.mouseClick(self.bench.navigator.tree.viewport(), LEFT, NO_KEYS, self.row_centre(label))
        self.settle()

    def row_menu(self, label, entry):
        node = self.bench.navigator.tree.rows.lines[self.tree().index(label)].node
        next(action for action in node.menu() if action.label == entry).run()
        self._after_input()

    def drop(self, widget, data, at=QPoint(50, 300)):  # noqa: B008
        """`data` is what a drag carries, or a list of files."""
        if isinstance(data, list):
            paths, data = data, QMimeData()
            data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        QApplication.sendEvent(widget, QDragEnterEvent(at, Qt.DropAction.CopyAction, data, LEFT, NO_KEYS))
        QApplication.sendEvent(widget, QDropEvent(QPointF(at), Qt.DropAction.CopyAction, data, LEFT, NO_KEYS))
        self._after_input()

    def sees(self, text):
        labels = (self.dialog or self.window).findChildren(QLabel)
        return any(text in label.text() for label in labels if label.isVisible())

    def cells(self, grid):
        """The rows that a grid shows."""
        self.wait(lambda: grid.isVisible() and all(map(grid.rows.row, grid.visible_rows())))
        return list(map(grid.rows.row, grid.visible_rows()))

    def _focus(self):
        top = self.dialog or self.window
        return top.focusWidget() or top

    def _is_busy(self):
        pausing = (
            t for t in self.window.findChildren(QTimer) if t.isSingleShot() and t.isActive() and t.interval() < 300
        )
        return any(pausing) or any(background.pending for background in self.window.findChildren(Background))

    def _after_input(self, settle=True):
        if settle:
            self.settle()
        top = self.dialog or self.window
        if top.isVisible() and not top.isActiveWindow() and not QApplication.activePopupWidget():
            top.activateWindow()  # a window manager would
            self.wait(top.isActiveWindow)
