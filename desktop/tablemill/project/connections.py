"""Connections on disk, and the addresses that this user has agreed to. Those are noted outside the project."""

from pathlib import Path

import msgspec

from tablemill.model.connections import Connection, System, check_connection
from tablemill.model.errors import NotFound
from tablemill.model.names import match_name
from tablemill.project.documents import TomlKind
from tablemill.project.folder import ProjectFolder
from tablemill.project.permissions import UserRecord

CONNECTIONS = TomlKind("connection", "connections", Connection, check_connection)


def read_connection(folder: ProjectFolder, id: str) -> Connection:
    ids = list(CONNECTIONS.ids(root := folder.path / CONNECTIONS.folder))
    if not (found := match_name(id, ids)):
        raise NotFound.among("connection", id, ids)
    return CONNECTIONS.read(CONNECTIONS.place(root, found), found)


def system_of_file(path: Path) -> System | None:
    """Tells a database from other files by its content, since their names end in anything."""
    with path.open("rb") as file:
        start = file.read(20)
    if start.startswith(b"SQLite format 3\0"):
        return System.SQLITE
    return System.DUCKDB if start[8:12] == b"DUCK" and start.endswith(b"\0\0") else None


class Addresses(msgspec.Struct):
    urls: dict[str, str] = {}  # by the connection's id, which decides the password that it gets from the environment


class TrustedConnections(UserRecord[Addresses]):
    def __init__(self, folder: ProjectFolder) -> None:
        super().__init__(folder, "connections", Addresses)

    def address_of(self, connection: Connection) -> str | None:
        """The one that the user last agreed to for it."""
        return self.read().urls.get(connection.id)

    def covers(self, connection: Connection) -> bool:
        return self.address_of(connection) == connection.url

    def add(self, connection: Connection) -> None:
        with self.changing() as trusted:
            trusted.urls[connection.id] = connection.url
