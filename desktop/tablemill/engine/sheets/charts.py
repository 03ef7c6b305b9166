"""The figures of a chart. DuckDB aggregates, so only what can be drawn leaves it."""

import math
import re
from calendar import monthrange
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, NamedTuple

from msgspec.structs import replace

from tablemill.engine.sheets.conditions import is_empty
from tablemill.engine.sheets.measures import BoundGrouping, BoundMeasure, rows_with
from tablemill.engine.sheets.profiles import histogram, is_ranged, on_axis
from tablemill.engine.sheets.selection import Selection
from tablemill.model.charts import SERIES_COLOURS, Chart, ChartKind, ChartSpec, Series
from tablemill.model.column_formats import format_of, show_text
from tablemill.model.errors import InvalidInput
from tablemill.model.formats import DisplayFormat, Formats
from tablemill.model.measures import ROW_COUNT, Function, Grouping, Period, calendar_places
from tablemill.model.quoting import quote_name, quote_text
from tablemill.model.tables import ColumnKind
from tablemill.model.wording import counted

_MOST_CATEGORIES, _MOST_POINTS, _MOST_PERIODS, _HISTOGRAM_BARS = 40, 5000, 10_000, 30
_MOST_PERIODS_AS_BARS, _MOST_PERIODS_AS_LINE = 400, 1500  # when the period is ours to choose
_MONTHS_IN = {Period.MONTH: 1, Period.QUARTER: 3, Period.YEAR: 12}
_MINUTES_IN = {Period.MINUTE: 1, Period.HOUR: 60, Period.DAY: 24 * 60, Period.WEEK: 7 * 24 * 60}
_SHARE_WINDOWS = {
    Function.SHARE: "",
    Function.ROW_SHARE: "PARTITION BY x",
    Function.COLUMN_SHARE: "PARTITION BY series",
}
_STARTS_WITH_YEAR = re.compile(r"(FY ?)?(19|20)\d\d(?!\d{3})")
_LINES = (ChartKind.LINE, ChartKind.AREA)


def chart(selection: Selection, spec: ChartSpec, formats: Formats) -> Chart:
    if not spec.x.column:
        raise InvalidInput("A chart needs a column across.")
    query = _ChartQuery(selection, spec, formats)
    if spec.kind is ChartKind.HISTOGRAM:
        made = query.histogram()
    elif spec.kind is ChartKind.SCATTER:
        made = query.scatter()
    elif moment := query.moment_sql():
        made = query.over_time(moment)
    elif query.x.column.kind.is_number:
        made = query.over_numbers()
    else:
        made = query.by_category()
    titles = {"x_title": spec.x_title or made.x_title, "y_title": spec.y_title or made.y_title}
    return replace(made, **titles, note=" ".join(query.notes))


class _Split(NamedTuple):
    """How the rows are divided into series."""

    sql: str  # gives a row's place among the labels
    labels: list[str]


