import json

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


def test_a_report_is_not_hidden_by_the_tab_of_an_earlier_one(analyst, farm, start_window, tmp_path):
    create(farm, "CREATE TABLE result AS SELECT 1 AS n")
    for folder in ("first", "second"):
        analyst.choose("Export to dbt…")
        analyst.fill("New folder", str(tmp_path / folder))
        analyst.click("Export")
        assert analyst.sees("1 model")
        analyst.window.close()
        analyst = start_window()
