"""Finds where another table starts below the first one of a text file or a sheet."""

import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import islice, takewhile

from tablemill.files.cells import Unclear
from tablemill.files.footer import may_be_footer
from tablemill.files.header import Header
from tablemill.files.rows import NO_VALUE, Row, column_shapes, names_over, shape_of, shares_a_word
from tablemill.files.totals import is_labelled_total
from tablemill.model.imports import Note
from tablemill.model.wording import counted

_LOOKAHEAD = 8  # rows: a few titles, a header and some data
_SAMPLE_ROWS = 20
_MOST_BREAKS = 200  # that are looked into; with more, they are the layout of one table


def one_table(
    rows: Iterator[Row], header: Header, notes: list[Note], repeated: list[Row], kept: Collection[int], may_refuse: bool
) -> Iterator[Row]:
    """The rows below `header`. Its repetitions go into `repeated`, unless they are `kept`. Refuses a second table."""
    names = Row(header.line, header.names).filled
    names_rows = [names, *(row.filled for row in header.rows)]
    is_spaced_out = len(header.data) > 2 and all(row.follows_gap for row in header.data[1:_SAMPLE_ROWS])
    sample, previous, breaks = list[Row](), Row(header.line, []), 0 if may_refuse else _MOST_BREAKS
    doubtful: list[int] = []  # lines
    typed = [at for at, shape in enumerate(column_shapes(header.data)) if shape]
    ahead = deque(islice(rows, _LOOKAHEAD))
    while ahead:
        row, filled = ahead[0], ahead[0].filled
        if sample and breaks < _MOST_BREAKS and (len(filled) == 1 or (row.follows_gap and not is_spaced_out)):
            breaks += 1
            if (start := _start_of_table(list(ahead), sample, names_rows)) and start.line not in kept:
                raise _two_tables(header, start, is_labelled_total(previous) + len(ahead) + sum(1 for _ in rows))
            if filled not in names_rows and not (may_be_footer(row) or any(map(shape_of, filled))):
                doubtful.append(row.line)
        elif breaks < _MOST_BREAKS and len(sample) > 1 and _has_words_in(row, typed) and filled not in names_rows:
            breaks += 1
            if row.line not in kept and not is_spaced_out and _names_columns(row, sample, list(ahead)[1:]):
                raise _two_tables(header, row, is_labelled_total(previous) + len(ahead) + sum(1 for _ in rows))
        if len(names) > 1 and filled in names_rows and row.line not in kept:
            repeated.append(row)
        else:
            yield (previous := row)
            if len(sample) < _SAMPLE_ROWS and not may_be_footer(row):
                sample.append(row)
        ahead.popleft()
        ahead.extend(islice(rows, 1))
    if doubtful:
        notes.append(Note(f"Row {doubtful[0]} was kept as data. If it starts another table, make it the header row."))


def _has_words_in(row: Row, columns: Sequence[int]) -> bool:
    """A quick look at two of them, since it is taken at every row."""
    cells = row.cells
    return (
        len(columns) > 1
        and len(cells) > columns[1]
        and cells[columns[0]][:1].isalpha()
        and cells[columns[1]][:1].isalpha()
    )


def _names_columns(row: Row, above: Sequence[Row], below: Sequence[Row]) -> bool:
    """With nothing to set it apart, it must have a name of its own in each cell, between full rows of numbers."""
    names = names_over(row, [*above, *below])
    is_alone = len(below) > 1 and not any(names_over(other, above) for other in (*above, *below))
    return (
        is_alone and len(names) > 1 and len(set(row.filled)) == len(row.filled) and not any(map(shape_of, row.filled))
    )


def _two_tables(header: Header, second: Row, footer_rows: int) -> Unclear:
    return Unclear(
        f"has another table or notes from row {second.line}: {second}. Choose header row {header.line} and "
        f"{counted(footer_rows, 'footer row')} for the first, header row {second.line} for the second, "
        "or 0 footer rows to read them as one."
    )


def _start_of_table(rows: Sequence[Row], sample: Sequence[Row], names_rows: Sequence[list[str]]) -> Row | None:
    """The first row after any titles, if it names columns or opens rows of another kind than those of `sample`."""
    first = next((row for row in rows if not may_be_footer(row)), None)
    if first is None:
        return None
    if first.filled in names_rows:  # under a title of its own, which would be lost
        return first if first is not rows[0] and len(rows[0].filled) == 1 else None
    later = [row for row in rows if row.line > first.line]
    block = [*later[:1], *takewhile(lambda row: not row.follows_gap, later[1:])]
    below = [row for row in block if not may_be_footer(row) and row.filled not in names_rows]
    is_words = not any(map(shape_of, first.filled)) and not shares_a_word(first, sample)
    is_code = any(re.search(r"\d", name) for name in names_over(first, sample)) and _is_like(first, below)
    if (names_over(first, sample) and not is_code) or (is_words and names_over(first, below)):
        return first
    if not (below and rows[0].follows_gap):
        return None
    names = names_rows[0]
    width = max(_extents([first, *below]))
    is_resized = not min(_extents(sample)) <= width <= max(len(names), *_extents(sample))
    kinds = ((_kinds(sample, at), _kinds([first, *below], at)) for at in range(width))
    unlike = sum(1 for above, under in kinds if above and under and above.isdisjoint(under))
    # Rows that only leave their last cells empty are data. A narrower table has shorter rows, or other kinds of values.
    is_reshaped = width > len(names) or len(first.cells) < len(sample[0].cells)
    is_resized &= is_reshaped or (unlike > 0 and not is_code)
    return first if (is_resized and is_reshaped and is_words) or is_resized + unlike > 1 else None


def _is_like(row: Row, below: Sequence[Row]) -> bool:
    """Whether it has digits in the same columns as the rows below, which a header would not."""

    def digits(each: Row) -> list[bool]:
        return [bool(re.search(r"\d", cell)) for cell in each.cells]

    return all(digits(other) == digits(row) and not names_over(row, [other]) for other in below)


def _kinds(rows: Iterable[Row], column: int) -> set[str | None]:
    cells = (cell.strip() for row in rows for cell in row.cells[column : column + 1])
    return {shape_of(cell) for cell in cells if cell.strip("-–") and not re.fullmatch(NO_VALUE, cell)}


def _extents(rows: Iterable[Row]) -> list[int]:
    """How far to the right each row has a value."""
    return [max(at + 1 for at, cell in enumerate(row.cells) if cell.strip()) for row in rows]
