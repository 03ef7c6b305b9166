"""ALTER TABLE."""

from tablemill.dialects.syntax import commands, tree
from tablemill.dialects.syntax.commands import Alteration, ColumnDefinition
from tablemill.dialects.syntax.types import Type
from tablemill.dialects.warehouse.casts.implicit import coerces
from tablemill.dialects.warehouse.queries.names import find_table, own_name
from tablemill.dialects.warehouse.queries.scope import fields_for, unknown_column
from tablemill.dialects.warehouse.refusals import Failure, placed, unsupported
from tablemill.dialects.warehouse.session import Field, StoredTable
from tablemill.dialects.warehouse.statements.definitions import defined
from tablemill.dialects.warehouse.statements.workbench import Workbench
from tablemill.dialects.warehouse.values import Value
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_name


def alter_table(bench: Workbench, node: commands.AlterTable) -> str | None:
    name = own_name(node.name, bench.expressions)
    if node.if_exists and name not in bench.session.tables:
        return None
    find_table(node.name, bench.expressions)
    for alteration in node.alterations:
        with placed(alteration.at):
            if isinstance(alteration.subject, tree.Name):
                name = _rename(bench, name, alteration.subject, swaps=alteration.verb == "SWAP")
            else:
                _, table = bench.writable(node.name)
                bench.put("tables", name, table._replace(fields=_altered(bench, table, alteration, alteration.subject)))
    return name


def _rename(bench: Workbench, name: str, other: tree.Name, swaps: bool) -> str:
    """Only the session's name changes; the rows stay where they are."""
    new_name, table = own_name(other, bench.expressions), bench.session.tables[name]
    if any(isinstance(each, StoredTable) and each.hidden for each in (table, bench.session.tables.get(new_name))):
        raise unsupported("Renaming a temporary table that hides another", "Give it a name of its own.")
    if not swaps and new_name in bench.session.tables:
        raise Failure(f"{new_name} exists already.", other.at)
    bench.put("tables", name, bench.writable(other)[1] if swaps else None)
    bench.put("tables", new_name, table)
    return new_name


def _altered(bench: Workbench, table: StoredTable, change: Alteration, column: ColumnDefinition) -> tuple[Field, ...]:
    by_key = {bench.dialect.column_key(field.name): field for field in table.fields}
    field, alter = by_key.get(bench.dialect.column_key(column.name)), f"ALTER TABLE {quote_name(*table.path)}"
    if change.optional and (field is None) != (change.verb == "ADD"):
        return table.fields
    if (field and change.verb == "ADD") or by_key.get(bench.dialect.column_key(change.new_name), field) is not field:
        raise Failure(f"The column {change.new_name or column.name} exists already.")
    if change.verb == "ADD":
        return (*table.fields, _added(bench, table, column))
    if field is None:
        raise unknown_column(column.name, [each.name for each in table.fields], bench.context)
    if change.verb == "DROP":
        bench.engine.execute(f"{alter} DROP COLUMN {quote_name(field.stored)}")
        return tuple(each for each in table.fields if each is not field)
    changed = {
        "RENAME": lambda: field._replace(name=change.new_name),
        "DEFAULT": lambda: defined(bench, field, column)._replace(required=field.required),
        "REQUIRED": lambda: field._replace(required=column.required),
        "TYPE": lambda: field._replace(type=_retyped(bench, field, column.type or field.type)),
    }[change.verb]()
    if change.verb in ("REQUIRED", "TYPE"):
        kept = bench.stored(Value(quote_name(field.stored), field.type), changed).sql
        bench.engine.execute(f"{alter} ALTER COLUMN {quote_name(field.stored)} TYPE {changed.type.sql} USING {kept}")
    return tuple(changed if each is field else each for each in table.fields)


def _added(bench: Workbench, table: StoredTable, column: ColumnDefinition) -> Field:
    if column.type is None:
        raise SqlError(f"The column {column.name} needs a type.")
    if not bench.dialect.is_snowflake and (column.required or column.default):
        raise SqlError("BigQuery adds a column only without NOT NULL and DEFAULT. Set its default afterwards.")
    field = defined(bench, fields_for([(column.name, column.type)], table.fields)[0], column)
    path, stored = quote_name(*table.path), quote_name(field.stored)
    if field.required and field.default == "NULL" and bench.engine.fetch(f"SELECT NULL FROM {path} LIMIT 1"):
        raise Failure(f"The column {column.name} cannot be NULL, so it needs a default.")
    bench.engine.execute(f"ALTER TABLE {path} ADD COLUMN {stored} {field.type.sql}")
    if field.default != "NULL":
        bench.engine.execute(f"UPDATE {path} SET {stored} = {field.default}")
    return field


def _retyped(bench: Workbench, field: Field, type: Type) -> Type:
    """Snowflake changes only a length or a precision. BigQuery also widens a number."""
    old = field.type
    if bench.dialect.is_snowflake:
        is_allowed = (old.kind is type.kind or (old.is_exact and type.is_exact)) and old.scale == type.scale
    else:
        is_allowed = old.kind is type.kind or (old.is_number and coerces(Value("", old), type, bench.context))
    if not is_allowed or (old.limit and type.limit and type.limit < old.limit):
        names = bench.dialect.type_name
        raise SqlError(
            f"A column cannot change from {names(old)} to {names(type)}. Create the table again with a CAST."
        )
    return type
