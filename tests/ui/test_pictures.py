"""Sets the scenes of the manual's pictures that no other test passes through. It runs only with SCREENSHOTS."""

import shutil

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QTreeWidget

from tablemill.api.examples import find_example
from tablemill.ui.components.script.blocks import BlocksView, CodeRow, FoldingHandle
from tablemill.ui.features.storage.folder_fields import FileList
from tablemill.ui.kit.theme import colour, font
from tests.ui.analyst import LEFT, NO_KEYS
from tests.ui.pictures import FOLDER, framed, grab, picture, save
from tests.ui.test_reports import page_of, state_of

pytestmark = pytest.mark.skipif(not FOLDER, reason="SCREENSHOTS names no folder")
EXAMPLE = find_example("month-end")
TRANSFORMATION = "Actual against budget"


@pytest.fixture
def close(start_window, tmp_path, monkeypatch):
    """An analyst in front of the month-end example, whose report is delivered."""
    monkeypatch.setattr("tablemill.ui.app.window.projects_home", lambda: tmp_path)
    analyst = start_window()
    analyst.click("Open the month-end example")
    analyst.press("F6")
    analyst.wait(lambda: state_of(analyst, "Month end") == "delivered")
    return analyst


def test_the_import_of_a_folder(start_window, project):
    analyst = start_window(project.path)
    analyst.drop(analyst.bench.navigator, [EXAMPLE / "data/sales"])
    assert analyst.find("Link to the folder").isChecked()
    picture(analyst, "folder")


def test_the_form_of_a_step(close):
    close.open(TRANSFORMATION)
    join = close.page.findChildren(CodeRow)[0]
    QTest.keyClick(join.findChild(FoldingHandle), Qt.Key.Key_Right)
    close.settle()
    close.find("Left table", within=join).setFocus()
    close.press("Ctrl+Return")
    picture(close, "step", close.page)


def test_a_pivot(close):
    close.window.resize(1440, 580)
    close.open("sales")
    close.click("Pivot")
    for well, name in [("Rows", "Branch"), ("Columns", "Date"), ("Values", "Net sales")]:
        close.click(f"Add to {well}")
        close.choose(name)
    assert close.find("Pivot table")
    picture(close, "pivot", close.bench.tabs.page)


def test_the_states_after_a_new_file_has_come(close, tmp_path):
    close.window.resize(1300, 900)
    shutil.copy(EXAMPLE / "next-month/Sales 2026-07.xlsx", tmp_path / "Month-end sample/data/sales")
    close.open(TRANSFORMATION)
    close.look()
    close.wait(lambda: state_of(close, TRANSFORMATION) == "input changed")
    picture(close, "states", height=420)


def test_the_lineage_of_a_column(close):
    close.window.resize(1440, 680)
    close.choose("Lineage")
    page = close.bench.tabs.page
    box = page.graph.shown.boxes["table out.c-close.results"]
    QTest.mouseClick(page.graph.viewport(), LEFT, NO_KEYS, page.graph.mapFromScene(box.center()))
    close.settle()
    page.details.columns.setCurrentIndex(page.details.columns.model().index(3, 0))
    close.settle()
    assert page.details.steps.topLevelItem(0).text(0) == "Comes from"
    picture(close, "lineage", page)


def test_the_whole_job_for_the_readme(close):
    """Three parts of the window side by side, each under a caption."""
    close.window.resize(1400, 884)
    report = grab(close, page_of(close).cards)
    close.open("sales")
    close.click("Files")
    file_list = close.window.findChild(FileList)
    file_list.setFixedWidth(478)
    file_list.findChild(QTreeWidget).setColumnWidth(0, 150)
    files = grab(close, file_list)
    close.window.resize(1100, 1000)
    close.open(TRANSFORMATION)
    for code in close.page.findChildren(CodeRow):
        QTest.keyClick(code.findChild(FoldingHandle), Qt.Key.Key_Left)
    steps = grab(close, close.page.findChild(BlocksView))
    assert close.sees("Up to date")

    whole = QImage(steps.width() + report.width() + 70, 770, QImage.Format.Format_RGB32)
    whole.fill(colour("canvas"))
    with QPainter(whole) as painter:
        painter.setFont(font(19, 700))
        painter.setPen(colour("accent"))
        for caption, x, y, image in [
            ("1  Link a folder", 24, 52, framed(files.copy(0, 0, steps.width(), 320))),
            ("2  Shape it with steps or SQL", 24, 432, steps.copy(0, 0, steps.width(), 318)),
            ("3  Deliver the report, and press F6 next month", steps.width() + 56, 52, report),
        ]:
            painter.drawText(x, y - 14, caption)
            painter.drawImage(x, y, image)
    save(framed(whole), "whole-job")
