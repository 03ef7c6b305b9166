"""What forms and lists show for a table's columns: an icon for each type, a list of names, and a row filter."""

import csv
import io
from collections.abc import Iterable, Sequence
from functools import partial

from PySide6.QtWidgets import QWidget

from tablemill.model.errors import InvalidInput
from tablemill.model.quoting import quote_name
from tablemill.model.tables import ColumnKind, RowFilter
from tablemill.ui.kit.actions import Action, pop_up
from tablemill.ui.kit.fields import Choice, LineEdit, open_choice
from tablemill.ui.kit.theme import icon
from tablemill.ui.kit.widgets import row

KIND_ICONS = {
    ColumnKind.TEXT: "text-t",
    ColumnKind.INTEGER: "hash",
    ColumnKind.DECIMAL: "hash",
    ColumnKind.FLOAT: "hash",
    ColumnKind.BOOLEAN: "toggle-left",
    ColumnKind.DATE: "calendar-blank",
    ColumnKind.TIME: "clock",
    ColumnKind.TIMESTAMP: "clock",
    ColumnKind.NESTED: "brackets-curly",
    ColumnKind.OTHER: "cube",
}


class WordsField(LineEdit):
    """Words with commas between them. One that holds a comma, or is empty, stands in quotes."""

    def __init__(self, words: Sequence[str], placeholder: str) -> None:
        super().__init__()
        self.setPlaceholderText(placeholder)
        self._known: Sequence[str] = ()
        self._pick = self.addAction(icon("list-bullets"), LineEdit.ActionPosition.TrailingPosition)
        self._pick.setToolTip("Pick columns")
        self._pick.triggered.connect(self._show_known)
        self.offer(())
        self.show_words(words)

    @property
    def words(self) -> tuple[str, ...]:
        if self.text() == _joined(self._shown):  # untouched, so even spaces at the ends are meant
            return self._shown
        text = self.text().strip(" ,")
        return tuple(word.strip() for cells in csv.reader(io.StringIO(text), skipinitialspace=True) for word in cells)

    def show_words(self, words: Sequence[str]) -> None:
        self._shown = tuple(words)
        self.setText(_joined(words))

    def offer(self, known: Sequence[str]) -> None:
        self._known = known
        self._pick.setVisible(bool(known))

    def _show_known(self) -> None:
        chosen = self.words
        pop_up(
            self, [Action(n, partial(self._toggle, n), checked=partial(chosen.__contains__, n)) for n in self._known]
        )

    def _toggle(self, word: str) -> None:
        self.show_words([w for w in self.words if w != word] if word in self.words else [*self.words, word])


def _joined(words: Sequence[str]) -> str:
    return ", ".join(quote_name(word) if not word or {",", '"', "\n"} & set(word) else word for word in words)


class FilterField(QWidget):
    """A column, "is" or "is not", and values."""

    def __init__(self, filter: RowFilter | None, columns: Iterable[str] = ()) -> None:
        super().__init__()
        self.column = open_choice(columns, filter.column if filter else "", "Column")
        self._negated = Choice({False: "is", True: "is not"}, bool(filter and filter.negated))
        self._values = WordsField(filter.values if filter else (), 'Values, with commas; "" is empty')
        for name, field in {"Column": self.column, "Comparison": self._negated, "Values": self._values}.items():
            field.setAccessibleName(name)
        self._values.setMinimumWidth(230)
        self.setLayout(row(self.column, self._negated, self._values, spacing=6, grow=self._values))

    @property
    def filter(self) -> RowFilter | None:
        column, values = self.column.currentText().strip(), self._values.words
        if bool(column) != bool(values):
            raise InvalidInput("A filter needs both a column and values. Clear both to have none.")
        return RowFilter(column, values, self._negated.value) if column else None
