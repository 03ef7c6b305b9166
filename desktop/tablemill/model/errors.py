"""Failures that a user can act on. Any other exception is a bug in Tablemill."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Self

from tablemill.model import computer

_STORAGE_PREFIX = re.compile(r"^(in|out)\.c-([^.]*\.)?")  # a table's bucket, or the start of a bucket's own id


class TablemillError(Exception):
    """The message names the cause; `code` is for scripts."""

    code = "error"
    command_hint = ""  # which option gets past it; only the command line shows this

    def with_command_hint(self, hint: str) -> Self:
        self.command_hint = hint
        return self


class InvalidInput(TablemillError):
    code = "invalid_input"


class NotFilledIn(InvalidInput):
    """A step's form still has a blank that it cannot do without."""


class HistoryAtRisk(InvalidInput):
    """Rows would be lost that nothing can make again. Only the user can choose between that and keeping them."""

    code = "history_at_risk"


class ChangeWasRead(InvalidInput):
    """A change cannot be undone alone, since later runs have read what it wrote."""

    code = "change_was_read"


class NotFound(TablemillError):
    code = "not_found"

    @classmethod
    def among(cls, kind: str, name: str, known: Iterable[str]) -> "NotFound":
        def is_alike(other: str) -> bool:
            """Ids in Storage share so much that only their own names tell."""
            own = _STORAGE_PREFIX.sub("", other)
            return own == other or bool(
                get_close_matches(name.rpartition(".")[2].removeprefix("c-").lower(), [own.lower()])
            )

        hint = "".join(f" Did you mean {close}?" for close in get_close_matches(name, filter(is_alike, known), n=1))
        return cls(f'There is no {kind} "{name}".{hint}')


class DamagedFile(TablemillError):
    code = "damaged_file"


class Cancelled(TablemillError):
    code = "cancelled"

    def __init__(self) -> None:
        super().__init__("Cancelled.")


class TimedOut(TablemillError):
    code = "timed_out"


class SqlError(TablemillError):
    """A statement failed. `offset` counts characters into its SQL, where the place is known."""

    code = "sql_error"
    is_about_values = False  # so with other rows the statement might work

    def __init__(self, message: str, offset: int | None = None, missing_table: str | None = None) -> None:
        super().__init__(message)
        self.offset = offset
        self.missing_table = missing_table


def explain(error: TablemillError | OSError) -> str:
    """The sentence to show for an expected failure."""
    if isinstance(error, OSError) and error.filename and computer.IS_WINDOWS:
        if isinstance(error, PermissionError):
            advice = "If it is open in Excel or another program, close it there and try again."
            return f"Windows denies access to {error.filename}. {advice}"
        if isinstance(error, FileNotFoundError) and len(str(error.filename)) > computer.LONGEST_WINDOWS_PATH:
            return computer.too_long_for_windows(error.filename)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return str(error)
