"""A handle on one unchanging table, in Storage or in a staging."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field

from tablemill.engine.sheets import charts, measures, pivots, profiles
from tablemill.engine.sheets.selection import Selection
from tablemill.model.browsing import Profile, Total, View
from tablemill.model.charts import Chart, ChartSpec
from tablemill.model.formats import Formats
from tablemill.model.measures import Figure, Measure
from tablemill.model.pivots import Pivot, PivotSpec
from tablemill.model.tables import Column, TextRow
from tablemill.model.task import Task
from tablemill.storage.database import Cursor


@dataclass(frozen=True)
class Sheet:
    """Its methods are safe from any thread. They fail with a `TablemillError` once the table is gone."""

    name: str
    columns: tuple[Column, ...]
    row_count: int
    table: str = field(repr=False)
    reading: Callable[[Task], AbstractContextManager[Cursor]] = field(compare=False, repr=False)
    edition: int = 0  # tells apart the tables that have had the same name
    table_id: str | None = field(default=None, kw_only=True)  # if it is a table in Storage
    formats: Formats = field(default_factory=dict, compare=False, repr=False, kw_only=True)
    _counts: dict[View, int] = field(default_factory=dict, init=False, compare=False, repr=False)

    def count(self, view: View, task: Task) -> int:
        if not view.narrows:
            return self.row_count
        if (key := view._replace(sort=None)) not in self._counts:
            with self.selecting(view, task) as selection:
                self._counts[key] = selection.count()
        return self._counts[key]

    def rows(
        self, view: View, rows: range, task: Task, columns: Sequence[str] = (), cell_length: int | None = None
    ) -> list[TextRow]:
        """A stretch of rows as text. No `columns` means all."""
        count = self.count(view, task)
        with self.selecting(view, task) as selection:
            return selection.read(rows, count, columns or [column.name for column in self.columns], cell_length)

    def total(self, view: View, rows: range, columns: Sequence[str], task: Task) -> Total:
        count = self.count(view, task)
        with self.selecting(view, task) as selection:
            return selection.total(rows, count, columns)

    def glance(self, view: View, column: Column, task: Task) -> Profile:
        count = self.count(view, task)
        with self.selecting(view, task) as selection:
            return profiles.glance(selection, column, count)

    def profile(self, view: View, column: Column, task: Task) -> Profile:
        with self.selecting(view, task) as selection:
            return profiles.profile(selection, column)

    def chart(self, view: View, spec: ChartSpec, task: Task) -> Chart:
        with self.selecting(view, task) as selection:
            return charts.chart(selection, spec, self.formats)

    def pivot(self, view: View, spec: PivotSpec, task: Task) -> Pivot:
        with self.selecting(view, task) as selection:
            return pivots.pivot(selection, spec, self.formats)

    def figures(self, view: View, wanted: Sequence[Measure], task: Task) -> list[Figure]:
        with self.selecting(view, task) as selection:
            return measures.figures(selection, wanted, self.formats)

    @contextmanager
    def selecting(self, view: View, task: Task) -> Iterator[Selection]:
        with self.reading(task) as cursor:
            yield Selection(cursor, self.table, self.columns, view)
