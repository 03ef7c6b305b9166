"""What screen readers and the keyboard find in the lists, and on every page and dialog."""

import gc
import re

import pytest
from PySide6.QtCore import QEvent, Qt
from PySide6.QtGui import QAccessible
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QApplication,
    QComboBox,
    QFileDialog,
    QLabel,
    QScrollArea,
    QTabBar,
    QWidget,
)
from shiboken6 import isValid

from tablemill.api import Project
from tablemill.api.operations.storage import SetPrimaryKey
from tablemill.model.browsing import Filter, FilterTest
from tablemill.model.flows import ExportTask, Flow, Phase, RunTask
from tablemill.ui.kit import theme
from tablemill.ui.kit.widgets import ElidedLabel
from tests.support import create, run, upload
from tests.ui.test_blocks import SCRIPT

LEAVING = ("Quit", "Close ", "Open the ", "Manual", "System theme", "Light theme", "Dark theme")
OPENER = re.compile(r"^(\+ |Add |Pivot$|Chart$)|…$")
Role, NAME, DESCRIPTION = QAccessible.Role, QAccessible.Text.Name, QAccessible.Text.Description
interface = QAccessible.queryAccessibleInterface


def faults(top):
    """Controls that have no name or no role for a screen reader."""
    for widget in top.findChildren(QWidget):
        is_part = isinstance(widget.parent(), QComboBox | QAbstractSpinBox | QAbstractItemView | QTabBar)
        if (
            widget.isVisible()
            and widget.focusPolicy() & Qt.FocusPolicy.TabFocus
            and not (is_part or widget.focusProxy())
        ):
            heard, place = interface(widget), f"{type(widget).__name__} in {type(widget.parent()).__name__}"
            # On Linux, Qt gives a combo box's value as its name.
            name = widget.accessibleName() if isinstance(widget, QComboBox) else heard.text(NAME)
            if not name and not isinstance(widget, QTabBar):
                yield f"{place} has no name"
            if heard.role() in (Role.NoRole, Role.Client, Role.Border, Role.Pane):
                yield f"{place} has no role"


def clipped(top):
    """Labels and buttons that are smaller than their text, or stick out of what holds them."""
    for widget in [*top.findChildren(QLabel), *top.findChildren(QAbstractButton)]:
        if not (widget.isVisible() and widget.text() and widget.window() is top):
            continue
        width, height = widget.sizeHint().width(), widget.fontMetrics().height()
        if isinstance(widget, QLabel) and widget.wordWrap():
            width, height = 0, widget.heightForWidth(widget.width())
        if (width > widget.width() and not isinstance(widget, ElidedLabel)) or height > widget.height():
            yield f"{widget.text()[:40]!r} is cut"
        if widget.geometry().right() > widget.parentWidget().width():
            yield f"{widget.text()[:40]!r} sticks out"


def tour(analyst, toured):
    """Yields the window or dialog in front. The first of each kind also shows its panes and opens its dialogs."""
    analyst.settle()
    top = analyst.dialog or analyst.window
    if isinstance(top, QFileDialog):
        return
    yield top
    front = analyst.dialog or analyst.bench.tabs.page
    if front is None or (kind := (type(front), type(getattr(front, "page", None)))) in toured:
        return
    toured.add(kind)
    for opener in front.findChildren(QAbstractButton):
        if isValid(opener) and opener.isVisible() and is_opener(opener):
            before = analyst.dialog
            opener.click()
            yield from tour(analyst, toured)
            close_dialogs(analyst, down_to=before)
            if menu := QApplication.activePopupWidget():
                menu.close()
    for bar in front.findChildren(QTabBar):
        for at in filter(bar.isTabVisible, range(bar.count())):
            bar.setCurrentIndex(at)
            yield top
    for segment in front.findChildren(QAbstractButton):
        if isValid(segment) and segment.isVisible() and segment.property("role") == "segment":
            segment.click()
            analyst.settle()
            yield top


