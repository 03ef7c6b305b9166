"""What each kind of task in a flow does."""

import os
from pathlib import Path

from tablemill.api.files import Files
from tablemill.api.jobs import Jobs
from tablemill.api.storage import Storage
from tablemill.api.transformations import Transformations
from tablemill.engine.flows.runner import Result
from tablemill.model.errors import Cancelled, InvalidInput
from tablemill.model.flows import ExportTask, FlowTask, ReloadTask, RunTask
from tablemill.model.jobs import Status
from tablemill.model.names import TableId
from tablemill.model.task import Task
from tablemill.model.wording import counted
from tablemill.project.flow_settings import FlowSettings


class FlowTasks:
    def __init__(
        self,
        folder: Path,
        settings: FlowSettings,
        transformations: Transformations,
        storage: Storage,
        files: Files,
        jobs: Jobs,
    ) -> None:
        self._folder, self._settings = folder, settings
        self._transformations, self._storage, self._files, self._jobs = transformations, storage, files, jobs

    def perform(self, task: Task, what: FlowTask) -> Result:
        if isinstance(what, RunTask):
            return self._run(what, task)
        return self._reload(what, task) if isinstance(what, ReloadTask) else self._export(what, task)

    def names(self) -> dict[str, str]:
        return {document.id: document.name for document in self._transformations.listing().documents}

    def path_of(self, file: Path | str) -> Path:
        """With links followed. `Path.resolve` would crash on one that loops."""
        return Path(os.path.realpath(self._folder / file))

    def needs_consent(self, path: Path) -> bool:
        """A file outside the project that this user has not chosen, and that no flow of this folder made."""
        return not path.is_relative_to(self._folder) and path.exists() and str(path) not in self._settings.read().files

    def allow_overwriting(self, path: Path) -> None:
        if not path.is_relative_to(self._folder):
            with self._settings.changing() as allowed:
                allowed.files.add(str(path))

    def _run(self, what: RunTask, task: Task) -> Result:
        document = self._transformations.get(what.transformation)
        values = document.values(what.value_set, {name: str(value) for name, value in what.variables.items()})
        job = self._jobs.run(document, task, values=values)
        if job.status is Status.CANCELLED:
            raise Cancelled
        wrote = ", ".join(f"{counted(table.rows, 'row')} in {table.table_id}" for table in job.written)
        return Result(str(job.problem or wrote or "No table was written."), job.id, job.problem is not None)

    def _reload(self, what: ReloadTask, task: Task) -> Result:
        table = self._storage.table(TableId.parse(what.table), task)
        if table.file and table.file.options.incremental and not self._files.has_changed(table):
            return Result("The file has not changed, so its rows were not added again.")
        return Result(counted(self._files.reload(table.id, task).row_count, "row"))

    def _export(self, what: ExportTask, task: Task) -> Result:
        path = self.path_of(what.file)
        if self.needs_consent(path):
            raise InvalidInput(
                f"{path} is outside the project and exists already, so it was left as it is. To let the flow "
                "overwrite it, run the flow once in the window, or with --allow-overwrite."
            )
        if path.is_relative_to(self._folder):
            path.parent.mkdir(parents=True, exist_ok=True)
        table = self._files.download(TableId.parse(what.table), path, task)
        self.allow_overwriting(path)
        return Result(f"{counted(table.row_count, 'row')} in {what.file}")
