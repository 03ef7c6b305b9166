from itertools import combinations, pairwise

from hypothesis import given, settings
from hypothesis import strategies as st
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAccessible
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QToolButton

from tablemill.ui.components.graph.graph_view import GraphView
from tablemill.ui.components.graph.layout import HEIGHT, WIDTH, lay_out
from tablemill.ui.components.graph.scene import GraphEdge, GraphNode, GraphScene
from tests.ui.analyst import LEFT, NO_KEYS

KEYS = "abcdefghij"


@settings(max_examples=60)
@given(st.lists(st.tuples(st.sampled_from(KEYS), st.sampled_from(KEYS)), max_size=25))
def test_nodes_never_overlap_and_edges_run_right_unless_they_close_a_cycle(links):
    for (x, y), (other_x, other_y) in combinations(lay_out(KEYS, links).places.values(), 2):
        assert abs(x - other_x) >= WIDTH or abs(y - other_y) >= HEIGHT
    acyclic = [(source, target) for source, target in links if source > target]
    places = lay_out(KEYS, acyclic).places
    assert all(places[source][0] < places[target][0] for source, target in acyclic)


def test_a_long_chain_is_laid_out():
    keys = [str(number) for number in range(3000)]
    places = lay_out(keys, pairwise(keys)).places
    assert sorted(keys, key=places.get) == keys


def test_mouse_and_keys_select_open_pan_and_zoom(qtbot):
    view, opened = GraphView(), []
    qtbot.addWidget(view)
    view.activated.connect(opened.append)
    view.resize(900, 400)
    nodes = [GraphNode(key, key, "detail", "table", state="good") for key in "abc"]
    view.show_scene(GraphScene(nodes, [GraphEdge("a", "b"), GraphEdge("b", "c")]))
    view.show()

    def centre(key):
        return view.mapFromScene(view.shown.boxes[key].center())

    QTest.mouseDClick(view.viewport(), LEFT, NO_KEYS, centre("a"))
    QTest.keyClick(view, Qt.Key.Key_Right)
    QTest.keyClick(view, Qt.Key.Key_Return)
    assert opened == ["a", "b"]
    before = centre("b")
    QTest.mousePress(view.viewport(), LEFT, NO_KEYS, QPoint(5, 5))
    QTest.mouseMove(view.viewport(), QPoint(45, 25))
    QTest.mouseRelease(view.viewport(), LEFT, NO_KEYS, QPoint(45, 25))
    assert (centre("b") - before, view.selected) == (QPoint(40, 20), "b")
    QTest.keyClick(view, Qt.Key.Key_Minus)
    assert view.zoom < 1
    assert not view.grab().isNull()
    QTest.mouseClick(view.viewport(), LEFT, NO_KEYS, QPoint(5, 5))
    assert view.selected is None


def test_a_large_graph_starts_readable_and_can_be_shown_whole(qtbot):
    view, keys = GraphView(), [str(number) for number in range(30)]
    qtbot.addWidget(view)
    view.resize(800, 400)
    view.show_scene(GraphScene((GraphNode(key, key) for key in keys), (GraphEdge(*pair) for pair in pairwise(keys))))
    view.show()

    def in_view():
        return [key for key in keys if view.rect().contains(view.mapFromScene(view.shown.boxes[key].center()))]

    assert in_view() == keys[:6]
    view.select("20")
    assert in_view() == keys[18:23]
    QTest.keyClick(view, Qt.Key.Key_0)
    assert in_view() == keys


def test_a_screen_reader_finds_the_nodes_in_a_list(qtbot):
    view, opened = GraphView(), []
    qtbot.addWidget(view)
    view.activated.connect(opened.append)
    nodes = [GraphNode("a", "sales", "9 rows"), GraphNode("b", "Sum", tip="Sum\nIt failed."), GraphNode("c", "totals")]
    view.show_scene(GraphScene(nodes, [GraphEdge("a", "b"), GraphEdge("b", "c")]))
    view.show()
    [lister] = (each for each in view.findChildren(QToolButton) if each.accessibleName() == "List the nodes")
    lister.click()
    heard = QAccessible.queryAccessibleInterface(view.node_list)
    items = [heard.child(at) for at in range(heard.childCount())]
    assert (heard.role(), {item.role() for item in items}) == (QAccessible.Role.List, {QAccessible.Role.ListItem})
    assert [item.text(QAccessible.Text.Name) for item in items] == [
        "sales. 9 rows. To Sum",
        "Sum. It failed. From sales. To totals",
        "totals. From Sum",
    ]
    QTest.keyClick(view.node_list, Qt.Key.Key_T)
    QTest.keyClick(view.node_list, Qt.Key.Key_Return)
    assert (opened, view.accessibleDescription()) == (["c"], "totals. From Sum")
    view.show_scene(GraphScene(nodes[:2]))
    assert (view.selected, view.node_list.count()) == (None, 2)
