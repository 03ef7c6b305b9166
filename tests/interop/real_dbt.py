"""Real dbt, for the slow tests."""

import subprocess

import duckdb

from tablemill.model.names import TableId
from tests.programs import plain_environment, python_environment


def dbt(folder, *arguments):
    command = [python_environment("dbt-core<1.12", "dbt-duckdb") / "dbt", *arguments, "--no-version-check"]
    settings = plain_environment() | {"DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DO_NOT_TRACK": "1"}
    done = subprocess.run(command, cwd=folder, env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def assert_same_tables(project, database, tables):
    """Compares names, types and rows. `tables` has the schema and name in dbt's database of each table of Storage."""
    with duckdb.connect(database, read_only=True) as connection:
        for table_id, (schema, name) in tables.items():
            ours, theirs = project.storage.table(TableId.parse(table_id)), connection.sql(f'FROM "{schema}"."{name}"')
            types = [(name.lower(), str(type)) for name, type in zip(theirs.columns, theirs.types, strict=True)]
            assert [(column.name.lower(), column.type) for column in ours.columns] == types, table_id
            assert _sorted(project.read(table_id).rows()) == _sorted(theirs.fetchall()), table_id


def _sorted(rows):
    return sorted([f"{cell:.9g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows)