def is_opener(button):
    return button.property("role") == "row" or OPENER.search(button.accessibleName() or button.text())


def close_dialogs(analyst, down_to=None):
    while analyst.dialog and analyst.dialog is not down_to:
        analyst.dialog.reject()
        analyst.settle()


@pytest.fixture(params=[13, 18])
def text_pixels(request, monkeypatch):
    """The size of the system's font."""
    monkeypatch.setattr(theme, "_text_pixels", lambda: request.param)
    theme.font.cache_clear()
    yield request.param
    theme.font.cache_clear()


def test_every_control_has_a_name_and_its_whole_text_on_a_small_laptop(text_pixels, start_window, tmp_path):
    Project.create(tmp_path / "cafe", "cafe").close()
    analyst = start_window(tmp_path / "cafe", screen=(1366, 728))
    analyst.press("F6")
    nodes = [line.node for line in analyst.bench.navigator.tree.rows.lines]
    examples = {node.address.kind: node for node in nodes}.values()
    ways = [node.open for node in examples if node.open]
    ways += [action.run for node in examples for action in node.menu() if action.label.endswith("…")]
    commands = analyst.window.commands()
    ways += [each.run for each in commands if each.menu != "Edit" and not each.label.startswith(LEAVING)]
    ways += [each.run for each in commands if each.menu == "Edit" and each.label.endswith("…")]
    found = set()
    for way in dict.fromkeys(ways):
        analyst.bench.session.show("transformation", "staffing-outlook")
        way()
        analyst.settle()
        top = analyst.dialog or analyst.window
        if not isinstance(top, QFileDialog):
            place = analyst.dialog.windowTitle() if analyst.dialog else analyst.bench.tabs.page.windowTitle()
            found |= {f"{place}: {fault}" for fault in (*faults(top), *clipped(top))}
            if top.width() > 1366 or top.height() > 700:
                found.add(f"{place} takes {top.size().toTuple()}")
            if text_pixels == 13 and any(a.horizontalScrollBar().isVisible() for a in top.findChildren(QScrollArea)):
                found.add(f"{place} scrolls sideways")
        close_dialogs(analyst)
    assert len(ways) > 30
    assert not found, "\n".join(sorted(found))


def test_every_control_in_a_pages_panes_and_dialogs_has_a_name_and_a_role(start_window, tmp_path):
    Project.create(tmp_path / "cafe", "cafe").close()
    analyst = start_window(tmp_path / "cafe")
    found, toured = set(), set()
    for kind in ("table", "transformation", "flow", "report"):  # the table's "Add to report" makes the report
        nodes = (line.node for line in analyst.bench.navigator.tree.rows.lines)
        next(node for node in nodes if node.address.kind == kind and node.open).open()
        found |= {f"{top.windowTitle()}: {fault}" for top in tour(analyst, toured) for fault in faults(top)}
    assert (len(toured) > 10, sorted(found)) == (True, [])


def test_long_names_and_many_filters_do_not_widen_the_window(analyst, farm):
    name = "a_long_name_" * 5
    upload(farm, f"in.c-{name}.{name}", f"{name}\n1\n")
    farm.apply(SetPrimaryKey(f"in.c-{name}.{name}", (name,)))
    analyst.look()
    analyst.bench.session.show("table", f"in.c-{name}.{name}")
    analyst.bench.tabs.page.grid.rows.narrow(*(Filter(name, FilterTest.IS_NOT, str(n)) for n in range(8)))
    analyst.settle()
    assert analyst.bench.tabs.page.minimumSizeHint().width() <= 1366 - analyst.bench.navigator.width()


