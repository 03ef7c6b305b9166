"""Numbered versions of each transformation in the history."""

import time
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec

from tablemill.model.errors import NotFound
from tablemill.model.markers import format_script
from tablemill.model.transformation import Transformation
from tablemill.project.folder import DocumentKind
from tablemill.project.history import History
from tablemill.project.transformations import Settings

_BURST_SECONDS = 60
_OUTSIDE_EDIT = "Changed outside Tablemill"
_FIRST_SEEN = "As found in the project"


class Version(NamedTuple):
    number: int
    saved_at: datetime
    description: str


class Versions:
    def __init__(self, history: History, kind: DocumentKind) -> None:
        self._history, self._prefix = history, f"{kind.folder}/"

    def record(self, document: Transformation, description: str = _OUTSIDE_EDIT, typing: bool = False) -> int:
        """The number of the version that holds `document`, which is added if the latest one differs.

        Saves made while `typing` in the same place share a version, until a pause or anything else closes it.
        """
        id = self._prefix + document.id
        content = _content(document)
        with self._history.transaction() as db:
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

    def number_of(self, document: Transformation) -> int:
        """Of the newest version that holds `document`, which later typing then leaves alone."""
        with self._history.transaction() as db:
            same = (self._prefix + document.id, *_content(document))
            closing = "UPDATE versions SET is_open = 0 WHERE transformation_id = ? AND settings = ? AND script = ?"
            numbers = [number for (number,) in db.execute(f"{closing} RETURNING number", same)]
        return max(numbers) if numbers else self.record(document)

    def all(self, id: str) -> list[Version]:
        """Newest first."""
        with self._history.transaction() as db:
            query = "SELECT number, saved_at, description FROM versions WHERE transformation_id = ? ORDER BY 1 DESC"
            rows = db.execute(query, (self._prefix + id,)).fetchall()
        return [Version(number, datetime.fromtimestamp(at, UTC), description) for number, at, description in rows]

    def get(self, id: str, number: int) -> Transformation:
        with self._history.transaction() as db:
            query = "SELECT settings, script FROM versions WHERE transformation_id = ? AND number = ?"
            for settings, script in db.execute(query, (self._prefix + id, str(number))):
                return msgspec.json.decode(settings, type=Settings).document(id, script)
        raise NotFound(f"{id} has no version {number}.")

    def move(self, id: str, new_id: str) -> None:
        """Versions that `new_id` had, from a folder that was removed by hand, give way."""
        with self._history.transaction() as db:
            old, new = self._prefix + id, self._prefix + new_id
            db.execute("DELETE FROM versions WHERE transformation_id = ?", (new,))
            db.execute("UPDATE versions SET transformation_id = ? WHERE transformation_id = ?", (new, old))


def _content(document: Transformation) -> tuple[str, str]:
    return msgspec.json.encode(Settings.of(document), order="deterministic").decode(), format_script(document.blocks)
