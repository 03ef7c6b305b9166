"""A Spark cluster as a connection."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import UUID, uuid4

from tablemill.databases.server import Located, Server
from tablemill.model.connections import ServerTable
from tablemill.model.task import Task
from tablemill.model.transfers import Destination, Source, Watermark, Written
from tablemill.storage.database import Cursor

if TYPE_CHECKING:
    from tablemill.databases.spark.session import Session
    from tablemill.databases.spool import Rows


class SparkCluster(Server):
    @contextmanager
    def connect(self, task: Task) -> Iterator["Session"]:
        """A session of its own. Cancel stops its work on the cluster, and failures are explained."""
        with closing(self.open_session(task)) as session:
            yield session

    def open_session(self, task: Task, id: UUID | None = None) -> "Session":
        """With the id of a session that is open on the cluster, it joins that one."""
        try:
            from tablemill.databases.spark.session import Session
        except ImportError:
            raise self.missing_driver() from None
        return Session(self.connection, self._password, task, id or uuid4())

    def version(self, task: Task) -> str:
        with self.connect(task) as session, session.working():
            return f"Spark {session.spark.version}"

    def schemas(self, task: Task) -> list[str]:
        with self.connect(task) as session:
            return sorted(session.schemas(), key=lambda name: (name != session.default_schema, name.lower()))

    def tables(self, schema: str, task: Task) -> list[ServerTable]:
        with self.connect(task) as session:
            return sorted((each for each in session.tables(schema) if each.schema), key=lambda each: each.name)

    def locate(self, table: ServerTable, task: Task) -> Located:
        with self.connect(task) as session:
            from tablemill.databases.spark.transfers import relation_of

            return Located(relation := relation_of(session, table.schema, table.name), tuple(session.fields(relation)))

    @contextmanager
    def reading(
        self, source: Source, scratch: Path, task: Task, limit: int | None = None, since: Watermark | None = None
    ) -> Iterator["Rows"]:
        with self.connect(task) as session:
            from tablemill.databases.spark.transfers import reading

            with reading(session, source, scratch, limit, since) as rows:
                yield rows

    def write(self, cursor: Cursor, query: str, destination: Destination, task: Task) -> Written:
        with self.connect(task) as session:
            from tablemill.databases.spark.transfers import write

            return write(session, cursor, query, destination)
