"""START WITH and CONNECT BY, written as a recursive CTE whose rows carry their level, paths and roots."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from tablemill.dialects.snowflake.outer_joins import all_of, conjuncts, has_marks, outer_joined, tables_in
from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.types import INT64, TEXT, Type
from tablemill.dialects.warehouse.casts import cast
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.queries.sources import translate_source
from tablemill.dialects.warehouse.queries.translator import Translator
from tablemill.dialects.warehouse.refusals import placed, unsupported
from tablemill.dialects.warehouse.scope import NamedValue, NameScope
from tablemill.dialects.warehouse.values import Value
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_name

OPERATORS = ("PRIOR", "CONNECT_BY_ROOT", "SYS_CONNECT_BY_PATH")

# Each path remembers one of its rows, and a later one whenever its length doubles. In a cycle it meets that row again.
macro("""tm_cycle_mark(mark, level, id) AS
    CASE WHEN id = mark THEN tm_fail('CONNECT BY would never end, because a row is its own ancestor.')
        WHEN level & (level - 1) = 0 THEN id ELSE mark END""")


class _Carried(NamedTuple):
    """A value that each row hands down to its children."""

    first: str  # in a root
    step: str  # what a child appends to it
    type: Type


def parameter_of(call: tree.Call) -> str:
    """The name under which a scope holds the value of one of the `OPERATORS`."""
    return f"{call.name} at {call.at}"


def hierarchy_rows(
    node: tree.Hierarchy, where: tree.Node | None, query: tree.Query, translator: Translator
) -> tuple[str, NameScope, tree.Node | None]:
    """The SQL of the FROM clause, its scope, and what is left of the WHERE clause, whose joins come first."""
    if where and has_marks(where):
        source, scope, where = outer_joined(node.source, where, translator)
    else:
        source, scope = translate_source(node.source, translator)
    joins, filters = _joins_and_filters(where, translator.within(scope))
    if scope.find("LEVEL", scope.columns) and any(_is_level(each) for each in tree.walk(query)):
        raise unsupported("LEVEL beside a column of that name", "Put its table before it, or rename it.", node.at)
    columns = (*scope.columns, *(column for table in scope.tables for column in table.columns))
    names = {value: f"c{at}" for at, value in enumerate(dict.fromkeys(value for _, value in columns))}
    rows, ancestors, parent, child = (scope.free_alias(name) for name in ("_rows", "_tree", "_parent", "_child"))

    def seen_as(alias: str, level: str) -> Translator:
        def moved(value: Value) -> Value:
            return Value(quote_name(alias, names[value]), value.type)

        tables, shown = (
            (t.mapped(alias, moved) for t in scope.tables),
            (NamedValue(n, moved(v)) for n, v in scope.columns),
        )
        own = replace(scope, tables=tuple(tables), columns=tuple(shown), taken=scope.taken | {ancestors, parent, child})
        return translator.within(own).with_values({"LEVEL": Value(level, INT64)})

    above, below = seen_as(parent, f"{parent}.level"), seen_as(child, f"({parent}.level + 1)")
    root = seen_as(child, "CAST(1 AS BIGINT)")
    priors = {parameter_of(call): above.value(call.arguments[0]) for call in _calls(node.connect, ["PRIOR"])}
    if not priors:
        raise SqlError("CONNECT BY needs PRIOR, which marks the column of the parent row.", node.connect.at)
    carried = {parameter_of(call): _carried(call, root, below) for call in _calls(query, OPERATORS[1:])}
    kept = {each: f"k{at}" for at, each in enumerate(dict.fromkeys(carried.values()))}
    firsts = "".join(f", CAST({each.first} AS {each.type.sql}) AS {name}" for each, name in kept.items())
    steps = "".join(f", {parent}.{name}{each.step}" for each, name in kept.items())
    listed = ", ".join([*(f"{value.sql} AS {name}" for value, name in names.items()), "row_number() OVER () AS id"])
    is_bounded = any(map(_is_level, tree.walk(node.connect)))
    mark = f"{child}.id" if is_bounded else f"tm_cycle_mark({parent}.mark, {parent}.level, {child}.id)"
    sql = f"""(WITH RECURSIVE {rows} AS MATERIALIZED (SELECT {listed} FROM {source} WHERE {joins}), {ancestors} AS (
SELECT *, CAST(1 AS BIGINT) AS level, id AS mark{firsts} FROM {rows} AS {child}
WHERE {root.condition(node.start) if node.start else "true"}
UNION ALL
SELECT {child}.*, {parent}.level + 1, {mark}{steps} FROM {ancestors} AS {parent} JOIN {rows} AS {child}
ON {below.with_values(priors).condition(node.connect)}
) FROM {ancestors}) AS {ancestors}"""
    values = {key: Value(quote_name(ancestors, kept[each]), each.type) for key, each in carried.items()}
    return sql, seen_as(ancestors, quote_name(ancestors, "level")).with_values(values).scope, filters


def _joins_and_filters(where: tree.Node | None, translator: Translator) -> tuple[str, tree.Node | None]:
    joins, filters, scope = ["true"], [], translator.scope
    for condition in conjuncts(where) if where else ():
        is_late = (
            len(scope.tables) == 1 or any(_calls(condition, OPERATORS)) or any(map(_is_level, tree.walk(condition)))
        )
        if not is_late and len(tables_in(sql := translator.condition(condition), scope)) > 1:
            joins.append(sql)
        else:
            filters.append(condition)
    return " AND ".join(joins), all_of(filters)


def _carried(call: tree.Call, root: Translator, child: Translator) -> _Carried:
    with placed(call.at):
        if call.name == "CONNECT_BY_ROOT":
            value = root.value(call.arguments[0])
            return _Carried(value.sql, "", value.type)
        if len(call.arguments) != 2:
            raise SqlError("SYS_CONNECT_BY_PATH takes a value and a separator.")
        first, step = (
            " || ".join(cast(row.value(each), TEXT, row.context).sql for each in reversed(call.arguments))
            for row in (root, child)
        )
        return _Carried(first, f" || {step}", TEXT)


def _calls(node: tree.Node, names: Iterable[str]) -> list[tree.Call]:
    return [each for each in tree.walk(node, into_queries=False) if isinstance(each, tree.Call) and each.name in names]


def _is_level(node: tree.Node) -> bool:
    return node == tree.Name(node.at, ("LEVEL",))
