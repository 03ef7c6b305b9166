"""Workspaces: their definitions are stored like transformations, and their tables in the Storage file."""

from tablemill.api.transformations import Transformations
from tablemill.engine.previews.workspace import Workspace
from tablemill.model.task import Task
from tablemill.project.folder import WORKSPACES, ProjectFolder
from tablemill.project.history import History
from tablemill.storage.database import Database


class Workspaces(Transformations):
    def __init__(self, folder: ProjectFolder, history: History, database: Database) -> None:
        super().__init__(folder, history, WORKSPACES)
        self._database = database
        self._open: dict[str, Workspace] = {}

    def open(self, id: str) -> Workspace:
        return self._open.setdefault(id, Workspace(self._database, id))

    def delete_with_tables(self, id: str, task: Task) -> None:
        """Its text goes to the trash; its tables are gone."""
        self.open(id).remove(None, task)
        self._open.pop(id).close()
        self.delete(id)
