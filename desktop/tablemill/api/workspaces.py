"""The store of workspaces. Their definitions are files like a transformation's, and their tables are in Storage's."""

from tablemill.engine.previews.workspace import Workspace
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.project.documents import DocumentStore
from tablemill.project.folder import ProjectFolder
from tablemill.project.history import History
from tablemill.project.transformations import WORKSPACES
from tablemill.storage.database import Database


class Workspaces(DocumentStore[Transformation]):
    def __init__(self, folder: ProjectFolder, history: History, database: Database) -> None:
        super().__init__(WORKSPACES, folder, history)
        self._database = database
        self._open: dict[str, Workspace] = {}

    def open(self, id: str) -> Workspace:
        return self._open.setdefault(id, Workspace(self._database, id))

    def delete(self, id: str, task: Task | None = None) -> None:
        """Moves a workspace's text to the trash, and deletes its tables permanently."""
        task = task or Task()
        self._existing(id)
        self.open(id).remove(None, task)
        if not task.is_preview:
            self._open.pop(id).close()
        super().delete(id, task)
