"""A flow: phases of tasks, and the schedules on which it runs. One immutable document, as a transformation is."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import PurePath
from typing import Annotated

from msgspec import Meta, field

from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.imports import EXPORT_FORMATS
from tablemill.model.strict import Strict
from tablemill.model.transfers import Destination, WriteMode

MAX_RETRIES = 20
MAX_RETRY_SECONDS = 3600


class _Task(Strict, frozen=True, kw_only=True, tag_field="do"):
    id: str  # unique in its flow
    enabled: bool = True
    continue_on_failure: bool = False  # later phases run although it failed
    retries: Annotated[int, Meta(ge=0, le=MAX_RETRIES)] = 0
    retry_seconds: Annotated[int, Meta(ge=0, le=MAX_RETRY_SECONDS)] = 10
    after: tuple[str, ...] = ()  # tasks of its own or an earlier phase; it is skipped if one of them fails
    on_failure_of: tuple[str, ...] = ()  # tasks of earlier phases; it runs only if one of them fails


class RunTask(_Task, frozen=True, kw_only=True, tag="run"):
    transformation: str  # its id
    value_set: str = ""
    variables: dict[str, str | int] = field(default_factory=dict)  # a number needs no quotes


class ReloadTask(_Task, frozen=True, kw_only=True, tag="reload"):
    table: str


class ExportTask(_Task, frozen=True, kw_only=True, tag="export"):
    table: str
    file: str  # relative to the project, or absolute


class WriteTask(_Task, frozen=True, kw_only=True, tag="write"):
    table: str
    connection: str  # its id
    destination: str  # the table there
    schema: str = ""
    mode: WriteMode  # never CREATE, which could only go well once

    @property
    def to(self) -> Destination:
        return Destination(self.destination, self.schema, self.mode)


class ReportTask(_Task, frozen=True, kw_only=True, tag="deliver"):
    report: str  # its id; the task writes those of its linked files that are due


FlowTask = RunTask | ReloadTask | ExportTask | WriteTask | ReportTask


def subject_of(task: FlowTask) -> str:
    """The id of its transformation, table or report."""
    if isinstance(task, RunTask):
        return task.transformation
    return task.report if isinstance(task, ReportTask) else task.table


class Phase(Strict, frozen=True):
    name: str
    tasks: tuple[FlowTask, ...] = ()

    def in_order(self) -> list[FlowTask]:
        """The tasks in the order of running: as written, except that a task waits for those that it runs after."""
        waiting, ordered = {task.id: task for task in self.tasks}, []
        while waiting:
            ready = next(task for task in waiting.values() if waiting.keys().isdisjoint(task.after))
            ordered.append(waiting.pop(ready.id))
        return ordered


class Schedule(Strict, frozen=True):
    cron: str
    timezone: str  # such as Europe/Prague


class Flow(Strict, frozen=True, kw_only=True):
    id: str = ""  # the name of its file
    name: str
    description: str = ""
    schedules: tuple[Schedule, ...] = ()
    phases: tuple[Phase, ...] = ()

    def tasks(self) -> Iterator[FlowTask]:
        return (task for phase in self.phases for task in phase.tasks)


def title_of(task: FlowTask, names: Mapping[str, str]) -> str:
    """What a task does, in a few words. `names` has the names of the transformations, by id."""
    if isinstance(task, RunTask):
        return f"Run {names.get(task.transformation, task.transformation)}"
    if isinstance(task, ReportTask):
        return f"Deliver {task.report}"
    return f"{str(task.__struct_config__.tag).capitalize()} {task.table}"


def notes_on(task: FlowTask, titles: Mapping[str, str]) -> list[str]:
    """A task's settings in a few words each. `titles` has the titles of the other tasks, by id."""
    notes = [f"to {task.file}"] if isinstance(task, ExportTask) else []
    if isinstance(task, WriteTask):
        notes = [f"to {task.to} in {task.connection}", task.mode]
    elif isinstance(task, RunTask):
        notes = [task.value_set, *(f"{name} = {value}" for name, value in task.variables.items())]
    notes += [f"after {titles.get(id, id)}" for id in task.after]
    notes += [f"if {' or '.join(titles.get(id, id) for id in task.on_failure_of)} fails"] * bool(task.on_failure_of)
    notes += [f"tries {task.retries + 1} times" * bool(task.retries), "may fail" * task.continue_on_failure]
    return [note for note in (*notes, "disabled" * (not task.enabled)) if note]


def check_export_file(file: str) -> None:
    if "\0" in file or PurePath(file).suffix.lower() not in EXPORT_FORMATS:
        raise InvalidInput(f'"{file}" is no file to export to. End its name in one of {", ".join(EXPORT_FORMATS)}.')


def check_flow(flow: Flow) -> None:
    """Refuses a flow that could never run, whatever the project holds."""
    if not flow.name.strip():
        raise InvalidInput("The flow needs a name.")
    phase_of: dict[str, int] = {}
    for number, phase in enumerate(flow.phases):
        for task in phase.tasks:
            if task.id in phase_of:
                raise InvalidInput(f'Two tasks have the id "{task.id}".')
            phase_of[task.id] = number
    for task in flow.tasks():
        if isinstance(task, ExportTask):
            check_export_file(task.file)
        elif isinstance(task, WriteTask) and (task.mode is WriteMode.CREATE or not task.destination.strip()):
            raise InvalidInput(f'"{task.id}" needs a table to write to, and a mode: replace, append or upsert.')
        for earlier in task.on_failure_of:
            if phase_of.get(earlier, len(flow.phases)) >= phase_of[task.id]:
                raise InvalidInput(
                    f'"{task.id}" runs if "{earlier}" fails, so that must be a task of an earlier phase.'
                )
        for earlier in task.after:
            if earlier not in phase_of:
                raise InvalidInput(f'"{task.id}" has no task to run after. {NotFound.among("task", earlier, phase_of)}')
            if phase_of[earlier] > phase_of[task.id]:
                raise InvalidInput(f'"{task.id}" runs after "{earlier}", so it cannot be in an earlier phase.')
    try:
        TopologicalSorter({task.id: task.after for task in flow.tasks()}).prepare()
    except CycleError as error:
        raise InvalidInput(f"These tasks wait for each other in a cycle: {' → '.join(error.args[1])}.") from error
