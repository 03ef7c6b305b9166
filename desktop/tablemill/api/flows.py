"""The store of flows, with their past runs and what this user has allowed them to do."""

import os
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from tablemill.engine.flows.timetable import Timetable
from tablemill.model.flow_runs import FlowRun
from tablemill.model.flows import ExportTask, Flow
from tablemill.model.task import Task
from tablemill.project.documents import DocumentStore
from tablemill.project.flow_settings import FlowSettings
from tablemill.project.flows import FLOWS, FlowRecords
from tablemill.project.folder import ProjectFolder
from tablemill.project.history import History
from tablemill.project.scratch import Scratch


class Flows(DocumentStore[Flow]):
    def __init__(self, folder: ProjectFolder, history: History, scratch: Scratch) -> None:
        super().__init__(FLOWS, folder, history, self._start_afresh)
        self._folder, self.records, self.settings = folder.path, FlowRecords(history, scratch), FlowSettings(folder)
        self.timetable = Timetable(self.settings)

    def delete(self, id: str, task: Task | None = None) -> None:
        """Moves a flow to the trash, and switches its schedules off."""
        super().delete(id, task)
        if not (task and task.is_preview):
            self._switch_off(id)

    def runs(self, flow_id: str | None = None, limit: int | None = None) -> list[FlowRun]:
        """Past and running runs, newest first."""
        return self.records.newest(flow_id, limit)

    def next_times(self, flows: Iterable[Flow], now: datetime | None = None) -> dict[str, datetime]:
        """When each flow that is switched on runs next, by id. A time that has passed is due."""
        return self.timetable.next_times(flows, now or datetime.now(UTC))

    def switched_on(self) -> set[str]:
        """The ids of the flows whose schedules are on, damaged ones included."""
        return set(self.settings.read().switches)

    def path_of(self, file: Path | str) -> Path:
        """The file that an export writes, with links followed. `Path.resolve` would crash on a link that loops."""
        return Path(os.path.realpath(self._folder / file))

    def needs_consent(self, path: Path) -> bool:
        """Whether it is a file outside the project that this user has not chosen and no flow of this folder made."""
        return not path.is_relative_to(self._folder) and path.exists() and str(path) not in self.settings.read().files

    def files_at_risk(self, flow: Flow) -> list[Path]:
        """The files that its exports will not overwrite until the user allows it."""
        paths = (self.path_of(each.file) for each in flow.tasks() if isinstance(each, ExportTask) and each.enabled)
        return [path for path in dict.fromkeys(paths) if self.needs_consent(path)]

    def _start_afresh(self, id: str, deleted_at: datetime | None) -> None:
        """A flow that takes an id has its schedules off, and none of the runs of another flow that had the id."""
        self._switch_off(id)
        if deleted_at is None or any(run.started_at > deleted_at for run in self.runs(id, 1)):
            self.records.forget(id)

    def _switch_off(self, id: str) -> None:
        with self.settings.changing() as allowed:
            allowed.switches.pop(id, None)
