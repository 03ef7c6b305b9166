"""Shows the result of any code, selection or CTE on all rows, and publishes nothing."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import groupby
from typing import NamedTuple

from tablemill.engine.mappings.inputs import plan_inputs
from tablemill.engine.mappings.outputs import Output, collect_outputs
from tablemill.engine.previews.publishing import refusal_of
from tablemill.engine.resolving import resolve
from tablemill.engine.sheets.shared_cursor import SharedCursor
from tablemill.engine.sheets.sheet import Sheet
from tablemill.engine.staging.database import Staging
from tablemill.engine.staging.diagnosis import DISABLED, OPEN_TRANSACTION
from tablemill.engine.staging.signatures import INPUT
from tablemill.engine.staging.warm import Done, SignedScript, WarmStaging
from tablemill.model.jobs import CodeRun, Problem, Status
from tablemill.model.mappings import covers
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.sql.code_titles import code_title
from tablemill.sql.editor.cursor import Probe, probe_at
from tablemill.sql.plan.statements import StatementPlan, plan_code
from tablemill.storage.catalog import Catalog
from tablemill.storage.database import Database
from tablemill.storage.failures import explained


class Spot(NamedTuple):
    """The cursor or selection in a code. Without one, the whole code is meant."""

    code_index: int
    span: tuple[int, int] | None = None


class Preview(NamedTuple):
    codes: list[CodeRun]  # those that ran to their end or failed, now or in an earlier preview
    sheet: Sheet | None = None  # readable until the next preview
    problem: Problem | None = None  # beside a sheet, it would stop the publishing
    seconds: float = 0
    statements_run: int = 0  # the others were still warm
    note: str = ""  # on what the sheet lacks


class Previewer:
    def __init__(self, database: Database, warm_ones: "list[Previewer] | None" = None) -> None:
        """It is in `warm_ones` while it holds tables, so that a job can find them."""
        self._database, self._warm_ones = database, [] if warm_ones is None else warm_ones
        self._warm: WarmStaging | None = None  # while neither a preview nor a job has it
        self._turns = 0  # counts its previews and closings
        self._lock = threading.Lock()  # for those two
        self._cursor = SharedCursor()

    def preview(self, document: Transformation, spot: Spot, task: Task) -> Preview:
        """What a clean run from the top would hold at that spot."""
        resolved = resolve(document)
        if problem := resolved.problem_up_to(spot.code_index):
            return Preview([], problem=problem)
        spot_as_run = spot._replace(span=resolved.span_as_run(*spot))
        with self._cursor.changing(task), self._database.holding(task), explained():
            warm = self._take() or WarmStaging(partial(Staging, self._database))
            started, ran = time.perf_counter(), warm.statements_run
            try:
                preview = _preview(warm, self._cursor, resolved.for_preview(*spot_as_run), spot_as_run, task)
            finally:
                try:
                    warm.end_transaction()
                finally:
                    self._keep(warm, self._turns)
            return preview._replace(
                problem=preview.problem and resolved.traced(preview.problem),
                seconds=time.perf_counter() - started,
                statements_run=warm.statements_run - ran,
            )

    @contextmanager
    def lending(self) -> Iterator[WarmStaging | None]:
        """Its tables, for a job to read. Nobody waits: a preview that starts meanwhile begins with none."""
        with self._lock:
            warm, self._warm, turns = self._warm, None, self._turns
        try:
            yield warm
        finally:
            if warm:
                self._keep(warm, turns)

    def close(self) -> None:
        with self._cursor.changing(Task()):
            if warm := self._take():
                warm.close()

    def _take(self) -> WarmStaging | None:
        with self._lock:
            warm, self._warm, self._turns = self._warm, None, self._turns + 1
            if self in self._warm_ones:
                self._warm_ones.remove(self)
            return warm

    def _keep(self, warm: WarmStaging, turns: int) -> None:
        """Closes it instead if a preview or `close` has come since `turns`."""
        with self._lock:
            if turns == self._turns:
                self._warm = warm
                self._warm_ones += [] if self in self._warm_ones else [self]
                return
        warm.close()


def _preview(warm: WarmStaging, cursor: SharedCursor, document: Transformation, spot: Spot, task: Task) -> Preview:
    if spot.code_index not in (index for index, _, _ in document.enabled_codes()):
        return Preview([], problem=Problem(DISABLED))
    catalog = Catalog(warm.staging.cursor)
    script = SignedScript.of(document, plan_inputs(document, catalog), list(catalog))
    upto, probe = _aim(script, spot)
    look = plan_code(probe.sql, document.language)[0] if probe else _look_at_result(script, upto)
    plan = script.plan.followed_by([look], upto)
    _, looks_at = plan.statements[-1]

    def statements() -> Iterator[Done]:
        yield from warm.run(script, upto, task, document.query_timeout, looks_at, f"Preview of {document.name}")
        if probe:
            yield warm.probe(probe, spot.code_index, plan.storage_tables(catalog))

    done: list[Done] = []
    for each in statements():
        done.append(each)
        if each.error:
            return Preview(_code_runs(script, done), problem=warm.diagnose(each.error, each.signed, document, catalog))
    if probe:
        probed = done.pop()
        if (
            upto < len(script.statements) and script.statements[upto].statement.text == probe.sql
        ):  # it is that signed, whole
            done.append(probed._replace(signed=script.statements[upto]))
        return Preview(_code_runs(script, done), cursor.sheet(probe.title, warm.staging.cursor, warm.runner.result()))
    own = [each for each in done if each.signed.code_index == spot.code_index]
    table = next((each.outcome.table for each in reversed(own) if each.outcome.table), None)
    relation = warm.runner.output(table) if table else warm.result_of(own[-1].signed) if own else None
    sheet = cursor.sheet(table or "Result", warm.staging.cursor, relation)
    return Preview(_code_runs(script, done), sheet, _refusal(warm, script, upto, table, task))


def _refusal(warm: WarmStaging, script: SignedScript, upto: int, table: str | None, task: Task) -> Problem | None:
    """What would stop the publishing: of all outputs at the end of the script, and before it of a finished table."""
    document, runner, later = script.document, warm.runner, [each.statement for each in script.statements[upto:]]
    if warm.staging.in_transaction:
        return None if later else Problem(OPEN_TRANSACTION)

    def outputs() -> list[Output]:
        if not later:
            staged = {each.name.lower() for each in script.inputs.values()}
            made = (name for name in runner.tables() if name.lower() not in staged)
            return collect_outputs(document.outputs, made, runner.output) if document.outputs else []
        if not table or any(each.is_opaque or table.lower() in each.written for each in later):
            return []
        mappings = [each for each in document.outputs if covers(each.source, table) and not each.delete_rules]
        return collect_outputs(mappings, [table], runner.output)

    return refusal_of(document, outputs, warm.staging.cursor, task)


def _aim(script: SignedScript, spot: Spot) -> tuple[int, Probe | None]:
    """How many statements to run, and the query to run after them, if the result is not a table of the script's."""
    document, statements = script.document, script.statements
    text = list(document.codes())[spot.code_index][1].script
    start, end = spot.span or (0, 0)
    probe = probe_at(text, start, end, document.language) if spot.span else None
    stop = probe.statement_start if probe else end if start < end else len(text)
    upto = sum((signed.code_index, signed.statement.start) < (spot.code_index, stop) for signed in statements)
    last = statements[upto - 1] if upto else None
    if probe is None and last and last.code_index == spot.code_index and last.statement.is_query:
        return upto - 1, Probe("Result", last.statement.text, last.statement.start, last.statement.start)
    return upto, probe


def _look_at_result(script: SignedScript, upto: int) -> StatementPlan:
    """A statement that reads what the code that ends at `upto` has written."""
    own = [
        signed.statement
        for signed in script.statements[:upto]
        if signed.code_index == script.statements[upto - 1].code_index
    ]
    return StatementPlan("", 0, reads=frozenset().union(*(statement.written for statement in own)))


def _code_runs(script: SignedScript, done: Sequence[Done]) -> list[CodeRun]:
    codes, runs = list(script.document.codes()), []
    of_codes = (each for each in done if each.signed.code_index != INPUT)
    for index, group in groupby(of_codes, lambda each: each.signed.code_index):
        statements, (block, code) = list(group), codes[index]
        title = code_title(code, script.document.language)
        run = partial(CodeRun, index, block.name, title, seconds=sum(each.seconds for each in statements))
        outcomes = [each.outcome for each in statements if each.outcome.table] or [statements[-1].outcome]
        if statements[-1].error:
            runs.append(run(Status.ERROR))
        elif len(statements) == sum(signed.code_index == index for signed in script.statements):
            runs.append(run(Status.SUCCESS, table=outcomes[-1].table, rows=outcomes[-1].rows))
    return runs
