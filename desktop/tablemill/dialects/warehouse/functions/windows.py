"""The functions that only work over a window."""

from tablemill.dialects.syntax.types import BOOLEAN, FLOAT, INT64
from tablemill.dialects.warehouse.casts.implicit import unify
from tablemill.dialects.warehouse.functions.aggregates import COUNT
from tablemill.dialects.warehouse.functions.arithmetic import calculate
from tablemill.dialects.warehouse.functions.call import Call, Role
from tablemill.dialects.warehouse.functions.logic import compare
from tablemill.dialects.warehouse.functions.rules import BOTH, SNOWFLAKE, Topic
from tablemill.dialects.warehouse.values import NULL_VALUE, Value, fill
from tablemill.model.errors import SqlError

topic = Topic("Window functions")


@topic.rule(BOTH, "ROW_NUMBER, RANK, DENSE_RANK, PERCENT_RANK, CUME_DIST", "", Role.WINDOW)
@topic.rule(BOTH, "NTILE", "buckets", Role.WINDOW)
def _rank(call: Call) -> Value:
    operands = [call.typed(0, INT64).sql] if call.has(0) else []
    sql = _over(call, call.name.lower(), *operands, needs_order=call.snowflake or call.name != "ROW_NUMBER")
    return Value(sql, FLOAT if call.name in ("PERCENT_RANK", "CUME_DIST") else COUNT)


@topic.rule(SNOWFLAKE, "SEQ4, SEQ8", "")
def _sequence(_: Call) -> Value:
    """Beside GENERATOR these are its row numbers instead."""
    return Value("(row_number() OVER () - 1)", COUNT)


@topic.rule(SNOWFLAKE, "CONDITIONAL_TRUE_EVENT", "condition", Role.WINDOW)
def _events(call: Call) -> Value:
    return _times_so_far(call, call.typed(0, BOOLEAN).sql)


@topic.rule(SNOWFLAKE, "CONDITIONAL_CHANGE_EVENT", "value", Role.WINDOW)
def _changes(call: Call) -> Value:
    """NULL is no change. Snowflake does not say whether another value after it is one."""
    value = call[0]
    before, known = (Value(_over(call, "lag", value.sql + nulls), value.type) for nulls in ("", " IGNORE NULLS"))
    unknown = "tm_fail('Tablemill cannot count a change across a NULL. Replace the NULLs with COALESCE.')"
    differs = compare("<>", value, known, call.context)
    return _times_so_far(call, f"CASE WHEN {differs} AND {before.sql} IS NULL THEN {unknown} ELSE {differs} END")


def _times_so_far(call: Call, condition: str) -> Value:
    """A condition that looks at other rows is worked out first, with row numbers that keep ties in the same order."""
    assert call.node.window
    translator, window = call.translator, call.node.window._replace(frame=None)
    rows = translator.window(window, False)
    if " OVER (" in condition:
        condition, place = translator.early_window(condition), translator.early_window(_over(call, "row_number"))
        rows = f"{translator.window(window._replace(order=()), False)} ORDER BY {place}"
    return Value(f"count(CASE WHEN {condition} THEN 1 END) OVER ({rows} ROWS UNBOUNDED PRECEDING)", COUNT)


@topic.rule(BOTH, "LAG, LEAD", "value[, offset[, default]]", Role.WINDOW)
def _neighbour(call: Call) -> Value:
    value, default = unify([call[0], call[2] if call.has(2) else NULL_VALUE], call.context)
    distance = call.typed(1, INT64).sql if call.has(1) else "1"
    if not call.snowflake and call.has(1):
        distance = fill("tm_at_least($0, 0, 'The offset')", distance)
    return Value(_over(call, call.name.lower(), value.sql, distance, default.sql), value.type)


@topic.rule(BOTH, "FIRST_VALUE, LAST_VALUE", "value", Role.WINDOW)
@topic.rule(BOTH, "NTH_VALUE", "value, position", Role.WINDOW)
def _positioned(call: Call) -> Value:
    """Without a frame, Snowflake looks at the whole partition."""
    place = [fill("tm_at_least($0, 1, 'The position')", call.typed(1, INT64))] if call.has(1) else []
    return Value(_over(call, call.name.lower(), call[0].sql, *place, whole=call.snowflake), call[0].type)


@topic.rule(SNOWFLAKE, "NTH_VALUE FROM LAST", "value, position", Role.WINDOW)
def _from_last(call: Call) -> Value:
    assert call.node.window
    kept = f" FILTER (WHERE {call[0].sql} IS NOT NULL)" if call.node.ignore_nulls else ""
    values = f"list({call[0].sql}){kept} OVER ({call.translator.window(call.node.window, True)})"
    return Value(f"({values})[- {call.typed(1, INT64).sql}]", call[0].type)


@topic.rule(SNOWFLAKE, "RATIO_TO_REPORT", "number", Role.WINDOW)
def _ratio(call: Call) -> Value:
    assert call.node.window
    value, window = call.number(0), call.translator.window(call.node.window._replace(order=()), False)
    return calculate("/", value, Value(f"nullif(sum({value.sql}) OVER ({window}), 0)", value.type), call.context)


def _over(call: Call, function: str, *operands: str, needs_order: bool = True, whole: bool = False) -> str:
    assert call.node.window
    window = call.translator.window(call.node.window, whole)
    if call.node.window.frame and not call.snowflake and not function.endswith("_value"):
        raise SqlError(f"{call.name} takes no window frame.")
    if needs_order and "ORDER BY" not in window:
        raise SqlError(f"{call.name} needs an ORDER BY in its window.")
    return f"{function}({', '.join(operands)}{' IGNORE NULLS' * bool(call.node.ignore_nulls)}) OVER ({window})"
