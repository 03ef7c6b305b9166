"""What is inside the Storage file.

A bucket is a schema of views. Each view shows a table's parts: numbered tables in the private schema, which never
change once they are written. So an undo, an alias or a snapshot only has to say which parts a name stands for.
"""

from pathlib import Path

import duckdb

from tablemill.model.names import TableId
from tablemill.model.quoting import quote_name, quote_text

STORAGE = "storage"
PRIVATE = f"{STORAGE}._tablemill"
# Rows that a running job has written ahead of its publishing. Fixed names spare every start a search for leftovers.
DRAFTS = tuple(f"{PRIVATE}.draft{suffix}" for suffix in ("", "_2", "_3", "_4"))
HIDDEN_COLUMNS = CHANGED_AT, LOAD, POSITION = "_tablemill_changed_at", "_tablemill_load", "_tablemill_position"

LEDGER_TABLES = f"""
CREATE TABLE {PRIVATE}.entries (key VARCHAR NOT NULL, state VARCHAR NOT NULL, numbers BIGINT[] NOT NULL);
CREATE TABLE {PRIVATE}.edits (
    change_id BIGINT NOT NULL,
    key VARCHAR NOT NULL,
    before VARCHAR,  -- the entry's state; NULL where there was none
    after VARCHAR,
    has_new_rows BOOLEAN NOT NULL,
    numbers BIGINT[] NOT NULL,  -- of the numbered tables that the two states need
    cells BIGINT NOT NULL  -- how much keeping this edit costs
);
"""
_SCHEMA = f"""
BEGIN;
CREATE SCHEMA {PRIVATE};
{LEDGER_TABLES}
CREATE TABLE {PRIVATE}.changes (
    id BIGINT NOT NULL,
    turn BIGINT NOT NULL,  -- orders changes by when they were last made, undone or redone
    standing VARCHAR NOT NULL,
    job_id BIGINT,
    record VARCHAR NOT NULL
);
CREATE SEQUENCE {PRIVATE}.numbers;
COMMIT;
"""


def attach_statement(file: Path, name: str) -> str:
    """SQL that attaches the file. It asks for an older format, so that other DuckDB clients can open it."""
    mode = "" if can_have_log(file) else ", RECOVERY_MODE no_wal_writes"
    return f"ATTACH {quote_text(str(file))} AS {name} (STORAGE_VERSION 'v1.4.0'{mode})"


def can_have_log(file: Path) -> bool:
    """DuckDB takes a `?` for the start of a URL's query, and puts the log of `a?/b` outside the project, at `a.wal?/b`.

    No change may rest there. So such a file has no log, and `make_lasting` writes each change into the file itself.
    """
    return "?" not in str(file)


def log_path(file: Path, suffix: str = ".wal") -> Path:
    head, mark, tail = str(file).partition("?")
    return Path(f"{head}{suffix}{mark}{tail}")


def make_lasting(connection: duckdb.DuckDBPyConnection) -> None:
    """Follows a commit."""
    paths = connection.execute(f"SELECT path FROM system.main.duckdb_databases() WHERE database_name = '{STORAGE}'")
    if not all(can_have_log(Path(path)) for (path,) in paths.fetchall()):
        connection.execute(f"CHECKPOINT {STORAGE}")


def prepare(connection: duckdb.DuckDBPyConnection) -> int:
    """Lays out a file that is new, and clears away what a job left that died. Returns the file's format."""
    try:
        columns = connection.execute(f"FROM {PRIVATE}.entries LIMIT 0").description
    except duckdb.CatalogException:
        connection.execute(_SCHEMA)
        return 2
    drop_drafts(connection)
    return 2 if columns[-1][0] == "numbers" else 1


def drop_drafts(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute("".join(f"DROP TABLE IF EXISTS {draft};" for draft in DRAFTS))


def has_schema(connection: duckdb.DuckDBPyConnection, schema: str) -> bool:
    """Whether a schema exists. Some are created only when they are first needed."""
    found = f"FROM system.main.duckdb_schemas() WHERE database_name || '.' || schema_name = '{schema}'"
    return bool(connection.execute(found).fetchall())


def view_of(table_id: TableId) -> str:
    return f"{STORAGE}.{quote_name(table_id.bucket.id, table_id.name)}"


def numbered(number: int) -> str:
    """A negative number is that of a dry run, whose rows are in memory."""
    return f"{PRIVATE}.rows_{number}" if number >= 0 else f"memory.main.dry_run_{-number}"


def next_number(connection: duckdb.DuckDBPyConnection) -> int:
    """A number that was not used before, for a version, a change or a snapshot."""
    return int(connection.execute(f"SELECT nextval('{PRIVATE}.numbers')").fetchall()[0][0])
