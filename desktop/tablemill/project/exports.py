"""Where an export may write. A preview asks the same of the real path, although it writes somewhere else."""

import errno
import os
from pathlib import Path

from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.file_names import check_name_for_disk
from tablemill.project.disk import check_length


def check_file_to_write(path: Path) -> None:
    check_name_for_disk(path.name)
    check_length(path.absolute())
    if not path.parent.is_dir():
        raise NotFound(f"There is no folder {path.parent} to write {path.name} in.")
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))


def check_folder_to_write(path: Path) -> None:
    if path.exists() and (not path.is_dir() or any(each.name != ".DS_Store" for each in path.iterdir())):
        raise InvalidInput(f"{path.resolve()} exists already. Export to a new or empty folder.")
