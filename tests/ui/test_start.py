"""The real start, in a process of its own: it loads only what it needs, and its shortcuts leave all else working."""

import subprocess
import sys

WATCHED = """
import gc, os, sys
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QMainWindow

def look(window):
    if not (window.workbench and window.workbench.session.tables):
        return QTimer.singleShot(10, lambda: look(window))
    modules = list(sys.modules)
    import pyqtgraph
    print(gc.isenabled(), *modules, flush=True)
    os._exit(0)

QMainWindow.showEvent = lambda window, _: look(window)
from tablemill.__main__ import main
main()
"""
LATER = {
    *("ssl", "numpy", "polars", "pyqtgraph", "sqlalchemy", "openai"),
    *(f"tablemill.ui.features.{page}" for page in ("steps.canvas", "flows.flow_page", "storage.import_dialog")),
}


def test_the_tree_is_filled_before_pages_and_heavy_libraries_load(farm):
    farm.close()
    command = [sys.executable, "-c", WATCHED, "open", farm.path]
    is_collecting, *modules = subprocess.check_output(command, text=True, timeout=120).split()
    assert is_collecting == "True" and "qtawesome" in modules
    assert LATER.intersection(modules) == set()
