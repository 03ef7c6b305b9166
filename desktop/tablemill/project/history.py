"""The SQLite file that holds jobs and versions. Every process and thread may use it at once."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tablemill.model.errors import DamagedFile

_SCHEMA = """
CREATE TABLE IF NOT EXISTS jobs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    transformation_id TEXT NOT NULL,
    status TEXT NOT NULL,
    owner TEXT NOT NULL,  -- the scratch folder of the process that runs it
    record TEXT NOT NULL  -- JSON
);
CREATE INDEX IF NOT EXISTS jobs_by_status ON jobs (status);
CREATE INDEX IF NOT EXISTS jobs_by_transformation ON jobs (transformation_id);
CREATE TABLE IF NOT EXISTS fresh_starts (  -- of transformations that took the id of an earlier one
    transformation_id TEXT PRIMARY KEY,
    after_job INTEGER NOT NULL,  -- jobs up to this one were the earlier one's
    made_at REAL NOT NULL,  -- Unix time
    is_pending INTEGER NOT NULL  -- Storage still has the earlier one's bookmarks
);
CREATE TABLE IF NOT EXISTS flow_runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    flow_id TEXT NOT NULL,
    status TEXT NOT NULL,
    owner TEXT NOT NULL,
    record TEXT NOT NULL  -- JSON
);
CREATE INDEX IF NOT EXISTS flow_runs_by_flow ON flow_runs (flow_id);
CREATE TABLE IF NOT EXISTS versions (
    transformation_id TEXT NOT NULL,  -- the folder and id of any kind of document, such as flows/nightly
    number INTEGER NOT NULL,
    saved_at REAL NOT NULL,  -- Unix time
    description TEXT NOT NULL,
    settings TEXT NOT NULL,  -- JSON
    script TEXT NOT NULL,
    is_open INTEGER NOT NULL,  -- further typing may still join it
    PRIMARY KEY (transformation_id, number)
);
"""


class History:
    def __init__(self, private: Path) -> None:
        self.path = private / "history.sqlite"
        with self.transaction() as connection:
            connection.executescript(_SCHEMA)

    def shrink(self) -> None:
        """Writes the file anew, so that what was deleted or overwritten is gone from its free pages too."""
        with self.transaction() as connection:
            connection.commit()
            connection.execute("VACUUM")

    @contextmanager
    def transaction(self, keep: bool = True) -> Iterator[sqlite3.Connection]:
        """One transaction. Without `keep`, it is rolled back at the end."""
        try:
            with closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as connection, connection:
                connection.execute("BEGIN IMMEDIATE")
                yield connection
                if not keep:
                    connection.rollback()
        except sqlite3.DatabaseError as error:
            raise DamagedFile(f"{self.path} cannot be used: {error}.") from error
