"""Running a transformation, and what its runs need."""

from msgspec import field

from tablemill.api.operation import Operation
from tablemill.api.services import Services
from tablemill.model.errors import InvalidInput
from tablemill.model.jobs import Job
from tablemill.model.languages import Language
from tablemill.model.task import Task
from tablemill.model.trust import script_to_read, values_in_code


class RunTransformation(Operation[Job], frozen=True):
    """Runs a transformation to its end, and answers with its job, which holds any failure.

    A preview runs no code. Its job says what would be read and written, or has the problem that is known beforehand.
    """

    id: str
    variables: dict[str, str] = field(default_factory=dict)  # these override the defaults and the value set
    value_set: str = ""
    version: int | None = None  # by default, what the files hold when it starts
    component_id: str | None = None  # Keboola's name for its backend; any other is refused

    def perform(self, project: Services, task: Task) -> Job:
        store = project.transformations
        document = store.version(self.id, self.version) if self.version else store.get(self.id)
        if self.component_id and Language.of_component(self.component_id) is not document.language:
            own = document.language.component_id or document.language.label
            raise InvalidInput(f"{self.id} belongs to {own}, not to {self.component_id}.")
        return project.jobs.run(document, task, task.on_job, document.values(self.value_set, self.variables))


class ResetBookmarks(Operation[None], frozen=True):
    """Makes a transformation's next run read all rows of its adaptive inputs."""

    id: str

    def perform(self, project: Services, task: Task) -> None:
        project.storage.reset_bookmarks(project.transformations.get(self.id).id, task)


class TrustScript(Operation[str], frozen=True):
    """Trusts a transformation in Python, in R or on a server as it is now, for this user and folder.

    It answers with all that it trusted: its script with the shared code, its packages, and the values that its value
    sets and flows put into it.
    """

    id: str

    def perform(self, project: Services, task: Task) -> str:
        from tablemill.api.trust import value_sets_of

        document = project.jobs.linked(project.transformations.get(self.id))
        if document.is_local_sql:
            raise InvalidInput(f"{document.name} is in SQL that runs on this computer, which needs no trust.")
        value_sets = [values_in_code(document, values) for values in value_sets_of(project, document)]
        if not task.is_preview:
            project.scripts.trust.add(document, value_sets)
        task.changes.permissions.append(f"{document.name} is trusted as it is now.")
        notes = [f"package: {name}" for name in document.packages]
        notes += dict.fromkeys(f"{name} = {value!r}" for values in value_sets for name, value in values.items())
        return script_to_read(document, notes)


class InstallPackages(Operation[list[str]], frozen=True):
    """Downloads the missing packages of a Python or R transformation into the project, and answers with their names."""

    id: str

    def perform(self, project: Services, task: Task) -> list[str]:
        packages = project.scripts.packages(project.transformations.get(self.id))
        return packages.missing(task) if task.is_preview else packages.install(task)
