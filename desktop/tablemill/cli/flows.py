"""`tablemill flow`: building flows, running them, and their schedules."""

from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from tablemill.api import Project
from tablemill.api.operation import Operation
from tablemill.api.operations import flows
from tablemill.cli.console import HERE, ProjectOption, VarOption, aligned, apply, console, noun, opened
from tablemill.cli.documents import add_document_commands
from tablemill.cli.transfers import AppendOption, IncrementalOption, ReplaceOption, SchemaOption, write_mode
from tablemill.model.documents import Saved
from tablemill.model.flow_runs import FlowFailed, FlowRun, FlowStatus
from tablemill.model.flows import (
    MAX_RETRIES,
    MAX_RETRY_SECONDS,
    ExportTask,
    Flow,
    FlowTask,
    ReloadTask,
    ReportTask,
    RunTask,
    Schedule,
    WriteTask,
    notes_on,
    title_of,
)
from tablemill.model.variables import parse_assignments
from tablemill.model.wording import counted, duration, moment

app = noun("Phases of tasks, run by hand or on a schedule.")

FlowIdOption = Annotated[str, Option("--config-id", "--flow-id", help="The flow's id.")]
AllowOption = Annotated[
    bool, Option("--allow-overwrite", help="Let its exports overwrite their files outside the project, from now on.")
]
TaskIdOption = Annotated[str, Option(help="As `flow show` gives it.")]
PhaseOption = Annotated[str, Option(help="Its name; a new name adds a phase at the end.", show_default="the last")]
BeforeOption = Annotated[str | None, Option(help="The id of a task to stand above, in its phase.")]


@app.command()
def create(name: Annotated[str, Option()], description: str = "", folder: ProjectOption = HERE) -> None:
    """Make an empty flow."""
    flow = apply(folder, flows.CreateFlow(name, description)).document
    console.answer(flow, f"Created the flow {flow.id}")


@app.command()
def show(config_id: FlowIdOption, folder: ProjectOption = HERE) -> None:
    """Show a flow's schedules, phases and tasks."""
    with Project(folder) as project:
        _show(project, project.flows.get(config_id))


@app.command()
def add_task(
    config_id: FlowIdOption,
    run: Annotated[str, Option(help="The id of a transformation to run.")] = "",
    reload: Annotated[str, Option(help="A table to read again from its file or database.")] = "",
    export: Annotated[str, Option(help="A table to write to --output.")] = "",
    output: Annotated[Path | None, Option(help="A .csv, .xlsx, .parquet or .jsonl file, from the project.")] = None,
    deliver: Annotated[str, Option(help="The id of a report whose linked files to write.")] = "",
    write: Annotated[str, Option(help="A table to write to --destination in --connection.")] = "",
    connection: str = "",
    destination: str = "",
    schema: SchemaOption = "",
    replace: ReplaceOption = False,
    incremental: IncrementalOption = False,
    append: AppendOption = False,
    var: VarOption = None,
    value_set: Annotated[str, Option(help="A named set of values.")] = "",
    phase: PhaseOption = "",
    before: BeforeOption = None,
    after: Annotated[list[str] | None, Option(help="The id of a task that must go well first; repeatable.")] = None,
    on_failure_of: Annotated[list[str] | None, Option(help="Run it only if this task fails; repeatable.")] = None,
    continue_on_failure: Annotated[bool, Option("--continue-on-failure", help="Later phases still run.")] = False,
    retries: Annotated[int, Option(min=0, max=MAX_RETRIES)] = 0,
    retry_seconds: Annotated[int, Option(min=0, max=MAX_RETRY_SECONDS)] = 10,
    folder: ProjectOption = HERE,
) -> None:
    """Add a task to a flow."""
    if (
        sum(map(bool, (run, reload, export, deliver, write))) != 1
        or len({bool(write), bool(connection), bool(destination), replace or incremental or append}) != 1
        or bool(export) != bool(output)
        or ((var or value_set) and not run)
    ):
        raise BadParameter(
            "Give --run with any --var, or --reload, or --deliver, or --export with --output, or --write with "
            "--connection, --destination and one of --replace, --incremental and --append."
        )
    common: dict[str, Any] = {"id": "", "after": tuple(after or ()), "continue_on_failure": continue_on_failure}
    common |= {"retries": retries, "retry_seconds": retry_seconds, "on_failure_of": tuple(on_failure_of or ())}
    task: FlowTask = ReloadTask(table=reload, **common)
    if run:
        task = RunTask(transformation=run, value_set=value_set, variables={**parse_assignments(var or ())}, **common)
    elif deliver:
        task = ReportTask(report=deliver, **common)
    elif write:
        mode = write_mode(replace, incremental, append)
        task = WriteTask(
            table=write, connection=connection, destination=destination, schema=schema, mode=mode, **common
        )
    elif output:
        task = ExportTask(table=export, file=str(output), **common)
    _edit(folder, flows.AddFlowTask(config_id, task, phase, before))


@app.command()
def move_task(
    config_id: FlowIdOption,
    task_id: TaskIdOption,
    phase: PhaseOption = "",
    before: BeforeOption = None,
    folder: ProjectOption = HERE,
) -> None:
    """Move a task within its phase, or to another."""
    _edit(folder, flows.MoveFlowTask(config_id, task_id, phase, before))


