"""Rows as an Excel workbook. What a cell cannot hold exactly is written as text, and nothing is a formula."""

import math
from collections.abc import Iterable
from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import xlsxwriter
from msgspec.structs import replace
from xlsxwriter.exceptions import FileCreateError

from tablemill.model.column_formats import default_format, own_format
from tablemill.model.errors import InvalidInput
from tablemill.model.formats import DisplayFormat, Formats, Value
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column, ColumnKind
from tablemill.model.task import Task
from tablemill.storage.catalog import columns_of
from tablemill.storage.database import Cursor

MAX_ROWS = 1_048_575  # below the header
MAX_COLUMNS = 16_384
MAX_CELL_LENGTH = 32_767
_DIGITS = 15  # that a cell keeps of a number
FIRST_DAY = date(1900, 3, 1)  # before it, spreadsheets disagree on what a serial means
_BATCH = 2048  # rows
_MOMENT_PATTERNS = {
    ColumnKind.DATE: "yyyy-mm-dd",
    ColumnKind.TIMESTAMP: "yyyy-mm-dd hh:mm:ss",
    ColumnKind.TIME: "hh:mm:ss",
}
_ADVICE = "Export to CSV or Parquet instead."


class SheetSource(NamedTuple):
    relation: str
    formats: Formats
    name: str | None = None  # by default, Sheet1


class ExactNumber(float):
    """XlsxWriter formats a number with 16 digits, and a float may need 17 to be read back the same."""

    def __format__(self, spec: str) -> str:
        text = super().__format__(spec)
        return text if float(text) == self else repr(self)


def write_workbook(cursor: Cursor, sources: Iterable[SheetSource], path: Path, folder: Path, task: Task) -> int:
    options = {"constant_memory": True, "tmpdir": str(folder), "use_zip64": True}
    try:
        with xlsxwriter.Workbook(path, options) as book:
            return sum(_write_sheet(cursor, book, *source, task) for source in sources)
    except FileCreateError as error:
        raise error.args[0] from error  # the OSError that it wraps


def _write_sheet(
    cursor: Cursor, book: xlsxwriter.Workbook, source: str, formats: Formats, name: str | None, task: Task
) -> int:
    columns = columns_of(cursor, source)
    [(row_count,)] = cursor.execute(f"SELECT count(*) FROM {source}").fetchall()
    for count, limit, what in [(row_count, MAX_ROWS, "rows"), (len(columns), MAX_COLUMNS, "columns")]:
        if count > limit:
            raise InvalidInput(f"There are {count:,} {what}, and an Excel sheet holds {limit:,}. {_ADVICE}")
    cursor.execute(f"SELECT {', '.join(map(_fetched, columns))} FROM {source}")
    rows = cursor.fetchmany(_BATCH)
    sheet = _Sheet(book, name, columns, formats, rows, is_all=len(rows) == row_count)
    while rows:
        task.check()
        task.advance(sheet.rows / max(row_count, 1))
        for row in rows:
            sheet.append(row)
        rows = cursor.fetchmany(_BATCH)
    return sheet.rows


def _fetched(column: Column) -> str:
    """Numbers and truth values as they are, and all else as text, so that Python's types lose nothing."""
    name = quote_name(column.name)
    if column.type == "TIMESTAMP WITH TIME ZONE":
        return f"timezone('UTC', {name})::VARCHAR"
    if column.type == "FLOAT":  # or 0.1 would come as 0.100000001
        return f"{name}::VARCHAR::DOUBLE"
    return name if column.kind.is_number or column.kind is ColumnKind.BOOLEAN else f"{name}::VARCHAR"


def _format_for(column: Column, formats: Formats, sample: list[Value], is_all: bool) -> DisplayFormat:
    if (own := own_format(column, formats)) is not None:
        return own
    default = default_format(column, sample)
    is_guess = not is_all and column.kind is not ColumnKind.INTEGER and default.decimals is not None
    return (
        replace(default, decimals=max(default.decimals or 0, 2)) if is_guess else default
    )  # Later rows may need them.


