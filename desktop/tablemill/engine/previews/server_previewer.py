"""Runs a script on its server up to a spot, and shows the first rows of what it makes there. Nothing is published."""

import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime

from tablemill.dialects.server.statements import is_query, server_statements
from tablemill.engine.executors.choice import executor_for
from tablemill.engine.executors.executor import JobContext
from tablemill.engine.executors.recorder import Recorder
from tablemill.engine.mappings.inputs import plan_inputs
from tablemill.engine.previews.fresh_previewer import FreshPreviewer
from tablemill.engine.previews.previewer import Preview, Spot
from tablemill.engine.resolving import resolve
from tablemill.engine.staging.diagnosis import DISABLED
from tablemill.engine.tracking.sessions import on_a_copy
from tablemill.model import edits
from tablemill.model.jobs import Job, Problem, ProblemError, Status
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.sql.editor.cursor import probe_at
from tablemill.storage.catalog import Catalog

MOST_ROWS = 10_000


class ServerPreviewer(FreshPreviewer):
    """Each try runs from the top, in a scratch schema of its own."""

    def preview(self, written: Transformation, spot: Spot, task: Task) -> Preview:
        from tablemill.engine.executors.remote.executor import RemoteExecutor  # it loads the drivers

        resolved = resolve(written)
        if spot.code_index not in (index for index, _, _ in written.enabled_codes()):
            return Preview([], problem=Problem(DISABLED))
        if problem := resolved.problem_up_to(spot.code_index):
            return Preview([], problem=problem)
        executor_type = executor_for(written)
        assert issubclass(executor_type, RemoteExecutor)
        executor_type.ask_permission(resolved, self._database, task, is_preview=True)
        spot = spot._replace(span=resolved.span_as_run(*spot))
        document, query = _up_to(resolved.for_preview(*spot), spot)
        started, recorder = time.perf_counter(), Recorder(Job(0, "", "", 0, datetime.now(UTC)), lambda _: None)
        with self._new_staging(task, written.query_timeout) as staging:
            job = JobContext(document, self._database, staging, Catalog(staging.cursor), recorder, task)
            with (
                on_a_copy(document, self._database, job.catalog) as variables,
                closing(executor_type(job._replace(variables=variables))) as executor,
            ):
                executor.stage(plan_inputs(document, job.catalog))
                try:
                    executor.execute()
                except ProblemError as error:
                    recorder.stop(Status.ERROR, error.problem, ())
                    return Preview(list(recorder.job.codes), problem=resolved.traced(error.problem))
                table = None if query else recorder.job.codes[-1].table
                relation = executor.first_rows(MOST_ROWS, query, table)
            sheet = self._cursor.sheet(table or "Result", staging.cursor, relation)
        is_cut = sheet is not None and sheet.row_count == MOST_ROWS
        note = f"only the first {MOST_ROWS:,} rows" * is_cut
        return Preview(list(recorder.job.codes), sheet, seconds=time.perf_counter() - started, note=note)


def _up_to(document: Transformation, spot: Spot) -> tuple[Transformation, str]:
    """The document without its outputs and all that follows the spot, and the query with which it then ends."""
    codes, query = [code for _, code in document.codes()], ""
    script, (start, end) = codes[spot.code_index].script, spot.span or (0, 0)
    if document.language.is_sql:
        if spot.span and (probe := probe_at(script, start, end, document.language)):
            script = script[: probe.statement_start] + probe.sql
        statements = server_statements(script, document.language)
        if start < end and script == codes[spot.code_index].script:  # whole statements are selected
            statements = [each for each in statements if each.start < end]
        if statements:
            script, query = script[: statements[-1].tokens[-1].end], statements[-1].text * is_query(statements[-1])
    document = edits.change(document, codes[spot.code_index].key, script=script)
    for code in codes[spot.code_index + 1 :]:
        document = edits.change(document, code.key, disabled=True)
    return replace(document, outputs=(), server_outputs=()), query
