"""The project's flows: their files, their runs and their schedules."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from filelock import FileLock, Timeout

from tablemill.api.files import Files
from tablemill.api.flow_tasks import FlowTasks
from tablemill.api.jobs import Jobs
from tablemill.api.storage import Storage
from tablemill.api.transformations import Transformations
from tablemill.engine.flows.runner import FlowRunner, planned_tasks
from tablemill.engine.flows.timetable import Timetable
from tablemill.model.errors import InvalidInput
from tablemill.model.flow_runs import FlowRun
from tablemill.model.flows import ExportTask, Flow, check_export_file, title_of
from tablemill.model.task import Task
from tablemill.project.flow_runs import FlowRecords
from tablemill.project.flow_settings import FlowSettings
from tablemill.project.flows import FlowListing, FlowStore
from tablemill.project.folder import ProjectFolder
from tablemill.project.history import History
from tablemill.project.scratch import Scratch

__all__ = ["FlowListing", "Flows"]


class Flows(FlowStore):
    def __init__(
        self,
        folder: ProjectFolder,
        history: History,
        scratch: Scratch,
        transformations: Transformations,
        storage: Storage,
        files: Files,
        jobs: Jobs,
    ) -> None:
        super().__init__(folder)
        self._folder, self._records, self._settings = folder, FlowRecords(history, scratch), FlowSettings(folder)
        self._timetable = Timetable(self._settings)
        self._tasks = FlowTasks(folder.path, self._settings, transformations, storage, files, jobs)

    def create(self, flow: Flow) -> Flow:
        """Its schedules start switched off, and it has none of the runs of a deleted flow with its id."""
        super().create(flow)
        self.switch(flow, False)
        self._records.forget(flow.id)
        return flow

    def delete(self, id: str) -> None:
        super().delete(id)
        self.switch(Flow(id=id, name=id), False)

    def run(self, flow: Flow, task: Task | None = None, from_failure: bool = False) -> FlowRun:
        """Runs it to its end. A failure is in the record, not raised."""
        try:
            with self._turn_of(flow):
                last = next(iter(self.runs(flow.id, 1)), None) if from_failure else None
                if from_failure and not (last and last.can_resume):
                    raise InvalidInput(f"The last run of {flow.name} did not fail, so there is nothing to take up.")
                return self._run(flow, f"re-run of {last.id}" if last else "hand", last, task or Task())
        except Timeout as error:
            raise InvalidInput(f"{flow.name} is running already.") from error

    def runs(self, flow_id: str | None = None, limit: int | None = None) -> list[FlowRun]:
        """Newest first."""
        return self._records.newest(flow_id, limit)

    def switch(self, flow: Flow, is_on: bool, now: datetime | None = None) -> None:
        """Turns its schedules on or off, for this user and this folder only."""
        self._timetable.switch(flow, is_on, now or datetime.now(UTC))

    def next_times(self, flows: Iterable[Flow], now: datetime | None = None) -> dict[str, datetime]:
        """By id, for those that are switched on. A time that has passed is due."""
        return self._timetable.next_times(flows, now or datetime.now(UTC))

    def run_due(
        self, task: Task | None = None, clock: Callable[[], datetime] = lambda: datetime.now(UTC)
    ) -> list[FlowRun]:
        """Runs each flow whose time has come, once. One that is running stays due until it has ended."""
        task, runs = task or Task(), []
        flows = {flow.id: flow for flow in self.listing().flows}
        times = self.next_times(flows.values(), clock())
        for id in sorted(times, key=times.__getitem__):
            task.check()
            with suppress(Timeout), self._turn_of(flows[id]):
                if self._timetable.claim(flows[id], clock()):
                    runs.append(self._run(flows[id], "schedule", None, task))
        return runs

    def switched_on(self) -> set[str]:
        """By id, damaged flows included."""
        return set(self._settings.read().switches)

    def files_at_risk(self, flow: Flow) -> list[Path]:
        """Those outside the project that its exports will not overwrite until the user allows it."""
        paths = (
            self._tasks.path_of(each.file) for each in flow.tasks() if isinstance(each, ExportTask) and each.enabled
        )
        return [path for path in dict.fromkeys(paths) if self._tasks.needs_consent(path)]

    def allow_overwriting(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self._tasks.allow_overwriting(self._tasks.path_of(path))

    def choose_file(self, path: Path) -> str:
        """The user's own choice of a file to export to, as a task holds it: relative, if it is in the project."""
        check_export_file(str(path))
        folder = self._folder.path
        self.allow_overwriting([path := self._tasks.path_of(path)])
        return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()

    def _turn_of(self, flow: Flow) -> FileLock:
        return FileLock(self._folder.private / f"flow-{flow.id}.lock", timeout=0)

    def _run(self, flow: Flow, started_by: str, earlier: FlowRun | None, task: Task) -> FlowRun:
        tasks = planned_tasks(flow, partial(title_of, names=self._tasks.names()), earlier)
        run = self._records.start(flow, started_by, tasks)
        return FlowRunner(run, task, partial(self._tasks.perform, task), self._records.save).run(flow)
