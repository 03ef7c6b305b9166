"""What every statement works with: the session so far, and the database that holds the rows."""

from dataclasses import replace
from typing import Any, Protocol

from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.commands import CreateView
from tablemill.dialects.syntax.types import Kind, Type
from tablemill.dialects.warehouse.casts.explicit import cast
from tablemill.dialects.warehouse.casts.implicit import coerce
from tablemill.dialects.warehouse.dialect import WarehouseDialect
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.queries.expressions import Expressions
from tablemill.dialects.warehouse.queries.names import find_table, own_name
from tablemill.dialects.warehouse.queries.query import top_level
from tablemill.dialects.warehouse.session import Context, Field, Session, StoredTable
from tablemill.dialects.warehouse.values import Value, fill, text_value
from tablemill.model.errors import SqlError
from tablemill.model.names import unused_name


class Engine(Protocol):
    """Runs DuckDB SQL. A failure is a `SqlError` without a place, and ends any transaction."""

    @property
    def binds_only(self) -> bool:
        """Statements are checked and tables are made, but there are no rows."""

    def execute(self, sql: str) -> int:
        """Returns the number of rows that changed."""

    def make(self, path: tuple[str, ...] | None, query: str) -> int:
        """Keeps the rows of a query in a table, or else as the result, and returns their number."""

    def unlink(self, path: tuple[str, ...], with_rows: bool = True) -> None:
        """Lets a table be changed that may still be an input."""

    def fetch(self, sql: str) -> list[tuple[str | None, ...]]: ...
    def begin(self) -> None: ...
    def end(self, commit: bool) -> None: ...
    @property
    def in_transaction(self) -> bool: ...
    def check(self, started: float) -> None:
        """Raises after Cancel, or when the time of a statement that began at `started` is up."""


class Workbench:
    def __init__(self, dialect: WarehouseDialect, session: Session, engine: Engine) -> None:
        self.dialect, self.session, self.engine = dialect, session, engine

    @property
    def context(self) -> Context:
        return Context(self.dialect.under(self.session.settings), self.session, self.engine.fetch)

    @property
    def expressions(self) -> Expressions:
        return top_level(self.context)

    def put(self, part: str, name: str, value: Any) -> None:
        """Sets one entry in a part of the session, such as its `tables`. None takes the entry out."""
        entries = {**getattr(self.session, part), name: value}
        self.session = replace(self.session, **{part: {key: each for key, each in entries.items() if each is not None}})

    def free_name(self, name: str) -> str:
        """A name in DuckDB that no table has in any letter case."""
        tables = [table for table in self.session.tables.values() if isinstance(table, StoredTable)]
        return unused_name(name, [each.path[-1] for table in tables for each in (table, table.hidden) if each], "_")

    def writable(self, name: tree.Name) -> tuple[str, StoredTable]:
        own = own_name(name, self.expressions)
        table = find_table(name, self.expressions)
        if isinstance(table, CreateView):
            raise SqlError(f"{own} is a view, and cannot be changed as a table.", name.at)
        self.engine.unlink(table.path)
        return own, table

    def settle(self, value: Value) -> Value:
        """The value as it is now, as a constant."""
        if value.constant is not None:
            return value._replace(is_literal=False)
        return constant(self.context.text_of(value), value.type)

    def stored(self, value: Value, field: Field) -> Value:
        """What a column holds when it is given `value`."""
        context = self.context
        if context.snowflake and value.type.kind is Kind.TEXT and field.type.is_json:
            raise SqlError(f"The column {field.name} takes no text. Use PARSE_JSON or TO_VARIANT in a SELECT.")
        is_flag = context.snowflake and value.type.kind is Kind.BOOLEAN and field.type.is_number
        sql = (cast if is_flag else coerce)(value, field.type, context).sql
        if field.type.kind is Kind.LIST and not context.snowflake:
            sql = fill("tm_storable($0, $1)", sql, text_value(field.name))
        if field.required:
            complaint = text_value(f"The column {field.name} cannot be NULL.")
            sql = fill("CASE WHEN $0 IS NULL THEN tm_fail($1) ELSE $0 END", sql, complaint)
        return Value(f"CAST({sql} AS {field.type.sql})", field.type)


def constant(text: str | None, type: Type) -> Value:
    if type.kind is Kind.NULL:
        return Value("NULL", type)
    return Value(f"CAST({'NULL' if text is None else text_value(text).sql} AS {type.sql})", type, text)


# BigQuery stores a NULL array as an empty one, and cannot store a NULL element.
macro(
    "tm_storable(items, name)",
    """CASE WHEN list_count(items) < len(items) THEN tm_fail('The array ' || name || ' cannot hold a NULL element.')
       ELSE coalesce(items, []) END""",
)
