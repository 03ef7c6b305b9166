"""BigQuery's own conditions."""

from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.types import NULL, TEXT
from tablemill.dialects.warehouse.casts import unify
from tablemill.dialects.warehouse.functions.logic import first_true, null_if
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.values import Value, bind

topic = Topic("Conditions")

topic.define({"IS UNKNOWN(boolean) boolean": "($0 IS NULL)"})
topic.add("IF", "condition, then, else", first_true)


@topic.rule("NULLIF", "value, value")
def _null_if(call: Call) -> Value:
    a, b = unify(call.values(), call.context)
    return null_if(a, b, call.context)


@topic.rule("ERROR", "message")
def _error(call: Call) -> Value:
    return Value(f"tm_fail(coalesce({call.typed(0, TEXT).sql}, 'ERROR(NULL)'))", NULL)


@topic.rule("WITH (...)", "value, function")
def _with_variable(call: Call) -> Value:
    value, function = call[0], call.node.arguments[1]
    assert isinstance(function, tree.Lambda)
    name = call.context.dialect.column_key(function.parameters[0][0])

    def result(sql: str) -> Value:
        return call.translator.with_values({name: Value(sql, value.type, value.constant)}).value(function.body)

    inline = result(value.sql)
    return Value(bind([value.sql], lambda sql: result(sql).sql) if value.is_volatile else inline.sql, inline.type)
