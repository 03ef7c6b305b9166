"""The store of connections, and what can be seen through them."""

from typing import TYPE_CHECKING

from tablemill.model.connections import Connection
from tablemill.model.errors import NotFound
from tablemill.model.names import match_name
from tablemill.model.task import Task
from tablemill.project.connections import CONNECTIONS, TrustedConnections
from tablemill.project.documents import DocumentStore
from tablemill.project.folder import ProjectFolder
from tablemill.project.history import History
from tablemill.storage.database import Database

if TYPE_CHECKING:
    from tablemill.databases.server import Server


class Connections(DocumentStore[Connection]):
    def __init__(self, folder: ProjectFolder, history: History, database: Database) -> None:
        super().__init__(CONNECTIONS, folder, history)
        self._database = database
        self.trust = TrustedConnections(folder)

    def find(self, name: str) -> Connection:
        """By its name or its id. Whatever refers to a connection keeps the id, which a rename leaves alone."""
        by_name = {connection.name: connection for connection in self.listing().documents}
        if found := match_name(name, by_name):
            return by_name[found]
        try:
            return self.get(name)
        except NotFound:
            raise NotFound.among("connection", name, by_name) from None

    def open(self, id: str, task: Task) -> "Server":
        """It may wait for the user to agree, so call it before Storage is locked."""
        from tablemill.engine.connections import open_server

        return open_server(self._database, id, task)

    def set_password(self, connection: Connection, password: str) -> bool:
        """An empty one is forgotten. Returns False if no keychain took it: then it lasts until the program ends."""
        from tablemill.databases.passwords import forget_password, store_password

        if password:
            return store_password(connection.url, password)
        forget_password(connection.url)
        return True
