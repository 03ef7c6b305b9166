"""Adding a step or a pattern, and its form. The blocks and the canvas both use these."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QFormLayout, QLayout, QWidget
from shiboken6 import isValid

from tablemill.api.operations.steps import GenerateScd
from tablemill.catalog.specification import Parameter, Specification
from tablemill.model.errors import explain
from tablemill.model.names import match_name, unused_name
from tablemill.model.spellings import GROUP_SPELLINGS
from tablemill.model.steps import SCD, SCD_SOURCE, Step, Value, step_at, step_in, steps_of
from tablemill.model.transformation import Code
from tablemill.ui.features.steps.catalog import browse
from tablemill.ui.features.steps.formula_field import FormulaField
from tablemill.ui.features.steps.parameter_fields import Field, TextField, ValuePicker, field_for, values_of
from tablemill.ui.features.steps.spelling_review import SpellingsField
from tablemill.ui.features.steps.step_editing import StepEditor
from tablemill.ui.kit.actions import Action
from tablemill.ui.kit.background import Failure, Lane
from tablemill.ui.kit.dialogs import form
from tablemill.ui.kit.fields import LineEdit
from tablemill.ui.kit.tab_order import OrderedDialog
from tablemill.ui.kit.theme import scaled
from tablemill.ui.kit.widgets import STRETCH, button, column, label, panel, refill, row, scrolling

Answer = list[dict[str, str | None]]


def ask_for_step(steps: StepEditor, table: str | None = None, block_key: int | None = None) -> None:
    browse(steps.page, steps.library, partial(add_step, steps, table=table, block_key=block_key))


def add_step(steps: StepEditor, id: str, table: str | None = None, block_key: int | None = None) -> None:
    if id == SCD:
        ScdDialog(steps).open()
    else:
        steps.add(id, table, block_key)


def form_for(steps: StepEditor, key: int, is_narrow: bool = False) -> QWidget:
    step = step_at(steps.document.value, key)
    return pattern_panel(steps) if step and step.id == SCD else StepForm(steps, key, is_narrow)


def code_actions(steps: StepEditor, code: Code) -> list[Action]:
    if not (step := step_in(code.script)):
        return []
    label = "Turn into plain code" if step.id == SCD else "Turn into SQL"
    return [Action(label, partial(steps.turn_into_sql, code.key), group=2, enabled=partial(steps.has_sql, code.key))]


class StepForm(QWidget):
    def __init__(self, steps: StepEditor, key: int, is_narrow: bool = False) -> None:
        super().__init__()
        self._steps, self._key, self._is_narrow = steps, key, is_narrow
        self._built_for: object = None
        self._summarised: object = None
        self._fields: dict[str, Field] = {}
        self._inputs: list[ValuePicker] = []
        self._spellings: SpellingsField | None = None  # It stands in for the field of the groups.
        self._lines = QFormLayout()
        self._content = column()
        self._summary = label(role="muted", wrap=True)
        self._summary.hide()
        self.setLayout(column(self._content, self._summary))
        steps.changed.connect(self._show)

    def showEvent(self, event: object) -> None:
        self._show()

    def focusInEvent(self, event: object) -> None:
        """Hands the focus on to the first blank field."""
        parts: Iterable[QWidget] = self.findChildren(QWidget)
        fields = [each for each in parts if isinstance(each, ValuePicker | TextField) and each.isVisible()]
        if fields:
            next((field for field in fields if not field.value()), self._result).setFocus()

    @property
    def _step(self) -> Step | None:
        return step_at(self._steps.document.value, self._key)

    def _show(self) -> None:
        step = self._step
        if not (step and self.isVisible() and (specification := self._steps.library.value.steps.get(step.id))):
            return
        slots = specification.slots(step)
        if (specification, slots) != self._built_for:
            self._built_for = (specification, slots)
            self._build(specification, slots)
        tables = {name: name for name in self._steps.tables_before(self._key)}
        tables |= {id: f"{id} (from Storage)" for id in self._steps.unmapped_tables()}
        for at, picker in enumerate(self._inputs):
            is_optional = at >= specification.min_number_of_input_blocks
            picker.offer({"": "None"} | tables if is_optional else tables, "".join(step.inputs[at : at + 1]))
        columns = [self._steps.columns_of(self._key, name) for name in step.inputs]
        for id, field in self._fields.items():
            field.show_value(step.parameters.get(id), columns)
        for each in specification.macro_parameters:
            if each.needs and each.id in self._fields:
                self._lines.setRowVisible(self._fields[each.id], bool(step.parameters.get(each.needs)))
        if self._spellings:
            self._spellings.refresh()
        if not self._result.isModified():
            self._result.setText(step.result)
        self._summarise(step)

    def _build(self, specification: Specification, slots: int) -> None:
        titles = {1: ["Table"], 2: ["Left table", "Right table"]}.get(specification.max_number_of_input_blocks)
        self._inputs = [ValuePicker(self._edited, "Table…") for _ in range(slots)]
        is_reviewed = specification.id == GROUP_SPELLINGS and specification.id not in self._steps.library.value.own
        self._spellings = SpellingsField(self._steps, self._key) if is_reviewed else None
        typed = (each for each in specification.macro_parameters if not (is_reviewed and each.id == "groups"))
        self._fields = {each.id: self._field_for(each) for each in typed}
        self._result = LineEdit()
        self._result.editingFinished.connect(self._rename_result)
        lines: dict[str, QWidget | QLayout] = {
            titles[at] if titles else f"Table {at + 1}": picker for at, picker in enumerate(self._inputs)
        }
        macros = self._steps.library.value.macros_for(specification.id)
        for each in specification.macro_parameters:
            if field := self._fields.get(each.id, self._spellings):
                lines[unused_name(each.name, [*lines, "Result table"])] = field
            if (macro := f"{specification.id}_{each.id}_choices") in macros:
                fill_in = button("Fill in from the data", partial(self._fill_in, each.id, macro), "link")
                lines[" " * len(lines)] = row(fill_in, STRETCH)  # under a blank label of its own
        self._lines = layout = form(lines | {"Result table": self._result})
        layout.setVerticalSpacing(4 if self._is_narrow else 6)
        if self._is_narrow:
            layout.setRowWrapPolicy(layout.RowWrapPolicy.WrapAllRows)
        body = panel(column(layout))
        body.setMaximumWidth(scaled(640))
        refill(self._content, label(specification.description, "muted", wrap=True), body)

    def _field_for(self, parameter: Parameter) -> Field:
        if parameter.type == "sql":
            return FormulaField(parameter, self._edited, partial(self._steps.page.analysis.known_before, self._key))
        return field_for(parameter, self._edited, self._is_narrow)

    def _edited(self) -> None:
        if step := self._step:
            inputs = [picker.value() for picker in self._inputs]
            inputs = [name if name in step.inputs else self._steps.staged(name) for name in inputs]
            while len(inputs) > 1 and not inputs[-1]:
                inputs.pop()
            values = values_of(self._fields)
            if self._spellings and (groups := step.parameters.get("groups")):
                values["groups"] = groups
            self._steps.change(self._key, replace(step, inputs=tuple(inputs), parameters=values))

    def _rename_result(self) -> None:
        """Renames the result once typing has ended, since the steps that read it are changed with it."""
        name, step = self._result.text().strip(), self._step
        self._result.setModified(False)
        if step and name and name != step.result:
            if name.lower() != step.result.lower() and match_name(name, self._steps.tables_before(None)):
                self._steps.page.session.refuse(f'There is a table "{name}" already.')
            else:
                self._steps.change(self._key, replace(step, result=name), typing=False)
        self._show()

    def _summarise(self, step: Step) -> None:
        steps, session, macro = self._steps, self._steps.page.session, f"{step.id}_summary"
        if macro not in steps.library.value.macros_for(step.id) or not steps.report:
            return
        signature = steps.signature_of(self._key)
        if signature != self._summarised:
            self._summarised = signature
            self._summary.hide()
            session.background.drop(self, "summary")
            if signature:
                work = partial(session.project.catalog.ask, steps.report, self._key, macro)
                session.background.run(work, self._show_summary, failed=lambda _: None, owner=self, name="summary")

    def _show_summary(self, answer: Answer) -> None:
        facts = (
            f"{name}: {int(value):,}" if value and value.isdecimal() else f"{name}: {value}"
            for line in answer[:1]
            for name, value in line.items()
        )
        self._summary.setText(("\n" if self._is_narrow else "  ·  ").join(facts))
        self._summary.show()

    def _fill_in(self, id: str, macro: str) -> None:
        def take(answer: Answer) -> None:
            self._fields[id].show_value([value for line in answer for value in line.values() if value], ())
            self._edited()

        if report := self._steps.page.analysis.report:
            session = self._steps.page.session
            session.background.run(
                partial(session.project.catalog.ask, report, self._key, macro), take, owner=self, name="choices"
            )


def pattern_panel(steps: StepEditor) -> QWidget:
    text = label("A pattern generated this code and its mappings.", "muted", wrap=True)
    return panel(column(text, row(button("Edit and regenerate…", lambda: ScdDialog(steps).open()), STRETCH)))


class ScdDialog(OrderedDialog):
    def __init__(self, steps: StepEditor) -> None:
        specification, value = steps.library.value.get(SCD), steps.document.value
        super().__init__(steps.page, specification.name, "Generate", lambda: None)
        self._steps, self._session = steps, steps.page.session
        self._table = ValuePicker(lambda: self._show(values_of(self._fields)), "Table…")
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
        """Generates the pattern in the background. The dialog closes once that has succeeded."""
        if not (table := self._session.table(self._table.value())):
            self.show_error("Choose the table whose history to keep.")
            return
        document = self._steps.document
        self.ok.setEnabled(bool(document.save_error))  # nothing is generated while it cannot be saved
        operation = GenerateScd(document.value.id, str(table.id), values_of(self._fields))
        document.apply(operation, self._generated, "Generate a slowly changing dimension", self._fail, Lane.WRITE)

    def _show(self, values: dict[str, Value]) -> None:
        table = self._session.table(self._table.value())
        for id, field in self._fields.items():
            field.show_value(values.get(id), [table.columns if table else ()])

    def _generated(self, history_table_id: str) -> None:
        self._session.tell(f"Each run now adds to the history in {history_table_id}.")
        if isValid(self):  # it may have been closed meanwhile
            super().accept()

    def _fail(self, error: Failure) -> None:
        if isValid(self):
            self.ok.setEnabled(True)
            self.show_error(explain(error))
