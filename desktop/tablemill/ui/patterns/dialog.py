"""The form of a slowly changing dimension."""

from functools import partial

from PySide6.QtWidgets import QWidget

from tablemill.api.patterns import SCD_SOURCE, generate_scd
from tablemill.model import edits
from tablemill.model.errors import explain
from tablemill.model.names import TableId
from tablemill.model.steps import SCD, Value, steps_of
from tablemill.model.transformation import Transformation
from tablemill.ui.catalog.fields import Picker, field_for, values_of
from tablemill.ui.catalog.steps import PageSteps
from tablemill.ui.kit.background import Failure, Lane
from tablemill.ui.kit.dialogs import form
from tablemill.ui.kit.tab_order import OrderedDialog
from tablemill.ui.kit.widgets import STRETCH, button, column, label, panel, row, scrolling


def pattern_panel(steps: PageSteps) -> QWidget:
    text = label("A pattern generated this code and its mappings.", "muted", wrap=True)
    return panel(column(text, row(button("Edit and regenerate…", lambda: ScdDialog(steps).open()), STRETCH)))


class ScdDialog(OrderedDialog):
    def __init__(self, steps: PageSteps) -> None:
        specification, value = steps.library.value.get(SCD), steps.document.value
        super().__init__(steps.page, specification.name, "Generate", lambda: None)
        self._steps, self._session = steps, steps.page.session
        self._table = Picker(lambda: self._show(values_of(self._fields)), "Table…")
        self._fields = {each.id: field_for(each, lambda: None) for each in specification.macro_parameters}
        source = next((m.source for m in value.inputs if m.destination == SCD_SOURCE), "")
        self._table.offer({id: id for id in self._session.tables}, source)
        self._show(next((dict(step.parameters) for _, _, step in steps_of(value) if step.id == SCD), {}))
        lines = form(
            {"Table": self._table, **{each.name: self._fields[each.id] for each in specification.macro_parameters}}
        )
        body = scrolling(panel(column(lines, STRETCH, margins=(0, 0, 8, 0))))
        note = "Other columns, flags or a change to times start a new history table, and leave the old one in Storage."
        self.add(label(f"{specification.description} {note}", "muted", wrap=True), body, grow=body)
        self.resize(620, 640)
        self._table.setFocus()

    def accept(self) -> None:
        """It closes once the work has succeeded."""
        if not (table := self._session.table(self._table.value())):
            self.show_error("Choose the table whose history to keep.")
            return
        before = self._steps.document.value
        work = partial(generate_scd, self._session.project, before, table.id, values_of(self._fields))
        self.ok.setEnabled(False)
        self._session.background.run(work, partial(self._take, before), failed=self._fail, lane=Lane.WRITE, owner=self)

    def _show(self, values: dict[str, Value]) -> None:
        table = self._session.table(self._table.value())
        for id, field in self._fields.items():
            field.show_value(values.get(id), [table.columns if table else ()])

    def _take(self, before: Transformation, generated: tuple[Transformation, TableId]) -> None:
        document = self._steps.document
        document.edit("Generate a slowly changing dimension", edits.merge(before, document.value, generated[0])[0])
        self._session.after_change(f"Each run now adds to the history in {generated[1]}.")(None)
        super().accept()

    def _fail(self, error: Failure) -> None:
        self.ok.setEnabled(True)
        self.show_error(explain(error))
