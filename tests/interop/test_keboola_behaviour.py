"""An imported job does what it did in Keboola, by settings that the report names."""

import pytest

from tablemill.api import Project
from tablemill.api.operations.migration import ExportToKeboola, ImportProject
from tablemill.api.operations.transformations import EditTransformation, SetVariables
from tablemill.api.operations.updates import Update
from tablemill.engine.previews.previewer import Previewer, Spot
from tablemill.model.errors import InvalidInput
from tablemill.model.jobs import JobFailed
from tablemill.model.languages import Language
from tablemill.model.task import Task
from tests.support import RESULT, rows, upload

COPY = 'CREATE TABLE "r" AS SELECT * FROM "s";'
LEFTOVERS = ['-- look\nSELECT * FROM "dropped";', "select 1 +* 2"]


@pytest.fixture
def job(project, bring):
    """Imports a transformation from `s` to `r` with these codes, and gives the report's notes."""

    def job(*codes, language=Language.SNOWFLAKE, output=None, table=None, source=None):
        storage = {
            "input": {"tables": [{"source": "in.c-farm.s", "destination": "s", **(source or {})}]},
            "output": {"tables": [{"source": "r", "destination": RESULT, **(table or {})}], **(output or {})},
        }
        block = {"name": "B", "codes": [{"name": f"C{at}", "script": script} for at, script in enumerate(codes)]}
        config = {"name": "t", "configuration": {"storage": storage, "parameters": {"blocks": [block]}}}
        report = bring("keboola", {"t.json": config}, language, "t.json")
        upload(project, "in.c-farm.s", "id,v\n1,a\n1,b\n2,NA\n3,\n")
        return " ".join(note.text for note in report.notes)

    return job


def result(project):
    project.run("t")
    return rows(project)


def test_a_repeated_key_keeps_one_row_and_labels_are_only_named(project, job):
    labels = {"tags": ["x"], "table_metadata": {"KBC.description": "Eggs"}, "primary_key": ["id"]}
    labels |= {"delete_where_column": "", "delete_where_values": ["old"]}
    notes = job([COPY], output={"table_modifications": "all", "table_files": {"tags": ["y"]}}, table=labels)
    assert all(word in notes for word in ("keep_last", "tags", "table_modifications", "table_files"))
    assert result(project) == [("1", "b"), ("2", "NA"), ("3", "")]
    assert project.storage.tables()[-1].description == "Eggs"


@pytest.mark.parametrize(
    ("support", "row"), [("authoritative", (1, None)), ("hints", ("1", None)), ("none", ("1", ""))]
)
def test_data_type_support(project, job, support, row):
    output = {"data_type_support": support, "default_bucket": "out.c-farm"}
    job(['CREATE TABLE "r" AS SELECT 1 AS "n", NULL::DATE AS "d"'], output=output, table={"destination": ""})
    project.run("t")
    assert project.read("out.c-farm.r").rows() == [row]


@pytest.mark.parametrize(
    ("language", "cells"),
    [(Language.DUCKDB, [None, None]), (Language.SNOWFLAKE, ["NA", ""])],
    ids=["files", "warehouse"],
)
def test_keboola_makes_nulls_only_where_it_reads_files(project, job, language, cells):
    assert "treat_values_as_null" in job([COPY], language=language, output={"treat_values_as_null": ["NA"]})
    assert [v for _, v in result(project)] == ["a", "b", *cells]


def test_a_schema_has_the_warehouses_own_type_before_the_base_type(project, job):
    types = {"base": {"type": "NUMERIC"}, "snowflake": {"type": "NUMBER", "length": "5,1"}}
    job([COPY], table={"schema": [{"name": "id", "data_type": types}]})
    assert result(project)[0] == ("1.0", "a")


def test_what_would_change_a_result_is_refused_by_name(job):
    with pytest.raises(InvalidInput, match="direct-grant"):
        job([COPY], table={"unload_strategy": "direct-grant"})


def test_jobs_checks_previews_and_updates_skip_a_leftover_select(project, job):
    assert "skip_selects" in job([*LEFTOVERS, COPY, LEFTOVERS[0]], ['SELECT COUNT(*) FROM "r"'])
    document, previewer = project.transformations.get("t"), Previewer(project.database)
    assert project.checker.check(document, [], Task()).findings == []
    previews = [previewer.preview(document, spot, Task()) for spot in (Spot(0), Spot(1), Spot(0, (8, 31)))]
    previewer.close()
    assert [(each.problem, each.sheet is None) for each in previews[:2]] == [(None, False)] * 2
    assert "dropped" in previews[2].problem.message
    assert [len(project.apply(Update()).result.done) for _ in range(2)] == [1, 0]
    project.apply(EditTransformation("t", skip_selects=False))
    assert not project.apply(Update()).result.done[0].went_well


