"""A plain-text editor for code, with line numbers, indenting and marked spans. It has no undo history of its own."""

import re
from collections.abc import Callable

from PySide6.QtCore import QEvent, QPoint, QRect, Qt, Signal
from PySide6.QtGui import (
    QFocusEvent,
    QFont,
    QKeyEvent,
    QKeySequence,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextCharFormat,
    QTextCursor,
)
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit, QWidget

from tablemill.ui.components.editor.highlighter import Highlighter
from tablemill.ui.components.editor.text_operations import (
    INDENT,
    difference,
    from_qt,
    indented,
    next_indent,
    to_qt,
    unindented,
)
from tablemill.ui.kit.painting import draw_text
from tablemill.ui.kit.theme import colour
from tablemill.ui.kit.widgets import styled

Span = tuple[int, int]
_FEWEST_LINES, _MOST_LINES = 3, 60
_MARGIN = 7
_WINDOW_KEYS = (QKeySequence.StandardKey.Undo, QKeySequence.StandardKey.Redo)


class Gutter(QWidget):
    def __init__(self, editor: QPlainTextEdit) -> None:
        super().__init__(editor)
        self._editor = editor
        editor.updateRequest.connect(lambda: self.update())

    def fit(self) -> None:
        editor = self._editor
        width = editor.fontMetrics().horizontalAdvance(f"{editor.blockCount():2}") + 14
        self.setGeometry(QRect(editor.contentsRect().topLeft(), QPoint(width, editor.contentsRect().bottom())))
        editor.setViewportMargins(width, 0, 0, 0)

    def paintEvent(self, event: QPaintEvent) -> None:
        editor = self._editor
        block, height = editor.firstVisibleBlock(), editor.fontMetrics().height()
        with QPainter(self) as painter:
            while block.isValid():
                top = round(editor.blockBoundingGeometry(block).translated(editor.contentOffset()).top())
                if top > event.rect().bottom():
                    break
                token = "muted" if editor.hasFocus() and block == editor.textCursor().block() else "faint"
                area = QRect(0, top, self.width() - 6, height)
                draw_text(
                    painter, area, str(block.blockNumber() + 1), editor.font(), token, Qt.AlignmentFlag.AlignRight
                )
                block = block.next()


def without_ligatures(editor: QPlainTextEdit) -> QPlainTextEdit:
    """Turns off the font's ligatures, so that >= looks as it is typed."""
    plain = QFont()
    plain.setStyleStrategy(QFont.StyleStrategy.PreferNoShaping)
    editor.setFont(plain)
    return editor


def exact_text(editor: QPlainTextEdit) -> str:
    """The editor's text. `toPlainText` would turn no-break spaces into spaces, even inside SQL strings."""
    return editor.document().toRawText().replace("\u2029", "\n")


