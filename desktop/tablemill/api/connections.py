"""The store of connections, and what can be seen through them."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from tablemill.model.connections import Connection, ServerTable
from tablemill.model.errors import NotFound
from tablemill.model.names import match_name
from tablemill.model.task import Task
from tablemill.project.connections import CONNECTIONS, TrustedConnections, system_of_file
from tablemill.project.documents import DocumentStore
from tablemill.project.folder import ProjectFolder
from tablemill.project.history import History
from tablemill.storage.database import Database

if TYPE_CHECKING:
    from tablemill.databases.server import Server
    from tablemill.engine.sheets.sheet import Sheet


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

    def try_out(self, typed: Connection, password: str, task: Task) -> str:
        """Connects with settings that are not saved yet, and returns what answers."""
        from tablemill.databases.passwords import password_of
        from tablemill.databases.server import server_for

        if typed.url in (each.url for each in self.listing().documents if each.id == typed.id):
            self.open(typed.id, task)  # The user has not typed this address, so it may need her agreement.
        return server_for(typed, password or password_of(typed), self._database.folder).version(task)

    def sheet(self, id: str, table: ServerTable, task: Task) -> "Sheet":
        """A table of the database, for the grid."""
        from tablemill.engine.sheets.server_sheet import server_sheet

        return server_sheet(self.open(id, task), table, self._database.scratch, task)

    @staticmethod
    def is_database_file(path: Path) -> bool:
        return path.is_file() and os.access(path, os.R_OK) and system_of_file(path) is not None

    def set_password(self, connection: Connection, password: str) -> bool:
        """An empty one is forgotten. Returns False if no keychain took it: then it lasts until the program ends."""
        from tablemill.databases.passwords import forget_password, store_password

        if password:
            return store_password(connection.url, password)
        forget_password(connection.url)
        return True
