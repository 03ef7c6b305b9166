"""Writes an output once: straight into the Storage file, as a hidden draft that the publishing only has to rename.

In the staging it would be written twice, and spill to disk on the way.
"""

from tablemill.engine.executors.executor import JobContext
from tablemill.engine.optimiser.script import NewTable, StandIn
from tablemill.model.mappings import covers
from tablemill.storage.changes import transaction
from tablemill.storage.failures import explained
from tablemill.storage.layout import DRAFTS, drop_drafts


class Drafts:
    def __init__(self, job: JobContext) -> None:
        self._job, self._used = job, 0

    def stand_in(self, table: NewTable) -> StandIn | None:
        if self._used == len(DRAFTS) or not (self._suits(table) and table.empty.fits_storage):
            return None
        draft, cursor, task = DRAFTS[self._used], self._job.staging.cursor, self._job.task
        self._used += 1
        with transaction(cursor, task), task.watching(cursor, self._job.document.query_timeout), explained():
            [(rows,)] = cursor.execute(f"CREATE OR REPLACE TABLE {draft} AS FROM {table.empty.rows}").fetchall()
        return StandIn(draft, rows, (f"wrote {table.empty.name} once, straight into Storage",))

    def discard(self) -> None:
        """Drops those that were not published."""
        if self._used:
            with self._job.database.cursor() as cursor:  # the staging's may have been interrupted
                drop_drafts(cursor)

    def _suits(self, table: NewTable) -> bool:
        """Whether it is loaded once, as it is. For a summary, a second commit would cost more than the copy."""
        mappings = [mapping for mapping in self._job.document.outputs if covers(mapping.source, table.name)]
        is_one_load = len(mappings) == 1 and not (mappings[0].reshapes or mappings[0].write_always)
        return is_one_load and not (table.is_summary or self._job.task.is_preview)  # a dry run commits nothing
