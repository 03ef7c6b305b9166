"""Moving tables between Storage and a workspace."""

from tablemill.api.operation import Operation
from tablemill.api.services import Services
from tablemill.model.errors import NotFound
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
