"""A lasting staging has one connection, which its temporary tables belong to. Runs and readers take turns at it."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import count

from tablemill.engine.sheets.sheet import Sheet
from tablemill.model.errors import NotFound
from tablemill.model.task import Task
from tablemill.storage.catalog import columns_of
from tablemill.storage.database import Cursor
from tablemill.storage.failures import explained

_editions = count(1)


class SharedCursor:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._edition = 0
        self._reader: Task | None = None

    @contextmanager
    def changing(self, task: Task) -> Iterator[None]:
        """Ends the life of the sheets made before."""
        self._edition = next(_editions)
        if reader := self._reader:
            reader.cancel()
        with self._turn(task):
            yield

    def sheet(self, name: str, cursor: Cursor, table: str | None) -> Sheet | None:
        """Call it inside `changing`."""
        if table is None:
            return None
        [(rows,)] = cursor.execute(f"SELECT count(*) FROM {table}").fetchall()
        reading = partial(self._reading, self._edition, cursor)
        return Sheet(name, columns_of(cursor, table), rows, table, reading, self._edition, new_cursor=cursor.cursor)

    @contextmanager
    def _reading(self, edition: int, cursor: Cursor, task: Task) -> Iterator[Cursor]:
        with self._turn(task):
            if edition != self._edition:
                raise NotFound("This result has been replaced by a newer one.")
            self._reader = task
            try:
                with task.watching(cursor), explained():
                    yield cursor
            finally:
                self._reader = None

    @contextmanager
    def _turn(self, task: Task) -> Iterator[None]:
        while not self._lock.acquire(timeout=0.02):
            task.check()
        try:
            yield
        finally:
            self._lock.release()
