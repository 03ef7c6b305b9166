import json
from dataclasses import replace

import pytest

from tablemill.api import Project
from tablemill.api.operations.migration import ExportToKeboola, ImportProject
from tablemill.model.errors import DamagedFile, InvalidInput
from tablemill.model.flows import Schedule
from tablemill.model.languages import Language
from tests.support import create, rows, upload

SNOWFLAKE, PYTHON = "keboola.snowflake-transformation", "keboola.python-transformation-v2"
STORAGE = {
    "input": {"tables": [{"source": "in.c-farm.eggs", "destination": "eggs", "where_values": []}], "files": []},
    "output": {"tables": [{"source": "big", "destination": "out.c-farm.big"}]},
}
TIDY = 'CREATE TABLE "tidy" AS SELECT * FROM "eggs" -- no semicolon'
BIG = 'CREATE TABLE "big" AS SELECT "hen" FROM "tidy" WHERE "g" > {{ least }};'
MAIN = {"main/meta.json": {"name": "Main", "isDefault": True}}


def manifest(*configurations):
    entries = [{"branchId": 1, "rows": []} | each for each in configurations]
    return {".keboola/manifest.json": {"branches": [{"id": 1, "path": "main"}], "configurations": entries}} | MAIN


def body(*script, **more):
    return {
        "storage": STORAGE,
        "parameters": {"blocks": [{"name": "B", "codes": [{"name": "C", "script": script}]}]},
    } | more


def run_eggs(project, table_id="in.c-farm.eggs"):
    upload(project, table_id, "hen,g\na,100\nb,7\n")
    project.run("eggs")
    return rows(project, "out.c-farm.big")


def test_components_with_variables_shared_code_a_flow_and_a_schedule(project, bring):
    def component(id, *configurations):
        return {"id": id, "configurations": configurations}

    def values(id, name, least):
        return {"id": id, "name": name, "configuration": {"values": [{"name": "least", "value": least}]}}

    eggs = body("{{tidy}}", "SELECT 1", BIG, variables_id="21", variables_values_id="22", shared_code_row_ids=["tidy"])
    snippet = {"id": "tidy", "name": "Tidy up", "configuration": {"code_content": [TIDY]}}
    phases = [{"id": 2, "name": "Then", "dependsOn": [1]}, {"id": 1, "name": "First"}]
    tasks = [
        {"name": "Get", "phase": 1, "task": {"componentId": "keboola.ex-db", "configId": "5"}},
        {"name": "Run", "phase": 2, "task": {"componentId": SNOWFLAKE, "configId": 11, "variableValuesId": "23"}},
    ]
    target = {"componentId": "keboola.orchestrator", "configurationId": "41"}
    folder = [{"key": "KBC.configuration.folderName", "value": "Farm"}]
    export = [
        component(
            "keboola.scheduler", {"id": "51", "configuration": {"schedule": {"cronTab": "0 5 * * *"}, "target": target}}
        ),
        component(SNOWFLAKE, {"id": "11", "name": "Eggs", "metadata": folder, "configuration": eggs}),
        component("keboola.variables", {"id": "21", "rows": [values("22", "Usual", "63"), values("23", "All", 0)]}),
        component("keboola.shared-code", {"id": "31", "configuration": {"componentId": SNOWFLAKE}, "rows": [snippet]}),
        component(
            "keboola.orchestrator", {"id": "41", "name": "Daily", "configuration": {"phases": phases, "tasks": tasks}}
        ),
        component("keboola.ex-db", {"id": "5", "name": "Barn", "configuration": {"parameters": {"#password": "hush"}}}),
    ]
    report = bring("keboola", {"all.json": export}, file="all.json")
    assert [remark.subject for remark in report.left_out] == ['Configuration "Barn"', 'Flow "Daily"']
    assert (report.needed_tables, run_eggs(project)) == (["in.c-farm.eggs"], [("a",)])
    document, flow = project.transformations.get("eggs"), project.flows.get("daily")
    assert (document.folder, document.value_sets) == ("Farm", {"All": {"least": "0"}})
    assert [(task.transformation, task.value_set) for task in flow.tasks()] == [("eggs", "All")]
    assert flow.schedules == (Schedule("0 5 * * *", "UTC"),)


def test_a_kbc_folder_with_a_link_and_a_default_bucket(project, bring):
    here, shared = f"main/transformation/{SNOWFLAKE}/eggs", f"main/_shared/{SNOWFLAKE}"
    source = {"source": "{{:default-bucket:extractor/keboola.ex-db/barn}}.eggs", "destination": "eggs"}
    owner = {"type": "variablesFor", "componentId": SNOWFLAKE, "configId": "11"}
    default = {"id": "22", "path": "values/default", "relations": [{"type": "variablesValuesFor"}]}
    files = manifest(
        {"componentId": SNOWFLAKE, "id": "11", "path": here.removeprefix("main/")},
        {"componentId": "keboola.variables", "id": "21", "path": "variables", "relations": [owner], "rows": [default]},
        {
            "componentId": "keboola.shared-code",
            "id": "31",
            "path": shared[5:],
            "rows": [{"id": "7", "path": "codes/tidy"}],
        },
        {"componentId": "keboola.ex-db", "id": "5", "path": "extractor/keboola.ex-db/barn"},
    ) | {
        "main/extractor/keboola.ex-db/barn/meta.json": {"name": "Barn"},
        f"{here}/meta.json": {"name": "Eggs"},
        f"{here}/config.json": {"storage": STORAGE | {"input": {"tables": [source]}}},
        f"{here}/blocks/001-b/001-c/code.sql": f"-- {{{{:codes/tidy}}}}\n\n{BIG}\n",
        f"{here}/variables/config.json": {"variables": [{"name": "least", "type": "string"}]},
        f"{here}/variables/values/default/config.json": {"values": [{"name": "least", "value": "63"}]},
        f"{shared}/config.json": {"componentId": SNOWFLAKE},
        f"{shared}/codes/tidy/meta.json": {"name": "Tidy"},
        f"{shared}/codes/tidy/code.sql": TIDY,
    }
    assert bring("keboola", files).needed_tables == ["in.c-keboola-ex-db-5.eggs"]
    assert run_eggs(project, "in.c-keboola-ex-db-5.eggs") == [("a",)]


