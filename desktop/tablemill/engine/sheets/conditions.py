"""Filters and searches as SQL."""

import re
from collections.abc import Iterable

from tablemill.model.browsing import Filter, FilterTest, View
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.quoting import quote_name, quote_text
from tablemill.model.tables import Column, ColumnKind

_OPERATORS = {
    FilterTest.IS: "=",
    FilterTest.IS_NOT: "IS DISTINCT FROM",
    FilterTest.ABOVE: ">",
    FilterTest.AT_LEAST: ">=",
    FilterTest.BELOW: "<",
    FilterTest.AT_MOST: "<=",
}
_NUMBER = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def column_named(name: str, columns: tuple[Column, ...]) -> Column:
    for column in columns:
        if column.name == name:
            return column
    raise NotFound.among("column", name, (column.name for column in columns))


def as_text(column: Column) -> str:
    return f"{quote_name(column.name)}::VARCHAR"


def is_empty(column: Column) -> str:
    name = quote_name(column.name)
    return f"coalesce({as_text(column)} = '', true)" if column.kind is ColumnKind.TEXT else f"({name} IS NULL)"


def view_condition(view: View, columns: tuple[Column, ...]) -> str:
    found = " OR ".join(_contains(column, view.search) for column in columns) if view.search else "true"
    return f"{all_of(view.filters, columns)} AND ({found})"


def all_of(filters: Iterable[Filter], columns: tuple[Column, ...]) -> str:
    return " AND ".join(["true", *(_condition(each, column_named(each.column, columns)) for each in filters)])


def _condition(filter: Filter, column: Column) -> str:
    match filter.test:
        case FilterTest.EMPTY:
            return is_empty(column)
        case FilterTest.FILLED:
            return f"NOT {is_empty(column)}"
        case FilterTest.NULL:
            return f"({quote_name(column.name)} IS NULL)"
        case FilterTest.ONE_OF:
            return _is_one_of(column, filter.items)
        case FilterTest.CONTAINS:
            return _contains(column, filter.value)
        case FilterTest.LACKS:
            return f"({_contains(column, filter.value)} IS NOT TRUE)"
    cell, value = _operands(column, filter.value)
    return f"({cell} {_OPERATORS[filter.test]} {value})"


def _is_one_of(column: Column, values: list[str]) -> str:
    operands = [_operands(column, value) for value in values if value]
    listed = f"{operands[0][0]} IN ({', '.join(value for _, value in operands)})" if operands else "false"
    return f"({listed} OR {is_empty(column) if '' in values else 'false'})"


def _contains(column: Column, text: str) -> str:
    return f"contains(lower({as_text(column)}), lower({quote_text(text)}))"


def _operands(column: Column, value: str) -> tuple[str, str]:
    name = quote_name(column.name)
    if column.kind in (ColumnKind.INTEGER, ColumnKind.DECIMAL):
        if not _NUMBER.fullmatch(value.strip()):
            raise InvalidInput(f'{column.name} holds numbers, and "{value}" is not one. Write it like 1234.5.')
        return name, value  # a cast to the column's type would round it
    if (
        column.kind in (ColumnKind.FLOAT, ColumnKind.BOOLEAN, ColumnKind.DATE, ColumnKind.TIME, ColumnKind.TIMESTAMP)
        or column.type == "INTERVAL"
    ):
        return name, f"{quote_text(value)}::{column.type}"
    return as_text(column), quote_text(value)
