"""The export to dbt. The slow tests build it with real dbt."""

from dataclasses import replace

import pytest
import yaml

from tablemill.api import Project
from tablemill.api.operations.migration import ExportToDbt, ExportToKeboola
from tablemill.api.operations.transformations import EditTransformation
from tablemill.interop.dbt.exporting.planning import Planner
from tablemill.interop.dbt.exporting.verification import verify_translation
from tablemill.model.checks import Check
from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tablemill.model.mappings import InputMapping, OutputMapping
from tablemill.model.steps import Step
from tablemill.model.task import Task
from tablemill.model.transformation import Block, Code
from tests.interop.real_dbt import assert_same_tables, dbt
from tests.support import RESULT, create, draft, upload

EGGS = {"eggs": "in.c-farm.eggs"}


def export(project, dialect=None):
    folder = project.path.parent / "dbt"
    report = project.apply(ExportToDbt(folder, dialect)).result
    return report, {path.name: path.read_text() for path in folder.rglob("*") if path.is_file()}


def test_ordinary_names_are_not_refused(farm):
    script = "CREATE TABLE atm_cash AS SELECT hen AS identifier FROM eggs ORDER BY identifier"
    create(farm, script, EGGS, {"atm_cash": RESULT})
    assert "ORDER BY identifier" in export(farm)[1]["atm_cash.sql"]


def test_a_step_is_exported_as_it_would_run_now(farm):
    code = Code("Reorder", Step("reorder_columns", ("eggs",), "result", {"columns": ["n"]}).script())
    document = replace(draft(farm, "", EGGS), blocks=(Block("Steps", (code,)),))
    farm.transformations.create(farm.catalog.finish(document, code.key, Task()))
    upload(farm, "in.c-farm.eggs", "hen,n,weight\na,3,60\n")
    assert "SELECT n, hen, weight" in export(farm)[1]["result.sql"]
    farm.apply(ExportToKeboola(folder := farm.path.parent / "kbc"))
    assert "SELECT n, hen, weight" in next(folder.rglob("code.txt")).read_text()


def add_farm_pipeline(farm):
    script = """CREATE MACRO twice(x) AS x * 2;
        CREATE TABLE work AS SELECT hen, twice(n + 1) AS n, '{{ note }}{% x' AS note FROM eggs WHERE n > {{ least }};
        CREATE OR REPLACE TABLE work AS WITH w AS (FROM work) SELECT hen, note, sum(n) AS n FROM w GROUP BY ALL;"""
    checks = (
        Check("not_empty", ("hen",)),
        Check("range", ("n",), min=0, max=99),
        Check("accepted_values", ("hen",), values=("a", "b", "c")),
        Check("row_count", min=1),
        Check("exists_in", ("hen",), table="in.c-farm.eggs"),
        Check("sql", sql="SELECT * FROM this WHERE n < 0"),
    )
    document = replace(
        draft(farm, script, name="first", variables={"note": "it's {{ 1 }}", "least": "2"}),
        inputs=(InputMapping("in.c-farm.eggs", "eggs", where_column="hen", where_operator="ne", where_values=("z",)),),
        outputs=(OutputMapping("work", RESULT, incremental=True, primary_key=("hen",), checks=checks),),
    )
    farm.transformations.create(document)
    create(
        farm,
        'CREATE TABLE total AS SELECT sum(result.n) AS n FROM "out.c-farm".result',
        outputs={"total": "out_x.total"},
    )


def test_sources_refs_variables_incremental_models_and_tests(farm):
    add_farm_pipeline(farm)
    report, files = export(farm)
    assert report.left_out == []
    assert yaml.safe_load(files["sources.yml"])["sources"][0]["tables"] == [{"name": "eggs"}]
    assert all(part in files["work.sql"] for part in ("source('in_c_farm', 'eggs')", "var('least')", "((n + 1) * 2)"))
    assert all(
        part in files["result.sql"] for part in ("materialized='incremental'", "unique_key", "ref('first_work')")
    )
    assert "ref('result')" in files["total.sql"]
    assert sum(name.startswith("first_result") for name in files) == 6


