"""The project's MLflow store: a SQLite file, and a folder of artifacts beside it.

MLflow writes to it at once, but a job counts only while it is published. So the file also has a journal of what each
job changed. Where Storage lacks a job's entry, those changes are played backwards: its runs and models are marked as
deleted, and aliases and stages go back. Nothing is erased, so Redo can play them forwards again.
"""

import json
import sqlite3
import sys
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

from tablemill.model.errors import DamagedFile
from tablemill.model.task import Task
from tablemill.model.tracking import MODEL_URI, ModelVersion, TrackedRun
from tablemill.project.disk import remove
from tablemill.project.folder import ProjectFolder
from tablemill.storage.catalog import Catalog
from tablemill.storage.database import Database

Key = tuple[Any, ...]  # a table, and the values that name one of its rows
State = dict[Key, Any]
Edit = tuple[Key, Any, Any]  # with the value before and after


class _Watched(NamedTuple):
    """A table of MLflow, and the one column of it that the journal follows."""

    key: tuple[str, ...]
    column: str
    absent: str | None  # how MLflow marks a deleted row; None if it removes the row


_RUNS, _VERSIONS, _ALIASES = "runs", "model_versions", "registered_model_aliases"
_WATCHED = {
    _RUNS: _Watched(("run_uuid",), "lifecycle_stage", "deleted"),
    "logged_models": _Watched(("model_id",), "lifecycle_stage", "deleted"),
    _VERSIONS: _Watched(("name", "version", "creation_time"), "current_stage", "Deleted_Internal"),
    _ALIASES: _Watched(("name", "alias"), "version", None),
}
_LOCATIONS = (  # the columns in which MLflow keeps the full address of artifacts
    ("experiments", "artifact_location"),
    (_RUNS, "artifact_uri"),
    ("logged_models", "artifact_location"),
    (_VERSIONS, "source"),
    (_VERSIONS, "storage_location"),
    ("trace_tags", "value"),
)
_OWN_TABLES = (
    # A job has `state_before` until it has ended, and `edits` from then on.
    """CREATE TABLE IF NOT EXISTS tablemill_jobs (
        number INTEGER PRIMARY KEY, job TEXT UNIQUE, tags TEXT, is_applied INT, state_before TEXT, edits TEXT)""",
    "CREATE TABLE IF NOT EXISTS tablemill_artifacts (root TEXT)",
)
_SCRATCH = "/.tablemill/scratch/"
_BUSY_SECONDS = 30


class Registry:
    """The registered models at one moment."""

    def __init__(self, state: State) -> None:
        self._aliases = {key[1:]: number for key, number in state.items() if key[0] == _ALIASES}
        self.stages = {
            ModelVersion(*key[1:]): stage
            for key, stage in state.items()
            if key[0] == _VERSIONS and stage != _WATCHED[_VERSIONS].absent
        }

    def find(self, uris: Collection[str]) -> dict[str, ModelVersion]:
        """The version that MLflow would load for each address, if there is one."""
        return {uri: version for uri in uris if (version := self._find(uri))}

    def _find(self, uri: str) -> ModelVersion | None:
        found = MODEL_URI.fullmatch(uri)
        assert found
        name, alias = found["name"], found["alias"]
        wanted = (alias or found["version"]).lower()
        if alias and wanted != "latest":
            wanted = str(self._aliases.get((name, alias), 0))
        fitting = (
            version
            for version, stage in self.stages.items()
            if version.name == name and wanted.lstrip("0") in ("latest", str(version.number), stage.lower())
        )
        return max(fitting, key=lambda version: version.number, default=None)


