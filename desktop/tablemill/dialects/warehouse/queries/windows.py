"""Orders and windows."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.types import Kind
from tablemill.dialects.warehouse.casts.implicit import sort_key
from tablemill.dialects.warehouse.functions.date_arithmetic import interval_steps
from tablemill.dialects.warehouse.queries.scope import Scope
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value, fill
from tablemill.model.errors import SqlError
from tablemill.model.quoting import quote_name

if TYPE_CHECKING:
    from tablemill.dialects.warehouse.queries.expressions import Expressions


def row_key(value: Value, context: Context) -> str:
    """What rows are sorted by. BigQuery's NaN comes before every number."""
    if value.type.kind is Kind.FLOAT and not context.snowflake and not value.is_volatile:
        return fill("CASE WHEN isnan($0) THEN CAST('-inf' AS DOUBLE) ELSE $0 END", value)
    return sort_key(value, context)


def direction(ordering: tree.Ordering, context: Context) -> str:
    """NULL is the largest value in Snowflake and the smallest in BigQuery."""
    is_largest = context.snowflake and context.setting("DEFAULT_NULL_ORDERING") == "LAST"
    nulls_first = ordering.descending == is_largest if ordering.nulls_first is None else ordering.nulls_first
    return f"{'DESC' if ordering.descending else 'ASC'} NULLS {'FIRST' if nulls_first else 'LAST'}"


def window(node: tree.Window, whole_by_default: bool, expressions: Expressions) -> str:
    node, clauses = _with_base(node, expressions), []
    if node.partition:
        keys = (_partition_key(key, expressions) for key in node.partition)
        clauses.append(f"PARTITION BY {', '.join(keys)}")
    if node.order:
        context = expressions.context
        keys = (f"{row_key(expressions.value(each.key), context)} {direction(each, context)}" for each in node.order)
        clauses.append(f"ORDER BY {', '.join(keys)}")
    if node.frame:
        unit, start, end = node.frame
        clauses.append(f"{unit} BETWEEN {_bound(start, expressions)} AND {_bound(end, expressions)}")
    elif whole_by_default:
        clauses.append("ROWS BETWEEN UNBOUNDED PRECEDING AND UNBOUNDED FOLLOWING")
    return " ".join(clauses)


def early_column(index: int) -> str:
    return f'"early window {index + 1}"'


def with_early_windows(source: str, where: str, scope: Scope) -> str:
    """The one table of a query, filtered, and with a column for each window that another reads."""
    columns = ", ".join(f"{sql} AS {early_column(at)}" for at, sql in enumerate(scope.early_windows))
    return f"(SELECT *, {columns} FROM {source} WHERE {where}) AS {quote_name(scope.ranges[0].alias)}"


def _partition_key(node: tree.Node, expressions: Expressions) -> str:
    value, context = expressions.value(node), expressions.context
    if not context.snowflake and value.type.kind in (Kind.FLOAT, Kind.VARIANT):
        raise SqlError(f"BigQuery cannot partition by {context.dialect.type_name(value.type)}. Add a CAST.", node.at)
    return sort_key(value, context, ordered=False)


def _with_base(node: tree.Window, expressions: Expressions) -> tree.Window:
    if node.base is None:
        return node
    if (named := expressions.scope.windows.get(expressions.context.dialect.column_key(node.base))) is None:
        raise SqlError(f"There is no window {node.base}.")
    base = _with_base(named, expressions)
    return tree.Window(None, base.partition or node.partition, base.order or node.order, node.frame or base.frame)


def _bound(bound: tree.Bound, expressions: Expressions) -> str:
    if bound.distance is None:
        return bound.side
    if isinstance(bound.distance, tree.Interval) and expressions.context.snowflake:
        steps = interval_steps(bound.distance, expressions.value(bound.distance.amount), snowflake=True)
        return f"INTERVAL '{' '.join(f'{amount.sql} {unit}' for amount, unit in steps)}' {bound.side}"
    distance = expressions.value(bound.distance)
    if distance.constant is None or not distance.type.is_number:
        raise SqlError("The edge of a window frame must be a constant number.", bound.distance.at)
    return f"{distance.sql} {bound.side}"
