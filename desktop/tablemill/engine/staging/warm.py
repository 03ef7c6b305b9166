"""A staging that remembers which statements it has run, and runs only what a change affects."""

import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence, Set
from typing import NamedTuple

from tablemill.dialects.syntax import commands
from tablemill.engine.mappings.inputs import Input
from tablemill.engine.staging.database import Staging
from tablemill.engine.staging.diagnosis import diagnose
from tablemill.engine.staging.runner import Outcome, run_part
from tablemill.engine.staging.runners import runner_for
from tablemill.engine.staging.signatures import INPUT, Sameness, Signed, sign, to_undo
from tablemill.model.errors import SqlError
from tablemill.model.jobs import Problem
from tablemill.model.languages import Language
from tablemill.model.names import TableId
from tablemill.model.tables import Column, Table
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.sql.editor.cursor import Probe
from tablemill.sql.plan.script import Plan
from tablemill.sql.plan.statements import StatementPlan, Verb, Write
from tablemill.storage.catalog import Catalog


class SignedScript(NamedTuple):
    """A transformation as signed statements: one that stages each input, then those of its enabled codes."""

    document: Transformation
    plan: Plan
    inputs: dict[str, Input]  # by the text of their statement
    storage: list[Table]  # the tables that it may name in full
    statements: list[Signed]

    @classmethod
    def of(
        cls, document: Transformation, inputs: list[Input], tables: list[Table], sameness: Sameness = Sameness.RESULT
    ) -> "SignedScript":
        staged = {repr((each.name, each.query, _state(each.table))): each for each in inputs}
        staging = (StatementPlan(t, 0, writes=(Write(Verb.CREATE, (each.name,), 0),)) for t, each in staged.items())
        plan = Plan.of(document)
        plan = plan._replace(statements=(*((INPUT, each) for each in staging), *plan.statements))
        storage, states = plan.storage_tables(tables), dict[str, Hashable]()
        for table in storage:  # in BigQuery, two buckets can have the same name
            name = plan.full_name(str(table.id))
            states[name] = (states.get(name), str(table.id), _state(table))
        return cls(document, plan, staged, storage, sign(plan, states, sameness))

    def storage_for(self, statement: StatementPlan) -> list[Table]:
        return [t for t in self.storage if statement.is_opaque or self.plan.full_name(str(t.id)) in statement.reads]

    def names_missing(self, table_ids: Set[TableId]) -> list[TableId]:
        """Those of the tables that it names in full, and that Storage no longer has."""
        absent = table_ids - {table.id for table in self.storage}
        names = self.plan.full_names() if absent else set()
        return [id for id in absent if self.plan.may_read(str(id), names)]


def _state(table: Table) -> Hashable:
    """With the time, since a Storage file that is put back from a copy gives out the same versions again."""
    return table.version, table.updated_at, table.columns


class Done(NamedTuple):
    signed: Signed
    outcome: Outcome = Outcome()
    seconds: float = 0
    tables: dict[str, tuple[Column, ...]] = {}  # noqa: RUF012 - those that it wrote, as it left them
    sql: Sequence[str] = ()  # the DuckDB statements that it came to
    error: SqlError | None = None
    saw: dict[str, tuple[Column, ...]] = {}  # noqa: RUF012 - the tables that it uses, as it found them


class Reshaped(Exception):
    """A table came out with other columns, so statements that were taken as done must run again. Start over."""


