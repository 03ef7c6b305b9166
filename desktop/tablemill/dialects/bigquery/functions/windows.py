"""BigQuery's window functions."""

from tablemill.dialects.syntax.types import INT64
from tablemill.dialects.warehouse.functions.rules import Call, Role, Topic
from tablemill.dialects.warehouse.functions.windows import RANKS, neighbour, positioned, rank
from tablemill.dialects.warehouse.values import Value, fill
from tablemill.model.errors import SqlError

topic = Topic("Window functions")


topic.add("FIRST_VALUE, LAST_VALUE", "value", positioned, Role.WINDOW)


@topic.rule("NTH_VALUE", "value, position", Role.WINDOW)
def _nth_value(call: Call) -> Value:
    _check_number(call, 1)
    return positioned(call)


@topic.rule(RANKS, "", Role.WINDOW)
@topic.rule("NTILE", "buckets", Role.WINDOW)
@topic.rule("LAG, LEAD", "value[, offset[, default]]", Role.WINDOW)
def _without_frame(call: Call) -> Value:
    if call.node.window and call.node.window.frame:
        raise SqlError(f"{call.name} takes no window frame.")
    _check_number(call, 0 if call.name == "NTILE" else 1)
    if call.name in ("LAG", "LEAD"):
        return neighbour(call, "tm_at_least($0, 0, 'The offset')")
    return rank(call, needs_order=call.name != "ROW_NUMBER")


def _check_number(call: Call, index: int) -> None:
    if call.has(index) and call[index].constant is None:
        template = f"CASE WHEN $0 IS NULL THEN tm_fail('The number of {call.name} cannot be NULL.') ELSE $0 END"
        call.translated[index] = Value(fill(template, call.typed(index, INT64)), INT64)
