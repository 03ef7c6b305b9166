"""One run: stage the inputs, execute the codes in written order, publish the outputs together."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tablemill.engine.executors.choice import executor_for
from tablemill.engine.executors.executor import Executor, JobContext, Products
from tablemill.engine.executors.recorder import Recorder, table_rows
from tablemill.engine.mappings.inputs import Input, plan_inputs
from tablemill.engine.mappings.outputs import publish_outputs
from tablemill.engine.resolving import Resolved
from tablemill.engine.staging.database import Staging
from tablemill.engine.updates.batches import AS_MAPPED, RunMode
from tablemill.engine.updates.definition import Definition
from tablemill.engine.updates.publishing import Publication
from tablemill.model.errors import Cancelled, HistoryAtRisk, InvalidInput, NotFound, SqlError, TablemillError, explain
from tablemill.model.jobs import Job, Problem, ProblemError, Status, TableRows
from tablemill.model.mappings import check_destinations, check_mappings
from tablemill.model.tables import Origin, RowCounts
from tablemill.model.task import Task
from tablemill.model.tracking import Logged
from tablemill.model.transformation import refuse_server_run
from tablemill.storage.catalog import Catalog
from tablemill.storage.changes import changing
from tablemill.storage.database import Cursor, Database
from tablemill.storage.failures import explained

if TYPE_CHECKING:
    from tablemill.engine.previews.previewer import Previewer

Publish = Callable[[Cursor, Products], None]


class JobRun:
    """Brings a job to its end. `on_change` gets the record each time it grows."""

    def __init__(
        self,
        job: Job,
        resolved: Resolved,
        task: Task,
        on_change: Callable[[Job], None],
        definition: Definition | None = None,
        mode: RunMode = AS_MAPPED,
        previewers: Sequence["Previewer"] = (),
    ) -> None:
        """`resolved` is what runs, with the SQL of its steps generated. `definition` goes into its receipt."""
        self._definition, self._mode, self._previewers = definition, mode, previewers
        self._resolved, self._document, self._task = resolved, resolved.document, task
        self._recorder = Recorder(job, on_change)
        self._published: tuple[TableRows, ...] = ()

    def run(self, database: Database, publish: Publish | None = None, is_allowed: bool = False) -> Job:
        """A failure is part of the record, not an exception. `publish` takes the place of the writing to Storage.

        `is_allowed` says that the caller vouches for the code, so that the user is not asked to trust it.
        """
        if problems := self._resolved.problems:
            self._stop(Status.ERROR, problems[0])
            return self._recorder.job
        try:
            check_mappings(self._document.inputs, self._document.outputs)
            if self._task.is_assistant:
                refuse_server_run(self._document)
            executor_type = executor_for(self._document)
            if not is_allowed:
                executor_type.ask_permission(self._resolved, database, self._task)
            with (
                database.writing(self._task),
                explained(),
                closing(Staging(database, self._task, self._document.query_timeout)) as staging,
            ):
                job = JobContext(
                    self._document,
                    database,
                    staging,
                    Catalog(staging.cursor),
                    self._recorder,
                    self._task,
                    self._mode.rows,
                    self._previewers,
                )
                self._work(job, executor_type, publish)
        except Cancelled:
            self._stop(Status.CANCELLED, Problem("Cancelled. Storage is as it was."))
        except (TablemillError, OSError) as failure:
            self._stop(Status.ERROR, self._problem(failure))
        except BaseException as error:
            self._stop(Status.ERROR, Problem(f"Unexpected error: {error!r}"))
            raise
        return self._recorder.job

    def _work(self, job: JobContext, executor_type: type[Executor], publish: Publish | None) -> None:
        staging, recorder, inputs = job.staging, job.recorder, plan_inputs(job.document, job.catalog, job.rows)
        check_destinations(job.document.outputs, [table.id for table in job.catalog])
        with (
            _tracking(job, inputs, is_dry=publish is not None) as (variables, logged),
            closing(executor_type(job._replace(variables=variables))) as executor,
        ):
            executor.stage(inputs)
            recorder.note_read(each.table for each in inputs)
            try:
                products = executor.execute()._replace(logged=logged())
                (publish or partial(self._publish, inputs=inputs))(staging.cursor, products)
            except (ProblemError, InvalidInput, NotFound, SqlError) as failure:
                # A record that is found after a crash must not pass for a success.
                recorder.job = replace(recorder.job, problem=self._problem(failure), written=())
                try:
                    if not isinstance(failure, HistoryAtRisk):
                        saved = Products(executor.salvage(), elsewhere=executor.salvage_elsewhere())
                        if saved.outputs or saved.elsewhere:
                            (publish or self._publish)(staging.cursor, saved)
                except (InvalidInput, NotFound, SqlError) as error:
                    recorder.log(f"The outputs that are always written failed too. {error}")
                raise
        has_written = products.outputs or products.files or products.elsewhere or products.logged.entry
        recorder.log("Finished" if has_written else "Finished. No output is mapped, so no table was written.")
        recorder.update(status=Status.SUCCESS)

    def _publish(self, cursor: Cursor, products: Products, inputs: Sequence[Input] | None = None) -> None:
        """Only a run that has succeeded gives its `inputs`, and leaves bookmarks and a receipt."""
        document, recorder, publication = self._document, self._recorder, None
        origin = Origin(document.name, document.id, recorder.job.id, self._task.is_assistant)
        with changing(cursor, origin, self._task, products.elsewhere) as change:
            if self._definition and inputs is not None:
                publication = Publication(self._definition, self._mode, change, inputs, products)
            tables = publish_outputs(list(publication.outputs()) if publication else products.outputs, change)
            written = table_rows(tables)
            files = [change.store_file(path, tags) for path, tags in products.files.items()]
            if products.newest_file_read:
                change.note_files_read(document.id, products.newest_file_read)
            if products.logged.entry:
                change.put(products.logged.entry)
            if publication:
                publication.leave_receipt(recorder.job, tables)
            # Before the commit, for the case that the process dies just after it.
            recorder.update(written=written, row_counts=RowCounts.sum(change.rows.values()))
        self._published = written
        for table in written:
            recorder.log(f"Wrote {table.table_id}: {change.rows[table.table_id].with_total_first}")
        for file in files:
            recorder.log(f"Stored {file.name} as file {file.id}")

    def _problem(self, failure: TablemillError | OSError) -> Problem:
        """The error as a problem, placed in the text as the user wrote it."""
        if isinstance(failure, ProblemError):
            return self._resolved.traced(failure.problem)
        return Problem(explain(failure), needs_choice=isinstance(failure, HistoryAtRisk))

    def _stop(self, status: Status, problem: Problem) -> None:
        if self._recorder.job.status is not Status.SUCCESS:  # else it is published, and only the tidying up failed
            self._recorder.stop(status, problem, self._published)


@contextmanager
def _tracking(
    job: JobContext, inputs: list[Input], is_dry: bool
) -> Iterator[tuple[dict[str, str], Callable[[], Logged]]]:
    """The variables that lead a script to its MLflow store, and what to call once it has run to its end."""
    if not job.document.uses_mlflow:
        yield {}, Logged
        return
    from tablemill.engine.tracking.sessions import JobSession, on_a_copy

    if is_dry:
        with on_a_copy(job.document, job.database, job.catalog) as variables:
            yield variables, Logged
    else:
        with JobSession(job, inputs) as session:
            yield session.variables, session.finish
