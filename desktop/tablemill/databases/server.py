"""What every kind of database can be asked, be it a file, a server or a cluster."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tablemill.model.connections import Connection, ServerError, ServerTable, System, hide_password
from tablemill.model.task import Task
from tablemill.model.transfers import Destination, Source, Watermark, Written

if TYPE_CHECKING:
    from tablemill.databases.spool import Rows
    from tablemill.storage.database import Cursor


class Located(NamedTuple):
    """What a query needs to know of a table, spelled as the database has it."""

    relation: str  # its quoted name
    columns: tuple[str, ...]
    key: tuple[str, ...] = ()


class Server(ABC):
    """A connection that may be used, with its password. It holds nothing open, and any thread may call it."""

    def __init__(self, connection: Connection, password: str, project: Path) -> None:
        self.connection, self.name, self.system = connection, connection.name, connection.system
        self._password, self._project = password, project

    @abstractmethod
    def version(self, task: Task) -> str:
        """Connects, and returns the product and its version."""

    @abstractmethod
    def schemas(self, task: Task) -> list[str]:
        """The account's default schema is the first."""

    @abstractmethod
    def tables(self, schema: str, task: Task) -> list[ServerTable]: ...

    @abstractmethod
    def locate(self, table: ServerTable, task: Task) -> Located: ...

    @abstractmethod
    def reading(
        self, source: Source, scratch: Path, task: Task, limit: int | None = None, since: Watermark | None = None
    ) -> "AbstractContextManager[Rows]":
        """Exact rows for DuckDB, read without changing the database. With `since`, earlier rows may come too."""

    @abstractmethod
    def write(self, cursor: "Cursor", query: str, destination: Destination, task: Task) -> Written:
        """Writes all the rows of a DuckDB query, or none. A preview only checks them."""

    def without_password(self, text: str) -> str:
        return hide_password(text, self._password)

    def missing_driver(self) -> ServerError:
        return ServerError(
            f"{self.name} needs the driver for {self.system.label}, which is not installed. In Tablemill's folder, "
            f'run: pip install ".[{self.system.extra}]"'
        )


def server_for(connection: Connection, password: str, project: Path) -> Server:
    """A driver is loaded only when it is needed. Only `engine.connections` knows whether the user has agreed."""
    if connection.system is System.SPARK:
        from tablemill.databases.spark.cluster import SparkCluster

        return SparkCluster(connection, password, project)
    from tablemill.databases.sql_database import SqlDatabase

    return SqlDatabase(connection, password, project)