class _Sheet:
    def __init__(
        self,
        book: xlsxwriter.Workbook,
        name: str | None,
        columns: tuple[Column, ...],
        formats: Formats,
        first: list[Any],
        is_all: bool,
    ) -> None:
        """The `first` rows decide the widths, and the formats of the columns that have none."""
        self._sheet, self._columns, self.rows = book.add_worksheet(name), columns, 0
        self._kinds = [column.kind for column in columns]
        self._plain, bold = book.add_format(), book.add_format({"bold": True})
        self._styles = []  # of each column's numbers or moments
        self._sheet.freeze_panes(1, 0)
        for at, column in enumerate(columns):
            sample = [row[at] for row in first if row[at] is not None]
            format = _format_for(column, formats, sample, is_all)
            # Without a pattern, a long whole number would show as 1.2E+11.
            fallback = "0" if column.kind is ColumnKind.INTEGER else _MOMENT_PATTERNS.get(column.kind, "General")
            pattern = fallback if format == DisplayFormat() else format.excel
            self._styles.append(book.add_format({"num_format": pattern}))
            widest = format.show(max(sample, key=abs)) if sample and column.kind.is_number else pattern
            self._sheet.set_column(at, at, min(40, max(len(column.name), len(widest), 14) + 2))
            self._write_text(at, column.name, bold)

    def append(self, values: tuple[object, ...]) -> None:
        self.rows += 1
        if self.rows > MAX_ROWS:
            raise InvalidInput(f"There are more rows than an Excel sheet holds. {_ADVICE}")
        for at, (value, kind) in enumerate(zip(values, self._kinds, strict=True)):
            if isinstance(value, bool):
                self._sheet.write_boolean(self.rows, at, value)
            elif isinstance(value, int | float | Decimal) and fits_a_cell(value):
                self._sheet.write_number(self.rows, at, ExactNumber(value), self._styles[at])
            elif isinstance(value, str) and kind in _MOMENT_PATTERNS and (moment := _moment(value, kind)) is not None:
                self._sheet.write_datetime(self.rows, at, moment, self._styles[at])
            elif value is not None:
                self._write_text(at, format(value, "f") if isinstance(value, Decimal) else str(value), self._plain)

    def _write_text(self, at: int, text: str, style: object) -> None:
        if len(text) * 2 > MAX_CELL_LENGTH and (length := len(text.encode("utf-16-le")) // 2) > MAX_CELL_LENGTH:
            place = f'Row {self.rows:,} of the column "{self._columns[at].name}"'
            raise InvalidInput(f"{place} has {length:,} characters, and a cell holds {MAX_CELL_LENGTH:,}. {_ADVICE}")
        write_text(self._sheet, self.rows, at, text, style)


def write_text(sheet: xlsxwriter.worksheet.Worksheet, row: int, column: int, text: str, style: object) -> None:
    if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would pass this on as markup
        sheet.write_rich_string(row, column, text[0], style, text[1:], style)
    else:
        sheet.write_string(row, column, text, style)


def fits_a_cell(number: int | float | Decimal) -> bool:
    if isinstance(number, float):
        return math.isfinite(number)
    return abs(number) < 10**_DIGITS and Decimal(f"{number:.{_DIGITS - 1}e}") == number


def _moment(text: str, kind: ColumnKind) -> datetime | time | None:
    """None for what a cell would change: an early year, infinity, a zone, or less than a millisecond."""
    try:
        moment = time.fromisoformat(text) if kind is ColumnKind.TIME else datetime.fromisoformat(text)
    except ValueError:
        return None
    is_in_range = isinstance(moment, time) or moment.date() >= FIRST_DAY
    return moment if is_in_range and not moment.tzinfo and len(text.partition(".")[2]) <= 3 else None
