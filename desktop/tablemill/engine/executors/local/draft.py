"""Writes a large job's last table straight into the Storage file, as a draft that the publishing only has to rename.

In the staging it would be written twice, and spill to disk on the way.
"""

from tablemill.dialects import dialect_of
from tablemill.dialects.syntax.tokens import tokenize
from tablemill.engine.executors.executor import JobContext
from tablemill.engine.staging.database import without_rows
from tablemill.engine.staging.runner import Outcome, Runner, run_part
from tablemill.model.errors import SqlError, TimedOut
from tablemill.model.mappings import covers
from tablemill.model.names import match_name
from tablemill.sql.plan.script import Plan
from tablemill.sql.plan.statements import StatementPlan, plan_code
from tablemill.storage.changes import transaction
from tablemill.storage.failures import explained
from tablemill.storage.layout import DRAFT, drop_draft


class Draft:
    def __init__(self, job: JobContext, plan: Plan, runner: Runner) -> None:
        self._document, self._staging, self._task = job.document, job.staging, job.task
        self._plan, self._runner = plan, runner
        self._table: str | None = None

    def run(self, script: str) -> Outcome:
        """Runs the last code. Its last table stays empty in the staging, if its rows can go to the draft."""
        statements = plan_code(script, self._plan.language)
        if not statements or not self._may_hold(last := statements[-1]):
            return self._runner.run(script)
        table = last.writes[0].table
        self._runner.run(script[: last.start])
        if self._staging.in_transaction or match_name(table, self._staging.tables()):
            return run_part(self._runner, last.text, last.start)
        # Without its rows, the statement passes all the guards that any other does.
        run_part(self._runner, without_rows(last), last.start)
        try:
            rows = self._write(last)
        except SqlError:
            self._runner.forget([table.lower()])
            raise
        self._table = table
        return Outcome(table, rows)

    def output(self, name: str) -> str | None:
        return DRAFT if self._table and match_name(name, [self._table]) else self._runner.output(name)

    def discard(self) -> None:
        if self._table:
            self._table = None
            with self._staging.cursor.cursor() as cursor:  # its own may have been interrupted
                drop_draft(cursor)

    def _may_hold(self, statement: StatementPlan) -> bool:
        """Whether it makes a table from a query, and all that happens to that table is one load, as it is."""
        plan, outputs = self._plan, self._document.outputs
        if not (dialect_of(plan.language).is_native and statement.only_fills_new_table) or plan.is_opaque:
            return False
        table = statement.writes[0].table
        if plan.is_read_by_definition(table) or any(mapping.delete_rules for mapping in outputs):
            return False  # a view would find the table empty, and a rule may ask for it after it is renamed
        mappings = [mapping for mapping in outputs if covers(mapping.source, table)]
        return len(mappings) == 1 and not (mappings[0].reshapes or mappings[0].write_always)

    def _write(self, statement: StatementPlan) -> int:
        cursor, head = self._staging.cursor, f"CREATE OR REPLACE TABLE {DRAFT} "
        name_start = statement.writes[0].offset
        start = name_start + next(tokenize(statement.text[name_start - statement.start :])).end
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
