"""Stand-ins for what macOS and Windows do differently. They run on any system."""

import errno
import os
from pathlib import Path

import pytest

from tablemill.model import computer
from tablemill.model.file_names import folded
from tablemill.project import disk


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(computer, "IS_WINDOWS", True)
    monkeypatch.setattr(disk, "_has_long_paths", lambda: False)


@pytest.fixture
def mac(monkeypatch):
    """Its disk says that a file exists under any spelling."""

    def exists(path):
        return any(folded(each.name) == folded(Path(path).name) for each in Path(path).parent.glob("*"))

    monkeypatch.setattr(computer, "IS_MAC", True)
    monkeypatch.setattr(os.path, "lexists", exists)


@pytest.fixture
def hold(windows, monkeypatch):
    """`hold(test)` denies renaming or deleting the paths that pass, as Windows does while they are open elsewhere."""
    monkeypatch.setattr(disk, "_PAUSES", (0, 0, 0))

    def hold(is_held):
        def guarded(real):
            def call(*paths, **options):
                if any(is_held(Path(path)) for path in paths):
                    raise PermissionError(errno.EACCES, "Access is denied", os.fspath(paths[0]))
                return real(*paths, **options)

            return call

        for name in ("rename", "replace", "unlink"):
            monkeypatch.setattr(os, name, guarded(getattr(os, name)))

    return hold
