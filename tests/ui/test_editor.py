import pytest
from PySide6.QtWidgets import QWidget

from tablemill.ui.components.editor.code_edit import CodeEdit, Gutter
from tablemill.ui.kit.theme import colour
from tests.support import create


@pytest.fixture
def editor(analyst, farm):
    create(
        farm,
        "/* = CODE: a = */\nCREATE TABLE hens AS SELECT hen FROM eggs\n/* = CODE: b = */\n",
        {"eggs": "in.c-farm.eggs"},
    )
    analyst.look()
    analyst.open("t")
    editor = analyst.find("SQL")
    editor.setFocus()
    return editor


def offered(editor):
    return [suggestion.label for suggestion in editor.popup.suggestions]


def test_completion_while_typing_and_on_request(analyst, editor):
    analyst.type('sel\n * FROM "')
    assert offered(editor) == ["eggs", "hens", "in.c-farm.eggs"]
    analyst.type("\n e WHERE e.")
    assert offered(editor) == ["hen", "n"]
    analyst.press("Down", "Tab")
    analyst.type(" > coales")
    analyst.press("Esc", "Ctrl+Space", "Return")
    assert editor.text == 'SELECT * FROM "eggs" e WHERE e.n > coalesce('


def test_indenting_comments_and_undo(analyst, editor):
    analyst.type("FROM (\nSELECT 1\n)")
    assert editor.text == "FROM (\n    SELECT 1\n)"
    analyst.settle()
    assert [marking.cursor.selectedText() for marking in editor.extraSelections()] == ["(", ")"]
    analyst.press("Ctrl+A", "Ctrl+/")
    assert editor.text == "-- FROM (\n--     SELECT 1\n-- )"
    analyst.press("Ctrl+/", "Tab")
    assert editor.text == "    FROM (\n        SELECT 1\n    )"
    analyst.press(*["Ctrl+Z"] * 5)
    assert editor.text == ""


def test_colours_carry_across_lines_and_wide_characters(editor):
    editor.insertPlainText("'😀😀' FROM /* a\nFROM */ FROM")
    first, second = editor.document().firstBlock(), editor.document().lastBlock()
    spans = [
        [(f.start, f.length, f.format.foreground().color()) for f in b.layout().formats()] for b in (first, second)
    ]
    assert spans[0][:2] == [(0, 6, colour("string")), (7, 4, colour("keyword"))]
    assert spans[1] == [(0, 7, colour("muted")), (8, 4, colour("keyword"))]


def test_unusual_spaces_reach_the_document_unchanged(analyst, editor):
    editor.insertPlainText("SELECT 'a\u00a0b'")
    assert analyst.page.document.value.blocks[0].codes[1].script == "SELECT 'a\u00a0b'"


def test_find_and_replace_reach_folded_codes(analyst, editor):
    editor.insertPlainText("FROM HENS, hens")
    analyst.press("Ctrl+H")
    analyst.type("hens")
    assert analyst.sees("1 of 3")
    analyst.fill("Replace with", r"\birds")
    analyst.click("Replace")
    analyst.click("Match case")
    analyst.click("Replace all")
    scripts = [code.script for _, code in analyst.page.document.value.codes()]
    assert scripts == [r"CREATE TABLE \birds AS SELECT hen FROM eggs", r"FROM HENS, \birds"]


def test_a_huge_code_completes_only_on_request(analyst, editor):
    editor.insertPlainText(f"-- {'x' * 1000}\n" * 101)
    analyst.type("FROM eg")
    assert editor.popup is None
    analyst.press("Ctrl+Space")
    assert offered(editor) == ["eggs", "in.c-farm.eggs"]


def test_escape_lets_tab_leave_the_editor_in_the_order_on_screen(analyst, editor):
    analyst.press("Alt+Up", "Esc", "Tab")
    assert (editor.text, analyst.window.focusWidget().accessibleName()) == ("", "a")
    analyst.press("Shift+Tab", "Tab")
    assert editor.text == "    "


def test_the_line_numbers_reach_the_bottom_of_an_editor_that_grew(qtbot):
    qtbot.addWidget(page := QWidget())
    editor = CodeEdit(grows=True)
    editor.setParent(page)
    page.show()
    editor.show_text("SELECT 1;\n" * 12)
    assert editor.findChild(Gutter).geometry().bottom() == editor.contentsRect().bottom()
