"""Typing and pasting a table in the window."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication

from tests.support import create, rows, table_ids

MANAGERS = "in.c-farm.managers"


@pytest.fixture
def grid(analyst):
    analyst.choose("New typed table…")
    analyst.fill("Table", "managers")
    analyst.click("Create")
    return analyst.find("Cells")


def paste(analyst, text):
    QGuiApplication.clipboard().setText(text)
    analyst.press("Ctrl+V")


def names(grid):
    return [grid.model().headerData(at, Qt.Orientation.Horizontal) for at in range(grid.model().columnCount())]


def test_typing_undoing_and_running(analyst, grid, farm):
    analyst.type("007\t=1+1\nSouth\tBob\n")
    analyst.settle()
    assert rows(farm, MANAGERS) == [("007", "=1+1"), ("South", "Bob")]
    assert "typed · 2" in [line.node.detail for line in analyst.bench.navigator.tree.rows.lines]
    analyst.press("Ctrl+Z")
    assert rows(farm, MANAGERS)[1] == ("South", None)
    analyst.press("Ctrl+Y", "Up", "Up", "Ctrl+-")
    assert rows(farm, MANAGERS) == [("South", "Bob")]
    create(farm, "CREATE TABLE result AS FROM m", {"m": MANAGERS})
    analyst.look()
    analyst.type("West")  # and the cell is still open
    analyst.press("F6")
    assert rows(farm) == [("West", "Bob")]


def test_pasting_and_choosing_a_type(analyst, grid, farm):
    paste(analyst, 'Region\tNote\tGoal\r\nNorth\t"a\tb\nc"\t1,200\r\nSouth\t=A1\tlots\r\n')
    assert names(grid) == ["Region", "Note", "Goal"]
    assert rows(farm, MANAGERS) == [("North", "a\tb\nc", "1,200"), ("South", "=A1", "lots")]
    analyst.press("Right", "F2", "Return", "Ctrl+C", "Left", "Ctrl+V", "Right", "Right", "Shift+F2")
    analyst.fill("Name", "Target")
    analyst.fill("Type", "Integer")
    analyst.click("Apply")
    assert analyst.sees('"lots" in row 2 of "Target" is not a whole number')
    assert "lots" in grid.model().index(1, 2).data(Qt.ItemDataRole.ToolTipRole)
    analyst.type("5\n")
    analyst.settle()
    assert rows(farm, MANAGERS) == [("North", "a\tb\nc", "1200"), ("=A1", "=A1", "5")]
    assert not analyst.sees("is not a whole number")


def test_pasted_rows_without_a_header_stay_data(analyst, grid, farm):
    paste(analyst, "North\tAnn\nSouth\tBob\n")
    analyst.click("Keep it as data")
    assert (names(grid), len(rows(farm, MANAGERS))) == (["Column 1", "Column 2"], 2)
    paste(analyst, "x\n" * 30_000)
    assert analyst.sees("at most 50,000 cells")
    assert len(rows(farm, MANAGERS)) == 2


def test_an_outside_edit_a_rename_and_a_deletion(analyst, grid, farm):
    paste(analyst, "North\t1\n")
    [file] = farm.path.glob("typed-tables/*")
    file.write_text(file.read_text().replace("North", "East"))
    analyst.look()
    assert grid.model().index(0, 0).data() == "East"
    analyst.row_menu("managers", "Rename…")
    analyst.fill("Table", "bosses")
    analyst.click("Rename")
    assert analyst.bench.tabs.page.windowTitle() == "bosses"
    analyst.row_menu("bosses", "Delete…")
    analyst.click("Delete")
    assert (file.exists(), analyst.bench.tabs.page, table_ids(farm)) == (False, None, ["in.c-farm.eggs"])
    analyst.click("Undo")
    assert (file.exists(), rows(farm, "in.c-farm.bosses")) == (True, [("East", "1")])
