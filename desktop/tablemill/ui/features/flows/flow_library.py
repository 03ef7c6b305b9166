"""The project's flows as the window sees them. It starts their runs, on request and when they are due."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from PySide6.QtCore import QObject, QTimer, Signal

from tablemill.api.flows import FlowListing
from tablemill.model.errors import Cancelled, explain
from tablemill.model.flow_runs import FlowRun, FlowStatus
from tablemill.model.flows import Flow
from tablemill.model.task import Task
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.statuses import LOOKS, StatusLook
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.background import Failure, Lane
from tablemill.ui.kit.notices import Notice

_POLL_MILLISECONDS = 1000
_RUNS_SHOWN = 50  # of each flow
_DUE = ""  # in place of a flow's id, for the work that runs all that are due
FLOW_LOOKS = {FlowStatus(status): look for status, look in LOOKS.items()} | {
    FlowStatus.WAITING: StatusLook("Waiting", "circle", "faint"),
    FlowStatus.WARNING: StatusLook("Partly failed", "warning-fill", "warning"),
    FlowStatus.SKIPPED: StatusLook("Skipped", "prohibit", "faint"),
}


class FlowsState(NamedTuple):
    listing: FlowListing
    next_times: dict[str, datetime]  # of those that are switched on
    runs: dict[str, list[FlowRun]]  # newest first


class FlowLibrary(QObject):
    changed = Signal()
    starting = Signal()  # the last moment to save what was typed

    def __init__(self, session: ProjectSession) -> None:
        super().__init__(session)
        self._session, self.store = session, session.project.flows
        self.listing, self.next_times, self.runs = self._picture = FlowsState(FlowListing([], {}), {}, {})
        self.is_loaded = False
        self._tasks: dict[str, Task] = {}
        self._last_error = ""
        timer = QTimer(self)
        timer.timeout.connect(lambda: None if self._is_looking else self.refresh())
        timer.start(_POLL_MILLISECONDS)
        self.refresh()

    def refresh(self, _: object = None) -> None:
        self._is_looking = True
        self._session.background.run(self._read, self._take, failed=self._complain, owner=self, name="flows")

    def add(self, flow: Flow) -> None:
        """Lists a flow that was just created, so that its page can open before the next listing arrives."""
        if flow not in self.listing.flows:
            self.listing = self.listing._replace(flows=[*self.listing.flows, flow])
        self.refresh()

    def restore(self, id: str) -> None:
        self._session.background.run(lambda _: self.store.restore(id), self.refresh, lane=Lane.SAVE)

    def last_run(self, id: str) -> FlowRun | None:
        return next(iter(self.runs.get(id, ())), None)

    def is_running(self, id: str) -> bool:
        """Whether this window is running the flow."""
        last = self.last_run(id)
        return id in self._tasks or (_DUE in self._tasks and last is not None and last.status is FlowStatus.RUNNING)

    def start(self, flow: Flow, from_failure: bool = False) -> None:
        self.starting.emit()
        self._start(flow.id, lambda task: [self.store.run(flow, task, from_failure)])

    def cancel(self, id: str) -> None:
        if task := self._tasks.get(id) or self._tasks.get(_DUE):
            task.cancel()

    def switch(self, flow: Flow, is_on: bool) -> None:
        self._session.background.run(lambda _: self.store.switch(flow, is_on), self.refresh, lane=Lane.SAVE)

    def _read(self, _: Task) -> FlowsState:
        listing = self.store.listing()
        runs = {flow.id: self.store.runs(flow.id, _RUNS_SHOWN) for flow in listing.flows}
        return FlowsState(listing, self.store.next_times(listing.flows), runs)

    def _take(self, picture: FlowsState) -> None:
        self._is_looking = False
        if picture != self._picture or not self.is_loaded:
            self.listing, self.next_times, self.runs = self._picture = picture
            self.is_loaded = True
            self.changed.emit()
        if any(time <= datetime.now(UTC) for time in self.next_times.values()):
            self._start(_DUE, self.store.run_due)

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
            self._tasks[id] = self._session.background.run(work, ended, failed=failed, lane=Lane.WRITE)
            self.changed.emit()

    def _announce(self, run: FlowRun) -> None:
        self.refresh()
        self._session.refresh()
        if run.failures:
            first, show = run.failures[0], Action("Show", partial(self._session.show, "flow", run.flow_id))
            self._session.noticed.emit(Notice(f"{run.flow_name}: {first.title} failed. {first.text}", show, True))
        elif run.status is FlowStatus.SUCCESS:
            self._session.tell(f"{run.flow_name} has run")

    def _complain(self, error: Failure) -> None:
        """Warns of a failure, but only once however long it lasts."""
        self._is_looking = False
        if not isinstance(error, Cancelled) and explain(error) != self._last_error:
            self._last_error = explain(error)
            self._session.warn(self._last_error)
