"""A table or a query of a database as exact rows for DuckDB. A column that no DuckDB type holds exactly is text."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime, timedelta
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from tablemill.databases.fetching import fetch
from tablemill.databases.reflection import Reflected, find_table
from tablemill.databases.server_types import duckdb_type, fine_time_as_text
from tablemill.databases.spool import Field, Rows, Spool, spooling, storage_names
from tablemill.databases.sql_text import limited, one_query, quoted, run, spelled, system_of, table_in
from tablemill.databases.values import SIZED_DECIMAL, TEXT, TIMESTAMPTZ
from tablemill.model.connections import System
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.imports import Note
from tablemill.model.names import match_name
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column
from tablemill.model.task import Task
from tablemill.model.transfers import Source, Watermark

# By the protocol's number for a type: what it is in DuckDB, and how to ask for it if it would not come exactly.
MYSQL_TYPES: dict[object, tuple[str, str]] = {
    **dict.fromkeys((1, 2, 3, 8, 9, 13), ("BIGINT", "{0}")),
    4: ("FLOAT", "{0} + 0e0"),  # it is printed with six digits only
    5: ("DOUBLE", "{0}"),
    7: (  # it is printed in the session's zone, where an hour of each year is ambiguous
        TIMESTAMPTZ,
        "IF(UNIX_TIMESTAMP({0}) = 0, CAST({0} AS CHAR), "
        "CONCAT(TIMESTAMP '1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP({0}) SECOND, '+00'))",
    ),
    10: ("DATE", "{0}"),
    11: ("TIME", "{0}"),
    12: ("TIMESTAMP", "{0}"),
    16: ("BIGINT", "{0} + 0"),  # BIT
    245: ("JSON", "{0}"),
    246: (SIZED_DECIMAL, "{0}"),
}
_LONGEST_TIME = 2_500_000  # hours in an interval that Arrow can carry


@contextmanager
def reading(
    session: sa.Connection,
    source: Source,
    scratch: Path,
    task: Task,
    limit: int | None = None,
    since: Watermark | None = None,
) -> Iterator[Rows]:
    """All rows have left the database when it yields, except DuckDB's. With `since`, some earlier ones may come too."""
    dialect, system = session.dialect, system_of(session.dialect)
    task.step(f"Reading {source}")
    if bool(source.table) == bool(source.query.strip()):
        raise InvalidInput("Name either a table or a query to load.")
    table = find_table(session, source.schema, source.table) if source.table else None
    query = "" if table else one_query(source.query, system)
    relation = spelled(dialect, table_in(dialect, table.schema, table.name)) if table else f"({query})"
    where, passed_over = "", 0
    if since and since.value is not None:
        is_read = _from_watermark(session, relation, since)
        where = f"WHERE {is_read}"
        count = "COUNT_BIG(*)" if system is System.MSSQL else "COUNT(*)"
        passed_over = int(run(session, f"SELECT {count} FROM {relation} q WHERE NOT ({is_read})").scalar_one())
    if system is System.DUCKDB:
        yield replace(
            _duckdb_rows(session, limited(dialect, "*", f"{relation} q {where}", limit)), passed_over=passed_over
        )
        return
    with spooling(scratch, str(source), task) as spool:
        if system is System.POSTGRESQL:
            from tablemill.databases.postgresql import copy_out

            fields = copy_out(session, relation, where, limit, spool)
        else:
            fields = _fetched(session, table, query, relation, where, limit, spool)
        yield replace(spool.rows(fields, since.texts if since else ()), passed_over=passed_over)


def _fetched(
    session: sa.Connection,
    table: Reflected | None,
    query: str,
    relation: str,
    where: str,
    limit: int | None,
    spool: Spool,
) -> list[Field]:
    dialect, system = session.dialect, system_of(session.dialect)
    types = table.types if table else {}
    declared, values = {name.lower(): duckdb_type(type, system) for name, type in types.items()}, {}
    if system is System.MYSQL:
        for name, code, *_ in _described(session, relation):
            type, form = MYSQL_TYPES.get(code, ("", "{0}"))
            declared[name.lower()] = type if form != "{0}" else declared.get(name.lower(), type)
            values[quoted(dialect, name)] = form
    elif any(forms := [fine_time_as_text(type, system) for type in types.values()]):
        names = (spelled(dialect, table_in(dialect, "", name)) for name in types)
        values = {name: form or "{0}" for name, form in zip(names, forms, strict=True)}
    listed = ", ".join(f"{form.format(name)} AS {name}" for name, form in values.items())
    listed = listed if set(values.values()) - {"{0}"} else ""
    is_as_written = query and not (where or listed) and (limit is None or system is System.MSSQL)
    sql = query if is_as_written else limited(dialect, listed or "*", f"{relation} q {where}", limit)
    return fetch(session, sql, declared, spool, limit)


def _described(session: sa.Connection, relation: str) -> list[Any]:
    with run(session, f"SELECT * FROM {relation} q WHERE 1 = 0") as result:
        return list(result.cursor.description)


def _from_watermark(session: sa.Connection, relation: str, since: Watermark) -> str:
    """A moment is compared a day early where it may be text, rounded, or shifted by the session's zone."""
    dialect, system, value = session.dialect, system_of(session.dialect), since.value
    names = [column[0] for column in _described(session, relation)]
    if (name := match_name(since.column, names)) is None:
        raise NotFound.among("column", since.column, names)
    has_zone = isinstance(value, datetime) and value.tzinfo is not None
    is_exact = system in (System.POSTGRESQL, System.DUCKDB) or (system is System.MYSQL and not has_zone)
    if isinstance(value, datetime) and not is_exact:
        value = max(value.date(), date.min + timedelta(days=1)) - timedelta(days=1)
    column = quoted(dialect, name)
    return f"{column} >= {spelled(dialect, sa.literal(value))} OR {column} IS NULL"


def _duckdb_rows(session: sa.Connection, query: str) -> Rows:
    """They stream as Arrow, straight from the file."""
    run(session, "SET arrow_lossless_conversion = true")
    driver: Any = session.connection.driver_connection
    described = [(row.column_name, row.column_type) for row in run(session, f"DESCRIBE {query}")]
    (names, notes), values, columns = storage_names([name for name, _ in described]), [], []
    for name, (old, type) in zip(names, described, strict=True):
        is_long = f"SELECT 1 FROM ({query}) WHERE abs(hour({quote_name(old)})) > {_LONGEST_TIME} LIMIT 1"
        if type == "INTERVAL" and run(session, is_long).all():
            notes.append(Note(f'The column "{name}" is text, since it has intervals of millions of hours.', name))
            type = TEXT
        type = TEXT if type.startswith("ENUM(") and type.endswith(")") else "JSON" if type == "VARIANT" else type
        columns.append(Column(name, type))
        values.append(f"CAST({quote_name(old)} AS {type}) AS {quote_name(name)}")
    return Rows(driver, f"SELECT {', '.join(values)} FROM ({query})", tuple(columns), tuple(notes))
