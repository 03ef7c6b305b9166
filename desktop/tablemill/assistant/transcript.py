"""A conversation as the user sees it and as the model remembers it. It is stored in the folder that git ignores."""

from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Self

import msgspec
from msgspec import Struct, structs

from tablemill.assistant.messages import Message
from tablemill.model.tables import TextRow
from tablemill.project.atomic import write_text

_KEPT_ENTRIES = 200
_REMEMBERED_CHARACTERS = 60_000


class EntryKind(StrEnum):
    REQUEST = "request"
    ANSWER = "answer"  # the model's own words
    NOTE = "note"
    RETRY = "retry"  # the error that went back to the model
    FAILURE = "failure"
    ROWS = "rows"  # of a query
    DISCLOSURE = "disclosure"  # this and the next two wait for a yes or a no
    PLAN = "plan"
    CHANGE = "change"
    SUMMARY = "summary"  # of a request that made several changes


class EntryState(StrEnum):
    NONE = ""
    WAITING = "waiting"
    APPROVED = "approved"
    APPROVED_IN_ADVANCE = "approved in advance"
    REJECTED = "rejected"
    UNANSWERED = "not answered"
    FAILED = "failed"
    STOPPED = "stopped"
    UNDONE = "undone"


class ShownRows(Struct, frozen=True):
    title: str
    cells: list[TextRow]  # a header, and then the rows


class Entry(Struct, frozen=True, omit_defaults=True):
    kind: EntryKind
    text: str
    state: EntryState = EntryState.NONE
    notes: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    code: str = ""
    difference: str = ""  # a unified diff
    tables: tuple[ShownRows, ...] = ()
    page: tuple[str, str] | None = None  # the kind and id of the document that it changes
    number: int = 0


class Transcript(Struct):
    """It may come with a project from elsewhere, so nothing in it allows or starts anything."""

    entries: list[Entry] = []
    memory: list[Message] = []
    listener: str = ""  # who the memory was for. Another must not get it, since it may quote the data.

    @classmethod
    def read(cls, path: Path) -> Self:
        with suppress(OSError, ValueError):
            stored = msgspec.json.decode(path.read_bytes(), type=cls)
            return cls([*map(_reopened, stored.entries, range(_KEPT_ENTRIES))], stored.memory, stored.listener)
        return cls()

    def write(self, path: Path) -> None:
        kept = structs.replace(self, entries=self.entries[-_KEPT_ENTRIES:])
        write_text(path, msgspec.json.encode(kept).decode())

    def forget_oldest(self) -> None:
        """Drops whole requests with their answers, until the rest is of a size that models can take."""
        size, start = 0, len(self.memory)
        for at, message in reversed(list(enumerate(self.memory))):
            size += len(msgspec.json.encode(message))
            if message.role == "user" and size <= _REMEMBERED_CHARACTERS:
                start = at
        del self.memory[:start]


def _reopened(entry: Entry, number: int) -> Entry:
    state = EntryState.UNANSWERED if entry.state is EntryState.WAITING else entry.state
    return structs.replace(entry, number=number, state=state)
