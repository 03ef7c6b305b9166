"""A project with a connection to each kind of database, and short ways to run a script there."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import duckdb
import pytest

from tablemill.model.server_runs import moved
from tests import support
from tests.servers import ServerDatabase

SOURCE = "in.c-farm.eggs"
EVERYWHERE = ["postgresql", "sqlite", *(pytest.param(kind, marks=pytest.mark.slow) for kind in ("duckdb", "mariadb"))]
SERVERS = ["postgresql", pytest.param("mariadb", marks=pytest.mark.slow)]


class Place:
    """`sql` runs a statement past Tablemill. `home` is the account's own schema."""

    def __init__(self, project, kind, database):
        self.project, self.kind, self.sql = project, kind, database.sql
        self.connection = support.connect(project, database.url, "maria" if kind == "mariadb" else "pg").connection
        self.home = {"postgresql": "public", "mariadb": database.url.rpartition("/")[2]}.get(kind, "main")

    def draft(self, script, outputs=None, reads=(), writes=(), **settings):
        document = support.draft(self.project, script, {"eggs": SOURCE}, outputs, **settings)
        return moved(replace(document, server_inputs=tuple(reads), server_outputs=tuple(writes)), self.connection)

    def run(self, script, task=None, values=None, **settings):
        return self.project.jobs.run(self.draft(script, **settings), task, values=values)

    def result(self, script, **settings):
        job = self.run(script, **settings)
        assert job.problem is None, str(job.problem)
        return sorted(support.rows(self.project), key=str)

    def write(self, script, *writes, **settings):
        """Returns the problem, if there is one."""
        problem = self.run(script, outputs={}, writes=writes, **settings).problem
        return problem and str(problem)

    def rows(self, table):
        return sorted(self.sql(f"SELECT * FROM {table}"), key=str)

    def tables(self):
        """All that Tablemill can have made, with the scratch schemas."""
        if self.kind == "sqlite":
            return sorted(
                name for (name,) in self.sql("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
            )
        tables = self.sql(f"SELECT table_name FROM information_schema.tables WHERE table_schema = '{self.home}'")
        return sorted([name for (name,) in tables] + self.scratch_schemas())

    def scratch_schemas(self):
        query = "SELECT schema_name FROM information_schema.schemata WHERE schema_name LIKE 'tablemill%'"
        return [name for (name,) in self.sql(query)]


def place_of(request, project, kind):
    support.upload(project, SOURCE, "hen,n\na,3\nb,5\na,4\n")
    if kind in ("postgresql", "mariadb"):
        return Place(project, kind, request.getfixturevalue(kind))
    path = str(project.path.parent / "shop.db")
    connect = (
        (lambda: sqlite3.connect(path, isolation_level=None)) if kind == "sqlite" else lambda: duckdb.connect(path)
    )
    with closing(connect()) as connection:
        connection.execute("CREATE TABLE begun (a int)")
        connection.execute("DROP TABLE begun")
    return Place(project, kind, ServerDatabase(f"{kind}:///{path}", connect))
