"""SQL that picks a table's rows and columns."""

from collections.abc import Iterable
from datetime import UTC, datetime

from tablemill.model.column_types import duckdb_type
from tablemill.model.mappings import ColumnType
from tablemill.model.moments import parse_moment
from tablemill.model.quoting import quote_name, quote_text
from tablemill.model.tables import Column, ColumnKind, RowFilter, Table
from tablemill.storage.layout import CHANGED_AT
from tablemill.storage.parts import moment_sql


def names_of(columns: Iterable[Column]) -> str:
    return ", ".join(quote_name(column.name) for column in columns)


def null_if(value: str, *words: str) -> str:
    """SQL for a text that is NULL in place of these words. DuckDB plans many calls of `nullif` in quadratic time."""
    return f"CASE {value} {' '.join(f'WHEN {quote_text(word)} THEN NULL' for word in words)} ELSE {value} END"


def changed(comparison: str, moment: str) -> str:
    """A condition on the time at which a row was written. The moment is as a mapping writes it."""
    return f"{CHANGED_AT} {comparison} {moment_sql(parse_moment(moment, datetime.now(UTC)))}"


def matching(table: Table, filter: RowFilter) -> str:
    """SQL for whether a row passes the filter, which is never NULL. The value '' stands for an empty cell."""
    column = table.column(filter.column)
    name = quote_name(column.name)
    if column.kind in (ColumnKind.TEXT, ColumnKind.NESTED, ColumnKind.OTHER):
        found = f"coalesce({name}::VARCHAR, '') IN ({', '.join(map(quote_text, filter.values))})"
    else:
        values = ", ".join(["NULL", *(_typed(quote_text(value), column) for value in filter.values if value)])
        found = f"coalesce({name} IN ({values}), {f'{name} IS NULL' if '' in filter.values else 'false'})"
    return f"NOT {found}" if filter.negated else found


def _typed(text: str, column: Column) -> str:
    if not column.kind.is_number:
        return f"CAST({text} AS {column.type})"  # a date in another spelling is an error, not an empty result
    value = f"TRY_CAST({text} AS {column.type})"  # which rounds, and 1.5 must not find 2
    return f"CASE WHEN TRY_CAST({text} AS DOUBLE) = {value}::VARCHAR::DOUBLE THEN {value} END"


def converted(column: Column, wanted: ColumnType, owner: str) -> str:
    """The column with the type that a mapping asks for. A value that has no such type fails the query, by name."""
    value, is_text = quote_name(column.name), column.kind is ColumnKind.TEXT
    place = quote_text(f'The column "{column.name}" of {owner} has ')
    if wanted.convert_empty_values_to_null and is_text:
        value = null_if(f"{value}::VARCHAR", "")
    failures = [] if wanted.nullable else [f"WHEN {value} IS NULL THEN error({place} || 'an empty cell.')"]
    if wanted.type:
        target = Column(column.name, duckdb_type(wanted.type, wanted.length))
        original, value = value, f"TRY_CAST({value} AS {target.type})"
        is_lost = f"{value} IS NULL"
        if target.kind is ColumnKind.INTEGER:
            is_lost += f" OR TRY_CAST({original} AS DOUBLE) <> {value}::DOUBLE"
        message = f"{place} || to_json({original}::VARCHAR) || {quote_text(f', which is not {wanted.type}.')}"
        failures.append(f"WHEN {original} IS NOT NULL AND ({is_lost}) THEN error({message})")
    return f"CASE {' '.join(failures)} ELSE {value} END" if failures else value
