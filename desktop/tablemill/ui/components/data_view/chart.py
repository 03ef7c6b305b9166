"""The chart view: pick a kind and two or three columns."""

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QComboBox, QWidget

from tablemill.model.browsing import Aggregate, Chart, ChartKind, ChartSpec
from tablemill.model.errors import explain
from tablemill.model.tables import Column, Kind
from tablemill.ui.components.grid.rows import GridRows
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.kit.background import Failure
from tablemill.ui.kit.dialogs import choose_destination
from tablemill.ui.kit.widgets import STRETCH, ElidedLabel, button, column, label, restyle, row, styled

if TYPE_CHECKING:
    from tablemill.ui.components.data_view.plot import Plot
_IDENTIFIER = re.compile(r"(?i:(\b|_)(id|no|nr|number|key|code)\.?)$|[a-z]I[dD]$")
_BEST_ACROSS = (Kind.DATE, Kind.TIMESTAMP, Kind.TEXT)


def _first_axes(columns: tuple[Column, ...]) -> tuple[str, str]:
    """Picks the columns of a first chart: an amount by date or by category. Identifiers are avoided."""
    telling = [column for column in columns if not _IDENTIFIER.search(column.name)]
    across = next((column.name for column in (*telling, *columns) if column.kind in _BEST_ACROSS), "")
    across = across or next((column.name for column in columns), "")
    return across, next((column.name for column in telling if column.kind.is_number and column.name != across), "")


class ChartView(QWidget):
    def __init__(self, session: ProjectSession, rows: GridRows) -> None:
        super().__init__()
        self._session, self._rows = session, rows
        self._columns: tuple[Column, ...] = ()
        self.plot: Plot | None = None
        self._kind, self._x, self._y, self._aggregate, self._series = (
            self._choice(name) for name in ("Kind", "Across", "Up", "Aggregate", "Colour by")
        )
        self._kind.addItems([kind.value for kind in ChartKind])
        self._aggregate.addItems([aggregate.value for aggregate in Aggregate])
        self.note = ElidedLabel(role="muted")
        self._save = button("Save as PNG…", self._ask_where_to_save, "link")
        self._save.setEnabled(False)
        across, up, by = (label(text, "muted") for text in ("Across", "Up", "Colour by"))
        choices = (self._kind, across, self._x, up, self._aggregate, self._y, by, self._series)
        self._canvas = column()
        top = row(*choices, self.note, STRETCH, self._save, margins=(12, 6, 12, 0))
        styled(self, "surface").setLayout(column(top, self._canvas, spacing=0, grow=self._canvas))
        rows.reshaped.connect(self._draw)

    def showEvent(self, event: QShowEvent) -> None:
        if self.plot is None:
            from tablemill.ui.components.data_view.plot import Plot  # pyqtgraph takes a third of a second to load

            self.plot = Plot()
            self._canvas.addWidget(self.plot)
        self._draw()

    def _choice(self, name: str) -> QComboBox:
        made = QComboBox()
        made.setAccessibleName(name)
        made.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        made.setMaximumWidth(170)
        made.currentIndexChanged.connect(self._draw)
        return made

    def _offer_columns(self) -> None:
        self._columns = columns = self._rows.columns
        names, numbers = [c.name for c in columns], [c.name for c in columns if c.kind.is_number]
        across, up = _first_axes(columns)
        is_over_time = any(c.name == across and c.kind in (Kind.DATE, Kind.TIMESTAMP) for c in columns)
        for choice, items, first in (
            (self._kind, [kind.value for kind in ChartKind], ChartKind.LINE if is_over_time else ChartKind.BAR),
            (self._x, names, across),
            (self._y, ["Number of rows", *numbers], up),
            (self._series, ["Nothing", *names], ""),
        ):
            choice.blockSignals(True)
            choice.clear()
            choice.addItems(items)
            choice.setCurrentText(first)
            choice.blockSignals(False)

    def _draw(self) -> None:
        if not self.isVisible():
            return
        if self._columns != self._rows.columns:
            self._offer_columns()
        kind, view = ChartKind(self._kind.currentText()), self._rows.view
        y, series = (each.currentText() if each.currentIndex() else "" for each in (self._y, self._series))
        for choice in (self._y, self._series):
            choice.setEnabled(kind is not ChartKind.HISTOGRAM)
        self._aggregate.setVisible(bool(y) and kind in (ChartKind.BAR, ChartKind.LINE))
        spec = ChartSpec(kind, self._x.currentText(), y, Aggregate(self._aggregate.currentText()), series)
        self._rows.ask(
            "chart", lambda sheet, task: sheet.chart(view, spec, task), partial(self._show, kind), self._fail
        )

    def _show(self, kind: ChartKind, chart: Chart) -> None:
        restyle(self.note, "role", "muted").setText(chart.note)
        self._save.setEnabled(bool(chart.series))
        if self.plot:
            self.plot.draw(kind, chart)

    def _fail(self, error: Failure) -> None:
        self._show(ChartKind.BAR, Chart({}, "", ""))
        restyle(self.note, "role", "bad").setText(explain(error))

    def _ask_where_to_save(self) -> None:
        name = self._rows.sheet.name if self._rows.sheet else "chart"
        choose_destination(self, "Save the chart", f"{name}.png", self.save)

    def save(self, path: Path) -> None:
        if self.plot and self.plot.picture().save(str(path), "PNG"):
            self._session.tell(f"Saved {path}")
        else:
            self._session.warn(f"{path} could not be written.")
