"""What each pass of the optimiser does to a script, and what it leaves alone."""

from contextlib import closing
from dataclasses import replace

import duckdb
import pytest

from tablemill.api import Project
from tablemill.engine.optimiser import SHORTCUTS_VARIABLE, pruning
from tablemill.engine.optimiser.script import UNNESTING
from tablemill.engine.previews.previewer import Spot
from tablemill.model.browsing import View
from tablemill.model.languages import Language
from tablemill.model.mappings import ColumnType, InputMapping
from tablemill.model.task import Task
from tablemill.storage.instances import MEMORY_VARIABLE
from tests.catalog.steps import SQL_LANGUAGES, chain
from tests.engine.test_previews import script_of
from tests.engine.test_shortcuts import BIRD_ROWS, BIRDS, outcome
from tests.support import draft, rows, run, upload

AGAIN = "A statement failed in the optimised run, so the codes run again as written."
TWICE = "CREATE TABLE a AS SELECT * FROM birds; SELECT count(*) FROM a; CREATE TABLE result AS "
IDS = 'CREATE TABLE "result" AS SELECT "id" FROM "a" WHERE "id" > 3'
SUMS = ['CREATE TABLE "a" AS SELECT * FROM "birds"', 'CREATE TABLE "result" AS SELECT SUM("n") AS "n" FROM "a"']


@pytest.fixture
def birds(project):
    upload(project, BIRDS["birds"], BIRD_ROWS.format("bad"))
    return project


def document_of(project, codes, language=Language.DUCKDB):
    script = script_of(codes).replace('"', "`" if language is Language.BIGQUERY else '"')
    return draft(project, script, BIRDS, language=language)


def notes_of(job):
    return [line.text.removeprefix("Optimised: ") for line in job.log if line.text.startswith("Optimised: ")]


def optimised(project, document, monkeypatch):
    """The job with every pass, which has ended as it does with none."""
    plain = outcome(project, document, monkeypatch, "never", is_ordered=False)
    assert outcome(project, document, monkeypatch, "always", is_ordered=False) == plain
    return project.jobs.history(limit=1)[0]


@pytest.mark.parametrize("language", SQL_LANGUAGES)
def test_the_log_says_what_was_done(birds, monkeypatch, language):
    codes = [
        'CREATE TABLE "clean" AS SELECT *, UPPER("x") AS "m" FROM "birds" WHERE "id" > 1',
        'CREATE TABLE "a" AS SELECT * FROM "clean" WHERE "g" < 3',
        'SELECT MAX("m") FROM "a"',
        IDS,
    ]
    job = optimised(birds, document_of(birds, codes, language), monkeypatch)
    assert [code.rows for code in job.codes] == [4, 3, 1, 1]
    assert notes_of(job) == [
        "streamed clean into its only reader, without storing it",
        "stored 2 of 6 columns of a, as no code reads more",
        "packed a into a scratch file, as memory cannot hold it",
        "wrote result once, straight into Storage",
        "freed a, as no later code reads it",
    ]


