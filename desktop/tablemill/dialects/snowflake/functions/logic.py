"""Snowflake's own conditions."""

from functools import partial

from tablemill.dialects.syntax.types import BOOLEAN
from tablemill.dialects.warehouse.functions.logic import (
    choice,
    coalesce,
    compare,
    extreme,
    first_equal,
    first_true,
    null_if,
)
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.values import Value

topic = Topic("Conditions")

topic.define(
    {
        "BOOLAND(boolean, boolean) boolean": "($0 AND $1)",
        "BOOLOR(boolean, boolean) boolean": "($0 OR $1)",
        "BOOLXOR(boolean, boolean) boolean": "($0 <> $1)",
        "BOOLNOT(boolean) boolean": "(NOT $0)",
    },
)
topic.add("IFF", "condition, then, else", first_true)
topic.add("DECODE", "value, match, result[, ...]", partial(first_equal, operator="IS NOT DISTINCT FROM"))
topic.add("NVL", "value, fallback", coalesce)
topic.add("NULLIF", "value, value", lambda call: null_if(call[0], call[1], call.context))
topic.add("GREATEST_IGNORE_NULLS, LEAST_IGNORE_NULLS", "value[, ...]", extreme)


@topic.rule("EQUAL_NULL", "value, value")
def _equal_null(call: Call) -> Value:
    return Value(compare("IS NOT DISTINCT FROM", call[0], call[1], call.context), BOOLEAN)


@topic.rule("NVL2", "value, present, absent")
def _if_present(call: Call) -> Value:
    return choice([f"{call[0].sql} IS NOT NULL"], call.values(1), call.context)
