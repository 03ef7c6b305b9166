"""The real start, in a process of its own: it loads only what it needs, and its shortcuts leave all else working."""

import subprocess
import sys

WATCHED = """
import gc, os, sys
from tablemill.__main__ import main
from tablemill.ui import application

def look():
    from PySide6.QtCore import QTimer  # only now, since the start must be the first to import Qt
    from PySide6.QtWidgets import QApplication
    benches = [getattr(window, "workbench", None) for window in QApplication.topLevelWidgets()]
    if not any(bench and bench.session.tables for bench in benches):
        return QTimer.singleShot(10, look)
    modules = list(sys.modules)
    import pyqtgraph
    print(gc.isenabled(), *modules, flush=True)
    os._exit(0)

start_collecting = application._start_collecting
application._start_collecting = lambda: (start_collecting(), look())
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
