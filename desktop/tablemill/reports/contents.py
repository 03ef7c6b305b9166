"""Works out what a report shows. The window and every kind of file are drawn from the same contents."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Decimal
from itertools import groupby
from typing import NamedTuple

from msgspec.structs import replace

from tablemill.engine.sheets.measures import share_of
from tablemill.engine.sheets.sheet import Sheet
from tablemill.model.browsing import Filter, FilterTest, View
from tablemill.model.charts import Chart
from tablemill.model.column_formats import format_of, parse_value
from tablemill.model.errors import Cancelled, InvalidInput, TablemillError
from tablemill.model.formats import DisplayFormat, Value
from tablemill.model.measures import Figure, Function, Grouping, Measure, Period
from tablemill.model.pivots import Pivot, PivotSpec
from tablemill.model.reports import (
    ChartPart,
    DataPart,
    FigurePart,
    Part,
    PivotPart,
    Report,
    ReportFilter,
    TablePart,
    TextPart,
    mention,
    title_of,
)
from tablemill.model.tables import Column, ColumnKind, Table
from tablemill.model.task import Task
from tablemill.model.wording import counted
from tablemill.reports.problems import ReportTables, column_in, problem_of

FIRST_ROWS = 200  # They decide the default formats, and the window shows them.
_ROWS_AT_ONCE = 50_000
_MONTHS_IN = {Period.MONTH: 1, Period.QUARTER: 3, Period.YEAR: 12}
_ISO_DATE = re.compile(r"[12]\d{3}-(0[1-9]|1[0-2])(-\d\d.*)?")


class KeyFigure(NamedTuple):
    figure: Figure
    comparison: str = ""  # such as "▲ 1.2% against budget"
    is_good: bool | None = None  # None where there is no change, or nobody has said which way is better


@dataclass(frozen=True)
class Rows:
    """What a table part lists. Only its first rows are held in memory."""

    sheet: Sheet
    view: View
    columns: tuple[Column, ...]
    formats: tuple[DisplayFormat, ...]
    count: int
    first: list[tuple[Value, ...]]
    totals: tuple[Value, ...]  # one for each column, or none at all

    @property
    def total_line(self) -> tuple[Value, ...]:
        """The totals, with their label in the first column that has none."""
        at = self.totals.index(None) if None in self.totals else len(self.totals)
        return tuple("Total" if place == at else value for place, value in enumerate(self.totals))

    def read(self, task: Task) -> Iterator[tuple[Value, ...]]:
        yield from self.first
        for start in range(len(self.first), self.count, _ROWS_AT_ONCE):
            stretch = range(start, min(start + _ROWS_AT_ONCE, self.count))
            yield from _values(self.sheet, self.view, self.columns, stretch, task)


class Section(NamedTuple):
    """One part, worked out."""

    part: Part
    title: str
    body: KeyFigure | Chart | Pivot | Rows | str | None  # None if it has a problem
    notes: tuple[str, ...] = ()  # what a reader must know about its rows
    problem: str = ""
    rows: tuple[Sheet, View] | None = None  # those that it was worked out from


class Contents(NamedTuple):
    report: Report
    filters: dict[str, str]  # each one in force, in words, by its column
    as_of: datetime | None  # when its data last changed
    sections: list[Section]
    filter_problems: list[str]

    @property
    def problems(self) -> list[str]:
        failed = (each for each in self.sections if each.problem)
        return [
            problem_of(s.part, s.problem) for s in failed if not isinstance(s.part, TextPart)
        ] + self.filter_problems

    @property
    def subtitle(self) -> str:
        as_of = (
            [f"Data as of {DisplayFormat(date='d mmm yyyy hh:mm').show(self.as_of.astimezone())}"] if self.as_of else []
        )
        return " · ".join([*self.filters.values(), *as_of])


def side_by_side(sections: Iterable[Section], most: int = 4) -> Iterator[list[Section]]:
    """The report's rows. Figures that follow each other share rows evenly, and any other part has its own."""
    for are_figures, group in groupby(sections, lambda section: isinstance(section.part, FigurePart)):
        found = list(group)
        rows = -(-len(found) // most) if are_figures else len(found)
        width = -(-len(found) // rows)
        yield from (found[at : at + width] for at in range(0, len(found), width))


class _Narrowing(NamedTuple):
    """A filter of the report, with its window fixed."""

    column: str
    words: str
    tests: tuple[tuple[FilterTest, str], ...]
    is_window: bool = False
    is_split: bool = False


class Evaluation:
    """One report on one state of Storage."""

    def __init__(self, report: Report, tables: Iterable[Table], sheet_of: Callable[[Table], Sheet], task: Task) -> None:
        self._report, self._tables, self._sheet_of, self._task = report, ReportTables(report, tables), sheet_of, task
        self._narrowings: list[_Narrowing] = []
        self._filter_problems: list[str] = []
        for each in report.filters:
            try:
                self._narrowings += [self._narrowing(each)] if each.narrows else []
            except Cancelled:
                raise
            except TablemillError as error:
                self._filter_problems.append(problem_of(each, str(error)))

    def contents(self, only: ReportFilter | None = None, known: Mapping[Part, Section] | None = None) -> Contents:
        """`only` is the value of one file of a split, which `split_values` has found to reach every part.

        `known` has sections that were worked out earlier, with the same filters and tables.
        """
        narrowings = self._narrowings
        if only:  # The values that other filters keep may be those of other files, so they go unnamed.
            narrowings = [n if n.is_window else n._replace(words=f"{n.column}: chosen values") for n in narrowings]
            narrowings.append(self._narrowing(only)._replace(is_split=True))
        sections = [(known or {}).get(part) or self._section(part, narrowings) for part in self._report.parts]
        words = {each.column.lower(): each.words for each in narrowings}  # So a split names no other value.
        as_of = max((table.updated_at for table in self._tables.used), default=None)
        return Contents(self._report, words, as_of, sections, self._filter_problems)

    def values_of(self, name: str) -> list[str]:
        """The values that a column has in the report's tables, for a filter to choose from."""
        found = ((table, column_in(table, name)) for table in self._tables.used)
        return self._distinct((table, column, View()) for table, column in found if column)

    def split_values(self, name: str) -> list[str]:
        """The values that get a file each: those in the rows that some part shows."""
        if problems := self._tables.problems() + self._filter_problems:
            raise InvalidInput(" ".join(problems))
        sources = []
        for part in self._report.data_parts():
            table = self._tables.of_part(part)
            if (column := column_in(table, name)) is None:
                raise InvalidInput(
                    f'{mention(part)} cannot be split by {name}, because {table.id} has no column "{name}". '
                    "Every file would hold all of its data, so none was written."
                )
            sources.append((table, column, _view(part, table, self._narrowings)))
        return self._distinct(sources)

    def _distinct(self, sources: Iterable[tuple[Table, Column, View]]) -> list[str]:
        found: dict[object, str] = {}  # by the value itself, since one table may print 2 and another 2.0
        for table, column, view in sources:
            spec = PivotSpec((Grouping(column.name),), totals=False)
            for row in self._sheet_of(table).pivot(view, spec, self._task).rows:
                found.setdefault(parse_value(text := row.key[0] or "", column.kind), text)
        return list(dict.fromkeys(found.values()))

    def _narrowing(self, filter: ReportFilter) -> _Narrowing:
        table, column = self._tables.of_filter(filter)
        if not filter.last:
            return _Narrowing(filter.column, str(filter), (Filter.one_of("", filter.values)[1:],))
        if (latest := self._latest_date(self._sheet_of(table), View(), column)) is None:
            raise InvalidInput(f"{table.id} has no date in {column.name} to count back from.")
        first, last, end = (_period_start(latest, filter.period, by) for by in (1 - filter.last, 0, 1))
        span = " to ".join(dict.fromkeys(filter.period.label(day, DisplayFormat()) for day in (first, last)))
        return _Narrowing(
            filter.column,
            f"{filter.column}: {span}",
            ((FilterTest.AT_LEAST, str(first)), (FilterTest.BELOW, str(end))),
            True,
        )

    def _latest_date(self, sheet: Sheet, view: View, column: Column) -> date | None:
        """Text such as 2026-01 counts as dates too."""
        view = view._replace(filters=(*view.filters, Filter(column.name, FilterTest.FILLED)))
        ends = sheet.figures(view, [Measure(column.name, f) for f in (Function.MIN, Function.MAX)], self._task)
        if (latest := ends[1].value) is None:
            return None
        if column.kind not in (ColumnKind.DATE, ColumnKind.TIMESTAMP, ColumnKind.TEXT) or not all(
            isinstance(end.value, date) or _ISO_DATE.fullmatch(str(end.value)) for end in ends
        ):
            raise InvalidInput(f"{column.name} does not hold dates: it goes from {ends[0].value} to {latest}.")
        try:
            return date.fromisoformat(f"{latest}-01"[:10])
        except ValueError as error:
            raise InvalidInput(f"{column.name} holds {latest}, which is no date.") from error

    def _section(self, part: Part, narrowings: list[_Narrowing]) -> Section:
        if isinstance(part, TextPart):
            return Section(part, part.title, part.text)
        try:
            table = self._tables.of_part(part)
            sheet, view = self._sheet_of(table), _view(part, table, narrowings)
            for column in (column_in(table, each.column) for each in narrowings if each.is_window):
                if column and column.kind is ColumnKind.TEXT:
                    self._latest_date(sheet, View(), column)  # It refuses text that holds no dates.
            section = Section(part, title_of(part), None, _notes(part, table, narrowings), rows=(sheet, view))
            if isinstance(part, ChartPart):
                return section._replace(body=sheet.chart(view, replace(part.chart, title=""), self._task))
            if isinstance(part, PivotPart):
                return section._replace(body=sheet.pivot(view, part.pivot, self._task))
            if isinstance(part, TablePart):
                return self._with_rows(section, part, table, sheet, view._replace(sort=part.sort))
            return self._with_figure(section, part, table, narrowings)
        except Cancelled:
            raise
        except TablemillError as error:
            return Section(part, title_of(part), None, problem=str(error))

    def _with_rows(self, section: Section, part: TablePart, table: Table, sheet: Sheet, view: View) -> Section:
        columns = tuple(map(table.column, part.columns)) or table.columns
        selected = sheet.count(view, self._task)
        count = min(selected, part.limit or selected)
        first = _values(sheet, view, columns, range(min(count, FIRST_ROWS)), self._task)
        formats = tuple(format_of(c, sheet.formats, [row[at] for row in first]) for at, c in enumerate(columns))
        summed = [column.name for column in columns if column.name in part.totals]
        figures = sheet.figures(view, list(map(Measure, summed)), self._task) if summed else []
        sums = {name: figure.value for name, figure in zip(summed, figures, strict=True)}
        totals = tuple(sums.get(column.name) for column in columns) if sums else ()
        cut = f"The first {count:,} of {counted(selected, 'row')}.{' The totals are of them all.' * bool(totals)}"
        notes = section.notes + (cut,) * (count < selected) + ("There are no rows.",) * (not count)
        return section._replace(body=Rows(sheet, view, columns, formats, count, first, totals), notes=notes)

    def _with_figure(self, section: Section, part: FigurePart, table: Table, narrowings: list[_Narrowing]) -> Section:
        sheet = self._sheet_of(table)

        def figure(measure: Measure, narrowings: list[_Narrowing]) -> Figure:
            """A share is of the rows that the report selects, so that it tells nothing of any others."""
            view = _view(part, table, narrowings)
            if not measure.function.is_share:
                return sheet.figures(view, [measure], self._task)[0]
            amount = Measure(measure.column, Function.SUM if measure.column else Function.COUNT)
            views = (view, View(filters=_filters(table, narrowings)))
            share = share_of(*(sheet.figures(each, [amount], self._task)[0].value for each in views))
            return Figure(measure.label, share, measure.format or DisplayFormat(decimals=1, percent=True))

        reference = None
        if part.latest and (period := part.latest.by):
            # Every file of a split shows the same period: the last in which the figure has something to go on.
            column, view = table.column(part.latest.column), _view(part, table, self._narrowings)
            filled = tuple(Filter(name, FilterTest.FILLED) for name in part.value.columns)
            if latest := self._latest_date(sheet, view._replace(filters=view.filters + filled), column):
                now, before = (_one_period(column, latest, period, by) for by in (0, -1))
                section = section._replace(title=f"{section.title}, {now.words}")
                # The period before counts even if the report's window begins after it.
                unbounded = [n for n in narrowings if not (n.is_window and column_in(table, n.column) == column)]
                narrowings = [*unbounded, now]
                if not part.against:
                    reference = figure(part.value, [*unbounded, before])._replace(title=before.words)
        if against := part.against:
            reference = figure(against, narrowings)._replace(title=against.short_label)
        body = _compared(figure(part.value, narrowings), reference, part.lower_is_better)
        return section._replace(body=body, rows=(sheet, _view(part, table, narrowings)))


def _filters(table: Table, narrowings: Iterable[_Narrowing]) -> tuple[Filter, ...]:
    found = []
    for each in narrowings:
        if column := column_in(table, each.column):
            if each.is_window and column.kind not in (ColumnKind.DATE, ColumnKind.TIMESTAMP, ColumnKind.TEXT):
                raise InvalidInput(f"{column.name} of {table.id} holds no dates, which the report's filter needs.")
            is_text_date = (
                each.is_window and column.kind is ColumnKind.TEXT
            )  # As text, 2026-01 comes before 2026-01-01.
            found += [
                Filter(column.name, t, value.removesuffix("-01") if is_text_date else value) for t, value in each.tests
            ]
    return tuple(found)


def _view(part: DataPart, table: Table, narrowings: Iterable[_Narrowing]) -> View:
    return View(filters=part.where + _filters(table, narrowings), search=part.search)


def _notes(part: DataPart, table: Table, narrowings: Sequence[_Narrowing]) -> tuple[str, ...]:
    own = [*map(str, part.where), *[f'any column contains "{part.search}"'] * bool(part.search)]
    unreached = [each.column for each in narrowings if column_in(table, each.column) is None]
    notes = [f"Only rows where {' and '.join(own)}."] * bool(own)
    if own and any(each.is_split for each in narrowings):
        notes = [
            f"Only some rows, chosen by {' and '.join(dict.fromkeys(f.column for f in part.where)) or 'a search'}."
        ]
    return *notes, *(f"Not filtered by {name}: its table has no such column." for name in unreached)


def _values(sheet: Sheet, view: View, columns: Sequence[Column], rows: range, task: Task) -> list[tuple[Value, ...]]:
    kinds, names = [column.kind for column in columns], [column.name for column in columns]
    return [tuple(map(parse_value, row, kinds)) for row in sheet.rows(view, rows, task, names)]


def _period_start(day: date, period: Period, shift: int) -> date:
    """The first day of the period that is `shift` periods after the one that holds `day`."""
    try:
        if period is Period.DAY:
            return day + timedelta(days=shift)
        if period is Period.WEEK:
            return day + timedelta(days=-day.weekday(), weeks=shift)
        length = _MONTHS_IN[period]
        year, month = divmod(((day.year * 12 + day.month - 1) // length + shift) * length, 12)
        return date(year, month + 1, 1)
    except (OverflowError, ValueError) as error:
        raise InvalidInput(f"Counting {period}s from {day} leads beyond the calendar.") from error


def _one_period(column: Column, day: date, period: Period, shift: int) -> _Narrowing:
    start, end = _period_start(day, period, shift), _period_start(day, period, shift + 1)
    tests = ((FilterTest.AT_LEAST, str(start)), (FilterTest.BELOW, str(end)))
    return _Narrowing(column.name, period.label(start, DisplayFormat()), tests, is_window=True)


def _compared(figure: Figure, reference: Figure | None, lower_is_better: bool | None) -> KeyFigure:
    """Percentages differ by points, and other figures by a share of the reference."""
    if reference is None:
        return KeyFigure(figure)
    now, then = figure.value, reference.value
    if not (isinstance(now, int | float | Decimal) and isinstance(then, int | float | Decimal)):
        return KeyFigure(figure, f"{reference.title}: {str(reference) or 'no figure'}")
    if not (difference := float(now) - float(then)):
        return KeyFigure(figure, f"Level with {reference.title}")
    if figure.format.percent:
        size = f"{abs(difference) * 100:,.1f} points"
    else:
        size = f"{abs(difference / float(then)):,.1%}" if then else figure.format.show(abs(difference))
    comparison = f"{'▲' if difference > 0 else '▼'} {size} against {reference.title}"
    return KeyFigure(figure, comparison, None if lower_is_better is None else (difference > 0) != lower_is_better)
