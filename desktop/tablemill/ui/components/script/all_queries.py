"""The whole script as one text, divided by marker comments."""

from functools import partial
from itertools import accumulate

from PySide6.QtWidgets import QWidget

from tablemill.model.edits import replace_blocks
from tablemill.model.markers import code_lines, format_script, parse_script
from tablemill.ui.components.documents.script_document import ScriptDocument
from tablemill.ui.components.editor.sql_editor import CodeSpan, SqlEditor
from tablemill.ui.components.script.analysis import ScriptAdvice, ScriptAnalysis
from tablemill.ui.components.script.problem_list import ProblemList
from tablemill.ui.kit.widgets import column

_MOST_MARKS = 2  # below the text; Problems lists them all


class AllQueries(QWidget):
    def __init__(self, document: ScriptDocument, analysis: ScriptAnalysis) -> None:
        super().__init__()
        self._document, self._analysis = document, analysis
        self.editor = SqlEditor(ScriptAdvice(document, analysis, self._locate))
        self.editor.edited.connect(partial(self._take, "Edit all queries", typing=True))
        self._marks = ProblemList()
        self.setLayout(column(self.editor, self._marks, margins=(0, 0, 0, 12), grow=self.editor))
        document.changed.connect(self._show)
        analysis.changed.connect(self._show)

    def reveal(self, key: int, offset: int) -> None:
        at = self._offset(key, offset) or 0
        self.editor.select(at, at)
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
        """Shows the document. Text that already parses to the same blocks stays as it was typed."""
        if self.isVisible():
            text, blocks, language = self.editor.text, self._document.shown.blocks, self._document.value.language
            self.editor.show_text(text if parse_script(text) == blocks else format_script(blocks, language))
            marks = [mark for mark in self._analysis.marks() if mark.key]
            self.editor.underline([self._offset(mark.key, mark.offset) for mark in marks])
            self._marks.show_marks(marks[:_MOST_MARKS])

    def _spans(self, text: str) -> list[CodeSpan]:
        line_starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        starts = (min(line_starts[line - 1], len(text)) for line in code_lines(text))
        codes = (code for _, code in self._document.shown.codes())
        return [CodeSpan(code.key, at, at + len(code.script)) for at, code in zip(starts, codes, strict=False)]

    def _locate(self, text: str, offset: int) -> CodeSpan:
        """Finds the code at an offset. The blank line below a code counts as part of it."""
        key, start, end = next((s for s in reversed(self._spans(text)) if s.start <= offset), CodeSpan(0, 0, len(text)))
        return CodeSpan(key, start, offset if text[end:offset].isspace() else end)

    def _offset(self, key: int, offset: int | None) -> int | None:
        """Turns an offset in one code into an offset in the whole text."""
        span = next((each for each in self._spans(self.editor.text) if each.key == key), None)
        return min(span.start + offset, span.end) if span and offset is not None else None
