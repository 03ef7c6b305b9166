"""Finds the groups of similar spellings in the column that a step reads."""

from contextlib import closing
from dataclasses import replace

from tablemill.catalog.arguments import Setting
from tablemill.catalog.library import StepLibrary
from tablemill.catalog.rendering import query_for
from tablemill.engine.checking.checker import Report
from tablemill.engine.staging.database import Staging
from tablemill.engine.steps.generation import setting_of
from tablemill.engine.steps.questions import answer_at
from tablemill.model.errors import InvalidInput
from tablemill.model.languages import Language
from tablemill.model.quoting import quote_text
from tablemill.model.spellings import SpellingGroup, decisions_in, proposed_groups
from tablemill.model.steps import Step
from tablemill.model.tables import Column
from tablemill.model.task import Task
from tablemill.sql.editor.scope import Relation
from tablemill.storage.database import Database

_MOST_SPELLINGS = 100_000
_MOST_PAIRS = 2_000_000


def spelling_groups(
    database: Database, library: StepLibrary, report: Report, index: int, step: Step, task: Task
) -> list[SpellingGroup]:
    """The spellings are counted in the transformation's own SQL, and compared in DuckDB's."""
    counting = query_for(library, step, setting_of(library, step, report, index), f"{step.id}_counts")
    _, counted = answer_at(database, report.document, index, counting, _MOST_SPELLINGS + 1, task)
    if len(counted) > _MOST_SPELLINGS:
        raise InvalidInput(f"The column has more than {_MOST_SPELLINGS:,} different values, too many to review.")
    rows, decisions = {str(text): int(times or 0) for text, times in counted}, decisions_in(step)
    texts = ", ".join(map(quote_text, {*rows, *decisions, *decisions.values()}))
    setting = Setting(Language.DUCKDB, (Relation("spellings", (Column("spelling", "VARCHAR"),)),))
    on_spellings = replace(step, parameters={**step.parameters, "column": "spelling"})
    pairing = query_for(library, on_spellings, setting, f"{step.id}_pairs")
    with database.holding(task), closing(Staging(database, task, report.document.query_timeout)) as staging:
        staging.execute_own(f"CREATE TABLE spellings AS SELECT unnest([{texts}]::VARCHAR[]) AS spelling")
        similar = staging.execute_own(f"FROM ({pairing}) LIMIT {_MOST_PAIRS + 1}")
    if len(similar) > _MOST_PAIRS:
        raise InvalidInput('Too many of these spellings are alike to review. Raise the "Least score".')
    return proposed_groups(rows, similar, decisions)
