"""The comparisons of all the tables that a job wrote, or that a run would write."""

from collections.abc import Iterable
from contextlib import closing
from datetime import UTC, datetime
from functools import partial

from tablemill.engine.changes.comparing import Comparison, compare
from tablemill.engine.executors.executor import Products
from tablemill.engine.job import JobRun
from tablemill.engine.mappings.checks import enforce_checks
from tablemill.engine.mappings.outputs import load_outputs
from tablemill.engine.resolving import Resolved
from tablemill.model.jobs import Job, Problem
from tablemill.model.tables import Table
from tablemill.model.task import Task
from tablemill.storage.catalog import Catalog
from tablemill.storage.database import Cursor, Database
from tablemill.storage.dry_run import DryRun, next_dry_number
from tablemill.storage.failures import explained
from tablemill.storage.layout import numbered
from tablemill.storage.parts import PartWriter


class ChangeReport:
    """It holds the differing rows in memory until it is closed."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._numbers: list[int] = []
        self.tables: list[Comparison] = []
        self.problem: Problem | None = None  # that would stop the run

    def add(self, versions: Iterable[tuple[Table | None, Table]], task: Task) -> None:
        """Compares tables, each before and after."""
        with self._database.holding(task), self._database.cursor() as cursor, task.watching(cursor), explained():
            for old, new in versions:
                task.step(f"Comparing {new.id}")
                self._numbers.append(next_dry_number())
                self.tables.append(compare(self._database, cursor, old, new, numbered(self._numbers[-1])))

    def foresee(self, resolved: Resolved, task: Task) -> None:
        """Runs a transformation as a job would, with a dry run in place of the publishing."""
        if not (resolved.document.is_local_sql or resolved.problems):
            from tablemill.engine.executors.process.consent import consent_of  # loaded only where it is needed

            consent_of(self._database).obtain(resolved, task, is_preview=True)
        job = Job(0, resolved.document.id, resolved.document.name, 0, datetime.now(UTC))
        run = JobRun(job, resolved, task, on_change=lambda _: None)
        self.problem = run.run(self._database, partial(self._try_publishing, task)).problem
        task.check()

    def close(self) -> None:
        with self._database.cursor() as cursor:
            PartWriter(cursor, next_dry_number).drop(self._numbers)

    def _try_publishing(self, task: Task, cursor: Cursor, products: Products) -> None:
        if self.tables:  # a check failed, and the outputs that are always written are compared already
            return
        stored = Catalog(cursor)
        with closing(DryRun(cursor, task)) as dry_run:
            with task.watching(cursor), explained():
                tables = load_outputs(products.outputs, dry_run)
            self.add([(stored.find(table.id), table) for table in tables], task)
            enforce_checks([output.mapping for output in products.outputs], dry_run)
