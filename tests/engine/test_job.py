import pytest

from tablemill.api import Project
from tablemill.model.jobs import Place, Status
from tablemill.model.names import TableId
from tablemill.model.task import Task
from tests.support import EGGS, ENDLESS, RESULT, draft, result_of, rows, run, table_ids

IN = {"eggs": "in.c-farm.eggs"}


def test_a_job_runs_in_written_order_and_records_what_it_did(farm):
    script = """/* == BLOCK: A == */
/* == CODE: Make == */
CREATE TABLE sums AS SELECT hen, sum(n) AS n FROM eggs GROUP BY hen ORDER BY hen;
/* == DISABLED CODE: Skipped == */
DELETE FROM sums;
/* == CODE: Look == */
FROM "in.c-farm".eggs;
/* == CODE: Copy == */
CREATE TABLE result AS FROM sums; INSERT INTO sums VALUES ('z', 0);"""
    job = run(farm, script, IN)
    assert rows(farm) == [("a", "7"), ("b", "5")]
    assert table_ids(farm) == ["in.c-farm.eggs", RESULT]
    assert [(c.index, c.table, c.rows) for c in job.codes] == [(0, "sums", 2), (2, None, 3), (3, "sums", 3)]
    tables = [(each.table_id, each.rows) for each in (*job.read, *job.written)]
    assert (job.status, tables) == ("success", [(IN["eggs"], 3), (RESULT, 2)])
    assert farm.jobs.history() == [job]
    assert farm.storage.tables()[1].updated_by.job_id == job.id


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("UPDATE eggs SET n = 0 WHERE hen = 'a'", [("a", "0"), ("b", "5"), ("a", "0")]),
        ("DELETE FROM main.EGGS WHERE hen = 'a'", [("b", "5")]),
        ("TRUNCATE eggs", []),
        ("ALTER TABLE eggs DROP COLUMN n", [("a",), ("b",), ("a",)]),
        ("CREATE OR REPLACE TABLE eggs AS SELECT sum(n) FROM eggs", [("12",)]),
        ("DROP TABLE eggs; CREATE TABLE eggs AS SELECT 1", [("1",)]),
        ("WITH gone AS (DELETE FROM eggs WHERE n < 5 RETURNING *) FROM gone", [("b", "5")]),
        ("BEGIN; DELETE FROM eggs; ROLLBACK; DELETE FROM eggs WHERE n < 5", [("b", "5")]),
        ("BEGIN TRANSACTION; DELETE FROM eggs WHERE n < 5; COMMIT", [("b", "5")]),
    ],
)
def test_changing_an_input_changes_only_its_copy(farm, change, expected):
    assert result_of(farm, f"{change}; CREATE TABLE result AS FROM eggs", IN) == expected
    assert rows(farm, IN["eggs"]) == EGGS


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("CREATE VIEW result AS SELECT max(n) FROM eggs", [("5",)]),
        ("CREATE TEMP TABLE RESULT AS SELECT 1", [("1",)]),
        ("CREATE TABLE result AS PIVOT eggs ON hen USING sum(n)", [("7", "5")]),
        ("CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE result AS SELECT 'ok'::mood", [("ok",)]),
        ("SET VARIABLE v = 2; CREATE TABLE result AS SELECT getvariable('v')", [("2",)]),
        (
            "SET TimeZone = 'Asia/Tokyo'; CREATE TABLE result AS SELECT hour(TIMESTAMPTZ '2026-01-01 00:00:00+00')",
            [("9",)],
        ),
        ("PIVOT eggs ON hen; DESCRIBE eggs; SELECT (1, 2), NULL, n, n FROM eggs; CREATE TABLE result (n INT)", []),
        ("CREATE TABLE copy (copy INT); ALTER TABLE copy RENAME TO result; SELECT max(copy) FROM result", []),
    ],
)
def test_ordinary_sql_runs(farm, script, expected):
    assert result_of(farm, script, IN) == expected