class _ChartQuery:
    """Each public method makes the chart for one kind of axis, and adds to `notes` what it leaves out."""

    def __init__(self, selection: Selection, spec: ChartSpec, formats: Formats) -> None:
        self._selection, self._spec, self._formats = selection, spec, formats
        self.notes: list[str] = []
        self.x = BoundGrouping.of(spec.x, selection, formats)
        if spec.kind is not ChartKind.HISTOGRAM:
            if len(spec.y) > len(SERIES_COLOURS):
                raise InvalidInput(f"A chart shows {len(SERIES_COLOURS)} values at most.")
            self._measures = [BoundMeasure.of(measure, selection, formats) for measure in spec.measures]
            for each in self._measures:
                if not each.kind.is_number:
                    raise InvalidInput(f"{each.measure.column} holds no numbers to draw.")
            self._split = self._split_into_series()

    def histogram(self) -> Chart:
        x = self.x.column
        if not is_ranged(x):
            raise InvalidInput(f"A histogram needs numbers or dates. A bar chart counts the values of {x.name}.")
        bars = histogram(self._selection, self._selection.source, x, _HISTOGRAM_BARS)
        starts = [bar.label.partition(" to ")[0] for bar in bars]
        format = replace(format_of(x, self._formats), decimals=None)  # Rounding would misplace an edge.
        self._note_rows_without(on_axis(x))
        counts = Series(ROW_COUNT.label, tuple(bar.rows for bar in bars), DisplayFormat(thousands=True, decimals=0))
        labels = tuple(show_text(format, start, ColumnKind.DECIMAL if x.kind.is_number else x.kind) for start in starts)
        return Chart(self._spec, (counts,), labels, x.name, counts.name, is_even=True)

    def scatter(self) -> Chart:
        x, ys = self.x.column, [each.column for each in self._measures if each.column and each.column.kind.is_number]
        if len(ys) < len(self._measures) or not is_ranged(x):
            raise InvalidInput("A scatter chart needs numbers or dates across, and numbers up.")
        up = {f"y{at}": on_axis(y) for at, y in enumerate(ys)}
        rows, _ = rows_with(self._selection, {"series": self._split.sql, "x": on_axis(x), **up})
        whole = f"SELECT series, x, {', '.join(up)} FROM {rows} WHERE x + coalesce({', '.join(up)}) IS NOT NULL"
        if (count := self._fetch(f"SELECT count(*) FROM ({whole})")[0][0]) > _MOST_POINTS:
            self.notes.append(f"A random {_MOST_POINTS:,} of {count:,} points.")
        points = self._fetch(f"FROM ({whole}) USING SAMPLE reservoir({_MOST_POINTS} ROWS) REPEATABLE (1)")
        series = []
        for place in range(len(self._split.labels)):
            for at, y in enumerate(ys):
                own = [(row[1], row[2 + at]) for row in points if row[0] == place and row[2 + at] is not None]
                xs, values = tuple(point[0] for point in own), tuple(point[1] for point in own)
                name = self._series_name(place, self._measures[at].measure.title or y.name)
                series.append(Series(name, values, format_of(y, self._formats, values), xs))
        x_format = format_of(x, self._formats, [row[1] for row in points])
        y_title = ys[0].name * (len(ys) == 1)
        return Chart(self._spec, tuple(series), (), x.name, y_title, x_format, x_is_time=not x.kind.is_number)

    def moment_sql(self) -> str | None:
        """The column across as a timestamp, if it holds dates, or text such as 2026-01 and 2026-01-31."""
        column, name = self.x.column, quote_name(self.x.column.name)
        if column.kind in (ColumnKind.DATE, ColumnKind.TIMESTAMP):
            return f"CASE WHEN {name}::TIMESTAMP BETWEEN '0001-01-01' AND '9999-12-31' THEN {name}::TIMESTAMP END"
        if column.kind is not ColumnKind.TEXT:
            return None
        moment = f"try_cast(left({name}::VARCHAR || '-01', 10) AS DATE)::TIMESTAMP"
        is_date = rf"regexp_full_match({name}::VARCHAR, '[12]\d\d\d-\d\d(-\d\d)?') AND {moment} IS NOT NULL"
        filled = f"SELECT 1 FROM {self._selection.source} AND NOT {is_empty(column)}"
        is_all_dates = not self._fetch(f"{filled} AND NOT ({is_date}) LIMIT 1") and self._fetch(f"{filled} LIMIT 1")
        return moment if is_all_dates else None

    def over_time(self, moment: str) -> Chart:
        """Every period from the first to the last is there, whether it has rows or not."""
        period = self.x.period or self._fitting_period(moment)
        cells = self._cells(f"date_trunc('{period}', {moment})")
        found = self._fetch(f"FROM ({cells}) WHERE x IS NOT NULL LIMIT {_MOST_PERIODS * len(self._split.labels) + 1}")
        self._note_rows_without(moment)
        known = [row[0] for row in found]
        starts = list(islice(_periods(min(known), max(known), period), _MOST_PERIODS + 1)) if known else []
        if len(starts) > _MOST_PERIODS:
            raise InvalidInput(
                f"{self.x.column.name} spans more than {_MOST_PERIODS:,} {period}s. "
                "Group it by a longer period, or filter the rows."
            )
        labels = [period.label(start if period.is_within_day else start.date(), self.x.format) for start in starts]
        made = self._chart(found, starts, labels, is_complete=True)
        return replace(made, x_title=Grouping(self.x.column.name, period).label, x_is_time=True)

    def over_numbers(self) -> Chart:
        """Whole numbers that lie close together, such as years, are all there. A line gets a true scale."""
        x = self.x.column
        ends = f"min({on_axis(x)}), max({on_axis(x)}), count(DISTINCT {on_axis(x)})"
        [(least, greatest, count)] = self._fetch(f"SELECT {ends} FROM {self._selection.source}")
        if count and x.kind is ColumnKind.INTEGER and max(-least, greatest) < 2**53:
            every = range(int(least), int(greatest) + 1)
            if len(every) <= min(max(_MOST_CATEGORIES, 2 * count), _MOST_PERIODS_AS_BARS):
                self._note_rows_without(on_axis(x))
                labels = [self.x.label(str(number)) for number in every]
                return self._chart(self._fetch(self._cells(on_axis(x))), every, labels, is_complete=True)
        if self._spec.kind not in _LINES or not count:
            return self.by_category()
        place = on_axis(x)
        if count > _MOST_POINTS:
            start, step = f"({least!r})::DOUBLE", f"({(greatest - least) / _MOST_POINTS!r})::DOUBLE"
            nth = f"floor(({place} - {start}) / {step})"
            place = f"{start} + {step} * ({nth} - ({nth} >= {_MOST_POINTS})::INTEGER)"
            self.notes.append(f"{count:,} values of {x.name}, taken together in {_MOST_POINTS:,} equal ranges.")
        self._note_rows_without(on_axis(x))
        found = self._fetch(f"FROM ({self._cells(place)}) WHERE x IS NOT NULL")
        xs = tuple(sorted({row[0] for row in found}))
        made = self._chart(found, xs, ())
        series = tuple(each._replace(xs=xs) for each in made.series)
        return replace(made, series=series, x_format=format_of(x, self._formats, xs))

    def by_category(self) -> Chart:
        """The largest first, unless the categories have an order of their own."""
        found = self._fetch(f"""
            WITH cells AS MATERIALIZED ({self._cells(self.x.sql)}), kept AS (
                SELECT x, sum(m0) AS size, count(*) OVER () AS categories FROM cells GROUP BY x
                ORDER BY sum(abs(m0)) DESC NULLS LAST, x LIMIT {_MOST_CATEGORIES}
            )
            SELECT cells.* REPLACE (cells.x::VARCHAR AS x), size, categories
            FROM cells JOIN kept ON cells.x IS NOT DISTINCT FROM kept.x ORDER BY kept.x
        """)
        if found and (count := found[0][-1]) > _MOST_CATEGORIES:
            self.notes.append(f"The largest {_MOST_CATEGORIES} of {count:,} values of {self.x.column.name}.")
        sizes = {row[0]: row[-2] for row in found}
        texts = _in_calendar_order(list(sizes))
        named = [text for text in texts if text]
        is_ordered = (
            self.x.kind is not ColumnKind.TEXT or calendar_places(named) or all(map(_STARTS_WITH_YEAR.match, named))
        )
        if not (is_ordered or self._spec.kind in _LINES):
            texts.sort(key=lambda text: math.inf if sizes[text] is None else -sizes[text])
        return self._chart(found, texts, [self.x.label(text) for text in texts])

    def _fetch(self, query: str) -> list[tuple[Any, ...]]:
        return self._selection.cursor.execute(query).fetchall()

    def _note_rows_without(self, place: str) -> None:
        if count := self._fetch(f"SELECT count(*) FROM {self._selection.source} AND ({place}) IS NULL")[0][0]:
            self.notes.append(f"Leaves out {counted(count, 'row')} with no {self.x.column.name} to draw.")

    def _split_into_series(self) -> _Split:
        """The commonest groups get a colour each. The rest share one, so that a stack still adds up."""
        if self._spec.series is None:
            return _Split("0", [""])
        by = BoundGrouping.of(self._spec.series, self._selection, self._formats)
        most = max(2, len(SERIES_COLOURS) // len(self._measures))
        rows, _ = rows_with(self._selection, {"series": by.sql})
        found = self._fetch(f"""
            SELECT {by.as_text("series")}, row_number() OVER (ORDER BY series), count(*) OVER ()
            FROM {rows} GROUP BY series ORDER BY count(*) DESC, series LIMIT {most}
        """)
        others = found[0][2] - most + 1 if found and found[0][2] > most else 0
        kept = sorted(found[: most - bool(others)], key=lambda row: row[1])
        texts = _in_calendar_order([row[0] for row in kept])
        labels = [by.label(text) for text in texts]
        if others:
            labels.append(f"{others:,} others")
            self.notes.append(f"The {others:,} rarest values of {by.column.name} are taken together.")
        listed = ", ".join("NULL" if text is None else quote_text(text) for text in texts)
        place = f"list_position([{listed}]::VARCHAR[], {by.as_text(by.sql)}) - 1"
        return _Split(f"coalesce({place}, {len(texts)})", labels)

    def _fitting_period(self, moment: str) -> Period:
        """The period that the dates already stand for, or a longer one if there would be too many to draw."""
        most = _MOST_PERIODS_AS_LINE if self._spec.kind in _LINES else _MOST_PERIODS_AS_BARS
        known = f"FROM (SELECT {moment} AS x FROM {self._selection.source}) WHERE x IS NOT NULL"
        some = [row[0] for row in self._fetch(f"SELECT DISTINCT x {known} LIMIT {most + 1}")]
        if not some:
            return Period.DAY
        first, last = self._fetch(f"SELECT min(x), max(x) {known}")[0] if len(some) > most else (min(some), max(some))
        periods = list(Period)[list(Period).index(_own_period(some)) :]
        fitting = (each for each in periods if len(list(islice(_periods(first, last, each), most + 1))) <= most)
        return next(fitting, Period.YEAR)

    def _cells(self, place: str) -> str:
        """A query for x, series, and each measure as m0, m1 and so on."""
        rows, refer = rows_with(self._selection, {"x": place, "series": self._split.sql})
        figures = []
        for at, each in enumerate(self._measures):
            figure = f"({each.sql(refer)})::DOUBLE"
            if (window := _SHARE_WINDOWS.get(each.measure.function)) is not None:
                figure += f" / nullif(sum({figure}) OVER ({window}), 0)"
            figures.append(f"CASE WHEN abs({figure}) < 1e300 THEN {figure} END AS m{at}")
        return f"SELECT x, series, {', '.join(figures)} FROM {rows} GROUP BY x, series"

    def _series_name(self, place: int, measure: str) -> str:
        group = self._split.labels[place]
        return f"{group} · {measure}" if group and len(self._measures) > 1 else group or measure

    def _chart(
        self, found: list[tuple[Any, ...]], xs: Sequence[Any], labels: Sequence[str], is_complete: bool = False
    ) -> Chart:
        """On a complete axis, a sum or a count is zero wherever a series has no rows between its first and last."""
        cells, series = {(row[0], row[1]): row[2:] for row in found}, []
        for at, each in enumerate(self._measures):
            format = each.format([row[2 + at] for row in found])
            function = each.measure.function
            adds_up = function.is_share or function in (Function.SUM, Function.COUNT, Function.DISTINCT)
            for place in range(len(self._split.labels)):
                rows = [cells.get((x, place)) for x in xs]
                filled = [nth for nth, row in enumerate(rows) if row and row[at] is not None]
                zeros = range(filled[0], filled[-1]) if filled and is_complete and adds_up else range(0)
                values = tuple(row[at] if row else 0.0 if nth in zeros else None for nth, row in enumerate(rows))
                series.append(Series(self._series_name(place, each.measure.label), values, format))
        if self._spec.kind is ChartKind.BAR_LINE and len(series) > 1:
            lines = len(self._split.labels) if len(self._measures) > 1 else 1
            series[-lines:] = _as_lines(series[-lines:], series[:-lines])
        y_title = self._measures[0].measure.label * (len(self._measures) == 1)
        return Chart(self._spec, tuple(series), tuple(labels), self.x.column.name, y_title, is_even=is_complete)


def _as_lines(lines: list[Series], bars: list[Series]) -> list[Series]:
    """Lines get an axis of their own if their unit is not the bars', or if one would flatten the other."""
    sizes = [
        max((abs(value) for each in group for value in each.values if value), default=0) for group in (lines, bars)
    ]
    is_apart = lines[0].format.percent != bars[0].format.percent or 0 < min(sizes) * 8 < max(sizes)
    return [each._replace(is_line=True, on_right_axis=is_apart) for each in lines]


def _in_calendar_order(texts: list[str | None]) -> list[str | None]:
    named = [text for text in texts if text]
    place_of: dict[str | None, int] = dict(zip(named, calendar_places(named) or range(len(named)), strict=True))
    return sorted(texts, key=lambda text: place_of.get(text, len(texts) + 12))


def _own_period(moments: list[datetime]) -> Period:
    """The period that each moment stands for: a month if all are a month's first day or all its last, and so on."""
    if any(moment.minute or moment.second or moment.microsecond for moment in moments):
        return Period.MINUTE
    if len({moment.hour for moment in moments}) > 1:
        return Period.HOUR
    if len(moments) < 2:
        return Period.DAY
    days = {moment.day for moment in moments}
    if days == {1} or all(moment.day == monthrange(moment.year, moment.month)[1] for moment in moments):
        if len({moment.month for moment in moments}) == 1:
            return Period.YEAR
        return Period.QUARTER if len({moment.month % 3 for moment in moments}) == 1 < len(moments) - 1 else Period.MONTH
    return Period.WEEK if len({moment.weekday() for moment in moments}) == 1 < len(moments) - 1 else Period.DAY


def _periods(first: datetime, last: datetime, period: Period) -> Iterator[datetime]:
    """Counts periods from `first` to `last`. If `first` starts a period, these are the starts of them all."""
    if months := _MONTHS_IN.get(period):
        for month in range(first.year * 12 + first.month - 1, last.year * 12 + last.month, months):
            yield datetime(month // 12, month % 12 + 1, 1)
    else:
        step = timedelta(minutes=_MINUTES_IN[period])
        yield from (first + step * nth for nth in range((last - first) // step + 1))
