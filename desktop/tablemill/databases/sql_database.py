"""A database that SQLAlchemy reaches: opening it, stopping its work, and saying why it failed."""

import math
import os
import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import sqlalchemy as sa

from tablemill.databases.reading import reading
from tablemill.databases.reflection import find_table, schemas_in, tables_in
from tablemill.databases.server import Located, Server
from tablemill.databases.spool import Rows
from tablemill.databases.sql_text import spelled, table_in
from tablemill.databases.writing import TableWrite, writing
from tablemill.model.connections import PasswordRefused, ServerError, ServerTable, System
from tablemill.model.errors import NotFound, TablemillError
from tablemill.model.task import Task
from tablemill.model.transfers import Destination, Source, Watermark, Written
from tablemill.project.disk import check_place_for_duckdb, real_path
from tablemill.storage.database import Cursor

_CONNECT_SECONDS = 10
_DRIVER_OPTIONS: dict[System, dict[str, Any]] = {  # an address may override them
    System.POSTGRESQL: {
        "connect_timeout": _CONNECT_SECONDS,
        "application_name": "Tablemill",
        "client_encoding": "utf8",
        "keepalives_idle": 30,  # with the next, a server that has vanished is noticed in about two minutes
        "keepalives_interval": 10,
    },
    System.MYSQL: {"connect_timeout": _CONNECT_SECONDS, "charset": "utf8mb4"},
    System.EXASOL: {"autocommit": False},
}
# These drivers would otherwise contact more than the database: their maker, or a cloud's metadata service.
_DRIVER_VARIABLES = {
    System.EXASOL: "EXASOL_TELEMETRY_DISABLE",
    System.SNOWFLAKE: "SNOWFLAKE_DISABLE_PLATFORM_DETECTION",
}
# A view in someone's DuckDB file could otherwise read other files, or download an extension.
_DUCKDB_OPTIONS = dict.fromkeys(
    (
        "enable_external_access",
        "autoinstall_known_extensions",
        "autoload_known_extensions",
        "python_enable_replacements",
    ),
    False,
)
_READ_ONLY = {
    System.POSTGRESQL: "SET TRANSACTION READ ONLY",
    System.MYSQL: "SET SESSION TRANSACTION READ ONLY",
    System.ORACLE: "SET TRANSACTION READ ONLY",
    System.REDSHIFT: "BEGIN READ ONLY",
}
# Without this, the statement of a program that was killed would run on, and keep its locks.
_END_WITH_CLIENT = "SET client_connection_check_interval = 250"
_CANCEL_METHODS = {  # of the driver's connection
    System.SQLITE: "interrupt",
    System.DUCKDB: "interrupt",
    System.POSTGRESQL: "cancel_safe",
    System.ORACLE: "cancel",
    System.TERADATA: "cancel",
}
_CANCEL_QUERIES = {  # one asks a session for its id, and the other stops its work from a second session
    System.MYSQL: ("SELECT CONNECTION_ID()", "KILL QUERY {}"),
    System.SNOWFLAKE: ("SELECT CURRENT_SESSION()", "SELECT SYSTEM$CANCEL_ALL_QUERIES({})"),
    System.REDSHIFT: ("SELECT pg_backend_pid()", "SELECT pg_cancel_backend({})"),
    System.EXASOL: ("SELECT CURRENT_SESSION", "KILL STATEMENT IN SESSION {}"),
    System.MSSQL: ("SELECT @@SPID", "KILL {}"),
}
_OWN_SCHEMAS = re.compile(r"information_schema|performance_schema|pg_.*|sys|mysql", re.IGNORECASE)
_BAD_LOGIN = re.compile(r"password|login failed|logon denied|authentication failed", re.IGNORECASE)


class _Session(NamedTuple):
    """What `Task.watching` needs of a session."""

    interrupt: Callable[[], None]
    query_progress: Callable[[], float] = lambda: 0


