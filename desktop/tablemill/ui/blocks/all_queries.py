"""The whole script as one text, divided by marker comments."""

from functools import partial
from itertools import accumulate

from PySide6.QtWidgets import QWidget

from tablemill.model.edits import replace_blocks
from tablemill.model.markers import code_lines, format_script, parse_script
from tablemill.ui.blocks.marks import MarkList
from tablemill.ui.editor.sql_editor import SqlEditor
from tablemill.ui.kit.widgets import column
from tablemill.ui.script.advice import Advice, Stretch
from tablemill.ui.script.assistant import Assistant, Mark
from tablemill.ui.script.document import Document

_MOST_MARKS = 2  # below the text; Problems lists them all


class AllQueries(QWidget):
    def __init__(self, document: Document, assistant: Assistant) -> None:
        super().__init__()
        self._document, self._assistant = document, assistant
        self.editor = SqlEditor(Advice(document, assistant, self._locate))
        self.editor.edited.connect(partial(self._take, "Edit all queries", typing=True))
        self._marks = MarkList()
        self.setLayout(column(self.editor, self._marks, margins=(0, 0, 0, 12), grow=self.editor))
        document.changed.connect(self._show)
        assistant.changed.connect(self._show)

    def reveal(self, mark: Mark) -> None:
        offset = self._offset(mark._replace(offset=mark.offset or 0)) or 0
        self.editor.select(offset, offset)
        self.editor.setFocus()

    def take_focus(self) -> None:
        self.editor.setFocus()

    def texts(self) -> dict[int, str]:
        return {0: self.editor.text}

    def editors(self) -> dict[int, SqlEditor]:
        return {0: self.editor}

    def editor_of(self, key: int) -> SqlEditor:
        return self.editor

    def rewrite(self, description: str, texts: dict[int, str]) -> None:
        self._take(description, texts[0])

    def showEvent(self, event: object) -> None:
        self._show()

    def _take(self, description: str, text: str, typing: bool = False) -> None:
        self._document.edit(description, replace_blocks(self._document.value, parse_script(text)), typing)

    def _show(self) -> None:
        """Text that already means the document stays as it was typed."""
        if self.isVisible():
            text, blocks, language = self.editor.text, self._document.value.blocks, self._document.value.language
            self.editor.show_text(text if parse_script(text) == blocks else format_script(blocks, language))
            marks = [mark for mark in self._assistant.marks() if mark.key]
            self.editor.underline([self._offset(mark) for mark in marks])
            self._marks.show_marks(marks[:_MOST_MARKS])

    def _stretches(self, text: str) -> list[Stretch]:
        line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        starts = (min(line_starts[line - 1], len(text)) for line in code_lines(text))
        codes = (code for _, code in self._document.value.codes())
        return [Stretch(code.key, at, at + len(code.script)) for at, code in zip(starts, codes, strict=False)]

    def _locate(self, text: str, offset: int) -> Stretch:
        """The blank line below a code counts as its own."""
        key, start, end = next(
            (s for s in reversed(self._stretches(text)) if s.start <= offset), Stretch(0, 0, len(text))
        )
        return Stretch(key, start, offset if text[end:offset].isspace() else end)

    def _offset(self, mark: Mark) -> int | None:
        stretch = next((each for each in self._stretches(self.editor.text) if each.key == mark.key), None)
        return min(stretch.start + mark.offset, stretch.end) if stretch and mark.offset is not None else None
