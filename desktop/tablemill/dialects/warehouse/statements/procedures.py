"""A call of a procedure: its arguments, the variables that its body sees, and what it gives back."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from tablemill.dialects.syntax import commands, tree
from tablemill.dialects.syntax.types import Type
from tablemill.dialects.warehouse.queries.translator import bound_function, positional
from tablemill.dialects.warehouse.refusals import WarehouseError
from tablemill.dialects.warehouse.scope import query_of, selected, spelling_hint
from tablemill.dialects.warehouse.session import Result
from tablemill.dialects.warehouse.statements.variables import assign_each
from tablemill.dialects.warehouse.statements.warehouse import Warehouse, constant
from tablemill.dialects.warehouse.values import NULL_VALUE, Value
from tablemill.model.errors import SqlError

MAX_DEPTH = 50  # of calls inside each other, as in BigQuery


class ProcedureCall:
    def __init__(self, warehouse: Warehouse, node: tree.Call) -> None:
        """Works the arguments out."""
        self._warehouse, self._node, known = warehouse, node, warehouse.session.procedures
        if node.name not in known:
            hint = spelling_hint(node.name, list(known), warehouse.context)
            raise WarehouseError(f"There is no procedure {node.name} here.{hint}", node.at)
        if node != tree.Call(node.at, node.name, node.arguments, node.named):
            raise SqlError(f"{node.name} cannot be called in this way.", node.at)
        procedure, values = bound_function(node, warehouse.translator, known[node.name])
        assert isinstance(procedure, commands.CreateProcedure)
        self.procedure, self._receivers = procedure, dict[str, str]()  # the caller's variable for each OUT parameter
        self._arguments = {key: warehouse.evaluate(value) for key, value in values.items()}
        given = positional(node, [parameter.name.upper() for parameter in procedure.parameters])
        for parameter, argument in zip(procedure.parameters, given, strict=False):
            key = warehouse.dialect.column_key(parameter.name)
            if parameter.mode != "IN":
                self._receivers[key] = self._variable_in(argument, parameter)
            if parameter.mode == "OUT":
                self._arguments[key] = constant(None, values[key].type)

    @property
    def is_skipped(self) -> bool:
        return self.procedure.skips_nulls and any(value.constant is None for value in self._arguments.values())

    @contextmanager
    def own_variables(self) -> Iterator[None]:
        """Inside, there are only the parameters and the variables of the session."""
        warehouse, caller = self._warehouse, self._warehouse.session
        shared = {key: value for key, value in caller.variables.items() if warehouse.is_of_session(key)}
        warehouse.session = replace(caller, variables=shared | self._arguments, cursors={})
        try:
            yield
        finally:
            left = warehouse.session.variables
            variables = {key: value for key, value in caller.variables.items() if key not in shared}
            variables |= {key: value for key, value in left.items() if warehouse.is_of_session(key)}
            warehouse.session = replace(warehouse.session, variables=variables, cursors=caller.cursors)
        assign_each(warehouse, list(self._receivers.values()), [left[key] for key in self._receivers])

    def result(self, returned: Value | Result | None) -> Result | None:
        """What a RETURN gave, in the form that the procedure declares."""
        warehouse, name, declared = self._warehouse, self._node.name, self.procedure.returns
        if returned is not None and isinstance(returned, Result) != isinstance(declared, tuple):
            raise WarehouseError(f"{name} returns something other than it declares.")
        if isinstance(declared, Type) and not isinstance(returned, Result):
            value = warehouse.evaluate(warehouse.context.assigned(returned or NULL_VALUE, declared))
            if self.procedure.needs_result and value.constant is None and not warehouse.engine.binds_only:
                raise WarehouseError(f"{name} returns NULL, but is declared NOT NULL.")
            return one_row([(name, value)])
        if not isinstance(returned, Result):
            return None
        if not isinstance(declared, tuple) or not declared:
            return returned
        if len(declared) != len(returned.fields):
            raise WarehouseError(f"{name} returns {len(returned.fields)} columns, but declares {len(declared)}.")
        pairs = zip(declared, query_of(returned).values("returned"), strict=True)
        columns = [(each.name, warehouse.context.assigned(value, each.type or value.type)) for each, value in pairs]
        return warehouse.keep(selected(columns, f"{returned.relation} AS returned"))

    def _variable_in(self, argument: tree.Node, parameter: commands.ColumnDefinition) -> str:
        match argument:
            case tree.Name(parts=(name,)) | tree.Variable(name=name) if name[0] not in "$@":
                if name not in self._receivers.values():
                    return name
        raise SqlError(f"{parameter.name} gives a value back, so it needs a variable of its own.", argument.at)


def one_row(columns: list[tuple[str, Value]]) -> Result:
    """A result of constants, for which nothing has to run."""
    query = selected(columns, "(SELECT 1)")
    return Result(f"({query.sql})", query.fields, 1)
