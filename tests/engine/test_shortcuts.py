"""Random scripts give the same tables and errors with every shortcut forced on as with none, and in a preview.

`MORE_EXAMPLES=20 pytest tests/engine/test_shortcuts.py` tries twenty times as many.
"""

import os
import re
from collections import Counter
from contextlib import closing
from dataclasses import replace
from functools import partial
from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tablemill.engine.optimiser import SHORTCUTS_VARIABLE
from tablemill.engine.previews.previewer import Spot
from tablemill.model.browsing import View
from tablemill.model.languages import Language
from tablemill.model.mappings import OutputMapping
from tablemill.model.names import TableId
from tablemill.model.task import Task
from tests.catalog.steps import SQL_LANGUAGES, chain
from tests.engine.test_previews import script_of
from tests.support import draft, rows, upload

MORE = int(os.environ.get("MORE_EXAMPLES", "1"))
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

# In a pipeline every table has the columns id, g, t, n and x. X is a new table, and Y and Z are earlier ones.
BIRDS = {"birds": "in.c-farm.birds"}
BIRD_ROWS = "id,g,t,n,x\n1,1,010,3,a\n2,2,20,2,b\n3,1,{},,c\n4,2,40,7,d\n5,3,50,5,e\n"
QUERIES = [
    "SELECT * FROM Y",
    'SELECT * FROM Y WHERE "id" <> 3',
    'SELECT * FROM Y WHERE "n" > {{ least }}',
    'SELECT * REPLACE ("n" + {{ least }} AS "n") FROM Y',
    'SELECT * REPLACE (CAST("t" AS INT) AS "n") FROM Y',
    'SELECT * REPLACE (6 / ("id" - 2) AS "n") FROM Y',
    'SELECT * REPLACE ("id" * 3000000000000000000 * "g" AS "n") FROM Y',
    'SELECT "id", "g", "t", "n", UPPER("x") AS "x" FROM Y',
    'SELECT "id", "n" AS "g", "t", "g" AS "n", "x" FROM Y WHERE "g" < 3',
    'SELECT * FROM (SELECT "id", "g", "t", CAST("t" AS INT) AS "n", "x" FROM Y) AS a',
    'SELECT a.* FROM Y AS a JOIN Z AS b ON a."id" = b."g"',
    'SELECT "id", a."g", b."t", b."n", a."x" FROM Y AS a LEFT JOIN Z AS b USING ("id")',
    'SELECT * FROM Y WHERE "id" IN (SELECT "n" FROM Z)',
    'WITH a AS (SELECT * FROM Y) SELECT "id", "g", "t", "n", \'w\' AS "x" FROM a',
    'SELECT * FROM Y UNION ALL SELECT * FROM Z WHERE "g" = 3',
    "SELECT DISTINCT * FROM Y",
    'SELECT * FROM Y ORDER BY "id" DESC, "g", "t", "n", "x" LIMIT 3',
    'SELECT "g" AS "id", "g", MAX("t") AS "t", COUNT(*) AS "n", MIN("x") AS "x" FROM Y GROUP BY 1, 2',
    "SELECT * FROM Y WHERE CURRENT_DATE > DATE '2020-01-01'",
]
OTHERS = [
    "CREATE VIEW X AS SELECT * FROM Y",
    'CREATE TEMPORARY TABLE X AS SELECT * FROM Y WHERE "id" > 1',
    'CREATE TABLE X AS SELECT * FROM Y; UPDATE Y SET "n" = 9 WHERE "id" = 1',
    'CREATE TABLE X AS SELECT * FROM Y; INSERT INTO X ("id") SELECT MAX("n") FROM Z',
    'CREATE TABLE X AS SELECT * FROM Y; SELECT "x" FROM X WHERE "id" > 2',
    'CREATE TABLE "k" AS SELECT * FROM Y; CREATE TABLE X AS SELECT * FROM "k"; DROP TABLE "k"',
]
ENDINGS = [
    'SELECT "id" FROM Y WHERE "id" > 3',
    'SELECT COUNT(*) AS "n" FROM Y',
    'SELECT "g", SUM("n") AS "n" FROM Y GROUP BY 1',
    'SELECT a."x" FROM Y AS a JOIN Z AS b USING ("id")',
    'SELECT "id", "n" FROM Y',
    "SELECT * FROM Y",
]
PASSES = {"stored", "streamed", "packed", "freed", "wrote", "took"}  # the first word of what each says in the log
HAS_NO_ORDER = re.compile(r"JOIN|GROUP|DISTINCT| IN ")


