"""The store of workspaces. Their definitions are files like a transformation's, and their tables are in Storage's."""

from typing import TYPE_CHECKING

from tablemill.engine.previews.workspace import Workspace
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.project.documents import DocumentStore
from tablemill.project.folder import ProjectFolder
from tablemill.project.history import History
from tablemill.project.transformations import WORKSPACES
from tablemill.storage.database import Database

if TYPE_CHECKING:
    from tablemill.engine.notebooks.notebook import Notebook


class Workspaces(DocumentStore[Transformation]):
    def __init__(self, folder: ProjectFolder, history: History, database: Database) -> None:
        super().__init__(WORKSPACES, folder, history)
        self._database = database
        self._open: dict[str, Workspace] = {}
        self._notebooks: dict[str, Notebook] = {}

    def open(self, id: str) -> Workspace:
        return self._open.setdefault(id, Workspace(self._database, id))

    def notebook(self, id: str) -> "Notebook":
        from tablemill.engine.notebooks.notebook import Notebook

        return self._notebooks.get(id) or self._notebooks.setdefault(id, Notebook(self._database, id))

    def with_notebook_news(self, ids: list[str]) -> list[str]:
        """Those whose notebook may have tables to give or to get. It is cheap enough to poll."""
        folder = ProjectFolder(self._database.folder).notebooks
        return [id for id in ids if (folder / id).is_dir() and self.notebook(id).has_news()]

    def close(self) -> None:
        for notebook in list(self._notebooks.values()):
            notebook.close()

    def delete(self, id: str, task: Task | None = None) -> None:
        """Moves a workspace's text to the trash, and deletes its tables permanently. Its notebook stays."""
        task = task or Task()
        self._existing(id)
        self.open(id).remove(None, task)
        if not task.is_preview:
            self._open.pop(id).close()
            self.notebook(id).abandon()
        super().delete(id, task)
