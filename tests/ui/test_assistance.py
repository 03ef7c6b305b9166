"""Live checks, previews and help with names, in each SQL language."""

import pytest
from PySide6.QtGui import QHelpEvent
from PySide6.QtWidgets import QApplication, QToolTip

from tablemill.model.languages import Language
from tests.support import ENDLESS, RESULT, create, rows, table_ids, upload

IN = {"eggs": "in.c-farm.eggs"}
SCRIPT = """/* = CODE: Sums = */
CREATE TABLE "sums" AS SELECT "hen", SUM("n") AS "laid eggs" FROM "eggs" GROUP BY "hen" ORDER BY "hen"
/* = CODE: Best = */
CREATE TABLE "result" AS WITH "top" AS (SELECT "hen" FROM "sums" s WHERE s."laid eggs" > 5)
SELECT COUNT(*) AS "n" FROM "top"
"""


@pytest.fixture(params=[Language.DUCKDB, Language.SNOWFLAKE, Language.BIGQUERY])
def language(request):
    return request.param


def open_script(analyst, farm, script=SCRIPT, language=Language.DUCKDB):
    create(farm, script.replace('"', "`") if language is Language.BIGQUERY else script, IN, language=language)
    analyst.look()
    analyst.open("t")
    editor = analyst.find("SQL")
    editor.setFocus()
    return editor


def put_cursor(editor, before, selecting=""):
    editor.select(at := editor.text.index(before), at + len(selecting))


def test_a_typo_is_underlined_listed_and_mended_with_one_click(analyst, farm, language):
    editor = open_script(analyst, farm, language=language)
    put_cursor(editor, "laid", "laid")
    editor.insertPlainText("layd")
    analyst.settle()
    assert [marking.cursor.selectedText()[:1] for marking in editor.extraSelections()] == ["s"]
    assert analyst.page.results.tabs.tabText(1) == "Problems  1"
    analyst.page.results.show_pane(analyst.page.problems)
    assert analyst.find("Best, line 1")
    analyst.click(
        "Use `laid eggs`" if language is Language.BIGQUERY else 'Use "laid eggs"', within=analyst.page.problems
    )
    assert (analyst.page.results.tabs.tabText(1), analyst.page.results.is_open) == ("Problems", False)
    analyst.click("Show the bottom panel")
    assert analyst.sees("No problems")
    assert farm.jobs.history() == []


def test_a_bad_move_shows_at_once(analyst, farm):
    open_script(analyst, farm)
    analyst.press("Alt+Up")
    assert analyst.sees('"Sums" creates it later')
    analyst.click("Move Sums up")
    assert not analyst.sees("1 problem")


def test_completion_knows_the_types_of_an_earlier_codes_table(analyst, farm, language):
    editor = open_script(analyst, farm, language=language)
    put_cursor(editor, " > 5")
    analyst.type(" + s.")
    offered = [(each.insert, each.detail) for each in editor.popup.suggestions]
    hen, laid = {Language.DUCKDB: ("hen", '"'), Language.SNOWFLAKE: ('"hen"', '"'), Language.BIGQUERY: ("hen", "`")}[
        language
    ]
    assert offered == [(hen, "text"), (f"{laid}laid eggs{laid}", "integer")]


def test_preview_of_a_code_and_of_its_cte(analyst, farm, language):
    editor = open_script(analyst, farm, language=language)
    grid = analyst.page.previews.data.grid
    analyst.press("Ctrl+Return")
    assert analyst.cells(grid) == [("1",)]
    put_cursor(editor, "WHERE")
    analyst.press("Ctrl+Return")
    assert (analyst.cells(grid), analyst.sees("CTE top"), analyst.sees("sums · 2 rows")) == ([("a",)], True, True)
    analyst.click("Preview this code", within=analyst.find("Sums"))
    assert analyst.cells(grid) == [("a", "7"), ("b", "5")]
    assert RESULT not in table_ids(farm)


