"""Running a transformation, and what its runs need."""

from msgspec import field

from tablemill.api.operation import Operation
from tablemill.api.parts import ProjectParts
from tablemill.model.errors import InvalidInput
from tablemill.model.jobs import Job
from tablemill.model.languages import Language
from tablemill.model.task import Task


class RunTransformation(Operation[Job], frozen=True):
    """Runs a transformation to its end, and answers with its job, which holds any failure.

    A preview runs no code. Its job says what would be read and written, or has the problem that is known beforehand.
    """

    id: str
    variables: dict[str, str] = field(default_factory=dict)  # these override the defaults and the value set
    value_set: str = ""
    version: int | None = None  # by default, what the files hold when it starts
    component_id: str | None = None  # Keboola's name for its backend; any other is refused

    def perform(self, project: ProjectParts, task: Task) -> Job:
        store = project.transformations
        document = store.version(self.id, self.version) if self.version else store.get(self.id)
        if self.component_id and Language.of_component(self.component_id) is not document.language:
            raise InvalidInput(f"{self.id} belongs to {document.language.component_id}, not to {self.component_id}.")
        return project.jobs.run(document, task, task.on_job, document.values(self.value_set, self.variables))


class ResetBookmarks(Operation[None], frozen=True):
    """Makes a transformation's next run read all rows of its adaptive inputs."""

    id: str

    def perform(self, project: ProjectParts, task: Task) -> None:
        project.storage.reset_bookmarks(project.transformations.get(self.id).id, task)


class TrustScripts(Operation[None], frozen=True):
    """Lets the project's Python and R scripts run without asking, for this user and folder, or takes that back."""

    is_trusted: bool

    def perform(self, project: ProjectParts, task: Task) -> None:
        if not task.is_preview:
            project.scripts.trust.set(self.is_trusted)
        task.changes.permissions.append(f"The project's scripts are {'' if self.is_trusted else 'not '}trusted.")


class InstallPackages(Operation[list[str]], frozen=True):
    """Downloads the missing packages of a Python or R transformation into the project, and answers with their names."""

    id: str

    def perform(self, project: ProjectParts, task: Task) -> list[str]:
        packages = project.scripts.packages(project.transformations.get(self.id))
        return packages.missing(task) if task.is_preview else packages.install(task)
