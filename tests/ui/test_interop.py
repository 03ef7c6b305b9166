import json

from tests.interop.manifests import model, seed, write_dbt_project
from tests.support import create, rows


def test_from_an_export_to_a_first_run_and_on_to_dbt(analyst, farm, tmp_path):
    storage = {
        "input": {"tables": [{"source": "in.c-barn.hens"}]},
        "output": {"tables": [{"source": "all", "destination": "out.c-barn.all"}]},
    }
    blocks = [{"codes": [{"script": ['CREATE TABLE "all" AS SELECT * FROM "hens";']}]}]
    (tmp_path / "flock.json").write_text(json.dumps({"storage": storage, "parameters": {"blocks": blocks}}))
    (tmp_path / "hens.csv").write_text("name,age\nAda,\n")
    analyst.choose("Import from Keboola…")
    analyst.fill("From", str(tmp_path / "flock.json"))
    analyst.click("Import")
    assert analyst.sees("which backend")
    analyst.fill("Language", "Snowflake")
    analyst.click("Import")
    assert analyst.find("in.c-barn.hens")
    analyst.drop(analyst.bench.tabs.page, [tmp_path / "hens.csv"])
    analyst.look()
    assert analyst.sees("so you can run")
    analyst.open("flock")
    analyst.press("F5")
    assert rows(farm, "out.c-barn.all") == [("Ada", "")]
    analyst.choose("Export to dbt…")
    analyst.click("Export")
    assert analyst.sees("1 model")
    assert (tmp_path / "project-dbt/models/flock/all.sql").exists()


def test_an_imported_jobs_settings_are_changed_in_its_details(analyst, farm):
    create(farm, "SELECT missing; CREATE TABLE result AS SELECT '{{ a }}'", skip_selects=True, literal_braces=True)
    analyst.look()
    analyst.open("t")
    analyst.press("F5")
    assert rows(farm) == [("{{ a }}",)]
    analyst.row_menu("t", "Rename, describe or move…")
    analyst.click("Skip statements that begin with SELECT")
    analyst.click("Apply")
    analyst.press("F5")
    assert "missing" in farm.jobs.history("t")[0].problem.message


def test_a_dbt_project_is_imported_again_while_its_transformation_is_open(start_window, project, tmp_path):
    analyst = start_window(project.path)
    for times in (1, 2):
        eggs = seed("eggs", "n\n3\n")
        write_dbt_project(tmp_path / "dbt", eggs, model("more", f"select n * {times} as n from $eggs"))
        analyst.choose("Import from dbt…")
        if times == 1:  # the second time it is remembered
            analyst.fill("From", str(tmp_path / "dbt"))
        analyst.click("Import")
        assert analyst.sees("Updated" if times == 2 else "1 table")
        analyst.look()
        analyst.bench.session.show("transformation", "farm")
        analyst.press("F5")
        assert rows(project, "out.c-farm.more") == [(str(3 * times),)]


def test_a_report_is_not_hidden_by_the_tab_of_an_earlier_one(analyst, farm, start_window, tmp_path):
    create(farm, "CREATE TABLE result AS SELECT 1 AS n")
    for folder in ("first", "second"):
        analyst.choose("Export to dbt…")
        analyst.fill("New folder", str(tmp_path / folder))
        analyst.click("Export")
        assert analyst.sees("1 model")
        analyst.window.close()
        analyst = start_window()