def test_a_run_takes_over_the_tables_of_the_preview(analyst, farm, language):
    open_script(analyst, farm, language=language)
    for eggs, best in (None, "1"), ("hen,n\na,6\nb,7\n", "2"):
        analyst.press("Ctrl+Return")
        if eggs:
            upload(farm, IN["eggs"], eggs)
        analyst.press("F5")
        taken = [line.text for line in farm.jobs.history(limit=1)[0].log if "from the preview" in line.text]
        assert (len(taken), rows(farm)) == (0 if eggs else 2, [(best,)])


def test_an_edit_puts_the_codes_that_follow_from_it_out_of_date(analyst, farm):
    open_script(analyst, farm, f"/* = CODE: Other = */\nSELECT 1\n{SCRIPT}")
    analyst.press("Ctrl+Return", "Ctrl+2")
    editor = analyst.find("SQL")
    put_cursor(editor, " GROUP")
    editor.insertPlainText(" WHERE n > 3")
    analyst.press("Ctrl+1")
    assert ["out of date" in row.note.text() for row in analyst.page.blocks.rows.values()] == [False, True, True]


def test_a_preview_can_be_cancelled(analyst, farm):
    open_script(analyst, farm, ENDLESS)
    analyst.press("Ctrl+Return", settle=False)
    analyst.wait(lambda: analyst.page.previews.height() > 100)
    analyst.click("Cancel", within=analyst.page.previews)
    assert (analyst.sees("Cancelled"), analyst.sees("running")) == (True, False)


@pytest.mark.parametrize("view", ["Ctrl+1", "Ctrl+2"])
def test_hover_and_f12(analyst, farm, view):
    open_script(analyst, farm)
    analyst.press(view)
    editor = analyst.find("SQL")
    editor.setFocus()
    put_cursor(editor, 'sums" s')
    point = editor.cursorRect().center()
    QApplication.sendEvent(editor.viewport(), QHelpEvent(QHelpEvent.Type.ToolTip, point, editor.mapToGlobal(point)))
    assert "laid eggs" in QToolTip.text()
    QToolTip.hideText()
    analyst.press("F12")
    editor = analyst.page.focused_editor()
    assert editor.text[editor.span[0] :].startswith('"sums" AS')
    put_cursor(editor, 'eggs" GROUP')
    analyst.press("F12")
    assert analyst.bench.tabs.page.windowTitle() == "eggs"


def test_format_is_one_undoable_edit(analyst, farm):
    editor = open_script(analyst, farm, "select hen,n -- both\nfrom eggs")
    analyst.press("Ctrl+Shift+F")
    assert editor.text == "SELECT hen, n -- both\nFROM eggs"
    analyst.press("Ctrl+Z")
    assert editor.text == "select hen,n -- both\nfrom eggs"


def test_the_language_is_a_choice_and_its_translation_can_be_read(analyst, farm):
    open_script(analyst, farm, 'CREATE TABLE "result" AS SELECT IFF("n" > 3, 1, 0) AS "big" FROM "eggs" // Snowflake')
    assert analyst.sees("1 problem")
    analyst.click("Language")
    analyst.choose("Snowflake")
    assert not analyst.sees("1 problem")
    analyst.choose("Show as DuckDB SQL")
    assert "CASE WHEN" in analyst.find("DuckDB SQL").text
    analyst.press("F5")
    assert analyst.cells(analyst.page.output.grid) == [("0",), ("1",), ("1",)]


def test_a_problem_with_long_names_does_not_widen_the_blocks(analyst, farm):
    name = "a_long_name_" * 12
    open_script(analyst, farm, f"CREATE TABLE {name} AS SELECT 1; CREATE TABLE result AS FROM {name}x")
    area = analyst.page.blocks.area
    assert analyst.sees("1 problem") and area.widget().width() == area.viewport().width()