@pytest.mark.parametrize("language", SQL_LANGUAGES)
@pytest.mark.parametrize(
    "query",
    [
        'SELECT *, CAST("t" AS INT) AS "m" FROM "birds"',
        'SELECT *, "id" * 4000000000000000000 * 4000000000000000000 * 1000 AS "m" FROM "birds"',
        'SELECT "id", "g", "m" FROM (SELECT *, CAST("t" AS INT) AS "m" FROM "birds") AS b',
    ],
)
def test_a_value_that_nothing_reads_still_fails_its_own_code(birds, monkeypatch, language, query):
    codes = [
        "SELECT 1",
        f'CREATE TABLE "a" AS {query}',
        'CREATE TABLE "b" AS SELECT * FROM "a"',
        IDS.replace('"a"', '"b"'),
    ]
    job = optimised(birds, document_of(birds, codes, language), monkeypatch)
    assert job.problem.place.index == 1
    assert (notes_of(job), AGAIN in [line.text for line in job.log]) == ([], True)


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE a AS SELECT id, g, n AS m, t::INT AS m FROM birds",
        "CREATE TABLE a (id, g, m) AS SELECT id, g, t::INT AS other FROM birds",
        "CREATE TABLE a AS SELECT id, g, COLUMNS('t')::INT FROM birds",
        "CREATE TABLE a AS SELECT id, g, unnest({'m': t::INT}) AS s FROM birds",
        "CREATE VIEW v AS SELECT id, g, t::INT AS m FROM birds; CREATE TABLE a AS FROM v",
        "CREATE VIEW v AS SELECT id, g, t::INT AS m FROM birds; ALTER VIEW v RENAME TO w; CREATE TABLE a AS FROM w",
        "CREATE TABLE k (id INT PRIMARY KEY, v INT); INSERT INTO k VALUES (1, 1);"
        "CREATE TABLE a AS SELECT b.id, g, v FROM birds b LEFT JOIN k ON t::INT = k.id",
    ],
)
def test_a_column_that_only_looks_like_a_copy_is_computed(birds, monkeypatch, script):
    assert "'bad'" in optimised(birds, document_of(birds, [script, IDS]), monkeypatch).problem.message


def test_an_input_is_converted_for_a_column_that_is_only_copied(birds, monkeypatch):
    typed = InputMapping(BIRDS["birds"], "birds", column_types=(ColumnType("n"), ColumnType("t", type="INTEGER")))
    monkeypatch.setenv(SHORTCUTS_VARIABLE, "always")
    job = birds.jobs.run(replace(document_of(birds, SUMS), inputs=(typed,)))
    assert (job.problem.place.index, '"bad"' in job.problem.message) == (0, True)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) AS n FROM (SELECT DISTINCT * FROM a)",
        "SELECT count(DISTINCT a) AS n FROM a",
        "SELECT b::TEXT AS n FROM (FROM a) b",
        "SELECT max(COLUMNS('^[gn]')) FROM a",
        "SELECT #2 FROM a",
        "SELECT y FROM a AS b(x, y)",
        "WITH b(x, y) AS (FROM a) SELECT y FROM b",
        "SELECT id FROM a NATURAL JOIN birds",
        "SELECT id FROM (FROM a EXCEPT FROM birds WHERE id = 1)",
        "SELECT id FROM (FROM a ORDER BY 4 DESC LIMIT 1)",
        "SELECT rowid AS n FROM a",
        "SELECT y FROM (SELECT * RENAME (n AS y) FROM a)",
        "SELECT id_1 FROM (FROM a JOIN a b ON a.g = b.n)",
        "SELECT count(*) AS n FROM (UNPIVOT a ON g, n)",
    ],
)
def test_a_reader_gets_the_columns_that_it_does_not_name(birds, monkeypatch, query):
    assert optimised(birds, document_of(birds, [TWICE + query]), monkeypatch).problem is None


@pytest.mark.parametrize("table", ["result", "birds"])
def test_the_row_ids_of_an_input_count_from_zero(birds, table):
    run(birds, f"CREATE OR REPLACE TABLE {table} AS SELECT rowid AS n FROM birds", BIRDS, {table: "out.c-farm.result"})
    assert rows(birds) == [(str(n),) for n in range(5)]


def test_a_column_that_was_wrongly_left_out_gives_no_wrong_answer(birds, monkeypatch):
    monkeypatch.setattr(pruning, "_names_in", lambda _: frozenset())
    monkeypatch.setenv(SHORTCUTS_VARIABLE, "always")
    job = run(birds, TWICE + "SELECT count(n) FROM a", BIRDS)
    assert (rows(birds), AGAIN in [line.text for line in job.log]) == ([("4",)], True)


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE a AS SELECT id, g, random() AS x FROM birds",
        "CREATE TABLE a AS SELECT id, g, now() AS x FROM birds",
        "CREATE TABLE a AS FROM birds; CREATE VIEW v AS FROM a",
        "CREATE TABLE a AS FROM birds; UPDATE a SET n = 1",
        "CREATE TABLE a AS FROM birds; BEGIN; DELETE FROM a; ROLLBACK",
        "CREATE TABLE a AS FROM birds; FROM query_table('a')",
        "CREATE TABLE a AS FROM birds ORDER BY g",
    ],
)
def test_a_table_in_doubt_is_stored_whole(birds, monkeypatch, script):
    notes = notes_of(optimised(birds, document_of(birds, [script, IDS]), monkeypatch))
    assert not [note for note in notes if note.startswith(("stored", "streamed"))]


