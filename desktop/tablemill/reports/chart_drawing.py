"""Draws a chart, in the same way for the window, a picture, a PDF and a page.

It needs only a QPainter and no widget, so it works without a screen and on any thread. Sizes are in the window's
pixels; scale the painter for anything finer. This module loads Qt, so import it where it is first needed.
"""

import math
import re
import tomllib
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache
from importlib import resources
from itertools import groupby
from typing import NamedTuple

from PySide6.QtCore import QBuffer, QCoreApplication, QPointF, QRectF, Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QFontMetricsF, QImage, QPainter, QPainterPath, QPen, QPolygonF
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication

from tablemill.model import computer
from tablemill.model.charts import SERIES_COLOURS, Chart, ChartKind, Series
from tablemill.model.formats import DisplayFormat

Colours = Callable[[str], QColor]  # gives the colour of one of the theme's tokens
_MARGIN, _LINE, _GAP = 14, 18, 8  # around the chart, for a line of text, and between labels
_WIDEST_BAR, _WIDEST_NAME, _WIDEST_SLANTED = 64, 180, 110
_SLANT = 40  # degrees
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ufffe\uffff]")


class Span(NamedTuple):
    """The stretch of values that an axis shows. Categories are numbered from 0."""

    low: float
    high: float

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)


def ensure_application() -> None:
    """Starts Qt if the window has not, since fonts need it. Only Windows has no fonts without a screen."""
    if QCoreApplication.instance() is None:
        QApplication(["Tablemill", *["-platform", "offscreen"] * (not computer.IS_WINDOWS)])


@cache
def light_colour(token: str) -> QColor:
    theme = resources.files("tablemill_resources").joinpath("colours.toml").read_text(encoding="utf-8")
    return QColor(tomllib.loads(theme)[token][0])


def paint_chart(painter: QPainter, area: QRectF, chart: Chart, colour: Colours = light_colour) -> None:
    ChartDrawing(chart, area, colour).paint(painter)


def chart_svg(chart: Chart, width: int, height: int) -> str:
    """An <svg> element with real text, which scales to the width of what holds it."""
    ensure_application()
    buffer, generator = QBuffer(), QSvgGenerator()
    generator.setOutputDevice(buffer)
    generator.setViewBox(QRectF(0, 0, width, height))
    generator.setTitle(_printable(chart.spec.title or chart.y_title or "Chart"))
    with QPainter(generator) as painter:
        paint_chart(painter, QRectF(0, 0, width, height), chart)
    text = bytes(buffer.data().data()).decode()
    text = re.sub(r"<desc>[^<]*</desc>", "", text[text.index("<svg") :], count=1)
    return re.sub(r'font-family="[^"<>]*"(?=[^<>]*>)', 'font-family="Inter, Segoe UI, Arial, sans-serif"', text)


class _Text(NamedTuple):
    """A line of text. Its anchor is at its middle height, and `align` of the way along it."""

    text: str
    anchor: QPointF
    font: QFont
    ink: QColor
    align: float = 0
    is_slanted: bool = False

    @property
    def box(self) -> QRectF:
        width = _width(self.text, self.font)
        return QRectF(self.anchor.x() - width * self.align, self.anchor.y() - 6, width, 12)

    def paint(self, painter: QPainter) -> None:
        metrics = QFontMetricsF(self.font)
        start = QPointF(-_width(self.text, self.font) * self.align, metrics.capHeight() / 2)
        painter.save()
        painter.translate(self.anchor)
        painter.rotate(-_SLANT * self.is_slanted)
        painter.setFont(self.font)
        painter.setPen(self.ink)
        painter.drawText(start, self.text)
        painter.restore()


class _Mark(NamedTuple):
    """One value of a series, in the axes' units. In a stack it starts where the one below ends."""

    x: float
    base: float
    top: float
    value: float | None


class _ValueAxis(NamedTuple):
    span: Span
    ticks: list[tuple[float, str]]


