"""The entries of a preview's header and cell menus that add a step."""

from collections.abc import Callable
from functools import partial

from tablemill.model import edits
from tablemill.model.steps import Value
from tablemill.ui.catalog.steps import PageSteps
from tablemill.ui.grid.selection import Cell
from tablemill.ui.kit.actions import Action


def step_actions(steps: PageSteps, cell: Cell) -> list[Action]:
    """Only for a table that a whole code makes: a step cannot read a CTE or a selection."""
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
