"""The last tests run real dbt, when TABLEMILL_DBT holds its command. docs/migrating.md has the command."""

import os
import shlex
import subprocess
from dataclasses import replace

import duckdb
import pytest
import yaml

from tablemill.api import Project
from tablemill.api.operations.migration import ExportToDbt, ExportToKeboola
from tablemill.model.checks import Check
from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tablemill.model.mappings import InputMapping, OutputMapping
from tablemill.model.steps import Step
from tablemill.model.task import Task
from tablemill.model.transformation import Block, Code
from tests.support import RESULT, create, draft, upload

EGGS = {"eggs": "in.c-farm.eggs"}
needs_dbt = pytest.mark.skipif("TABLEMILL_DBT" not in os.environ, reason="real dbt runs on demand")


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
        ("CREATE TABLE result (n INT)", None, "CREATE of result"),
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


def build_and_compare(project):
    outputs = [
        m.destination for d in project.transformations.listing().documents if d.language.is_sql for m in d.outputs
    ]
    ours = {table_id: sorted(map(comparable, project.read(table_id).rows())) for table_id in outputs}
    folder = project.path.parent / "dbt"
    project.close()
    settings = os.environ | {"DBT_SEND_ANONYMOUS_USAGE_STATS": "false", "DO_NOT_TRACK": "1"}
    build = [*shlex.split(os.environ["TABLEMILL_DBT"]), "build", "--no-version-check"]
    built = subprocess.run(build, cwd=folder, env=settings, capture_output=True, text=True)
    assert built.returncode == 0, built.stdout
    with duckdb.connect(folder / "dbt.duckdb") as theirs:
        for table_id, wanted in ours.items():
            bucket, _, name = table_id.rpartition(".")
            assert sorted(map(comparable, theirs.execute(f'FROM "{bucket}"."{name}"').fetchall())) == wanted


def comparable(row):
    return [f"{float(cell):.9g}" if hasattr(cell, "as_integer_ratio") else str(cell) for cell in row]


@needs_dbt
@pytest.mark.parametrize("example", ["cafe", "cafe-snowflake", "cafe-bigquery", "cafe-python"])
def test_real_dbt_builds_the_examples_to_the_same_tables(tmp_path, example):
    project = Project.create(tmp_path / "project", example)
    waiting = [document.id for document in project.transformations.listing().documents]
    for id in sorted(waiting, key=lambda id: id.startswith(("expected", "understaffed"))):
        project.run(id)
    export(project, Language.DUCKDB)
    build_and_compare(project)


@needs_dbt
def test_real_dbt_loads_incrementally_as_we_do(farm):
    add_farm_pipeline(farm)
    export(farm)
    path = farm.path
    farm.close()
    for eggs in ("hen,n\na,3\nb,5\n", "hen,n\nb,7\nc,4\na,1\n"):
        project = Project(path)
        upload(project, "in.c-farm.eggs", eggs)
        project.run("first")
        project.run("t")
        build_and_compare(project)
