"""Transformations in Spark SQL and in Python on a real cluster."""

import socket
import subprocess
import threading
import time
from dataclasses import replace

import pytest

from tablemill.engine.previews.previewer import Spot
from tablemill.model.checks import Check
from tablemill.model.connections import PasswordRefused, ServerError, ServerTable
from tablemill.model.errors import Cancelled
from tablemill.model.jobs import Status
from tablemill.model.languages import Language
from tablemill.model.mappings import ServerInput, ServerOutput
from tablemill.model.markers import parse_script
from tablemill.model.names import TableId
from tablemill.model.task import Task
from tests.programs import free_port
from tests.spark.support import on_spark, succeeds
from tests.support import RESULT, TABLEMILL, connect, result_of, rows, table_ids

pytestmark = pytest.mark.slow
EGGS = {"eggs": "in.c-farm.eggs"}
ENDLESS = "SELECT java_method('java.lang.Thread', 'sleep', id + 600000) FROM range(0, 2, 1, 2)"  # on both workers


def test_a_cluster_tells_its_version_schemas_and_tables(spark, sql):
    sql("CREATE TABLE hens (name STRING)")
    sql("CREATE VIEW brown AS SELECT * FROM hens")
    assert spark.version(Task()).startswith("Spark 4.")
    assert spark.schemas(Task())[0] == "default" and "shop" in spark.schemas(Task())
    assert spark.tables("shop", Task()) == [ServerTable("shop", "brown", True), ServerTable("shop", "hens")]


def test_a_cluster_that_is_down_or_refuses_the_token_says_so(project, cluster, monkeypatch):
    with pytest.raises(ServerError, match=r"^Could not connect to down: .*Connection refused"):
        connect(project, f"sc://127.0.0.1:{free_port()}", "down").version(Task())
    if cluster.token:
        monkeypatch.setenv("TABLEMILL_PASSWORD_CLUSTER", "not-the-token")
        with pytest.raises(PasswordRefused, match="refused the token") as refusal:
            connect(project, cluster.url, "cluster").version(Task())
        assert "not-the-token" not in str(refusal.value)
        monkeypatch.setenv("TABLEMILL_PASSWORD_PLAIN", cluster.token)
        with pytest.raises(ServerError, match="does not use TLS"):
            connect(project, cluster.url.replace("localhost", "127.0.0.1"), "plain").version(Task())


def test_cancel_ends_the_wait_for_an_address_that_never_answers(project, thin_client):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        server, task = connect(project, f"sc://127.0.0.1:{silent.getsockname()[1]}"), Task()
        threading.Thread(target=lambda: (silent.accept(), task.cancel())).start()
        with pytest.raises(Cancelled):
            server.version(task)


def test_a_sorted_table_of_many_files_keeps_its_order(project, sql):
    script = """SET spark.sql.adaptive.enabled = false; SET spark.sql.shuffle.partitions = 5;
        CREATE TABLE result AS SELECT id, repeat(md5(string(id)), int(id)) AS pad FROM range(50) ORDER BY id"""
    succeeds(project, on_spark(project, script))
    assert [int(row[0]) for row in rows(project)] == list(range(50))


def test_values_go_there_and_come_back_exactly(project, sql):
    values = r"""12345678901234567890.123456789012345678 AS wide, 0.1::FLOAT AS f, 'nan'::DOUBLE AS nan,
        DATE '0001-01-01' AS old, TIMESTAMP '1500-03-29 02:30:00.000001' AS plain,
        TIMESTAMPTZ '2026-10-25 02:30:00+02' AS zoned, '\xFF'::BLOB AS bytes, e'a\n${x}\\ 🐔' AS "a b.c`",
        [[1, NULL], NULL] AS lists, {'a b': [TIMESTAMP '2026-01-01'], 'z': TIMESTAMPTZ '2026-01-01'} AS struct,
        MAP {'k': 1.50} AS map, NULL::BOOLEAN AS nothing"""
    widened = f"{2**64 - 1}::UBIGINT AS u, {10**37}::HUGEINT AS h, TIME '10:00:01' AS time, INTERVAL 1 MONTH AS span"
    before = result_of(project, f"CREATE TABLE result AS SELECT {values}, {widened}")
    script = "CREATE TABLE back AS SELECT *, INTERVAL 2 YEAR AS y, INTERVAL 1 DAY AS d, parse_json('[1]') AS v FROM t"
    job = succeeds(project, on_spark(project, script, {"t": RESULT}, {"back": "out.c-farm.back"}))
    assert rows(project, "out.c-farm.back") == [(*before[0], "INTERVAL '2' YEAR", "24:00:00", "[1]")]
    ours, theirs = (project.storage.table(TableId.parse(id)).columns for id in (RESULT, "out.c-farm.back"))
    assert theirs[:12] == ours[:12]
    assert 'The column "time" is text on Spark, which has no TIME.' in [line.text for line in job.log]

    result_of(project, "CREATE TABLE result AS SELECT 'infinity'::DATE AS until")
    problem = project.jobs.run(project.transformations.get("t")).problem
    assert problem.message == 'The column "until" has the value infinity, which Spark cannot hold.'


