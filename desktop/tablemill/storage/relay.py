"""Lets a process read while another has the Storage file, which DuckDB gives to only one at a time.

The reader leaves a query as a file in its scratch folder. The process that has Storage runs it on the last published
state, and leaves the rows beside it. That process also notes what it is doing, for those who have to wait.
"""

import json
import secrets
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import duckdb

from tablemill.model.errors import SqlError, TablemillError
from tablemill.model.task import Task
from tablemill.project.disk import patiently
from tablemill.storage.failures import explained

Row = tuple[Any, ...]

POLL_SECONDS = 0.02
_ACTIVITY = "activity"
_MOST_ROWS = 100_000
_PLAIN = (str, int, float, type(None))  # what JSON gives back as it was


class Result(Protocol):
    def fetchall(self) -> list[Row]: ...


class Reader(Protocol):
    """As much of a cursor as a query needs."""

    def execute(self, query: str, /) -> Result: ...


class Answer(NamedTuple):
    rows: list[Row]

    def fetchall(self) -> list[Row]:
        return self.rows


class Question:
    """One query for whichever process has Storage. Closing it cancels the query."""

    def __init__(self, scratch: Path, query: str) -> None:
        self._path = scratch / f"{secrets.token_hex(8)}.question"
        _leave(self._path, query)

    def answer(self) -> Answer | None:
        """None until it has come. It never comes for rows that are too many, or not plain text and numbers."""
        try:
            found = json.loads(_answer_to(self._path).read_bytes())
        except OSError:
            return None
        if isinstance(found, str):
            raise SqlError(found)
        return Answer(list(map(tuple, found)))

    def close(self) -> None:
        for path in (self._path, _answer_to(self._path)):
            with suppress(OSError):
                path.unlink()


class Responder:
    """Answers the other processes for the length of one turn at Storage."""

    def __init__(
        self,
        scratch: Path,
        cursor: Callable[[], AbstractContextManager[duckdb.DuckDBPyConnection]],
        activity: Callable[[], str],
    ) -> None:
        self._scratch, self._cursor, self._activity = scratch, cursor, activity
        self._stopped = threading.Event()
        self._taken: dict[Path, tuple[Task, threading.Thread]] = {}
        self._noting = threading.Lock()
        with suppress(OSError):
            for path in _activity_files(scratch):  # of a process that was killed
                path.unlink()
        self._listener = threading.Thread(target=self._listen, name="storage responder", daemon=True)
        self._listener.start()

    def stop(self) -> None:
        """The queries that are running are cancelled soon after."""
        with self._noting:
            self._stopped.set()
            self._note("")

    def join(self) -> None:
        self._listener.join()

    def _listen(self) -> None:
        noted = ""
        while not self._stopped.wait(POLL_SECONDS):
            with self._noting:
                if not self._stopped.is_set() and (activity := self._activity()) != noted:
                    self._note(noted := activity)
            with suppress(OSError):
                self._take(set(self._scratch.parent.glob("*/*.question")))
        self._take(set())

    def _take(self, questions: set[Path]) -> None:
        for path in self._taken.keys() - questions:
            task, thread = self._taken.pop(path)
            task.cancel()
            thread.join()
        for path in questions - self._taken.keys():
            thread = threading.Thread(target=self._answer, args=(path, task := Task()), daemon=True)
            self._taken[path] = task, thread
            thread.start()

    def _answer(self, path: Path, task: Task) -> None:
        with suppress(TablemillError, OSError, UnicodeError), self._cursor() as cursor:  # else the reader waits
            try:
                with task.watching(cursor), explained():
                    rows = _rows_of(cursor, path.read_bytes().decode())
            except SqlError as error:
                _leave(_answer_to(path), json.dumps(str(error)))
            else:
                if len(rows) <= _MOST_ROWS and all(isinstance(value, _PLAIN) for row in rows for value in row):
                    _leave(_answer_to(path), json.dumps(rows))

    def _note(self, activity: str) -> None:
        with suppress(OSError):
            if activity:
                _leave(self._scratch / _ACTIVITY, activity)
            else:
                (self._scratch / _ACTIVITY).unlink()


def others_activity(scratch: Path) -> str:
    """What the process that has Storage is doing, if it has said."""
    with suppress(OSError):
        for path in _activity_files(scratch):
            return path.read_text(encoding="utf-8", errors="replace")
    return ""


def _rows_of(cursor: duckdb.DuckDBPyConnection, query: str) -> list[Row]:
    if [statement.type for statement in cursor.extract_statements(query)] != [duckdb.StatementType.SELECT]:
        raise SqlError("Only a query can be answered while another program has Storage.")
    cursor.execute("BEGIN TRANSACTION READ ONLY")
    return cursor.execute(query).fetchmany(_MOST_ROWS + 1)


def _activity_files(scratch: Path) -> list[Path]:
    return list(scratch.parent.glob(f"*/{_ACTIVITY}"))


def _answer_to(question: Path) -> Path:
    return question.with_suffix(".answer")


def _leave(path: Path, text: str) -> None:
    """The file appears whole. It need not outlast a crash, so the disk is not awaited."""
    draft = path.with_name(f"{path.name}.new")
    draft.write_bytes(text.encode(errors="replace"))
    patiently(lambda: draft.replace(path))