def pipeline(random, language):
    tables, script = ["birds"], []
    makings = [*(f"CREATE TABLE X AS {query}" for query in QUERIES), *OTHERS]
    endings = [f"CREATE OR REPLACE TABLE X AS {query}" for query in ENDINGS]
    named = [(f"t{at}", random.choice(makings)) for at in range(random.randint(2, 5))]
    named += [(f"o{at}", random.choice(endings)) for at in range(random.randint(1, 2))]
    for name, code in named:
        first, second = random.choice([tables[-1], tables[-1], random.choice(tables)]), random.choice(tables)
        script.append(with_table(with_table(with_table(code, "X", name), "Y", first), "Z", second))
        tables += [name] if name[0] == "t" else []
    return [code.replace('"', "`") if language is Language.BIGQUERY else code for code in script]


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


def outcome(project, document, monkeypatch, shortcuts, notes=None, is_ordered=True):
    """`notes` counts the passes that took part."""
    monkeypatch.setenv(SHORTCUTS_VARIABLE, shortcuts)
    job = project.jobs.run(document)
    tables = {
        each.table_id: (project.storage.table(TableId.parse(each.table_id)).columns, rows(project, each.table_id))
        for each in job.written
    }
    for _, table_rows in () if is_ordered else tables.values():
        table_rows.sort(key=str)
    log = [line.text for line in job.log]
    assert job.problem or not any("as written" in line for line in log)  # or a pass foresaw too little
    if notes is not None and not job.problem:
        notes.update(line.split()[1] for line in log if line.startswith("Optimised: "))
    return job.problem, [(code.status, code.table, code.rows) for code in job.codes], tables


@pytest.mark.parametrize("language", SQL_LANGUAGES)
def test_pipelines_end_the_same_with_and_without_every_pass(project, monkeypatch, language):
    notes, failures = Counter(), []
    for random in (Random(f"{language} {seed}") for seed in range(16 * MORE)):
        upload(project, BIRDS["birds"], BIRD_ROWS.format(random.choice(["30", "bad"])))
        script, previewed = pipeline(random, language), {"least": random.choice("23")}
        document = draft(project, script_of(script), BIRDS, ALL_MADE, language=language, variables={"least": "2"})
        always = (OutputMapping("t0", "out.c-always.t0", write_always=True),) * (random.random() < 0.2)
        document = replace(document, outputs=document.outputs + always)
        run = partial(outcome, project, document, monkeypatch, is_ordered=not HAS_NO_ORDER.search(" ".join(script)))
        plain = run("never")
        failures.append(plain[0])
        assert run("always", notes) == plain, script
        with closing(project.previewer()) as warm:
            warm.preview(replace(document, variables=previewed), Spot(random.randrange(len(script))), Task())
            assert run("always", notes) == plain, script
    assert set(notes) == PASSES
    assert any(failures) and not all(failures)


@pytest.mark.parametrize("language", TEMPLATES)
@settings(max_examples=15 * MORE, suppress_health_check=list(HealthCheck))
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
@settings(max_examples=15 * MORE, suppress_health_check=list(HealthCheck))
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
    is_ordered = ("remove_duplicates", {}) not in steps
    plain = outcome(project, document, monkeypatch, "never", is_ordered=is_ordered)
    assert outcome(project, document, monkeypatch, "always", is_ordered=is_ordered) == plain
    return plain[0]
