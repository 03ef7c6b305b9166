"""From the start of the process to the first frame, and to the example's tables in the tree, against a bare window."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tablemill.api import Project
from tests.benchmarks.measure import report

BARE = """
from PySide6.QtWidgets import QApplication, QMainWindow
application, QMainWindow.paintEvent = QApplication([]), lambda *_: (print(flush=True), __import__("os")._exit(0))
window = QMainWindow()
window.show()
application.exec()
"""
WATCHED = """
import os, sys
from PySide6.QtWidgets import QMainWindow

def painted(window, event):
    del QMainWindow.paintEvent
    print(flush=True)
    from PySide6.QtCore import QTimer
    timer = QTimer(window)
    is_filled = lambda: window.workbench and window.workbench.session.tables
    timer.timeout.connect(lambda: is_filled() and (print(flush=True), os._exit(0)))
    timer.start(2)

QMainWindow.paintEvent = painted
from tablemill.__main__ import main
main()
"""


def moments(script, *arguments):
    """When the script printed each of its lines."""
    started = time.perf_counter()
    with subprocess.Popen(
        [sys.executable, "-c", script, *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as app:
        return [time.perf_counter() - started for _ in app.stdout]


os.environ.setdefault("QT_QPA_PLATFORM", "xcb" if os.environ.get("DISPLAY") else "offscreen")
with tempfile.TemporaryDirectory() as scratch:
    os.environ["XDG_CONFIG_HOME"] = scratch
    Project.create(Path(scratch, "cafe"), "cafe").close()
    pairs = [(moments(WATCHED, "open", Path(scratch, "cafe")), moments(BARE)[0]) for _ in range(7)]
report("Window on screen", median(ours[0] / bare for ours, bare in pairs), 3)
report("Tree filled", median(ours[1] / bare for ours, bare in pairs), 6)
