"""Paints the part of a grid that is on screen: the cells, and headers with their histograms and captions."""

from datetime import datetime

from PySide6.QtCore import QPoint, QRect, QRectF, Qt
from PySide6.QtGui import QFontMetrics, QPainter

from tablemill.model.browsing import Bar, Profile
from tablemill.model.differences import Fate, MarkedRow
from tablemill.model.tables import Column, Sort
from tablemill.model.wording import counted, share
from tablemill.ui.components.grid.geometry import PADDING, ROW_HEIGHT, CellSelection, GridGeometry
from tablemill.ui.components.grid.rows import GridRows
from tablemill.ui.kit.painting import draw_focus, draw_text, fill_rounded
from tablemill.ui.kit.theme import colour, font, icon

_RIGHT, _LEFT, _CENTRE = Qt.AlignmentFlag.AlignRight, Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignHCenter
_NARROWEST_AT_FIRST, _WIDEST_AT_FIRST = 136, 360
_FILLS = {Fate.ADDED: "good_soft", Fate.REMOVED: "bad_soft", Fate.CHANGED: "found"}
_VISIBLE_BREAKS = str.maketrans({"\n": " ↵ ", "\r": "", "\t": " → "})
TITLE_HEIGHT = 32
_WIDEST_BAR = 15
_LONGEST_EXACT_RANGE = 13
_UNITS = ("", "k", "M", "B", "T")


def fitting_width(column: Column, cells: list[str | None]) -> int:
    title = QFontMetrics(font(13, 600)).horizontalAdvance(f"{column.name} {column.type_label}") + 4
    longest = sorted(filter(None, cells), key=len)[-3:]
    widest = max([title, *map(QFontMetrics(font()).horizontalAdvance, longest)])
    return max(_NARROWEST_AT_FIRST, min(widest + 2 * PADDING + 4, _WIDEST_AT_FIRST))


def paint_grid(
    painter: QPainter, shape: GridGeometry, rows: GridRows, selection: CellSelection | None, has_focus: bool
) -> None:
    width, visible, headers = shape.size.width(), shape.visible_rows(rows.count), shape.visible_headers()
    painter.fillRect(0, 0, width, shape.size.height(), colour("surface"))
    painter.fillRect(0, 0, width, shape.header_height, colour("sunken"))
    for at, header in headers.items():
        paint_header(painter, header, rows.columns[at], rows.view.sort, rows.glances.get(rows.columns[at].name))
        _paint_cells(painter, shape, rows, at, header, selection)
        if has_focus and selection and selection.cursor.column == at and selection.cursor.row in visible:
            cursor = QRect(header.left(), shape.top_of(selection.cursor.row), header.width() - 1, ROW_HEIGHT - 1)
            draw_focus(painter, cursor, radius=0)
        painter.fillRect(header.right(), 0, 1, shape.top_of(visible.stop), colour("border"))
    painter.fillRect(0, 0, shape.gutter, shape.header_height, colour("sunken"))
    painter.fillRect(0, shape.header_height, shape.gutter, shape.size.height(), colour("surface"))
    for row in visible:
        number = QRect(0, shape.top_of(row), shape.gutter - PADDING, ROW_HEIGHT)
        draw_text(painter, number, f"{row + 1:,}", font(11), "faint", _RIGHT)
        painter.fillRect(0, number.bottom(), width, 1, colour("rule"))
    painter.fillRect(shape.gutter - 1, 0, 1, shape.top_of(visible.stop), colour("border"))
    painter.fillRect(0, shape.header_height - 1, width, 1, colour("border"))
    if rows.error or not rows.count:
        text = rows.error or ("No rows" if rows.is_counted else "Searching…")
        draw_text(painter, QRect(0, shape.header_height, width, 80), text, font(), "muted", _CENTRE)


def _paint_cells(
    painter: QPainter, shape: GridGeometry, rows: GridRows, column: int, header: QRect, selection: CellSelection | None
) -> None:
    align = _RIGHT if rows.columns[column].kind.is_number else _LEFT
    for row in shape.visible_rows(rows.count):
        area = QRect(header.left(), shape.top_of(row), header.width(), ROW_HEIGHT)
        cells = rows.row(row)
        if isinstance(cells, MarkedRow) and (fate := cells.fates[column]):
            painter.fillRect(area, colour(_FILLS[fate]))
        if selection and row in selection.rows and column in selection.columns:
            painter.fillRect(area, colour("accent_soft"))
        if cells:
            text, inner = rows.shown(cells, column), area.adjusted(PADDING, 0, -PADDING, -1)
            if text is None:
                draw_text(painter, inner, "null", font(italic=True), "faint", align)
            else:
                draw_text(painter, inner, text.translate(_VISIBLE_BREAKS), font(), "text", align)


