"""Colours code a line at a time, with the same lexer that splits it."""

import re

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QSyntaxHighlighter, QTextCharFormat
from PySide6.QtWidgets import QPlainTextEdit

from tablemill.dialects.syntax.tokens import Token, TokenKind, tokenize
from tablemill.model.languages import Language
from tablemill.model.markers import MARKER
from tablemill.model.variables import PLACEHOLDER
from tablemill.sql.editor.keywords import KEYWORDS, SCRIPT_KEYWORDS, TYPES
from tablemill.ui.components.editor.text_operations import to_qt
from tablemill.ui.kit.theme import colour

_COLOURS = {TokenKind.COMMENT: "muted", TokenKind.STRING: "string", TokenKind.NUMBER: "number"}
_OPENER = re.compile(r"""\$\w*\$|[a-zA-Z]*(?:'''|\"\"\"|['"`])""")


class Highlighter(QSyntaxHighlighter):
    """Qt's state of a line is the index of the quote or comment that is still open at the line's end."""

    def __init__(self, editor: QPlainTextEdit) -> None:
        super().__init__(editor.document())
        self._openers = [""]
        self._language = Language.DUCKDB
        editor.installEventFilter(self)

    def follow(self, language: Language) -> None:
        if language is not self._language:
            self._language = language
            self.rehighlight()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.StyleChange:  # perhaps to another theme
            self.rehighlight()
        return False

    def highlightBlock(self, text: str) -> None:
        self.setCurrentBlockState(0)
        if MARKER.fullmatch(text):
            self._paint(text, 0, len(text), "marker")
            return
        opener = self._openers[max(0, self.previousBlockState())]
        line = f"{opener}{text}\n"
        for token in tokenize(line, self._language):
            if token_colour := _colour_of(token, line, self._language):
                self._paint(text, max(0, token.start - len(opener)), token.end - len(opener), token_colour)
            if token.end == len(line) and token.kind is not TokenKind.SPACE:
                self._leave_open(token)
        for placeholder in PLACEHOLDER.finditer(text):
            self._paint(text, *placeholder.span(), "marker")

    def _paint(self, text: str, start: int, end: int, token: str) -> None:
        style = QTextCharFormat()
        style.setForeground(colour(token))
        self.setFormat(to_qt(text, start), to_qt(text, end) - to_qt(text, start), style)

    def _leave_open(self, token: Token) -> None:
        quote = _OPENER.match(token.text)
        opener = f"{quote[0]} " if quote else "/* " * max(1, token.text.count("/*") - token.text.count("*/"))
        if opener not in self._openers:
            self._openers.append(opener)
        self.setCurrentBlockState(self._openers.index(opener))


def _colour_of(token: Token, line: str, language: Language) -> str | None:
    if token.kind is TokenKind.NAME:
        return "keyword" if token.text in SCRIPT_KEYWORDS[language] else "function" if line[token.end] == "(" else None
    if token.kind is not TokenKind.WORD:
        return _COLOURS.get(token.kind)
    if line[token.start - 1] == ".":
        return None
    if token.word in KEYWORDS or (token.word in TYPES and (token.text.isupper() or line[token.start - 1] == ":")):
        return "keyword"
    return "function" if line[token.end] == "(" else None
