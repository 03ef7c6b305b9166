"""Runs a job's statements in written order, and lets the passes put something cheaper in the place of each new table.

The passes make sure that whatever fails as written also fails here, but not that it fails at the same place or only
then. So after a failure the job starts again as written.
"""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Protocol

from tablemill.dialects.syntax import commands
from tablemill.engine.executors.executor import JobContext
from tablemill.engine.mappings.inputs import Input
from tablemill.engine.optimiser import RunAsWritten
from tablemill.engine.optimiser.drafts import Drafts
from tablemill.engine.optimiser.freeing import Freeing
from tablemill.engine.optimiser.packing import Packing
from tablemill.engine.optimiser.pruning import Pruning
from tablemill.engine.optimiser.reuse import Reuse
from tablemill.engine.optimiser.script import NewTable, Script, StandIn
from tablemill.engine.optimiser.streaming import Streaming
from tablemill.engine.staging.runner import Outcome, Runner, run_part
from tablemill.model.errors import SqlError, TimedOut
from tablemill.sql.plan.script import Plan


class _Pass(Protocol):
    def stand_in(self, table: NewTable) -> StandIn | None:
        """None leaves the table to the next pass."""


class Optimiser:
    def __init__(self, job: JobContext, plan: Plan, runner: Runner, inputs: list[Input], is_large: bool) -> None:
        """A job that is not large only takes over what a preview has computed."""
        self._staging, self._recorder, self._plan, self._runner = job.staging, job.recorder, plan, runner
        self._script = script = Script(job, plan, runner, inputs)
        self._drafts, self._freeing = Drafts(job), Freeing(script, runner)
        self._streaming, self._packing = Streaming(script, job.staging, self._freeing), Packing(script, job)
        self._pruning = Pruning(script, job.staging, self._packing)
        self._stand_ins: dict[str, StandIn] = {}
        self._reuse = Reuse(script, job, inputs)
        self._is_large = is_large

    @property
    def has_work(self) -> bool:
        return self._is_large or bool(self._reuse)

    def run_code(self, index: int) -> Outcome:
        outcome = Outcome()
        for at in (at for at, (code, _) in enumerate(self._plan.statements) if code == index):
            done, statement = self._run_statement(at), self._script.statements[at]
            if done.table or (done.rows is not None and not outcome.table):
                outcome = done
            elif outcome.table and outcome.table.lower() in statement.written:  # it was dropped
                outcome = Outcome(outcome.table, self._staging.row_count(self._runner.stored_name(outcome.table)))
            if done.table and done.rows is not None:
                self._script.row_counts[done.table.lower()] = done.rows
            if self._is_large:
                self._log(self._freeing.free_after(at, self._stand_ins))
        return outcome

    def close(self) -> None:
        with ExitStack() as tidying:
            for step in (self._reuse.give_back, self._packing.discard, self._drafts.discard):
                tidying.callback(step)

    def _run_statement(self, at: int) -> Outcome:
        statement, table = self._script.statements[at], self._script.new_tables.get(at)
        try:
            if table and (outcome := self._replace(table)):
                return outcome
            return run_part(self._runner, statement.text, statement.start)
        except (SqlError, TimedOut) as error:
            if isinstance(error, TimedOut) or isinstance(error.__cause__, TimedOut):
                is_certain = statement.reads.isdisjoint(self._streaming.streams)  # else it did the work of several
            else:  # the advice for a missing table names those that there are
                is_untouched = statement.tables.isdisjoint(self._stand_ins) and not (table and table.is_started)
                is_certain = is_untouched and not error.missing_table
            if not is_certain:
                raise RunAsWritten from error
            if isinstance(error, TimedOut):
                raise SqlError(str(error), statement.start) from error
            raise

    def _replace(self, table: NewTable) -> Outcome | None:
        for each in self._passes_for(table):
            if stand_in := each.stand_in(table):
                self._staging.replace_by_view(table.empty.stored, table.empty.columns, stand_in.relation, stand_in.rows)
                self._stand_ins[table.name] = stand_in
                self._log(stand_in.notes)
                return Outcome(table.empty.name, stand_in.rows)
        if table.is_started:
            self._runner.forget({table.name})
        return None

    def _passes_for(self, table: NewTable) -> tuple[_Pass, ...]:
        reads = table.statement.reads
        if self._is_large and (self._script.is_forced or any(map(self._script.has_many_rows, reads))):
            return self._reuse, self._drafts, self._streaming, self._pruning, self._packing
        if self._is_large and not reads.isdisjoint(self._stand_ins):  # which may lack columns that it would copy
            return self._reuse, self._pruning
        return (self._reuse,)

    def _log(self, notes: Iterable[str]) -> None:
        for note in notes:
            self._recorder.log(f"Optimised: {note}")


def optimiser_for(job: JobContext, plan: Plan, runner: Runner, inputs: list[Input], is_large: bool) -> Optimiser | None:
    """There is none if a statement is unknown or may be taken back, or if Bizzflow's messages are looked for."""
    kinds = {statement.kind for _, statement in plan.statements}
    if plan.is_opaque or kinds & {commands.Invalid, commands.Transaction} or job.document.bizzflow:
        return None
    optimiser = Optimiser(job, plan, runner, inputs, is_large)
    return optimiser if optimiser.has_work else None
