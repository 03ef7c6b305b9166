"""Translates expressions within a scope: names, literals, calls, stars, subqueries and windows."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import ClassVar, Self

from msgspec import structs

from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.commands import CreateFunction, CreateView
from tablemill.dialects.syntax.types import BINARY, BOOLEAN, VARIANT, Kind, Type, list_of
from tablemill.dialects.warehouse.casts import cast, coerce, coerces, comparable, field_of
from tablemill.dialects.warehouse.functions.rules import Call, Role, Rule
from tablemill.dialects.warehouse.functions.table import FunctionTable
from tablemill.dialects.warehouse.information_schema import ListedTable
from tablemill.dialects.warehouse.json_values import member
from tablemill.dialects.warehouse.refusals import WarehouseError, placed, unsupported
from tablemill.dialects.warehouse.scope import (
    FromTable,
    NamedValue,
    NameScope,
    TranslatedQuery,
    members_of,
    packed,
    spelling_hint,
    unknown_column,
    with_clause,
)
from tablemill.dialects.warehouse.session import OWN_DATABASE, OWN_SCHEMA, Context, StoredTable
from tablemill.dialects.warehouse.values import NULL_VALUE, Value, bind, checked_size, fill, text_value
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_name

TranslateQuery = Callable[[tree.Query, "Translator"], TranslatedQuery]
_OWN_SCHEMAS = ((), ("_SESSION",), (OWN_SCHEMA,), (OWN_DATABASE, OWN_SCHEMA))
_NEVER_SAFE = {"IF", "IFNULL", "NULLIF", "COALESCE"}


class Translator(ABC):
    """Each dialect has a subclass in its `queries` module, which also says how its FROM clauses and pivots differ."""

    functions: ClassVar[FunctionTable]
    joins_need_conditions: ClassVar[bool]  # all but CROSS JOIN and those with an array
    unpivot_label_comes_first: ClassVar[bool]  # before the columns of values
    limit_may_be_null = True
    derives_from_group_keys = False  # under ROLLUP(a, a + 1), a selected a + 1 comes from the first key
    aggregates_outer_columns = (
        False  # over the rows of a subquery, where the SQL standard takes those of the outer query
    )

    def __init__(self, scope: NameScope, translate_query: TranslateQuery) -> None:
        """Queries are translated a layer above, out of expressions. `translate_query` does that for a subquery."""
        self.scope, self._translate_query = scope, translate_query

    @property
    def context(self) -> Context:
        return self.scope.context

    @property
    def row_filter(self) -> str:
        return self.scope.row_filter

    def within(self, scope: NameScope) -> Self:
        return type(self)(scope, self._translate_query)

    def with_values(self, values: dict[str, Value]) -> Self:
        return self.within(replace(self.scope, parameters={**self.scope.parameters, **values}))

    def query(self, node: tree.Query) -> TranslatedQuery:
        return self._translate_query(node, self)

    def value(self, node: tree.Node) -> Value:
        try:
            value = self._value(node)
            checked_size(value.sql)
        except SqlError as error:
            error.offset = node.at if error.offset is None else error.offset
            raise
        return value

    def condition(self, node: tree.Node) -> str:
        with placed(node.at):
            return coerce(self.value(node), BOOLEAN, self.context).sql

    def column(self, item: tree.Item) -> NamedValue:
        return NamedValue(item.alias or self._implied_name(item.value), self.value(item.value))

    def star(self, node: tree.Star) -> list[NamedValue]:
        return _expand_star(node, self)

    def ordering(self, order: Sequence[tree.Ordering]) -> str:
        keys = ((key, each) for each in order for key in row_keys(self.value(each.key), self.context))
        return ", ".join(f"{key} {direction(each, self.context)}" for key, each in keys)

    def window(self, window: tree.Window, whole_by_default: bool) -> str:
        return _window(window, whole_by_default, self)

    def texts_in_rows(self, text: Value, limit: int) -> list[str] | None:
        """The different texts that an expression gives for the rows of the FROM clause. None where there is none."""
        if not self.scope.source:
            return None
        rows = f"SELECT DISTINCT {text.sql} FROM {self.scope.source} WHERE {text.sql} IS NOT NULL LIMIT {limit}"
        return sorted(str(row[0]) for row in self.context.fetch(with_clause(list(self.scope.ctes.values())) + rows))

    def has_early_windows(self, operand: Value) -> bool:
        """Whether this query can work out a window over the operand before its others."""
        return self.scope.is_one_table and not any(sql in operand.sql for sql in self.scope.aggregates)

    def early_window(self, sql: str) -> str:
        """A column with the value of a window function, for use inside another."""
        if sql not in self.scope.early_windows:
            self.scope.early_windows.append(sql)
        return early_column(self.scope.early_windows.index(sql))

    # What differs between dialects

    def name_parts(self, name: tree.Name) -> tuple[str, ...]:
        return name.parts

    def variable(self, name: str) -> Value:
        if (key := self.context.dialect.column_key(name)) not in self.context.session.variables:
            raise SqlError(f"There is no variable {name}.")
        return self.context.session.variables[key]

    def cast(self, value: Value, node: tree.Cast) -> Value:
        return cast(value, node.type, self.context, node.safe)

    @abstractmethod
    def interval(self, node: tree.Interval) -> Value:
        """An INTERVAL that is not being added to a date or a time."""

    def frame_distance(self, node: tree.Node) -> str:
        """What stands before PRECEDING or FOLLOWING."""
        distance = self.value(node)
        if distance.constant is None or not distance.type.is_number:
            raise SqlError("The edge of a window frame must be a constant number.", node.at)
        return distance.sql

    def own_from(self, query: tree.Query) -> tuple[tree.Query, str, NameScope] | None:
        """May translate the FROM clause of a query whose body is a Select, and rewrite the rest of the query."""
        return None

    @abstractmethod
    def catalog_view(self, parts: Sequence[str], tables: Sequence[ListedTable]) -> TranslatedQuery:
        """The rows of the view in INFORMATION_SCHEMA that these parts name."""

    def before_source(self, node: tree.Source) -> tree.Source:
        """May check or rewrite one table of a FROM clause."""
        return node

    def as_table(self, rows: TranslatedQuery) -> TranslatedQuery:
        """The rows as the query that has them in its FROM clause sees them."""
        return rows

    def with_table(self, node: tree.Source, table: FromTable) -> NameScope:
        return self.scope.with_table(table)

    def before_join(self, node: tree.Join, left: str) -> tuple[str, NameScope]:
        """May rewrite the SQL of the left side of a join, and the scope, which has both sides."""
        return left, self.scope

    @abstractmethod
    def pivot_heading(self, text: str, type: Type) -> str:
        """Names a value of a PIVOT that has no alias, and that is neither NULL nor a Boolean."""

    @abstractmethod
    def pivot_column_name(self, heading: str, aggregate_alias: str | None) -> str: ...

    def _value(self, node: tree.Node) -> Value:
        match node:
            case tree.Call():
                return _call(node, self)
            case tree.Name(parts=(name,)) if name in self.scope.items and not self.scope.find(name, self.scope.columns):
                return self.within(replace(self.scope, items={})).value(self.scope.items[name])
            case tree.Name():
                value, fields = self.scope.resolve(self.name_parts(node))
                for name in fields:
                    value = self._member(value, name)
                return value
            case tree.Literal():
                return self._literal(node)
            case tree.Cast():
                return self.cast(self.value(node.operand), node)
            case tree.Member():
                return self._member(self.value(node.operand), node.name)
            case tree.Variable():
                return self.variable(node.name)
            case tree.Subquery():
                return _subquery(node, self)
            case tree.Struct() if node.fields:
                return packed([self.column(field) for field in node.fields])
            case tree.Interval():
                return self.interval(node)
        raise SqlError("This cannot stand where a value is needed.")

    def _implied_name(self, node: tree.Node) -> str:
        if isinstance(node, tree.Name):
            return self.name_parts(node)[-1]
        return node.name if isinstance(node, tree.Member) and self.context.dialect.has_nested_paths else ""

    def _literal(self, node: tree.Literal) -> Value:
        match node.kind:
            case Kind.TEXT:
                return text_value(node.text)
            case Kind.BOOLEAN:
                return Value(node.text.lower(), BOOLEAN, node.text.lower(), True)
            case Kind.BINARY:
                return Value(f"unhex('{node.text}')", BINARY, is_literal=True)
            case Kind.DECIMAL:
                return self.context.number_literal(node.text)
        return NULL_VALUE

    def _member(self, value: Value, name: str) -> Value:
        if value.type.kind is Kind.STRUCT:
            return self.scope.require(name, members_of(value))
        if value.type.is_json or value.type.kind is Kind.NULL:
            return member(cast(value, VARIANT, self.context), name)
        advice = " Read it with PARSE_JSON() first." if value.type.kind is Kind.TEXT else ""
        raise SqlError(f"A {self.context.dialect.type_name(value.type)} has no field {name}.{advice}")


# The names of tables


def writable_name(name: tree.Name, translator: Translator) -> str:
    """The name of something that a script makes or changes."""
    parts = translator.name_parts(name)
    if parts[:-1] not in _OWN_SCHEMAS:
        advice = "Write to a table with a plain name, and map it as an output."
        raise SqlError(f"SQL cannot change Storage or other schemas. {advice}", name.at)
    return parts[-1]


def find_table(name: tree.Name, translator: Translator) -> StoredTable | CreateView:
    parts, context = translator.name_parts(name), translator.context
    is_own = parts[:-1] in _OWN_SCHEMAS
    if table := context.session.tables.get(parts[-1]) if is_own else context.session.storage.get(parts[-2:]):
        return table
    if parts[-1].endswith("*"):
        raise unsupported("A wildcard table", "Name each table.", name.at)
    known = [*context.session.tables, *translator.scope.ctes]
    advice = spelling_hint(parts[-1], known, context) if is_own else ""
    raise WarehouseError(f"There is no table {'.'.join(parts)} here.{advice}", name.at, parts[-1])


# Calls


def _call(node: tree.Call, translator: Translator) -> Value:
    context = translator.context
    if node.name in context.session.functions:
        return _own_function(node, translator)
    if counter := translator.scope.parameters.get(f"{node.name}()"):
        return counter
    if (rule := translator.functions.rules.get(node.name)) is None:
        raise unknown_function(node.name, translator)
    if node.named and not (rule.has_options and all(name in rule.named for name, _ in node.named)):
        node = structs.replace(node, arguments=positional(node, () if rule.has_options else rule.named), named=())
    _check_call(node, rule, translator.functions)
    if node.distinct and node.order:
        _check_distinct_order(node, translator)
    is_aggregate = rule.role is not Role.SCALAR and not node.window
    if is_aggregate and context.dialect.has_lateral_aliases and translator.scope.aliases_first:
        translator = translator.within(replace(translator.scope, aliases_first=False))
    value = _safely(node, rule, translator) if node.safe else rule.translate(Call(node, translator))
    if is_aggregate and translator.aggregates_outer_columns and (own_rows := _own_rows(value, translator.scope)):
        value = rule.translate(Call(node, translator.within(replace(translator.scope, row_filter=own_rows))))
    if rule.role is not Role.SCALAR:
        translator.scope.aggregates.append(value.sql)
    return value


def _own_rows(aggregate: Value, scope: NameScope) -> str:
    """For an aggregate of only outer columns: a filter that keeps all rows, and ties it to those of this query."""
    named = {alias for alias in scope.taken if f"{quote_name(alias)}." in aggregate.sql}
    if not (named and scope.columns and named.isdisjoint(table.alias for table in scope.tables)):
        return ""
    return fill("($0 IS NULL OR $0 IS NOT NULL)", scope.columns[0].value)


def positional(node: tree.Call, names: Sequence[str]) -> tuple[tree.Node, ...]:
    """The arguments, with those given by name in their places, and `Default` in the gaps."""
    given = dict(enumerate(node.arguments))
    for name, argument in node.named:
        if name not in names or names.index(name) in given:
            raise unsupported(f"The argument {name} of {node.name}", "Leave it out.", argument.at)
        given[names.index(name)] = argument
    return tuple(given.get(at, tree.Default(node.at)) for at in range(max(given, default=-1) + 1))


def bound_function(
    node: tree.Call, translator: Translator, overloads: Sequence[CreateFunction] = ()
) -> tuple[CreateFunction, dict[str, Value]]:
    """The user's function that fits the call, or the one among `overloads`, and the values of its parameters."""
    context, fitting = translator.context, []
    for function in overloads or context.session.functions[node.name]:
        nodes = positional(node, [parameter.name.upper() for parameter in function.parameters])
        nodes += (tree.Default(node.at),) * (len(function.parameters) - len(nodes))
        given = [
            p.default if isinstance(n, tree.Default) else n for n, p in zip(nodes, function.parameters, strict=False)
        ]
        if len(nodes) == len(function.parameters) and all(given):
            pairs = [(p, translator.value(n)) for p, n in zip(function.parameters, given, strict=True) if n]
            if all(coerces(value, p.type, context) for p, value in pairs if p.type):
                fitting.append((function, pairs))
    if not fitting:
        raise SqlError(f"{node.name} does not take these arguments.")
    function, pairs = min(fitting, key=lambda fit: sum(_differ(p.type, v.type) for p, v in fit[1] if p.type))
    values = {context.dialect.column_key(p.name): coerce(v, p.type, context) if p.type else v for p, v in pairs}
    return function, {name: value._replace(is_literal=False) for name, value in values.items()}


