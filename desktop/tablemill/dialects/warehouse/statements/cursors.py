"""Cursors and RESULTSETs. A cursor's query runs when it is opened, and a RESULTSET's when it is assigned."""

from collections.abc import Generator, Iterable, Iterator, Sequence

from tablemill.dialects.syntax import commands, tree
from tablemill.dialects.warehouse.refusals import WarehouseError, unsupported
from tablemill.dialects.warehouse.scope import NamedValue, packed, query_of
from tablemill.dialects.warehouse.session import Cursor, Result, StoredField
from tablemill.dialects.warehouse.statements import variables
from tablemill.dialects.warehouse.statements.variables import assign_each, local_variables, only_row, rows_of
from tablemill.dialects.warehouse.statements.warehouse import Warehouse
from tablemill.dialects.warehouse.values import NULL_VALUE, Value
from tablemill.model.errors import SqlError


def declare(warehouse: Warehouse, node: commands.DeclareCursor) -> None:
    source = node.query.parts[0] if isinstance(node.query, tree.Name) else node.query
    warehouse.set_entry("cursors", node.name, Cursor(source))


def use(warehouse: Warehouse, node: commands.UseCursor) -> None:
    cursor = _named(warehouse, node.name)
    if node.verb == "OPEN":
        _open(warehouse, node.name, node.using)
    elif node.verb == "CLOSE" and cursor.source:  # also after a FOR loop, which has closed it already
        warehouse.set_entry("cursors", node.name, Cursor(cursor.source))
    elif cursor.unread is None:
        raise WarehouseError(f"The cursor {node.name} is not open.")
    else:  # variables and columns are paired as far as both go, and past the last row all are NULL
        row = next(cursor.unread, [NULL_VALUE] * len(node.into))
        assign_each(warehouse, node.into[: len(row)], row[: len(node.into)])


def capture(warehouse: Warehouse, node: commands.Capture, result: Result | None) -> None:
    """`result` is that of the node's statement."""
    if node.statement and result is None:
        raise unsupported("Keeping the result of this statement", "Run it on its own.", node.statement.at)
    if node.variable and result:
        variables.declare(warehouse, node.variable, only_row(warehouse, query_of(result))[0])
    elif node.declares or node.name in warehouse.session.cursors:
        warehouse.set_entry("cursors", node.name, Cursor(result=result))
    elif result:
        assign_each(warehouse, [node.name], only_row(warehouse, query_of(result))[:1])


def result_in(warehouse: Warehouse, name: str) -> Result:
    """All the rows of a RESULTSET or of an open cursor."""
    if (result := _named(warehouse, name).result) is None:
        raise WarehouseError(f"{name} has no rows yet. Assign a query to a RESULTSET, or open a cursor.")
    query_of(result)  # which refuses rows that are gone
    return result


def loop_rows(warehouse: Warehouse, over: tree.Node) -> Generator[Value, None, None]:
    """The rows for a FOR loop, each as a struct. The loop opens a cursor that is closed, and closes it at the end."""
    if isinstance(over, tree.Query):
        relation = warehouse.translator.query(over)
        yield from _packed(relation.fields, rows_of(warehouse, relation))
        return
    if not isinstance(over, tree.Name):
        raise SqlError("FOR needs a query, a cursor or a range.", over.at)
    name = ".".join(over.parts)
    cursor = _named(warehouse, name)
    if cursor.source is None:
        result = result_in(warehouse, name)
        yield from _packed(result.fields, rows_of(warehouse, query_of(result)))
        return
    unread = cursor.unread or _open(warehouse, name, ())
    try:
        yield from _packed(result_in(warehouse, name).fields, unread)
    finally:
        warehouse.set_entry("cursors", name, Cursor(cursor.source))


def _open(warehouse: Warehouse, name: str, using: Sequence[tree.Node]) -> Iterator[Sequence[Value]]:
    source = _named(warehouse, name).source
    if isinstance(source, tree.Query):
        marks = sorted(_marks_in(source), key=lambda mark: mark.at)
        if len(marks) != len(using):
            raise SqlError(f"The cursor {name} has {len(marks)} ? to fill, and USING gives {len(using)} values.")
        values = {mark.name: warehouse.constant_of(node) for mark, node in zip(marks, using, strict=True)}
        with local_variables(warehouse, values):
            result = warehouse.keep(warehouse.translator.query(source))
    elif source is None:
        raise SqlError(f"{name} is a RESULTSET. Declare a cursor for it.")
    else:
        result = result_in(warehouse, source)
    unread = rows_of(warehouse, query_of(result))
    warehouse.set_entry("cursors", name, Cursor(source, result, unread))
    return unread


def _marks_in(node: tree.Node) -> Iterator[tree.Variable]:
    return (each for each in tree.walk(node) if isinstance(each, tree.Variable) and each.name[0] == "?")


def _named(warehouse: Warehouse, name: str) -> Cursor:
    if name not in warehouse.session.cursors:
        raise SqlError(f"There is no cursor or RESULTSET {name}.")
    return warehouse.session.cursors[name]


def _packed(fields: Sequence[StoredField], rows: Iterable[Sequence[Value]]) -> Iterator[Value]:
    return (packed([NamedValue(field.name, value) for field, value in zip(fields, row, strict=True)]) for row in rows)
