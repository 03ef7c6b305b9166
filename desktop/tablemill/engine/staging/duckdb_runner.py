"""The DuckDB language: statements run as they are written."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace

import duckdb

from tablemill.dialects.abort import ABORT_VARIABLE, aborted
from tablemill.dialects.syntax import commands
from tablemill.dialects.syntax.tokens import code_tokens
from tablemill.engine.staging.database import Staging, query_of, without_rows
from tablemill.engine.staging.runner import EmptyTable, Outcome
from tablemill.model.errors import SqlError, TimedOut
from tablemill.model.languages import Language
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column, Table
from tablemill.sql.plan.statements import ANY, StatementPlan, Verb, plan_code
from tablemill.storage.catalog import columns_of, storable
from tablemill.storage.selection import names_of


class DuckDbRunner:
    def __init__(self, staging: Staging) -> None:
        self._staging = staging
        self._as_run: list[str] = []
        self._has_result = False

    def stage(self, name: str, query: str) -> None:
        self._staging.stage_input_view(name, query)

    def expose(self, tables: Iterable[Table]) -> None:
        for table in tables:
            self._staging.expose(table.id)

    def run(self, script: str) -> Outcome:
        outcome, self._as_run, self._has_result = Outcome(), [], False
        for statement in (statements := plan_code(script, Language.DUCKDB)):
            try:
                if statement.kind is commands.Transaction and not self._staging.in_transaction:
                    self._copy_inputs_with_ids(statements)
                rows = self._execute(statement)
            except SqlError as error:
                error.offset = statement.start + (error.offset or 0)
                raise
            except TimedOut as error:
                raise SqlError(str(error), statement.start) from error
            self._as_run.append(statement.text)
            self._has_result |= rows is not None
            if written := [
                write.table for write in statement.writes if write.verb is not Verb.DROP and write.table != ANY
            ]:
                outcome = Outcome(written[-1])
            elif rows is not None and not outcome.table:
                outcome = Outcome(rows=rows)
        return Outcome(outcome.table, self._staging.row_count(outcome.table)) if outcome.table else outcome

    def output(self, name: str) -> str | None:
        return self._staging.materialize_output(name)

    def run_without_rows(self, statement: StatementPlan) -> EmptyTable:
        self._staging.execute(replace(statement, text=without_rows(statement)))
        name = statement.writes[0].table
        columns = columns_of(self._staging.cursor, quote_name(name))
        rows = f"(FROM (\n{query_of(statement)}\n) AS made({names_of(columns)}))"
        return EmptyTable(name, name, columns, rows, fits_storage=storable(columns, rows) == rows)

    def stored_name(self, table: str) -> str:
        return table

    def tables(self, only: Collection[str] | None = None) -> dict[str, tuple[Column, ...]]:
        tables = {}
        for name in self._staging.tables():
            if only is None or name.lower() in only:
                with suppress(duckdb.Error):  # a view of a table that is gone
                    tables[name] = columns_of(self._staging.cursor, quote_name(name))
        return tables

    def stored_tables(self) -> list[str]:
        return [name for name, is_view in self._staging.tables().items() if not is_view or self._staging.is_input(name)]

    def copy_input(self, name: str) -> None:
        self._staging.unlink(name, with_rows=True)

    def forget(self, names: Collection[str]) -> None:
        self._staging.drop(names)

    def result(self) -> str | None:
        return self._staging.result if self._has_result else None

    def as_run(self) -> list[str]:
        return self._as_run

    def _copy_inputs_with_ids(self, statements: Iterable[StatementPlan]) -> None:
        """Inside a transaction, the rows of a new copy would have provisional ids."""
        for name in {name for each in statements if "rowid" in each.columns for name in each.reads}:
            self.copy_input(name)

    def _execute(self, statement: StatementPlan) -> int | None:
        if statement.kind not in (commands.Transaction, commands.Assign):
            return self._staging.execute(statement)
        verb, *rest = (token.word for token in code_tokens(statement.text))
        is_bare = all(word in ("TRANSACTION", "WORK") for word in rest)
        if is_bare and verb in ("BEGIN", "START"):
            self._staging.begin()
        elif is_bare and statement.kind is commands.Transaction:
            self._staging.end(commit=verb in ("COMMIT", "END"))
        elif verb == "SET" and ABORT_VARIABLE in rest[: 2 if rest[:1] == ["VARIABLE"] else 1]:
            self._set_abort_variable(statement, missing="" if rest[0] == "VARIABLE" else " VARIABLE")
        else:
            self._staging.execute(statement)
        return None

    def _set_abort_variable(self, statement: StatementPlan, missing: str) -> None:
        try:
            self._staging.execute(replace(statement, text=f"SET{missing}{statement.text[len('SET') :]}"))
        except SqlError as error:
            error.offset = max(0, (error.offset or 0) - len(missing))
            raise
        ((message,),) = self._staging.execute_own(f"SELECT system.main.getvariable('{ABORT_VARIABLE}')::VARCHAR")
        if message != "" and not self._staging.binds_only:
            raise aborted(message, 0)
