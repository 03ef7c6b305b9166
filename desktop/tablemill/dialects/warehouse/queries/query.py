"""Translates a whole query: its CTEs, set operations, order and limit."""

from collections.abc import Sequence
from dataclasses import replace

from tablemill.dialects.syntax import tree, types
from tablemill.dialects.syntax.types import Kind, Type
from tablemill.dialects.warehouse.casts.implicit import coerce, common_type
from tablemill.dialects.warehouse.queries import instants
from tablemill.dialects.warehouse.queries.expressions import Expressions
from tablemill.dialects.warehouse.queries.scope import Cte, Range, Relation, Scope, fields_for, select_list, with_clause
from tablemill.dialects.warehouse.queries.select import order_and_limit, translate_select
from tablemill.dialects.warehouse.queries.sources import renamed
from tablemill.dialects.warehouse.refusals import placed, unsupported
from tablemill.dialects.warehouse.session import Context, Field, StoredTable
from tablemill.dialects.warehouse.values import NULL_VALUE, checked_size
from tablemill.model.errors import SqlError
from tablemill.model.names import unused_name
from tablemill.model.quoting import quote_name

_WIDENINGS = 4  # rounds in which a recursive CTE's types may settle


def top_level(context: Context) -> Expressions:
    return Expressions(Scope(context), translate_query)


def translate_query(node: tree.Query, scope: Scope) -> Relation:
    if len({scope.context.dialect.column_key(cte.name) for cte in node.ctes}) < len(node.ctes):
        raise SqlError("Two CTEs have the same name.", node.at)
    for cte in node.ctes:
        with placed(cte.at):
            scope = _with_cte(cte, node.recursive, scope)
    with placed(node.at):
        if isinstance(node.body, tree.Select):
            relation = translate_select(node.body, node, Expressions(scope.inner(), translate_query))
        else:
            relation = _arranged(_operand(node.body, scope), node, scope)
    opening = with_clause([scope.ctes[scope.context.dialect.column_key(cte.name)] for cte in node.ctes])
    return relation._replace(sql=checked_size(opening + relation.sql))


def _operand(node: tree.Node, scope: Scope) -> Relation:
    if isinstance(node, tree.SetOperation):
        with placed(node.at):
            relations = [_operand(operand, scope) for operand in node.operands]
            return _combined(
                node.operator, _aligned(relations, node.by_name, scope) if node.by_name else relations, scope
            )
    return translate_query(node if isinstance(node, tree.Query) else tree.Query(node.at, node), scope)


def _arranged(relation: Relation, node: tree.Query, scope: Scope) -> Relation:
    alias = scope.free_alias("combined")
    columns = relation.columns(alias)
    expressions = Expressions(scope.inner().with_range(Range(None, alias, columns)), translate_query)
    clauses = order_and_limit(node, columns, expressions)
    return relation._replace(sql=f"SELECT * FROM ({relation.sql}) AS {quote_name(alias)} {clauses}".strip())


def _combined(operator: str, relations: Sequence[Relation], scope: Scope, fields: Sequence[Field] = ()) -> Relation:
    fields = fields or _common_fields(relations, scope)
    if operator != "UNION ALL" and not scope.context.snowflake and any(f.type.kind is Kind.VARIANT for f in fields):
        raise SqlError(f"{operator} DISTINCT cannot compare JSON.")
    if operator != "UNION ALL" and any(field.type.kind is Kind.ZONED for field in fields):
        if operator != "UNION":
            raise unsupported(f"{operator} with a TIMESTAMP_TZ", "Cast it to TIMESTAMP_LTZ.")
        rows = _combined("UNION ALL", relations, scope, fields)
        return rows._replace(sql=f"SELECT {instants.distinct(rows.values('every'))} * FROM ({rows.sql}) AS every")
    operands = [f"({_conformed(relation, fields, scope)})" for relation in relations]
    while operator == "UNION ALL" and len(operands) > 100:  # in groups, or DuckDB finds it too deep
        operands = [f"({' UNION ALL '.join(operands[at : at + 100])})" for at in range(0, len(operands), 100)]
    return Relation(f" {operator} ".join(operands), tuple(fields), is_value=relations[0].is_value)


def _common_fields(relations: Sequence[Relation], scope: Scope) -> list[Field]:
    if len({len(relation.fields) for relation in relations}) > 1:
        raise SqlError("The queries of a set operation must give the same number of columns.")
    columns = zip(*(relation.values("t") for relation in relations), strict=True)
    pairs = zip(relations[0].fields, columns, strict=True)
    return [field._replace(type=common_type(values, scope.context)) for field, values in pairs]


