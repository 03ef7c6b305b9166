"""Works out a pivot in one query. Each subtotal and total is a grouping set, so it comes from the rows themselves."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from tablemill.engine.sheets.measures import BoundGrouping, BoundMeasure, rows_with, share_of
from tablemill.engine.sheets.selection import Selection
from tablemill.model.column_formats import parse_value
from tablemill.model.errors import InvalidInput
from tablemill.model.formats import Formats, Value
from tablemill.model.measures import Function, calendar_places
from tablemill.model.pivots import MOST_CELLS, MOST_COLUMNS, Heading, Key, Pivot, PivotColumn, PivotSpec

_MOST_GROUPINGS = 12
_ADVICE = "Group dates by a longer period, take a column out, or filter the rows."
Figures = dict[tuple[Key, Key], tuple[Value, ...]]


def pivot(selection: Selection, spec: PivotSpec, formats: Formats) -> Pivot:
    if len(spec.rows) + len(spec.columns) > _MOST_GROUPINGS:
        raise InvalidInput(f"A pivot groups by {_MOST_GROUPINGS} columns at most.")
    down, across = (
        _Axis([BoundGrouping.of(grouping, selection, formats) for grouping in groupings], name)
        for groupings, name in ((spec.rows, "r"), (spec.columns, "c"))
    )
    measures = [BoundMeasure.of(measure, selection, formats) for measure in spec.measures]
    figures = _with_shares(_fetch(selection, down, across, measures), measures)
    columns = _columns(spec, across, measures, figures)
    _sort(down, spec, across, figures)
    rows = [*down.walk((), groups_first=True), *[down.total] * (spec.totals or not spec.rows)]
    if len(rows) * len(columns) > MOST_CELLS:
        raise _too_many_cells()
    return Pivot(spec, tuple(rows), columns, figures)


class _Axis:
    """The tree of groups down a pivot's side, or across its top."""

    def __init__(self, groupings: list[BoundGrouping], prefix: str) -> None:
        self.groupings = groupings
        self.names = [f"{prefix}{at}" for at in range(len(groupings))]  # in the query
        self.total = Heading((), (), (), is_total=bool(groupings))
        self.headings: dict[Key, Heading] = {(): self.total}
        self.children: dict[Key, list[Heading]] = defaultdict(list)

    @property
    def depth_sql(self) -> str:
        """How many of its groupings a row of the query has. This tells a total from a group of NULLs."""
        return " - ".join([str(len(self.names)), *(f"grouping({name})" for name in self.names)])

    def add(self, key: Key, period_end: str | None) -> None:
        """A group comes after the group that it is within, and after those that sort before it."""
        parent, grouping = self.headings[key[:-1]], self.groupings[len(key) - 1]
        labels = (*parent.labels, grouping.label(key[-1]))
        filters = parent.filters + grouping.filters(key[-1], period_end)
        self.headings[key] = heading = Heading(key, labels, filters, len(key) < len(self.groupings))
        self.children[parent.key].append(heading)

    def put_in_calendar_order(self) -> None:
        """Puts the names of months and weekdays, which DuckDB sorts as any text, in their own order."""
        for siblings in self.children.values():
            named = [heading for heading in siblings if heading.key[-1]]
            if places := calendar_places([heading.label for heading in named]):
                place_of = {heading.key: place for heading, place in zip(named, places, strict=True)}
                siblings.sort(key=lambda heading: place_of.get(heading.key, 12))

    def walk(self, key: Key, groups_first: bool) -> Iterator[Heading]:
        for heading in self.children.get(key, ()):
            within = self.walk(heading.key, groups_first)
            yield from (heading, *within) if groups_first else (*within, heading)


def _fetch(selection: Selection, down: _Axis, across: _Axis, measures: Sequence[BoundMeasure]) -> Figures:
    limit = 2 * MOST_CELLS // len(measures)  # Totals that are not shown are fetched too.
    found = selection.cursor.execute(_query(selection, down, across, measures, limit + 1)).fetchall()
    if len(found) > limit:
        raise _too_many_cells()
    figures: Figures = {}
    kinds, first_column, count = [each.kind for each in measures], len(down.names), len(down.names + across.names)
    for row_depth, column_depth, *cells in found:
        row, column = tuple(cells[:row_depth]), tuple(cells[first_column : first_column + column_depth])
        if row and not column:
            down.add(row, cells[count + row_depth - 1])
        elif column and not row:
            across.add(column, cells[count + first_column + column_depth - 1])
        figures[row, column] = tuple(map(parse_value, cells[2 * count :], kinds))
    for axis in (down, across):
        axis.put_in_calendar_order()
    return figures


