"""The problems of a code, shown under its editor with their fixes."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import QPushButton, QSizePolicy, QWidget

from tablemill.ui.components.help_links import help_links
from tablemill.ui.components.script.analysis import ProblemMark
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.theme import font
from tablemill.ui.kit.widgets import Glyph, button, column, label, panel, refill, row

_LONGEST_MESSAGE = 600
_NARROWEST_MESSAGE, _WIDEST_FIX = 200, 300  # pixels


class ProblemList(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._lines = column(spacing=2)
        self._shown: object = None
        self.setLayout(self._lines)

    def show_marks(self, marks: list[ProblemMark]) -> None:
        if marks != self._shown:
            self._shown = marks
            self._hand_focus_back()
            refill(self._lines, *map(problem_line, marks))
        self.setVisible(bool(marks))

    def _hand_focus_back(self) -> None:
        """Moves the focus to the widget above the list, before the fix button that has it is deleted."""
        for _ in self.findChildren(QPushButton):
            if self.isAncestorOf(self.window().focusWidget()):
                self.focusPreviousChild()


def problem_line(mark: ProblemMark, *leading: QWidget) -> QWidget:
    message = label(mark.message[:_LONGEST_MESSAGE], "bad" if mark.is_error else "muted", wrap=True)
    message.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    message.ensurePolished()
    width = message.fontMetrics().size(0, message.text()).width() + 4
    message.setMaximumWidth(width)  # so that its fixes follow it
    message.setMinimumWidth(min(width, _NARROWEST_MESSAGE))  # a long name in it must not widen the page
    glyph = Glyph("warning-circle", "bad") if mark.is_error else Glyph("info", "warning")
    fixes = column(*map(_link, mark.fixes), spacing=0)
    if mark.help_with:
        fixes.addWidget(help_links(partial(mark.help_with, mark)))
    line = row(glyph, *leading, message, fixes, spacing=6, margins=(6, 2, 0, 0), grow=message)
    line.addStretch(0)
    return panel(line)


def _link(fix: Action) -> QWidget:
    text = QFontMetrics(font(12, 500)).elidedText(fix.label, Qt.TextElideMode.ElideMiddle, _WIDEST_FIX)
    link = button(text, fix.run, "link", fix.label)
    link.setSizePolicy(QSizePolicy.Policy.Maximum, QSizePolicy.Policy.Fixed)
    return link
