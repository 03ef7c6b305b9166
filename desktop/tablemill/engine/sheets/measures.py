"""Measures and groupings as SQL, and the figures of all the selected rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from functools import cached_property

from msgspec.structs import replace

from tablemill.engine.sheets.selection import Selection
from tablemill.model.browsing import Filter, FilterTest
from tablemill.model.column_formats import format_of, own_format, parse_value, readable_decimals, show_text
from tablemill.model.errors import InvalidInput
from tablemill.model.formats import DisplayFormat, Formats, Value
from tablemill.model.measures import Figure, Function, Grouping, Measure, Period
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column, ColumnKind

_COUNTS = (Function.COUNT, Function.DISTINCT)


@dataclass(frozen=True)
class BoundGrouping:
    """A grouping whose column has been found in the table."""

    column: Column
    period: Period | None
    format: DisplayFormat

    @classmethod
    def of(cls, grouping: Grouping, selection: Selection, formats: Formats) -> "BoundGrouping":
        column = selection.column(grouping.column)
        if grouping.by and column.kind not in (ColumnKind.DATE, ColumnKind.TIMESTAMP):
            raise InvalidInput(f"{column.name} holds no dates, so it cannot be grouped by {grouping.by}.")
        if grouping.by and grouping.by.is_within_day and column.kind is ColumnKind.DATE:
            raise InvalidInput(f"{column.name} holds no times, so it cannot be grouped by {grouping.by}.")
        # A default format is not used, because it could round two groups to the same label.
        return cls(column, grouping.by, own_format(column, formats) or DisplayFormat())

    @cached_property
    def kind(self) -> ColumnKind:
        """The kind of its groups' values."""
        if self.period is None:
            return self.column.kind
        return ColumnKind.TIMESTAMP if self.period.is_within_day else ColumnKind.DATE

    @property
    def sql(self) -> str:
        name = quote_name(self.column.name)
        if self.period is None:
            return name
        # Storage's zone is UTC, and DuckDB truncates a plain timestamp far faster than one with a zone.
        moment = name if self.column.kind is ColumnKind.DATE else f"{name}::TIMESTAMP"
        return f"date_trunc('{self.period}', {moment})"

    def as_text(self, group: str) -> str:
        """SQL that prints a group's value, given as SQL."""
        return f"({group})::{self.kind.name}::VARCHAR" if self.period else f"({group})::VARCHAR"

    def end_as_text(self, group: str) -> str:
        """SQL that prints where the next period starts."""
        return self.as_text(f"{group} + INTERVAL 1 {self.period}") if self.period else "NULL"

    def label(self, text: str | None) -> str:
        if not text:
            return "(null)" if text is None else "(empty)"
        if self.period and isinstance(start := parse_value(text, self.kind), date):
            return self.period.label(start, self.format)
        return show_text(self.format, text, self.kind)

    def filters(self, text: str | None, end: str | None) -> tuple[Filter, ...]:
        name = self.column.name
        if text is None:
            return (Filter(name, FilterTest.NULL),)
        if end is None or end == text:  # Infinity has no next period.
            return (Filter(name, FilterTest.IS, text),)
        return Filter(name, FilterTest.AT_LEAST, text), Filter(name, FilterTest.BELOW, end)


@dataclass(frozen=True)
class BoundMeasure:
    """A measure whose columns have been found in the table."""

    measure: Measure
    column: Column | None
    formats: Formats

    @classmethod
    def of(cls, measure: Measure, selection: Selection, formats: Formats) -> "BoundMeasure":
        columns = [selection.column(name) for name in measure.columns]
        for column in columns:
            if measure.function.needs_numbers and not column.kind.is_number:
                raise InvalidInput(f"{column.name} holds no numbers, so it has no {measure.function.label}.")
        return cls(measure, columns[0] if columns else None, formats)

    @cached_property
    def kind(self) -> ColumnKind:
        """The kind of what `sql` gives."""
        if self.column is None or self.measure.function in _COUNTS:
            return ColumnKind.INTEGER
        is_quotient = self.measure.function in (Function.AVG, Function.MEDIAN, Function.RATIO)
        return ColumnKind.FLOAT if is_quotient else self.column.kind

    def sql(self, refer: Callable[[str], str] = quote_name) -> str:
        """The aggregate. For a share it is the sum, which `share_of` then divides."""
        if self.column is None:
            return "count(*)"
        name = refer(self.column.name)
        match function := self.measure.function:
            case Function.DISTINCT:
                return f"count(DISTINCT {name})"
            case Function.MEDIAN:
                return f"median({name}::DOUBLE)"  # The median of decimals would lose its last half.
            case Function.RATIO:
                return f"sum({name})::DOUBLE / nullif(sum({refer(self.measure.per)})::DOUBLE, 0)"
        return f"{'sum' if function.is_share else function}({name})"

    def format(self, values: Sequence[Value]) -> DisplayFormat:
        """The measure's own format, else its column's where the unit is the same, else one that suits `values`."""
        function, column = self.measure.function, self.column
        if self.measure.format is not None:
            return self.measure.format
        if function.is_share:
            return DisplayFormat(decimals=1, percent=True)
        if column is None or function in _COUNTS:
            return DisplayFormat(thousands=True, decimals=0)
        if function is Function.RATIO:
            return DisplayFormat(thousands=True, decimals=readable_decimals(values))
        found = format_of(column, self.formats, values)
        if function in (Function.MIN, Function.MAX) or (
            found.is_for_numbers and found == self.formats.get(column.name)
        ):
            return found
        if self.kind is ColumnKind.FLOAT:
            found = replace(found, decimals=readable_decimals(values))
        return replace(found, thousands=True) if function is Function.SUM else found


def rows_with(selection: Selection, groups: dict[str, str]) -> tuple[str, Callable[[str], str]]:
    """A subquery of the selected rows with these named expressions, and how to refer to a table's column in it.

    The table's columns get other names there, so that none can be taken for one of the query's own.
    """
    aliases = {column.name: f"v{at}" for at, column in enumerate(selection.columns)}
    named = [f"{sql} AS {name}" for name, sql in groups.items()]
    named += [f"{quote_name(name)} AS {alias}" for name, alias in aliases.items()]
    return f"(SELECT {', '.join(named)} FROM (FROM {selection.source}))", aliases.__getitem__


def share_of(part: Value, whole: Value) -> float | None:
    if isinstance(part, int | float | Decimal) and isinstance(whole, int | float | Decimal) and whole:
        return float(part) / float(whole)
    return None


def figures(selection: Selection, measures: Sequence[Measure], formats: Formats) -> list[Figure]:
    """Each measure for all the selected rows. A share is their part of the whole table."""
    bound = [BoundMeasure.of(measure, selection, formats) for measure in measures]
    selected = [
        f"{each.sql()} / nullif((SELECT {each.sql()} FROM {selection.table}), 0)"
        if each.measure.function.is_share
        else each.sql()
        for each in bound
    ]
    texts = ", ".join(["count(*)", *(f"({sql})::VARCHAR" for sql in selected)])
    [(_, *found)] = selection.cursor.execute(f"SELECT {texts} FROM {selection.source}").fetchall()
    values = [
        parse_value(text, ColumnKind.FLOAT if each.measure.function.is_share else each.kind)
        for each, text in zip(bound, found, strict=True)
    ]
    return [Figure(each.measure.label, value, each.format([value])) for each, value in zip(bound, values, strict=True)]
