"""Runs the checks of outputs on the tables as a dry_run of the publishing leaves them."""

import re

from duckdb import StatementType

from tablemill.dialects.syntax.statements import split_statements
from tablemill.engine.sheets.conditions import all_of, as_text, is_empty
from tablemill.engine.staging.guard import refuse_unsafe, type_of_statement
from tablemill.model.browsing import Filter, FilterTest
from tablemill.model.checks import Check, FailedCheck
from tablemill.model.errors import InvalidInput, NotFound, SqlError, TimedOut
from tablemill.model.jobs import ChecksFailed
from tablemill.model.languages import Language
from tablemill.model.mappings import OutputMapping
from tablemill.model.names import TableId
from tablemill.model.quoting import quote_name, quote_text
from tablemill.model.tables import Column, ColumnKind, RowFilter, Table
from tablemill.model.transformation import DEFAULT_QUERY_TIMEOUT
from tablemill.sql.plan.statements import plan_code
from tablemill.storage.catalog import Catalog, columns_of
from tablemill.storage.database import Cursor
from tablemill.storage.dry_run import DryRun
from tablemill.storage.failures import explained
from tablemill.storage.layout import STORAGE
from tablemill.storage.parts import rows_of
from tablemill.storage.selection import matching, names_of

_KEPT_ROWS = 100
_KEPT_CHARACTERS = 200  # of a cell
_NUMBER = re.compile(r"[-+]?\d*\.?\d+([eE][-+]?\d+)?")


def needed_by_checks(mappings: list[OutputMapping]) -> list[OutputMapping]:
    """The outputs that the checks may look at."""
    looks_around = any(check.table or check.sql for mapping in mappings for check in mapping.checks)
    return [mapping for mapping in mappings if mapping.checks or looks_around]


def enforce_checks(mappings: list[OutputMapping], dry_run: DryRun) -> None:
    """Raises `ChecksFailed` with every check that does not hold. `dry_run` has loaded the outputs."""
    tables = [dry_run.catalog.get(TableId.parse(mapping.destination)) for mapping in mappings]
    by_source = {mapping.source: table for mapping, table in zip(mappings, tables, strict=True)}
    failures = []
    for mapping, table in zip(mappings, tables, strict=True):
        for check in mapping.checks:
            try:
                failures.append(_failure(check, table, by_source, dry_run))
            except (InvalidInput, NotFound, SqlError, TimedOut) as error:
                raise InvalidInput(f'The check "{check}" of {table.id} cannot run. {error}') from error
    if any(failures):
        raise ChecksFailed([failure for failure in failures if failure])


def _failure(check: Check, table: Table, outputs: dict[str, Table], dry_run: DryRun) -> FailedCheck | None:
    if check.type == "row_count":
        holds = int(check.min or 0) <= table.row_count and (check.max == "" or table.row_count <= int(check.max))
        return None if holds else FailedCheck(str(table.id), str(check), table.row_count)
    # A connection of its own knows none of the script's macros, and read-only, DuckDB lets it change nothing.
    with dry_run.cursor.cursor() as cursor, dry_run.task.watching(cursor, DEFAULT_QUERY_TIMEOUT), explained():
        if check.type == "sql":
            query = _own_query(check.sql, {**outputs, "this": table}, cursor)
        else:
            query = _offenders(check, table, dry_run.catalog)
        cursor.execute("BEGIN TRANSACTION READ ONLY")
        [(count,)] = cursor.execute(f"SELECT count(*) FROM (\n{query}\n)").fetchall()
        if not count:
            return None
        columns = columns_of(cursor, f"(\n{query}\n)")
        cells = ", ".join(f"left({as_text(column)}, {_KEPT_CHARACTERS})" for column in columns)
        rows = cursor.execute(f"SELECT {cells} FROM (\n{query}\n) LIMIT {_KEPT_ROWS}").fetchall()
    return FailedCheck(str(table.id), str(check), count, tuple(column.name for column in columns), tuple(rows))


def _own_query(sql: str, named: dict[str, Table], cursor: Cursor) -> str:
    """Inspects the user's SQL as a script's is, and gives the cursor the names that it may use."""
    statements = split_statements(sql)
    for statement in statements:
        refuse_unsafe(statement)
    is_query = type_of_statement(sql, cursor) == StatementType.SELECT
    if len(statements) != 1 or not is_query or plan_code(sql, Language.DUCKDB)[0].writes:
        raise InvalidInput("Its SQL must be one query, which selects the offending rows.")
    for name, table in named.items():
        cursor.execute(f"CREATE OR REPLACE TEMP VIEW {quote_name(name)} AS {_all_rows(table)}")
    cursor.execute(f"SET search_path = '{STORAGE}.main'")
    return statements[0].text


def _offenders(check: Check, table: Table, catalog: Catalog) -> str:
    """An empty cell fails only the check that is about empty cells."""
    columns, rows = [table.column(name) for name in check.columns], _all_rows(table)
    names, is_blank = names_of(columns), " AND ".join(map(is_empty, columns))
    if check.type == "unique":
        repeated = f"SELECT {names} FROM ({rows}) WHERE NOT ({is_blank}) GROUP BY ALL HAVING count(*) > 1"
        return f"{rows} a SEMI JOIN ({repeated}) b ON {_same(columns, columns)} ORDER BY {names}"
    if check.type == "exists_in":
        other = catalog.get(TableId.parse(check.table))
        theirs = [other.column(name) for name in check.table_columns or check.columns]
        return f"{rows} a ANTI JOIN {rows_of(other)} b ON {_same(columns, theirs)} WHERE NOT ({is_blank})"
    return f"{rows} WHERE {' OR '.join(_offends(check, table, column) for column in columns)}"


def _offends(check: Check, table: Table, column: Column) -> str:
    if check.type == "not_empty":
        return is_empty(column)
    if check.type == "accepted_values":
        return matching(table, RowFilter(column.name, ("", *map(str, check.values)), negated=True))
    limits = {FilterTest.AT_LEAST: str(check.min), FilterTest.AT_MOST: str(check.max)}
    filters = [Filter(column.name, test, limit) for test, limit in limits.items() if limit]
    within = all_of(filters, table.columns)
    if column.kind is ColumnKind.FLOAT:
        within += f" AND NOT isnan({quote_name(column.name)})"
    elif column.kind is ColumnKind.TEXT and all(_NUMBER.fullmatch(each.value) for each in filters):  # as text, 9 > 10
        number = f"nullif(TRY_CAST({as_text(column)} AS DOUBLE), 'NaN')"
        least, most = (quote_text(limit or end) for limit, end in zip(limits.values(), ("-inf", "inf"), strict=True))
        within = f"{number} BETWEEN {least}::DOUBLE AND {most}::DOUBLE"
    return f"(NOT {is_empty(column)} AND ({within}) IS NOT TRUE)"


def _same(ours: list[Column], theirs: list[Column]) -> str:
    def same(a: Column, b: Column) -> str:
        cast = "::VARCHAR" if ColumnKind.TEXT in (a.kind, b.kind) else ""
        return f"a.{quote_name(a.name)}{cast} IS NOT DISTINCT FROM b.{quote_name(b.name)}{cast}"

    return " AND ".join(map(same, ours, theirs))


def _all_rows(table: Table) -> str:
    return f"SELECT {names_of(table.columns)} FROM {rows_of(table)}"
