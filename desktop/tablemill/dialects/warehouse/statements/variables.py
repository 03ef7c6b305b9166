"""Settings, and the variables of sessions and scripts. Each holds a constant, so that a session can be copied."""

from collections.abc import Sequence

from tablemill.dialects.abort import ABORT_VARIABLE
from tablemill.dialects.syntax import commands, tree
from tablemill.dialects.warehouse.casts import field_of
from tablemill.dialects.warehouse.refusals import WarehouseError, unsupported
from tablemill.dialects.warehouse.scope import NamedValue, TranslatedQuery
from tablemill.dialects.warehouse.statements.warehouse import Warehouse, constant
from tablemill.dialects.warehouse.values import NULL_VALUE, Value
from tablemill.model.errors import SqlError


def configure(warehouse: Warehouse, node: commands.Configure) -> None:
    for name, value in node.settings:
        if not warehouse.configure(name, value):
            raise unsupported(f"The setting {name}", "Leave it out, and write the SQL for the default.")


def declare(warehouse: Warehouse, node: commands.Declare) -> None:
    value = warehouse.translator.value(node.value) if node.value else NULL_VALUE
    held = warehouse.evaluate(warehouse.context.assigned(value, node.type or warehouse.variable_type(value.type)))
    for name in node.names:
        may_exist = warehouse.redeclares_variables or name.upper().startswith((ABORT_VARIABLE, "KBC_"))
        if (key := warehouse.dialect.column_key(name)) in warehouse.session.variables and not may_exist:
            raise SqlError(f"The variable {name} is declared already.")
        warehouse.set_entry("variables", key, held)


def assign(warehouse: Warehouse, node: commands.Assign) -> None:
    if node.value is None:
        for name in node.names:
            _existing(warehouse, name)
            warehouse.set_entry("variables", name, None)
    elif len(node.names) == 1:
        assign_each(warehouse, node.names, [warehouse.translator.value(node.value)])
    elif isinstance(node.value, tree.Subquery) and not (rows := warehouse.translator.query(node.value.query)).is_value:
        assign_each(warehouse, node.names, only_row(warehouse, rows))
    else:
        row = warehouse.constant_of(node.value)
        assign_each(warehouse, node.names, [field_of(row, at) for at in range(len(row.type.members))])


def assign_each(warehouse: Warehouse, names: Sequence[str], values: Sequence[Value]) -> None:
    """A variable with a $ takes the type of its value. Any other keeps its declared type."""
    if len(names) != len(values):
        raise SqlError(f"There are {len(values)} values for {len(names)} variables.")
    for name, value in zip(names, values, strict=True):
        typed = value if name[0] == "$" else warehouse.context.assigned(value, _existing(warehouse, name).type)
        warehouse.set_entry("variables", warehouse.dialect.column_key(name), warehouse.evaluate(typed))


def rows_of(warehouse: Warehouse, relation: TranslatedQuery, limit: str = "") -> list[list[NamedValue]]:
    texts = ", ".join(f"CAST({value.sql} AS VARCHAR)" for _, value in relation.columns("fetched"))
    return [
        [NamedValue(field.name, constant(text, field.type)) for field, text in zip(relation.fields, row, strict=True)]
        for row in warehouse.engine.fetch(f"SELECT {texts} FROM ({relation.sql}) AS fetched {limit}")
    ]


def only_row(warehouse: Warehouse, relation: TranslatedQuery) -> list[Value]:
    rows = rows_of(warehouse, relation, "LIMIT 2")
    if len(rows) > 1:
        raise WarehouseError("This query gives more than one row for the variables.")
    return [value for _, value in rows[0]] if rows else [constant(None, field.type) for field in relation.fields]


def _existing(warehouse: Warehouse, name: str) -> Value:
    if (variable := warehouse.session.variables.get(warehouse.dialect.column_key(name))) is None:
        raise SqlError(f"There is no variable {name}.{'' if name[0] == '$' else ' Declare it first.'}")
    return variable
