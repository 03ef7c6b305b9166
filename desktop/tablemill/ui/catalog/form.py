"""A step's form. It turns what is filled in into edits, and redraws from the document."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from PySide6.QtWidgets import QLayout, QWidget

from tablemill.catalog.specification import Specification
from tablemill.model.names import match_name
from tablemill.model.steps import Step, step_at
from tablemill.ui.catalog.fields import Field, Picker, TextField, field_for, values_of
from tablemill.ui.catalog.steps import PageSteps
from tablemill.ui.kit.dialogs import form
from tablemill.ui.kit.line_edit import LineEdit
from tablemill.ui.kit.widgets import STRETCH, button, column, label, panel, refill, row

Answer = list[dict[str, str | None]]


class StepForm(QWidget):
    def __init__(self, steps: PageSteps, key: int, is_narrow: bool = False) -> None:
        super().__init__()
        self._steps, self._key, self._is_narrow = steps, key, is_narrow
        self._built_for: object = None
        self._summarised: object = None
        self._fields: dict[str, Field] = {}
        self._inputs: list[Picker] = []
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
        fields = [each for each in parts if isinstance(each, Picker | TextField) and each.isVisible()]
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
        if not self._result.isModified():
            self._result.setText(step.result)
        self._summarise(step)

    def _build(self, specification: Specification, slots: int) -> None:
        titles = {1: ["Table"], 2: ["Left table", "Right table"]}.get(specification.max_number_of_input_blocks)
        self._inputs = [Picker(self._edited, "Table…") for _ in range(slots)]
        self._fields = {each.id: field_for(each, self._edited) for each in specification.macro_parameters}
        self._result = LineEdit()
        self._result.editingFinished.connect(self._rename_result)
        lines: dict[str, QWidget | QLayout] = {
            titles[at] if titles else f"Table {at + 1}": picker for at, picker in enumerate(self._inputs)
        }
        macros = self._steps.library.value.macros_for(specification.id)
        for each in specification.macro_parameters:
            name = each.name if each.name not in (*lines, "Result table") else f"{each.name} ({each.id})"
            lines[name] = self._fields[each.id]
            if (macro := f"{specification.id}_{each.id}_choices") in macros:
                fill_in = button("Fill in from the data", partial(self._fill_in, each.id, macro), "link")
                lines[" " * len(lines)] = row(fill_in, STRETCH)  # under a blank label of its own
        layout = form(lines | {"Result table": self._result})
        layout.setVerticalSpacing(4 if self._is_narrow else 6)
        if self._is_narrow:
            layout.setRowWrapPolicy(layout.RowWrapPolicy.WrapAllRows)
        body = panel(column(layout))
        body.setMaximumWidth(640)
        refill(self._content, label(specification.description, "muted", wrap=True), body)

    def _edited(self) -> None:
        if step := self._step:
            inputs = [picker.value() for picker in self._inputs]
            inputs = [name if name in step.inputs else self._steps.staged(name) for name in inputs]
            while len(inputs) > 1 and not inputs[-1]:
                inputs.pop()
            self._steps.change(self._key, replace(step, inputs=tuple(inputs), parameters=values_of(self._fields)))

    def _rename_result(self) -> None:
        """Only when the name is whole: the steps that read the result follow it."""
        name, step = self._result.text().strip(), self._step
        self._result.setModified(False)
        if step and name and name != step.result:
            if name.lower() != step.result.lower() and match_name(name, self._steps.tables_before(None)):
                self._steps.page.session.warn(f'There is a table "{name}" already.')
            else:
                self._steps.change(self._key, replace(step, result=name), typing=False)
        self._show()

    def _summarise(self, step: Step) -> None:
        steps, session, macro = self._steps, self._steps.page.session, f"{step.id}_summary"
        if macro not in steps.library.value.macros_for(step.id) or not steps.report:
            return
        signature = steps.is_sound(self._key) and steps.report.binding.signatures.get(
            steps.document.index_of(self._key)
        )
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

        if report := self._steps.page.assistant.report:
            session = self._steps.page.session
            session.background.run(
                partial(session.project.catalog.ask, report, self._key, macro), take, owner=self, name="choices"
            )
