import gc
import os
import subprocess
import sys

import pytest
from PySide6.QtCore import QEvent, QPoint, Qt, QUrl
from PySide6.QtWidgets import QLabel, QWidget

from tablemill.api.operations.storage import DeleteTable
from tablemill.model.steps import Step
from tablemill.ui.app.help import Manual, manual_contents
from tablemill.ui.kit.theme import colour
from tests.support import TABLEMILL, create, upload


def test_it_reopens_where_the_analyst_left_off(analyst, farm, start_window):
    create(farm, "SELECT 1")
    analyst.look()
    analyst.open("eggs")
    analyst.open("t")
    analyst.press("Ctrl+2")
    analyst.open("farm")
    analyst.window.close()

    again = start_window()
    assert [again.bench.tabs.bar.tabText(at) for at in range(2)] == ["eggs", "t"]
    assert again.page.all_queries.isVisible()
    assert "eggs" not in again.tree()
    again.choose("Close project")
    again.click("project")
    assert again.window.windowTitle() == "project – Tablemill"


def test_the_example_opens_ready_to_run(start_window, tmp_path, monkeypatch):
    monkeypatch.setattr("tablemill.ui.app.window.projects_home", lambda: tmp_path)
    analyst = start_window()
    analyst.click("Open the example")
    analyst.click("Run")
    assert analyst.sees("outlook · 42 rows × 8 columns")


def test_a_folder_that_is_no_project_is_refused_by_name(start_window, tmp_path):
    analyst = start_window(tmp_path)
    assert analyst.sees("is not a Tablemill project")
    assert analyst.find("Open the example")


def test_search_finds_tables_by_their_columns(analyst, farm):
    upload(farm, "in.c-shop.orders", "id,total\n1,2\n")
    analyst.look()
    analyst.press("Ctrl+K")
    analyst.type("TOT")
    assert analyst.tree()[:4] == ["Storage", "shop", "orders", "total"]
    analyst.press("Return")
    assert analyst.bench.tabs.page.windowTitle() == "orders"


def test_transformations_are_renamed_duplicated_deleted_and_brought_back(analyst, farm):
    create(farm, "SELECT 1")
    analyst.look()
    analyst.row_menu("t", "Rename, describe or move…")
    analyst.fill("Name", "<b>R&D</b>")
    analyst.fill("Folder", "Work")
    analyst.click("Apply")
    analyst.row_menu("<b>R&D</b>", "Duplicate")
    assert analyst.tree()[4:7] == ["Work", "<b>R&D</b>", "<b>R&D</b> copy"]
    assert analyst.bench.tabs.bar.tabText(0) == "<b>R&&D</b> copy"
    shown = [label for label in analyst.window.findChildren(QLabel) if "<b>" in label.text()]
    assert {label.textFormat().name for label in shown} == {"PlainText"}

    analyst.row_menu("<b>R&D</b> copy", "Delete…")
    analyst.click("Delete")
    assert (analyst.bench.tabs.page, len(farm.transformations.listing().documents)) == (None, 1)
    analyst.click("Undo")
    assert analyst.page.document.value.blocks == farm.transformations.get("t").blocks


def test_a_damaged_transformation_opens_once_it_is_mended(analyst, farm):
    create(farm, "SELECT 1")
    settings = farm.path / "transformations/t/transformation.toml"
    sound = settings.read_text()
    settings.write_text("name = ")
    analyst.look()
    analyst.open("t")
    assert analyst.sees("transformation.toml is damaged")
    settings.write_text(sound)
    analyst.look()
    assert analyst.find("SQL").text == "SELECT 1"


def test_the_dark_theme_reaches_the_screen(analyst):
    analyst.choose("Dark theme")
    assert analyst.window.grab().toImage().pixelColor(100, 700) == colour("surface")
    assert colour("surface").lightness() < 60 < colour("text").lightness()


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems always have a display")
def test_without_a_display_it_shows_the_command_line():
    blind = {name: value for name, value in os.environ.items() if "DISPLAY" not in name and "QT_" not in name}
    done = subprocess.run(TABLEMILL, env=blind, capture_output=True, text=True)
    assert (done.returncode, "job run --config-id staffing-outlook" in done.stderr) == (1, True)


