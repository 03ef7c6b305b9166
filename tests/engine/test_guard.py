import re
from dataclasses import replace

import duckdb
import pytest

from tablemill.dialects.syntax.statements import split_statements
from tablemill.engine.staging.guard import refuse_unsafe
from tablemill.model.checks import Check
from tablemill.model.errors import SqlError
from tablemill.model.languages import Language
from tablemill.model.mappings import OutputMapping
from tablemill.sql.plan.statements import Volatility, plan_code
from tablemill.storage.layout import numbered
from tests.support import EGGS, RESULT, draft, result_of, rows, run, table_ids

CHANGES_TO_STORAGE = [
    'DELETE FROM "in.c-farm".eggs',
    'DROP VIEW "in.c-farm".eggs',
    'CREATE TABLE "out.c-new".t (n INT)',
    'DROP SCHEMA storage."in.c-farm" CASCADE',
    "DELETE FROM storage._tablemill.changes",
    "WITH d AS (DELETE FROM storage._tablemill.changes RETURNING *) FROM d",
    "BEGIN; COMMIT; DELETE FROM storage._tablemill.changes",
    "BEGIN; DELETE FROM storage._tablemill.changes; COMMIT",
    "CREATE TABLE storage.main.t (n INT)",
    "BEGIN; COMMIT; CREATE TABLE storage.main.t (n INT)",
    "BEGIN; CREATE TABLE storage.main.t (n INT); COMMIT",
    "ALTER DATABASE storage SET ALIAS TO other",
]
OTHER_REFUSALS = [
    ("COPY (SELECT 1) TO '{file}'", "cannot read or write files"),
    ("WITH c AS (COPY (SELECT 1) TO '{file}') SELECT 1", "cannot read or write files"),
    ("WITH c AS MATERIALIZED (/**/ copy eggs TO '{storage}' (FORMAT csv)) SELECT 1", "cannot read or write files"),
    ("FROM read_csv('{upload}')", "cannot read or write files"),
    ("FROM '{upload}'", "cannot read or write files"),
    ("FROM json_execute_serialized_sql(json_serialize_sql('SELECT 1'))", "statement itself"),
    ("FROM system.main.\"query\"('SELECT 1')", "statement itself"),
    ("EXPLAIN ANALYZE COPY eggs TO '{file}'", "statement itself"),
    ("ATTACH '{file}'", "full name"),
    ("DELETE FROM eggs\0 WHERE false", "NUL character"),
    ("SELECT " + "1 + " * 2000 + "1", "1,000 levels"),
    ("DETACH storage", "full name"),
    ("USE storage", "full name"),
    ("INSTALL httpfs", "built in"),
    ("UPDATE EXTENSIONS", "kind of statement"),
    ("DESTROY EXTERNAL RESOURCE r", "kind of statement"),
    ("DISCONNECT", "full name"),
    ("SET search_path = 'storage'", "SET VARIABLE"),
    ("SET GLOBAL TimeZone = 'Asia/Tokyo'", "SET VARIABLE"),
    ("PRAGMA threads = 1", "SET VARIABLE"),
]


@pytest.mark.parametrize(
    ("sql", "said"), [(sql, "cannot change Storage") for sql in CHANGES_TO_STORAGE] + OTHER_REFUSALS
)
def test_sql_touches_neither_storage_nor_files(farm, tmp_path, sql, said):
    paths = {"file": tmp_path / "new.csv", "upload": tmp_path / "upload.csv", "storage": farm.path / "storage.duckdb"}
    job = run(farm, sql.format(**paths), {"eggs": "in.c-farm.eggs"}, {})
    assert said in job.problem.message
    assert (table_ids(farm), rows(farm, "in.c-farm.eggs")) == (["in.c-farm.eggs"], EGGS)
    assert not paths["file"].exists()


