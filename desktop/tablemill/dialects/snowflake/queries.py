"""What Snowflake's expressions and queries have of their own."""

from dataclasses import replace

from msgspec import structs

from tablemill.dialects.snowflake.functions import FUNCTIONS
from tablemill.dialects.snowflake.functions.dates import interval_steps
from tablemill.dialects.snowflake.functions.tables import NUMBERED
from tablemill.dialects.snowflake.parser import SnowflakeParser
from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.types import Kind, Type
from tablemill.dialects.warehouse.queries.translator import Translator
from tablemill.dialects.warehouse.refusals import placed, unsupported
from tablemill.dialects.warehouse.scope import FromTable, NamedValue, NameScope
from tablemill.dialects.warehouse.values import Value
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_name, quote_text

_ROW_NUMBER = "row for SEQ"


class SnowflakeTranslator(Translator):
    functions = FUNCTIONS
    joins_need_conditions = False
    unpivot_label_comes_first = True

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
