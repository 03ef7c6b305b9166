"""What this user has allowed a project to do. It is kept outside the project, so no copy arrives with it."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import blake2b, sha256
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
from filelock import FileLock

from tablemill.project.atomic import write_text
from tablemill.project.disk import patiently, remove
from tablemill.project.folder import ProjectFolder

S = TypeVar("S", bound=msgspec.Struct)


class Permission:
    """One thing that a project may do, such as run its flows on a schedule. It starts as not granted."""

    def __init__(self, folder: ProjectFolder, name: str) -> None:
        self._folder, self._name = folder, name
        self._token = folder.private / f"{name}.token"  # tells this project from a later one at the same path

    @property
    def is_granted(self) -> bool:
        try:
            return patiently(self._record().read_bytes) == patiently(self._token.read_bytes)
        except FileNotFoundError:
            return False

    def set(self, is_granted: bool) -> None:
        record, token = self._record(), secrets.token_hex(16)
        if is_granted:
            record.parent.mkdir(parents=True, exist_ok=True)
            write_text(self._token, token)
            write_text(record, token)
        else:
            remove(record)
            remove(self._token)

    def _record(self) -> Path:
        project = blake2b(bytes(self._folder.path), digest_size=16).hexdigest()
        return user_folder() / "permissions" / f"{project}.{self._name}"


class UserRecord(Generic[S]):
    """The details of a permission, as a struct whose defaults allow nothing."""

    def __init__(self, folder: ProjectFolder, name: str, shape: type[S]) -> None:
        self._path = user_folder() / name / f"{sha256(bytes(folder.path)).hexdigest()[:32]}.json"
        self._permission = Permission(folder, name)  # another project that is unpacked in this place has none
        self._lock, self._shape = FileLock(folder.private / f"{name}.settings.lock"), shape

    def read(self) -> S:
        """What is allowed now, which is nothing if the files are missing or damaged."""
        if self._permission.is_granted:
            with suppress(FileNotFoundError, msgspec.DecodeError):
                return msgspec.json.decode(patiently(self._path.read_bytes), type=self._shape)
        return self._shape()

    @contextmanager
    def changing(self) -> Iterator[S]:
        """Yields the record to change, and then saves it. Processes take turns."""
        with self._lock:
            record = self.read()
            before = msgspec.json.encode(record)
            yield record
            if msgspec.json.encode(record) != before:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                write_text(self._path, msgspec.json.encode(record).decode())
                if not self._permission.is_granted:
                    self._permission.set(True)


def user_folder() -> Path:
    import platformdirs  # most commands never ask

    return platformdirs.user_config_path("tablemill", appauthor=False)