@pytest.mark.parametrize("address", [("table", "in.c-farm.eggs"), ("history",), ("jobs",), ("lineage",)])
def test_every_stop_of_the_tab_key_shows_that_it_has_the_focus(analyst, farm, address):
    run(farm, "CREATE TABLE result AS SELECT 1 AS n")
    analyst.look()
    analyst.bench.session.show(*address)
    page = analyst.bench.tabs.page
    assert (interface(page).role(), interface(page).text(NAME)) == (Role.Grouping, page.windowTitle())
    analyst.press("Ctrl+K", "Tab")
    stops, unmarked = [], []
    while (stop := analyst.window.focusWidget()) not in stops:
        stops.append(stop)
        focused = stop.grab().toImage()
        analyst.press("Tab")
        if stop.grab().toImage() == focused:
            unmarked.append(stop)
    assert (len(stops) > 4, unmarked) == (True, [])


def items_in(parent):
    """What a screen reader says of each item of a list, and of the lists within them."""
    for child in map(parent.child, range(parent.childCount())):
        if child.state().invisible:
            continue
        if child.role() == Role.ListItem:
            assert parent.role() == Role.List
            state = child.state()
            fold = ["expanded" * state.expanded, "collapsed" * state.collapsed]
            yield ", ".join(filter(None, [child.text(NAME), child.text(DESCRIPTION), *fold]))
        yield from items_in(child)


def test_blocks_are_lists_that_the_keyboard_walks_folds_and_moves(analyst, farm):
    create(farm, SCRIPT.replace("CODE: b", "DISABLED CODE: b").replace("SELECT 3", "SELECT nope"))
    analyst.look()
    analyst.open("t")
    heard = list(items_in(interface(analyst.find("Blocks", within=analyst.page.blocks))))
    assert heard[:4] == [
        "A, block 1 of 2, 2 codes, expanded",
        "a, code 1 of 2, collapsed",
        "b, code 2 of 2, disabled, collapsed",
        "B, block 2 of 2, 1 code, expanded",
    ]
    assert (heard[4].startswith("c, code 1 of 1, 1 problem, "), "nope" in heard[4]) == (True, True)

    analyst.find("A").setFocus()
    analyst.press("Down", "Down", "Right", "Alt+Up", "Down", "Down", "Left", "Alt+Up")
    assert list(items_in(interface(analyst.page.blocks))) == [
        "B, block 1 of 2, 1 code, collapsed",
        "A, block 2 of 2, 2 codes, expanded",
        "b, code 1 of 2, disabled, expanded",
        "a, code 2 of 2, collapsed",
    ]
    focused = interface(analyst.window.focusWidget())
    assert (focused.role(), focused.text(NAME)) == (Role.Button, "B")
    focused.doAction("Press")
    assert focused.state().expanded


def test_phases_are_lists(analyst, farm):
    create(farm, "CREATE TABLE result AS SELECT 1 AS n")
    tasks = (
        RunTask(id="r", transformation="t"),
        ExportTask(id="e", table="in.c-farm.eggs", file="e.csv", enabled=False),
    )
    farm.flows.create(Flow(id="", name="Daily", phases=(Phase("One", tasks), Phase("Two"))))
    analyst.look()
    analyst.open("Daily")
    analyst.find("One").setFocus()
    analyst.press("Down", "Ctrl+Down")
    assert list(items_in(interface(analyst.find("Phases")))) == [
        "One, phase 1 of 2, 2 tasks",
        "Export in.c-farm.eggs, task 1 of 2, to e.csv, disabled",
        "Run t, task 2 of 2",
        "Two, phase 2 of 2, 0 tasks",
    ]


def test_the_lists_stay_sound_while_their_widgets_come_and_go(analyst, farm):
    create(farm, SCRIPT)
    analyst.look()
    analyst.open("t")
    blocks, known = analyst.page.blocks, []
    for _ in range(10):
        blocks.add_block()
        known += [QAccessible.uniqueId(interface(each)) for each in list(blocks.rows.values())[3:]]
        assert len(list(items_in(interface(blocks)))) == 7
        analyst.page.undo_stack.undo()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect(1)
        assert len(list(items_in(interface(blocks)))) == 5
    assert [QAccessible.accessibleInterface(id) for id in known] == [None] * 10
