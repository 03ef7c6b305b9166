"""Queries that stand for a value."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.types import BOOLEAN, Kind, list_of
from tablemill.dialects.warehouse.casts.explicit import field_of
from tablemill.dialects.warehouse.casts.implicit import comparable
from tablemill.dialects.warehouse.queries.scope import Relation
from tablemill.dialects.warehouse.values import Value
from tablemill.model.errors import SqlError

if TYPE_CHECKING:
    from tablemill.dialects.warehouse.queries.expressions import Expressions


def translate(node: tree.Subquery, expressions: Expressions) -> Value:
    relation = expressions.query(node.query)
    if node.form == "EXISTS":
        return Value(f"EXISTS ({relation.sql})", BOOLEAN)
    if node.operand:
        return _quantified(node, expressions.value(node.operand), relation, expressions)
    if len(relation.fields) != 1:
        raise SqlError("This subquery must give one column.")
    type = relation.fields[0].type
    if node.form == "ARRAY" and type.kind is Kind.LIST:
        raise SqlError("An array cannot hold arrays. Put each in a STRUCT.")
    return Value(f"ARRAY({relation.sql})", list_of(type)) if node.form == "ARRAY" else Value(f"({relation.sql})", type)


def _quantified(node: tree.Subquery, operand: Value, relation: Relation, expressions: Expressions) -> Value:
    alias = expressions.scope.free_alias("candidates")
    lefts, rights = _parts([operand]), _parts([column.value for column in relation.columns(alias)])
    if len(lefts) != len(rights):
        raise SqlError(f"This subquery must give {len(lefts)} column{'s' * (len(lefts) > 1)}.")
    is_ordered = node.form.split()[0] not in ("=", "<>")
    pairs = [comparable(pair, expressions.context, is_ordered) for pair in zip(lefts, rights, strict=True)]
    source = f'FROM ({relation.sql}) AS "{alias}"'
    if len(pairs) == 1:
        return Value(f"({pairs[0][0]} {node.form} (SELECT {pairs[0][1]} {source}))", BOOLEAN)
    if node.form != "= ANY":
        raise SqlError("Several columns can be compared with a subquery only by IN.")
    same = " AND ".join(f"{left} = {right}" for left, right in pairs)
    may_be_same = f"EXISTS (SELECT 1 {source} WHERE ({same}) IS NULL)"
    return Value(f"(EXISTS (SELECT 1 {source} WHERE {same}) OR ({may_be_same} AND NULL))", BOOLEAN)


def _parts(values: list[Value]) -> list[Value]:
    is_row = len(values) == 1 and values[0].type.kind is Kind.STRUCT
    return [field_of(values[0], at) for at in range(len(values[0].type.members))] if is_row else values
