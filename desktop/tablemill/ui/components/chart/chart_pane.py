"""A chart of the rows that a grid has selected, beside the wells that shape it."""

from pathlib import Path

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from tablemill.model.charts import Chart, ChartSpec
from tablemill.model.errors import explain
from tablemill.ui.components.chart.chart_canvas import ChartCanvas
from tablemill.ui.components.chart.chart_fields import ChartFields
from tablemill.ui.components.grid.rows import GridRows
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.wells.field_wells import beside_wells
from tablemill.ui.kit.background import Failure
from tablemill.ui.kit.dialogs import choose_destination
from tablemill.ui.kit.widgets import ElidedLabel, button, column, styled

_HINT = "Scroll to zoom, and double-click to see it all"


class ChartPane(QWidget):
    def __init__(self, session: ProjectSession, rows: GridRows) -> None:
        super().__init__()
        self._session, self._rows = session, rows
        self.fields, self.canvas = ChartFields(is_wide=True), ChartCanvas(is_zoomable=True)
        self._status = ElidedLabel(role="muted")
        self._save = button("Save as PNG…", self._ask_where_to_save, "link")
        self._save.setEnabled(False)
        styled(self, "surface").setLayout(beside_wells(self.fields, column(self.canvas), self._status, [self._save]))
        self.fields.edited.connect(self._work_out)
        rows.reshaped.connect(self._follow_table)
        rows.reformatted.connect(self._follow_table)

    @property
    def spec(self) -> ChartSpec:
        return self.fields.spec

    def showEvent(self, event: QShowEvent) -> None:
        self._follow_table()

    def save(self, path: Path) -> None:
        if self.canvas.picture().save(str(path)):
            self._session.tell(f"Saved {path}")
        else:
            self._session.refuse(f"{path} could not be written.")

    def _follow_table(self) -> None:
        """The chart outlives its table if the next one has the columns that it needs."""
        if self.isVisible() and (columns := self._rows.columns):
            fits = set(self.spec.column_names) <= {each.name for each in columns}
            self.fields.show_spec(self.spec if fits else ChartSpec.first_for(columns), columns)
            self._work_out()

    def _work_out(self) -> None:
        spec, view = self.spec, self._rows.view
        self._status.setText("Working it out…")
        self._rows.ask("chart", lambda sheet, task: sheet.chart(view, spec, task), self._show, self._fail)

    def _show(self, chart: Chart) -> None:
        self.canvas.show_chart(chart)
        self._status.setText(_HINT)
        self._save.setEnabled(True)

    def _fail(self, error: Failure) -> None:
        self.canvas.say(explain(error))
        self._status.clear()
        self._save.setEnabled(False)

    def _ask_where_to_save(self) -> None:
        name = self._rows.sheet.name if self._rows.sheet else "chart"
        choose_destination(self, "Save the chart", f"{name}.png", self.save)
