"""What the previewers share that run from the top each time: a staging that holds the last result."""

from collections.abc import Iterator
from contextlib import contextmanager

from tablemill.engine.sheets.shared_cursor import SharedCursor
from tablemill.engine.staging.database import Staging
from tablemill.model.task import Task
from tablemill.storage.database import Database
from tablemill.storage.failures import explained


class FreshPreviewer:
    def __init__(self, database: Database) -> None:
        self._database, self._cursor = database, SharedCursor()
        self._staging: Staging | None = None

    def close(self) -> None:
        with self._cursor.changing(Task()):
            self._close_staging()

    @contextmanager
    def _new_staging(self, task: Task, timeout: float) -> Iterator[Staging]:
        """It lasts until the next one is made."""
        with self._cursor.changing(task), self._database.holding(task), explained():
            self._close_staging()
            self._staging = Staging(self._database, task, timeout)
            yield self._staging

    def _close_staging(self) -> None:
        if staging := self._staging:
            self._staging = None
            staging.close()
