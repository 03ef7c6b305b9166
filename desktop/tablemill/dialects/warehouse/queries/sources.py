"""Translates a FROM clause: tables, subqueries, table functions and joins."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.types import Kind
from tablemill.dialects.warehouse.casts import cast, unify
from tablemill.dialects.warehouse.functions.logic import compare
from tablemill.dialects.warehouse.functions.rules import Call
from tablemill.dialects.warehouse.information_schema import is_catalog_view, listed_tables
from tablemill.dialects.warehouse.queries.pivots import translate_pivot
from tablemill.dialects.warehouse.queries.translator import (
    Translator,
    bound_function,
    find_table,
    positional,
    unknown_function,
)
from tablemill.dialects.warehouse.refusals import placed
from tablemill.dialects.warehouse.scope import (
    FromTable,
    NamedValue,
    NameScope,
    TranslatedQuery,
    fields_for,
    members_of,
    selected,
)
from tablemill.dialects.warehouse.session import StoredTable
from tablemill.dialects.warehouse.value_rows import rows_of_values
from tablemill.dialects.warehouse.values import Value
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_name


def translate_source(node: tree.Node, translator: Translator) -> tuple[str, NameScope]:
    """The SQL of a FROM clause or of a part of one, and the scope with its tables added."""
    with placed(node.at):
        if isinstance(node, tree.Join):
            return _join(node, translator)
        assert isinstance(node, tree.Source)
        return _single(node, translator)


def table_rows(name: tree.Name, translator: Translator) -> TranslatedQuery:
    """The rows of a CTE, a table or a view, as SQL that can stand after FROM."""
    parts, scope = translator.name_parts(name), translator.scope
    if len(parts) == 1 and (cte := scope.ctes.get(scope.context.dialect.column_key(parts[0]))):
        return cte.relation
    if is_catalog_view(parts):
        apart = translator.within(scope.isolated({}))
        tables = listed_tables(scope.context.session, lambda view: table_rows(view, apart))
        with placed(name.at):
            return _enclosed(translator.catalog_view(parts, list(tables)))
    table = find_table(name, translator)
    if isinstance(table, StoredTable):
        return TranslatedQuery(quote_name(*table.path), table.fields)
    with placed(name.at, always=True):
        return _enclosed(renamed(translator.within(scope.isolated({})).query(table.query), table.columns))


def renamed(relation: TranslatedQuery, names: Sequence[str]) -> TranslatedQuery:
    if len(names) > len(relation.fields):
        raise SqlError(f"There are {len(names)} names for {len(relation.fields)} columns.")
    named = (field._replace(name=name) for field, name in zip(relation.fields, names, strict=False))
    return relation._replace(fields=(*named, *relation.fields[len(names) :]))


def _enclosed(relation: TranslatedQuery) -> TranslatedQuery:
    return relation._replace(sql=f"({relation.sql})")


def _single(node: tree.Source, translator: Translator) -> tuple[str, NameScope]:
    node = translator.before_source(node)
    scope, of = translator.scope, node.of
    name = node.alias or (translator.name_parts(of)[-1] if isinstance(of, tree.Name) else None)
    alias = scope.free_alias(name)
    relation = renamed(_rows(node, translator), node.columns)
    if node.sample:
        relation = _sampled(relation, node.sample, translator)
    sql, columns = f"{relation.sql} AS {quote_name(alias)}", translator.as_table(relation).columns(alias)
    scope = _with_passed_on(relation, alias, scope)
    if not relation.is_value:
        translator = translator.within(scope)
        return sql, translator.with_table(node, FromTable(name, alias, columns))
    element, offset = columns[0].value, [NamedValue(node.offset_alias, columns[1].value)] if node.offset_alias else []
    shown = members_of(element) or [NamedValue(name or "", element)]
    return sql, scope.with_table(FromTable(name, alias, shown, element), [*shown, *offset])


def _with_passed_on(relation: TranslatedQuery, alias: str, scope: NameScope) -> NameScope:
    def qualified(value: Value) -> Value:
        return Value(quote_name(alias, value.sql), value.type)

    for table in relation.kept:
        scope = scope.with_table(table.mapped(alias, qualified), ())
    return replace(scope, order=tuple(key._replace(value=qualified(key.value)) for key in relation.order))


def _sampled(relation: TranslatedQuery, sample: tree.Sample, translator: Translator) -> TranslatedQuery:
    size = translator.value(sample.size)
    text = size.constant if size.type.is_number and size.constant else "-1"
    if not (text.isdigit() if sample.is_count else 0 <= float(text) <= 100):
        raise SqlError("A sample is a constant number of rows, or a percentage from 0 to 100.", sample.size.at)
    choice = f"ORDER BY random() LIMIT {text}" if sample.is_count else f"WHERE random() * 100 < {text}"
    return relation._replace(sql=f"(SELECT * FROM {relation.sql} {choice})")


def _rows(node: tree.Source, translator: Translator) -> TranslatedQuery:
    scope = translator.scope
    alone = translator.within(replace(scope, tables=(), columns=()))  # without the tables to its left
    match node.of:
        case tree.Name():
            return table_rows(node.of, translator)
        case tree.Query():
            return _enclosed((translator if scope.context.dialect.has_lateral_subqueries else alone).query(node.of))
        case tree.Values():
            return _values(node.of, translator)
        case tree.Call():
            return _enclosed(_table_function(node.of, translator))
        case tree.Pivot() | tree.Unpivot():
            source, inside = translate_source(node.of.source, alone)
            return _enclosed(translate_pivot(node.of, source, translator.within(inside)))
    raise SqlError("This cannot stand where a table is needed.")


def _values(node: tree.Values, translator: Translator) -> TranslatedQuery:
    if len({len(row) for row in node.rows}) > 1 or not node.rows[0]:
        raise SqlError("Every row of VALUES must have the same number of values.")
    written = zip(*([translator.value(each) for each in row] for row in node.rows), strict=True)
    columns = [unify(column, translator.context) for column in written]
    fields = fields_for((f"COLUMN{at + 1}", column[0].type) for at, column in enumerate(columns))
    rows = rows_of_values([[value.sql for value in column] for column in columns])
    typed = (
        f.stored if f.type.kind is Kind.NULL else f"CAST({f.stored} AS {f.type.sql}) AS {f.stored}" for f in fields
    )
    return TranslatedQuery(
        f"(SELECT {', '.join(typed)} FROM ({rows}) AS v({', '.join(f.stored for f in fields)}))", fields
    )


def _join(node: tree.Join, translator: Translator) -> tuple[str, NameScope]:
    start = len(translator.scope.columns)
    left, scope = translate_source(node.left, translator)
    middle = len(scope.columns)
    right, scope = translate_source(node.right, translator.within(scope))
    right = f"({right})" if isinstance(node.right, tree.Join) else right
    left, scope = translator.within(scope).before_join(node, left)
    joined, lefts, rights = translator.within(scope), scope.columns[start:middle], scope.columns[middle:]
    shared = [name for name, _ in lefts if scope.find(name, rights)] if node.natural else node.using
    conditions = [joined.condition(each) for each in (node.on, node.nearest) if each]
    if shared:
        pairs = [(scope.require(name, lefts), scope.require(name, rights)) for name in shared]
        conditions += [compare("=", a, b, scope.context) for a, b in pairs]
        merged = [NamedValue(name, _merged(node.kind, *pair, scope)) for name, pair in zip(shared, pairs, strict=True)]
        others = [c for c in (*lefts, *rights) if not any(scope.same(name, c.name) for name in shared)]
        scope = replace(scope, columns=(*scope.columns[:start], *merged, *others))
    is_lateral = isinstance(node.right, tree.Source) and scope.tables[-1].element is not None
    if not conditions and node.kind != "CROSS" and translator.joins_need_conditions and not is_lateral:
        raise SqlError("This JOIN needs ON or USING.")
    if not conditions and node.kind in ("CROSS", "INNER"):
        return f"{left}\nCROSS JOIN {right}", scope
    kind = {"ASOF": "ASOF LEFT", "CROSS": "INNER"}.get(node.kind, node.kind)
    return f"{left}\n{kind} JOIN {right} ON {' AND '.join(conditions) or 'true'}", scope


def _merged(kind: str, left: Value, right: Value, scope: NameScope) -> Value:
    """The one column that USING makes of two."""
    if kind != "FULL":
        return right if kind == "RIGHT" else left
    left, right = unify([left, right], scope.context)
    return Value(f"coalesce({left.sql}, {right.sql})", left.type)


def _table_function(node: tree.Call, translator: Translator) -> TranslatedQuery:
    with placed(node.at):
        if node.name in translator.context.session.functions:
            return _own_table_function(node, translator)
        if node.name not in translator.functions.table_functions:
            raise unknown_function(node.name, translator)
        rows, parameters = translator.functions.table_functions[node.name]
        call = Call(structs.replace(node, arguments=positional(node, parameters)), translator)
        if (parameters and not call.has(0)) or len(call) > len(parameters):
            wanted = f"{', '.join(parameters)}, and needs the first" if parameters else "no arguments in Tablemill"
            raise SqlError(f"{node.name} takes {wanted}.")
        aggregates = len(translator.scope.aggregates)
        relation = rows(call)
        if len(translator.scope.aggregates) > aggregates:
            raise SqlError(f"An aggregate cannot stand inside {node.name}. Work it out in a subquery first.")
        return relation


def _own_table_function(node: tree.Call, translator: Translator) -> TranslatedQuery:
    function, parameters = bound_function(node, translator)
    if not isinstance(function.body, tree.Query) or not isinstance(function.returns, tuple):
        raise SqlError(f"{node.name} does not give a table.")
    with placed(node.at, always=True):
        relation = translator.within(translator.scope.isolated(parameters)).query(function.body)
    if not function.returns:
        return relation
    if len(function.returns) != len(relation.fields):
        raise SqlError(f"{node.name} gives other columns than it declares.")
    alias = translator.scope.free_alias("result")
    pairs = zip(function.returns, relation.values(alias), strict=True)
    columns = [(column.name, cast(value, column.type or value.type, translator.context)) for column, value in pairs]
    return selected(columns, f"({relation.sql}) AS {quote_name(alias)}")
