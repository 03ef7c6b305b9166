"""Building flows, scheduling them and running them."""

from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import ClassVar

from filelock import FileLock, Timeout
from msgspec.structs import replace

from tablemill.api.operation import Operation
from tablemill.api.operations.files import ExportTable, ExportWorkbook, ReloadTable
from tablemill.api.operations.jobs import RunTransformation
from tablemill.api.operations.transfers import WriteTable
from tablemill.api.report_updates import ReportUpdates
from tablemill.api.services import Services
from tablemill.engine.flows.runner import FlowRunner, Result, planned_tasks
from tablemill.model import flow_edits
from tablemill.model.documents import Saved
from tablemill.model.errors import Cancelled, InvalidInput, TablemillError
from tablemill.model.flow_runs import FlowRun, FlowStatus, TaskRun
from tablemill.model.flows import (
    ExportTask,
    Flow,
    FlowTask,
    ReloadTask,
    ReportTask,
    RunTask,
    Schedule,
    WriteTask,
    check_export_file,
    check_flow,
    subject_of,
    title_of,
)
from tablemill.model.jobs import Status
from tablemill.model.names import TableId, match_name, one_line
from tablemill.model.task import Task
from tablemill.model.updates import Cause
from tablemill.model.wording import counted


class CreateFlow(Operation[Saved[Flow]], frozen=True):
    """Creates an empty flow under a name that no other has."""

    name: str
    description: str = ""

    def perform(self, project: Services, task: Task) -> Saved[Flow]:
        return project.flows.create(Flow(name=one_line(self.name), description=self.description), task=task)


class AddFlowTask(Operation[Saved[Flow]], frozen=True):
    """Adds a task to a flow. The flow may from now on overwrite the file that an export names."""

    is_users_own: ClassVar[bool] = True
    id: str
    task: FlowTask  # with an empty id, it gets one from its subject
    phase: str = ""  # by default the last; a new name adds a phase at the end
    before: str | None = None  # the id of a task to stand above, in that task's phase

    def perform(self, project: Services, task: Task) -> Saved[Flow]:
        new = self.task
        subject = subject_of(new) if isinstance(new, RunTask | ReportTask) else str(TableId.parse(new.table))
        if isinstance(new, RunTask):
            project.transformations.get(subject).values(new.value_set, _texts(new))  # refuses an unknown name
        elif isinstance(new, ReportTask):
            project.reports.get(subject)
        elif isinstance(new, WriteTask):
            new = replace(new, connection=project.connections.find(new.connection).id)
        elif isinstance(new, ExportTask):
            new = replace(new, file=_as_task_file(project, Path(new.file)))

        def edit(flow: Flow) -> Flow:
            if new.id in (each.id for each in flow.tasks()):
                raise InvalidInput(f'The flow has a task "{new.id}" already.')
            named = replace(new, id=new.id or flow_edits.unused_task_id(flow, type(new), subject))
            flow = _placed(flow, named, self.phase, self.before)
            if isinstance(named, ExportTask) and named.enabled:
                check_flow(flow)
                project.flows.sharing_file(flow, named)
            return flow

        saved = project.flows.edit(self.id, edit, "Add a task", task)
        if isinstance(new, ExportTask):
            AllowOverwriting((Path(new.file),)).perform(project, task)
        return saved


class MoveFlowTask(Operation[Saved[Flow]], frozen=True):
    """Moves a task within its phase, or to another."""

    id: str
    task_id: str
    phase: str = ""  # by default the last; a new name adds a phase at the end
    before: str | None = None  # the id of a task to stand above, in that task's phase

    def perform(self, project: Services, task: Task) -> Saved[Flow]:
        def edit(flow: Flow) -> Flow:
            return _placed(flow, flow_edits.find_task(flow, self.task_id), self.phase, self.before)

        return project.flows.edit(self.id, edit, "Move a task", task)


class RemoveFlowTask(Operation[Saved[Flow]], frozen=True):
    """Takes a task out of a flow. Those that ran after it no longer wait for it."""

    id: str
    task_id: str

    def perform(self, project: Services, task: Task) -> Saved[Flow]:
        def edit(flow: Flow) -> Flow:
            return flow_edits.remove_task(flow, flow_edits.find_task(flow, self.task_id).id)

        return project.flows.edit(self.id, edit, "Delete a task", task)


