"""A pivot or a table as headers and lines of cells, which a workbook, a PDF and a page all lay out alike."""

from collections.abc import Iterator
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple

from tablemill.model.errors import InvalidInput
from tablemill.model.formats import DisplayFormat, Value
from tablemill.model.pivots import Pivot
from tablemill.model.reports import mention
from tablemill.model.task import Task
from tablemill.reports.contents import Rows, Section


class Ink(StrEnum):
    """The colours of an exported report. It is light whatever the window's theme."""

    TEXT = "#1b2430"
    MUTED = "#626d80"
    ACCENT = "#0f766e"
    GOOD = "#15803d"
    BAD = "#c5221f"
    NOTE = "#b45309"
    BORDER = "#dde2e8"
    RULE = "#eceff3"
    SHADE = "#f4f6f8"

    @classmethod
    def of_change(cls, is_good: bool | None) -> "Ink":
        return cls.MUTED if is_good is None else cls.GOOD if is_good else cls.BAD


class Heading(NamedTuple):
    """The head of one column."""

    titles: tuple[str, ...]  # from the top line down; every column has as many
    format: DisplayFormat = DisplayFormat()
    is_number: bool = False
    is_total: bool = False


class Line(NamedTuple):
    values: tuple[Value, ...]
    depth: int = 0  # how far its first cell is indented
    is_bold: bool = False
    is_total: bool = False


class Tabulation:
    def __init__(self, section: Section, most_lines: int, holder: str, advice: str) -> None:
        """Refuses a part with more lines than the file, which is the `holder`, can take. Nothing is ever cut off."""
        assert isinstance(section.body, Pivot | Rows)
        self._body = body = section.body
        self.is_list = isinstance(body, Rows)
        if isinstance(body, Pivot):
            depth = max((len(column.titles) for column in body.columns), default=1)
            figures = (Heading(c.titles, c.format, True, c.heading.is_total) for c in body.columns)
            self.headings, self.count = [Heading((*[""] * (depth - 1), body.corner)), *figures], len(body.rows)
        else:
            pairs = zip(body.columns, body.formats, strict=True)
            self.headings = [Heading((column.name,), format, column.kind.is_number) for column, format in pairs]
            self.count = body.count
        if self.count > most_lines:
            raise InvalidInput(
                f"{mention(section.part)} has {self.count:,} rows, and {holder} takes {most_lines:,}. {advice}"
            )

    def lines(self, task: Task) -> Iterator[Line]:
        body = self._body
        if isinstance(body, Pivot):
            for row in body.rows:
                values = (row.label, *(body.value(row, column) for column in body.columns))
                yield Line(values, max(0, len(row.key) - 1), row.is_total or not row.key, not row.key)
            return
        for at, values in enumerate(body.read(task)):
            if at % 1000 == 0:
                task.check()
            yield Line(values)
        if body.totals and body.count:
            yield Line(body.total_line, is_bold=True, is_total=True)

    def texts(self, line: Line) -> list[str]:
        return [heading.format.show(value) for heading, value in zip(self.headings, line.values, strict=True)]


def header_lines(headings: list[Heading]) -> list[list[tuple[str, range]]]:
    """The lines of a header. Each cell has its text and the columns that it spans."""
    lines, depth = [], len(headings[0].titles)
    for level in range(depth):
        keys = [
            (at if level == depth - 1 or not at else -1, *each.titles[: level + 1]) for at, each in enumerate(headings)
        ]
        groups = [list(group) for _, group in groupby(range(len(keys)), keys.__getitem__)]
        lines.append([(headings[group[0]].titles[level], range(group[0], group[-1] + 1)) for group in groups])
    return lines
