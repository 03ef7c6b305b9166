from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QTreeWidgetItemIterator

from tests.support import RESULT, create
from tests.ui.analyst import LEFT, NO_KEYS


def test_a_column_is_traced_and_a_double_click_opens_a_node(analyst, farm):
    create(farm, "CREATE TABLE result AS SELECT sum(n) AS total FROM eggs", {"eggs": "in.c-farm.eggs"}, name="Sum")
    create(farm, "CREATE TABLE r AS PIVOT x ON total", {"x": RESULT}, {"r": "out.c-farm.wide"}, name="Spread")
    create(farm, "CREATE TABLE r AS SELECT 1 AS one", outputs={"r": "out.c-farm.one"}, name="Apart")
    analyst.look()
    analyst.choose("Lineage")
    page = analyst.bench.tabs.page
    graph, details = page.graph, page.details

    def centre(key):
        return graph.mapFromScene(graph.shown.boxes[key].center())

    assert graph.shown.nodes["transformation sum"].detail == "not run"
    farm.run("sum")
    analyst.look()
    assert graph.shown.nodes["transformation sum"].detail == "up to date"
    QTest.mouseClick(graph.viewport(), LEFT, NO_KEYS, centre(f"table {RESULT}"))
    analyst.settle()
    assert details.columns.isVisible() and not details.steps.isVisible()
    QTest.keyClick(details.columns, Qt.Key.Key_Down)
    analyst.settle()
    assert details.steps.isVisible()
    lines = [each.value().text(0) for each in QTreeWidgetItemIterator(details.steps)]
    assert lines == ["Comes from", "eggs.n", "Is used by", "wide.(rows) · unknown"]
    analyst.click("Only what is related")
    assert len(graph.shown.nodes) == 5
    analyst.fill("Find in the graph", "spre")
    assert graph.selected == "transformation spread"
    QTest.mouseDClick(graph.viewport(), LEFT, NO_KEYS, centre("transformation spread"))
    analyst.settle()
    assert analyst.page.document.value.name == "Spread"
