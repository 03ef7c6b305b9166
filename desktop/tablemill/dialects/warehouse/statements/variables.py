"""Session and script variables. Each holds a constant, so that a session can be copied."""

import time
from collections.abc import Sequence

from tablemill.dialects.abort import ABORT_VARIABLE
from tablemill.dialects.syntax import commands, tree, types
from tablemill.dialects.syntax.types import Kind, Type
from tablemill.dialects.warehouse.casts.explicit import cast, field_of
from tablemill.dialects.warehouse.casts.implicit import coerce
from tablemill.dialects.warehouse.dialect import WarehouseDialect
from tablemill.dialects.warehouse.queries.scope import Column, Relation
from tablemill.dialects.warehouse.refusals import Failure
from tablemill.dialects.warehouse.statements.workbench import Workbench, constant
from tablemill.dialects.warehouse.values import NULL_VALUE, Value, text_value
from tablemill.model.errors import SqlError


def preset(dialect: WarehouseDialect) -> dict[str, Value]:
    """Those of Keboola's variables that mean something here. A run's id is the microsecond in which it began."""
    texts = {"KBC_RUNID": str(time.time_ns() // 1000), "KBC_COMPONENTID": dialect.language.component_id}
    sign = "$" * dialect.is_snowflake
    return {
        dialect.column_key(sign + name): text_value(text)._replace(is_literal=False) for name, text in texts.items()
    }


def declare(bench: Workbench, node: commands.Declare) -> None:
    value = bench.expressions.value(node.value) if node.value else NULL_VALUE
    settled = _converted(bench, value, node.type or _inferred(bench, value.type))
    for name in node.names:
        is_preset = name.upper().startswith((ABORT_VARIABLE, "KBC_"))
        if bench.dialect.column_key(name) in bench.session.variables and not (is_preset or bench.dialect.is_snowflake):
            raise SqlError(f"The variable {name} is declared already.")
        bench.put("variables", bench.dialect.column_key(name), settled)


def assign(bench: Workbench, node: commands.Assign) -> None:
    if node.value is None:
        for name in node.names:
            _existing(bench, name)
            bench.put("variables", name, None)
    elif len(node.names) == 1:
        assign_each(bench, node.names, [bench.expressions.value(node.value)])
    elif isinstance(node.value, tree.Subquery) and not (relation := bench.expressions.query(node.value.query)).is_value:
        assign_each(bench, node.names, only_row(bench, relation))
    else:
        row = bench.settle(bench.expressions.value(node.value))
        assign_each(bench, node.names, [field_of(row, at) for at in range(len(row.type.members))])


def assign_each(bench: Workbench, names: Sequence[str], values: Sequence[Value]) -> None:
    """A session variable of Snowflake takes the type of its value. Any other keeps its declared type."""
    if len(names) != len(values):
        raise SqlError(f"There are {len(values)} values for {len(names)} variables.")
    for name, value in zip(names, values, strict=True):
        settled = bench.settle(value) if name[0] == "$" else _converted(bench, value, _existing(bench, name).type)
        bench.put("variables", bench.dialect.column_key(name), settled)


def rows_of(bench: Workbench, relation: Relation, limit: str = "") -> list[list[Column]]:
    texts = ", ".join(f"CAST({value.sql} AS VARCHAR)" for _, value in relation.columns("fetched"))
    return [
        [Column(field.name, constant(text, field.type)) for field, text in zip(relation.fields, row, strict=True)]
        for row in bench.engine.fetch(f"SELECT {texts} FROM ({relation.sql}) AS fetched {limit}")
    ]


def only_row(bench: Workbench, relation: Relation) -> list[Value]:
    rows = rows_of(bench, relation, "LIMIT 2")
    if len(rows) > 1:
        raise Failure("This query gives more than one row for the variables.")
    return [value for _, value in rows[0]] if rows else [constant(None, field.type) for field in relation.fields]


def _existing(bench: Workbench, name: str) -> Value:
    if (variable := bench.session.variables.get(bench.dialect.column_key(name))) is None:
        raise SqlError(f"There is no variable {name}.{'' if name[0] == '$' else ' Declare it first.'}")
    return variable


def _converted(bench: Workbench, value: Value, type: Type) -> Value:
    return bench.settle((cast if bench.dialect.is_snowflake else coerce)(value, type, bench.context))


def _inferred(bench: Workbench, type: Type) -> Type:
    if type.kind is Kind.NULL:
        return types.TEXT if bench.dialect.is_snowflake else types.INT64
    if bench.dialect.is_snowflake and type.is_exact:
        return types.FLOAT if type.scale else types.number(types.MAX_PRECISION)
    return type
