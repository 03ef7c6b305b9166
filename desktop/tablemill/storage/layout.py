"""What is inside the Storage file.

A bucket is a schema of views. Each view shows one numbered table of rows in the private schema, which is never
changed once written. So a load, an undo or a snapshot only has to say which number a name stands for.
"""

from pathlib import Path

import duckdb

from tablemill.model.names import TableId
from tablemill.model.quoting import quote_name, quote_text

STORAGE = "storage"
PRIVATE = f"{STORAGE}._tablemill"
DRAFT = f"{PRIVATE}.draft"  # rows that a running job has written ahead of its publishing
CHANGED_AT = "_tablemill_changed_at"  # the hidden column of a table that has change times

_SCHEMA = f"""
BEGIN;
CREATE SCHEMA {PRIVATE};
CREATE TABLE {PRIVATE}.entries (key VARCHAR NOT NULL, state VARCHAR NOT NULL, version BIGINT);
CREATE TABLE {PRIVATE}.changes (
    id BIGINT NOT NULL,
    turn BIGINT NOT NULL,  -- orders changes by when they were last made, undone or redone
    standing VARCHAR NOT NULL,
    job_id BIGINT,
    record VARCHAR NOT NULL
);
CREATE TABLE {PRIVATE}.edits (
    change_id BIGINT NOT NULL,
    key VARCHAR NOT NULL,
    before VARCHAR,  -- the entry's state; NULL where there was none
    after VARCHAR,
    before_version BIGINT,
    after_version BIGINT,
    cells BIGINT NOT NULL  -- how much keeping this edit costs
);
CREATE SEQUENCE {PRIVATE}.numbers;
COMMIT;
"""


def attach_statement(file: Path, name: str) -> str:
    """SQL that attaches the file. It asks for an older format, so that other DuckDB clients can open it."""
    return f"ATTACH {quote_text(str(file))} AS {name} (STORAGE_VERSION 'v1.4.0')"


def prepare(connection: duckdb.DuckDBPyConnection) -> None:
    """Lays out a file that is new, and clears away what a job left that died."""
    try:
        connection.execute(f"FROM {PRIVATE}.changes LIMIT 0").fetchall()
    except duckdb.CatalogException:
        connection.execute(_SCHEMA)
    drop_draft(connection)


def drop_draft(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute(f"DROP TABLE IF EXISTS {DRAFT}")


def has_schema(connection: duckdb.DuckDBPyConnection, schema: str) -> bool:
    """Whether a schema exists. Some are created only when they are first needed."""
    found = f"FROM system.main.duckdb_schemas() WHERE database_name || '.' || schema_name = '{schema}'"
    return bool(connection.execute(found).fetchall())


def view_of(table_id: TableId) -> str:
    return f"{STORAGE}.{quote_name(table_id.bucket.id, table_id.name)}"


def rows_of(version: int) -> str:
    """The name of the table that holds a version's rows. A dry run's version is negative, and in memory."""
    return f"{PRIVATE}.rows_{version}" if version >= 0 else f"memory.main.trial_{-version}"


def next_number(connection: duckdb.DuckDBPyConnection) -> int:
    """A number that was not used before, for a version, a change or a snapshot."""
    return int(connection.execute(f"SELECT nextval('{PRIVATE}.numbers')").fetchall()[0][0])
