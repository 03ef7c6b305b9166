"""PostgreSQL's COPY, in both directions. It is several times quicker than fetching or inserting rows."""

import io
import re
import selectors
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat, takewhile
from operator import itemgetter
from typing import Any

import psycopg
import sqlalchemy as sa
from psycopg import pq
from psycopg.pq.abc import PGresult

from tablemill.databases.spool import Field, Spool
from tablemill.databases.sql_text import limited, run
from tablemill.databases.values import SIZED_DECIMAL, TIMESTAMPTZ

_CHUNK_BYTES = 1 << 19
# Values are then printed in full, and in the forms that DuckDB reads. The order of day and month in input stays.
_SETTINGS = "SET DateStyle = ISO; SET IntervalStyle = postgres; SET extra_float_digits = 3; SET bytea_output = hex"
_SURE_TYPES = {"bool": "BOOLEAN", "int2": "SMALLINT", "int4": "INTEGER", "int8": "BIGINT", "oid": "BIGINT"}
_SURE_TYPES |= {"float4": "FLOAT", "float8": "DOUBLE", "uuid": "UUID", "time": "TIME", "bytea": "BLOB"}
_MOMENT_TYPES = {"date": "DATE", "timestamp": "TIMESTAMP", "timestamptz": TIMESTAMPTZ}
_OTHER_TYPES = {"json": "JSON", "jsonb": "JSON", "interval": "INTERVAL"}
_FAR_YEAR = re.compile(rb"2942\d\d-")  # PostgreSQL's timestamps end 30 years after DuckDB's


def copy_out(session: sa.Connection, relation: str, where: str, limit: int | None, spool: Spool) -> list[Field]:
    run(session, _SETTINGS)
    with _driver(session) as driver:
        # Asking for binary results makes the server itself refuse a second statement.
        described = driver.execute(f"SELECT * FROM {relation} AS q LIMIT 0".encode(), binary=True).description or []
        names = [f"c{at}" for at in range(len(described))]
        values = (f"{n}::numeric" if c.type_display == "money" else n for n, c in zip(names, described, strict=True))
        rows = f"(SELECT * FROM {relation} AS q {where}) AS q ({', '.join(names)})"
        is_ordinary = True
        for lines in _chunks(driver, limited(session.dialect, ", ".join(values), rows, limit)):
            spool.add(lines, len(described))
            is_ordinary = is_ordinary and not (_FAR_YEAR.search(lines) or b"NaN" in lines or b" BC" in lines)
    return [_field(column, is_ordinary) for column in described]


def copy_in(session: sa.Connection, table: str, columns: Sequence[str], chunks: Iterable[str]) -> None:
    """The names are quoted already."""
    run(session, _SETTINGS)
    statement = f"COPY {table} ({', '.join(columns)}) FROM STDIN"
    with _driver(session) as driver, driver.cursor().copy(statement.encode()) as copy:
        for chunk in chunks:
            copy.write(chunk.encode())


@contextmanager
def _driver(session: sa.Connection) -> Iterator[psycopg.Connection[Any]]:
    """SQLAlchemy learns of a connection that is lost, or left in the middle of a COPY, as if it had been there."""
    driver: Any = session.connection.driver_connection
    try:
        yield driver
    except BaseException as error:
        if (is_lost := driver.broken) or driver.pgconn.transaction_status == pq.TransactionStatus.ACTIVE:
            session.invalidate()
        if is_lost:
            raise sa.exc.OperationalError(None, None, error, connection_invalidated=True) from None
        raise


def _chunks(driver: psycopg.Connection[Any], query: str) -> Iterator[bytes]:
    """Whole lines. It calls libpq itself, since psycopg's loop over rows costs twice the server's work.

    No call to libpq may wait, for that would stop every other thread, and with them Cancel.
    """
    link, chunk = driver.pgconn, io.BytesIO()
    lines = map(itemgetter(1), map(link.get_copy_data, repeat(1)))  # an empty one says that no more have come yet
    with selectors.DefaultSelector() as socket:

        def receive() -> None:
            socket.select()
            link.consume_input()

        def next_result() -> PGresult | None:
            while link.is_busy():
                receive()
            return link.get_result()

        socket.register(link.socket, selectors.EVENT_WRITE)
        link.send_query_params(f"COPY ({query}) TO STDOUT".encode(), [])
        while link.flush():
            socket.select()
        socket.modify(link.socket, selectors.EVENT_READ)
        result = next_result()
        while result and result.status == pq.ExecStatus.COPY_OUT:
            chunk.writelines(takewhile(bool, lines))
            if chunk.tell() > _CHUNK_BYTES:
                yield chunk.getvalue()
                chunk = io.BytesIO()
            if (result := next_result()) and result.status == pq.ExecStatus.COPY_OUT:
                receive()
        while next_result():
            pass
    if result and result.status != pq.ExecStatus.COMMAND_OK:
        raise psycopg.errors.error_from_result(result)
    yield chunk.getvalue()


def _field(column: psycopg.Column, is_ordinary: bool) -> Field:
    """Dates and decimals need no proof if no line has a value that only PostgreSQL knows."""
    info = psycopg.postgres.types.get(column.type_code)
    name = info.name if info else ""
    if info and info.oid != column.type_code:
        element = "VARCHAR" if name in ("text", "varchar") else (_SURE_TYPES | _MOMENT_TYPES).get(name)
        return Field(column.name, (f"{element}[]",) if element else ())
    if name in ("numeric", "money"):
        digits, scale = column.precision or 0, column.scale or 0
        if 0 < digits <= 38 and 0 <= scale <= digits:
            return Field(column.name, (f"DECIMAL({digits},{scale})",), is_ordinary)
        return Field(column.name, (SIZED_DECIMAL,))
    if type := (_SURE_TYPES | _MOMENT_TYPES | _OTHER_TYPES).get(name):
        return Field(column.name, (type,), name in _SURE_TYPES or (name in _MOMENT_TYPES and is_ordinary))
    return Field(column.name)
