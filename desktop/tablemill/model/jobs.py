"""The record of one run."""

from datetime import UTC, datetime
from enum import StrEnum

from msgspec import Struct, field
from msgspec.structs import replace

from tablemill.model.checks import FailedCheck, without_values
from tablemill.model.errors import InvalidInput, TablemillError
from tablemill.model.tables import RowCounts
from tablemill.model.tracking import TrackedRun
from tablemill.model.wording import counted


class Status(StrEnum):
    WAITING = "waiting"  # only in a preview, which records no job
    RUNNING = "running"
    SUCCESS = "success"
    ERROR = "error"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"  # its process died


class Place(Struct, frozen=True):
    """A spot in a code. Lines and columns count from 1."""

    index: int  # of the code, in written order
    block: str
    code: str
    line: int
    column: int

    def __str__(self) -> str:
        return f'Block "{self.block}", code "{self.code}", line {self.line}, column {self.column}'


class Problem(Struct, frozen=True):
    message: str
    place: Place | None = None
    missing_table: str | None = None  # a name in the SQL that an input mapping would supply
    sources: tuple[str, ...] = ()  # the Storage tables that have that name
    missing_variable: str | None = None
    failed_checks: tuple[FailedCheck, ...] = ()
    needs_choice: bool = False  # a rebuild stopped before it lost history

    def __str__(self) -> str:
        return f"{self.place}: {self.message}" if self.place else self.message


class CodeRun(Struct, frozen=True):
    index: int
    block: str
    code: str
    status: Status = Status.RUNNING
    seconds: float = 0
    table: str | None = None  # the last one that the code made or changed
    rows: int | None = None  # in that table, or in the result of a bare query


class TableRows(Struct, frozen=True):
    table_id: str
    rows: int
    version: int = 0  # of the table


class LogLine(Struct, frozen=True):
    text: str
    at: datetime = field(default_factory=lambda: datetime.now(UTC))


class Job(Struct, frozen=True):
    id: int
    transformation_id: str
    transformation_name: str
    version: int
    started_at: datetime
    status: Status = Status.RUNNING
    seconds: float = 0
    codes: tuple[CodeRun, ...] = ()
    read: tuple[TableRows, ...] = ()
    written: tuple[TableRows, ...] = ()
    log: tuple[LogLine, ...] = ()
    problem: Problem | None = None
    variables: dict[str, str] = {}  # the values that it ran with
    definition: str = ""  # a digest of all that it ran, from `Resolved.digest`
    written_on_server: tuple[TableRows, ...] = ()  # each as schema.table; no Undo takes these back
    by_assistant: bool = False
    row_counts: RowCounts | None = None  # what it did to the rows of the tables in `written`
    tracked_runs: tuple[TrackedRun, ...] = ()  # the first that it logged to MLflow


class ProblemError(TablemillError):
    """A failure that has more to say than its message."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(str(problem))
        self.problem = problem


class ChecksFailed(ProblemError, InvalidInput):
    code = "checks_failed"

    def __init__(self, failures: list[FailedCheck]) -> None:
        headline = f"{counted(len(failures), 'check')} failed, so the outputs are not published."
        super().__init__(Problem("\n".join([headline, *map(str, failures)]), failed_checks=tuple(failures)))


class JobFailed(TablemillError):
    code = "job_failed"


def without_checked_rows(job: Job) -> Job:
    """The record still says which checks failed and on how many rows, but shows no value."""
    problem = job.problem and replace(
        job.problem,
        message=without_values(job.problem.message),
        failed_checks=tuple(replace(failure, rows=()) for failure in job.problem.failed_checks),
    )
    return replace(job, problem=problem, log=tuple(replace(line, text=without_values(line.text)) for line in job.log))


def succeeded(job: Job) -> Job:
    if job.problem:
        written = [f"{table.table_id} was written all the same." for table in (*job.written, *job.written_on_server)]
        raise JobFailed("\n".join([str(job.problem), *written]))
    return job
