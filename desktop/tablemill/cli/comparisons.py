"""Prints what a job did to its tables, or what a run would do."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from tablemill.cli.console import aligned, console
from tablemill.model.names import one_line
from tablemill.model.task import Task

if TYPE_CHECKING:
    from tablemill.engine.changes.report import ChangeReport

LimitOption = Annotated[int, Option(min=0, max=1_000_000, help="How many rows to show of each table.")]


def show_comparisons(report: "ChangeReport", limit: int, task: Task) -> None:
    from tablemill.model.browsing import View  # a run does not wait for these
    from tablemill.model.differences import MarkedRow

    data: list[dict[str, object]] = []
    texts = []
    for difference, sheet in report.tables:
        rows = sheet.changes(View(), range(limit), task)
        data.append({"summary": difference, "rows": rows})
        cells = (["null" if cell is None else one_line(cell) for cell in MarkedRow(row, 60)] for row in rows)
        table = aligned([column.name for column in sheet.columns], cells)
        more = f"and {sheet.row_count - len(rows):,} more" if 0 < len(rows) < sheet.row_count else ""
        parts = [difference.table_id, difference.columns_text, difference.rows_text, table, more]
        texts.append("\n".join(filter(None, parts)))
    console.answer(data, "\n\n".join(texts) or "No output is mapped.")