@pytest.mark.parametrize(
    ("statement", "said", "column"),
    [
        ("SELECT '🐔', pryce FROM eggs", "A column, variable, or function parameter with name `pryce` cannot be", 13),
        ("SELECT n FROM eggs WHERE n = = 1", "Syntax error at or near '='.", 30),
        ("SELECT 1, 1 / (n - n) FROM eggs", "Division by zero.", 11),
        ("SELECT * FROM hens", 'There is no table "hens" here.', 15),
        ("SET ABORT_TRANSFORMATION = (SELECT max(hen) FROM eggs)", "Transformation aborted", 1),
    ],
)
def test_a_failure_is_shown_at_its_place_and_publishes_nothing(farm, sql, statement, said, column):
    problem = farm.jobs.run(on_spark(farm, f"CREATE VIEW result AS SELECT * FROM eggs;\n{statement}", EGGS)).problem
    assert problem.message.startswith(said) and "\n" not in problem.message and "tablemill_" not in problem.message
    assert (problem.place.line, problem.place.column) == (2, column)
    assert RESULT not in table_ids(farm)


def test_a_variable_stays_text_and_a_preview_shows_a_table(farm, sql):
    script = "CREATE TEMPORARY VIEW result AS SELECT '{{ name }}' AS name, count(*) AS n FROM eggs"
    document = on_spark(farm, script, EGGS, variables={"name": "\\'; ${env:HOME}"})
    succeeds(farm, document)
    assert rows(farm) == [("\\'; ${env:HOME}", "3")]
    previewer = farm.server_previewer()
    assert previewer.preview(document, Spot(0), Task()).sheet.row_count == 1
    previewer.close()


def assert_workers_are_free(spark):
    with spark.connect(Task()) as session:
        session.timeout = 60
        assert session.count("range(0, 10, 1, 2)") == 10


def test_cancel_stops_the_work_on_the_cluster(project, spark, sql):
    task = Task()
    document = on_spark(project, ENDLESS, outputs={})
    job = project.jobs.run(document, task, lambda job: job.codes and threading.Timer(4, task.cancel).start())
    assert job.status is Status.CANCELLED
    assert_workers_are_free(spark)


def test_the_next_job_removes_the_schema_and_the_work_of_one_that_was_killed(project, spark, sql):
    document = on_spark(project, f"CREATE TABLE made (n INT); {ENDLESS}", outputs={})
    with subprocess.Popen([*TABLEMILL, "job", "run", "--config-id", "t", "--project", project.path]) as process:
        while not any(job.codes for job in project.jobs.history()):
            assert process.poll() is None
            time.sleep(0.2)
        time.sleep(4)
        process.kill()
    assert sql("SHOW SCHEMAS LIKE 'tablemill_*'")
    succeeds(project, replace(document, blocks=parse_script("SHOW TABLES")))
    assert_workers_are_free(spark)


