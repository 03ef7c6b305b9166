"""A job's session on a Spark cluster, and its scratch schema there."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b
from itertools import accumulate
from typing import Any
from uuid import UUID

from tablemill.databases.server import Server
from tablemill.databases.spark.cluster import SparkCluster
from tablemill.databases.spark.loading import TableLoad, swap_in, tidy
from tablemill.databases.spark.rows import duckdb_type, receive, send
from tablemill.databases.spark.session import Session
from tablemill.dialects.server.statements import Use, table_names
from tablemill.dialects.syntax.statements import Statement
from tablemill.engine.executors.executor import JobContext
from tablemill.engine.executors.remote.checks import enforce_checks
from tablemill.engine.executors.remote.selection import deleted_rows
from tablemill.engine.executors.remote.site import Destination, Site, SiteColumn
from tablemill.model.connections import ServerError
from tablemill.model.errors import InvalidInput, NotFound, SqlError
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column, ColumnKind
from tablemill.model.task import Task
from tablemill.project.disk import temporary_folder

# Spark reads a table's files largest first, which would undo the ORDER BY that made it.
_AS_WRITTEN = " ORDER BY _metadata.file_name, _metadata.file_block_start, monotonically_increasing_id()"
_OUTPUT_SCHEMAS = "tablemill.outputs"  # a property of the scratch schema, for whoever tidies up after a crash
_KINDS = {ColumnKind.TEXT: ColumnKind.TEXT} | dict.fromkeys(
    (ColumnKind.DATE, ColumnKind.TIMESTAMP), ColumnKind.TIMESTAMP
)
_KINDS |= {kind: ColumnKind.DECIMAL for kind in ColumnKind if kind.is_number}


class SparkSite(Site):
    server: SparkCluster
    session: Session

    def __init__(self, server: Server, job: JobContext) -> None:
        super().__init__(server, job)
        self._is_claimed = False
        self._temporary = frozenset[str]()  # the script's temporary views, when the tables were last listed
        self._sorted: set[str] = set()  # the tables that were made with an ORDER BY, in lower case

    def open(self) -> None:
        self.session = self._resources.enter_context(closing(self._session_of(self.scratch, self._job.task)))
        self.session.timeout, self.home = self._job.document.query_timeout, self.session.default_schema
        for name in self._abandoned(self._schemas()):
            with suppress(ServerError):  # its session has ended by itself
                self._session_of(name, self._job.task).close()  # which stops what the dead job had started
            with suppress(ServerError):  # it is another account's
                self._remove(self.session, name)
        self._claim_scratch()
        self._is_claimed = True
        try:
            self.session.rows(f"CREATE SCHEMA {self.scratch}")
        except ServerError as error:
            advice = "The account needs the right to create schemas."
            raise ServerError(f"The scratch schema cannot be made. {error} {advice}") from error
        self.session.rows(f"USE {self.scratch}")

    def close(self) -> None:
        """The job's own session may be lost, and a script may have left it in any state."""
        self._resources.close()
        if self._is_claimed:
            with self.server.connect(self._job.task.without_cancel()) as session:
                if self.scratch in session.schemas():
                    self._remove(session, self.scratch)

    def put(self, name: str, query: str) -> None:
        for note in send(self.session, self._job.staging.cursor, query, self.relation(name)):
            self._job.recorder.log(note)

    def link(self, name: str, query: str, as_copy: bool) -> None:
        self.session.rows(f"CREATE {'TABLE' if as_copy else 'VIEW'} {self.relation(name)} AS {query}")

    def run(self, statement: Statement) -> None:
        try:
            self.session.run(statement.text)
        except SqlError as error:
            raise SqlError(self.without_scratch(str(error)), statement.start + (error.offset or 0)) from None
        written = {each.use: each.key for each in table_names(statement) if each.use is not Use.READ}
        is_sorted = _makes_sorted_table(statement) or written.get(Use.CHANGE) in self._sorted
        self._sorted -= set(written.values())
        self._sorted |= {key for use, key in written.items() if is_sorted and use in (Use.CREATE, Use.RENAME_TO)}

    def without_scratch(self, message: str) -> str:
        return re.sub(rf"(`?\w+`?\.)?`?{self.scratch}`?\.", "", message)

    def rows(self, query: str) -> Sequence[Sequence[Any]]:
        return self.session.rows(query)

    def tables(self, schema: str | None = None) -> dict[str, bool]:
        listed = self.session.tables(schema or self.scratch)
        self._temporary = frozenset(table.name for table in listed if not table.schema)
        return {table.name: table.is_view for table in listed if table.schema or not schema}

    def columns(self, relation: str) -> list[SiteColumn]:
        return [SiteColumn(c.name, _KINDS.get(c.kind, ColumnKind.OTHER), c.type) for c in self.typed_columns(relation)]

    def typed_columns(self, relation: str) -> tuple[Column, ...]:
        """With the types that they would have in Storage."""
        return tuple(Column(name, duckdb_type(type)) for name, type in self.session.fields(relation).items())

    def fetch(self, query: str, limit: int | None = None) -> str:
        job, session = self._job, self.session
        with temporary_folder(job.database.scratch) as folder:
            with session.working():
                is_sorted = any(query == f"SELECT * FROM {self.relation(name)}" for name in self._sorted)
                frame = session.spark.sql(query + _AS_WRITTEN * is_sorted)
                rows = receive(session, frame.limit(limit) if limit else frame, folder / "rows", "from Spark")
            for note in rows.notes:
                job.recorder.log(note.text)
            job.staging.cursor.register(self.scratch, rows)
            try:
                return quote_name(*job.staging.store_temporary(f"FROM {self.scratch}"))
            finally:
                job.staging.cursor.unregister(self.scratch)

    def publish(self, destinations: Sequence[Destination]) -> list[int]:
        session, loads, schemas = self.session, {}, sorted({each.schema for each in destinations})
        session.rows(f"ALTER SCHEMA {self.scratch} SET PROPERTIES ('{_OUTPUT_SCHEMAS}' = '{' '.join(schemas)}')")
        try:
            for each in destinations:
                with self._naming(each):
                    source = self.relation(each.source)
                    loads[each] = load = TableLoad(session, self.scratch, each.schema, each.table, each.exists, source)
                    load.prepare(each.mapping.primary_key, self._kept(each, load.target), may_reshape=each.is_own)
            enforce_checks(self, {each: load.new for each, load in loads.items()})
            counts = [session.count(load.new) for load in loads.values()]
            swap_in(session, list(loads.values()))
        finally:
            with suppress(ServerError):  # `close` tries again, and so does the next job
                tidy(session, self.scratch, schemas)
        return counts

    def relation(self, table: str, schema: str | None = None) -> str:
        return super().relation(table, schema or (None if table in self._temporary else self.scratch))

    def as_text(self, value: str) -> str:
        return f"CAST({value} AS STRING)"

    def _schemas(self) -> list[str]:
        return self.session.schemas()

    def _session_of(self, scratch: str, task: Task) -> Session:
        """Its id follows from the schema's name and this project, so that the next job finds that of a dead one."""
        digest = blake2b(f"{self._locks} {scratch}".encode(), digest_size=16).digest()
        return self.server.open_session(task, UUID(bytes=digest, version=4))

    def _kept(self, destination: Destination, target: str) -> str | None:
        if not (destination.exists and destination.mapping.incremental):
            return None
        return f"NOT ({deleted_rows(self, destination.mapping, target) or 'FALSE'})"

    @contextmanager
    def _naming(self, destination: Destination) -> Iterator[None]:
        try:
            yield
        except (InvalidInput, NotFound, ServerError) as error:
            raise InvalidInput(f"{destination} on {self.server.name} cannot be loaded. {error}") from error

    @staticmethod
    def _remove(session: Session, scratch: str) -> None:
        found = re.search(rf"{_OUTPUT_SCHEMAS},([^)]*)", str(session.rows(f"DESCRIBE SCHEMA EXTENDED {scratch}")))
        tidy(session, scratch, found[1].split() if found else [])
        session.rows(f"DROP SCHEMA {scratch} CASCADE")


def _makes_sorted_table(statement: Statement) -> bool:
    depths = accumulate((token.word == "(") - (token.word == ")") for token in statement.tokens)
    outer = [token.word for token, depth in zip(statement.tokens, depths, strict=True) if not depth]
    return outer[:2] == ["CREATE", "TABLE"] and "ORDER" in outer
