"""The table that a statement changes, and the values that it gets."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.types import INT64
from tablemill.dialects.warehouse.casts.implicit import coerce
from tablemill.dialects.warehouse.queries.expressions import Expressions
from tablemill.dialects.warehouse.queries.scope import Column, members_of, packed, unknown_column
from tablemill.dialects.warehouse.queries.sources import translate_source
from tablemill.dialects.warehouse.refusals import Failure, placed
from tablemill.dialects.warehouse.session import Field, StoredTable
from tablemill.dialects.warehouse.statements.workbench import Workbench
from tablemill.dialects.warehouse.values import Value
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_name


class Target:
    """The table that a statement changes, and the rows that it is joined to."""

    def __init__(self, bench: Workbench, target: tree.Source, source: tree.Node | None) -> None:
        assert isinstance(target.of, tree.Name)
        self._bench = bench
        self.name, self.table = bench.writable(target.of)
        self.sql, own = translate_source(target, bench.expressions)
        self._range, self.row_id = str(own.ranges[0].name), quote_name(own.ranges[0].alias, "rowid")
        apart = replace(own, ranges=(), columns=())
        self.source, other = translate_source(source, bench.expressions.within(apart)) if source else ("", apart)
        both = replace(other, ranges=own.ranges + other.ranges, columns=own.columns + other.columns)
        self.alone, self.source_only, self.both = map(bench.expressions.within, (own, other, both))

    def condition(self, node: tree.Node | None) -> str:
        return self.both.condition(node) if node else "true"

    def assignments(self, pairs: Iterable[tuple[tree.Name, tree.Node]], expressions: Expressions) -> dict[Field, Value]:
        values: dict[Field, Value] = {}
        for name, node in pairs:
            is_qualified = len(name.parts) > 1 and self.alone.scope.range_named(name.parts[0])
            column, *inside = name.parts[1:] if is_qualified else name.parts
            (field,) = named_fields(self._bench, self.table, [tree.Name(name.at, (column,))])
            with placed(name.at):
                if field in values and not inside:
                    raise SqlError(f"The column {field.name} is set twice.")
                old = values.get(field) or self.alone.value(tree.Name(name.at, (self._range, column)))
                new = self._with_field(old, inside, *written_values([field], [node], expressions))
                values[field] = self._bench.stored(new, field)
        return values

    def _with_field(self, whole: Value, path: Sequence[str], new: Value) -> Value:
        """`whole` with `new` in the place that `path` names inside it."""
        if not path:
            return new
        members = members_of(whole)
        old = self.alone.scope.need(path[0], members)
        changed = coerce(self._with_field(old, path[1:], new), old.type, self._bench.context)
        rebuilt = packed([Column(name, changed if value == old else value) for name, value in members])
        absent = "tm_fail('A field of a NULL struct cannot be set.')"
        return Value(f"CASE WHEN {whole.sql} IS NULL THEN {absent} ELSE {rebuilt.sql} END", whole.type)

    def refuse_repeated_matches(self, condition: str, having: str = "true") -> None:
        matches = f"FROM {self.sql}, {self.source} WHERE {condition} GROUP BY {self.row_id}"
        if self._bench.engine.fetch(f"SELECT NULL {matches} HAVING count(*) > 1 AND {having} LIMIT 1"):
            raise Failure(f"A row of {self.name} matches several source rows. Remove the duplicates from the source.")


def change(bench: Workbench, sql: str) -> None:
    count = str(bench.engine.execute(sql))
    bench.put("variables", "SQLROWCOUNT" if bench.dialect.is_snowflake else "@@row_count", Value(count, INT64, count))


def named_fields(bench: Workbench, table: StoredTable, names: Sequence[tree.Name]) -> Sequence[Field]:
    by_key, fields = {bench.dialect.column_key(field.name): field for field in table.fields}, []
    for name in names:
        with placed(name.at):
            if (field := by_key.get(bench.dialect.column_key(name.parts[-1]))) is None:
                raise unknown_column(name.parts[-1], [each.name for each in table.fields], bench.context)
            if field in fields:
                raise SqlError(f"The column {field.name} is named twice.")
        fields.append(field)
    return fields or table.fields


def written_values(fields: Sequence[Field], nodes: Sequence[tree.Node], expressions: Expressions) -> list[Value]:
    _check_count(fields, nodes)
    return [
        Value(field.default, field.type) if isinstance(node, tree.Default) else expressions.value(node)
        for field, node in zip(fields, nodes, strict=True)
    ]


def whole_row(
    bench: Workbench, table: StoredTable, fields: Sequence[Field], values: Sequence[Value]
) -> dict[Field, Value]:
    """A value for every column: those that were not named get their defaults."""
    _check_count(fields, values)
    given = dict(zip(fields, values, strict=True))
    return {f: bench.stored(given.get(f) or Value(f.default, f.type), f) for f in table.fields}


def _check_count(fields: Sequence[Field], values: Sequence[object]) -> None:
    if len(values) != len(fields):
        raise SqlError(f"There are {len(values)} values for {len(fields)} columns.")
