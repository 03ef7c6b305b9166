"""What BigQuery's expressions and queries have of their own."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from tablemill.dialects.bigquery.formats import BigQueryFormattedCast
from tablemill.dialects.bigquery.functions import FUNCTIONS
from tablemill.dialects.bigquery.functions.intervals import interval_literal
from tablemill.dialects.bigquery.information_schema import VIEWS, tables_seen
from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.types import INT64, TEXT, Kind, Type
from tablemill.dialects.warehouse.casts import coerce
from tablemill.dialects.warehouse.information_schema import ListedTable, catalog_rows
from tablemill.dialects.warehouse.queries.translator import Translator
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.scope import TranslatedQuery
from tablemill.dialects.warehouse.values import Value, text_value
from tablemill.model.errors import SqlError


class BigQueryTranslator(Translator):
    functions = FUNCTIONS
    joins_need_conditions = derives_from_group_keys = aggregates_outer_columns = True
    unpivot_label_comes_first = limit_may_be_null = False

    def variable(self, name: str) -> Value:
        return text_value(self.context.time_zone) if name.lower() == "@@time_zone" else super().variable(name)

    def cast(self, value: Value, node: tree.Cast) -> Value:
        if node.format is None:
            return super().cast(value, node)
        if (format := self.value(node.format).constant) is None:
            raise unsupported("A FORMAT that is not a constant", at=node.format.at)
        zone = coerce(self.value(node.zone), TEXT, self.context) if node.zone else None
        return BigQueryFormattedCast(format, self.context, zone).cast(value, node.type, node.safe)

    def interval(self, node: tree.Interval) -> Value:
        return interval_literal(self.value(node.amount), node.unit, self.context)

    def frame_distance(self, node: tree.Node) -> str:
        """So long a one would reach the float that stands for minus infinity in the window's order."""
        distance = super().frame_distance(node)
        if float(self.value(node).constant or 0) > 1e290:
            raise unsupported("A window frame longer than 1e290", "Write UNBOUNDED.", node.at)
        return distance

    def before_source(self, node: tree.Source) -> tree.Source:
        path = node.of.parts if isinstance(node.of, tree.Name) else ()
        if len(path) > 1 and self.scope.table_named(path[0]):  # an array in an earlier table
            return replace(node, of=tree.Call(node.of.at, "UNNEST", (node.of,)), alias=node.alias or path[-1])
        if node.offset_alias and not (isinstance(node.of, tree.Call) and node.of.name == "UNNEST"):
            raise SqlError("WITH OFFSET belongs after UNNEST.")
        return node

    def catalog_view(self, parts: Sequence[str], tables: Sequence[ListedTable]) -> TranslatedQuery:
        return catalog_rows(VIEWS, parts[-1], tables_seen(parts[:-2], tables))

    def as_table(self, rows: TranslatedQuery) -> TranslatedQuery:
        """A bare NULL takes any type only in the query that writes it."""
        fields = (field._replace(type=INT64) if field.type.kind is Kind.NULL else field for field in rows.fields)
        return rows._replace(fields=tuple(fields))

    def pivot_heading(self, text: str, type: Type) -> str:
        if type.is_exact or type.kind is Kind.DATE:
            return re.sub(r"^_-", "minus_", f"_{text}").replace(".", "_point_").replace("-", "_")
        if type.kind is not Kind.TEXT or not text:
            raise SqlError("This value of the PIVOT needs an alias.")
        return text

    def pivot_column_name(self, heading: str, aggregate_alias: str | None) -> str:
        return "_".join(filter(None, [aggregate_alias, heading.removeprefix("_")])) if aggregate_alias else heading
