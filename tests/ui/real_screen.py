"""Run on a real X screen: opens a project, drags the code "Double" above "Add" with xdotool, and presses F5."""

import subprocess
import sys
import time
from pathlib import Path

from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication, QWidget

from tablemill.ui.app.window import MainWindow
from tablemill.ui.components.script.script_page import script_in_front
from tablemill.ui.kit.memory import Memory


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        application.processEvents()
        time.sleep(0.01)
    return found


def xdotool(*words):
    subprocess.run(["xdotool", *map(str, words)], check=True)


def point_at(name, y):
    [handle] = [widget for widget in window.findChildren(QWidget) if widget.accessibleName() == name]
    point = handle.mapToGlobal(QPoint(10, y))
    xdotool("mousemove", point.x(), point.y())


project = Path(sys.argv[1])
application = QApplication([])
window = MainWindow(Memory(project.parent / "window.ini"))
window.show()
window.open_project(project)
bench = wait_for(lambda: window.workbench)
bench.session.show("transformation", "t")
page = wait_for(lambda: script_in_front(bench.tabs))
wait_for(lambda: page.document.version and not bench.session.background.pending)
xdotool("windowfocus", int(window.winId()))
wait_for(window.isActiveWindow)

point_at("Double", 15)
xdotool("mousedown", 1)
point_at("Add", 25)
point_at("Add", 3)
wait_for(page.blocks.drag.indicator.isVisible)
xdotool("mouseup", 1)
wait_for(page.undo_stack.canUndo)
xdotool("key", "F5")
print(wait_for(lambda: page.output.grid.rows.row(0))[0])
window.close()
