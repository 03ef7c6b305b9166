"""Takes the table out of the rows of a text file or a sheet: no titles, rules, totals or footer, and no broken row."""

from array import array
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, takewhile
from pathlib import Path

import msgspec
from msgspec.structs import replace

from tablemill.files.cells import Cells, Unclear, spool, spooled
from tablemill.files.footer import TAIL_ROWS, first_footnote, is_remark, is_statistic
from tablemill.files.header import HEAD_ROWS, Header, find_header
from tablemill.files.printed import is_rule, without_page_titles
from tablemill.files.rows import UNCALCULATED, Row, filled_rows, listed, usual_length
from tablemill.files.second_table import one_table
from tablemill.files.totals import Totals
from tablemill.model.imports import ImportOptions, Layout, Note
from tablemill.model.task import Task
from tablemill.model.wording import counted


def tabulate(rows: Iterable[Row], options: ImportOptions, folder: Path, task: Task, first_column: int = 1) -> Cells:
    """`first_column` is the number of the column in which the rows begin."""
    return _Grid(options, folder / "cells.jsonl", task).table(_in_range(rows, options, first_column))


def allows_stray_separators(header: Header) -> bool:
    """An empty cell too many is harmless, unless it could be the last column's, pushed along by a separator in text."""
    width = len(header.names)
    return all(row.cells[width - 1].strip() for row in header.data if len(row.cells) == width)


def columns_before(options: ImportOptions, first_column: int) -> int:
    """How many cells of each row lie to the left of the chosen range."""
    return max((options.first_column or 1) - first_column, 0)


def _in_range(rows: Iterable[Row], options: ImportOptions, first_column: int) -> Iterable[Row]:
    if last_row := options.last_row:
        rows = takewhile(lambda row: row.line <= last_row, rows)
    if options.first_column or options.last_column:
        end = options.last_column and max(options.last_column - first_column + 1, 0)
        rows = (Row(row.line, row.cells[columns_before(options, first_column) : end]) for row in rows)
    return rows


