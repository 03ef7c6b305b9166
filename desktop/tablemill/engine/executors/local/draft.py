"""Writes a large job's last table straight into the Storage file, as a draft that the publishing only has to rename.

In the staging it would be written twice, and spill to disk on the way.
"""

from tablemill.dialects.syntax.statements import Statement, split_statements
from tablemill.engine.staging.database import Staging
from tablemill.engine.staging.runner import Outcome, Runner, run_part
from tablemill.model.errors import SqlError, TimedOut
from tablemill.model.languages import Language
from tablemill.model.mappings import covers
from tablemill.model.names import match_name
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.sql.effects import units_of
from tablemill.sql.tables import writes
from tablemill.storage.changes import transaction
from tablemill.storage.failures import explained
from tablemill.storage.layout import DRAFT, drop_draft

MANY_ROWS = 1_000_000  # read by the job; with fewer, a second commit costs more than the copy


class Drafter:
    def __init__(self, document: Transformation, staging: Staging, runner: Runner, task: Task) -> None:
        self._document, self._staging, self._runner, self._task = document, staging, runner, task
        self._table: str | None = None

    def run(self, script: str) -> Outcome:
        """Runs the last code. Its last table stays empty in the staging, if its rows can go to the draft."""
        statements = split_statements(script) if self._document.language is Language.DUCKDB else []
        if not statements or not (table := self._plain_output(last := statements[-1])):
            return self._runner.run(script)
        self._runner.run(script[: last.start])
        if self._staging.in_transaction or match_name(table, self._staging.tables()):
            return run_part(self._runner, last.text, last.start)
        # Without its rows, the statement passes all the guards that any other does.
        run_part(self._runner, f"{last.text}\nWITH NO DATA", last.start)
        self._table = table
        return Outcome(table, self._write(last))

    def output(self, name: str) -> str | None:
        return DRAFT if self._table and match_name(name, [self._table]) else self._runner.output(name)

    def close(self) -> None:
        if self._table:
            with self._staging.cursor.cursor() as cursor:  # its own may have been interrupted
                drop_draft(cursor)

    def _plain_output(self, statement: Statement) -> str | None:
        """The table that it makes from a query, if all that happens to that table is one load, as it is."""
        document, targets = self._document, list(writes(statement))
        units = [unit for _, _, code in document.enabled_codes() for unit in units_of(code.script, document.language)]
        if len(targets) != 1 or not units[-1].is_table_from_query or statement.tokens[-1].word == "DATA":
            return None
        if "pivot" in units[-1].mentions or any(unit.is_opaque for unit in units):
            return None  # a query with a PIVOT or a sequence writes to the staging too
        if any(mapping.delete_rules for mapping in document.outputs):
            return None  # a rule may ask for the table after it is renamed
        mappings = [mapping for mapping in document.outputs if covers(mapping.source, targets[0].table)]
        is_plain = len(mappings) == 1 and not (mappings[0].column_types or mappings[0].write_always)
        return targets[0].table if is_plain else None

    def _write(self, statement: Statement) -> int:
        cursor, head = self._staging.cursor, f"CREATE OR REPLACE TABLE {DRAFT} "
        start = next(token.start for token in statement.tokens if token.word == "AS")
        sql = head + statement.text[start - statement.start :]
        try:
            with (
                transaction(cursor, self._task),
                self._task.watching(cursor, self._document.query_timeout),
                explained(sql),
            ):
                return int(cursor.execute(sql).fetchall()[0][0])
        except SqlError as error:
            error.offset = start + error.offset - len(head) if error.offset else statement.start
            raise
        except TimedOut as error:
            raise SqlError(str(error), statement.start) from error
