"""Runs transformations, and reads the record of past runs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tablemill.api.catalog import StepCatalog
from tablemill.api.storage import Storage
from tablemill.engine.job import JobRun
from tablemill.engine.mappings.inputs import plan_inputs
from tablemill.engine.resolving import Resolved
from tablemill.engine.updates.batches import AS_MAPPED, RunMode
from tablemill.engine.updates.definition import Definition
from tablemill.model.errors import InvalidInput, NotFound, TablemillError
from tablemill.model.jobs import Job, LogLine, Problem, Status, TableRows
from tablemill.model.mappings import check_destinations, check_mappings
from tablemill.model.shared_code import linked
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.model.variables import Values
from tablemill.project.documents import DocumentStore
from tablemill.project.jobs import JobRecords
from tablemill.storage.catalog import Catalog
from tablemill.storage.changes import last_job_id, was_published
from tablemill.storage.database import Database

if TYPE_CHECKING:
    from tablemill.engine.previews.previewer import Previewer


class Jobs:
    def __init__(
        self,
        database: Database,
        records: JobRecords,
        storage: Storage,
        transformations: DocumentStore[Transformation],
        shared_code: DocumentStore[Transformation],
        catalog: StepCatalog,
    ) -> None:
        self._database, self._catalog = database, catalog
        self._records, self._storage = records, storage
        self._transformations, self._shared_code = transformations, shared_code
        self.previewers: list[Previewer] = []  # those that hold tables

    def run(
        self,
        document: Transformation,
        task: Task | None = None,
        on_change: Callable[[Job], None] = lambda _: None,
        values: Values | None = None,
        mode: RunMode = AS_MAPPED,
    ) -> Job:
        """Runs `document` to its end, with `values` from `document.values`. A failure is in the job, not raised."""
        task = task or Task()

        def record(job: Job) -> None:
            self._records.save(job)
            on_change(job)

        definition = self.definition_of(document, self._snippets_for(document), values)
        problems = map(Problem, self._storage.typed_problems(task, document).values())
        resolved = definition.resolved._replace(problems=[*definition.resolved.problems, *problems])
        version, variables = (
            self._transformations.version_of(document, task),
            dict(document.variables if values is None else values),
        )
        if task.is_preview:
            job = Job(0, document.id, document.name, version, datetime.now(UTC), Status.WAITING, variables=variables)
            return self._foresee(job, self._catalog.ready_to_run(resolved, values, task), task)
        if document.id in self._records.ids_taken_over():
            self._storage.reset_bookmarks(document.id, task, with_receipt=True)
            self._records.note_bookmarks_removed(document.id)
        job = self._records.start(document, version, partial(self._last_job_in_storage, task))
        on_change(
            job := replace(job, variables=variables, definition=definition.digest, by_assistant=task.is_assistant)
        )
        resolved = self._catalog.ready_to_run(resolved, values, task)
        return JobRun(job, resolved, task, record, definition, mode, tuple(self.previewers)).run(self._database)

    def definition_of(
        self, document: Transformation, snippets: Sequence[Transformation], values: Values | None = None
    ) -> Definition:
        found = Definition.of(document, snippets, values)
        return found._replace(
            recipe=replace(found.recipe, macros=self._catalog.digest_of_macros(found.resolved.written))
        )

    def linked(self, document: Transformation) -> Transformation:
        """Returns it with the shared code that the files hold now, and the SQL of its steps generated anew."""
        return self._catalog.regenerated(linked(document, self._snippets_for(document)))

    def history(
        self, transformation_id: str | None = None, limit: int | None = None, task: Task | None = None
    ) -> list[Job]:
        """Past and running jobs, newest first."""
        self.close_abandoned(task or Task())
        return self._records.newest(transformation_id, limit)

    def get(self, id: int, task: Task | None = None) -> Job:
        self.close_abandoned(task or Task())
        return self._records.get(id)

    def close_abandoned(self, task: Task) -> None:
        """Ends the records of jobs whose process died. Only Storage knows whether such a job had published."""
        for job in self._records.abandoned():
            from tablemill.engine.tracking.sessions import with_runs_closed

            with self._database.reading(task) as cursor:
                job = with_runs_closed(job, self._database, Catalog(cursor).tracked_jobs())
                if was_published(cursor, job.id, job.started_at):
                    self._records.save(replace(job, status=Status.ERROR if job.problem else Status.SUCCESS))
                    continue
            there = "".join(f" {table.table_id} was written on the server." for table in job.written_on_server)
            problem = Problem(f"The process ended before the job did. Storage is as it was.{there}")
            codes = tuple(replace(c, status=Status.INTERRUPTED) if c.status is Status.RUNNING else c for c in job.codes)
            log = (*job.log, LogLine(problem.message))
            self._records.save(
                replace(job, status=Status.INTERRUPTED, problem=problem, codes=codes, written=(), log=log)
            )

    def _foresee(self, job: Job, resolved: Resolved, task: Task) -> Job:
        """Makes the checks with which a run begins, and notes in the job what it would read and write."""
        if resolved.problems:
            return replace(job, status=Status.ERROR, problem=resolved.problems[0])
        try:
            check_mappings(resolved.document.inputs, resolved.document.outputs)
            with self._database.reading(task) as cursor:
                catalog = Catalog(cursor)
            tables = [each.table for each in plan_inputs(resolved.document, catalog)]
            check_destinations(resolved.document.outputs, [table.id for table in catalog])
        except (InvalidInput, NotFound) as error:
            return replace(job, status=Status.ERROR, problem=Problem(str(error)))
        read = tuple(dict.fromkeys(TableRows(str(table.id), table.row_count, table.version) for table in tables))
        tables_there = (f"{mapping.table} on the server" for mapping in resolved.document.server_outputs)
        written = [*(mapping.destination for mapping in resolved.document.outputs), *tables_there]
        log = tuple(LogLine(f"Would write {name}") for name in written)
        return replace(job, read=read, log=log)

    def _last_job_in_storage(self, task: Task) -> int:
        with suppress(TablemillError), self._database.reading(task) as cursor:  # the job meets it too, and records it
            return last_job_id(cursor)
        return 0

    def _snippets_for(self, document: Transformation) -> list[Transformation]:
        has_links = any(code.is_shared for _, code in document.codes())
        return self._shared_code.listing().documents if has_links else []
