"""The table on a sheet, with each cell as the text that stands for its value."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from heapq import merge
from itertools import groupby, islice
from math import isfinite
from operator import itemgetter
from pathlib import Path

from msgspec.structs import replace
from python_calamine import CellError

from tablemill.files.cells import MOST_RAW_COLUMNS, Cells, Convention, Empty, Unreadable
from tablemill.files.grid import columns_before, tabulate
from tablemill.files.header import HEAD_ROWS
from tablemill.files.picks import relocated
from tablemill.files.rows import UNCALCULATED, Row, filled_rows, is_number
from tablemill.files.workbooks.looks import Looks, as_code, display_format, shows_only_time
from tablemill.files.workbooks.markup import Merge
from tablemill.files.workbooks.opening import Sheet, Workbook
from tablemill.model.imports import ImportOptions, Note, column_letters
from tablemill.model.names import match_name
from tablemill.model.task import Task
from tablemill.model.wording import counted

_LONGEST_GAP = 20  # empty columns; more of them tell nothing more about where the table is


class SheetFile:
    """The chosen sheet of a workbook, or else the likeliest."""

    def __init__(self, book: Workbook, options: ImportOptions, folder: Path, task: Task) -> None:
        self._sheet, self._others = (_named(book, options.sheet), []) if options.sheet else _likely(book, task)
        self._options, self._folder, self._task = replace(options, sheet=self._sheet.name), folder, task
        self._looks = self._sheet.looks()
        self.first_column = next(iter(self._sheet.columns), 0) + 1

    def rows(self) -> Iterator[Row]:
        return _SheetReader(self._sheet, self._looks, self.first_column + MOST_RAW_COLUMNS).rows()

    def cells(self) -> Cells:
        picked = max(self._options.first_column or 0, self._options.last_column or 0)
        options, notes = relocated(self._options, lambda: _SheetReader(self._sheet, self._looks, picked).rows())
        reader = _SheetReader(self._sheet, self._looks, picked)
        cells = tabulate(reader.rows(), options, self._folder, self._task, self.first_column)
        columns = reader.columns[columns_before(options, self.first_column) :][: len(cells.names)]
        cells.numbers = [column - columns[0] + 1 for column in columns]
        for at, column in enumerate(columns):
            if column in reader.conventions:
                cells.conventions[at] = reader.conventions[column]
            if format := display_format(self._looks.usual_format(column)):
                cells.formats[at] = format
        if self._others:
            also = f"The workbook also has {_listed(self._others)}."
            cells.notes.insert(0, Note(f'The sheet "{self._sheet.name}" was read. {also}'))
        cells.notes += notes + self._error_notes(reader) + self._hidden_notes(reader, cells, columns)
        return cells

    def _error_notes(self, reader: "_SheetReader") -> list[Note]:
        notes = []
        for word, count in reader.errors.items():
            fate = "kept as text" if word != "#N/A" else "read as empty among numbers and dates"
            if word in self._options.empty_words and not self._options.as_text:
                fate = "read as empty"
            notes.append(Note(f"The spreadsheet error {word} is in {counted(count, 'cell')}, and was {fate}."))
        return notes

    def _hidden_notes(self, reader: "_SheetReader", cells: Cells, columns: list[int]) -> list[Note]:
        notes, layout = [], cells.layout
        if lines := [line for line in reader.hidden_lines if layout and layout.has_data_in(line)]:
            what = f"{counted(len(lines), 'row')} that the sheet hides or filters out"
            notes.append(Note(f"The table includes {what}. The first hidden one is row {lines[0]}."))
        named = (column for column, name in zip(columns, cells.names, strict=True) if name.strip())
        if hidden := [column_letters(column + 1) for column in named if column in self._looks.hidden_columns]:
            notes.append(Note(f"The table includes columns that are hidden in the sheet: {', '.join(hidden)}."))
        return notes


def _unmerged(rows: Iterator[Row], merges: Iterable[Merge], places: dict[int, int]) -> Iterator[Row]:
    """A label that is merged down a column belongs to each row. A number stays in the first, or sums would grow."""
    last_lines: defaultdict[int, dict[int, int]] = defaultdict(dict)  # of the merges, by first line and column
    for (top, left), (bottom, right) in merges:
        if left == right and left in places:
            last_lines[top + 1][places[left]] = bottom + 1
    labels: dict[int, tuple[str, int]] = {}  # by column, with the last line that it spans
    for row in rows:
        for at, (label, last_line) in labels.items():
            if row.line <= last_line and not row.cells[at]:
                row.cells[at] = label
        for at, last_line in last_lines.get(row.line, {}).items():
            if not is_number(row.cells[at]):
                labels[at] = row.cells[at], last_line
        yield row


class _SheetReader:
    def __init__(self, sheet: Sheet, looks: Looks, whole_columns: int = 0) -> None:
        """Beyond the first `whole_columns` of the sheet, long runs of empty columns are cut short."""
        self._sheet, self._looks = sheet, looks
        used = sorted({*sheet.columns, *(column for _, column in looks.uncalculated)})  # calamine counts no such cell
        self.columns = _with_gaps(next(iter(sheet.columns), 0), used, whole_columns)  # the sheet's, for each cell
        self._places = {column: at for at, column in enumerate(self.columns)}
        self._time_columns = {column for column in looks.formats if shows_only_time(looks.usual_format(column))}
        self.conventions: dict[int, Convention] = {}  # by the sheet's column
        self.errors = Counter[str]()
        self.hidden_lines: list[int] = []

    def rows(self) -> Iterator[Row]:
        """Those that are not empty."""
        return _unmerged(filled_rows(self._rows()), [*self._sheet.merges, *self._looks.merges], self._places)

    def _rows(self) -> Iterator[Row]:
        uncalculated, last = defaultdict[int, list[int]](list), -1
        for row, column in self._looks.uncalculated:
            uncalculated[row].append(self._places.get(column, 0))
        for row, values in self._values(sorted(uncalculated)):
            if row > last + 1:
                yield Row(row, [])  # for all the empty rows that the sheet skipped
            pairs, last = zip(self.columns, values, strict=True), row
            cells = [v if isinstance(v, str) else self._text(v, row, at) for at, v in pairs]
            for at in uncalculated.get(row, ()):
                cells[at] = UNCALCULATED
            if row in self._looks.hidden_rows and any(cells):
                self.hidden_lines.append(row + 1)
            yield Row(row + 1, cells)

    def _values(self, also: list[int]) -> Iterable[tuple[int, Sequence[object]]]:
        """The sheet's rows, and empty ones for those in `also` that it lacks."""
        blanks = ((row, [""] * len(self.columns)) for row in also)
        both = merge(self._sheet.values(self.columns), blanks, key=itemgetter(0))
        return (next(same) for _, same in groupby(both, itemgetter(0)))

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


def _with_gaps(first: int, used: list[int], whole_columns: int) -> list[int]:
    columns = [first] if used else []
    for column in (each for each in used if each > first):
        after = columns[-1] + 1
        columns += [*range(after, min(column, max(after + _LONGEST_GAP, whole_columns))), column]
    return columns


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
    widths = sorted(
        len(row.filled) for row in islice(_SheetReader(sheet._replace(merges=()), Looks()).rows(), HEAD_ROWS)
    )
    return widths[-2] if len(widths) > 1 else len(widths)


def _listed(names: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
