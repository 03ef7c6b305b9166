"""How large a window can be."""

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QWidget

_FRAME = QSize(16, 48)  # Borders and a title bar. The system tells their size only once the window is shown.


def room_for(window: QWidget) -> QSize:
    """The largest size at which it is wholly in sight, title bar included."""
    return window.screen().availableSize() - _FRAME