def unknown_function(name: str, translator: Translator) -> SqlError:
    dialect, functions = translator.context.dialect, translator.functions
    if name in functions.refused:
        return unsupported(name, functions.refused[name])
    if name in translator.context.session.procedures:
        return unsupported(f"The procedure {name} inside a query", "Run it with CALL first.")
    close = get_close_matches(name, [*functions.rules, *translator.context.session.functions], n=1)
    advice = f"Did you mean {close[0]}?" if close else "Write it with other functions, or as a SQL function."
    return SqlError(f"{name} is not a function of {dialect.language.label}, or is not supported in Tablemill. {advice}")


def _differ(a: Type, b: Type) -> bool:
    return a.kind is not b.kind and not (a.is_exact and b.is_exact)


def _own_function(node: tree.Call, translator: Translator) -> Value:
    function, parameters = bound_function(node, translator)
    if isinstance(function.returns, tuple) or node != tree.Call(node.at, node.name, node.arguments, node.named):
        raise SqlError(f"{node.name} cannot be called in this way.")

    def result(*sqls: str) -> Value:
        values = {name: value._replace(sql=sql) for (name, value), sql in zip(parameters.items(), sqls, strict=True)}
        with placed(node.at, always=True):
            value = translator.within(translator.scope.isolated(values)).value(function.body)
        returned = translator.context.assigned(value, function.returns) if isinstance(function.returns, Type) else value
        return Value(returned.sql, returned.type)

    sqls = [value.sql for value in parameters.values()]
    inline = result(*sqls)
    is_drawn_once = any(value.is_volatile for value in parameters.values())
    return Value(bind(sqls, lambda *bound: result(*bound).sql), inline.type) if is_drawn_once else inline


