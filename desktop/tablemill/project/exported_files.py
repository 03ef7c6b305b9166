"""The files that this project has exported. A folder that is a source passes over them, or its rows would double."""

import json
import os
from contextlib import suppress
from pathlib import Path

from tablemill.model.file_names import folded
from tablemill.project.disk import real_path

_LIST = ".tablemill/exported-files.jsonl"  # lines are only ever added, so two processes need no lock


class ExportedFiles:
    def __init__(self, project: Path) -> None:
        self._alike: dict[str, list[Path]] = {}
        for path in _noted(project):
            self._alike.setdefault(folded(str(path)), []).append(path)

    def __contains__(self, path: Path) -> bool:
        """`path` is real. The disk says whether another spelling is the same file."""
        return any(each == path or real_path(each) == path for each in self._alike.get(folded(str(path)), ()))


def _noted(project: Path) -> set[Path]:
    """Each where it was written, and where it is if it has moved along with the project."""
    paths = set()
    with suppress(FileNotFoundError):
        for line in (project / _LIST).read_bytes().splitlines():
            with suppress(ValueError):  # a crash left half a line
                paths |= {Path(os.path.normpath(project / each)) for each in json.loads(line)}
    return paths


def note_exported(project: Path, path: Path) -> None:
    path = real_path(path)
    if path not in _noted(project):
        relative = os.path.relpath(path, project) if path.drive == project.drive else str(path)
        places = [relative] if path.is_relative_to(project) else [str(path), relative]
        with (project / _LIST).open("a", encoding="utf-8") as file:
            file.write(f"\n{json.dumps(places)}")
