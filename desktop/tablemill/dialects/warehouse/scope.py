"""What the names in an expression can mean. DuckDB is never left to decide: it gets every column in full."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import NamedTuple

from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.types import Kind, Type
from tablemill.dialects.warehouse import fine_times
from tablemill.dialects.warehouse.casts import field_of
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.session import Context, Result, StoredField
from tablemill.dialects.warehouse.values import Value, text_value
from tablemill.model.errors import SqlError
from tablemill.model.names import unused_name
from tablemill.model.quoting import quote_name

_KEPT_INDEXES = 64  # each alias of a select list makes a new list to search


class NamedValue(NamedTuple):
    """A column of a query, or a field of a struct."""

    name: str  # empty for an expression without an alias
    value: Value


class SortKey(NamedTuple):
    value: Value
    direction: str


class TranslatedQuery(NamedTuple):
    sql: str
    fields: tuple[StoredField, ...]
    literals: tuple[Value | None, ...] = ()  # for each field that is one, the literal
    is_value: bool = False  # each row is one value: SELECT AS STRUCT
    # What a pipe operator passes on. The SQL of each value there is only the name of a column.
    kept: tuple["FromTable", ...] = ()
    order: tuple[SortKey, ...] = ()

    def columns(self, alias: str) -> list[NamedValue]:
        return [NamedValue(each.name, each.value(quote_name(alias, each.stored))) for each in self.fields]

    def values(self, alias: str) -> list[Value]:
        """Its columns, with literals still convertible as literals are."""
        literals = self.literals or [None] * len(self.fields)
        return [literal or column.value for column, literal in zip(self.columns(alias), literals, strict=True)]


class FromTable(NamedTuple):
    """One table of a FROM clause."""

    name: str | None
    alias: str  # in DuckDB
    columns: Sequence[NamedValue]
    element: Value | None = None  # what its bare name means, where that is not its whole row

    def mapped(self, alias: str, change: Callable[[Value], Value]) -> "FromTable":
        columns = [NamedValue(name, change(value)) for name, value in self.columns]
        return FromTable(self.name, alias, columns, self.element and change(self.element))


class TranslatedCte(NamedTuple):
    relation: TranslatedQuery  # whose SQL is its name in DuckDB
    definition: str
    recurs: bool = False


def with_clause(ctes: Sequence[TranslatedCte]) -> str:
    keyword = "WITH RECURSIVE" if any(cte.recurs for cte in ctes) else "WITH"
    return f"{keyword} {', '.join(cte.definition for cte in ctes)}\n" if ctes else ""


@dataclass(frozen=True)
class NameScope:
    context: Context
    outer: "NameScope | None" = None
    tables: tuple[FromTable, ...] = ()
    columns: tuple[NamedValue, ...] = ()  # those of *
    aliases: tuple[NamedValue, ...] = ()
    aliases_first: bool = False
    items: Mapping[str, tree.Node] = field(default_factory=dict)  # the aliases, untranslated, where joins see them
    parameters: Mapping[str, Value] = field(default_factory=dict)
    ctes: Mapping[str, TranslatedCte] = field(default_factory=dict)
    windows: Mapping[str, tree.Window] = field(default_factory=dict)
    aggregates: list[str] = field(default_factory=list)  # the aggregates and window functions translated so far
    early_windows: list[str] = field(default_factory=list)  # those that another window reads, so a subquery has them
    is_one_table: bool = False  # and its rows are not grouped, which early windows need
    source: str = ""  # the SQL of the FROM clause, once it is whole
    order: tuple[SortKey, ...] = ()  # of the rows that a pipe operator gets
    row_filter: str = ""  # for the aggregates of a PIVOT
    taken: frozenset[str] = frozenset()  # the DuckDB aliases of this scope and all around it
    # By the id of each list of columns that was searched: the list, to keep its id in use, and its values by name.
    indexes: dict[int, tuple[object, Mapping[str, set[Value]]]] = field(default_factory=dict)

    def inner(self) -> "NameScope":
        return NameScope(self.context, self, ctes=self.ctes, taken=self.taken)

    def isolated(self, parameters: Mapping[str, Value]) -> "NameScope":
        """For the body of a view or a function, which sees nothing of the query that uses it."""
        return NameScope(self.context, parameters=parameters, taken=self.taken)

    def with_table(self, table: FromTable, columns: Iterable[NamedValue] | None = None) -> "NameScope":
        if table.name and any(self.same(table.name, other.name) for other in self.tables):
            raise SqlError(f"Two tables are called {table.name} here. Give one an alias.")
        shown = (*self.columns, *(table.columns if columns is None else columns))
        return replace(self, tables=(*self.tables, table), columns=shown, taken=self.taken | {table.alias})

    def free_alias(self, wanted: str | None) -> str:
        return unused_name(wanted or "t", self.taken, "_")

    def same(self, name: str, other: str | None) -> bool:
        return other is not None and self.context.dialect.column_key(name) == self.context.dialect.column_key(other)

    def find(self, name: str, columns: Sequence[NamedValue]) -> Value | None:
        key = self.context.dialect.column_key
        if id(columns) not in self.indexes:
            index = defaultdict[str, set[Value]](set)
            for column in columns:
                index[key(column.name)].add(column.value)
            if len(self.indexes) == _KEPT_INDEXES:
                self.indexes.clear()
            self.indexes[id(columns)] = columns, index
        found = self.indexes[id(columns)][1].get(key(name), ())
        if len(found) > 1:
            raise SqlError(f"The column name {name} is ambiguous. Put its table before it.")
        return next(iter(found), None)

    def require(self, name: str, columns: Sequence[NamedValue]) -> Value:
        if value := self.find(name, columns):
            return value
        raise unknown_column(name, [column.name for column in columns], self.context)

    def table_named(self, name: str) -> FromTable | None:
        return next((each for scope in self._chain() for each in scope.tables if self.same(name, each.name)), None)

    def resolve(self, parts: Sequence[str]) -> tuple[Value, Sequence[str]]:
        """The value that the first parts name, and the parts that are left: the fields of a struct."""
        for scope in self._chain():
            if found := scope._resolve_here(parts):
                return found
        if variable := self.context.session.variables.get(self.context.dialect.column_key(parts[0])):
            return variable, parts[1:]
        if parts[-1] == "NEXTVAL" and (next_number := self.context.session.sequences.get(parts[0])):
            return next_number, ()
        if len(parts) > 1:
            names = [each.name for scope in self._chain() for each in scope.tables if each.name]
            raise SqlError(f"There is no table or alias {parts[0]} here.{spelling_hint(parts[0], names, self.context)}")
        known = [column.name for scope in self._chain() for column in (*scope.columns, *scope.aliases)]
        raise unknown_column(parts[0], known, self.context)

    def _chain(self) -> Iterator["NameScope"]:
        scope: NameScope | None = self
        while scope:
            yield scope
            scope = scope.outer

    def _resolve_here(self, parts: Sequence[str]) -> tuple[Value, Sequence[str]] | None:
        name, has_nested_paths = parts[0], self.context.dialect.has_nested_paths
        if parameter := self.parameters.get(self.context.dialect.column_key(name)):
            return parameter, parts[1:]
        qualifiers = parts[:-1][:1] if has_nested_paths else parts[:-1]  # else a schema may stand before the table
        for at, qualifier in enumerate(qualifiers):
            if table := next((each for each in self.tables if self.same(qualifier, each.name)), None):
                if table.element and table.element.type.kind is not Kind.STRUCT:
                    return table.element, parts[1:]
                column, *fields = parts[at + 1 :]
                return self._column(column, table.columns) or self.require(column, table.columns), fields
        if qualifiers and not has_nested_paths:
            return None
        value = self._alias(name) if self.aliases_first else None
        value = value or self._whole_row(name) or self._column(name, self.columns) or self._alias(name)
        return (value, parts[1:]) if value else None

    def _column(self, name: str, columns: Sequence[NamedValue]) -> Value | None:
        if name[0] == "$" and name[1:].isdigit() and 0 < int(name[1:]) <= len(columns):
            return columns[int(name[1:]) - 1].value
        return self.find(name, columns)

    def _alias(self, name: str) -> Value | None:
        if (value := self.find(name, self.aliases)) and value.is_volatile:
            raise SqlError(f"{name} is drawn by chance, so it cannot be used again here. Put it in a subquery.")
        return value

    def _whole_row(self, name: str) -> Value | None:
        table = next((each for each in self.tables if self.same(name, each.name)), None)
        return (table.element or packed(table.columns)) if table and self.context.dialect.has_nested_paths else None


def packed(columns: Sequence[NamedValue]) -> Value:
    """The columns as one struct."""
    type = Type(Kind.STRUCT, members=tuple((name, value.type) for name, value in columns))
    fields = (f"{quote_name(type.field(at))}: {value.sql}" for at, (_, value) in enumerate(columns))
    return Value(f"{{{', '.join(fields)}}}", type, is_literal=all(value.is_literal for _, value in columns))


def members_of(struct: Value) -> list[NamedValue]:
    """The fields of a struct. Any other value has none."""
    members = struct.type.members if struct.type.kind is Kind.STRUCT else ()
    return [NamedValue(name, field_of(struct, at)) for at, (name, _) in enumerate(members)]


def fields_for(columns: Iterable[tuple[str, Type]], beside: Iterable[StoredField] = ()) -> tuple[StoredField, ...]:
    """Gives each column a name in DuckDB that no other has in any letter case."""
    fields, taken = [], {"rowid", *(each.stored.lower() for each in beside)}
    for name, type in columns:
        stored = name if name and name.lower() not in taken else unused_name(name or "column", taken, "_")
        taken.add(stored.lower())
        fields.append(StoredField(name, stored, type))
    return tuple(fields)


def select_list(values: Iterable[Value], fields: Iterable[StoredField]) -> str:
    return ", ".join(f"{value.sql} AS {quote_name(each.stored)}" for value, each in zip(values, fields, strict=True))


def passed_through(
    values: Sequence[Value], fields: Sequence[StoredField]
) -> tuple[list[Value], tuple[StoredField, ...]]:
    """The same columns, where those that only repeat a time with nanoseconds keep them."""
    marked = (each._replace(is_fine=fine_times.is_fine(value)) for value, each in zip(values, fields, strict=True))
    return list(map(fine_times.as_stored, values)), tuple(marked)


def selected(columns: Sequence[tuple[str, Value]], source: str) -> TranslatedQuery:
    """A query of these columns. `source` is all that follows its FROM."""
    fields = fields_for((name, value.type) for name, value in columns)
    return TranslatedQuery(f"SELECT {select_list((value for _, value in columns), fields)} FROM {source}", fields)


def query_of(result: Result) -> TranslatedQuery:
    if result.is_rolled_back:
        raise unsupported("Reading a result from a transaction that was rolled back", "Keep its values in variables.")
    return TranslatedQuery(f"FROM {result.relation}", result.fields)


def constant_rows(columns: Mapping[str, Type], rows: Sequence[Sequence[object]]) -> TranslatedQuery:
    """A query that gives these texts, numbers and NULLs. A `Value` among them stands for its SQL."""

    def cell(value: object) -> str:
        return "NULL" if value is None else (value if isinstance(value, Value) else text_value(str(value))).sql

    def column(at: int, type: Type) -> Value:
        return Value(f"unnest(CAST([{', '.join(cell(row[at]) for row in rows)}] AS {type.sql}[]))", type)

    return selected([(name, column(at, type)) for at, (name, type) in enumerate(columns.items())], "(SELECT 1)")


def spread(relation: TranslatedQuery) -> TranslatedQuery:
    """The rows of SELECT AS STRUCT are stored and shown field by field."""
    type = relation.fields[0].type
    if not (relation.is_value and type.kind is Kind.STRUCT):
        return relation
    fields = tuple(StoredField(name, type.field(at), member) for at, (name, member) in enumerate(type.members))
    return TranslatedQuery(f"SELECT unnest({quote_name(relation.fields[0].stored)}) FROM ({relation.sql})", fields)


def unknown_column(name: str, known: Sequence[str], context: Context) -> SqlError:
    return SqlError(f"There is no column {name} here.{spelling_hint(name, known, context)}")


def spelling_hint(name: str, known: Sequence[str], context: Context) -> str:
    """A sentence, after a space, on the known name that was probably meant. Empty if there is none."""
    dialect = context.dialect
    if other := next((other for other in known if other.lower() == name.lower()), None):
        folding = f"{dialect.language.label} reads a name without quotes in upper case."
        return f" {folding if dialect.folds_names_to_upper else 'Letter case counts.'} Write {dialect.quoted(other)}."
    by_lower = {other.lower(): other for other in known}
    close = get_close_matches(name.lower(), by_lower, n=1)
    return f" Did you mean {dialect.quoted(by_lower[close[0]])}?" if close else ""
