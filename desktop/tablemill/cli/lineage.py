"""`tablemill lineage`: what is made from what."""

from typing import Annotated

from typer import Option

from tablemill.api.lineage import TABLE, Item, Lineage
from tablemill.cli.console import HERE, ProjectOption, aligned, console, opened
from tablemill.model.errors import InvalidInput
from tablemill.model.lineage import ROWS, ColumnLineage, Hop

_DEEPEST_INDENT = 30


def lineage(
    table_id: Annotated[str | None, Option(help="Only what this table comes from, and what depends on it.")] = None,
    column: Annotated[str | None, Option(help="Trace this column of the table.")] = None,
    rows: Annotated[bool, Option("--rows", help="Trace what decides which rows the table has.")] = False,
    folder: ProjectOption = HERE,
) -> None:
    """Show how tables, transformations and reports depend on each other, or trace one column."""
    with opened(folder) as (project, task):
        found = Lineage(project, task)
        if column or rows:
            if not table_id or (column and rows):
                raise InvalidInput("To trace, give --table-id and either --column or --rows.")
            traced = found.column(table_id, column or ROWS, task)
            console.answer(traced, _text(traced))
            return
    sources = found.sources(Item(TABLE, found.table_id(table_id)) if table_id else None)
    data = [{**item._asdict(), "state": found.state(item), "from": ids} for item, ids in sources.items()]
    lines = [(*item, found.state(item), ", ".join(ids)) for item, ids in sources.items()]
    console.answer(data, aligned(["Kind", "Id", "State", "From"], lines, "The project is empty."))


def _text(traced: ColumnLineage) -> str:
    sources = [_line(step) for step in traced.sources] or ["  no other column"]
    dependents = [*map(_line, traced.dependents), *(f"  {use}  (report)" for use in traced.reports)] or ["  nothing"]
    return "\n".join([str(traced.column), "Comes from", *sources, "Is used by", *dependents])


def _line(step: Hop) -> str:
    notes = [
        f"through {step.transformation_id}" if step.transformation_id else "alias",
        "unknown" * bool(step.is_unknown and step.column),
        "continued above" * step.is_repeat,
    ]
    return (
        f"{'  ' * min(step.depth + 1, _DEEPEST_INDENT)}{step.column or 'unknown'}  ({', '.join(filter(None, notes))})"
    )
