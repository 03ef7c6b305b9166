"""Finds the footnotes below the table of a text file or a sheet."""

import re
from collections.abc import Sequence

from tablemill.files.rows import Row, column_shapes, shape_of
from tablemill.files.totals import is_labelled_total, is_unlabelled_total

TAIL_ROWS = 20
_ROW_COUNT = re.compile(r"\(\d+ rows?( affected)?\)|\d+ rows? (in set|selected).*")  # as databases print it
_STATISTIC_LABEL = re.compile(r"(average|avg|mean|median|min(imum)?|max(imum)?|count)\W*", re.I)
_NOTE_LABEL = re.compile(r".+:|[*†]+|\(\d\)|\d\)|\w+ed by|(opening|closing|ending) balance", re.I)
_SURE_REMARK = re.compile(r"^[*†©]|:\s")
_NOTE_MARK = re.compile(r"[*†©]|(sources?|notes?|printed|generated|exported|quelle|stand|zdroj)( on| at| by)?:", re.I)
_REMARK = re.compile(r"[*©]|:(\s|$)|\S \S+ \S")  # more than a name or a code


def may_be_footer(row: Row) -> bool:
    is_footnote = len(row.filled) == 1 or _is_labelled_note(row)
    return is_footnote or is_labelled_total(row) or is_unlabelled_total(row) or is_statistic(row)


def first_footnote(tail: Sequence[Row]) -> int:
    """Footnotes are remarks that an empty row or the totals set apart from the rows of the table.

    Right below those, a remark must show by itself that it is none of them.
    """
    for at in range(1, len(tail)):
        table, row = tail[:at], tail[at]
        is_spaced_out = any(above.follows_gap and not is_labelled_total(above) for above in table[1:])
        is_apart = row.follows_gap and (not is_spaced_out or _SURE_REMARK.search(" ".join(row.filled)))
        if len(row.filled) == 1 and _ROW_COUNT.fullmatch(row.filled[0]) and at >= len(tail) - 2:
            return at
        if (is_apart or is_labelled_total(table[-1]) or _is_surely_remark(row, table)) and _are_footnotes(
            tail[at:], table
        ):
            return at
    return len(tail)


def _is_surely_remark(row: Row, table: Sequence[Row]) -> bool:
    """Alone below full rows, it is marked as a note as none of them is, or stands in a column of numbers or dates."""
    if len(row.filled) > 1 or len(table) < 2 or not is_remark(row) or any(len(other.filled) == 1 for other in table):
        return False
    is_marked = _NOTE_MARK.match(row.filled[0]) and not any(_NOTE_MARK.match(other.filled[0]) for other in table)
    return bool(row.cells[0].strip() and (is_marked or column_shapes(table)[0]) and not shape_of(row.filled[0]))


def _are_footnotes(rows: Sequence[Row], table: Sequence[Row]) -> bool:
    """Each is alone in its row, or they are labels with values that do not fit the columns of `table`."""
    width, pairs = max(len(row.filled) for row in table), [row for row in rows if len(row.filled) > 1]
    if not pairs:
        return width > 1 and any(map(is_remark, rows))
    if not _is_labelled_note(pairs[0]) or any(map(_is_labelled_note, table)) or any(row.filled[2:] for row in pairs):
        return False
    cells = zip(map(str.strip, pairs[0].cells), column_shapes(table), strict=False)
    is_alike = all(shape_of(cell) == shape for cell, shape in cells if cell)
    return not is_alike or (width > 2 and not any(map(shape_of, pairs[0].filled)))


def _is_labelled_note(row: Row) -> bool:
    """Such as `Printed:` or `*` with one more cell."""
    return len(row.filled) == 2 and bool(_NOTE_LABEL.fullmatch(row.filled[0])) and not is_labelled_total(row)


def is_remark(row: Row) -> bool:
    return _is_labelled_note(row) or (len(row.filled) == 1 and bool(_REMARK.search(row.filled[0])))


def is_statistic(row: Row) -> bool:
    """Such as the average. It goes only with a row of totals above it, which proves where the data ends."""
    return any(map(_STATISTIC_LABEL.fullmatch, row.filled[:1]))
