"""Files are replaced whole, so a crash leaves the old one or the new one."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PROCESS = secrets.token_hex(6)  # in the name of each draft, so that those of a dead process can be found


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write; on success that file takes the place of `path`."""
    draft = path.with_name(f".{PROCESS}-{secrets.token_hex(4)}.tmp")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if path.is_file():
            shutil.copymode(path, draft)  # a private file stays private
        draft.replace(path)
    except OSError as error:
        if error.filename == str(draft):  # a name that the user never saw
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", newline="\n")


def remove_drafts(folder: Path, process: str) -> None:
    """Deletes the half-written files that a dead process left in a project folder."""
    for depth in range(3):
        for draft in folder.glob(f"{'*/' * depth}.{process}-*.tmp*"):
            draft.unlink(missing_ok=True)