@pytest.mark.parametrize(
    ("script", "dialect", "said"),
    [
        ("CREATE TABLE result AS FROM eggs;\nUPDATE result SET n = 1", None, "line 2: UPDATE of result"),
        ("CREATE TABLE result AS FROM eggs; INSERT INTO result FROM eggs", None, "columns of result are not declared"),
        ("CREATE TABLE result (n INT CHECK (n > 0))", None, "has CHECK"),
        ("CREATE TABLE result (n INT); INSERT INTO result BY NAME SELECT 1 AS n", None, "more than a list"),
        ("CREATE TABLE t (n INT); CREATE VIEW result AS FROM t; INSERT INTO t VALUES (1)", None, "after a view"),
        ("CREATE TABLE result AS SELECT bar(n, 0, 9) AS b FROM eggs", Language.SNOWFLAKE, "BAR"),
        (
            "CREATE TABLE result AS SELECT 0.5::DOUBLE::INT + n AS half FROM eggs",
            Language.SNOWFLAKE,
            "other values in half",
        ),
        ('CREATE TABLE result AS FROM "out.c-farm".result', None, "cycle"),
    ],
)
def test_what_cannot_be_expressed_is_refused_by_name(farm, script, dialect, said):
    create(farm, script, EGGS)
    with pytest.raises(InvalidInput, match=said):
        export(farm, dialect)
    assert not (farm.path.parent / "dbt").exists()


@pytest.mark.parametrize("dialect", [Language.SNOWFLAKE, Language.BIGQUERY])
def test_a_translation_that_gives_the_same_rows_is_exported(farm, dialect):
    create(farm, "CREATE TABLE result AS SELECT HEN, n::DOUBLE / 2 AS half, half + 1 AS more FROM eggs", EGGS)
    assert "CAST(" in export(farm, dialect)[1]["result.sql"]


# Each declares a table, fills it, reads it in between, and leaves a column to its default.
DECLARED = {
    Language.DUCKDB: """CREATE TABLE result (hen VARCHAR NOT NULL, n DECIMAL(6, 1),
            tags INT[] DEFAULT [1, 2], UNIQUE (hen, n));
        INSERT INTO result (n, hen) SELECT n / 7, hen FROM eggs;
        INSERT INTO result (hen, n) VALUES (7, 1), ('x', DEFAULT);
        INSERT INTO result WITH old AS (FROM result) SELECT 'all', count(*), NULL FROM old;""",
    Language.SNOWFLAKE: """ALTER SESSION SET TIMEZONE = 'UTC';
        CREATE TABLE IF NOT EXISTS "eggs" ("hen" INT);
        CREATE TABLE "result" ("hen" VARCHAR(9) NOT NULL, "n" NUMBER(6, 1), big INT, "day" DATE DEFAULT '2026-01-31');
        INSERT INTO "result" ("n", "hen") SELECT "n" / 7, "hen" FROM "eggs" ORDER BY 1 LIMIT 9;
        INSERT INTO "result" ("hen", big) VALUES ('y', 5000000000), ('x', DEFAULT);
        INSERT INTO "result" SELECT 'all', COUNT(*), 1, NULL FROM "result";""",
    Language.BIGQUERY: """CREATE TABLE result (hen STRING(9) NOT NULL, n NUMERIC(6, 1),
            f FLOAT64 DEFAULT 0.5, m NUMERIC);
        INSERT result (n, hen) SELECT CAST(n AS NUMERIC) / 8, hen FROM eggs;
        INSERT INTO result (hen, m) VALUES ('y', 0.12345), ('x', DEFAULT);
        INSERT INTO result SELECT 'all', COUNT(*), 1, NULL FROM result;""",
}


@pytest.mark.parametrize("language", DECLARED)
def test_a_declared_table_has_its_types_defaults_and_rows(farm, language):
    document = create(farm, DECLARED[language], EGGS, language=language)
    plan = Planner(document, language, {"in.c-farm.eggs": None}).plan()
    verify_translation(plan, language, farm.database, Task())
    report, files = export(farm, language)
    assert (len(plan.models), bool(plan.notes)) == (2, language is Language.BIGQUERY)
    assert any("size of hen, n" in note.text for note in report.notes) is (language is Language.BIGQUERY)
    assert yaml.safe_load(files["schema.yml"])["models"][-1]["columns"][0]["data_tests"] == ["not_null"]
    assert ("pre_hook" in files["result.sql"]) is (language is Language.SNOWFLAKE)


