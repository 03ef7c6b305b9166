"""Rows of DuckDB into tables of a database, all or none. A table that exists keeps its keys, indexes and grants."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple, cast

import sqlalchemy as sa
from sqlalchemy.schema import CreateTable
from sqlalchemy.types import NullType

from tablemill.databases.fitting import fit, misfits
from tablemill.databases.merging import (
    advance_sequences,
    create_staging,
    delete_others,
    lock,
    merge,
    merge_at_once,
    staging_for,
)
from tablemill.databases.reflection import Reflected, ServerType, references_to, reflect
from tablemill.databases.sending import RowSender
from tablemill.databases.server_types import SqlType, types_for
from tablemill.databases.sql_text import exact_name, quoted, run, spelled, system_of, table_in
from tablemill.model.connections import System
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.names import match_name
from tablemill.model.quoting import quote_name
from tablemill.model.tables import ColumnKind, find_column
from tablemill.model.task import Task
from tablemill.model.transfers import Destination, TableExists, WriteMode, Written
from tablemill.storage.catalog import columns_of
from tablemill.storage.database import Cursor
from tablemill.storage.failures import explained

_ROLLS_BACK_DDL = (System.SQLITE, System.DUCKDB, System.POSTGRESQL, System.REDSHIFT, System.MSSQL, System.EXASOL)
_POSTGRESQL_NAME_BYTES = 63  # it cuts a longer name off, and so might reach another table
_MYSQL_ENGINE = """SELECT engine FROM information_schema.tables JOIN information_schema.engines USING (engine)
    WHERE table_schema = coalesce(:schema, database()) AND table_name = :name AND transactions <> 'YES'"""


class TableWrite(NamedTuple):
    cursor: Cursor
    query: str  # it is run more than once, and must give the same rows
    destination: Destination


@contextmanager
def writing(session: sa.Connection, writes: Sequence[TableWrite], task: Task) -> Iterator[list[Written]]:
    """Writes the tables, and commits when the block ends well. A preview only checks them.

    Where CREATE TABLE commits by itself, new tables are made before any row changes, and dropped after a failure.
    """
    writers = [TableWriter(session, write, task) for write in writes]
    if task.is_preview:
        yield [writer.written for writer in writers]
        return
    with ExitStack() as on_failure:
        for writer in writers:
            on_failure.callback(writer.undo)
            writer.prepare()
        for writer in writers:
            writer.write()
        yield [writer.written for writer in writers]
        task.check()
        session.commit()
        on_failure.pop_all()
    for writer in writers:
        writer.drop_staging()


def check_names(system: System, names: Sequence[str]) -> None:
    for name in names:
        if not name.strip() or "\0" in name:
            raise InvalidInput("The table to write needs a name.")
        if system is System.POSTGRESQL and len(name.encode()) > _POSTGRESQL_NAME_BYTES:
            raise InvalidInput(f'"{name}" is longer than the {_POSTGRESQL_NAME_BYTES} bytes of a PostgreSQL name.')


def check_rolls_back(session: sa.Connection, schema: str, name: str) -> None:
    place = {"schema": schema or None, "name": name}
    if system_of(session.dialect) is System.MYSQL and (engine := session.scalar(sa.text(_MYSQL_ENGINE), place)):
        raise InvalidInput(f"{name} is a {engine} table, which cannot take a failed write back. Use InnoDB.")


class TableWriter:
    """Making one checks all that can be checked without changing the database."""

    def __init__(self, session: sa.Connection, write: TableWrite, task: Task) -> None:
        self._session, self._dialect, self._system = session, session.dialect, system_of(session.dialect)
        (self._cursor, self._query, self._to), self._task = write, task
        self._staging: sa.TableClause | None = None
        self._has_created = False
        task.step(f"Checking the rows for {self._to}")
        check_names(self._system, [self._to.table, *filter(None, [self._to.schema])])
        self._old = old = reflect(session, self._to.schema, self._to.table)
        if old and self._to.mode is WriteMode.CREATE:
            raise TableExists(f"The table {self._to} exists already, and was left as it is.")
        with explained():
            self._columns = columns_of(self._cursor, f"({self._query})")
            [(count,)] = self._cursor.execute(f"SELECT count(*) FROM ({self._query})").fetchall()
            key = self._to.key or self._to.fallback_key
            self._key = [find_column(self._columns, name, "For its key, the table").name for name in key]
            self._types, notes = (self._existing_types(old), []) if old else self._new_types()
        sent = list(zip(self._columns, self._types.values(), strict=True))
        self._sender = RowSender(session, self._cursor, self._query, count, sent, task)
        self._table = table_in(self._dialect, self._to.schema, old.name if old else self._to.table, *self._types)
        names = dict(zip((column.name for column in self._columns), self._types, strict=True))
        own_key = old.key if old and set(old.key) <= self._types.keys() else ()
        is_chosen = self._to.key and self._to.mode is WriteMode.UPSERT
        self._key = list(own_key) if own_key and not is_chosen else [names[name] for name in self._key]
        self._references = references_to(session, old) if old and self._to.mode is WriteMode.REPLACE else []
        self._merges = bool(self._key and (self._references or (old and self._to.mode is WriteMode.UPSERT)))
        self.written = Written(count, old is None, tuple(self._key) if self._merges else (), tuple(notes))

    def prepare(self) -> None:
        """All that defines tables, which some systems commit at once."""
        self._task.step(f"Writing {self._to}", 0, 1)
        if self._merges or (self._old and self._system is System.BIGQUERY):
            self._staging = staging_for(self._dialect, self._table)
            create_staging(self._session, self._table, self._staging, {name: self._types[name] for name in self._key})
        elif not self._old and self._system is System.MYSQL:  # one statement, so that it is whole or absent
            self._staging = staging_for(self._dialect, self._table)
            self._create(self._staging, "TEMPORARY")
            self._sender.send(self._staging)
            key = f"(PRIMARY KEY ({', '.join(quoted(self._dialect, name) for name in self._key)}))" * bool(self._key)
            table, staging_name = (spelled(self._dialect, each) for each in (self._table, self._staging))
            run(self._session, f"CREATE TABLE {table} {key} SELECT * FROM {staging_name}")
        elif not self._old:
            self._create(self._table, *["MULTISET"] * (self._system is System.TERADATA))  # or equal rows are refused
        self._has_created = not self._old
        if self._system is System.TERADATA:  # no statement may follow a definition in its transaction
            self._session.commit()

    def write(self) -> None:
        """It changes only rows, so that all of it can be rolled back."""
        self._task.step(f"Writing {self._to}", 0, 1)
        session, table, staging = self._session, self._table, self._staging if self._merges else None
        replaces = self._old and self._to.mode is WriteMode.REPLACE
        if self._system is System.BIGQUERY and self._staging is not None:
            self._sender.send(self._staging)
            merge_at_once(session, table, self._staging, self.written.key, bool(replaces))
            return
        if replaces or self._merges:
            lock(session, table)
        if staging is not None:
            self._sender.send(staging)
            with self._sender.strict():
                merge(session, table, staging, self._key, may_empty_staging=not replaces)
        if replaces:  # a row that another table refers to was updated in its place
            delete_others(session, table, staging, self._key, self._references)
        if self._staging is None:
            self._sender.send(table)
        advance_sequences(session, table)

    def undo(self) -> None:
        """The failure that led here matters more than one on the way."""
        with suppress(sa.exc.SQLAlchemyError):
            self._session.rollback()
            if self._has_created and self._system not in _ROLLS_BACK_DDL:
                run(self._session, f"DROP TABLE {spelled(self._dialect, self._table)}")
                self._session.commit()
        if self._system not in _ROLLS_BACK_DDL:
            self.drop_staging()

    def drop_staging(self) -> None:
        if self._staging is not None:
            with suppress(sa.exc.SQLAlchemyError):
                run(self._session, f"DROP TABLE {spelled(self._dialect, self._staging)}")
                self._session.commit()

    def _existing_types(self, old: Reflected) -> dict[str, ServerType]:
        """By the table's own names for the columns that are written."""
        check_rolls_back(self._session, old.schema, old.name)
        types = {}
        for column in self._columns:
            if (name := match_name(column.name, old.types)) is None:
                raise NotFound(f'{self._to} has no column "{column.name}". Its columns are: {", ".join(old.types)}.')
            types[name] = old.types[name]
        fits = [(c, fit(c, type, self._system)) for c, type in zip(self._columns, types.values(), strict=True)]
        for (name, type), value in zip(types.items(), misfits(self._cursor, self._query, fits), strict=True):
            if value is not None:
                raise self._misfit(name, type, value)
        return types

    def _new_types(self) -> tuple[dict[str, ServerType], list[str]]:
        """For each column the first type that holds all its values, with a note where that is only text."""
        check_names(self._system, [column.name for column in self._columns])
        if self._system is System.DUCKDB:
            return {column.name: column.type for column in self._columns}, []
        left = {column: types_for(column, self._system, column.name in self._key) for column in self._columns}
        types, notes = dict[str, ServerType](), {}
        while left:
            types |= {column.name: candidates.pop(0) for column, candidates in left.items()}
            fits = [(column, fit(column, types[column.name], self._system)) for column in left]
            for (column, _), value in zip(fits, misfits(self._cursor, self._query, fits), strict=True):
                if value is None:
                    del left[column]
                elif not left[column]:
                    raise self._misfit(column.name, types[column.name], value)
                elif column.kind is not ColumnKind.TEXT:
                    notes[column] = f'The column "{column.name}" is text there, since no other type holds "{value}".'
        return types, list(notes.values())

    def _misfit(self, name: str, type: ServerType, value: str) -> InvalidInput:
        label = (
            "untyped" if isinstance(type, NullType) else type if isinstance(type, str) else type.compile(self._dialect)
        )
        return InvalidInput(
            f'The column "{name}" of {self._to} is {label}, which cannot hold "{value}" exactly. Nothing was written.'
        )

    def _create(self, table: sa.TableClause, *prefixes: str) -> None:
        key = [exact_name(self._dialect, name) for name in self._key if self._system is not System.BIGQUERY]
        if self._system is System.DUCKDB:
            parts = [f"{quote_name(name)} {type}" for name, type in self._types.items()]
            parts += [f"PRIMARY KEY ({', '.join(map(quote_name, key))})"] * bool(key)
            run(self._session, f"CREATE TABLE {spelled(self._dialect, table)} ({', '.join(parts)})")
            return
        columns: list[sa.Column[Any]] = [
            sa.Column(exact_name(self._dialect, name), cast(SqlType, type), autoincrement=False)
            for name, type in self._types.items()
        ]
        definition = sa.Table(table.name, sa.MetaData(), *columns, schema=table.schema, prefixes=prefixes)
        if key:
            definition.append_constraint(sa.PrimaryKeyConstraint(*key))
        self._session.execute(CreateTable(definition))
