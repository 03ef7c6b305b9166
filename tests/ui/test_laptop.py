"""The window on a small screen: its size, the panels that fold, and many tabs."""

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLabel

from tablemill.ui.kit.actions import ActionMenu
from tablemill.ui.kit.dialogs import confirm
from tests.support import create
from tests.ui.analyst import NO_KEYS
from tests.ui.test_accessibility import clipped

SMALL = (1366, 728)  # beside a task bar
TITLE_BAR = 32


def is_in_sight(widget):
    return widget.visibleRegion().boundingRect() == widget.rect()


def titles(analyst):
    bar = analyst.bench.tabs.bar
    return [bar.tabText(at) for at in range(bar.count())]


@pytest.mark.parametrize("screen", [SMALL, (1440, 875)])
def test_the_first_window_fits_the_screen(start_window, screen):
    window = start_window(screen=screen).window
    assert 0.9 * screen[0] < window.width() <= screen[0] and window.height() + TITLE_BAR <= screen[1]


def test_a_size_from_a_larger_screen_gives_way(start_window):
    start_window().window.close()
    window = start_window(screen=(760, 600)).window
    assert window.width() <= 760 and window.height() + TITLE_BAR <= 600


def test_a_dialog_with_more_text_than_fits_scrolls_and_keeps_its_buttons_in_sight(start_window):
    analyst = start_window(screen=SMALL)
    dialog = confirm(analyst.window, "Overwrite?", "a file\n" * 100, "Overwrite", lambda: None)
    analyst.settle()
    assert dialog.height() + TITLE_BAR <= SMALL[1] and is_in_sight(dialog.ok) and not list(clipped(dialog))


def test_panels_are_folded_while_empty_and_come_back_with_something_to_show(start_window, farm):
    analyst = start_window(farm.path, screen=SMALL)
    analyst.press("Ctrl+N")
    analyst.fill("Name", "t")
    analyst.click("Create")
    side, results = analyst.page.side, analyst.page.results
    assert (side.is_open, results.is_open) == (False, False)
    analyst.type("SELECT 42")
    analyst.press("Ctrl+Return")
    assert analyst.cells(analyst.page.previews.data.grid) == [("42",)]
    analyst.click("Add inputs")
    analyst.dialog.reject()
    analyst.page.inputs.add_tables(["in.c-farm.eggs"])
    assert side.is_open
    analyst.click("Remove farm.eggs")
    assert not side.is_open

    for keys, widget in (("Ctrl+Shift+J", analyst.page.previews), ("Ctrl+B", analyst.bench.navigator)):
        analyst.press(keys)
        assert not widget.isVisible()
    analyst.press("Ctrl+Shift+B", "Ctrl+K")
    analyst.click("Show the bottom panel")
    assert side.is_open and analyst.bench.navigator.search.hasFocus() and analyst.page.previews.height() > 180


def test_a_dozen_codes_fit_and_the_assistant_squeezes_no_page(start_window, farm):
    create(farm, "".join(f"/* = CODE: c{n} = */\nCREATE TABLE result{n} AS SELECT 1;\n" for n in range(20)))
    analyst = start_window(farm.path, screen=SMALL)
    analyst.open("t")
    assert sum(is_in_sight(row.handle) for row in analyst.page.blocks.rows.values()) >= 12
    analyst.open("eggs")
    sizes = analyst.window.size(), analyst.bench.navigator.size()
    analyst.choose("Assistant")
    assert not analyst.bench.navigator.isVisible() and not list(clipped(analyst.window))
    analyst.press("Ctrl+B")
    assert is_in_sight(analyst.find("Export…")) and not list(clipped(analyst.window))
    assert (analyst.window.size(), analyst.bench.navigator.size()) == sizes


def test_tabs_close_by_a_middle_click_or_several_at_once_and_are_listed(analyst):
    def menu_of(at):
        point = bar.tabRect(at).topLeft() + QPoint(5, 5)
        QApplication.sendEvent(bar, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, bar.mapToGlobal(point)))

    bar = analyst.bench.tabs.bar
    for address in (("table", "in.c-farm.eggs"), ("jobs",), ("trash",), ("history",), ("lineage",)):
        analyst.bench.session.show(*address)
    analyst.settle()
    QTest.mouseClick(bar, Qt.MouseButton.MiddleButton, NO_KEYS, bar.tabRect(1).topLeft() + QPoint(5, 5))
    assert titles(analyst) == ["eggs", "Trash", "Storage history", "Lineage"]
    menu_of(2)
    analyst.choose("Close tabs to the right")
    assert titles(analyst) == ["eggs", "Trash", "Storage history"]
    analyst.click("All open tabs")
    analyst.choose("Trash")
    analyst.choose("Close other tabs")
    assert (titles(analyst), analyst.bench.tabs.page.windowTitle()) == (["Trash"], "Trash")
    analyst.choose("Close all tabs")
    assert (titles(analyst), analyst.sees("Drop a file on the left")) == ([], True)


def test_the_navigator_keeps_unused_sections_under_more(analyst):
    calm = ["Storage", "farm", "eggs", "Transformations", "New transformation", "Reports", "New report", "More"]
    assert analyst.tree() == calm
    analyst.open("More")
    assert {"New flow", "New connection", "New workspace", "New shared code"} <= set(analyst.tree())
    analyst.open("Storage")
    assert analyst.tree()[:2] == ["Storage", "Transformations"]


def test_every_menu_fits_below_the_menu_bar(analyst):
    bar = analyst.window.menuBar()
    for menu in analyst.window.findChildren(ActionMenu):
        height = sum(menu.actionGeometry(entry).height() for entry in menu.actions())
        assert height + bar.height() + TITLE_BAR <= SMALL[1], menu.title()


def test_a_long_name_in_storage_leaves_room_for_the_name_in_the_code(analyst, farm):
    outputs = {"compare_with_budget": "out.c-Budget_2026-prepared.Budget_2026_prepared"}
    create(farm, "CREATE TABLE compare_with_budget AS SELECT 1", {}, outputs=outputs)
    analyst.look()
    analyst.open("t")
    name = next(each for each in analyst.page.outputs.findChildren(QLabel) if each.text() == "compare_with_budget")
    assert name.width() >= name.fontMetrics().horizontalAdvance("compare…")
