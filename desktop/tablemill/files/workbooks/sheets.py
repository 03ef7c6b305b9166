"""The table on a sheet, with each cell as the text that stands for its value."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import islice
from math import isfinite
from pathlib import Path

from msgspec.structs import replace
from python_calamine import CellError

from tablemill.files.cells import Cells, Convention, Empty, Unreadable
from tablemill.files.grid import columns_before, tabulate
from tablemill.files.header import HEAD_ROWS
from tablemill.files.picks import relocated
from tablemill.files.rows import UNCALCULATED, Row, filled_rows, is_number
from tablemill.files.workbooks.looks import Looks, as_code, display_format, shows_only_time
from tablemill.files.workbooks.opening import Sheet, Workbook
from tablemill.model.imports import ImportOptions, Note, column_letters
from tablemill.model.names import match_name
from tablemill.model.task import Task
from tablemill.model.wording import counted


class SheetFile:
    """The chosen sheet of a workbook, or else the likeliest."""

    def __init__(self, book: Workbook, options: ImportOptions, folder: Path, task: Task) -> None:
        self._sheet, self._others = (_named(book, options.sheet), []) if options.sheet else _likely(book, task)
        self._options, self._folder, self._task = replace(options, sheet=self._sheet.name), folder, task
        self._looks = self._sheet.looks()
        self._reader = _SheetReader(self._sheet, self._looks)
        self.first_column = self._sheet.first_column + 1

    def rows(self) -> Iterator[Row]:
        self._reader = _SheetReader(self._sheet, self._looks)
        return _unmerged(filled_rows(self._reader.rows()), self._sheet)

    def cells(self) -> Cells:
        options, notes = relocated(self._options, self.rows)
        cells = tabulate(self.rows(), options, self._folder, self._task, self.first_column)
        first = self._sheet.first_column + columns_before(options, self.first_column)
        columns = range(first, first + len(cells.names))
        for at, column in enumerate(columns):
            if column in self._reader.conventions:
                cells.conventions[at] = self._reader.conventions[column]
            if format := display_format(self._looks.usual_format(column)):
                cells.formats[at] = format
        if self._others:
            also = f"The workbook also has {_listed(self._others)}."
            cells.notes.insert(0, Note(f'The sheet "{self._sheet.name}" was read. {also}'))
        cells.notes += notes + self._error_notes() + self._hidden_notes(cells, columns)
        return cells

    def _error_notes(self) -> list[Note]:
        notes = []
        for word, count in self._reader.errors.items():
            fate = "kept as text" if word != "#N/A" else "read as empty among numbers and dates"
            if word in self._options.empty_words and not self._options.as_text:
                fate = "read as empty"
            notes.append(Note(f"The spreadsheet error {word} is in {counted(count, 'cell')}, and was {fate}."))
        return notes

    def _hidden_notes(self, cells: Cells, columns: range) -> list[Note]:
        notes, layout = [], cells.layout
        if lines := [line for line in self._reader.hidden_lines if layout and layout.has_data_in(line)]:
            what = f"{counted(len(lines), 'row')} that the sheet hides or filters out"
            notes.append(Note(f"The table includes {what}. The first hidden one is row {lines[0]}."))
        named = (column for column, name in zip(columns, cells.names, strict=True) if name.strip())
        if hidden := [column_letters(column + 1) for column in named if column in self._looks.hidden_columns]:
            notes.append(Note(f"The table includes columns that are hidden in the sheet: {', '.join(hidden)}."))
        return notes


def _unmerged(rows: Iterator[Row], sheet: Sheet) -> Iterator[Row]:
    """A label that is merged down a column belongs to each row. A number stays in the first, or sums would grow."""
    last_lines: defaultdict[int, dict[int, int]] = defaultdict(dict)  # of the merges, by first line and column
    for (top, left), (bottom, right) in sheet.merges:
        if left == right:
            last_lines[top + 1][left - sheet.first_column] = bottom + 1
    labels: dict[int, tuple[str, int]] = {}  # by column, with the last line that it spans
    for row in rows:
        for at, (label, last_line) in labels.items():
            if row.line <= last_line and not row.cells[at]:
                row.cells[at] = label
        for at, last_line in last_lines.get(row.line, {}).items():
            if 0 <= at < len(row.cells) and not is_number(row.cells[at]):
                labels[at] = row.cells[at], last_line
        yield row


class _SheetReader:
    def __init__(self, sheet: Sheet, looks: Looks) -> None:
        self._sheet, self._looks = sheet, looks
        self._time_columns = {column for column in looks.formats if shows_only_time(looks.usual_format(column))}
        self.conventions: dict[int, Convention] = {}  # by the sheet's column
        self.errors = Counter[str]()
        self.hidden_lines: list[int] = []

    def rows(self) -> Iterator[Row]:
        first, uncalculated = self._sheet.first_column, defaultdict[int, list[int]](list)
        for row, column in self._looks.uncalculated:
            uncalculated[row].append(column - first)
        width = max((column - first + 1 for _, column in self._looks.uncalculated), default=0)
        for row, values in enumerate(self._all_rows(max(uncalculated, default=-1) + 1)):
            cells = [v if isinstance(v, str) else self._text(v, row, at) for at, v in enumerate(values, first)]
            if width:  # calamine does not count such cells as used
                cells += [""] * (width - len(cells))
                for at in uncalculated.get(row, ()):
                    cells[max(at, 0)] = UNCALCULATED
            if row in self._looks.hidden_rows and any(cells):
                self.hidden_lines.append(row + 1)
            yield Row(row + 1, cells)

    def _all_rows(self, at_least: int) -> Iterable[Sequence[object]]:
        count = width = 0
        for values in self._sheet.values():
            count, width = count + 1, len(values)
            yield values
        yield from [[""] * width] * (at_least - count)

    def _text(self, value: object, row: int, column: int) -> str:
        match value:
            case bool():
                return str(value).upper()
            case int() | float() if float(value).is_integer():
                if value >= 0 and (code := self._looks.codes.get((row, column))):
                    self.conventions.setdefault(column, Convention.CODED)
                    return as_code(int(value), code)
                return str(int(Decimal(repr(value)))) if abs(value) < 1e21 else f"{value:.14e}"
            case float() if isfinite(value):
                self.conventions[column] = Convention.POINT
                return format(Decimal(f"{value:.15g}"), "f")  # the digits that a spreadsheet shows; the rest is noise
            case date() if column in self._time_columns and value.year <= 1904:  # 24:00 is day 1 of the calendar
                return str(value.time() if isinstance(value, datetime) else time())
            case timedelta():
                minutes, seconds = divmod(abs(value).total_seconds(), 60)
                clock = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
                return f"-{clock}" if value < timedelta() else clock
            case CellError():
                self.errors[value.value] += 1
                return value.value
        return str(value)


def _named(book: Workbook, name: str) -> Sheet:
    if found := match_name(name, book.names):
        return book.sheet(found)
    raise Unreadable(f'has no sheet "{name}". It has {_listed(book.names)}.')


def _likely(book: Workbook, task: Task) -> tuple[Sheet, list[str]]:
    """The first visible sheet that holds a table and not just notes, with the names of the other sheets."""
    if book.is_page and book.visible:
        return book.sheet(book.visible[0]), book.visible[1:]
    best, best_width = None, 0
    for name in book.visible:
        task.check()
        sheet = book.sheet(name)
        width = _table_width(sheet)
        if best and best_width == 2 and width > 2:  # two columns may be a table, or the labels and values of a cover
            raise Unreadable(f'has tables on the sheets "{best.name}" and "{name}". Choose the sheet.')
        if width > best_width:
            best, best_width = sheet, width
        if best_width > 2:
            break
    if best is None:
        raise Empty("is empty.")
    return best, [name for name in book.visible if name != best.name]


def _table_width(sheet: Sheet) -> int:
    """How many cells the second fullest of the first rows has; a lone row counts as a note."""
    widths = sorted(len(row.filled) for row in islice(filled_rows(_SheetReader(sheet, Looks()).rows()), HEAD_ROWS))
    return widths[-2] if len(widths) > 1 else len(widths)


def _listed(names: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