def _conformed(relation: Relation, fields: Sequence[Field], scope: Scope) -> str:
    if [field.type.sql for field in relation.fields] == [field.type.sql for field in fields] and not any(
        field.type.kind is Kind.NULL for field in relation.fields
    ):
        return relation.sql
    alias = scope.free_alias("part")
    values = [
        coerce(value, field.type, scope.context) for value, field in zip(relation.values(alias), fields, strict=True)
    ]
    return f"SELECT {select_list(values, fields)} FROM ({relation.sql}) AS {quote_name(alias)}"


def _aligned(relations: Sequence[Relation], kept: str, scope: Scope) -> list[Relation]:
    """BY NAME. A column that is kept is NULL where a query lacks it."""
    key, alias = scope.context.dialect.column_key, scope.free_alias("part")
    names = {key(field.name): field.name for relation in reversed(relations) for field in relation.fields}
    order = list(dict.fromkeys(key(field.name) for relation in relations for field in relation.fields))
    deciding = {"LEFT": relations[:1], "INNER": relations}.get(kept, ())
    order = [name for name in order if all(scope.pick(names[name], each.columns(alias)) for each in deciding)]
    aligned = []
    for relation in relations:
        if "" in names or not order or (kept == "STRICT" and len(relation.fields) != len(order)):
            raise SqlError("BY NAME needs the same named columns in every query.")
        values = [scope.pick(names[name], relation.columns(alias)) or NULL_VALUE for name in order]
        fields = fields_for((names[name], value.type) for name, value in zip(order, values, strict=True))
        aligned.append(
            Relation(f"SELECT {select_list(values, fields)} FROM ({relation.sql}) AS {quote_name(alias)}", fields)
        )
    return aligned


def _with_cte(node: tree.Cte, recursive: bool, scope: Scope) -> Scope:
    context, body = scope.context, node.query.body
    tables = [table.path[-1] for table in context.session.tables.values() if isinstance(table, StoredTable)]
    name = quote_name(unused_name(node.name, [*tables, *(cte.relation.sql[1:-1] for cte in scope.ctes.values())], "_"))

    def defined(relation: Relation, recurs: bool = False) -> Scope:
        relation = renamed(relation, node.columns)
        columns = ", ".join(quote_name(field.stored) for field in relation.fields)
        cte = Cte(relation._replace(sql=name, literals=()), f"{name}({columns}) AS (\n{relation.sql}\n)", recurs)
        return replace(scope, ctes={**scope.ctes, context.dialect.column_key(node.name): cte})

    is_free = node.name not in context.session.tables and context.dialect.column_key(node.name) not in scope.ctes
    may_recur = recursive or (context.snowflake and is_free)  # Snowflake does not need the word RECURSIVE
    if not (may_recur and isinstance(body, tree.SetOperation) and _mentions(body.operands[-1], node.name, scope)):
        return defined(translate_query(node.query, scope))
    if body.operator != "UNION ALL" or node.query != tree.Query(node.query.at, body):
        raise SqlError("A recursive CTE is a first query, UNION ALL, and a query that reads the CTE.")
    anchor = _combined("UNION ALL", [_operand(operand, scope) for operand in body.operands[:-1]], scope)
    fields = [field._replace(type=_roomy(field.type, context)) for field in anchor.fields]
    for _ in range(_WIDENINGS):
        step = _operand(body.operands[-1], defined(anchor._replace(fields=tuple(fields))))
        wider = [
            f._replace(type=_roomy(f.type, context)) for f in _common_fields([Relation("", tuple(fields)), step], scope)
        ]
        if wider == fields:
            break
        fields = wider
    return defined(_combined("UNION ALL", [anchor, step], scope, fields), recurs=True)


def _roomy(type: Type, context: Context) -> Type:
    return types.number(types.MAX_PRECISION, type.scale) if context.snowflake and type.is_exact else type


def _mentions(node: object, table: str, scope: Scope) -> bool:
    if isinstance(node, tree.Source) and isinstance(node.of, tree.Name):
        return len(node.of.parts) == 1 and scope.same(table, node.of.parts[0])
    children = vars(node).values() if isinstance(node, tree.Node) else node if isinstance(node, tuple) else ()
    return any(_mentions(child, table, scope) for child in children)
