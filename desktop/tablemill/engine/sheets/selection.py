"""The rows that a view selects from a table, and how to read a stretch of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from functools import cached_property
from typing import Any

from tablemill.engine.sheets.conditions import as_text, column_named, view_condition
from tablemill.model.browsing import Total, View
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column, TextRow
from tablemill.storage.relay import Reader


@dataclass(frozen=True)
class Selection:
    cursor: Reader
    table: str  # a real table, so that it has row ids
    columns: tuple[Column, ...]
    view: View

    @property
    def source(self) -> str:
        """Ends in a WHERE clause."""
        return f"{self.table} WHERE {view_condition(self.view, self.columns) if self.view.narrows else 'true'}"

    @property
    def query(self) -> str:
        """For all the rows, in order."""
        return self.query_for(", ".join(quote_name(column.name) for column in self.columns))

    @property
    def has_row_ids(self) -> bool:
        """A column that is itself called rowid hides them."""
        return not any(column.name.lower() == "rowid" for column in self.columns)

    def query_for(self, values: str) -> str:
        return f"SELECT {values} FROM {self.source} {self._ordering(is_backwards=False)}"

    def column(self, name: str) -> Column:
        return self._by_name.get(name) or column_named(name, self.columns)

    @cached_property
    def _by_name(self) -> dict[str, Column]:
        return {column.name: column for column in self.columns}

    def count(self) -> int:
        return int(self.cursor.execute(f"SELECT count(*) FROM {self.source}").fetchall()[0][0])

    def read(self, rows: range, count: int, names: Sequence[str], cell_length: int | None) -> list[TextRow]:
        """`count` is the number of selected rows. Cells are cut to `cell_length` characters."""
        cells = [as_text(self.column(name)) for name in names]
        if cell_length:
            cells = [f"left({cell}, {cell_length})" for cell in cells]
        return self.fetch(cells, rows, count)

    def fetch(self, values: Sequence[str], rows: range, count: int) -> list[tuple[Any, ...]]:
        """Any SQL expressions, for these rows."""
        stretch, is_backwards = self._stretch(rows, count)
        found = self.cursor.execute(f"SELECT {', '.join(values)} FROM ({stretch})").fetchall()
        return found[::-1] if is_backwards else found

    def total(self, rows: range, count: int, names: Sequence[str]) -> Total:
        numeric = [quote_name(name) for name in names if self.column(name).kind.is_number]
        sums = ", ".join(["0", *(f"count({name}), coalesce(sum({name})::VARCHAR, '0')" for name in numeric)])
        source = f"FROM {self.source}" if len(rows) >= count else self._stretch(rows, count)[0]
        [(_, *found)] = self.cursor.execute(f"SELECT {sums} FROM ({source}) LIMIT 1").fetchall()
        with localcontext(Context(prec=80, traps=[])):
            return Total(sum(found[::2]), sum(map(Decimal, found[1::2]), Decimal()))

    def _stretch(self, rows: range, count: int) -> tuple[str, bool]:
        """A query for these rows, and whether it gives them last first."""
        rows = range(count)[rows.start : rows.stop]
        # Near either end, DuckDB need not sort the rest.
        is_backwards = bool(self.view.sort) and rows.start > count // 2
        offset = count - rows.stop if is_backwards else rows.start
        return f"FROM {self.source} {self._ordering(is_backwards)} LIMIT {len(rows)} OFFSET {offset}", is_backwards

    def _ordering(self, is_backwards: bool) -> str:
        """Rows that tie keep their stored order, so pages never overlap."""
        if (sort := self.view.sort) is None:
            return ""
        nulls, direction = ("FIRST", "DESC") if is_backwards else ("LAST", "ASC")
        order = f"{quote_name(sort.column)} {'DESC' if sort.descending != is_backwards else 'ASC'} NULLS {nulls}"
        tie = "rowid" if self.has_row_ids else "COLUMNS(*)"
        return f"ORDER BY {order}, {tie} {direction} NULLS {nulls}"
