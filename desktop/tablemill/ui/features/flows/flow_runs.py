"""The runs and next times of the project's flows. It starts their runs, on request and when they are due."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtWidgets import QWidget

from tablemill.api.operations.flows import AllowOverwriting, RunDueFlows, RunFlow, ScheduleFlow
from tablemill.model.errors import Cancelled, explain
from tablemill.model.flow_runs import FlowRun, FlowStatus
from tablemill.model.flows import Flow
from tablemill.model.task import Task
from tablemill.ui.components.documents.open_document import OpenDocument
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.statuses import LOOKS, StatusLook
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.background import Failure, Lane
from tablemill.ui.kit.dialogs import confirm

_POLL_MILLISECONDS = 1000
_RUNS_SHOWN = 50  # of each flow
_DUE = ""  # in place of a flow's id, for the work that runs all that are due
FLOW_LOOKS = {FlowStatus(status): look for status, look in LOOKS.items()} | {
    FlowStatus.WARNING: StatusLook("Partly failed", "warning-fill", "warning"),
    FlowStatus.SKIPPED: StatusLook("Skipped", "prohibit", "faint"),
}


class FlowsState(NamedTuple):
    next_times: dict[str, datetime]  # of those that are switched on
    runs: dict[str, list[FlowRun]]  # newest first


class FlowRuns(QObject):
    changed = Signal()

    def __init__(self, session: ProjectSession, save_all: Callable[[], object]) -> None:
        super().__init__(session)
        self._session, self._project, self._save_all = session, session.project, save_all
        self.next_times, self.runs = FlowsState({}, {})
        self._tasks: dict[str, Task] = {}
        self._last_error = ""
        timer = QTimer(self)
        timer.timeout.connect(lambda: None if self._is_looking else self.refresh())
        timer.start(_POLL_MILLISECONDS)
        session.flows.changed.connect(self.refresh)
        self.refresh()

    def refresh(self, _: object = None) -> None:
        self._is_looking = True
        self._session.background.run(self._read, self._take, failed=self._complain, owner=self, name="flows")

    def last_run(self, id: str) -> FlowRun | None:
        return next(iter(self.runs.get(id, ())), None)

    def is_running(self, id: str) -> bool:
        """Whether this window is running the flow."""
        last = self.last_run(id)
        return id in self._tasks or (_DUE in self._tasks and last is not None and last.status is FlowStatus.RUNNING)

    def start(self, parent: QWidget, document: OpenDocument[Flow], from_failure: bool = False) -> None:
        """Runs a flow. It first asks before overwriting files outside the project that the user did not choose."""
        session, flow = self._session, document.value

        def run(_: object = None) -> None:
            self._save_all()
            if document.is_saved:  # else its page says why not
                self._start(flow.id, lambda task: [self._project.apply(RunFlow(flow.id, from_failure), task).result])

        def ask(paths: list[Path]) -> None:
            if paths:
                text = "\n".join(
                    [f"{flow.name} overwrites these, now and each time that it runs:", "", *map(str, paths)]
                )
                allow = partial(session.apply, AllowOverwriting(tuple(paths)), run, lane=Lane.READ)
                confirm(parent, "Overwrite files outside the project?", text, "Overwrite", allow, is_final=True)
            else:
                run()

        session.background.run(lambda _: self._project.flows.files_at_risk(flow), ask, lane=Lane.SAVE, owner=parent)

    def cancel(self, id: str) -> None:
        if task := self._tasks.get(id) or self._tasks.get(_DUE):
            task.cancel()

    def switch(self, document: OpenDocument[Flow], is_on: bool) -> None:
        operation = ScheduleFlow(document.value.id, is_on=is_on)
        document.sync(partial(self._session.apply, operation, self.refresh, lane=Lane.SAVE))

    def _read(self, _: Task) -> FlowsState:
        store = self._project.flows
        flows = store.listing().documents
        return FlowsState(store.next_times(flows), {flow.id: store.runs(flow.id, _RUNS_SHOWN) for flow in flows})

    def _take(self, state: FlowsState) -> None:
        self._is_looking = False
        if state != (self.next_times, self.runs):
            self.next_times, self.runs = state
            self.changed.emit()
        if any(time <= datetime.now(UTC) for time in self.next_times.values()):
            self._start(_DUE, lambda task: self._project.apply(RunDueFlows(), task).result)

    def _start(self, id: str, work: Callable[[Task], list[FlowRun]]) -> None:
        def ended(runs: list[FlowRun]) -> None:
            del self._tasks[id]
            self.changed.emit()
            for run in runs:
                self._announce(run)

        def failed(error: Failure) -> None:
            ended([])
            if id == _DUE:
                self._complain(error)
            elif not isinstance(error, Cancelled):
                self._session.warn(explain(error))

        if id not in self._tasks:
            topic = None if id == _DUE else ("flow", id)  # which flows are due differs each time
            self._tasks[id] = self._session.background.run(work, ended, failed=failed, lane=Lane.WRITE, topic=topic)
            self.changed.emit()

    def _announce(self, run: FlowRun) -> None:
        self.refresh()
        self._session.refresh()
        if run.failures:
            first, show = run.failures[0], Action("Show", partial(self._session.show, "flow", run.flow_id))
            self._session.warn(
                f"{run.flow_name}: {first.title} failed. {first.text}", show, partial(self._has_recovered, run)
            )
        elif run.status is FlowStatus.SUCCESS:
            self._session.tell(f"{run.flow_name} has run")

    def _has_recovered(self, failed: FlowRun) -> bool:
        last = self.last_run(failed.flow_id)
        has_run_well = last is not None and last.id > failed.id and last.status is FlowStatus.SUCCESS
        return has_run_well or not self._session.flows.holds(failed.flow_id)

    def _complain(self, error: Failure) -> None:
        """Warns of a failure, but only once however long it lasts."""
        self._is_looking = False
        if not isinstance(error, Cancelled) and explain(error) != self._last_error:
            self._last_error = explain(error)
            self._session.warn(self._last_error)
