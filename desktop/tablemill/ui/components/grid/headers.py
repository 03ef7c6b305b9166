"""A grid's headers: row numbers, and each column's name, type, histogram and range."""

from datetime import datetime

from PySide6.QtCore import QEvent, QPoint, QRect, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QFontMetrics, QHelpEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QHeaderView, QToolTip, QWidget

from tablemill.model.browsing import Bar, Profile
from tablemill.model.tables import Column, Sort
from tablemill.model.wording import counted, share
from tablemill.ui.components.grid.rows import GridRows
from tablemill.ui.kit.painting import draw_text, fill_rounded
from tablemill.ui.kit.theme import colour, font, icon, scaled
from tablemill.ui.kit.widgets import configured, plain_tip

PADDING, _ROW_HEIGHT = 11, 26
_HEIGHT, _TITLE_HEIGHT, _NARROWEST_COLUMN, _GRIP = 68, 32, 48, 4
_WIDEST_BAR = 15
_LONGEST_EXACT_RANGE = 13
_UNITS = ("", "k", "M", "B", "T")


def paint_box(painter: QPainter, area: QRect, ground: str, line_below: str) -> None:
    painter.fillRect(area, colour(ground))
    painter.fillRect(area.left(), area.bottom(), area.width(), 1, colour(line_below))
    painter.fillRect(area.right(), area.top(), 1, area.height(), colour("border"))


class RowHeader(QHeaderView):
    def __init__(self, rows: GridRows, parent: QWidget) -> None:
        super().__init__(Qt.Orientation.Vertical, parent)
        self._rows, height = rows, scaled(_ROW_HEIGHT)
        configured(self, minimumSectionSize=height, defaultSectionSize=height, sectionsClickable=True)
        self.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)

    def sizeHint(self) -> QSize:
        last = f"{self._rows.sheet.row_count if self._rows.sheet else 0:,}"
        return QSize(max(50, QFontMetrics(font(11)).horizontalAdvance(last) + 2 * PADDING + 4), 0)

    def paintSection(self, painter: QPainter, area: QRect, at: int) -> None:
        paint_box(painter, area, "surface", "rule")
        number = self.model().headerData(at, self.orientation())
        draw_text(painter, area.adjusted(0, 0, -PADDING, 0), number, font(11), "faint", Qt.AlignmentFlag.AlignRight)


class ColumnHeader(QHeaderView):
    """A click on a name sorts, one on a bar filters, and any other asks for the column's profile."""

    profile_wanted = Signal(int)

    def __init__(self, rows: GridRows, parent: QWidget) -> None:
        super().__init__(Qt.Orientation.Horizontal, parent)
        self._rows = rows
        self.setMinimumSectionSize(_NARROWEST_COLUMN)
        rows.arrived.connect(self.viewport().update)

    def sizeHint(self) -> QSize:
        return QSize(0, scaled(_HEIGHT))

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        with QPainter(self.viewport()) as painter:
            paint_box(painter, self.rect().adjusted(self.length() - self.offset(), 0, 1, 0), "sunken", "border")

    def paintSection(self, painter: QPainter, area: QRect, at: int) -> None:
        column, sort = self._rows.columns[at], self._rows.view.sort
        paint_box(painter, area, "sunken", "border")
        title = QRect(area.left() + PADDING, 1, area.width() - 2 * PADDING, scaled(_TITLE_HEIGHT))
        if sort and sort.column == column.name:
            arrow = icon("arrow-down" if sort.descending else "arrow-up", "accent")
            arrow.paint(painter, QRect(title.right() - 9, title.center().y() - 6, 14, 14))
            title.adjust(0, 0, -12, 0)
        used = draw_text(painter, title, column.name, font(13, 600), "text")
        draw_text(painter, title.adjusted(used + 6, 1, 0, 0), column.type_label, font(11), "muted")
        if (profile := self._rows.glances.get(column.name)) and profile.rows:
            bars = self._histogram_area(at, profile)
            paint_bars(painter, bars, profile.bars)
            beside = QRect(bars.right() + 1, bars.bottom() - scaled(12), 0, scaled(14))
            beside.setRight(area.right() - PADDING)
            draw_text(painter, beside, caption(column, profile), font(10), "muted", Qt.AlignmentFlag.AlignRight)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        point, rows = event.position().toPoint(), self._rows
        at = self.logicalIndexAt(point)
        is_on_edge = self.logicalIndexAt(max(0, point.x() - _GRIP)) != self.logicalIndexAt(point.x() + _GRIP)
        if at < 0 or is_on_edge or event.button() != Qt.MouseButton.LeftButton:
            super().mousePressEvent(event)
        elif point.y() < scaled(_TITLE_HEIGHT):
            up, down = Sort(rows.columns[at].name), Sort(rows.columns[at].name, descending=True)
            rows.sort_by(down if rows.view.sort == up else None if rows.view.sort == down else up)
        elif bar := self._bar_at(at, point):
            rows.narrow(*bar.filters)
        else:
            self.profile_wanted.emit(at)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.mousePressEvent(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if not isinstance(event, QHelpEvent) or (at := self.logicalIndexAt(event.pos())) < 0:
            return super().viewportEvent(event)
        column, tip = self._rows.columns[at], "Click for the profile."
        if bar := self._bar_at(at, event.pos()):
            part = share(bar.rows, self._rows.glances[column.name].rows)
            tip = f"{bar.label[:200]}: {part} of the rows. Click to filter."
        elif event.y() < scaled(_TITLE_HEIGHT):
            tip = f"{column.name}: {column.type}. Click to sort, right-click to format."
        QToolTip.showText(event.globalPos(), plain_tip(tip), self)
        return True

    def _bar_at(self, at: int, point: QPoint) -> Bar | None:
        profile = self._rows.glances.get(self._rows.columns[at].name)
        return bar_in(self._histogram_area(at, profile), profile.bars, point) if profile else None

    def _histogram_area(self, at: int, profile: Profile) -> QRect:
        """The room for a histogram, which is what the caption leaves free."""
        needed = QFontMetrics(font(10)).horizontalAdvance(caption(self._rows.columns[at], profile)) + 8
        width = max(12, min(96, self.sectionSize(at) - 2 * PADDING - needed))
        top = scaled(_TITLE_HEIGHT) + 1
        return QRect(self.sectionViewportPosition(at) + PADDING, top, width, self.height() - top - 9)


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