def _check_call(node: tree.Call, rule: Rule, functions: FunctionTable) -> None:
    if not rule.takes(len(node.arguments)):
        raise SqlError(f"{node.name} does not take {len(node.arguments)} arguments. It takes {rule.usage}.")
    if rule.role is Role.WINDOW and not node.window:
        raise SqlError(f"{node.name} needs OVER (...).")
    misplaced = {
        "OVER": node.window and rule.role is Role.SCALAR,
        "DISTINCT": node.distinct and rule.role in (Role.SCALAR, Role.WINDOW),
        "ORDER BY or LIMIT": (node.order or node.limit) and rule.role is not Role.ORDERED,
        "IGNORE or RESPECT NULLS": node.ignore_nulls is not None and node.name not in functions.treat_nulls,
        "HAVING": node.having and node.name != "ANY_VALUE",
        "SAFE.": node.safe and (rule.role is not Role.SCALAR or node.name in _NEVER_SAFE),
    }
    for what, is_misplaced in misplaced.items():
        if is_misplaced:
            raise unsupported(f"{node.name} with {what}", "Leave it out.")


def _check_distinct_order(node: tree.Call, translator: Translator) -> None:
    gathered = translator.value(node.arguments[0]).sql
    for key, _, _ in node.order:
        if not isinstance(key, tree.Literal) and translator.value(key).sql != gathered:
            raise SqlError(f"With DISTINCT, {node.name} can be ordered only by what it gathers.", key.at)


