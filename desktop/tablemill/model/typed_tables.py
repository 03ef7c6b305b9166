"""A table typed by hand: its cells as they were typed, the values that Storage gets for them, and its edits."""

import re
from collections.abc import Callable, Collection, Sequence
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum
from functools import lru_cache
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from tablemill.model.errors import InvalidInput
from tablemill.model.imports import Note
from tablemill.model.names import CHANGE_TIME, TableId, check_column_name, check_new_table, one_line, unused_name
from tablemill.model.strict import Strict
from tablemill.model.tables import Column, find_column
from tablemill.model.wording import counted

MOST_CELLS, MOST_COLUMNS = 50_000, 100
Cells = Sequence[Sequence[str]]

_NUMBER = re.compile(r"([+-]?)[€$£]?((?:0|[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*)?(?:\.\d+)?) ?([%€$£]?)", re.ASCII)
_BARE_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d{1,9})?", re.ASCII)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?", re.ASCII)
_TRUTHS = {"true": "true", "yes": "true", "1": "true", "false": "false", "no": "false", "0": "false"}
_MOST_DIGITS = 18  # on each side of the decimal point


class CellType(StrEnum):
    AUTOMATIC = "automatic"  # the type that every cell plainly has, or else text
    TEXT = "text"
    INTEGER = "integer"
    DECIMAL = "decimal"
    DATE = "date"
    TIMESTAMP = "timestamp"
    BOOLEAN = "boolean"


class TypedColumn(Strict, frozen=True):
    name: str
    type: CellType = CellType.AUTOMATIC


class TypedTable(Strict, frozen=True, kw_only=True):
    id: str = ""
    name: str  # its id in Storage, such as in.c-finance.managers
    description: str = ""
    primary_key: tuple[str, ...] = ()
    columns: tuple[TypedColumn, ...] = (TypedColumn("Column 1"), TypedColumn("Column 2"))
    rows: tuple[tuple[str, ...], ...] = ()

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def place_of(self, column_name: str) -> int:
        return self.names.index(find_column([Column(name, "") for name in self.names], column_name, self.name).name)


class StoredColumn(NamedTuple):
    """A column as Storage gets it. While a cell does not fit its type, it is text, so that no cell is lost."""

    column: Column
    values: tuple[str | None, ...]
    misfits: dict[int, str]  # a sentence on each such cell, by its row from 0


def check_typed_table(table: TypedTable) -> None:
    check_new_table(TableId.parse(table.name))
    names = [name.lower() for name in table.names]
    if not names:
        raise InvalidInput("A table needs at least one column.")
    if len(names) > MOST_COLUMNS or len(names) * len(table.rows) > MOST_CELLS:
        raise InvalidInput(
            f"A typed table holds at most {MOST_CELLS:,} cells, in at most {MOST_COLUMNS} columns. "
            "Import more than that from a file."
        )
    for at, name in enumerate(table.names):
        check_column_name(name, names[:at])
    for number, row in enumerate(table.rows, 1):
        if len(row) != len(names):
            raise InvalidInput(f"Row {number} needs one cell for each column: {len(names)}, not {len(row)}.")


def stored_columns(table: TypedTable) -> list[StoredColumn]:
    return [_stored(column, tuple(row[at] for row in table.rows)) for at, column in enumerate(table.columns)]


def misfits_of(table: TypedTable) -> tuple[Note, ...]:
    """A note on the first cell of each column that does not fit its type."""
    notes = []
    for column, _, misfits in stored_columns(table):
        if misfits:
            first, *others = misfits.values()
            more = f" The column has {counted(len(others), 'more such cell')}." * bool(others)
            notes.append(Note(f"{first}{more} Until that is corrected, the column is text in Storage.", column.name))
    return tuple(notes)


def with_cells(table: TypedTable, top: int, left: int, cells: Cells) -> TypedTable:
    """Writes a block of cells, adding the rows and columns that it needs."""
    table = _widened(table, left + max(map(len, cells), default=0))
    rows = list(with_rows(table, len(table.rows), top + len(cells) - len(table.rows)).rows)
    for at, new in enumerate(cells, top):
        rows[at] = (*rows[at][:left], *new, *rows[at][left + len(new) :])
    return replace(table, rows=tuple(rows))


def with_rows(table: TypedTable, at: int, number: int = 1) -> TypedTable:
    """Inserts empty rows."""
    return replace(table, rows=(*table.rows[:at], *[("",) * len(table.columns)] * number, *table.rows[at:]))


def without_rows(table: TypedTable, places: Collection[int]) -> TypedTable:
    return replace(table, rows=tuple(row for at, row in enumerate(table.rows) if at not in places))


def with_column(table: TypedTable, at: int, column: TypedColumn | None = None) -> TypedTable:
    """Inserts an empty column."""
    taken = {name.lower() for name in table.names}
    column = column or TypedColumn(next(f"Column {n}" for n in count(at + 1) if f"column {n}" not in taken))
    rows = tuple((*row[:at], "", *row[at:]) for row in table.rows)
    return replace(table, columns=(*table.columns[:at], column, *table.columns[at:]), rows=rows)


def without_columns(table: TypedTable, places: Collection[int]) -> TypedTable:
    """A key that loses a column is removed."""
    kept = [at for at in range(len(table.columns)) if at not in places]
    columns = tuple(table.columns[at] for at in kept)
    key = table.primary_key if {column.name for column in columns}.issuperset(table.primary_key) else ()
    rows = tuple(tuple(row[at] for at in kept) for row in table.rows)
    return replace(table, columns=columns, rows=rows, primary_key=key)


