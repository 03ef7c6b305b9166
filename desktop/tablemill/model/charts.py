"""A chart: what to draw, and the figures that are drawn."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from tablemill.model.column_formats import is_identifier, likeliest_amounts
from tablemill.model.formats import DisplayFormat
from tablemill.model.measures import ROW_COUNT, Grouping, Measure
from tablemill.model.strict import Strict
from tablemill.model.tables import Column, ColumnKind

# Middle tones that read on white and on a dark window alike. Every picture of a chart uses them in this order.
SERIES_COLOURS = ("#35a396", "#d97706", "#4f7fd9", "#a066d3", "#d9566b", "#6f9e35", "#a8805c", "#8590a2")


class ChartKind(StrEnum):
    BAR = "bar"
    STACKED = "stacked"
    LINE = "line"
    AREA = "area"  # several areas are stacked
    BAR_LINE = "bar-line"  # the last measure is the line, or else the last series
    SCATTER = "scatter"  # a point for each row, so the measures' functions are not used
    HISTOGRAM = "histogram"  # counts the rows in ranges of x

    @property
    def label(self) -> str:
        names = {ChartKind.BAR: "Bars", ChartKind.STACKED: "Stacked bars", ChartKind.BAR_LINE: "Bars with a line"}
        return names.get(self, self.value.capitalize())

    @property
    def stacks(self) -> bool:
        return self in (ChartKind.STACKED, ChartKind.AREA)


class ChartSpec(Strict, frozen=True):
    kind: ChartKind
    x: Grouping  # Dates without a period get the shortest one that can be drawn.
    y: tuple[Measure, ...] = ()
    series: Grouping | None = None  # a colour for each of its groups
    title: str = ""
    x_title: str = ""
    y_title: str = ""
    labels: bool = True  # the figures on bars and points, where they fit
    legend: bool = True

    @classmethod
    def first_for(cls, columns: Sequence[Column]) -> "ChartSpec":
        """A chart to start from: an amount by date or by category. Identifiers are avoided."""
        telling = [column for column in columns if not is_identifier(column)]
        dates = (ColumnKind.DATE, ColumnKind.TIMESTAMP)
        x = next((column for column in (*telling, *columns) if column.kind in (*dates, ColumnKind.TEXT)), columns[0])
        amounts = [Measure(column.name) for column in likeliest_amounts(columns) if column != x]
        return cls(ChartKind.LINE if x.kind in dates else ChartKind.BAR, Grouping(x.name), tuple(amounts[:1]))

    @property
    def measures(self) -> tuple[Measure, ...]:
        """A chart without measures counts the rows."""
        return self.y or (ROW_COUNT,)

    @property
    def column_names(self) -> tuple[str, ...]:
        """The table's columns that it reads."""
        grouped = (grouping.column for grouping in (self.x, self.series) if grouping)
        return tuple(dict.fromkeys([*grouped, *(name for measure in self.y for name in measure.columns)]))


class Series(NamedTuple):
    name: str
    values: tuple[float | None, ...]  # one for each category, or for each of `xs`; None is a gap
    format: DisplayFormat
    xs: tuple[float, ...] = ()  # only in a chart without categories
    is_line: bool = False  # among bars
    on_right_axis: bool = False  # a line whose unit or size is not the bars'


class Chart(Struct, frozen=True):
    spec: ChartSpec
    series: tuple[Series, ...]
    categories: tuple[str, ...] = ()  # in order; periods are complete
    x_title: str = ""  # the spec's, or else what the axis shows
    y_title: str = ""
    x_format: DisplayFormat = DisplayFormat()  # of `xs`
    x_is_time: bool = False  # then the categories are periods, or `xs` are Unix times
    is_even: bool = False  # The categories are equal steps, so that an axis need not name them all.
    note: str = ""  # what was left out; it belongs in every picture of the chart
