"""The rows that differ between two versions of a table, to look at like any table."""

from collections.abc import Sequence
from dataclasses import dataclass

from tablemill.engine.sheets.conditions import as_text
from tablemill.engine.sheets.sheet import Sheet
from tablemill.model.browsing import View
from tablemill.model.differences import Fate, MarkedRow, RowChange
from tablemill.model.quoting import quote_name
from tablemill.model.tables import TextRow
from tablemill.model.task import Task


@dataclass(frozen=True)
class ChangedRows(Sheet):
    """Its first column says what became of each row."""

    was: str = ""  # the hidden column with the name and the old value of each cell that differs

    def changes(self, view: View, rows: range, task: Task) -> list[RowChange]:
        names = [column.name for column in self.columns]
        with self._stretch(view, rows, task) as (selection, rows, count):
            found = selection.fetch([*map(as_text, self.columns), quote_name(self.was)], rows, count)
        return [
            RowChange(Fate(fate), dict(zip(names[1:], cells, strict=True)), dict(was or ()))
            for fate, *cells, was in found
        ]

    def rows(
        self, view: View, rows: range, task: Task, columns: Sequence[str] = (), cell_length: int | None = None
    ) -> list[TextRow]:
        """Whole rows have their changed cells marked. Chosen columns, as for copying, have the plain values."""
        if columns:
            return super().rows(view, rows, task, columns, cell_length)
        return [MarkedRow(change, cell_length) for change in self.changes(view, rows, task)]
