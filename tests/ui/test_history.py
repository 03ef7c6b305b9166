"""What the window asks before rows that cannot be made again would go."""

from dataclasses import replace

import pytest

from tablemill.api.operations.storage import DeleteTable
from tablemill.model.mappings import InputMapping, OutputMapping
from tests.support import RESULT, draft, rows, table_ids, upload

EGGS = "in.c-farm.eggs"
DOUBLE = "CREATE TABLE result AS SELECT n * 2 AS n FROM eggs"


@pytest.fixture(autouse=True)
def log(farm):
    """A transformation that adds the new rows of each day's file, doubled, to a log."""
    mappings = {
        "inputs": (InputMapping(EGGS, "eggs", changed_since="adaptive"),),
        "outputs": (OutputMapping("result", RESULT, incremental=True),),
    }
    farm.transformations.create(replace(draft(farm, DOUBLE, name="Log"), **mappings))
    farm.updates.run()


@pytest.mark.parametrize(
    ("choice", "expected"), [("Apply to new rows only", "6 10 8 14"), ("Rebuild from what is there", "21")]
)
def test_an_edit_that_history_cannot_follow_offers_two_choices(start_window, farm, choice, expected):
    upload(farm, EGGS, "hen,n\nc,7\n")
    farm.updates.run()
    script = farm.path / "transformations/log/script.sql"
    script.write_text(script.read_text().replace("* 2", "* 3"))
    analyst = start_window(farm.path)
    analyst.open("Log")
    analyst.wait(lambda: analyst.sees("Needs a choice"))
    analyst.press("F6")
    assert analyst.sees(f"{RESULT} holds history")
    analyst.find(choice).click()
    analyst.click("Continue")
    assert " ".join(n for (n,) in rows(farm)) == expected
    analyst.wait(lambda: analyst.sees("Up to date"))


def test_undoing_an_upload_names_the_run_that_read_it_and_can_take_it_back(analyst, farm):
    upload(farm, EGGS, "hen,n\nc,7\n")
    farm.updates.run()
    analyst.look()
    analyst.open("eggs")
    analyst.press("Ctrl+Z")
    analyst.click("Undo")
    assert rows(farm, EGGS) == [("c", "7")]
    analyst.click("Undo those too")
    assert (len(rows(farm, EGGS)), rows(farm), table_ids(farm)) == (3, [("6",), ("10",), ("8",)], [EGGS, RESULT])


def test_undo_after_a_deletion_means_it_and_not_the_table_that_came_to_the_front(analyst, farm):
    upload(farm, "in.c-farm.hens", "hen\na\n")
    farm.apply(DeleteTable("in.c-farm.hens"))
    analyst.look()
    analyst.open("eggs")
    analyst.press("Ctrl+Z")
    assert analyst.sees("in.c-farm.hens will come back, with 1 row.")
