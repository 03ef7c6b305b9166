"""Runs the DuckDB SQL that a translation writes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import duckdb

from tablemill.dialects.warehouse import macros
from tablemill.dialects.warehouse.refusals import WarehouseError
from tablemill.engine.staging.database import Staging
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_name

_ON_ROWS = re.compile(r"INSERT|UPDATE|DELETE|MERGE")
_MAX_RECORDED = 500  # statements of one code, which a loop could make endless


class StagingEngine:
    def __init__(self, staging: Staging) -> None:
        self._staging, self.binds_only = staging, staging.binds_only
        self._macros: set[str] = set()
        self._numbers = count(1)
        self._released: list[str] = []  # kept rows that the next statement drops
        self.recorded: list[str] = []
        self._withheld: dict[tuple[str, ...], str] | None = None

    def execute(self, sql: str) -> int:
        self._record(sql)
        if self.binds_only and _ON_ROWS.match(sql):
            self.fetch(f"EXPLAIN {sql}")
            return 0
        return int(next((row[0] for row in self.fetch(sql)), 0))

    @contextmanager
    def withholding_rows(self) -> Iterator[dict[tuple[str, ...], str]]:
        """Tables that are made inside stay empty. It yields their queries, by their paths."""
        self._withheld = {}
        try:
            yield self._withheld
        finally:
            self._withheld = None

    def make(self, path: tuple[str, ...], query: str) -> int:
        self._record(f"CREATE OR REPLACE TABLE {quote_name(*path)} AS\n{query}")
        if self._withheld is not None:
            self._withheld[path] = query
        return self._store(quote_name(*path), query)

    def keep(self, query: str) -> tuple[str, int]:
        self._record(query)
        relation = f"{self._staging.result}_{next(self._numbers)}"
        return relation, self._store(relation, query)

    def release(self, relation: str) -> None:
        self._released.append(relation)

    def unlink(self, path: tuple[str, ...], with_rows: bool = True) -> None:
        self._staging.unlink(path[-1], with_rows)

    def fetch(self, sql: str) -> list[tuple[Any, ...]]:
        drops = [f"DROP TABLE IF EXISTS {self._released.pop()}" for _ in range(len(self._released))]
        try:
            return self._staging.execute_own(";".join([*drops, *self._definitions(sql), sql]))
        except BaseException as error:
            self._macros.clear()  # the rollback may have taken some away, also after Cancel or a timeout
            if isinstance(error, SqlError):
                raise _as_warehouse_error(error) from error
            raise

    def prepare(self, sql: str) -> None:
        if definitions := self._definitions(sql):
            self.fetch(";".join(definitions))

    def begin(self) -> None:
        self._staging.begin()

    def end(self, commit: bool) -> None:
        self._macros.clear()
        self._staging.end(commit)

    @property
    def in_transaction(self) -> bool:
        return self._staging.in_transaction

    def check(self, started: float) -> None:
        self._staging.check(started)

    def _store(self, relation: str, query: str) -> int:
        rows = f"FROM ({query}) LIMIT 0" if self.binds_only or self._withheld is not None else query
        return int(self.fetch(f"CREATE OR REPLACE TABLE {relation} AS {rows}")[0][0])

    def _definitions(self, sql: str) -> list[str]:
        """The macros that `sql` still lacks. The functions of Python that it calls are defined at once."""
        for name, function in macros.PYTHON_FUNCTIONS.items():
            if name in sql:
                self._staging.define(name, *function)
        return list(macros.definitions(sql, self._macros))

    def _record(self, sql: str) -> None:
        if len(self.recorded) < _MAX_RECORDED:
            self.recorded.append(sql)


def _as_warehouse_error(error: SqlError) -> SqlError:
    """A script may catch what went wrong with its values, but not what Tablemill or DuckDB cannot do."""
    message = macros.failure_message(str(error))
    is_about_values = isinstance(error.__cause__, duckdb.DataError | duckdb.InvalidInputException)
    return (WarehouseError if is_about_values and "Tablemill" not in message else SqlError)(message)
