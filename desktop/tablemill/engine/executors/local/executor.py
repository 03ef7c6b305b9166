"""A job's codes in SQL, which run in its staging."""

from typing import TYPE_CHECKING

from tablemill.engine.executors.executor import Executor, JobContext, Products
from tablemill.engine.executors.local.bizzflow import run_with_messages
from tablemill.engine.mappings.inputs import Input
from tablemill.engine.mappings.outputs import Output, collect_outputs
from tablemill.engine.optimiser import Mode, RunAsWritten, is_large
from tablemill.engine.staging.diagnosis import OPEN_TRANSACTION, diagnose
from tablemill.engine.staging.runner import Outcome
from tablemill.engine.staging.runners import runner_for
from tablemill.model.errors import SqlError
from tablemill.model.jobs import CodeRun, Problem, ProblemError
from tablemill.model.mappings import expanded, is_pattern
from tablemill.model.names import match_name
from tablemill.sql.code_titles import code_title
from tablemill.sql.plan.script import Plan

if TYPE_CHECKING:
    from tablemill.engine.optimiser.optimiser import Optimiser


class LocalExecutor(Executor):
    def __init__(self, job: JobContext) -> None:
        super().__init__(job)
        self._document, self._staging, self._recorder = job.document, job.staging, job.recorder
        self._plan, self._mode = Plan.of(job.document), Mode.chosen()
        self._runner = runner_for(job.document.language, job.staging, job.document.id)
        self._named = self._plan.storage_tables(job.catalog)
        self._optimiser: Optimiser | None = None
        self._codes = {index: (block, code) for index, block, code in job.document.enabled_codes()}
        self._inputs: list[Input] = []

    def stage(self, inputs: list[Input]) -> None:
        self._inputs = inputs
        for each in inputs:
            self._runner.stage(each.name, each.query)
            if self._mode is Mode.NEVER:
                self._runner.copy_input(each.name)
        self._runner.expose(self._named)

    def execute(self) -> Products:
        self._recorder.note_read(self._named)
        document, record, self._optimiser = self._document, self._recorder.job, self._new_optimiser()
        try:
            self._run_codes()
        except RunAsWritten:
            self._recorder.job = record
            self._recorder.log("A statement failed in the optimised run, so the codes run again as written.")
            self._start_over()
            self._run_codes()
        if self._staging.in_transaction:
            raise ProblemError(Problem(OPEN_TRANSACTION))
        self._job.task.step(f"{document.name}: writing to Storage", len(self._codes), len(self._codes) + 1)
        with self._staging.unchanging():
            return Products(collect_outputs(document.outputs, self._made_tables(), self._runner.output))

    def salvage(self) -> list[Output]:
        if not (always := [mapping for mapping in self._document.outputs if mapping.write_always]):
            return []
        if self._staging.in_transaction:
            self._staging.end(commit=False)
        made, present = self._made_tables(), self._runner.tables()
        ready = [each for mapping in always for each in expanded(mapping, made) if match_name(each.source, present)]
        return collect_outputs(ready, (), self._runner.output)

    def close(self) -> None:
        if optimiser := self._optimiser:
            self._optimiser = None
            optimiser.close()

    def _new_optimiser(self) -> "Optimiser | None":
        has_much = self._mode is Mode.ALWAYS or is_large([*(each.table for each in self._inputs), *self._named])
        if self._mode is Mode.NEVER or not (has_much or self._job.previewers):
            return None
        from tablemill.engine.optimiser.optimiser import optimiser_for  # a small job never loads the passes

        return optimiser_for(self._job, self._plan, self._runner, self._inputs, has_much)

    def _start_over(self) -> None:
        self._staging.start_over()
        self.close()
        self._runner = runner_for(self._document.language, self._staging, self._document.id)
        self.stage(self._inputs)

    def _run_codes(self) -> None:
        count = len(self._codes)
        for number, (index, (block, code)) in enumerate(self._codes.items()):
            self._job.task.step(f"{self._document.name}: code {number + 1} of {count}", number, count + 1)
            self._recorder.start_code(CodeRun(index, block.name, code_title(code, self._document.language)))
            try:
                outcome = self._optimiser.run_code(index) if self._optimiser else self._run(code.script)
            except SqlError as error:
                raise ProblemError(diagnose(error, self._document, index, self._job.catalog, self._runner)) from error
            self._recorder.finish_code(*outcome)

    def _run(self, script: str) -> Outcome:
        if self._document.bizzflow:
            return run_with_messages(script, self._document.language, self._runner, self._staging, self._recorder.log)
        return self._runner.run(script)

    def _made_tables(self) -> list[str]:
        """The tables that the codes made, which a `*` among the outputs may cover."""
        if not any(is_pattern(mapping.source) for mapping in self._document.outputs):
            return []
        staged = {each.name.lower() for each in self._inputs}
        return [name for name in self._runner.tables() if name.lower() not in staged]
