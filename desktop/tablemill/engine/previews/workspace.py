"""A scratch area whose tables last. Statements run in a staging, and the tables that they change are then kept."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from tablemill.engine.mappings.inputs import plan_inputs
from tablemill.engine.mappings.outputs import collect_outputs, publish_outputs
from tablemill.engine.previews.previewer import Preview, Spot
from tablemill.engine.resolving import place_in, resolve
from tablemill.engine.sheets.shared_cursor import SharedCursor
from tablemill.engine.sheets.sheet import Sheet
from tablemill.engine.staging.database import Staging
from tablemill.engine.staging.runner import Outcome, Runner, run_part
from tablemill.engine.staging.runners import runner_for
from tablemill.model.errors import InvalidInput, SqlError
from tablemill.model.jobs import CodeRun, Problem, Status
from tablemill.model.languages import Language
from tablemill.model.mappings import check_mappings
from tablemill.model.names import match_name
from tablemill.model.tables import Origin, Table
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.sql.code_titles import code_title
from tablemill.sql.editor.cursor import probe_at
from tablemill.sql.plan.script import Plan
from tablemill.sql.plan.statements import ANY, StatementPlan, plan_code
from tablemill.storage.catalog import Catalog
from tablemill.storage.changes import changing, transaction
from tablemill.storage.database import Database
from tablemill.storage.failures import explained
from tablemill.storage.workspace_tables import WorkspaceTable, WorkspaceTables


class _Live(NamedTuple):
    staging: Staging
    runner: Runner
    language: Language


class Workspace:
    """Views, functions and variables last only as long as this object."""

    def __init__(self, database: Database, id: str) -> None:
        self._database, self._id = database, id
        self._cursor = SharedCursor()
        self._live: _Live | None = None
        self._may_have_trigger = False  # then any statement may change any table
        self._staged: dict[str, WorkspaceTable] = {}  # the kept tables, as the staging knows them

    def tables(self, task: Task) -> list[Sheet]:
        with self._database.reading(task) as cursor:
            return [self._sheet(table) for table in WorkspaceTables(cursor, self._id).tables().values()]

    def load(self, document: Transformation, task: Task, clean: bool = False) -> None:
        """Copies the inputs in, replacing tables of the same name. `clean` first removes every table."""
        document = resolve(document).ready()
        check_mappings(document.inputs, ())
        with self._database.writing(task), self._database.cursor() as cursor, transaction(cursor, task):
            lasting, inputs = WorkspaceTables(cursor, self._id), plan_inputs(document, Catalog(cursor))
            for name in lasting.tables():
                if clean or name.lower() in (each.name.lower() for each in inputs):
                    lasting.remove(name)
            for number, each in enumerate(inputs):
                task.step(f"Loading {each.name}", number, len(inputs))
                lasting.put(each.name, f"({each.query})")

    def remove(self, names: Sequence[str] | None, task: Task) -> None:
        """Removes the named tables, or every table for None."""
        with self._database.writing(task), self._database.cursor() as cursor, transaction(cursor, task):
            lasting = WorkspaceTables(cursor, self._id)
            for name in lasting.tables() if names is None else names:
                lasting.remove(name)

    def unload(self, document: Transformation, task: Task) -> list[Table]:
        """Publishes the outputs, together or not at all."""
        document = resolve(document).ready()
        if not document.outputs:
            raise InvalidInput("Add an output first, to say which table should go where in Storage.")
        with self._working(document, task) as (staging, runner), self._database.writing(task):
            task.step(f"Unloading {document.name}")
            outputs = collect_outputs(document.outputs, runner.tables(), runner.output)
            with changing(staging.cursor, Origin(f"Unload of the workspace {document.name}"), task) as change:
                return publish_outputs(outputs, change)

    def run(self, document: Transformation, spots: Sequence[Spot], task: Task) -> Preview:
        """Runs whole codes, or in one the selection, the CTE or the statement under the cursor."""
        started, runs, problem, outcome = time.perf_counter(), [], None, Outcome()
        ran: list[StatementPlan] = []
        resolved, indexes = resolve(document), [spot.code_index for spot in spots]
        if unready := next((each for each in resolved.problems if each.place and each.place.index in indexes), None):
            return Preview([], problem=unready)
        document = resolved.document
        with self._working(document, task) as (staging, runner):
            catalog, plan = Catalog(staging.cursor), Plan.of(document)
            try:
                for number, (index, span) in enumerate(spots):
                    task.step(f"{document.name}: code {number + 1} of {len(spots)}", number, len(spots))
                    span, code_started = resolved.span_as_run(index, span), time.perf_counter()
                    block, code = list(resolved.for_preview(index, span).codes())[index]
                    try:
                        for statement in _statements_at(code.script, span, document.language):
                            ran.append(statement)
                            runner.expose(plan.followed_by([statement]).storage_tables(catalog))
                            outcome = run_part(runner, statement.text, statement.start)
                    except SqlError as error:
                        problem = resolved.traced(_problem(error, document, index, catalog))
                        break
                    seconds = time.perf_counter() - code_started
                    title = code_title(code, document.language)
                    runs.append(CodeRun(index, block.name, title, Status.SUCCESS, seconds, *outcome))
            finally:
                if staging.in_transaction:
                    self._close()
                    problem = problem or Problem("The transaction was rolled back. Run BEGIN and COMMIT together.")
                else:
                    self._keep(ran, staging, runner)
            sheet = None if problem else self._result(outcome, staging, runner)
        return Preview(runs, sheet, problem, time.perf_counter() - started, len(ran))

    def close(self) -> None:
        with self._cursor.changing(Task()):
            self._close()

    def _close(self) -> None:
        if live := self._live:
            self._live, self._staged, self._may_have_trigger = None, {}, False
            live.staging.close()

    @contextmanager
    def _working(self, document: Transformation, task: Task) -> Iterator[tuple[Staging, Runner]]:
        """The staging, brought up to date with what a load or another process has kept."""
        with self._cursor.changing(task), self._database.holding(task), explained():
            if self._live is None or self._live.language is not document.language:
                self._close()
                staging = Staging(self._database)
                self._live = _Live(staging, runner_for(document.language, staging, document.id), document.language)
            staging, runner, _ = self._live
            staging.work_for(task, document.query_timeout)
            kept = WorkspaceTables(staging.cursor, self._id).tables()
            stale = {name.lower() for name in kept | self._staged if kept.get(name) != self._staged.get(name)}
            runner.forget(stale)
            for table in kept.values():
                if table.name.lower() in stale:
                    runner.stage(table.name, f"FROM {table.rows}")
            self._staged = kept
            yield staging, runner

    def _keep(self, ran: list[StatementPlan], staging: Staging, runner: Runner) -> None:
        """Stores the tables that changed. Cancel does not stop this, because what has run must not be lost."""
        task, written = Task(), {name for statement in ran for name in statement.written}
        staging.work_for(task, float("inf"))
        tables = runner.stored_tables()
        self._may_have_trigger |= ANY in written
        is_anything = self._may_have_trigger or any(statement.is_opaque for statement in ran)
        changed = [name for name in tables if is_anything or name.lower() in written or name not in self._staged]
        gone = [name for name in self._staged if name not in tables]
        if changed or gone:
            for name in changed:
                runner.copy_input(name)  # its old rows are about to be dropped
            relations = {name: runner.output(name) for name in changed}
            with self._database.writing(task), transaction(staging.cursor, task):
                lasting = WorkspaceTables(staging.cursor, self._id)
                for name, relation in relations.items():
                    lasting.put(name, relation or "")
                for name in gone:
                    lasting.remove(name)
                kept = lasting.tables()
            self._staged = {n: t for n, t in self._staged.items() if n not in gone} | {n: kept[n] for n in changed}

    def _result(self, outcome: Outcome, staging: Staging, runner: Runner) -> Sheet | None:
        if outcome.table and (name := match_name(outcome.table, self._staged)):
            return self._sheet(self._staged[name])
        relation = runner.output(outcome.table) if outcome.table else runner.result()
        return self._cursor.sheet(outcome.table or "Result", staging.cursor, relation)

    def _sheet(self, table: WorkspaceTable) -> Sheet:
        reading, new_cursor = self._database.reading, self._database.cursor
        return Sheet(table.name, table.columns, table.row_count, table.rows, reading, new_cursor=new_cursor)


def _statements_at(script: str, span: tuple[int, int] | None, language: Language) -> Sequence[StatementPlan]:
    statements = plan_code(script, language)
    if span is None:
        return statements
    start, end = span
    if probe := probe_at(script, start, end, language):
        return [replace(plan_code(probe.sql, language)[0], start=probe.origin)]
    if start < end:
        return [
            replace(statement, start=start + statement.start) for statement in plan_code(script[start:end], language)
        ]
    return [statement for statement in statements if statement.start <= start][-1:] or statements[:1]


def _problem(error: SqlError, document: Transformation, index: int, catalog: Catalog) -> Problem:
    place, name = place_in(document, index, error.offset or 0), error.missing_table
    if name is None or "." in name:
        return Problem(str(error), place)
    sources = tuple(str(table.id) for table in catalog if table.id.name.lower() == name.lower())
    return Problem(
        f'There is no table "{name}" in this workspace. Add it under Inputs and load it.', place, name, sources
    )
