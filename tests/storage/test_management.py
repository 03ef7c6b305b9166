"""Buckets, tables, aliases, snapshots and their history."""

import json
import subprocess
import sys

import duckdb
import pytest

from tablemill.api import Project
from tablemill.api.operations.storage import (
    CreateAlias,
    CreateBucket,
    CreateSnapshot,
    CreateTable,
    DeleteBucket,
    DeleteTable,
    DescribeTable,
    ReclaimSpace,
    Redo,
    RenameBucket,
    RenameTable,
    RestoreSnapshot,
    SetPrimaryKey,
    Undo,
)
from tablemill.model.browsing import View
from tablemill.model.errors import InvalidInput
from tablemill.model.names import TableId
from tablemill.model.tables import Column, RowFilter
from tablemill.model.task import Task
from tablemill.storage.instances import MEMORY_VARIABLE
from tablemill.storage.ledger import KEPT_VERSIONS
from tests.support import EGGS, RESULT, command, create, result_of, rows, run, table_ids, upload

EGGS_ID, OTHER = "in.c-farm.eggs", "out.c-shop.eggs"
FILL_THE_DISK = """
import resource, sys
from tablemill.__main__ import main
resource.setrlimit(resource.RLIMIT_FSIZE, (4_000_000, 4_000_000))
main()
"""


def test_a_rename_moves_the_mappings_and_undo_moves_them_back(farm):
    create(farm, "", {"eggs": "in.c-farm.EGGS"}, {"eggs": "in.c-farm.more"}, name="mapped")
    create(farm, 'FROM "in.c-farm"."eggs"', name="named")
    assert farm.storage.usage([TableId.parse(EGGS_ID)]).transformations == ["mapped", "named"]
    assert farm.apply(RenameTable(EGGS_ID, "in.c-farm.laid")).result == []
    assert farm.transformations.get("named").blocks[0].codes[0].script == 'FROM "in.c-farm"."laid"'
    farm.apply(RenameBucket("in.c-farm", "hens"))
    document = farm.transformations.get("mapped")
    assert (document.inputs[0].source, document.outputs[0].destination) == ("hens.laid", "hens.more")
    farm.apply(Undo())
    farm.apply(Undo())
    assert (farm.transformations.get("mapped").inputs[0].source, table_ids(farm)) == (EGGS_ID, [EGGS_ID])


def test_buckets_and_tables_are_created_described_and_deleted(project):
    project.apply(CreateBucket("out.c-shop", "For sale"))
    project.apply(
        CreateTable(
            OTHER,
            (
                Column("id", "integer"),
                Column("price", "NUMERIC(6,2)"),
            ),
            ("ID",),
        )
    )
    project.apply(DescribeTable(OTHER, "By the dozen"))
    upload(project, "out.c-SHOP.Eggs", "id,price\n1,2\n")
    table = project.storage.table(TableId.parse(OTHER))
    assert (table.description, table.primary_key) == ("By the dozen", ("id",))
    project.apply(DeleteBucket("out.c-shop", force=True))
    assert project.storage.buckets() == []
    project.apply(Undo())
    assert (project.storage.buckets()[0].description, project.storage.table(TableId.parse(OTHER))) == (
        "For sale",
        table,
    )


def test_a_key_must_hold(farm):
    with pytest.raises(InvalidInput, match="hen = a"):
        farm.apply(SetPrimaryKey(EGGS_ID, ("hen",)))
    assert farm.apply(
        SetPrimaryKey(
            EGGS_ID,
            (
                "hen",
                "n",
            ),
        )
    ).result.primary_key == ("hen", "n")


def test_an_alias_follows_its_source_and_cannot_be_written(farm):
    farm.apply(CreateAlias(OTHER, EGGS_ID, RowFilter("hen", ("a",))))
    with pytest.raises(InvalidInput, match="alias"):
        farm.apply(Undo(farm.storage.history.changes()[-1].id))
    upload(farm, EGGS_ID, "hen,n,size\na,9,L\nb,1,S\n")
    assert result_of(farm, "CREATE TABLE result AS FROM a", {"a": OTHER}) == [("a", "9", "L")]
    assert "is an alias" in run(farm, "CREATE TABLE a (n INT)", outputs={"a": OTHER}).problem.message
    farm.apply(RenameBucket("in.c-farm", "hens"))
    farm.apply(DeleteTable("hens.eggs", force=True))
    assert table_ids(farm) == [RESULT]


