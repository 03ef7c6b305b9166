from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from tablemill.model.flows import ExportTask, Phase, RunTask, Schedule
from tests.support import RESULT, create, rows, upload
from tests.ui.analyst import LEFT, NO_KEYS

SUM = "CREATE TABLE result AS SELECT sum(n) * {{ k }} AS n FROM eggs"


@pytest.fixture(autouse=True)
def totals(farm):
    create(farm, SUM, {"eggs": "in.c-farm.eggs"}, name="Totals", variables={"k": "1"})


def node(analyst, label):
    return analyst.bench.navigator.tree.rows.lines[analyst.tree().index(label)].node


def stored_flow(analyst, project, *tasks, **fields):
    flow = project.flows.create(replace(project.flows.draft("Daily"), phases=(Phase("One", tasks),), **fields)).document
    analyst.wait(lambda: "Daily" in analyst.tree())
    return flow


def test_the_state_shows_everywhere_and_one_key_updates(analyst, farm, tmp_path):
    assert node(analyst, "Totals").detail == "not run"
    analyst.press("F6")
    assert (node(analyst, "Totals").detail, "Update everything" in analyst.tree()) == ("up to date", False)
    upload(farm, "in.c-farm.eggs", "n\n1\n")
    analyst.look()
    analyst.open("Totals")
    assert "in.c-farm.eggs has changed" in node(analyst, "Totals").tip
    assert analyst.sees("in.c-farm.eggs has changed")
    analyst.click("Update everything")
    assert (rows(farm), analyst.sees("Up to date")) == ([("1",)], True)
    analyst.row_menu("eggs", "Linked to its file")
    (tmp_path / "upload.csv").write_text("n\n20\n")
    analyst.open("result")
    analyst.wait(lambda: analyst.sees("The linked file of in.c-farm.eggs has changed"))
    analyst.click("Update this table")
    assert rows(farm) == [("20",)]
    analyst.open("Totals")
    assert not analyst.sees("· out of date")


def test_a_flow_is_built_dragged_into_order_and_run_again_from_its_failure(analyst, farm):
    analyst.open("More")
    analyst.open("New flow")
    analyst.fill("Name", "Daily")
    analyst.click("Create")
    analyst.click("+ Export")
    analyst.click("Add")
    analyst.click("+ Transformation")
    analyst.fill("k", "10")
    analyst.click("Add")
    analyst.press("F5")
    assert node(analyst, "Daily").detail == "failed"
    dragged, above = analyst.find("Run Totals"), QPoint(20, -34)
    QTest.mousePress(dragged, LEFT, NO_KEYS, QPoint(20, 15))
    QTest.mouseMove(dragged, above)
    QTest.mouseRelease(dragged, LEFT, NO_KEYS, above)
    analyst.settle()
    for keys, order in [("Ctrl+Z", ["export-result", "totals"]), ("Ctrl+Y", ["totals", "export-result"])]:
        analyst.press(keys)
        assert [task.id for task in farm.flows.get("daily").tasks()] == order
    analyst.click("Re-run from the failure")
    assert (rows(farm), len(farm.jobs.history())) == ([("120",)], 1)
    assert (farm.path / "exports/result.xlsx").exists()
    assert analyst.bench.tabs.page.page.history.runs.topLevelItemCount() == 2


def test_a_schedule_is_off_until_switched_on_and_fires_while_the_window_is_open(analyst, farm):
    yearly = (Schedule("0 0 1 7 *", "UTC"),)
    flow = stored_flow(analyst, farm, RunTask(id="t", transformation="totals"), schedules=yearly)
    analyst.open("Daily")
    assert node(analyst, "Daily").detail == "off"
    analyst.click("Switched on")
    assert farm.flows.switched_on() == {"daily"}
    analyst.click("Switched on")
    farm.flows.timetable.switch(flow, True, datetime.now(UTC) - timedelta(days=800))
    analyst.wait(lambda: analyst.sees("Daily has run"))
    analyst.click("Add a schedule")
    analyst.fill("Cron", "99 * * * *")
    analyst.click("Save")
    assert analyst.sees("Bad minute")
    analyst.fill("Cron", "0 0 29 2 *")
    analyst.click("Save")
    assert (len(farm.flows.get("daily").schedules), [run.started_by for run in farm.flows.runs()]) == (2, ["schedule"])


def test_the_window_asks_before_a_flow_overwrites_an_outside_file(analyst, farm, tmp_path):
    (mine := tmp_path / "mine.csv").write_text("mine")
    farm.run("totals")
    stored_flow(analyst, farm, ExportTask(id="e", table=RESULT, file="../mine.csv"))
    analyst.row_menu("Daily", "Run")
    assert (analyst.sees("mine.csv"), mine.read_text()) == (True, "mine")
    analyst.press("Return")
    assert (analyst.dialog, mine.read_text()) == (None, "mine")
    analyst.row_menu("Daily", "Run")
    analyst.click("Overwrite")
    assert "12" in mine.read_text(encoding="utf-8")


def test_a_phase_keeps_the_focus_as_it_moves_and_a_clash_loses_neither_side(analyst, farm):
    flow = stored_flow(analyst, farm)
    analyst.open("Daily")
    analyst.click("+ Phase")
    analyst.click("+ Phase")
    analyst.find("One").setFocus()
    analyst.press("Ctrl+Down", "Ctrl+Down")
    assert [phase.name for phase in farm.flows.get("daily").phases] == ["Phase 2", "Phase 3", "One"]

    farm.flows.save(farm.flows.get("daily"), flow, "Elsewhere")
    analyst.press("Ctrl+Up")
    assert (analyst.sees("Undo brings yours back"), farm.flows.get("daily")) == (True, flow)
    analyst.press("Ctrl+Z")
    assert [phase.name for phase in farm.flows.get("daily").phases] == ["Phase 2", "One", "Phase 3"]


def test_a_flow_is_rolled_back_copied_and_deleted_like_any_document(analyst, farm):
    first = stored_flow(analyst, farm, RunTask(id="t", transformation="totals"))
    analyst.open("Daily")
    analyst.click("+ Phase")
    assert analyst.find("Versions").text() == "Version 2 · saved"
    analyst.click("Versions")
    page = analyst.bench.tabs.page
    assert ("Phase 2" in page.comparison.old.toPlainText(), "Phase 2" in page.comparison.new.toPlainText()) == (
        False,
        True,
    )
    page.list.setCurrentItem(page.list.topLevelItem(1))
    analyst.click("Roll back to it")
    assert (farm.flows.get("daily"), analyst.find("Versions").text()) == (first, "Version 3 · saved")
    analyst.press("Ctrl+Z")
    changes = [version.description for version in farm.flows.versions("daily")]
    assert changes == ["Undo: Roll back to version 1", "Roll back to version 1", "Add a phase", "Created"]

    analyst.row_menu("Daily", "Duplicate")
    analyst.row_menu("Daily", "Delete…")
    analyst.click("Delete")
    assert [flow.name for flow in farm.flows.listing().documents] == ["Daily copy"]
    analyst.click("Undo")
    assert len(analyst.bench.tabs.page.page.document.value.phases) == 2
