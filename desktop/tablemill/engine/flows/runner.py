"""One run of a flow: phase after phase, and in a phase one task at a time."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec.structs import replace

from tablemill.model.errors import Cancelled, TablemillError, explain
from tablemill.model.flow_runs import FlowRun, FlowStatus, TaskRun
from tablemill.model.flows import Flow, FlowTask
from tablemill.model.task import Task

_DISABLED = "It is disabled."


class Result(NamedTuple):
    text: str
    job_id: int | None = None
    has_failed: bool = False


def planned_tasks(flow: Flow, title_of: Callable[[FlowTask], str], earlier: FlowRun | None) -> tuple[TaskRun, ...]:
    """After an `earlier` run, what went well is not done again, up to the end of the phase that failed."""
    done = {(t.id, t.title): t for t in earlier.tasks if t.status is FlowStatus.SUCCESS} if earlier else {}
    planned: list[TaskRun] = []
    for phase in flow.phases:
        for task in phase.in_order():
            fresh = TaskRun(task.id, title_of(task))
            if not task.enabled:
                planned.append(replace(fresh, status=FlowStatus.SKIPPED, text=_DISABLED))
            elif old := done.get((fresh.id, fresh.title)):
                planned.append(replace(old, text="Done in an earlier run.", attempts=0, seconds=0))
            else:
                planned.append(fresh)
        if any(each.status is FlowStatus.WAITING for each in planned):
            done = {}
    return tuple(planned)


class FlowRunner:
    """Brings a run to its end. `on_change` gets the record each time it grows."""

    def __init__(
        self, run: FlowRun, task: Task, perform: Callable[[FlowTask], Result], on_change: Callable[[FlowRun], None]
    ) -> None:
        self._run, self._task, self._perform, self._on_change = run, task, perform, on_change
        self._tasks = {each.id: each for each in run.tasks}
        self._failures: dict[str, str] = {}  # the title of the failure behind each task that did not go well
        self._started = time.perf_counter()

    def run(self, flow: Flow) -> FlowRun:
        """A failure is part of the record, not an exception."""
        try:
            self._phases(flow)
        except Cancelled:
            self._end(FlowStatus.CANCELLED, "The run was cancelled.")
        except BaseException as error:
            self._end(FlowStatus.ERROR, f"Unexpected error: {error!r}")
            raise
        return self._run

    def _phases(self, flow: Flow) -> None:
        stop = ""  # why the flow stops; from then on only the tasks for a failure run
        for phase in flow.phases:
            waiting = [each for each in phase.in_order() if self._tasks[each.id].status is FlowStatus.WAITING]
            waiting = [each for each in waiting if each.on_failure_of or not stop]
            for each in waiting:
                if each.on_failure_of and not any(map(self._has_failed, each.on_failure_of)):
                    self._note(each.id, status=FlowStatus.SKIPPED, text="The failure that it is for did not happen.")
                elif cause := next(filter(None, map(self._failures.get, each.after)), None):
                    self._failures[each.id] = cause
                    self._note(each.id, status=FlowStatus.SKIPPED, text=f'It runs after "{cause}", which failed.')
                elif not self._try(each):
                    self._failures[each.id] = self._tasks[each.id].title
            for each in waiting:
                if self._has_failed(each.id) and not each.continue_on_failure:
                    stop = stop or f'"{self._failures[each.id]}" failed in an earlier phase.'
        self._end(FlowStatus.ERROR if stop else FlowStatus.WARNING if self._failures else FlowStatus.SUCCESS, stop)

    def _has_failed(self, id: str) -> bool:
        return self._tasks[id].status is FlowStatus.ERROR

    def _try(self, each: FlowTask) -> bool:
        started, title = time.perf_counter(), self._tasks[each.id].title
        for attempt in range(1, each.retries + 2):
            self._task.step(f"{self._run.flow_name}: {title}")
            self._note(each.id, status=FlowStatus.RUNNING, attempts=attempt)
            result = self._attempt(each)
            if not result.has_failed or attempt > each.retries:
                break
            self._note(each.id, text=result.text)
            self._task.step(f"{self._run.flow_name}: waiting to try {title} again")
            self._task.check(each.retry_seconds)
        status = FlowStatus.ERROR if result.has_failed else FlowStatus.SUCCESS
        self._note(
            each.id, status=status, text=result.text, job_id=result.job_id, seconds=time.perf_counter() - started
        )
        return not result.has_failed

    def _attempt(self, each: FlowTask) -> Result:
        try:
            return self._perform(each)
        except Cancelled:
            raise
        except (TablemillError, OSError) as error:
            return Result(explain(error), has_failed=True)

    def _end(self, status: FlowStatus, why: str) -> None:
        for id, each in self._tasks.items():
            if each.status in (FlowStatus.WAITING, FlowStatus.RUNNING):
                left_as = status if each.status is FlowStatus.RUNNING else FlowStatus.SKIPPED
                self._tasks[id] = replace(each, status=left_as, text=why)
        self._publish(status)

    def _note(self, id: str, **facts: Any) -> None:
        self._tasks[id] = replace(self._tasks[id], **facts)
        self._publish(FlowStatus.RUNNING)

    def _publish(self, status: FlowStatus) -> None:
        seconds = time.perf_counter() - self._started
        self._run = replace(self._run, tasks=tuple(self._tasks.values()), status=status, seconds=seconds)
        self._on_change(self._run)
