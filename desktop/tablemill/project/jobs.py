"""Job records in the history.

A transaction there waits for the disk four times. So while codes run, the record grows in a plain file, which outlasts
a kill without waiting for the disk. What a job is about to publish, and how it ended, always go to the history.
"""

import json
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from tablemill.model.errors import NotFound
from tablemill.model.jobs import Job, Status, without_checked_rows
from tablemill.model.transformation import Transformation
from tablemill.project.folder import Fingerprint, fingerprint
from tablemill.project.history import History
from tablemill.project.scratch import Scratch

_LISTED = "transformation_id IN (SELECT value FROM json_each(?))"
_SINCE_FRESH_START = (
    "id > coalesce((SELECT after_job FROM fresh_starts f WHERE f.transformation_id = j.transformation_id), 0)"
)


class JobRecords:
    def __init__(self, history: History, scratch: Scratch) -> None:
        self._history = history
        self._scratch = scratch
        self._running = history.path.with_name("running")

    def start(self, document: Transformation, version: int, last_known_id: Callable[[], int]) -> Job:
        """`last_known_id` is asked in an empty history, so that no job takes an id that Storage remembers."""
        with self._history.transaction() as db:
            is_first = not db.execute("SELECT 1 FROM jobs LIMIT 1").fetchall()
        after = last_known_id() if is_first else 0
        with self._history.transaction() as db:
            row = (after, document.id, Status.RUNNING, self._scratch.owner)
            next_id = "max(?, (SELECT coalesce(max(id), 0) FROM jobs)) + 1"
            id = db.execute(f"INSERT INTO jobs VALUES ({next_id}, ?, ?, ?, '')", row).lastrowid or 0
            job = Job(id, document.id, document.name, version, datetime.now(UTC))
            db.execute("UPDATE jobs SET record = ? WHERE id = ?", (_encode(job), id))
            self._forget_progress(id)  # of a job that had this id in an earlier history
        return job

    def save(self, job: Job) -> None:
        """Updates the record of a running job. One that has ended stays as it ended."""
        if job.status is Status.RUNNING and job.codes and job.codes[-1].status is Status.RUNNING and not job.problem:
            self._note_progress(job)
            return
        with self._history.transaction() as db:
            row = (job.status, _encode(job), job.id, Status.RUNNING)
            db.execute("UPDATE jobs SET status = ?, record = ? WHERE id = ? AND status = ?", row)
        self._forget_progress(job.id)

    def fingerprint(self) -> Fingerprint:
        return fingerprint(self._history.path, self._running)

    def get(self, id: int) -> Job:
        for job in self._select("id = ?", str(id)):  # as a number it could overflow
            return job
        raise NotFound(f"There is no job {id}.")

    def newest(self, transformation_id: str | None = None, limit: int | None = None) -> list[Job]:
        own = f"?1 IS NULL OR transformation_id = ?1 AND {_SINCE_FRESH_START}"
        return self._select(f"{own} ORDER BY id DESC LIMIT ?2", transformation_id, limit or -1)

    def latest(self, ids: Collection[str]) -> dict[str, Job]:
        """The last job of each of those transformations."""
        last = f"SELECT max(id) FROM jobs j WHERE {_LISTED} AND {_SINCE_FRESH_START} GROUP BY transformation_id"
        jobs = self._select(f"id IN ({last})", json.dumps(list(ids)))
        return {job.transformation_id: job for job in jobs}

    def forget_checked_rows(self) -> None:
        with self._history.transaction() as db:
            for (record,) in db.execute("SELECT record FROM jobs WHERE instr(record, 'check')").fetchall():
                job = without_checked_rows(_decode(record))
                db.execute("UPDATE jobs SET record = ? WHERE id = ?", (_encode(job), job.id))

    def start_afresh(self, transformation_id: str, unless_idle_since: datetime | None) -> None:
        """The jobs that the id has had so far were another transformation's.

        One that comes back from the trash keeps its own, if nothing else ran under its id while it was away.
        """
        with self._history.transaction() as db:
            query = "SELECT record FROM jobs WHERE transformation_id = ? ORDER BY id DESC LIMIT 1"
            for last in [_decode(record) for (record,) in db.execute(query, (transformation_id,))]:
                if unless_idle_since and last.started_at < unless_idle_since:
                    since = (transformation_id, unless_idle_since.timestamp())
                    db.execute("DELETE FROM fresh_starts WHERE transformation_id = ? AND made_at > ?", since)
                else:
                    row = (transformation_id, last.id, time.time())
                    db.execute("INSERT OR REPLACE INTO fresh_starts VALUES (?, ?, ?, 1)", row)

    def ids_taken_over(self) -> set[str]:
        """Those whose bookmarks and receipt in Storage are still an earlier transformation's."""
        with self._history.transaction() as db:
            return {id for (id,) in db.execute("SELECT transformation_id FROM fresh_starts WHERE is_pending")}

    def note_bookmarks_removed(self, transformation_id: str) -> None:
        with self._history.transaction() as db:
            db.execute("UPDATE fresh_starts SET is_pending = 0 WHERE transformation_id = ?", (transformation_id,))

    def abandoned(self) -> list[Job]:
        """Jobs that are marked as running although their process is gone."""
        with self._history.transaction() as db:
            running = db.execute("SELECT owner, record FROM jobs WHERE status = ?", (Status.RUNNING,)).fetchall()
        return [self._with_progress(_decode(record)) for owner, record in running if not self._scratch.is_alive(owner)]

    def _select(self, condition: str, *values: object) -> list[Job]:
        """The jobs that meet a condition. One of a deleted transformation loses its id once another has that id."""
        record = f"iif({_SINCE_FRESH_START}, record, json_set(record, '$.transformation_id', ''))"
        with self._history.transaction() as db:
            rows = db.execute(f"SELECT {record} FROM jobs j WHERE {condition}", values).fetchall()
        return [self._with_progress(_decode(record)) for (record,) in rows]

    def _note_progress(self, job: Job) -> None:
        with suppress(OSError):  # the job does not depend on it
            self._running.mkdir(exist_ok=True)
            (draft := self._running / f"{job.id}.new").write_bytes(msgspec.json.encode(job))
            draft.replace(draft.with_suffix(".json"))

    def _with_progress(self, job: Job) -> Job:
        if job.status is Status.RUNNING:
            with suppress(OSError, msgspec.DecodeError):
                noted = _decode((self._running / f"{job.id}.json").read_bytes())
                if noted.seconds > job.seconds:
                    return replace(noted, transformation_id=job.transformation_id)
        return job

    def _forget_progress(self, id: int) -> None:
        for suffix in ("json", "new"):
            with suppress(OSError):
                (self._running / f"{id}.{suffix}").unlink()


def _encode(record: Job) -> str:
    return msgspec.json.encode(record).decode()


def _decode(record: str | bytes) -> Job:
    return msgspec.json.decode(record, type=Job)
