"""A staging that remembers which steps it has run, and runs only what a change affects."""

import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import NamedTuple

from tablemill.dialects.warehouse.dialects import DIALECTS
from tablemill.engine.mappings.inputs import Input
from tablemill.engine.staging.database import Staging
from tablemill.engine.staging.diagnosis import diagnose
from tablemill.engine.staging.runner import Outcome, run_part
from tablemill.engine.staging.runners import runner_for
from tablemill.engine.staging.signatures import INPUT, Sameness, Step, sign, to_undo
from tablemill.model.errors import SqlError
from tablemill.model.jobs import Problem
from tablemill.model.languages import Language
from tablemill.model.tables import Column, Table
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.sql.editor.cursor import Probe
from tablemill.sql.effects import Unit, units_of
from tablemill.storage.catalog import Catalog


class Script(NamedTuple):
    """A transformation as steps: its inputs, then the statements of its enabled codes."""

    document: Transformation
    inputs: dict[str, Input]  # by the text of their step
    storage: list[Table]  # the tables that it may name in full
    steps: list[Step]

    @classmethod
    def of(
        cls, document: Transformation, inputs: list[Input], tables: list[Table], sameness: Sameness = Sameness.RESULT
    ) -> "Script":
        staged = {repr((each.name, each.query, each.table.version, each.table.columns)): each for each in inputs}
        names = {text: frozenset([each.name.lower()]) for text, each in staged.items()}
        units = [(INPUT, Unit(text, 0, frozenset(), name)) for text, name in names.items()]
        units += [
            (at, unit) for at, _, code in document.enabled_codes() for unit in units_of(code.script, document.language)
        ]
        storage = named_in([unit for _, unit in units], tables)
        return cls(document, staged, storage, sign(units, _states(storage), sameness))

    def reach_of(self, unit: Unit, at: int) -> Unit:
        """`unit`, with what it would read through views and functions if it stood at `at`."""
        earlier = [(step.code_index, step.unit) for step in self.steps[:at]]
        return sign([*earlier, (0, unit)], {}, Sameness.DEFINITION)[-1].unit


def named_in(units: Sequence[Unit], tables: list[Table]) -> list[Table]:
    """Those that the units name in full, or may name inside a string."""
    text = "".join(unit.text for unit in units if unit.is_opaque).lower()
    mentions = set[str]().union(*(unit.mentions for unit in units))
    return [t for t in tables if not mentions.isdisjoint(_spellings(t)) or t.id.name.lower() in text]


def _spellings(table: Table) -> set[str]:
    return {str(table.id).lower(), *(".".join(dialect.full_name(table.id)).lower() for dialect in DIALECTS.values())}


def _states(tables: list[Table]) -> dict[str, Hashable]:
    states: dict[str, Hashable] = {}
    for table in tables:
        for name in _spellings(table):
            states[name] = (states.get(name), str(table.id), table.version, table.columns)
    return states


class Done(NamedTuple):
    step: Step
    outcome: Outcome = Outcome()
    seconds: float = 0
    tables: dict[str, tuple[Column, ...]] = {}  # noqa: RUF012 - those that it wrote, as it left them
    sql: Sequence[str] = ()  # the DuckDB statements that it came to
    error: SqlError | None = None
    saw: dict[str, tuple[Column, ...]] = {}  # noqa: RUF012 - the tables that it mentions, as it found them


class Reshaped(Exception):
    """A table came out with other columns, so steps that were taken as done must run again. Start over."""


