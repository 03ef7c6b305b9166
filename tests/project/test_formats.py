"""Projects that released versions stored. Never regenerate a sample: a new format gets one of its own."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tablemill.api import Project
from tablemill.api.operations.connections import TrustConnection
from tablemill.api.operations.flows import RunFlow
from tablemill.api.operations.storage import Undo
from tablemill.api.operations.updates import Update
from tablemill.model.browsing import View
from tablemill.model.flow_runs import FlowStatus
from tablemill.model.jobs import Status
from tablemill.model.languages import Language
from tablemill.model.names import TableId
from tablemill.model.task import Task
from tablemill.model.updates import Choice, UpdateOutcome
from tests.support import rows, table_ids

TOTALS, LOG = "out.c-shop.totals", "out.c-shop.log"
SALES = [
    ("2026-03-01", "Pier", "12", "2.50"),
    ("2026-03-13", "Pier", "8", "2.50"),
    ("2026-03-13", "Žitná", "5", "3.10"),
]


def open_sample(format, folder):
    shutil.unpack_archive(Path(__file__).with_name(f"format-{format}.zip"), folder / "shop")
    return Project(folder / "shop")


@pytest.fixture
def stored(tmp_path):
    with open_sample(1, tmp_path) as project:
        yield project


def test_storage_is_whole(stored):
    assert table_ids(stored) == ["in.c-shop.pier", "in.c-shop.sales", LOG, TOTALS]
    assert (rows(stored, "in.c-shop.sales"), rows(stored, "in.c-shop.pier")) == (SALES, SALES[:2])
    assert stored.storage.table(TableId.parse("in.c-shop.sales")).primary_key == ("day", "shop")
    assert [snapshot.name for snapshot in stored.storage.snapshots()] == ["Before March ended"]
    assert [file.name for file in stored.scripts.files(Task())] == ["sales.csv"]
    [kept] = stored.workspaces.open("scratch").tables(Task())
    assert kept.rows(View(), range(1), Task()) == [("7",)]


def test_history_is_whole_and_can_be_undone(stored):
    jobs = stored.jobs.history()
    assert [(job.transformation_id, job.status) for job in jobs] == [
        (id, Status.SUCCESS) for id in ("log", "totals", "totals")
    ]
    assert len(stored.transformations.versions("totals")) == 5
    assert stored.transformations.version("totals", 1).variables == {}
    assert [run.status for run in stored.flows.runs()] == [FlowStatus.SUCCESS]
    assert stored.transformations.restore(stored.transformations.last_deleted("discarded")).document.name == "Discarded"
    assert rows(stored, TOTALS) == [("Pier", "50.00")]
    stored.apply(Undo(stored.storage.history.of_job(jobs[1].id).id))
    assert rows(stored, TOTALS) == [("Pier", "50.00"), ("Žitná", "15.50")]


def test_its_definitions_still_run(stored):
    stored.run("totals")
    assert rows(stored, TOTALS) == [("Pier", "50.00"), ("Žitná", "15.50")]
    assert stored.apply(RunFlow("nightly")).result.status is FlowStatus.SUCCESS
    assert rows(stored, LOG) == [("Pier", "4.000000"), ("Pier", "2.666667"), ("Žitná", "1.666667")]  # not read twice


def test_its_receipts_and_bookmarks_move_into_storage(stored):
    assert stored.updates.survey().states["log"].is_up_to_date
    stored.close()
    shutil.rmtree(stored.path / ".tablemill")
    with Project(stored.path) as project:
        before = rows(project, LOG)
        assert all(item.went_well for item in project.updates.run())
        assert rows(project, LOG) == before


def test_rows_from_before_the_migration_count_as_history(stored):
    script = stored.path / "transformations/log/script.sql"
    script.write_text(script.read_text().replace("/ 3", "/ 4"))
    before = rows(stored, LOG)
    outcomes = {item.id: item.outcome for item in stored.updates.run()}
    assert (outcomes["log"], rows(stored, LOG)) == (UpdateOutcome.NEEDS_CHOICE, before)
    stored.apply(Update(choices={"log": Choice.REBUILD}))
    assert [third for _, third in rows(stored, LOG)] == ["3.000000", "2.000000", "1.250000"]


def test_format_2_has_its_parts_folders_typed_tables_and_reports(tmp_path):
    with open_sample(2, tmp_path) as project:
        assert rows(project, "in.c-main.stock") == [(str(id), "1") for id in range(1, 301) if id != 7] + [("7", "5")]
        assert len(rows(project, "in.c-main.branches")) == 6
        assert all(state.is_up_to_date for state in project.updates.survey().states.values())
        project.apply(Undo())
        assert rows(project, "out.c-close.log") == [("300",)]
        (project.path / "data/sales/Sales 2026-06.xlsx").unlink()
        outcomes = {item.id: item.outcome for item in project.updates.run()}
        assert (outcomes["log"], outcomes["month-end"]) == (UpdateOutcome.RAN, UpdateOutcome.DELIVERED)
        assert rows(project, "out.c-close.log") == [("300",), ("5",)]
        assert project.read("out.c-close.results")["Net sales"].sum() == 663_031 - 148_773


def test_format_2_has_its_connections_watermarks_flows_and_recipes(tmp_path):
    with open_sample("2-database", tmp_path) as project, closing(sqlite3.connect(project.path / "till.db")) as till:
        assert sorted(rows(project, "out.c-till.titles")) == [("Mill", "5"), ("Pier", "20")]
        assert rows(project, "out.c-till.largest") == [("12",)]
        assert project.transformations.get("largest").connection == "till"
        assert project.transformations.get("titles").language is Language.OPENREFINE
        assert project.updates.survey().states["titles"].is_up_to_date
        assert [run.status for run in project.flows.runs()] == [FlowStatus.SUCCESS]
        with till:
            till.execute("INSERT INTO orders VALUES (4, 'mill', 1)")
        project.apply(TrustConnection("till"))
        assert project.apply(RunFlow("night")).result.status is FlowStatus.SUCCESS
        assert [id for id, _, _ in rows(project, "in.c-till.orders")] == ["1", "2", "3", "4"]
        assert sorted(till.execute("SELECT * FROM totals")) == [("mill", 6), ("pier", 20)]


def test_a_file_that_was_added_in_format_1_replaces_just_its_own_rows(tmp_path):
    with open_sample("1-added-file", tmp_path) as project:
        assert rows(project, "in.c-shop.sales") == [("1", "10"), ("2", "20"), ("3", "30")]
        (project.path / "feb.csv").write_text("id,n\n3,31\n4,40\n")
        project.updates.run()
        assert rows(project, "in.c-shop.sales") == [("1", "10"), ("2", "20"), ("3", "31"), ("4", "40")]
        project.apply(Undo())
        project.apply(Undo())
        assert rows(project, "in.c-shop.sales") == [("1", "10"), ("2", "20")]
