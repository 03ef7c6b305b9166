"""Steps and patterns. It adds their forms, their menu entries and the canvas to each transformation's page."""

from collections.abc import Callable
from functools import partial

from tablemill.catalog.specification import Specification
from tablemill.model import edits, step_edits
from tablemill.model.names import TableId, match_name, unused_name
from tablemill.model.pivot_steps import steps_for_pivot
from tablemill.model.pivots import PivotSpec
from tablemill.model.steps import Value
from tablemill.model.tables import ColumnKind, Table
from tablemill.ui.components.data_hooks import Shown
from tablemill.ui.components.feature import Feature
from tablemill.ui.components.grid.rows import Cell
from tablemill.ui.components.navigation import NavigatorNode
from tablemill.ui.components.script.script_feature import ScriptFeature
from tablemill.ui.components.script.script_page import CANVAS, ScriptCanvas, ScriptPage, script_in_front
from tablemill.ui.components.session import Address, ProjectSession
from tablemill.ui.components.table_choice import with_table
from tablemill.ui.components.tabs import Tabs
from tablemill.ui.features.steps.catalog import LiveStepLibrary, icon_of
from tablemill.ui.features.steps.step_editing import StepEditor
from tablemill.ui.features.steps.step_forms import ScdDialog, add_step, ask_for_step, code_actions, form_for
from tablemill.ui.kit.actions import Action

_FOR_TEXT = {
    "text to number": "text_to_number",
    "text to date": "text_to_date",
    "group similar spellings": "group_spellings",
}


class StepFeature(Feature):
    def __init__(self, session: ProjectSession, tabs: Tabs, transformations: ScriptFeature) -> None:
        super().__init__(session, tabs)
        self.library = LiveStepLibrary(session)
        self.library.changed.connect(self.section_changed)  # a search may be waiting for the steps
        self._transformations = transformations
        transformations.page_made.connect(self._extend_page)
        session.data_hooks.turn_into_step = self._turn_pivot_into_steps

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

    def searchable(self) -> dict[str, list[NavigatorNode]]:
        if not self.library.value.steps:
            self.library.look()
        nodes = [
            NavigatorNode(
                Address("step", step.id),
                step.name,
                icon_of(step),
                tip=step.description,
                keywords="step",
                open=partial(self._add_step, step),
            )
            for step in self.library.value.steps.values()
        ]
        return {"Steps": nodes}

    def transform(self, table: Table) -> None:
        """Makes a transformation that reads the table, and offers the steps for it."""
        self._start_from(table.id, "prepared", ask_for_step)

    def _add_step(self, step: Specification) -> None:
        """Adds it to the transformation in front, or to a new one that reads a table."""
        add = partial(add_step, id=step.id)
        if steps := self._steps():
            add(steps)
        else:
            with_table(self._session, self._tabs, step.name, lambda table: self._start_from(table.id, "prepared", add))

    def _turn_pivot_into_steps(self, shown: Shown) -> None:
        """A pivot of a table in Storage gets a new transformation. One of a preview joins that of the preview."""
        assert isinstance(shown.spec, PivotSpec)
        forms, steps = steps_for_pivot(shown.spec, shown.view), self._steps()
        if table := self._session.table(str(shown.table_id)):
            self._start_from(table.id, "pivot", lambda new: new.add_chain(new.tables_before(None)[0], forms))
        elif steps and (name := match_name(shown.name, steps.tables_before(None))):
            steps.add_chain(name, forms)
            steps.page.previews.data.show_grid()
        else:
            self._session.refuse("A step can read only a table in Storage, or one that a transformation in SQL makes.")

    def _start_from(self, table: TableId, word: str, then: Callable[[StepEditor], object]) -> None:
        """The name is one that no transformation has, and whose output would replace no table."""
        taken = [document.name for document in self._transformations.documents.current()]
        written = {m.destination.lower() for d in self._transformations.documents.current() for m in d.outputs}
        name = unused_name(wish := f"{table.name[:60]} {word}", taken)
        while (output := step_edits.own_output(name)).lower() in written or self._session.table(output):
            taken.append(name)
            name = unused_name(wish, taken)
        self._transformations.open_new(
            step_edits.starting_from(table, name),
            lambda page: self.library.when_read(lambda: (steps := page.findChild(StepEditor)) and then(steps), page),
        )

    def _steps(self) -> StepEditor | None:
        page = script_in_front(self._tabs)
        return page.findChild(StepEditor) if page and page.document.value.takes_steps else None

    def _extend_page(self, page: ScriptPage) -> None:
        self.library.look()
        steps = StepEditor(page, self.library)
        page.blocks.offer_steps(
            lambda block_key: ask_for_step(steps, block_key=block_key),
            partial(form_for, steps),
            partial(code_actions, steps),
        )
        page.previews.data.cell_actions.append(partial(step_actions, steps))
        page.offer_canvas(partial(_make_canvas, steps))
        steps.added.connect(page.show_code)


def _make_canvas(steps: StepEditor) -> ScriptCanvas:
    from tablemill.ui.features.steps.canvas import CanvasPane  # the window's start does not wait for it

    return CanvasPane(steps)


def step_actions(steps: StepEditor, cell: Cell) -> list[Action]:
    """The menu entries of a previewed cell that add a step. A CTE or a selection has none: no step can read it."""
    previews = steps.page.previews
    data, key, sheet = previews.data, previews.shown_key, previews.data.rows.sheet
    if not (
        sheet
        and steps.document.value.takes_steps
        and edits.find(steps.document.value, key)
        and steps.library.value.steps
    ):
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
        **{
            text: partial(add, id, column=name)
            for text, id in _FOR_TEXT.items()
            if data.rows.columns[cell.column].kind is ColumnKind.TEXT
        },
        "fill down": partial(add, "fill_down", columns=[name]),
        "unpivot all other columns": partial(add, "unpivot", keep=[name]),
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
