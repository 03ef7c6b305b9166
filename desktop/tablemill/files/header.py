"""Finds the row or two that name the columns, among the first rows of a text file or a sheet."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from tablemill.files.cells import Empty, Unclear
from tablemill.files.rows import YEAR, Row, column_shapes, is_number, listed, names_over, shape_of, usual_length
from tablemill.model.imports import Note

HEAD_ROWS = 200
_UNIT = re.compile(r"\[\D+\]|\(\D+\)|[$€£¥%]|EUR|USD|GBP|°[CF]|[kcm]?[mgl]|kWh?|[hs]|min|pcs")
_PERIOD = re.compile(rf"{YEAR.pattern}([-/–]\d\d(\d\d)?| ?[QH]\d|[*ep])?|\d\d?/{YEAR.pattern}")
_MOST_HEADER_ROWS = 4


class Header(NamedTuple):
    line: int  # 0 when the file has none
    names: list[str]
    data: list[Row]  # the rows of the head that are below it
    notes: list[Note]
    rows: tuple[Row, ...] = ()  # of a header that has several

    @property
    def lines(self) -> tuple[int, ...]:
        return tuple(row.line for row in self.rows) or ((self.line,) if self.line else ())


def find_header(head: Sequence[Row], chosen_line: int | None, height: int = 1, kept: Collection[int] = ()) -> Header:
    """`head` holds no empty rows. A chosen header has `height` rows, and the lines in `kept` are data."""
    if not head:
        raise Empty("is empty.")
    if chosen_line is None:
        return _likely_header(head, kept)
    if chosen_line == 0:
        return Header(0, [""] * len(head[0].cells), list(head), [])
    for at, row in enumerate(head):
        if row.line == chosen_line:
            header = _header_at(head, at)
            while header.data and header.data[0].line < chosen_line + height:
                header = _with_next_row(header)
            return header
    raise Unclear(f"has no column names in row {chosen_line}. Choose another header row.")


def one_row_header(head: Sequence[Row]) -> Header:
    """The first row of the table, whatever stands around it."""
    at = _first_table_row(head)
    header = _header_at(head, at)
    if not _is_data(head[at], header.data):
        return header
    note = Note(f"Row {header.line} looks like data, so the columns are numbered. Or make it the header row.")
    return Header(0, [""] * len(header.names), list(head[at:]), [*header.notes, note])


def _header_at(head: Sequence[Row], at: int) -> Header:
    row = head[at]
    note = Note(f"The table starts in row {row.line}. What is above it was left out: {listed(head[:at])}.")
    return Header(row.line, row.cells, list(head[at + 1 :]), [note] if at else [])


def _likely_header(head: Sequence[Row], kept: Collection[int]) -> Header:
    header = one_row_header(head)
    if not header.line:
        return header
    at = len(head) - len(header.data) - 1
    _refuse_table_above(head[:at], head[at])
    if header.data and _outdoes(header.data[0], head[at], header.data[1:]):
        header = _header_at(head, at := at + 1)
    top = at - bool(at and _groups_repeated_names(head[at - 1], head[at]))
    top -= bool(top and _names_first_column(head[top - 1], head[top]))
    if top < at:
        header = find_header(head, head[top].line, head[at].line - head[top].line + 1)
    while header.data and header.data[0].line not in kept and not _is_units(header.data):
        upper = Row(header.line, header.names)
        if len(header.lines) == _MOST_HEADER_ROWS or not _continues_header(upper, header.data[0], header.data[1:]):
            break
        header = _with_next_row(header)
    if header.rows:
        rows = f"Rows {header.line} {'and' if len(header.lines) == 2 else 'to'} {header.lines[-1]}"
        header.notes.append(Note(f"{rows} together name the columns. Or choose one as the header row."))
    if header.data and header.data[0].line not in kept and _is_units(header.data):
        units = header.data.pop(0)
        header.notes.append(Note(f"Row {units.line} holds units, and was left out: {units}."))
    return header


def _refuse_table_above(above: Sequence[Row], header: Row) -> None:
    """A narrower table would pass for titles. Unlike the details of an export, it has a name over a run of numbers."""
    rows = [row for row in above if len(row.filled) > 1 and not row.filled[0].endswith(":")]
    columns = zip(*(map(str.strip, row.cells) for row in rows[1:]), strict=False)
    if len(rows) > 2 and names_over(rows[0], rows[1:]) and any(all(map(is_number, column)) for column in columns):
        raise Unclear(
            f"has one table from row {rows[0].line} and another from row {header.line}. Choose the header row."
        )


def _outdoes(lower: Row, upper: Row, data: Sequence[Row]) -> bool:
    """Whether `upper` is a wide title: an empty row below it, and then more names over numbers and dates."""
    return lower.follows_gap and len(lower.filled) > len(upper.filled) and len(set(names_over(lower, data))) > 1


def _groups_repeated_names(upper: Row, lower: Row) -> bool:
    """Whether `upper`, thin as a title, has the labels that tell the columns of `lower` apart."""
    return not lower.follows_gap and _repeats(lower.filled) and not _repeats(_joined(upper, lower))


def _names_first_column(upper: Row, lower: Row) -> bool:
    """Whether `upper`, thin as a title, has a label of a group and the name that the first column of `lower` lacks."""
    first = upper.cells[0].strip()
    is_labels = len(upper.filled) > 1 and not any(map(shape_of, upper.filled)) and not first.endswith(":")
    return bool(first) and is_labels and not lower.follows_gap and lower.cells[0].strip() in ("", first)


def _continues_header(upper: Row, lower: Row, data: Sequence[Row]) -> bool:
    """Whether `lower` names columns too. Where it may as well be data with words for values, the user must say."""
    if not data:
        return False
    names = names_over(lower, data)
    tops = [top.strip() for top, bottom in zip_longest(upper.cells, lower.cells, fillvalue="") if bottom.strip()]
    labels = {left for left, right in pairwise(tops) if left and right in ("", left)}  # that span several columns
    is_grouped = bool(labels) and not lower.follows_gap and not _repeats(_joined(upper, lower))
    is_words = not any(map(shape_of, lower.filled))
    lacks_key = lower.cells[0].strip() in ("", upper.cells[0].strip()) and all(row.cells[0].strip() for row in data)
    has_only_names = len(names) == len(lower.filled) < len(upper.filled) and not lower.follows_gap
    if names and (is_grouped or has_only_names) and (len(set(names)) > 1 or (lacks_key and len(data) > 1)):
        return True
    if (is_grouped or lacks_key) and _names_periods(lower, data, is_grouped and lacks_key):
        return True
    if len(set(names)) > 1 or _respells(upper, lower) or (is_grouped and is_words and (len(labels) > 1 or lacks_key)):
        raise Unclear(
            f"may have a second header row, {lower}. Choose header row {lower.line} to take the names from it, "
            f"or {upper.line} to keep it as data."
        )
    return False


def _respells(upper: Row, lower: Row) -> bool:
    """Whether most names of `upper` come again in another spelling, as `Order ID` does in `order_id`."""
    tops, bottoms = ([re.sub(r"[\W_]", "", cell.lower()) for cell in row.cells] for row in (upper, lower))
    alike = sum(1 for top, bottom in zip(tops, bottoms, strict=False) if top and top == bottom)
    return lower.filled != upper.filled and alike > 1 and 2 * alike > len(upper.filled)


def _names_periods(row: Row, data: Sequence[Row], is_surely_apart: bool) -> bool:
    """Whether `row` has years or days above other numbers. Apart from the data, any run that repeats will do."""
    shapes = column_shapes(data)
    cells = {at: cell for at, cell in enumerate(map(str.strip, row.cells[: len(shapes)])) if cell and shapes[at]}
    names = list(cells.values())
    if len(names) < 2 or any(shapes[at] != "number" for at in cells):
        return False
    below = [other.cells[at].strip() for other in data for at in cells if at < len(other.cells)]
    are_periods = all(_PERIOD.fullmatch(name) or shape_of(name) == "date" for name in names)
    run = len(set(names))
    is_repeated_run = 1 < run < len(names) and names == names[:run] * (len(names) // run)
    return (are_periods and 2 * sum(1 for cell in below if _PERIOD.fullmatch(cell)) < len(below)) or (
        is_surely_apart and is_repeated_run
    )


def _with_next_row(header: Header) -> Header:
    rows = (*(header.rows or [Row(header.line, header.names)]), header.data[0])
    return Header(header.line, _joined(*rows), header.data[1:], header.notes, rows)


def _joined(*rows: Row) -> list[str]:
    """A label also spans the blank cells to its right, as a merged cell does, until one above it starts anew."""
    names, spanning = [], [""] * len(rows)
    for column in zip_longest(*(map(str.strip, row.cells) for row in rows), fillvalue=""):
        first = next((at for at, cell in enumerate(column) if cell), 0) if column[-1] else 0
        spanning = [*spanning[:first], *column[first:]]
        names.append(" ".join(dict.fromkeys(filter(None, spanning))))
        spanning = spanning if column[-1] else [""] * len(rows)
    return names


def _repeats(names: Sequence[str]) -> bool:
    return len(set(filter(None, names))) < sum(map(bool, names))


def _first_table_row(head: Sequence[Row]) -> int:
    """Titles and export details are the thin rows at the top, provided that a convincing header follows them."""
    length = usual_length(head)
    width = max(len(row.filled) for row in head if len(row.cells) == length)

    def is_thin(row: Row) -> bool:
        filled = len(row.filled)
        return len(row.cells) < length or _is_details(row) or (filled < width and filled <= max(2, width / 2))

    if after_details := _after_details(head):
        return after_details
    first_full = next((at for at, row in enumerate(head) if not is_thin(row)), len(head) - 1)
    return next((at for at in range(first_full, 0, -1) if _opens_table(head[:at], head[at], head[at + 1 :])), 0)


def _is_details(row: Row) -> bool:
    """Labels that end in a colon, each with its value."""
    labels, values = row.filled[::2], row.filled[1::2]
    return all(label.endswith(":") for label in labels) and (len(labels) == 1 or not values[0].endswith(":"))


def _after_details(head: Sequence[Row]) -> int:
    """Labels with values are as wide as a table of two columns. An empty row and a change of shape tell them apart."""
    at = next((at for at, row in enumerate(head[1:], 1) if row.follows_gap), 0)
    row, shapes = head[at], column_shapes(head[at + 1 :])
    is_header = len(row.filled) == 2 and not any(map(shape_of, row.filled)) and row.filled != head[0].filled
    are_details = 1 <= at <= 10 and all(len(above.filled) <= 2 for above in head[:at])
    is_double_spaced = at == 1 and all(below.follows_gap for below in head[at + 1 : at + 2])
    is_unlike = any(shape and shape not in column_shapes(head[1:at]) for shape in shapes)
    return at if is_header and are_details and is_unlike and len(shapes) == 2 and not is_double_spaced else 0


def _opens_table(above: Sequence[Row], row: Row, below: Sequence[Row]) -> bool:
    filled, follows_gap = len(row.filled), row.follows_gap
    if any(len(other.filled) >= filled and not other.filled[0].endswith(":") for other in above):
        return False
    only_titles = all(len(other.filled) == 1 for other in above)
    if any(map(shape_of, row.filled)):  # years or days as column names, or a table with no header
        is_named = bool(row.cells[0].strip() and names_over(row, below))
        return (follows_gap or only_titles or is_named) and all(len(other.filled) + 1 < filled for other in above)
    names = above[0].filled
    is_under_names = len(above) == 1 and not follows_gap and not any(shape_of(n) or n.endswith(":") for n in names)
    if is_under_names and max((len(other.filled) for other in below), default=0) == len(names) > 1:
        return False  # a row of data with a remark beside it
    is_corner_blank = filled == 2 and not above[-1].cells[0].strip() and bool(row.cells[0].strip())
    return follows_gap or any(column_shapes(below)) or (only_titles and not is_corner_blank)


def _is_data(row: Row, below: Sequence[Row]) -> bool:
    """Whether `row` has numbers and dates exactly where the rows below have them, and they are no series of names."""
    shapes = [shape_of(cell.strip()) for cell in row.cells]
    if not below or _is_series(row, below[0]):
        return False
    pairs = zip(row.cells, shapes, column_shapes(below), strict=False)
    return all(shape == shape_below for cell, shape, shape_below in pairs if cell.strip())


def _is_series(row: Row, below: Row) -> bool:
    """Whether the numbers in `row` name columns: years above other values, or even steps after a label or from 0."""
    values = [cell for cell in row.filled if shape_of(cell)]
    if all(map(YEAR.fullmatch, values)):
        under = [cell.strip() for name, cell in zip(row.cells, below.cells, strict=False) if name.strip() in values]
        return len(values) != 1 or not all(map(YEAR.fullmatch, under))
    if len(values) < 3 or not all(map(str.isdecimal, values)):
        return False
    steps = {float(b) - float(a) for a, b in pairwise(values)}
    return steps in ({1}, {2}) and (row.cells[0].strip() == "0" or not shape_of(row.cells[0].strip()))


def _is_units(rows: Sequence[Row]) -> bool:
    """Whether the first row has nothing but units, each above a column of numbers. A dash stands for none."""
    cells = zip_longest(map(str.strip, rows[0].cells), column_shapes(rows[1:]))
    filled = [(cell, shape) for cell, shape in cells if cell]
    units = [(cell, shape) for cell, shape in filled if cell not in "-–"] or filled
    return bool(units) and all((cell in "-–" or _UNIT.fullmatch(cell)) and shape == "number" for cell, shape in units)
