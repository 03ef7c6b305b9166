"""Random scripts give the same tables and errors with every shortcut forced on as with none, and in a preview."""

from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tablemill.engine.previews.previewer import Spot
from tablemill.engine.shortcuts import SHORTCUTS_VARIABLE
from tablemill.model.browsing import View
from tablemill.model.languages import Language
from tablemill.model.names import TableId
from tablemill.model.task import Task
from tests.catalog.steps import SQL_LANGUAGES, chain
from tests.engine.test_previews import script_of
from tests.support import draft, rows, upload

IN, ALL_MADE = {"eggs": "in.c-farm.eggs"}, {"o*": "out.c-made.*"}
START = ['CREATE TABLE "oa" AS SELECT "n" FROM "eggs"', 'CREATE VIEW "ov" AS SELECT sum("n") AS "n" FROM "oa"']
# X is a table that is written, and Y one that is read.
SHARED = [
    'CREATE OR REPLACE TABLE X AS SELECT "n" + {{ step }} AS "n" FROM Y',
    'DROP TABLE IF EXISTS X; CREATE TABLE X AS SELECT "n" FROM "eggs"',
    'CREATE OR REPLACE VIEW "ov" AS SELECT count(*) AS "n" FROM X',
    'CREATE OR REPLACE VIEW "ow" AS SELECT "n" FROM Y WHERE "n" > 3',
    'INSERT INTO X ("n") SELECT max("n") FROM Y',
    'UPDATE X SET "n" = "n" * 2 WHERE "n" IN (SELECT "n" FROM Y)',
    'DELETE FROM X WHERE "n" < 4',
    'DROP TABLE IF EXISTS "ob"; ALTER TABLE X RENAME TO "ob"',
    'CREATE OR REPLACE TABLE X AS SELECT CAST("hen" AS INT) AS "n" FROM "eggs"',
    "BEGIN TRANSACTION; DELETE FROM X WHERE TRUE; ROLLBACK",
    "TRUNCATE TABLE X",
]
TEMPLATES = {
    Language.DUCKDB: [
        *SHARED,
        "CREATE OR REPLACE MACRO top() AS (SELECT max(n) FROM X); CREATE OR REPLACE VIEW ow AS SELECT top() AS n",
        "SET VARIABLE v = (SELECT min(n) FROM Y); UPDATE X SET n = getvariable('v')",
        "CREATE OR REPLACE VIEW ow AS FROM query_table('oa')",
        "DROP VIEW IF EXISTS ow; ALTER VIEW ov RENAME TO ow",
        "CREATE OR REPLACE TABLE X AS SELECT rowid AS n FROM eggs",
        'CREATE OR REPLACE TABLE X AS SELECT n FROM "in.c-farm".eggs',
        "MERGE INTO X t USING Y s ON t.n = s.n WHEN MATCHED THEN DELETE",
    ],
    Language.SNOWFLAKE: [
        *SHARED,
        'SET v = (SELECT MIN("n") FROM Y); UPDATE X SET "n" = $v',
        """CREATE OR REPLACE FUNCTION top() RETURNS INT AS 'SELECT MAX("n") FROM Y'; UPDATE X SET "n" = top()""",
        'ALTER TABLE "oa" SWAP WITH X',
    ],
    Language.BIGQUERY: [*SHARED, "IF (SELECT COUNT(*) FROM Y) > 2 THEN DELETE X WHERE n > 4; END IF"],
}
LAST = [
    'DROP TABLE IF EXISTS "oa"; CREATE TABLE "oa" AS SELECT "n" FROM "eggs"',
    'CREATE TABLE "oz" AS SELECT "n" FROM Y',
    'CREATE TABLE "oz" AS SELECT CAST("hen" AS INT) AS "n" FROM "eggs"',
]
STEPS = [
    ("change_type", {"column": "hen", "type": "integer"}),
    ("change_type", {"column": "n", "type": "decimal"}),
    ("contains_keyword", {"column": "kind", "keyword": "e"}),
    ("compare_with_number", {"column": "n", "comparator": "greater", "comparison_value": "2"}),
    ("formula", {"formula": "6 / ([n] - 2)", "result_name": "share"}),
    ("remove_columns", {"columns": "hen"}),
    ("remove_columns", {"columns": "share"}),
    ("replace_null", {"column": "n", "replacement_value": "1"}),
    ("remove_duplicates", {}),
]


