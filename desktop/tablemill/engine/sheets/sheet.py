"""A handle on one unchanging table, in Storage or in a staging."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import KW_ONLY, dataclass, field

from tablemill.engine.sheets import charts, measures, pivots, profiles
from tablemill.engine.sheets.selection import Selection
from tablemill.engine.sheets.sort_order import SortOrder
from tablemill.model.browsing import Profile, Total, View
from tablemill.model.charts import Chart, ChartSpec
from tablemill.model.formats import Formats
from tablemill.model.measures import Figure, Measure
from tablemill.model.pivots import Pivot, PivotSpec
from tablemill.model.tables import Column, Table, TextRow
from tablemill.model.task import Task
from tablemill.storage.database import Cursor
from tablemill.storage.parts import has_row_id, rows_at, rows_with_ids
from tablemill.storage.relay import Reader

_NEAR_ROWS = 5_000  # so near to an end of a sorted view, DuckDB finds a stretch without sorting the rest
_FEW_ROWS = 50_000  # are sorted in no time


@dataclass(frozen=True)
class Sheet:
    """Its methods are safe from any thread. They fail with a `TablemillError` once the table is gone."""

    name: str
    columns: tuple[Column, ...]
    row_count: int
    table: str = field(repr=False)
    reading: Callable[[Task], AbstractContextManager[Cursor]] = field(compare=False, repr=False)
    edition: int = 0  # tells apart the tables that have had the same name
    _: KW_ONLY
    table_id: str | None = None  # if it is a table in Storage
    formats: Formats = field(default_factory=dict, compare=False, repr=False)
    # For queries that another process may answer, where it differs from `reading`.
    looking: Callable[[Task], AbstractContextManager[Reader]] | None = field(default=None, compare=False, repr=False)
    # With a cursor of its own, it keeps the order of a sorted view.
    new_cursor: Callable[[], Cursor] | None = field(default=None, compare=False, repr=False)
    # A table in Storage, whose parts give a few rows or columns sooner than `table` does.
    stored: Table | None = field(default=None, compare=False, repr=False)
    _orders: list[SortOrder] = field(default_factory=list, init=False, compare=False, repr=False)  # at most one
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
        with self._stretch(view, rows, task) as (selection, rows, count):
            return selection.read(rows, count, columns or [column.name for column in self.columns], cell_length)

    def total(self, view: View, rows: range, columns: Sequence[str], task: Task) -> Total:
        with self._stretch(view, rows, task) as (selection, rows, count):
            return selection.total(rows, count, columns)

    def glance(self, view: View, column: Column, task: Task) -> Profile:
        count = self.count(view, task)
        with self.selecting(view, task, only=column) as selection:
            return profiles.glance(selection, column, count)

    def profile(self, view: View, column: Column, task: Task) -> Profile:
        with self.selecting(view, task, only=column) as selection:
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
    def selecting(self, view: View, task: Task, only: Column | None = None) -> Iterator[Selection]:
        """`only` is the column to be read, where that is just one."""
        table = self.table
        if only and self.stored and not view.search:
            table = rows_with_ids(self.stored, {only.name, *(each.column for each in view.filters)})
        with (self.looking or self.reading)(task) as cursor:
            yield Selection(cursor, table, self.columns, view)

    @contextmanager
    def querying(self, view: View, task: Task) -> Iterator[tuple[Cursor, str]]:
        """The query for all the rows of a view, and a cursor that can stream them."""
        with self.reading(task) as cursor:
            yield cursor, Selection(cursor, self.table, self.columns, view).query

    @contextmanager
    def _stretch(self, view: View, rows: range, task: Task) -> Iterator[tuple[Selection, range, int]]:
        """A selection that has those rows of the view, their place in it, and its number of rows."""
        count = self.count(view, task)
        rows = range(count)[rows.start : rows.stop]
        with self.selecting(view, task) as selection:
            if not (0 < len(rows) <= _NEAR_ROWS and (order := self._order(selection, rows, count, task))):
                yield selection, rows, count
                return
            ids = order.ids(rows)
            yield (
                Selection(selection.cursor, self._rows_at(ids), self.columns, View(view.sort)),
                range(len(ids)),
                len(ids),
            )

    def _rows_at(self, ids: Sequence[int]) -> str:
        if self.stored:
            return rows_at(self.stored, ids)
        return f"(SELECT *, rowid FROM {self.table} WHERE {has_row_id(ids)})"

    def _order(self, selection: Selection, rows: range, count: int, task: Task) -> SortOrder | None:
        """It is made when a stretch is first wanted that would take a whole sort."""
        if kept := next((order for order in self._orders if order.view == selection.view), None):
            return kept
        is_far = selection.view.sort and count > _FEW_ROWS and min(rows.start, count - rows.stop) > _NEAR_ROWS
        if not (is_far and selection.has_row_ids and self.new_cursor and isinstance(selection.cursor, Cursor)):
            return None
        self._orders.clear()
        self._orders[:] = [order := SortOrder(selection, selection.cursor, self.new_cursor(), task)]
        return order
