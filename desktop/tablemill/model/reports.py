"""A report: parts in their order, filters for all of them, and the files that it is delivered to."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath
from typing import Any

from msgspec.structs import replace

from tablemill.model.browsing import Filter
from tablemill.model.charts import ChartKind, ChartSpec
from tablemill.model.column_formats import is_identifier, is_planned, likeliest_amounts
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.file_names import folded
from tablemill.model.measures import ROW_COUNT, Grouping, Measure, Period
from tablemill.model.names import id_from_name, unused_name
from tablemill.model.pivots import PivotSpec
from tablemill.model.renaming import renamed_id
from tablemill.model.strict import Strict
from tablemill.model.tables import Column, ColumnKind, Sort
from tablemill.model.wording import counted

REPORT_FORMATS = {".xlsx": "Workbook", ".pdf": "PDF", ".html": "Web page"}
CALENDAR_PERIODS = tuple(period for period in Period if not period.is_within_day)
LONGEST_WINDOW = 10_000
_NOT_ADDITIVE = re.compile(
    r"(?i)(\b|_)(price|rate|ratio|share|pct|percent|percentage|avg|average|mean|median|min|max|margin|per|rank|score"
    r"|age|month|week|day|quarter|hour|lat|latitude|lon|lng|longitude)(\b|_)|%"
)
_FILLER = re.compile(r"actuals?|total|sum|amount|net|gross|operating|of|eur|usd|gbp|chf")
_COSTS = re.compile(r"costs?( sales| goods( sold)?)?|expenses?|expenditure|spend(ing)?|overheads?|opex|cogs")
_EARNINGS = re.compile(r"sales|(sales )?revenues?|income|profit|earnings|ebit(da)?")


class _Part(Strict, frozen=True, kw_only=True, tag_field="show"):
    id: str = ""  # unique in its report
    title: str = ""  # without one, it is named after what it shows


class _DataPart(_Part, frozen=True, kw_only=True):
    table: str
    where: tuple[Filter, ...] = ()  # for this part alone
    search: str = ""


class FigurePart(_DataPart, frozen=True, kw_only=True, tag="figure"):
    value: Measure = ROW_COUNT
    against: Measure | None = None  # what it is compared with, such as the budget
    latest: Grouping | None = None  # Only the latest period counts. Without `against`, the one before is compared.
    lower_is_better: bool | None = None  # None where nobody has said, so a change is neither good nor bad

    @property
    def column_names(self) -> tuple[str, ...]:
        compared = self.against.columns if self.against else ()
        return *self.value.columns, *compared, *([self.latest.column] if self.latest else [])


class ChartPart(_DataPart, frozen=True, kw_only=True, tag="chart"):
    chart: ChartSpec

    @property
    def column_names(self) -> tuple[str, ...]:
        return tuple(filter(None, self.chart.column_names))


class PivotPart(_DataPart, frozen=True, kw_only=True, tag="pivot"):
    pivot: PivotSpec

    @property
    def column_names(self) -> tuple[str, ...]:
        return self.pivot.column_names


class TablePart(_DataPart, frozen=True, kw_only=True, tag="table"):
    columns: tuple[str, ...] = ()  # none means all that the table has
    sort: Sort | None = None
    limit: int = 0  # only so many rows, and a note that says so; 0 means all
    totals: tuple[str, ...] = ()  # the columns that a last row adds up

    @property
    def column_names(self) -> tuple[str, ...]:
        return *self.columns, *self.totals, *([self.sort.column] if self.sort else [])


class TextPart(_Part, frozen=True, kw_only=True, tag="text"):
    text: str = ""


DataPart = FigurePart | ChartPart | PivotPart | TablePart
Part = DataPart | TextPart


class ReportFilter(Strict, frozen=True):
    """Narrows every part whose table has the column: to some values, or to the last periods of the data."""

    column: str
    values: tuple[str, ...] = ()  # none means all; "" stands for empty cells
    last: int = 0
    period: Period = Period.MONTH
    table: str = ""  # Its latest date ends the window, for all parts alike. By default, the first with the column.

    def __post_init__(self) -> None:
        if self.values and self.last:
            raise InvalidInput("A filter keeps some values or the last periods, not both.")
        if not 0 <= self.last <= LONGEST_WINDOW or self.period not in CALENDAR_PERIODS:
            raise InvalidInput(
                f"A filter keeps the last 1 to {LONGEST_WINDOW:,} days, weeks, months, quarters or years."
            )

    @property
    def narrows(self) -> bool:
        return bool(self.values or self.last)

    def __str__(self) -> str:
        if self.last:
            return f"{self.column}: last {counted(self.last, self.period).removeprefix('1 ')}"
        return f"{self.column}: {', '.join(value or '(empty)' for value in self.values) or 'all'}"


class Link(Strict, frozen=True):
    """A file that Update keeps current."""

    file: str  # relative to the project, or absolute
    split_by: str = ""  # Then each value of this column has a file of its own, with the value in its name.


class Report(Strict, frozen=True, kw_only=True):
    id: str = ""  # the name of its file
    name: str
    description: str = ""
    filters: tuple[ReportFilter, ...] = ()
    parts: tuple[Part, ...] = ()
    links: tuple[Link, ...] = ()

    def data_parts(self) -> Iterator[DataPart]:
        return (part for part in self.parts if not isinstance(part, TextPart))

    @property
    def table_ids(self) -> list[str]:
        windows = (each.table for each in self.filters if each.last and each.table)
        return list(dict.fromkeys([*(part.table for part in self.data_parts()), *windows]))

    def part(self, id: str) -> Part:
        parts = {part.id: part for part in self.parts}
        if id not in parts:
            raise NotFound.among("part", id, parts)
        return parts[id]


def noun_of(part: Part) -> str:
    return str(part.__struct_config__.tag)


def title_of(part: Part) -> str:
    """Its own title, or one that says what it shows."""
    if part.title or isinstance(part, TextPart):
        return part.title
    if isinstance(part, FigurePart):
        return part.value.short_label
    if isinstance(part, TablePart):
        return part.table.rpartition(".")[2]
    if isinstance(part, PivotPart):
        measures, groupings = part.pivot.measures, (*part.pivot.rows, *part.pivot.columns)
    elif part.chart.kind is ChartKind.SCATTER:
        return f"{' and '.join(each.column for each in part.chart.y)} against {part.chart.x.column}".strip()
    else:
        measures = (ROW_COUNT,) if part.chart.kind is ChartKind.HISTOGRAM else part.chart.measures
        groupings = tuple(each for each in (part.chart.x, part.chart.series) if each and each.column)
    what = (" and " if len(measures) == 2 else ", ").join(measure.short_label for measure in measures)
    return f"{what} by {' and '.join(each.by or each.column for each in groupings)}" if groupings else what


def mention(part: Part) -> str:
    """Names a part in a message."""
    return f'The {noun_of(part)} "{title_of(part) or part.id}"'


def check_report_file(file: str) -> None:
    if "\0" in file or PurePath(file).suffix.lower() not in REPORT_FORMATS:
        raise InvalidInput(f'"{file}" is no file for a report. End its name in one of {", ".join(REPORT_FORMATS)}.')


def check_report(report: Report) -> None:
    """Refuses a report that could never be shown, whatever Storage holds."""
    for what, names in (
        ("parts have the id", [part.id for part in report.parts]),
        ("filters are on the column", [each.column.lower() for each in report.filters]),
        ("links are to", [folded(link.file) for link in report.links]),
    ):
        if (twice := next((name for name in names if names.count(name) > 1), None)) is not None:
            raise InvalidInput(f'Two {what} "{twice}".')
    for link in report.links:
        check_report_file(link.file)
    for part in report.parts:
        if isinstance(part, TablePart) and part.limit < 0:
            raise InvalidInput(f"{mention(part)} cannot show {part.limit} rows.")
        if isinstance(part, FigurePart) and part.latest and part.latest.by not in CALENDAR_PERIODS:
            raise InvalidInput(f"{mention(part)} needs a period from day to year, as in {part.latest.column}:month.")


def amounts_among(columns: Sequence[Column]) -> tuple[str, ...]:
    """The columns whose names suggest that their sum means something, as a price's or an id's does not."""
    return tuple(c.name for c in columns if c.kind.is_number and not (is_identifier(c) or _NOT_ADDITIVE.search(c.name)))


def is_lower_better(value: Measure) -> bool | None:
    """What the name of a sum says for certain. Any other word, as in "Cost savings" or "Sales tax", leaves it open."""
    name = " ".join(word for word in re.findall(r"[^\W_]+", value.column.lower()) if not _FILLER.fullmatch(word))
    if value != Measure(value.column):
        return None
    return True if _COSTS.fullmatch(name) else False if _EARNINGS.fullmatch(name) else None


def first_part(kind: type[DataPart], table_id: str, columns: Sequence[Column]) -> DataPart:
    """A part to start from, which shows something telling about the table: an amount, against its budget if any."""
    amounts = amounts_among(columns)
    actual = [c.name for c in likeliest_amounts(columns) if c.name in amounts and not is_planned(c.name)]
    values = tuple(Measure(name) for name in (actual or amounts)[:1])
    plan = next((Measure(name) for name in amounts if actual and name not in actual), None)
    months = [Grouping(c.name, Period.MONTH) for c in columns if c.kind in (ColumnKind.DATE, ColumnKind.TIMESTAMP)][:1]
    if kind is FigurePart:  # A budget reaches into the future, so only the latest month is set against it.
        latest = months[0] if months and plan else None
        value = (*values, ROW_COUNT)[0]
        lower = is_lower_better(value)
        return FigurePart(table=table_id, value=value, against=plan, latest=latest, lower_is_better=lower)
    if kind is TablePart:
        return TablePart(table=table_id, totals=amounts)
    labels = [Grouping(c.name) for c in columns if c.kind is ColumnKind.TEXT and not is_identifier(c)][:1]
    if kind is PivotPart:
        return PivotPart(table=table_id, pivot=PivotSpec(tuple(labels or months), tuple(labels and months), values))
    across = next(iter(months + labels), None)
    if across and plan:
        shape = ChartKind.BAR_LINE if months else ChartKind.BAR
        return ChartPart(table=table_id, chart=ChartSpec(shape, across, (*values, plan)))
    return ChartPart(
        table=table_id, chart=ChartSpec(ChartKind.BAR, across, values) if across else ChartSpec.first_for(columns)
    )


def add_part(report: Report, part: Part, before: str | None = None) -> Report:
    """Adds a part above the part `before`. By default a figure joins the other figures, and all else comes last."""
    wish = id_from_name(part.title) if re.search(r"[^\W_]", part.title) else noun_of(part)
    part = replace(part, id=part.id or unused_name(wish, (each.id for each in report.parts), "-"))
    if before is not None:
        at = report.parts.index(report.part(before))
    elif isinstance(part, FigurePart):
        at = max((at + 1 for at, each in enumerate(report.parts) if isinstance(each, FigurePart)), default=0)
    else:
        at = len(report.parts)
    return replace(report, parts=(*report.parts[:at], part, *report.parts[at:]))


def change_part(report: Report, id: str, **fields: Any) -> Report:
    old = report.part(id)
    return replace(report, parts=tuple(replace(part, **fields) if part is old else part for part in report.parts))


def remove_part(report: Report, id: str) -> Report:
    doomed = report.part(id)
    return replace(report, parts=tuple(part for part in report.parts if part is not doomed))


def move_part(report: Report, id: str, before: str | None) -> Report:
    """Moves a part to stand above the part `before`, or last."""
    part, rest = report.part(id), remove_part(report, id)
    if before is None:
        return replace(rest, parts=(*rest.parts, part))
    return report if before == id else add_part(rest, part, before)


def set_filter(report: Report, new: ReportFilter) -> Report:
    """It takes the place of the filter on the same column, if there is one."""
    filters = {each.column.lower(): each for each in (*report.filters, new)}
    return replace(report, filters=tuple(filters.values()))


def remove_filter(report: Report, column: str) -> Report:
    kept = tuple(each for each in report.filters if each.column.lower() != column.lower())
    if kept == report.filters:
        raise NotFound.among("filter on", column, (each.column for each in report.filters))
    return replace(report, filters=kept)


def with_tables_renamed(report: Report, renamed: dict[str, str]) -> Report:
    """`renamed` has the new id of a table or a bucket by its old one."""
    parts = (p if isinstance(p, TextPart) else replace(p, table=renamed_id(p.table, renamed)) for p in report.parts)
    filters = (replace(each, table=renamed_id(each.table, renamed)) for each in report.filters)
    return replace(report, parts=tuple(parts), filters=tuple(filters))
