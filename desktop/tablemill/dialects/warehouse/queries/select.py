"""Translates one SELECT, with each warehouse's rules for where its aliases are seen."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce

from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.types import Kind
from tablemill.dialects.warehouse.queries import instants
from tablemill.dialects.warehouse.queries.expressions import Expressions
from tablemill.dialects.warehouse.queries.scope import Column, Relation, fields_for, packed, select_list
from tablemill.dialects.warehouse.queries.sources import translate_source
from tablemill.dialects.warehouse.queries.windows import direction, row_key, with_early_windows
from tablemill.dialects.warehouse.refusals import placed, unsupported
from tablemill.dialects.warehouse.values import Value
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_name


def translate_select(node: tree.Select, query: tree.Query, expressions: Expressions) -> Relation:
    context, source = expressions.context, ""
    if node.source:
        items = {alias: value for value, alias in node.items if alias and context.snowflake}
        source, scope = translate_source(node.source, expressions.within(replace(expressions.scope, items=items)))
        expressions = expressions.within(replace(scope, items={}))
    scope = replace(
        expressions.scope, windows={context.dialect.column_key(name): window for name, window in node.windows}
    )
    columns, aliases = _columns(node, expressions.within(scope))
    # Snowflake sees the aliases everywhere, but a column goes first. BigQuery sees them late, and they go first.
    aliased = replace(scope, aliases=tuple(aliases), aliases_first=not context.snowflake)
    early, late = expressions.within(aliased if context.snowflake else scope), expressions.within(aliased)
    numbered = _Numbering(columns, is_kept=node.packing != "STRUCT")
    clauses = {
        "FROM": source,
        "WHERE": node.where and early.condition(node.where),
        "GROUP BY": ", ".join(_group_key(key, numbered, early) for key in node.group),
        "HAVING": node.having and late.condition(node.having),
        "QUALIFY": node.qualify and late.condition(node.qualify),
    }
    ordering = expressions.within(replace(aliased, aliases_first=True))
    arranged = order_and_limit(replace(query, limit=query.limit or node.top), columns, ordering, numbered.is_kept)
    if node.distinct:
        if not context.snowflake and any(value.type.kind is Kind.VARIANT for _, value in columns):
            raise SqlError("BigQuery's DISTINCT cannot compare JSON.", node.at)
        _check_distinct_order(_spelled_out(query.order, columns), numbered, ordering)
    if scope.early_windows:
        if len(scope.ranges) != 1 or node.group:
            raise unsupported("This window function beside a join or GROUP BY", "Put those in a subquery.", node.at)
        clauses["FROM"] = with_early_windows(source, str(clauses.pop("WHERE") or "true"), scope)
    shown = [Column("", packed(columns))] if node.packing == "STRUCT" else columns
    if node.packing and len(shown) != 1:
        raise SqlError("SELECT AS VALUE must give one column.", node.at)
    fields, values = fields_for((name, value.type) for name, value in shown), [value for _, value in shown]
    head = f"SELECT {f'{instants.distinct(values)} ' * node.distinct}{select_list(values, fields)}"
    grouped = partial(instants.of_any_row, keys=numbered.zoned_keys, aggregates=scope.aggregates)
    lines = [f"{keyword} {sql}" for keyword, sql in clauses.items() if sql]
    lines = [grouped(line) if line.startswith(("HAVING", "QUALIFY")) else line for line in lines]
    sql = "\n".join([grouped(head), *lines, grouped(arranged)]).strip()
    return Relation(sql, fields, tuple(value if value.is_literal else None for value in values), bool(node.packing))


def order_and_limit(
    query: tree.Query, columns: Sequence[Column], expressions: Expressions, by_number: bool = True
) -> str:
    numbered, context, keys = _Numbering(columns, by_number), expressions.context, []
    for ordering in _spelled_out(query.order, columns):
        with placed(ordering.key.at):
            value = numbered.value(ordering.key, expressions, by_name=True)
            keys.append(f"{numbered.key(value, row_key(value, context))} {direction(ordering, context)}")
    clauses = [f"ORDER BY {', '.join(keys)}"] if keys else []
    for keyword, node in (("LIMIT", query.limit), ("OFFSET", query.offset)):
        if node and (count := expressions.value(node)).type.kind is not Kind.NULL and count.constant != "":
            if not (count.type.is_exact and (count.constant or "").isdigit()):
                raise SqlError(f"{keyword} takes a whole number.", node.at)
            clauses.append(f"{keyword} {count.constant}")
    return " ".join(clauses)


def _spelled_out(order: Sequence[tree.Ordering], columns: Sequence[Column]) -> Sequence[tree.Ordering]:
    """ORDER BY ALL goes by each column in turn."""
    if len(order) != 1 or not isinstance(order[0].key, tree.Grouping):
        return order
    return [order[0]._replace(key=tree.Literal(order[0].key.at, Kind.DECIMAL, str(n + 1))) for n in range(len(columns))]


class _Numbering:
    """GROUP BY 2 and ORDER BY 2: from the user's numbers to values, and from values to DuckDB's numbers."""

    def __init__(self, columns: Sequence[Column], is_kept: bool) -> None:
        self._columns, self.is_kept = columns, is_kept
        self.zoned_keys: list[str] = []

    def value(self, node: tree.Node, expressions: Expressions, by_name: bool) -> Value:
        if isinstance(node, tree.Literal) and node.kind is Kind.DECIMAL and node.text.isdigit():
            if not 0 < float(node.text) <= len(self._columns):
                raise SqlError(f"The query has no column number {node.text}.", node.at)
            return self._columns[int(node.text) - 1].value
        if by_name and isinstance(node, tree.Name) and len(node.parts) == 1:
            return expressions.scope.pick(node.parts[0], self._columns) or expressions.value(node)
        return expressions.value(node)

    def unaggregated(self, aggregates: Sequence[str]) -> str:
        plain = (value for _, value in self._columns if not any(sql in value.sql for sql in aggregates))
        return ", ".join(self.grouped_by(value) for value in plain if '"' in value.sql and not value.is_literal)

    def grouped_by(self, value: Value) -> str:
        self.zoned_keys += [value.sql] * instants.is_zoned(value)
        return self.key(value, instants.grouping_key(value))

    def unshown(self, value: Value) -> str:
        """The SQL of a value without those of its parts that are columns of the query."""
        shown = sorted(
            (column.value.sql for column in self._columns if not column.value.is_literal), key=len, reverse=True
        )
        return reduce(lambda sql, part: sql.replace(part, ""), shown, value.sql)

    def key(self, value: Value, sql: str) -> str:
        shown = [column.value.sql for column in self._columns]
        if self.is_kept and sql in shown:
            return str(shown.index(sql) + 1)
        return f"coalesce({sql})" if value.is_literal or value.constant is not None else sql


def _columns(node: tree.Select, expressions: Expressions) -> tuple[list[Column], list[Column]]:
    """All columns, and those that have an alias."""
    columns: list[Column] = []
    aliases: list[Column] = []
    for item in node.items:
        if isinstance(item.value, tree.Star):
            columns += expressions.star(item.value)
            continue
        columns.append(expressions.column(item))
        if item.alias or not expressions.context.snowflake:
            aliases.append(columns[-1])
        if item.alias and expressions.context.snowflake:
            expressions = expressions.within(replace(expressions.scope, aliases=tuple(aliases)))
    if not columns:
        raise SqlError("This query has no columns left.", node.at)
    return columns, aliases


def _check_distinct_order(order: Sequence[tree.Ordering], numbered: _Numbering, expressions: Expressions) -> None:
    """DuckDB would sort by the value of whichever row it kept."""
    for key, _, _ in order:
        rest = numbered.unshown(numbered.value(key, expressions, by_name=True))
        if any(f"{quote_name(table.alias)}." in rest for table in expressions.scope.ranges):
            raise SqlError("With DISTINCT, ORDER BY can use only what is selected.", key.at)


def _group_key(node: tree.Node, numbered: _Numbering, expressions: Expressions) -> str:
    if isinstance(node, tree.Grouping):
        if node.kind == "ALL":
            return numbered.unaggregated(expressions.scope.aggregates) or "()"
        keys = ", ".join(_group_key(key, numbered, expressions) for key in node.keys)
        if node.kind and numbered.zoned_keys:
            raise unsupported(f"{node.kind} with a TIMESTAMP_TZ", "Cast it to TIMESTAMP_LTZ.", node.at)
        return f"{node.kind} ({keys})".strip()
    with placed(node.at):
        value = numbered.value(node, expressions, by_name=not expressions.context.snowflake)
        if value.type.kind is Kind.VARIANT and not expressions.context.snowflake:
            raise SqlError("BigQuery cannot group by JSON.")
    return numbered.grouped_by(value)
