"""The order of a sorted view, kept so that each further page need not sort the whole table again."""

import threading

from tablemill.engine.sheets.selection import Selection
from tablemill.files.stream import RowStream
from tablemill.model.task import Task
from tablemill.storage.database import Cursor


class SortOrder:
    """The row ids, in a temporary table that spills to disk under the memory cap and goes with this object."""

    def __init__(self, selection: Selection, source: Cursor, own: Cursor, task: Task) -> None:
        """It reads through `source`, and keeps the cursor `own`."""
        self.view, self._cursor, self._lock = selection.view, own, threading.Lock()
        own.register("sorted_ids", RowStream(source, selection.query_for("rowid AS id")))
        with task.watching(own):
            own.execute("CREATE TEMP TABLE ids AS FROM sorted_ids")
        own.unregister("sorted_ids")

    def ids(self, rows: range) -> list[int]:
        with self._lock:
            found = self._cursor.execute(f"FROM temp.ids LIMIT {len(rows)} OFFSET {rows.start}").fetchall()
        return [id for (id,) in found]
