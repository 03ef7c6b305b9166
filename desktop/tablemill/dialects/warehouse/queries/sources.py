"""Translates a FROM clause: tables, subqueries and joins."""

from collections.abc import Sequence
from dataclasses import replace

from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.types import INT64, Kind
from tablemill.dialects.warehouse.casts.implicit import unify
from tablemill.dialects.warehouse.functions.logic import compare
from tablemill.dialects.warehouse.queries import pivots, table_functions
from tablemill.dialects.warehouse.queries.expressions import Expressions
from tablemill.dialects.warehouse.queries.names import find_table, parts_of
from tablemill.dialects.warehouse.queries.scope import Column, Range, Relation, Scope, fields_for, members_of
from tablemill.dialects.warehouse.refusals import placed
from tablemill.dialects.warehouse.session import StoredTable
from tablemill.dialects.warehouse.values import Value
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_name

_ROW_NUMBER = "row for SEQ"


def translate_source(node: tree.Node, expressions: Expressions) -> tuple[str, Scope]:
    """Its SQL, and the scope with its tables added."""
    with placed(node.at):
        if isinstance(node, tree.Join):
            return _join(node, expressions)
        assert isinstance(node, tree.Source)
        return _single(node, expressions)


def table_rows(name: tree.Name, expressions: Expressions) -> Relation:
    """Its SQL can stand after FROM."""
    parts, scope = parts_of(name, expressions), expressions.scope
    if len(parts) == 1 and (cte := scope.ctes.get(scope.context.dialect.column_key(parts[0]))):
        return cte.relation
    table = find_table(name, expressions)
    if isinstance(table, StoredTable):
        return Relation(quote_name(*table.path), table.fields)
    with placed(name.at, always=True):
        return _enclosed(renamed(expressions.within(scope.apart({})).query(table.query), table.columns))


def renamed(relation: Relation, names: Sequence[str]) -> Relation:
    if len(names) > len(relation.fields):
        raise SqlError(f"There are {len(names)} names for {len(relation.fields)} columns.")
    named = (field._replace(name=name) for field, name in zip(relation.fields, names, strict=False))
    return relation._replace(fields=(*named, *relation.fields[len(names) :]))


def _enclosed(relation: Relation) -> Relation:
    return relation._replace(sql=f"({relation.sql})")


def _single(node: tree.Source, expressions: Expressions) -> tuple[str, Scope]:
    scope, of = expressions.scope, node.of
    path = of.parts if isinstance(of, tree.Name) and not scope.context.snowflake else ()
    if len(path) > 1 and scope.range_named(path[0]):  # an array in an earlier table
        node = replace(node, of=tree.Call(of.at, "UNNEST", (of,)), alias=node.alias or path[-1])
    name = node.alias or (parts_of(of, expressions)[-1] if isinstance(of, tree.Name) else None)
    alias = scope.free_alias(name)
    relation = renamed(_rows(node, expressions), node.columns)
    if node.sample:
        relation = _sampled(relation, node.sample, expressions)
    if not scope.context.snowflake:  # a bare NULL takes any type only in the query that writes it
        fields = (field._replace(type=INT64) if field.type.kind is Kind.NULL else field for field in relation.fields)
        relation = relation._replace(fields=tuple(fields))
    sql, columns = f"{relation.sql} AS {quote_name(alias)}", relation.columns(alias)
    if isinstance(node.of, tree.Call) and node.of.name == "GENERATOR":
        counters = dict.fromkeys(["SEQ4()", "SEQ8()"], columns[0].value)
        return sql, replace(scope.with_range(Range(name, alias, [])), parameters=counters)
    if not relation.is_value:
        return sql, scope.with_range(Range(name, alias, columns))
    element, offset = columns[0].value, [Column(node.offset_alias, columns[1].value)] if node.offset_alias else []
    shown = members_of(element) or [Column(name or "", element)]
    return sql, scope.with_range(Range(name, alias, shown, element), [*shown, *offset])


def _sampled(relation: Relation, sample: tree.Sample, expressions: Expressions) -> Relation:
    size = expressions.value(sample.size)
    text = size.constant if size.type.is_number and size.constant else "-1"
    if not (text.isdigit() if sample.is_count else 0 <= float(text) <= 100):
        raise SqlError("A sample is a constant number of rows, or a percentage from 0 to 100.", sample.size.at)
    choice = f"ORDER BY random() LIMIT {text}" if sample.is_count else f"WHERE random() * 100 < {text}"
    return relation._replace(sql=f"(SELECT * FROM {relation.sql} {choice})")


