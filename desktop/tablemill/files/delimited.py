"""CSV and its relatives, and text with columns of fixed width."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from tablemill.files.cells import MAX_ROW_BYTES, Cells, Convention, Empty, Unreadable
from tablemill.files.footer import may_be_footer
from tablemill.files.grid import allows_stray_separators, tabulate
from tablemill.files.header import HEAD_ROWS, Header, find_header, one_row_header
from tablemill.files.picks import relocated
from tablemill.files.printed import FixedColumns, is_rule
from tablemill.files.rows import NO_VALUE, Row, column_shapes, filled_rows
from tablemill.files.text import END_MARK, decoding
from tablemill.files.totals import is_labelled_total
from tablemill.model.errors import InvalidInput
from tablemill.model.imports import DELIMITERS, FIXED_WIDTH, NO_DELIMITER, ImportOptions, Layout, Note
from tablemill.model.quoting import quote_text
from tablemill.model.task import Task
from tablemill.storage.instances import file_literal

_HEAD_CHARACTERS = 1 << 18
_BYTES_A_COLUMN = 2000  # with fewer, DuckDB takes longer to plan the reading of a wide file than Python to read it
_USUAL_DELIMITERS = "\t;|│,"  # in a tie the first wins, since a comma is the likeliest to be part of a value
_NO_CELL = "\x1e\x1e"  # text that no cell holds
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])', re.IGNORECASE)

csv.field_size_limit(MAX_ROW_BYTES)


class _BrokenQuote(Unreadable):
    pass


class DelimitedFile:
    first_column = 1

    def __init__(self, path: Path, options: ImportOptions, folder: Path, task: Task) -> None:
        """The file is in UTF-8."""
        self._path, self._folder, self._task = path, folder, task
        with decoding("utf-8"), self._open() as file:
            self._head = file.read(_HEAD_CHARACTERS)
        self._hint = _SEPARATOR_LINE.match(self._head)
        self._delimiter = _checked(options.delimiter or (self._hint[1] if self._hint else self._likely_delimiter()))
        self._fixed = self._fixed_columns(is_chosen=bool(options.delimiter or self._hint))
        self._options = replace(options, delimiter=FIXED_WIDTH if self._fixed else self._delimiter)

    def rows(self, strict: bool = False, has_quoting: bool = True) -> Iterator[Row]:
        with decoding("utf-8"), self._open() as file:
            yield from self._fixed.rows(file) if self._fixed else self._rows(file, self._delimiter, strict, has_quoting)

    def in_place(self) -> Cells | None:
        """A large, regular file for DuckDB to read where it is. DuckDB fails on any row that needs a closer look."""
        options = self._options
        picks = (options.last_row, options.first_column, options.last_column, options.skip_rows, options.keep_rows)
        if len(self._head) < _HEAD_CHARACTERS or options.footer_rows or self._fixed or any(picks):
            return None
        options, rows = relocated(options, self.rows)[0], self._head_rows(self._delimiter)
        head = list(islice(filled_rows(rows), HEAD_ROWS))
        if not head or (options.header_row or 0) > head[-1].line or any(is_rule(row.cells) for row in head):
            return None
        header = find_header(head, options.header_row, options.header_rows)
        if self._path.stat().st_size < _BYTES_A_COLUMN * len(header.names):
            return None
        is_footer_open = options.footer_rows is None and len(header.names) > 1
        if not header.data or not self._delimiter.isascii():
            return None
        if is_footer_open and (_has_break(header.data) or is_labelled_total(header.data[0]) or self._may_have_footer()):
            return None
        columns = ", ".join(f"c{at}: 'VARCHAR'" for at in range(len(header.names)))
        skip = [row.line for row in rows].index(header.data[0].line)
        is_empty_null = allows_stray_separators(header)  # then DuckDB passes over an empty cell too many
        source = f"""read_csv(
            {file_literal(self._path)}, columns = {{{columns}}}, delim = {quote_text(self._delimiter)},
            skip = {skip}, header = false, auto_detect = false, quote = '"', escape = '"',
            comment = '', nullstr = {quote_text("" if is_empty_null else _NO_CELL)}, compression = 'none',
            hive_partitioning = false)"""
        if is_footer_open:
            source = f"(FROM {source} WHERE CASE WHEN {_may_be_header(header)} THEN error('A header') ELSE true END)"
        found = replace(options, header_row=header.line, footer_rows=0)
        layout = Layout(header.lines, header.data[0].line)
        return self._finished(
            Cells(source, header.names, found, header.notes, is_empty_null=is_empty_null, layout=layout)
        )

    def cells(self) -> Cells:
        try:
            return self._tabulated(has_quoting=True)
        except _BrokenQuote:
            if self._delimiter != "\t":
                raise
        cells = self._tabulated(has_quoting=False)  # as databases write tab-separated text
        cells.notes.append(Note("Not every quote encloses a whole value, so all quotes were kept as text."))
        return cells

    def _tabulated(self, has_quoting: bool) -> Cells:
        options, notes = relocated(self._options, lambda: self.rows(True, has_quoting))
        cells = tabulate(self.rows(True, has_quoting), options, self._folder, self._task)
        cells.notes += notes
        return self._finished(cells)

    def _finished(self, cells: Cells) -> Cells:
        conventions = {",": Convention.LIKELY_POINT, ";": Convention.LIKELY_COMMA}
        if convention := conventions.get(self._options.delimiter or ""):
            cells.conventions = dict.fromkeys(range(len(cells.names)), convention)
        with self._path.open("rb") as file:  # as Tablemill exports for a spreadsheet
            is_marked = file.read(3) == codecs.BOM_UTF8
        cells.has_apostrophes = is_marked and self._options.delimiter in (",", NO_DELIMITER)
        if self._options.delimiter == NO_DELIMITER and re.search(r"\w[ :^~]+\w", cells.names[0]):
            cells.notes.append(Note("No separator was found, so each line is one cell. Choose it if there is one."))
        return cells

    def _open(self) -> io.TextIOWrapper:
        return self._path.open(encoding="utf-8-sig", newline="")

    def _rows(self, lines: Iterable[str], delimiter: str, strict: bool, has_quoting: bool = True) -> Iterator[Row]:
        spaced = f'{delimiter} "' in self._head
        quote = '"' if has_quoting else None
        reader = csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=spaced, strict=strict)
        line = 1
        try:
            for cells in reader:
                yield Row(line, [] if (line == 1 and self._hint) or cells == [END_MARK] else cells)
                line = reader.line_num + 1
        except csv.Error as error:
            if "field limit" in str(error):
                raise Unreadable(f"has a cell of over 16 MB, or an unclosed quote, on line {line}.") from error
            advice = 'A quote inside a quoted value is written twice: "".'
            raise _BrokenQuote(
                f"has a quote on line {line} that is not closed where the value ends. {advice}"
            ) from error

    def _head_rows(self, delimiter: str) -> list[Row]:
        return list(islice(self._rows(io.StringIO(self._head, newline=""), delimiter, strict=False), 5 * HEAD_ROWS))

    def _likely_delimiter(self) -> str:
        """The one that cuts the most rows into the same number of cells, and the header too."""

        def agreement(delimiter: str) -> int:
            rows = filled_rows(self._head_rows(delimiter))
            # A cell that keeps a quote at one end was cut out of a quoted value.
            whole = (row for row in rows if not any(c.endswith('"') and c.count('"') == 1 for c in row.cells[1:]))
            return max(Counter(len(row.cells) for row in whole if len(row.cells) > 1).values(), default=0)

        if not self._head.strip(",; \t\r\n"):
            raise Empty("is empty.")
        best = max(_USUAL_DELIMITERS, key=agreement)
        rows = [row for row in filled_rows(self._head_rows(best)) if not is_rule(row.cells)]
        return NO_DELIMITER if not rows or _is_one_column(rows) else best

    def _fixed_columns(self, is_chosen: bool) -> FixedColumns | None:
        """A file with no separator may have them, and so may one whose commas are not in the header."""
        if self._delimiter != FIXED_WIDTH and (is_chosen or self._delimiter not in (NO_DELIMITER, ",")):
            return None
        lines = list(islice(io.StringIO(self._head, newline=""), HEAD_ROWS))
        columns = FixedColumns.find(lines)
        if columns is None and is_chosen:
            raise Unreadable("has no columns that line up. Choose a separator.")
        if columns and self._delimiter == "," and any("," in line for line in lines[columns.header_line - 1 :][:1]):
            return None
        return columns

    def _may_have_footer(self) -> bool:
        with self._path.open("rb") as file:
            file.seek(-_HEAD_CHARACTERS // 4, io.SEEK_END)
            tail = file.read().decode(errors="replace")
        lines = tail.rstrip(f'{self._delimiter}" \r\n').splitlines()[1:]
        rows = list(filled_rows(self._rows(lines, self._delimiter, strict=False)))
        return _has_break(rows) or any(map(may_be_footer, rows[-1:]))


def _has_break(rows: list[Row]) -> bool:
    """Whether an empty row sets some of them apart, where it does not stand between all."""
    return len({row.follows_gap for row in rows[1:]}) > 1


def _may_be_header(header: Header) -> str:
    """SQL for a row that repeats the header, or has words in the first columns of numbers and dates."""
    typed = [f"c{at}" for at, shape in enumerate(column_shapes(header.data)[: len(header.names)]) if shape]
    if not typed:
        return " AND ".join(f"c{at} = {quote_text(name)}" for at, name in enumerate(header.names[:2]))
    is_word = (f"CASE WHEN {c} >= 'A' THEN regexp_matches({c}, '^\\pL') AND {c} !~ '{NO_VALUE}' END" for c in typed[:2])
    return " AND ".join(is_word)


def _is_one_column(rows: list[Row]) -> bool:
    """A lone name right above rows that are cut at punctuation, or each in its own way, is a header and no title."""
    header = one_row_header(rows)
    if len(rows[0].cells) == 1 and len(rows) > 2 and header.line == rows[1].line and not rows[1].follows_gap:
        lengths = {len(row.cells) for row in header.data}
        is_prose = all(cell.startswith(" ") for cell in header.names[1:]) and not any(column_shapes(header.data)[1:])
        return is_prose or (1 in lengths and len(header.names) not in lengths and len(header.data) > 1)
    return len(header.names) == 1


def _checked(delimiter: str) -> str:
    by_name = {name.lower(): character for character, name in DELIMITERS.items()} | {"\\t": "\t"}
    delimiter = by_name.get(delimiter.lower(), delimiter)
    if delimiter != FIXED_WIDTH and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise InvalidInput(f'"{delimiter}" cannot be the separator. Give one character, or the word tab or fixed.')
    return delimiter