class ScheduleFlow(Operation[Saved[Flow]], frozen=True):
    """Replaces a flow's schedules, or switches them on or off for this user in this folder."""

    id: str
    schedules: tuple[Schedule, ...] | None = None
    is_on: bool | None = None  # by default, new schedules are on

    def perform(self, project: Services, task: Task) -> Saved[Flow]:
        def edit(flow: Flow) -> Flow:
            flow = flow if self.schedules is None else replace(flow, schedules=self.schedules)
            if self.is_on and not flow.schedules:
                refusal = InvalidInput(f"{flow.name} has no schedule to switch on.")
                raise refusal.with_command_hint("Give it one with --cron and --timezone.")
            return flow

        saved = project.flows.edit(self.id, edit, "Change the schedule", task)
        if self.schedules is not None or self.is_on is not None:
            is_on = bool(self.schedules) if self.is_on is None else self.is_on
            if not task.is_preview:
                project.flows.timetable.switch(saved.document, is_on, datetime.now(UTC))
            task.changes.permissions.append(f"The schedules of {saved.document.name} are {'on' if is_on else 'off'}.")
        return saved


class AllowOverwriting(Operation[list[str]], frozen=True):
    """Lets flows overwrite these files from now on, also outside the project. Answers with them as tasks name them."""

    paths: tuple[Path, ...]

    def perform(self, project: Services, task: Task) -> list[str]:
        files = [_as_task_file(project, path) for path in self.paths]
        outside = [str(Path(file)) for file in files if Path(file).is_absolute()]
        if outside and not task.is_preview:
            with project.flows.settings.changing() as allowed:
                allowed.files.update(outside)
        task.changes.permissions += [f"Flows may overwrite {file}." for file in outside]
        return files


class RunFlow(Operation[FlowRun], frozen=True):
    """Runs a flow to its end, and answers with the record of the run, which holds any failure.

    A preview runs no task. Its record lists the tasks that would run, and marks those that are sure to be refused.
    """

    id: str
    from_failure: bool = False  # takes up the last run, and repeats nothing that went well
    allow_overwrite: bool = False  # lets its exports overwrite their files outside the project, from now on

    def perform(self, project: Services, task: Task) -> FlowRun:
        flow = project.flows.get(self.id)
        try:
            with _run_lock(project, flow):
                last = next(iter(project.flows.runs(flow.id, 1)), None) if self.from_failure else None
                if self.from_failure and not (last and last.can_resume):
                    raise InvalidInput(f"The last run of {flow.name} did not fail, so there is nothing to take up.")
                allowed = project.flows.files_at_risk(flow) if self.allow_overwrite else []
                AllowOverwriting(tuple(allowed)).perform(project, task)
                return _run(project, flow, f"re-run of {last.id}" if last else "hand", last, allowed, task)
        except Timeout as error:
            raise InvalidInput(f"{flow.name} is running already.") from error


class RunDueFlows(Operation[list[FlowRun]], frozen=True):
    """Runs each flow whose time has come, once. One that is running stays due until it has ended."""

    now: datetime | None = None  # by default, the clock's time

    def perform(self, project: Services, task: Task) -> list[FlowRun]:
        flows, runs = {flow.id: flow for flow in project.flows.listing().documents}, []
        times, task.is_scheduled = project.flows.next_times(flows.values(), self.now), True
        for id in sorted(times, key=times.__getitem__):
            task.check()
            with suppress(Timeout), _run_lock(project, flows[id]):
                now = self.now or datetime.now(UTC)
                if times[id] <= now if task.is_preview else project.flows.timetable.claim(flows[id], now):
                    runs.append(_run(project, flows[id], "schedule", None, [], task))
        return runs


def _placed(flow: Flow, task: FlowTask, phase_name: str, before: str | None) -> Flow:
    names = [phase.name for phase in flow.phases]
    if before:
        anchor = flow_edits.find_task(flow, before)
        at = next(at for at, phase in enumerate(flow.phases) if anchor in phase.tasks)
    elif found := match_name(phase_name, names):
        at = names.index(found)
    else:
        flow = flow_edits.add_phase(flow, one_line(phase_name)) if phase_name or not names else flow
        at = len(flow.phases) - 1
    return flow_edits.place_task(flow, task, at, before)


def _as_task_file(project: Services, path: Path) -> str:
    """A file to export to, as a task names it: relative if it is in the project."""
    check_export_file(str(path))
    path = project.flows.path_of(path)
    return (path.relative_to(project.path) if path.is_relative_to(project.path) else path).as_posix()


def _texts(run: RunTask) -> dict[str, str]:
    return {name: str(value) for name, value in run.variables.items()}


def _run_lock(project: Services, flow: Flow) -> FileLock:
    return FileLock(project.private_folder / f"flow-{flow.id}.lock", timeout=0)


