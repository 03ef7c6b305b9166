"""What a transformation's page says about its tables, and that it only says it."""

import pytest
from PySide6.QtWidgets import QTreeWidget

from tablemill.api.operations.storage import DeleteTable
from tablemill.model.languages import Language
from tablemill.model.steps import Step
from tests.support import RESULT, create, run, upload

EGGS = "in.c-farm.eggs"
BY_FULL_NAME = {
    Language.DUCKDB: 'CREATE TABLE result AS FROM "in.c-farm".eggs',
    Language.BIGQUERY: "CREATE TABLE result AS SELECT * FROM in_c_farm.eggs",
}


def open_t(analyst):
    analyst.look()
    analyst.open("t")
    return analyst.page


def problems(page):
    return [mark.message for mark in page.analysis.marks()]


def test_a_table_that_goes_while_the_page_is_open_is_a_problem(analyst, farm):
    create(farm, BY_FULL_NAME[Language.DUCKDB])
    page = open_t(analyst)
    assert problems(page) == []
    farm.apply(DeleteTable(EGGS))
    analyst.look()
    [problem] = problems(page)
    assert "no Storage table" in problem and "eggs" in problem
    upload(farm, EGGS, "hen\na\n")
    analyst.look()
    assert problems(page) == []


def test_a_failed_update_edits_nothing(analyst, farm):
    step = Step("formula", ("eggs",), "result", {"formula": "[n] * 2", "result_name": "twice"})
    create(farm, step.script(), {"eggs": EGGS})
    page = open_t(analyst)
    analyst.click("result to farm.result")
    analyst.fill("Storage table", f"{RESULT}2")
    analyst.click("Apply")
    analyst.press("F6")
    before = farm.transformations.get("t"), farm.transformations.versions("t")
    assert problems(page) == [] and "twice" in before[0].blocks[0].codes[0].script.partition("CREATE")[2]
    upload(farm, EGGS, "hen,laid\na,3\n")
    analyst.look()
    analyst.press("F6", "F5")
    page.document.save_now()
    assert len(problems(page)) == 1
    assert (farm.transformations.get("t"), farm.transformations.versions("t")) == before


def test_the_output_tab_of_a_prefix_shows_only_its_own_tables(analyst, farm):
    run(farm, "CREATE TABLE a AS SELECT 'theirs' AS whose", outputs={"a": "out.c-farm.a"}, name="other")
    create(farm, "CREATE TABLE out_b AS SELECT 'mine' AS whose", outputs={"out_*": "out.c-farm.*"})
    page = open_t(analyst)
    assert page.output.choice.count() == 0
    analyst.press("F5")
    assert (page.output.choice.count(), analyst.cells(page.output.grid)) == (1, [("mine",)])


def test_a_check_names_its_fields_as_its_form_does(analyst, farm):
    create(farm, "CREATE TABLE result AS SELECT 1 AS n")
    open_t(analyst)
    analyst.click("result to farm.result")
    analyst.click("Add a check…")
    analyst.fill("Type", "Row count")
    analyst.click("Add")
    assert analyst.sees('A check of type "Row count" needs "At least", "At most" or both.')


def test_the_notice_and_the_history_count_the_rows(analyst, farm, tmp_path):
    (tmp_path / "upload.csv").write_text("hen,n\na,3\nb,5\na,4\nc,6\n")
    analyst.row_menu("eggs", "Reload from file")
    assert analyst.sees(f"Imported {EGGS}: 1 row added, 4 in all")
    analyst.choose("Storage history")
    assert analyst.find("Changes", QTreeWidget).topLevelItem(0).text(2) == "1 row added, 4 in all"


@pytest.mark.parametrize("language", BY_FULL_NAME)
def test_a_table_read_by_its_full_name_is_among_the_inputs_and_on_the_canvas(analyst, farm, language):
    create(farm, BY_FULL_NAME[language], language=language)
    page = open_t(analyst)
    assert analyst.find(f"{EGGS}, read by its full name")
    analyst.click("Canvas")
    assert page.canvas.view.shown.nodes[f"named {EGGS}"].detail == "by full name · 3 rows"
    page.canvas.view.select(f"named {EGGS}")
    analyst.press("Del")
    assert analyst.sees("Take it out of the SQL") and farm.transformations.get("t").inputs == ()
