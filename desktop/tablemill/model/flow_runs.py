"""The record of one run of a flow."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from tablemill.model.errors import TablemillError


class FlowStatus(StrEnum):
    """How far a run of a flow has come, or one of its tasks."""

    WAITING = "waiting"
    RUNNING = "running"
    SUCCESS = "success"
    WARNING = "warning"  # a task failed, and the flow was to go on
    ERROR = "error"
    SKIPPED = "skipped"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"  # its process died


class TaskRun(Struct, frozen=True):
    id: str
    title: str
    status: FlowStatus = FlowStatus.WAITING
    text: str = ""  # what it did, or why it did not
    attempts: int = 0
    seconds: float = 0
    job_id: int | None = None


class FlowRun(Struct, frozen=True):
    id: int
    flow_id: str
    flow_name: str
    started_at: datetime
    started_by: str
    tasks: tuple[TaskRun, ...]
    status: FlowStatus = FlowStatus.RUNNING
    seconds: float = 0

    @property
    def can_resume(self) -> bool:
        return self.status not in (FlowStatus.RUNNING, FlowStatus.SUCCESS)

    @property
    def failures(self) -> list[TaskRun]:
        return [task for task in self.tasks if task.status is FlowStatus.ERROR]


class FlowFailed(TablemillError):
    code = "flow_failed"
