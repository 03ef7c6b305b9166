"""The assistant's panel, against a scripted server."""

from PySide6.QtCore import QEvent, QPointF
from PySide6.QtGui import QMouseEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel, QTableWidget

from tablemill.assistant.settings import allowances_of, choose_server, chosen_server
from tests.assistant.scripted_server import call, hang
from tests.support import create, rows, table_ids
from tests.ui.analyst import LEFT, NO_KEYS

SECOND_CLICK = (QPointF(5, 5), QPointF(5, 5), LEFT, LEFT, NO_KEYS)
EGGS = {"eggs": "in.c-farm.eggs"}


def say(analyst, text, settle=True):
    analyst.find("Message to the assistant").setFocus()
    analyst.type(text)
    analyst.press("Return", settle=settle)


def script(analyst, at=0):
    return [code.script for _, code in analyst.page.document.value.codes()][at]


def test_from_set_up_to_a_transformation_that_is_run_and_undone(analyst, farm, model):
    analyst.press("Ctrl+Shift+A")
    analyst.click("Set up…")
    analyst.fill("Address", model.address)
    assert not model.headers
    model.says("I cannot call tools.")
    analyst.click("Test")
    assert analyst.sees("calls no tools")
    analyst.click("Save")
    assert chosen_server() == model.says(
        {"sql": "SELECT hen, sum(n) n FROM eggs GROUP BY 1 ORDER BY 1", "name": "Sums"}
    )

    say(analyst, "Eggs by hen")
    assert "+SELECT hen" in analyst.find("Difference").toPlainText() and analyst.sees("New table of 2 rows")
    assert analyst.find("Preview", QTableWidget).rowCount() == 2 and "Sums" not in analyst.tree()
    analyst.click("Apply")
    QApplication.sendEvent(analyst.find("Apply"), QMouseEvent(QEvent.Type.MouseButtonDblClick, *SECOND_CLICK))
    QTest.mouseRelease(analyst.find("Apply"), LEFT)
    analyst.settle()
    assert analyst.page.document.value.name == "Sums" and table_ids(farm) == ["in.c-farm.eggs"]
    analyst.click("Apply")
    assert rows(farm, "out.c-Sums.sums") == [("a", "7"), ("b", "5")]
    analyst.click("Undo all")
    assert table_ids(farm) == ["in.c-farm.eggs"] and "Sums" not in analyst.tree()


def test_the_code_with_the_cursor_is_changed_and_one_undo_takes_it_back(start_window, farm, model):
    first, second = "CREATE TABLE a AS FROM eggs;", "CREATE TABLE result AS FROM a;"
    create(farm, f"/* ===== CODE: One ===== */\n{first}\n/* ===== CODE: Two ===== */\n{second}", EGGS)
    choose_server(model.says({"script": (changed := "CREATE TABLE result AS FROM a LIMIT 1;")}))
    analyst = start_window(farm.path)
    analyst.open("t")
    analyst.page.reveal(list(analyst.page.document.value.codes())[1][1].key, 0)
    analyst.press("Ctrl+Shift+K")
    say(analyst, "One row")
    assert second in model.heard and first not in model.heard and "a(hen VARCHAR" in model.heard
    analyst.click("Apply")
    analyst.click("Reject")
    assert (script(analyst, 0), script(analyst, 1)) == (first, changed)
    analyst.click("Undo")
    assert script(analyst, 1) == second


def test_problems_and_failed_jobs_are_explained_and_fixed(start_window, farm, model):
    farm.jobs.run(create(farm, "CREATE TABLE result AS SELECT henn FROM eggs", EGGS))
    answer = "It is ![hen](hen.png) <img src='hen.png'>"
    choose_server(model.says({"answer": answer}, {"script": "CREATE TABLE result AS SELECT hen FROM eggs"}))
    analyst = start_window(farm.path)
    analyst.press("Ctrl+J")
    analyst.click("Explain")
    [shown] = [label for label in analyst.window.findChildren(QLabel) if label.text() == answer and label.isVisible()]
    assert shown.textFormat().name == "PlainText" and "SELECT henn" in model.heard
    analyst.open("t")
    analyst.click("Fix", analyst.page.blocks)
    analyst.click("Apply")
    analyst.click("Apply")
    assert rows(farm) == [("a",), ("b",), ("a",)]


def test_an_answer_streams_stops_and_stays_with_the_project(analyst, start_window, farm, model):
    choose_server(model.says(call("list_tables"), hang, calls_tools=True))
    analyst.press("Ctrl+Shift+A")
    say(analyst, "Hello", settle=False)
    analyst.wait(lambda: analyst.sees("Let me think"))
    analyst.click("Stop")
    assert analyst.sees("Stopped.") and model.hung_up.wait(30)
    again = start_window(farm.path)
    again.press("Ctrl+Shift+A")
    assert again.sees("Hello") and again.sees("List tables")
    again.click("New conversation")
    again.click("Start")
    assert not again.sees("Hello")


def test_a_key_and_leave_for_values_do_not_follow_a_changed_address(analyst, farm, model, elsewhere):
    choose_server(server := model.says("Hi", calls_tools=True))
    analyst.press("Ctrl+Shift+A")
    say(analyst, "Hello")
    assert analyst.sees("is another computer") and not model.headers
    analyst.click("Send", analyst.find("Don't send").parent())
    analyst.click("Set up the assistant")
    analyst.fill("API key", "mine")
    analyst.click("This server may also get cell values of this project")
    analyst.click("Run job")
    analyst.click("Save")
    allowed = allowances_of(farm).read()
    assert (server.key(), allowed.values_to, allowed.tools) == ("mine", model.address, ("run_job",))
    analyst.click("Set up the assistant")
    analyst.fill("Address", f"{model.address}2")
    analyst.click("Save")
    assert (chosen_server().key(), allowances_of(farm).read().values_to) == ("", "")
    server.set_key("")
