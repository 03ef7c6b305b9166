"""Streams a table into its only reader: its query runs inside the reader's, and its rows are never stored.

A reader skips the values that it does not need, and their errors with them. So the rows are first counted and their
values computed, without being stored. That pays only if they are quick to compute. But a reader that keeps every row
and every computed column, as most steps do, takes that duty over, and then nothing is computed twice.
"""

import json
import re
from typing import NamedTuple

from tablemill.dialects.syntax import tree
from tablemill.engine.optimiser.freeing import Freeing
from tablemill.engine.optimiser.pruning import hash_of
from tablemill.engine.optimiser.script import NewTable, Script, StandIn, computed_items, is_among, walk
from tablemill.engine.staging.database import Staging
from tablemill.model.tables import Column, ColumnKind
from tablemill.sql.plan.statements import Volatility

_LONGEST_CHAIN = 16  # the time to plan a query grows faster than its depth
# Calls, as the dialects name them, that take about as long as storing their result.
_QUICK = re.compile(
    r"(COMPARE|CONJUNCTION|CASE|OPERATOR_IS|IS)[_ ].*|[<>=]+|AND|OR|IN|BETWEEN|(OPERATOR_)?(NOT|COALESCE)|TYPE|IFF?"
    r"|NULLIF|IFNULL|NVL|UPPER|LOWER|[LR]?TRIM|LIKE|!?~~|CONTAINS|STRPOS|STARTS_?WITH|ENDS_?WITH"
)
_QUICK_ON_NUMBERS = re.compile(r"(UNARY )?[-+*]|OPERATOR_CAST|ABS|YEAR|MONTH|DAY|DATE")  # and on dates
_WIDE_NUMBER = re.compile(r"HUGEINT|DECIMAL\((19|[23]\d)")


class _Stream(NamedTuple):
    sources: frozenset[str] = frozenset()  # all that its rows come through
    columns: tuple[Column, ...] = ()
    rows: int = 0
    is_quick: bool = True  # to compute again


class Streaming:
    def __init__(self, script: Script, staging: Staging, freeing: Freeing) -> None:
        self._script, self._staging, self._freeing = script, staging, freeing
        self.streams: dict[str, _Stream] = {}

    def stand_in(self, table: NewTable) -> StandIn | None:
        if not (select := _row_by_row(table)) or len(table.readers) != 1 or self._script.is_output(table.name):
            return None
        [source], [at] = table.statement.reads, table.readers
        before = self.streams.get(source, _Stream())
        if not self._may_wait(table, at, sources := before.sources | {source}):
            return None
        given = before.columns or next(iter(table.runner.tables({source}).values()), ())
        numbers = {column.name.lower() for column in given if _is_short(column)}
        if select.where and not _is_quick(select.where, numbers):
            return None
        is_quick = before.is_quick and all(_is_quick(value, numbers) for value, _ in computed_items(select))
        columns, reader = table.empty.columns, self._script.new_tables.get(at)
        computed = [column for column in columns if is_among(column.name, table.computed)]
        is_quick &= not any(_WIDE_NUMBER.search(column.type) for column in computed)
        if reader and at == table.at + 1 and _passes_on(reader, computed):
            has_star = len(computed) < len(columns) and any(isinstance(v, tree.Star) for v, _ in select.items)
            keeps_all = has_star and not select.where  # beside a star there is no aggregate
            rows = before.rows if keeps_all and before.sources else self._count(table, [])
            reader.computed |= {column.name.lower() for column in computed}
        elif not is_quick or not self._suits_joins(table, at, rows := self._count(table, computed)):
            return None
        self.streams[table.name] = _Stream(sources, columns, rows, is_quick)
        self._freeing.keep_until(at, sources)
        note = f"streamed {table.empty.name} into its only reader, without storing it"
        return StandIn(table.empty.rows, rows, (note,))

    def _may_wait(self, table: NewTable, reader: int, sources: frozenset[str]) -> bool:
        """Whether its query gives the same rows when the reader runs."""
        statements = self._script.statements[table.at : reader + 1]
        if not statements or len(sources) > _LONGEST_CHAIN:
            return False
        is_steady = statements[0].volatility is statements[-1].volatility is Volatility.NEVER
        return is_steady and not any(each.changes_session or each.written & sources for each in statements)

    def _count(self, table: NewTable, computed: list[Column]) -> int:
        check = f", system.main.bit_xor({hash_of([column.name for column in computed])})" if computed else ""
        return int(self._staging.execute_own(f"SELECT system.main.count_star(){check} FROM {table.empty.rows}")[0][0])

    def _suits_joins(self, table: NewTable, reader: int, rows: int) -> bool:
        """DuckDB guesses how many rows pass a filter, and after a bad guess it joins in a slower order."""
        if len(self._script.statements[reader].reads) == 1:
            return True
        [(_, plan)] = self._staging.execute_own(f"EXPLAIN (FORMAT json) FROM {table.empty.rows}")
        guess = int(json.loads(plan)[0]["extra_info"].get("Estimated Cardinality", 0))
        return rows / 2 <= guess <= rows * 2


def _row_by_row(table: NewTable) -> tree.Select | None:
    """Its query, if that looks at one row of one table at a time."""
    select, statement = table.select, table.statement
    if not select or isinstance(select.source, tree.Join) or statement.is_ordered or len(statement.reads) != 1:
        return None
    return None if any(isinstance(node, tree.Subquery) for node in walk(select)) else select


def _passes_on(reader: NewTable, columns: list[Column]) -> bool:
    """Whether it keeps every row, with these columns as they are."""
    if not (select := _row_by_row(reader)) or select.where:
        return False
    assert isinstance(select.source, tree.Source)
    own, kept = {(), (select.source.alias,)}, set[str]()  # the qualifiers that mean the table, and not a struct in it
    for value, alias in select.items:
        if isinstance(value, tree.Star) and getattr(value.of, "parts", ()) in own:
            dropped = {str(name).lower() for name in (*value.excluded, *(item.alias for item in value.replaced))}
            kept.update(column.name for column in columns if not is_among(column.name, dropped))
        elif isinstance(value, tree.Name) and value.parts[:-1] in own and not alias:
            kept.add(value.parts[-1])
    return all(column.name in kept for column in columns)


def _is_short(column: Column) -> bool:
    is_long = column.kind in (ColumnKind.TEXT, ColumnKind.NESTED, ColumnKind.OTHER)
    return not (is_long or _WIDE_NUMBER.search(column.type))


def _is_quick(value: tree.Node, numbers: set[str]) -> bool:
    """`numbers` are the columns of short numbers and dates. Reading one of those from text is not quick."""
    for node in walk(value):
        if isinstance(node, tree.Cast) or (isinstance(node, tree.Call) and _QUICK_ON_NUMBERS.fullmatch(node.name)):
            if any(isinstance(part, tree.Name) and part.parts[-1].lower() not in numbers for part in walk(node)):
                return False
        elif not (isinstance(node, tree.Name | tree.Literal) or _QUICK.fullmatch(getattr(node, "name", ""))):
            return False
    return True
