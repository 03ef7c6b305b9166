"""The first rows of a table that is yet to be imported or loaded."""

from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTableWidget, QTableWidgetItem

from tablemill.model.names import one_line
from tablemill.model.tables import Column
from tablemill.ui.components.column_fields import KIND_ICONS
from tablemill.ui.kit.theme import colour, font, icon, scaled
from tablemill.ui.kit.widgets import configured

_NARROWEST, _WIDEST = 140, 240
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter


class PreviewTable(QTableWidget):
    def __init__(self) -> None:
        super().__init__()
        configured(self, accessibleName="Preview", showGrid=False, wordWrap=False, alternatingRowColors=True)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionMode(QTableWidget.SelectionMode.NoSelection)
        self.setHorizontalScrollMode(QTableWidget.ScrollMode.ScrollPerPixel)
        self.setStyleSheet("QTableWidget::item { border: none; padding: 0 6px; }")
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(scaled(26))
        self.horizontalHeader().setDefaultAlignment(_LEFT)

    def show_column(self, place: int, column: Column, texts: Sequence[str | None], is_noted: bool) -> None:
        """The texts fill the last rows."""
        mark = icon("info", "warning") if is_noted else icon(KIND_ICONS[column.kind])
        self.setHorizontalHeaderItem(place, QTableWidgetItem(mark, column.name))
        for line, text in enumerate(texts, self.rowCount() - len(texts)):
            self.setItem(line, place, _cell(text, column.kind.is_number))
        longest = max(filter(None, texts), key=len, default="")
        self.setColumnWidth(place, min(max(self.fontMetrics().horizontalAdvance(longest) + 28, _NARROWEST), _WIDEST))


def _cell(text: str | None, is_number: bool) -> QTableWidgetItem:
    item = QTableWidgetItem("null" if text is None else one_line(text))
    item.setTextAlignment(_RIGHT if is_number else _LEFT)
    if text is None:
        item.setForeground(colour("faint"))
        item.setFont(font(italic=True))
    return item
