import pytest
from PySide6.QtCore import QEvent, QPoint
from PySide6.QtGui import QGuiApplication, QHelpEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QToolTip

from tablemill.model.browsing import Profile
from tablemill.model.tables import Column
from tablemill.ui.components.grid.headers import caption
from tablemill.ui.components.grid.rows import Cell
from tests.support import run
from tests.ui.analyst import LEFT, NO_KEYS


def grid_of(analyst, farm, query):
    run(farm, f"CREATE TABLE result AS {query}")
    analyst.look()
    analyst.open("result")
    grid = analyst.bench.tabs.page.grid
    analyst.cells(grid)
    grid.setFocus()
    return grid


def cell_picture(grid, row, column):
    return grid.viewport().grab(grid.visualRect(grid.model().index(row, column))).toImage()


def test_it_jumps_to_the_last_row_and_sorts_the_whole_table(analyst, farm):
    grid = grid_of(analyst, farm, "SELECT range AS n FROM range(3000000)")
    analyst.press("Ctrl+End")
    assert analyst.cells(grid)[-1] == ("2999999",)
    assert grid.rows.row(1500000) is None
    for _ in range(2):
        QTest.mouseClick(grid.horizontalHeader().viewport(), LEFT, NO_KEYS, QPoint(20, 10))
    assert analyst.cells(grid)[:2] == [("2999999",), ("2999998",)]


def test_a_selection_is_copied_across_more_rows_than_the_window(analyst, farm):
    grid = grid_of(analyst, farm, "SELECT range AS n FROM range(2500)")
    grid.scroll_bar.setValue(790)
    QTest.mouseClick(grid.viewport(), LEFT, NO_KEYS, QPoint(20, 10))
    page = grid.scroll_bar.pageStep()
    analyst.press(*["Shift+PgDown"] * 10, settle=False)
    assert (grid.selection.rows, 790 + 10 * page in grid.visible_rows()) == (range(790, 791 + 10 * page), True)
    analyst.press("Ctrl+Shift+End", "Ctrl+C")
    assert QGuiApplication.clipboard().text().split() == [str(n) for n in range(790, 2500)]


def test_a_wide_table_keeps_its_first_column_in_view_and_reads_only_the_columns_near_the_screen(analyst, farm):
    grid = grid_of(analyst, farm, f"SELECT {', '.join(f'{n} AS c{n}' for n in range(160))}")
    at_the_left = lambda: grid.indexAt(QPoint(5, 5)).data()  # noqa: E731
    first = cell_picture(grid, 0, 0).copy(0, 0, 130, 26)
    analyst.press("End")
    assert (at_the_left(), grid.currentIndex().data(), grid.rows.content(Cell(0, 75))) == ("0", "159", None)
    assert cell_picture(grid, 0, 0).copy(0, 0, 130, 26) == first
    analyst.press(*["Left"] * 12, settle=False)
    analyst.settle()
    assert (grid.currentIndex().data(), grid.visualRect(grid.currentIndex()).left()) == ("147", grid.frozen_width)
    QTest.mouseClick(grid.childAt(grid.horizontalHeader().pos() + QPoint(20, 10)), LEFT, NO_KEYS, QPoint(20, 10))
    analyst.settle()
    assert (grid.rows.view.sort.column, 147 in grid.visible_columns()) == ("c0", True)
    for expected in ("146", "0"):
        grid.horizontalHeader().customContextMenuRequested.emit(QPoint(400, 10))
        analyst.choose("Freeze the first column")
        assert at_the_left() == expected
    grid.setColumnWidth(0, grid.viewport().width() - 50)
    assert grid.frozen_width == 0


def test_a_formatted_cell_and_a_header_have_tips(analyst, farm):
    grid = grid_of(analyst, farm, "SELECT 1234567.5 AS net")
    for part, tip in ((grid, "1234567.5"), (grid.horizontalHeader(), "Click to sort")):
        point = QPoint(20, 10)
        QGuiApplication.sendEvent(part.viewport(), QHelpEvent(QEvent.Type.ToolTip, point, part.mapToGlobal(point)))
        assert tip in QToolTip.text()
    QToolTip.hideText()


def test_null_does_not_look_like_empty_text_or_the_word(analyst, farm):
    grid = grid_of(analyst, farm, "SELECT unnest([NULL, '', 'null', '']) AS t")
    null, empty, word, empty_again = (cell_picture(grid, row, 0) for row in range(4))
    assert (null != empty, null != word, empty == empty_again) == (True, True, True)


def test_copied_text_stays_text_and_is_not_cut(analyst, farm):
    grid_of(
        analyst, farm, "FROM (VALUES ('=1+1', -2), ('a' || chr(9) || 'b', NULL), (repeat('x', 999), 0)) t(\"@t\", n)"
    )
    clipboard = QGuiApplication.clipboard()
    analyst.press("Up", "Ctrl+C")
    assert clipboard.text() == "=1+1"
    analyst.press("Ctrl+A", "Ctrl+Shift+C")
    assert clipboard.text().splitlines() == ["'@t\tn", "'=1+1\t-2", '"a\tb"\t', f"{'x' * 999}\t0"]


@pytest.mark.parametrize(
    ("type", "span", "expected"),
    [
        ("BIGINT", ("48", "301"), "48 – 301"),
        ("DECIMAL(18,2)", ("-4000.00", "68839.04"), "-4k – 69k"),
        ("BIGINT", ("1000000", "1000059"), "about 1M"),
        ("BIGINT", ("999999", "5827160488"), "1M – 5.8B"),
        ("DOUBLE", ("0.123456789", "inf"), "0.12 – inf"),
        ("DATE", ("2026-06-01", "2026-08-31"), "Jun – Aug"),
        ("DATE", ("2026-06-01", "2026-06-01"), "Jun 1"),
        ("DATE", ("2026-06-01", "infinity"), "2026 – infinity"),
        ("TIMESTAMP", ("2026-06-01 09:00:00", "2026-06-01 17:30:00.5"), "09:00 – 17:30"),
        ("TIMESTAMP WITH TIME ZONE", ("2025-06-01 09:00:00+00", "2026-06-01 17:30:00+00"), "2025 – 2026"),
    ],
)
def test_a_header_shortens_a_long_range(type, span, expected):
    assert caption(Column("c", type), Profile(2, 0, (), span=span)) == expected
