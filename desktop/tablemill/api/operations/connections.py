"""Making and changing connections. A password is never part of an operation, since requests may be shown and kept."""

from pathlib import Path

from msgspec.structs import replace

from tablemill.api.operation import Operation
from tablemill.api.services import Services
from tablemill.model.connections import Connection, System
from tablemill.model.documents import Saved
from tablemill.model.errors import InvalidInput
from tablemill.model.names import one_line
from tablemill.model.task import Task
from tablemill.project.connections import system_of_file
from tablemill.project.disk import real_path


class AddConnection(Operation[Saved[Connection]], frozen=True):
    """Adds a connection to a database. The address has no password in it. Nothing is contacted yet."""

    name: str
    url: str
    description: str = ""

    def perform(self, project: Services, task: Task) -> Saved[Connection]:
        url = _as_stored(self.url, project.path)
        connection = Connection(name=one_line(self.name), description=self.description, url=url)
        saved = project.connections.create(connection, "Created", task)
        _trust(project, saved.document, task)
        return saved


class ConnectToFile(Operation[Connection], frozen=True):
    """Adds a connection to a SQLite or DuckDB file, named after it. If there is one already, that is the answer."""

    path: Path

    def perform(self, project: Services, task: Task) -> Connection:
        store = project.connections
        if (system := system_of_file(self.path)) is None:
            raise InvalidInput(f"{self.path.name} is neither a SQLite nor a DuckDB database.")
        url = _as_stored(f"{system}:///{self.path}", project.path)
        if known := next((each for each in store.listing().documents if each.url == url), None):
            return TrustConnection(known.id).perform(project, task)
        return AddConnection(store.free_name(self.path.stem, task), url).perform(project, task).document


class EditConnection(Operation[Saved[Connection]], frozen=True):
    """Changes what is given of a connection. A stored password does not follow it to another address."""

    id: str
    url: str | None = None
    name: str | None = None
    description: str | None = None

    def perform(self, project: Services, task: Task) -> Saved[Connection]:
        before = project.connections.get(self.id)
        url = before.url if self.url in (None, before.url) else _as_stored(self.url or "", project.path)
        given = {"url": url, "name": self.name and one_line(self.name), "description": self.description}
        fields = {name: value for name, value in given.items() if value is not None}
        saved = project.connections.edit(self.id, lambda stored: replace(stored, **fields), "Change settings", task)
        if url != before.url:
            _trust(project, saved.document, task)
        return saved


class TrustConnection(Operation[Connection], frozen=True):
    """Agrees to the present address of a connection that was made or changed somewhere else."""

    id: str

    def perform(self, project: Services, task: Task) -> Connection:
        _trust(project, connection := project.connections.get(self.id), task)
        return connection


def _trust(project: Services, connection: Connection, task: Task) -> None:
    task.changes.permissions.append(f"The project may connect to {connection.url}.")
    if not task.is_preview:
        project.connections.trust.add(connection)


def _as_stored(url: str, project: Path) -> str:
    """A file is named from the project if it lies inside, so that the two can move together, and else in full."""
    system, typed = System.of(url := url.strip()), url.partition(":///")[2]
    if not system.is_file or typed in ("", ":memory:"):
        return url
    path = Path(typed).expanduser().absolute()
    inside = real_path(path.parent) / path.name
    return f"{system}:///{(inside.relative_to(project) if inside.is_relative_to(project) else path).as_posix()}"