class CodeEdit(QPlainTextEdit):
    edited = Signal(str)  # by the user

    def __init__(self, grows: bool = False) -> None:
        """With `grows`, the editor is as high as its text."""
        super().__init__()
        self.text = ""
        self._grows = grows
        self._is_fitting = False
        self._layers: dict[str, list[Span]] = {}
        self._gutter = Gutter(self)
        styled(without_ligatures(self), "editor").ensurePolished()
        self.setUndoRedoEnabled(False)
        self.setTabStopDistance(self.fontMetrics().horizontalAdvance(INDENT))
        self.document().setDocumentMargin(_MARGIN)
        self.document().documentLayout().documentSizeChanged.connect(self._fit)
        self.textChanged.connect(self._text_changed)
        self._is_showing = False
        self._fit()

    @property
    def span(self) -> Span:
        """The selection, in characters."""
        cursor = self.textCursor()
        return from_qt(self.text, cursor.selectionStart()), from_qt(self.text, cursor.selectionEnd())

    def show_text(self, text: str) -> None:
        """Takes the document's text. Only what differs is replaced, and the cursor goes there."""
        if text != self.text:
            is_first, self._is_showing = not self.text, True
            self.replace(*difference(self.text, text))
            self._is_showing = False
            if is_first and not self.hasFocus():
                self.select(0, 0)

    def select(self, start: int, end: int) -> None:
        self.setTextCursor(self._cursor(start, end))

    def replace(self, start: int, end: int, text: str) -> None:
        cursor = self._cursor(start, end)
        cursor.insertText(text)
        self.setTextCursor(cursor)

    def mark(self, token: str, spans: list[Span]) -> None:
        """Shades the spans in a theme colour, replacing earlier spans of that colour. `bad` underlines instead."""
        if spans or self._layers.get(token):
            self._layers[token] = spans
            self.setExtraSelections([self._marking(t, span) for t, layer in self._layers.items() for span in layer])

    def underline(self, offsets: list[int | None]) -> None:
        """Marks the name at each offset as wrong."""
        name = re.compile(r'[\w.]+|"[^"\n]*"|`[^`\n]*`|\S')
        found = (name.match(self.text, offset) for offset in offsets if offset is not None)
        self.mark("bad", [match.span() for match in found if match])

    def change_lines(self, change: Callable[[list[str]], list[str]]) -> None:
        """Rewrites the lines that the selection touches."""
        if self.isReadOnly():
            return
        start, end = self.span
        first = self.text.rfind("\n", 0, start) + 1
        last = (self.text + "\n").find("\n", max(start, end - 1))
        lines = "\n".join(change(self.text[first:last].split("\n")))
        self.replace(first, last, lines)
        moved = max(first, start + len(lines) - (last - first))
        self.select(*((moved, moved) if start == end else (first, first + len(lines))))

    def event(self, event: QEvent) -> bool:
        is_for_window = isinstance(event, QKeyEvent) and any(map(event.matches, _WINDOW_KEYS))
        if event.type() == QEvent.Type.ShortcutOverride and is_for_window:
            event.ignore()
            return False
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, (start, end) = event.key(), self.span
        line = self.text[self.text.rfind("\n", 0, start) + 1 : start]
        if key != Qt.Key.Key_Shift:  # Tab indents, so the keyboard's way out is Escape and then Tab
            self.setTabChangesFocus(key == Qt.Key.Key_Escape)
        if self.isReadOnly():
            super().keyPressEvent(event)
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.replace(start, end, f"\n{next_indent(line)}")
        elif key == Qt.Key.Key_Backtab:
            self.change_lines(unindented)
        elif key == Qt.Key.Key_Tab and start != end:
            self.change_lines(indented)
        elif key == Qt.Key.Key_Tab:
            self.replace(start, end, INDENT[len(line) % len(INDENT) :])
        elif event.text() == ")" and line.isspace() and line.endswith(INDENT):
            self.replace(start - len(INDENT), end, ")")
        else:
            super().keyPressEvent(event)

    def focusOutEvent(self, event: QFocusEvent) -> None:
        self.setTabChangesFocus(False)
        super().focusOutEvent(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _cursor(self, start: int, end: int) -> QTextCursor:
        cursor = QTextCursor(self.document())
        cursor.setPosition(to_qt(self.text, min(start, len(self.text))))
        cursor.setPosition(to_qt(self.text, min(end, len(self.text))), QTextCursor.MoveMode.KeepAnchor)
        return cursor

    def _marking(self, token: str, span: Span) -> QTextEdit.ExtraSelection:
        style, marking = QTextCharFormat(), QTextEdit.ExtraSelection()
        if token == "bad":
            style.setUnderlineStyle(QTextCharFormat.UnderlineStyle.WaveUnderline)
            style.setUnderlineColor(colour(token))
        else:
            style.setBackground(colour(token))
        marking.cursor, marking.format = self._cursor(*span), style  # type: ignore[attr-defined,unused-ignore]
        return marking

    def _text_changed(self) -> None:
        if (text := exact_text(self)) != self.text:
            self.text = text
            if not self._is_showing:
                self.edited.emit(text)

    def _fit(self) -> None:
        """Fitting resizes the text and wraps it anew. Near the most lines, following that would never end."""
        if not self._is_fitting:
            self._is_fitting = True
            self._fit_once()
            self._is_fitting = False

    def _fit_once(self) -> None:
        self._gutter.fit()
        if self._grows:
            lines = round(self.document().documentLayout().documentSize().height())
            line_height = self.cursorRect().height()
            self.setFixedHeight(max(_FEWEST_LINES, min(lines, _MOST_LINES)) * line_height + 2 * _MARGIN + 6)
            needs_bar = lines > _MOST_LINES
            self.setVerticalScrollBarPolicy(
                Qt.ScrollBarPolicy.ScrollBarAsNeeded if needs_bar else Qt.ScrollBarPolicy.ScrollBarAlwaysOff
            )
            self._gutter.fit()  # to the new height


class CodeViewer(CodeEdit):
    def __init__(self, name: str) -> None:
        super().__init__()
        self.highlighter = Highlighter(self)
        self.setReadOnly(True)
        self.setAccessibleName(name)
