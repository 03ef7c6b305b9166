"""Turns the window's pivot into steps of the catalog, which give the same figures without the totals."""

from collections.abc import Iterable

from tablemill.model.browsing import Filter, FilterTest, View
from tablemill.model.measures import Function, Grouping, Measure
from tablemill.model.pivots import PivotSpec
from tablemill.model.steps import FilledForm, Value

_TESTS = {
    FilterTest.IS: "equal",
    FilterTest.IS_NOT: "not_equal",
    FilterTest.CONTAINS: "mentions",
    FilterTest.LACKS: "lacks",
    FilterTest.ABOVE: "greater",
    FilterTest.AT_LEAST: "greater_or_equal",
    FilterTest.BELOW: "less",
    FilterTest.AT_MOST: "less_or_equal",
    FilterTest.EMPTY: "is_empty",
    FilterTest.FILLED: "is_not_empty",
    FilterTest.NULL: "is_null",
    FilterTest.ONE_OF: "one_of",
}


def steps_for_pivot(spec: PivotSpec, view: View = View()) -> list[FilledForm]:  # noqa: B008
    """Each step reads the one before. The first ones keep the rows that `view` shows."""
    narrowing = [_filtering(each) for each in view.filters]
    narrowing += [("search_rows", {"text": view.search})] if view.search else []
    values: Value = [_value(measure) for measure in spec.measures]
    return [*narrowing, ("pivot_table", {"rows": _keys(spec.rows), "columns": _keys(spec.columns), "values": values})]


def _filtering(filter: Filter) -> FilledForm:
    return "filter_rows", {"column": filter.column, "test": _TESTS[filter.test], "value": filter.value}


def _keys(groupings: Iterable[Grouping]) -> Value:
    return [{"column": each.column, "period": str(each.by or "exact")} for each in groupings]


def _value(measure: Measure) -> dict[str, str]:
    function = "count_distinct" if measure.function is Function.DISTINCT else measure.function.replace("-", "_")
    fields = {"column": measure.column, "function": function, "per": measure.per, "name": measure.label}
    return {id: text for id, text in fields.items() if text}