def with_column_changed(table: TypedTable, at: int, column: TypedColumn) -> TypedTable:
    """Gives a column another name or type. Its cells stay as they were typed."""
    key = tuple(column.name if name == table.columns[at].name else name for name in table.primary_key)
    return replace(table, columns=(*table.columns[:at], column, *table.columns[at + 1 :]), primary_key=key)


def with_names(table: TypedTable, left: int, header: Sequence[str]) -> TypedTable:
    """Names columns after the cells of a header row. A name that is taken gets a number."""
    table = _widened(table, left + len(header))
    names = table.names
    for at, cell in enumerate(header[: len(names) - left], left):
        others = [*names[:at], *names[left + len(header) :], CHANGE_TIME]
        names[at] = unused_name(one_line(cell) or f"Column {at + 1}", others)
    renamed = dict(zip(table.names, names, strict=True))
    columns = tuple(replace(column, name=renamed[column.name]) for column in table.columns)
    return replace(table, columns=columns, primary_key=tuple(renamed.get(name, name) for name in table.primary_key))


def begins_with_header(table: TypedTable, left: int, cells: Cells) -> bool:
    """Whether the first of some pasted rows repeats the table's names, or can name a table that is still blank."""
    first = [one_line(cell).lower() for cell in cells[0]]
    if len(cells) > 1 and first == [name.lower() for name in table.names[left : left + len(first)]]:
        return True
    is_blank = not any(map(any, table.rows)) and all(re.fullmatch(r"Column \d+", name) for name in table.names)
    are_words = all(cell and _number(cell) is None and not _MOMENT.fullmatch(cell) for cell in first)
    return is_blank and len(cells) > 1 and are_words and len(set(first)) == len(first)


def _widened(table: TypedTable, width: int) -> TypedTable:
    """Stops just past the limit, where the check refuses it."""
    while len(table.columns) < min(width, MOST_COLUMNS + 1):
        table = with_column(table, len(table.columns))
    return table


@lru_cache(maxsize=4 * MOST_COLUMNS)  # an edit of one cell leaves the other columns as they were
def _stored(column: TypedColumn, cells: tuple[str, ...]) -> StoredColumn:
    type = _plain_type(cells) if column.type is CellType.AUTOMATIC else column.type
    as_text = StoredColumn(Column(column.name, "VARCHAR"), tuple(cell or None for cell in cells), {})
    if type is CellType.TEXT:
        return as_text
    duckdb_type, example, read = _READERS[type]
    values = tuple(read(cell.strip()) if cell.strip() else None for cell in cells)
    misfits = {
        at: f'"{one_line(cell)[:60]}" in row {at + 1} of "{column.name}" is not {example}.'
        for at, cell in enumerate(cells)
        if cell.strip() and values[at] is None
    }
    if misfits:
        return as_text._replace(misfits=misfits)
    if type is CellType.DECIMAL:
        parts = [value.lstrip("-").partition(".") for value in values if value]
        scale = max((len(decimals) for *_, decimals in parts), default=2)
        duckdb_type = f"DECIMAL({18 if all(len(whole) + scale <= 18 for whole, *_ in parts) else 38},{scale})"
    return StoredColumn(Column(column.name, duckdb_type), values, {})


def _plain_type(cells: Sequence[str]) -> CellType:
    """Only what reads back as it was typed counts: 007 is text, and so are the codes 2.1 and 2.10 together."""
    filled = set(filter(None, cells))
    if filled and all(map(_BARE_NUMBER.fullmatch, filled)) and len(set(map(Decimal, filled))) == len(filled):
        return CellType.DECIMAL if any("." in cell for cell in filled) else CellType.INTEGER
    return CellType.DATE if filled and all(map(_date, filled)) else CellType.TEXT


def _number(text: str) -> str | None:
    if not (found := _NUMBER.fullmatch(text)) or not found[2]:
        return None
    digits = found[2].replace(",", "")
    if max(map(len, digits.split("."))) > _MOST_DIGITS:
        return None
    exponent = -2 if found[3] == "%" else 0
    return format(Decimal(f"{found[1]}{digits}e{exponent}"), "f")


def _integer(text: str) -> str | None:
    whole, _, decimals = (_number(text) or "").partition(".")
    return whole if whole and not decimals.strip("0") else None


def _timestamp(text: str) -> str | None:
    try:
        return str(datetime.fromisoformat(text)) if _MOMENT.fullmatch(text) else None
    except ValueError:
        return None


def _date(text: str) -> str | None:
    return text if len(text) == len(str(date.min)) and _timestamp(text) else None


_READERS: dict[CellType, tuple[str, str, Callable[[str], str | None]]] = {
    CellType.INTEGER: ("BIGINT", "a whole number, such as 1250", _integer),
    CellType.DECIMAL: ("DECIMAL", "a number, such as 1250.75", _number),
    CellType.DATE: ("DATE", "a date, such as 2025-12-31", _date),
    CellType.TIMESTAMP: ("TIMESTAMP", "a date and time, such as 2025-12-31 14:30", _timestamp),
    CellType.BOOLEAN: ("BOOLEAN", "yes or no", lambda text: _TRUTHS.get(text.lower())),
}
