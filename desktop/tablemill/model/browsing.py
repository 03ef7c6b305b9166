"""Ways of looking at a table, and what they show."""

import csv
import io
import re
from collections.abc import Iterable
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

from tablemill.model.quoting import quote_name
from tablemill.model.tables import Sort


class FilterTest(StrEnum):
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
    NULL = "is null"
    ONE_OF = "is one of"  # Its value is a line of CSV, in which an empty item stands for NULL too.

    @property
    def takes_value(self) -> bool:
        return self not in (FilterTest.EMPTY, FilterTest.FILLED, FilterTest.NULL)


class Filter(NamedTuple):
    column: str
    test: FilterTest
    value: str = ""

    @classmethod
    def one_of(cls, column: str, values: Iterable[str]) -> "Filter":
        items = (quote_name(value) if re.search(r'^$|^\s|[",\r\n]', value) else value for value in values)
        return cls(column, FilterTest.ONE_OF, ", ".join(items))

    @property
    def items(self) -> list[str]:
        """The values of "is one of"."""
        return [
            item for line in csv.reader(io.StringIO(self.value, newline=""), skipinitialspace=True) for item in line
        ]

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
