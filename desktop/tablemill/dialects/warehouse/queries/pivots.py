"""PIVOT and UNPIVOT, written as plain aggregates and unions so that the columns get the warehouse's names."""

from collections.abc import Sequence
from dataclasses import replace

from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.types import TEXT, Kind
from tablemill.dialects.warehouse.casts import cast, unify
from tablemill.dialects.warehouse.functions.logic import compare
from tablemill.dialects.warehouse.queries.translator import Translator
from tablemill.dialects.warehouse.scope import (
    NamedValue,
    TranslatedQuery,
    selected,
    with_clause,
)
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import NULL_VALUE, Value, text_value
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_name, quote_text

_MAX_COLUMNS = 2000


def translate_pivot(node: tree.Pivot | tree.Unpivot, source: str, translator: Translator) -> TranslatedQuery:
    return _pivot(node, source, translator) if isinstance(node, tree.Pivot) else _unpivot(node, source, translator)


def _pivot(node: tree.Pivot, source: str, translator: Translator) -> TranslatedQuery:
    context, scope, key = translator.context, translator.scope, translator.value(node.key)
    used = " ".join([key.sql, *(translator.value(item.value).sql for item in node.aggregates)])
    groups = [column for column in scope.columns if column.value.sql not in used]
    columns = list(groups)
    for label, value in _headings(node, key, source, translator):
        filtered = translator.within(replace(scope, row_filter=compare("IS NOT DISTINCT FROM", key, value, context)))
        for aggregate, alias in node.aggregates:
            cell = filtered.value(
                tree.Call(node.at, "COALESCE", (aggregate, node.default)) if node.default else aggregate
            )
            columns.append(NamedValue(translator.pivot_column_name(label, alias), cell))
    if not columns:
        raise SqlError("This PIVOT has no columns.")
    grouping = f" GROUP BY {', '.join(column.value.sql for column in groups)}" if groups else ""
    return selected(columns, source + grouping)


def _headings(node: tree.Pivot, key: Value, source: str, translator: Translator) -> list[NamedValue]:
    if isinstance(node.values, tuple):
        values = [(alias, translator.value(value)) for value, alias in node.values]
    else:
        values = [(None, value) for value in _values_in_data(node, key, source, translator)]
    return [NamedValue(alias or _heading(value, translator), value) for alias, value in values]


def _values_in_data(node: tree.Pivot, key: Value, source: str, translator: Translator) -> list[Value]:
    if isinstance(node.values, tree.Query):
        relation = translator.query(node.values)
        key, source = relation.columns("listed")[0].value, f"({relation.sql}) AS listed"
    ctes = with_clause(list(translator.scope.ctes.values()))
    order = translator.ordering(node.order) or f"{key.sql} NULLS LAST"
    listing = (
        f"SELECT CAST({key.sql} AS VARCHAR) FROM {source} GROUP BY {key.sql} ORDER BY {order} LIMIT {_MAX_COLUMNS + 1}"
    )
    texts = [row[0] for row in translator.context.fetch(ctes + listing)]
    if len(texts) > _MAX_COLUMNS:
        raise SqlError(f"A PIVOT can make at most {_MAX_COLUMNS:,} columns.")
    return [NULL_VALUE if t is None else Value(f"CAST({quote_text(t)} AS {key.type.sql})", key.type, t) for t in texts]


def _heading(value: Value, translator: Translator) -> str:
    context = translator.context
    text = None if value.type.kind is Kind.NULL else value.constant or context.text_of(cast(value, TEXT, context))
    if text is None or value.type.kind is Kind.BOOLEAN:
        return (text or "NULL").upper()
    return translator.pivot_heading(text, value.type)


def _unpivot(node: tree.Unpivot, source: str, translator: Translator) -> TranslatedQuery:
    context, scope = translator.context, translator.scope
    if not node.groups or any(len(names) != len(node.values) for names, _ in node.groups):
        raise SqlError(f"Each entry of this UNPIVOT must have {len(node.values)} columns.")
    rows = [[scope.require(name, scope.columns) for name in names] for names, _ in node.groups]
    kept = [column for column in scope.columns if not any(column.value in row for row in rows)]
    stored = {column.value: column.name for column in scope.columns}
    labels = [
        translator.value(label) if label else text_value("_".join(stored[value] for value in row))
        for (_, label), row in zip(node.groups, rows, strict=True)
    ]
    if not all(_are_alike(column, context) for column in zip(*rows, strict=True)):
        raise SqlError("The columns of an UNPIVOT must have the same type. Add a CAST.")
    cells = [unify(column, context) for column in (labels, *zip(*rows, strict=True))]
    alias = quote_name(scope.free_alias("entry"))
    label, *values = (
        NamedValue(name, Value(f"[{', '.join(cell.sql for cell in column)}][{alias}.n]", column[0].type))
        for name, column in zip((node.label, *node.values), cells, strict=True)
    )
    present = "true" if node.keeps_nulls else " OR ".join(f"{value.sql} IS NOT NULL" for _, value in values)
    entries = f"{source} CROSS JOIN generate_series(1, {len(rows)}) AS {alias}(n) WHERE {present}"
    return selected(kept + ([label, *values] if translator.unpivot_label_comes_first else [*values, label]), entries)


def _are_alike(values: Sequence[Value], context: Context) -> bool:
    are_numbers = context.numbers_have_precision and all(value.type.is_exact for value in values)
    return len({value.type.kind for value in values}) == 1 or are_numbers
