"""A large job writes its outputs as drafts, and must end as a small job does."""

import subprocess
import sys
from dataclasses import replace

import pytest

from tablemill.api import Project
from tablemill.api.operations.storage import Undo
from tablemill.engine.optimiser import SHORTCUTS_VARIABLE
from tablemill.model.checks import Check
from tablemill.model.mappings import ColumnType, DeleteFilter, DeleteRule, OtherTable, OutputMapping
from tablemill.model.names import TableId
from tablemill.model.task import Task
from tests.support import ENDLESS, RESULT, create, draft, rows, table_ids

IN = {"eggs": "in.c-farm.eggs"}
COPY = "CREATE TABLE result AS FROM eggs"
SIX_COPIES = f"{COPY};" + "".join(f"CREATE TABLE r{at} AS FROM result WHERE n > {at};" for at in range(1, 6))
ITS_OWN_HENS = DeleteRule(where_filters=(DeleteFilter("hen", values_from_workspace=OtherTable("result")),))
DIE_BEFORE_PUBLISHING = """
import os, sys
from tablemill.api import Project
from tablemill.engine import job
os.environ["TABLEMILL_SHORTCUTS"], job.changing = "always", lambda *_: os._exit(9)
Project(sys.argv[1]).run("t")
"""


def output(source="result", destination=RESULT, **options):
    return OutputMapping(source, destination, **options)


def has_draft(project):
    with project.database.reading(Task()) as cursor:
        return bool(cursor.execute("FROM duckdb_tables() WHERE table_name LIKE 'draft%'").fetchall())


def outcome(project, document):
    """Of two runs, which are then undone."""
    jobs = [project.jobs.run(document) for _ in range(2)]
    told = [(job.problem, [(code.status, code.table, code.rows) for code in job.codes]) for job in jobs]
    tables = [(id, project.storage.table(TableId.parse(id)).columns, rows(project, id)) for id in table_ids(project)]
    for _ in filter(None, (job.written for job in jobs)):
        project.apply(Undo())
    return told, tables, has_draft(project)


@pytest.mark.parametrize(
    ("script", "outputs"),
    [
        (COPY, [output()]),
        (COPY, [output("res*", "out.c-t.*")]),
        (COPY, [output(), output(destination="out.c-t.again")]),
        (COPY, [output(incremental=True, primary_key=("hen",))]),
        (COPY, [output(incremental=True, delete_where=(ITS_OWN_HENS,))]),
        (COPY, [output(column_types=(ColumnType("n", "m", "VARCHAR"),))]),
        (COPY, [output(checks=(Check("unique", ("hen",)),))]),
        (COPY, [output(checks=(Check("row_count", max=1),))]),
        (f"CREATE TABLE log AS SELECT 1; {COPY}", [output("log", "out.c-t.log", write_always=True), output("absent")]),
        (f"{COPY}; CREATE OR REPLACE TABLE result AS FROM result WHERE n > 3", [output()]),
        (f"{COPY}; {COPY}", [output()]),
        (SIX_COPIES, [output("r*", "out.c-t.*")]),
        (f"{SIX_COPIES} SELECT hen::INT FROM r5", [output("r*", "out.c-t.*")]),
        (f"BEGIN; {COPY}", [output()]),
        (f"{COPY} WITH NO DATA", [output()]),
        ('CREATE TEMP TABLE "Result" AS SELECT n, n, NULL AS "as" FROM eggs ORDER BY 1 DESC -- last', [output()]),
        ("CREATE TABLE result AS PIVOT eggs ON hen USING sum(n)", [output()]),
        ("CREATE TABLE result AS PIVOT_WIDER (SELECT hen FROM eggs) ON hen USING count(*)", [output()]),
        ("CREATE TABLE result (a, b) AS FROM eggs WITH DATA", [output()]),
        (
            f"{COPY} LIMIT 1; CREATE VIEW v AS SELECT count(*) AS n FROM result; DROP TABLE result; {COPY}",
            [output(), output("v", "out.c-t.v")],
        ),
        ("CREATE TABLE result AS FROM eggs WHERE _timestamp < now()", [output()]),
        ("CREATE TYPE k AS ENUM ('x'); CREATE TABLE result AS SELECT 'x'::k AS k FROM eggs", [output()]),
        ("CREATE SEQUENCE s; CREATE MACRO id() AS nextval('s'); CREATE TABLE result AS SELECT id()", [output()]),
        ("SELECT 'é';\nCREATE TABLE result AS\nSELECT 'é', hen::INT FROM eggs", [output()]),
        ("SELECT 1;\nCREATE TABLE result AS SELECT error(hen) FROM eggs", [output()]),
        ("CREATE TABLE result AS SELECT nothing FROM eggs", [output()]),
        ("CREATE TABLE result AS WITH x AS (DELETE FROM storage._tablemill.entries RETURNING 1) FROM x", [output()]),
        (f"CREATE TABLE result AS {ENDLESS}", [output()]),
    ],
)
def test_a_draft_changes_nothing_but_the_speed(farm, monkeypatch, script, outputs):
    document = replace(draft(farm, script, IN, query_timeout=0.2 if ENDLESS in script else 60), outputs=tuple(outputs))
    small = outcome(farm, document)
    monkeypatch.setenv(SHORTCUTS_VARIABLE, "always")
    assert outcome(farm, document) == small


def test_the_draft_of_a_job_that_died_is_cleared_away(farm):
    create(farm, COPY, IN)
    farm.close()
    assert subprocess.call([sys.executable, "-c", DIE_BEFORE_PUBLISHING, farm.path]) == 9
    assert b"draft" in (farm.path / "storage.duckdb.wal").read_bytes()
    with Project(farm.path) as project:
        assert (has_draft(project), table_ids(project)) == (False, [IN["eggs"]])
