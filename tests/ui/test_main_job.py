"""The whole job, through the widgets."""

import pytest
from PySide6.QtTest import QTest

from tablemill.model.jobs import Status
from tests.support import ENDLESS, command, create, rows, table_ids
from tests.ui.analyst import LEFT, NO_KEYS

IN = {"eggs": "in.c-farm.eggs"}


def test_from_a_new_project_to_the_output(start_window, tmp_path):
    csv = tmp_path / "Eggs 2026.csv"
    csv.write_text("hen,n\na,3\nb,5\na,4\n")
    analyst = start_window()
    analyst.click("New project")
    analyst.fill("Location", str(tmp_path))
    analyst.click("Create")

    analyst.drop(analyst.bench.navigator, [csv])
    analyst.click("Import")
    assert analyst.cells(analyst.bench.tabs.page.grid) == [("a", "3"), ("b", "5"), ("a", "4")]

    analyst.press("Ctrl+N")
    analyst.fill("Name", "Egg count")
    analyst.click("Create")
    analyst.click("Add inputs")
    analyst.type("eggs")
    picker = analyst.dialog.list
    QTest.mouseClick(picker.viewport(), LEFT, NO_KEYS, picker.visualItemRect(picker.topLevelItem(0)).center())
    analyst.click("Add")
    analyst.click("main.Eggs_2026 to Eggs_2026")
    analyst.fill("Name in the SQL", "eggs")
    analyst.click("Apply")

    analyst.find("SQL").setFocus()
    analyst.type("CREATE TABLE sums AS SELECT hen, sum(n) AS n FROM eggs GROUP BY hen;")
    analyst.click("+ Code")
    analyst.type("CREATE TABLE best AS FROM sums ORDER BY n DESC;")
    analyst.click("Add an output")
    assert analyst.find("Storage table").text() == "out.c-Egg-count.best"
    analyst.click("Add")

    analyst.press("F5")
    assert analyst.cells(analyst.page.output.grid) == [("a", "7"), ("b", "5")]
    first = next(iter(analyst.page.blocks.rows.values()))
    assert (first.name.label.text(), first.note.text()[:6]) == ("sums", "2 rows")
    assert analyst.tree()[:5] == ["Storage", "main", "Eggs_2026", "Egg-count", "best"]
    analyst.open("best")
    assert analyst.find("Egg count, job 1")


def test_a_failure_opens_its_code_and_offers_the_missing_input(analyst, farm):
    create(farm, "/* = CODE: A = */\nCREATE TABLE result AS\nFROM eggs\n/* = CODE: B = */\nSELECT 1")
    analyst.look()
    analyst.open("t")
    analyst.press("F5")
    editor = analyst.page.focused_editor()
    assert editor.text[editor.span[0] :] == "eggs"
    analyst.click("Add in.c-farm.eggs as an input")
    assert not analyst.sees("no table")
    analyst.press("F5")
    assert len(analyst.cells(analyst.page.output.grid)) == 3


def test_the_analyst_edits_and_browses_during_a_run_and_cancels_it(analyst, farm):
    create(farm, f"CREATE TABLE result (n INT); {ENDLESS}")
    analyst.look()
    analyst.open("t")
    analyst.press("F5", settle=False)
    analyst.wait(lambda: analyst.sees("t: code 1 of 1") and analyst.sees("running"))
    analyst.find("SQL").setFocus()
    analyst.type("-- meanwhile\n")
    analyst.wait(lambda: "meanwhile" in farm.transformations.get("t").blocks[0].codes[0].script)
    analyst.bench.session.show("table", "in.c-farm.eggs")
    assert len(analyst.cells(analyst.bench.tabs.page.grid)) == 3

    analyst.window.close()
    assert analyst.sees("still running")
    analyst.click("Cancel", settle=False)
    analyst.click("Cancel", within=analyst.bench.status)
    assert (farm.jobs.history()[0].status, table_ids(farm)) == (Status.CANCELLED, ["in.c-farm.eggs"])


def test_the_window_shows_a_run_from_the_command_line(analyst, farm):
    create(farm, "CREATE TABLE result AS SELECT sum(n) FROM eggs", IN)
    analyst.look()
    analyst.open("t")
    assert command(farm, "job", "run", "--config-id", "t").returncode == 0
    assert analyst.cells(analyst.page.output.grid) == rows(farm) == [("12",)]
    analyst.wait(lambda: analyst.sees("result · 1 row"))
    analyst.press("Ctrl+J")
    assert "Wrote out.c-farm.result" in analyst.find("Log").toPlainText()


def test_a_table_dragged_from_the_tree_becomes_an_input(analyst, farm):
    create(farm, "", IN)
    analyst.look()
    analyst.open("t")
    lines = analyst.bench.navigator.tree.rows
    analyst.drop(analyst.page, lines.mimeData([lines.index(analyst.tree().index("eggs"))]))
    assert [mapping.destination for mapping in analyst.page.document.value.inputs] == ["eggs", "eggs_2"]


def test_a_run_that_kept_nothing_offers_to_keep_a_table(analyst, farm):
    create(farm, "CREATE TABLE laid AS FROM eggs", IN, outputs={})
    analyst.look()
    analyst.open("t")
    analyst.press("F5")
    analyst.click("Keep a table…")
    analyst.click("Add")
    analyst.press("F5")
    assert len(rows(farm, "out.c-t.laid")) == 3


@pytest.mark.parametrize(
    "script", ["-- big days\nselect * from eggs where n > 3", "SELECT 1; WITH e AS (FROM eggs) FROM e WHERE n > 3;"]
)
def test_a_plain_select_can_be_kept_too(analyst, farm, script):
    create(farm, script, IN, outputs={})
    analyst.look()
    analyst.open("t")
    analyst.press("F5")
    analyst.click("Keep a table…")
    analyst.click("Add")
    analyst.press("F5")
    assert len(rows(farm, "out.c-t.result")) == 2


def test_a_preview_stops_missing_a_table_once_it_is_an_input(analyst, farm):
    create(farm, "FROM eggs", {}, outputs={})
    analyst.look()
    analyst.open("t")
    analyst.page.take_focus()
    analyst.press("Ctrl+Return")
    assert analyst.sees("line 1, column 6: There is no table")
    analyst.click("Add in.c-farm.eggs as an input")
    assert not analyst.sees("There is no table")
