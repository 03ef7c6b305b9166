"""Finds the rows that only add up others. Their numbers must prove it, since a firm may be called Total."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tablemill.files.cells import Unclear
from tablemill.files.rows import UNCALCULATED, Row, is_number

_WORDS = (
    r"(?:grand |sub[- ]?|sous-)?(?:totals?|totale|totaal|totalt|subtotaal)|sum|summe|zwischensumme|gesamt(?:summe)?"
    r"|(?:gesamt|teil)?ergebnis|insgesamt|suma|somme|celkem|mezisoučet|spolu|razem|ogółem|összesen|toplam|итого|всего"
)
_SIGNS = "合計|合计|小計|小计|総計|总计"
_LABEL = re.compile(rf"^\W*(?:{_WORDS})\b|\b(?:{_WORDS})\W*$|^(?:all|overall)\b|{_SIGNS}", re.IGNORECASE)
_STARS = re.compile(r"\*{1,4}")  # as an ERP list marks its levels of totals
_HINT = re.compile(
    rf"all\b|tota|sum|somme|gesamt|ergebnis|celkem|mezis|spolu|razem|ogół|össz|toplam|итог|всего|{_SIGNS}|\*"
)
_BARE_LABEL = re.compile(rf"\W*(?:{_WORDS}|{_SIGNS})\W*", re.IGNORECASE)
_AMOUNT = re.compile(r"[-+−(]?\D{0,4}\d[\d.,\s'’]*\D{0,5}")
_MOST_CANDIDATES = 50_000  # with more, the word is a category of the data
_MOST_LEVELS = 500  # of earlier rows of totals that a sum may reach back to

_Sums = dict[tuple[int, str], float]  # by column and decimal mark


class _Point(NamedTuple):
    """The data above some row."""

    rows: int
    sums: _Sums


def is_labelled_total(row: Row) -> bool:
    """Whether one of its first cells says so, as `Total`, `North total` or `Subtotal` do."""
    filled = row.filled
    return any(map(_LABEL.search, filled[:3])) or (bool(_STARS.fullmatch(filled[0])) and any(map(is_number, filled)))


def is_unlabelled_total(row: Row) -> bool:
    return not row.cells[0].strip() and all(map(is_number, row.filled))


class Totals:
    """Notes the rows that look like totals as they go by, and then tests them against the rows around them."""

    def __init__(self, data: Sequence[Row]) -> None:
        """`data` are the first rows of the table."""
        self._first = min((next(at for at, c in enumerate(row.cells) if c.strip()) for row in data), default=0)
        self._data = data
        self._candidates: dict[int, Row] = {}  # by line

    def consider(self, row: Row) -> bool:
        """Whether the row may be one of totals."""
        cells = row.cells[self._first :] or [""]
        may_be = (not cells[0].strip() and is_unlabelled_total(Row(row.line, cells))) or bool(
            _HINT.search(" ".join(row.cells).lower()) and is_labelled_total(row)
        )
        if may_be and len(self._candidates) < _MOST_CANDIDATES:
            self._candidates[row.line] = row
        return may_be

    def find(self, rows: Iterable[tuple[int, Sequence[str]]], last_line: int) -> tuple[list[Row], list[Row]]:
        """The rows of totals, and those that are labelled so but do not add up. `rows` are all, with their lines."""
        candidates = [row for row in self._candidates.values() if row.line <= last_line]
        if not candidates:
            return [], []
        labelled = {row.line for row in candidates if is_labelled_total(row)}
        proved = self._proved(candidates, rows, last_line)
        for lines in (labelled, {row.line for row in candidates} - labelled):
            # Where most do not add up, the others do so by chance. Only the last row is judged by itself.
            if len(lines & proved) <= len(lines) * (0.5 if lines is labelled else 0.99):
                proved -= lines - {last_line}
        if len(proved) == 1 and not proved & {*labelled, last_line}:
            proved = set()  # one row without a label, amid rows that nothing sums up, is data
        last = self._candidates.get(last_line)
        if last and len(labelled) <= len(proved) + 1 and self._is_plainly_total(last):
            proved.add(last_line)
        doubtful = [row for row in candidates if row.line not in proved and any(map(_BARE_LABEL.fullmatch, row.filled))]
        return [row for row in candidates if row.line in proved], doubtful

    def _proved(self, candidates: list[Row], rows: Iterable[tuple[int, Sequence[str]]], last_line: int) -> set[int]:
        columns = {at for row in candidates for at, cell in enumerate(row.cells) if _AMOUNT.fullmatch(cell.strip())}
        sums = {(at, mark): 0.0 for at in columns for mark in ".,"}
        starts, count, proved, waiting = [_Point(0, dict(sums))], 0, set[int](), list[tuple[Row, _Point]]()
        above: Sequence[str] = ()
        for line, cells in rows:
            if line > last_line:
                break
            if (row := self._candidates.get(line)) and not self._is_named_so(row, above, count - starts[-1].rows):
                here = _Point(count, dict(sums))
                if waiting and _adds_up(*waiting[-1], here):  # it stands above its group
                    proved.add(waiting.pop()[0].line)
                    starts.append(here)
                levels = range(len(starts) - 1, max(len(starts) - _MOST_LEVELS, 0), -1)
                claim = _Claim(row)
                level = next((at for at in (*levels, 0) if claim.holds(starts[at], here)), None)
                if level is not None:
                    proved.add(line)
                    starts[level + 1 :] = [here]
                    continue
                if is_labelled_total(row) and (count == 0 or self._leaves_gaps(row)):  # it may head a group
                    waiting.append((row, here))
                    starts.append(here)
                    continue
            count, above = count + 1, cells
            for at, mark in sums:
                sums[at, mark] += _amount(cells[at], mark)[0] if at < len(cells) else 0
        end = _Point(count, sums)
        if (last := self._candidates.get(last_line)) and last_line not in proved:
            self._refuse_unlabelled_subtotals(last, end)
        return proved | {row.line for row, start in waiting if _adds_up(row, start, end)}

    def _is_named_so(self, row: Row, above: Sequence[str], rows_in_group: int) -> bool:
        """Whether it is a full row of data with a name such as Total Fitness, whose number may be a sum by chance."""
        words = [cell for cell in row.filled if not _AMOUNT.fullmatch(cell) and cell != UNCALCULATED]
        labels = [cell for cell in words if _LABEL.search(cell)]
        if not labels or any(map(_BARE_LABEL.fullmatch, labels)) or self._leaves_gaps(row):
            return False
        groups = {cell.strip() for cell in above if cell.strip() and not is_number(cell.strip())}
        names_group = any(group in labels[0] for group in groups)
        return not names_group and (rows_in_group == 1 or not groups.issuperset(set(words) - set(labels)))

    def _refuse_unlabelled_subtotals(self, last: Row, end: _Point) -> None:
        """A pivot table in its compact form gives the subtotal of a group nothing but the group's name."""
        halves = _Point(end.rows, {key: total / 2 for key, total in end.sums.items()})
        own = {(at, mark): _amount(last.cells[at], mark)[0] / 2 for at, mark in end.sums if at < len(last.cells)}
        starts = [_Point(0, dict.fromkeys(end.sums, 0.0) | counted) for counted in ({}, own)]
        is_bare = any(map(_BARE_LABEL.fullmatch, last.filled))
        if is_bare and end.rows > 4 and any(_adds_up(last, start, halves) for start in starts):
            raise Unclear(
                f"has rows that add up to twice the total in row {last.line}, so some of them are subtotals. "
                "Leave those out, or choose 0 footer rows to keep all."
            )

    def _leaves_gaps(self, row: Row) -> bool:
        """Whether it is empty in a column of words or dates that every row of data fills."""
        data = [other.cells for other in self._data if other.line not in self._candidates]
        empty = [at for at, cell in enumerate(row.cells) if not cell.strip()]
        columns = ([cells[at].strip() if at < len(cells) else "" for cells in data] for at in empty)
        return len(data) > 1 and any(all(column) and not all(map(is_number, column)) for column in columns)

    def _is_plainly_total(self, last: Row) -> bool:
        """A last row that no one would take for data, though it may sum rows that the file does not show."""
        if not (is_labelled_total(last) and all(_AMOUNT.fullmatch(c) or c == UNCALCULATED for c in last.filled[1:])):
            return False
        is_bare = bool(_BARE_LABEL.fullmatch(last.filled[0]))
        return is_bare and (self._leaves_gaps(last) or last.filled[0].lower().startswith(("grand", "sub")))


