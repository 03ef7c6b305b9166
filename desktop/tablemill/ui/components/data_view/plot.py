"""Draws chart data with pyqtgraph."""

import html

import pyqtgraph
from PySide6.QtCore import QEvent, QPoint, QSize, Qt
from PySide6.QtGui import QHelpEvent, QPixmap
from PySide6.QtWidgets import QToolTip, QWidget

from tablemill.model.browsing import Chart, ChartKind
from tablemill.ui.kit.theme import colour, font
from tablemill.ui.kit.widgets import column, plain_tip

_SERIES_COLOURS = ("accent", "keyword", "number", "marker", "bad", "faint", "string", "function")
_LONGEST_TICK = 18
_TICK_PIXELS = 28
_PICTURE_SIZE = QSize(1200, 675)


class _NumberAxis(pyqtgraph.AxisItem):  # type: ignore[misc]
    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        """Writes 1,500,000 where pyqtgraph would write 1.5e+06. Years get no comma."""
        form = ",.15g" if any(abs(value) >= 10_000 for value in values) else ".12g"
        return [format(round(value / spacing) * spacing, form) for value in values]


class _TimeAxis(pyqtgraph.DateAxisItem):  # type: ignore[misc]
    def tickValues(self, minVal: float, maxVal: float, size: float) -> list[tuple[float, list[float]]]:
        """Leaves out ticks whose labels would overlap those of a larger unit, such as the 31st and the month."""
        levels, taken = [], list[float]()
        room = _TICK_PIXELS * (maxVal - minVal) / max(1, size)
        for spacing, ticks in super().tickValues(minVal, maxVal, size):
            levels.append((spacing, [tick for tick in ticks if all(abs(tick - other) > room for other in taken)]))
            taken += levels[-1][1]
        return levels


class Plot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.canvas = pyqtgraph.PlotWidget(enableMenu=False, axisItems={"left": _NumberAxis("left")})
        self.canvas.setAccessibleName("Plot")
        self.canvas.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.canvas.setAntialiasing(True)
        self.canvas.getPlotItem().setContentsMargins(10, 10, 16, 4)
        self._legend = pyqtgraph.LegendItem()
        self.canvas.getPlotItem().layout.addItem(self._legend, 2, 3)  # beside the data, so that it hides none
        self.drawn: tuple[ChartKind, Chart] | None = None
        self.setLayout(column(self.canvas))

    def draw(self, kind: ChartKind, chart: Chart) -> None:
        self.drawn, plot = (kind, chart), self.canvas.getPlotItem()
        plot.clear()
        self.canvas.setBackground(colour("surface"))
        across = _TimeAxis(utcOffset=0) if chart.x_is_time else _NumberAxis("bottom")
        plot.setAxisItems({"bottom": across})
        across.setRange(*plot.viewRange()[0])  # a new axis runs from 0 to 1 until the view's range changes
        if chart.categories:
            ticks = [(at, name[:_LONGEST_TICK]) for at, name in enumerate(chart.categories)]
            stride = 1 + sum(len(name) + 3 for _, name in ticks) * 7 // max(200, self.width() - 80)
            across.setTicks([ticks[::stride]])
        for side, title in (("bottom", chart.x_title), ("left", chart.y_title)):
            axis = plot.getAxis(side)
            axis.setZValue(-1000)  # its grid lines go behind the data
            axis.enableAutoSIPrefix(False)
            axis.setLabel(html.escape(title))  # pyqtgraph takes labels for HTML
            axis.setPen(colour("border"))
            axis.setTextPen(colour("muted"))
            axis.setStyle(tickFont=font(11), maxTickLevel=0)
        plot.showGrid(y=True, alpha=0.5)
        self._legend.clear()
        self._legend.setLabelTextColor(colour("text"))
        for at, (name, (xs, ys)) in enumerate(chart.series.items()):
            item = _item(kind, xs, ys, at, len(chart.series), self.devicePixelRatioF())
            plot.addItem(item)
            if any(chart.series):
                self._legend.addItem(item, html.escape(name))
        self._legend.setMaximumSize(self._legend.layout.effectiveSizeHint(Qt.SizeHint.PreferredSize))
        plot.enableAutoRange()

    def picture(self) -> QPixmap:
        """Renders the chart at a size that suits a slide, however small its pane is."""
        assert self.drawn
        copy = Plot()
        copy.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        copy.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        copy.resize(_PICTURE_SIZE)
        copy.show()
        copy.draw(*self.drawn)
        if not all(self.canvas.getViewBox().autoRangeEnabled()):  # zoomed or panned
            copy.canvas.setRange(self.canvas.viewRect(), padding=0)
        copy.grab()  # the axes learn the width of their labels by painting them
        copy.canvas.getPlotItem().layout.activate()
        picture = copy.grab()
        copy.close()
        return picture

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            QToolTip.showText(event.globalPos(), plain_tip(self._figures_at(event.pos())), self)
            return True
        return super().event(event)

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.StyleChange and self.drawn:
            self.draw(*self.drawn)

    def _figures_at(self, point: QPoint) -> str:
        """The category under the pointer, and its value in each series."""
        at = round(self.canvas.getViewBox().mapSceneToView(self.canvas.mapToScene(point)).x())
        if not (self.drawn and self.drawn[0] is ChartKind.BAR and 0 <= at < len(self.drawn[1].categories)):
            return ""
        chart = self.drawn[1]
        figures = (
            f"{name or chart.y_title}: {ys[xs.index(at)]:,.12g}" for name, (xs, ys) in chart.series.items() if at in xs
        )
        return "\n".join([chart.categories[at], *figures])


def _item(kind: ChartKind, xs: list[float], ys: list[float], at: int, of: int, pixel_ratio: float) -> object:
    ink = colour(_SERIES_COLOURS[at])
    if kind is ChartKind.LINE:
        dots = {"symbol": "o", "symbolSize": 5, "symbolBrush": ink, "symbolPen": None} if len(xs) < 60 else {}
        pen = pyqtgraph.mkPen(ink, width=2 * pixel_ratio if len(xs) < 500 else 1)  # a wide pen is slow
        return pyqtgraph.PlotDataItem(xs, ys, pen=pen, antialias=True, **dots)
    if kind is ChartKind.SCATTER:
        return pyqtgraph.ScatterPlotItem(xs, ys, size=6, pen=None, brush=ink)
    ink = ink if at else colour("bar")  # a large area takes a softer shade
    if kind is ChartKind.HISTOGRAM:  # a tick names its bar's lower edge
        return pyqtgraph.BarGraphItem(x0=xs, height=ys, width=0.96, brush=ink, pen=pyqtgraph.mkPen(None))
    width = 0.8 / of
    lefts = [x - 0.4 + at * width for x in xs]
    return pyqtgraph.BarGraphItem(x0=lefts, height=ys, width=width, brush=ink, pen=pyqtgraph.mkPen(None))
