"""Files are replaced whole, so a crash leaves the old one or the new one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tablemill.model import computer
from tablemill.model.file_names import check_name_for_disk
from tablemill.project.disk import check_length, discard, patiently

PROCESS = secrets.token_hex(4)  # in the name of each draft, so that those of a dead process can be found


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write; on success that file takes the place of `path`."""
    check_name_for_disk(path.name)
    draft = path.with_name(f".{PROCESS}-{secrets.token_hex(4)}.tmp")
    check_length(path.absolute(), room=max(0, len(draft.name) - len(path.name)))
    try:
        yield draft
        with patiently(lambda: draft.open("rb+")) as file:
            os.fsync(file.fileno())
        if path.is_file() and not computer.IS_WINDOWS:  # there the mode could only make the draft undeletable
            shutil.copymode(path, draft)  # a private file stays private
        patiently(lambda: draft.replace(path))
    except OSError as error:
        if error.filename == str(draft):  # a name that the user never saw
            error.filename = str(path)
        raise
    finally:
        discard(draft)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def remove_drafts(folder: Path, process: str) -> None:
    """Deletes the half-written files that a dead process left in a project folder."""
    for depth in range(3):
        for draft in folder.glob(f"{'*/' * depth}.{process}-*.tmp*"):
            discard(draft)
