"""Settings, and the variables of sessions and scripts. Each holds a constant, so that a session can be copied."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from tablemill.dialects.syntax import commands, tree
from tablemill.dialects.syntax.types import INT64
from tablemill.dialects.warehouse.casts import field_of
from tablemill.dialects.warehouse.refusals import WarehouseError, unsupported
from tablemill.dialects.warehouse.scope import TranslatedQuery
from tablemill.dialects.warehouse.statements.warehouse import Warehouse, constant
from tablemill.dialects.warehouse.values import NULL_VALUE, Value
from tablemill.model.errors import SqlError


def configure(warehouse: Warehouse, node: commands.Configure) -> None:
    for name, value in node.settings:
        if not warehouse.configure(name, value):
            raise unsupported(f"The setting {name}", "Leave it out, and write the SQL for the default.")


def declare(warehouse: Warehouse, node: commands.Declare, value: Value = NULL_VALUE) -> None:
    """`value` is for a node that has none of its own."""
    value = warehouse.translator.value(node.value) if node.value else value
    held = warehouse.evaluate(warehouse.context.assigned(value, node.type or warehouse.variable_type(value.type)))
    for name in node.names:
        may_exist = warehouse.redeclares_variables or warehouse.is_of_session(name)
        if (key := warehouse.dialect.column_key(name)) in warehouse.session.variables and not may_exist:
            raise SqlError(f"The variable {name} is declared already.")
        warehouse.set_entry("variables", key, held)
        warehouse.set_entry("cursors", key, None)
        if node.error_code is not None:
            warehouse.set_entry("variables", error_code_of(key), constant(str(node.error_code), INT64))


def error_code_of(exception: str) -> str:
    """The key of the variable that holds the code of a declared exception."""
    return f"code of {exception}"


def assign(warehouse: Warehouse, node: commands.Assign) -> None:
    if node.value is None:
        for name in node.names:
            _existing(warehouse, name)
            warehouse.set_entry("variables", name, None)
    elif (cursor := warehouse.session.cursors.get(node.names[0])) and cursor.source is None:
        if not isinstance(node.value, tree.Subquery):
            raise SqlError("A RESULTSET takes a query or a statement in parentheses.")
        result = warehouse.keep(warehouse.translator.query(node.value.query))
        warehouse.set_entry("cursors", node.names[0], cursor._replace(result=result))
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


@contextmanager
def local_variables(warehouse: Warehouse, values: Mapping[str, Value | None]) -> Iterator[None]:
    """Afterwards these variables are as they were. Inside, they have the values that are given."""
    before = warehouse.session.variables
    for name, value in values.items():
        warehouse.set_entry("variables", name, value or before.get(name))
    try:
        yield
    finally:
        for name in values:
            warehouse.set_entry("variables", name, before.get(name))


def rows_of(warehouse: Warehouse, relation: TranslatedQuery, limit: str = "") -> Iterator[list[Value]]:
    """The query runs at once."""
    texts = ", ".join(f"CAST({value.sql} AS VARCHAR)" for _, value in relation.columns("fetched"))
    rows = warehouse.engine.fetch(f"SELECT {texts} FROM ({relation.sql}) AS fetched {limit}")
    return ([constant(text, field.type) for field, text in zip(relation.fields, row, strict=True)] for row in rows)


def only_row(warehouse: Warehouse, relation: TranslatedQuery) -> list[Value]:
    rows = list(rows_of(warehouse, relation, "LIMIT 2"))
    if len(rows) > 1:
        raise WarehouseError("This query gives more than one row for the variables.")
    return rows[0] if rows else [constant(None, field.type) for field in relation.fields]


def _existing(warehouse: Warehouse, name: str) -> Value:
    if (variable := warehouse.session.variables.get(warehouse.dialect.column_key(name))) is None:
        raise SqlError(f"There is no variable {name}.{'' if name[0] == '$' else ' Declare it first.'}")
    return variable