PRIVATE, FILES, COMPUTED = "keeps for itself", "cannot read or write files", "name that is computed"
HIDDEN_READS = [
    ("FROM storage._tablemill.changes", PRIVATE),
    ('FROM "STORAGE" . "_Tablemill" /* */ . entries', PRIVATE),
    ("FROM _tablemill.marker", PRIVATE),
    ("FROM storage._files.files", PRIVATE),
    ("FROM storage._workspaces.tables", PRIVATE),
    ("FROM _tablemill_staging_1.main.eggs", PRIVATE),
    (f"FROM {numbered(-1)}", PRIVATE),
    ("SUMMARIZE storage._tablemill.changes", PRIVATE),
    ("FROM query_table('storage._tablemill.changes')", PRIVATE),
    ("FROM query_table(['eggs', 'storage._tablemill.changes'])", PRIVATE),
    ("FROM histogram('storage._tablemill.changes', id)", PRIVATE),
    ("CREATE MACRO m() AS TABLE FROM storage._tablemill.changes", PRIVATE),
    ("FROM query_table('storage._table' || 'mill.changes')", COMPUTED),
    ("""FROM query_table(concat('storage."in.c-farm"', '.eggs'))""", COMPUTED),
    ("FROM histogram(getvariable('t'), n)", COMPUTED),
    ("CREATE MACRO m(t) AS TABLE FROM query_table(t)", COMPUTED),
    ("FROM duckdb_table_sample('eggs')", "full name"),
    ("FROM read_blob('{storage}')", FILES),
    ("FROM read_text('{storage}.wal')", FILES),
    ("FROM read_duckdb('{storage}', table_name := 'changes')", FILES),
    ("FROM '{storage}'", FILES),
    ("FROM storage.duckdb", FILES),
    ("FROM query_table('{storage}')", FILES),
    ("FROM glob('{spill}/*')", FILES),
    ("FROM '{spill}/rows.csv'", FILES),
    ('FROM "{spill}/*.csv"', FILES),
]


@pytest.mark.parametrize("place", ["code", "check"])
def test_sql_reads_only_its_staging_and_the_tables_that_it_names(farm, place):
    spill = farm.database.scratch / "spill"
    spill.mkdir(exist_ok=True)
    (spill / "rows.csv").write_text("a\n1\n")
    for sql, said in HIDDEN_READS:
        sql = sql.format(storage=farm.path / "storage.duckdb", spill=spill)
        document = draft(
            farm, sql if place == "code" else "CREATE TABLE result AS FROM eggs", {"eggs": "in.c-farm.eggs"}
        )
        checks = (Check("sql", sql=sql),) if place == "check" else ()
        job = farm.jobs.run(replace(document, outputs=(OutputMapping("result", RESULT, checks=checks),)))
        assert said in job.problem.message, sql


@pytest.mark.parametrize(
    "sql",
    [
        'FROM storage."in.c-farm".eggs',
        """FROM query_table('"in.c-farm".eggs')""",
        "FROM query_table(eggs)",
        "SELECT memory.hen, storage.n FROM eggs AS memory JOIN eggs AS storage USING (hen, n) ORDER BY hen = 'b', n",
        "FROM eggs WHERE hen GLOB ('*') AND hen <> 'storage._tablemill/a.csv'",
        "FROM eggs WHERE (SELECT histogram(n + 1, [1, 9]) FROM eggs) IS NOT NULL",
    ],
)
def test_what_only_looks_like_a_hidden_read_runs(farm, sql):
    assert sorted(result_of(farm, f"CREATE TABLE result AS {sql}", {"eggs": "in.c-farm.eggs"})) == sorted(EGGS)


@pytest.mark.parametrize("sql", ["FROM duckdb_tables()", "FROM information_schema.columns", "SHOW ALL TABLES"])
def test_sql_that_lists_the_catalog_is_never_up_to_date(sql):
    assert plan_code(sql, Language.DUCKDB)[0].volatility is Volatility.AT_ONCE


def test_each_table_function_of_duckdb_is_refused_or_known_to_read_no_file_or_hidden_rows():
    harmless = r"""range|generate_series|unnest|repeat(_row)?|json_(each|tree)|summary|test_\w+_types|seq_scan
        |which_secret|icu_calendar_names|pg_timezone_names|duckdb_\w+|pragma_\w+"""
    functions = "SELECT DISTINCT function_name FROM duckdb_functions() WHERE function_type LIKE 'table%'"
    for (name,) in duckdb.connect().execute(functions).fetchall():
        if not re.fullmatch(harmless, name, re.VERBOSE):
            with pytest.raises(SqlError):
                refuse_unsafe(split_statements(f"FROM {name}('a' || 'b', 1)")[0])


@pytest.mark.parametrize("language", [Language.SNOWFLAKE, Language.BIGQUERY])
@pytest.mark.parametrize(
    ("sql", "said"),
    [
        ("SELECT * FROM read_csv('upload.csv')", "not a function"),
        ("SELECT * FROM storage._tablemill.changes", "no Storage table"),
        ("DELETE FROM storage._tablemill.changes WHERE TRUE", "cannot change Storage"),
        ("EXECUTE IMMEDIATE 'DETACH storage'", "expected a statement"),
    ],
)
def test_warehouse_sql_cannot_reach_duckdbs_own(farm, language, sql, said):
    assert said in run(farm, sql, outputs={}, language=language).problem.message
