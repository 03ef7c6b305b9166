from itertools import pairwise

from PySide6.QtCore import QMimeData, QPointF, QSizeF
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from tablemill.model.steps import step_in, steps_of
from tablemill.ui.components.graph.scene import GraphEdge, GraphNode
from tablemill.ui.components.grid.rows import Cell
from tablemill.ui.components.navigation import TABLES_MIME
from tablemill.ui.features.steps.canvas_view import WrappedScene
from tests.catalog.steps import chain
from tests.catalog.test_own_steps import add_doubled
from tests.support import create, rows, upload
from tests.ui.analyst import LEFT, NO_KEYS


def open_page(analyst):
    analyst.look()
    analyst.open("t")
    return analyst.page


def fill(analyst, **fields):
    for name, text in fields.items():
        analyst.fill(name.replace("_", " "), text)
        analyst.settle()


def previewed(analyst):
    analyst.settle()
    return sorted(analyst.cells(analyst.page.previews.data.grid))


def node(view, title):
    return next(each for each in view.shown.nodes.values() if each.title == title)


def centre(view, title):
    return view.mapFromScene(view.shown.boxes[node(view, title).key].center())


def drag_step(analyst, name, onto):
    canvas = analyst.page.canvas
    analyst.click("Steps")
    analyst.fill("Search steps", name)
    analyst.drop(
        canvas.view.viewport(),
        canvas.catalog.items.mimeData([canvas.catalog.items.currentItem()]),
        centre(canvas.view, onto),
    )


def connect(analyst, source, target, port=0):
    view = analyst.page.canvas.view
    start, end = view.shown.outlet(node(view, source).key), view.shown.inlet(node(view, target).key, port)
    QTest.mousePress(view.viewport(), LEFT, NO_KEYS, view.mapFromScene(start))
    QTest.mouseRelease(view.viewport(), LEFT, NO_KEYS, view.mapFromScene(end + QPointF(4, 0)))
    analyst.settle()


def test_a_transformation_is_built_on_the_canvas(analyst, farm):
    upload(farm, "in.c-farm.hens", "hen,coop\na,north\nb,north\nc,south\n")
    create(farm, "", outputs={})
    page = open_page(analyst)
    analyst.click("Canvas")
    view, tables = page.canvas.view, QMimeData()
    tables.setData(TABLES_MIME, b"in.c-farm.eggs in.c-farm.hens")
    analyst.drop(view.viewport(), tables)
    drag_step(analyst, "join by id", onto="eggs")
    connect(analyst, "hens", "Join by ID", port=1)
    fill(analyst, Left_column="hen", Right_column="hen")
    assert analyst.sees("Matched: 3") and analyst.sees("Left over on the right: 1")
    drag_step(analyst, "compare with number", onto="Join by ID")
    assert analyst.find("Column").count() == 1  # the only number
    fill(analyst, Column="n", Comparator="Greater than", Number="3")
    drag_step(analyst, "group by", onto="Compare with number")
    fill(analyst, Group_by_1="coop", Column_1="n")
    assert previewed(analyst) == [("north", "9")]
    assert node(view, "Compare with number").detail.startswith("2 rows")
    connect(analyst, "Group by columns", "Join by ID")
    assert analyst.sees("That would make a loop.")
    QTest.mouseClick(view.viewport(), LEFT, NO_KEYS, centre(view, "Group by columns"))
    analyst.click("+ Output")
    analyst.press("F5")
    assert rows(farm, "out.c-t.group_by") == [("north", "9")]

    QTest.mouseClick(view.viewport(), LEFT, NO_KEYS, centre(view, "Compare with number"))
    view.setFocus()
    analyst.press("Del", "F5")
    assert rows(farm, "out.c-t.group_by") == [("north", "12")]
    analyst.press("Ctrl+Z")
    assert node(view, "Compare with number") and page.undo_stack.canRedo()


def test_a_step_is_filled_in_among_the_codes_and_turned_into_sql(analyst, farm):
    create(farm, "CREATE TABLE result AS FROM eggs", {"eggs": "in.c-farm.eggs"})
    page = open_page(analyst)
    analyst.click("+ Step")
    add_doubled(farm)
    analyst.fill("Search steps", "doubled")
    analyst.wait(lambda: analyst.sees("Before"))
    analyst.click("Add")
    assert analyst.sees('Fill in "column"')
    fill(analyst, column="n")
    analyst.fill("result_name", "twice")
    assert previewed(analyst) == [("a", "6"), ("a", "8"), ("b", "10")]
    [(_, code, _)] = steps_of(page.document.value)
    analyst.click("More", page.blocks.rows[code.key])
    analyst.choose("Turn into SQL")
    editor = page.blocks.rows[code.key].editor
    assert editor.isVisible() and not editor.isReadOnly() and editor.text.startswith("CREATE TABLE doubled AS")