def test_a_select_inside_a_block_and_a_with_still_run(project, job):
    block = "BEGIN\n  CREATE TABLE r AS SELECT 1 AS n;\n  SELECT ERROR('inside');\nEND;"
    job(["SELECT 1 / 0;", block], language=Language.BIGQUERY)
    with pytest.raises(JobFailed, match="inside"):
        project.run("t")


def test_braces_are_text_until_there_is_such_a_variable(project, job):
    script = """CREATE TABLE "r" AS SELECT '{{ad.title}}' AS "a", '{{ x }}' AS "b" FROM "s" """
    assert "literal_braces" in job([script], source={"where_column": "v", "where_values": ["a", "{{y}}"]})
    assert result(project) == [("{{ad.title}}", "{{ x }}")]
    project.apply(SetVariables("t", {"x": "1"}))
    assert result(project) == [("{{ad.title}}", "1")]


def test_a_vault_variable_needs_its_value(project, job):
    assert "No value came for vault.key" in job(["""CREATE TABLE "r" AS SELECT '{{ vault.key }}' AS "a" """])
    with pytest.raises(JobFailed, match=r"vault\.key"):
        project.run("t")


@pytest.mark.parametrize(
    ("codes", "count", "is_moved"),
    [
        ([["CREATE TABLE r AS SELECT count(*) FROM m"], ["CREATE TABLE m AS FROM s"]], 4, True),
        ([["INSERT INTO m FROM s", "CREATE TABLE r AS SELECT count(*) FROM m", "CREATE TABLE m AS FROM s"]], 8, True),
        ([["CREATE TABLE m AS FROM s", "CREATE TABLE r AS SELECT count(*) FROM m", "INSERT INTO m FROM s"]], 8, True),
        ([["CREATE TABLE m AS FROM s; CREATE TABLE r AS SELECT count(*) FROM m; INSERT INTO m FROM s"]], 4, False),
        (
            [["CREATE TABLE m AS FROM s", "CREATE TABLE r AS SELECT count(*) FROM m", "CREATE TABLE z (n INT)"]],
            4,
            False,
        ),
        ([["CREATE TABLE m AS FROM s", "DELETE FROM m", "CREATE TABLE r AS SELECT count(*) FROM m"]], 0, False),
    ],
)
def test_duckdb_statements_stand_in_keboolas_order(project, job, codes, count, is_moved):
    assert ("order" in job(*codes, language=Language.DUCKDB)) is is_moved
    assert result(project) == [(str(count),)]


@pytest.mark.parametrize("language", [Language.SNOWFLAKE, Language.DUCKDB])
def test_the_settings_survive_an_export_in_keboolas_own_words(project, job, tmp_path, language):
    codes = ["""CREATE TABLE "r" AS SELECT *, '{{a}}' AS "t" FROM "m";""", 'CREATE TABLE "m" AS SELECT * FROM "s";']
    output = {"data_type_support": "hints", "treat_values_as_null": ["NA"]}
    job([*codes, "SELECT 1;"], language=language, output=output, table={"primary_key": ["id"]})
    report = project.apply(ExportToKeboola(tmp_path / "kbc")).result
    assert (report.left_out, report.notes) == ([], [])
    (tmp_path / "kbc/.keboola/tablemill.json").unlink()
    with Project.create(tmp_path / "second") as second:
        second.apply(ImportProject("keboola", tmp_path / "kbc"))
        assert second.transformations.get("t") == project.transformations.get("t")


def test_a_table_that_only_a_manifest_maps_keeps_one_row_of_a_key(project, bring):
    manifest = {"destination": RESULT, "primary_key": ["id"]}
    script = f"""import json, pathlib
pathlib.Path("out/tables/r.csv").write_text("id,v\\n1,a\\n1,b\\n")
pathlib.Path("out/tables/r.csv.manifest").write_text(json.dumps({manifest}))"""
    body = {"parameters": {"blocks": [{"codes": [{"script": [script]}]}]}}
    report = bring("keboola", {"t.json": {"name": "t", "configuration": body}}, Language.PYTHON, "t.json")
    assert any("keep_last_in_manifests" in note.text for note in report.notes)
    project.scripts.trust.add(project.transformations.get("t"), [{}])
    assert result(project) == [("1", "b")]
    project.apply(EditTransformation("t", keep_last_in_manifests=False))
    with pytest.raises(JobFailed, match="key"):
        project.run("t")


def test_a_table_that_is_found_by_metadata_is_refused_by_name(job):
    with pytest.raises(InvalidInput, match=r"by its metadata \(source_search\)"):
        job([COPY], source={"source_search": {"key": "role", "value": "eggs"}})
