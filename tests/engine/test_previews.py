from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tablemill.engine.previews.previewer import Spot
from tablemill.model.browsing import View
from tablemill.model.errors import NotFound
from tablemill.model.languages import Language
from tablemill.model.mappings import ColumnType, OutputMapping
from tablemill.model.task import Task
from tests.support import RESULT, draft, table_ids, upload

IN = {"eggs": "in.c-farm.eggs"}


def script_of(codes):
    return "\n".join(f"/* = CODE: c{at} = */\n{code}" for at, code in enumerate(codes))


def seen(preview):
    if preview.problem:
        return preview.problem.place
    return preview.sheet and sorted(preview.sheet.rows(View(), range(999), Task()), key=str)


@pytest.fixture
def previewer(farm):
    with closing(farm.previewer()) as previewer:
        yield previewer


def test_only_the_affected_codes_run_again(farm, previewer):
    def statements_run(*codes, at=-1):
        document = draft(farm, script_of(codes), IN)
        return previewer.preview(document, Spot(at % len(codes)), Task()).statements_run

    a, b, c = "CREATE TABLE a AS FROM eggs", "CREATE TABLE b AS SELECT 1 AS m", "CREATE TABLE c AS FROM a, b"
    assert statements_run(a, b, c) == 3
    assert statements_run(a, b, c, at=0) == statements_run(a, b, c) == statements_run(b, a, c) == 0
    assert statements_run(a, b, f"{c} LIMIT 1") == 1
    assert statements_run(f"{a} LIMIT 2", b, c) == 2
    upload(farm, IN["eggs"], "hen,n\nz,1\n")
    assert statements_run(f"{a} LIMIT 2", b, c) == 2
    assert statements_run(a, b.replace("1", "random()"), c) == 3
    assert statements_run(a, b.replace("1", "random()"), c) == 2
    assert table_ids(farm) == [IN["eggs"]]


CODE = """CREATE TABLE result AS
WITH big AS (SELECT hen, n FROM eggs WHERE n > 3), sums AS (SELECT sum(n) AS n FROM big)
SELECT n + (SELECT min(n) FROM big) FROM sums;
DELETE FROM result"""


@pytest.mark.parametrize(
    ("before", "selected", "title", "expected"),
    [
        ("WHERE n", "", "CTE big", [("a", "4"), ("b", "5")]),
        ("sums AS", "", "CTE sums", [("9",)]),
        ("SELECT min", "SELECT min(n) FROM big", "Selection", [("4",)]),
        ("eggs", "eggs", "eggs", [("a", "3"), ("a", "4"), ("b", "5")]),
        ("CREATE", "CREATE TABLE result", "result", [("13",)]),
        ("CREATE", "", "result", []),
    ],
)
def test_what_the_cursor_stands_for(farm, previewer, before, selected, title, expected):
    start = CODE.index(before)
    preview = previewer.preview(draft(farm, CODE, IN), Spot(0, (start, start + len(selected))), Task())
    assert (preview.sheet.name, seen(preview)) == (title, expected)


def test_an_old_result_is_never_mixed_with_a_new_one(farm, previewer):
    old = previewer.preview(draft(farm, "SELECT 1"), Spot(0), Task())
    previewer.preview(draft(farm, "SELECT 2"), Spot(0), Task())
    with pytest.raises(NotFound, match="replaced"):
        seen(old)


SHARED = [
    'CREATE OR REPLACE TABLE "a" AS SELECT "n" FROM "eggs"',
    'CREATE OR REPLACE TABLE "b" AS SELECT sum("n") AS "n" FROM "a"',
    'CREATE TABLE "a" ("n" INT)',
    'INSERT INTO "a" SELECT "n" + 1 FROM "b"',
    'UPDATE "a" SET "n" = "n" * 2 WHERE TRUE',
    'DELETE FROM "eggs" WHERE "n" < 4',
    'UPDATE "eggs" SET "n" = 7 WHERE TRUE; SELECT * FROM "missing"',
    'DROP TABLE IF EXISTS "b"',
    'ALTER TABLE "a" RENAME TO "b"',
    'CREATE OR REPLACE VIEW "v" AS SELECT "n" FROM "a"',
    'CREATE OR REPLACE TABLE "b" AS SELECT "n" FROM "v"',
    'CREATE OR REPLACE TEMPORARY TABLE "a" AS SELECT 9 AS "n"',
    'SELECT * FROM "v"',
    'SELECT * FROM "b"',
    "BEGIN TRANSACTION",
    "ROLLBACK",
]
CODES = {
    Language.DUCKDB: [
        *SHARED,
        "CREATE OR REPLACE MACRO top() AS (SELECT max(n) FROM a)",
        "CREATE OR REPLACE TABLE b AS SELECT top() AS n",
        "SET VARIABLE x = (SELECT min(n) FROM a)",
        "UPDATE a SET n = getvariable('x')",
        "CREATE OR REPLACE TABLE b AS FROM query_table('a')",
        'CREATE OR REPLACE TABLE a AS SELECT n FROM "in.c-farm".eggs',
    ],
    Language.SNOWFLAKE: [
        *SHARED,
        'SET x = (SELECT MIN("n") FROM "a")',
        'UPDATE "a" SET "n" = $x',
        'ALTER TABLE "a" SWAP WITH "b"',
    ],
    Language.BIGQUERY: [
        *(code.replace('"', "`") for code in SHARED),
        "IF (SELECT COUNT(*) FROM a) > 2 THEN DELETE a WHERE n > 4; END IF",
        "INSERT a (n) SELECT n FROM in_c_farm.eggs",
    ],
}


