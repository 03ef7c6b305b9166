"""The files that this project has exported. A folder that is a source passes over them, or its rows would double."""

import json
import os
from contextlib import suppress
from pathlib import Path

from tablemill.project.disk import real_path

_LIST = ".tablemill/exported-files.jsonl"  # lines are only ever added, so two processes need no lock


def exported_files(project: Path) -> set[Path]:
    """Each where it was written, and where it is if it has moved along with the project."""
    paths = set()
    with suppress(FileNotFoundError):
        for line in (project / _LIST).read_bytes().splitlines():
            with suppress(ValueError):  # a crash left half a line
                paths |= {Path(os.path.normpath(project / each)) for each in json.loads(line)}
    return paths


def note_exported(project: Path, path: Path) -> None:
    path = real_path(path)
    if path not in exported_files(project):
        relative = os.path.relpath(path, project) if path.drive == project.drive else str(path)
        places = [relative] if path.is_relative_to(project) else [str(path), relative]
        with (project / _LIST).open("a", encoding="utf-8") as file:
            file.write(f"\n{json.dumps(places)}")
