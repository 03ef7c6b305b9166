"""Whether a transformation is up to date, and why not."""

from enum import StrEnum

from msgspec import Struct

from tablemill.model.errors import TablemillError
from tablemill.model.folders import ColumnQuestion


class Cause(StrEnum):
    """The values are what the navigator shows."""

    CYCLE = "in a cycle"
    CHOICE = "needs a choice"
    FAILED = "failed"
    UNDONE = "undone"
    NEVER_RUN = "not run"
    CODE = "edited"
    VARIABLES = "variables changed"
    SHARED_CODE = "shared code changed"
    INPUT = "input changed"
    OUTPUT = "output changed"
    UPSTREAM = "waiting"
    VOLATILE = "always runs"


class Choice(StrEnum):
    """What to do where bringing a table up to date would lose its history."""

    REBUILD = "rebuild"  # from what the sources hold now
    NEW_ROWS_ONLY = "new-rows-only"  # the earlier rows stay as they are


class Reason(Struct, frozen=True):
    cause: Cause
    text: str
    table_id: str | None = None


class State(Struct, frozen=True):
    id: str
    name: str
    reasons: tuple[Reason, ...] = ()  # the weightiest first

    @property
    def is_up_to_date(self) -> bool:
        return not self.reasons

    @property
    def cause(self) -> Cause | None:
        return self.reasons[0].cause if self.reasons else None

    @property
    def label(self) -> str:
        return str(self.cause or "up to date")

    @property
    def explanation(self) -> str:
        return " ".join(reason.text for reason in self.reasons) or "Nothing has changed since its last run."


class UpdateOutcome(StrEnum):
    RELOADED = "reloaded"
    RAN = "ran"
    FAILED = "failed"
    NEEDS_CHOICE = "needs a choice"
    SKIPPED = "skipped"  # something that it needs failed
    DELIVERED = "delivered"  # the linked files of a report
    NOT_DELIVERED = "not delivered"


class UpdateItem(Struct, frozen=True):
    """What an update did about one transformation, one linked file or one report."""

    id: str  # of the transformation or report, or of the table that has a linked file
    name: str
    outcome: UpdateOutcome
    text: str  # why it ran, or what went wrong
    job_id: int | None = None
    warnings: tuple[str, ...] = ()  # about the columns of a linked folder's table
    questions: tuple[ColumnQuestion, ...] = ()  # on which the update of such a table has stopped
    command_hint: str = ""  # as an error's

    @property
    def went_well(self) -> bool:
        return self.outcome in (UpdateOutcome.RELOADED, UpdateOutcome.RAN, UpdateOutcome.DELIVERED)


class DueReport(Struct, frozen=True):
    """A report with a linked file that an update would write."""

    id: str
    name: str
    state: str
    why: str


class UpdateReport(Struct, frozen=True):
    """What an update found out of date, and what it did about it. A preview has done nothing."""

    files: list[str] = []  # the tables whose linked file has changed
    transformations: list[State] = []  # in the order of running
    done: list[UpdateItem] = []
    reports: list[DueReport] = []
    databases: list[str] = []  # the tables that are linked to a database, which every update asks


class UpdateFailed(TablemillError):
    code = "update_failed"
