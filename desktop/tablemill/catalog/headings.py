"""The names and the order of the columns that a pivot makes of the values in the data."""

from collections.abc import Sequence
from datetime import datetime

from tablemill.model.formats import DisplayFormat
from tablemill.model.measures import Period, calendar_places

Values = Sequence[str | None]  # one for each key of the pivot


def heading_for(value: str | None, period: str) -> str:
    """`period` is "exact", or the one that `value` is the start of. They are named as in the window's pivot."""
    if value is None or not value.strip():
        return "(null)" if value is None else "(empty)"
    if period != "exact" and value[0].isdigit():
        start = datetime.fromisoformat(value[:19])
        return Period(period).label(start if Period(period).is_within_day else start.date(), DisplayFormat())
    return " ".join(value.replace("{", "{ " if "{{" in value else "{").split())  # Two braces would open a variable.


def in_heading_order(combinations: Sequence[Values]) -> list[Values]:
    """They come sorted. The names of months and weekdays, which sort as any text, are put in the calendar's order."""

    def arranged(rows: Sequence[Values], at: int) -> list[Values]:
        if not rows or at == len(rows[0]):
            return list(rows)
        groups: dict[str | None, list[Values]] = {}
        for row in rows:
            groups.setdefault(row[at], []).append(row)
        named = [value for value in groups if value]
        places: dict[str | None, int] = dict(zip(named, calendar_places(named) or (), strict=False))
        order = sorted(groups, key=lambda value: places.get(value, 12))
        return [row for value in order for row in arranged(groups[value], at + 1)]

    return arranged(combinations, 0)
