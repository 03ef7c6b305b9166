import os

import pytest
from PySide6.QtCore import QEvent, QSize, Qt
from PySide6.QtGui import QScreen

from tablemill.ui.app.window import MainWindow
from tablemill.ui.kit.memory import Memory
from tests.ui.analyst import Analyst

os.environ["QT_QPA_PLATFORM"] = "offscreen"


@pytest.fixture
def start_window(qtbot, qapp, tmp_path, monkeypatch):
    """Starts the app as a user would, and returns the analyst who sits in front of it."""
    windows = []

    def start(project_path=None, screen=None):
        """With the free size of a `screen`, the window keeps the size that it chooses there."""
        monkeypatch.setattr(QScreen, "availableSize", lambda _: QSize(*screen or (1920, 1080)))
        qapp.setStyle("Fusion")
        window = MainWindow(Memory(tmp_path / "window.ini"))
        windows.append(window)
        window.setWindowState(Qt.WindowState.WindowNoState)  # maximised, it would take the offscreen screen's size
        window.show()
        if not screen:
            window.resize(1440, 900)
        qtbot.waitUntil(window.isActiveWindow)
        if project_path:
            window.open_project(project_path)
        else:
            window.resume()
        analyst = Analyst(qtbot, window)
        analyst.settle()
        return analyst

    yield start
    for window in windows:
        window.leave_anyway(window.close)
        window.deleteLater()
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)


@pytest.fixture
def analyst(start_window, farm):
    """In front of the `farm` project. What the test does through `farm` is the work of another program."""
    return start_window(farm.path)