def _safely(node: tree.Call, rule: Rule, translator: Translator) -> Value:
    """SAFE. hides the errors of the function, but not those of its arguments."""
    call = Call(node, translator)
    type = rule.translate(call).type
    varying = {at: value for at, value in call.translated.items() if value.constant is None}

    def build(*sqls: str) -> str:
        call.translated.update({at: varying[at]._replace(sql=sql) for at, sql in zip(varying, sqls, strict=True)})
        return f"TRY({rule.translate(call).sql})"

    return Value(bind([value.sql for value in varying.values()], build), type)


# Stars


def _expand_star(star: tree.Star, translator: Translator) -> list[NamedValue]:
    context, key = translator.context, translator.context.dialect.column_key
    with placed(star.at):
        columns = _all_columns(star, translator)
        names = [column.name for column in columns]
        for name in (*star.excluded, *(item.alias or "" for item in star.replaced), *(old for old, _ in star.renamed)):
            if key(name) not in map(key, names):
                raise unknown_column(name, names, context)
    excluded = set(map(key, star.excluded))
    replaced = {key(item.alias or ""): translator.value(item.value) for item in star.replaced}
    renamed = {key(old): new for old, new in star.renamed}
    pattern = re.escape("%" if star.pattern is None else star.pattern).replace("%", ".*").replace("_", ".")
    return [
        NamedValue(renamed.get(key(name), name), replaced.get(key(name), value))
        for name, value in columns
        if key(name) not in excluded and re.fullmatch(pattern, name, re.IGNORECASE | re.DOTALL)
    ]


