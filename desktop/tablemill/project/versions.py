"""The numbered versions of documents in the history."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from tablemill.model.documents import Version
from tablemill.model.errors import NotFound
from tablemill.project.history import History

_BURST_SECONDS = 60
_OUTSIDE_EDIT = "Changed outside Tablemill"
_FIRST_SEEN = "As found in the project"


class Content(NamedTuple):
    """A document as the history keeps it. Equal documents have equal content."""

    settings: str  # JSON
    script: str

    @classmethod
    def of(cls, settings: object, script: str = "") -> "Content":
        return cls(msgspec.json.encode(settings, order="deterministic").decode(), script)


class NewVersion(NamedTuple):
    content: Content
    description: str = _OUTSIDE_EDIT
    typing: bool = False  # saves of typing with one description share a version, until a pause or another save


class Versions:
    """The versions of the documents in one folder. Without `keep`, a method answers the same but records nothing."""

    def __init__(self, history: History, folder: str) -> None:
        self._history, self._prefix = history, f"{folder}/"

    def record(self, id: str, versions: Sequence[NewVersion], keep: bool = True) -> int:
        """Adds each version that differs from the one before it, and returns the number of the newest."""
        id = self._prefix + id
        with self._history.transaction(keep) as db:
            for content, description, typing in versions:
                number, joins, *latest = db.execute(
                    """SELECT number, is_open AND description = ? AND saved_at > ?, settings, script
                       FROM versions WHERE transformation_id = ? ORDER BY number DESC LIMIT 1""",
                    (description, time.time() - _BURST_SECONDS, id),
                ).fetchone() or (0, False)
                if tuple(latest) != content:
                    number += 0 if typing and joins else 1
                    what = _FIRST_SEEN if (number, description) == (1, _OUTSIDE_EDIT) else description
                    row = (id, number, time.time(), what, *content, typing)
                    db.execute("INSERT OR REPLACE INTO versions VALUES (?, ?, ?, ?, ?, ?, ?)", row)
                elif not typing:
                    db.execute("UPDATE versions SET is_open = 0 WHERE transformation_id = ? AND is_open", (id,))
        return int(number)

    def number_of(self, id: str, content: Content, keep: bool = True) -> int:
        """The number of the newest version with that content, which is added if there is none."""
        with self._history.transaction(keep) as db:
            closing = "UPDATE versions SET is_open = 0 WHERE transformation_id = ? AND settings = ? AND script = ?"
            numbers = [n for (n,) in db.execute(f"{closing} RETURNING number", (self._prefix + id, *content))]
        return max(numbers) if numbers else self.record(id, [NewVersion(content)], keep)

    def all(self, id: str) -> list[Version]:
        """A document's versions, newest first."""
        with self._history.transaction() as db:
            query = "SELECT number, saved_at, description FROM versions WHERE transformation_id = ? ORDER BY 1 DESC"
            rows = db.execute(query, (self._prefix + id,)).fetchall()
        return [Version(number, datetime.fromtimestamp(at, UTC), description) for number, at, description in rows]

    def get(self, id: str, number: int) -> Content:
        with self._history.transaction() as db:
            query = "SELECT settings, script FROM versions WHERE transformation_id = ? AND number = ?"
            for row in db.execute(query, (self._prefix + id, str(number))):
                return Content(*row)
        raise NotFound(f"{id} has no version {number}.")

    def move(self, id: str, new_id: str) -> None:
        """Gives the versions another id. Those that it had, from a document that was removed by hand, give way."""
        with self._history.transaction() as db:
            old, new = self._prefix + id, self._prefix + new_id
            db.execute("DELETE FROM versions WHERE transformation_id = ?", (new,))
            db.execute("UPDATE versions SET transformation_id = ? WHERE transformation_id = ?", (new, old))
