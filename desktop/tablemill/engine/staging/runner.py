"""What runs the SQL of one dialect in a staging."""

from collections.abc import Collection, Iterable
from typing import NamedTuple, Protocol

from tablemill.model.errors import SqlError
from tablemill.model.tables import Column, Table
from tablemill.sql.plan.statements import StatementPlan


class Outcome(NamedTuple):
    table: str | None = None  # the last one that the code made or changed
    rows: int | None = None


class EmptyTable(NamedTuple):
    name: str  # as its statement calls it
    stored: str  # in the staging
    columns: tuple[Column, ...]  # as they are stored
    rows: str  # a DuckDB relation that computes what it was to hold
    fits_storage: bool = True  # so it can be published without a conversion


class Runner(Protocol):
    def stage(self, name: str, query: str) -> None:
        """Makes the rows of a DuckDB `query` the input called `name`."""

    def expose(self, tables: Iterable[Table]) -> None:
        """Lets SQL read these tables of Storage by their full names."""

    def run(self, script: str) -> Outcome:
        """Runs one code. The offset of a `SqlError` counts from the start of `script`."""

    def output(self, name: str) -> str | None:
        """The DuckDB relation that holds the table called `name`, if there is one."""

    def run_without_rows(self, statement: StatementPlan) -> EmptyTable:
        """Runs a statement that `only_fills_new_table`, and leaves that table empty."""

    def stored_name(self, table: str) -> str | None:
        """What the staging calls a table. It may be None for a view, or for a name that is gone."""

    def tables(self, only: Collection[str] | None = None) -> dict[str, tuple[Column, ...]]:
        """The tables and views that exist now, or those of some lower-case names, as the language's SQL sees them."""

    def stored_tables(self) -> list[str]:
        """The tables and inputs, without the views."""

    def copy_input(self, name: str) -> None:
        """Gives the table rows of its own, if it still reads them from where it was staged."""

    def forget(self, names: Collection[str]) -> None:
        """Removes the tables and views of these lower-case names."""

    def result(self) -> str | None:
        """The DuckDB relation that holds the rows of the last bare query of the last code, if it had one."""

    def as_run(self) -> list[str]:
        """The DuckDB statements of the last code."""


def run_part(runner: Runner, sql: str, start: int) -> Outcome:
    """Runs SQL that stands at `start` in its code. The offset of a `SqlError` counts from the code's start."""
    try:
        return runner.run(sql)
    except SqlError as error:
        error.offset = max(0, start + (error.offset or 0))
        raise
