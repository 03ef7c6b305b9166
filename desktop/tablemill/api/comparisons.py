"""What a job changed in its tables, and what a run would change. Nothing is compared until it is asked for."""

from collections.abc import Iterator
from contextlib import contextmanager

from tablemill.api.jobs import Jobs
from tablemill.api.storage import StorageHistory
from tablemill.engine.changes.report import ChangeReport
from tablemill.engine.resolving import resolve
from tablemill.model.changes import UndoState
from tablemill.model.errors import NotFound
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.model.variables import Values
from tablemill.storage.database import Database


class Comparisons:
    """Makes reports that compare tables before and after a job. The caller closes each report."""

    def __init__(self, database: Database, history: StorageHistory, jobs: Jobs) -> None:
        self._database, self._history, self._jobs = database, history, jobs

    def of_job(self, job_id: int, task: Task | None = None) -> ChangeReport:
        task = task or Task()
        written = {table.table_id for table in self._jobs.get(job_id, task).written}
        if not written:
            raise NotFound(f"Job {job_id} wrote no table.")
        with self._report() as report, self._database.holding(task):
            change = self._history.of_job(job_id, task)
            if change.standing is UndoState.FINAL:
                raise NotFound(f"Job {job_id} is too old to compare: Storage no longer keeps what was before it.")
            versions = self._history.tables(change, task)
            report.add([(old, new) for old, new in versions if new and str(new.id) in written], task)
        return report

    def preview(self, document: Transformation, task: Task | None = None, values: Values | None = None) -> ChangeReport:
        """What running `document` now would do. It publishes nothing and records no job."""
        with self._report() as report:
            report.foresee(resolve(self._jobs.linked(document), values), task or Task())
        return report

    @contextmanager
    def _report(self) -> Iterator[ChangeReport]:
        report = ChangeReport(self._database)
        try:
            yield report
        except BaseException:
            report.close()
            raise
