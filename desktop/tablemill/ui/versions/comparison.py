"""Two texts side by side, with the lines that differ shaded."""

from difflib import SequenceMatcher
from typing import NamedTuple

from PySide6.QtCore import QEvent
from PySide6.QtGui import QTextCursor, QTextFormat
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit, QWidget

from tablemill.model.languages import Language
from tablemill.ui.editor.code_edit import without_ligatures
from tablemill.ui.editor.highlighter import Highlighter
from tablemill.ui.kit.theme import colour
from tablemill.ui.kit.widgets import column, configured, label, row, styled


class Text(NamedTuple):
    title: str
    text: str = ""
    language: Language = Language.DUCKDB


class Comparison(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.old, self.new = _Side("Older", "bad_soft"), _Side("Newer", "accent_soft")
        for side, other in ((self.old, self.new), (self.new, self.old)):
            side.verticalScrollBar().valueChanged.connect(other.verticalScrollBar().setValue)
            side.horizontalScrollBar().valueChanged.connect(other.horizontalScrollBar().setValue)
        self.setLayout(
            row(column(self.old.title, self.old), column(self.new.title, self.new), margins=(12, 10, 12, 12))
        )

    def compare(self, old: Text, new: Text) -> None:
        """Blank lines keep the two sides level."""
        before, after = old.text.split("\n"), new.text.split("\n")
        left: list[tuple[str, bool]] = []
        right: list[tuple[str, bool]] = []
        for kind, a, b, c, d in SequenceMatcher(None, before, after).get_opcodes():
            for side, lines in ((left, before[a:b]), (right, after[c:d])):
                side += [(line, kind != "equal") for line in lines] + [("", False)] * (max(b - a, d - c) - len(lines))
        self.old.fill(old, left)
        self.new.fill(new, right)
        first = next((at for at, pair in enumerate(zip(left, right, strict=True)) if pair[0] != pair[1]), 0)
        self.new.verticalScrollBar().setValue(max(0, first - 3))


class _Side(QPlainTextEdit):
    def __init__(self, name: str, shade: str) -> None:
        super().__init__()
        self._differing: list[int] = []
        self.title, self._shade, self.highlighter = label(role="heading"), shade, Highlighter(self)
        styled(configured(without_ligatures(self), readOnly=True, accessibleName=name), "editor")
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)

    def fill(self, text: Text, lines: list[tuple[str, bool]]) -> None:
        self.title.setText(text.title)
        self.highlighter.follow(text.language)
        self.setPlainText("\n".join(line for line, _ in lines))
        self._differing = [at for at, (_, differs) in enumerate(lines) if differs]
        self._shade_lines()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.StyleChange:  # perhaps to another theme
            self._shade_lines()

    def _shade_lines(self) -> None:
        self.setExtraSelections([self._shaded(at) for at in self._differing])

    def _shaded(self, line: int) -> QTextEdit.ExtraSelection:
        marking = QTextEdit.ExtraSelection()
        marking.cursor = QTextCursor(self.document().findBlockByNumber(line))  # type: ignore[attr-defined,unused-ignore]
        style = marking.format  # type: ignore[attr-defined,unused-ignore]
        style.setBackground(colour(self._shade))
        style.setProperty(QTextFormat.Property.FullWidthSelection, True)
        return marking
