"""The code editor with what a language adds: colours, matching brackets, comments and completion."""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple, Protocol

from PySide6.QtCore import QEvent, QModelIndex, QPersistentModelIndex, QPoint, QRect, QSize, Qt
from PySide6.QtGui import QFocusEvent, QFontMetrics, QHelpEvent, QKeyEvent, QMouseEvent, QPainter
from PySide6.QtWidgets import QListWidget, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QToolTip, QWidget

from tablemill.model.languages import Language
from tablemill.sql.editor.completion import Completions, Suggestion
from tablemill.ui.components.editor.code_edit import CodeEdit
from tablemill.ui.components.editor.highlighter import Highlighter
from tablemill.ui.components.editor.text_operations import bracket_pair, from_qt, toggled_comment
from tablemill.ui.kit.painting import draw_text, fill_rounded
from tablemill.ui.kit.theme import font, scaled
from tablemill.ui.kit.widgets import position_in, styled

_ROW_HEIGHT, _MOST_ROWS, _FRAME = 25, 8, 8
_DETAIL = Qt.ItemDataRole.AccessibleDescriptionRole
_LONGEST_ASSISTED = 100_000  # characters; reading more at every keystroke would slow the typing
_ACCEPTING_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Tab)
_EXAMPLES = {
    Language.PYTHON: 'outputs["result"] = inputs["sales"].head(10)',
    Language.R: 'write.csv(read.csv("in/tables/sales"), "out/tables/result", row.names = FALSE)',
    Language.OPENREFINE: "Press Continue in OpenRefine, or paste the JSON from its Undo / Redo › Extract",
}


class CodeSpan(NamedTuple):
    """Where one code lies in an editor's text."""

    key: int
    start: int
    end: int


class EditorAdvice(Protocol):
    """What the editor asks about the text that it holds."""

    locate: Callable[[str, int], CodeSpan]  # finds the code at an offset in the text

    @property
    def language(self) -> Language: ...

    def complete(self, text: str, offset: int) -> Completions: ...

    def describe(self, text: str, offset: int) -> str: ...


class CompletionPopup(QListWidget):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.suggestions: Sequence[Suggestion] = ()
        self.setAccessibleName("Completions")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_NoMousePropagation)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setUniformItemSizes(True)
        self.setItemDelegate(_RowPainter(self))
        styled(self, "popup").hide()

    def offer(self, suggestions: Sequence[Suggestion]) -> None:
        self.suggestions = suggestions
        self.clear()
        self.addItems([suggestion.label for suggestion in suggestions])
        for at, suggestion in enumerate(suggestions):
            self.item(at).setData(_DETAIL, suggestion.detail)
        self.setCurrentRow(0)
        letter = QFontMetrics(font(12, mono=True)).horizontalAdvance("0")
        width = max(230, min(letter * max(len(s.label) + len(s.detail) for s in suggestions[:_MOST_ROWS]) + 50, 460))
        self.resize(width, min(len(suggestions), _MOST_ROWS) * scaled(_ROW_HEIGHT) + _FRAME)

    def show_beside(self, caret: QRect) -> None:
        """Shows the list below the caret, or above if there is no room. `caret` is in window coordinates."""
        room = self.window().size()
        fits_below = caret.bottom() + 4 + self.height() < room.height()
        top = caret.bottom() + 4 if fits_below else caret.top() - 4 - self.height()
        self.move(QPoint(min(caret.left() - 13, room.width() - self.width() - 4), top))
        self.show()
        self.raise_()

    def step(self, by: int) -> None:
        self.setCurrentRow((self.currentRow() + by) % self.count())


class _RowPainter(QStyledItemDelegate):
    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        return QSize(0, scaled(_ROW_HEIGHT))

    def paint(
        self, painter: QPainter, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex
    ) -> None:
        state, whole = option.state, option.rect  # type: ignore[attr-defined,unused-ignore]
        if state & QStyle.StateFlag.State_Selected:
            fill_rounded(painter, whole, "accent_soft", 4)
        area = whole.adjusted(9, 0, -8, 0)
        used = draw_text(painter, area, index.data(), font(12, mono=True), "text")
        detail = area.adjusted(used + 12, 0, 0, 0)
        draw_text(painter, detail, index.data(_DETAIL), font(11), "muted", Qt.AlignmentFlag.AlignRight)


