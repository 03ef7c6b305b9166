"""PIVOT and UNPIVOT, written as plain aggregates and unions so that the columns get the warehouse's names."""

import re
from collections.abc import Sequence
from dataclasses import replace

from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.types import TEXT, Kind
from tablemill.dialects.warehouse.casts.explicit import cast
from tablemill.dialects.warehouse.casts.implicit import unify
from tablemill.dialects.warehouse.functions.logic import compare
from tablemill.dialects.warehouse.queries.expressions import Expressions
from tablemill.dialects.warehouse.queries.scope import Column, Relation, fields_for, select_list, with_clause
from tablemill.dialects.warehouse.values import NULL_VALUE, Value, text_value
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_name, quote_text

_MAX_COLUMNS = 2000


def translate(node: tree.Pivot | tree.Unpivot, source: str, expressions: Expressions) -> Relation:
    return _pivot(node, source, expressions) if isinstance(node, tree.Pivot) else _unpivot(node, source, expressions)


def _pivot(node: tree.Pivot, source: str, expressions: Expressions) -> Relation:
    context, scope, key = expressions.context, expressions.scope, expressions.value(node.key)
    used = " ".join([key.sql, *(expressions.value(item.value).sql for item in node.aggregates)])
    groups = [column for column in scope.columns if column.value.sql not in used]
    columns = list(groups)
    for label, value in _headings(node, key, source, expressions):
        filtered = expressions.within(replace(scope, row_filter=compare("IS NOT DISTINCT FROM", key, value, context)))
        for aggregate, alias in node.aggregates:
            cell = filtered.value(
                tree.Call(node.at, "COALESCE", (aggregate, node.default)) if node.default else aggregate
            )
            parts = (label, alias) if context.snowflake else (alias, label.removeprefix("_") if alias else label)
            columns.append(Column("_".join(filter(None, parts)), cell))
    grouping = f" GROUP BY {', '.join(column.value.sql for column in groups)}" if groups else ""
    return _selected(columns, source + grouping)


def _headings(node: tree.Pivot, key: Value, source: str, expressions: Expressions) -> list[Column]:
    if isinstance(node.values, tuple):
        values = [(alias, expressions.value(value)) for value, alias in node.values]
    else:
        values = [(None, value) for value in _values_in_data(node, key, source, expressions)]
    return [Column(alias or _heading(value, expressions), value) for alias, value in values]


def _values_in_data(node: tree.Pivot, key: Value, source: str, expressions: Expressions) -> list[Value]:
    if isinstance(node.values, tree.Query):
        relation = expressions.query(node.values)
        key, source = relation.columns("listed")[0].value, f"({relation.sql}) AS listed"
    ctes = with_clause(list(expressions.scope.ctes.values()))
    order = expressions.ordering(node.order) or f"{key.sql} NULLS LAST"
    listing = (
        f"SELECT CAST({key.sql} AS VARCHAR) FROM {source} GROUP BY {key.sql} ORDER BY {order} LIMIT {_MAX_COLUMNS + 1}"
    )
    texts = [row[0] for row in expressions.context.fetch(ctes + listing)]
    if len(texts) > _MAX_COLUMNS:
        raise SqlError(f"A PIVOT can make at most {_MAX_COLUMNS:,} columns.")
    return [NULL_VALUE if t is None else Value(f"CAST({quote_text(t)} AS {key.type.sql})", key.type, t) for t in texts]


def _heading(value: Value, expressions: Expressions) -> str:
    context = expressions.context
    text = None if value.type.kind is Kind.NULL else value.constant or context.text_of(cast(value, TEXT, context))
    if text is None or value.type.kind is Kind.BOOLEAN:
        return (text or "NULL").upper()
    if context.snowflake:
        return text if value.type.is_number else quote_text(text)
    if value.type.is_exact or value.type.kind is Kind.DATE:
        return re.sub(r"^_-", "minus_", f"_{text}").replace(".", "_point_").replace("-", "_")
    if value.type.kind is not Kind.TEXT or not text:
        raise SqlError("This value of the PIVOT needs an alias.")
    return text


def _unpivot(node: tree.Unpivot, source: str, expressions: Expressions) -> Relation:
    context, scope = expressions.context, expressions.scope
    if not node.groups or any(len(names) != len(node.values) for names, _ in node.groups):
        raise SqlError(f"Each entry of this UNPIVOT must have {len(node.values)} columns.")
    rows = [[scope.need(name, scope.columns) for name in names] for names, _ in node.groups]
    kept = [column for column in scope.columns if not any(column.value in row for row in rows)]
    stored = {column.value: column.name for column in scope.columns}
    labels = [
        expressions.value(label) if label else text_value("_".join(stored[value] for value in row))
        for (_, label), row in zip(node.groups, rows, strict=True)
    ]
    if not all(_are_alike(column, context.snowflake) for column in zip(*rows, strict=True)):
        raise SqlError("The columns of an UNPIVOT must have the same type. Add a CAST.")
    cells = [unify(column, context) for column in (labels, *zip(*rows, strict=True))]
    alias = quote_name(scope.free_alias("entry"))
    label, *values = (
        Column(name, Value(f"[{', '.join(cell.sql for cell in column)}][{alias}.n]", column[0].type))
        for name, column in zip((node.label, *node.values), cells, strict=True)
    )
    present = "true" if node.keeps_nulls else " OR ".join(f"{value.sql} IS NOT NULL" for _, value in values)
    entries = f"{source} CROSS JOIN generate_series(1, {len(rows)}) AS {alias}(n) WHERE {present}"
    return _selected([*kept, label, *values] if context.snowflake else [*kept, *values, label], entries)


def _are_alike(values: Sequence[Value], snowflake: bool) -> bool:
    return len({value.type.kind for value in values}) == 1 or (snowflake and all(v.type.is_exact for v in values))


def _selected(columns: list[Column], source: str) -> Relation:
    if not columns:
        raise SqlError("This PIVOT has no columns.")
    fields = fields_for((name, value.type) for name, value in columns)
    return Relation(f"SELECT {select_list((value for _, value in columns), fields)} FROM {source}", fields)
