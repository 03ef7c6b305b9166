"""Building a report in the window, and delivering it."""

import openpyxl
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from tablemill.api.operations.flows import CreateFlow
from tablemill.api.operations.reports import AddReportPart, CreateReport, ExportReport
from tablemill.model.reports import FigurePart, TablePart, TextPart
from tests.support import RESULT, create, upload
from tests.ui.analyst import LEFT, NO_KEYS

SALES = "in.c-shop.sales"
ROWS = "day,region,net,plan\n2025-01-05,North,1000,1\n2026-05-05,North,10,10\n2026-06-05,South,30,20\n"


def page_of(analyst):
    return analyst.bench.tabs.page.page


def state_of(analyst, name):
    return analyst.bench.navigator.tree.rows.lines[analyst.tree().index(name)].node.detail


def part_ids(project):
    return [part.id for part in project.reports.get("pack").parts]


def values_in(path):
    return {cell.value for sheet in openpyxl.load_workbook(path) for row in sheet.iter_rows() for cell in row}


def pack_of(project, start_window, *parts):
    upload(project, SALES, ROWS)
    project.apply(CreateReport("Pack"))
    for part in parts:
        project.apply(AddReportPart("pack", part))
    analyst = start_window(project.path)
    analyst.open("Pack")
    return analyst


def test_a_grid_becomes_a_report_that_f6_keeps_current(project, start_window):
    upload(project, SALES, ROWS)
    analyst = start_window(project.path)
    analyst.bench.session.show("table", SALES)
    analyst.settle()
    analyst.click("Add to report")
    page = page_of(analyst)
    for kind in ("+ Figure", "+ Chart", "+ Pivot"):
        analyst.click(kind)
    assert list(page.cards.cards) == ["table", "figure", "chart", "pivot"]
    assert [part.id for part in project.reports.get("report").parts] == ["figure", "table", "chart", "pivot"]
    assert analyst.sees("net, Jun 2026") and analyst.sees("▲ 50.0% against plan")
    page.cards.select("figure")
    for chip in ("Sum of plan, in Compare with", "day by month, in Only the latest period of"):
        analyst.click(chip)
        analyst.choose("Remove")
    assert analyst.sees("1,040")

    analyst.click("+ Filter")
    analyst.choose("day")
    assert analyst.sees("40") and not analyst.sees("1,040")
    page.cards.select("figure")
    analyst.click("Add to Only the latest period of")
    analyst.choose("day")
    assert analyst.sees("net, Jun 2026") and analyst.sees("▲ 200.0% against May 2026")
    analyst.click("Add to Compare with")
    analyst.choose("plan")
    assert analyst.sees("▲ 50.0% against plan")

    analyst.click("Export")
    analyst.click("Export")
    book = project.path / "exports" / "Report.xlsx"
    assert book.with_suffix(".pdf").exists() and 1000 not in values_in(book)
    assert state_of(analyst, "Report") == "delivered" and analyst.sees("Report.pdf")

    upload(project, SALES, f"{ROWS}2026-07-01,West,77,70\n")
    analyst.look()
    assert state_of(analyst, "Report") == "out of date" and analyst.sees("net, Jul 2026")
    analyst.press("F6")
    analyst.wait(lambda: state_of(analyst, "Report") == "delivered")
    assert {"West", 117} <= values_in(book)


def test_parts_move_by_keyboard_and_by_dragging_and_undo_brings_them_back(project, start_window):
    figures = [FigurePart(table=SALES, title=title) for title in "ab"]
    analyst = pack_of(project, start_window, *figures, TextPart(title="c"))
    cards = page_of(analyst).cards.cards
    cards["c"].handle.setFocus()
    analyst.press("Ctrl+Up", "Ctrl+Up")
    assert part_ids(project) == ["c", "a", "b"] and page_of(analyst).cards.selected == "c"

    handle = cards["b"].handle
    QTest.mousePress(handle, LEFT, NO_KEYS, QPoint(10, 10))
    target = handle.mapFromGlobal(cards["a"].mapToGlobal(QPoint(4, 40)))
    QTest.mouseMove(handle, target)
    QTest.mouseRelease(handle, LEFT, NO_KEYS, target)
    analyst.settle()
    assert part_ids(project) == ["c", "b", "a"]
    analyst.press("Del")
    assert part_ids(project) == ["c", "a"]
    analyst.press("Ctrl+Z", "Ctrl+Z")
    assert part_ids(project) == ["c", "a", "b"]


def test_a_filter_on_values_a_text_and_a_missing_column(project, start_window):
    analyst = pack_of(project, start_window, TablePart(table=SALES, title="All", totals=("net",)))
    page = page_of(analyst)
    analyst.click("+ Filter")
    analyst.choose("region")
    analyst.dialog.list.item(1).setCheckState(Qt.CheckState.Checked)
    analyst.click("Apply")
    assert page.contents.sections[0].body.total_line == ("Total", None, 30, None)
    page.panel.table.list.topLevelItem(3).setCheckState(0, Qt.CheckState.Unchecked)
    analyst.click("+ Text")
    analyst.type("<b>Good</b> month")
    analyst.settle()
    table, text = project.reports.get("pack").parts
    assert (table.columns, text.text) == (("day", "region", "net"), "<b>Good</b> month")

    upload(project, SALES, "day,region,gross\n2026-01-01,North,1\n")
    analyst.look()
    assert state_of(analyst, "Pack") == "problem" and analyst.sees('called "net"')


def test_an_edited_file_is_overwritten_only_on_purpose(project, start_window):
    analyst = pack_of(project, start_window, TablePart(table=SALES))
    project.apply(ExportReport("pack", (path := project.path / "pack.html",), link=True))
    path.write_text("my notes")
    upload(project, SALES, ROWS.replace("South", "West"))
    analyst.look()
    analyst.press("F6")
    assert analyst.sees("pack.html was edited since") and state_of(analyst, "Pack") == "held back"
    analyst.click("pack.html")
    analyst.choose("Overwrite…")
    assert path.read_text() == "my notes"
    analyst.click("Overwrite")
    assert "West" in path.read_text() and state_of(analyst, "Pack") == "delivered"


def test_a_preview_adds_its_output_and_a_flow_delivers_the_report(farm, start_window):
    create(farm, "CREATE TABLE result AS FROM eggs", {"eggs": "in.c-farm.eggs"})
    farm.run("t")
    analyst = start_window(farm.path)
    analyst.open("t")
    analyst.press("Ctrl+Return")
    analyst.click("Add to report")
    assert farm.reports.get("report").table_ids == [RESULT]

    farm.apply(ExportReport("report", (path := farm.path / "eggs.html",), link=True))
    path.unlink()
    farm.apply(CreateFlow("Night"))
    analyst.look()
    analyst.open("Night")
    for name in ("+ Phase", "+ Report", "Add", "Run"):
        analyst.click(name)
    analyst.wait(path.exists)


def test_a_change_has_no_colour_until_one_says_which_way_is_better(project, start_window):
    analyst = pack_of(project, start_window)
    analyst.click("+ Figure")

    def colour():
        analyst.settle()
        [change] = [each for each in page_of(analyst).findChildren(QLabel) if each.text().startswith("▲")]
        return change.property("role")

    assert colour() == "muted"
    for choice, role in {"Lower is better": "bad", "Higher is better": "good", "Neither is better": "muted"}.items():
        analyst.fill("Which is better", choice)
        assert colour() == role