@pytest.mark.parametrize(
    "script",
    [
        "CREATE TABLE a AS FROM birds; DELETE FROM birds",
        "SET VARIABLE v = 1; CREATE TABLE a AS FROM birds WHERE id > getvariable('v'); SET VARIABLE v = 4",
        "CREATE TABLE a AS SELECT *, md5(x) AS slow FROM birds",
    ],
)
def test_a_table_is_not_streamed_if_its_source_changes_or_it_is_slow_to_compute(birds, monkeypatch, script):
    notes = notes_of(optimised(birds, document_of(birds, [script, IDS]), monkeypatch))
    assert notes[0].startswith("stored")


@pytest.mark.parametrize("language", SQL_LANGUAGES)
def test_steps_run_as_one_query_and_each_counts_its_rows(birds, monkeypatch, language):
    steps = [
        ("compare_with_number", {"column": "id", "comparator": "greater", "comparison_value": "1"}),
        ("replace_null", {"column": "n", "replacement_value": "1"}),
        ("formula", {"formula": "[id] / [n]", "result_name": "share"}),
        ("add_columns", {"columns": "id,g", "result_name": "both"}),
    ]
    job = optimised(birds, chain(birds, *steps, source=BIRDS["birds"], language=language), monkeypatch)
    assert [code.rows for code in job.codes] == [4] * 4
    assert [note.split()[0] for note in notes_of(job)] == ["streamed"] * 3 + ["wrote"]


def test_a_large_job_is_optimised_and_keeps_its_order(project):
    run(project, "CREATE TABLE result AS SELECT range AS id, hash(range) AS h, 1 AS x, 2 AS y FROM range(800000)")
    script = """
        CREATE TABLE a AS FROM big WHERE id % 3 > 0;
        CREATE TABLE b AS SELECT *, id + 1 AS next FROM a WHERE id > 5;
        CREATE TABLE kept AS SELECT id FROM b;
        CREATE TABLE sorted AS SELECT id FROM big ORDER BY -id;
        CREATE TABLE few AS FROM big WHERE id < 9 AND md5(h::TEXT) > '';
        CREATE TABLE fewer AS FROM few WHERE id < 5;
        SELECT max(x) FROM fewer
    """
    job = run(project, script, {"big": "out.c-farm.result"}, {"kept": "out.c-a.kept", "sorted": "out.c-a.sorted"})
    done = ["stored", "streamed", "wrote", "freed", "wrote", "stored", "stored", "freed", "freed"]
    assert [note.split()[0] for note in notes_of(job)] == done
    for table, sign in ("kept", "<"), ("sorted", ">"):
        pairs = f'SELECT id, lag(id) OVER () AS before FROM "out.c-a".{table}'
        run(project, f"CREATE TABLE result AS SELECT bool_and(before {sign} id) FROM ({pairs})")
        assert rows(project) == [("true",)]


