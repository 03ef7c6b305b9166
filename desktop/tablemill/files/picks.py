"""Finds the rows that the user picked again in a file that has changed.

A number alone would strike out a row of next month's data, or cut the table off where last month's ended.
"""

import re
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from tablemill.files.cells import Unclear
from tablemill.files.rows import Row, filled_rows
from tablemill.model.imports import ImportOptions, Landmarks, Note

_MOST_CELLS, _MOST_CHARACTERS = 12, 60  # of a row that is remembered

_Landmark = tuple[str, ...]


def relocated(options: ImportOptions, rows: Callable[[], Iterable[Row]]) -> tuple[ImportOptions, list[Note]]:
    """The options with the numbers that the picked rows have now, and with landmarks for the next time."""
    picked = {options.header_row or 0, *options.skip_rows, *options.keep_rows} - {0}
    last, old = options.last_row, options.landmarks
    if not picked and last is None:
        return replace(options, landmarks=Landmarks()), []
    wanted = {line: old.picked[line] for line in picked if line in old.picked}
    below = old.below.get(last or 0)
    sought = {_words(landmark) for landmark in [*wanted.values(), below or ()]}
    present: dict[int, _Landmark] = {}  # the rows that have a picked number, or the words of a landmark
    after_last = None
    for row in filled_rows(rows()):
        landmark = _landmark(row)
        if after_last is None and last is not None and row.line > last:
            after_last = row.line
        if row.line in picked or row.line == after_last or _words(landmark) in sought:
            present[row.line] = landmark
        if last is None and row.line >= max(picked) and all(present.get(n) == m for n, m in wanted.items()):
            break

    def moved(line: int) -> int | None:
        return _find(wanted[line], line, present) if line in wanted else line

    header = options.header_row and (moved(options.header_row) or options.header_row)
    skipped, kept = (tuple(filter(None, map(moved, lines))) for lines in (options.skip_rows, options.keep_rows))
    if below == ():  # the table ran to the end of the file, and still does
        last = None
    elif below and present.get(after_last or 0) != below:
        after_last = _find(below, 0, {line: landmark for line, landmark in present.items() if line > (header or 0)})
        if after_last is None:
            raise Unclear(f"no longer has the row {Row(0, list(below))}, where the table ended. Choose its last row.")
        last = after_last - 1
    landmarks = Landmarks(
        {line: present[line] for line in (header, *skipped, *kept) if line and line in present},
        {} if last is None else {last: present.get(after_last or 0, ())},
    )
    gone = [Row(line, list(wanted[line])) for line in options.skip_rows if moved(line) is None]
    notes = [Note(f"The row {row}, which was to be left out, was not found again.") for row in gone]
    now = replace(options, header_row=header, last_row=last, skip_rows=skipped, keep_rows=kept, landmarks=landmarks)
    return now, notes


def _find(landmark: _Landmark, line: int, rows: dict[int, _Landmark]) -> int | None:
    """The nearest row that is the same, or else the only one with the same words."""
    if same := [at for at, other in rows.items() if other == landmark]:
        return min(same, key=lambda at: abs(at - line))
    alike = [at for at, other in rows.items() if _words(other) == _words(landmark)]
    return alike[0] if len(alike) == 1 and _words(landmark) else None


def _landmark(row: Row) -> _Landmark:
    return tuple(cell[:_MOST_CHARACTERS] for cell in row.filled[:_MOST_CELLS])


def _words(landmark: _Landmark) -> str:
    """What stays the same when the figures change."""
    return " ".join(re.findall(r"[^\W\d]+", " ".join(landmark)))
