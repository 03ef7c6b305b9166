"""BigQuery's window functions."""

from tablemill.dialects.warehouse.functions.rules import Call, Role, Topic
from tablemill.dialects.warehouse.functions.windows import RANKS, neighbour, positioned, rank
from tablemill.dialects.warehouse.values import Value
from tablemill.model.errors import SqlError

topic = Topic("Window functions")


topic.add("FIRST_VALUE, LAST_VALUE", "value", positioned, Role.WINDOW)
topic.add("NTH_VALUE", "value, position", positioned, Role.WINDOW)


@topic.rule(RANKS, "", Role.WINDOW)
@topic.rule("NTILE", "buckets", Role.WINDOW)
@topic.rule("LAG, LEAD", "value[, offset[, default]]", Role.WINDOW)
def _without_frame(call: Call) -> Value:
    if call.node.window and call.node.window.frame:
        raise SqlError(f"{call.name} takes no window frame.")
    if call.name in ("LAG", "LEAD"):
        return neighbour(call, "tm_at_least($0, 0, 'The offset')")
    return rank(call, needs_order=call.name != "ROW_NUMBER")