class WarmStaging:
    def __init__(self, new_staging: Callable[[], Staging]) -> None:
        self._new_staging = new_staging
        self._language = Language.DUCKDB
        self.statements_run = 0
        self._last: bytes | None = None  # the step that the runner ran last
        self._start()

    def close(self) -> None:
        self.staging.close()

    def run(
        self, script: Script, upto: int, task: Task, timeout: float, looks_at: Unit | None = None, title: str = ""
    ) -> Iterator[Done]:
        """Yields each of the first `upto` steps once it has been run, now or earlier. Errors do not stop it."""
        self.staging.work_for(task, timeout)
        undo = to_undo([done.step for done in self._done.values()], script.steps, upto, looks_at)
        if undo is None or self._is_spoilt or script.document.language is not self._language:
            self.close()
            self._language = script.document.language
            self._start()
            self.staging.work_for(task, timeout)
        else:
            self._undo(undo)
        shapes: dict[str, tuple[Column, ...]] = {}
        for number, step in enumerate(script.steps[:upto]):
            task.step(title, number, upto + 1)
            saw = {name: shapes[name] for name in step.unit.mentions & shapes.keys()}
            done = self._done.get(step.signature) or self._run_step(step, script, saw)
            if not done.error and any(done.saw.get(name) != columns for name, columns in saw.items()):
                outdated = step._replace(signature=b"outdated" + step.signature)
                self._done[outdated.signature] = self._done.pop(step.signature)._replace(step=outdated)
                raise Reshaped
            for name in step.unit.writes:
                shapes.pop(name, None)
            shapes |= {name.lower(): columns for name, columns in done.tables.items()}
            yield done._replace(step=step)

    def probe(self, probe: Probe, index: int, storage: list[Table]) -> Done:
        """Runs a query, and leaves its rows for `runner.result`."""
        step, started = Step(index, Unit(probe.sql, probe.origin, frozenset()), b""), time.perf_counter()
        self._last, self.statements_run = None, self.statements_run + 1
        self._is_spoilt |= self.staging.in_transaction
        try:
            self.runner.expose(probe.sql, storage)
            return Done(step, self.runner.run(probe.sql), time.perf_counter() - started)
        except SqlError as error:
            error.offset = max(probe.statement_start, probe.origin + (error.offset or 0))
            return Done(step, error=error)

    def diagnose(self, error: SqlError, step: Step, document: Transformation, catalog: Catalog) -> Problem:
        if step.code_index == INPUT:
            return Problem(str(error))
        return diagnose(error, document, step.code_index, catalog, self.runner)

    def result_of(self, step: Step) -> str | None:
        """The rows of a script's last query, which the runner has until it runs anything else."""
        return self.runner.result() if step.signature == self._last else None

    def end_transaction(self) -> None:
        """One that is left open would keep Storage from being let go."""
        if self.staging.in_transaction:
            self._is_spoilt = True
            self.staging.end(commit=True)

    def _start(self) -> None:
        self.staging = self._new_staging()
        self.runner = runner_for(self._language, self.staging)
        self._done: dict[bytes, Done] = {}
        self._last = None
        self._is_spoilt = False  # it holds something that `_done` does not account for

    def _run_step(self, step: Step, script: Script, saw: dict[str, tuple[Column, ...]]) -> Done:
        unit, runner, started = step.unit, self.runner, time.perf_counter()
        was_spoilt, self._last = self._is_spoilt, step.signature
        self.statements_run += step.code_index != INPUT
        # A statement that fails leaves no trace, unless it is several in one or takes a transaction with it.
        self._is_spoilt |= self.staging.in_transaction or unit.is_script or "alter" in unit.mentions
        try:
            if step.code_index == INPUT:
                runner.stage(script.inputs[unit.text].name, script.inputs[unit.text].query)
                outcome, sql = Outcome(), []
            else:
                runner.expose(unit.text, script.storage)
                outcome, sql = run_part(runner, unit.text, unit.start), list(runner.as_run())
        except SqlError as error:
            return Done(step, seconds=time.perf_counter() - started, error=error)
        seconds = time.perf_counter() - started
        tables = runner.tables(None if unit.is_opaque else unit.writes) if unit.writes or unit.is_opaque else {}
        done = self._done[step.signature] = Done(step, outcome, seconds, tables, sql, saw=saw)
        self._is_spoilt = was_spoilt
        return done

    def _undo(self, steps: list[Step]) -> None:
        self.runner.forget({name for step in steps for name in step.unit.writes})
        for step in steps:
            del self._done[step.signature]
