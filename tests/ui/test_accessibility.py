"""Walks every page and dialog that the menus and the navigator lead to."""

import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractItemView,
    QAbstractSpinBox,
    QComboBox,
    QFileDialog,
    QTabBar,
    QWidget,
)

from tablemill.api import Project
from tablemill.api.operations.storage import SetPrimaryKey
from tablemill.model.browsing import Filter, FilterTest
from tests.support import run, upload

LEAVING = {"Quit", "Close project", "Close tab", "Open the example", "Open the month-end example", "Manual"}


def faults(top):
    """Controls that a screen reader cannot name or the keyboard cannot reach."""
    for widget in top.findChildren(QWidget):
        is_part = isinstance(widget.parent(), QComboBox | QAbstractSpinBox | QAbstractItemView | QTabBar)
        if (
            widget.isVisible()
            and widget.focusPolicy() & Qt.FocusPolicy.TabFocus
            and not (is_part or widget.focusProxy())
        ):
            name = widget.accessibleName() or (isinstance(widget, QAbstractButton) and widget.text())
            if not name and not isinstance(widget, QTabBar):
                yield f"{type(widget).__name__} in {type(widget.parent()).__name__}"


def test_every_control_has_a_name_and_everything_fits_a_small_laptop(start_window, tmp_path):
    Project.create(tmp_path / "cafe", "cafe").close()
    analyst = start_window(tmp_path / "cafe")
    nodes = [line.node for line in analyst.bench.navigator.tree.rows.lines]
    examples = {node.address.kind: node for node in nodes}.values()
    ways = [node.open for node in examples if node.open]
    ways += [action.run for node in examples for action in node.menu() if action.label.endswith("…")]
    ways += [
        action.run for action in analyst.window.commands() if action.label not in LEAVING and action.menu != "Edit"
    ]
    found = set()
    for way in ways:
        analyst.bench.session.show("transformation", "staffing-outlook")
        way()
        analyst.settle()
        top = analyst.dialog or analyst.window
        if not isinstance(top, QFileDialog):
            found |= {f"{top.windowTitle()}: {fault}" for fault in faults(top)}
            least = top.minimumSizeHint().expandedTo(top.minimumSize())
            found |= (
                {f"{top.windowTitle()} needs {least.toTuple()}"}
                if least.width() > 1366 or least.height() > 700
                else set()
            )
        while analyst.dialog:
            analyst.dialog.reject()
            analyst.settle()
    assert (len(ways) > 30, sorted(found)) == (True, [])


def test_long_names_and_many_filters_do_not_widen_the_window(analyst, farm):
    name = "a_long_name_" * 5
    upload(farm, f"in.c-{name}.{name}", f"{name}\n1\n")
    farm.apply(SetPrimaryKey(f"in.c-{name}.{name}", (name,)))
    analyst.look()
    analyst.bench.session.show("table", f"in.c-{name}.{name}")
    analyst.bench.tabs.page.grid.rows.narrow(*(Filter(name, FilterTest.IS_NOT, str(n)) for n in range(8)))
    analyst.settle()
    assert analyst.window.minimumSizeHint().width() <= 1366


@pytest.mark.parametrize("address", [("table", "in.c-farm.eggs"), ("history",), ("jobs",), ("lineage",)])
def test_every_stop_of_the_tab_key_shows_that_it_has_the_focus(analyst, farm, address):
    run(farm, "CREATE TABLE result AS SELECT 1 AS n")
    analyst.look()
    analyst.bench.session.show(*address)
    analyst.press("Ctrl+K", "Tab")
    stops, unmarked = [], []
    while (stop := analyst.window.focusWidget()) not in stops:
        stops.append(stop)
        focused = stop.grab().toImage()
        analyst.press("Tab")
        if stop.grab().toImage() == focused:
            unmarked.append(stop)
    assert (len(stops) > 4, unmarked) == (True, [])