def _run(
    project: Services, flow: Flow, started_by: str, earlier: FlowRun | None, allowed: list[Path], task: Task
) -> FlowRun:
    """`allowed` are files that the user has just let it overwrite, which a preview has not noted."""
    names = {document.id: document.name for document in project.transformations.listing().documents}
    planned = planned_tasks(flow, partial(title_of, names=names), earlier)
    if task.is_preview:
        planned = tuple(_foreseen(project, flow, each, allowed, task) for each in planned)
        return FlowRun(0, flow.id, flow.name, datetime.now(UTC), started_by, planned, FlowStatus.WAITING)
    run = project.flows.records.start(flow, started_by, planned)
    done = {each.id for each in planned if each.status is FlowStatus.SUCCESS}
    return FlowRunner(run, task, partial(_perform, project, flow, done, task), project.flows.records.save).run(flow)


def _foreseen(project: Services, flow: Flow, planned: TaskRun, allowed: list[Path], task: Task) -> TaskRun:
    """A missing table is no refusal here, since an earlier task may make it."""
    what = flow_edits.find_task(flow, planned.id)
    try:
        if planned.status is FlowStatus.WAITING and isinstance(what, RunTask):
            project.transformations.get(what.transformation).values(what.value_set, _texts(what))
        elif planned.status is FlowStatus.WAITING and isinstance(what, ReportTask):
            project.reports.linked(what.report)
        elif planned.status is FlowStatus.WAITING and isinstance(what, WriteTask):
            task.changes.servers.append(f"Writes {what.to} in {project.connections.get(what.connection).name}.")
        elif planned.status is FlowStatus.WAITING and isinstance(what, ExportTask):
            project.flows.sharing_file(flow, what)
            path = project.flows.path_of(what.file)
            task.changes.files.append(path if path in allowed else _export_path(project, what))
    except TablemillError as error:
        return replace(planned, status=FlowStatus.ERROR, text=str(error))
    return planned


def _perform(project: Services, flow: Flow, done: set[str], task: Task, what: FlowTask) -> Result:
    """`done` collects the ids of the exports that went well."""
    if isinstance(what, RunTask):
        job = RunTransformation(what.transformation, _texts(what), what.value_set).perform(project, task)
        if job.status is Status.CANCELLED:
            raise Cancelled
        wrote = ", ".join(f"{counted(table.rows, 'row')} in {table.table_id}" for table in job.written)
        return Result(str(job.problem or wrote or "No table was written."), job.id, job.problem is not None)
    if isinstance(what, ReloadTask):
        return Result(counted(ReloadTable(what.table).perform(project, task).row_count, "row"))
    if isinstance(what, WriteTask):
        written = WriteTable(what.table, what.connection, what.to).perform(project, task)
        return Result(written.summary(what.to, what.connection))
    if isinstance(what, ReportTask):
        return _deliver(project, flow, what, task)
    return _export(project, flow, what, done, task)


def _deliver(project: Services, flow: Flow, what: ReportTask, task: Task) -> Result:
    """A report is not written from data whose last run failed, in this flow or anywhere else."""
    report, (documents, damaged) = project.reports.linked(what.report), project.transformations.listing()
    survey, tables = project.updates.survey(task, documents), project.storage.tables(task)
    failures = {id: state.name for id, state in survey.states.items() if state.cause in (Cause.FAILED, Cause.CYCLE)}
    failed = {each.id for run in project.flows.runs(flow.id, 1) for each in run.failures}
    subjects = [
        subject_of(each) for each in flow.tasks() if each.id in failed and isinstance(each, RunTask | ReloadTask)
    ]
    failures = {id: id for id in (*damaged, *subjects)} | failures
    item = ReportUpdates(project, task).deliver(report, tables, survey.graph, failures)
    return Result(item.text, has_failed=not item.went_well)


def _export(project: Services, flow: Flow, what: ExportTask, done: set[str], task: Task) -> Result:
    """A workbook is written whole, by the last of its tasks."""
    *earlier, last = sheets = project.flows.sharing_file(flow, what)
    path = _export_path(project, what)
    if what != last:
        project.storage.table(TableId.parse(what.table), task)
        done.add(what.id)
        return Result(f"It goes into {what.file} together with {last.table}.")
    if missing := [each.table for each in earlier if each.id not in done]:
        raise InvalidInput(f"{what.file} was left as it is, since the export of {missing[0]} to it did not go well.")
    if path.is_relative_to(project.path):
        path.parent.mkdir(parents=True, exist_ok=True)
    export = ExportWorkbook(tuple(each.table for each in sheets), path) if earlier else ExportTable(what.table, path)
    rows = export.perform(project, task)
    AllowOverwriting((path,)).perform(project, task)  # the flow made this file, so its next run may replace it
    return Result(f"{counted(rows, 'row')} in {what.file}")


def _export_path(project: Services, export: ExportTask) -> Path:
    if project.flows.needs_consent(path := project.flows.path_of(export.file)):
        raise InvalidInput(
            f"{path} is outside the project and exists already, so it was left as it is. To let the flow "
            "overwrite it, run the flow once in the window."
        )
    return path
