"""Writes a query in Spark SQL: its clauses and operators. A kind of node that is not listed here is refused."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from sqlglot import exp
from sqlglot.errors import ErrorLevel
from sqlglot.generator import Generator

from tablemill.model.tables import Column, ColumnKind
from tablemill.sql.to_spark.functions import NO_ORDER, Call, SortKey, date_part, shifted_date, translated_call
from tablemill.sql.to_spark.reading import VARIABLE_MARK, Binder, Untranslatable, as_duckdb
from tablemill.sql.to_spark.rewrites import has_variable
from tablemill.sql.to_spark.values import MOMENTS, Value, literal, quoted

_SAME_MEANING = {
    getattr(exp, name)
    for name in """Select From Where Group Having Qualify Order Ordered Distinct With CTE Union Except Intersect
        Subquery Values Tuple TableAlias Alias Column Star Dot Paren Null Boolean Var Case And Or Neg Exists
        WindowSpec Rollup Cube GroupingSets Offset CurrentDate CurrentTimestamp Mul Mod""".split()
}
_COMPARISONS = {exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In, exp.Between}
_MODIFIERS = exp.Window | exp.Filter | exp.IgnoreNulls | exp.RespectNulls
_NEED_AN_ORDER = {"row_number", "ntile", "lag", "lead", "first_value", "last_value", "nth_value"}
_SMALL_INTEGERS = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")
_UNITS = {unit: unit for unit in "YEAR MONTH WEEK DAY HOUR MINUTE SECOND".split()} | {"QUARTER": "3 MONTH"}


class SparkWriter(Generator):
    """It never changes the tree, about which DuckDB is asked along the way."""

    def __init__(self, binder: Binder, statement: exp.Expr) -> None:
        super().__init__(dialect="spark", unsupported_level=ErrorLevel.IMMEDIATE)
        self._binder, self._statement = binder, statement

    def sql(self, expression: str | exp.Expr | None, key: str | None = None, comment: bool = True) -> str:
        if key or not isinstance(expression, exp.Expr):
            return super().sql(expression, key, comment)
        if type(expression) in _SAME_MEANING:
            sql = super().sql(expression, comment=comment)
        else:
            rule: Callable[[exp.Expr], str] | None = getattr(self, f"_write_{expression.key}", None)
            if not (rule := self._write_comparison if type(expression) in _COMPARISONS else rule):
                shown = self._binder.unmarked(as_duckdb(expression))
                raise Untranslatable.of(shown if len(shown) < 50 else f"{shown[:48]}…", expression)
            sql = self.maybe_comment(rule(expression), expression if comment else None)
        return f"CAST({sql} AS FLOAT)" if self._is_widened(expression) else sql

    def binary(self, expression: exp.Binary, op: str) -> str:
        """sqlglot would write a chain of one operator without asking the rules about its links."""
        return f"{self.sql(expression.left)} {op} {self.sql(expression.right)}"

    def _value(self, node: exp.Expr) -> Value:
        return Value(node, self.sql, self._binder)

    def _sides(self, node: exp.Expr) -> tuple[Value, Value]:
        return self._value(node.this), self._value(node.expression)

    def _as_usual(self, node: exp.Expr) -> str:
        return super().sql(node, comment=False)

    # Where a FLOAT meets another number, DuckDB goes on in FLOAT, and Spark in DOUBLE.

    @cached_property
    def _has_floats(self) -> bool:
        is_stored = any(column.type == "FLOAT" for table in self._binder.tables.values() for column in table)
        return is_stored or any(each.is_type("float") for each in self._statement.find_all(exp.DataType))

    def _is_widened(self, node: exp.Expr) -> bool:
        if not self._has_floats:
            return False
        if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div):
            return self._value(node).column.type == "FLOAT"
        if type(parent := node.parent) in _COMPARISONS and parent and node is not parent.this and node.is_number:
            return self._value(parent.this).column.type == "FLOAT" and self._value(node).kind is ColumnKind.DECIMAL
        return False

    # Clauses

    def _write_identifier(self, node: exp.Identifier) -> str:
        return node.name if VARIABLE_MARK in node.name else quoted(node.name)

    def _write_table(self, node: exp.Table) -> str:
        if isinstance(node.this, exp.Anonymous):
            return self._series(node)
        if node.db:
            raise Untranslatable.of(f"Reading {as_duckdb(node)} from Storage", node, "Map the table as an input.")
        return self._as_usual(node)

    def _series(self, node: exp.Table) -> str:
        name, bounds = node.this.name.lower(), [self._value(each) for each in node.this.expressions]
        if name not in ("range", "generate_series") or any(each.kind is not ColumnKind.INTEGER for each in bounds):
            raise Untranslatable.of(f"{name}() in FROM", node)
        start, stop, step = [*["0"] * (len(bounds) == 1), *map(str, bounds), "1"][:3]
        stop = stop if name == "range" else f"{stop} + CAST(sign({step}) AS INT)"
        column = quoted(next(iter(node.alias_column_names), name))
        return f"range({start}, {stop}, {step}) AS {quoted(node.alias or name)}({column})"

    def _write_unnest(self, node: exp.Unnest) -> str:
        if node.args.get("offset") or len(node.expressions) > 1 or not node.alias_column_names:
            raise Untranslatable.of("This unnest()", node, "Write it like unnest(list) AS t(item).")
        lateral = "LATERAL " * isinstance(node.parent, exp.Join)
        return f"{lateral}explode({self.sql(node.expressions[0])}) AS {self.sql(node, 'alias')}"

    def _write_lateral(self, node: exp.Lateral) -> str:
        if not isinstance(node.this, exp.Subquery):
            raise Untranslatable.of("LATERAL with a function", node)
        return self._as_usual(node)

    def _write_join(self, node: exp.Join) -> str:
        if node.method not in ("", "NATURAL"):
            raise Untranslatable.of(f"{node.method} JOIN", node)
        return self._as_usual(node)

    def _write_limit(self, node: exp.Limit) -> str:
        query = node.parent
        is_harmless = query is self._statement or node.expression.name == "0" or node.find_ancestor(exp.Exists)
        if not (is_harmless or (query and query.args.get("order"))):
            raise Untranslatable.of("LIMIT without an order", node, NO_ORDER)
        return self._as_usual(node)

    def cte_sql(self, expression: exp.CTE) -> str:
        return f"{self.sql(expression, 'alias')} AS {self.wrap(expression)}"  # without MATERIALIZED

    # Values and operators

    def _write_literal(self, node: exp.Expr) -> str:
        return literal(node.name) if not isinstance(node, exp.Literal) or node.is_string else node.name

    _write_rawstring = _write_bytestring = _write_literal

    def _write_comparison(self, node: exp.Expr) -> str:
        if isinstance(node, exp.Binary) and isinstance(node.this, exp.Predicate):
            return self._as_usual(type(node)(this=f"{self._value(node.this)}", expression=self.sql(node.expression)))
        return self._as_usual(node)

    def _write_is(self, node: exp.Is) -> str:
        return f"{self._value(node.this)} IS {'NOT ' * bool(node.args.get('negate'))}{self.sql(node.expression)}"

    def _write_not(self, node: exp.Not) -> str:
        if isinstance(test := node.this, exp.Is) and not test.args.get("negate") and not test.comments:
            return f"{self._value(test.this)} IS NOT {self.sql(test.expression)}"
        return self._as_usual(node)

    def _write_cast(self, node: exp.Cast) -> str:
        (to,) = self._binder.described(f"SELECT NULL::{as_duckdb(node.to)}")
        return self._value(node.this).cast(to, "TRY_CAST" if isinstance(node, exp.TryCast) else "CAST")

    _write_trycast = _write_cast

    def _write_add(self, node: exp.Add) -> str:
        left, right = self._sides(node)
        left, right = (right, left) if right.kind in MOMENTS else (left, right)
        return shifted_date(left, "+", right) if left.kind in MOMENTS else self._as_usual(node)

    def _write_sub(self, node: exp.Sub) -> str:
        left, right = self._sides(node)
        if left.kind is right.kind is ColumnKind.DATE:
            return f"datediff({left.bare}, {right.bare})"
        if right.kind in MOMENTS:
            raise Untranslatable.of("The difference of two timestamps", node, "Use date_diff().")
        return shifted_date(left, "-", right) if left.kind in MOMENTS else self._as_usual(node)

    def _write_div(self, node: exp.Expr) -> str:
        """DuckDB divides as floats, where Spark would round the quotient of decimals."""
        left, right = self._sides(node)
        if not left.kind.is_number:
            raise Untranslatable.of(f"Dividing {left.column.type}", node)
        types = {left.column.type, right.column.type}
        is_float = "DOUBLE" in types or types.issubset(_SMALL_INTEGERS)
        return f"{left if is_float and not has_variable(node) else left.double} / {right}"

    def _write_intdiv(self, node: exp.IntDiv) -> str:
        left, right = self._sides(node)
        return f"{left} DIV {right}" if self._value(node).kind is ColumnKind.INTEGER else self._write_div(node)

    def _write_pow(self, node: exp.Pow) -> str:
        return self._call("pow", node, node.this, node.expression)

    def _write_dpipe(self, node: exp.DPipe) -> str:
        parts = [self._value(part) for part in node.flatten(unnest=False)]
        if any(part.kind is ColumnKind.NESTED for part in parts):
            return f"concat({', '.join(part.bare for part in parts)})"
        return " || ".join(part.text for part in parts)

    def _write_like(self, node: exp.Expr) -> str:
        """A backslash is an ordinary character in DuckDB's patterns."""
        text, pattern = self._sides(node)
        written = pattern.bare
        if not isinstance(node.parent, exp.Escape) and not re.fullmatch(r"'[^\\{]*'", written):
            written = rf"replace({written}, '\\', '\\\\')"
        return f"{text} {'NOT ' * bool(node.args.get('negate'))}{node.key.upper()} {written}"

    _write_ilike = _write_like

    def _write_escape(self, node: exp.Escape) -> str:
        return f"{self.sql(node.this)} ESCAPE {self.sql(node.expression)}"

    def _write_regexplike(self, node: exp.RegexpLike) -> str:
        return self._call("regexp_matches", node, node.this, node.expression)

    def _write_regexpfullmatch(self, node: exp.RegexpFullMatch) -> str:
        return self._call("regexp_full_match", node, node.this, node.expression)

    def _write_interval(self, node: exp.Interval) -> str:
        if not (unit := _UNITS.get(node.text("unit").upper().removesuffix("S"))):
            raise Untranslatable.of(as_duckdb(node), node, "Add one unit at a time, like INTERVAL 3 DAY.")
        is_plain = isinstance(node.this, exp.Literal) and re.fullmatch(r"-?[0-9]+", node.name)
        if is_plain and unit.isalpha():
            return f"INTERVAL {node.name} {unit}"
        count = node.name if is_plain else self._value(node.this).cast(Column("", "INTEGER"))
        return f"({count} * INTERVAL {'1 ' * unit.isalpha()}{unit})"

    def _write_array(self, node: exp.Array) -> str:
        if any(isinstance(each, exp.Query) for each in node.expressions):
            raise Untranslatable.of("A list made from a query", node)
        return self._call("list_value", node, *node.expressions)

    def _write_bracket(self, node: exp.Bracket) -> str:
        if not self._value(node.this).column.type.endswith("]"):
            raise Untranslatable.of("[] on anything but a list", node)
        return self._call("list_extract", node, node.this, *node.expressions)

    def _write_struct(self, node: exp.Struct) -> str:
        fields = (f"{literal(each.name)}, {self.sql(each.expression)}" for each in node.expressions)
        return f"named_struct({', '.join(fields)})"

    # Calls

    def _write_if(self, node: exp.If) -> str:
        return f"if({self.sql(node.this)}, {self.sql(node, 'true')}, {self.sql(node, 'false') or 'NULL'})"

    def _write_extract(self, node: exp.Extract) -> str:
        return date_part(node.name, self._value(node.expression))

    def _write_strposition(self, node: exp.StrPosition) -> str:
        return self._call("strpos", node, node.this, node.args["substr"])

    def _write_substring(self, node: exp.Substring) -> str:
        return self._call("substr", node, node.this, node.args.get("start"), node.args.get("length"))

    def _write_trim(self, node: exp.Trim) -> str:
        name = {"LEADING": "ltrim", "TRAILING": "rtrim"}.get(node.args.get("position") or "", "trim")
        return self._call(name, node, node.this, node.expression)

    def _call(self, name: str, node: exp.Expr, *arguments: exp.Expr | None) -> str:
        return translated_call(Call(name, [self._value(each) for each in arguments if each], self._value(node)))

    def _write_window(self, node: exp.Window) -> str:
        return f"{self.sql(node.this)} AS {self._over(node)}" if node.arg_key == "windows" else self._write_call(node)

    def _write_call(self, whole: exp.Expr) -> str:
        """A call with all that surrounds its arguments, which sqlglot keeps in nodes of their own."""
        node: Any = whole
        tail, distinct, order = "", "", tuple[SortKey, ...]()
        while isinstance(node, _MODIFIERS):
            tail, node = self._modifier(node) + tail, node.this
        if not isinstance(node, exp.Anonymous):
            raise Untranslatable.of(as_duckdb(node), node)
        name, arguments = node.name.lower(), list(node.expressions)
        while arguments and isinstance(last := arguments[-1], _MODIFIERS | exp.Order | exp.Distinct):
            if isinstance(last, exp.Window | exp.Filter):
                break
            arguments[-1:] = last.expressions if isinstance(last, exp.Distinct) else [last.this]
            if isinstance(last, exp.Order):
                order = tuple(self._sort_key(each) for each in last.expressions)
            elif isinstance(last, exp.Distinct):
                distinct = "DISTINCT "
            else:
                tail = self._modifier(last) + tail
        if isinstance(whole, exp.Window):
            self._refuse_without_order(name, whole, has_own_order=bool(order))
        if name == "unnest":
            return self._explode(node)
        values = [self._value(each) for each in arguments if not isinstance(each, exp.Star)]
        return translated_call(Call(name, values, self._value(whole), distinct, order, tail))

    _write_anonymous = _write_filter = _write_ignorenulls = _write_respectnulls = _write_call

    def _sort_key(self, node: exp.Ordered) -> SortKey:
        return SortKey(self._value(node.this), bool(node.args.get("desc")), bool(node.args.get("nulls_first")))

    def _modifier(self, node: exp.Expr) -> str:
        if isinstance(node, exp.Window):
            return f" OVER {self._over(node)}"
        if isinstance(node, exp.Filter):
            return f" FILTER ({self.sql(node.expression).strip()})"
        return " IGNORE NULLS" * isinstance(node, exp.IgnoreNulls)

    def _over(self, node: exp.Window) -> str:
        if (spec := node.args.get("spec")) and spec.args.get("exclude"):
            raise Untranslatable.of("EXCLUDE in a window", node)
        parts = [self.partition_by_sql(node), self.sql(node, "order").strip(), self.sql(spec)]
        if node.args.get("alias") and any(parts):
            raise Untranslatable.of("A window that adds to a named one", node)
        return self.sql(node, "alias") or f"({' '.join(filter(None, parts))})"

    def _refuse_without_order(self, name: str, window: exp.Window, has_own_order: bool) -> None:
        named = window.parent_select.args.get("windows") or () if window.parent_select else ()
        window = next((each for each in named if each.name.lower() == window.alias.lower()), window)
        spec = window.args.get("spec")
        counts_rows = spec and spec.text("kind").upper() == "ROWS" and spec.text("end").upper() != "UNBOUNDED"
        if has_own_order and name in _NEED_AN_ORDER:
            raise Untranslatable.of(f"ORDER BY inside {name}()", window, "Put it after OVER.")
        if (name in _NEED_AN_ORDER or counts_rows) and not window.args.get("order"):
            raise Untranslatable.of(f"{name}() without an order", window.parent, NO_ORDER)

    def _explode(self, node: exp.Anonymous) -> str:
        """Of two in one query, DuckDB pairs the items, and Spark combines each with each."""
        select = node.parent_select
        calls = [c for each in select.selects for c in each.find_all(exp.Anonymous)] if select else []
        if len(node.expressions) > 1 or [call.name.lower() for call in calls].count("unnest") != 1:
            raise Untranslatable.of("More than one unnest() in a query", node)
        return f"explode({self.sql(node.expressions[0])})"
