"""Reports on disk, and the receipts of the files that were written from them."""

import hashlib
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from filelock import FileLock

from tablemill.model.file_names import folded
from tablemill.model.reports import Report, check_report
from tablemill.project.atomic import write_text
from tablemill.project.disk import patiently
from tablemill.project.documents import TomlKind
from tablemill.project.folder import ProjectFolder

REPORTS = TomlKind("report", "reports", Report, check_report)


class FileReceipt(msgspec.Struct, frozen=True):
    """One file as it was written."""

    digest: str  # of the report and the data that it shows
    written_at: datetime
    size: int
    modified: int  # in nanoseconds
    content: str  # a hash, for when only the file's time has changed, as syncing it may cause

    @classmethod
    def of(cls, path: Path, digest: str) -> "FileReceipt":
        status = path.stat()
        return cls(digest, datetime.now(UTC), status.st_size, status.st_mtime_ns, _content_of(path))

    def matches(self, path: Path) -> bool:
        status = path.stat()
        is_untouched = (status.st_size, status.st_mtime_ns) == (self.size, self.modified)
        return is_untouched or ((status.st_size == self.size or _is_text(path)) and _content_of(path) == self.content)


class ExportReceipt(msgspec.Struct, frozen=True):
    """The files that the last export called for, whether or not it could write them all."""

    digest: str
    files: tuple[str, ...]
    split_by: str = ""


class Receipts(msgspec.Struct):
    """Files are named as links name them."""

    exports: dict[str, ExportReceipt] = {}  # by the file that was asked for, which a split multiplies
    files: dict[str, FileReceipt] = {}

    def __post_init__(self) -> None:
        """A file keeps its receipt when only the spelling of its name changes."""
        self.files = {folded(name): receipt for name, receipt in self.files.items()}


class ReceiptBook:
    def __init__(self, folder: ProjectFolder) -> None:
        self._path = folder.private / "deliveries.json"
        self.lock = FileLock(folder.private / "deliveries.lock")  # Whoever writes holds it, and takes Storage first.

    def read(self) -> Receipts:
        """Without receipts, no existing file counts as ours, so losing them loses nothing else."""
        try:
            return msgspec.json.decode(patiently(self._path.read_bytes), type=Receipts)
        except (FileNotFoundError, msgspec.DecodeError):
            return Receipts()

    def write(self, receipts: Receipts) -> None:
        write_text(self._path, msgspec.json.encode(receipts).decode())


def _is_text(path: Path) -> bool:
    return path.suffix.lower() == ".html"


def _content_of(path: Path) -> str:
    """Git may check a web page out with other line ends, which is no edit."""
    with patiently(lambda: path.open("rb")) as file:
        if _is_text(path):
            return hashlib.sha256(file.read().replace(b"\r\n", b"\n")).hexdigest()
        return hashlib.file_digest(file, "sha256").hexdigest()
