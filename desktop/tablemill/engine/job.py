"""One run: stage the inputs, execute the codes in written order, publish the outputs together."""

from collections.abc import Callable, Sequence
from contextlib import closing

from msgspec.structs import replace

from tablemill.engine.executors import executor_for
from tablemill.engine.executors.executor import Executor, JobContext, Products
from tablemill.engine.executors.recorder import Recorder, table_rows
from tablemill.engine.mappings.inputs import plan_inputs
from tablemill.engine.mappings.outputs import publish_outputs
from tablemill.engine.resolving import Resolved
from tablemill.engine.staging.database import Staging
from tablemill.model.errors import Cancelled, InvalidInput, NotFound, SqlError, TablemillError, explain
from tablemill.model.jobs import Job, Problem, ProblemError, Status, TableRows
from tablemill.model.mappings import check_mappings
from tablemill.model.tables import Origin
from tablemill.model.task import Task
from tablemill.model.wording import counted
from tablemill.storage.catalog import Bookmark, Catalog
from tablemill.storage.changes import changing
from tablemill.storage.database import Cursor, Database
from tablemill.storage.failures import explained

Publish = Callable[[Cursor, Products, Sequence[Bookmark]], None]


class JobRun:
    """Brings a job to its end. `on_change` gets the record each time it grows."""

    def __init__(self, job: Job, resolved: Resolved, task: Task, on_change: Callable[[Job], None]) -> None:
        self._resolved, self._document, self._task = resolved, resolved.document, task
        self._recorder = Recorder(job, on_change)
        self._published: tuple[TableRows, ...] = ()

    def run(self, database: Database, publish: Publish | None = None) -> Job:
        """A failure is part of the record, not an exception. `publish` takes the place of the writing to Storage."""
        if problems := self._resolved.problems:
            self._stop(Status.ERROR, problems[0])
            return self._recorder.job
        try:
            check_mappings(self._document.inputs, self._document.outputs)
            executor_type = executor_for(self._document)
            executor_type.ask_permission(self._document, database, self._task)
            with (
                database.writing(self._task),
                explained(),
                closing(Staging(database, self._task, self._document.query_timeout)) as staging,
            ):
                job = JobContext(self._document, database, staging, Catalog(staging.cursor), self._recorder, self._task)
                self._work(job, executor_type, publish or self._publish)
        except Cancelled:
            self._stop(Status.CANCELLED, Problem("Cancelled. Storage is as it was."))
        except (TablemillError, OSError) as failure:
            self._stop(Status.ERROR, self._problem(failure))
        except BaseException as error:
            self._stop(Status.ERROR, Problem(f"Unexpected error: {error!r}"))
            raise
        return self._recorder.job

    def _work(self, job: JobContext, executor_type: type[Executor], publish: Publish) -> None:
        staging, recorder, inputs = job.staging, job.recorder, plan_inputs(job.document, job.catalog)
        with closing(executor_type(job)) as executor:
            executor.stage(inputs)
            recorder.note_read(each.table for each in inputs)
            try:
                products = executor.execute()
                publish(staging.cursor, products, [each.bookmark for each in inputs if each.bookmark])
            except (ProblemError, InvalidInput, NotFound, SqlError) as failure:
                # A record that is found after a crash must not pass for a success.
                recorder.job = replace(recorder.job, problem=self._problem(failure), written=())
                try:
                    publish(staging.cursor, Products(executor.salvage()), ())
                except (InvalidInput, NotFound, SqlError) as error:
                    recorder.log(f"The outputs that are always written failed too. {error}")
                raise
        has_written = products.outputs or products.files
        recorder.log("Finished" if has_written else "Finished. No output is mapped, so no table was written.")
        recorder.update(status=Status.SUCCESS)

    def _publish(self, cursor: Cursor, products: Products, bookmarks: Sequence[Bookmark]) -> None:
        if not (any(products) or bookmarks):
            return
        document, recorder = self._document, self._recorder
        with changing(cursor, Origin(document.name, document.id, recorder.job.id), self._task) as change:
            for bookmark in bookmarks:
                change.put(bookmark)
            written = table_rows(publish_outputs(products.outputs, change))
            files = [change.store_file(path, tags) for path, tags in products.files.items()]
            if products.newest_file_read:
                change.note_files_read(document.id, products.newest_file_read)
            recorder.update(written=written)  # before the commit, for the case that the process dies just after it
        self._published = written
        for table in written:
            recorder.log(f"Wrote {table.table_id}: {counted(table.rows, 'row')}")
        for file in files:
            recorder.log(f"Stored {file.name} as file {file.id}")

    def _problem(self, failure: TablemillError | OSError) -> Problem:
        """At its place in the text as written."""
        return (
            self._resolved.traced(failure.problem) if isinstance(failure, ProblemError) else Problem(explain(failure))
        )

    def _stop(self, status: Status, problem: Problem) -> None:
        if self._recorder.job.status is not Status.SUCCESS:  # else it is published, and only the tidying up failed
            self._recorder.stop(status, problem, self._published)