@st.composite
def codes(draw, language):
    chosen = [*START, *draw(st.lists(st.sampled_from(TEMPLATES[language]), max_size=4)), draw(st.sampled_from(LAST))]
    written, read = st.sampled_from(["oa", "oa", "ob", "eggs"]), st.sampled_from(["oa", "ov", "ov", "eggs"])
    filled = [with_table(with_table(code, "X", draw(written)), "Y", draw(read)) for code in chosen]
    return [code.replace('"', "`") if language is Language.BIGQUERY else code for code in filled]


def with_table(code, letter, table):
    return " ".join(f'"{table}"{word[1:]}' if word.rstrip(");'") == letter else word for word in code.split(" "))


def gist(problem):
    """Without the names that DuckDB suggests, which it takes from every open staging."""
    return problem and (problem.place, problem.message.partition("\nDid you mean")[0])


def outcome(project, document, monkeypatch, shortcuts):
    monkeypatch.setenv(SHORTCUTS_VARIABLE, shortcuts)
    job = project.jobs.run(document)
    tables = {
        each.table_id: (project.storage.table(TableId.parse(each.table_id)).columns, rows(project, each.table_id))
        for each in job.written
    }
    return job.problem, [code.status for code in job.codes], tables


@pytest.mark.parametrize("language", TEMPLATES)
@settings(max_examples=25, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_scripts_end_the_same_with_and_without_shortcuts(farm, monkeypatch, language, data):
    with closing(farm.previewer()) as warm:
        for script in data.draw(st.lists(codes(language), min_size=2, max_size=2)):
            document = draft(farm, script_of(script), IN, ALL_MADE, language=language, variables={"step": "1"})
            problem, _, tables = plain = outcome(farm, document, monkeypatch, "never")
            assert outcome(farm, document, monkeypatch, "always") == plain
            preview = warm.preview(document, Spot(len(script) - 1), Task())
            assert gist(preview.problem) == gist(problem if problem and problem.place else None)
            if not problem:
                shown = preview.sheet.rows(View(), range(preview.sheet.row_count), Task())
                assert shown == tables[f"out.c-made.{preview.sheet.name[1:]}"][1]


@pytest.mark.parametrize("language", SQL_LANGUAGES)
@settings(max_examples=15, suppress_health_check=list(HealthCheck))
@given(steps=st.lists(st.sampled_from(STEPS), min_size=2, max_size=5))
def test_steps_end_the_same_with_and_without_shortcuts(project, monkeypatch, language, steps):
    assert_steps_end_the_same(project, monkeypatch, steps, language)


@pytest.mark.parametrize("language", SQL_LANGUAGES)
@pytest.mark.parametrize("later", [[2], [5], [7], [7, 3, 2], [8, 5]])
def test_a_bad_value_fails_its_own_step_whatever_follows(project, monkeypatch, language, later):
    problem = assert_steps_end_the_same(project, monkeypatch, [STEPS[0], *(STEPS[at] for at in later)], language)
    assert (problem.place.index, "two" in problem.message) == (0, True)


def assert_steps_end_the_same(project, monkeypatch, steps, language):
    upload(project, IN["eggs"], "hen,n,kind\n1,3,red\ntwo,2,brown\n3,,speckled\n")
    document = chain(project, *steps, language=language)
    problem, statuses, tables = outcome(project, document, monkeypatch, "never")
    quick = outcome(project, document, monkeypatch, "always")
    assert quick[:2] == (problem, statuses)
    assert [(c, sorted(r, key=str)) for c, r in quick[2].values()] == [
        (c, sorted(r, key=str)) for c, r in tables.values()
    ]
    return problem