class ChartDrawing:
    """A chart laid out in an area. `x_zoom` and `y_zoom` show a part of it."""

    def __init__(
        self,
        chart: Chart,
        area: QRectF,
        colour: Colours = light_colour,
        x_zoom: Span | None = None,
        y_zoom: Span | None = None,
    ) -> None:
        ensure_application()
        self.chart, self.area, self.colour = chart, area, colour
        self._kind, self._is_zoomed = chart.spec.kind, bool(x_zoom or y_zoom)
        self._marks = _marks(chart)
        self._texts: list[_Text] = []
        self._keys: list[tuple[int, QPointF]] = []  # the legend's marks: a series, and where its mark stands
        self.is_empty = not any(mark.value is not None for marks in self._marks for mark in marks)
        self.plot = area.adjusted(_MARGIN, _MARGIN / 2, -_MARGIN, -_MARGIN / 2)  # Each part takes its room from it.
        self.x_span = x_zoom or self._whole_x_span()
        self._place_heading()
        self._place_footing()
        self._axes = {
            side: self._value_axis(side, y_zoom) for side in {False, *(s.on_right_axis for s in chart.series)}
        }
        self.y_span = self._axes[False].span
        if self.is_empty:
            self._say("No figures to draw", self.plot.center(), 13, align=0.5)
        else:
            self._place_axes()

    def paint(self, painter: QPainter) -> None:
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        if not self.is_empty and self.plot.isValid():
            self._paint_grid(painter)
            self._paint_series(painter)
        for at, centre in self._keys:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(_ink(at))
            radius = 2 if self._is_bar(self.chart.series[at]) or self._kind is ChartKind.AREA else 5
            painter.drawRoundedRect(QRectF(centre.x() - 5, centre.y() - 5, 10, 10), radius, radius)
        for text in self._texts:
            text.paint(painter)
        painter.restore()

    def image(self, scale: float = 1) -> QImage:
        image = QImage((self.area.size() * scale).toSize(), QImage.Format.Format_RGB32)
        image.fill(self.colour("surface"))
        with QPainter(image) as painter:
            painter.scale(scale, scale)
            self.paint(painter)
        return image

    def figures_at(self, point: QPointF) -> str:
        """The category under a point and its value in each series, or else the nearest point's values."""
        chart = self.chart
        if self.is_empty or not self.plot.contains(point):
            return ""
        if chart.categories:
            along = (point.x() - self.plot.left()) / self.plot.width()
            at = round(self.x_span.low + along * (self.x_span.high - self.x_span.low))
            at = max(0, min(at, len(chart.categories) - 1))
            figures = (f"{s.name}: {s.format.show(s.values[at])}" for s in chart.series if s.values[at] is not None)
            return "\n".join(["From " * (self._kind is ChartKind.HISTOGRAM) + chart.categories[at], *figures])
        marks = (
            (s, m) for s, marks in zip(chart.series, self._marks, strict=True) for m in marks if m.value is not None
        )
        series, mark = min(marks, key=lambda each: (self._top(*each) - point).manhattanLength())
        x = _moment(mark.x, "%Y-%m-%d %H:%M") if chart.x_is_time else chart.x_format.show(mark.x)
        return f"{chart.x_title}: {x.removesuffix(' 00:00')}\n{series.name}: {series.format.show(mark.value)}"

    # Laying out

    def _say(self, text: str, anchor: QPointF, pixels: int = 11, align: float = 0, is_slanted: bool = False) -> None:
        self._texts.append(_Text(_printable(text), anchor, _font(pixels), self.colour("muted"), align, is_slanted))

    def _place_heading(self) -> None:
        """The title, with the legend beside it or else below, and the title of the value axis."""
        chart, plot = self.chart, self.plot
        has_legend = chart.spec.legend and (len(chart.series) > 1 or chart.spec.series is not None)
        y_title = chart.spec.y_title or (chart.y_title if has_legend or not chart.spec.title else "")
        headings = [(chart.spec.title, _font(13, bold=True), "text"), (y_title, _font(11), "muted")]
        taken, first_line = 0.0, plot.top() + _LINE * 0.7
        for text, font, token in headings:
            if text:
                text = _elided(text, font, plot.width())
                self._texts.append(
                    _Text(text, QPointF(plot.left(), plot.top() + _LINE * 0.7), font, self.colour(token))
                )
                taken = taken or _width(text, font) + 3 * _GAP
                plot.setTop(plot.top() + _LINE + 2)
        if has_legend:
            names = [s.name + " (right axis)" * s.on_right_axis for s in chart.series]
            names = [_elided(name, _font(12), _WIDEST_NAME) for name in names]
            widths = [_width(name, _font(12)) + 28 for name in names]
            is_beside = taken + sum(widths) <= plot.width()
            at = QPointF(plot.right() - sum(widths) + 14, first_line)
            if not is_beside:
                at = QPointF(plot.left(), plot.top() + _LINE * 0.7)
            for nth, (name, width) in enumerate(zip(names, widths, strict=True)):
                if at.x() > plot.left() and at.x() + width - 15 > plot.right():
                    at = QPointF(plot.left(), at.y() + _LINE)
                self._keys.append((nth, at + QPointF(5, 0)))
                self._say(name, at + QPointF(14, 0), 12)
                at = at + QPointF(width, 0)
            plot.setTop(max(plot.top(), at.y() + _LINE * 0.4))
        plot.setTop(plot.top() + _LINE)

    def _place_footing(self) -> None:
        """The note, and above it the title of the axis across, unless its labels speak for themselves."""
        chart, plot = self.chart, self.plot
        for line in reversed(_wrapped(chart.note, _font(11), plot.width())):
            anchor = QPointF(plot.left(), plot.bottom() - _LINE / 2)
            self._texts.append(_Text(line, anchor, _font(11), self.colour("warning")))
            plot.setBottom(plot.bottom() - _LINE + 2)
        are_numbers = not chart.x_is_time and not any(re.search(r"[^\W\d]", label) for label in chart.categories)
        if chart.spec.x_title or are_numbers or self._kind is ChartKind.HISTOGRAM:
            title = _elided(chart.x_title, _font(11), plot.width())
            self._say(title, QPointF(plot.center().x(), plot.bottom() - _LINE / 2), align=0.5)
            plot.setBottom(plot.bottom() - _LINE)

    def _whole_x_span(self) -> Span:
        if count := len(self.chart.categories):
            return Span(-0.5, count - 0.5)
        xs = [x for series in self.chart.series for x in series.xs] or [0]
        margin = (max(xs) - min(xs)) * 0.03 or abs(xs[0]) * 0.001 or 1
        return Span(min(xs) - margin, max(xs) + margin)

    def _value_axis(self, is_right: bool, zoom: Span | None) -> _ValueAxis:
        """Bars and areas start from zero. So do lines and points, unless they would then look flat."""
        own = [
            (s, marks) for s, marks in zip(self.chart.series, self._marks, strict=True) if s.on_right_axis == is_right
        ]
        shown = [mark.top for _, marks in own for mark in marks if mark.value is not None and self._shows(mark.x)]
        low, high = min(shown, default=0), max(shown, default=0)
        is_free = (
            self._kind in (ChartKind.LINE, ChartKind.SCATTER) and low < high and (low > high / 2 or high < low / 2)
        )
        if not is_free:
            low, high = min(low, 0), max(high, 0) or float(low >= 0)
        if zoom:
            low, high = zoom
        format = own[0][0].format if own else DisplayFormat()
        most = max(2, min(6, int(self.plot.height() / 40)))
        step = _round_step((high - low) / most, is_whole=format.decimals == 0 and all(v % 1 == 0 for v in shown))
        span = zoom or Span(math.floor(low / step) * step, math.ceil(high / step) * step)
        span = span if span.low < span.high else Span(low - step, high + step)
        return _ValueAxis(span, _ticks(span, step, format))

    def _place_axes(self) -> None:
        plot = self.plot
        room = {
            side: max((_width(t, _font(11)) for _, t in a.ticks), default=0) + _GAP for side, a in self._axes.items()
        }
        plot.adjust(room[False], 0, -room.get(True, 0), 0)
        if self.chart.categories:
            self._place_categories()
        else:
            self._place_in_a_row(self._scale_ticks())
        for is_right, axis in self._axes.items():
            for value, text in axis.ticks:
                x = plot.right() + _GAP if is_right else plot.left() - _GAP
                self._say(text, QPointF(x, self._y(value, is_right)), align=not is_right)

    def _place_categories(self) -> None:
        """Every name is written, slanted if need be. Of periods and numbers, as many as fit."""
        chart, font, plot = self.chart, _font(11), self.plot
        named = [(at, name) for at, name in enumerate(chart.categories) if self._shows(at)]
        widest = max((_width(name, font) for _, name in named[:: len(named) // 100 + 1]), default=0)
        if chart.is_even or widest + _GAP <= self._pitch:
            stride = math.ceil(
                (widest + (_GAP if widest + _GAP <= self._pitch else 3 * _GAP)) / max(self._pitch, 0.001)
            )
            edge = 0.5 * (self._kind is ChartKind.HISTOGRAM)  # Its labels stand where the bars start.
            self._place_in_a_row([(at - edge, name) for at, name in named if at % stride == 0])
            return
        lines = [_wrapped(name, font, self._pitch - _GAP) for _, name in named]
        if all(len(each) <= 2 and all(_width(line, font) <= self._pitch - _GAP for line in each) for each in lines):
            plot.setBottom(plot.bottom() - _LINE - 18)
            for (at, _), each in zip(named, lines, strict=True):
                for nth, line in enumerate(each):
                    self._say(line, QPointF(self._x(at), plot.bottom() + 14 + 13 * nth), align=0.5)
            return
        widest = min(widest, _WIDEST_SLANTED, plot.height() / 2)
        reach = widest * math.cos(math.radians(_SLANT)) - self._pitch / 2
        plot.setLeft(max(plot.left(), self.area.left() + reach + 2))
        plot.setBottom(plot.bottom() - widest * math.sin(math.radians(_SLANT)) - _LINE)
        for at, name in named[:: math.ceil(11 / max(self._pitch, 0.001))]:
            anchor = QPointF(self._x(at) + 2, plot.bottom() + 9)
            self._say(_elided(name, font, widest + 1), anchor, align=1, is_slanted=True)

    def _place_in_a_row(self, ticks: Sequence[tuple[float, str]]) -> None:
        self.plot.setBottom(self.plot.bottom() - _LINE - 5)
        for x, text in ticks:
            half = _width(text, _font(11)) / 2
            if self.area.left() <= self._x(x) - half and self._x(x) + half <= self.area.right():
                self._say(text, QPointF(self._x(x), self.plot.bottom() + 14), align=0.5)

    def _scale_ticks(self) -> list[tuple[float, str]]:
        rough = (self.x_span.high - self.x_span.low) / max(2, self.plot.width() // 110)
        if not self.chart.x_is_time:
            return _ticks(self.x_span, _round_step(rough, self.chart.x_format.decimals == 0), self.chart.x_format)
        day = 86_400
        step = next((s for s in (60, 600, 3600, 6 * 3600) if s >= rough), day * math.ceil(rough / day))
        pattern = "%Y-%m-%d" if step >= day else "%d %b %H:%M"
        return [(x, _moment(x, pattern)) for x in _multiples(self.x_span, step)]

    # From values to points

    @property
    def _pitch(self) -> float:
        """The width of one category."""
        return self.plot.width() / (self.x_span.high - self.x_span.low)

    def _shows(self, x: float) -> bool:
        return self.x_span.low <= x <= self.x_span.high

    def _x(self, x: float) -> float:
        return self.plot.left() + self.plot.width() * self.x_span.share(x)

    def _y(self, value: float, is_right: bool = False) -> float:
        return self.plot.bottom() - self.plot.height() * self._axes[is_right].span.share(value)

    def _top(self, series: Series, mark: _Mark) -> QPointF:
        return QPointF(self._x(mark.x), self._y(mark.top, series.on_right_axis))

    def _is_bar(self, series: Series) -> bool:
        return not series.is_line and self._kind not in (ChartKind.LINE, ChartKind.AREA, ChartKind.SCATTER)

    # Painting

    def _paint_grid(self, painter: QPainter) -> None:
        for value, _ in self._axes[False].ticks:
            y = round(self._y(value)) + 0.5
            painter.setPen(QPen(self.colour("rule" if value else "border"), 1))
            painter.drawLine(QPointF(self.plot.left(), y), QPointF(self.plot.right(), y))

    def _paint_series(self, painter: QPainter) -> None:
        painter.save()
        if self._is_zoomed:
            painter.setClipRect(self.plot.adjusted(0, -_LINE, 0, 4), Qt.ClipOperation.IntersectClip)
        labels: list[_Text] = []
        for at, series in enumerate(self.chart.series):
            if self._is_bar(series):
                labels += self._paint_bars(painter, at, series)
            elif self._kind is ChartKind.SCATTER:
                self._paint_points(painter, at, series)
            else:
                labels += self._paint_line(painter, at, series)
        boxes: list[QRectF] = []
        for label in labels if self.chart.spec.labels else ():
            if not any(label.box.intersects(box) for box in boxes):
                boxes.append(label.box)
                label.paint(painter)
        painter.restore()

    def _paint_bars(self, painter: QPainter, at: int, series: Series) -> list[_Text]:
        """Returns the bars' labels, or none if they are wider than the bars."""
        abreast = 1 if self._kind.stacks else sum(map(self._is_bar, self.chart.series))
        is_histogram = self._kind is ChartKind.HISTOGRAM
        slot = self._pitch if is_histogram else min(self._pitch * 0.76 / abreast, _WIDEST_BAR)
        width = slot - min(2, slot / 8) * (abreast > 1 or is_histogram)
        offset = slot * ((at if abreast > 1 else 0) - (abreast - 1) / 2)
        room = self._pitch - 2 if abreast == 1 and self._kind in (ChartKind.BAR, ChartKind.HISTOGRAM) else slot
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(_ink(at))
        labels = []
        for mark in self._marks[at]:
            if mark.value and self.x_span.low - 0.5 < mark.x < self.x_span.high + 0.5:
                left, ends = self._x(mark.x) + offset - width / 2, sorted((self._y(mark.base), self._y(mark.top)))
                bar = QRectF(left, ends[0], width, max(ends[1] - ends[0], 0.5))
                if self._kind.stacks or width < 6:
                    painter.drawRect(bar)
                else:
                    painter.drawRoundedRect(bar, 3, 3)
                if room > 12 and (label := self._bar_label(bar, mark.value, series.format)):
                    labels.append(label)
        return labels if all(label.box.width() <= room for label in labels) else []

    def _bar_label(self, bar: QRectF, value: float, format: DisplayFormat) -> _Text | None:
        """A label stands beyond its bar's end, but inside it where a line or another bar may lie there."""
        text, outwards, end = _short(value, format), (-1 if value > 0 else 1), bar.top() if value > 0 else bar.bottom()
        is_inside = self._kind.stacks or self._kind is ChartKind.BAR_LINE or (value < 0 and bar.height() >= _LINE)
        if is_inside and bar.height() >= _LINE:
            depth = bar.height() / 2 if self._kind.stacks else min(bar.height() / 2, 30)
            return _Text(text, QPointF(bar.center().x(), end - outwards * depth), _font(11, True), QColor("white"), 0.5)
        if self._kind.stacks:
            return None
        return _Text(text, QPointF(bar.center().x(), bar.top() - 9), _font(11), self.colour("text"), 0.5)

    def _paint_line(self, painter: QPainter, at: int, series: Series) -> list[_Text]:
        """Returns the points' labels, or none if the points stand too close."""
        is_area, has_room = self._kind is ChartKind.AREA, bool(self.chart.categories) and self._pitch >= 16
        marks = self._marks[at]
        if self.chart.categories:
            marks = marks[max(0, math.floor(self.x_span.low)) : max(0, math.ceil(self.x_span.high) + 1)]
        pen = QPen(_ink(at), 2.2 if len(marks) < 200 else 1.3 if len(marks) < 1000 else 1)
        pen.setJoinStyle(Qt.PenJoinStyle.RoundJoin)
        for run in _unbroken_runs(marks, bridges_gaps=not self.chart.categories):
            points = [self._top(series, mark) for mark in run]
            if is_area:
                floor = [QPointF(self._x(mark.x), self._y(mark.base)) for mark in reversed(run)]
                painter.setPen(Qt.PenStyle.NoPen)
                painter.setBrush(_ink(at, alpha=110))
                painter.drawPolygon(QPolygonF(points + floor))
            path = QPainterPath()
            path.addPolygon(QPolygonF(points))
            painter.strokePath(path, pen)
            painter.setPen(QPen(_ink(at), 1.8))
            painter.setBrush(self.colour("surface"))
            for point in points if (has_room and not is_area) or len(points) == 1 else ():
                painter.drawEllipse(point, *[3.8 if has_room else 1.5] * 2)
        if not has_room or len(self.chart.series) > 1:
            return []
        labels = [
            _Text(
                _short(m.value, series.format),
                self._top(series, m) - QPointF(0, 13),
                _font(11),
                self.colour("text"),
                0.5,
            )
            for m in marks
            if m.value is not None
        ]
        return labels if all(label.box.width() + _GAP <= self._pitch for label in labels) else []

    def _paint_points(self, painter: QPainter, at: int, series: Series) -> None:
        is_crowded = sum(map(len, self._marks)) > 300
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(_ink(at, alpha=140 if is_crowded else 220))
        for mark in self._marks[at]:
            painter.drawEllipse(self._top(series, mark), *[2.4 if is_crowded else 3.6] * 2)


def _marks(chart: Chart) -> list[list[_Mark]]:
    """The marks of each series. Bars stack upwards and downwards from zero; areas lie one upon the other."""
    reached: dict[tuple[float, bool], float] = {}
    every = []
    for series in chart.series:
        marks = []
        for x, value in zip(series.xs or range(len(series.values)), series.values, strict=True):
            pile = x, chart.spec.kind is ChartKind.STACKED and (value or 0) < 0
            base = reached.get(pile, 0) if chart.spec.kind.stacks else 0
            reached[pile] = base + (value or 0)
            marks.append(_Mark(x, base, reached[pile], value))
        every.append(marks)
    return every


def _unbroken_runs(marks: list[_Mark], bridges_gaps: bool) -> Iterator[list[_Mark]]:
    if bridges_gaps:
        marks = [mark for mark in marks if mark.value is not None]
    return (list(run) for is_gap, run in groupby(marks, lambda mark: mark.value is None) if not is_gap)


def _round_step(rough: float, is_whole: bool) -> float:
    rough = max(rough, 1 if is_whole else 1e-300)
    power = 10.0 ** math.floor(math.log10(rough))
    return next(power * factor for factor in (1, 2, 4, 5, 10, 20) if power * factor >= rough * 0.999)


def _multiples(span: Span, step: float) -> list[float]:
    return [step * n for n in range(math.ceil(span.low / step - 1e-6), math.floor(span.high / step + 1e-6) + 1)][:50]


def _ticks(span: Span, step: float, format: DisplayFormat) -> list[tuple[float, str]]:
    """Each tick's label has the digits that tell it from the next."""
    digits = min(12, math.floor(math.log10(max(map(abs, span)) / step + 1)) + 2)
    return [(value, format.show_short(value, max(3, digits))) for value in _multiples(span, step)]


def _short(value: float, format: DisplayFormat) -> str:
    """A figure in its own format if that is short, and else rounded."""
    whole = format.show(value) if format.decimals is not None else ""
    return whole if 0 < len(whole) <= 5 + len(format.currency) + format.percent else format.show_short(value)


def _moment(seconds: float, pattern: str) -> str:
    try:
        return (datetime(1970, 1, 1) + timedelta(seconds=seconds)).strftime(pattern)  # Windows has no earlier timestamp
    except (ValueError, OverflowError):
        return ""


def _ink(series: int, alpha: int = 255) -> QColor:
    ink = QColor(SERIES_COLOURS[series % len(SERIES_COLOURS)])
    ink.setAlpha(alpha)
    return ink


def _font(pixels: int, bold: bool = False) -> QFont:
    made = QFont(["Inter", QFontDatabase.systemFont(QFontDatabase.SystemFont.GeneralFont).family()])
    made.setPixelSize(pixels)
    made.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    made.setHintingPreference(QFont.HintingPreference.PreferNoHinting)  # Its widths then hold at any scale.
    return made


def _printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text[:500])


def _width(text: str, font: QFont) -> float:
    return QFontMetricsF(font).horizontalAdvance(_printable(text))


def _elided(text: str, font: QFont, width: float) -> str:
    return QFontMetricsF(font).elidedText(_printable(text), Qt.TextElideMode.ElideMiddle, width)


def _wrapped(text: str, font: QFont, width: float) -> list[str]:
    lines: list[str] = []
    for word in _printable(text).split():
        if lines and _width(f"{lines[-1]} {word}", font) <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines
