"""Comparisons, Boolean logic, and choosing among values."""

import re
from collections.abc import Sequence

from tablemill.dialects.syntax.types import BOOLEAN, FLOAT, Kind
from tablemill.dialects.warehouse.casts import comparable, field_of, unify
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import NULL_VALUE, Value, fill, sharing

topic = Topic("Conditions")

_CANNOT_FAIL = re.compile(r"(CAST\()?[^()]*( AS \w+(\([\d, ]+\))?\))?")  # a column or a literal, perhaps made wider

topic.define({"NOT(boolean) boolean": "(NOT $0)", "IS NULL(any) boolean": "($0 IS NULL)"})
topic.define({f"IS {truth}(boolean) boolean": f"($0 IS {truth})" for truth in ("TRUE", "FALSE")})


def compare(operator: str, a: Value, b: Value, context: Context) -> str:
    is_equality = operator in ("=", "<>")
    if a.type.kind is b.type.kind is Kind.STRUCT and len(a.type.members) == len(b.type.members) and is_equality:
        # Field by field, because DuckDB takes two NULL fields to be equal.
        def build(x: str, y: str) -> str:
            fields = range(len(a.type.members))
            pairs = ((field_of(a._replace(sql=x), at), field_of(b._replace(sql=y), at)) for at in fields)
            return f"({' AND '.join(compare('=', *pair, context) for pair in pairs)})"

        return f"({'NOT ' * (operator == '<>')}{sharing([a.sql, b.sql], build)})"
    left, right = comparable([a, b], context, ordered="DISTINCT" not in operator and not is_equality)
    larger = int(operator in ("<", "<="))  # the side on which DuckDB's NaN, its largest number, would make it hold
    if "DISTINCT" in operator or not _may_be_nan((a, b)[larger], context):
        return f"({left} {operator} {right})"
    is_unordered = f"(isnan(${larger}) AND ${1 - larger} IS NOT NULL)"
    return fill(f"($0 {operator} $1 {'OR' if operator == '<>' else 'AND NOT'} {is_unordered})", left, right)


@topic.rule("=, <>, <, <=, >, >=, IS DISTINCT FROM", "value, value")
def _compare(call: Call) -> Value:
    return Value(compare(call.name, call[0], call[1], call.context), BOOLEAN)


@topic.rule("BETWEEN", "value, low, high")
def _between(call: Call) -> Value:
    template, context = "($0 BETWEEN $1 AND $2)", call.context
    if _may_be_nan(call[0], context) or _may_be_nan(call[2], context):
        value, low, high = (Value(f"${at}", FLOAT) for at in range(3))
        template = f"({compare('>=', value, low, context)} AND {compare('<=', value, high, context)})"
    return Value(fill(template, *comparable(call.values(), context, ordered=True)), BOOLEAN)


@topic.rule("IN", "value, candidate[, ...]")
def _among(call: Call) -> Value:
    if call[0].type.kind is Kind.STRUCT:
        return Value(f"({' OR '.join(compare('=', call[0], row, call.context) for row in call.values(1))})", BOOLEAN)
    sought, *others = comparable(call.values(), call.context)
    if any(_may_be_nan(value, call.context) for value in call.values(1)):
        return Value(fill("($0 IN ($*) AND NOT isnan($0))", sought, *others), BOOLEAN)
    return Value(f"({sought} IN ({', '.join(others)}))", BOOLEAN)


@topic.rule("AND, OR", "boolean, boolean[, ...]")
def _connect(call: Call) -> Value:
    return Value(f"({f' {call.name} '.join(call.typed(at, BOOLEAN).sql for at in range(len(call)))})", BOOLEAN)


@topic.rule("CASE WHEN", "condition, then, else[, ...]")
def first_true(call: Call) -> Value:
    conditions = [call.typed(at, BOOLEAN).sql for at in range(0, len(call) - 1, 2)]
    return choice(conditions, [*call.values()[1::2], call[len(call) - 1]], call.context)


def first_equal(call: Call, operator: str = "=") -> Value:
    subject, *rest = call.values()
    otherwise = rest.pop() if len(rest) % 2 else NULL_VALUE
    results = unify([*rest[1::2], otherwise], call.context)

    def build(sql: str) -> str:
        tests = [compare(operator, subject._replace(sql=sql), case, call.context) for case in rest[::2]]
        return choice(tests, results, call.context).sql

    if subject.is_volatile:  # it must be drawn once for all the branches
        return Value(sharing([subject.sql], build), results[0].type)
    return Value(build(subject.sql), results[0].type)


topic.add("CASE OF", "value, match, result, else[, ...]", first_equal)


@topic.rule("COALESCE", "value[, ...]")
@topic.rule("IFNULL", "value, fallback")
def coalesce(call: Call) -> Value:
    values = unify(call.values(), call.context)
    if all(_CANNOT_FAIL.fullmatch(value.sql) for value in values[1:]) or any(value.is_volatile for value in values):
        return Value(f"coalesce({', '.join(value.sql for value in values)})", values[0].type)
    # DuckDB's COALESCE may work out an argument that a row does not need, and fail on it.
    return choice([f"{value.sql} IS NOT NULL" for value in values[:-1]], values, call.context)


def null_if(a: Value, b: Value, context: Context) -> Value:
    def build(x: str, y: str) -> str:
        return f"CASE WHEN {compare('=', a._replace(sql=x), b._replace(sql=y), context)} THEN NULL ELSE {x} END"

    return Value(sharing([a.sql, b.sql], build), a.type)


@topic.rule("NULLIFZERO, ZEROIFNULL", "number")
def _zero_and_null(call: Call) -> Value:
    value = call.number(0)
    template = "CASE WHEN $0 <> 0 THEN $0 END" if call.name == "NULLIFZERO" else "coalesce($0, 0)"
    return Value(f"CAST({fill(template, value)} AS {value.type.sql})", value.type)


@topic.rule("GREATEST, LEAST", "value[, ...]")
def extreme(call: Call) -> Value:
    """A NULL makes the result NULL, unless the name goes on, as in GREATEST_IGNORE_NULLS."""
    values = unify(call.values(), call.context)
    function, _, ignoring = call.name.lower().partition("_")

    def build(*sqls: str) -> str:
        keys = [call.context.sort_key(Value(sql, values[0].type)) for sql in sqls]
        extreme = f"{function}({', '.join(sqls)})"
        if function == "least" and values[0].type.kind is Kind.FLOAT and call.context.nan_is_unordered:
            extreme = f"CASE WHEN isnan(greatest({', '.join(sqls)})) THEN CAST('nan' AS DOUBLE) ELSE {extreme} END"
        if values[0].type.is_json:
            extreme = f"[{', '.join(sqls)}][list_position([{', '.join(keys)}], {function}({', '.join(keys)}))]"
        return extreme if ignoring else f"CASE WHEN {' AND '.join(f'{x} IS NOT NULL' for x in sqls)} THEN {extreme} END"

    return Value(sharing([value.sql for value in values], build), values[0].type)


def _may_be_nan(value: Value, context: Context) -> bool:
    return context.nan_is_unordered and value.type.kind is Kind.FLOAT and not value.is_literal


def choice(conditions: Sequence[str], results: Sequence[Value], context: Context) -> Value:
    *chosen, otherwise = unify(results, context)
    branches = " ".join(f"WHEN {test} THEN {value.sql}" for test, value in zip(conditions, chosen, strict=True))
    return Value(f"CASE {branches} ELSE {otherwise.sql} END", otherwise.type)
