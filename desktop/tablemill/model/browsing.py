"""Ways of looking at a table, and what they show."""

from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

from tablemill.model.tables import Sort


class Test(StrEnum):
    __test__ = False  # for pytest

    IS = "is"
    IS_NOT = "is not"
    CONTAINS = "contains"
    LACKS = "does not contain"
    ABOVE = ">"
    AT_LEAST = "≥"
    BELOW = "<"
    AT_MOST = "≤"
    EMPTY = "is empty"  # NULL or ''
    FILLED = "is not empty"

    @property
    def takes_value(self) -> bool:
        return self not in (Test.EMPTY, Test.FILLED)


class Filter(NamedTuple):
    column: str
    test: Test
    value: str = ""

    def __str__(self) -> str:
        return f"{self.column} {self.test} {self.value}".rstrip()


class View(NamedTuple):
    """Which rows to show, in which order."""

    sort: Sort | None = None
    filters: tuple[Filter, ...] = ()
    search: str = ""  # in any column, ignoring case

    @property
    def narrows(self) -> bool:
        return bool(self.filters or self.search)


class Bar(NamedTuple):
    label: str
    rows: int
    filters: tuple[Filter, ...]  # they select exactly its rows


class Profile(NamedTuple):
    rows: int
    empty: int
    bars: tuple[Bar, ...]  # ranges for numbers and dates, else the commonest values
    distinct: int | None = None
    commonest: tuple[Bar, ...] = ()
    span: tuple[str, str] | None = None  # the least and the greatest value
    is_sample: bool = False


class Total(NamedTuple):
    """How many of the selected cells hold numbers, and their sum."""

    numbers: int
    sum: Decimal


class ChartKind(StrEnum):
    BAR = "Bar"
    LINE = "Line"
    SCATTER = "Scatter"
    HISTOGRAM = "Histogram"


class Aggregate(StrEnum):
    SUM = "Sum"
    AVG = "Average"
    MIN = "Minimum"
    MAX = "Maximum"


class ChartSpec(NamedTuple):
    kind: ChartKind
    x: str
    y: str = ""  # empty counts the rows
    aggregate: Aggregate = Aggregate.SUM
    series: str = ""


class Chart(NamedTuple):
    series: dict[str, tuple[list[float], list[float]]]  # the x and y values of each
    x_title: str
    y_title: str
    categories: tuple[str, ...] = ()  # if there are any, x is an index into them
    x_is_time: bool = False  # then x is Unix time
    note: str = ""  # what was left out
