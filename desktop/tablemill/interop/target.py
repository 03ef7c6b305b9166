"""Writes an export. The folder appears whole, and never in place of anything."""

import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from tablemill.project.disk import move
from tablemill.project.exports import check_folder_to_write


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Yields a draft beside `path`, which becomes `path` on success."""
    path = path.resolve()
    check_folder_to_write(path)
    draft = path.with_name(f".{secrets.token_hex(4)}.tmp")
    draft.mkdir(parents=True)
    try:
        yield draft
        if path.exists():
            for part in list(draft.iterdir()):
                move(part, path / part.name)
        else:
            move(draft, path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_files(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8", newline="\n")
