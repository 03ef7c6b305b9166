"""Reports on disk, and the receipts of the files that were written from them."""

import hashlib
from datetime import UTC, datetime
from pathlib import Path

import msgspec
from filelock import FileLock

from tablemill.model.reports import Report, check_report
from tablemill.project.atomic import write_text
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
        return status.st_size == self.size and (
            status.st_mtime_ns == self.modified or _content_of(path) == self.content
        )


class ExportReceipt(msgspec.Struct, frozen=True):
    """The files that the last export called for, whether or not it could write them all."""

    digest: str
    files: tuple[str, ...]


class Receipts(msgspec.Struct):
    """Files are named as links name them."""

    exports: dict[str, ExportReceipt] = {}  # by the file that was asked for, which a split multiplies
    files: dict[str, FileReceipt] = {}


class ReceiptBook:
    def __init__(self, folder: ProjectFolder) -> None:
        self._path = folder.private / "deliveries.json"
        self.lock = FileLock(folder.private / "deliveries.lock")  # Whoever writes holds it, and takes Storage first.

    def read(self) -> Receipts:
        """Without receipts, no existing file counts as ours, so losing them loses nothing else."""
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=Receipts)
        except (FileNotFoundError, msgspec.DecodeError):
            return Receipts()

    def write(self, receipts: Receipts) -> None:
        write_text(self._path, msgspec.json.encode(receipts).decode())


def _content_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
