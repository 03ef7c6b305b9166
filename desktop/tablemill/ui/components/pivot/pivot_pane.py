"""A pivot of the rows that a grid has selected, beside the wells that shape it."""

from collections.abc import Callable

from msgspec.structs import replace
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QStackedWidget, QWidget

from tablemill.model.errors import explain
from tablemill.model.pivots import Pivot, PivotSpec
from tablemill.ui.components.grid.rows import GridRows
from tablemill.ui.components.pivot.pivot_fields import PivotFields
from tablemill.ui.components.pivot.pivot_table import PivotTable
from tablemill.ui.components.wells.field_wells import beside_wells
from tablemill.ui.kit.background import Failure
from tablemill.ui.kit.widgets import ElidedLabel, Message, button, column, styled

_HINT = "Double-click a figure for its rows"
_START = "Drag columns into Rows, Columns and Values, or double-click them."


class PivotPane(QWidget):
    def __init__(self, rows: GridRows, turn_into_step: Callable[[], object] | None) -> None:
        super().__init__()
        self._rows = rows
        self.fields, self.table = PivotFields(is_wide=True), PivotTable()
        self._message, self._status = Message(_START), ElidedLabel(role="muted")
        self._results = QStackedWidget()
        self._results.addWidget(self._message)
        self._results.addWidget(self.table)
        self._links = [button("Copy", self.table.copy, "link", "Copies the selected figures, or else the whole pivot")]
        self._links += [button("Turn into a step", turn_into_step, "link")] if turn_into_step else []
        result = column(self._results, margins=(8, 0, 8, 0))
        styled(self, "surface").setLayout(beside_wells(self.fields, result, self._status, self._links))
        self.fields.edited.connect(self._work_out)
        self.table.sort_wanted.connect(lambda sort: self.show_spec(replace(self.spec, sort=sort)))
        rows.reshaped.connect(self._work_out)
        rows.reformatted.connect(self._work_out)

    @property
    def spec(self) -> PivotSpec:
        return self.fields.spec

    def show_spec(self, spec: PivotSpec) -> None:
        self.fields.show_spec(spec, self._rows.columns)
        self._work_out()

    def showEvent(self, event: QShowEvent) -> None:
        self._work_out()

    def _work_out(self) -> None:
        """The pivot outlives its table if the next one has the columns that it needs."""
        if not self.isVisible():
            return
        fits = set(self.spec.column_names) <= {each.name for each in self._rows.columns}
        spec, view = self.spec if fits else PivotSpec(), self._rows.view
        self.fields.show_spec(spec, self._rows.columns)
        if spec.rows or spec.columns or spec.values:
            self._status.setText("Working it out…")
            self._rows.ask("pivot", lambda sheet, task: sheet.pivot(view, spec, task), self._show, self._fail)
        else:
            self._rows.drop("pivot")
            self._say(_START)

    def _show(self, pivot: Pivot) -> None:
        self.table.show_pivot(pivot)
        self._switch_to(self.table, _HINT)

    def _fail(self, error: Failure) -> None:
        self._say(explain(error))

    def _say(self, text: str) -> None:
        self._message.say(text)
        self._switch_to(self._message, "")

    def _switch_to(self, result: QWidget, status: str) -> None:
        self._results.setCurrentWidget(result)
        self._status.setText(status)
        for link in self._links:
            link.setEnabled(result is self.table)
