"""A change that is only tried. Its loads follow every rule of real ones, but their rows stay in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

from tablemill.model.tables import Origin
from tablemill.model.task import Task
from tablemill.storage.changes import Change
from tablemill.storage.database import Cursor
from tablemill.storage.parts import PartWriter

next_dry_number = count(-1, -1).__next__


class DryRun(Change):
    """Its `catalog` shows Storage as it would be. Outside a transaction, any cursor can read its tables."""

    def __init__(self, cursor: Cursor, task: Task) -> None:
        super().__init__(cursor, Origin("Dry run"), task)
        self.writer = PartWriter(cursor, next_dry_number)

    def next_number(self) -> int:
        """Above every number in Storage, without using one up."""
        return 2**62 - next_dry_number()

    def close(self) -> None:
        with self.cursor.cursor() as cursor:  # its own may have been interrupted
            PartWriter(cursor, next_dry_number).drop(self.writer.numbers)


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