class TrackingStore:
    """`standing` always names the jobs whose entries Storage has."""

    def __init__(self, folder: Path, private: Path) -> None:
        """`folder` is inside the project's `private` one."""
        self.folder, self._private = folder, private
        self._file = folder / "mlflow.db"

    @classmethod
    def of(cls, project: Path) -> "TrackingStore":
        private = ProjectFolder(project).private
        return cls(private / "mlflow", private)

    @property
    def uri(self) -> str:
        return f"sqlite:///{self.plain(self._file)}"

    @property
    def artifact_root(self) -> str:
        return self.plain(self.folder / "artifacts").as_uri()

    def plain(self, path: Path) -> Path:
        """A private path as MLflow must get it. It misreads a `%` or a `?`, so a link takes the place of those."""
        if {"%", "?"}.isdisjoint(str(self._private)):
            return path
        import platformdirs

        name = blake2b(bytes(self._private), digest_size=8).hexdigest()
        link = platformdirs.user_cache_path("tablemill", appauthor=False, ensure_exists=True) / f"project-{name}"
        with suppress(FileExistsError):
            if sys.platform == "win32":  # where a symlink takes a privilege
                import _winapi

                _winapi.CreateJunction(str(self._private), str(link))
            else:
                link.symlink_to(self._private)
        return link / path.relative_to(self._private)

    def exists(self) -> bool:
        return self._file.exists()

    def registry(self, standing: Collection[str]) -> Registry:
        """The models as a job would find them. It changes nothing, so it may be asked while a job runs."""
        if self.exists():
            with suppress(DamagedFile), self._transaction("DEFERRED") as db:  # the next job reports the damage
                state = _state(db)
                _replay(db, state, standing)
                return Registry(state)
        return Registry({})

    def begin(self, job: str, tags: dict[str, str], standing: Collection[str]) -> Registry:
        """From now on all changes are that job's. Jobs take turns, since each holds Storage."""
        self._discard_if_unfinished()
        self.folder.mkdir(exist_ok=True)
        with self._transaction() as db:
            _relocate(db, self.artifact_root)
            _move_experiments(db, self.artifact_root, _SCRATCH)
            state = _settle(db, standing)
            row = (job, json.dumps(tags), json.dumps(list(state.items())))
            db.execute("INSERT INTO tablemill_jobs (job, tags, is_applied, state_before) VALUES (?, ?, 1, ?)", row)
        return Registry(state)

    def finish(self, job: str) -> tuple[Registry, bool]:
        """For a script that has run to its end. Returns the models as it left them, and whether it changed anything."""
        with self._transaction() as db:
            _close(db, "FINISHED", job)
            return Registry(_state(db)), bool(_edits(db, job))

    def settle(self, standing: Collection[str], only: str | None = None) -> None:
        """Hides what does not stand, and brings back what does. Unless it is for `only` one, no job may be running."""
        if self.exists():
            with self._transaction() as db:
                _settle(db, standing, only)

    def relocate(self) -> None:
        """Points the artifacts to where the project is now."""
        with self._transaction() as db:
            _relocate(db, self.artifact_root)

    def runs_of(self, job: str, most: int) -> tuple[TrackedRun, ...]:
        with self._transaction("DEFERRED") as db:
            return tuple(_run(db, id) for id in _new_runs(_edits(db, job))[:most])

    def would_lose_artifacts(self, job: str) -> bool:
        """Whether a run of that job keeps them in the scratch space, where the script ran."""
        with self._transaction("DEFERRED") as db:
            query = "SELECT 1 FROM runs WHERE run_uuid = ? AND instr(artifact_uri, ?)"
            return any(db.execute(query, [id, _SCRATCH]).fetchall() for id in _new_runs(_edits(db, job)))

    def copy_to(self, folder: Path, standing: Collection[str]) -> "TrackingStore":
        """A store that reads the artifacts of this one, and keeps new ones to itself."""
        copy = TrackingStore(folder, self._private)
        if self.exists():
            with self._connection() as own, copy._connection() as other:
                own.backup(other)
            with copy._transaction() as db:
                _relocate(db, self.artifact_root)
                _settle(db, standing)
                _move_experiments(db, copy.artifact_root)
            copy._discard_if_unfinished()
        return copy

    def _discard_if_unfinished(self) -> None:
        """MLflow makes its tables in many steps, and cannot go on from where a Cancel stopped it."""
        if self.exists():
            with self._transaction("DEFERRED") as db:
                tables = _tables(db) & {"experiments", "registered_models"}
                is_used = any(db.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchall() for table in tables)
            if not is_used:
                remove(self._file)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self._file, timeout=_BUSY_SECONDS, isolation_level=None)) as db:
                yield db
        except sqlite3.Error as error:
            raise DamagedFile(f"MLflow's store {self._file} cannot be used: {error}") from error

    @contextmanager
    def _transaction(self, kind: str = "IMMEDIATE") -> Iterator[sqlite3.Connection]:
        with self._connection() as db, db:
            db.execute(f"BEGIN {kind}")
            for statement in _OWN_TABLES:
                db.execute(statement)
            yield db


def follow_storage(database: Database) -> None:
    """After Undo and Redo, for MLflow's page. A script never depends on it, since each job settles the store."""
    if (store := TrackingStore.of(database.folder)).exists():
        with suppress(DamagedFile), database.writing(task := Task()), database.reading(task) as cursor:
            store.settle(Catalog(cursor).tracked_jobs())


