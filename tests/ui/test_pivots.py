import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAccessible, QGuiApplication, QPainter
from PySide6.QtTest import QTest

from tablemill.model.browsing import Filter, FilterTest, View
from tablemill.model.charts import ChartSpec
from tablemill.ui.components.data_view.data_view import DataView
from tablemill.ui.components.wells.field_wells import FieldDrag, Place
from tests.support import upload
from tests.ui.analyst import LEFT, NO_KEYS
from tests.ui.test_accessibility import faults

TABLE = "in.c-shop.sales"
SALES = """region,channel,day,net
North,Direct,2026-01-05,1000.25
North,Partner,2026-01-20,20.00
North,Direct,2026-02-01,90.00
=1+1,Direct,2026-01-06,4.00
South,Direct,2026-02-07,5000.00
"""


@pytest.fixture
def handed():
    """What the data view has handed to the hooks of other features."""
    return []


@pytest.fixture
def data(analyst, farm, handed):
    hooks = analyst.bench.session.data_hooks
    hooks.add_to_report = hooks.turn_into_step = handed.append
    upload(farm, TABLE, SALES)
    analyst.look()
    analyst.open("sales")
    return analyst.bench.tabs.page.data


def drag(analyst, data, name, well, origin=None, y=200):
    fields = data.pivot.fields
    analyst.drop(fields.wells[well], FieldDrag(fields, name, origin), QPoint(20, y))


def lines(data):
    """The table as a screen reader is told it."""
    model = data.pivot.table.model()
    return [
        (
            model.headerData(row, Qt.Orientation.Vertical),
            *(model.index(row, at).data() for at in range(model.columnCount())),
        )
        for row in range(model.rowCount())
    ]


def click_section(analyst, header, at):
    middle = header.sectionViewportPosition(at) + header.sectionSize(at) // 2
    point = QPoint(middle, 10) if header.orientation() is Qt.Orientation.Horizontal else QPoint(30, middle)
    QTest.mouseClick(header.viewport(), LEFT, NO_KEYS, point)
    analyst.settle()


def test_a_pivot_is_dragged_together_sorted_collapsed_opened_and_kept_current(analyst, data, farm):
    analyst.click("Pivot")
    for name, well in [("channel", "Rows"), ("region", "Columns"), ("day", "Columns"), ("net", "Values")]:
        drag(analyst, data, name, well)
    drag(analyst, data, "region", "Rows", Place("Columns", 0), y=0)
    table = data.pivot.table
    assert QAccessible.queryAccessibleInterface(table).role() == QAccessible.Role.Table
    assert not list(faults(analyst.window))
    click_section(analyst, table.horizontalHeader(), 2)
    click_section(analyst, table.verticalHeader(), 0)
    assert lines(data) == [
        ("South", "", "5,000.00", "5,000.00"),
        ("North", "1,020.25", "90.00", "1,110.25"),
        ("North › Direct", "1,000.25", "90.00", "1,090.25"),
        ("North › Partner", "20.00", "", "20.00"),
        ("=1+1", "4.00", "", "4.00"),
        ("=1+1 › Direct", "4.00", "", "4.00"),
        ("Total", "1,024.25", "5,090.00", "6,114.25"),
    ]
    analyst.click("Copy")
    copied = QGuiApplication.clipboard().text().splitlines()
    assert copied[0::5] == ["region › channel\tJan 2026\tFeb 2026\tTotal", "'=1+1\t4.00\t\t4.00"]
    assert copied[2] == "North\t1020.25\t90.00\t1110.25"

    for click in (QTest.mouseClick, QTest.mouseDClick):
        click(table.viewport(), LEFT, NO_KEYS, table.visualRect(table.model().index(1, 0)).center())
    analyst.settle()
    assert [row[3] for row in analyst.cells(analyst.dialog.findChild(DataView).grid)] == ["1000.25", "20.00"]
    analyst.click("Close")

    upload(farm, TABLE, SALES + "South,Direct,2026-03-01,1.00\n")
    analyst.look()
    assert [line[0] for line in lines(data)[:2]] == ["South", "North"]
    assert lines(data)[0] == ("South", "", "5,000.00", "1.00", "5,001.00")


