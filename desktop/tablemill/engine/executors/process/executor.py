"""A job's codes in Python or R, which run in a child process."""

from contextlib import closing
from functools import partial

from tablemill.engine.executors.executor import Executor, JobContext, Products
from tablemill.engine.executors.process.consent import consent_of
from tablemill.engine.executors.process.log import Printed
from tablemill.engine.executors.process.program import Listener, Program
from tablemill.engine.executors.process.run import ScriptRun
from tablemill.engine.mappings.inputs import Input
from tablemill.engine.mappings.outputs import Output
from tablemill.engine.resolving import Resolved
from tablemill.model.jobs import CodeRun
from tablemill.model.task import Task
from tablemill.storage.database import Database


class ProcessExecutor(Executor):
    def __init__(self, job: JobContext) -> None:
        super().__init__(job)
        self._name, self._count = job.document.name, len(job.document.enabled_codes())
        self._recorder, self._task = job.recorder, job.task
        program = Program(job.document)
        program.variables |= job.variables
        self._run = ScriptRun(job.database, job.staging, program, job.task)
        self._inputs: list[Input] = []

    @staticmethod
    def ask_permission(resolved: Resolved, database: Database, task: Task) -> None:
        consent_of(database).obtain(resolved, task)

    def stage(self, inputs: list[Input]) -> None:
        self._inputs = inputs  # they are laid out while the script's interpreter starts

    def execute(self) -> Products:
        with closing(Printed(self._recorder.log, self._recorder.update)) as printed:
            lay_out = partial(self._run.lay_out, self._inputs, self._job.rows)
            self._run.execute(Listener(self._enter, printed.add, printed.show_news, lay_out))
        self._recorder.finish_code()
        self._task.step(f"{self._name}: writing to Storage", self._count, self._count + 1)
        return Products(self._run.outputs(), self._run.files(), self._run.newest_file_read)

    def salvage(self) -> list[Output]:
        return self._run.outputs_always_written()

    def close(self) -> None:
        self._run.close()

    def _enter(self, code_run: CodeRun) -> None:
        self._recorder.finish_code()
        self._task.step(f"{self._name}: {code_run.code}", len(self._recorder.job.codes), self._count + 1)
        self._recorder.start_code(code_run)
