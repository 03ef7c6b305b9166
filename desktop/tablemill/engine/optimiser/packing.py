"""Packs a table that is far larger than memory, and that several statements read, into a compressed scratch file.

In the staging it would spill in whole blocks, which each reader would have to load and unpack again.
"""

import re
from collections.abc import Sequence
from functools import cached_property, partial
from itertools import count
from pathlib import Path

from tablemill.engine.executors.executor import JobContext
from tablemill.engine.optimiser.script import NewTable, Script, StandIn
from tablemill.model.quoting import quote_text
from tablemill.model.tables import Column
from tablemill.project.disk import discard
from tablemill.storage.failures import explained
from tablemill.storage.layout import can_have_log

_TIMES_MEMORY = 2  # with a smaller table, compressing all of it costs more than spilling a part
_BYTES = {"BOOLEAN|U?TINYINT": 1, "U?SMALLINT|U?INTEGER|FLOAT|DATE": 4, r"U?BIGINT|DOUBLE|TIME.*|DECIMAL\(1?\d,.*": 8}
_numbers = count(1)


class Packing:
    def __init__(self, script: Script, job: JobContext) -> None:
        self._script, self._job = script, job
        self._files: dict[str, Path] = {}  # by the name of their database

    def stand_in(self, table: NewTable) -> StandIn | None:
        if not self._is_shared(table):
            return None
        return self.packed(table, table.empty.columns, f"FROM {table.empty.rows}")

    def packed(self, table: NewTable, columns: Sequence[Column], query: str) -> StandIn | None:
        """The rows of `query`, which gives these columns of the table, if they are likely to be that large."""
        rows = max((self._script.row_counts.get(name, 0) for name in table.statement.reads), default=0)
        if not self._is_shared(table) or rows * sum(map(_bytes_of, columns)) < self._fewest_bytes:
            return None
        job, name = self._job, f"_tablemill_packed_{next(_numbers)}"
        self._files[name] = file = job.database.spill_folder / f"{name}.duckdb"
        file.parent.mkdir(parents=True, exist_ok=True)
        with job.task.watching(job.staging.cursor, job.document.query_timeout), explained():
            [(rows,)] = job.staging.cursor.execute(f"""
                ATTACH {quote_text(str(file))} AS {name} (STORAGE_VERSION 'latest', RECOVERY_MODE no_wal_writes);
                CREATE TABLE {name}.main.packed AS {query}
            """).fetchall()
        note = f"packed {table.empty.name} into a scratch file, as memory cannot hold it"
        return StandIn(f"{name}.main.packed", rows, (note,), partial(self._delete, name))

    def discard(self) -> None:
        for name in list(self._files):
            self._delete(name)

    def _is_shared(self, table: NewTable) -> bool:
        """Whether it has several readers and is no summary, whose size its sources do not foretell."""
        is_shared = len(table.readers) > 1 and not (table.is_summary or self._script.is_output(table.name))
        return is_shared and can_have_log(self._job.database.spill_folder)

    @cached_property
    def _fewest_bytes(self) -> int:
        limit = "SELECT system.main.parse_formatted_bytes(system.main.current_setting('memory_limit'))"
        return 0 if self._script.is_forced else _TIMES_MEMORY * int(self._job.staging.execute_own(limit)[0][0])

    def _delete(self, name: str) -> None:
        with self._job.database.cursor() as cursor, explained():
            cursor.execute(f"DETACH DATABASE IF EXISTS {name}")
        discard(self._files.pop(name))


def _bytes_of(column: Column) -> int:
    """About what a value takes in memory."""
    return next((size for types, size in _BYTES.items() if re.fullmatch(types, column.type)), 16)