def _tables(db: sqlite3.Connection) -> set[str]:
    return {name for (name,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def _relocate(db: sqlite3.Connection, root: str) -> None:
    [(old,)] = db.execute("SELECT max(root) FROM tablemill_artifacts").fetchall()
    if old == root:
        return
    for table, column in _LOCATIONS:
        if old and table in _tables(db):
            rest = f"substr({column}, length(:old) + 1)"
            update = f"UPDATE {table} SET {column} = :new || {rest} WHERE instr({column}, :old || '/') = 1"
            db.execute(update, {"old": old, "new": root})
    db.execute("DELETE FROM tablemill_artifacts")
    db.execute("INSERT INTO tablemill_artifacts VALUES (?)", [root])


def _move_experiments(db: sqlite3.Connection, root: str, containing: str = "") -> None:
    """New runs keep their artifacts under `root`, in each experiment whose location has that text."""
    if "experiments" in _tables(db):
        update = "UPDATE experiments SET artifact_location = ? || '/' || experiment_id"
        db.execute(f"{update} WHERE instr(artifact_location, ?)", [root, containing])


def _run(db: sqlite3.Connection, id: str) -> TrackedRun:
    [(experiment_id, name)] = db.execute("SELECT experiment_id, name FROM runs WHERE run_uuid = ?", [id]).fetchall()
    parameters = db.execute("SELECT key, value FROM params WHERE run_uuid = ? ORDER BY key", [id]).fetchall()
    query = "SELECT key, iif(is_nan, NULL, value) FROM latest_metrics WHERE run_uuid = ? ORDER BY key"
    return TrackedRun(id, experiment_id, name or id, dict(parameters), dict(db.execute(query, [id]).fetchall()))


# The journal


def _state(db: sqlite3.Connection) -> State:
    tables = _tables(db)  # there are none until a script has used MLflow
    return {
        (table, *key): value
        for table, watched in _WATCHED.items()
        if table in tables
        for *key, value in db.execute(f"SELECT {', '.join(watched.key)}, {watched.column} FROM {table} ORDER BY rowid")
    }


def _edits(db: sqlite3.Connection, job: str) -> list[Edit]:
    """For a job that has not ended, those so far."""
    for before, edits in db.execute("SELECT state_before, edits FROM tablemill_jobs WHERE job = ?", [job]).fetchall():
        if before is None:
            return [(tuple(key), old, new) for key, old, new in json.loads(edits)]
        earlier, now = {tuple(key): value for key, value in json.loads(before)}, _state(db)
        keys = [*now, *(key for key in earlier.keys() - now.keys() if key[0] == _ALIASES)]
        pairs = ((key, earlier.get(key, _WATCHED[key[0]].absent), now.get(key)) for key in keys)
        return [(key, old, new) for key, old, new in pairs if old != new]
    return []


def _new_runs(edits: list[Edit]) -> list[str]:
    return [key[1] for key, before, _ in edits if key[0] == _RUNS and before == _WATCHED[_RUNS].absent]


def _close(db: sqlite3.Connection, status: str, only: str | None) -> None:
    """Notes what a job changed, tags its runs, and gives that status to those that its script left running."""
    query = "SELECT job, tags FROM tablemill_jobs WHERE state_before IS NOT NULL AND job = coalesce(?, job)"
    for job, tags in db.execute(query, [only]).fetchall():
        edits = _edits(db, job)
        for id in _new_runs(edits):
            rows = [(key, value, id) for key, value in json.loads(tags).items()]
            db.executemany("INSERT OR IGNORE INTO tags (key, value, run_uuid) VALUES (?, ?, ?)", rows)
        if _RUNS in _tables(db):
            ended = "UPDATE runs SET status = ?, end_time = ? WHERE status = 'RUNNING'"
            db.execute(ended, [status, round(time.time() * 1000)])
        db.execute("UPDATE tablemill_jobs SET state_before = NULL, edits = ? WHERE job = ?", [json.dumps(edits), job])
        db.execute("DELETE FROM tablemill_jobs WHERE job = ? AND edits = '[]'", [job])


def _replay(
    db: sqlite3.Connection, state: State, standing: Collection[str], only: str | None = None
) -> dict[str, list[Edit]]:
    """Changes `state` to agree with Storage. Returns the jobs that it played, each with its edits as they are now.

    What was changed by hand since stays, except that a row always goes with the job that made it.
    """
    query = "SELECT job, is_applied FROM tablemill_jobs WHERE job = coalesce(?, job) ORDER BY number"
    jobs, played = db.execute(query, [only]).fetchall(), dict[str, list[Edit]]()
    for job in (job for job, is_applied in reversed(jobs) if is_applied and job not in standing):
        played[job] = []
        for key, before, after in _edits(db, job):
            if key[0] != _ALIASES and before == _WATCHED[key[0]].absent:
                after = state.get(key, before)
            if state.get(key) == after:
                state[key] = before
            played[job].append((key, before, after))
    for job in (job for job, is_applied in jobs if not is_applied and job in standing):
        played[job] = _edits(db, job)
        state.update({key: after for key, before, after in played[job] if state.get(key) == before})
    return played


def _settle(db: sqlite3.Connection, standing: Collection[str], only: str | None = None) -> State:
    _close(db, "KILLED", only)
    state = dict(stored := _state(db))
    for job, edits in _replay(db, state, standing, only).items():
        row = (job in standing, json.dumps(edits), job)
        db.execute("UPDATE tablemill_jobs SET is_applied = ?, edits = ? WHERE job = ?", row)
    for (table, *key), value in (item for item in state.items() if item[1] != stored.get(item[0])):
        watched = _WATCHED[table]
        where = " AND ".join(f"{name} = ?" for name in watched.key)
        if table != _ALIASES:
            db.execute(f"UPDATE {table} SET {watched.column} = ? WHERE {where}", [value, *key])
            continue
        db.execute(f"DELETE FROM {table} WHERE {where}", key)
        if value is not None:
            db.execute(f"INSERT INTO {table} (name, alias, version) VALUES (?, ?, ?)", [*key, value])
    return _state(db)
