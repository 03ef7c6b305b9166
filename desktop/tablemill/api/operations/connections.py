"""Making and changing connections. A password is never part of an operation, since requests may be shown and kept."""

from pathlib import Path

from msgspec.structs import replace

from tablemill.api.operation import Operation
from tablemill.api.services import Services
from tablemill.model.connections import Connection, System
from tablemill.model.documents import Saved
from tablemill.model.names import one_line
from tablemill.model.task import Task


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


class MoveConnection(Operation[Saved[Connection]], frozen=True):
    """Gives a connection another address. A stored password stays with the old one."""

    id: str
    url: str

    def perform(self, project: Services, task: Task) -> Saved[Connection]:
        url = _as_stored(self.url, project.path)
        saved = project.connections.edit(self.id, lambda stored: replace(stored, url=url), "Change the address", task)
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
    inside = path.parent.resolve() / path.name
    return f"{system}:///{(inside.relative_to(project) if inside.is_relative_to(project) else path).as_posix()}"
