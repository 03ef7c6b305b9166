"""A change that is only tried. Its loads follow every rule of real ones, but their rows stay in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from tablemill.model.tables import Origin
from tablemill.model.task import Task
from tablemill.storage.changes import Change
from tablemill.storage.database import Cursor
from tablemill.storage.layout import rows_of
from tablemill.storage.loading import Rows, write_rows

next_trial_version = count(-1, -1).__next__


class DryRun(Change):
    """A change whose `catalog` shows Storage as it would be. Outside a transaction, any cursor can read its rows."""

    def __init__(self, cursor: Cursor, task: Task) -> None:
        super().__init__(cursor, Origin("Dry run"), task)
        self._versions: list[int] = []

    def close(self) -> None:
        with self.cursor.cursor() as cursor:  # its own may have been interrupted
            drop_trial_rows(cursor, self._versions)

    def _write(self, query: str) -> Rows:
        self._versions.append(next_trial_version())
        return write_rows(self.cursor, query, self._versions[-1])


def drop_trial_rows(cursor: Cursor, versions: list[int]) -> None:
    while versions:
        cursor.execute(f"DROP TABLE IF EXISTS {rows_of(versions.pop())}")


@contextmanager
def dry_run_before(change: Change) -> Iterator[DryRun]:
    """Tries loads ahead of a change that has written nothing yet. That change's transaction starts anew after it."""
    dry_run = DryRun(change.cursor, change.task)
    change.cursor.rollback()
    try:
        yield dry_run
    finally:
        dry_run.close()
    change.cursor.begin()
