"""A job's codes in SQL, which run in its staging."""

from tablemill.engine.executors.executor import Executor, JobContext, Products
from tablemill.engine.executors.local.bizzflow import run_with_messages
from tablemill.engine.executors.local.chains import StepView, runs_of_steps, step_views
from tablemill.engine.executors.local.draft import Draft
from tablemill.engine.mappings.inputs import Input
from tablemill.engine.mappings.outputs import Output, collect_outputs
from tablemill.engine.shortcuts import shortcuts
from tablemill.engine.staging.diagnosis import OPEN_TRANSACTION, diagnose
from tablemill.engine.staging.runner import Outcome
from tablemill.engine.staging.runners import runner_for
from tablemill.model.errors import SqlError, TimedOut
from tablemill.model.jobs import CodeRun, Problem, ProblemError
from tablemill.model.mappings import expanded, is_pattern
from tablemill.model.names import match_name
from tablemill.sql.plan.script import Plan


class LocalExecutor(Executor):
    def __init__(self, job: JobContext) -> None:
        super().__init__(job)
        self._document, self._staging, self._recorder = job.document, job.staging, job.recorder
        self._plan, self._shortcuts = Plan.of(job.document), shortcuts()
        self._runner = runner_for(job.document.language, job.staging)
        self._draft = Draft(job, self._plan, self._runner)
        self._codes = {index: (block, code) for index, block, code in job.document.enabled_codes()}
        self._staged: set[str] = set()

    def stage(self, inputs: list[Input]) -> None:
        for each in inputs:
            self._runner.stage(each.name, each.query)
            self._staged.add(each.name.lower())
            if not self._shortcuts.inputs_as_views:
                self._runner.copy_input(each.name)

    def execute(self) -> Products:
        document, named = self._document, self._plan.storage_tables(self._job.catalog)
        self._runner.expose(named)
        self._recorder.note_read(named)
        views = step_views(document, self._plan) if self._shortcuts.step_chains and not document.bizzflow else {}
        for run in runs_of_steps(document):
            if not (views.keys() & run and self._ran_as_chain(run, views)):
                for index in run:
                    self._run_code(index)
        if self._staging.in_transaction:
            raise ProblemError(Problem(OPEN_TRANSACTION))
        self._job.task.step(f"{document.name}: writing to Storage", len(self._codes), len(self._codes) + 1)
        return Products(collect_outputs(document.outputs, self._made_tables(), self._draft.output))

    def salvage(self) -> list[Output]:
        if not (always := [mapping for mapping in self._document.outputs if mapping.write_always]):
            return []
        if self._staging.in_transaction:
            self._staging.end(commit=False)
        made, present = self._made_tables(), self._runner.tables()
        ready = [each for mapping in always for each in expanded(mapping, made) if match_name(each.source, present)]
        return collect_outputs(ready, (), self._runner.output)

    def close(self) -> None:
        self._draft.discard()

    def _ran_as_chain(self, run: list[int], views: dict[int, StepView]) -> bool:
        """A chain that fails leaves no trace, so that its steps can run as written and the right one gets the error."""
        if self._staging.in_transaction:
            return False
        record, before = self._recorder.job, set(map(str.lower, self._runner.tables()))
        try:
            for index in run:
                self._run_code(index, views.get(index))
        except ProblemError as failure:
            if failure.__cause__ and isinstance(failure.__cause__.__cause__, TimedOut):
                raise
            self._draft.discard()
            self._runner.forget({n for at, each in self._plan.statements if at in run for n in each.written} - before)
            self._recorder.job = record
            return False
        return True

    def _run_code(self, index: int, view: StepView | None = None) -> None:
        (block, code), count, number = self._codes[index], len(self._codes), list(self._codes).index(index)
        self._job.task.step(f"{self._document.name}: code {number + 1} of {count}", number, count + 1)
        self._recorder.start_code(CodeRun(index, block.name, code.name))
        try:
            outcome = self._run(view.script if view else code.script, is_last=number == count - 1)
            if view and view.to_evaluate is not None:
                self._runner.evaluate(view.name, view.to_evaluate)
        except SqlError as error:
            raise ProblemError(diagnose(error, self._document, index, self._job.catalog, self._runner)) from error
        self._recorder.finish_code(*outcome)

    def _run(self, script: str, is_last: bool) -> Outcome:
        if self._document.bizzflow:
            return run_with_messages(script, self._document.language, self._runner, self._staging, self._recorder.log)
        if is_last and sum(table.rows for table in self._recorder.job.read) >= self._shortcuts.draft_from_rows:
            return self._draft.run(script)
        return self._runner.run(script)

    def _made_tables(self) -> list[str]:
        """The tables that the codes made, which a `*` among the outputs may cover."""
        if not any(is_pattern(mapping.source) for mapping in self._document.outputs):
            return []
        return [name for name in self._runner.tables() if name.lower() not in self._staged]
