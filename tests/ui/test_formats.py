import pytest
from PySide6.QtGui import QGuiApplication

from tablemill.model.formats import DisplayFormat
from tablemill.model.names import TableId
from tablemill.ui.components.grid.rows import Cell
from tests.api.test_formats import read_workbook
from tests.support import create, upload

TABLE = "in.c-shop.sales"


@pytest.fixture
def data(analyst, farm):
    upload(farm, TABLE, "year,net\n2026,1234.56\n")
    create(farm, "CREATE TABLE result AS SELECT *, net / -3989 AS margin FROM sales", {"sales": TABLE})
    analyst.look()
    analyst.open("sales")
    return analyst.bench.tabs.page.data


def shown(analyst, data):
    [cells] = analyst.cells(data.grid)
    return [data.rows.content(Cell(0, at)).shown for at in range(len(cells))]


def set_format(analyst, data, column, style):
    data.grid.setFocus()
    data.grid.select(Cell(0, column), Cell(0, column))
    analyst.press("F")
    analyst.fill("Style", style)
    analyst.fill("Decimals", "0")
    analyst.click("Apply")


def test_a_format_reaches_grid_workbook_pivot_and_preview_but_no_value(analyst, data, farm, tmp_path):
    assert shown(analyst, data) == ["2026", "1,234.56"]
    set_format(analyst, data, 1, "Currency")
    assert shown(analyst, data) == ["2026", "€1,235"]
    assert farm.storage.table(TableId.parse(TABLE)).formats == {"net": DisplayFormat(True, 0, currency="€")}
    data.grid.copy()
    analyst.settle()
    assert QGuiApplication.clipboard().text() == "1234.56"
    analyst.click("Export these rows")
    analyst.fill("File", str(tmp_path / "sales.xlsx"))
    analyst.click("Export")
    assert read_workbook(tmp_path / "sales.xlsx") == ([2026, 1234.56], ["'€'#,##0"])
    analyst.click("Pivot")
    analyst.click("Add to Values")
    analyst.choose("net")
    assert data.pivot.table.shown.text(0, 0) == "€1,235"

    analyst.open("t")
    analyst.click("Preview this code")
    preview = analyst.page.previews.data
    assert shown(analyst, preview) == ["2026", "€1,235", "-0.309"]
    set_format(analyst, preview, 2, "Percent")
    analyst.choose("Undo last change to Storage")
    assert shown(analyst, preview) == ["2026", "1,234.56", "-31%"]
