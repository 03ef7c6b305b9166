import pytest

from tablemill.model.languages import Language
from tests.support import EGGS, rows, run, table_ids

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
