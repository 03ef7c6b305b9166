"""Moves rows through `reading` and `writing` themselves, without Storage."""

import duckdb
import pytest

from tablemill.databases.reading import reading
from tablemill.databases.writing import TableWrite, writing
from tablemill.model.quoting import quote_name
from tablemill.model.task import Task
from tablemill.model.transfers import Destination, Source
from tests.support import connect

MARIADB = pytest.param("mariadb", marks=pytest.mark.slow)
SYSTEMS = ["sqlite", "duck", "postgresql", MARIADB]
_NAMES = {"postgresql": "pg", "mysql": "maria"}


def connected(project, database):
    name = _NAMES.get(database.url.partition(":")[0], "file")
    if name in [each.name for each in project.connections.listing().documents]:
        return project.connections.open(name, Task())
    return connect(project, database.url, name)


def local():
    cursor = duckdb.connect()
    cursor.execute("SET TimeZone = 'UTC'")
    return cursor


def read(project, database, table="", query="", **options):
    """Each column's type, and its values as text."""
    with (
        connected(project, database).connect(Task(), read_only=True) as session,
        reading(session, Source(table, query=query), project.database.scratch, Task(), **options) as rows,
        local() as cursor,
    ):
        cursor.register("stream", rows)
        cursor.execute("CREATE TABLE arrived AS FROM stream")
        types = {name: type for name, type, *_ in cursor.execute("DESCRIBE arrived").fetchall()}
        assert types == {column.name: column.type for column in rows.columns}
        values = {
            n: [v for (v,) in cursor.execute(f"SELECT {quote_name(n)}::VARCHAR FROM arrived").fetchall()] for n in types
        }
        return {name: (types[name], *values[name]) for name in types}


def write(project, database, query, table="t", task=None, **options):
    task = task or Task()
    with (
        connected(project, database).connect(task) as session,
        local() as cursor,
        writing(session, [TableWrite(cursor, query, Destination(table, **options))], task) as [written],
    ):
        return written
