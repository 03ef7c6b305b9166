"""The one way to do work off the UI thread. Results, progress and failures come back on the UI thread."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any, TypeVar

from PySide6.QtCore import QCoreApplication, QObject, Qt, Signal
from shiboken6 import isValid

from tablemill.model.errors import Cancelled, TablemillError, explain
from tablemill.model.task import Progress, Task

T = TypeVar("T")
Failure = TablemillError | OSError  # what work is expected to fail with


class Lane(Enum):
    READ = auto()  # many at once
    WRITE = auto()  # changes to Storage, one after the other
    SAVE = auto()  # changes to definitions, one after the other; they never wait for Storage


@dataclass(eq=False)
class PendingWork:
    task: Task
    lane: Lane
    slot: tuple[int, str] | None
    progress: Progress | None = None
    superseded: bool = False


class Background(QObject):
    activity_changed = Signal()
    failed = Signal(str)  # an expected failure that its caller did not handle
    answered = Signal(object)  # the topic of work that has ended, just before its caller hears of it
    _posted = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.pending: list[PendingWork] = []
        self.answering: object = None  # the topic of the work whose caller is being answered now
        self._closed = False
        self._owners: set[int] = set()
        self._pools = {lane: ThreadPoolExecutor(16 if lane is Lane.READ else 1, lane.name) for lane in Lane}
        self._posted.connect(self._call, Qt.ConnectionType.QueuedConnection)

    def run(
        self,
        work: Callable[[Task], T],
        then: Callable[[T], object] = lambda _: None,
        *,
        failed: Callable[[Failure], object] | None = None,
        lane: Lane = Lane.READ,
        owner: QObject | None = None,
        name: str = "",
        topic: object = None,
    ) -> Task:
        """Calls `then` with the result, or `failed` with the error (`Cancelled` too), unless `owner` is gone by then.

        Work with a `name` supersedes the owner's earlier work of that name, which is cancelled and never answers.
        `topic` is equal for all tries of one action, so that the next try can end what was said about the last.
        """
        if name:
            self.drop(owner, name)
        task = Task(lambda progress: self.post(partial(self._progressed, entry, progress)))
        entry = PendingWork(task, lane, (id(owner), name) if name else None)

        def attempt() -> T:
            task.check()
            return work(task)

        def finish(future: Future[T]) -> None:
            self.pending.remove(entry)
            self.activity_changed.emit()
            error = future.exception()
            if error is not None and not isinstance(error, Failure):
                raise error  # a bug: it goes to the handler of unexpected exceptions
            if entry.superseded or (owner is not None and not isValid(owner)):
                return
            if error is None or (topic and not isinstance(error, Cancelled)):
                self.answered.emit(topic or entry.slot)
            outer, self.answering = self.answering, topic or entry.slot
            try:
                if error is None:
                    then(future.result())
                elif failed:
                    failed(error)
                elif not isinstance(error, Cancelled):
                    self.failed.emit(explain(error))
            finally:
                self.answering = outer

        if not self._closed:
            if owner is not None and name and id(owner) not in self._owners:
                self._owners.add(id(owner))
                owner.destroyed.connect(partial(self._disown, id(owner)))
            self.pending.append(entry)
            self._pools[lane].submit(attempt).add_done_callback(lambda future: self.post(partial(finish, future)))
        return task

    def clean_up(self, close: Callable[[], object]) -> None:
        """Calls `close` in the background for a widget that is gone. Closing the project makes that unnecessary."""
        if not self._closed:
            self.run(lambda _: close())

    def drop(self, owner: QObject | None, name: str) -> bool:
        """Cancels the owner's work of that name, so that it never answers, and says whether there was any."""
        dropped = [entry for entry in self.pending if entry.slot == (id(owner), name) and not entry.superseded]
        for entry in dropped:
            entry.superseded = True
            entry.task.cancel()
        return bool(dropped)

    def post(self, call: Callable[[], object]) -> None:
        """Makes the call on the UI thread. Safe from any thread."""
        self._posted.emit(call)

    def busy_with(self, lane: Lane) -> bool:
        return any(entry.lane is lane for entry in self.pending)

    def finish(self, lane: Lane) -> None:
        """Blocks until the WRITE or SAVE lane is idle and all its work has answered."""
        while self.busy_with(lane) and not self._closed:
            self._pools[lane].submit(lambda: None).result()
            QCoreApplication.sendPostedEvents(self)

    def close(self) -> None:
        """Cancels all but the saves, and waits for the threads. Nothing answers afterwards."""
        self._closed = True
        for entry in self.pending:
            if entry.lane is not Lane.SAVE:
                entry.task.cancel()
        for pool in self._pools.values():
            pool.shutdown()

    def _disown(self, owner_id: int) -> None:
        """Cancels the named work of an owner that was destroyed."""
        self._owners.discard(owner_id)
        for entry in self.pending:
            if entry.slot and entry.slot[0] == owner_id:
                entry.task.cancel()

    def _call(self, call: Callable[[], Any]) -> None:
        if not self._closed:
            call()

    def _progressed(self, entry: PendingWork, progress: Progress) -> None:
        if progress.text or entry.progress:
            entry.progress = progress if progress.text else None
            self.activity_changed.emit()
