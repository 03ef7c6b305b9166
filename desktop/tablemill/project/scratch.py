"""Each process has a scratch folder and holds a lock on it, which shows others that it is alive."""

import secrets
import shutil
from pathlib import Path

from filelock import FileLock, Timeout

from tablemill.project.atomic import PROCESS, remove_drafts
from tablemill.project.disk import discard


class Scratch:
    def __init__(self, private: Path) -> None:
        """Claims a new folder, and removes what processes that died have left."""
        self._root = private / "scratch"
        self.owner = f"{PROCESS}-{secrets.token_hex(4)}"
        self.path = self._root / self.owner
        self._root.mkdir(exist_ok=True)
        self._lock = self._lock_of(self.owner)
        self._lock.acquire()
        self.path.mkdir()
        for folder in self._root.iterdir():
            if folder.is_dir() and not self.is_alive(folder.name):
                remove_drafts(private.parent, folder.name.partition("-")[0])
                self._remove(folder.name)

    def is_alive(self, owner: str) -> bool:
        if owner == self.owner:
            return True
        if not (self._root / owner).is_dir():
            return False
        try:
            with self._lock_of(owner).acquire(blocking=False):
                return False
        except Timeout:
            return True

    def close(self) -> None:
        self._lock.release()
        self._remove(self.owner)

    def _lock_of(self, owner: str) -> FileLock:
        return FileLock(self._root / f"{owner}.lock", thread_local=False)

    def _remove(self, owner: str) -> None:
        shutil.rmtree(self._root / owner, ignore_errors=True)
        discard(self._root / f"{owner}.lock")
