import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from tablemill.model.jobs import JobFailed
from tablemill.model.markers import parse_script
from tests.support import create
from tests.ui.analyst import LEFT, NO_KEYS

SCRIPT = """/* = BLOCK: A = */
/* = CODE: a = */
SELECT 1
/* = CODE: b = */
SELECT 2
/* = BLOCK: B = */
/* = CODE: c = */
SELECT 3"""


@pytest.fixture
def blocks(analyst, farm):
    create(farm, SCRIPT)
    analyst.look()
    analyst.open("t")
    return analyst.page.blocks


def outline(analyst):
    """The order on screen, which must also be the document's."""
    blocks, view = analyst.page.document.value.blocks, analyst.page.blocks
    handles = [(view.cards | view.rows)[part.key].handle for block in blocks for part in (block, *block.codes)]
    tops = [handle.mapToGlobal(QPoint()).y() for handle in handles]
    assert tops == sorted(set(tops))
    return " ".join(handle.accessibleName() for handle in handles)


def drag(handle, to_global, drop=True):
    QTest.mousePress(handle, LEFT, NO_KEYS, QPoint(10, 15))
    QTest.mouseMove(handle, handle.mapFromGlobal(to_global))
    if drop:
        QTest.mouseRelease(handle, LEFT, NO_KEYS, handle.mapFromGlobal(to_global))


@pytest.mark.parametrize(
    ("moved", "above", "expected"), [("b", "a", "A b a B c"), ("a", "c", "A b B a c"), ("B", "A", "B c A a b")]
)
def test_a_drag_is_one_undoable_move(analyst, blocks, moved, above, expected):
    drag(analyst.find(moved), analyst.find(above).mapToGlobal(QPoint(40, 2)))
    analyst.settle()
    assert outline(analyst) == expected
    analyst.press("Ctrl+Z")
    assert outline(analyst) == "A a b B c"


def test_a_drag_scrolls_at_the_edge_and_escape_abandons_it(analyst, blocks):
    for _ in range(8):
        analyst.press("Ctrl+Alt+N")
    before, bar = analyst.page.document.value, blocks.area.verticalScrollBar()
    analyst.qtbot.wait(60)
    bar.setValue(0)
    drag(analyst.find("a"), blocks.mapToGlobal(QPoint(40, blocks.height())), drop=False)
    analyst.wait(lambda: bar.value() == bar.maximum() > 0)
    assert blocks.drag.indicator.isVisible()
    analyst.press("Esc")
    QTest.mouseRelease(analyst.find("a"), LEFT)
    assert (analyst.page.document.value, blocks.drag.indicator.isVisible()) == (before, False)


def test_alt_up_moves_the_code_and_the_typing_goes_on(analyst, blocks):
    analyst.find("SQL").setFocus()
    analyst.press("End", "Alt+Up", "Alt+Up")
    analyst.type("0")
    assert outline(analyst) == "A a c b B"
    assert analyst.page.document.value.blocks[0].codes[1].script == "SELECT 30"


def test_each_edit_is_saved_and_can_be_undone(analyst, blocks, farm):
    original = farm.transformations.get("t")
    analyst.find("a").setFocus()
    analyst.press("F2")
    analyst.type("first\n")
    analyst.press("Ctrl+D")
    analyst.click("More", within=analyst.find("B"))
    analyst.choose("Disable")
    analyst.find("b").setFocus()
    analyst.press("Del")
    analyst.click("+ Block")
    assert outline(analyst) == "A first first (copy) B c Block 3 Code 4"
    analyst.wait(lambda: farm.transformations.get("t") == analyst.page.document.value)
    assert farm.transformations.get("t").blocks[1].disabled

    analyst.press(*["Ctrl+Z"] * 5)
    assert outline(analyst) == "A a b B c"
    analyst.window.close()
    assert farm.transformations.get("t") == original


def test_all_queries_and_blocks_edit_one_document(analyst, blocks):
    analyst.click("All queries")
    editor = analyst.find("SQL")
    editor.setFocus()
    analyst.press("Ctrl+End")
    analyst.type("/* = CODE: d = */\nSELECT 4")
    assert editor.text.endswith("SELECT 3\n/* = CODE: d = */\nSELECT 4")
    analyst.click("Blocks")
    assert outline(analyst) == "A a b B c d"
    analyst.find("d").setFocus()
    analyst.press("Alt+Up", "Ctrl+2")
    assert editor.text.index("SELECT 4") < editor.text.index("SELECT 3")


def test_an_outside_edit_is_picked_up_and_a_clash_loses_neither_side(analyst, blocks, farm):
    script = farm.path / "transformations/t/script.sql"
    script.write_text("SELECT 'outside'")
    analyst.look()
    editor = analyst.find("SQL")
    assert editor.text == "SELECT 'outside'"

    script.write_text("SELECT 'theirs'")
    editor.insertPlainText("/* mine */")
    analyst.wait(lambda: analyst.sees("Undo brings yours back"))
    assert (editor.text, script.read_text()) == ("SELECT 'theirs'", "SELECT 'theirs'")
    analyst.press("Ctrl+Z")
    analyst.wait(lambda: farm.transformations.get("t").blocks == parse_script("/* mine */SELECT 'outside'"))


def test_closing_asks_first_when_an_edit_cannot_be_saved(analyst, blocks, farm):
    (farm.path / "transformations/t/transformation.toml").write_text("name = ")
    analyst.find("SQL").insertPlainText("x")
    analyst.window.close()
    assert analyst.window.isVisible()
    assert analyst.sees("t is not saved")


def test_the_drop_line_shows_when_its_gap_is_out_of_view(analyst, farm):
    create(farm, "/* = BLOCK: A = */\n/* = BLOCK: B = */\n/* = CODE: b = */\n" + "-- tall\n" * 20)
    analyst.look()
    analyst.open("t")
    analyst.click("Show the bottom panel")
    view = analyst.page.blocks.area.viewport()
    drag(analyst.find("A"), view.mapToGlobal(QPoint(50, view.height() - 40)), drop=False)
    line = analyst.page.blocks.drag.indicator.geometry()
    assert line.bottom() == view.rect().bottom()


def test_an_unnamed_code_goes_by_its_table_and_nothing_is_edited(analyst, farm):
    script = """/* = CODE: Code 1 = */
CREATE TABLE result AS FROM later;
/* = CODE: Code 2 = */
CREATE TABLE later AS SELECT 1 AS n;
/* = CODE: Mine = */
CREATE TABLE other AS SELECT 1 AS n;"""
    create(farm, script)
    stored = farm.transformations.get("t")
    analyst.look()
    analyst.open("t")
    assert (outline(analyst), analyst.page.document.value) == ("Block 1 result later Mine", stored)
    with pytest.raises(JobFailed, match='code "result", line 1'):
        farm.run("t")
    analyst.look()
    analyst.page.blocks.toggle(analyst.page.document.value.blocks[0].codes[0].key)
    analyst.click("Move later up")
    analyst.press("F5")
    assert [run.code for run in farm.jobs.history()[0].codes] == ["later", "result", "Mine"]

    analyst.page.blocks.focus_editor(analyst.page.document.value.blocks[0].codes[0].key)
    analyst.press("Ctrl+End")
    analyst.type(" CREATE VIEW last AS FROM later")
    analyst.wait(lambda: outline(analyst) == "Block 1 last result Mine")
    assert [code.name for _, code in analyst.page.document.value.codes()] == ["Code 2", "Code 1", "Mine"]