def _query(selection: Selection, down: _Axis, across: _Axis, measures: Sequence[BoundMeasure], limit: int) -> str:
    """Its columns are both depths, then the groups, the ends of their periods, and the measures, all as text."""
    groups = list(zip(down.names + across.names, down.groupings + across.groupings, strict=True))
    rows, refer = rows_with(selection, {name: grouping.sql for name, grouping in groups})
    rollups = ", ".join(f"ROLLUP ({', '.join(axis.names)})" for axis in (down, across) if axis.names)
    aggregates = [f"{each.sql(refer)} AS m{at}" for at, each in enumerate(measures)]
    depths = [f"{down.depth_sql} AS row_depth", f"{across.depth_sql} AS column_depth"]
    grouped = f"""
        SELECT {", ".join([*depths, *(name for name, _ in groups), *aggregates])}
        FROM {rows} GROUP BY {rollups or "()"} LIMIT {limit}
    """
    texts = [grouping.as_text(name) for name, grouping in groups]
    texts += [grouping.end_as_text(name) for name, grouping in groups]
    texts += [f"m{at}::VARCHAR" for at in range(len(measures))]
    order = ["row_depth", "column_depth"]
    for name, grouping in groups:
        order += [f"nullif(lower({name}::VARCHAR), '')"] * grouping.column.type.startswith("VARCHAR") + [name]
    return f"SELECT row_depth, column_depth, {', '.join(texts)} FROM ({grouped}) ORDER BY {', '.join(order)}"


def _with_shares(sums: Figures, measures: Sequence[BoundMeasure]) -> Figures:
    shares = [(at, each.measure.function) for at, each in enumerate(measures) if each.measure.function.is_share]
    if not shares:
        return sums
    figures = {}
    for (row, column), found in sums.items():
        values = list(found)
        for at, function in shares:
            whole = row if function is Function.ROW_SHARE else (), column if function is Function.COLUMN_SHARE else ()
            values[at] = share_of(found[at], sums[whole][at])
        figures[row, column] = tuple(values)
    return figures


def _columns(
    spec: PivotSpec, across: _Axis, measures: Sequence[BoundMeasure], figures: Figures
) -> tuple[PivotColumn, ...]:
    headings = [heading for heading in across.walk((), groups_first=False) if spec.subtotals or not heading.is_total]
    headings += [across.total] * (spec.totals or not spec.columns)
    if (count := len(headings) * len(measures)) > MOST_COLUMNS:
        raise InvalidInput(f"This pivot would have {count:,} columns, and the limit is {MOST_COLUMNS:,}. {_ADVICE}")
    formats = [each.format([values[at] for values in figures.values()]) for at, each in enumerate(measures)]
    names_measures = len(measures) > 1 or not spec.columns
    columns = []
    for heading in headings:
        lines = (*heading.labels, "Total", *[""] * len(spec.columns))[: len(spec.columns)]
        for at, each in enumerate(measures):
            columns.append(PivotColumn(heading, at, lines + (each.measure.label,) * names_measures, formats[at]))
    return tuple(columns)


def _sort(down: _Axis, spec: PivotSpec, across: _Axis, figures: Figures) -> None:
    """Rows without a figure, or without a label, come last either way."""
    sort = spec.sort
    if sort.value is None or not 0 <= sort.value < len(spec.measures):
        for siblings in down.children.values() if sort.descending else ():
            siblings.reverse()
            siblings.sort(key=lambda heading: not heading.key[-1])
        return
    at = sort.value
    # If the data no longer has that column, the totals decide.
    column = next((key for key, heading in across.headings.items() if heading.labels == sort.under), ())

    def figure(heading: Heading) -> Any:
        found = figures.get((heading.key, column))
        return found[at] if found and found[at] == found[at] else None  # NaN has no place in an order.

    for siblings in down.children.values():
        known = [heading for heading in siblings if figure(heading) is not None]
        known.sort(key=lambda heading: (isinstance(figure(heading), str), figure(heading)), reverse=sort.descending)
        siblings[:] = known + [heading for heading in siblings if figure(heading) is None]


def _too_many_cells() -> InvalidInput:
    return InvalidInput(f"This pivot would have more than the limit of {MOST_CELLS:,} cells. {_ADVICE}")
