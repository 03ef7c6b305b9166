"""A job's codes as OpenRefine's operations, replayed on its one input."""

from collections.abc import Sequence
from contextlib import ExitStack, closing

from tablemill.engine.executors.executor import Executor, JobContext, Products
from tablemill.engine.executors.openrefine.installation import java_command
from tablemill.engine.executors.openrefine.recipes import operations_of, problems_of
from tablemill.engine.executors.openrefine.replay import Replay
from tablemill.engine.executors.openrefine.server import OpenRefine
from tablemill.engine.executors.openrefine.tables import read_result, write_project
from tablemill.engine.executors.process.consent import consent_of
from tablemill.engine.mappings.inputs import Input
from tablemill.engine.mappings.outputs import Output, collect_outputs
from tablemill.engine.resolving import Resolved
from tablemill.model.errors import InvalidInput, TimedOut
from tablemill.model.jobs import CodeRun, Place, Problem, ProblemError
from tablemill.model.tables import Column
from tablemill.model.task import Task
from tablemill.project.disk import discard
from tablemill.storage.database import Database


class OpenRefineExecutor(Executor):
    server: OpenRefine  # once the input is staged

    def __init__(self, job: JobContext) -> None:
        super().__init__(job)
        self._cleanup = ExitStack()
        self._columns: Sequence[Column] = ()
        self.table = self.result = ""  # the name of the input, and the relation of what became of it

    @staticmethod
    def ask_permission(resolved: Resolved, database: Database, task: Task, is_preview: bool = False) -> None:
        """Nobody is asked to trust a recipe that cannot run."""
        for problem in problems_of(resolved.document):
            if not (is_preview and problem.place):  # a preview may end before that code
                raise ProblemError(problem)
        java_command()
        consent_of(database).obtain(resolved, task, is_preview)

    def stage(self, inputs: list[Input]) -> None:
        job, cursor = self._job, self._job.staging.cursor
        if not inputs:
            raise InvalidInput("A recipe works on one table, and its input does not exist.")
        self.table = inputs[0].name
        self.server = self._cleanup.enter_context(closing(OpenRefine(job.database.spill_folder, job.task)))
        job.task.step(f"{job.document.name}: loading {self.table} into OpenRefine")
        with job.task.watching(cursor):
            archive, self._columns = write_project(cursor, inputs[0], self.server.folder, job.task)
        with job.task.watching(self.server):
            self.server.import_project(archive)
            self.server.columns()  # it reads the rows when it first needs them
        discard(archive)

    def replay(self, last: int | None = None) -> Replay:
        """Replays the codes up to the one with that index. The timeout applies to each."""
        document, recorder, task = self._job.document, self._job.recorder, self._job.task
        replay = Replay(self.server, recorder.log)
        codes = [each for each in document.enabled_codes() if last is None or each[0] <= last]
        for number, (index, block, code) in enumerate(codes):
            task.step(f"{document.name}: {code.name}", number, len(codes) + 1)
            recorder.start_code(CodeRun(index, block.name, code.name))
            place = Place(index, block.name, code.name, 1, 1)
            try:
                with task.watching(self.server, document.query_timeout):
                    for operation in operations_of(document, index):
                        place = operation.place
                        replay.apply(operation)
                    rows = self.server.post("get-rows", start=0, limit=0, engine={"mode": "row-based"})["filtered"]
            except TimedOut as error:
                late = f"The code ran past the timeout of {document.query_timeout:g} s."
                raise ProblemError(Problem(late, place)) from error
            recorder.finish_code(self.table, rows)
        return replay

    def make_result(self, last: int | None = None) -> None:
        job, replay = self._job, self.replay(last)
        job.task.step(f"{job.document.name}: reading the result")
        with job.task.watching(self.server), job.task.watching(job.staging.cursor):
            replay.refuse_errors()
            self.result = read_result(self.server, job.staging.cursor, self._columns)
        self.close()

    def outputs(self) -> list[Output]:
        """There is one result, so every output takes it, under whatever name."""
        return collect_outputs(self._job.document.outputs, [self.table], lambda _: self.result)

    def execute(self) -> Products:
        self.make_result()
        return Products(self.outputs())

    def salvage(self) -> list[Output]:
        return [output for output in self.outputs() if output.mapping.write_always] if self.result else []

    def close(self) -> None:
        self._cleanup.close()
