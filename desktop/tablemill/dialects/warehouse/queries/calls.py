"""Finds the rule for a call, or the user's own function, and checks the call against it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import TYPE_CHECKING

from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.commands import CreateFunction
from tablemill.dialects.syntax.types import Type
from tablemill.dialects.warehouse.casts.explicit import cast
from tablemill.dialects.warehouse.casts.implicit import coerce, coerces
from tablemill.dialects.warehouse.functions.call import Call, Role
from tablemill.dialects.warehouse.functions.refused import REFUSED
from tablemill.dialects.warehouse.functions.rules import RULES, Rule
from tablemill.dialects.warehouse.refusals import placed, unsupported
from tablemill.dialects.warehouse.values import Value, bind
from tablemill.model.errors import SqlError

if TYPE_CHECKING:
    from tablemill.dialects.warehouse.queries.expressions import Expressions

_TREATS_NULLS = {"ARRAY_AGG", "APPROX_QUANTILES", "PERCENTILE_CONT", "PERCENTILE_DISC"}
_TREATS_NULLS |= {"LAG", "LEAD", "FIRST_VALUE", "LAST_VALUE", "NTH_VALUE", "NTH_VALUE FROM LAST"}
_NEVER_SAFE = {"IF", "IFNULL", "NULLIF", "COALESCE"}


def translate(node: tree.Call, expressions: Expressions) -> Value:
    context = expressions.context
    if node.name in context.session.functions:
        return _own_function(node, expressions)
    if counter := expressions.scope.parameters.get(f"{node.name}()"):
        return counter
    if (rule := RULES[context.dialect.language].get(node.name)) is None:
        raise unknown_function(node.name, expressions)
    node = replace(node, arguments=positional(node, rule.named), named=()) if node.named else node
    _check(node, rule, context.snowflake)
    if node.distinct and node.order:
        _check_distinct_order(node, expressions)
    if rule.role is not Role.SCALAR and not node.window and context.snowflake and expressions.scope.aliases_first:
        expressions = expressions.within(replace(expressions.scope, aliases_first=False))
    value = _safely(node, rule, expressions) if node.safe else rule.translate(Call(node, expressions))
    if rule.role is not Role.SCALAR:
        expressions.scope.aggregates.append(value.sql)
    return value


def positional(node: tree.Call, names: Sequence[str]) -> tuple[tree.Node, ...]:
    """The arguments, with those given by name in their places, and `Default` in the gaps."""
    given = dict(enumerate(node.arguments))
    for name, argument in node.named:
        if name not in names or names.index(name) in given:
            raise unsupported(f"The argument {name} of {node.name}", "Leave it out.", argument.at)
        given[names.index(name)] = argument
    return tuple(given.get(at, tree.Default(node.at)) for at in range(max(given, default=-1) + 1))


def bound_function(node: tree.Call, expressions: Expressions) -> tuple[CreateFunction, dict[str, Value]]:
    """The user's function that fits the call, and the values of its parameters."""
    context, fitting = expressions.context, []
    for function in context.session.functions[node.name]:
        nodes = positional(node, [parameter.name.upper() for parameter in function.parameters])
        nodes += (tree.Default(node.at),) * (len(function.parameters) - len(nodes))
        given = [
            p.default if isinstance(n, tree.Default) else n for n, p in zip(nodes, function.parameters, strict=False)
        ]
        if len(nodes) == len(function.parameters) and all(given):
            pairs = [(p, expressions.value(n)) for p, n in zip(function.parameters, given, strict=True) if n]
            if all(coerces(value, p.type, context) for p, value in pairs if p.type):
                fitting.append((function, pairs))
    if not fitting:
        raise SqlError(f"The function {node.name} does not take these arguments.")
    function, pairs = min(fitting, key=lambda fit: sum(_differ(p.type, v.type) for p, v in fit[1] if p.type))
    values = {context.dialect.column_key(p.name): coerce(v, p.type, context) if p.type else v for p, v in pairs}
    return function, {name: value._replace(is_literal=False) for name, value in values.items()}