def test_a_table_can_be_input_and_output_and_two_can_swap(farm):
    run(farm, "CREATE TABLE result AS SELECT 1")
    job = run(farm, "", {"a": IN["eggs"], "b": RESULT}, {"a": RESULT, "b": IN["eggs"]})
    assert (job.problem, rows(farm), rows(farm, IN["eggs"])) == (None, EGGS, [("1",)])


def test_a_failure_names_its_place_and_publishes_nothing(farm):
    result_of(farm, "CREATE TABLE result AS SELECT 1")
    script = "/* = BLOCK: B = */\n/* = CODE: C = */\nCREATE TABLE result AS SELECT 2;\nSELECT 'é', henn FROM eggs"
    job = run(farm, script, IN)
    assert (job.status, job.problem.place) == (Status.ERROR, Place(0, "B", "C", 2, 13))
    assert "henn" in job.problem.message
    assert rows(farm) == [("1",)]


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ("SELECT 1 / 0", "NULLIF"),
        ("SELECT CASE WHEN range = 999999 THEN error('late') END FROM range(1000000)", "late"),
        ("CREATE TABLE other (n INT)", 'names "result"'),
        ("BEGIN; CREATE TABLE result (n INT)", "Add COMMIT"),
        ("CREATE TABLE result (n INT); /* not closed; DROP TABLE result", "comment"),
        ("FROM eggs", "in.c-farm.eggs → eggs is missing"),
        ("FROM a\n/* = CODE: Late = */\nCREATE TABLE a (n INT)", '"Late" creates it later'),
        ("/* = DISABLED CODE: Off = */\nCREATE TABLE a (n INT)\n/* = CODE: On = */\nFROM a", "is disabled"),
        ('FROM "in.c-farm".egs', 'no Storage table "in.c-farm.egs". Did you mean in.c-farm.eggs?'),
    ],
)
def test_a_failure_names_its_cause(farm, script, said):
    assert said in run(farm, script).problem.message
    assert table_ids(farm) == [IN["eggs"]]


def test_a_failure_while_publishing_takes_back_the_earlier_outputs(farm):
    script = "CREATE TABLE a AS SELECT 1; CREATE TABLE b AS SELECT (1, 2) AS newer_than_the_file_format"
    job = run(farm, script, outputs={"a": IN["eggs"], "b": RESULT})
    assert (job.status, job.written, rows(farm, IN["eggs"])) == (Status.ERROR, (), EGGS)


@pytest.mark.parametrize("mode", ["always", "never"])
def test_a_variant_is_stored_as_json(project, monkeypatch, mode):
    monkeypatch.setenv("TABLEMILL_SHORTCUTS", mode)
    values = """{'d': DATE '2031-04-05'}::VARIANT AS v, ['a'::VARIANT] AS vs, {'VARIANT': 1, 'k': 2::VARIANT} AS s"""
    assert run(project, f"CREATE TABLE result AS SELECT {values}").problem is None
    types = [column.type.replace('"', "") for column in project.storage.table(TableId.parse(RESULT)).columns]
    assert (types, rows(project)[0][0]) == (["JSON", "JSON[]", "STRUCT(VARIANT INTEGER, k JSON)"], '{"d":"2031-04-05"}')


def test_a_statement_stops_at_the_timeout(project):
    job = run(project, f"CREATE TABLE result (n INT);\n{ENDLESS}", query_timeout=1)
    assert ("timeout of 1 s" in job.problem.message, job.problem.place.line, table_ids(project)) == (True, 2, [])


def test_cancel_stops_a_running_statement(project):
    task = Task()
    document = draft(project, f"CREATE TABLE result (n INT); {ENDLESS}")
    job = project.jobs.run(document, task, lambda job: job.codes and task.cancel())
    assert (job.status, job.codes[0].status, table_ids(project)) == (Status.CANCELLED, Status.CANCELLED, [])


def test_the_example_gives_a_week_for_six_cafes(tmp_path):
    with Project.create(tmp_path, "cafe") as project:
        project.jobs.run(project.transformations.get("staffing-outlook"))
        outlook = rows(project, "out.c-Staffing-outlook.outlook")
    assert len({(store, day) for store, day, *_ in outlook}) == len(outlook) == 42
    assert {row[-1] for row in outlook} == {"true", "false"}
