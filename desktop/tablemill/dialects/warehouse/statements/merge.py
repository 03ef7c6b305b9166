"""MERGE.

DuckDB's own works out the values of every clause for every row, and so fails on rows that the clause is not for.
Here a query first joins the tables and prepares each row's values, and DuckDB's MERGE only stores them.
"""

from collections.abc import Iterable
from dataclasses import replace

from tablemill.dialects.syntax import commands, tree
from tablemill.dialects.warehouse.queries.expressions import Expressions
from tablemill.dialects.warehouse.queries.scope import Column, packed
from tablemill.dialects.warehouse.refusals import placed
from tablemill.dialects.warehouse.session import Field
from tablemill.dialects.warehouse.statements.targets import Target, change, named_fields, whole_row, written_values
from tablemill.dialects.warehouse.statements.workbench import Workbench
from tablemill.dialects.warehouse.values import Value
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_name

_MARKER = '"in the source"'


def merge(bench: Workbench, node: commands.Merge) -> str:
    target = Target(bench, node.target, node.source)
    on = target.condition(node.on)
    sides = {  # what tells that a joined row is on each, and what a clause sees there
        "MATCHED": (f"{target.row_id} IS NOT NULL AND {_MARKER}.present", target.both),
        "NOT MATCHED": (f"{target.row_id} IS NULL", target.source_only),
        "NOT MATCHED BY SOURCE": (f"{_MARKER}.present IS NULL", target.alone),
    }
    taken = ""  # the branches for the rows of earlier clauses
    columns, actions, verbs = [f"{target.row_id} AS row_id"], [], []
    for at, clause in enumerate(node.clauses):
        side, expressions = sides[clause.when]
        condition = expressions.condition(clause.condition) if clause.condition else "true"
        with placed(clause.at):
            values = _new_values(bench, target, clause, expressions)
        row = packed([Column(field.stored, value) for field, value in values.items()]).sql if values else "true"
        test = f"CASE WHEN {side} THEN {condition} END"
        columns.append(f"CASE {taken}WHEN {test} THEN {row} END AS clause_{at}")
        taken += f"WHEN {test} THEN NULL "
        actions.append(_action(clause.verb, values, f"prepared.clause_{at}"))
        if clause.when == "MATCHED":
            verbs.append(f"WHEN {condition} THEN '{clause.verb}'")
    if verbs and bench.context.setting("ERROR_ON_NONDETERMINISTIC_MERGE") == "TRUE":
        verb = f"CASE {' '.join(verbs)} END"  # Snowflake lets several rows delete the same one
        having = f"max({verb}) = 'UPDATE'" if bench.dialect.is_snowflake else "true"
        target.refuse_repeated_matches(f"{on} AND {verb} IS NOT NULL", having)
    if '"' not in on:  # it names no column, as in ON FALSE. Without an equality DuckDB would try every pair of rows.
        on = f"{_MARKER}.present = ({target.row_id} >= 0 AND {on})"
    join = "FULL" if any(clause.when == "NOT MATCHED BY SOURCE" for clause in node.clauses) else "LEFT"
    source = f"({target.source} CROSS JOIN (SELECT true AS present) AS {_MARKER})"
    prepared = f"(SELECT {', '.join(columns)}\nFROM {source} {join} JOIN {target.sql} ON {on}) AS prepared"
    head = f"MERGE INTO {quote_name(*target.table.path)} AS merged USING {prepared} ON merged.rowid = prepared.row_id"
    change(bench, "\n".join([head, *actions]))
    return target.name


def _new_values(
    bench: Workbench, target: Target, clause: commands.MergeClause, expressions: Expressions
) -> dict[Field, Value]:
    if clause.verb == "DELETE":
        return {}
    if clause.by_name:
        clause = _spelled_out(target, clause)
    if clause.verb == "UPDATE":
        return target.assignments(zip(clause.columns, clause.values or (), strict=True), expressions)
    fields = named_fields(bench, target.table, clause.columns)
    if clause.values is None:  # INSERT ROW
        return whole_row(bench, target.table, fields, [value for _, value in expressions.scope.columns])
    return whole_row(bench, target.table, fields, written_values(fields, clause.values, expressions))


def _spelled_out(target: Target, clause: commands.MergeClause) -> commands.MergeClause:
    source = target.source_only.scope
    if len(source.columns) != len(target.table.fields) or source.ranges[0].name is None:
        raise SqlError("ALL BY NAME needs a source with an alias, and with the same columns as the target.")
    names = [tree.Name(clause.at, (field.name,)) for field in target.table.fields]
    values = [tree.Name(clause.at, (source.ranges[0].name, *name.parts)) for name in names]
    return replace(clause, columns=tuple(names), values=tuple(values))


def _action(verb: str, fields: Iterable[Field], row: str) -> str:
    """The clause that stores `row`, a struct that is NULL for the rows of other clauses."""
    names = [quote_name(field.stored) for field in fields]
    if verb == "INSERT":
        return f"WHEN NOT MATCHED AND {row} IS NOT NULL THEN INSERT VALUES ({', '.join(f'{row}.{n}' for n in names)})"
    action = f"UPDATE SET {', '.join(f'{name} = {row}.{name}' for name in names)}" if verb == "UPDATE" else verb
    return f"WHEN MATCHED AND {row} IS NOT NULL THEN {action}"
