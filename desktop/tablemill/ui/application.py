"""Starts the window."""

import gc
import os
import signal
import sys
import threading
from functools import partial
from pathlib import Path

import platformdirs

_NO_DISPLAY = """Tablemill found no display to open its window on. The command line needs none:

    {tablemill} init cafe --example cafe
    {tablemill} job run --config-id staffing-outlook --project cafe
    {tablemill} storage tables --project cafe
"""
_DISPLAY_VARIABLES = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")


def run(project: Path | None) -> int:
    if sys.platform == "linux" and not any(map(os.environ.get, _DISPLAY_VARIABLES)):
        print(_NO_DISPLAY.format(tablemill=os.environ.get("TABLEMILL_COMMAND", "tablemill")), file=sys.stderr)
        return 1
    return _show_window(project)


def _show_window(project: Path | None) -> int:
    gc.disable()  # until the panels have loaded: it would search the modules again and again, and find no garbage
    # Qt is imported here, so that a machine without its libraries still gets the advice above.
    from PySide6.QtCore import Qt
    from PySide6.QtGui import QIcon
    from PySide6.QtWidgets import QApplication

    from tablemill.ui.app.window import MainWindow, report_unexpected
    from tablemill.ui.kit.memory import Memory
    from tablemill.ui.kit.theme import RESOURCES

    application = QApplication(["Tablemill"])
    application.setStyle("Fusion")
    application.setWindowIcon(QIcon(str(RESOURCES / "icon.svg")))
    window = MainWindow(Memory(platformdirs.user_config_path("tablemill", appauthor=False) / "window.ini"))
    window.panels_loaded.connect(_start_collecting, Qt.ConnectionType.SingleShotConnection)

    report = partial(report_unexpected, window, platformdirs.user_log_path("tablemill", appauthor=False) / "errors.log")
    sys.excepthook = report
    threading.excepthook = lambda failure: report(*failure[:3])
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    window.show()
    if project:
        window.open_project(project)
    else:
        window.resume()
    return application.exec()


def _start_collecting() -> None:
    """What exists by now stays to the end, so the collector need never search it."""
    gc.freeze()
    gc.enable()
