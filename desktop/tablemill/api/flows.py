"""The store of flows, with their past runs and what this user has allowed them to do."""

from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from tablemill.engine.flows.timetable import Timetable
from tablemill.model.errors import InvalidInput
from tablemill.model.file_names import folded
from tablemill.model.flow_runs import FlowRun
from tablemill.model.flows import ExportTask, Flow
from tablemill.model.task import Task
from tablemill.project.disk import real_path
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
        """The file that an export writes."""
        return real_path(self._folder / file)

    def needs_consent(self, path: Path) -> bool:
        """Whether it is a file outside the project that this user has not chosen and no flow of this folder made."""
        return not path.is_relative_to(self._folder) and path.exists() and str(path) not in self.settings.read().files

    def files_at_risk(self, flow: Flow) -> list[Path]:
        """The files that its exports will not overwrite until the user allows it."""
        paths = (self.path_of(each.file) for each in flow.tasks() if isinstance(each, ExportTask) and each.enabled)
        return [path for path in dict.fromkeys(paths) if self.needs_consent(path)]

    def sharing_file(self, flow: Flow, export: ExportTask) -> list[ExportTask]:
        """The flow's tasks that write the same file as `export`, which is one of them, in the order of running.

        They are the sheets of one workbook. It refuses a file in which one export would replace another's rows.
        """
        file, own = self.path_of(export.file), self._exports_to(flow, export.file)
        tables = [each.table.lower() for each in own]
        for other in (each for each in own if each.id != export.id):
            is_another_sheet = file.suffix.lower() == ".xlsx" and other.table.lower() != export.table.lower()
            if not is_another_sheet or self.path_of(other.file) != file:
                advice = "Choose another name. Only an .xlsx file, spelled the same, takes several tables."
                raise InvalidInput(f"{export.file} would replace the flow's export of {other.table}. {advice}")
        for other_flow in (each for each in self.listing().documents if each.id != flow.id):
            theirs = [each.table for each in self._exports_to(other_flow, export.file)]
            if theirs and set(map(str.lower, theirs)) != set(tables):
                what = f"the export of {', '.join(theirs)} by the flow {other_flow.name}"
                raise InvalidInput(f"{export.file} would replace {what}. Choose another name.")
        return own

    def _exports_to(self, flow: Flow, file: str) -> list[ExportTask]:
        """Names that differ only by letter case or by how an accent is encoded are one file on many disks."""

        def key(name: str) -> str:
            return folded(str(self.path_of(name)))

        tasks = (each for phase in flow.phases for each in phase.in_order() if each.enabled)
        return [each for each in tasks if isinstance(each, ExportTask) and key(each.file) == key(file)]

    def _start_afresh(self, id: str, deleted_at: datetime | None) -> None:
        """A flow that takes an id has its schedules off, and none of the runs of another flow that had the id."""
        self._switch_off(id)
        if deleted_at is None or any(run.started_at > deleted_at for run in self.runs(id, 1)):
            self.records.forget(id)

    def _switch_off(self, id: str) -> None:
        with self.settings.changing() as allowed:
            allowed.switches.pop(id, None)