@app.command()
def remove_task(config_id: FlowIdOption, task_id: TaskIdOption, folder: ProjectOption = HERE) -> None:
    """Take a task out of a flow."""
    _edit(folder, flows.RemoveFlowTask(config_id, task_id))


@app.command("list")
def list_all(folder: ProjectOption = HERE) -> None:
    """List the flows, with the next time of those that are switched on."""
    with Project(folder) as project:
        found, damaged = project.flows.listing()
        times = project.flows.next_times(found)
    rows = [(f.id, f.name, moment(times[f.id]) if f.id in times else "off" if f.schedules else "") for f in found]
    rows += [(id, why, "") for id, why in damaged.items()]
    data: list[object] = [{"id": flow.id, "name": flow.name, "next_run": times.get(flow.id)} for flow in found]
    data += [{"id": id, "error": why} for id, why in damaged.items()]
    console.answer(data, aligned(["Id", "Name", "Next run"], rows, "No flows."))


@app.command()
def run(
    config_id: FlowIdOption,
    from_failure: Annotated[bool, Option("--from-failure", help="Take up the last run where it failed.")] = False,
    allow_overwrite: AllowOption = False,
    folder: ProjectOption = HERE,
) -> None:
    """Run a flow and wait for it."""
    ended = apply(folder, flows.RunFlow(config_id, from_failure, allow_overwrite))
    _report(ended, [ended], [])


@app.command()
def run_due(folder: ProjectOption = HERE) -> None:
    """Run the flows whose time has come. Made for cron, launchd or Task Scheduler."""
    with opened(folder) as (project, task):
        ended, switched_on = project.apply(flows.RunDueFlows(), task).result, project.flows.switched_on()
        damaged = [why for id, why in project.flows.listing().damaged.items() if id in switched_on]
    _report(ended, ended, damaged)


@app.command()
def runs(
    config_id: Annotated[str | None, Option("--config-id", "--flow-id", help="Only this flow's.")] = None,
    limit: Annotated[int, Option(min=1, max=10**9, help="Only so many.")] = 20,
    folder: ProjectOption = HERE,
) -> None:
    """Show past runs with their tasks, newest first."""
    with Project(folder) as project:
        found = project.flows.runs(config_id, limit)
    console.answer(found, "\n\n".join(map(_text, found)) or "No runs.")


@app.command()
def schedule(
    config_id: FlowIdOption,
    cron: Annotated[list[str] | None, Option(help='Such as "30 6 * * 1-5"; repeatable. Replaces the old ones.')] = None,
    timezone: Annotated[str, Option(help="Such as Europe/Prague.")] = "",
    on: Annotated[bool | None, Option("--on/--off", help="For you, in this folder. --cron implies --on.")] = None,
    clear: Annotated[bool, Option("--clear", help="Remove its schedules.")] = False,
    folder: ProjectOption = HERE,
) -> None:
    """Set a flow's schedules, or switch them on or off."""
    if bool(cron) != bool(timezone) or (cron and clear):
        raise BadParameter("Give --cron and --timezone together, and without --clear.")
    schedules = tuple(Schedule(each, timezone) for each in cron or ()) if cron or clear else None
    with opened(folder) as (project, task):
        flow = project.apply(flows.ScheduleFlow(config_id, schedules, on), task).result.document
        time = project.flows.next_times([flow]).get(flow.id)
    text = f"{flow.name} next runs {moment(time)}." if time else f"{flow.name} runs only by hand."
    console.answer({"id": flow.id, "schedules": flow.schedules, "next_run": time}, text)


add_document_commands(app, "flow", "--config-id", "--flow-id", restored_data=lambda flow: flow)


def _edit(folder: Path, operation: Operation[Saved[Flow]]) -> None:
    with opened(folder) as (project, task):
        _show(project, project.apply(operation, task).result.document)


def _show(project: Project, flow: Flow) -> None:
    names = {document.id: document.name for document in project.transformations.listing().documents}
    lines = [flow.name, *(f"Schedule: {each.cron} in {each.timezone}" for each in flow.schedules)]
    for phase in flow.phases:
        lines.append(f"{phase.name}:")
        for task in phase.in_order():
            lines.append(" · ".join([f"  {task.id}: {title_of(task, names)}", *notes_on(task, {})]))
    console.answer(flow, "\n".join(lines))


def _report(data: object, ended: list[FlowRun], problems: list[str]) -> None:
    text = "\n\n".join([*map(_text, ended), *problems])
    if problems or any(each.status not in (FlowStatus.SUCCESS, FlowStatus.WARNING) for each in ended):
        raise FlowFailed(text)
    console.answer(data, text or "No flow is due.")


def _text(run: FlowRun) -> str:
    lines = [f"Run {run.id} of {run.flow_name}, {moment(run.started_at)}: {run.status}, {duration(run.seconds)}"]
    for task in run.tasks:
        attempts = f" after {counted(task.attempts, 'attempt')}" * (task.attempts > 1)
        lines.append(f"  {task.title}: {task.status}{attempts}. {task.text}".rstrip())
    return "\n".join(lines)
