"""`tablemill update`: runs what is out of date."""

from typing import Annotated

from typer import Option

from tablemill.api.operations.updates import Update
from tablemill.cli.column_matches import MatchOption, NewColumnOption, column_matches, match_advice
from tablemill.cli.console import HERE, ProjectOption, aligned, apply, console
from tablemill.model.updates import Choice, UpdateFailed, UpdateItem, UpdateOutcome


def update(
    table_id: Annotated[str | None, Option(help="Only what this table is made from.")] = None,
    rebuild: Annotated[
        list[str] | None, Option(help="Rebuild this transformation or linked table from what is there.")
    ] = None,
    new_rows_only: Annotated[
        list[str] | None, Option(help="Keep its history, and apply the change to new rows.")
    ] = None,
    match: MatchOption = None,
    new_column: NewColumnOption = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Only say what is out of date, and why.")] = False,
    folder: ProjectOption = HERE,
) -> None:
    """Reload linked files and databases that changed, run what is out of date, and write reports' linked files."""
    choices = dict.fromkeys(rebuild or (), Choice.REBUILD) | dict.fromkeys(new_rows_only or (), Choice.NEW_ROWS_ONLY)
    report = apply(folder, Update(table_id, choices, column_matches(match, new_column)), dry_run)
    text = "\n".join(map(_line, report.done))
    if dry_run:
        rows = [(each, "file changed", "Its linked file or folder has changed.") for each in report.files]
        rows += [(each, "to be asked", "Only its database knows whether it has changed.") for each in report.databases]
        rows += [(state.name, state.label, state.explanation) for state in report.transformations]
        rows += [(each.name, each.state, each.why) for each in report.reports]
        text = "\n".join([aligned(["What", "State", "Why"], rows), text]).strip()
    if not all(item.went_well for item in report.done):
        raise UpdateFailed(f"Not everything {'can' if dry_run else 'could'} be updated.\n{text}")
    plan = {"files": report.files, "transformations": report.transformations, "reports": report.reports}
    plan |= {"databases": report.databases} if report.databases else {}
    console.answer(plan if dry_run else report.done, text or "Everything is up to date.")


def _line(item: UpdateItem) -> str:
    advice = (
        f" To rebuild from what is there: update --rebuild {item.id}."
        f" To keep the history and apply the change to new rows only: update --new-rows-only {item.id}."
    )
    advice = f" {match_advice(item.questions)}" if item.questions else advice
    text = f"{item.text} {item.command_hint}" if item.command_hint else item.text
    return f"{item.name}: {item.outcome}. {text}{advice * (item.outcome is UpdateOutcome.NEEDS_CHOICE)}"