def _rows(node: tree.Source, expressions: Expressions) -> Relation:
    scope = expressions.scope
    if node.offset_alias and not (isinstance(node.of, tree.Call) and node.of.name == "UNNEST"):
        raise SqlError("WITH OFFSET belongs after UNNEST.")
    alone = replace(scope, ranges=(), columns=())  # without the tables to its left
    match node.of:
        case tree.Name():
            return table_rows(node.of, expressions)
        case tree.Query():
            return _enclosed((expressions if scope.context.snowflake else expressions.within(alone)).query(node.of))
        case tree.Values():
            return _values(node.of, expressions)
        case tree.Call():
            return _enclosed(table_functions.translate(node.of, expressions))
        case tree.Pivot() | tree.Unpivot():
            source, inside = translate_source(node.of.source, expressions.within(alone))
            return _enclosed(pivots.translate(node.of, source, expressions.within(inside)))
    raise SqlError("This cannot stand where a table is needed.")


def _values(node: tree.Values, expressions: Expressions) -> Relation:
    if len({len(row) for row in node.rows}) > 1 or not node.rows[0]:
        raise SqlError("Every row of VALUES must have the same number of values.")
    written = zip(*([expressions.value(each) for each in row] for row in node.rows), strict=True)
    columns = [unify(column, expressions.context) for column in written]
    fields = fields_for((f"COLUMN{at + 1}", column[0].type) for at, column in enumerate(columns))
    rows = ", ".join(f"({', '.join(value.sql for value in row)})" for row in zip(*columns, strict=True))
    typed = (
        f.stored if f.type.kind is Kind.NULL else f"CAST({f.stored} AS {f.type.sql}) AS {f.stored}" for f in fields
    )
    return Relation(
        f"(SELECT {', '.join(typed)} FROM (VALUES {rows}) AS v({', '.join(f.stored for f in fields)}))", fields
    )


def _join(node: tree.Join, expressions: Expressions) -> tuple[str, Scope]:
    start = len(expressions.scope.columns)
    left, scope = translate_source(node.left, expressions)
    middle = len(scope.columns)
    right, scope = translate_source(node.right, expressions.within(scope))
    right = f"({right})" if isinstance(node.right, tree.Join) else right
    if isinstance(node.left, tree.Source) and _has_seq(node.right):
        left, scope = _with_row_numbers(left, scope)
    joined, lefts, rights = expressions.within(scope), scope.columns[start:middle], scope.columns[middle:]
    shared = [name for name, _ in lefts if scope.pick(name, rights)] if node.natural else node.using
    conditions = [joined.condition(each) for each in (node.on, node.nearest) if each]
    if shared:
        pairs = [(scope.need(name, lefts), scope.need(name, rights)) for name in shared]
        conditions += [compare("=", a, b, scope.context) for a, b in pairs]
        merged = [Column(name, _merged(node.kind, *pair, scope)) for name, pair in zip(shared, pairs, strict=True)]
        others = [c for c in (*lefts, *rights) if not any(scope.same(name, c.name) for name in shared)]
        scope = replace(scope, columns=(*scope.columns[:start], *merged, *others))
    is_lateral = isinstance(node.right, tree.Source) and scope.ranges[-1].element is not None
    if not conditions and node.kind != "CROSS" and not (scope.context.snowflake or is_lateral):
        raise SqlError("This JOIN needs ON or USING.")
    if not conditions and node.kind in ("CROSS", "INNER"):
        return f"{left}\nCROSS JOIN {right}", scope
    kind = {"ASOF": "ASOF LEFT", "CROSS": "INNER"}.get(node.kind, node.kind)
    return f"{left}\n{kind} JOIN {right} ON {' AND '.join(conditions) or 'true'}", scope


def _has_seq(node: tree.Node) -> bool:
    return isinstance(node, tree.Source) and isinstance(node.of, tree.Call) and node.of.name in table_functions.NUMBERED


def _with_row_numbers(left: str, scope: Scope) -> tuple[str, Scope]:
    """Makes the SEQ of the last table the row number of the one before. DuckDB numbers them only if it is read."""
    *earlier, table, pieces = scope.ranges
    seq, *others = pieces.columns
    numbered = Column(seq.name, Value(quote_name(table.alias, _ROW_NUMBER), seq.value.type))
    sql = f"(SELECT *, row_number() OVER () AS {quote_name(_ROW_NUMBER)} FROM {left}) AS {quote_name(table.alias)}"
    ranges = (*earlier, table, pieces._replace(columns=[numbered, *others]))
    return sql, replace(scope, ranges=ranges, columns=tuple(numbered if c == seq else c for c in scope.columns))


def _merged(kind: str, left: Value, right: Value, scope: Scope) -> Value:
    """The one column that USING makes of two."""
    if kind != "FULL":
        return right if kind == "RIGHT" else left
    left, right = unify([left, right], scope.context)
    return Value(f"coalesce({left.sql}, {right.sql})", left.type)
