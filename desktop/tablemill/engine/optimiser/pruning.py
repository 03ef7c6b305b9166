"""Stores only the columns of a table that are read later.

A column that is computed is still computed, into a hash, so that a bad value fails as it would have. In the view that
stands in for the table, a column that was not stored raises an error. So if a reader needs more than was foreseen here,
the job runs as written and gives no wrong answer.
"""

from collections import defaultdict
from functools import cached_property, partial

from msgspec.structs import replace

from tablemill.dialects.syntax import commands, tree
from tablemill.engine.optimiser.packing import Packing
from tablemill.engine.optimiser.script import NewTable, Script, StandIn, is_among, spellings, walk
from tablemill.engine.staging.database import Staging
from tablemill.model.quoting import quote_name
from tablemill.model.tables import ColumnKind
from tablemill.model.wording import counted
from tablemill.sql.plan.statements import Volatility
from tablemill.storage.selection import names_of

Names = frozenset[str] | None  # of columns, in lower case; None stands for all
_READ_BY_NAME = (tree.Query, commands.Insert, commands.Update, commands.Delete, commands.Assign)


class Pruning:
    def __init__(self, script: Script, staging: Staging, packing: Packing) -> None:
        self._script, self._staging, self._packing = script, staging, packing

    def stand_in(self, table: NewTable) -> StandIn | None:
        if (needed := self._needed.get(table.name)) is None:
            return None
        columns = table.empty.columns
        # Even a copy of a list can fail: BigQuery stores none with a NULL in it.
        unread = {c.name for c in columns if not is_among(c.name, needed) and c.kind is not ColumnKind.NESTED}
        hashed = [name for name in sorted(unread) if table.select is None or is_among(name, table.computed)]
        if len(unread) <= bool(hashed):
            return None
        kept = [column for column in columns if column.name not in unread]
        values = filter(None, [names_of(kept), hash_of(hashed) if hashed else ""])
        query = f"SELECT {', '.join(values) or 'true'} FROM {table.empty.rows}"
        stored = self._packing.packed(table, kept, query) or self._in_memory(query)
        shown = (
            f"CAST(system.main.error('Not stored.') AS {column.type}) AS " * (column.name in unread)
            + quote_name(column.name)
            for column in columns
        )
        note = f"stored {len(kept)} of {counted(len(columns), 'column')} of {table.empty.name}, as no code reads more"
        relation = f"(SELECT {', '.join(shown)} FROM {stored.relation})"
        return stored._replace(relation=relation, notes=(note, *stored.notes))

    @cached_property
    def _needed(self) -> dict[str, Names]:
        return _needed_columns(self._script)

    def _in_memory(self, query: str) -> StandIn:
        table, execute = quote_name(*self._staging.store_temporary(query)), self._staging.execute_own
        [(rows,)] = execute(f"SELECT system.main.count_star() FROM {table}")
        return StandIn(table, rows, (), partial(execute, f"DROP TABLE {table}"))


def hash_of(columns: list[str]) -> str:
    """SQL that has to compute these columns, and so fails where storing them would."""
    return f"system.main.hash({', '.join(map(quote_name, columns))})"


def _needed_columns(script: Script) -> dict[str, Names]:
    """Goes from the last statement to the first, since a copy that nothing reads needs no original either."""
    read, needed = defaultdict[str, Names](frozenset), dict[str, Names]()
    names = {table.name for table in script.new_tables.values()}
    for at, statement in reversed(list(enumerate(script.statements))):
        if (table := script.new_tables.get(at)) and _may_be_pruned(table, script):
            needed[table.name] = read[table.name]
        if sources := statement.reads & names:
            if table and table.select and (wanted := needed.get(table.name)) is not None:
                columns = _names_behind(table.select, wanted)
            else:
                columns = _names_in(table.node if table else script.tree_of(at))
            for source in sources:
                read[source] = None if columns is None or (before := read[source]) is None else before | columns
    return needed


def _may_be_pruned(table: NewTable, script: Script) -> bool:
    """Ties in a sort could fall another way with fewer columns."""
    statement = table.statement
    is_careful = statement.volatility is not Volatility.NEVER or statement.is_ordered or table.is_summary
    return bool(statement.reads) and not (is_careful or script.is_output(table.name))


def _names_behind(select: tree.Select, wanted: frozenset[str]) -> Names:
    """The columns that a select needs in order to give the `wanted` ones, and all that it computes."""
    names = frozenset(name for column in wanted for name in spellings(column))
    while True:  # an item may use the alias of another
        items = [
            item
            for item in select.items
            if not isinstance(item.value, tree.Name) or (item.alias or item.value.parts[-1]).lower() in names
        ]
        kept = tree.Query(0, replace(select, items=tuple(items)))
        if (used := _names_in(tree.Query(0, tree.Select(0, (), source=tree.Source(0, kept))))) is None:
            return None
        if used <= names:
            return names
        names |= used


def _names_in(statement: tree.Node) -> Names:
    """The columns that a statement names, or None if it may also use some that it does not name."""
    if isinstance(statement, commands.CreateTable) and statement.query and not statement.model:
        statement = statement.query
    if not isinstance(statement, _READ_BY_NAME):
        return None
    names, alone, tables = set[str](), set[str](), set[str]()
    harmless: set[int] = set()  # the ids of names that stand for tables, and of stars that use no column themselves
    for node in walk(statement):
        match node:
            case tree.Name(computed=None):
                names.update(name for part in node.parts for name in spellings(part))
                alone.update(() if id(node) in harmless else [node.parts[-1].lower()])
            case tree.Star(pattern=None, renamed=()) if id(node) in harmless:
                harmless.add(id(node.of))
            case tree.Source(columns=()):
                tables.update(name.lower() for name in (*getattr(node.of, "parts", ())[-1:], node.alias) if name)
                harmless.update([id(node.of)], _stars_passed_up(node.of))
            case tree.Cte(columns=()):
                harmless.update(_stars_passed_up(node.query))
            case tree.Join(natural=False):
                names.update(name.lower() for name in node.using)
            case tree.Call(name="COUNT", distinct=False, arguments=(tree.Star(of=None) as star,)):
                harmless.add(id(star))
            case tree.Name() | tree.Star() | tree.Source() | tree.Cte() | tree.Join() | tree.Variable(name="?"):
                return None
            case tree.Pivot() | tree.Unpivot() | commands.Merge():
                return None
    return None if alone & tables else frozenset(names)  # a table's name can stand for its whole row


def _stars_passed_up(inner: tree.Node) -> list[int]:
    """The ids of the stars of an inner query that only offer columns to the query around it."""
    match inner:
        case tree.Query(body=tree.Select(distinct=False, distinct_on=(), group=(), packing=None) as select):
            if not any(isinstance(each.key, tree.Literal | tree.Grouping) for each in inner.order):  # by position
                return [id(value) for value, _ in select.items if isinstance(value, tree.Star)]
    return []
