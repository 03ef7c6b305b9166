"""CREATE, DROP and ALTER. Views, functions, defaults and NOT NULL live in the session; DuckDB holds only rows."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from uuid import uuid4

from tablemill.dialects.syntax import commands, tree, types
from tablemill.dialects.syntax.commands import Alteration, ColumnDefinition
from tablemill.dialects.syntax.types import Kind, Type
from tablemill.dialects.warehouse.queries.sources import renamed, table_rows
from tablemill.dialects.warehouse.queries.translator import Translator, find_table, writable_name
from tablemill.dialects.warehouse.refusals import WarehouseError, placed, unsupported
from tablemill.dialects.warehouse.scope import fields_for, passed_through, select_list, spread, unknown_column
from tablemill.dialects.warehouse.session import StoredField, StoredTable
from tablemill.dialects.warehouse.statements.warehouse import Warehouse
from tablemill.dialects.warehouse.values import Value
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_name

_PARTS = {"FUNCTION": "functions", "PROCEDURE": "procedures", "SEQUENCE": "sequences"}  # of a session


def create_table(warehouse: Warehouse, node: commands.CreateTable) -> str | None:
    name = writable_name(node.name, warehouse.translator)
    existing, hidden = warehouse.replaced_table(name, node.is_temporary)
    if not _should_create(node, name, existing, StoredTable):
        return None
    model = table_rows(node.model, warehouse.translator) if node.model else None
    if node.query:
        relation = spread(warehouse.translator.query(node.query))
        fields = model.fields if model else _declared(warehouse, node.columns, relation.fields)
        _check_width(fields, relation.fields)
        given = relation.values("made")
        if not (model or node.columns):
            given, fields = passed_through(given, fields)
        values = (
            v if f.is_fine and not model else warehouse.stored_value(v, f) for v, f in zip(given, fields, strict=True)
        )
        rows = f"SELECT {select_list(values, fields)}\nFROM (\n{relation.sql}\n) AS made"
    elif model:
        fields, rows = model.fields, f"SELECT * FROM {model.sql}{'' if node.with_rows else ' LIMIT 0'}"
    else:
        fields = _declared(warehouse, node.columns, None)
        rows = f"SELECT {select_list((Value(f'CAST(NULL AS {f.type.sql})', f.type) for f in fields), fields)} LIMIT 0"
    path = existing.path if isinstance(existing, StoredTable) else (warehouse.free_name(name),)
    warehouse.engine.unlink(path)
    warehouse.engine.make(path, rows)
    warehouse.set_entry("tables", name, StoredTable(path, fields, node.is_temporary, hidden))
    return name


def create_view(warehouse: Warehouse, node: commands.CreateView) -> str | None:
    name = writable_name(node.name, warehouse.translator)
    if not _should_create(node, name, warehouse.session.tables.get(name), commands.CreateView):
        return None
    relation = renamed(warehouse.translator.query(node.query), node.columns)
    _check_names(warehouse, [field.name for field in relation.fields])
    warehouse.engine.fetch(f"SELECT NULL FROM ({relation.sql}) LIMIT 0")
    warehouse.set_entry("tables", name, node)
    return name


def create_function(warehouse: Warehouse, node: commands.CreateFunction) -> None:
    """Or a procedure."""
    name = _function_name(node.name, warehouse.translator)
    part = _PARTS["PROCEDURE" if isinstance(node, commands.CreateProcedure) else "FUNCTION"]
    overloads = getattr(warehouse.session, part).get(name, ())
    others = [each for each in overloads if warehouse.overloads_functions and _signature(each) != _signature(node)]
    if _should_create(node, name, node if len(others) < len(overloads) else None, commands.CreateFunction):
        warehouse.set_entry(part, name, (*others, node))


def create_sequence(warehouse: Warehouse, node: commands.CreateSequence) -> None:
    name = writable_name(node.name, warehouse.translator)
    if _should_create(node, name, warehouse.session.sequences.get(name), Value):
        warehouse.set_entry("sequences", name, _counter(warehouse, node.start, node.step))


def drop(warehouse: Warehouse, node: commands.Drop) -> None:
    named = _function_name if node.kind in ("FUNCTION", "PROCEDURE") else writable_name
    name, part = named(node.name, warehouse.translator), _PARTS.get(node.kind, "tables")
    found, left = getattr(warehouse.session, part).get(name), None
    if found and node.overload is not None and warehouse.overloads_functions:
        left = tuple(each for each in found if _signature(each) != list(map(_overload_kind, node.overload)))
        found = None if left == found else found
    if found is None:
        if node.if_exists:
            return
        missing_table = name if part == "tables" else None
        raise WarehouseError(f"There is no {node.kind.lower()} {name} here.", node.name.at, missing_table)
    if isinstance(found, StoredTable) != (node.kind == "TABLE"):
        raise WarehouseError(f"{name} is not a {node.kind.lower()}.", node.name.at)
    if isinstance(found, StoredTable):
        warehouse.engine.unlink(found.path, with_rows=False)
        warehouse.engine.execute(f"DROP TABLE {quote_name(*found.path)}")
    warehouse.set_entry(part, name, found.hidden if isinstance(found, StoredTable) else left or None)


def _with_constraints(warehouse: Warehouse, field: StoredField, column: ColumnDefinition) -> StoredField:
    """`field` with the default and NOT NULL of its definition."""
    default = warehouse.translator.value(column.default) if column.default else None
    if column.identity:
        default = _counter(warehouse, *column.identity)
    with placed(column.at):
        sql = warehouse.stored_value(default, field).sql if default else "NULL"
    return field._replace(required=column.required, default=sql)


def _should_create(node: commands.Create, name: str, existing: object, kind: type) -> bool:
    """False if what exists is to be kept. Raises if it is in the way."""
    if existing is not None and node.if_exists != "KEEP" and not isinstance(existing, kind):
        raise WarehouseError(f"{name} exists already as another kind of object. Drop it first.", node.name.at)
    if existing is not None and node.if_exists == "FAIL":
        raise WarehouseError(f"{name} exists already. Use CREATE OR REPLACE, or another name.", node.name.at)
    return existing is None or node.if_exists == "REPLACE"


def _declared(
    warehouse: Warehouse, columns: Sequence[ColumnDefinition], given: Sequence[StoredField] | None
) -> tuple[StoredField, ...]:
    """The fields of a new table, from its column list and from those that its query gives."""
    if given is None and not (columns and all(column.type for column in columns)):
        raise SqlError("A table needs columns with types, or AS and a query.")
    if given is not None and columns:
        _check_width(columns, given)
    found = [(field.name, _column_type(field.type, warehouse)) for field in given or ()]
    named = [(column.name, column.type or found[at][1]) for at, column in enumerate(columns)] or found
    _check_names(warehouse, [name for name, _ in named])
    fields = fields_for(named)
    return tuple(map(partial(_with_constraints, warehouse), fields, columns)) or fields


def _check_width(columns: Sequence[object], given: Sequence[StoredField]) -> None:
    if len(columns) != len(given):
        raise SqlError(f"The table has {len(columns)} columns, but the query gives {len(given)}.")


def _column_type(type: Type, warehouse: Warehouse) -> Type:
    """The type of a column made by a query. Numbers get room for whatever is put in later."""
    if type.members and type.kind is not Kind.FOREIGN:
        return Type(type.kind, members=tuple((name, _column_type(member, warehouse)) for name, member in type.members))
    return types.INT64 if type.kind is Kind.INTEGER else warehouse.column_type(type)


def _check_names(warehouse: Warehouse, names: Sequence[str]) -> None:
    if "" in names:
        raise SqlError(f"Column {names.index('') + 1} has no name. Give it one with AS.")
    key, times = Counter(map(warehouse.dialect.column_key, names)).most_common(1)[0]
    if times > 1:
        raise SqlError(f"Two columns are called {key}. Give each its own name.")


def _function_name(name: tree.Name, translator: Translator) -> str:
    return ".".join(translator.name_parts(name)).upper()


def _signature(function: commands.CreateFunction) -> list[Kind | None]:
    return [_overload_kind(parameter.type) if parameter.type else None for parameter in function.parameters]


def _overload_kind(type: Type) -> Kind:
    """A NUMBER is one type, whatever its digits."""
    return Kind.DECIMAL if type.is_exact else type.kind


def _counter(warehouse: Warehouse, start: int, step: int) -> Value:
    name = f"sequence_{uuid4().hex}"
    warehouse.engine.execute(f"CREATE SEQUENCE {name}")
    return Value(f"({start} + (nextval('{name}') - 1) * {step})", types.INT64)


def alter_table(warehouse: Warehouse, node: commands.AlterTable) -> str | None:
    name = writable_name(node.name, warehouse.translator)
    if node.if_exists and name not in warehouse.session.tables:
        return None
    find_table(node.name, warehouse.translator)
    for alteration in node.alterations:
        with placed(alteration.at):
            if isinstance(alteration.subject, tree.Name):
                name = _rename(warehouse, name, alteration.subject, swaps=alteration.verb == "SWAP")
            else:
                _, table = warehouse.writable(node.name)
                fields = _altered(warehouse, table, alteration, alteration.subject)
                warehouse.set_entry("tables", name, table._replace(fields=fields))
    return name


def _rename(warehouse: Warehouse, name: str, other: tree.Name, swaps: bool) -> str:
    """Only the session's name changes; the rows stay where they are."""
    new_name, table = writable_name(other, warehouse.translator), warehouse.session.tables[name]
    if any(isinstance(each, StoredTable) and each.hidden for each in (table, warehouse.session.tables.get(new_name))):
        raise unsupported("Renaming a temporary table that hides another", "Give it a name of its own.")
    if not swaps and new_name in warehouse.session.tables:
        raise WarehouseError(f"{new_name} exists already.", other.at)
    warehouse.set_entry("tables", name, warehouse.writable(other)[1] if swaps else None)
    warehouse.set_entry("tables", new_name, table)
    return new_name


