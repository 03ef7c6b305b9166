"""What a column holds: its histogram, its empty share, its commonest values and its range."""

import math
from datetime import datetime, timedelta
from decimal import Decimal
from itertools import pairwise

from tablemill.engine.sheets.conditions import all_of, is_empty
from tablemill.engine.sheets.selection import Selection
from tablemill.model.browsing import Bar, Filter, FilterTest, Profile
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column, ColumnKind

_SAMPLE_ROWS = 500_000
_BARS = 12
_EPOCH = datetime(1970, 1, 1)
_TIME_STEPS = (1, 10, 60, 600, 3600, 6 * 3600)  # seconds; longer steps are whole days
_DAY = 86400
_EARLIEST, _LATEST = ((datetime(year, 1, 1) - _EPOCH).total_seconds() for year in (1, 9000))  # what datetime can step


def glance(selection: Selection, column: Column, count: int) -> Profile:
    """What a column's header shows. Of a long table it reads a sample."""
    source, is_sample = selection.source, count > _SAMPLE_ROWS
    if is_sample:
        share = f"TABLESAMPLE {100 * _SAMPLE_ROWS / count}% (system, 1)"
        source = source.replace(selection.table, f"{selection.table} {share}", 1)
    return _profile(selection, source, column, whole=False)._replace(is_sample=is_sample)


def profile(selection: Selection, column: Column) -> Profile:
    """Exact, from every selected row."""
    return _profile(selection, selection.source, column, whole=True)


def is_ranged(column: Column) -> bool:
    return column.kind.is_number or column.kind in (ColumnKind.DATE, ColumnKind.TIMESTAMP)


def on_axis(column: Column) -> str:
    """A number or a moment as a finite DOUBLE, else NULL."""
    name = quote_name(column.name)
    if column.kind.is_number:
        return f"CASE WHEN abs({name}::DOUBLE) < 1e300 THEN {name}::DOUBLE END"
    return f"CASE WHEN isfinite({name}) THEN epoch({name}) END"


def histogram(selection: Selection, source: str, column: Column, bars: int = _BARS) -> tuple[Bar, ...]:
    """Each bar is counted with its own filters, so a click on it shows exactly that many rows."""
    [(least, greatest)] = selection.cursor.execute(
        f"SELECT min({on_axis(column)}), max({on_axis(column)}) FROM {source}"
    ).fetchall()
    if least is None:
        return ()
    edges = (_number_edges if column.kind.is_number else _time_edges)(column, least, greatest, bars)
    ranges = []
    for at, (low, high) in enumerate(pairwise(edges)):
        # The outer bars are open-ended, for the values that a sample missed.
        bounds = [Filter(column.name, FilterTest.AT_LEAST, low)] * (at > 0)
        bounds += [Filter(column.name, FilterTest.BELOW, high)] * (at < len(edges) - 2)
        ranges.append((f"{low} to under {high}", tuple(bounds) or (Filter(column.name, FilterTest.FILLED),)))
    counts = ", ".join(f"count(*) FILTER ({all_of(filters, (column,))})" for _, filters in ranges)
    [found] = selection.cursor.execute(f"SELECT {counts} FROM {source}").fetchall()
    return tuple(Bar(label, rows, filters) for (label, filters), rows in zip(ranges, found, strict=True))


def _profile(selection: Selection, source: str, column: Column, whole: bool) -> Profile:
    name, filled = quote_name(column.name), f"{source} AND NOT {is_empty(column)}"
    query = selection.cursor.execute
    [(rows, empty)] = query(f"SELECT count(*), count(*) FILTER ({is_empty(column)}) FROM {source}").fetchall()
    found = Profile(rows, empty, histogram(selection, source, column) if is_ranged(column) else ())
    if rows > empty and (is_ranged(column) or (whole and column.kind is not ColumnKind.NESTED)):
        [span] = query(
            f"SELECT left(min({name})::VARCHAR, 80), left(max({name})::VARCHAR, 80) FROM {filled}"
        ).fetchall()
        found = found._replace(span=(span[0], span[1]))
    if whole or not found.bars:
        values = f"SELECT {name}, count(*) FROM {filled} GROUP BY 1"
        top = query(f"""
            WITH counted(value, n) AS MATERIALIZED ({values})
            SELECT value::VARCHAR, n, (SELECT count(*) FROM counted) FROM counted ORDER BY n DESC, value LIMIT {_BARS}
        """).fetchall()
        commonest = tuple(Bar(value, n, (Filter(column.name, FilterTest.IS, value),)) for value, n, _ in top)
        found = found._replace(bars=found.bars or commonest, commonest=commonest, distinct=top[0][2] if top else 0)
    return found


def _number_edges(column: Column, least: float, greatest: float, bars: int) -> list[str]:
    """Round numbers: steps of 1, 2 or 5 times a power of ten."""
    low, high = Decimal(repr(least)), Decimal(repr(greatest))
    rough = max((high - low) / bars, abs(high) / 10**14, Decimal(column.kind is ColumnKind.INTEGER)) or Decimal(1)
    step = next(size for size in (Decimal(n).scaleb(rough.adjusted()) for n in (1, 2, 5, 10)) if size >= rough)
    edges = (step * n for n in range(math.floor(low / step), math.floor(high / step) + 2))
    return [f"{edge.normalize():f}" if -12 < edge.adjusted() < 24 else str(edge) for edge in edges]


def _time_edges(column: Column, least: float, greatest: float, bars: int) -> list[str]:
    least, greatest = (max(_EARLIEST, min(moment, _LATEST)) for moment in (least, greatest))
    rough = (greatest - least) / bars
    steps = _TIME_STEPS if column.kind is ColumnKind.TIMESTAMP else ()
    step = next((size for size in steps if size >= rough), _DAY * max(1, math.ceil(rough / _DAY)))
    start = _EPOCH + timedelta(seconds=least // min(step, _DAY) * min(step, _DAY))
    count = int((greatest - (start - _EPOCH).total_seconds()) // step) + 2
    moments = (start + timedelta(seconds=step * n) for n in range(count))
    return [str(moment.date() if step >= _DAY else moment) for moment in moments]
