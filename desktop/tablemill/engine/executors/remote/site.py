"""What a job needs of the place where it runs: one session on a server, and a scratch schema there."""

import re
import secrets
import socket
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from hashlib import blake2b
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from tablemill.databases.server import Server
from tablemill.dialects import dialect_of
from tablemill.dialects.syntax.statements import Statement
from tablemill.engine.executors.executor import JobContext
from tablemill.model.errors import NotFound
from tablemill.model.mappings import ServerOutput
from tablemill.model.names import match_name
from tablemill.model.server_runs import languages_of
from tablemill.model.tables import ColumnKind
from tablemill.project.disk import discard
from tablemill.project.folder import ProjectFolder

SCRATCH_NAME = re.compile(r"tablemill_[0-9a-f]{8}_[0-9a-f]{8}", re.IGNORECASE)


class SiteColumn(NamedTuple):
    name: str
    kind: ColumnKind  # TEXT, DECIMAL for any number, TIMESTAMP for any date or time, or OTHER
    type: object = None  # equal for two columns that hold the same values


class Destination(NamedTuple):
    """An output that stays on the server. The user has allowed its table to be written."""

    mapping: ServerOutput
    source: str  # its name in the scratch schema
    schema: str
    table: str
    exists: bool
    is_own: bool  # an earlier run made it, so a full load may change its columns too

    def __str__(self) -> str:
        return f"{self.schema}.{self.table}"


class Site(ABC):
    """Its methods raise `ServerError`, and stop on the job's Cancel. A table without a schema is in the scratch."""

    home: str  # the account's default schema, once it is open
    in_transaction = False  # one that the script opened

    def __init__(self, server: Server, job: JobContext) -> None:
        self.server, self._job = server, job
        self.dialect = dialect_of(languages_of(server.system)[0])
        self._locks = ProjectFolder(job.database.folder).private / "scratch"
        project = blake2b(f"{socket.gethostname()} {self._locks}".encode(), digest_size=4).hexdigest()
        self._prefix = self.dialect.stored_name(f"tablemill_{project}_", is_quoted=False)
        self.scratch = self._prefix + self.dialect.stored_name(secrets.token_hex(4), is_quoted=False)
        self.borrowed: set[str] = set()  # names in the scratch schema that the site has made for its own needs
        self._resources = ExitStack()

    @abstractmethod
    def open(self) -> None:
        """Connects, removes what dead jobs have left, and makes the scratch schema."""

    @abstractmethod
    def close(self) -> None:
        """Removes the scratch schema, also after Cancel, and after an `open` that failed."""

    @abstractmethod
    def put(self, name: str, query: str) -> None:
        """Makes a table from a DuckDB query, which the cursor of the job's staging can run."""

    @abstractmethod
    def link(self, name: str, query: str, as_copy: bool) -> None:
        """Gives a name to a query in the server's SQL. No statement on that name may reach the query's tables."""

    @abstractmethod
    def run(self, statement: Statement) -> int | None:
        """Runs the user's statement within the query timeout, and returns the number of rows if it knows that.

        A `SqlError` has an offset that counts from the start of the statement's code.
        """

    def end_transaction(self) -> None:  # noqa: B027 - only a server with transactions has something to do
        """Takes back what a script that failed had begun."""

    @abstractmethod
    def rows(self, query: str) -> Sequence[Sequence[Any]]:
        """The few rows of a query that Tablemill wrote."""

    @abstractmethod
    def tables(self, schema: str | None = None) -> dict[str, bool]:
        """The names of the tables and views, and whether each is a view."""

    @abstractmethod
    def columns(self, relation: str) -> list[SiteColumn]: ...

    @abstractmethod
    def fetch(self, query: str, limit: int | None = None) -> str:
        """Copies the rows of a query into the job's staging, and returns the DuckDB relation that holds them."""

    @abstractmethod
    def publish(self, destinations: Sequence[Destination]) -> list[int]:
        """Writes all of them if their checks hold, or none. Returns how many rows each table then has."""

    def key_of(self, table: str, schema: str) -> tuple[str, ...]:
        """Its primary key, on a server that has such keys."""
        return ()

    def fetch_table(self, table: str, limit: int | None = None) -> str:
        return self.fetch(f"SELECT * FROM {self.relation(table)}", limit)

    def relation(self, table: str, schema: str | None = None) -> str:
        return ".".join(map(self.quoted, [schema, table] if schema else [table]))

    def quoted(self, name: str) -> str:
        return self.dialect.quoted(name, always=True)

    def as_text(self, value: str) -> str:
        """SQL for a value as a text that equals only the very same text."""
        return f"CAST({value} AS VARCHAR)"

    def as_key(self, value: str) -> str:
        """The same, for where it is only compared with other such keys, and may be a digest."""
        return self.as_text(value)

    def is_among(self, value: str, texts: str) -> str:
        """Whether a value that is text, or of an unknown kind, is one of a list of text literals."""
        return f"{self.as_text(value)} IN ({texts})"

    def limited(self, query: str, rows: int) -> str:
        return f"SELECT * FROM (\n{query}\n) q LIMIT {rows}"

    def count(self, query: str) -> int:
        return int(self.rows(f"SELECT count(*) FROM (\n{query}\n) q")[0][0])

    def schema_named(self, name: str) -> str:
        """As the server spells it. No name means the account's own."""
        if not name and self.home:
            return self.home
        if not name:
            raise NotFound(f"The address of {self.server.name} names no database, so each mapping needs a schema.")
        if found := match_name(name, schemas := self._schemas()):
            return found
        raise NotFound.among(f"schema on {self.server.name} called", name, schemas)

    def find(self, table: str, schema: str) -> str:
        """The relation of a table that is on the server."""
        schema = self.schema_named(schema)
        if found := match_name(table, tables := self.tables(schema)):
            return self.relation(found, schema)
        raise NotFound.among(f"table in {schema} on {self.server.name} called", table, tables)

    @abstractmethod
    def _schemas(self) -> list[str]: ...

    def _claim_scratch(self) -> None:
        """Shows other jobs that the scratch schema is in use, until `_resources` is closed or the process dies."""
        lock = self._lock_of(self.scratch)
        self._resources.callback(discard, self._locks / f"{self.scratch}.lock")
        self._resources.enter_context(lock)

    def _abandoned(self, schemas: Iterable[str]) -> list[str]:
        """The scratch schemas of jobs that died. A lock on this computer can tell that only for this project's."""
        dead = []
        for name in (name for name in schemas if SCRATCH_NAME.fullmatch(name) and name.startswith(self._prefix)):
            with suppress(Timeout):
                with self._lock_of(name).acquire(blocking=False):
                    dead.append(name)
                discard(self._locks / f"{name}.lock")
        return dead

    def _lock_of(self, schema: str) -> FileLock:
        return FileLock(self._locks / f"{schema}.lock", thread_local=False)


def column_named(columns: Sequence[SiteColumn], name: str, owner: str) -> SiteColumn:
    by_name = {column.name: column for column in columns}
    if found := match_name(name, by_name):
        return by_name[found]
    raise NotFound.among(f"column in {owner} called", name, by_name)
