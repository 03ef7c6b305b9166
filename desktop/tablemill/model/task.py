"""The link between a piece of work and whoever waits for it: progress and changes one way, Cancel the other."""

import copy
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol

from tablemill.model.changes import Changes
from tablemill.model.errors import Cancelled, TimedOut
from tablemill.model.jobs import Job

_WATCH_SECONDS = 0.05

# Each is told, again and again, what any work of this process is waiting for while another program has Storage.
wait_listeners: list[Callable[[str], None]] = []


class Progress(NamedTuple):
    text: str
    fraction: float | None = None  # of the whole task, where known


class Interruptible(Protocol):
    def interrupt(self) -> None: ...
    def query_progress(self) -> float: ...


class Task:
    def __init__(self, on_progress: Callable[[Progress], None] = lambda _: None) -> None:
        self._on_progress = on_progress
        self._cancelled = threading.Event()
        self._text = ""
        self._span: tuple[float, float] | None = None
        self.on_job: Callable[[Job], None] = lambda _: None  # gets the record of a job each time it grows
        self.is_operation = False  # then it waits for other programs to finish, and never reads what they are replacing
        self.is_preview = False  # then Storage commits nothing for it, and the document stores write nothing
        self.is_scheduled = False  # then nobody is there to be asked, and nobody has just asked for it
        self.is_assistant = False  # then what it does is marked as the assistant's, and none of it is trusted
        self.changes = Changes()

    @property
    def is_attended(self) -> bool:
        """Whether the user began it herself, so that she may be asked to trust a script or a connection."""
        return not (self.is_scheduled or self.is_assistant)

    def for_assistant(self) -> "Task":
        task = copy.copy(self)
        task.is_assistant = True
        return task

    def for_operation(self, is_preview: bool) -> "Task":
        """A task with the same progress and Cancel that collects changes of its own."""
        task = copy.copy(self)
        task.is_operation, task.is_preview, task.changes = True, is_preview or self.is_preview, Changes()
        return task

    def without_cancel(self) -> "Task":
        """The same task, for work that must be finished once it has begun."""
        task = copy.copy(self)
        task._cancelled = threading.Event()
        return task

    @property
    def activity(self) -> str:
        """The step that it is at."""
        return self._text

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    def cancel(self) -> None:
        """Asks the work to stop. It may be called from any thread."""
        self._cancelled.set()

    def check(self, after_seconds: float = 0) -> None:
        if self._cancelled.wait(after_seconds):
            raise Cancelled

    def step(self, text: str, number: int = 0, of: int = 0) -> None:
        """Announces the next piece of work: `number` (from 0) `of` so many, where the count is known."""
        self.check()
        self._text, self._span = text, (number / of, 1 / of) if of else None
        self.advance(0)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """After the steps inside, which say what is waited for, it is back at the step that it was at."""
        before = self._text, self._span
        yield
        if (self._text, self._span) != before:
            self._text, self._span = before
            self.advance(0)

    def advance(self, share_of_step: float) -> None:
        self._on_progress(Progress(self._text, self._span[0] + self._span[1] * share_of_step if self._span else None))

    @contextmanager
    def watching(self, query: Interruptible, timeout: float = math.inf) -> Iterator[None]:
        """Reports the progress of the queries run inside, and interrupts them on Cancel or after `timeout` seconds."""
        self.check()
        done, deadline = threading.Event(), time.monotonic() + timeout

        def watch() -> None:
            while not done.wait(_WATCH_SECONDS):
                if self.cancelled or time.monotonic() > deadline:
                    query.interrupt()  # repeated, because one that lands between two queries is lost
                elif (percent := query.query_progress()) > 0:
                    self.advance(min(percent, 100) / 100)

        watcher = threading.Thread(target=watch, name="query watcher", daemon=True)
        watcher.start()
        try:
            yield
        except Exception as error:
            self.check()
            if time.monotonic() > deadline:
                raise TimedOut(f"The statement ran past the query timeout of {timeout:g} s.") from error
            raise
        finally:
            done.set()
            watcher.join()