def unknown_function(name: str, expressions: Expressions) -> SqlError:
    dialect = expressions.context.dialect
    if name in REFUSED[dialect.language]:
        return unsupported(name, REFUSED[dialect.language][name])
    close = get_close_matches(name, [*RULES[dialect.language], *expressions.context.session.functions], n=1)
    advice = f"Did you mean {close[0]}?" if close else "Write it with other functions, or as a SQL function."
    return SqlError(f"{name} is not a function of {dialect.language.label}, or is not supported in Tablemill. {advice}")


def _differ(a: Type, b: Type) -> bool:
    return a.kind is not b.kind and not (a.is_exact and b.is_exact)


def _own_function(node: tree.Call, expressions: Expressions) -> Value:
    function, parameters = bound_function(node, expressions)
    if isinstance(function.returns, tuple) or node != tree.Call(node.at, node.name, node.arguments, node.named):
        raise SqlError(f"{node.name} cannot be called in this way.")

    def result(*sqls: str) -> Value:
        values = {name: value._replace(sql=sql) for (name, value), sql in zip(parameters.items(), sqls, strict=True)}
        with placed(node.at, always=True):
            value = expressions.within(expressions.scope.apart(values)).value(function.body)
        convert = cast if expressions.context.snowflake else coerce
        returned = (
            convert(value, function.returns, expressions.context) if isinstance(function.returns, Type) else value
        )
        return Value(returned.sql, returned.type)

    sqls = [value.sql for value in parameters.values()]
    inline = result(*sqls)
    is_drawn_once = any(value.is_volatile for value in parameters.values())
    return Value(bind(sqls, lambda *bound: result(*bound).sql), inline.type) if is_drawn_once else inline


def _check(node: tree.Call, rule: Rule, snowflake: bool) -> None:
    if not rule.takes(len(node.arguments)):
        raise SqlError(f"{node.name} does not take {len(node.arguments)} arguments. It takes {rule.usage}.")
    if rule.role is Role.WINDOW and not node.window:
        raise SqlError(f"{node.name} needs OVER (...).")
    is_bigquery_offset = not snowflake and node.name in ("LAG", "LEAD")
    misplaced = {
        "OVER": node.window and rule.role is Role.SCALAR,
        "DISTINCT": node.distinct and rule.role in (Role.SCALAR, Role.WINDOW),
        "ORDER BY or LIMIT": (node.order or node.limit) and rule.role is not Role.ORDERED,
        "IGNORE or RESPECT NULLS": node.ignore_nulls is not None
        and (node.name not in _TREATS_NULLS or is_bigquery_offset),
        "HAVING": node.having and node.name != "ANY_VALUE",
        "SAFE.": node.safe and (rule.role is not Role.SCALAR or node.name in _NEVER_SAFE),
    }
    for what, is_misplaced in misplaced.items():
        if is_misplaced:
            raise unsupported(f"{node.name} with {what}", "Leave it out.")


def _check_distinct_order(node: tree.Call, expressions: Expressions) -> None:
    gathered = expressions.value(node.arguments[0]).sql
    for key, _, _ in node.order:
        if not isinstance(key, tree.Literal) and expressions.value(key).sql != gathered:
            raise SqlError(f"With DISTINCT, {node.name} can be ordered only by what it gathers.", key.at)


def _safely(node: tree.Call, rule: Rule, expressions: Expressions) -> Value:
    """SAFE. hides the errors of the function, but not those of its arguments."""
    call = Call(node, expressions)
    type = rule.translate(call).type
    varying = {at: value for at, value in call.translated.items() if value.constant is None}

    def build(*sqls: str) -> str:
        call.translated.update({at: varying[at]._replace(sql=sql) for at, sql in zip(varying, sqls, strict=True)})
        return f"TRY({rule.translate(call).sql})"

    return Value(bind([value.sql for value in varying.values()], build), type)
