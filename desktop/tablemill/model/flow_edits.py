"""Edits to a flow. Each takes the flow and returns the next; phases are named by position, and tasks by id."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from tablemill.model.errors import NotFound
from tablemill.model.flows import Flow, FlowTask, Phase, ReportTask, RunTask
from tablemill.model.names import id_from_name, unused_name
from tablemill.model.renaming import renamed_id


def find_task(flow: Flow, id: str) -> FlowTask:
    tasks = {task.id: task for task in flow.tasks()}
    if id not in tasks:
        raise NotFound.among("task", id, tasks)
    return tasks[id]


def unused_task_id(flow: Flow, kind: type[FlowTask], subject: str) -> str:
    """An id for a new task, made from `subject`: the id of its transformation, table or report."""
    words = subject if kind is RunTask else f"{kind.__struct_config__.tag} {subject.rpartition('.')[2]}"
    return unused_name(id_from_name(words), (task.id for task in flow.tasks()), "-")


def add_phase(flow: Flow, name: str = "") -> Flow:
    name = name or unused_name(f"Phase {len(flow.phases) + 1}", (phase.name for phase in flow.phases))
    return replace(flow, phases=(*flow.phases, Phase(name)))


def change_phase(flow: Flow, at: int, **values: Any) -> Flow:
    return replace(flow, phases=(*flow.phases[:at], replace(flow.phases[at], **values), *flow.phases[at + 1 :]))


def move_phase(flow: Flow, at: int, before: int | None) -> Flow:
    """Moves a phase to stand above the one that is now at `before`, or last."""
    order = sorted(range(len(flow.phases)), key=lambda n: n if n != at else _or_last(before, flow) - 0.5)
    return replace(flow, phases=tuple(flow.phases[n] for n in order))


def remove_phase(flow: Flow, at: int) -> Flow:
    for task in flow.phases[at].tasks:
        flow = remove_task(flow, task.id)
    return replace(flow, phases=flow.phases[:at] + flow.phases[at + 1 :])


def place_task(flow: Flow, task: FlowTask, phase: int, before: str | None = None) -> Flow:
    """Adds the task, or moves it, to stand above the task `before` of that phase, or last."""
    if before == task.id:
        return flow
    flow = _substitute(flow, lambda each: [] if each.id == task.id else [each])
    tasks = flow.phases[phase].tasks
    at = next((n for n, each in enumerate(tasks) if each.id == before), len(tasks))
    return change_phase(flow, phase, tasks=(*tasks[:at], task, *tasks[at:]))


def nudge_task(flow: Flow, task: FlowTask, step: int) -> Flow:
    """Moves a task one place up (-1) or down (1). At the edge of its phase it enters the neighbouring one."""
    places = [(at, id) for at, phase in enumerate(flow.phases) for id in (*(t.id for t in phase.tasks), None)]
    here = [id for _, id in places].index(task.id)
    del places[here]
    return place_task(flow, task, *places[here + step]) if 0 <= here + step < len(places) else flow


def change_task(flow: Flow, task: FlowTask) -> Flow:
    return _substitute(flow, lambda each: [task if each.id == task.id else each])


def remove_task(flow: Flow, id: str) -> Flow:
    """Removes a task. The tasks that ran after it no longer wait for it."""

    def without(task: FlowTask) -> FlowTask:
        after, causes = (tuple(each for each in ids if each != id) for ids in (task.after, task.on_failure_of))
        would_always_run = bool(task.on_failure_of) and not causes
        return replace(task, after=after, on_failure_of=causes, enabled=task.enabled and not would_always_run)

    return _substitute(flow, lambda task: [] if task.id == id else [without(task)])


def with_renamed_tables(flow: Flow, renamed: dict[str, str]) -> Flow:
    """Makes tasks follow their tables. `renamed` has the new id of a table or a bucket by its old one."""
    return _substitute(
        flow, lambda t: [t if isinstance(t, RunTask | ReportTask) else replace(t, table=renamed_id(t.table, renamed))]
    )


def _or_last(position: int | None, flow: Flow) -> int:
    return len(flow.phases) if position is None else position


def _substitute(flow: Flow, by: Callable[[FlowTask], list[FlowTask]]) -> Flow:
    phases = (replace(phase, tasks=tuple(new for task in phase.tasks for new in by(task))) for phase in flow.phases)
    return replace(flow, phases=tuple(phases))
