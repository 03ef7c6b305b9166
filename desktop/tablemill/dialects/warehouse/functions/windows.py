"""The functions that work only over a window. Each dialect lists them, with its own demands on the window."""

from tablemill.dialects.syntax.types import FLOAT, INT64
from tablemill.dialects.warehouse.casts import unify
from tablemill.dialects.warehouse.functions.aggregates import COUNT
from tablemill.dialects.warehouse.functions.rules import Call
from tablemill.dialects.warehouse.values import NULL_VALUE, Value, fill
from tablemill.model.errors import SqlError

RANKS = "ROW_NUMBER, RANK, DENSE_RANK, PERCENT_RANK, CUME_DIST"


def rank(call: Call, needs_order: bool = True) -> Value:
    operands = [call.typed(0, INT64).sql] if call.has(0) else []
    sql = over(call, call.name.lower(), *operands, needs_order=needs_order)
    return Value(sql, FLOAT if call.name in ("PERCENT_RANK", "CUME_DIST") else COUNT)


def neighbour(call: Call, offset_template: str = "$0") -> Value:
    """The rule of LAG and LEAD. `offset_template` may wrap the offset in a check."""
    value, default = unify([call[0], call[2] if call.has(2) else NULL_VALUE], call.context)
    distance = fill(offset_template, call.typed(1, INT64)) if call.has(1) else "1"
    return Value(over(call, call.name.lower(), value.sql, distance, default.sql), value.type)


def positioned(call: Call, whole: bool = False) -> Value:
    """FIRST_VALUE, LAST_VALUE and NTH_VALUE. With `whole`, a window without a frame is the whole partition."""
    place = [fill("tm_at_least($0, 1, 'The position')", call.typed(1, INT64))] if call.has(1) else []
    return Value(over(call, call.name.lower(), call[0].sql, *place, whole=whole), call[0].type)


def over(call: Call, function: str, *operands: str, needs_order: bool = True, whole: bool = False) -> str:
    assert call.node.window
    window = call.translator.window(call.node.window, whole)
    if needs_order and "ORDER BY" not in window:
        raise SqlError(f"{call.name} needs an ORDER BY in its window.")
    return f"{function}({', '.join(operands)}{' IGNORE NULLS' * bool(call.node.ignore_nulls)}) OVER ({window})"
