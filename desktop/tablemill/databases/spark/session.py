"""One session on a cluster: running SQL there, stopping it, and saying why it failed."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any
from uuid import UUID

from pyspark.errors import PySparkException
from pyspark.sql.connect.session import SparkSession

from tablemill.databases.spark.client import SETTINGS, Address, connect, message_of
from tablemill.dialects import dialect_of
from tablemill.model.connections import Connection, PasswordRefused, ServerError, ServerTable, System, hide_password
from tablemill.model.errors import SqlError, TimedOut
from tablemill.model.languages import Language
from tablemill.model.task import Task

_CONNECT_SECONDS = 60  # a cluster takes its time over the first session after its start
_NO_TLS = "it does not use TLS. Without that, a token is sent only to an address with the name localhost."
_LOST_SESSION = "INVALID_HANDLE"


def quoted(*names: str) -> str:
    """A name, or a table's with its schema."""
    return ".".join(dialect_of(Language.SPARK).quoted(name, always=True) for name in names if name)


literal = dialect_of(Language.SPARK).text_literal


class Session:
    def __init__(self, connection: Connection, token: str, task: Task, id: UUID) -> None:
        self._connection, self.task, self._percent = connection, task, 0.0
        self.address = Address(connection.url, token, str(id))
        self.timeout = math.inf  # seconds for each piece of work
        self._is_reached = self._is_lost = False
        try:
            self.spark: SparkSession = connect(self.address)
        except (PySparkException, ValueError):
            raise ServerError(f"The address of {connection.name} should look like {System.SPARK.example}.") from None
        try:
            self._greet()
        except BaseException:
            self._is_lost = True
            self.close()
            raise

    def close(self) -> None:
        self.spark.release_session_on_close = not self._is_lost
        self.spark.stop()

    @cached_property
    def default_schema(self) -> str:
        """The one that the account starts in. Ask for it before another is chosen."""
        with self.working():
            return str(self.spark.catalog.currentDatabase())

    @contextmanager
    def working(self) -> Iterator[None]:
        """Explains the failures of what is done inside, and stops it on Cancel and at the timeout."""
        self._percent = 0
        with self.task.watching(self, self.timeout), self._explained():
            yield

    @contextmanager
    def finishing(self) -> Iterator[None]:
        """For work that must be done to its end, whether or not the task is cancelled."""
        task, self.task = self.task, self.task.without_cancel()
        try:
            yield
        finally:
            self.task = task

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        """Runs Tablemill's own SQL, whose answer is short."""
        with self.working():
            return [tuple(row) for row in self.spark.sql(sql).collect()]

    def run(self, statement: str) -> None:
        """Runs a user's statement. The rows of a query are computed and stay on the cluster."""
        with self.working():
            try:
                result = self.spark.sql(statement)
                if not result.isLocal():
                    numbered = result.toDF(*map(str, range(len(result.columns))))
                    numbered.write.format("noop").mode("overwrite").save()
            except PySparkException as error:
                if _is_about_the_connection(error):
                    raise
                raise SqlError(self._said(error), _offset(error, statement)) from None

    def fields(self, relation: str) -> dict[str, Any]:
        """Spark's type of each column."""
        with self.working():
            return {field.name: field.dataType for field in self.spark.sql(f"SELECT * FROM {relation}").schema}

    def count(self, relation: str) -> int:
        return int(self.rows(f"SELECT count(*) FROM {relation}")[0][0])

    def schemas(self) -> list[str]:
        return [name.strip("`") for (name,) in self.rows("SHOW SCHEMAS")]

    def tables(self, schema: str) -> list[ServerTable]:
        """With the session's temporary views, which have no schema."""
        views = {name for _, name, *_ in self.rows(f"SHOW VIEWS IN {quoted(schema)}")}
        listed = self.rows(f"SHOW TABLES IN {quoted(schema)}")
        return [ServerTable("" if is_temporary else schema, name, name in views) for _, name, is_temporary in listed]

    def interrupt(self) -> None:
        """A cluster that has not answered yet would not answer this either, so then the line is closed."""
        with suppress(PySparkException):
            self.spark.interruptAll() if self._is_reached else self.spark.client.close()

    def query_progress(self) -> float:
        return self._percent

    def _greet(self) -> None:
        self.spark.registerProgressHandler(self._note_progress)
        try:
            with self.task.watching(self, _CONNECT_SECONDS), self._explained():
                for name, value in SETTINGS.items():
                    self.spark.conf.set(name, value)
        except TimedOut:
            raise ServerError(f"Could not connect to {self._connection.name}: it does not answer.") from None
        self._is_reached = True

    def _note_progress(self, stages: Any, **_: object) -> None:
        tasks = sum(stage.num_tasks for stage in stages or ())
        self._percent = 100 * sum(stage.num_completed_tasks for stage in stages) / tasks if tasks else 0

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except PySparkException as error:
            name, said = self._connection.name, self._said(error)
            self._is_lost = _is_about_the_connection(error)
            if _status_of(error) in ("UNAUTHENTICATED", "PERMISSION_DENIED"):
                problem = "refused the token" if self.address.token else "needs a token"
                advice = f"Enter it as the connection's password, or set {self._connection.password_variable}."
                raise PasswordRefused(f"{name} {problem}. {advice}") from None
            if not self._is_reached:
                said = _NO_TLS if "WRONG_VERSION_NUMBER" in said else said.removeprefix("UNKNOWN: ")
                raise ServerError(f"Could not connect to {name}: {said}") from None
            opening = f"The connection to {name} was lost" if self._is_lost else f"{name} says"
            raise ServerError(f"{opening}: {said}") from None

    def _said(self, error: PySparkException) -> str:
        return hide_password(message_of(error), self.address.token)


def _status_of(error: Any) -> str:
    return str(error.getGrpcStatusCode().name) if hasattr(error, "getGrpcStatusCode") else ""


def _is_about_the_connection(error: PySparkException) -> bool:
    is_unreachable = _status_of(error) in ("UNAVAILABLE", "DEADLINE_EXCEEDED", "UNAUTHENTICATED")
    return is_unreachable or (error.getCondition() or "").startswith((_LOST_SESSION, "NO_ACTIVE_SESSION"))


def _offset(error: PySparkException, statement: str) -> int:
    """Where in the statement it failed. A place inside a view's own text does not count."""
    for context in error.getQueryContext():
        if context.contextType().name == "SQL" and not context.objectType():
            return int(context.startIndex())
    if found := re.search(r"\(line (\d+), pos (\d+)\)", str(error)):
        return sum(len(line) + 1 for line in statement.split("\n")[: int(found[1]) - 1]) + int(found[2])
    return 0
