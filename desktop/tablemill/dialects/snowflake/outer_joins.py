"""Joins in a WHERE clause, where (+) marks the columns of the table that may lack a row."""

from collections.abc import Iterable, Sequence
from graphlib import CycleError, TopologicalSorter

from tablemill.dialects.syntax import tree
from tablemill.dialects.warehouse.queries.sources import translate_source
from tablemill.dialects.warehouse.queries.translator import Translator
from tablemill.dialects.warehouse.refusals import placed, unsupported
from tablemill.dialects.warehouse.scope import NameScope
from tablemill.dialects.warehouse.values import NULL_VALUE
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_name

MARK = "(+)"  # the name of its call, and of a parameter that is set where it may stand


def has_marks(node: tree.Node | None) -> bool:
    return node is not None and bool(_marks_in(node))


def outer_joined(
    source: tree.Node, where: tree.Node, translator: Translator
) -> tuple[str, NameScope, tree.Node | None]:
    """The SQL of the FROM clause with its LEFT JOINs, its scope, and what is left of the WHERE clause."""
    parts, part_of, scope = list[str](), dict[str, int](), translator.scope  # by the aliases of their tables
    for part in _between_commas(source):
        sql, scope = translate_source(part, translator.within(scope))
        part_of |= {table.alias: len(parts) for table in scope.tables if table.alias not in part_of}
        parts.append(f"({sql})" if isinstance(part, tree.Join) else sql)
    joining, filters = translator.within(scope).with_values({MARK: NULL_VALUE}), []
    conditions, before = dict[int, list[str]](), dict[int, set[int]]()  # for each part that may lack a row
    for condition in conjuncts(where):
        if not has_marks(condition):
            filters.append(condition)
            continue
        with placed(condition.at):
            optional, sql = _optional_table(condition, joining, part_of), joining.condition(condition)
        conditions.setdefault(optional, []).append(sql)
        before.setdefault(optional, set()).update({part_of[alias] for alias in tables_in(sql, scope)} - {optional})
    if not all(before.values()):
        raise SqlError("A table with (+) needs a condition that joins it to another.", where.at)
    try:
        order = [at for at in TopologicalSorter(before).static_order() if at in conditions]
    except CycleError:
        raise SqlError("The tables with (+) are joined to each other in a circle.", where.at) from None
    whole = "\nCROSS JOIN ".join(sql for at, sql in enumerate(parts) if at not in conditions)
    joins = (f"\nLEFT JOIN {parts[at]} ON {' AND '.join(conditions[at])}" for at in order)
    return whole + "".join(joins), scope, all_of(filters)


def conjuncts(condition: tree.Node) -> list[tree.Node]:
    if isinstance(condition, tree.Call) and condition.name == "AND":
        return [each for part in condition.arguments for each in conjuncts(part)]
    return [condition]


def all_of(conditions: Sequence[tree.Node]) -> tree.Node | None:
    return (
        tree.Call(conditions[0].at, "AND", tuple(conditions)) if len(conditions) > 1 else next(iter(conditions), None)
    )


def tables_in(sql: str, scope: NameScope) -> set[str]:
    """The aliases of the scope's tables whose columns the SQL reads."""
    return {table.alias for table in scope.tables if f"{quote_name(table.alias)}." in sql}


def _optional_table(condition: tree.Node, translator: Translator, part_of: dict[str, int]) -> int:
    inside = list(tree.walk(condition, into_queries=False))
    if any(isinstance(each, tree.Subquery) or (isinstance(each, tree.Call) and each.name == "OR") for each in inside):
        raise unsupported("(+) beside OR or a subquery", "Write a LEFT JOIN.")
    marked = {
        alias for mark in _marks_in(condition) for alias in tables_in(translator.value(mark).sql, translator.scope)
    }
    if len(marked) != 1:
        raise SqlError("In one condition, (+) can mark only the columns of one table of this query.")
    if list(part_of.values()).count(part := part_of[marked.pop()]) > 1:
        raise unsupported("(+) on a table that is in a JOIN", "Write a LEFT JOIN.")
    return part


def _marks_in(node: tree.Node) -> list[tree.Call]:
    return [each for each in tree.walk(node, into_queries=False) if isinstance(each, tree.Call) and each.name == MARK]


def _between_commas(source: tree.Node) -> Iterable[tree.Node]:
    if isinstance(source, tree.Join) and source == tree.Join(source.at, "CROSS", source.left, source.right):
        return [*_between_commas(source.left), source.right]
    return [source]
