"""Prints what a job did to its tables, or what a run would do."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Option

from tablemill.cli.console import aligned, console
from tablemill.model.differences import Fate, MarkedRow, RowChange
from tablemill.model.names import one_line
from tablemill.model.task import Task

if TYPE_CHECKING:
    from tablemill.engine.changes.report import ChangeReport

LimitOption = Annotated[int, Option(min=0, max=1_000_000, help="How many rows to show of each table.")]


def differing_rows(rows: Sequence[RowChange], words: Mapping[Fate, str] | None = None) -> str:
    """`words` take the place of added, removed and changed."""
    marked = ([words[row.change] if words else row.change, *MarkedRow(row, 60)[1:]] for row in rows)
    cells = (["null" if cell is None else one_line(cell) for cell in row] for row in marked)
    return aligned(["change", *rows[0].values], cells) if rows else ""


def show_comparisons(report: "ChangeReport", limit: int, task: Task) -> None:
    from tablemill.model.browsing import View  # a run does not wait for these

    data: list[dict[str, object]] = []
    texts = []
    for difference, sheet in report.tables:
        rows = sheet.changes(View(), range(limit), task)
        data.append({"summary": difference, "rows": rows})
        more = f"and {sheet.row_count - len(rows):,} more" if 0 < len(rows) < sheet.row_count else ""
        parts = [difference.table_id, difference.columns_text, difference.rows_text, differing_rows(rows), more]
        texts.append("\n".join(filter(None, parts)))
    console.answer(data, "\n\n".join(texts) or "No output is mapped.")
