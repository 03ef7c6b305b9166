"""The list of completions. It floats over the window and never takes the keyboard from the editor."""

from collections.abc import Sequence

from PySide6.QtCore import QModelIndex, QPersistentModelIndex, QPoint, QRect, QSize, Qt
from PySide6.QtGui import QFontMetrics, QPainter
from PySide6.QtWidgets import QListWidget, QStyle, QStyledItemDelegate, QStyleOptionViewItem, QWidget

from tablemill.sql.editor.completion import Suggestion
from tablemill.ui.kit.painting import draw_text, fill_rounded
from tablemill.ui.kit.theme import font
from tablemill.ui.kit.widgets import styled

_ROW_HEIGHT, _MOST_ROWS, _FRAME = 25, 8, 8
_DETAIL = Qt.ItemDataRole.AccessibleDescriptionRole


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
        self.resize(width, min(len(suggestions), _MOST_ROWS) * _ROW_HEIGHT + _FRAME)

    def stand_by(self, caret: QRect) -> None:
        """`caret` is in the window's coordinates."""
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
        return QSize(0, _ROW_HEIGHT)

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
