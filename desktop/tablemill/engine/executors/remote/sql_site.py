"""A job's session on a database that SQLAlchemy reaches. `systems` has what differs between them."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import sqlalchemy as sa

from tablemill.databases.reading import reading
from tablemill.databases.reflection import reflect, schemas_in, tables_in
from tablemill.databases.server import Server
from tablemill.databases.sql_database import SqlDatabase
from tablemill.databases.sql_text import limited, run
from tablemill.databases.writing import TableWrite, writing
from tablemill.dialects.server.statements import Use, begins_transaction, ends_transaction, table_names
from tablemill.dialects.syntax.statements import Statement
from tablemill.engine.executors.executor import JobContext
from tablemill.engine.executors.remote.site import Destination, Site, SiteColumn
from tablemill.model import transfers
from tablemill.model.connections import ServerError
from tablemill.model.errors import InvalidInput, SqlError, TimedOut
from tablemill.model.quoting import quote_name
from tablemill.model.tables import ColumnKind

Insertion = tuple[int, str]  # a text, and the offset in the code where it goes
_PATIENCE = 30  # seconds; the tidying up waits no longer for the statement of a lost session to end
_KINDS = {"STRING": ColumnKind.TEXT, "NUMBER": ColumnKind.DECIMAL, "DATETIME": ColumnKind.TIMESTAMP}
_LINE = re.compile(r"(?i)\bline (\d+)")
_MENTION = re.compile(r"""["'`](?:\w+\.)*(\w+)|: (?:\w+\.)*(\w+)$""")


