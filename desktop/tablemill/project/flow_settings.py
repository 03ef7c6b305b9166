"""What this user lets the flows of one project folder do. It is kept outside the folder, so it never travels."""

from datetime import datetime

import msgspec

from tablemill.model.flows import Schedule
from tablemill.project.folder import ProjectFolder
from tablemill.project.permissions import UserRecord


class Switch(msgspec.Struct, frozen=True):
    """Says that a flow's schedules are on, and up to when their times have been served."""

    schedules: tuple[Schedule, ...]
    served_until: datetime


class Allowed(msgspec.Struct):
    switches: dict[str, Switch] = {}  # by flow id
    files: set[str] = set()  # outside the project; an export may overwrite these


class FlowSettings(UserRecord[Allowed]):
    def __init__(self, folder: ProjectFolder) -> None:
        super().__init__(folder, "flows", Allowed)