def test_the_grid_adds_a_step_into_the_chain(analyst, farm):
    farm.transformations.create(chain(farm, ("remove_duplicates", {}), ("select_columns", {"columns": "n"})))
    page = open_page(analyst)
    analyst.click("Preview this code", page.blocks.rows[page.document.value.blocks[0].codes[0].key])
    grid = page.previews.data.grid
    cell = Cell(analyst.cells(grid).index(("b", "5")), 0)
    next(action for action in grid.commands(cell) if action.label == "Add step: filter to this value").run()
    assert previewed(analyst) == [("b", "5")]
    assert [step_in(code.script).id for _, code in page.document.value.codes()][1] == "filter_rows"
    analyst.press("F5")
    assert rows(farm) == [("5",)]


def test_a_pattern_is_generated_and_regenerated(analyst, farm):
    upload(farm, "in.c-farm.hens", "hen,coop\na,north\n")
    create(farm, "", outputs={})
    page = open_page(analyst)
    analyst.choose("Slowly changing dimension…")
    fill(analyst, Table="in.c-farm.hens", Key_1="hen")
    analyst.click("Generate")
    assert analyst.sees('Fill in "Monitored columns"')
    fill(analyst, Monitored_columns_1="coop")
    analyst.click("Generate")
    analyst.click("Edit and regenerate…")
    fill(analyst, Type="Type 4: a row for each run", In_place_of_now="2026-01-05")
    analyst.click("Generate")
    analyst.press("F5")
    [output] = page.document.value.outputs
    assert rows(farm, output.destination) == [("a|2026-01-05", "a", "north", "2026-01-05", "1")]


def test_a_join_takes_its_tables_straight_from_storage(analyst, farm):
    upload(farm, "in.c-farm.hens", "hen,coop\na,north\nb,south\n")
    create(farm, "", outputs={})
    page = open_page(analyst)
    analyst.press("Ctrl+Alt+S")
    analyst.fill("Search steps", "join")
    analyst.click("Add")
    fill(analyst, Left_table="in.c-farm.eggs (from Storage)", Right_table="in.c-farm.hens (from Storage)")
    fill(analyst, Left_column="hen", Right_column="hen")
    assert [mapping.destination for mapping in page.document.value.inputs] == ["eggs", "hens"]
    assert [(row[1], row[-1]) for row in previewed(analyst)] == [("3", "north"), ("4", "north"), ("5", "south")]


def test_a_chain_wraps_to_the_shape_of_the_canvas():
    nodes = [GraphNode(str(at), "") for at in range(6)]
    edges = [GraphEdge(left.key, right.key) for left, right in pairwise(nodes)]
    scenes = (WrappedScene(nodes, edges, QSizeF(width, 400)) for width in (1500, 750, 500))
    assert [len({box.top() for box in scene.boxes.values()}) for scene in scenes] == [1, 2, 3]


def test_an_output_of_many_tables_cannot_be_connected_to_one(analyst, farm):
    original = create(farm, "CREATE TABLE out_a AS FROM eggs", {"eggs": "in.c-farm.eggs"}, {"out_*": "out.c-t.*"})
    page = open_page(analyst)
    analyst.click("Canvas")
    connect(analyst, "eggs", "*")
    assert (analyst.sees("cannot take just one"), page.document.value) == (True, original)


def test_a_budget_is_proposed_although_its_yearly_total_stands_beside_it(analyst, farm):
    upload(farm, "in.c-farm.ledger", "Centre,Account,Amount\nA,604100,10.50\n")
    upload(farm, "in.c-farm.plan", "Centre,Total,Budget_2026\nA,120,10\n")
    create(farm, "SELECT 1", {"plan": "in.c-farm.plan", "ledger": "in.c-farm.ledger"}, outputs={})
    open_page(analyst)
    add_step(analyst, "+ Step", "Compare with budget")
    fill(analyst, Right_table="plan")
    assert previewed(analyst) == [("A", "10.50", "10", "0.50")]


def add_step(analyst, button, name):
    analyst.click(button)
    analyst.fill("Search steps", name)
    analyst.click("Add")


def test_the_next_step_is_added_where_the_last_one_ends(analyst, farm):
    create(farm, "SELECT 1", {"eggs": "in.c-farm.eggs"}, outputs={})
    page = open_page(analyst)
    add_step(analyst, "+ Step", "Group by columns")
    add_step(analyst, "+ Next step", "Unpivot")
    assert [step.inputs[0] for _, _, step in steps_of(page.document.value)] == ["eggs", "group_by"]


def test_a_step_that_is_not_filled_in_asks_calmly_until_it_is_run(analyst, farm):
    create(farm, "SELECT 1", {"eggs": "in.c-farm.eggs"}, outputs={})
    page = open_page(analyst)

    def in_red():
        return [
            each.text() for each in page.findChildren(QLabel) if each.isVisible() and each.property("role") == "bad"
        ]

    add_step(analyst, "+ Step", "Formula")
    assert analyst.sees("Fill in") and analyst.sees("not filled in yet")
    assert (in_red(), page.results.tabs.tabText(1)) == ([], "Problems")
    analyst.press("F5")
    assert any("Fill in" in text for text in in_red())