def _all_columns(star: tree.Star, translator: Translator) -> list[NamedValue]:
    if star.of is None:
        if not translator.scope.tables:
            raise SqlError("* needs a FROM clause.")
        return list(translator.scope.columns)
    parts = star.of.parts if isinstance(star.of, tree.Name) else ()
    may_be_table = parts and (len(parts) == 1 or not translator.context.dialect.has_nested_paths)
    if may_be_table and (table := translator.scope.table_named(parts[-1])):
        return list(table.columns)
    value = translator.value(star.of)
    if value.type.kind is not Kind.STRUCT:
        raise SqlError(".* needs a table or a struct before it.")
    return members_of(value)


# Queries that stand for a value


def _subquery(node: tree.Subquery, translator: Translator) -> Value:
    relation = translator.query(node.query)
    if node.form == "EXISTS":
        return Value(f"EXISTS ({relation.sql})", BOOLEAN)
    if node.operand:
        return _quantified(node, translator.value(node.operand), relation, translator)
    if len(relation.fields) != 1:
        raise SqlError("This subquery must give one column.")
    only, type = relation.fields[0], relation.fields[0].type
    if node.form == "ARRAY" and type.kind is Kind.LIST:
        raise SqlError("An array cannot hold arrays. Put each in a STRUCT.")
    return Value(f"ARRAY({relation.sql})", list_of(type)) if node.form == "ARRAY" else only.value(f"({relation.sql})")


