"""The names of tables and functions, also those that IDENTIFIER() computes."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.commands import CreateView
from tablemill.dialects.warehouse.queries.scope import hint
from tablemill.dialects.warehouse.refusals import Failure, placed, unsupported
from tablemill.dialects.warehouse.session import StoredTable
from tablemill.model.errors import SqlError

if TYPE_CHECKING:
    from tablemill.dialects.warehouse.queries.expressions import Expressions

_OWN_SCHEMAS = ((), ("_SESSION",))


def parts_of(name: tree.Name, expressions: Expressions) -> tuple[str, ...]:
    if name.computed is None:
        return name.parts
    with placed(name.at, always=True):
        reader = expressions.context.dialect.parser(
            expressions.value(name.computed).constant or "", expressions.context.dialect
        )
        parts: tuple[str, ...] | None = reader.attempt(reader.path)
        if not (parts and reader.done):
            raise SqlError("IDENTIFIER takes a string or a variable that holds a name.")
    return parts


def own_name(name: tree.Name, expressions: Expressions) -> str:
    """The name of something that a script makes or changes."""
    parts = parts_of(name, expressions)
    if parts[:-1] not in _OWN_SCHEMAS:
        advice = "Write to a table with a plain name, and map it as an output."
        raise SqlError(f"SQL cannot change Storage or other schemas. {advice}", name.at)
    return parts[-1]


def find_table(name: tree.Name, expressions: Expressions) -> StoredTable | CreateView:
    parts, context = parts_of(name, expressions), expressions.context
    is_own = parts[:-1] in _OWN_SCHEMAS
    if table := context.session.tables.get(parts[-1]) if is_own else context.session.storage.get(parts[-2:]):
        return table
    if parts[-1].endswith("*"):
        raise unsupported("A wildcard table", "Name each table.", name.at)
    if "INFORMATION_SCHEMA" in map(str.upper, parts):
        raise unsupported("INFORMATION_SCHEMA", "Name each table.", name.at)
    known = [*context.session.tables, *expressions.scope.ctes]
    advice = hint(parts[-1], known, context) if is_own else ""
    raise Failure(f"There is no table {'.'.join(parts)} here.{advice}", name.at, parts[-1])
