"""Snowflake's window functions."""

from functools import partial

from tablemill.dialects.snowflake.functions.numbers import calculate
from tablemill.dialects.syntax.types import BOOLEAN, INT64
from tablemill.dialects.warehouse.functions.aggregates import COUNT
from tablemill.dialects.warehouse.functions.logic import compare
from tablemill.dialects.warehouse.functions.rules import Call, Role, Topic
from tablemill.dialects.warehouse.functions.windows import RANKS, neighbour, over, positioned, rank
from tablemill.dialects.warehouse.values import Value

topic = Topic("Window functions")


topic.add(RANKS, "", rank, Role.WINDOW)
topic.add("NTILE", "buckets", rank, Role.WINDOW)
topic.add("LAG, LEAD", "value[, offset[, default]]", neighbour, Role.WINDOW)
topic.add("FIRST_VALUE, LAST_VALUE", "value", partial(positioned, whole=True), Role.WINDOW)
topic.add("NTH_VALUE", "value, position", partial(positioned, whole=True), Role.WINDOW)


@topic.rule("SEQ4, SEQ8", "")
def _sequence(_: Call) -> Value:
    """Numbers the rows from 0. In a query of GENERATOR, the translator gives that table's numbers instead."""
    return Value("(row_number() OVER () - 1)", COUNT)


@topic.rule("CONDITIONAL_TRUE_EVENT", "condition", Role.WINDOW)
def _events(call: Call) -> Value:
    return _times_so_far(call, call.typed(0, BOOLEAN).sql)


@topic.rule("CONDITIONAL_CHANGE_EVENT", "value", Role.WINDOW)
def _changes(call: Call) -> Value:
    """NULL is no change. Snowflake does not say whether another value after it is one."""
    value = call[0]
    before, known = (Value(over(call, "lag", value.sql + nulls), value.type) for nulls in ("", " IGNORE NULLS"))
    unknown = "tm_fail('Tablemill cannot count a change across a NULL. Replace the NULLs with COALESCE.')"
    differs = compare("<>", value, known, call.context)
    return _times_so_far(call, f"CASE WHEN {differs} AND {before.sql} IS NULL THEN {unknown} ELSE {differs} END")


def _times_so_far(call: Call, condition: str) -> Value:
    """A condition that looks at other rows is worked out first, with row numbers that keep ties in the same order."""
    assert call.node.window
    translator, window = call.translator, call.node.window._replace(frame=None)
    rows = translator.window(window, False)
    if " OVER (" in condition:
        condition, place = translator.early_window(condition), translator.early_window(over(call, "row_number"))
        rows = f"{translator.window(window._replace(order=()), False)} ORDER BY {place}"
    return Value(f"count(CASE WHEN {condition} THEN 1 END) OVER ({rows} ROWS UNBOUNDED PRECEDING)", COUNT)


@topic.rule("NTH_VALUE FROM LAST", "value, position", Role.WINDOW)
def _from_last(call: Call) -> Value:
    assert call.node.window
    kept = f" FILTER (WHERE {call[0].sql} IS NOT NULL)" if call.node.ignore_nulls else ""
    values = f"list({call[0].sql}){kept} OVER ({call.translator.window(call.node.window, True)})"
    return Value(f"({values})[- {call.typed(1, INT64).sql}]", call[0].type)


@topic.rule("RATIO_TO_REPORT", "number", Role.WINDOW)
def _ratio(call: Call) -> Value:
    assert call.node.window
    value, window = call.number(0), call.translator.window(call.node.window._replace(order=()), False)
    return calculate("/", value, Value(f"nullif(sum({value.sql}) OVER ({window}), 0)", value.type))
