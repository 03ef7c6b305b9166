"""What pivots, charts and key figures share: the measures that they work out, and the groupings of their rows."""

from collections.abc import Sequence
from datetime import date, datetime
from enum import StrEnum
from typing import NamedTuple

from tablemill.model.errors import InvalidInput
from tablemill.model.formats import MONTHS, DisplayFormat, Value
from tablemill.model.strict import Strict

_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()


class Function(StrEnum):
    SUM = "sum"
    AVG = "avg"
    MIN = "min"
    MAX = "max"
    MEDIAN = "median"
    COUNT = "count"
    DISTINCT = "distinct"
    RATIO = "ratio"
    SHARE = "share"
    ROW_SHARE = "row-share"
    COLUMN_SHARE = "column-share"

    @property
    def label(self) -> str:
        return _FUNCTION_LABELS.get(self, self.value)

    @property
    def is_share(self) -> bool:
        return self in (Function.SHARE, Function.ROW_SHARE, Function.COLUMN_SHARE)

    @property
    def keeps_unit(self) -> bool:
        """Whether its figure is in the column's own unit, as a sum is and a count is not."""
        return self in (Function.SUM, Function.AVG, Function.MIN, Function.MAX, Function.MEDIAN)

    @property
    def needs_numbers(self) -> bool:
        return self not in (Function.MIN, Function.MAX, Function.COUNT, Function.DISTINCT)


_FUNCTION_LABELS = {
    Function.AVG: "average",
    Function.MIN: "minimum",
    Function.MAX: "maximum",
    Function.DISTINCT: "distinct count",
    Function.SHARE: "share of total",
    Function.ROW_SHARE: "share of row",
    Function.COLUMN_SHARE: "share of column",
}


class Measure(Strict, frozen=True):
    """One figure for a group of rows. A count or a share without a column is of the rows themselves."""

    column: str = ""
    function: Function = Function.SUM
    per: str = ""  # A ratio divides the sum of `column` by the sum of this column.
    title: str = ""
    format: DisplayFormat | None = None  # Without one, it follows the column's.

    def __post_init__(self) -> None:
        if not (self.column or self.function is Function.COUNT or self.function.is_share):
            raise InvalidInput(f"The {self.function.label} needs a column.")
        if bool(self.per) != (self.function is Function.RATIO):
            raise InvalidInput("A ratio, and only a ratio, needs a second column to divide by: profit:ratio:sales.")

    @classmethod
    def parse(cls, text: str) -> "Measure":
        """Reads `net:sum`, `profit:ratio:net`, or `count` for the number of rows."""
        column, is_ratio, per = text.partition(":ratio:")
        if is_ratio:
            return cls(column, Function.RATIO, per)
        column, _, function = text.rpartition(":")
        if function.lower() not in list(Function):
            raise InvalidInput(f'Write "{text}" as COLUMN:FUNCTION. The functions are {", ".join(Function)}.')
        return cls(column, Function(function.lower()))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(name for name in (self.column, self.per) if name)

    @property
    def label(self) -> str:
        if self.title:
            return self.title
        if self.function is Function.RATIO:
            return f"{self.column} ÷ {self.per}"
        if self.function.is_share:
            return f"{self.column or 'Rows'}, {self.function.label}"
        return f"{self.function.label.capitalize()} of {self.column}" if self.column else "Rows"

    @property
    def short_label(self) -> str:
        """For a title, where a sum goes without saying."""
        return self.column if self.function is Function.SUM and not self.title else self.label


ROW_COUNT = Measure(function=Function.COUNT)


class Figure(NamedTuple):
    """A measure's value for all the selected rows."""

    title: str
    value: Value
    format: DisplayFormat

    def __str__(self) -> str:
        return self.format.show(self.value)


class Period(StrEnum):
    """From the shortest to the longest. A week starts on Monday, and is numbered as in ISO 8601."""

    MINUTE = "minute"
    HOUR = "hour"
    DAY = "day"
    WEEK = "week"
    MONTH = "month"
    QUARTER = "quarter"
    YEAR = "year"

    @property
    def is_within_day(self) -> bool:
        return self in (Period.MINUTE, Period.HOUR)

    def label(self, start: date, format: DisplayFormat) -> str:
        """Names the period that begins at `start`. Days follow the column's format."""
        match self:
            case Period.YEAR:
                return str(start.year)
            case Period.QUARTER:
                return f"Q{(start.month + 2) // 3} {start.year}"
            case Period.MONTH:
                return f"{MONTHS[start.month - 1][:3]} {start.year}"
            case Period.WEEK:
                return "{}-W{:02}".format(*start.isocalendar())
        pattern = format.date.partition("hh:")[0].strip() if "d" in format.date else "yyyy-mm-dd"
        return DisplayFormat(date=pattern + " hh:mm" * isinstance(start, datetime)).show(start)


class Grouping(Strict, frozen=True):
    """Rows with the same value in a column belong together, or those whose dates are in the same period."""

    column: str
    by: Period | None = None

    @classmethod
    def parse(cls, text: str) -> "Grouping":
        """Reads `region` or `day:month`."""
        column, _, period = text.rpartition(":")
        return cls(column, Period(period)) if column and period in list(Period) else cls(text)

    @property
    def label(self) -> str:
        return f"{self.column} by {self.by}" if self.by and self.by != self.column.lower() else self.column


def calendar_places(labels: Sequence[str]) -> list[int] | None:
    """If all the labels name months, or all name weekdays, their places in the calendar."""
    for names in (MONTHS, _WEEKDAYS):
        places = {form.lower(): at for at, name in enumerate(names) for form in (name, name[:3], name[:4])}
        if all(label.lower() in places for label in labels):
            return [places[label.lower()] for label in labels]
    return None
