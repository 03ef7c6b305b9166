"""What Qt tells a screen reader of the grid and the other tables."""

from PySide6.QtGui import QAccessible, QGuiApplication
from PySide6.QtWidgets import QTableView

from tablemill.model.imports import ImportOptions, RawRows
from tablemill.ui.components.grid.rows import Cell
from tablemill.ui.features.storage.row_picker import RowPicker
from tests.support import upload
from tests.ui.test_grid import grid_of

Role, Text = QAccessible.Role, QAccessible.Text


def told(view, row, column):
    """A cell's row header, column header, text and description. `row` counts from the first that Qt knows."""
    table, width = QAccessible.queryAccessibleInterface(view), view.model().columnCount() + 1
    parts = [table.child(at) for at in ((row + 1) * width, column + 1, (row + 1) * width + column + 1)]
    assert [part.role() for part in (table, *parts)] == [Role.Table, Role.RowHeader, Role.ColumnHeader, Role.Cell]
    return (*(part.text(Text.Name) for part in parts), parts[-1].text(Text.Description))


def header_description(view, row=-1, column=-1):
    table = QAccessible.queryAccessibleInterface(view)
    return table.child((row + 1) * (view.model().columnCount() + 1) + column + 1).text(Text.Description)


def cursor(view):
    return told(view, view.currentIndex().row(), view.currentIndex().column())


def test_the_grid_is_one_table_with_true_row_numbers(analyst, farm):
    grid = grid_of(analyst, farm, "SELECT 'r' || range AS id, nullif('x', 'x') AS note FROM range(5000)")
    table = QAccessible.queryAccessibleInterface(grid)
    assert (table.text(Text.Description), table.childCount()) == ("5,000 rows", 1001 * 3)
    assert (told(grid, 0, 0), header_description(grid, column=0)) == (("1", "id", "r0", ""), "text")
    analyst.wait(lambda: told(grid, 900, 0) == ("901", "id", "r900", ""))  # far below the screen
    analyst.press("Ctrl+End")
    analyst.wait(lambda: grid.currentIndex().isValid())
    assert cursor(grid) == ("5,000", "note", "null", "no value")


def test_the_cursor_keeps_its_cell_while_the_window_slides(analyst, farm):
    grid = grid_of(analyst, farm, "SELECT 'r' || range AS id FROM range(5000)")
    grid.scroll_bar.setValue(780)
    analyst.cells(grid)
    grid.select(Cell(790, 0), Cell(790, 0))
    heard = []
    grid.selectionModel().currentChanged.connect(lambda index: index.isValid() and heard.append(index.data()))
    grid.scroll_bar.setValue(900)
    assert (grid.currentIndex().row() < 790, grid.currentIndex().data(), heard) == (True, "r790", [])
    for top in (1300, 4000):
        grid.scroll_bar.setValue(top)
    assert (grid.currentIndex().isValid(), heard) == (False, [])
    analyst.press("Down")
    assert heard == ["r791"]


def test_a_cell_that_a_screen_reader_selects_is_the_one_copied(analyst, farm):
    grid = grid_of(analyst, farm, "SELECT 'r' || range AS id FROM range(5)")
    QAccessible.queryAccessibleInterface(grid).child(4 * 2 + 1).actionInterface().doAction("Toggle")
    analyst.press("Ctrl+C")
    assert QGuiApplication.clipboard().text() == "r3"


def test_a_pivot_tells_its_groups_and_keeps_the_cursor_through_a_sort(analyst, farm):
    upload(farm, "in.c-farm.sales", "region,shop,net\nNorth,Mill,1\nNorth,Pier,2\nSouth,Bay,9\n")
    analyst.look()
    analyst.open("sales")
    analyst.click("Pivot")
    for name, well in (("region", "Rows"), ("shop", "Rows"), ("net", "Values")):
        analyst.click(f"Add to {well}")
        analyst.choose(name)
    table = analyst.find("Pivot table")
    table.setFocus()
    table.setCurrentIndex(table.model().index(0, 0))
    assert (cursor(table), header_description(table, row=0)) == (("North", "Sum of net", "3", ""), "expanded group")
    analyst.press("Space")
    assert header_description(table, row=0) == "collapsed group"
    next(action for action in table.commands() if action.label == "Sort largest first").run()
    analyst.settle()
    assert (told(table, 0, 0)[0], cursor(table)[0]) == ("South", "North")


def test_a_typed_table_explains_its_last_row(analyst):
    analyst.choose("New typed table…")
    analyst.fill("Table", "managers")
    analyst.click("Create")
    analyst.type("Ann\n")
    grid = analyst.find("Cells")
    assert (told(grid, 0, 0)[::2], header_description(grid, row=1)) == (("1", "Ann"), "Type here to add a row")


def test_the_row_picker_tells_what_is_left_out(qtbot):
    qtbot.addWidget(picker := RowPicker())
    picker.show_rows(RawRows({1: ["Cups"], 2: ["shop"], 3: ["Mill"]}))
    picker.show_picks(ImportOptions(header_row=2), None)
    assert [told(picker.findChild(QTableView), row, 1) for row in range(3)] == [
        ("1", "A", "Cups", "left out"),
        ("2", "A", "shop", "header"),
        ("3", "A", "Mill", ""),
    ]
