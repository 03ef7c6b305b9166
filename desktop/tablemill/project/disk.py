"""Moves and deletes files, and finds their real paths, in ways that also hold on macOS and Windows."""

import errno
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from tablemill.model import computer
from tablemill.model.errors import InvalidInput
from tablemill.model.file_names import folded

T = TypeVar("T")
_PAUSES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6, 0.6)  # seconds


def patiently(action: Callable[[], T]) -> T:
    """Windows denies a file that another program has open. A virus scanner or an indexer soon lets go of it."""
    for pause in _PAUSES if computer.IS_WINDOWS else ():
        with suppress(PermissionError):
            return action()
        time.sleep(pause)
    return action()


def remove(path: Path) -> None:
    patiently(lambda: path.unlink(missing_ok=True))


def discard(path: Path) -> None:
    """Deletes a file that does no harm if it stays."""
    with suppress(OSError):
        remove(path)


def move(source: Path, target: Path) -> None:
    """Moves a file or a folder whole. `shutil.move` alone would copy one that is held open, and delete half of it."""
    for inside in (source, *source.rglob("*")):
        check_length(target / inside.relative_to(source))
    try:
        patiently(lambda: source.rename(target))
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        shutil.move(source, target)


@contextmanager
def temporary_folder(parent: Path | None = None) -> Iterator[Path]:
    """Work that is done does not fail because one of its files cannot be deleted yet."""
    folder = Path(tempfile.mkdtemp(dir=parent))
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def real_path(path: Path) -> Path:
    """With links followed, and spelled as on the disk, so that each file has one path. A link may loop."""
    path = Path(os.path.realpath(path))
    return _as_listed(path) if computer.IS_MAC else path  # Windows has done it already


def _as_listed(path: Path) -> Path:
    if not path.name:
        return path
    parent = _as_listed(path.parent)
    with suppress(OSError):
        if os.path.lexists(parent / path.name) and path.name not in (names := os.listdir(parent)):  # noqa: PTH208
            return parent / next((name for name in names if folded(name) == folded(path.name)), path.name)
    return parent / path.name


def check_place_for_duckdb(path: Path) -> None:
    """On Linux and macOS a name may hold a backslash, but DuckDB would open the database `a/b` for `a\\b`."""
    if "\\" in path.as_posix():
        raise InvalidInput(f"DuckDB cannot work in {path}, since a name in that path has a backslash. Rename it.")


def check_length(path: Path, room: int = 0) -> None:
    """Refuses a path that Windows could not open, or not with `room` more characters."""
    if computer.IS_WINDOWS and len(str(path)) + room > computer.LONGEST_WINDOWS_PATH and not _has_long_paths():
        raise InvalidInput(computer.too_long_for_windows(path))


def _has_long_paths() -> bool:
    if sys.platform == "win32":
        import ctypes

        return bool(ctypes.WINFUNCTYPE(ctypes.c_ubyte)(("RtlAreLongPathsEnabled", ctypes.WinDLL("ntdll")))())
    return False
