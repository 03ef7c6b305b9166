"""INSERT, UPDATE, DELETE and TRUNCATE."""

from collections.abc import Sequence

from tablemill.dialects.syntax import commands, tree
from tablemill.dialects.warehouse.casts.implicit import unify
from tablemill.dialects.warehouse.queries.names import own_name
from tablemill.dialects.warehouse.queries.scope import Range
from tablemill.dialects.warehouse.refusals import placed
from tablemill.dialects.warehouse.session import Field, StoredTable
from tablemill.dialects.warehouse.statements.targets import Target, change, named_fields, whole_row, written_values
from tablemill.dialects.warehouse.statements.workbench import Workbench
from tablemill.dialects.warehouse.values import Value
from tablemill.model.quoting import quote_name


def insert(bench: Workbench, node: commands.Insert) -> str:
    name, table = bench.writable(node.table)
    fields, expressions = named_fields(bench, table, node.columns), bench.expressions
    if isinstance(node.rows, tree.Values):
        given = zip(*(written_values(fields, row, expressions) for row in node.rows.rows), strict=True)
        written = zip(*(_alike(bench, column) for column in given), strict=True)
        rows = "VALUES " + ", ".join(f"({_row(bench, table, fields, row)})" for row in written)
    else:
        assert isinstance(node.rows, tree.Query)
        relation = expressions.query(node.rows)
        with placed(node.rows.at):
            rows = f"SELECT {_row(bench, table, fields, relation.values('given'))} FROM ({relation.sql}) AS given"
    if node.overwrite:
        columns = ", ".join(quote_name(field.stored) for field in table.fields)
        bench.engine.make(table.path, f"SELECT * FROM ({rows}) AS fresh({columns})")
    else:
        change(bench, f"INSERT INTO {quote_name(*table.path)} {rows}")
    return name


def insert_several(bench: Workbench, node: commands.InsertSeveral) -> str:
    """The query runs once, before any table changes."""
    relation, kept = bench.expressions.query(node.query), (bench.free_name("rows to insert"),)
    columns = relation.columns("given")
    expressions = bench.expressions.within(bench.expressions.scope.with_range(Range(None, "given", columns)))
    emptying, inserting = [], []
    for target in node.targets:
        name, table = bench.writable(target.table)
        fields, path = named_fields(bench, table, target.columns), quote_name(*table.path)
        values = (
            [value for _, value in columns]
            if target.values is None
            else written_values(fields, target.values, expressions)
        )
        rows = f"FROM {quote_name(*kept)} AS given WHERE {expressions.condition(target.condition)}"
        emptying += [f"TRUNCATE {path}"] * node.overwrite
        inserting.append(f"INSERT INTO {path} SELECT {_row(bench, table, fields, values)} {rows}")
    making, dropping = f"CREATE TABLE {quote_name(*kept)} AS {relation.sql}", f"DROP TABLE {quote_name(*kept)}"
    bench.engine.execute(";\n".join([making, *emptying, *inserting, dropping]))
    return name


def truncate(bench: Workbench, node: commands.Truncate) -> str | None:
    if node.if_exists and own_name(node.name, bench.expressions) not in bench.session.tables:
        return None
    name, table = bench.writable(node.name)
    bench.engine.execute(f"TRUNCATE {quote_name(*table.path)}")
    return name


def delete(bench: Workbench, node: commands.Delete) -> str:
    target = Target(bench, node.target, node.source)
    using = f" USING {target.source}" if target.source else ""
    change(bench, f"DELETE FROM {target.sql}{using} WHERE {target.condition(node.where)}")
    return target.name


def update(bench: Workbench, node: commands.Update) -> str:
    target = Target(bench, node.target, node.source)
    values, where = target.assignments(node.assignments, target.both), target.condition(node.where)
    assignments = ", ".join(f"{quote_name(field.stored)} = {value.sql}" for field, value in values.items())
    is_strict = not bench.dialect.is_snowflake or bench.context.setting("ERROR_ON_NONDETERMINISTIC_UPDATE") == "TRUE"
    if target.source and is_strict:
        target.refuse_repeated_matches(where)
    source = f" FROM {target.source}" if target.source else ""
    change(bench, f"UPDATE {target.sql} SET {assignments}{source} WHERE {where}")
    return target.name


def _row(bench: Workbench, table: StoredTable, fields: Sequence[Field], values: Sequence[Value]) -> str:
    return ", ".join(value.sql for value in whole_row(bench, table, fields, values).values())


def _alike(bench: Workbench, column: Sequence[Value]) -> Sequence[Value]:
    """Snowflake converts the rows of VALUES to a number, if they start with one, before it looks at the column."""
    are_numbers = column[0].type.is_number and all(value.is_literal for value in column)
    return unify(column, bench.context) if are_numbers and bench.dialect.is_snowflake else column
