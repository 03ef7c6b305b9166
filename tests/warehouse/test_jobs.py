"""The warehouse languages in whole jobs: inputs, outputs, problems and limits."""

import json
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from tablemill.api import Project
from tablemill.api.operations.files import UploadFiles
from tablemill.engine.staging.database import Staging
from tablemill.engine.staging.runners import runner_for
from tablemill.model.errors import SqlError
from tablemill.model.imports import ImportOptions, Upload
from tablemill.model.jobs import Status
from tablemill.model.languages import Language
from tablemill.model.names import TableId
from tablemill.model.tables import Column
from tablemill.model.task import Task
from tests.support import EGGS, RESULT, command, draft, result_of, rows, run, table_ids

SNOWFLAKE, BIGQUERY = Language.SNOWFLAKE, Language.BIGQUERY
INPUTS = {"eggs": "in.c-farm.eggs"}


def outlook(path, example, as_text):
    with Project.create(path, example) as project:
        for file in (project.path / "data").glob("*.csv") if as_text else ():
            project.apply(UploadFiles((Upload(file.stem, file, ImportOptions(as_text=True)),)))
        job = project.jobs.run(project.transformations.get("staffing-outlook"))
        assert job.problem is None, str(job.problem)
        return rows(project, "out.c-Staffing-outlook.outlook")


@pytest.fixture(scope="module")
def duckdb_outlook(tmp_path_factory):
    return outlook(tmp_path_factory.mktemp("cafe"), "cafe", as_text=False)


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("example", ["cafe-snowflake", "cafe-bigquery"])
def test_the_cafe_example_gives_the_same_outlook_in_every_dialect(tmp_path, duckdb_outlook, example, as_text):
    assert outlook(tmp_path, example, as_text) == duckdb_outlook


@pytest.mark.parametrize("language", [Language.DUCKDB, SNOWFLAKE, BIGQUERY])
@pytest.mark.parametrize(("value", "said"), [("''", None), ("'Too few'", '"Too few"'), ("NULL", '"NULL"')])
def test_abort_transformation_stops_the_job_unless_it_is_empty(project, language, value, said):
    job = run(project, f"CREATE TABLE result AS SELECT 1 AS n;\nSET abort_transformation = {value};", language=language)
    if said is None:
        assert (job.problem, rows(project)) == (None, [("1",)])
    else:
        assert (job.problem.message, job.problem.place.line) == (f"Transformation aborted with message {said}.", 2)
        assert table_ids(project) == []


@pytest.mark.parametrize(
    ("language", "name"),
    [
        (SNOWFLAKE, '"in.c-farm"."eggs"'),
        (SNOWFLAKE, 'KBC_USE4_77."in.c-farm"."eggs"'),
        (SNOWFLAKE, """IDENTIFIER('"in.c-farm"."eggs"')"""),
        (BIGQUERY, "`in_c_farm`.`eggs`"),
        (BIGQUERY, "`kbc-77.in_c_farm.eggs`"),
        (BIGQUERY, "kbc-use4-77.in_c_farm.eggs"),
    ],
)
def test_storage_is_read_by_its_full_names_but_never_changed(farm, language, name):
    assert result_of(farm, f"CREATE TABLE result AS SELECT * FROM {name}", language=language) == EGGS
    assert "cannot change Storage" in run(farm, f"DELETE FROM {name} WHERE TRUE", language=language).problem.message


def test_changing_an_input_leaves_storage_alone(farm):
    script = """MERGE INTO "eggs" USING (SELECT 'b' AS h) ON "hen" = h WHEN MATCHED THEN UPDATE SET "n" = "n" * 2;
        ALTER TABLE "eggs" RENAME COLUMN "n" TO "Laid"; ALTER TABLE "eggs" RENAME TO "result";"""
    assert result_of(farm, script, INPUTS, language=SNOWFLAKE) == [("a", "3"), ("b", "10"), ("a", "4")]
    assert [column.name for column in farm.storage.table(TableId.parse(RESULT)).columns] == ["hen", "Laid"]
    assert rows(farm, "in.c-farm.eggs") == EGGS


def test_a_view_is_published_with_types_that_storage_has(project):
    script = "CREATE VIEW result AS SELECT '2031-05-06 10:00 +02:00'::TIMESTAMP_TZ AS t, [1, NULL] AS a"
    assert result_of(project, script, language=SNOWFLAKE) == [("2031-05-06 08:00:00+00", "[1,null]")]


def test_marked_variants_and_intervals_are_published_plainly(project):
    script = "CREATE TABLE result AS SELECT {'d': '2031-05-06'::DATE, 'f': 1.5::FLOAT, 'n': 0.00001} AS o"
    assert result_of(project, script, language=SNOWFLAKE) == [('{"d":"2031-05-06","f":1.5,"n":0.00001}',)]
    assert result_of(project, "CREATE TABLE result AS SELECT INTERVAL 2 DAY AS o", language=BIGQUERY) == [
        ("0-0 2 0:0:0",)
    ]


def test_an_output_cannot_have_columns_that_differ_only_by_case(project):
    job = run(project, 'CREATE TABLE result AS SELECT 1 AS "a", 2 AS "A"', language=SNOWFLAKE)
    assert "differ only by letter case" in job.problem.message


