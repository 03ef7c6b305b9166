"""A pivot table: what to group and measure, and the figures that come of it."""

from typing import NamedTuple

from msgspec import Struct

from tablemill.model.browsing import Filter
from tablemill.model.formats import DisplayFormat, Value
from tablemill.model.measures import ROW_COUNT, Grouping, Measure
from tablemill.model.strict import Strict

MOST_CELLS = 200_000
MOST_COLUMNS = 1_000

# A group's values as DuckDB prints them, outermost first. None is NULL. A subtotal has fewer, and the total has none.
Key = tuple[str | None, ...]


class PivotSort(Strict, frozen=True):
    """Orders the rows within each group: by their labels, or by one of their figures."""

    value: int | None = None  # which of the values, counted from 0; without it, the labels
    under: tuple[str, ...] = ()  # the labels of the figures' column; without them, the rows' totals
    descending: bool = False


class PivotSpec(Strict, frozen=True):
    rows: tuple[Grouping, ...] = ()
    columns: tuple[Grouping, ...] = ()
    values: tuple[Measure, ...] = ()
    subtotals: bool = True
    totals: bool = True
    sort: PivotSort = PivotSort()

    @property
    def measures(self) -> tuple[Measure, ...]:
        """A pivot without values counts the rows."""
        return self.values or (ROW_COUNT,)

    @property
    def column_names(self) -> tuple[str, ...]:
        """The table's columns that it reads."""
        grouped = (grouping.column for grouping in (*self.rows, *self.columns))
        return tuple(dict.fromkeys([*grouped, *(name for measure in self.values for name in measure.columns)]))


class Heading(NamedTuple):
    """A group of the table's rows, at the head of a pivot's row or column."""

    key: Key
    labels: tuple[str, ...]  # one for each part of the key
    filters: tuple[Filter, ...]  # they select exactly its rows
    is_total: bool  # a subtotal, or the total

    @property
    def label(self) -> str:
        return self.labels[-1] if self.labels else "Total"


class PivotColumn(NamedTuple):
    """One column of figures: one measure, for one group."""

    heading: Heading
    measure: int  # its place among the spec's measures
    titles: tuple[str, ...]  # the lines of its header; every column has as many
    format: DisplayFormat


class Pivot(Struct, frozen=True):
    """A group's row stands above the rows within it, and the total comes last. Subtotal columns follow their group."""

    spec: PivotSpec
    rows: tuple[Heading, ...]
    columns: tuple[PivotColumn, ...]
    figures: dict[tuple[Key, Key], tuple[Value, ...]]  # each measure's, by the row's and the column's key

    @property
    def corner(self) -> str:
        """The title above the rows' labels."""
        return " › ".join(grouping.column for grouping in self.spec.rows)

    def value(self, row: Heading, column: PivotColumn) -> Value:
        """None where there are no rows, and in a group's own row if subtotals are off."""
        if row.key and row.is_total and not self.spec.subtotals:
            return None
        found = self.figures.get((row.key, column.heading.key))
        return found[column.measure] if found else None

    def text(self, row: Heading, column: PivotColumn) -> str:
        return column.format.show(self.value(row, column))
