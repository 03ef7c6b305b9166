"""Move to Spark, and steps there."""

from dataclasses import replace

import pytest

from tablemill.api import Project
from tablemill.api.operations.spark import MoveToSpark, spark_translation
from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tablemill.model.mappings import ServerInput
from tablemill.model.names import TableId
from tablemill.model.spark_moves import ResultsDiffer
from tablemill.model.steps import Step, steps_of, with_step
from tablemill.model.task import Task
from tests.spark.support import on_spark, succeeds
from tests.support import command, connect, create, rows

EGGS = {"eggs": "in.c-farm.eggs"}


@pytest.mark.slow
@pytest.mark.parametrize("example", ["cafe", "cafe-steps"])
def test_the_cafe_gives_the_same_tables(example, cluster, sql, tmp_path):
    with Project.create(tmp_path / "cafe", example) as cafe:
        connect(cafe, cluster.url, "cluster")
        for local in sorted(cafe.transformations.listing().documents, key=lambda each: each.id):
            (table,) = cafe.run(local.id).written
            before, columns = rows(cafe, table.table_id), cafe.storage.table(TableId.parse(table.table_id)).columns
            said = command(cafe, "transformation", "move-to-spark", "--config-id", local.id, "--connection", "cluster")
            assert f"rows: {table.rows} the same" in said.stdout and not said.stderr, said.stderr
            moved = cafe.transformations.get(local.id)
            assert (moved.language, moved.connection) == (Language.SPARK, "cluster")
            assert [step for *_, step in steps_of(moved)] == [step for *_, step in steps_of(local)]
            assert "Running on cluster" in cafe.run(local.id).log[0].text
            assert sorted(rows(cafe, table.table_id)) == sorted(before)
            after = cafe.storage.table(TableId.parse(table.table_id)).columns
            assert [(c.name, c.kind) for c in after] == [(c.name, c.kind) for c in columns]
        assert not command(cafe, "transformation", "rollback", "--config-id", local.id, "--version", 1).returncode
        assert cafe.transformations.get(local.id) == local


@pytest.mark.slow
def test_a_difference_is_shown_and_the_move_refused(farm, sql):
    script = "CREATE TABLE result AS SELECT hen, sum(n / 10) AS share, now() AS at FROM eggs GROUP BY hen"
    local = create(farm, script, EGGS)
    with pytest.raises(ResultsDiffer) as refusal:
        farm.apply(MoveToSpark("t", "cluster"))
    (table,) = refusal.value.tables
    assert str(table) == "out.c-farm.result, rows: 2 only here, 2 only on Spark" and len(table.rows) == 4
    assert farm.transformations.get("t") == local and not farm.jobs.history()


@pytest.mark.slow
def test_statements_that_spark_lacks_are_made_of_others_and_a_preview_moves_nothing(farm, sql):
    script = """
        CREATE MACRO part(x, of := 3) AS x / of;
        CREATE TABLE result (hen TEXT, n INT, noise DOUBLE);
        INSERT INTO result BY NAME SELECT part(n) AS n, hen FROM eggs WHERE n IN ({{ sizes }});
        INSERT INTO result VALUES ('z', 2.5, NULL), ('gone', 0, 1);
        DELETE FROM result WHERE noise > 0;
        UPDATE eggs SET n = n / 2, hen = upper(hen) WHERE n > 3;
        ALTER TABLE eggs ADD COLUMN spare INT;
        ALTER TABLE eggs DROP COLUMN hen;
        ALTER TABLE eggs RENAME COLUMN n TO halved;
        ALTER TABLE eggs RENAME TO changed;
        CREATE OR REPLACE VIEW tenths AS SELECT sum(range / 10) AS noise FROM range(10000);
        CREATE OR REPLACE TABLE result AS SELECT hen, part(n, of := 2), tenths.noise, changed.*
        FROM result, tenths, changed;
        DROP VIEW tenths;
        SET VARIABLE ABORT_TRANSFORMATION = (SELECT CASE WHEN count(*) = 9 THEN '' ELSE 'lost' END FROM result);
    """
    local = create(farm, script, EGGS, variables={"sizes": "3, 5"})
    (table,) = farm.preview(MoveToSpark("t", "cluster")).result.tables
    assert table.difference.unchanged == 9 and farm.transformations.get("t") == local


@pytest.mark.slow
def test_a_step_follows_the_columns_and_values_of_a_table_on_the_cluster(project, sql):
    sql("CREATE TABLE eggs AS VALUES ('a', 'May', 3), ('a', 'June', 4) AS t(hen, month, n)")
    form = {"group_by_columns": ["hen"], "names_from": "month", "values_from": "n", "function": "sum"}
    script = Step("pivot", ("eggs",), "result", form).script()
    document = on_spark(project, script, server_inputs=(ServerInput("eggs", "eggs", schema="shop"),))
    succeeds(project, document)
    sql("INSERT INTO eggs VALUES ('a', 'April', 1)")
    succeeds(project, document)
    assert rows(project) == [("a", "1", "3", "4")]  # months stand in their own order
    known = project.catalog.check(document, Task()).known_before(0).tables["eggs"]
    assert [(column.name, column.type) for column in known.columns][1:] == [("month", "VARCHAR"), ("n", "INTEGER")]


def test_a_step_on_spark_is_generated_and_edited_without_the_cluster(farm):
    steps = [
        Step("formula", ("eggs",), "halves", {"formula": "([n] / 2)::INT", "result_name": "half a box"}),
        Step("remove_columns", ("halves",), "result", {"columns": ["n"]}),
    ]
    script = "\n".join(f"/* ===== CODE: {step.id} ===== */\n{step.script()}" for step in steps)
    document = on_spark(farm, script, EGGS)
    report = farm.catalog.check(document, Task())
    first, second = (code for _, code in report.document.codes())
    assert not report.findings and farm.scripts.trust.covers(report.document, {})
    assert "CAST(bround((n / 2)) AS INTEGER) AS `half a box`" in first.script and "EXCEPT (n)" in second.script
    assert [column.name for column in report.binding.tables["result"].columns] == ["hen", "half a box"]

    edited = with_step(
        report.document, first.key, replace(steps[0], parameters={"formula": "hash(n)", "result_name": "h"})
    )
    (finding,) = farm.catalog.check(edited, Task()).findings
    assert finding.problem.message == "This step cannot run on Spark. hash() has no exact equal in Spark SQL."


def test_what_cannot_be_translated_is_named_at_its_line_before_the_cluster_is_asked(farm):
    connect(farm, "sc://localhost:1", "cluster")
    local = create(farm, "CREATE TABLE result AS\nSELECT hen,\n  strip_accents(hen) AS plain FROM eggs", EGGS)
    with pytest.raises(InvalidInput, match=r"line 3, column 3: strip_accents\(\) has no exact equal"):
        farm.apply(MoveToSpark("t", "cluster"))
    assert spark_translation(farm, local, Task()).codes[0].after == ""
