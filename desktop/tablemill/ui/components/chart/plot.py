"""A chart that can be zoomed and dragged. pyqtgraph follows the mouse, and the shared drawing paints its range."""

import pyqtgraph
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPainter, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QToolTip

from tablemill.model.charts import Chart, ChartKind
from tablemill.reports.chart_drawing import ChartDrawing, Span
from tablemill.ui.kit.theme import colour
from tablemill.ui.kit.widgets import plain_tip, styled


class Plot(pyqtgraph.GraphicsView):  # type: ignore[misc]
    def __init__(self, chart: Chart, is_zoomable: bool) -> None:
        super().__init__(background=None)
        self._is_zoomable = is_zoomable
        self.setCacheMode(self.CacheModeFlag.CacheNone)  # The chart is the background, which pyqtgraph would keep.
        self.box = pyqtgraph.ViewBox(enableMenu=False, defaultPadding=0)
        self.box.unregister()  # No other plot links to it, and pyqtgraph warns at exit about each that is listed.
        self.box.sigRangeChangedManually.connect(self._follow_mouse)
        self.addItem(self.box)
        self.setAccessibleName("Plot")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        styled(self, "bare")
        self.show_chart(chart)

    def show_chart(self, chart: Chart) -> None:
        """Shows the whole of it."""
        self._chart = chart
        self._zoom: tuple[Span | None, Span | None] = (None, None)
        self._lay_out()
        across, up, is_scatter = self.drawing.x_span, self.drawing.y_span, chart.spec.kind is ChartKind.SCATTER
        narrowest = 1 if chart.categories else (across.high - across.low) / 10_000
        self.box.setMouseEnabled(x=self._is_zoomable, y=self._is_zoomable and is_scatter)
        self.box.setLimits(
            xMin=across.low,
            xMax=across.high,
            minXRange=narrowest,
            yMin=up.low,
            yMax=up.high,
            minYRange=(up.high - up.low) / 10_000,
        )
        self.box.setRange(xRange=across, yRange=up, padding=0)
        self.setAccessibleDescription(
            f"{chart.spec.kind.label} of {chart.y_title or 'values'} by {chart.x_title}. {chart.note}"
        )

    def drawing_in(self, area: QRectF) -> ChartDrawing:
        return ChartDrawing(self._chart, area, colour, *self._zoom)

    def drawBackground(self, painter: QPainter, area: QRectF) -> None:
        self.drawing.paint(painter)

    def resizeEvent(self, event: QResizeEvent | None) -> None:
        super().resizeEvent(event)
        if event is not None:  # pyqtgraph calls this itself, with None, before there is a chart.
            self._lay_out()

    def wheelEvent(self, event: QWheelEvent) -> None:
        if self._is_zoomable:
            super().wheelEvent(event)
        else:
            event.ignore()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.show_chart(self._chart)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            QToolTip.showText(event.globalPos(), plain_tip(self.drawing.figures_at(QPointF(event.pos()))), self)
            return True
        return bool(super().viewportEvent(event))

    def _follow_mouse(self) -> None:
        across, up = self.box.viewRange()
        self._zoom = Span(*across), Span(*up) if self._chart.spec.kind is ChartKind.SCATTER else None
        self._lay_out()

    def _lay_out(self) -> None:
        self.drawing = self.drawing_in(QRectF(self.rect()))
        self.box.setGeometry(self.drawing.plot)
        self.viewport().update()
