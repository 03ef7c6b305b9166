"""What this user lets the flows of one project folder do. It is kept outside the folder, so it never travels."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from hashlib import sha256

import msgspec
import platformdirs
from filelock import FileLock

from tablemill.model.flows import Schedule
from tablemill.project.atomic import write_text
from tablemill.project.folder import ProjectFolder
from tablemill.project.permissions import Permission


class Switch(msgspec.Struct, frozen=True):
    """Says that a flow's schedules are on, and up to when their times have been served."""

    schedules: tuple[Schedule, ...]
    served_until: datetime


class Allowed(msgspec.Struct):
    switches: dict[str, Switch] = {}  # by flow id
    files: set[str] = set()  # outside the project; an export may overwrite these


class FlowSettings:
    def __init__(self, folder: ProjectFolder) -> None:
        home = platformdirs.user_config_path("tablemill", appauthor=False) / "flows"
        self._path = home / f"{sha256(bytes(folder.path)).hexdigest()[:32]}.json"
        self._permission = Permission(folder, "flows")  # another project that is unpacked in this place has none
        self._lock = FileLock(folder.private / "schedules.lock")

    def read(self) -> Allowed:
        """What is allowed now, which is nothing if the files are missing or damaged."""
        if self._permission.is_granted:
            with suppress(FileNotFoundError, msgspec.DecodeError):
                return msgspec.json.decode(self._path.read_bytes(), type=Allowed)
        return Allowed()

    @contextmanager
    def changing(self) -> Iterator[Allowed]:
        """Yields the settings to change, and then saves them. Processes take turns."""
        with self._lock:
            allowed = self.read()
            before = msgspec.json.encode(allowed)
            yield allowed
            if msgspec.json.encode(allowed) != before:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                write_text(self._path, msgspec.json.encode(allowed).decode())
                if not self._permission.is_granted:
                    self._permission.set(True)
