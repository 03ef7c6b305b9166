"""Tries the publishing of a preview's tables, so that a preview says what would stop the run."""

from collections.abc import Callable
from contextlib import closing

from tablemill.engine.mappings.outputs import Output, load_outputs
from tablemill.model.errors import InvalidInput, NotFound, SqlError
from tablemill.model.jobs import Problem
from tablemill.model.mappings import check_mappings
from tablemill.model.names import TableId
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.storage.database import Cursor
from tablemill.storage.dry_run import DryRun
from tablemill.storage.failures import explained


def refusal_of(
    document: Transformation, outputs: Callable[[], list[Output]], cursor: Cursor, task: Task
) -> Problem | None:
    """`outputs` gives those that the preview has finished. Their checks are left to Preview changes."""
    try:
        check_mappings(document.inputs, document.outputs)
        if finished := outputs():
            with closing(DryRun(cursor, task)) as dry_run, task.watching(cursor), explained():
                load_outputs([_with_rows_that_matter(output, dry_run) for output in finished], dry_run)
    except (InvalidInput, NotFound, SqlError) as error:
        return Problem(f"A run would fail. {error}")
    return None


def _with_rows_that_matter(output: Output, dry_run: DryRun) -> Output:
    """A plain load cannot fail on a row, so a preview need not wait for a copy of them."""
    mapping, table = output.mapping, dry_run.catalog.find(TableId.parse(output.mapping.destination))
    if mapping.incremental or mapping.column_types or mapping.primary_key or (table and table.primary_key):
        return output
    return output._replace(relation=f"(FROM {output.relation} LIMIT 0)")
