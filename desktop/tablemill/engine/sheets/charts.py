"""The points of a chart. DuckDB aggregates, so only what can be drawn leaves it."""

from typing import Any

from tablemill.engine.sheets.conditions import as_text
from tablemill.engine.sheets.profiles import histogram, is_ranged, on_axis
from tablemill.engine.sheets.selection import Selection
from tablemill.model.browsing import Chart, ChartKind, ChartSpec
from tablemill.model.errors import InvalidInput
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column

_MOST_SERIES, _MOST_CATEGORIES, _MOST_POINTS, _HISTOGRAM_BARS = 8, 40, 5000, 30


def chart(selection: Selection, spec: ChartSpec) -> Chart:
    x = selection.column(spec.x)
    if spec.kind is ChartKind.HISTOGRAM:
        return _histogram(selection, x)
    y = selection.column(spec.y) if spec.y else None
    if y and not y.kind.is_number:
        raise InvalidInput(f"{y.name} holds no numbers to draw.")
    series = f"coalesce({as_text(selection.column(spec.series))}, 'null')" if spec.series else "''"
    place = on_axis(x) if spec.kind is not ChartKind.BAR and is_ranged(x) else quote_name(x.name)
    points = f"SELECT {place} AS x, {on_axis(y) if y else 1} AS y, {series} AS series FROM {selection.source}"
    largest = f"SELECT series FROM points GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT {_MOST_SERIES}"
    data = _Points(
        selection, f"WITH points AS NOT MATERIALIZED ({points}), drawn AS (FROM points WHERE series IN ({largest}))"
    )
    notes = []
    if spec.series and (count := data.one("SELECT count(DISTINCT series) FROM points")) > _MOST_SERIES:
        notes.append(f"The {_MOST_SERIES} commonest of {count:,} values of {spec.series}.")
    if spec.kind is ChartKind.SCATTER:
        if not (y and is_ranged(x)):
            raise InvalidInput("A scatter chart needs numbers or dates across, and numbers up.")
        return _scatter(data, x, y, notes)
    measure = f"{spec.aggregate.name}(y)" if y else "count(*)"
    title = f"{spec.aggregate} of {y.name}" if y else "Rows"
    if spec.kind is ChartKind.LINE and is_ranged(x):
        return _line(data, x, measure, title, notes)
    return _by_category(data, x, measure, title, notes)


class _Points:
    """Queries over `points(x, y, series)`, and `drawn`: those of the series that get a colour."""

    def __init__(self, selection: Selection, prelude: str) -> None:
        self._cursor, self._prelude = selection.cursor, prelude

    def all(self, query: str) -> list[tuple[Any, ...]]:
        return self._cursor.execute(f"{self._prelude} FROM ({query})").fetchall()

    def one(self, query: str) -> Any:
        return self.all(query)[0][0]


def _histogram(selection: Selection, x: Column) -> Chart:
    if not is_ranged(x):
        raise InvalidInput(f"A histogram needs numbers or dates. A bar chart counts the values of {x.name}.")
    bars = histogram(selection, selection.source, x, _HISTOGRAM_BARS)
    points = [("", at, bar.rows) for at, bar in enumerate(bars)]
    return Chart(_series(points), x.name, "Rows", tuple(bar.label.partition(" to ")[0] for bar in bars))


def _scatter(data: _Points, x: Column, y: Column, notes: list[str]) -> Chart:
    whole = "SELECT series, x, y FROM drawn WHERE x IS NOT NULL AND y IS NOT NULL"
    if (count := data.one(f"SELECT count(*) FROM ({whole})")) > _MOST_POINTS:
        notes.append(f"A random {_MOST_POINTS:,} of {count:,} points.")
    points = data.all(f"FROM ({whole}) USING SAMPLE reservoir({_MOST_POINTS} ROWS) REPEATABLE (1)")
    return Chart(_series(points), x.name, y.name, x_is_time=not x.kind.is_number, note=" ".join(notes))


def _line(data: _Points, x: Column, measure: str, title: str, notes: list[str]) -> Chart:
    [(least, greatest, count)] = data.all("SELECT min(x), max(x), count(DISTINCT x) FROM drawn")
    group = "x"
    if count > _MOST_POINTS:
        group = f"least(floor((x - ({least!r})) / {(greatest - least) / _MOST_POINTS!r}), {_MOST_POINTS - 1})"
        notes.append(f"{count:,} values of {x.name}, taken together in {_MOST_POINTS:,} equal ranges.")
    points = data.all(f"SELECT series, min(x), {measure} FROM drawn WHERE x IS NOT NULL GROUP BY 1, {group} ORDER BY 2")
    return Chart(_series(points), x.name, title, x_is_time=not x.kind.is_number, note=" ".join(notes))


def _by_category(data: _Points, x: Column, measure: str, title: str, notes: list[str]) -> Chart:
    totals = f"SELECT x, {measure} AS total FROM drawn GROUP BY x"
    if (count := data.one(f"SELECT count(*) FROM ({totals})")) > _MOST_CATEGORIES:
        notes.append(f"The largest {_MOST_CATEGORIES} of {count:,} values of {x.name}.")
    order = "x" if is_ranged(x) else "total DESC, x"
    largest = f"{totals} ORDER BY total DESC, x LIMIT {_MOST_CATEGORIES}"
    kept = f"SELECT x, row_number() OVER (ORDER BY {order}) - 1 AS place FROM ({largest})"
    found = data.all(f"""
        SELECT series, place, {measure}, coalesce(any_value(kept.x)::VARCHAR, 'null')
        FROM drawn JOIN ({kept}) kept ON drawn.x IS NOT DISTINCT FROM kept.x GROUP BY 1, 2 ORDER BY 2
    """)
    categories = {place: label for _, place, _, label in found}
    return Chart(_series([row[:3] for row in found]), x.name, title, tuple(categories.values()), note=" ".join(notes))


def _series(points: list[tuple[Any, ...]]) -> dict[str, tuple[list[float], list[float]]]:
    series: dict[str, tuple[list[float], list[float]]] = {name: ([], []) for name in sorted({p[0] for p in points})}
    for name, x, y in points:
        if y is not None:
            series[name][0].append(float(x))
            series[name][1].append(float(y))
    return series
