"""Expands * and what may follow it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.types import Kind
from tablemill.dialects.warehouse.queries.scope import Column, members_of, unknown_column
from tablemill.dialects.warehouse.refusals import placed
from tablemill.model.errors import SqlError

if TYPE_CHECKING:
    from tablemill.dialects.warehouse.queries.expressions import Expressions


def expand(star: tree.Star, expressions: Expressions) -> list[Column]:
    context, key = expressions.context, expressions.context.dialect.column_key
    with placed(star.at):
        columns = _all_columns(star, expressions)
        names = [column.name for column in columns]
        for name in (*star.excluded, *(item.alias or "" for item in star.replaced), *(old for old, _ in star.renamed)):
            if key(name) not in map(key, names):
                raise unknown_column(name, names, context)
    excluded = set(map(key, star.excluded))
    replaced = {key(item.alias or ""): expressions.value(item.value) for item in star.replaced}
    renamed = {key(old): new for old, new in star.renamed}
    pattern = re.escape("%" if star.pattern is None else star.pattern).replace("%", ".*").replace("_", ".")
    return [
        Column(renamed.get(key(name), name), replaced.get(key(name), value))
        for name, value in columns
        if key(name) not in excluded and re.fullmatch(pattern, name, re.IGNORECASE | re.DOTALL)
    ]


def _all_columns(star: tree.Star, expressions: Expressions) -> list[Column]:
    if star.of is None:
        if not expressions.scope.ranges:
            raise SqlError("* needs a FROM clause.")
        return list(expressions.scope.columns)
    parts = star.of.parts if isinstance(star.of, tree.Name) else ()
    may_be_table = parts and (len(parts) == 1 or expressions.context.snowflake)
    if may_be_table and (table := expressions.scope.range_named(parts[-1])):
        return list(table.columns)
    value = expressions.value(star.of)
    if value.type.kind is not Kind.STRUCT:
        raise SqlError(".* needs a table or a struct before it.")
    return members_of(value)