def _adds_up(row: Row, start: _Point, end: _Point) -> bool:
    return _Claim(row).holds(start, end)


class _Claim:
    """The numbers of a row that may be one of totals. They are read once, and tried against many stretches of data."""

    def __init__(self, row: Row) -> None:
        self._is_labelled, self._is_uncalculated = is_labelled_total(row), UNCALCULATED in row.cells
        cells = {at: c for at, c in enumerate(row.cells) if _AMOUNT.fullmatch(c.strip()) and not _LABEL.search(c)}
        self._columns = len(cells)
        self._amounts = [((at, mark), *_amount(cell, mark)) for at, cell in cells.items() for mark in ".,"]

    def holds(self, start: _Point, end: _Point) -> bool:
        """Whether a number is the sum of the data in between. With no label, or one row of data, all must be."""
        count = end.rows - start.rows
        if count < 2 - self._is_labelled:
            return False
        if self._is_labelled and self._is_uncalculated:
            return True
        summed, nonzero, is_lenient = set(), False, self._is_labelled and count > 1
        for key, stated, step in self._amounts:
            rounding = min(step * (count + 1) / 2, abs(stated) / 100) if is_lenient else 0
            if step and abs(end.sums[key] - start.sums[key] - stated) <= rounding + 1e-6 + abs(stated) * 1e-12:
                summed.add(key[0])
                nonzero |= bool(stated)
        return nonzero and (is_lenient or len(summed) == self._columns)


def _amount(cell: str, decimal_mark: str) -> tuple[float, float]:
    """The number, and the worth of its last digit. Both are 0 where the cell is no number with that mark."""
    written = re.sub(r"[^\d.,]", "", cell).strip(".,")
    separator = "," if decimal_mark == "." else "."
    if not (
        found := re.fullmatch(
            rf"\d+(?:(?:[{separator}]\d\d\d?)*[{separator}]\d{{3}})?(?:[{decimal_mark}](\d+))?", written
        )
    ):
        return 0, 0
    sign = -1 if re.search(r"[-−(]|\bDR\b", cell) else 1
    return sign * float(written.replace(separator, "").replace(",", ".")), 10 ** -len(found[1] or "")
