import sys

from PySide6.QtCore import QPoint


def test_the_installed_qt_suits_this_python():
    """A wheel that loses a reference to None at each call ends Python 3.11 after some thousands of calls."""
    point, before = QPoint(), sys.getrefcount(None)
    for _ in range(1000):
        point.setX(1)
    assert sys.getrefcount(None) > before - 500
