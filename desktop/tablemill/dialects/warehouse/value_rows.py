"""Writes many rows of VALUES so that DuckDB binds each conversion once, and not once for every cell.

Cells of a column whose SQL differs only in its literals share that SQL. It then reads the literals from plain columns.
"""

import re
from collections.abc import Sequence

from tablemill.dialects.warehouse.values import is_volatile

_FEWEST_CELLS, _MOST_SHAPES = 8, 16  # for a shape to be shared, and in one column
_TEXT = r"'(?:[^']++|'')*+'"
_LITERAL = re.compile(rf"""("(?:[^"]++|"")*+"|{_TEXT}|(?<=CAST\()-?[\d.]+(?= AS ))""")
_ROWS = "_cells"

Shape = tuple[str | tuple[int, int], ...]  # SQL, and for each literal its place among the cell's and its decimal places


def rows_of_values(columns: Sequence[Sequence[str]]) -> str:
    """A query of rows whose cells have this SQL. The names of its columns mean nothing."""
    if len(columns[0]) < _FEWEST_CELLS:
        return _values(columns)
    plain: list[Sequence[str]] = []
    selected = [_shared(column, plain) for column in columns]
    names = ", ".join(f"c{at}" for at in range(len(plain)))
    return f"SELECT {', '.join(selected)} FROM ({_values(plain)}) AS {_ROWS}({names})"


def _values(columns: Sequence[Sequence[str]]) -> str:
    return "VALUES " + ", ".join(f"({', '.join(row)})" for row in zip(*columns, strict=True))


def _shared(cells: Sequence[str], plain: list[Sequence[str]]) -> str:
    """The SQL that gives a column. The columns that it reads are added to `plain`."""

    def read(given: dict[int, str]) -> str:
        plain.append([given.get(row, "NULL") for row in range(len(cells))])
        return f"{_ROWS}.c{len(plain) - 1}"

    alike: dict[Shape, dict[int, list[str]]] = {}  # the literals of each cell, by its row
    for row, cell in enumerate(cells):
        if "(" in cell and "SELECT " not in cell and not is_volatile(cell):
            shape, literals = _taken_apart(cell)
            alike.setdefault(shape, {})[row] = literals
    common = sorted(alike.items(), key=lambda entry: -len(entry[1]))[:_MOST_SHAPES]
    branches, chosen = list[str](), dict[int, str]()
    for shape, rows in (entry for entry in common if len(entry[1]) >= _FEWEST_CELLS):
        by_place = (dict(zip(rows, each, strict=True)) for each in zip(*rows.values(), strict=True))
        filled = [read(each) if len(set(each.values())) > 1 else each[min(each)] for each in by_place]
        chosen |= dict.fromkeys(rows, str(len(branches)))
        branches.append("".join(part if isinstance(part, str) else filled[part[0]] for part in shape))
    others = {row: cell for row, cell in enumerate(cells) if row not in chosen}
    otherwise = read(others) if others else branches.pop()
    cases = " ".join(f"WHEN {at} THEN {sql}" for at, sql in enumerate(branches))
    return f"CASE {read(chosen)} {cases} ELSE {otherwise} END" if branches else otherwise


def _taken_apart(cell: str) -> tuple[Shape, list[str]]:
    """Only a literal that is a first argument is taken out. Another may have to be a constant, as a format has."""
    parts = _LITERAL.split(cell)
    firsts = (parts[at] for at in range(1, len(parts), 2) if parts[at - 1].endswith(("(", ": ")))
    places = {literal: at for at, literal in enumerate(dict.fromkeys(each for each in firsts if each[0] != '"'))}
    shape = (
        (places[part], -1 if part[0] == "'" else len(part.partition(".")[2])) if at % 2 and part in places else part
        for at, part in enumerate(parts)
    )
    return tuple(shape), list(places)
