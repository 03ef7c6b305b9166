from dataclasses import replace

from tablemill.model.checks import Check
from tablemill.model.mappings import OutputMapping
from tablemill.ui.features.changes import ChangesView
from tests.support import RESULT, draft, rows, table_ids, upload

TOTALS = "CREATE TABLE result AS SELECT hen, sum(n)::BIGINT AS n FROM eggs GROUP BY hen"


def open_totals(analyst, farm):
    document = draft(farm, TOTALS, {"eggs": "in.c-farm.eggs"})
    farm.transformations.create(replace(document, outputs=(OutputMapping("result", RESULT, primary_key=("hen",)),)))
    analyst.look()
    analyst.open("t")


def test_changes_are_previewed_and_then_shown_for_the_job(analyst, farm):
    upload(farm, RESULT, "hen,n\na,1\nb,5\nc,2\n")
    open_totals(analyst, farm)
    view = analyst.page.findChild(ChangesView)
    analyst.page.results.show_pane(view)
    analyst.click("Preview changes")
    expected = [("changed", "a", "1 → 7"), ("removed", "c", "2")]
    assert analyst.cells(view.data.grid) == expected
    assert analyst.sees("1 removed, 1 changed, 1 unchanged") and len(rows(farm)) == 3
    analyst.press("F5")
    analyst.look()
    assert view.data.rows.sheet is None  # the preview no longer holds
    analyst.page.results.show_pane(analyst.page.history)
    analyst.click("Show what it changed")
    assert analyst.cells(analyst.bench.tabs.page.view.data.grid) == expected


def test_a_check_from_the_dialog_stops_a_run_and_shows_the_rows(analyst, farm):
    open_totals(analyst, farm)
    analyst.click("result to farm.result")
    analyst.click("Add a check…")
    analyst.fill("Type", "Range")
    analyst.fill("Columns", "n")
    analyst.click("Add")
    assert analyst.sees('needs "At least", "At most" or both')
    analyst.fill("At most", "6")
    analyst.click("Add")
    analyst.click("Apply")
    analyst.press("F5")
    offending = analyst.find("Offending rows", type(analyst.page.history.list))
    assert [offending.topLevelItem(0).text(at) for at in range(2)] == ["a", "7"]
    assert farm.transformations.get("t").outputs[0].checks == (Check("range", ("n",), max="6"),)
    assert table_ids(farm) == ["in.c-farm.eggs"]
