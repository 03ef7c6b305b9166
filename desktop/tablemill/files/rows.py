"""A row of a text file or a sheet, and what its cells look like before any type is proved."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

# What people type in place of a missing value. It means the same to Python and to DuckDB.
NO_VALUE = r"(?i:n[./]?[ad]\.?|nan|nat|null|nil|none|unknown|missing|pending|tb[acd]|x)"
_WORD = re.compile(rf"(?!{NO_VALUE}$)[(\[]?(?:[^\W\d]|[%°])")
UNCALCULATED = "#FORMULA"  # stands for a formula whose result the workbook does not have
YEAR = re.compile(r"(19|20)\d\d")
_SHAPES = {
    "date": re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{2,4}([ T]\d.*)?"),
    "number": re.compile(r"[-+−(]?[$€£¥₹]? ?[-(]?\d[\d.,\s'’]*[-)]?(%|[€£$]|Kč|zł|EUR|USD|GBP|CHF|[CD]R)?\)?"),
}


class Row(NamedTuple):
    line: int  # where it starts, counted from 1
    cells: list[str]
    follows_gap: bool = False  # whether the row above it is empty

    @property
    def filled(self) -> list[str]:
        return [cell for cell in map(str.strip, self.cells) if cell]

    def __str__(self) -> str:
        text = " ".join(", ".join(self.filled).split())
        return f'"{text}"' if len(text) <= 60 else f'"{text[:59]}…"'


def filled_rows(rows: Iterable[Row]) -> Iterator[Row]:
    follows_gap = False
    for row in rows:
        if is_filled := any(map(str.strip, row.cells)):
            yield row._replace(follows_gap=True) if follows_gap else row
        follows_gap = not is_filled


def listed(rows: Sequence[Row]) -> str:
    return "; ".join(map(str, rows[:3])) + (f"; and {len(rows) - 3:,} more" if len(rows) > 3 else "")


def usual_length(rows: Sequence[Row]) -> int:
    """The row length that holds the most cells."""
    counts = Counter(len(row.cells) for row in rows)
    return max(counts, key=lambda length: length * counts[length], default=0)


def shape_of(cell: str) -> str | None:
    """`date`, `number`, or None for text."""
    return next((name for name, pattern in _SHAPES.items() if pattern.fullmatch(cell)), None)


def is_number(cell: str) -> bool:
    return shape_of(cell) == "number"


def column_shapes(rows: Sequence[Row]) -> list[str | None]:
    """What most cells of each column look like."""
    shapes: list[Counter[str | None]] = [Counter() for _ in range(usual_length(rows))]
    for row in rows[:20]:
        for counts, cell in zip(shapes, map(str.strip, row.cells), strict=False):
            if cell:
                counts[shape_of(cell)] += 1
    return [counts.most_common(1)[0][0] if counts else None for counts in shapes]


def names_over(row: Row, data: Sequence[Row]) -> list[str]:
    """The cells of `row` in the columns where `data` has numbers and dates, if all are words or successive years."""
    if shares_a_word(row, data):
        return []
    shapes = column_shapes(data)
    cells = {at: cell for at, cell in enumerate(map(str.strip, row.cells[: len(shapes)])) if cell and shapes[at]}
    others = [other.cells[at].strip() for other in data for at in cells if at < len(other.cells)]
    names = list(cells.values())
    if all(map(_WORD.match, names)):
        return names if set(names).isdisjoint(others) else []
    years = sorted(map(int, set(names))) if all(map(YEAR.fullmatch, names)) else []
    is_series = len(years) > 1 and years[-1] - years[0] == len(years) - 1
    return names if is_series and not all(map(YEAR.fullmatch, filter(None, others))) else []


def shares_a_word(row: Row, data: Sequence[Row]) -> bool:
    """Whether a word of `row` is also in its column of `data`, as a category is and a name is not."""
    pairs = (pair for other in data if other.cells != row.cells for pair in zip(row.cells, other.cells, strict=False))
    return any(ours == theirs and _WORD.match(ours) for ours, theirs in pairs)