def test_a_kbagent_folder_with_sql_and_python(project, bring):
    sql = f"/* ===== BLOCK: B ===== */\n/* ===== CODE: C ===== */\n{TIDY}\n/* ===== STATEMENT ===== */\n{BIG}"
    files = manifest(
        {"componentId": SNOWFLAKE, "id": "1", "path": "a"}, {"componentId": PYTHON, "id": "2", "path": "b"}
    )
    files["main/a/_config.yml"] = (
        f"name: Eggs\ninput: {json.dumps(STORAGE['input'])}\noutput: {json.dumps(STORAGE['output'])}"
    )
    files["main/a/transform.sql"] = sql.replace("{{ least }}", "63")
    files["main/b/_config.yml"] = "name: Script"
    files["main/b/transform.py"] = "import pandas\nopen('/data/in/tables/a'), '/data', '/database'  # /data/"
    files["main/b/pyproject.toml"] = "[project]\ndependencies = ['rich']"
    report = bring("keboola", files)
    assert run_eggs(project) == [("a",)]
    script = project.transformations.get("script")
    assert script.blocks[0].codes[0].script.endswith("open('in/tables/a'), '.', '/database'  # /data/")
    assert script.packages == ("rich", "pandas")
    assert any("/data/" in note.text for note in report.notes)
    assert not project.scripts.trust.covers(script, {})


@pytest.mark.parametrize("target", ["../outside.sql", ".env.local"])
def test_no_link_or_path_reaches_a_token_or_leaves_the_folder(bring, tmp_path, target):
    code = tmp_path / "foreign/main/a/blocks/1/1/code.sql"
    code.parent.mkdir(parents=True)
    code.symlink_to(tmp_path / "foreign" / target)
    entries = [{"componentId": SNOWFLAKE, "id": id, "path": path} for id, path in enumerate(["a", "../.."])]
    with pytest.raises(InvalidInput, match=r"(?s)Nothing could be imported.*(hidden|outside).*outside") as refusal:
        bring("keboola", manifest(*entries) | {"main/a/meta.json": {}, target: "hush"})
    assert "hush" not in str(refusal.value)


def test_nothing_is_overwritten_and_a_second_import_adds_nothing(project, bring):
    own = create(project, "SELECT 1", name="Eggs")
    files = {"a.json": [{"name": name, "configuration": body(TIDY)} for name in ("Eggs", "Hens")]}
    for _ in range(2):
        bring("keboola", files, Language.SNOWFLAKE, "a.json")
    assert project.transformations.get("eggs") == own
    assert [each.name for each in project.transformations.listing().documents] == ["Eggs", "Eggs 2", "Hens"]


@pytest.mark.parametrize(
    "text", ["{", "[" * 5000, "7", '{"a": 1}', '{"configuration": {"parameters": 5}}', json.dumps(body())]
)
def test_a_wrong_file_is_refused_by_its_cause(bring, text):
    with pytest.raises((InvalidInput, DamagedFile)):
        bring("keboola", {"a.json": text}, file="a.json")


@pytest.mark.parametrize("example", ["cafe", "cafe-python", "cafe-bigquery"])
def test_an_export_imports_back_the_same(project, tmp_path, example):
    with Project.create(tmp_path / example, example) as first:
        document = first.transformations.listing().documents[0]
        first.transformations.save(
            document, replace(document, blocks=(replace(document.blocks[0], disabled=True),)), ""
        )
        first.apply(ExportToKeboola(tmp_path / "kbc"))
        with pytest.raises(InvalidInput, match="exists already"):
            first.apply(ExportToKeboola(tmp_path / "kbc"))
        project.apply(ImportProject("keboola", tmp_path / "kbc"))
        for store in ("transformations", "shared_code", "flows"):
            assert getattr(project, store).listing() == getattr(first, store).listing()
    assert "checks" not in "".join(path.read_text() for path in tmp_path.glob("kbc/main/**/config.json"))


def test_an_export_of_the_last_release_gets_no_settings_of_keboolas(project, bring):
    files = manifest({"componentId": SNOWFLAKE, "id": "1", "path": "a"}) | {
        ".keboola/tablemill.json": {"documents": {}}
    }
    bring("keboola", files | {"main/a/config.json": body("SELECT '{{ a }}'")})
    document = project.transformations.get("a")
    assert (document.skip_selects, document.literal_braces) == (False, False)


def test_an_edit_to_the_export_wins_over_the_original(project, tmp_path):
    with Project.create(tmp_path / "first") as first:
        create(first, "SELECT 1;\n/* ===== DISABLED CODE: Off ===== */\nSELECT 2")
        first.apply(ExportToKeboola(tmp_path / "kbc"))
    min(tmp_path.glob("kbc/**/code.txt")).write_text("SELECT 3")
    project.apply(ImportProject("keboola", tmp_path / "kbc"))
    assert [code.script for _, code in project.transformations.get("t").codes()] == ["SELECT 3", "-- SELECT 2"]
