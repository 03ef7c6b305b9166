"""The record of a job while it grows."""

import time
from collections.abc import Callable, Iterable
from typing import Any

from msgspec.structs import replace

from tablemill.model.jobs import CodeRun, Job, LogLine, Problem, Status, TableRows
from tablemill.model.tables import Table
from tablemill.model.wording import counted, duration


class Recorder:
    """`on_change` gets the record at each `update`. Lines of the log wait for the next one."""

    def __init__(self, job: Job, on_change: Callable[[Job], None]) -> None:
        self.job, self._on_change = job, on_change
        self._started = self._code_started = time.perf_counter()

    def update(self, **facts: Any) -> None:
        self.job = replace(self.job, seconds=time.perf_counter() - self._started, **facts)
        self._on_change(self.job)

    def log(self, text: str) -> None:
        self.job = replace(self.job, log=(*self.job.log, LogLine(text)))

    def note_read(self, tables: Iterable[Table]) -> None:
        for table in table_rows(tables):
            if table not in self.job.read:
                self.job = replace(self.job, read=(*self.job.read, table))
                self.log(f"Read {table.table_id}: {counted(table.rows, 'row')}")

    def start_code(self, code_run: CodeRun) -> None:
        self._code_started = time.perf_counter()
        self.update(codes=(*self.job.codes, code_run))

    def finish_code(self, table: str | None = None, rows: int | None = None) -> None:
        if done := self._end_code(Status.SUCCESS, table=table, rows=rows):
            made = None if table == done.code else table
            facts = [made, None if rows is None else counted(rows, "row"), duration(done.seconds)]
            self.log(f"{done.block} › {done.code}: {', '.join(filter(None, facts))}")

    def stop(self, status: Status, problem: Problem, written: tuple[TableRows, ...]) -> None:
        self._end_code(status)
        self.log(str(problem))
        self.update(status=status, problem=problem, written=written)

    def _end_code(self, status: Status, **facts: Any) -> CodeRun | None:
        """Records the end of the code that was running, if there is one."""
        if not self.job.codes or self.job.codes[-1].status is not Status.RUNNING:
            return None
        *earlier, last = self.job.codes
        ended = replace(last, status=status, seconds=time.perf_counter() - self._code_started, **facts)
        self.job = replace(self.job, codes=(*earlier, ended))
        return ended


def table_rows(tables: Iterable[Table]) -> tuple[TableRows, ...]:
    return tuple(TableRows(str(table.id), table.row_count, table.version) for table in tables)
