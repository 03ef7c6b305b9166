"""A job's codes in SQL, which run in its staging."""

from tablemill.engine.executors.executor import Products
from tablemill.engine.executors.local.bizzflow import run_with_messages
from tablemill.engine.executors.local.draft import MANY_ROWS, Drafter
from tablemill.engine.jobs.recorder import Recorder
from tablemill.engine.mappings.inputs import Input
from tablemill.engine.mappings.outputs import Output, collect_outputs
from tablemill.engine.staging.database import Staging
from tablemill.engine.staging.diagnosis import OPEN_TRANSACTION, diagnose
from tablemill.engine.staging.runner import Outcome
from tablemill.engine.staging.runners import runner_for
from tablemill.model.errors import SqlError
from tablemill.model.jobs import CodeRun, Problem, ProblemError
from tablemill.model.mappings import expanded, is_pattern
from tablemill.model.names import match_name
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.storage.catalog import Catalog


class LocalExecutor:
    def __init__(
        self, document: Transformation, staging: Staging, catalog: Catalog, recorder: Recorder, task: Task
    ) -> None:
        self._document, self._staging, self._catalog = document, staging, catalog
        self._recorder, self._task = recorder, task
        self._runner = runner_for(document.language, staging)
        self._drafter = Drafter(document, staging, self._runner, task)
        self._staged: set[str] = set()

    def stage(self, inputs: list[Input]) -> None:
        for each in inputs:
            self._runner.stage(each.name, each.query)
            self._staged.add(each.name.lower())

    def execute(self) -> Products:
        document, recorder, codes = self._document, self._recorder, self._document.enabled_codes()
        for number, (index, block, code) in enumerate(codes):
            self._task.step(f"{document.name}: code {number + 1} of {len(codes)}", number, len(codes) + 1)
            recorder.note_read(self._runner.expose(code.script, self._catalog))
            recorder.start_code(CodeRun(index, block.name, code.name))
            try:
                recorder.finish_code(*self._run(code.script, is_last=number == len(codes) - 1))
            except SqlError as error:
                raise ProblemError(diagnose(error, document, index, self._catalog, self._runner)) from error
        if self._staging.in_transaction:
            raise ProblemError(Problem(OPEN_TRANSACTION))
        self._task.step(f"{document.name}: writing to Storage", len(codes), len(codes) + 1)
        return Products(collect_outputs(document.outputs, self._made_tables(), self._drafter.output))

    def salvage(self) -> list[Output]:
        if not (always := [mapping for mapping in self._document.outputs if mapping.write_always]):
            return []
        if self._staging.in_transaction:
            self._staging.end(commit=False)
        made, present = self._made_tables(), self._runner.tables()
        ready = [each for mapping in always for each in expanded(mapping, made) if match_name(each.source, present)]
        return collect_outputs(ready, (), self._runner.output)

    def close(self) -> None:
        self._drafter.close()

    def _run(self, script: str, is_last: bool) -> Outcome:
        if self._document.bizzflow:
            return run_with_messages(script, self._document.language, self._runner, self._staging, self._recorder.log)
        if is_last and sum(table.rows for table in self._recorder.job.read) >= MANY_ROWS:
            return self._drafter.run(script)
        return self._runner.run(script)

    def _made_tables(self) -> list[str]:
        """What a pattern among the outputs may cover."""
        if not any(is_pattern(mapping.source) for mapping in self._document.outputs):
            return []
        return [name for name in self._runner.tables() if name.lower() not in self._staged]