def paint_header(painter: QPainter, header: QRect, column: Column, sort: Sort | None, profile: Profile | None) -> None:
    title = QRect(header.left() + PADDING, 1, header.width() - 2 * PADDING, TITLE_HEIGHT)
    if sort and sort.column == column.name:
        arrow = icon("arrow-down" if sort.descending else "arrow-up", "accent")
        arrow.paint(painter, QRect(title.right() - 9, title.center().y() - 6, 14, 14))
        title.adjust(0, 0, -12, 0)
    used = draw_text(painter, title, column.name, font(13, 600), "text")
    draw_text(painter, title.adjusted(used + 6, 1, 0, 0), column.type_label, font(11), "muted")
    if profile and profile.rows:
        area = _histogram_area(header, column, profile)
        paint_bars(painter, area, profile.bars)
        beside = QRect(
            QPoint(area.right() + 1, area.bottom() - 12), QPoint(header.right() - PADDING, area.bottom() + 1)
        )
        draw_text(painter, beside, caption(column, profile), font(10), "muted", Qt.AlignmentFlag.AlignRight)


def paint_bars(painter: QPainter, area: QRect, bars: tuple[Bar, ...], widest: int = _WIDEST_BAR) -> None:
    pitch, tallest = _pitch(area, bars, widest), max((bar.rows for bar in bars), default=0)
    for at, bar in enumerate(bars):
        if bar.rows:
            height = max(2, area.height() * bar.rows / tallest)
            width = max(pitch - 1.5, pitch * 0.7)
            fill_rounded(
                painter, QRectF(area.left() + at * pitch, area.bottom() + 1 - height, width, height), "bar", 1.5
            )


def bar_in(area: QRect, bars: tuple[Bar, ...], point: QPoint, widest: int = _WIDEST_BAR) -> Bar | None:
    at = int((point.x() - area.left()) // _pitch(area, bars, widest))
    return bars[at] if area.contains(point) and at < len(bars) and bars[at].rows else None


def bar_at(header: QRect, column: Column, profile: Profile | None, point: QPoint) -> Bar | None:
    return bar_in(_histogram_area(header, column, profile), profile.bars, point) if profile else None


def _histogram_area(header: QRect, column: Column, profile: Profile) -> QRect:
    """The room for a header's histogram, which is what the caption leaves free."""
    needed = QFontMetrics(font(10)).horizontalAdvance(caption(column, profile)) + 8
    width = max(12, min(96, header.width() - 2 * PADDING - needed))
    return QRect(header.left() + PADDING, TITLE_HEIGHT + 1, width, header.height() - TITLE_HEIGHT - 10)


def _pitch(area: QRect, bars: tuple[Bar, ...], widest: int = _WIDEST_BAR) -> float:
    return min(widest, area.width() / max(1, len(bars)))


def caption(column: Column, profile: Profile) -> str:
    about = "≈ " * profile.is_sample
    if profile.empty:
        return f"{about}{share(profile.empty, profile.rows)} empty"
    if profile.span:
        ends = _numbers(*profile.span) if column.kind.is_number else _moments(*profile.span)
        return about + " – ".join(dict.fromkeys(ends))
    return f"{'≥ ' * profile.is_sample}{counted(profile.distinct or 0, 'value')}"


def _numbers(least: str, greatest: str) -> tuple[str, str]:
    if len(f"{least} – {greatest}") <= _LONGEST_EXACT_RANGE:
        return least, greatest
    low, high = _rounded(float(least)), _rounded(float(greatest))
    return (f"about {low}",) * 2 if low == high else (low, high)


def _rounded(number: float) -> str:
    """Rounds to two significant digits, as in 1.2M."""
    number = float(f"{number:.2g}")
    for power, unit in enumerate(_UNITS):
        if abs(number) < 1000 ** (power + 1):
            return f"{number / 1000**power:g}{unit}"
    return f"{number:g}"


def _moments(first: str, last: str) -> tuple[str, str]:
    """Names the two ends of a time span by the largest unit in which they differ."""
    try:
        start, end = datetime.fromisoformat(first), datetime.fromisoformat(last)
    except ValueError:  # infinity, or a year that Python lacks
        return first.partition("-")[0] or first, last.partition("-")[0] or last
    if start.year != end.year:
        return str(start.year), str(end.year)
    if start.month != end.month:
        return f"{start:%b}", f"{end:%b}"
    day = f"{start:%b} {start.day}"
    if start.day != end.day:
        return day, str(end.day)
    return (day, day) if start == end else (f"{start:%H:%M}", f"{end:%H:%M}")
