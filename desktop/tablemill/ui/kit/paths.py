"""Paths that the user types or drops."""

from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QDropEvent

from tablemill.model.errors import InvalidInput
from tablemill.ui.kit.fields import LineEdit


def typed_path(field: LineEdit) -> Path:
    if not (text := field.text().strip().strip('"')):  # Windows copies a path in quotes
        raise InvalidInput("Choose a folder or file.")
    try:
        return Path(text).expanduser()
    except RuntimeError as error:
        raise InvalidInput(f"There is no home folder {Path(text).parts[0]}.") from error


def accept_files(event: QDropEvent) -> list[Path]:
    """Returns the local files that a drag carries, and accepts the drag if there are any."""
    paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
    event.setDropAction(Qt.DropAction.CopyAction)  # never a move: the file manager would delete the files
    event.setAccepted(bool(paths))
    return paths