class SqlEditor(CodeEdit):
    COMPLETION_KEYS = "Alt+Space" if sys.platform == "darwin" else "Ctrl+Space"

    def __init__(self, advice: EditorAdvice, grows: bool = False) -> None:
        super().__init__(grows)
        self.advice = advice
        self._completions = Completions(0, 0)
        self._highlighter = Highlighter(self)
        self.popup: CompletionPopup | None = None
        self.verticalScrollBar().valueChanged.connect(self.place_popup)
        self.cursorPositionChanged.connect(self._match_brackets, Qt.ConnectionType.QueuedConnection)

    def toggle_comment(self) -> None:
        self.change_lines(partial(toggled_comment, sign=self.advice.language.comment))

    def complete(self) -> None:
        self._completions = start, end, suggestions = self.advice.complete(self.text, self.span[1])
        if not suggestions or self.isReadOnly():
            self._close_popup()
            return
        if self.popup is None:
            self.popup = CompletionPopup(self.window())
            self.popup.itemClicked.connect(self._accept)
            self.destroyed.connect(self.popup.deleteLater)
        self.popup.offer(suggestions)
        self.place_popup()
        if any(each.label.lower() == self.text[start:end].lower() for each in suggestions):
            self._close_popup()  # the word is whole, so Enter should start a new line

    def place_popup(self) -> None:
        if self.popup:
            caret = self.cursorRect(self._cursor(self._completions.start, self._completions.start))
            self.popup.show_beside(QRect(position_in(self.window(), self.viewport(), caret.topLeft()), caret.size()))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, popup = event.key(), self.popup
        if popup and key in (Qt.Key.Key_Up, Qt.Key.Key_Down):
            popup.step(1 if key == Qt.Key.Key_Down else -1)
        elif popup and key in _ACCEPTING_KEYS:
            self._accept()
        elif popup and key == Qt.Key.Key_Escape:
            self._close_popup()
        elif key != Qt.Key.Key_Shift:
            was_open, typed = popup is not None, event.text()
            super().keyPressEvent(event)
            goes_on = was_open and (key == Qt.Key.Key_Backspace or typed.isalnum())
            if goes_on or (self._is_assisted and self._opens_completion(typed)):
                self.complete()
            else:
                self._close_popup()

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._close_popup()
        super().mousePressEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self._close_popup()
        self.mark("border", [])
        super().focusOutEvent(event)

    def show_text(self, text: str) -> None:
        if text != self.text:
            self._close_popup()
        language = self.advice.language
        self._highlighter.follow(language)
        self.setAccessibleName("SQL" if language.is_sql else language.label)
        self.setPlaceholderText(_EXAMPLES.get(language, "CREATE TABLE result AS SELECT …"))
        super().show_text(text)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            cursor = self.cursorForPosition(event.pos())
            is_on_text = abs(self.cursorRect(cursor).center().x() - event.x()) < 12
            tip = self.advice.describe(self.text, from_qt(self.text, cursor.position())) if is_on_text else ""
            QToolTip.showText(event.globalPos(), tip, self)
            return True
        return super().viewportEvent(event)

    @property
    def _is_assisted(self) -> bool:
        return self.document().characterCount() <= _LONGEST_ASSISTED

    def _opens_completion(self, typed: str) -> bool:
        """Whether typing this opens the completions. One letter does not, since it is often an alias."""
        end = self.span[1]
        openers = (".", '"', "`") if self.advice.language.is_sql else ("/", '"', "'")
        if typed in openers or (typed and self.text[:end].rstrip(" ").endswith("{{")):
            return True
        return (typed.isalpha() or typed == "_") and self.text[max(0, end - 2) : end - 1].replace("_", "a").isalnum()

    def _accept(self) -> None:
        if self.popup:
            start, end, suggestions = self._completions
            insert = suggestions[self.popup.currentRow()].insert
            self._close_popup()
            self.replace(start, end + (insert.endswith("(") and self.text[end : end + 1] == "("), insert)

    def _close_popup(self) -> None:
        if self.popup:
            self.popup.hide()
            self.popup.deleteLater()
            self.popup = None

    def _match_brackets(self) -> None:
        pair = (
            bracket_pair(self.text, self.span[1], self.advice.language)
            if self.hasFocus() and self._is_assisted
            else None
        )
        self.mark("border", [(offset, offset + 1) for offset in pair or ()])