class SqlDatabase(Server):
    @contextmanager
    def connect(self, task: Task, read_only: bool = False) -> Iterator[sa.Connection]:
        """A session that is rolled back unless it is committed. Cancel stops its work, and failures are explained."""
        task.check()
        with self.explained(), self._open(read_only) as session:
            if self.system is System.TERADATA:  # it has no option for this
                setattr(session.connection.driver_connection, "autocommit", False)  # noqa: B010
            session.info["stop"] = self._stopper(session)
            if self.system is System.POSTGRESQL:
                with suppress(sa.exc.DBAPIError):  # older servers refuse it
                    session.exec_driver_sql(_END_WITH_CLIENT)
                    session.commit()
            session.rollback()
            if read_only and self.system in _READ_ONLY:
                session.exec_driver_sql(_READ_ONLY[self.system])
            with self.watching(session, task):
                yield session

    @contextmanager
    def watching(self, session: sa.Connection, task: Task, timeout: float = math.inf) -> Iterator[None]:
        """Stops the statements inside on Cancel, and after `timeout` seconds."""
        with task.watching(_Session(session.info["stop"]), timeout):
            yield

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns the errors of SQLAlchemy and of the driver into a `ServerError`."""
        driver_error = self._engine.dialect.loaded_dbapi.Error
        try:
            yield
        except (sa.exc.SQLAlchemyError, driver_error) as error:
            is_lost = isinstance(error, sa.exc.DBAPIError) and error.connection_invalidated
            opening = f"The connection to {self.name} was lost" if is_lost else f"{self.name} says"
            raise ServerError(f"{opening}: {self.message_of(error)}") from None

    def message_of(self, error: BaseException) -> str:
        """The database's own words, without the statement and the values that SQLAlchemy adds."""
        cause = getattr(error, "orig", None) or error
        has_number_first = len(cause.args) == 2 and isinstance(cause.args[0], int)
        return self.without_password(str(cause.args[1] if has_number_first else cause).strip())

    @property
    def dialect(self) -> sa.Dialect:
        """For quoting and types. Asking for it contacts nobody."""
        return self._engine.dialect

    def version(self, task: Task) -> str:
        with self.connect(task, read_only=True) as session:
            if self.system is System.DUCKDB:
                return f"DuckDB {session.exec_driver_sql('SELECT version()').scalar_one().lstrip('v')}"
            sa.inspect(session).get_table_names()  # SQLite opens any file, and complains only when it is read
            product = "MariaDB" if getattr(session.dialect, "is_mariadb", False) else self.system.short_label
            return f"{product} {'.'.join(map(str, session.dialect.server_version_info or ()))}".strip()

    def schemas(self, task: Task) -> list[str]:
        with self.connect(task, read_only=True) as session:
            names, default = schemas_in(session), session.dialect.default_schema_name or "main"
        shown = (name for name in names if name == default or not _OWN_SCHEMAS.fullmatch(name))
        return sorted(shown, key=lambda name: (name != default, name.lower()))

    def tables(self, schema: str, task: Task) -> list[ServerTable]:
        with self.connect(task, read_only=True) as session:
            found = [ServerTable(schema, *each) for each in tables_in(session, schema).items()]
        return sorted(found, key=lambda table: table.name.lower())

    def locate(self, table: ServerTable, task: Task) -> Located:
        with self.connect(task, read_only=True) as session:
            found, dialect = find_table(session, table.schema, table.name), session.dialect
        spell = dialect.denormalize_name if dialect.requires_name_normalize else str
        columns, key = (tuple(map(spell, names)) for names in (found.types, found.key))
        return Located(spelled(dialect, table_in(dialect, found.schema, found.name)), columns, key)

    @contextmanager
    def reading(
        self, source: Source, scratch: Path, task: Task, limit: int | None = None, since: Watermark | None = None
    ) -> Iterator[Rows]:
        with (
            self.connect(task, read_only=True) as session,
            reading(session, source, scratch, task, limit, since) as rows,
        ):
            if self.system is not System.DUCKDB:  # the rows are here, so the database need not wait for their reader
                session.close()
            yield rows

    def write(self, cursor: Cursor, query: str, destination: Destination, task: Task) -> Written:
        is_new_file = self.system.is_file and not self.connection.file(self._project).exists()
        if is_new_file and task.is_preview:  # opening it would make it
            return Written(cursor.execute(f"SELECT count(*) FROM ({query})").fetchall()[0][0], is_new=True)
        with self.connect(task) as session, writing(session, [TableWrite(cursor, query, destination)], task) as written:
            return written[0]

    @cached_property
    def _engine(self) -> sa.Engine:
        return self._make_engine(read_only=False)

    def _make_engine(self, read_only: bool) -> sa.Engine:
        if self.system.is_file:
            return self._file_engine(read_only)
        if variable := _DRIVER_VARIABLES.get(self.system):
            os.environ.setdefault(variable, "true")
        try:
            url = sa.make_url(self.connection.url).set(drivername=self.system.driver, password=self._password or None)
            options = {
                name: value for name, value in _DRIVER_OPTIONS.get(self.system, {}).items() if name not in url.query
            }
            return sa.create_engine(url, poolclass=sa.NullPool, connect_args=options, hide_parameters=True)
        except (sa.exc.NoSuchModuleError, ImportError):
            raise self.missing_driver() from None
        except Exception as error:  # BigQuery looks for its credentials here, and each driver has errors of its own
            advice = f"Its address should look like {self.system.example}."
            raise ServerError(f"{self.name} cannot be opened: {self.message_of(error)}. {advice}") from None

    def _file_engine(self, read_only: bool) -> sa.Engine:
        path = self.connection.file(self._project).resolve()
        if self.system is System.DUCKDB:
            check_place_for_duckdb(path)
            options = {"read_only": read_only, "config": dict(_DUCKDB_OPTIONS)}
            url = sa.URL.create("duckdb", database=str(path))
            return sa.create_engine(url, poolclass=sa.NullPool, connect_args=options, hide_parameters=True)
        address = f"{sqlite_address(path)}?mode={'ro' if read_only else 'rwc'}"
        engine = sa.create_engine(
            "sqlite://",
            creator=lambda: sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False),
            poolclass=sa.NullPool,
            hide_parameters=True,
        )
        # Left to itself, the driver begins no transaction for CREATE or DROP.
        sa.event.listen(engine, "begin", lambda session: session.exec_driver_sql("BEGIN"))
        return engine

    def _open(self, read_only: bool) -> sa.Connection:
        """Writing makes a file that is not there yet, and reading does not."""
        engine = self._engine
        if self.system.is_file:
            path = self.connection.file(self._project)
            if not (path.is_file() if read_only else path.parent.is_dir()):
                raise NotFound(f"The file of {self.name} is not there: {path}")
            if real_path(path) == self._project / "storage.duckdb":
                raise ServerError(f"{self.name} is this project's own Storage, whose tables need no connection.")
            engine = self._file_engine(read_only)
        try:
            return engine.connect()
        except Exception as error:  # each driver has errors of its own for this
            message = " ".join(self.message_of(error).split())
            if self.system.is_file or not _BAD_LOGIN.search(message):
                raise ServerError(f"Could not connect to {self.name}: {message}") from None
            variable = self.connection.password_variable
            problem = "refused the password" if self._password else "needs a password"
            raise PasswordRefused(
                f"{self.name} {problem}. Enter it in the connection's settings, or set {variable}. It says: {message}"
            ) from None

    def _stopper(self, session: sa.Connection) -> Callable[[], None]:
        """What stops the session's statement from another thread. BigQuery has nothing of the kind."""
        driver, queries = session.connection.driver_connection, _CANCEL_QUERIES.get(self.system)
        statement = queries[1].format(int(session.exec_driver_sql(queries[0]).scalar_one())) if queries else ""

        def stop() -> None:
            with suppress(TablemillError), self.explained():  # the session may have ended by itself
                if method := _CANCEL_METHODS.get(self.system):
                    getattr(driver, method)()
                elif statement:
                    with self._open(read_only=False) as second:
                        second.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql(statement)

        return stop


def sqlite_address(path: PurePath) -> str:
    """SQLite refuses a server in the place where `as_uri` puts that of a network drive. It takes one in the path."""
    return re.sub("^file://(?!/)", "file:////", path.as_uri())