def test_the_keyboard_and_menus_shape_a_pivot_too(analyst, data):
    analyst.click("Pivot")
    columns = data.pivot.fields.column_list
    columns.setFocus()
    columns.setCurrentRow(0)
    analyst.press("Return", "Down", "Return", "End", "Return")
    analyst.find("channel, in Rows").setFocus()
    analyst.press("Alt+Up")
    assert [grouping.column for grouping in data.pivot.spec.rows] == ["channel", "region"]
    analyst.press("Del")
    analyst.click("Sum of net, in Values")
    analyst.choose("Share of total")
    analyst.click("Totals")
    assert lines(data) == [("=1+1", "0.1%"), ("North", "18.2%"), ("South", "81.8%")]


def test_each_view_is_handed_to_a_report_with_its_filters(analyst, data, handed):
    data.rows.narrow(north := Filter.one_of("region", ["North", "a, b"]))
    analyst.click("Add to report")
    analyst.click("Pivot")
    drag(analyst, data, "net", "Values")
    assert lines(data) == [("Total", "1,110.25")]
    analyst.click("Turn into a step")
    analyst.click("Chart")
    analyst.click("Add to report")
    assert {shown[:3] for shown in handed} == {(TABLE, "sales", View(filters=(north,)))}
    assert [shown.spec for shown in handed] == [None, data.pivot.spec, ChartSpec.first_for(data.rows.columns)]


def test_an_export_asks_whether_to_write_the_filtered_rows(analyst, data, tmp_path):
    data.rows.narrow(Filter("region", FilterTest.IS, "North"))
    analyst.settle()
    for which, count in [("Only the 3 filtered rows", 3), ("All 5 rows", 5)]:
        analyst.click("Export…")
        analyst.fill("Rows", which)
        assert analyst.find("Rows").currentText() == which
        analyst.fill("File", str(path := tmp_path / f"{count}.csv"))
        analyst.click("Export")
        assert len(path.read_text(encoding="utf-8").splitlines()) == 1 + count


def test_a_number_that_is_partly_scrolled_out_of_sight_does_not_look_whole(analyst, farm, monkeypatch):
    drawn, draw = set(), QPainter.drawText
    monkeypatch.setattr(QPainter, "drawText", lambda *given: (drawn.add(given[-1]), draw(*given))[1])
    upload(farm, TABLE, "\n".join([",".join(f"net{n}" for n in range(30)), ",".join(["1353220.25"] * 30)]))
    analyst.look()
    analyst.open("sales")
    grid = analyst.bench.tabs.page.grid
    for by in range(0, grid.columnWidth(1), 10):
        grid.horizontalScrollBar().setValue(by)
        grid.viewport().repaint()
    assert any(text.startswith("1,3") and text.endswith("…") for text in drawn)
    assert any(text.startswith("…") and text.endswith(".25") for text in drawn)


def test_a_total_that_the_edge_of_a_pivot_cuts_does_not_look_whole(analyst, data, monkeypatch):
    analyst.click("Pivot")
    for name, well in [("channel", "Rows"), ("region", "Columns"), ("net", "Values")]:
        drag(analyst, data, name, well)
    table, drawn, draw = data.pivot.table, [], QPainter.drawText
    table.setFixedWidth(100)
    table.setFixedWidth(table.verticalHeader().width() + table.horizontalHeader().length() - 30)
    monkeypatch.setattr(QPainter, "drawText", lambda *given: (drawn.append(given[-1]), draw(*given))[1])
    table.viewport().repaint()
    assert [text[-1] for text in drawn if text.startswith("6,")] == ["…", "…"]
