"""Runs a query in a step's place, on the tables that the step would find there."""

from contextlib import closing

from tablemill.catalog.arguments import Rows
from tablemill.engine.previews.previewer import Previewer, Spot
from tablemill.model import edits
from tablemill.model.browsing import View
from tablemill.model.errors import InvalidInput
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.storage.database import Database


def answer_at(
    database: Database, document: Transformation, index: int, query: str, most_rows: int, task: Task
) -> tuple[list[str], Rows]:
    """The names of the query's columns, and its first rows as text. `index` is the step's among the codes."""
    if document.connection:
        raise InvalidInput(f"That reads the data on this computer, and {document.name} runs on a cluster.")
    _, code = list(document.codes())[index]
    with closing(Previewer(database)) as previewer:
        preview = previewer.preview(edits.change(document, code.key, script=query), Spot(index), task)
        if not (sheet := preview.sheet):
            raise InvalidInput(str(preview.problem))
        rows = sheet.rows(View(), range(min(sheet.row_count, most_rows)), task)
        return [column.name for column in sheet.columns], tuple(map(tuple, rows))
