"""What the blocks and the canvas both offer for steps and patterns."""

from functools import partial

from PySide6.QtWidgets import QWidget

from tablemill.model.steps import SCD, step_at, step_in
from tablemill.model.transformation import Code
from tablemill.ui.catalog.browser import browse
from tablemill.ui.catalog.form import StepForm
from tablemill.ui.catalog.steps import PageSteps
from tablemill.ui.kit.actions import Action
from tablemill.ui.patterns.dialog import ScdDialog, pattern_panel


def ask_for_step(steps: PageSteps, table: str | None = None, block_key: int | None = None) -> None:
    browse(steps.page, steps.library, partial(add_step, steps, table=table, block_key=block_key))


def add_step(steps: PageSteps, id: str, table: str | None = None, block_key: int | None = None) -> None:
    if id == SCD:
        ScdDialog(steps).open()
    else:
        steps.add(id, table, block_key)


def form_for(steps: PageSteps, key: int, is_narrow: bool = False) -> QWidget:
    step = step_at(steps.document.value, key)
    return pattern_panel(steps) if step and step.id == SCD else StepForm(steps, key, is_narrow)


def code_actions(steps: PageSteps, code: Code) -> list[Action]:
    if not (step := step_in(code.script)):
        return []
    label = "Turn into plain code" if step.id == SCD else "Turn into SQL"
    return [Action(label, partial(steps.turn_into_sql, code.key), group=2, enabled=partial(steps.has_sql, code.key))]
