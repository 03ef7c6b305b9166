"""Whether the file that a table was imported from has changed since."""

import hashlib
from functools import lru_cache
from pathlib import Path

from tablemill.model.imports import FileSource, FileStamp


def stamp_of(path: Path, with_digest: bool) -> FileStamp:
    status = path.stat()
    size, modified = status.st_size, status.st_mtime_ns
    return FileStamp(size, modified, _digest(path, size, modified) if with_digest else "")


def has_changed(file: FileSource, folder: Path) -> bool:
    """A file that was only touched or copied has not, and one that is missing has."""
    path, old = folder / file.path, file.stamp
    try:
        now = stamp_of(path, with_digest=False)
        if old is None or now.size != old.size:
            return True
        return now.modified != old.modified and (not old.digest or stamp_of(path, True).digest != old.digest)
    except OSError:
        return True


@lru_cache(maxsize=1024)
def _digest(path: Path, size: int, modified: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
