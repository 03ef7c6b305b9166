"""What differs between the databases where a job can run."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from tablemill.databases.reading import MYSQL_TYPES
from tablemill.databases.sql_text import run
from tablemill.dialects.server.statements import Use, is_block, is_query, table_names
from tablemill.dialects.syntax.statements import Statement
from tablemill.engine.executors.remote.site import SCRATCH_NAME, Destination, Site, SiteColumn
from tablemill.engine.executors.remote.sql_site import Insertion, SqlSite
from tablemill.model.connections import System
from tablemill.model.errors import InvalidInput, SqlError
from tablemill.model.tables import Column, ColumnKind

_ONLY_COUNTING = "EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) "  # PostgreSQL works out every value, and sends none
_TEMPORARY_TABLES = """SELECT relname, relkind = 'v' FROM pg_class
    WHERE relnamespace = pg_my_temp_schema() AND relkind IN ('r', 'p', 'v')"""


class _LockingSite(SqlSite):
    """A job holds a lock on the server that ends with its session, so a job from any computer can tell that it died."""

    take_lock: str  # a query that says whether it got the lock named {}

    def _claim_scratch(self) -> None:
        self.rows(self.take_lock.format(self.scratch))

    def _abandoned(self, schemas: Iterable[str]) -> list[str]:
        return [
            name for name in schemas if SCRATCH_NAME.fullmatch(name) and self.rows(self.take_lock.format(name))[0][0]
        ]


class PostgreSql(_LockingSite):
    take_lock = "SELECT pg_try_advisory_lock(hashtextextended('{}', 0))"
    enter_scratch = (
        "SELECT set_config('search_path', concat_ws(', ', '{}', nullif(current_setting('search_path'), '')), false)",
        "SET standard_conforming_strings = on",
    )
    needed_rights = "The account needs this: GRANT CREATE ON DATABASE … TO …"
    has_transactional_ddl = True

    def put(self, name: str, query: str) -> None:
        super().put(name, query)
        self.execute(f"ANALYZE {self.relation(name)}")

    def run(self, statement: Statement) -> int | None:
        if statement.word(0) == "COPY" and any(token.word in ("STDIN", "STDOUT") for token in statement.tokens):
            raise SqlError("A script has no STDIN or STDOUT. Map the table as an input or an output.", statement.start)
        if statement.word(0) == "DO":  # its body is not looked into, so there a plain name must not lead outside
            [(path,)] = self.rows("SHOW search_path")
            self.execute(f"SET search_path = {self.scratch}")
            super().run(statement)
            self.rows(f"SELECT set_config('search_path', {self.dialect.text_literal(path)}, false)")
            return None
        rows = super().run(statement)
        if statement.word(0) in ("SET", "RESET") and {"SEARCH_PATH", "SCHEMA", "ALL"} & set(
            map(statement.word, (1, 2))
        ):
            self._execute_on(self.scratch, self.enter_scratch)  # which stays first in the script's own path
        for each in table_names(statement) if rows else ():  # the planner knows nothing yet of a new table
            if each.use is Use.CREATE:
                self.execute(f"ANALYZE {each.token.text}")
        return rows

    def reshape(self, destination: Destination) -> None:
        target = self.relation(destination.table, destination.schema)
        old, new = self._types(target), self._types(self.relation(destination.source))
        changes = [f"DROP COLUMN {name}" for name in old if name not in new]
        changes += [f"ADD COLUMN {name} {type}" for name, type in new.items() if name not in old]
        changes += [
            f"ALTER COLUMN {name} TYPE {type} USING NULL" for name, type in new.items() if old.get(name, type) != type
        ]
        if changes:
            self.execute(f"ALTER TABLE {target} {', '.join(changes)}")
        self.check_destination(destination)

    def check_destination(self, destination: Destination) -> None:
        relation = self.relation(destination.table, destination.schema)
        table = f"{self.dialect.text_literal(relation)}::regclass"
        for (column,) in self.rows(
            f"""SELECT attname FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
                WHERE attrelid = {table} AND typnamespace = '{self.scratch}'::regnamespace"""
        ):
            raise InvalidInput(f'The type of "{column}" is removed with the scratch schema. Cast it to a lasting one.')

    def changed_values(self, source: str, column: SiteColumn, target: str, place: SiteColumn) -> str | None:
        """Money and arrays of numbers round too, and the driver does not count them as numbers."""
        name = self.quoted(place.name)
        type = self._types(target)[name] if place.kind is ColumnKind.OTHER else ""
        if not re.fullmatch(r"money|(numeric.*|smallint|integer|bigint)\[\]", type):
            return super().changed_values(source, column, target, place)
        exact = f"{name}::numeric" + "[]" * (type != "money")
        return f"SELECT {exact} FROM {source} EXCEPT SELECT {exact} FROM {target}"

    def _types(self, relation: str) -> dict[str, str]:
        rows = self.rows(f"""
            SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
            WHERE attrelid = {self.dialect.text_literal(relation)}::regclass AND attnum > 0 AND NOT attisdropped
            ORDER BY attnum
        """)
        return {self.quoted(name): type for name, type in rows}

    def _listed(self, schema: str) -> dict[str, bool]:
        """A temporary table counts as one of the scratch schema, however it was made."""
        temporary = self.rows(_TEMPORARY_TABLES) if schema == self.scratch else ()
        return super()._listed(schema) | {name: bool(is_view) for name, is_view in temporary}

    def _insertions(self, statement: Statement) -> Iterator[Insertion]:
        yield from super()._insertions(statement)
        if is_query(statement):
            yield statement.start, _ONLY_COUNTING

    def _send(self, text: str) -> int | None:
        driver: Any = self.session.connection.driver_connection
        if not self.in_transaction:  # VACUUM and some procedures cannot run in one
            driver.autocommit = True
        try:
            result = run(self.session, text)
        finally:
            if not (self.in_transaction or driver.closed):
                driver.autocommit = False
        if text.startswith(_ONLY_COUNTING):
            return int(result.scalar_one()[0]["Plan"]["Actual Rows"])
        return result.rowcount if result.rowcount >= 0 else None

    def _explained(self, error: sa.exc.DBAPIError) -> tuple[str, int | None]:
        facts = getattr(error.orig, "diag", None)
        if not (facts and facts.message_primary):
            return super()._explained(error)
        message = "\n".join(filter(None, [facts.message_primary, facts.message_detail, facts.message_hint]))
        position = int(facts.statement_position) - 1 if facts.statement_position else None
        return self.server.without_password(message), position


class MySql(_LockingSite):
    take_lock = "SELECT GET_LOCK('{}', 0)"
    enter_scratch = ("USE {}", "SET sql_mode = REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', '')")
    drop_scratch = ("DROP DATABASE IF EXISTS {}",)
    needed_rights = "The account needs this: GRANT ALL ON `tablemill\\_%`.* TO …"
    qualified = ()  # a plain name is looked for nowhere else
    has_hash_joins = False

    def run(self, statement: Statement) -> int | None:
        """MySQL has no search path, so a table of the account's own database is linked when a statement reads it."""
        wanted = {each.token.name for each in table_names(statement) if each.use is Use.READ}
        for name in self.borrowed & {each.token.name for each in table_names(statement) if each.use is not Use.READ}:
            self.execute(f"DROP VIEW {self.quoted(name)}")
            self.borrowed.remove(name)
        if self.home and (absent := wanted - self.tables().keys()):
            for name in self.tables(self.home).keys() & absent:
                self.link(name, f"SELECT * FROM {self.relation(name, self.home)}", as_copy=False)
                self.borrowed.add(name)
        return super().run(statement)

    def publish(self, destinations: Sequence[Destination]) -> list[int]:
        self.execute("SET sql_mode = CONCAT_WS(',', NULLIF(@@sql_mode, ''), 'STRICT_ALL_TABLES')")  # cut nothing off
        return super().publish(destinations)

    def as_text(self, value: str) -> str:
        return f"CAST(CONVERT({value} USING utf8mb4) AS BINARY)"  # a collation would take a for A

    def as_key(self, value: str) -> str:
        return f"UNHEX(SHA2({self.as_text(value)}, 256))"  # long text cannot be looked up, and sorts by its start only

    def add_key(self, destination: Destination, columns: Sequence[str]) -> None:
        """A key cannot have a column of unlimited text."""
        relation = self.relation(destination.table, destination.schema)
        for name, type, collation, *_ in self.rows(f"SHOW FULL COLUMNS FROM {relation}"):
            if name in columns and type.endswith("text"):
                length = min(255, 700 // len(columns))
                self.execute(f"ALTER TABLE {relation} MODIFY {self.quoted(name)} VARCHAR({length}) COLLATE {collation}")
        super().add_key(destination, columns)

    def _create_scratch(self) -> None:
        [(collation,)] = self.rows("SELECT @@collation_database")  # its tables are joined with those of that one
        self.execute(f"CREATE DATABASE {self.scratch} COLLATE {collation}")

    def _kind_of(self, type_code: object) -> ColumnKind:
        """The driver's own groups of types leave out DECIMAL, SMALLINT, DATE and TIME."""
        return _kind_like(MYSQL_TYPES[type_code][0]) if type_code in MYSQL_TYPES else super()._kind_of(type_code)


class _FileSite(SqlSite):
    has_transactional_ddl = True

    def reshape(self, destination: Destination) -> None:
        """A file has no grants to keep."""
        target = self.relation(destination.table, destination.schema)
        self.execute(f"DROP TABLE {target}")
        self.execute(self.table_from(target, f"SELECT * FROM {self.relation(destination.source)} WHERE 1 = 0"))
        if key := destination.mapping.primary_key:
            self.add_key(destination, key)

    def _home(self) -> str:
        return "main"


class Sqlite(_FileSite):
    """Its scratch schema is the session's own `temp`, which ends with the session and never touches the file."""

    qualified = (Use.CREATE, Use.DROP, Use.DROP_OTHER)
    has_hash_joins = False

    def open(self) -> None:
        self.scratch = "temp"
        self.session = self._resources.enter_context(self.server.connect(self._job.task))
        self.home = self._home()

    def is_among(self, value: str, texts: str) -> str:
        """A column of numbers reads the texts as numbers, so that 2 finds 2.0."""
        return f"({super().is_among(value, texts)} OR {value} COLLATE BINARY IN ({texts}))"

    def changed_values(self, source: str, column: SiteColumn, target: str, place: SiteColumn) -> str:
        """Any column takes any value, but most make a number of a text that looks like one, such as 007."""
        name = self.quoted(place.name)
        texts = f"SELECT {name} COLLATE BINARY FROM {source} WHERE typeof({name}) = 'text'"
        return f"{texts} EXCEPT SELECT {self.as_text(name)} FROM {target}"

    def add_key(self, destination: Destination, columns: Sequence[str]) -> None:
        index, names = (
            self.relation(f"{destination.table}_key", destination.schema),
            ", ".join(map(self.quoted, columns)),
        )
        self.execute(f"CREATE UNIQUE INDEX {index} ON {self.quoted(destination.table)} ({names})")

    def _insertions(self, statement: Statement) -> Iterator[Insertion]:
        return ((each.token.start, "temp.") for each in table_names(statement) if each.use in self.qualified)

    def _schemas(self) -> list[str]:
        return ["main"]


class DuckDb(_FileSite):
    enter_scratch = ("SET search_path = '{},main'",)

    def changed_values(self, source: str, column: SiteColumn, target: str, place: SiteColumn) -> str | None:
        """Beside a FLOAT, DuckDB would make one of a decimal too."""
        name = self.quoted(place.name)
        if place.type == ("FLOAT", None, None):
            target = f"(SELECT {name}::DOUBLE AS {name} FROM {target})"
        return super().changed_values(source, column, target, place)

    def _kind_of(self, type_code: object) -> ColumnKind:
        return _kind_like(str(type_code))

    def _send(self, text: str) -> int | None:
        """DuckDB answers every statement with rows."""
        rows = super()._send(text)
        return rows if re.match(r"(?i)\(|SELECT|WITH|FROM|VALUES|PIVOT|UNPIVOT", text) else None

    def _explained(self, error: sa.exc.DBAPIError) -> tuple[str, int | None]:
        message, _, place = self.server.message_of(error).partition("\n\nLINE ")
        return message + (f" (line {place.partition(':')[0]} of the statement)" if place else ""), None


class Snowflake(SqlSite):
    create_scratch = ("CREATE TRANSIENT SCHEMA {}",)
    enter_scratch = ("USE SCHEMA {}",)


class Redshift(SqlSite):
    enter_scratch = ("SET search_path = {}, '$user', public",)
    has_transactional_ddl = True

    def as_text(self, value: str) -> str:
        return f"CAST({value} AS VARCHAR(MAX))"


class BigQuery(SqlSite):
    create_scratch = ("CREATE SCHEMA {} OPTIONS (default_table_expiration_days = 8)",)

    def open(self) -> None:
        if self._job.document.server_outputs:
            raise InvalidInput(
                "BigQuery's driver has no transactions, so outputs there could not be published together. Map them "
                "to Storage, or write them in the SQL with CREATE OR REPLACE TABLE dataset.name."
            )
        super().open()

    def as_text(self, value: str) -> str:
        return f"CAST({value} AS STRING)"

    def _home(self) -> str:
        return getattr(self.session.dialect, "dataset_id", None) or ""

    def _listed(self, schema: str) -> dict[str, bool]:
        """Its dialect puts the dataset before each name, unless the address has one."""
        return {name.removeprefix(f"{schema}."): is_view for name, is_view in super()._listed(schema).items()}


class SqlServer(SqlSite):
    drop_scratch = ("DROP SCHEMA {}",)
    has_read_only_views = False
    has_transactional_ddl = True

    def table_from(self, relation: str, query: str) -> str:
        return f"SELECT * INTO {relation} FROM ({query}) q"

    def as_text(self, value: str) -> str:
        return f"CAST({value} AS NVARCHAR(MAX)) COLLATE Latin1_General_BIN2"

    def _drop(self, schema: str) -> None:
        """There is no CASCADE."""
        for name, is_view in self._listed(schema).items():
            self.execute(f"DROP {'VIEW' if is_view else 'TABLE'} {self.relation(name, schema)}")
        super()._drop(schema)


class Oracle(SqlSite):
    create_scratch = ("CREATE USER {} NO AUTHENTICATION", "GRANT UNLIMITED TABLESPACE TO {}")
    enter_scratch = ("ALTER SESSION SET CURRENT_SCHEMA = {}",)
    drop_scratch = ("DROP USER {} CASCADE",)
    needed_rights = "In Oracle a schema is a user, so the account needs the rights to create users, and tables in them."
    has_read_only_views = False

    def as_text(self, value: str) -> str:
        return f"TO_CHAR({value})"

    def _insertions(self, statement: Statement) -> Iterator[Insertion]:
        yield from super()._insertions(statement)
        if is_block(statement, self.dialect.language):
            yield statement.tokens[-1].end, ";"


class Exasol(SqlSite):
    enter_scratch = ("OPEN SCHEMA {}",)
    has_transactional_ddl = True

    def as_text(self, value: str) -> str:
        return f"CAST({value} AS VARCHAR(2000000))"


class Teradata(SqlSite):
    create_scratch = ("CREATE DATABASE {} AS PERMANENT = 1000000000 BYTES",)
    enter_scratch = ("DATABASE {}",)
    drop_scratch = ("DELETE DATABASE {} ALL", "DROP DATABASE {}")
    needed_rights = "The account needs the right to create a database, and 1 GB of permanent space for it."
    has_read_only_views = False

    def table_from(self, relation: str, query: str) -> str:
        return f"CREATE MULTISET TABLE {relation} AS ({query}) WITH DATA"

    def as_text(self, value: str) -> str:
        return f"CAST({value} AS VARCHAR(32000) CHARACTER SET UNICODE CASESPECIFIC)"


def _kind_like(duckdb_type: str) -> ColumnKind:
    kind = Column("", duckdb_type).kind
    if kind in (ColumnKind.DATE, ColumnKind.TIME, ColumnKind.TIMESTAMP):
        return ColumnKind.TIMESTAMP
    return ColumnKind.DECIMAL if kind.is_number else kind if kind is ColumnKind.TEXT else ColumnKind.OTHER


SITES: dict[System, type[Site]] = {
    System.POSTGRESQL: PostgreSql,
    System.MYSQL: MySql,
    System.SQLITE: Sqlite,
    System.DUCKDB: DuckDb,
    System.SNOWFLAKE: Snowflake,
    System.REDSHIFT: Redshift,
    System.BIGQUERY: BigQuery,
    System.MSSQL: SqlServer,
    System.ORACLE: Oracle,
    System.EXASOL: Exasol,
    System.TERADATA: Teradata,
}