def _quantified(node: tree.Subquery, operand: Value, relation: TranslatedQuery, translator: Translator) -> Value:
    alias = translator.scope.free_alias("candidates")
    lefts, rights = _row_values([operand]), _row_values([column.value for column in relation.columns(alias)])
    if len(lefts) != len(rights):
        raise SqlError(f"This subquery must give {len(lefts)} column{'s' * (len(lefts) > 1)}.")
    is_ordered = node.form.split()[0] not in ("=", "<>")
    pairs = [comparable(pair, translator.context, is_ordered) for pair in zip(lefts, rights, strict=True)]
    source = f'FROM ({relation.sql}) AS "{alias}"'
    if len(pairs) == 1:
        return Value(f"({pairs[0][0]} {node.form} (SELECT {pairs[0][1]} {source}))", BOOLEAN)
    if node.form != "= ANY":
        raise SqlError("Several columns can be compared with a subquery only by IN.")
    same = " AND ".join(f"{left} = {right}" for left, right in pairs)
    may_be_same = f"EXISTS (SELECT 1 {source} WHERE ({same}) IS NULL)"
    return Value(f"(EXISTS (SELECT 1 {source} WHERE {same}) OR ({may_be_same} AND NULL))", BOOLEAN)


def _row_values(values: list[Value]) -> list[Value]:
    is_row = len(values) == 1 and values[0].type.kind is Kind.STRUCT
    return [field_of(values[0], at) for at in range(len(values[0].type.members))] if is_row else values


# Orders and windows


def row_keys(value: Value, context: Context) -> list[str]:
    """What rows are sorted by."""
    return [f"(NOT isnan({value.sql}))", value.sql] if _has_least_nan(value, context) else [context.sort_key(value)]


def _range_key(value: Value, context: Context) -> str:
    """A RANGE with a distance takes one key. To make room for NaN, minus infinity becomes the least finite float."""
    template = "CASE WHEN isnan($0) THEN $1 WHEN $0 = $1 THEN nextafter($1, 0) ELSE $0 END"
    return (
        fill(template, value, "CAST('-inf' AS DOUBLE)") if _has_least_nan(value, context) else context.sort_key(value)
    )


def _has_least_nan(value: Value, context: Context) -> bool:
    return value.type.kind is Kind.FLOAT and context.nan_is_unordered and not value.is_volatile


def direction(ordering: tree.Ordering, context: Context) -> str:
    is_largest = context.nulls_are_largest
    nulls_first = ordering.descending == is_largest if ordering.nulls_first is None else ordering.nulls_first
    return f"{'DESC' if ordering.descending else 'ASC'} NULLS {'FIRST' if nulls_first else 'LAST'}"


def _window(node: tree.Window, whole_by_default: bool, translator: Translator) -> str:
    node, clauses = _with_base(node, translator), []
    if node.partition:
        keys = (_partition_key(key, translator) for key in node.partition)
        clauses.append(f"PARTITION BY {', '.join(keys)}")
    if len(node.order) == 1 and node.frame and node.frame[0] == "RANGE":
        key = _range_key(translator.value(node.order[0].key), translator.context)
        clauses.append(f"ORDER BY {key} {direction(node.order[0], translator.context)}")
    elif node.order:
        clauses.append(f"ORDER BY {translator.ordering(node.order)}")
    if node.frame:
        unit, start, end = node.frame
        clauses.append(f"{unit} BETWEEN {_bound(start, translator)} AND {_bound(end, translator)}")
    elif whole_by_default:
        clauses.append("ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING")
    return " ".join(clauses)


def early_column(index: int) -> str:
    return f'"early window {index + 1}"'


def _partition_key(node: tree.Node, translator: Translator) -> str:
    value, context = translator.value(node), translator.context
    with placed(node.at):
        context.check_key(value.type, "PARTITION BY")
    return context.sort_key(value, ordered=False)


def _with_base(node: tree.Window, translator: Translator) -> tree.Window:
    if node.base is None:
        return node
    if (named := translator.scope.windows.get(translator.context.dialect.column_key(node.base))) is None:
        raise SqlError(f"There is no window {node.base}.")
    base = _with_base(named, translator)
    return tree.Window(None, base.partition or node.partition, base.order or node.order, node.frame or base.frame)


def _bound(bound: tree.Bound, translator: Translator) -> str:
    return f"{translator.frame_distance(bound.distance)} {bound.side}" if bound.distance else bound.side
