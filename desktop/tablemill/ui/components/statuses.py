"""The word, icon and colour for each status of a job or a code."""

from typing import NamedTuple

from tablemill.model.jobs import Status


class StatusLook(NamedTuple):
    word: str
    icon: str
    colour: str


LOOKS = {
    Status.WAITING: StatusLook("Waiting", "circle", "faint"),
    Status.RUNNING: StatusLook("Running", "play-circle-fill", "accent"),
    Status.SUCCESS: StatusLook("Success", "check-circle-fill", "good"),
    Status.ERROR: StatusLook("Failed", "warning-circle-fill", "bad"),
    Status.CANCELLED: StatusLook("Cancelled", "stop-circle-fill", "warning"),
    Status.INTERRUPTED: StatusLook("Interrupted", "lightning-fill", "warning"),
}