def test_outputs_stay_on_the_cluster_and_are_published_together(project, sql, tmp_path):
    sql("CREATE TABLE eggs AS VALUES ('a', 3), ('b', 5), ('a', 4) AS t(hen, n)")
    sql("CREATE TABLE totals (n BIGINT, note STRING, hen STRING) PARTITIONED BY (hen)")
    sql("INSERT INTO totals VALUES (1, 'kept', 'a'), (2, 'old', 'z'), (9, 'gone', 'y')")
    sql(f"CREATE TABLE shared (n INT) LOCATION '{tmp_path}/shared'")
    script = "CREATE VIEW sums AS SELECT hen, sum(n) AS n FROM e GROUP BY hen; CREATE VIEW one AS SELECT {{ n }} AS n"
    upsert = {"incremental": True, "primary_key": ("hen",), "delete_where_column": "hen", "delete_where_values": ("y",)}
    outputs = (
        ServerOutput("sums", "totals", schema="shop", **upsert),
        ServerOutput("one", "shared", schema="shop", replace=True),
        ServerOutput("one", "own", schema="shop", checks=(Check("range", ("n",), max=5),)),
    )
    inputs = (ServerInput("eggs", "e", schema="shop"),)
    document = on_spark(project, script, outputs={}, server_inputs=inputs, server_outputs=outputs, variables={"n": "1"})

    def state():
        return sorted(sql("SELECT * FROM totals UNION ALL SELECT n, 'shared', '' FROM shared"))

    before = state()
    assert "1 check failed" in project.jobs.run(document, values={"n": "6"}).problem.message
    assert 'cannot hold "1.5" exactly' in project.jobs.run(document, values={"n": "1.5"}).problem.message
    assert state() == before and not sql("SHOW TABLES LIKE 'own'")
    succeeds(project, document)
    sql("REFRESH TABLE totals"), sql("REFRESH TABLE shared")
    assert state() == [(1, "shared", ""), (2, "old", "z"), (5, None, "b"), (7, "kept", "a")]
    assert sql("SELECT * FROM own") == [(1,)] and len(sql("SHOW PARTITIONS totals")) == 3
    assert list(tmp_path.glob("shared/*.parquet"))


def test_a_publication_that_was_cut_short_is_taken_back(spark, sql):
    from tablemill.databases.spark.loading import TableLoad, tidy

    sql("CREATE VIEW source AS SELECT 'new' AS state")
    with spark.connect(Task()) as session:
        loads = []
        for name in "ab":
            sql(f"CREATE TABLE {name} AS SELECT 'old' AS state")
            loads.append(TableLoad(session, "tablemill_dead", "shop", name, True, "shop.source"))
            loads[-1].prepare(key=())
        loads[0].take_place()
        tidy(session, "tablemill_dead", ["shop"])
    assert sql("SELECT * FROM a UNION ALL SELECT * FROM b") == [("old",), ("old",)]


PYTHON = """
# ===== BLOCK: Sum =====
# ===== CODE: Totals =====
from pyspark.sql import SparkSession, functions as F
assert SparkSession.builder.getOrCreate() is spark

def shout(text):
    return text.upper()

outputs["result"] = inputs["eggs"].groupBy(F.udf(shout)("hen").alias("hen")).agg(F.sum("{{ column }}").alias("n"))
print("rows:", outputs["result"].count())
# ===== CODE: Copy =====
spark.sql("CREATE TABLE copy AS SELECT * FROM result")
spark.stop()
"""


def test_python_has_a_session_with_the_mapped_tables(farm, sql):
    there = (ServerOutput("copy", "totals", schema="shop"),)
    document = on_spark(farm, PYTHON, EGGS, language=Language.PYTHON, server_outputs=there, variables={"column": "n"})
    job = succeeds(farm, document)
    assert sorted(rows(farm)) == [("A", "7"), ("B", "5")] and sorted(sql("FROM totals")) == [("A", 7), ("B", 5)]
    assert "rows: 2" in [line.text for line in job.log] and [code.table for code in job.codes] == ["result", None]

    job = farm.jobs.run(document, values={"column": "pryce"})
    assert "`pryce` cannot be resolved" in job.problem.message and job.problem.place.line == 7
    failing = replace(
        document,
        blocks=parse_script(
            PYTHON.replace("text.upper()", "int(text)"),
        ),
    )
    assert "ValueError: invalid literal for int()" in farm.jobs.run(failing).problem.message.splitlines()[0]
    assert not [line for line in job.log if "org.apache" in line.text or "Warning" in line.text]