def _altered(
    warehouse: Warehouse, table: StoredTable, change: Alteration, column: ColumnDefinition
) -> tuple[StoredField, ...]:
    key = warehouse.dialect.column_key
    by_key = {key(field.name): field for field in table.fields}
    field, alter = by_key.get(key(column.name)), f"ALTER TABLE {quote_name(*table.path)}"
    if change.optional and (field is None) != (change.verb == "ADD"):
        return table.fields
    if (field and change.verb == "ADD") or by_key.get(key(change.new_name), field) is not field:
        raise WarehouseError(f"The column {change.new_name or column.name} exists already.")
    if change.verb == "ADD":
        return (*table.fields, _added(warehouse, table, column))
    if field is None:
        raise unknown_column(column.name, [each.name for each in table.fields], warehouse.context)
    if change.verb == "DROP":
        warehouse.engine.execute(f"{alter} DROP COLUMN {quote_name(field.stored)}")
        return tuple(each for each in table.fields if each is not field)
    changed = {
        "RENAME": lambda: field._replace(name=change.new_name),
        "DEFAULT": lambda: _with_constraints(warehouse, field, column)._replace(required=field.required),
        "REQUIRED": lambda: field._replace(required=column.required),
        "TYPE": lambda: field._replace(type=_retyped(warehouse, field, column.type or field.type)),
    }[change.verb]()
    if change.verb in ("REQUIRED", "TYPE"):
        kept = warehouse.stored_value(field.value(stored := quote_name(field.stored)), changed).sql
        warehouse.engine.execute(f"{alter} ALTER COLUMN {stored} TYPE {changed.type.sql} USING {kept}")
    return tuple(changed if each is field else each for each in table.fields)


def _added(warehouse: Warehouse, table: StoredTable, column: ColumnDefinition) -> StoredField:
    if column.type is None:
        raise SqlError(f"The column {column.name} needs a type.")
    warehouse.check_added(column)
    field = _with_constraints(warehouse, fields_for([(column.name, column.type)], table.fields)[0], column)
    path, stored = quote_name(*table.path), quote_name(field.stored)
    if field.required and field.default == "NULL" and warehouse.engine.fetch(f"SELECT NULL FROM {path} LIMIT 1"):
        raise WarehouseError(f"The column {column.name} cannot be NULL, so it needs a default.")
    warehouse.engine.execute(f"ALTER TABLE {path} ADD COLUMN {stored} {field.type.sql}")
    if field.default != "NULL":
        warehouse.engine.execute(f"UPDATE {path} SET {stored} = {field.default}")
    return field


def _retyped(warehouse: Warehouse, field: StoredField, type: Type) -> Type:
    old = field.type
    if not warehouse.may_retype(old, type) or (old.limit and type.limit and type.limit < old.limit):
        before, after = map(warehouse.dialect.type_name, (old, type))
        raise SqlError(f"A column cannot change from {before} to {after}. Create the table again with a CAST.")
    return type