@pytest.mark.parametrize(
    ("language", "script", "place", "said"),
    [
        (SNOWFLAKE, 'SELECT 1;\nSELECT "n", hen FROM "eggs"', (2, 13), 'Write "hen"'),
        (SNOWFLAKE, "SELECT 'é',\n  1 FROM eggs", (2, 10), 'Write "eggs"'),
        (SNOWFLAKE, "SELECT 1 +\n HASH(1)", (2, 2), "Use MD5"),
        (SNOWFLAKE, "EXECUTE IMMEDIATE $$\nBEGIN\n  SELECT nope;\nEND; $$", (3, 10), "no column NOPE"),
        (SNOWFLAKE, "SELECT 1;\n\n  SELECT 'x'::INT", (3, 3), "'x' is not recognized"),
        (SNOWFLAKE, 'SELECT 1 FROM "in.c-farm"."egs"', (1, 15), "Did you mean in.c-farm.eggs?"),
        (BIGQUERY, "SELECT 1 FROM in_c_farm.egs", (1, 15), "Did you mean in_c_farm.eggs?"),
        (BIGQUERY, "SELECT UPPER(hen),\n  SUM(hen) FROM eggs", (2, 7), "Add a CAST"),
        (BIGQUERY, "SELECT * FROM hens", (1, 15), "No input mapping has that name"),
        (BIGQUERY, "SELECT n FROM eggs WHERE n >\nORDER BY 1", (2, 1), "expected an expression, found ORDER"),
    ],
)
def test_problems_point_into_the_users_own_sql(farm, language, script, place, said):
    problem = run(farm, script, INPUTS, {}, language=language).problem
    assert said in problem.message
    assert (problem.place.line, problem.place.column) == place


@pytest.mark.parametrize("language", [SNOWFLAKE, BIGQUERY])
@pytest.mark.parametrize("sql", ["(" * 3000 + "1" + ")" * 3000, "1" + " + 1" * 5000, "ABS(" * 900 + "1" + ")" * 900])
def test_deep_nesting_is_refused(project, language, sql):
    assert "nested too deeply" in run(project, f"SELECT {sql}", outputs={}, language=language).problem.message


def test_an_endless_loop_ends_at_the_timeout_even_with_a_handler(project):
    script = "BEGIN LOOP END LOOP; EXCEPTION WHEN ERROR THEN SELECT 1; END"
    assert "query timeout" in run(project, script, outputs={}, language=BIGQUERY, query_timeout=1).problem.message


def test_an_endless_loop_can_be_cancelled(project):
    task, document = Task(), draft(project, "BEGIN LOOP NULL; END LOOP; END", outputs={}, language=SNOWFLAKE)
    job = project.jobs.run(document, task, lambda job: job.codes and threading.Timer(0.05, task.cancel).start())
    assert job.status is Status.CANCELLED


def test_the_duckdb_sql_of_each_code_is_shown_without_running_it(farm):
    script = """
        /* ===== BLOCK: All ===== */
        /* ===== CODE: Share ===== */
        CREATE TABLE result AS SELECT 12 / COUNT(*) AS share, MAX(SAFE_CAST(hen AS INT64)) AS hen FROM eggs;
        ASSERT (SELECT COUNT(*) FROM eggs) > 0;
        /* ===== CODE: Typo ===== */
        SELECT shar FROM result;
        /* ===== CODE: More ===== */
        WHILE (SELECT COUNT(*) FROM result) < 3 DO INSERT INTO result (share) VALUES (1); END WHILE;
    """
    document = draft(farm, "\n".join(map(str.strip, script.splitlines())), INPUTS, language=BIGQUERY)
    binding = farm.checker.check(document, [], Task()).binding
    [typo] = binding.problems
    assert ("Did you mean share?" in typo.message, table_ids(farm)) == (True, ["in.c-farm.eggs"])
    translation = ";".join([*binding.duckdb_sql[0], *binding.duckdb_sql[2]])
    assert result_of(farm, translation, INPUTS) == [("4.0", None), ("1.0", None)]


def test_the_command_line_takes_a_component_id(project):
    create = ["--json", "transformation", "create", "--name", "t", "--component-id", BIGQUERY.component_id]
    assert command(project, *create, "--backend", "snowflake").returncode == 1
    assert json.loads(command(project, *create).stdout)["data"]["backend"] == "bigquery"


def test_a_duckdb_job_loads_no_rules(project):
    program = f"""
import sys
import tablemill.engine.executors.local.executor
assert not [name for name in sys.modules if name.endswith((".warehouse", ".snowflake", ".bigquery"))]
from tablemill.api import Project
from tests.support import run
with Project({str(project.path)!r}) as project:
    assert run(project, "CREATE TABLE result AS SELECT 1").problem is None
assert "tablemill.dialects.warehouse.functions" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr == ""


@pytest.mark.parametrize(("language", "names"), [(Language.DUCKDB, "t v n"), (SNOWFLAKE, "T V N"), (BIGQUERY, "t v n")])
def test_a_runner_lists_its_tables_and_keeps_the_last_result(database, language, names):
    table, view, column = names.split()
    with closing(Staging(database, Task())) as staging:
        runner = runner_for(language, staging)
        runner.run("CREATE TABLE t AS SELECT 'a' AS n; CREATE VIEW v AS SELECT n FROM t")
        assert runner.tables() == dict.fromkeys([table, view], (Column(column, "VARCHAR"),))
        assert runner.result() is None
        runner.run("SELECT n || 'b' AS n FROM v")
        assert staging.cursor.execute(f"FROM {runner.result()}").fetchall() == [("ab",)]


def test_a_statement_that_timed_out_takes_no_macro_from_the_next(database):
    endless = "SELECT MAX(UPPER(SEQ8())) FROM TABLE(GENERATOR(ROWCOUNT => 9000000000))"
    with closing(Staging(database, Task(), timeout=0.2)) as staging:
        runner = runner_for(SNOWFLAKE, staging)
        with pytest.raises(SqlError, match="timeout"):
            runner.run(endless)
        staging.work_for(Task(), 30)
        assert runner.run("SELECT UPPER('a')").rows == 1
