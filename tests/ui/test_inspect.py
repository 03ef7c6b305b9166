import pytest
from PySide6.QtCore import QEvent, QPoint, QSize, Qt
from PySide6.QtGui import QHelpEvent, QImage, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit, QToolTip

from tablemill.model.charts import ChartKind
from tests.support import create, upload
from tests.ui.analyst import LEFT, NO_KEYS


@pytest.fixture
def data(analyst, farm):
    create(farm, """CREATE TABLE result AS SELECT *, '{"hen":"' || hen || '"}' AS doc FROM "in.c-farm".eggs""")
    analyst.look()
    analyst.open("t")
    analyst.press("F5")
    data = analyst.page.output.data
    analyst.wait(lambda: len(data.rows.glances) == 3)
    data.grid.setFocus()
    return data


def hens(analyst, data):
    analyst.settle()
    return [row[:2] for row in analyst.cells(data.grid)]


def click_header(data, column, x):
    header = data.grid.horizontalHeader()
    QTest.mouseClick(header.viewport(), LEFT, NO_KEYS, QPoint(header.sectionViewportPosition(column) + x, 50))


def test_a_bar_filters_and_its_chip_takes_the_filter_away(analyst, data):
    click_header(data, 0, 15)
    assert hens(analyst, data) == [("a", "3"), ("a", "4")]
    assert analyst.sees("2 of 3 rows")
    analyst.click("hen is a  ×")
    assert len(hens(analyst, data)) == 3


def test_search_and_the_filter_dialog_narrow_together(analyst, data):
    analyst.fill("Search rows", '"A"')
    analyst.wait(lambda: data.rows.view.search)
    analyst.click("Filter rows")
    for field, text in {"Column": "n", "Test": ">", "Value": "3"}.items():
        analyst.fill(field, text)
    analyst.click("Filter")
    assert hens(analyst, data) == [("a", "4")]


def test_the_profile_opens_from_the_header_and_filters(analyst, data):
    click_header(data, 1, 110)
    analyst.wait(lambda: analyst.sees("Commonest values"))
    analyst.click("5")
    assert hens(analyst, data) == [("b", "5")]


def test_a_selection_is_summed_and_a_cell_opens_in_full(analyst, data):
    analyst.press("Right", "Shift+Down")
    assert analyst.sees("Sum 8 · Average 4 · 2 cells")
    analyst.press("Right", "Return")
    assert analyst.find("Value").toPlainText() == '{\n  "hen": "b"\n}'


def put(analyst, column, well):
    analyst.click(f"Add to {well}")
    analyst.choose(column)


def test_a_chart_of_each_kind_is_drawn_and_saved(analyst, data, tmp_path):
    analyst.click("Chart")
    canvas = data.chart.canvas
    assert (canvas.chart.categories, canvas.chart.series[0].values) == (("a", "b"), (7, 5))
    analyst.fill("Kind", "Histogram")
    analyst.wait(lambda: analyst.sees("A histogram needs numbers or dates"))
    analyst.fill("Kind", "Bars")
    analyst.click("hen, in Across")
    analyst.choose("Move to Colour by")
    assert analyst.sees("A chart needs a column across")
    put(analyst, "n", "Across")
    pictures = []
    for kind in ChartKind:
        analyst.fill("Kind", kind.label)
        analyst.settle()
        names = ["Rows"] if kind is ChartKind.HISTOGRAM else ["a", "b"]
        assert (canvas.chart.spec.kind, [series.name for series in canvas.chart.series]) == (kind, names)
        picture = canvas.grab().toImage()
        assert picture not in pictures
        pictures.append(picture)
    analyst.click("Titles…")
    analyst.fill("Title", "Eggs")
    analyst.click("Apply")
    assert canvas.chart.spec.title == "Eggs"
    analyst.click("Save as PNG…")
    assert isinstance(analyst.dialog, QFileDialog)
    analyst.dialog.findChild(QLineEdit).setText(str(tmp_path / "eggs"))
    analyst.dialog.accept()
    assert QImage(str(tmp_path / "eggs.png")).size() == QSize(1200, 675)


def test_a_chart_zooms_and_has_its_whole_axis_when_it_is_drawn_again(analyst, data):
    analyst.click("Chart")
    plot = data.chart.canvas.plot
    at = plot.drawing.plot.center()
    turn = (QPoint(), QPoint(0, 240), Qt.MouseButton.NoButton, NO_KEYS, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(plot.viewport(), QWheelEvent(at, plot.mapToGlobal(at), *turn))
    assert -0.5 < plot.drawing.x_span.low < plot.drawing.x_span.high < 1.5
    analyst.click("Sum of n, in Up")
    analyst.choose("Average")
    assert list(plot.drawing.x_span) == plot.box.viewRange()[0] == [-0.5, 1.5]


def test_a_bar_tells_its_value(analyst, data):
    analyst.click("Chart")
    plot = data.chart.canvas.plot
    at = QPoint(plot.width() * 3 // 4, plot.height() // 2)
    QApplication.sendEvent(plot.viewport(), QHelpEvent(QEvent.Type.ToolTip, at, plot.mapToGlobal(at)))
    assert "b\nSum of n: 5" in QToolTip.text()
    QToolTip.hideText()


@pytest.mark.parametrize(
    ("text", "axes"),
    [
        ("Order No,Customer ID,Day,Paid\n1,C1,2026-03-01,5\n", ["Line", "Day", "Sum of Paid"]),
        ("orderId,shop\n1,Pier\n", ["Bars", "shop", "Rows"]),
        ("year,cups\n2026,5\n", ["Bars", "year", "Sum of cups"]),
    ],
)
def test_the_first_chart_adds_up_no_identifier(analyst, farm, text, axes):
    upload(farm, "in.c-farm.orders", text)
    analyst.look()
    analyst.open("orders")
    analyst.click("Chart")
    spec = analyst.bench.tabs.page.data.chart.canvas.chart.spec
    assert [analyst.find("Kind").currentText(), spec.x.column, spec.measures[0].label] == axes
