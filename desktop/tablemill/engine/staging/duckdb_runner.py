"""The DuckDB language: statements run as they are written."""

from collections.abc import Collection, Iterable
from contextlib import suppress

import duckdb

from tablemill.dialects.abort import ABORT_VARIABLE, aborted
from tablemill.dialects.syntax.statements import Statement, split_statements
from tablemill.engine.staging.database import Staging
from tablemill.engine.staging.runner import Outcome
from tablemill.model.errors import SqlError, TimedOut
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column, Table
from tablemill.sql.tables import created_tables, qualified_names, writes
from tablemill.storage.catalog import columns_of


class DuckDbRunner:
    def __init__(self, staging: Staging) -> None:
        self._staging = staging
        self._as_run: list[str] = []
        self._has_result = False

    def stage(self, name: str, query: str) -> None:
        self._staging.stage_input_view(name, query)

    def expose(self, script: str, tables: Iterable[Table]) -> list[Table]:
        names = {(a.lower(), b.lower()) for each in split_statements(script) for a, b in qualified_names(each)}
        named = [table for table in tables if (table.id.bucket.id.lower(), table.id.name.lower()) in names]
        for table in named:
            self._staging.expose(table.id)
        return named

    def run(self, script: str) -> Outcome:
        outcome, self._as_run, self._has_result = Outcome(), [], False
        for statement in split_statements(script):
            try:
                rows = self._execute(statement)
            except SqlError as error:
                error.offset = statement.start + (error.offset or 0)
                raise
            except TimedOut as error:
                raise SqlError(str(error), statement.start) from error
            self._as_run.append(statement.text)
            self._has_result |= rows is not None
            if written := [write.table for write in writes(statement) if write.verb != "DROP"]:
                outcome = Outcome(written[-1])
            elif rows is not None and not outcome.table:
                outcome = Outcome(rows=rows)
        return Outcome(outcome.table, self._staging.row_count(outcome.table)) if outcome.table else outcome

    def output(self, name: str) -> str | None:
        return self._staging.materialize_output(name)

    def made_tables(self, script: str) -> list[str]:
        return created_tables([script])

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

    def _execute(self, statement: Statement) -> int | None:
        verb = statement.word(0)
        is_bare = all(token.word in ("TRANSACTION", "WORK") for token in statement.tokens[1:])
        if is_bare and verb in ("BEGIN", "START"):
            self._staging.begin()
        elif is_bare and verb in ("COMMIT", "END", "ROLLBACK", "ABORT"):
            self._staging.end(commit=verb in ("COMMIT", "END"))
        elif verb == "SET" and statement.word(2 if statement.word(1) == "VARIABLE" else 1) == ABORT_VARIABLE:
            self._set_abort_variable(statement)
        else:
            return self._staging.execute(statement.text)
        return None

    def _set_abort_variable(self, statement: Statement) -> None:
        missing = "" if statement.word(1) == "VARIABLE" else " VARIABLE"
        try:
            self._staging.execute(f"SET{missing}{statement.text[len('SET') :]}")
        except SqlError as error:
            error.offset = max(0, (error.offset or 0) - len(missing))
            raise
        ((message,),) = self._staging.execute_own(f"SELECT system.main.getvariable('{ABORT_VARIABLE}')::VARCHAR")
        if message != "" and not self._staging.binds_only:
            raise aborted(message, 0)
