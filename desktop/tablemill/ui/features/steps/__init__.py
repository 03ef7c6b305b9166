"""Steps and patterns. It adds their forms, their menu entries and the canvas to each transformation's page."""

from collections.abc import Callable
from functools import partial

from tablemill.model import edits
from tablemill.model.steps import Value
from tablemill.ui.components.feature import Feature
from tablemill.ui.components.grid.geometry import Cell
from tablemill.ui.components.script.script_feature import ScriptFeature
from tablemill.ui.components.script.script_page import CANVAS, ScriptPage, script_in_front
from tablemill.ui.components.session import ProjectSession
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.features.steps.canvas import CanvasPane
from tablemill.ui.features.steps.catalog import LiveStepLibrary
from tablemill.ui.features.steps.step_editing import StepEditor
from tablemill.ui.features.steps.step_forms import ScdDialog, ask_for_step, code_actions, form_for
from tablemill.ui.kit.actions import Action


class StepFeature(Feature):
    def __init__(self, session: ProjectSession, tabs: Tabs, transformations: ScriptFeature) -> None:
        super().__init__(session, tabs)
        self.library = LiveStepLibrary(session)
        transformations.page_made.connect(self._extend_page)

    def commands(self) -> list[Action]:
        def command(label: str, keys: str, menu: str, group: int, run: Callable[[StepEditor], object]) -> Action:
            return Action(
                label, lambda: (steps := self._steps()) and run(steps), tuple(keys.split()), menu, group, self._steps
            )

        return [
            command("Add step…", "Ctrl+Alt+S", "Edit", 3, ask_for_step),
            command("Slowly changing dimension…", "", "Edit", 3, lambda steps: ScdDialog(steps).open()),
            command("Canvas", "Ctrl+3", "View", 1, lambda steps: steps.page.views.choose(CANVAS)),
        ]

    def _steps(self) -> StepEditor | None:
        page = script_in_front(self._tabs)
        return page.findChild(StepEditor) if page and page.document.value.language.is_sql else None

    def _extend_page(self, page: ScriptPage) -> None:
        self.library.look()
        steps = StepEditor(page, self.library)
        page.blocks.offer_steps(
            lambda block_key: ask_for_step(steps, block_key=block_key),
            partial(form_for, steps),
            partial(code_actions, steps),
        )
        page.previews.data.cell_actions.append(partial(step_actions, steps))
        page.offer_canvas(partial(CanvasPane, steps))
        steps.added.connect(page.show_code)


def step_actions(steps: StepEditor, cell: Cell) -> list[Action]:
    """The menu entries of a previewed cell that add a step. A CTE or a selection has none: no step can read it."""
    previews = steps.page.previews
    data, key, sheet = previews.data, previews.shown_key, previews.data.rows.sheet
    if not (sheet and edits.find(steps.document.value, key) and steps.library.value.steps):
        return []
    tables = steps.tables_before(None)
    if not (table := next((name for name in tables if name.lower() == sheet.name.lower()), None)):
        return []
    name = data.rows.columns[cell.column].name

    def add(id: str, **parameters: Value) -> None:
        steps.insert(id, key, table, parameters)

    def keep(text: str | None) -> None:
        add("filter_rows", column=name, **({"test": "equal", "value": text} if text else {"test": "is_empty"}))

    entries: dict[str, Callable[[], object]] = {
        "filter to this value": partial(data.with_text, cell, keep),
        "remove empty": partial(add, "filter_rows", column=name, test="is_not_empty"),
        "change type": partial(add, "change_type", column=name),
        "rename": partial(add, "rename_columns", renames=[{"column": name, "name": name}]),
        "group by": partial(
            add,
            "group_by",
            group_by_columns=[name],
            aggregated_columns=[{"column": name, "function": "count_rows", "name": "rows"}],
        ),
        "remove the column": partial(add, "remove_columns", columns=[name]),
    }
    has_cell = 0 <= cell.row < data.rows.count
    return [Action(f"Add step: {text}", run, group=4) for text, run in list(entries.items())[not has_cell :]]
