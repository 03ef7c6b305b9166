"""Checks and tries code that nobody has approved. Only SQL runs, in a staging, within limits of time and rows."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import NamedTuple

from tablemill.api import Project
from tablemill.assistant.answers import reading_no_rows
from tablemill.engine.checking.checker import Report
from tablemill.engine.previews.previewer import Spot
from tablemill.model.browsing import View
from tablemill.model.differences import Difference, MarkedRow, RowChange
from tablemill.model.errors import Cancelled, SqlError, TablemillError, TimedOut
from tablemill.model.tables import Column, TextRow
from tablemill.model.task import Task
from tablemill.model.transformation import Block, Code, Transformation
from tablemill.model.variables import Values

SECONDS = 30  # for one query or preview
MOST_ROWS = 1000  # of a query
CELL_LENGTH = 500
_MOST_CHARACTERS = 100_000  # in the rows of one answer
_CHANGED_ROWS = 10  # that a preview shows of each table


class TablePreview(NamedTuple):
    difference: Difference
    rows: list[RowChange]  # the first of those that differ

    @property
    def cells(self) -> list[TextRow]:
        """A header, and then the rows, each with its fate first."""
        marked = [MarkedRow(row, CELL_LENGTH) for row in self.rows]
        return [("change", *self.rows[0].values), *within_limit(marked)] if marked else []


class RunPreview(NamedTuple):
    """All of it depends on the data."""

    tables: Sequence[TablePreview] = ()
    failure: str = ""  # why a run would fail
    note: str = ""  # why there are no tables


def checked(project: Project, document: Transformation, task: Task) -> Report:
    """It is bound against empty tables, so nothing in it comes from a cell."""
    with reading_no_rows():
        return project.catalog.check_as_written(document, task)


def errors_in(report: Report) -> list[str]:
    return [str(finding.problem) for finding in report.findings if finding.is_error]


def preview_run(project: Project, document: Transformation, task: Task, values: Values | None = None) -> RunPreview:
    """What a run would change."""
    if not document.is_local_sql:  # even if it is trusted, since it could reach files and servers
        return RunPreview(note="There is no preview of its rows, because only SQL on this computer runs unasked.")
    try:
        with _limited(project, task) as limited, closing(project.changes.preview(document, limited, values)) as report:
            shown = range(_CHANGED_ROWS)
            tables = [TablePreview(change, sheet.changes(View(), shown, limited)) for change, sheet in report.tables]
            return RunPreview(tables, str(report.problem or ""))
    except Cancelled:
        raise
    except TimedOut:
        return RunPreview(note=f"There is no preview of its rows, because that takes over {SECONDS} s.")
    except TablemillError as error:
        return RunPreview(failure=str(error))


def query_rows(project: Project, sql: str, limit: int, task: Task) -> tuple[Sequence[Column], list[TextRow], bool]:
    """The columns and first rows of one query, and whether it has more. The rest is never computed."""
    document = holding_query(f"FROM (\n{sql}\n) LIMIT {limit + 1}")
    with _limited(project, task) as limited, closing(project.previewer()) as previewer:
        preview = previewer.preview(document, Spot(0), limited)
        if not (sheet := preview.sheet):
            raise SqlError(preview.problem.message if preview.problem else "The query has no result.")
        rows = within_limit(sheet.rows(View(), range(limit), limited, cell_length=CELL_LENGTH))
        return sheet.columns, rows, len(rows) < sheet.row_count


def holding_query(sql: str) -> Transformation:
    blank = Transformation("", "The assistant's query", literal_braces=True)
    return replace(blank, blocks=(Block("Query", (Code("Query", sql),)),))


def within_limit(rows: Sequence[TextRow]) -> list[TextRow]:
    """As many of the first rows as one answer may hold, and at least one."""
    size = 0
    for count, row in enumerate(rows):
        size += sum(len(cell or "") + 3 for cell in row)
        if count and size > _MOST_CHARACTERS:
            return list(rows[:count])
    return list(rows)


class _Subtask(Task):
    """A task that another can watch and interrupt like a query."""

    def interrupt(self) -> None:
        self.cancel()

    def query_progress(self) -> float:
        return 0


@contextmanager
def _limited(project: Project, task: Task) -> Iterator[Task]:
    """The limit is for all statements together. Waiting for another program does not count."""
    subtask = _Subtask()
    with project.database.holding(task), task.watching(subtask, SECONDS):
        yield subtask.for_assistant()
