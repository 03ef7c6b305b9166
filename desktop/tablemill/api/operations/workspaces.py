"""Moving tables between Storage, a workspace and its notebook."""

from tablemill.api.operation import Operation
from tablemill.api.services import Services
from tablemill.engine.resolving import resolve
from tablemill.model.errors import NotFound
from tablemill.model.names import one_line
from tablemill.model.notebooks import Conversion, News
from tablemill.model.tables import Table
from tablemill.model.task import Task


class LoadWorkspace(Operation[None], frozen=True):
    """Copies a workspace's inputs from Storage into it, in place of its tables with the same names."""

    id: str

    def perform(self, project: Services, task: Task) -> None:
        document = project.workspaces.get(self.id)
        project.workspaces.open(document.id).load(document, task)


class UnloadWorkspace(Operation[list[Table]], frozen=True):
    """Publishes a workspace's outputs to Storage, together or not at all."""

    id: str

    def perform(self, project: Services, task: Task) -> list[Table]:
        document = project.workspaces.get(self.id)
        return project.workspaces.open(document.id).unload(document, task)


class DropWorkspaceTable(Operation[None], frozen=True):
    """Deletes one table of a workspace permanently. Storage is not touched."""

    id: str
    name: str

    def perform(self, project: Services, task: Task) -> None:
        workspace = project.workspaces.open(project.workspaces.get(self.id).id)
        if self.name not in (names := [table.name for table in workspace.tables(task)]):
            raise NotFound.among("table", self.name, names)
        workspace.remove([self.name], task)


class CollectFromNotebook(Operation[News], frozen=True):
    """Adds the tables that a workspace's notebook has written to the workspace. The window does this by itself."""

    id: str

    def perform(self, project: Services, task: Task) -> News:
        document = project.workspaces.get(self.id)
        return project.workspaces.notebook(document.id).exchange(document, task)


class ConvertNotebook(Operation[Conversion], frozen=True):
    """Makes a new Python transformation of a workspace's notebook, as last saved. It is not trusted yet."""

    id: str
    name: str

    def perform(self, project: Services, task: Task) -> Conversion:
        from tablemill.engine.notebooks.conversion import convert

        workspace, store = resolve(project.workspaces.get(self.id)).document, project.transformations
        with project.database.reading(task) as cursor:
            document, notes = convert(project.workspaces.notebook(workspace.id), workspace, one_line(self.name), cursor)
        return Conversion(store.create(document, f"Made from the notebook of {workspace.name}", task).document, notes)
