"""What Snowflake's expressions and queries have of their own."""

from collections.abc import Sequence
from dataclasses import replace

from msgspec import structs

from tablemill.dialects.snowflake.functions import FUNCTIONS
from tablemill.dialects.snowflake.functions.dates import interval_steps
from tablemill.dialects.snowflake.functions.tables import NUMBERED
from tablemill.dialects.snowflake.hierarchies import OPERATORS, hierarchy_rows, parameter_of
from tablemill.dialects.snowflake.information_schema import VIEWS
from tablemill.dialects.snowflake.nanoseconds import coarsened, is_fine_time
from tablemill.dialects.snowflake.outer_joins import MARK, has_marks, outer_joined
from tablemill.dialects.snowflake.parser import SnowflakeParser
from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.types import Kind, Type
from tablemill.dialects.warehouse.information_schema import ListedTable, catalog_rows
from tablemill.dialects.warehouse.queries.sources import translate_source
from tablemill.dialects.warehouse.queries.translator import Translator
from tablemill.dialects.warehouse.refusals import placed, unsupported
from tablemill.dialects.warehouse.scope import FromTable, NamedValue, NameScope, TranslatedQuery
from tablemill.dialects.warehouse.values import NULL_VALUE, Value
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_name, quote_text

_ROW_NUMBER = "row for SEQ"
_FINE_KEYS = "fine keys"  # a parameter that is set where rows are grouped by a time, whose SQL must stay the same


class SnowflakeTranslator(Translator):
    functions = FUNCTIONS
    joins_need_conditions = False
    unpivot_label_comes_first = True

    def value(self, node: tree.Node) -> Value:
        if isinstance(node, tree.Call) and node.name == MARK:
            if MARK not in self.scope.parameters:
                raise SqlError("(+) belongs in the WHERE clause of a SELECT with several tables.", node.at)
            return self.value(node.arguments[0])
        if isinstance(node, tree.Call) and node.name in OPERATORS:
            if (value := self.scope.parameters.get(parameter_of(node))) is None:
                raise SqlError(f"{node.name} belongs to a query with CONNECT BY.", node.at)
            return value
        return super().value(node if _FINE_KEYS in self.scope.parameters else coarsened(node))

    def own_from(self, query: tree.Query) -> tuple[tree.Query, str, NameScope]:
        select = query.body
        assert isinstance(select, tree.Select) and select.source
        where = select.where
        if isinstance(select.source, tree.Source) and isinstance(select.source.of, tree.Hierarchy):
            source, scope, where = hierarchy_rows(select.source.of, where, query, self)
        elif where and has_marks(where):
            source, scope, where = outer_joined(select.source, where, self)
        else:
            source, scope = translate_source(select.source, self)
        values = [value for value, _ in select.items]
        keys = (key for each in select.group for key in _keys_in(each))
        if (select.group or select.distinct) and any(map(is_fine_time, (*values, *keys))):
            scope = self.within(scope).with_values({_FINE_KEYS: NULL_VALUE}).scope
        is_one_row = query.order and not select.group and any(map(self._sums_up, values))  # which may have any order
        order = () if is_one_row else query.order
        return structs.replace(query, body=structs.replace(select, where=where), order=order), source, scope

    def catalog_view(self, parts: Sequence[str], tables: Sequence[ListedTable]) -> TranslatedQuery:
        return catalog_rows(VIEWS, parts[-1], tables)

    def name_parts(self, name: tree.Name) -> tuple[str, ...]:
        if name.computed is None:
            return name.parts
        with placed(name.at, always=True):
            parser = SnowflakeParser(self.value(name.computed).constant or "", self.context.dialect)
            parts = parser.attempt(parser.path)
            if not (parts and parser.done):
                raise SqlError("IDENTIFIER takes a string or a variable that holds a name.")
        return parts

    def variable(self, name: str) -> Value:
        return super().variable(name.upper() if name[0] == "$" else name)

    def interval(self, node: tree.Interval) -> Value:
        raise unsupported("An INTERVAL as a value", "Add it to a date or a time.")

    def frame_distance(self, node: tree.Node) -> str:
        if not isinstance(node, tree.Interval):
            return super().frame_distance(node)
        steps = interval_steps(node, self.value(node.amount), self.context)
        return f"INTERVAL '{' '.join(f'{amount.sql} {unit}' for amount, unit in steps)}'"

    def before_source(self, node: tree.Source) -> tree.Source:
        """DUAL has one row, unless the script has a table of that name."""
        if node.of != tree.Name(node.of.at, ("DUAL",)) or "DUAL" in {**self.context.session.tables, **self.scope.ctes}:
            return node
        row = (tree.Literal(node.at, Kind.NULL),)
        return structs.replace(node, of=tree.Values(node.at, (row,)), alias=node.alias or "DUAL")

    def with_table(self, node: tree.Source, table: FromTable) -> NameScope:
        """GENERATOR has no columns, but SEQ4() and SEQ8() number its rows."""
        if _function_in(node) != "GENERATOR":
            return super().with_table(node, table)
        counters = dict.fromkeys(["SEQ4()", "SEQ8()"], table.columns[0].value)
        return replace(self.scope.with_table(table._replace(columns=[])), parameters=counters)

    def before_join(self, node: tree.Join, left: str) -> tuple[str, NameScope]:
        has_seq = isinstance(node.left, tree.Source) and _function_in(node.right) in NUMBERED
        return _with_row_numbers(left, self.scope) if has_seq else (left, self.scope)

    def pivot_heading(self, text: str, type: Type) -> str:
        return text if type.is_number else quote_text(text)

    def pivot_column_name(self, heading: str, aggregate_alias: str | None) -> str:
        """The alias goes inside the quotes of a text."""
        if not aggregate_alias:
            return heading
        return f"{heading[:-1]}_{aggregate_alias}'" if heading.endswith("'") else f"{heading}_{aggregate_alias}"

    def _sums_up(self, node: tree.Node) -> bool:
        calls = (each for each in tree.walk(node, into_queries=False) if isinstance(each, tree.Call))
        return any(not call.window and self.functions.is_aggregate(call.name) for call in calls)


def _keys_in(key: tree.Node) -> list[tree.Node]:
    return [each for part in key.keys for each in _keys_in(part)] if isinstance(key, tree.Grouping) else [key]


def _function_in(node: tree.Node) -> str | None:
    return node.of.name if isinstance(node, tree.Source) and isinstance(node.of, tree.Call) else None


def _with_row_numbers(left: str, scope: NameScope) -> tuple[str, NameScope]:
    """Makes the SEQ of the last table the row number of the one before. DuckDB numbers them only if it is read."""
    *earlier, table, pieces = scope.tables
    seq, *others = pieces.columns
    numbered = NamedValue(seq.name, Value(quote_name(table.alias, _ROW_NUMBER), seq.value.type))
    sql = f"(SELECT *, row_number() OVER () AS {quote_name(_ROW_NUMBER)} FROM {left}) AS {quote_name(table.alias)}"
    tables = (*earlier, table, pieces._replace(columns=[numbered, *others]))
    return sql, replace(scope, tables=tables, columns=tuple(numbered if c == seq else c for c in scope.columns))
