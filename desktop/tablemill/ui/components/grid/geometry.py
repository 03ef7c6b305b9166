"""A grid's cells and selection, and where its rows and columns are on screen."""

from bisect import bisect_right
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

from PySide6.QtCore import QPoint, QRect, QSize

ROW_HEIGHT = 26
PADDING = 11
NARROWEST_COLUMN = 48
_GRIP = 4


class Cell(NamedTuple):
    row: int
    column: int


class CellSelection(NamedTuple):
    anchor: Cell
    cursor: Cell

    @property
    def rows(self) -> range:
        return _between(self.anchor.row, self.cursor.row)

    @property
    def columns(self) -> range:
        return _between(self.anchor.column, self.cursor.column)

    @property
    def size(self) -> int:
        return len(self.rows) * len(self.columns)


def _between(a: int, b: int) -> range:
    return range(min(a, b), max(a, b) + 1)


@dataclass
class GridGeometry:
    size: QSize = field(default_factory=QSize)
    header_height: int = 68
    gutter: int = 50  # holds the row numbers
    widths: list[int] = field(default_factory=list)
    first_row: int = 0
    scroll_x: int = 0

    @property
    def whole_rows(self) -> int:
        """How many rows fit."""
        return max(1, (self.size.height() - self.header_height) // ROW_HEIGHT)

    def edges(self) -> list[int]:
        """The left edge of each column, then the right edge of the last."""
        return list(accumulate(self.widths, initial=self.gutter - self.scroll_x))

    def visible_rows(self, count: int) -> range:
        return range(self.first_row, min(count, self.first_row + self.whole_rows + 1))

    def visible_headers(self) -> dict[int, QRect]:
        edges = self.edges()
        return {
            column: QRect(edges[column], 0, width, self.header_height)
            for column, width in enumerate(self.widths)
            if edges[column + 1] > self.gutter and edges[column] < self.size.width()
        }

    def top_of(self, row: int) -> int:
        return self.header_height + (row - self.first_row) * ROW_HEIGHT

    def cell_at(self, point: QPoint) -> Cell:
        """The cell at this point, which may lie outside the table."""
        row = self.first_row + (point.y() - self.header_height) // ROW_HEIGHT
        return Cell(row, bisect_right(self.edges(), point.x()) - 1)

    def grip_at(self, point: QPoint) -> int | None:
        """The column whose right edge can be dragged here."""
        near = (column for column, edge in enumerate(self.edges()[1:]) if abs(edge - point.x()) <= _GRIP)
        return next(near, None) if point.y() < self.header_height else None