def test_the_manual_opens_from_help(analyst):
    next(action for action in analyst.window.commands() if action.label == "Manual").run()
    manual = analyst.window.findChild(Manual)
    contents, scroll_bar = manual.contents, manual.text.verticalScrollBar()
    assert manual.text.toPlainText().startswith("Tablemill manual") and not manual.back.isEnabled()
    assert [contents.item(at).text() for at in range(3)] == ["Contents", "GET STARTED", "Tutorial"]
    analyst.qtbot.keyClick(contents, Qt.Key.Key_Down)
    assert manual.text.toPlainText().startswith("Tutorial")

    manual.text.anchorClicked.emit(QUrl("editor.md#workspaces"))
    place = scroll_bar.value()
    assert (contents.currentItem().text(), place > 0) == ("The SQL editor", True)
    manual.text.anchorClicked.emit(QUrl("glossary.md#bucket"))
    manual.back.click()
    assert (contents.currentItem().text(), scroll_bar.value()) == ("The SQL editor", place)


def test_every_page_of_the_manual_fits_its_window_and_keeps_its_tables_whole(qtbot):
    qtbot.addWidget(parent := QWidget())
    manual = Manual(parent)
    manual.show()
    manual.resize(1160, 700)
    for page in filter(None, (line.page for line in manual_contents())):
        manual.follow(QUrl(page))
        document = manual.text.document()
        assert document.size().width() <= manual.text.viewport().width(), page
        corners = [table.cellAt(0, 0) for table in document.rootFrame().childFrames()]
        assert all(c.firstCursorPosition().block() == c.lastCursorPosition().block() for c in corners), page


def test_a_tab_from_last_time_closes_when_its_table_is_gone(analyst, farm, start_window):
    analyst.open("eggs")
    analyst.press("Ctrl+J")
    analyst.window.close()
    farm.apply(DeleteTable("in.c-farm.eggs", force=True))
    again = start_window()
    again.press("Ctrl+Tab")
    assert (again.bench.tabs.bar.count(), again.bench.tabs.page.windowTitle()) == (1, "Jobs")


def test_search_finds_a_step_by_its_sql_and_not_by_its_comment(analyst, farm):
    create(farm, Step("limit", ("eggs",), "few").script("CREATE TABLE few AS\nFROM eggs LIMIT 1;"))
    analyst.look()
    analyst.press("Ctrl+K", "Return")
    assert analyst.bench.tabs.page is None
    analyst.fill("Search everything", "eggs")
    assert analyst.tree()[-2:] == ["In code", "FROM eggs LIMIT 1;"]
    analyst.fill("Search everything", "inputs:")
    assert "In code" not in analyst.tree()
    analyst.fill("Search everything", "zebra")
    assert analyst.tree() == ["Nothing found"]


@pytest.mark.parametrize(("location", "refusal"), [(" ", "Choose a"), ("~nobody-here/x", "home folder")])
def test_a_new_project_needs_a_place(start_window, tmp_path, monkeypatch, location, refusal):
    monkeypatch.chdir(tmp_path)
    analyst = start_window()
    analyst.click("New project")
    analyst.fill("Location", location)
    analyst.click("Create")
    assert (analyst.sees(refusal), analyst.bench) == (True, None)


def test_news_covers_no_data_and_gives_way_to_the_next_while_errors_stay(analyst):
    session = analyst.bench.session
    session.warn("Broken")
    session.tell("First")
    session.tell("Second")
    cards = {notice.text: card for card, notice in analyst.window.notices.shown.items()}
    assert list(cards) == ["Broken", "Second"]
    assert cards["Second"].y() >= analyst.bench.status.mapTo(analyst.window, QPoint()).y()


def test_a_change_of_theme_survives_the_collection_of_a_forgotten_widget(analyst):
    class Collecting(QLabel):
        def changeEvent(self, event):
            if event.type() == QEvent.Type.StyleChange and is_changing:
                gc.collect(0)

    is_changing = False
    gc.collect()
    kept = [Collecting(analyst.window) for _ in range(20)]
    for label in (*kept, *(Collecting() for _ in range(20))):
        label.ensurePolished()
        label.itself = label
    is_changing = True
    analyst.choose("Dark theme")
    assert kept[0].palette().window().color().lightness() < 100