@pytest.mark.parametrize("language", CODES)
@settings(max_examples=10, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_a_warm_preview_equals_a_clean_one(farm, language, data):
    codes = CODES[language][:2]
    with closing(farm.previewer()) as warm:
        for edit in data.draw(st.lists(st.sampled_from("++++-↕↕i"), min_size=5, max_size=9)):
            if edit == "i":
                upload(farm, IN["eggs"], f"hen,n\nz,{data.draw(st.integers(1, 9))}\ny,5\n")
            elif edit == "+" or len(codes) < 2:
                codes.insert(data.draw(st.integers(1, len(codes))), data.draw(st.sampled_from(CODES[language])))
            else:
                taken = codes.pop(data.draw(st.integers(0, len(codes) - 1)))
                codes[(at := data.draw(st.integers(0, len(codes)))) : at] = [taken] * (edit == "↕")
            document = draft(farm, script_of(codes), IN, language=language)
            spot = Spot(len(codes) - 1 - data.draw(st.integers(0, len(codes) - 1)))
            with closing(farm.previewer()) as clean:
                assert seen(warm.preview(document, spot, Task())) == seen(clean.preview(document, spot, Task()))


@pytest.mark.parametrize(
    ("script", "options", "said"),
    [
        ("CREATE TABLE result AS SELECT (1, 2) AS v", {}, "cannot hold a row of values"),
        ("CREATE TABLE result AS SELECT [(1, 2)] AS v", {}, "Give its fields names"),
        ("CREATE TABLE result AS FROM eggs", {"primary_key": ("hen",)}, "same primary key"),
        ("CREATE TABLE result AS FROM eggs", {"column_types": (ColumnType("hen", type="DATE"),)}, "not DATE"),
        ("CREATE TABLE result AS FROM eggs", {"destination": "nowhere"}, "not a table id"),
        ("CREATE TABLE other AS FROM eggs", {}, "no code created that"),
        ("BEGIN; CREATE TABLE result AS FROM eggs", {}, "inside a transaction"),
        ("outputs['result'] = inputs['eggs']", {"primary_key": ("hen",)}, "same primary key"),
        ("outputs['other'] = inputs['eggs']", {}, "did not write that"),
    ],
)
def test_a_preview_shows_its_table_and_refuses_what_the_run_would(farm, script, options, said):
    language = Language.PYTHON if script.startswith("outputs") else Language.DUCKDB
    output = OutputMapping(**{"source": "result", "destination": RESULT} | options)
    document = replace(draft(farm, script, {"eggs": "in.c-farm.eggs"}, language=language), outputs=(output,))
    farm.scripts.trust.add(document, [])
    with closing(farm.previewer() if language.is_sql else farm.scripts.previewer()) as previewer:
        preview = previewer.preview(document, Spot(0), Task())
    assert preview.sheet.row_count
    with closing(farm.changes.preview(document)) as report:
        assert all(said in each.problem.message for each in (preview, report, farm.jobs.run(document)))


def test_a_table_that_a_later_code_changes_is_not_refused_yet(farm):
    codes = ["CREATE TABLE result AS FROM eggs", "DELETE FROM result WHERE n = 4", "SELECT 1"]
    script = "\n".join(f"/* ===== CODE: {n} ===== */\n{code};" for n, code in enumerate(codes))
    keyed = (OutputMapping("result", RESULT, primary_key=("hen",)),)
    document = replace(draft(farm, script, {"eggs": "in.c-farm.eggs"}), outputs=keyed)
    with closing(farm.previewer()) as previewer:
        assert [previewer.preview(document, Spot(at), Task()).problem for at in (0, 1)] == [None, None]
