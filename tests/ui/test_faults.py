"""The window when things go wrong around it."""

import errno
import os
from dataclasses import replace

from tablemill.model.jobs import Status
from tablemill.ui.app.window import report_unexpected
from tablemill.ui.kit.notices import Notice
from tests.support import ENDLESS, create, table_ids


def open_script(analyst, farm, script):
    create(farm, script)
    analyst.look()
    analyst.open("t")
    analyst.find("SQL").setFocus()


def stored_script(project):
    return project.transformations.get("t").blocks[0].codes[0].script


def test_typing_without_a_pause_still_reaches_the_file(analyst, farm):
    open_script(analyst, farm, "--")
    analyst.press("End")
    analyst.wait(lambda: analyst.type("x") or "x" in stored_script(farm))
    assert stored_script(farm).startswith("--x")


def test_two_windows_on_one_project_share_edits_and_results(analyst, farm, start_window):
    open_script(analyst, farm, "CREATE TABLE result AS SELECT 1")
    other = start_window(farm.path)
    other.open("t")
    other.find("SQL").replace(30, 31, "2")
    analyst.page.document.edit("Describe", replace(analyst.page.document.value, description="Mine"))
    analyst.wait(lambda: analyst.page.document.value == other.page.document.value)
    other.click("Run")
    assert analyst.cells(analyst.page.output.grid) == [("2",)]
    assert farm.transformations.get("t").description == "Mine"


def test_quitting_during_a_run_cancels_it_and_keeps_the_last_keystroke(analyst, farm):
    open_script(analyst, farm, f"CREATE TABLE result (n INT); {ENDLESS}")
    analyst.press("F5", settle=False)
    analyst.wait(lambda: analyst.sees("running"))
    analyst.type(" ")
    analyst.window.close()
    analyst.click("Close anyway", settle=False)
    assert (analyst.window.isVisible(), stored_script(farm)[0]) == (False, " ")
    assert (farm.jobs.history()[0].status, table_ids(farm)) == (Status.CANCELLED, ["in.c-farm.eggs"])


def test_a_full_disk_keeps_the_edit_until_it_can_be_saved(analyst, farm, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    open_script(analyst, farm, "SELECT 1")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        analyst.type("-- ")
        analyst.wait(lambda: analyst.sees("No space left"))
        assert stored_script(farm) == "SELECT 1"
    analyst.wait(lambda: stored_script(farm) == "-- SELECT 1" and not analyst.sees("No space left"))


def test_an_unexpected_error_is_shown_and_logged(analyst, tmp_path):
    log = tmp_path / "errors.log"
    with analyst.qtbot.captureExceptions() as caught:
        analyst.bench.session.background.run(lambda _: 1 / 0)
        analyst.settle()
    report_unexpected(analyst.window, log, *caught[0])
    analyst.settle()
    assert (analyst.sees("ZeroDivisionError"), "1 / 0" in log.read_text(encoding="utf-8")) == (True, True)


def test_a_notice_that_cannot_be_shown_is_logged_once(analyst, tmp_path, monkeypatch):
    log = tmp_path / "errors.log"
    monkeypatch.setattr("tablemill.ui.kit.notices.Glyph", lambda *_: 1 / 0)
    with analyst.qtbot.captureExceptions() as caught:
        analyst.window.announce(Notice("Done"))
        analyst.qtbot.waitUntil(lambda: len(caught) == 1)
        report_unexpected(analyst.window, log, *caught[0])
        analyst.settle()
    assert (len(caught), "1 / 0" in log.read_text(encoding="utf-8")) == (1, True)
