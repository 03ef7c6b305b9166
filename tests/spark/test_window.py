"""Move to Spark in the window."""
# ruff: noqa: F811 - its tests take the fixtures that it imports

import pytest

from tablemill.model.languages import Language
from tests.support import create, rows
from tests.ui.conftest import analyst, start_window  # noqa: F401 - fixtures

EGGS = {"eggs": "in.c-farm.eggs"}


def open_dialog(analyst):
    analyst.look()
    analyst.open("t")
    analyst.click("Language")
    analyst.choose("Move to Spark…")
    return analyst.dialog


def press_and_wait(analyst, button, is_done):
    analyst.click(button, settle=False)
    analyst.qtbot.waitUntil(lambda: bool(is_done()), timeout=600_000)
    analyst.settle()


def test_the_translation_is_shown_without_a_cluster(analyst, farm):
    create(farm, "CREATE TABLE result AS SELECT (n / 2)::INT AS pairs FROM eggs", EGGS)
    dialog = open_dialog(analyst)
    assert "CAST(bround((n / 2)) AS INTEGER)" in dialog.codes.after.toPlainText()
    assert analyst.sees("no connection to Spark yet") and not dialog.ok.isEnabled()


@pytest.mark.slow
def test_a_difference_is_shown_and_after_a_repair_the_move_is_made_and_undone(analyst, farm, sql):
    local = create(farm, "CREATE TABLE result AS SELECT sum(n) / 2 AS pairs\n, now() AS at\nFROM eggs", EGGS)
    dialog = open_dialog(analyst)
    press_and_wait(analyst, "Compare and move", lambda: dialog.error.text())
    assert analyst.sees("Spark gives another result") and analyst.sees("1 only here, 1 only on Spark")
    assert {dialog.differences.rows.item(at, 0).text() for at in (0, 1)} == {"only here", "only on Spark"}
    analyst.click("Cancel")
    assert farm.transformations.get("t") == local

    analyst.page.take_focus()
    analyst.press("Ctrl+End", "Up", "Home")
    analyst.type("--")
    analyst.choose("Move to Spark…")
    press_and_wait(analyst, "Compare and move", lambda: not analyst.dialog)
    assert analyst.sees("now runs on cluster") and farm.transformations.get("t").language is Language.SPARK
    press_and_wait(analyst, "Run", lambda: analyst.dialog or any(job.written for job in farm.jobs.history()))
    assert rows(farm) == [("6.0",)]
    analyst.page.take_focus()
    analyst.press("Ctrl+Z")
    assert (analyst.page.document.value.language, analyst.page.document.value.connection) == (Language.DUCKDB, "")