class WarmStaging:
    def __init__(self, new_staging: Callable[[], Staging]) -> None:
        self._new_staging = new_staging
        self._language, self._document_id = Language.DUCKDB, ""
        self.statements_run = 0
        self._last: bytes | None = None  # the statement that the runner ran last
        self._start()

    def close(self) -> None:
        self.staging.close()

    def run(
        self,
        script: SignedScript,
        upto: int,
        task: Task,
        timeout: float,
        looks_at: StatementPlan | None = None,
        title: str = "",
    ) -> Iterator[Done]:
        """Yields each of the first `upto` statements once it has been run, now or earlier. Errors do not stop it."""
        self.staging.work_for(task, timeout)
        undo = to_undo([done.signed for done in self._done.values()], script.statements, upto, looks_at)
        is_other = (script.document.language, script.document.id) != (self._language, self._document_id)
        if undo is None or self._is_spoilt or is_other or script.names_missing(self._exposed):
            self.close()
            self._language, self._document_id = script.document.language, script.document.id
            self._start()
            self.staging.work_for(task, timeout)
        else:
            self._undo(undo)
        shapes: dict[str, tuple[Column, ...]] = {}
        for number, signed in enumerate(script.statements[:upto]):
            task.step(title, number, upto + 1)
            saw = {name: shapes[name] for name in signed.statement.tables & shapes.keys()}
            done = self._done.get(signed.signature) or self._run_statement(signed, script, saw)
            if not done.error and any(done.saw.get(name) != columns for name, columns in saw.items()):
                outdated = signed._replace(signature=b"outdated" + signed.signature)
                self._done[outdated.signature] = self._done.pop(signed.signature)._replace(signed=outdated)
                raise Reshaped
            for name in signed.statement.written:
                shapes.pop(name, None)
            shapes |= {name.lower(): columns for name, columns in done.tables.items()}
            yield done._replace(signed=signed)

    def probe(self, probe: Probe, index: int, storage: list[Table]) -> Done:
        """Runs a query, and leaves its rows for `runner.result`."""
        signed, started = Signed(index, StatementPlan(probe.sql, probe.origin), b""), time.perf_counter()
        self._last, self.statements_run = None, self.statements_run + 1
        self._is_spoilt |= self.staging.in_transaction
        try:
            self._expose(storage)
            return Done(signed, self.runner.run(probe.sql), time.perf_counter() - started)
        except SqlError as error:
            error.offset = max(probe.statement_start, probe.origin + (error.offset or 0))
            return Done(signed, error=error)

    def diagnose(self, error: SqlError, signed: Signed, document: Transformation, catalog: Catalog) -> Problem:
        if signed.code_index == INPUT:
            return Problem(str(error))
        return diagnose(error, document, signed.code_index, catalog, self.runner)

    def result_of(self, signed: Signed) -> str | None:
        """The rows of a script's last query, which the runner has until it runs anything else."""
        return self.runner.result() if signed.signature == self._last else None

    def tables_for(self, document: Transformation) -> dict[bytes, tuple[str, int]]:
        """The tables that are as one statement filled them: by its signature, each relation and its number of rows."""
        if self._is_spoilt or document.language is not self._language:
            return {}
        writes = Counter(name for done in self._done.values() for name in done.signed.statement.written)
        return {
            signature: (self.staging.full_name(stored), rows)
            for signature, ((_, statement, _), (table, rows), *_) in self._done.items()
            if statement.only_fills_new_table and all(writes[name] == 1 for name in statement.written)
            if table and rows is not None and (stored := self.runner.stored_name(table))
        }

    def end_transaction(self) -> None:
        """Ends a transaction that the script left open, which would keep Storage locked."""
        if self.staging.in_transaction:
            self._is_spoilt = True
            self.staging.end(commit=True)

    def _start(self) -> None:
        self.staging = self._new_staging()
        self.runner = runner_for(self._language, self.staging, self._document_id)
        self._done: dict[bytes, Done] = {}
        self._exposed: set[TableId] = set()  # the tables of Storage that it knows by their full name
        self._last = None
        self._is_spoilt = False  # it holds something that `_done` does not account for

    def _expose(self, tables: list[Table]) -> None:
        self._exposed.update(table.id for table in tables)
        self.runner.expose(tables)

    def _run_statement(self, signed: Signed, script: SignedScript, saw: dict[str, tuple[Column, ...]]) -> Done:
        statement, runner, started = signed.statement, self.runner, time.perf_counter()
        was_spoilt, self._last = self._is_spoilt, signed.signature
        self.statements_run += signed.code_index != INPUT
        # A statement that fails leaves no trace, unless it is several in one or takes a transaction with it.
        is_several = statement.is_script or len(statement.writes) > 1 or statement.kind is commands.AlterTable
        self._is_spoilt |= self.staging.in_transaction or is_several
        try:
            if signed.code_index == INPUT:
                runner.stage(script.inputs[statement.text].name, script.inputs[statement.text].query)
                outcome, sql = Outcome(), []
            else:
                self._expose(script.storage_for(statement))
                outcome, sql = run_part(runner, statement.text, statement.start), list(runner.as_run())
        except SqlError as error:
            return Done(signed, seconds=time.perf_counter() - started, error=error)
        seconds = time.perf_counter() - started
        tables = (
            runner.tables(None if statement.is_opaque else statement.written)
            if statement.writes or statement.is_opaque
            else {}
        )
        done = self._done[signed.signature] = Done(signed, outcome, seconds, tables, sql, saw=saw)
        self._is_spoilt = was_spoilt
        return done

    def _undo(self, statements: list[Signed]) -> None:
        self.runner.forget({name for signed in statements for name in signed.statement.written})
        for signed in statements:
            del self._done[signed.signature]
