"""Translates expressions within a scope."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from math import isinf

from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.types import BINARY, BOOLEAN, FLOAT, INT64, TEXT, VARIANT, Kind
from tablemill.dialects.warehouse.casts.explicit import cast
from tablemill.dialects.warehouse.casts.implicit import coerce, number_literal, sort_key
from tablemill.dialects.warehouse.functions import intervals
from tablemill.dialects.warehouse.functions.conversions import formatted
from tablemill.dialects.warehouse.functions.snowflake_objects import member
from tablemill.dialects.warehouse.queries import calls, stars, subqueries, windows
from tablemill.dialects.warehouse.queries.names import parts_of
from tablemill.dialects.warehouse.queries.scope import Column, Relation, Scope, members_of, packed
from tablemill.dialects.warehouse.refusals import placed, unsupported
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import NULL_VALUE, Value, checked_size, text_value
from tablemill.model.errors import SqlError

TranslateQuery = Callable[[tree.Query, Scope], Relation]


class Expressions:
    def __init__(self, scope: Scope, translate_query: TranslateQuery) -> None:
        self.scope, self._translate_query = scope, translate_query

    @property
    def context(self) -> Context:
        return self.scope.context

    @property
    def row_filter(self) -> str:
        return self.scope.row_filter

    def within(self, scope: Scope) -> "Expressions":
        return Expressions(scope, self._translate_query)

    def with_values(self, values: dict[str, Value]) -> "Expressions":
        return self.within(replace(self.scope, parameters={**self.scope.parameters, **values}))

    def query(self, node: tree.Query) -> Relation:
        return self._translate_query(node, self.scope)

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

    def column(self, item: tree.Item) -> Column:
        return Column(item.alias or self._own_name(item.value), self.value(item.value))

    def star(self, node: tree.Star) -> list[Column]:
        return stars.expand(node, self)

    def ordering(self, order: Sequence[tree.Ordering]) -> str:
        keys = ((sort_key(self.value(each.key), self.context), each) for each in order)
        return ", ".join(f"{key} {windows.direction(each, self.context)}" for key, each in keys)

    def window(self, window: tree.Window, whole_by_default: bool) -> str:
        return windows.window(window, whole_by_default, self)

    def early_window(self, sql: str) -> str:
        """A column with the value of a window function, for use inside another."""
        if sql not in self.scope.early_windows:
            self.scope.early_windows.append(sql)
        return windows.early_column(self.scope.early_windows.index(sql))

    def _value(self, node: tree.Node) -> Value:
        match node:
            case tree.Call():
                return calls.translate(node, self)
            case tree.Name(parts=(name,)) if name in self.scope.items and not self.scope.pick(name, self.scope.columns):
                return self.within(replace(self.scope, items={})).value(self.scope.items[name])
            case tree.Name():
                value, fields = self.scope.resolve(parts_of(node, self))
                for name in fields:
                    value = self._member(value, name)
                return value
            case tree.Literal():
                return self._literal(node)
            case tree.Cast():
                return self._cast(node)
            case tree.Member():
                return self._member(self.value(node.operand), node.name)
            case tree.Variable():
                return self._variable(node.name)
            case tree.Subquery():
                return subqueries.translate(node, self)
            case tree.Struct() if node.fields:
                return packed([self.column(field) for field in node.fields])
            case tree.Interval() if not self.context.snowflake:
                return intervals.literal(self.value(node.amount), node.unit, self.context)
            case tree.Interval():
                raise unsupported("An INTERVAL as a value", "Add it to a date or a time.")
        raise SqlError("This cannot stand where a value is needed.")

    def _own_name(self, node: tree.Node) -> str:
        if isinstance(node, tree.Name):
            return parts_of(node, self)[-1]
        return node.name if isinstance(node, tree.Member) and not self.context.snowflake else ""

    def _literal(self, node: tree.Literal) -> Value:
        match node.kind:
            case Kind.TEXT:
                return text_value(node.text)
            case Kind.BOOLEAN:
                return Value(node.text.lower(), BOOLEAN, node.text.lower(), True)
            case Kind.BINARY:
                return Value(f"unhex('{node.text}')", BINARY, is_literal=True)
            case Kind.DECIMAL:
                return number_literal(node.text) if self.context.snowflake else _bigquery_number(node.text)
        return NULL_VALUE

    def _cast(self, node: tree.Cast) -> Value:
        value = self.value(node.operand)
        if node.format is None:
            return cast(value, node.type, self.context, node.safe)
        if (format := self.value(node.format).constant) is None:
            raise unsupported("A FORMAT that is not a constant", at=node.format.at)
        zone = coerce(self.value(node.zone), TEXT, self.context) if node.zone else None
        return formatted(value, node.type, format, self.context, node.safe, zone)

    def _member(self, value: Value, name: str) -> Value:
        if value.type.kind is Kind.STRUCT:
            return self.scope.need(name, members_of(value))
        if value.type.is_json or value.type.kind is Kind.NULL:
            return member(cast(value, VARIANT, self.context), name)
        advice = " Read it with PARSE_JSON() first." if value.type.kind is Kind.TEXT else ""
        raise SqlError(f"A {self.context.dialect.type_name(value.type)} has no field {name}.{advice}")

    def _variable(self, name: str) -> Value:
        key = name.upper() if name[0] == "$" else self.context.dialect.column_key(name)
        if key == "@@time_zone":
            return text_value(self.context.time_zone)
        if key not in self.context.session.variables:
            raise SqlError(f"There is no variable {name}.")
        return self.context.session.variables[key]


def _bigquery_number(text: str) -> Value:
    """A number with a point or an exponent is a FLOAT64."""
    is_hexadecimal = "x" in text.lower()
    if not (is_hexadecimal or text.lstrip("-").isdigit()):
        if isinf(float(text)):
            raise SqlError(f"{text[:40]} is too large for a FLOAT64.")
        return Value(f"CAST('{text}' AS DOUBLE)", FLOAT, text, True)
    if len(text) > 100 or not -(2**63) <= (whole := int(text, 16 if is_hexadecimal else 10)) < 2**63:
        raise SqlError(f"{text[:40]} is too large for an INT64.")
    return Value(str(whole), INT64, str(whole), True)
