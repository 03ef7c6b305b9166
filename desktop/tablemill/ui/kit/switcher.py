"""A segmented control, which picks one of a few panes."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QButtonGroup, QFrame

from tablemill.ui.kit.widgets import button, row, styled


class SegmentedControl(QFrame):
    chosen = Signal(int)

    def __init__(self, *names: str) -> None:
        super().__init__()
        self._group = QButtonGroup(self)
        for index, name in enumerate(names):
            segment = button(name, lambda: None, "segment")
            segment.setCheckable(True)
            self._group.addButton(segment, index)
        self._group.idToggled.connect(lambda index, on: self.chosen.emit(index) if on else None)
        styled(self, "card").setLayout(row(*self._group.buttons(), spacing=0, margins=(2, 2, 2, 2)))

    def offer(self, index: int, is_offered: bool) -> None:
        segment = self._group.button(index)
        segment.setVisible(is_offered)
        if segment.isChecked() and not is_offered:
            self.choose(0)

    def choose(self, index: int) -> None:
        self._group.button(index).setChecked(True)
