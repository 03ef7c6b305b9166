"""The place on screen for a chart, or for the reason why there is none."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QRectF
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QStackedWidget

from tablemill.model.charts import Chart
from tablemill.ui.kit.widgets import Message

if TYPE_CHECKING:
    from tablemill.ui.components.chart.plot import Plot
_PICTURE_AREA, _PICTURE_SCALE = QRectF(0, 0, 800, 450), 1.5


class ChartCanvas(QStackedWidget):
    def __init__(self, is_zoomable: bool = False) -> None:
        """In a page that scrolls, it should not be zoomable: the wheel belongs to the page."""
        super().__init__()
        self._is_zoomable = is_zoomable
        self.chart: Chart | None = None
        self.plot: Plot | None = None
        self._message = Message("")
        self.addWidget(self._message)

    def show_chart(self, chart: Chart) -> None:
        self.chart = chart
        if self.plot is None:
            from tablemill.ui.components.chart.plot import Plot  # pyqtgraph takes a third of a second to load.

            self.plot = Plot(chart, self._is_zoomable)
            self.addWidget(self.plot)
        else:
            self.plot.show_chart(chart)
        self.setCurrentWidget(self.plot)

    def say(self, text: str) -> None:
        self.chart = None
        self._message.say(text)
        self.setCurrentWidget(self._message)

    def picture(self) -> QImage:
        """What it shows, at a size that suits a slide however small it is on screen."""
        assert self.plot is not None
        return self.plot.drawing_in(_PICTURE_AREA).image(_PICTURE_SCALE)
