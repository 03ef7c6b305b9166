"""Sends the rows of a DuckDB query into a table of a database, a batch at a time and in each driver's quickest way."""

import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC
from typing import Any, cast

import sqlalchemy as sa
from sqlalchemy.types import NullType

from tablemill.databases.fitting import Fit, fit
from tablemill.databases.reflection import ServerType
from tablemill.databases.server_types import SqlType
from tablemill.databases.spool import Rows
from tablemill.databases.sql_text import run, spelled, system_of
from tablemill.databases.values import NULL, TEXT, TIMESTAMPTZ, escaped
from tablemill.model.connections import System
from tablemill.model.tables import Column
from tablemill.model.task import Task
from tablemill.storage.database import Cursor
from tablemill.storage.failures import explained

_BATCH_BYTES, _FIRST_BATCH, _LARGEST_BATCH = 1 << 20, 8, 4096
_SENDS_ROW_BY_ROW = (System.BIGQUERY, System.REDSHIFT)  # so they get statements with many rows
_MOST_PARAMETERS = 9000


class RowSender:
    def __init__(
        self,
        session: sa.Connection,
        cursor: Cursor,
        query: str,
        row_count: int,
        columns: Sequence[tuple[Column, ServerType]],
        task: Task,
    ) -> None:
        """Each of the query's `columns` comes with the type that it goes into, and is known to fit that."""
        self._session, self._system, self._task = session, system_of(session.dialect), task
        self._cursor, self._query, self._row_count = cursor, query, row_count
        self._types = [type for _, type in columns]
        self._fits = [fit(column, type, self._system) for column, type in columns]
        self._zoned = [at for at, own in enumerate(self._fits) if own.type == TIMESTAMPTZ]

    def send(self, table: sa.TableClause) -> None:
        session, dialect = self._session, self._session.dialect
        name, columns = spelled(dialect, table), [spelled(dialect, sa.table(column.name)) for column in table.c]
        if self._system is System.DUCKDB:
            driver: Any = session.connection.driver_connection
            values = ", ".join(f"{own.value} AS c{at}" for at, own in enumerate(self._fits))
            run(session, "SET TimeZone = 'UTC'")
            driver.register("tablemill_rows", Rows(self._cursor, f"SELECT {values} FROM ({self._query})", ()))
            run(session, f"INSERT INTO {name} ({', '.join(columns)}) FROM tablemill_rows")
        elif self._system is System.POSTGRESQL:
            from tablemill.databases.postgresql import copy_in

            line = f"concat_ws(chr(9), {', '.join(map(_cell, self._fits))}) || chr(10)"
            copy_in(session, name, columns, ("".join([row[0] for row in rows]) for rows in self._batches([line])))
        else:
            with self.strict():
                self._insert(table)

    @contextmanager
    def strict(self) -> Iterator[None]:
        """MySQL may be set to cut values off. It and Oracle would read a moment in the session's zone."""
        if self._system is System.ORACLE and self._zoned:
            run(self._session, "ALTER SESSION SET TIME_ZONE = '+00:00'")
        if self._system is not System.MYSQL:
            yield
            return
        zone = "'+00:00'" if self._zoned else "@@time_zone"
        mode = "CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO')"
        run(self._session, "SET @tablemill_mode = @@sql_mode, @tablemill_zone = @@time_zone")
        run(self._session, f"SET sql_mode = {mode}, time_zone = {zone}")
        yield
        run(self._session, "SET sql_mode = @tablemill_mode, time_zone = @tablemill_zone")

    def _insert(self, table: sa.TableClause) -> None:
        """A parameter named after its column could have signs that a driver misreads."""
        prefix, width = f"p{secrets.token_hex(2)}_", len(self._fits)
        names, types = [f"{prefix}{at}" for at in range(width)], list(map(self._parameter_type, range(width)))
        parameters = (sa.bindparam(name, type_=type) for name, type in zip(names, types, strict=True))
        one_row = sa.insert(table).values(dict(zip(table.c, parameters, strict=True)))
        for rows in self._batches([own.value for own in self._fits]):
            if zoned := self._zoned:
                rows = [[v.replace(tzinfo=UTC) if v and at in zoned else v for at, v in enumerate(row)] for row in rows]
            if self._system not in _SENDS_ROW_BY_ROW:
                self._session.execute(one_row, [dict(zip(names, row, strict=True)) for row in rows])
                continue
            for start in range(0, len(rows), step := max(1, _MOST_PARAMETERS // width)):
                values = [
                    tuple(sa.bindparam(f"{names[at]}_{line}", value, types[at]) for at, value in enumerate(row))
                    for line, row in enumerate(rows[start : start + step])
                ]
                self._session.execute(sa.insert(table).values(values))

    def _parameter_type(self, at: int) -> SqlType:
        """Most get none, since SQLAlchemy's conversions may round. Oracle's driver would send whole seconds."""
        if self._system is System.BIGQUERY:
            return cast(SqlType, self._types[at])
        is_moment = self._fits[at].type in ("TIMESTAMP", TIMESTAMPTZ)
        return sa.TIMESTAMP() if self._system is System.ORACLE and is_moment else NullType()

    def _batches(self, values: Sequence[str]) -> Iterator[list[Any]]:
        """Of about a megabyte each, judged by a few of their rows."""
        size, done = _FIRST_BATCH, 0
        with explained():
            result = self._cursor.execute(f"SELECT {', '.join(values)} FROM ({self._query})")
            while rows := result.fetchmany(size):
                self._task.check()
                yield rows
                self._task.advance((done := done + len(rows)) / self._row_count)
                longest = max(len(str(row)) for row in rows[:: 1 + len(rows) // 8])
                size = min(_LARGEST_BATCH, 4 * size, 1 + _BATCH_BYTES // longest)


def _cell(own: Fit) -> str:
    return f"coalesce({escaped(own.value) if own.type == TEXT else own.value}, '{NULL}')"
