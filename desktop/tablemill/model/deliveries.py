"""Whether the files of a report are current, and what writing them did."""

from datetime import datetime
from enum import StrEnum
from pathlib import Path

from msgspec import Struct

from tablemill.model.errors import TablemillError
from tablemill.model.reports import Link


class LinkStatus(StrEnum):
    """From the weightiest. The values are what the navigator shows."""

    HELD_BACK = "held back"  # It is due, but writing it would destroy something.
    NOT_WRITTEN = "not written"
    GONE = "file gone"
    OUT_OF_DATE = "out of date"
    DELIVERED = "delivered"


class LinkState(Struct, frozen=True):
    link: Link
    status: LinkStatus
    why: str = ""
    written_at: datetime | None = None
    paths: tuple[Path, ...] = ()  # the files that it last stood for

    @property
    def is_due(self) -> bool:
        return self.status is not LinkStatus.DELIVERED


class ReportState(Struct, frozen=True):
    id: str
    name: str
    problems: tuple[str, ...] = ()  # Each names its part.
    links: tuple[LinkState, ...] = ()

    @property
    def label(self) -> str:
        """It is empty for a sound report that has no linked file."""
        statuses = {each.status for each in self.links}
        return "problem" if self.problems else next((str(each) for each in LinkStatus if each in statuses), "")

    @property
    def explanation(self) -> str:
        return " ".join(self.problems or dict.fromkeys(each.why for each in self.links if each.why))

    @property
    def is_due(self) -> bool:
        return any(each.is_due for each in self.links)


class Delivered(Struct):
    written: list[Path] = []
    held_back: list[str] = []  # a sentence for each file that was left alone
    failures: list[str] = []  # why a link could not be written
    abandoned: list[Path] = []  # files written earlier for values that no row has any more
    removed: list[Path] = []  # such files of a link, which nobody had changed

    @property
    def went_well(self) -> bool:
        return not (self.held_back or self.failures)

    def __str__(self) -> str:
        wrote = f"Wrote {_names(self.written)}." if self.written else ""
        stale = f"No rows are left for {_names(self.abandoned)}, so delete what you no longer need."
        more = f"So are {len(self.held_back) - 6} more files." * (len(self.held_back) > 6)
        removed = f"Removed {_names(self.removed)}, for which no rows are left." * bool(self.removed)
        lines = [wrote, removed, *self.held_back[:6], more, *dict.fromkeys(self.failures), stale * bool(self.abandoned)]
        return " ".join(filter(None, lines)) or "Its files are up to date."


class FileHeldBack(TablemillError):
    """A file was left alone. The same request with `overwrite` replaces it."""

    code = "file_held_back"


def _names(paths: list[Path], most: int = 6) -> str:
    return ", ".join(path.name for path in paths[:most]) + f" and {len(paths) - most} more" * (len(paths) > most)
