"""Replays a recipe outside a job: for a preview, or for the user to go on with it in OpenRefine's own page."""

import time
from contextlib import ExitStack, closing
from datetime import UTC, datetime

from tablemill.engine.executors.executor import JobContext
from tablemill.engine.executors.openrefine.executor import OpenRefineExecutor
from tablemill.engine.executors.recorder import Recorder
from tablemill.engine.mappings.inputs import plan_inputs
from tablemill.engine.previews.fresh_previewer import FreshPreviewer
from tablemill.engine.previews.previewer import Preview, Spot
from tablemill.engine.previews.publishing import refusal_of
from tablemill.engine.resolving import resolve
from tablemill.engine.staging.database import Staging
from tablemill.engine.staging.diagnosis import DISABLED
from tablemill.model.errors import InvalidInput
from tablemill.model.jobs import Job, Problem, ProblemError, Status
from tablemill.model.recipes import Step
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.storage.catalog import Catalog
from tablemill.storage.database import Database
from tablemill.storage.failures import explained


class RecipePreviewer(FreshPreviewer):
    def preview(self, written: Transformation, spot: Spot, task: Task) -> Preview:
        """The table as it is after that code."""
        resolved, last = resolve(written), spot.code_index
        if last not in (index for index, _, _ in written.enabled_codes()):
            return Preview([], problem=Problem(DISABLED))
        if problem := resolved.problem_up_to(last):
            return Preview([], problem=problem)
        try:
            OpenRefineExecutor.ask_permission(resolved, self._database, task, is_preview=True)
        except ProblemError as error:
            return Preview([], problem=error.problem)
        started = time.perf_counter()
        with self._new_staging(task, written.query_timeout) as staging:
            job = _unrecorded(resolved.document, self._database, staging, task)
            with closing(OpenRefineExecutor(job)) as executor:
                executor.stage(plan_inputs(job.document, job.catalog))
                try:
                    executor.make_result(last)
                except ProblemError as error:
                    job.recorder.stop(Status.ERROR, error.problem, ())
                    return Preview(list(job.recorder.job.codes), problem=resolved.traced(error.problem))
            if last == written.enabled_codes()[-1][0]:
                problem = refusal_of(job.document, executor.outputs, staging.cursor, task)
            sheet = self._cursor.sheet(executor.table, staging.cursor, executor.result)
        return Preview(list(job.recorder.job.codes), sheet, problem, time.perf_counter() - started)


class RefineSession:
    """An OpenRefine for the user's browser, with a recipe's input as its codes leave it."""

    def __init__(self, database: Database, written: Transformation, task: Task) -> None:
        resolved = resolve(written)
        try:
            for problem in resolved.problems:
                raise ProblemError(problem)
            if written.id:  # else it is only a table, with no code to trust
                OpenRefineExecutor.ask_permission(resolved, database, task, is_preview=True)
            with ExitStack() as on_failure:
                with database.holding(task), explained(), closing(Staging(database, task)) as staging:
                    job = _unrecorded(resolved.document, database, staging, task)
                    executor = on_failure.enter_context(closing(OpenRefineExecutor(job)))
                    executor.stage(plan_inputs(job.document, job.catalog))
                executor.replay()
                self._server = executor.server
                self._server.keep_page_offline()
                self.replayed = self.steps()
                self.close = on_failure.pop_all().close
        except ProblemError as error:
            raise InvalidInput(str(resolved.traced(error.problem))) from error
        self.page, self.source = self._server.page, resolved.document.inputs[0]

    @property
    def is_running(self) -> bool:
        return self._server.is_running

    def steps(self) -> list[Step]:
        """Its whole history. A change to a single cell or row has only a description."""
        entries = self._server.get("get-operations")["entries"]
        return [{"description": entry["description"]} | entry.get("operation", {}) for entry in entries]


def _unrecorded(document: Transformation, database: Database, staging: Staging, task: Task) -> JobContext:
    recorder = Recorder(Job(0, "", "", 0, datetime.now(UTC)), lambda _: None)
    return JobContext(document, database, staging, Catalog(staging.cursor), recorder, task)