class SqlSite(Site):
    server: SqlDatabase
    session: sa.Connection

    # Statements with the scratch schema in place of {}.
    create_scratch: Sequence[str] = ("CREATE SCHEMA {}",)
    enter_scratch: Sequence[str] = ()  # without any, each plain name of a table in it is given its schema
    drop_scratch: Sequence[str] = ("DROP SCHEMA IF EXISTS {} CASCADE",)
    needed_rights = "The account needs the right to create schemas."
    # The names that get the scratch schema in any case. A DROP would otherwise go on to the account's own schema.
    qualified: Sequence[Use] = (Use.DROP, Use.DROP_OTHER)
    has_read_only_views = True  # if they select from a subquery
    has_transactional_ddl = False
    has_hash_joins = True  # without them, an update by a key that has no index compares each row with each

    def __init__(self, server: Server, job: JobContext) -> None:
        super().__init__(server, job)
        self._temporary: set[str] = set()  # the script's tables that are in no schema
        self._has_scratch = False
        self._timeout: float = max(job.document.query_timeout, _PATIENCE)  # of the statements that Tablemill writes

    def open(self) -> None:
        self.session = self._resources.enter_context(self.server.connect(self._job.task))
        self.home = self._home()
        self._sweep()
        self._claim_scratch()
        try:
            self._has_scratch = True  # even if Cancel or a lost connection hides the answer
            self._create_scratch()
        except ServerError as error:
            self._has_scratch = self.session.invalidated
            raise ServerError(f"The scratch schema cannot be made. {error} {self.needed_rights}") from error
        self._execute_on(self.scratch, self.enter_scratch)

    def close(self) -> None:
        with suppress(ServerError):
            self._resources.close()
        if self._has_scratch:
            with self._tidying():
                self._drop(self.scratch)
                self._sweep()

    def put(self, name: str, query: str) -> None:
        cursor, task = self._job.staging.cursor, self._job.task
        write = TableWrite(cursor, query, transfers.Destination(sa.quoted_name(name, quote=True), self.scratch))
        with self.working(math.inf), task.watching(cursor), writing(self.session, [write], task) as (written,):
            for note in written.notes:
                self._job.recorder.log(f"{name}: {note}")

    def fetch(self, query: str, limit: int | None = None) -> str:
        return self._fetched(transfers.Source(query=query), limit)

    def fetch_table(self, table: str, limit: int | None = None) -> str:
        """A table's declared types say more than a query's cells."""
        if table in self._temporary:
            return super().fetch_table(table, limit)
        return self._fetched(transfers.Source(sa.quoted_name(table, quote=True), self.scratch), limit)

    def link(self, name: str, query: str, as_copy: bool) -> None:
        relation = self.relation(name, self.scratch)
        if as_copy or not self.has_read_only_views:
            self.execute(self.table_from(relation, query))
        else:
            self.execute(f"CREATE VIEW {relation} AS SELECT * FROM ({query}) q")

    def run(self, statement: Statement) -> int | None:
        if statement.word(0) == "USE" and statement.word(1) not in ("WAREHOUSE", "ROLE", "SECONDARY"):
            raise SqlError(
                "A script stays in its scratch schema. Name other tables with their schema.", statement.start
            )
        if begins_transaction(statement) or ends_transaction(statement):
            self._begin_or_end(statement)
            return None
        insertions = sorted(self._insertions(statement))
        text, timeout = _with(statement, insertions), self._job.document.query_timeout
        with self.server.explained(), self.server.watching(self.session, self._job.task, timeout):
            try:
                rows = self._send(text)
                if not self.in_transaction:
                    self.session.commit()
            except sa.exc.DBAPIError as error:
                if error.connection_invalidated:
                    raise
                message, position = self._explained(error)
                offset = (
                    _guessed_offset(statement, message)
                    if position is None
                    else _before(statement, insertions, position)
                )
                raise SqlError(message.replace(f"{self.scratch}.", ""), offset) from None
        for use, token in table_names(statement):
            name = self.dialect.stored_name(token.name or "", is_quoted=not token.word)
            if use in (Use.CREATE_TEMPORARY, Use.DROP):
                (self._temporary.discard if use is Use.DROP else self._temporary.add)(name)
        return rows

    def end_transaction(self) -> None:
        self.in_transaction = False
        if not self.session.invalidated:  # SQLAlchemy would then go on in a new session, outside the scratch schema
            with self.server.explained():
                self.session.rollback()

    def execute(self, sql: str) -> None:
        """Runs a statement that Tablemill wrote."""
        with self.working():
            run(self.session, sql)

    def rows(self, query: str) -> Sequence[Sequence[Any]]:
        with self.working():
            return run(self.session, query).all()

    def tables(self, schema: str | None = None) -> dict[str, bool]:
        return self._listed(schema or self.scratch) | dict.fromkeys(() if schema else self._temporary, False)

    def columns(self, relation: str) -> list[SiteColumn]:
        with self.working():
            result = run(self.session, f"SELECT * FROM {relation} WHERE 1 = 0")
            description = list(result.cursor.description or ())
            result.close()
        return [SiteColumn(each[0], self._kind_of(each[1]), (str(each[1]), each[4], each[5])) for each in description]

    def relation(self, table: str, schema: str | None = None) -> str:
        return super().relation(table, schema or self.schema_of_own(table))

    def limited(self, query: str, rows: int) -> str:
        return limited(self.session.dialect, "*", f"(\n{query}\n) q", rows)

    def schema_of_own(self, table: str) -> str | None:
        """For a table of the script's. A temporary one has none."""
        return None if table in self._temporary else self.scratch

    def key_of(self, table: str, schema: str) -> tuple[str, ...]:
        with self.working():
            found = reflect(self.session, schema, sa.quoted_name(table, quote=True))
        return tuple(map(self._as_stored, found.key)) if found else ()

    def publish(self, destinations: Sequence[Destination]) -> list[int]:
        from tablemill.engine.executors.remote.publishing import publish

        return publish(self, destinations)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Commits all that is executed inside, or nothing."""
        self.in_transaction = True
        try:
            yield
            self._job.task.check()
            self._commit_outputs()
        finally:
            with suppress(ServerError):  # what went wrong first matters more
                self.end_transaction()

    def drop_if_empty(self, relations: Sequence[str]) -> None:
        """One that has rows got them from a commit whose answer was lost."""
        with suppress(ServerError), self._tidying():
            for relation in relations:
                if not self.rows(self.limited(f"SELECT * FROM {relation}", 1)):
                    self.execute(f"DROP TABLE {relation}")

    def table_from(self, relation: str, query: str) -> str:
        return f"CREATE TABLE {relation} AS {query}"

    def add_key(self, destination: Destination, columns: Sequence[str]) -> None:
        relation = self.relation(destination.table, destination.schema)
        self.execute(f"ALTER TABLE {relation} ADD PRIMARY KEY ({', '.join(map(self.quoted, columns))})")

    def reshape(self, destination: Destination) -> None:
        """Gives an emptied table that an earlier run made the columns of its source, inside the transaction."""
        relations = (self.relation(destination.source), self.relation(destination.table, destination.schema))
        new, old = ({column.name.lower() for column in self.columns(relation)} for relation in relations)
        if new != old:  # Other types will do, if the values fit.
            raise InvalidInput(
                f"Its columns are no longer those of {destination.source}, and {self.server.name} could not take back "
                "a change to them. Drop the table on the server, or choose another name."
            )

    def check_destination(self, destination: Destination) -> None:
        """Refuses a table that cannot be written safely. It exists by now."""

    def changed_values(self, source: str, column: SiteColumn, target: str, place: SiteColumn) -> str | None:
        """A query for the values of a column that did not arrive as they were, if its place could change any."""
        if column.type == place.type or place.kind not in (ColumnKind.DECIMAL, ColumnKind.TIMESTAMP):
            return None
        name = self.quoted(place.name)
        stored = f"{name} + 0.0" if place.kind is ColumnKind.DECIMAL else name  # or both could become short floats
        both = f"SELECT {name} AS value_, 0 AS side_ FROM {source} UNION ALL SELECT {stored}, 1 FROM {target}"
        return f"SELECT value_ FROM ({both}) b WHERE value_ IS NOT NULL GROUP BY value_ HAVING max(side_) = 0"

    def _fetched(self, source: transfers.Source, limit: int | None) -> str:
        job = self._job
        is_stored = source.table and not self.tables()[source.table]  # so the time is all in the transfer
        with (
            self.working(math.inf if is_stored else None),
            reading(self.session, source, job.database.scratch, job.task, limit) as rows,
        ):
            for note in rows.notes:
                job.recorder.log(f"{source.table or 'The result'}: {note.text}")
            job.staging.cursor.register("server_rows", rows)
            try:
                return quote_name(*job.staging.store_temporary("FROM server_rows"))
            finally:
                job.staging.cursor.unregister("server_rows")

    def _commit_outputs(self) -> None:
        try:
            with self.server.explained():
                self.session.commit()
        except ServerError as error:
            if not self.session.invalidated:
                raise
            doubt = "It was asked to commit its outputs, so it has all of them or none. Storage is as it was."
            raise ServerError(f"{error} {doubt}") from error

    def _home(self) -> str:
        return self._as_stored(name) if (name := self.session.dialect.default_schema_name) else ""

    def _schemas(self) -> list[str]:
        with self.working():
            return [self._as_stored(name) for name in schemas_in(self.session)]

    def _listed(self, schema: str) -> dict[str, bool]:
        with self.working():
            return {self._as_stored(name): is_view for name, is_view in tables_in(self.session, schema).items()}

    def _as_stored(self, name: str) -> str:
        """SQLAlchemy spells a name that the server has folded to upper case in lower case."""
        dialect = self.session.dialect
        return str(dialect.denormalize_name(name)) if dialect.requires_name_normalize else name

    def _kind_of(self, type_code: object) -> ColumnKind:
        driver = self.session.dialect.loaded_dbapi
        kinds = (
            kind for name, kind in _KINDS.items() if type_code is not None and getattr(driver, name, None) == type_code
        )
        return next(kinds, ColumnKind.OTHER)

    def _create_scratch(self) -> None:
        self._execute_on(self.scratch, self.create_scratch)

    def _sweep(self) -> None:
        for name in self._abandoned(self._schemas()):
            with suppress(ServerError):  # it is another account's
                self._drop(name)

    def _drop(self, schema: str) -> None:
        self._execute_on(schema, self.drop_scratch)

    def _execute_on(self, schema: str, statements: Sequence[str]) -> None:
        for statement in statements:
            self.execute(statement.replace("{}", schema))

    @contextmanager
    def _tidying(self) -> Iterator[None]:
        """Inside, the work goes to a new session, since the job's may be lost or cancelled."""
        job, session, timeout = self._job, self.session, self._timeout
        self._job, self._timeout, self.in_transaction = job._replace(task=job.task.without_cancel()), _PATIENCE, False
        try:
            with self.server.connect(self._job.task) as self.session:
                yield
        except TimedOut:
            raise ServerError(f"{self.server.name} is still busy with it.") from None
        finally:
            self._job, self.session, self._timeout = job, session, timeout

    @contextmanager
    def working(self, timeout: float | None = None) -> Iterator[None]:
        """What is done inside is committed at once, unless a transaction is open."""
        with self.server.explained(), self.server.watching(self.session, self._job.task, timeout or self._timeout):
            try:
                yield
            except sa.exc.SQLAlchemyError:
                if not self.in_transaction:
                    self.end_transaction()
                raise
            if not self.in_transaction:
                self.session.commit()

    def _begin_or_end(self, statement: Statement) -> None:
        """The driver begins and ends transactions. Only a BEGIN with options is sent as it is."""
        begins, commits = begins_transaction(statement), statement.word(0) in ("COMMIT", "END")
        if begins == self.in_transaction and not commits:
            problem = "A transaction is already open." if begins else "No transaction is open."
            raise SqlError(problem, statement.start)
        self.in_transaction = begins
        try:
            if commits:
                with self.server.explained():
                    self.session.commit()
            elif not begins:
                self.end_transaction()
            elif len(statement.tokens) > 2 and not self.server.system.is_file:
                self.execute(statement.text)
        except ServerError as error:
            raise SqlError(str(error), statement.start) from error

    def _insertions(self, statement: Statement) -> Iterator[Insertion]:
        named, temporary = table_names(statement), set(map(str.lower, self._temporary))
        present = set() if self.enter_scratch else set(map(str.lower, self.tables()))
        for each in named:
            is_in_scratch = each.use is Use.CREATE or (each.use in (Use.READ, Use.CHANGE) and each.key in present)
            if (each.use in self.qualified or (is_in_scratch and not self.enter_scratch)) and each.key not in temporary:
                yield each.token.start, f"{self.scratch}."

    def _send(self, text: str) -> int | None:
        """The rows of a bare query are only counted."""
        with run(self.session, text, stream_results=True) as result:
            if result.returns_rows:
                return sum(map(len, result.partitions(10_000)))
            return result.rowcount if result.rowcount > 0 else None

    def _explained(self, error: sa.exc.DBAPIError) -> tuple[str, int | None]:
        """The server's words, and the offset in the text that was sent, if it gives one."""
        return self.server.message_of(error), None


def _with(statement: Statement, insertions: list[Insertion]) -> str:
    text = statement.text
    for offset, inserted in reversed(insertions):
        text = text[: offset - statement.start] + inserted + text[offset - statement.start :]
    return text


def _before(statement: Statement, insertions: list[Insertion], position: int) -> int:
    """The offset in the code of a position in the text that was sent."""
    offset = statement.start + position
    for at, inserted in insertions:
        offset = offset if offset < at else max(at, offset - len(inserted))
    return offset


def _guessed_offset(statement: Statement, message: str) -> int:
    """The first word that the message quotes, on the line that it names."""
    line = int(found[1]) if (found := _LINE.search(message)) else 1
    start = statement.start + sum(len(text) + 1 for text in statement.text.split("\n")[: line - 1])
    tokens = [token for token in statement.tokens if token.start >= start] or [statement.tokens[-1]]
    for mention in (match[1] or match[2] for match in _MENTION.finditer(message.partition("\n")[0])):
        if token := next((each for each in tokens if (each.name or each.text).lower() == mention.lower()), None):
            return token.start
    return tokens[0].start
