"""Where the file that a table was imported from is now, and whether it has changed since."""

import hashlib
import os
from functools import lru_cache
from pathlib import Path

from tablemill.model.errors import InvalidInput
from tablemill.model.imports import FileSource, FileStamp, ImportOptions
from tablemill.project.disk import real_path
from tablemill.project.folder import MANIFEST

_TIMES_SHOW_EVERY_CHANGE = os.name != "nt"  # elsewhere a file's change time cannot be set back; Windows has none


def source_of(path: Path, project: Path, options: ImportOptions, load: int) -> FileSource:
    """Links on the way are not followed, since they may come to point elsewhere."""
    path = Path(os.path.abspath(path))  # noqa: PTH100 - resolve() would follow them
    if not path.is_relative_to(project) and real_path(path.parent).is_relative_to(project):
        path = real_path(path.parent) / path.name
    relative = Path(os.path.relpath(path, project) if path.drive == project.drive else path).as_posix()
    stamp = stamp_of(path, options.linked) if path.is_file() else None
    return FileSource(relative, options, stamp, load, "" if path.is_relative_to(project) else project.as_posix())


def place_of(file: FileSource, project: Path) -> Path:
    """A file inside the project moves with it. One outside may have stayed behind, or come along."""
    beside, behind = (Path(os.path.normpath(Path(folder, file.path))) for folder in (project, file.project or project))
    if beside == behind or not beside.exists():
        return behind
    if not behind.exists():
        if has_same_content(file.stamp, beside):
            return beside
    elif not Path(file.project, MANIFEST).exists() or stamp_of(beside, True).digest == stamp_of(behind, True).digest:
        return beside if Path(file.project, MANIFEST).exists() else behind
    raise InvalidInput(
        f"The project has moved or was copied, and its file may be {behind} or {beside}. Import the right one again."
    )


def has_changed(file: FileSource, project: Path) -> bool:
    """One that is missing has, and so has one whose place must be noted anew. One that was only touched has not."""
    has_moved = file.project not in ("", project.as_posix())
    return has_moved or not has_same_content(file.stamp, project / file.path)


def has_new_content(file: FileSource, project: Path) -> bool:
    return not has_same_content(file.stamp, place_of(file, project))


def stamp_of(path: Path, with_digest: bool) -> FileStamp:
    status = path.stat()
    stamp = FileStamp(status.st_size, status.st_mtime_ns, "", (status.st_ctime_ns, status.st_ino))
    return FileStamp(stamp.size, stamp.modified, _digest(path, stamp), stamp.inode) if with_digest else stamp


def forget_digests() -> None:
    """Before an update, where the times of a file cannot vouch for its content."""
    if not _TIMES_SHOW_EVERY_CHANGE:
        _digest.cache_clear()


def has_same_content(old: FileStamp | None, path: Path) -> bool:
    try:
        now = stamp_of(path, with_digest=False)
        if old is None or now.size != old.size:
            return False
        is_untouched = (now.modified, now.inode) == (old.modified, old.inode)
        if not old.digest or (is_untouched and _TIMES_SHOW_EVERY_CHANGE):
            return is_untouched
        return _digest(path, now) == old.digest
    except OSError:
        return False


@lru_cache(maxsize=4096)
def _digest(path: Path, stamp: FileStamp) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