def test_a_table_far_larger_than_memory_is_packed_and_its_file_removed(tmp_path, monkeypatch):
    monkeypatch.setenv(MEMORY_VARIABLE, "150MB")
    columns = ", ".join(f"{at}::HUGEINT AS c{at}" for at in range(4))
    script = f"""
        CREATE TABLE a AS SELECT range AS id, {columns} FROM big;
        CREATE TABLE result AS SELECT sum(COLUMNS(*)) FROM a;
        SELECT max(id) / """
    with Project.create(tmp_path / "project") as project:
        run(project, "CREATE TABLE result AS FROM range(3000000)", outputs={"result": "in.c-a.big"})
        job = run(project, f"{script} 1 FROM a", {"big": "in.c-a.big"})
        assert notes_of(job)[0] == "packed a into a scratch file, as memory cannot hold it"
        assert rows(project) == [("4499998500000", "0", "3000000", "6000000", "9000000")]
        assert "Division by zero" in run(project, f"{script} 0 FROM a", {"big": "in.c-a.big"}).problem.message
        assert not list(project.database.spill_folder.glob("*packed*"))


def test_every_macro_that_unnests_is_known():
    macros = "SELECT upper(function_name) FROM duckdb_functions() WHERE function_type = 'macro' AND macro_definition"
    with duckdb.connect() as connection:
        assert {name for (name,) in connection.execute(f"{macros} ILIKE '%unnest%'").fetchall()} <= UNNESTING


@pytest.mark.parametrize("language", SQL_LANGUAGES)
def test_a_run_takes_over_what_the_preview_has_computed_from_the_same_rows(birds, language):
    document = document_of(birds, SUMS, language)
    with closing(birds.previewer()) as previewer:
        sheet = previewer.preview(document, Spot(1), Task()).sheet
        assert notes_of(birds.jobs.run(document)) == [f"took {name} over from the preview" for name in ("a", "result")]
        assert rows(birds) == sheet.rows(View(), range(1), Task()) == [("17",)]
        edited = document_of(birds, [SUMS[0], SUMS[1].replace("SUM", "MAX")], language)
        assert (notes_of(birds.jobs.run(edited)), rows(birds)) == (["took a over from the preview"], [("7",)])
        assert previewer.preview(document, Spot(1), Task()).statements_run == 0
        upload(birds, BIRDS["birds"], BIRD_ROWS.format("bad").replace(",7,", ",8,"))
        assert (notes_of(birds.jobs.run(document)), rows(birds)) == ([], [("18",)])
    assert birds.jobs.previewers == []


@pytest.mark.parametrize(
    ("language", "value"),
    [(Language.DUCKDB, "random()"), (Language.DUCKDB, "now()"), (Language.SNOWFLAKE, "$KBC_RUNID")],
)
def test_a_run_draws_chance_and_reads_the_clock_itself(birds, language, value):
    document = document_of(
        birds, [f'CREATE TABLE "a" AS SELECT {value} AS "id"', 'CREATE TABLE "result" AS SELECT * FROM "a"'], language
    )
    with closing(birds.previewer()) as previewer:
        shown = previewer.preview(document, Spot(1), Task()).sheet.rows(View(), range(1), Task())
        assert notes_of(birds.jobs.run(document)) == []
        assert rows(birds) != shown


def test_a_preview_during_the_run_leaves_the_run_its_tables(birds):
    document, other = document_of(birds, SUMS), document_of(birds, ["CREATE TABLE a AS SELECT 1 AS n"])
    with closing(birds.previewer()) as previewer:
        previewer.preview(document, Spot(0), Task())

        def preview_another(job):
            if len(job.codes) == 2:
                assert previewer.preview(other, Spot(0), Task()).sheet.row_count == 1

        job = birds.jobs.run(document, on_change=preview_another)
    assert (notes_of(job), rows(birds)) == (["took a over from the preview"], [("17",)])
    with birds.database.cursor() as cursor:
        assert not cursor.execute("FROM duckdb_databases() WHERE database_name LIKE '%staging%'").fetchall()


def test_the_row_ids_of_an_input_are_never_provisional_in_a_transaction(birds):
    query = "CREATE TABLE result AS SELECT rowid AS n FROM birds; COMMIT"
    run(birds, f"BEGIN; {query}", BIRDS)
    assert rows(birds) == [(str(n),) for n in range(5)]
    assert (
        "the code with the BEGIN" in run(birds, f"BEGIN;\n/* ===== CODE: Ids ===== */\n{query}", BIRDS).problem.message
    )
