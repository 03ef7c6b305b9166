"""Reports laid out for a printer or a terminal: with rules, frames, page titles and columns of fixed width."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from tablemill.files.rows import Row

_STROKES = "-=_─━═"
_RULE = re.compile(rf"[\s+|:\u2500-\u257f]*[{_STROKES}]{{2}}[{_STROKES}\s+|:\u2500-\u257f]*")
_WIDE_GAP = re.compile(r"\S {2,}\S")
_MOST_TITLES = 4  # right above a table, with no empty line or rule between


def is_rule(cells: Sequence[str]) -> bool:
    """Whether a row is a drawn line, such as -----+-----, or the fence around pasted text."""
    return bool(_RULE.fullmatch(line := " ".join(cells)) or re.fullmatch(r"```\w*", line))


def without_page_titles(rows: Iterable[Row], titles: Sequence[Row], left_out: list[Row]) -> Iterator[Row]:
    """Later pages repeat the `titles` of the first, with other page numbers."""
    patterns = {_without_figures(*title.cells) for title in titles} - {""}
    for row in rows:
        if patterns and len(row.filled) == 1 and _without_figures(*row.cells) in patterns:
            left_out.append(row)
        else:
            yield row


def _without_figures(*cells: str) -> str:
    return re.sub(r"[\W\d]+", "", "".join(cells))


class FixedColumns(NamedTuple):
    """Columns that are lined up with spaces."""

    header_line: int  # counted from 1
    gaps: list[range]  # the places between two columns where the first lines are all blank

    @classmethod
    def find(cls, lines: Sequence[str]) -> "FixedColumns | None":
        """Looks at the first lines of a file."""
        numbered = [(number, _bare(line)) for number, line in enumerate(lines, 1)]
        for (number, names), (_, rule) in pairwise(numbered[:40]):
            strokes = list(re.finditer(f"[{_STROKES}]+", rule))
            if len(strokes) > 1 and is_rule([rule]) and not rule.strip(f"{_STROKES} ") and len(names.split()) > 1:
                return cls(number, [range(left.end(), right.start()) for left, right in pairwise(strokes)])
        texts = [(number, line) for number, line in numbered if line and not is_rule([line])]
        runs = groupby(enumerate(texts), key=lambda entry: entry[1][0] - entry[0])
        body = max(([at for at, _ in run] for _, run in runs), key=len, default=[])
        if not body or 2 * sum(1 for _, line in texts if _WIDE_GAP.search(line)) < len(texts):
            return None
        starts = range(max(body[0] - 1, 0), min(body[0] + _MOST_TITLES, body[-1]))
        ends = [end for end in range(body[-1] + 1, body[-1] - 2, -1) if end - body[0] > len(body) / 2]
        layouts = [
            cls(texts[start][0], _gaps(_without_titles([line for _, line in texts[:end]], start)))
            for start in starts
            for end in ends
            if end - start > 1 and not _is_title(texts[start][1], texts[start + 1][1])
        ]
        best = max(
            layouts, key=lambda layout: (sum(len(gap) > 1 for gap in layout.gaps), bool(layout.gaps)), default=None
        )
        if not (best and best.gaps):
            return None
        first = best._first_line(texts)
        is_one_column = len(best.gaps) == 1 and first - 1 in dict(texts)  # whose values happen to line up
        return None if is_one_column else best._replace(header_line=first)

    def rows(self, lines: Iterable[str]) -> Iterator[Row]:
        """A title, and any other line that runs across the columns, is one cell."""
        titles = set()
        for number, line in enumerate(map(_bare, lines), 1):
            if number < self.header_line and (words := _without_figures(line)):
                titles.add(words)
            is_title = number < self.header_line or (titles and _without_figures(line) in titles)
            yield Row(number, (None if is_title else self._cut(line)) or [line.strip()])

    def _first_line(self, texts: Sequence[tuple[int, str]]) -> int:
        """The longest run of lines may be a later page or group. The table starts at the first line that fills it."""
        names = dict(texts)[self.header_line]
        filling = (number for number, line in texts if all(self._cut(line) or [""]) and not _is_title(line, names))
        return min(next(filling, self.header_line), self.header_line)

    def _cut(self, line: str) -> list[str] | None:
        line, cuts = line.ljust(self.gaps[-1].stop), [0]
        runs = list(re.finditer(" +", line))
        for gap in self.gaps:
            spaces = runs[
                bisect_right(runs, gap.start, key=re.Match.end) : bisect_left(runs, gap.stop, key=re.Match.start)
            ]
            if not (widest := max(spaces, key=lambda run: len(run[0]), default=None)):
                return None
            if len(widest[0]) == 1 < len(gap):  # a space between two words of a sentence
                return None
            cuts.append(max(widest.start(), gap.start))
        return [line[start:end].strip() for start, end in pairwise([*cuts, len(line)])]


def _without_titles(lines: Sequence[str], start: int) -> list[str]:
    """The lines from `start` on, except where a later page repeats one of the file's first lines."""
    titles = {_without_figures(line) for line in lines[: min(start, _MOST_TITLES)]} - {""}
    return [lines[start], *(line for line in lines[start + 1 :] if _without_figures(line) not in titles)]


def _is_title(line: str, below: str) -> bool:
    """Whether it has one word, or a date or a page number where the line below has only words."""
    return len(line.split()) < 2 or bool(re.search(r"\d", line) and not re.search(r"\d", below))


def _bare(line: str) -> str:
    return line.lstrip("\f").rstrip()


def _gaps(lines: Sequence[str]) -> list[range]:
    """The runs of places that are blank in all lines, unless they lie inside a column. The first line has the names."""
    width = max(map(len, lines))
    inked = "".join("x" if any(line[at : at + 1].strip() for line in lines) else " " for at in range(width))
    gaps: list[range] = []
    for left, right in pairwise(re.finditer("x+", inked)):
        gap, start = range(left.end(), right.start()), gaps[-1].stop if gaps else 0
        sides = [
            (bool(line[start : gap.start].strip()), bool(line[right.start() : right.end()].strip())) for line in lines
        ]
        is_wide_somewhere = any(
            re.search(r"  ", line[gap.start - 1 : gap.stop + 1]) for line in lines if line[gap.stop :]
        )
        has_own_values = len(gap) > 1 or all(map(any, zip(*sides[1:], strict=True)))
        if all(sides[0]) and is_wide_somewhere and has_own_values:
            gaps.append(gap)
    return gaps
