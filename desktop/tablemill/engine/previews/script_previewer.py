"""Runs a script to show what it makes. Nothing is published."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

from msgspec.structs import replace

from tablemill.engine.executors.process.consent import consent_of
from tablemill.engine.executors.process.program import Listener, Program
from tablemill.engine.executors.process.run import ScriptRun
from tablemill.engine.mappings.inputs import plan_inputs
from tablemill.engine.mappings.outputs import Output
from tablemill.engine.previews.fresh_previewer import FreshPreviewer
from tablemill.engine.previews.previewer import Preview, Spot
from tablemill.engine.previews.publishing import refusal_of
from tablemill.engine.resolving import resolve
from tablemill.engine.sheets.sheet import Sheet
from tablemill.engine.staging.database import Staging
from tablemill.engine.staging.diagnosis import DISABLED
from tablemill.engine.tracking.sessions import on_a_copy
from tablemill.model.jobs import CodeRun, Problem, ProblemError, Status
from tablemill.model.languages import Language
from tablemill.model.quoting import quote_name
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.storage.catalog import Catalog
from tablemill.storage.changes import transaction
from tablemill.storage.workspace_tables import WorkspaceTables

_MOST_PRINTED = 1000  # lines


class ScriptPreviewer(FreshPreviewer):
    """Each try is a new process that runs from the top, so it never depends on an earlier one."""

    def preview(self, document: Transformation, spot: Spot, task: Task) -> Preview:
        """The table that was written last by the end of that code, else what was printed."""
        return self._try(document, spot.code_index, task, self._lay_out_inputs)

    def run_in_workspace(self, document: Transformation, spots: Sequence[Spot], task: Task) -> Preview:
        """The workspace's tables are the inputs, and the tables that the script writes join them."""

        def lay_out(run: ScriptRun, staging: Staging, document: Transformation) -> None:
            run.lay_out_queries(WorkspaceTables(staging.cursor, document.id).queries())

        def keep(staging: Staging, tables: dict[str, str]) -> None:
            with self._database.writing(task), transaction(staging.cursor, task):
                for name, relation in tables.items():
                    WorkspaceTables(staging.cursor, document.id).put(name, relation)

        return self._try(document, spots[-1].code_index, task, lay_out, keep)

    def _lay_out_inputs(self, run: ScriptRun, staging: Staging, document: Transformation) -> None:
        run.lay_out(plan_inputs(document, Catalog(staging.cursor)))

    def _try(
        self,
        written: Transformation,
        last: int,
        task: Task,
        lay_out: Callable[[ScriptRun, Staging, Transformation], None],
        keep: Callable[[Staging, dict[str, str]], None] | None = None,
    ) -> Preview:
        if written.language is Language.OPENREFINE:
            return Preview([], problem=Problem("A recipe runs only in a transformation. Save this workspace as one."))
        resolved = resolve(written)
        if last not in (index for index, _, _ in written.enabled_codes()):
            return Preview([], problem=Problem(DISABLED))
        if problem := resolved.problem_up_to(last):
            return Preview([], problem=problem)
        consent_of(self._database).obtain(resolved, task, is_preview=True)
        started, watch, program = time.perf_counter(), _Watch(), Program(resolved.document, last)
        with (
            self._new_staging(task, written.query_timeout) as staging,
            closing(ScriptRun(self._database, staging, program, task)) as run,
            on_a_copy(resolved.document, self._database, Catalog(staging.cursor)) as variables,
        ):
            program.variables |= variables
            lay_out(run, staging, resolved.document)
            try:
                run.execute(Listener(watch.enter, watch.print))
            except ProblemError as error:
                return Preview(watch.ended(Status.ERROR), problem=resolved.traced(error.problem))
            codes, tables = watch.ended(Status.SUCCESS), run.tables()
            if keep:
                keep(staging, tables)
            elif last == written.enabled_codes()[-1][0]:
                problem = refusal_of(resolved.document, partial(_products, run), staging.cursor, task)
            sheet = self._sheet(staging, tables, watch.printed)
        return Preview(codes, sheet, problem, time.perf_counter() - started)

    def _sheet(self, staging: Staging, tables: dict[str, str], printed: list[str]) -> Sheet | None:
        if tables:
            name, relation = tables.popitem()
            return self._cursor.sheet(name, staging.cursor, quote_name(*staging.store_temporary(f"FROM {relation}")))
        staging.cursor.execute("CREATE TABLE printed AS SELECT unnest(?::VARCHAR[]) AS line", [printed])
        return self._cursor.sheet("Printed", staging.cursor, "printed" if printed else None)


def _products(run: ScriptRun) -> list[Output]:
    run.files()  # refuses a mapped file that the script did not write
    return run.outputs()


class _Watch:
    def __init__(self) -> None:
        self.printed: list[str] = []
        self._codes: list[CodeRun] = []
        self._since = 0.0

    def print(self, line: str) -> None:
        if len(self.printed) < _MOST_PRINTED:
            self.printed.append(line)

    def enter(self, code: CodeRun) -> None:
        self._codes, self._since = [*self.ended(Status.SUCCESS), code], time.perf_counter()

    def ended(self, status: Status) -> list[CodeRun]:
        seconds = time.perf_counter() - self._since
        return [*self._codes[:-1], *(replace(code, status=status, seconds=seconds) for code in self._codes[-1:])]
