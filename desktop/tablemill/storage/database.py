"""The process's one DuckDB instance, shut off from files and the network, and its turns at the Storage file."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
from filelock import FileLock, Timeout

from tablemill.model.errors import Cancelled, DamagedFile, SqlError
from tablemill.model.quoting import quote_text
from tablemill.model.task import Task, wait_listeners
from tablemill.project.atomic import replacing
from tablemill.project.disk import remove
from tablemill.project.folder import Fingerprint, fingerprint
from tablemill.storage.failures import explained
from tablemill.storage.instances import report_progress, start_instance
from tablemill.storage.layout import STORAGE, attach_statement, can_have_log, log_path, prepare
from tablemill.storage.relay import POLL_SECONDS, Answer, Question, Reader, Responder, others_activity

Cursor = duckdb.DuckDBPyConnection

_IDLE_SECONDS = 0.5  # Storage stays attached this long after work, so that scrolling does not reopen it
_RETRY_SECONDS = 0.05
_SPILL = "spill"
_ANSWER_SECONDS = 0.3  # another process that takes longer to answer is being waited for
_LARGEST_LOG = "2MB"  # a larger change goes straight into the file, where the detaching would write it a second time
_SESSION_SETTINGS = ["search_path", "TimeZone", "enable_progress_bar", "enable_progress_bar_print"]
_FILE_IN_USE = ("Could not set lock on file", "being used by another process", "File is already open")


class Database:
    def __init__(self, file: Path, lock_file: Path, scratch: Path) -> None:
        self._file, self.scratch = file, scratch
        self._root = _locked_instance(file, scratch)
        self._turn = FileLock(lock_file, thread_local=False)  # between processes; held while Storage is attached
        self._writer = threading.RLock()  # between threads
        self._state = threading.RLock()
        self._users = 0
        self._functions: set[str] = set()  # those of Python that SQL can call
        # Stores what is kept as text in the project. It is called before any work, unless a change is under way.
        self.catch_up: Callable[[], None] = lambda: None
        self._catching_up = threading.RLock()
        self._open_writes = 0  # of the thread that holds `_writer`
        self._is_lent = False  # the file is detached for `_lending`
        self._idle_timer: threading.Timer | None = None
        self._responder: Responder | None = None  # during a turn
        self._holders: list[Task] = []

    def cursor(self) -> Cursor:
        """A connection for one thread. It sees Storage only inside `holding`."""
        with self._state:
            cursor = self._root.cursor()
        report_progress(cursor)
        return cursor

    def define(self, name: str, function: Callable[..., object], parameters: list[Any], result: Any) -> None:
        """Lets the SQL of every connection call a function of Python, from now on."""
        with self._state:
            if name not in self._functions:
                self._root.create_function(name, function, parameters, result)
                self._functions.add(name)

    @contextmanager
    def holding(self, task: Task) -> Iterator[None]:
        """Keeps Storage attached, first waiting for any other program that has it."""
        with task.waiting():
            while not self._enter():
                self._say_waiting(task)
                task.check(_RETRY_SECONDS)
        self._holders.append(task)
        try:
            self._catch_up()
            yield
        finally:
            self._holders.remove(task)
            self._leave()

    @contextmanager
    def reading(self, task: Task) -> Iterator[Cursor]:
        """A cursor on one unchanging state of Storage. Readers never wait for this process's writer."""
        with self.holding(task), self.cursor() as cursor, task.watching(cursor), explained():
            cursor.begin()
            yield cursor

    @contextmanager
    def looking(self, task: Task) -> Iterator[Reader]:
        """Like `reading`, but another process that has Storage is asked, and answers from its last published state.

        Two queries may then see different states. That is no matter for the parts of a table, which never change.
        """
        if task.is_operation or self._try_turn():
            with self.reading(task) as cursor:
                yield cursor
        else:
            yield _Asking(partial(self._ask, task))

    def _ask(self, task: Task, query: str) -> Answer:
        """Runs the query itself if its own turn comes before the answer."""
        patient_until = time.monotonic() + _ANSWER_SECONDS
        with closing(Question(self.scratch, query)) as question, task.waiting():
            while not self._try_turn():
                if answer := question.answer():
                    return answer
                if time.monotonic() > patient_until:
                    self._say_waiting(task)
                task.check(POLL_SECONDS)
        with self.reading(task) as cursor:
            return Answer(cursor.execute(query).fetchall())

    def _say_waiting(self, task: Task) -> None:
        text, activity = "Waiting for another program to finish with Storage", others_activity(self.scratch)
        task.step(text := f"{text} ({activity})" if activity else text)
        for listener in wait_listeners:
            listener(text)

    def _activity(self) -> str:
        return next(filter(None, (task.activity for task in self._holders[::-1])), "")

    @contextmanager
    def _answering(self) -> Iterator[Cursor]:
        """A cursor for another process's query, within this turn."""
        with self._state:
            if self._is_lent or not self._responder:
                raise Cancelled
            self._users += 1
        try:
            with self.cursor() as cursor:
                yield cursor
        finally:
            with self._state:
                self._users -= 1
                if not self._idle_timer:  # answering does not make the turn longer than it must
                    self._let_go()

    @contextmanager
    def writing(self, task: Task) -> Iterator[None]:
        """Gives this thread the sole right to change Storage. It may be nested."""
        while not self._writer.acquire(timeout=_RETRY_SECONDS):
            task.step("Waiting for the work before it")
        try:
            with self.holding(task), self._counted_as_write():
                yield
        finally:
            self._writer.release()

    def _catch_up(self) -> None:
        """A reader waits for another thread's catching up, which is brief, but never for its other changes."""
        with self._catching_up:
            if self._writer.acquire(blocking=False):
                try:
                    if not self._open_writes:
                        with self._counted_as_write():
                            self.catch_up()
                finally:
                    self._writer.release()

    @contextmanager
    def _counted_as_write(self) -> Iterator[None]:
        self._open_writes += 1
        try:
            yield
        finally:
            self._open_writes -= 1

    def compact(self, task: Task) -> None:
        """Copies Storage to a new file. DuckDB reuses freed space, but seldom gives it back to the disk."""
        with self._lending(task) as file, replacing(file) as draft:
            with start_instance(self.scratch / "compaction") as instance, task.watching(instance), explained():
                task.step("Reclaiming space", 0, 1)
                instance.execute(f"""
                    {attach_statement(file, STORAGE)}; CHECKPOINT {STORAGE};
                    {attach_statement(draft, "fresh")};
                    COPY FROM DATABASE {STORAGE} TO fresh; CHECKPOINT fresh;
                """)
            # A checkpoint leaves a write-ahead log in place that holds only a torn commit. Beside the new file,
            # DuckDB would refuse to open either.
            for log in file.parent.glob(f"{file.name}.wal*"):
                remove(log)

    @contextmanager
    def _lending(self, task: Task) -> Iterator[Path]:
        """The file itself, closed and with everyone else kept waiting, so that it can be replaced."""
        with self.writing(task):
            while not self._lend():
                task.step("Waiting for the work before it")
                task.check(_RETRY_SECONDS)
            try:
                yield self._file
            finally:
                with self._state:
                    self._is_lent = False
                    self._end_turn()

    @property
    def folder(self) -> Path:
        return self._file.parent

    @property
    def spill_folder(self) -> Path:
        """The one folder that the instance may read and write."""
        return self.scratch / _SPILL

    def size(self) -> int:
        """Bytes on disk, the write-ahead log included."""
        return sum(size for _, size, _ in filter(None, self.fingerprint()))

    def fingerprint(self) -> Fingerprint:
        return fingerprint(self._file, self._file.with_name(f"{self._file.name}.wal"))

    def close(self) -> None:
        if responder := self._responder:
            responder.stop()
            responder.join()
        with self._state:
            self._let_go()
            self._root.close()

    def _enter(self) -> bool:
        with self._state:
            if self._is_lent or not (self._turn.is_locked or self._attach()):
                return False
            self._users += 1
            return True

    def _try_turn(self) -> bool:
        """Takes the turn if it is free. It lasts for a moment, as after any work."""
        if has_turn := self._enter():
            self._leave()
        return has_turn

    def _lend(self) -> bool:
        with self._state:
            if self._users == 1:
                self._close_file()
                self._is_lent = True
            return self._is_lent

    def _leave(self) -> None:
        with self._state:
            self._users -= 1
            if self._users == 0:
                self._stop_timer()
                self._idle_timer = threading.Timer(_IDLE_SECONDS, self._let_go)
                self._idle_timer.daemon = True
                self._idle_timer.start()

    def _attach(self) -> bool:
        if not can_have_log(self._file) and self._file.with_name(f"{self._file.name}.wal").exists():
            advice = "Open the project once in a folder without ? in its path, which recovers them."
            raise DamagedFile(f"{self._file} has changes from before a crash that cannot be read here. {advice}")
        try:
            self._turn.acquire(blocking=False)
        except Timeout:
            return False
        self._responder = Responder(self.scratch, self._answering, self._activity)
        try:
            if not can_have_log(self._file):  # a checkpoint still leaves a mark there while it runs
                log_path(self._file).parent.mkdir(parents=True, exist_ok=True)
            with explained():
                self._root.execute(attach_statement(self._file, STORAGE))
                if prepare(self._root) == 1:
                    from tablemill.storage.format_1 import upgrade

                    upgrade(self._root, self.folder)
        except (SqlError, OSError) as error:
            self._detach()
            if any(phrase in str(error) for phrase in _FILE_IN_USE):  # by a program other than Tablemill
                return False
            raise DamagedFile(f"{self._file} cannot be opened: {error}") from error
        return True

    def _let_go(self) -> None:
        with self._state:
            self._stop_timer()
            if self._users == 0 and self._turn.is_locked:
                self._detach()

    def _detach(self) -> None:
        try:
            self._close_file()
        finally:
            self._end_turn()

    def _end_turn(self) -> None:
        if self._responder:
            self._responder.stop()
            self._responder = None
        if not can_have_log(self._file):
            with suppress(OSError):
                for mark in log_path(self._file).parent.glob(".*.tmp"):  # left by a compaction that was killed
                    mark.unlink()
                os.removedirs(log_path(self._file).parent)
        self._turn.release()

    def _close_file(self) -> None:
        # On a full disk the closing checkpoint fails. What was committed is then safe in the write-ahead log.
        with explained(), suppress(duckdb.IOException):
            self._root.execute(f"DETACH DATABASE IF EXISTS {STORAGE}")

    def _stop_timer(self) -> None:
        if self._idle_timer:
            self._idle_timer.cancel()
            self._idle_timer = None


class _Asking(NamedTuple):
    ask: Callable[[str], Answer]

    def execute(self, query: str, /) -> Answer:
        return self.ask(query)


def _locked_instance(file: Path, scratch: Path) -> Cursor:
    root = start_instance(scratch / _SPILL, ieee_floating_point_ops=False, errors_as_json=True)  # or 1/0 is inf
    own_files = [str(log_path(file, suffix)) for suffix in ("", ".wal", ".wal.checkpoint", ".wal.recovery")]
    root.execute(f"""
        SET checkpoint_threshold = '{_LARGEST_LOG}';
        SET allowed_paths = [{", ".join(map(quote_text, own_files))}];
        SET allowed_configs = [{", ".join(map(quote_text, _SESSION_SETTINGS))}];
        SET enable_external_access = false;
        SET lock_configuration = true;
    """)
    return root
