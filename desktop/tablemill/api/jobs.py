"""Runs transformations, and reads the record of past runs."""

import dataclasses
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from tablemill.api.catalog import StepCatalog
from tablemill.api.storage import Storage
from tablemill.api.transformations import Transformations
from tablemill.engine.jobs.run import JobRun
from tablemill.engine.updates.definition import Definition, Repair
from tablemill.model.jobs import Job, LogLine, Problem, Status
from tablemill.model.shared_code import linked
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.model.variables import Values
from tablemill.project.jobs import JobRecords
from tablemill.storage.changes import was_published
from tablemill.storage.database import Database
from tablemill.storage.stored_files import StoredFiles


class Jobs:
    def __init__(
        self,
        database: Database,
        records: JobRecords,
        storage: Storage,
        transformations: Transformations,
        shared_code: Transformations,
        catalog: StepCatalog,
    ) -> None:
        self._database, self._catalog = database, catalog
        self._records, self._storage = records, storage
        self._transformations, self._shared_code = transformations, shared_code

    def run(
        self,
        document: Transformation,
        task: Task | None = None,
        on_change: Callable[[Job], None] = lambda _: None,
        values: Values | None = None,
        repair: Repair | None = None,
    ) -> Job:
        """Runs `document` to its end, with `values` from `document.values`. A failure is in the job, not raised."""

        def record(job: Job) -> None:
            self._records.save(job)
            on_change(job)

        resolved, digest, recipe = self.definition_of(document, self._snippets_for(document), values)
        recipe = replace(recipe, kept=repair.kept if repair else (), files=self._files_for(resolved.document, task))
        if self._records.has_foreign_bookmarks(document.id) or (repair and repair.reads_all_rows):
            self._storage.reset_bookmarks(document.id, task)
            self._records.note_bookmarks_removed(document.id)
        job = self._records.start(document, self._transformations.version_of(document), recipe)
        job = replace(job, variables=dict(document.variables if values is None else values), definition=digest)
        on_change(job)
        resolved = self._catalog.ready_to_run(resolved, values, task or Task())
        if repair:
            resolved = resolved._replace(document=dataclasses.replace(resolved.document, outputs=repair.outputs))
        return JobRun(job, resolved, task or Task(), record).run(self._database)

    def definition_of(
        self, document: Transformation, snippets: Sequence[Transformation], values: Values | None = None
    ) -> Definition:
        found = Definition.of(document, snippets, values)
        return found._replace(
            recipe=replace(found.recipe, macros=self._catalog.digest_of_macros(found.resolved.written))
        )

    def linked(self, document: Transformation) -> Transformation:
        """With the shared code in it that the files hold now, and the SQL of its steps generated anew."""
        return self._catalog.regenerated(linked(document, self._snippets_for(document)))

    def history(
        self, transformation_id: str | None = None, limit: int | None = None, task: Task | None = None
    ) -> list[Job]:
        """Newest first."""
        self.close_abandoned(task or Task())
        return self._records.newest(transformation_id, limit)

    def get(self, id: int, task: Task | None = None) -> Job:
        self.close_abandoned(task or Task())
        return self._records.get(id)

    def close_abandoned(self, task: Task) -> None:
        """Ends the records of jobs whose process died. Only Storage knows whether such a job had published."""
        for job in self._records.abandoned():
            with self._database.reading(task) as cursor:
                if was_published(cursor, job.id, job.started_at):
                    self._records.save(replace(job, status=Status.ERROR if job.problem else Status.SUCCESS))
                    continue
            problem = Problem("The process ended before the job did. Storage is as it was.")
            codes = tuple(replace(c, status=Status.INTERRUPTED) if c.status is Status.RUNNING else c for c in job.codes)
            log = (*job.log, LogLine(problem.message))
            self._records.save(
                replace(job, status=Status.INTERRUPTED, problem=problem, codes=codes, written=(), log=log)
            )

    def _files_for(self, document: Transformation, task: Task | None) -> tuple[int, ...]:
        if not document.input_files:
            return ()
        with self._database.reading(task or Task()) as cursor:
            return tuple(f.id for f in StoredFiles(cursor).all() if any(m.takes(f) for m in document.input_files))

    def _snippets_for(self, document: Transformation) -> list[Transformation]:
        has_links = any(code.is_shared for _, code in document.codes())
        return self._shared_code.listing().documents if has_links else []
