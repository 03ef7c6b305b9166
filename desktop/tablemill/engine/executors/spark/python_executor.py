"""A job's codes in Python, which run in a child process that shares the job's session on the cluster."""

import json
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from tablemill.engine.executors.process.child import protocol
from tablemill.engine.executors.process.consent import consent_of
from tablemill.engine.executors.process.log import Printed
from tablemill.engine.executors.process.program import Listener, Program
from tablemill.engine.executors.remote.executor import RemoteExecutor
from tablemill.engine.mappings.inputs import Input
from tablemill.model.errors import InvalidInput
from tablemill.model.jobs import CodeRun, ProblemError
from tablemill.project.disk import temporary_folder

if TYPE_CHECKING:
    from tablemill.engine.executors.spark.site import SparkSite


class SparkPythonExecutor(RemoteExecutor):
    _site: "SparkSite"

    def stage(self, inputs: list[Input]) -> None:
        if self._document.input_files or self._document.output_files:
            raise InvalidInput("A script on Spark takes and gives tables only. Remove its mappings of files.")
        super().stage(inputs)

    def _run_codes(self) -> None:
        job, address, program = self._job, self._site.session.address, Program(self._document)
        program.python_runner = "tablemill.engine.executors.process.child.spark_runner"
        program.variables |= job.variables
        program.variables[protocol.SPARK_VARIABLE] = json.dumps([address, sorted(self._staged)])
        program.variables["SPARK_REMOTE"] = address.url  # so that getOrCreate() finds the session
        packages = consent_of(job.database).packages(self._document).folder
        with (
            temporary_folder(job.database.scratch) as control,
            closing(Printed(self._recorder.log, self._recorder.update)) as printed,
        ):
            listener = Listener(lambda code_run: self._enter(code_run, control), printed.add, printed.show_news)
            try:
                program.run(control, control, packages, job.task, listener)
            except ProblemError as failure:
                self._site.session.interrupt()  # the cluster goes on with the work of a script that was stopped
                message = self._site.without_scratch(failure.problem.message)
                raise ProblemError(replace(failure.problem, message=message)) from failure
            self._finish_code(control)

    def _enter(self, code_run: CodeRun, control: Path) -> None:
        self._finish_code(control)
        count = len(self._document.enabled_codes())
        self._job.task.step(f"{self._document.name}: {code_run.code}", len(self._recorder.job.codes), count + 1)
        self._recorder.start_code(code_run)

    def _finish_code(self, control: Path) -> None:
        """With the table that was last put among the outputs, unless an earlier code has shown it."""
        table = None
        with suppress(FileNotFoundError):
            table = (control / protocol.LAST_OUTPUT).read_text(encoding="utf-8")
            (control / protocol.LAST_OUTPUT).unlink()
        self._recorder.finish_code(table)
