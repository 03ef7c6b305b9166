"""The private in-memory database in which a transformation's code runs."""

import math
import re
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from typing import Any

import duckdb

from tablemill.dialects.syntax import commands
from tablemill.dialects.syntax.statements import split_statements
from tablemill.dialects.syntax.tokens import tokenize
from tablemill.engine.staging.guard import refuse_other_types, refuse_unsafe
from tablemill.model.errors import SqlError, TimedOut
from tablemill.model.names import TableId, match_name
from tablemill.model.quoting import quote_name, quote_text
from tablemill.model.tables import Column
from tablemill.model.task import Task
from tablemill.sql.plan.statements import ANY, StatementPlan, Verb
from tablemill.storage.catalog import columns_of
from tablemill.storage.database import Database
from tablemill.storage.failures import explained
from tablemill.storage.layout import view_of

_numbers = count(1)
_WITH_DATA = re.compile(r"\bWITH\s+DATA\Z", re.IGNORECASE)


class Staging:
    """Use it inside `Database.holding`, from one thread at a time."""

    binds_only = False  # statements are only bound, so a script must not act on what it finds in rows

    def __init__(self, database: Database, task: Task | None = None, timeout: float = math.inf) -> None:
        self.define = database.define
        self._database, self._task, self._timeout = database, task or Task(), timeout
        self._open()

    def _open(self) -> None:
        self.cursor = self._database.cursor()
        self._name = f"_tablemill_staging_{next(_numbers)}"
        self._private = f"{self._name}._tablemill"
        self.result = f"{self._private}.result"  # the rows of the last bare query
        self._links: dict[str, str] = {}  # inputs that are still views of Storage, by lower-case name
        self._links_at_begin: dict[str, str] = {}
        self._fixed_tables: dict[str, bool] | None = None
        self._stand_ins: dict[str, tuple[str, int]] = {}  # links in place of tables: the relation, and its rows
        self._kept: list[tuple[str, ...]] = []
        self._buckets: set[str] = set()
        self._in_transaction = False  # one that the script opened
        self.cursor.execute(f"""
            ATTACH ':memory:' AS {self._name};
            CREATE SCHEMA {self._private};
            CREATE TABLE {self._private}.marker (written BOOLEAN);
            SET search_path = {quote_text(f"{self._name}.main")};
        """)

    def close(self) -> None:
        self.cursor.close()
        with self._database.cursor() as cursor:
            cursor.execute(f"DETACH {self._name}")

    def start_over(self) -> None:
        """Empties it. It gets a new cursor, so that no variable or setting is left."""
        self.close()
        self._open()

    def work_for(self, task: Task, timeout: float) -> None:
        """Starts the next piece of work of a staging that lasts, and drops the rows that were kept for the last."""
        self._task, self._timeout = task, timeout
        while self._kept:
            self.cursor.execute(f"DROP TABLE IF EXISTS {quote_name(*self._kept.pop())}")

    def stage_input_view(self, name: str, query: str) -> None:
        """Stages an input without copying it. It becomes a table when a statement first changes it."""
        with explained():
            self.cursor.execute(f"CREATE VIEW {quote_name(name)} AS {query}")
        self._links[name.lower()] = name

    def replace_by_view(self, table: str, columns: tuple[Column, ...], relation: str, rows: int) -> None:
        """Lets a relation stand in for a table with these columns, which may then only be read or dropped."""
        with explained():
            if columns_of(self.cursor, relation) != columns:  # a file may store a type as another
                raise SqlError(f"{relation} does not have the columns of {table}.")
            self.cursor.execute(f"DROP TABLE {quote_name(table)}")
        self.stage_input_view(table, f"FROM {relation}")
        self._stand_ins[table.lower()] = relation, rows

    def full_name(self, table: str) -> str:
        """By which another cursor can read a table that is not temporary."""
        return quote_name(self._name, "main", table)

    def expose(self, table_id: TableId) -> None:
        """Lets SQL read a Storage table by its full name."""
        bucket = f"{self._name}.{quote_name(table_id.bucket.id)}"
        self.cursor.execute(f"""
            CREATE SCHEMA IF NOT EXISTS {bucket};
            CREATE OR REPLACE VIEW {bucket}.{quote_name(table_id.name)} AS FROM {view_of(table_id)};
        """)
        self._buckets.add(table_id.bucket.id.lower())

    def execute(self, statement: StatementPlan) -> int | None:
        """Runs one untrusted statement of DuckDB SQL, and returns the number of rows if it is a query.

        The offset of a `SqlError` counts from the start of the statement.
        """
        for words in split_statements(statement.text):
            refuse_unsafe(words, statement)
        with explained(statement.text):
            refuse_other_types(statement.text, self.cursor)
        if "rowid" in statement.columns:  # a copy's rows get their real ids only when it is committed
            only_compares = statement.kind in (commands.Delete, commands.Update, commands.Merge)
            if self._in_transaction and not only_compares and self._links_at_begin.keys() & set(statement.reads):
                raise SqlError(
                    "Inside a transaction, the rowid of an input can be read only in the code with the BEGIN."
                )
            with self._guarded():
                self._prepare_inputs(statement)
        with self._guarded():
            self._prepare_inputs(statement)
            if not statement.is_query:
                self._run(statement)
                return None
            # A query runs to its last row. Keeping the rows in a table lets them spill to disk.
            self._run(statement, f"CREATE OR REPLACE TABLE {self.result} AS ")
            return int(self.cursor.execute(f"SELECT count(*) FROM {self.result}").fetchall()[0][0])

    def execute_own(self, sql: str) -> list[tuple[Any, ...]]:
        """Runs SQL that Tablemill wrote, such as a translation, which needs no inspection."""
        with self._guarded():
            return self.cursor.execute(sql).fetchall()

    def unlink(self, name: str, with_rows: bool) -> None:
        """Makes an input a table that `execute_own` can change."""
        if name.lower() in self._links:
            with self._guarded():
                self._copy_input(self._links.pop(name.lower()), with_rows)

    def drop(self, names: Collection[str]) -> None:
        """Removes the tables, views and inputs of these lower-case names, temporary or not."""
        for database, name, is_view in self._listing() if names else ():
            if name.lower() in names:
                self.cursor.execute(f"DROP {'VIEW' if is_view else 'TABLE'} {quote_name(database, 'main', name)}")
                self._links.pop(name.lower(), None)
                self._stand_ins.pop(name.lower(), None)

    def store_temporary(self, query: str, as_input: bool = False) -> tuple[str, ...]:
        """Holds the rows of a query under a name that no script uses, and returns its parts. An input is not copied."""
        path = (*self._private.split("."), f"kept_{next(_numbers)}")
        self.execute_own(f"CREATE {'VIEW' if as_input else 'TABLE'} {quote_name(*path)} AS {query}")
        self._kept += [] if as_input else [path]
        return path

    def check(self, started: float) -> None:
        """Applies Cancel and the timeout to a statement that is many queries, and began at `started`."""
        self._task.check()
        if time.monotonic() > started + self._timeout:
            raise TimedOut(f"The statement ran past the query timeout of {self._timeout:g} s.")

    def begin(self) -> None:
        if self._in_transaction:
            raise SqlError("A transaction is already open.")
        self._begin()
        self._in_transaction = True

    def end(self, commit: bool) -> None:
        if not self._in_transaction:
            raise SqlError("No transaction is open.")
        self._in_transaction = False
        with explained():
            self.cursor.execute("COMMIT" if commit else "ROLLBACK")
        if not commit:
            self._links = self._links_at_begin

    @property
    def in_transaction(self) -> bool:
        return self._in_transaction

    def tables(self) -> dict[str, bool]:
        """The names that SQL can use unqualified, and whether each is a view. An input that is not copied is one."""
        return self._fixed_tables or {name: is_view for _, name, is_view in self._listing()}

    @contextmanager
    def unchanging(self) -> Iterator[None]:
        """No table comes or goes inside, so they are listed only once. DuckDB goes through all of Storage's for it."""
        self._fixed_tables = self.tables()
        try:
            yield
        finally:
            self._fixed_tables = None

    def is_input(self, name: str) -> bool:
        return name.lower() in self._links

    def row_count(self, table: str | None) -> int | None:
        """None for a view, which would have to run, and for a name that is gone."""
        if table is None:
            return None
        if table.lower() in self._stand_ins:
            return self._stand_ins[table.lower()][1]
        tables = self.tables()
        if (name := match_name(table, tables)) is None or (tables[name] and not self.is_input(name)):
            return None
        return int(self.cursor.execute(f"SELECT system.main.count_star() FROM {quote_name(name)}").fetchall()[0][0])

    def materialize_output(self, name: str) -> str | None:
        """The relation to publish for an output, if it exists. A view is run here, under guard."""
        if name.lower() in self._stand_ins:
            return self._stand_ins[name.lower()][0]
        tables = self.tables()
        if (found := match_name(name, tables)) is None:
            return None
        return quote_name(*self.store_temporary(f"FROM {quote_name(found)}")) if tables[found] else quote_name(found)

    def _listing(self) -> list[tuple[str, str, bool]]:
        """Lists the tables and views. Temporary ones come last, since they hide others of the same name."""
        here = f"schema_name = 'main' AND database_name IN ('{self._name}', 'temp') AND NOT internal"
        return self.cursor.execute(f"""
            SELECT database_name, table_name, false FROM system.main.duckdb_tables() WHERE {here} UNION ALL
            SELECT database_name, view_name, true FROM system.main.duckdb_views() WHERE {here} ORDER BY 1
        """).fetchall()

    def _begin(self) -> None:
        # A transaction may write to one database only. Once it has written here, DuckDB itself protects Storage.
        self._links_at_begin = dict(self._links)
        self.cursor.execute(f"BEGIN; INSERT INTO {self._private}.marker VALUES (true)")

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        """Inside, only the staging can be written, and Cancel and the timeout apply. A failure rolls back."""
        try:
            with explained():
                if not self._in_transaction:
                    self._begin()
                with self._task.watching(self.cursor, self._timeout), explained():
                    yield
                if not self._in_transaction:
                    self.cursor.commit()
        except BaseException:
            self._in_transaction, self._links = False, self._links_at_begin
            with suppress(duckdb.TransactionException):  # a failed commit has rolled back already
                self.cursor.rollback()
            raise

    def _prepare_inputs(self, statement: StatementPlan) -> None:
        """Makes tables of the inputs for which a view will not do."""
        for write in statement.writes:
            qualifiers = {part.lower() for part in write.path[:-1]}
            if qualifiers & self._buckets or any(part.startswith(("in.", "out.")) for part in qualifiers):
                advice = "Write to a table with a plain name, and map it as an output."
                at = next((token.start for token in tokenize(statement.text) if token.name == write.path[0]), 0)
                raise SqlError(f"SQL cannot change Storage. {advice}", at)
            if qualifiers <= {"main"} and (name := self._links.pop(write.table.lower(), None)):
                self._copy_input(name, with_rows=write.verb not in (Verb.DROP, Verb.TRUNCATE))
        for key in list(self._links):
            if ANY in statement.written or ("rowid" in statement.columns and key in statement.reads):
                self._copy_input(self._links.pop(key), with_rows=True)

    def _copy_input(self, name: str, with_rows: bool) -> None:
        home, draft = f"{self._name}.main", f"copy_of_input_{self._name}"
        # A stand-in is about to be dropped, and what it reads may be gone already.
        source = "range(0)" if self._stand_ins.pop(name.lower(), None) else f"{home}.{quote_name(name)}"
        self.cursor.execute(f"""
            CREATE TABLE {home}.{draft} AS FROM {source} WHERE {with_rows};
            DROP VIEW {home}.{quote_name(name)};
            ALTER TABLE {home}.{draft} RENAME TO {quote_name(name)};
        """)

    def _run(self, statement: StatementPlan, prefix: str = "") -> None:
        try:
            with explained(prefix + statement.text):
                self.cursor.execute(prefix + statement.text).fetchall()
        except SqlError as error:
            error.offset = max(0, (error.offset or 0) - len(prefix))
            raise


def without_rows(statement: StatementPlan) -> str:
    """For a query or a CREATE TABLE ... AS: the text that gives its table the columns alone."""
    return _WITH_DATA.sub("", statement.text) + "\nWITH NO DATA"


def query_of(statement: StatementPlan) -> str:
    """The query of a CREATE TABLE ... AS."""
    start = next(token.end for token in tokenize(statement.text) if token.word == "AS")
    return _WITH_DATA.sub("", statement.text[start:])
