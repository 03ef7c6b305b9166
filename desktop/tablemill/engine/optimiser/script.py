"""What becomes of each table of a script: which statement makes it, which read it, and whether it must stay whole."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from tablemill.dialects import dialect_of
from tablemill.dialects.syntax import commands, tree
from tablemill.engine.executors.executor import JobContext
from tablemill.engine.mappings.inputs import Input
from tablemill.engine.optimiser import MANY_ROWS, Mode
from tablemill.engine.staging.runner import EmptyTable, Runner
from tablemill.model.mappings import covers
from tablemill.model.tables import Table
from tablemill.model.transformation import Transformation
from tablemill.sql.plan.parsing import parse_code
from tablemill.sql.plan.script import Plan
from tablemill.sql.plan.statements import StatementPlan

# In a select list, these give any number of rows or columns. A test compares them with DuckDB's macros.
UNNESTING = frozenset({"UNNEST", "UNLIST", "GENERATE_SUBSCRIPTS", "REGEXP_SPLIT_TO_TABLE"})


@dataclass
class NewTable:
    """A table that one statement fills from a query, and that no other changes. So a view can stand in for it."""

    name: str  # in lower case
    at: int  # the place of its statement in the plan
    statement: StatementPlan
    node: commands.CreateTable
    readers: list[int]
    select: tree.Select | None  # its query, if that only picks and joins rows of stored tables
    computed: frozenset[str]  # the columns of `select` that are not mere copies, and so may fail
    runner: Runner
    is_started: bool = False  # a pass has asked for `empty`

    @cached_property
    def empty(self) -> EmptyTable:
        """Runs its statement without rows, through all the guards that any other passes."""
        self.is_started = True
        return self.runner.run_without_rows(self.statement)

    @property
    def is_summary(self) -> bool:
        """Its last step is a GROUP BY, so it is most likely small."""
        return bool(self.node.query and isinstance(body := self.node.query.body, tree.Select) and body.group)


class StandIn(NamedTuple):
    """What a pass puts in the place of a new table."""

    relation: str  # with the same columns
    rows: int
    notes: tuple[str, ...]  # for the job's log
    free: Callable[[], object] | None = None  # gives up the rows, if they were stored for it alone


class Script:
    def __init__(self, job: JobContext, plan: Plan, runner: Runner, inputs: list[Input]) -> None:
        self.dialect, self.outputs = dialect_of(plan.language), job.document.outputs
        self.is_forced = Mode.chosen() is Mode.ALWAYS
        stored = [(plan.full_name(str(table.id)), table) for table in plan.storage_tables(job.catalog)]
        stored += [(each.name.lower(), each.table) for each in inputs]
        self.row_counts = {name: table.row_count for name, table in stored}  # at most; the run adds its own tables
        self.statements = statements = [statement for _, statement in plan.statements]
        views = [each for each in statements if each.kind is commands.CreateView]
        functions = [each for each in statements if each.affects_later]
        self._has_functions = bool(functions)  # which may hide chance or an unnest
        # A view or a function may read its tables at any time, and only a table has row ids.
        self.pinned = {name for each in (*views, *functions) for name in each.tables}
        self.pinned.update(name for each in statements if "rowid" in each.columns for name in each.reads)
        filters = (each for mapping in self.outputs for rule in mapping.delete_rules for each in rule.where_filters)
        self.pinned.update(each.values_from_workspace.table.lower() for each in filters if each.values_from_workspace)
        # Even to copy a column of these may fail, since it is computed when it is read.
        self._may_fail = {name for name, table in stored if self._is_converted(name, table, job.document)}
        self._may_fail.update(name for view in views for name in view.written)

        readers, writers = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
        for at, statement in enumerate(statements):
            for name in statement.reads:
                readers[name].append(at)
            for name in () if statement.kind is commands.Drop and not statement.changes_session else statement.written:
                writers[name].append(at)
            if statement.kind is commands.AlterTable and not self._may_fail.isdisjoint(statement.written):
                self._may_fail |= statement.written  # a view under its new name
        self.new_tables = {
            at: self._new_table(name, at, readers[name], runner)
            for name, (at, *others) in writers.items()
            if statements[at].only_fills_new_table and not (others or name in self.row_counts or name in self.pinned)
        }

    def is_output(self, name: str) -> bool:
        return any(covers(mapping.source, name) for mapping in self.outputs)

    def has_many_rows(self, name: str) -> bool:
        """Or may have, as a view."""
        return self.is_forced or self.row_counts.get(name, MANY_ROWS) >= MANY_ROWS

    def tree_of(self, at: int) -> tree.Node:
        return parse_code(self.statements[at].text, self.dialect)[0].node

    def _is_converted(self, name: str, table: Table, document: Transformation) -> bool:
        """By its mapping, or because a warehouse's numbers have a digit less than DuckDB's largest."""
        overflows = not self.dialect.is_native and any("HUGEINT" in column.type for column in table.columns)
        return overflows or any(each.column_types and covers(each.destination, name) for each in document.inputs)

    def _new_table(self, name: str, at: int, readers: list[int], runner: Runner) -> NewTable:
        statement, node = self.statements[at], self.tree_of(at)
        assert isinstance(node, commands.CreateTable)
        is_plain = self._may_fail.isdisjoint(statement.reads) and not self._has_functions
        select = _plain_select(node) if is_plain else None
        computed = frozenset(str(alias).lower() for _, alias in computed_items(select)) if select else frozenset[str]()
        return NewTable(name, at, statement, node, readers, select, computed, runner)


def walk(node: tree.Node) -> Iterator[tree.Node]:
    """The node and all below it, each before its parts."""
    waiting = [node]
    while waiting:
        yield (node := waiting.pop())
        waiting += tree.nodes_in(node)


def computed_items(select: tree.Select) -> Iterator[tree.Item]:
    for item in select.items:
        if isinstance(item.value, tree.Star):
            yield from item.value.replaced
        elif not isinstance(item.value, tree.Name):
            yield item


def spellings(column: str) -> set[str]:
    """What SQL may have called a column. A name that repeats in a query gets a number, as in `id_1`."""
    names = {name := column.lower()}
    while (parts := name.rpartition("_"))[1] and parts[2].isdigit():
        names.add(name := parts[0])
    return names


def is_among(column: str, names: Collection[str]) -> bool:
    return any(name in names for name in spellings(column))


def _plain_select(node: commands.CreateTable) -> tree.Select | None:
    if node.columns or node.model or not (query := node.query) or not isinstance(select := query.body, tree.Select):
        return None
    if query != tree.Query(query.at, select) or not _only_joins_tables(select.source):
        return None
    if select != tree.Select(select.at, select.items, source=select.source, where=select.where):
        return None
    stars = [value for value, _ in select.items if isinstance(value, tree.Star)]
    if any(star.pattern is not None or star.renamed or not isinstance(star.of, tree.Name | None) for star in stars):
        return None
    for value, alias in computed_items(select):
        spreads = (isinstance(n, tree.Star) or (isinstance(n, tree.Call) and n.name in UNNESTING) for n in walk(value))
        if not alias or any(spreads):
            return None
    return select


def _only_joins_tables(source: tree.Node | None) -> bool:
    while isinstance(source, tree.Join) and _only_joins_tables(source.right):
        source = source.left
    return isinstance(source, tree.Source) and isinstance(source.of, tree.Name) and not (source.columns or source.sample)
