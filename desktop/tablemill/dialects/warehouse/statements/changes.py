"""INSERT, UPDATE, DELETE, TRUNCATE and MERGE."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from msgspec import structs

from tablemill.dialects.syntax import commands, tree
from tablemill.dialects.syntax.types import INT64
from tablemill.dialects.warehouse.casts import coerce
from tablemill.dialects.warehouse.queries.sources import translate_source
from tablemill.dialects.warehouse.queries.translator import Translator, writable_name
from tablemill.dialects.warehouse.refusals import WarehouseError, placed
from tablemill.dialects.warehouse.scope import NamedValue, members_of, packed, unknown_column
from tablemill.dialects.warehouse.session import StoredField, StoredTable
from tablemill.dialects.warehouse.statements.warehouse import Warehouse
from tablemill.dialects.warehouse.value_rows import rows_of_values
from tablemill.dialects.warehouse.values import Value
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_name

_MARKER = '"in the source"'


class _Target:
    """The table that a statement changes, and the rows that it is joined to."""

    def __init__(self, warehouse: Warehouse, target: tree.Source, source: tree.Node | None) -> None:
        assert isinstance(target.of, tree.Name)
        self._bench = warehouse
        self.name, self.table = warehouse.writable(target.of)
        self.sql, own = translate_source(target, warehouse.translator)
        self._range, self.row_id = str(own.tables[0].name), quote_name(own.tables[0].alias, "rowid")
        apart = replace(own, tables=(), columns=())
        self.source, other = translate_source(source, warehouse.translator.within(apart)) if source else ("", apart)
        both = replace(other, tables=own.tables + other.tables, columns=own.columns + other.columns)
        self.alone, self.source_only, self.both = map(warehouse.translator.within, (own, other, both))

    def condition(self, node: tree.Node | None) -> str:
        return self.both.condition(node) if node else "true"

    def assignments(
        self, pairs: Iterable[tuple[tree.Name, tree.Node]], translator: Translator
    ) -> dict[StoredField, Value]:
        values: dict[StoredField, Value] = {}
        for name, node in pairs:
            is_qualified = len(name.parts) > 1 and self.alone.scope.table_named(name.parts[0])
            column, *inside = name.parts[1:] if is_qualified else name.parts
            (field,) = named_fields(self._bench, self.table, [tree.Name(name.at, (column,))])
            with placed(name.at):
                if field in values and not inside:
                    raise SqlError(f"The column {field.name} is set twice.")
                old = values.get(field) or self.alone.value(tree.Name(name.at, (self._range, column)))
                new = self._with_field(old, inside, *written_values([field], [node], translator))
                values[field] = self._bench.stored_value(new, field)
        return values

    def _with_field(self, whole: Value, path: Sequence[str], new: Value) -> Value:
        """`whole` with `new` in the place that `path` names inside it."""
        if not path:
            return new
        members = members_of(whole)
        old = self.alone.scope.require(path[0], members)
        changed = coerce(self._with_field(old, path[1:], new), old.type, self._bench.context)
        rebuilt = packed([NamedValue(name, changed if value == old else value) for name, value in members])
        absent = "tm_fail('A field of a NULL struct cannot be set.')"
        return Value(f"CASE WHEN {whole.sql} IS NULL THEN {absent} ELSE {rebuilt.sql} END", whole.type)

    def refuse_repeated_matches(self, condition: str, having: str = "true") -> None:
        matches = f"FROM {self.sql}, {self.source} WHERE {condition} GROUP BY {self.row_id}"
        if self._bench.engine.fetch(f"SELECT NULL {matches} HAVING count(*) > 1 AND {having} LIMIT 1"):
            raise WarehouseError(
                f"A row of {self.name} matches several source rows. Remove the duplicates from the source."
            )


def insert(warehouse: Warehouse, node: commands.Insert) -> str:
    name, table = warehouse.writable(node.table)
    fields, translator = named_fields(warehouse, table, node.columns), warehouse.translator
    if isinstance(node.rows, tree.Values):
        given = zip(*(written_values(fields, row, translator) for row in node.rows.rows), strict=True)
        written = dict(zip(fields, map(warehouse.inserted_values, given), strict=True))
        columns = (written.get(f) or [Value(f.default, f.type)] * len(node.rows.rows) for f in table.fields)
        rows = rows_of_values([warehouse.stored_values(*each) for each in zip(columns, table.fields, strict=True)])
    else:
        assert isinstance(node.rows, tree.Query)
        relation = translator.query(node.rows)
        with placed(node.rows.at):
            row = row_sql(warehouse, table, fields, relation.values("given"))
        rows = f"SELECT {row} FROM ({relation.sql}) AS given"
    if node.overwrite:
        names = ", ".join(quote_name(field.stored) for field in table.fields)
        _note_count(warehouse, warehouse.engine.make(table.path, f"SELECT * FROM ({rows}) AS fresh({names})"))
    else:
        _change_rows(warehouse, f"INSERT INTO {quote_name(*table.path)} {rows}")
    return name


def truncate(warehouse: Warehouse, node: commands.Truncate) -> str | None:
    if node.if_exists and writable_name(node.name, warehouse.translator) not in warehouse.session.tables:
        return None
    name, table = warehouse.writable(node.name)
    warehouse.engine.execute(f"TRUNCATE {quote_name(*table.path)}")
    return name


def delete(warehouse: Warehouse, node: commands.Delete) -> str:
    target = _Target(warehouse, node.target, node.source)
    using = f" USING {target.source}" if target.source else ""
    _change_rows(warehouse, f"DELETE FROM {target.sql}{using} WHERE {target.condition(node.where)}")
    return target.name


def update(warehouse: Warehouse, node: commands.Update) -> str:
    target = _Target(warehouse, node.target, node.source)
    values, where = target.assignments(node.assignments, target.both), target.condition(node.where)
    assignments = ", ".join(f"{quote_name(field.stored)} = {value.sql}" for field, value in values.items())
    if target.source and warehouse.refuses_ambiguous_update():
        target.refuse_repeated_matches(where)
    source = f" FROM {target.source}" if target.source else ""
    _change_rows(warehouse, f"UPDATE {target.sql} SET {assignments}{source} WHERE {where}")
    return target.name


def merge(warehouse: Warehouse, node: commands.Merge) -> str:
    """A query joins the tables and prepares each row's values, and DuckDB's MERGE only stores them.

    By itself that would work out the values of every clause for every row, and fail on rows that a clause is not for.
    """
    target = _Target(warehouse, node.target, node.source)
    on = target.condition(node.on)
    sides = {  # what tells that a joined row is on each, and what a clause sees there
        "MATCHED": (f"{target.row_id} IS NOT NULL AND {_MARKER}.present", target.both),
        "NOT MATCHED": (f"{target.row_id} IS NULL", target.source_only),
        "NOT MATCHED BY SOURCE": (f"{_MARKER}.present IS NULL", target.alone),
    }
    taken = ""  # the branches for the rows of earlier clauses
    columns, actions, verbs = [f"{target.row_id} AS row_id"], [], []
    for at, clause in enumerate(node.clauses):
        side, translator = sides[clause.when]
        condition = translator.condition(clause.condition) if clause.condition else "true"
        with placed(clause.at):
            values = _new_values(warehouse, target, clause, translator)
        row = packed([NamedValue(field.stored, value) for field, value in values.items()]).sql if values else "true"
        test = f"CASE WHEN {side} THEN {condition} END"
        columns.append(f"CASE {taken}WHEN {test} THEN {row} END AS clause_{at}")
        taken += f"WHEN {test} THEN NULL "
        actions.append(_action(clause.verb, values, f"prepared.clause_{at}"))
        if clause.when == "MATCHED":
            verbs.append(f"WHEN {condition} THEN '{clause.verb}'")
    verb = f"CASE {' '.join(verbs)} END"
    if verbs and (having := warehouse.ambiguous_merge(verb)):
        target.refuse_repeated_matches(f"{on} AND {verb} IS NOT NULL", having)
    if '"' not in on:  # it names no column, as in ON FALSE. Without an equality DuckDB would try every pair of rows.
        on = f"{_MARKER}.present = ({target.row_id} >= 0 AND {on})"
    join = "FULL" if any(clause.when == "NOT MATCHED BY SOURCE" for clause in node.clauses) else "LEFT"
    source = f"({target.source} CROSS JOIN (SELECT true AS present) AS {_MARKER})"
    prepared = f"(SELECT {', '.join(columns)}\nFROM {source} {join} JOIN {target.sql} ON {on}) AS prepared"
    head = f"MERGE INTO {quote_name(*target.table.path)} AS merged USING {prepared} ON merged.rowid = prepared.row_id"
    _change_rows(warehouse, "\n".join([head, *actions]))
    return target.name


def _new_values(
    warehouse: Warehouse, target: _Target, clause: commands.MergeClause, translator: Translator
) -> dict[StoredField, Value]:
    if clause.verb == "DELETE":
        return {}
    if clause.by_name:
        clause = _spelled_out(target, clause)
    if clause.verb == "UPDATE":
        return target.assignments(zip(clause.columns, clause.values or (), strict=True), translator)
    fields = named_fields(warehouse, target.table, clause.columns)
    if clause.values is None:  # INSERT ROW
        return _whole_row(warehouse, target.table, fields, [value for _, value in translator.scope.columns])
    return _whole_row(warehouse, target.table, fields, written_values(fields, clause.values, translator))


def _spelled_out(target: _Target, clause: commands.MergeClause) -> commands.MergeClause:
    source = target.source_only.scope
    if len(source.columns) != len(target.table.fields) or source.tables[0].name is None:
        raise SqlError("ALL BY NAME needs a source with an alias, and with the same columns as the target.")
    names = [tree.Name(clause.at, (field.name,)) for field in target.table.fields]
    values = [tree.Name(clause.at, (source.tables[0].name, *name.parts)) for name in names]
    return structs.replace(clause, columns=tuple(names), values=tuple(values))


def _action(verb: str, fields: Iterable[StoredField], row: str) -> str:
    """The clause that stores `row`, a struct that is NULL for the rows of other clauses."""
    names = [quote_name(field.stored) for field in fields]
    if verb == "INSERT":
        return f"WHEN NOT MATCHED AND {row} IS NOT NULL THEN INSERT VALUES ({', '.join(f'{row}.{n}' for n in names)})"
    action = f"UPDATE SET {', '.join(f'{name} = {row}.{name}' for name in names)}" if verb == "UPDATE" else verb
    return f"WHEN MATCHED AND {row} IS NOT NULL THEN {action}"


def _change_rows(warehouse: Warehouse, sql: str) -> None:
    """Runs DuckDB SQL that changes rows, and keeps their number for the script."""
    _note_count(warehouse, warehouse.engine.execute(sql))


def _note_count(warehouse: Warehouse, count: int) -> None:
    warehouse.set_entry("variables", warehouse.row_count_variable, Value(str(count), INT64, str(count)))


def named_fields(warehouse: Warehouse, table: StoredTable, names: Sequence[tree.Name]) -> Sequence[StoredField]:
    by_key, fields = {warehouse.dialect.column_key(field.name): field for field in table.fields}, []
    for name in names:
        with placed(name.at):
            if (field := by_key.get(warehouse.dialect.column_key(name.parts[-1]))) is None:
                raise unknown_column(name.parts[-1], [each.name for each in table.fields], warehouse.context)
            if field in fields:
                raise SqlError(f"The column {field.name} is named twice.")
        fields.append(field)
    return fields or table.fields


def written_values(fields: Sequence[StoredField], nodes: Sequence[tree.Node], translator: Translator) -> list[Value]:
    _check_count(fields, nodes)
    return [
        Value(field.default, field.type) if isinstance(node, tree.Default) else translator.value(node)
        for field, node in zip(fields, nodes, strict=True)
    ]


def _whole_row(
    warehouse: Warehouse, table: StoredTable, fields: Sequence[StoredField], values: Sequence[Value]
) -> dict[StoredField, Value]:
    """A value for every column: those that were not named get their defaults."""
    _check_count(fields, values)
    given = dict(zip(fields, values, strict=True))
    return {f: warehouse.stored_value(given.get(f) or Value(f.default, f.type), f) for f in table.fields}


def _check_count(fields: Sequence[StoredField], values: Sequence[object]) -> None:
    if len(values) != len(fields):
        raise SqlError(f"There are {len(values)} values for {len(fields)} columns.")


def row_sql(warehouse: Warehouse, table: StoredTable, fields: Sequence[StoredField], values: Sequence[Value]) -> str:
    return ", ".join(value.sql for value in _whole_row(warehouse, table, fields, values).values())
