"""How each entry of a conversation looks. All of it is plain text, so no link or picture in it is ever loaded."""

import re
from collections.abc import Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent, QTextCharFormat
from PySide6.QtWidgets import QLabel, QPlainTextEdit, QSizePolicy, QTableWidgetItem, QWidget

from tablemill.assistant.transcript import Entry, EntryKind, EntryState, ShownRows
from tablemill.model.names import one_line
from tablemill.ui.components.editor.code_edit import without_ligatures
from tablemill.ui.components.editor.highlighter import Highlighter
from tablemill.ui.components.preview_table import PreviewTable
from tablemill.ui.kit.theme import colour
from tablemill.ui.kit.widgets import STRETCH, Glyph, column, configured, label, panel, plain_tip, row, styled

_MOST_LINES, _MOST_ROWS, _WIDEST_COLUMN = 60, 6, 180  # in view
_BOLD = re.compile(r"\*\*(\S.*?)\*\*")  # which models write even when asked not to
_GLYPHS = {
    EntryKind.FAILURE: ("warning-circle", "bad"),
    EntryKind.ROWS: ("table", "accent"),
    EntryKind.DISCLOSURE: ("globe", "warning"),
    EntryKind.PLAN: ("list-numbers", "accent"),
    EntryKind.CHANGE: ("pencil-simple", "accent"),
    EntryKind.SUMMARY: ("check-circle", "good"),
}


def entry_card(entry: Entry, buttons: Sequence[QWidget]) -> QWidget:
    if entry.kind in (EntryKind.NOTE, EntryKind.RETRY):
        return text_label(entry.text, "muted")
    if entry.kind is EntryKind.ANSWER:
        return panel(column(*_prose_and_code(entry.text)))
    problems = [text_label(problem, "bad") for problem in entry.problems]
    if entry.kind is EntryKind.REQUEST:
        return panel(column(text_label(entry.text), *problems, spacing=4, margins=(11, 8, 11, 8)), "said")
    is_plan = entry.kind is EntryKind.PLAN
    title = text_label("The plan" if is_plan else entry.text, "" if entry.kind is EntryKind.FAILURE else "heading")
    parts = [
        *(_prose_and_code(entry.text) if is_plan else ()),
        *(text_label(note, "hint") for note in entry.notes),
        *([CodeBox(entry.difference, is_difference=True)] if entry.difference else ()),
        *([CodeBox(entry.code)] if entry.code else ()),
        *problems,
        *(widget for table in entry.tables for widget in _rows(table)),
    ]
    layout = column(row(Glyph(*_GLYPHS[entry.kind]), title, grow=title), *parts, margins=(11, 10, 11, 10))
    state = "" if entry.state is EntryState.WAITING else entry.state.capitalize()
    if state or buttons:
        layout.addLayout(row(label(state, "bad" if entry.state is EntryState.FAILED else "muted"), STRETCH, *buttons))
    return panel(layout, "card")


def text_label(text: str = "", role: str = "") -> QLabel:
    made = label(text, role, wrap=True)
    made.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    made.setMinimumWidth(1)  # a long word must not widen the panel
    return made


class CodeBox(QPlainTextEdit):
    """As high as its text. Lines wrap, so that no part of what is approved lies out of sight to the right."""

    def __init__(self, text: str, is_difference: bool = False) -> None:
        super().__init__()
        name = "Difference" if is_difference else "Code"
        styled(configured(without_ligatures(self), readOnly=True, accessibleName=name), "editor")
        self.setStyleSheet("QPlainTextEdit { font-size: 12px; }")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._highlighter = (_DifferenceHighlighter if is_difference else Highlighter)(self)
        self.setPlainText(re.sub(r"\A--- .*\n.*\n@@.*\n", "", text).rstrip())

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        lines = map(self.document().findBlockByNumber, range(min(self.blockCount(), _MOST_LINES)))
        self.setFixedHeight(round(sum(self.blockBoundingRect(line).height() for line in lines)) + 10)


class _DifferenceHighlighter(Highlighter):
    def highlightBlock(self, text: str) -> None:
        style = QTextCharFormat()
        if shade := {"+": "good_soft", "-": "bad_soft"}.get(text[:1]):
            style.setBackground(colour(shade))
        else:
            style.setForeground(colour("faint" if text.startswith("@@") else "muted"))
        self.setFormat(0, self.currentBlock().length(), style)


def _prose_and_code(text: str) -> list[QWidget]:
    """Every other part stands between Markdown's fences, with the name of its language on the first line."""
    parts = [(at % 2, part) for at, part in enumerate(text.split("```")) if part.strip()]
    return [
        CodeBox(part.split("\n", 1)[-1]) if is_code else text_label(_BOLD.sub(r"\1", part.strip()))
        for is_code, part in parts
    ]


def _rows(shown: ShownRows) -> list[QWidget]:
    title = text_label(shown.title, "muted")
    if not shown.cells:
        return [title]
    (header, *rows), table = shown.cells, PreviewTable()
    table.setColumnCount(len(header))
    table.setRowCount(len(rows))
    table.setHorizontalHeaderLabels([name or "" for name in header])
    for line, cells in enumerate(rows):
        for place, cell in enumerate(cells):
            item = QTableWidgetItem("null" if cell is None else one_line(cell))
            item.setToolTip(plain_tip(cell or ""))
            table.setItem(line, place, item)
    for place in range(len(header)):
        widest = max(table.fontMetrics().horizontalAdvance(cells[place] or "null") for cells in shown.cells)
        table.setColumnWidth(place, min(widest + 30, _WIDEST_COLUMN))
    table.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    table.setFixedHeight((min(len(rows), _MOST_ROWS) + 1) * table.verticalHeader().defaultSectionSize() + 18)
    return [title, table]