def test_an_undo_that_would_discard_a_later_change_stops(farm):
    first = run(farm, "CREATE TABLE result AS SELECT 1")
    upload(farm, RESULT, "n\n2\n")
    with pytest.raises(InvalidInput, match=r"later change to out.c-farm.result: \"Upload of upload.csv"):
        farm.apply(Undo(farm.storage.history.of_job(first.id).id))
    assert rows(farm) == [("2",)]


def test_a_jobs_tables_can_be_read_as_before_and_after(farm):
    job = run(farm, "CREATE TABLE a AS SELECT 1", outputs={"a": EGGS_ID})
    [pair] = farm.storage.history.tables(farm.storage.history.of_job(job.id))
    assert [farm.storage.sheet(table).rows(View(), range(9), Task()) for table in pair] == [EGGS, [("1",)]]


def test_history_is_bounded_but_a_snapshot_stays(farm):
    snapshot = farm.apply(CreateSnapshot(EGGS_ID, "Spring")).result
    for n in range(KEPT_VERSIONS + 3):
        run(farm, f"CREATE TABLE a AS SELECT {n}", outputs={"a": EGGS_ID})
    for _ in range(KEPT_VERSIONS):
        farm.apply(Undo())
    with pytest.raises(InvalidInput, match="too old"):
        farm.apply(Undo())
    farm.apply(RestoreSnapshot(snapshot.id, OTHER))
    assert (rows(farm, EGGS_ID), rows(farm, OTHER)) == ([("2",)], EGGS)
    farm.close()
    with duckdb.connect(farm.path / "storage.duckdb") as client:
        kept = client.sql("FROM duckdb_tables() WHERE table_name LIKE 'rows%'").fetchall()
    assert len(kept) == KEPT_VERSIONS + 2


def test_space_is_given_back(farm):
    run(farm, "CREATE TABLE result AS SELECT md5(range::TEXT) FROM range(300000)")
    farm.apply(DeleteTable(RESULT, force=True))
    farm.apply(ReclaimSpace())
    farm.apply(Undo())
    assert farm.storage.table(TableId.parse(RESULT)).row_count == 300_000
    farm.apply(Redo())
    assert farm.apply(ReclaimSpace(forget_history=True)).result > 3_000_000
    assert result_of(farm, "CREATE TABLE result AS FROM eggs", {"eggs": EGGS_ID}) == EGGS


@pytest.mark.unix("a limit on file size")
@pytest.mark.parametrize("count", [100_000, 1_000_000], ids=["in the log", "in the file"])
def test_a_disk_that_takes_no_more_fails_cleanly(farm, count):
    script = f"CREATE TABLE a AS SELECT sha256(range::TEXT), md5(range::TEXT) FROM range({count})"
    create(farm, script, outputs={"a": EGGS_ID})
    line = [sys.executable, "-c", FILL_THE_DISK, "job", "run", "--config-id", "t", "--project", farm.path]
    done = subprocess.run(line, capture_output=True, text=True)
    assert (done.returncode, "Traceback" in done.stderr, rows(farm, EGGS_ID)) == (1, False, EGGS)


@pytest.mark.unix("a limit on file size")
def test_a_run_that_fits_the_log_but_not_the_file_is_kept(farm):
    create(farm, "CREATE TABLE result AS SELECT sha256(range::TEXT) FROM range(45000)")
    line = [sys.executable, "-c", FILL_THE_DISK, "job", "run", "--config-id", "t", "--project", farm.path]
    assert subprocess.run(line, capture_output=True, text=True).stderr == ""
    assert farm.storage.table(TableId.parse(RESULT)).row_count == 45_000


def test_memory_has_a_cap_that_can_be_set(farm, monkeypatch):
    farm.close()
    monkeypatch.setenv(MEMORY_VARIABLE, "500MiB")
    with Project(farm.path) as project:
        assert result_of(project, "CREATE TABLE result AS SELECT current_setting('memory_limit')") == [("350.0 MiB",)]


def test_the_command_line(farm):
    def answer(*arguments):
        return json.loads(command(farm, "--json", *arguments).stdout)

    create(farm, "", {"eggs": EGGS_ID}, {})
    wrong = answer("job", "run", "--config-id", "t", "--component-id", "keboola.snowflake-transformation")
    assert "keboola.duckdb-transformation" in wrong["error"]["message"]
    assert answer("storage", "delete-table", "--table-id", EGGS_ID)["data"]["used_by"] == ["t"]
    assert answer("job", "undo")["data"]["tables"] == [EGGS_ID]
    assert (answer("job", "list")["data"], rows(farm, EGGS_ID)) == ([], EGGS)
