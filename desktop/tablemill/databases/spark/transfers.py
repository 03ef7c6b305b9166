"""Loading a cluster's table or query into Storage, and writing a table of Storage to a cluster."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from decimal import Decimal
from pathlib import Path

from tablemill.databases.spark.loading import TableLoad, swap_in, tidy
from tablemill.databases.spark.rows import receive, send
from tablemill.databases.spark.session import Session, literal, quoted
from tablemill.databases.spool import Rows
from tablemill.databases.sql_text import one_query
from tablemill.model.connections import ServerError, ServerTable, System
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.names import match_name
from tablemill.model.transfers import Destination, Source, TableExists, Watermark, WriteMode, Written
from tablemill.project.disk import temporary_folder
from tablemill.storage.catalog import columns_of
from tablemill.storage.database import Cursor
from tablemill.storage.instances import start_instance


def relation_of(session: Session, schema: str, table: str) -> str:
    tables = _tables_in(session, schema := _schema_named(session, schema))
    if not (found := match_name(table, tables)):
        raise NotFound.among(f"table in {schema} called", table, tables)
    return quoted(schema, found)


@contextmanager
def reading(
    session: Session, source: Source, scratch: Path, limit: int | None, since: Watermark | None
) -> Iterator[Rows]:
    """Spark has no session that only reads. In parentheses it takes nothing but a query."""
    session.task.step(f"Reading {source}")
    if bool(source.table) == bool(source.query.strip()):
        raise InvalidInput("Name either a table or a query to load.")
    if source.table:
        query = f"SELECT * FROM {relation_of(session, source.schema, source.table)}"
    else:
        query = f"(\n{one_query(source.query, System.SPARK)}\n)"
    with (
        temporary_folder(scratch) as folder,
        start_instance(folder / "spill", arrow_lossless_conversion=True) as duckdb,
    ):
        with session.working():
            frame, passed_over = session.spark.sql(query), 0
            if since and since.value is not None:
                is_read = _from_watermark(frame.columns, since)
                frame, passed_over = frame.where(is_read), frame.where(f"NOT ({is_read})").count()
            rows = receive(session, frame if limit is None else frame.limit(limit), folder / "rows", str(source))
        duckdb.register("received", rows)
        yield Rows(duckdb, "SELECT * FROM received", columns_of(duckdb, "received"), tuple(rows.notes), passed_over)


def _from_watermark(names: list[str], since: Watermark) -> str:
    """Spark reads a text as a value of the column's type, except that it would make a decimal a float."""
    if not (name := match_name(since.column, names)):
        raise NotFound.among("column", since.column, names)
    value = f"{since.value:f}" if isinstance(since.value, Decimal) else literal(str(since.value))
    return f"{quoted(name)} >= {value} OR {quoted(name)} IS NULL"


def write(session: Session, cursor: Cursor, query: str, to: Destination) -> Written:
    """All the rows go to a table of their own first, so that a failure on the way leaves the real one as it is."""
    if not re.fullmatch(r"\w+", to.table, re.ASCII):
        raise InvalidInput(f'"{to.table}" cannot name a table on Spark. Use letters from a to z, digits and _.')
    tables = _tables_in(session, schema := _schema_named(session, to.schema))
    if (old := tables.get(to.table.lower())) and to.mode is WriteMode.CREATE:
        raise TableExists(f"The table {to} exists already, and was left as it is.")
    if old and old.is_view:
        raise InvalidInput(f"{to} is a view. Write to a table.")
    key = to.key if to.mode is WriteMode.UPSERT and old else ()
    [(count,)] = cursor.execute(f"SELECT count(*) FROM ({query})").fetchall()
    if session.task.is_preview:
        return Written(count, old is None, key)
    token = f"tablemill_{secrets.token_hex(6)}"
    try:
        notes = send(session, cursor, query, sent := quoted(schema, f"{token}_sent_rows"))
        load = TableLoad(session, token, schema, to.table, old is not None, sent)
        try:
            if old and to.mode is not WriteMode.REPLACE and not key:
                load.append()
            else:
                load.prepare(key, kept="TRUE" if key else None)
                swap_in(session, [load])
        except (InvalidInput, NotFound) as error:
            raise type(error)(f"{to} was not written. {error}") from error
    finally:
        with suppress(ServerError):
            tidy(session, token, [schema])
    return Written(count, old is None, key, tuple(notes))


def _schema_named(session: Session, name: str) -> str:
    if not name:
        return session.default_schema
    if not (found := match_name(name, schemas := session.schemas())):
        raise NotFound.among("schema", name, schemas)
    return found


def _tables_in(session: Session, schema: str) -> dict[str, ServerTable]:
    return {table.name.lower(): table for table in session.tables(schema) if table.schema}
