"""CREATE and DROP. Views, functions, defaults and NOT NULL live in the session; DuckDB holds only rows."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from uuid import uuid4

from tablemill.dialects.syntax import commands, tree, types
from tablemill.dialects.syntax.types import Kind, Type
from tablemill.dialects.warehouse.queries.expressions import Expressions
from tablemill.dialects.warehouse.queries.names import own_name, parts_of
from tablemill.dialects.warehouse.queries.scope import Relation, fields_for, select_list
from tablemill.dialects.warehouse.queries.sources import renamed, table_rows
from tablemill.dialects.warehouse.refusals import Failure, placed, unsupported
from tablemill.dialects.warehouse.session import Field, StoredTable
from tablemill.dialects.warehouse.statements.workbench import Workbench
from tablemill.dialects.warehouse.values import Value
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_name


def create_table(bench: Workbench, node: commands.CreateTable) -> str | None:
    name = own_name(node.name, bench.expressions)
    existing, hidden = bench.session.tables.get(name), None
    if isinstance(existing, StoredTable) and bench.dialect.is_snowflake:
        if existing.is_temporary and not node.is_temporary:
            raise unsupported(f"A lasting table under the temporary {name}", "Drop that first, or write TEMPORARY.")
        if existing.is_temporary == node.is_temporary:
            hidden = existing.hidden
        else:
            existing, hidden = None, existing
    if not _makes(node, name, existing, StoredTable):
        return None
    model = table_rows(node.model, bench.expressions) if node.model else None
    if node.query:
        relation = _spread(bench.expressions.query(node.query))
        fields = model.fields if model else _declared(bench, node.columns, relation.fields)
        _check_width(fields, relation.fields)
        values = (bench.stored(*pair) for pair in zip(relation.values("made"), fields, strict=True))
        rows = f"SELECT {select_list(values, fields)}\nFROM (\n{relation.sql}\n) AS made"
    elif model:
        fields, rows = model.fields, f"SELECT * FROM {model.sql}{'' if node.with_rows else ' LIMIT 0'}"
    else:
        fields = _declared(bench, node.columns, None)
        rows = f"SELECT {select_list((Value(f'CAST(NULL AS {f.type.sql})', f.type) for f in fields), fields)} LIMIT 0"
    path = existing.path if isinstance(existing, StoredTable) else (bench.free_name(name),)
    bench.engine.unlink(path)
    bench.engine.make(path, rows)
    bench.put("tables", name, StoredTable(path, fields, node.is_temporary, hidden))
    return name


def create_view(bench: Workbench, node: commands.CreateView) -> str | None:
    name = own_name(node.name, bench.expressions)
    if not _makes(node, name, bench.session.tables.get(name), commands.CreateView):
        return None
    relation = renamed(bench.expressions.query(node.query), node.columns)
    _check_names(bench, [field.name for field in relation.fields])
    bench.engine.fetch(f"SELECT NULL FROM ({relation.sql}) LIMIT 0")
    bench.put("tables", name, node)
    return name


def create_function(bench: Workbench, node: commands.CreateFunction) -> None:
    name = _function_name(node.name, bench.expressions)
    overloads = bench.session.functions.get(name, ())
    others = [each for each in overloads if bench.dialect.is_snowflake and _signature(each) != _signature(node)]
    if _makes(node, name, node if len(others) < len(overloads) else None, commands.CreateFunction):
        bench.put("functions", name, (*others, node))


def create_sequence(bench: Workbench, node: commands.CreateSequence) -> None:
    name = own_name(node.name, bench.expressions)
    if _makes(node, name, bench.session.sequences.get(name), Value):
        bench.put("sequences", name, _counter(bench, node.start, node.step))


def drop(bench: Workbench, node: commands.Drop) -> None:
    name = (_function_name if node.kind == "FUNCTION" else own_name)(node.name, bench.expressions)
    part = {"FUNCTION": "functions", "SEQUENCE": "sequences"}.get(node.kind, "tables")
    if (found := getattr(bench.session, part).get(name)) is None:
        if node.if_exists:
            return
        raise Failure(f"There is no {node.kind.lower()} {name} here.", node.name.at, name if part == "tables" else None)
    if isinstance(found, StoredTable) != (node.kind == "TABLE"):
        raise Failure(f"{name} is not a {node.kind.lower()}.", node.name.at)
    if isinstance(found, StoredTable):
        bench.engine.unlink(found.path, with_rows=False)
        bench.engine.execute(f"DROP TABLE {quote_name(*found.path)}")
    bench.put(part, name, found.hidden if isinstance(found, StoredTable) else None)


def defined(bench: Workbench, field: Field, column: commands.ColumnDefinition) -> Field:
    """`field` with the default and NOT NULL of its definition."""
    default = bench.expressions.value(column.default) if column.default else None
    if column.identity:
        default = _counter(bench, *column.identity)
    with placed(column.at):
        return field._replace(required=column.required, default=bench.stored(default, field).sql if default else "NULL")


def _makes(node: commands.Create, name: str, existing: object, kind: type) -> bool:
    if existing is not None and node.if_exists != "KEEP" and not isinstance(existing, kind):
        raise Failure(f"{name} exists already as another kind of object. Drop it first.", node.name.at)
    if existing is not None and node.if_exists == "FAIL":
        raise Failure(f"{name} exists already. Use CREATE OR REPLACE, or another name.", node.name.at)
    return existing is None or node.if_exists == "REPLACE"


def _spread(relation: Relation) -> Relation:
    """The rows of SELECT AS STRUCT are stored field by field."""
    type = relation.fields[0].type
    if not (relation.is_value and type.kind is Kind.STRUCT):
        return relation
    fields = tuple(Field(name, type.field(at), member) for at, (name, member) in enumerate(type.members))
    return Relation(f"SELECT unnest({quote_name(relation.fields[0].stored)}) FROM ({relation.sql})", fields)


def _declared(
    bench: Workbench, columns: Sequence[commands.ColumnDefinition], given: Sequence[Field] | None
) -> tuple[Field, ...]:
    """The fields of a new table, from its column list and from those that its query gives."""
    if given is None and not (columns and all(column.type for column in columns)):
        raise SqlError("A table needs columns with types, or AS and a query.")
    if given is not None and columns:
        _check_width(columns, given)
    found = [(field.name, _lasting(field.type, bench)) for field in given or ()]
    named = [(column.name, column.type or found[at][1]) for at, column in enumerate(columns)] or found
    _check_names(bench, [name for name, _ in named])
    fields = fields_for(named)
    return tuple(defined(bench, *pair) for pair in zip(fields, columns, strict=True)) if columns else fields


def _check_width(columns: Sequence[object], given: Sequence[Field]) -> None:
    if len(columns) != len(given):
        raise SqlError(f"The table has {len(columns)} columns, but the query gives {len(given)}.")


def _lasting(type: Type, bench: Workbench) -> Type:
    """The type of a column made by a query. Numbers get room for whatever is put in later."""
    if type.members and type.kind is not Kind.FOREIGN:
        return Type(type.kind, members=tuple((name, _lasting(member, bench)) for name, member in type.members))
    if type.kind is Kind.NULL:
        return types.TEXT if bench.dialect.is_snowflake else types.INT64
    if type.kind is Kind.INTEGER:
        return types.INT64
    if type.kind is Kind.DECIMAL:
        return types.number(max(type.precision, 18), type.scale) if bench.dialect.is_snowflake and type.scale else type
    return type if bench.dialect.is_snowflake else replace(type, limit=None)


def _check_names(bench: Workbench, names: Sequence[str]) -> None:
    if "" in names:
        raise SqlError(f"Column {names.index('') + 1} has no name. Give it one with AS.")
    key, times = Counter(map(bench.dialect.column_key, names)).most_common(1)[0]
    if times > 1:
        raise SqlError(f"Two columns are called {key}. Give each its own name.")


def _function_name(name: tree.Name, expressions: Expressions) -> str:
    return ".".join(parts_of(name, expressions)).upper()


def _signature(function: commands.CreateFunction) -> list[Kind | None]:
    return [parameter.type.kind if parameter.type else None for parameter in function.parameters]


def _counter(bench: Workbench, start: int, step: int) -> Value:
    name = f"sequence_{uuid4().hex}"
    bench.engine.execute(f"CREATE SEQUENCE {name}")
    return Value(f"({start} + (nextval('{name}') - 1) * {step})", types.INT64)
