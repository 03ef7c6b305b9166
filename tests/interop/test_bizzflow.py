import pytest

from tablemill.api.operations.updates import Update
from tablemill.model.jobs import JobFailed
from tablemill.model.languages import Language
from tablemill.model.task import Task
from tests.support import rows, table_ids, upload

BIGQUERY = Language.BIGQUERY
ENTRY = {"id": "main", "type": "sql", "source": "main", "in_kex": "in_farm", "out_kex": "out_farm", "query_timeout": 60}
COPY = "CREATE TABLE `tr`.`out_all` AS SELECT * FROM `tr`.`in_eggs`;"


def test_files_run_by_name_over_a_whole_kex_of_text(project, bring):
    files = {
        "transformations.json": [ENTRY, {"id": "box", "type": "docker", "source": "box", "out_kex": "out_box"}],
        "transformations/main/10_first.sql": "CREATE TABLE work AS SELECT hen, 'tr' AS tr FROM in_eggs WHERE g = '';",
        "transformations/main/2_second.sql": "CREATE TABLE `tr`.`out_blank` AS SELECT * FROM `tr`.`work`;",
        "orchestrations.json": [
            {"id": "day", "schedule": "0 6 * * *", "tasks": [{"type": "transformation", "id": "main"}]}
        ],
    }
    report = bring("bizzflow", files, BIGQUERY)
    assert ([each.subject for each in report.left_out], report.needed_tables) == (
        ['Transformation "box"'],
        ["in_farm.*"],
    )
    upload(project, "in_farm.eggs", "hen,g\na,\nb,7\n")
    document = project.transformations.get("main")
    assert (document.query_timeout, document.blocks[0].codes[1].script) == (
        60,
        files["transformations/main/2_second.sql"],
    )
    assert project.checker.check(document, [], Task()).findings == []
    project.run("main")
    assert (table_ids(project), rows(project, "out_farm.blank")) == (["in_farm.eggs", "out_farm.blank"], [("a", "tr")])
    assert project.flows.get("day").schedules[0].cron == "0 6 * * *"


@pytest.mark.parametrize(("language", "sign", "quote"), [(BIGQUERY, "|", "`"), (Language.SNOWFLAKE, ":", '"')])
def test_a_message_warns_or_fails(project, bring, language, sign, quote):
    check = f"SELECT CONCAT(`level`, '{sign}look') AS message FROM `tr`.`in_eggs`;\nSELECT 1;\n{COPY}".replace(
        "`", quote
    )
    bring("bizzflow", {"transformations.json": [ENTRY], "transformations/main/a.sql": check}, language)
    upload(project, "in_farm.eggs", "level\nOK\nERROR\n")
    with pytest.raises(JobFailed, match=r"line 1.*look"):
        project.run("main")
    assert table_ids(project) == ["in_farm.eggs"]
    upload(project, "in_farm.eggs", "level\nWARNING\n")
    assert "Warning: look" in [line.text for line in project.run("main").log]


def test_step_rules_unite_filter_and_load_incrementally(project, bring):
    rules = {
        "union": {
            "p.in_farm.eggs": {"sources": [{"project": "p", "kex": "in_old", "table": "eggs"}], "distinct": True}
        },
        "filter": {
            "p.in_farm.eggs": {"columns": [{"column": "hen", "type": "str", "condition": "!=", "value": "o'x"}]}
        },
        "whitelist": {"p.tr.out_all": {"columns": ["hen"]}, "p.in_gone.t": {"columns": ["a"]}},
        "copy": {
            "p.tr.out_all": {"incremental": True, "primary_key": ["hen"], "destination": {"kex": "out_x", "table": "y"}}
        },
    }
    files = {"transformations.json": [ENTRY], "transformations/main/a.sql": COPY, "step.json": rules}
    assert [each.subject for each in bring("bizzflow", files, BIGQUERY).left_out] == ['Step rule "in_gone.t"']
    upload(project, "in_old.eggs", "hen,g\na,1\no'x,2\n")
    for hen in "bc":
        upload(project, "in_farm.eggs", f"hen,g\n{hen},1\n")
        project.run("main")
    assert sorted(rows(project, "out_x.y")) == [("a",), ("b",), ("c",)]


def test_what_cannot_come_over_is_named(bring, tmp_path):
    (tmp_path / "a.sql").write_text(COPY)
    entries = [ENTRY, ENTRY | {"id": "out", "source": "../.."}, ENTRY | {"id": "clash", "in_tables": ["a.t", "b.t"]}]
    report = bring("bizzflow", {"transformations.json": entries, "transformations/main/a.sql": COPY}, BIGQUERY)
    assert ["outside" in report.left_out[0].text, "Two inputs" in report.left_out[1].text] == [True, True]


def test_mark_deletes_keeps_every_key_and_says_what_happened_to_it(project, bring):
    rules = {"copy": {"p.tr.out_all": {"incremental": True, "primary_key": ["hen"], "mark_deletes": True}}}
    files = {"transformations.json": [ENTRY], "transformations/main/a.sql": COPY, "step.json": rules}
    assert any("mark_deletes" in note.text for note in bring("bizzflow", files, BIGQUERY).notes)
    for eggs, marked in [
        ("a,1 b,1 c,1", "a1I b1I c1I"),
        ("a,1 b,2 d,1", "a1I b2U c1D d1I"),
        ("b,2 c,1", "a1D b2U c1U d1D"),
        ("", "a1D b2D c1D d1D"),
    ]:
        upload(project, "in_farm.eggs", "\n".join(["hen,g", *eggs.split()]))
        assert all(item.went_well for item in project.apply(Update()).result.done)
        assert sorted(map("".join, rows(project, "out_farm.all"))) == marked.split()