def test_a_translated_model_keeps_its_types_or_the_report_says_so(farm):
    script = 'CREATE TABLE "result" AS SELECT "n" / 7 AS "share" FROM "eggs"'
    create(farm, script, EGGS, language=Language.SNOWFLAKE)
    report, files = export(farm, Language.DUCKDB)
    assert (report.notes, 'CAST("share" AS DECIMAL(' in files["result.sql"]) == ([], True)
    farm.apply(EditTransformation("t", script=script.replace('"n" / 7', '"n"::NUMBER(5, 2)')))
    report = farm.apply(ExportToDbt(farm.path.parent / "other", Language.BIGQUERY)).result
    assert ",2) here, DECIMAL(38,9) there)" in report.notes[0].text


def build_and_compare(project):
    documents, folder = project.transformations.listing().documents, project.path.parent / "dbt"
    outputs = [mapping.destination for each in documents if each.language.is_sql for mapping in each.outputs]
    dbt(folder, "build")
    assert_same_tables(project, folder / "dbt.duckdb", {id: id.rpartition(".")[::2] for id in outputs})


@pytest.mark.slow
def test_real_dbt_builds_declared_tables_and_keeps_the_last_row_of_a_key(farm):
    for language, script in DECLARED.items():
        create(farm, script, EGGS, {"result": f"out.c-farm.{language}"}, name=language.label, language=language)
        farm.run(language)
    last = OutputMapping("eggs", RESULT, primary_key=("hen",), deduplication_strategy="keep_last")
    farm.transformations.create(replace(draft(farm, "", EGGS), outputs=(last,)))
    farm.run("t")
    assert export(farm, Language.DUCKDB)[0].left_out == []
    build_and_compare(farm)


@pytest.mark.slow
@pytest.mark.parametrize("example", ["cafe", "cafe-snowflake", "cafe-bigquery", "cafe-python"])
def test_real_dbt_builds_the_examples_to_the_same_tables(tmp_path, example):
    with Project.create(tmp_path / "project", example) as project:
        waiting = [document.id for document in project.transformations.listing().documents]
        for id in sorted(waiting, key=lambda id: id.startswith(("expected", "understaffed"))):
            project.run(id)
        export(project, Language.DUCKDB)
        build_and_compare(project)


@pytest.mark.slow
def test_real_dbt_loads_incrementally_as_we_do(farm):
    add_farm_pipeline(farm)
    export(farm)
    for eggs in ("hen,n\na,3\nb,5\n", "hen,n\nb,7\nc,4\na,1\n"):
        upload(farm, "in.c-farm.eggs", eggs)
        farm.run("first")
        farm.run("t")
        build_and_compare(farm)


@pytest.mark.parametrize(
    ("language", "script", "cause"),
    [
        (
            Language.BIGQUERY,
            "CREATE PROCEDURE p() BEGIN CREATE TABLE result AS SELECT 1 n; END; CALL p()",
            "A procedure",
        ),
        (Language.SNOWFLAKE, "CREATE PROCEDURE p() RETURNS INT AS 'BEGIN RETURN 1; END'", "A procedure"),
        (Language.BIGQUERY, "IF TRUE THEN CREATE TABLE result AS SELECT 1 n; END IF", "IF is scripting"),
    ],
)
def test_procedures_and_scripting_are_refused_by_name(farm, language, script, cause):
    create(farm, script, language=language)
    with pytest.raises(InvalidInput, match=f"line 1: {cause}"):
        export(farm, language)


def test_pipe_syntax_keeps_its_text(farm):
    create(farm, "CREATE TABLE result AS FROM eggs |> SET n = 0 |> DROP hen", EGGS, language=Language.BIGQUERY)
    assert "FROM eggs |> SET n = 0 |> DROP hen" in export(farm, Language.BIGQUERY)[1]["result.sql"]
