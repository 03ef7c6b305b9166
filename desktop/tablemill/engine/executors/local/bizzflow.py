"""Runs a code as Bizzflow does: the result of each query is searched for messages."""

from collections.abc import Callable

from tablemill.engine.staging.database import Staging
from tablemill.engine.staging.runner import Outcome, Runner, run_part
from tablemill.model.errors import SqlError
from tablemill.model.languages import Language
from tablemill.model.quoting import quote_name, quote_text
from tablemill.sql.bizzflow import MESSAGE, MESSAGE_COLUMN
from tablemill.sql.plan.statements import plan_code
from tablemill.storage.catalog import columns_of

_MOST_MESSAGES = 20


def run_with_messages(
    script: str, language: Language, runner: Runner, staging: Staging, warn: Callable[[str], None]
) -> Outcome:
    """An ERROR fails the code at its query, and a WARNING goes to `warn`."""
    outcome = Outcome()
    for statement in plan_code(script, language):
        done = run_part(runner, statement.text, statement.start)
        outcome = done if done.table or not outcome.table else outcome
        messages = _messages(staging, result) if (result := runner.result()) else []
        for text in (text for level, text in messages if level == "WARNING"):
            warn(f"Warning: {text}")
        if errors := [text for level, text in messages if level == "ERROR"]:
            raise SqlError(f"A check failed: {'; '.join(errors)}", statement.start)
    return outcome


def _messages(staging: Staging, result: str) -> list[tuple[str, str]]:
    """The messages in a query's result, with the errors first."""
    for column in columns_of(staging.cursor, result):
        if column.name.lower() == MESSAGE_COLUMN:
            text, pattern = f"{quote_name(column.name)}::VARCHAR", quote_text(MESSAGE)
            level, said = (f"regexp_extract({text}, {pattern}, {group})" for group in (1, 2))
            return staging.execute_own(f"""
                SELECT DISTINCT {level}, left(trim({said}), 500)
                FROM {result} WHERE regexp_matches({text}, {pattern}) ORDER BY ALL LIMIT {_MOST_MESSAGES}
            """)
    return []
