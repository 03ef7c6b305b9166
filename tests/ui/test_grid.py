import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QGuiApplication
from PySide6.QtTest import QTest

from tablemill.model.browsing import Profile
from tablemill.model.tables import Column
from tablemill.ui.components.grid.grid_painting import caption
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
    shape = grid.shape
    area = shape.visible_headers()[column].translated(0, shape.top_of(row))
    area.setHeight(24)
    return grid.viewport().grab(area).toImage()


def test_it_jumps_to_the_last_row_and_sorts_the_whole_table(analyst, farm):
    grid = grid_of(analyst, farm, "SELECT range AS n FROM range(3000000)")
    analyst.press("Ctrl+End")
    assert analyst.cells(grid)[-1] == ("2999999",)
    assert grid.rows.row(1500000) is None
    for _ in range(2):
        QTest.mouseClick(grid.viewport(), LEFT, NO_KEYS, QPoint(grid.shape.gutter + 20, 10))
    assert analyst.cells(grid)[:2] == [("2999999",), ("2999998",)]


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