class _Grid:
    """Writes the rows below the header to a file as they come, and then takes out those that prove not to be data."""

    def __init__(self, options: ImportOptions, path: Path, task: Task) -> None:
        self._options, self._path, self._task = options, path, task
        self._kept = set(options.keep_rows)
        self._lines = array("q")  # of the rows in the file
        self._tail = deque[Row](maxlen=max(TAIL_ROWS, options.footer_rows or 0))
        self._broken: list[Row] = []
        self._uncalculated: list[Row] = []
        self._skipped: list[Row] = []
        self._rules: list[Row] = []
        self._repetitions: list[Row] = []  # of the header and of page titles

    def table(self, rows: Iterable[Row]) -> Cells:
        options, rows = self._options, self._unruled(filled_rows(rows))
        head = list(islice(rows, HEAD_ROWS + (options.header_row or 0)))
        if not head and (options.last_row or options.first_column or options.last_column):
            raise Unclear("has nothing in the chosen range.")
        header = find_header(head, options.header_row, options.header_rows, self._kept)
        notes, totals = list(header.notes), Totals(header.data)
        titles = [row for row in head if row.line < header.line] if len(header.names) > 1 else []
        rows = without_page_titles(chain(header.data, rows), titles, self._repetitions)
        if options.footer_rows is None:
            rows = one_table(rows, header, notes, self._repetitions, self._kept, may_refuse=not options.last_row)
        spool(self._watched(rows, header, totals), self._path, self._task)
        footer, sums, doubtful = self._surplus(totals)
        surplus = {row.line for row in (*footer, *sums)}
        self._refuse_faults(header, surplus)
        if surplus:
            self._remove(surplus)
        notes += self._notes(footer, sums, doubtful)
        left_out = surplus | {row.line for row in (*self._skipped, *self._rules, *self._repetitions)}
        first_row = header.data[0].line if header.data else head[-1].line + 1
        between = {row.line for row in head if first_row < row.line} - {row.line for row in header.data}
        layout = Layout(header.lines, first_row, options.last_row, frozenset(left_out | between))
        found = replace(options, header_row=header.line, footer_rows=len(footer))
        source, lists = spooled(self._path, len(header.names))
        return Cells(source, header.names, found, notes, layout=layout, lists=lists)

    def _unruled(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Without rules and the rows that the user struck out. A rule sets a remark apart, as an empty row does."""
        skipped, follows_rule, has_columns = set(self._options.skip_rows), False, False
        for row in rows:
            first = row.cells[0].lstrip()[:1]
            if row.line in skipped:
                self._skipped.append(row)
            elif not first.isalnum() and row.line not in self._kept and self._is_rule(row, has_columns):
                self._rules.append(row)
                follows_rule = True
            else:
                yield row._replace(follows_gap=True) if follows_rule and len(row.filled) == 1 else row
                follows_rule, has_columns = False, has_columns or len(row.cells) > 1

    def _is_rule(self, row: Row, has_columns: bool) -> bool:
        """In a list of one column, a few dashes may be a value."""
        return is_rule(row.cells) and (has_columns or len(row.cells[0]) > 4 or len(row.cells) > 1)

    def _watched(self, rows: Iterable[Row], header: Header, totals: Totals) -> Iterator[list[str]]:
        """The cells of the rows. What may have to be left out or refused is noted on the way."""
        width, options = len(header.names), self._options
        named = max((at + 1 for at, name in enumerate(header.names) if name.strip()), default=width)
        may_be_padded, padded_length = allows_stray_separators(header), usual_length(header.data)
        misfits = 0
        for row in rows:
            line, cells, _ = row
            may_be_total = options.footer_rows != 0 and line not in self._kept and totals.consider(row)
            if len(cells) > width:
                is_broken = any(map(str.strip, cells[width:])) or not (may_be_padded or len(cells) == padded_length)
            else:
                is_broken = len(cells) < named and not options.fill_short_rows and line not in self._kept
            if is_broken:
                self._broken.append(row)
                misfits += not may_be_total
                if misfits > (self._tail.maxlen or 0):  # too many for a footer
                    raise _broken(self._broken[0], width)
            if UNCALCULATED in cells:
                self._uncalculated.append(row)
            self._lines.append(line)
            self._tail.append(row)
            yield cells

    def _surplus(self, totals: Totals) -> tuple[list[Row], list[Row], list[Row]]:
        """The footer, the totals above it, and the rows that may be totals too."""
        tail, chosen = list(self._tail), self._options.footer_rows
        end = first_footnote(tail) if chosen is None else max(len(tail) - chosen, 0)
        last = next((at for at in reversed(range(end)) if not is_statistic(tail[at])), None)
        last_line = tail[last].line if last is not None else tail[0].line - 1 if tail else 0
        with self._path.open("rb") as file:
            sums, doubtful = totals.find(zip(self._lines, map(msgspec.json.decode, file), strict=True), last_line)
        if chosen is None and last is not None and sums and sums[-1].line == last_line:
            end, sums = last, sums[:-1]
        return [row for row in tail[end:] if row.line not in self._kept], sums, doubtful

    def _refuse_faults(self, header: Header, surplus: set[int]) -> None:
        if broken := next((row for row in self._broken if row.line not in surplus), None):
            raise _broken(broken, len(header.names))
        lines = [row.line for row in self._uncalculated if row.line not in surplus]
        if lines and UNCALCULATED not in self._options.empty_words:
            raise Unclear(
                f"has formulas that were never calculated, the first in row {lines[0]}, so their results are unknown. "
                f"Open it in a spreadsheet, recalculate and save it. To do without them, read {UNCALCULATED} as empty."
            )

    def _remove(self, lines: set[int]) -> None:
        whole = self._path.replace(self._path.with_suffix(".all"))
        with whole.open("rb") as source, self._path.open("wb") as target:
            target.writelines(text for line, text in zip(self._lines, source, strict=True) if line not in lines)

    def _notes(self, footer: Sequence[Row], sums: Sequence[Row], doubtful: Sequence[Row]) -> list[Note]:
        texts = []
        if self._skipped:
            texts.append(f"As chosen, {_rows(self._skipped)} left out: {listed(self._skipped)}.")
        if self._repetitions:
            first = min(row.line for row in self._repetitions)
            texts.append(f"Repetitions of the header or the title were left out, the first in row {first}.")
        if sums:
            texts.append(f"As totals of other rows, {_rows(sums)} left out: {listed(sums)}.")
        if doubtful:
            texts.append(f"Row {doubtful[0].line} was kept, since it does not add up as a total: {doubtful[0]}.")
        footer_lines = {row.line for row in footer}
        rows = [row for row in self._tail if row.line not in footer_lines]
        is_open = rows and self._options.footer_rows is None and rows[-1].line not in self._kept
        if is_open and is_remark(last := rows[-1]) and len(rows[0].filled) > len(last.filled):
            texts.append(f"Row {last.line} was kept, but may be a footnote: {last}. Footer rows can be left out.")
        if footer:
            size = counted(len(footer), "row")
            texts.append(f"The footer of {size} was left out, from row {footer[0].line}: {listed(footer)}.")
        return list(map(Note, texts))


def _rows(rows: Sequence[Row]) -> str:
    return f"row {rows[0].line} was" if len(rows) == 1 else f"{len(rows):,} rows were"


def _broken(row: Row, width: int) -> Unclear:
    advice = "Mend it, fill short rows, or leave it out."
    if len(row.cells) > width:
        advice = "A value that holds the separator needs quotes around it."
    cells = counted(len(row.cells), "cell")
    return Unclear(f"has {cells} on line {row.line}, but {counted(width, 'column')}: {row}. {advice}")
