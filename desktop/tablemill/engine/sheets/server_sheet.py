"""A table that stays in its database, as a sheet. A small one is copied, and a large one is read a page at a time."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NoReturn

from sqlglot import exp, parse_one

from tablemill.databases.server import Located, Server
from tablemill.databases.spool import Rows
from tablemill.databases.sql_text import sqlglot_dialect
from tablemill.engine.sheets.conditions import view_condition
from tablemill.engine.sheets.selection import Selection
from tablemill.engine.sheets.shared_cursor import SharedCursor
from tablemill.engine.sheets.sheet import Sheet
from tablemill.model.browsing import View
from tablemill.model.connections import ServerTable, System
from tablemill.model.errors import InvalidInput
from tablemill.model.tables import Column, ColumnKind, TextRow
from tablemill.model.task import Task
from tablemill.model.transfers import Source
from tablemill.storage.failures import explained
from tablemill.storage.instances import start_instance

MOST_ROWS_COPIED = 50_000
_ROWS_FOR_TYPES = 1000
_RELATION = "RELATION_"


def server_sheet(server: Server, table: ServerTable, scratch: Path, task: Task) -> Sheet:
    def read(query: str, task: Task) -> AbstractContextManager[Rows]:
        return server.reading(Source(query=query), scratch, task)

    located = server.locate(table, task)
    with read(f"SELECT count(*) AS n FROM {located.relation}", task) as rows:
        count = _only_number(rows)
    is_small = count <= MOST_ROWS_COPIED
    with server.reading(Source(table.name, table.schema), scratch, task, None if is_small else _ROWS_FOR_TYPES) as rows:
        if is_small:
            return _copy(table.name, rows, scratch, task)
        refuse, queries = partial(_refuse, table.name, server.name), _Queries(server.system, located, rows.columns)
        return PagedSheet(table.name, rows.columns, count, located.relation, refuse, read=read, queries=queries)


@dataclass(frozen=True)
class _Queries:
    """The grid's own conditions and order, in the database's SQL."""

    system: System
    located: Located
    columns: tuple[Column, ...]

    def count(self, view: View) -> str:
        return self._spelled(self._select("count(*) AS n", view))

    def page(self, view: View, rows: range) -> str:
        """Ties are settled by the key, or else by all columns, so that pages never overlap."""
        ties = [c for c in self.columns if self._name(c.name) in self.located.key] or [
            c for c in self.columns if c.kind not in (ColumnKind.NESTED, ColumnKind.OTHER)
        ]
        first = [c for c in self.columns if view.sort and c.name == view.sort.column]
        order = [exp.Ordered(this=self._comparable(c), desc=view.sort and view.sort.descending) for c in first]
        nulls_first = sqlglot_dialect(self.system).NULL_ORDERING == "nulls_are_small"  # as an index has them
        order += [exp.Ordered(this=self._comparable(c), nulls_first=nulls_first) for c in ties if c not in first]
        return self._spelled(self._select("*", view).order_by(*order).limit(len(rows)).offset(rows.start))

    def _select(self, values: str, view: View) -> exp.Select:
        query = exp.select(values).from_(_RELATION)
        if not view.narrows:
            return query
        condition = parse_one(view_condition(view, self.columns), read="duckdb")
        for node in reversed(list(condition.walk())):
            node.replace(self._portable(node))
        return query.where(condition)

    def _portable(self, node: exp.Expr) -> exp.Expr:
        if isinstance(node, exp.Column):
            return exp.column(self._name(node.name), quoted=True)
        if isinstance(node, exp.Contains):
            return exp.paren(exp.StrPosition(this=node.this, substr=node.expression) > 0)
        if isinstance(node, exp.Cast) and isinstance(value := node.this, exp.Literal):
            if node.is_type("boolean"):
                return exp.Boolean(this=value.name.strip().lower() in ("true", "t", "yes", "y", "1"))
            if node.is_type(*exp.DataType.TEMPORAL_TYPES):  # each database reads it as the column's own type
                return value
        return node

    def _comparable(self, column: Column) -> exp.Expr:
        """PostgreSQL cannot order some of the types that arrive as text."""
        value = exp.column(name := self._name(column.name), quoted=True)
        is_risky = column.kind in (ColumnKind.TEXT, ColumnKind.NESTED) and name not in self.located.key
        return exp.cast(value, "text") if is_risky and self.system is System.POSTGRESQL else value

    def _name(self, shown: str) -> str:
        """As the database has it. The grid numbers names that differ only in case."""
        return self.located.columns[[column.name for column in self.columns].index(shown)]

    def _spelled(self, query: exp.Select) -> str:
        return query.sql(sqlglot_dialect(self.system)).replace(_RELATION, self.located.relation, 1)


@dataclass(frozen=True, kw_only=True)
class PagedSheet(Sheet):
    """The database counts, filters and sorts. Whatever needs all the rows on this computer is refused."""

    read: Callable[[str, Task], AbstractContextManager[Rows]] = field(compare=False, repr=False)
    queries: _Queries = field(compare=False, repr=False)

    def count(self, view: View, task: Task) -> int:
        if not view.narrows:
            return self.row_count
        if (key := view._replace(sort=None)) not in self._counts:
            with self.read(self.queries.count(view), task) as rows:
                self._counts[key] = _only_number(rows)
        return self._counts[key]

    def rows(
        self, view: View, rows: range, task: Task, columns: Sequence[str] = (), cell_length: int | None = None
    ) -> list[TextRow]:
        with self.read(self.queries.page(view, rows), task) as found, explained():
            page = Selection(found.connection, f"({found.query})", found.columns, View())
            names = columns or [column.name for column in self.columns]
            return page.read(range(len(rows)), len(rows), names, cell_length)


def _only_number(rows: Rows) -> int:
    return int(rows.connection.execute(rows.query).fetchall()[0][0])


def _copy(name: str, rows: Rows, scratch: Path, task: Task) -> Sheet:
    """The copy is in memory, and goes with the sheet."""
    instance, shared = start_instance(scratch / "copies"), SharedCursor()
    with shared.changing(task), task.watching(instance), explained():
        instance.register("arriving", rows)
        instance.execute("CREATE TABLE copied AS FROM arriving; DROP VIEW arriving")
        sheet = shared.sheet(name, instance, "copied")
    assert sheet
    return sheet


def _refuse(table: str, server: str, _: Task) -> NoReturn:
    raise InvalidInput(
        f"{table} has over {MOST_ROWS_COPIED:,} rows, so it stays on {server} and can only be paged, sorted and "
        "filtered here. For this, load it into Storage."
    )
