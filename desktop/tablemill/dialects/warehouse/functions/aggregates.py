"""The aggregates that all warehouses have, and the parts of others. Each also works over a window."""

from msgspec.structs import replace

from tablemill.dialects.syntax import tree, types
from tablemill.dialects.syntax.types import FLOAT, TEXT, Kind, Type
from tablemill.dialects.warehouse.casts import cast
from tablemill.dialects.warehouse.functions.rules import Call, Role, Topic, Translate
from tablemill.dialects.warehouse.values import Value, fill, text_value
from tablemill.model.errors import SqlError

topic = Topic("Aggregates")

COUNT = types.number(18)
STATISTICS = {"STDDEV": "stddev_samp", "VARIANCE": "var_samp"}  # those that DuckDB calls otherwise


@topic.rule("MIN, MAX", "value", Role.AGGREGATE)
def _extreme(call: Call) -> Value:
    value, function = call[0], call.name.lower()
    key = call.context.sort_key(value)
    sql = call.aggregate(function, key) if key == value.sql else call.aggregate(f"arg_{function}", value.sql, key)
    if function == "min" and value.type.kind is Kind.FLOAT and call.context.nan_is_unordered:  # any NaN makes it NaN
        sql = fill("CASE WHEN isnan($0) THEN $0 ELSE $1 END", call.aggregate("max", key), sql)
    return Value(sql, value.type)


def any_value(call: Call) -> Value:
    return Value(call.aggregate("any_value", call[0].sql), call[0].type)


def count(call: Call) -> Value:
    first = call.node.arguments[0]
    if first == tree.Star(first.at) and not call.node.distinct:
        return Value(call.aggregate("count", "*"), COUNT)
    values = [value for _, value in call.translator.star(first)] if isinstance(first, tree.Star) else call.values()
    keys = [call.context.sort_key(value, ordered=False) for value in values]
    if len(keys) == 1:
        return Value(call.aggregate("count", keys[0]), COUNT)
    complete = " AND ".join(f"{key} IS NOT NULL" for key in keys)
    return Value(call.aggregate("count", f"row({', '.join(keys)})", where=complete), COUNT)


def count_distinct(call: Call) -> Value:
    return count(Call(replace(call.node, distinct=True), call.translator))


def native_aggregate(function: str, type: Type) -> Translate:
    """The rule for an aggregate that DuckDB has, and that takes and gives this type."""
    return lambda call: Value(call.aggregate(function, call.typed(0, type).sql), type)


def at_extreme(call: Call) -> Value:
    """The rule of MIN_BY and MAX_BY: the first argument in the row with the least or greatest second."""
    function = f"arg_{call.name[:3].lower()}_null"
    return Value(call.aggregate(function, call[0].sql, call.context.sort_key(call[1])), call[0].type)


def statistic(call: Call, function: str = "") -> Value:
    """Of one or two floats. DuckDB's `function` is needed where it has another name."""
    operands = [call.typed(at, FLOAT).sql for at in range(len(call))]
    sql = call.aggregate(function or STATISTICS.get(call.name, call.name.lower()), *operands)
    return Value(f"nullif({sql}, 'nan')" if len(call) == 2 else sql, FLOAT)


def count_pairs(call: Call) -> Value:
    return Value(call.aggregate("count", f"{call.typed(0, FLOAT).sql} + {call.typed(1, FLOAT).sql}"), COUNT)


def grouping(call: Call) -> Value:
    return Value(f"grouping({', '.join(value.unwidened.sql for value in call.values())})", types.number(9))


def percentile_fraction(call: Call, index: int) -> str:
    if not 0 <= (share := float(call.constant(index, type=FLOAT))) <= 1:
        raise SqlError("A percentile is between 0 and 1.")
    return str(share)


def joined_text(call: Call, default_delimiter: str) -> str:
    delimiter, text = text_value(call.constant(1, default_delimiter)).sql, call.typed(0, TEXT)
    if call.node.limit or (call.node.distinct and text.sql != call[0].sql):  # ordered as values, not as their texts
        printed = cast(Value("_item", call[0].type), TEXT, call.context).sql
        texts = f"list_transform({gathered(call, call[0], True)}, lambda _item: {printed})"
        return f"array_to_string({texts}, {delimiter})"
    return call.aggregate("string_agg", text.sql, delimiter, order=call.translator.ordering(call.node.order))


def with_distinct(call: Call, distinct: bool) -> Call:
    return Call(replace(call.node, distinct=distinct), call.translator)


def gathered(call: Call, value: Value, skips_nulls: bool) -> str:
    """A DuckDB list of the values, with the DISTINCT, ORDER BY and LIMIT of the call."""
    where = f"{value.sql} IS NOT NULL" if skips_nulls else ""
    order = call.translator.ordering(call.node.order)
    if call.node.distinct and value.type.is_json and order:  # DuckDB cannot order distinct values by a key
        return fill("tm_distinct($0)", gathered(with_distinct(call, False), value, skips_nulls))
    items = call.aggregate("list", value.sql, where=where, order=order)
    if call.node.limit is None:
        return items
    limit = call.translator.value(call.node.limit)
    if not (limit.constant or "").isdigit():
        raise SqlError("LIMIT takes a whole number.", call.node.limit.at)
    return f"({items})[:{limit.constant}]"
