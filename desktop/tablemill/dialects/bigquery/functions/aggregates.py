"""BigQuery's aggregates."""

from tablemill.dialects.bigquery.functions.intervals import interval_share
from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import BOOLEAN, FLOAT, INT64, TEXT, Kind, Type, list_of
from tablemill.dialects.warehouse.functions.aggregates import (
    COUNT,
    any_value,
    count,
    count_distinct,
    gathered,
    grouping,
    joined_text,
    native_aggregate,
)
from tablemill.dialects.warehouse.functions.numbers import calculate_as
from tablemill.dialects.warehouse.functions.rules import Call, Role, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.values import Value, fill
from tablemill.model.errors import SqlError

topic = Topic("Aggregates")

_SMALL = "pow(2, -64)"
_MOST_TOP_COUNTS = 100_000

macro("""tm_top_counts(counts, nulls, n) AS
    list_transform(
        list_reverse_sort(list_concat(
            list_transform(map_entries(counts), lambda seen: {count: CAST((seen).value AS BIGINT), value: (seen).key}),
            CASE WHEN nulls > 0 THEN [{count: nulls, value: NULL}] END))[:n],
        lambda top: {value: (top).value, count: (top).count})""")


topic.add("COUNT", "value", count, Role.AGGREGATE)
topic.add("APPROX_COUNT_DISTINCT", "value", count_distinct, Role.AGGREGATE)
topic.add("STRING_AGG", "text[, delimiter]", lambda call: Value(joined_text(call, ","), TEXT), Role.ORDERED)
topic.add("GROUPING", "key", grouping)
for _way in ("and", "or"):
    topic.add(f"LOGICAL_{_way.upper()}", "boolean", native_aggregate(f"bool_{_way}", BOOLEAN), Role.AGGREGATE)
for _way in ("and", "or", "xor"):
    topic.add(f"BIT_{_way.upper()}", "integer", native_aggregate(f"bit_{_way}", INT64), Role.AGGREGATE)


@topic.rule("COUNTIF", "condition", Role.AGGREGATE)
def _count_if(call: Call) -> Value:
    hit = f"CASE WHEN {call.typed(0, BOOLEAN).sql} THEN 1 END"
    return Value(f"CAST({call.aggregate('count', hit)} AS BIGINT)", COUNT)


@topic.rule("ANY_VALUE", "value", Role.AGGREGATE)
@topic.rule("MIN_BY, MAX_BY", "value, key", Role.AGGREGATE)
def _any_value(call: Call) -> Value:
    """No row has the extreme of keys among which is a NaN."""
    having = call.node.having
    if len(call) == 1 and not having:
        return any_value(call)
    key = call.translator.value(having.key) if having else call[1]
    function = "arg_max_null" if (having.descending if having else call.name == "MAX_BY") else "arg_min_null"
    sql = call.aggregate(function, call[0].sql, call.context.sort_key(key))
    if key.type.kind is Kind.FLOAT:
        sql = f"CASE WHEN NOT isnan({call.aggregate('max', key.sql)}) THEN {sql} END"
    return Value(sql, call[0].type)


@topic.rule("SUM", "number", Role.AGGREGATE)
def _total(call: Call) -> Value:
    if call[0].type.kind is Kind.INTERVAL and not call.node.distinct:
        return Value(fill("tm_interval($0, $1, $2)", *_interval_sums(call)), types.INTERVAL)
    value = call.number(0)
    if value.type.kind is Kind.FLOAT:
        return _without_overflow(call, "sum", value)
    type = INT64 if value.type.kind is Kind.INTEGER else types.numeric(value.type)
    return Value(f"CAST({call.aggregate('sum', value.unwidened.sql)} AS {type.sql})", type)


@topic.rule("AVG", "number", Role.AGGREGATE)
def _average(call: Call) -> Value:
    if call[0].type.kind is Kind.INTERVAL and not call.node.distinct:
        return interval_share(*_interval_sums(call), call.aggregate("count", call[0].sql))
    value = call.number(0)
    if value.type.kind is Kind.DECIMAL:
        return calculate_as(
            types.numeric(value.type), "/", _total(call), Value(call.aggregate("count", value.unwidened.sql), COUNT)
        )
    is_float = value.type.kind is Kind.FLOAT
    return _without_overflow(call, "avg", value) if is_float else Value(call.aggregate("avg", value.sql), FLOAT)


def _interval_sums(call: Call) -> list[str]:
    return [call.aggregate("sum", fill(f"{part}($0)", call[0])) for part in ("tm_months_in", "day", "tm_micros_in")]


def _without_overflow(call: Call, function: str, value: Value) -> Value:
    """Only a result that is too large is an error, not a sum on the way. Scaled down, the sums cannot overflow."""
    plain, scaled = call.aggregate(function, value.sql), call.aggregate(function, f"{value.sql} * {_SMALL}")
    overflow = f"tm_fail('Floating point overflow in {call.name}.')"
    template = f"""CASE WHEN isfinite($0) THEN $0 WHEN isfinite($1) AND isinf($1 / {_SMALL}) THEN {overflow}
        ELSE $1 / {_SMALL} END"""
    return Value(fill(template, plain, scaled), FLOAT)


@topic.rule("APPROX_QUANTILES", "value, parts", Role.AGGREGATE)
def _quantiles(call: Call) -> Value:
    if (parts := call.integer(1)) < 1 or call.node.ignore_nulls is False:
        raise SqlError("APPROX_QUANTILES needs at least one part, and is supported without RESPECT NULLS.")
    ranked = f"list_sort({call.aggregate('list', call[0].sql, where=f'{call[0].sql} IS NOT NULL')})"
    picked = f"list_transform(range({parts + 1}), lambda _k: $0[greatest(1, (_k * len($0) + {parts - 1}) // {parts})])"
    return Value(fill(f"CASE WHEN $0 IS NOT NULL THEN {picked} END", ranked), types.list_of(call[0].type))


@topic.rule("ARRAY_AGG", "value", Role.ORDERED)
def _list(call: Call) -> Value:
    if call[0].type.kind is Kind.LIST:
        raise call.mismatch(0, "anything but an array")
    return Value(gathered(call, call[0], bool(call.node.ignore_nulls)), list_of(call[0].type))


@topic.rule("ARRAY_CONCAT_AGG", "array", Role.ORDERED)
def _concatenated(call: Call) -> Value:
    if call[0].type.kind is not Kind.LIST:
        raise call.mismatch(0, "an array")
    arrays = gathered(call, call[0], True)
    return Value(fill("CASE WHEN len($0) > 0 THEN flatten($0) END", arrays), call[0].type)


@topic.rule("APPROX_TOP_COUNT", "value, count", Role.AGGREGATE)
def _top_counts(call: Call) -> Value:
    if not 0 < (most := call.integer(1)) <= _MOST_TOP_COUNTS:
        raise SqlError(f"APPROX_TOP_COUNT gives from 1 to {_MOST_TOP_COUNTS:,} values.")
    entry = Type(Kind.STRUCT, members=(("value", call[0].type), ("count", INT64)))
    counts = call.aggregate("histogram", call[0].sql)
    nulls = call.aggregate("count", "*", where=f"{call[0].sql} IS NULL")
    return Value(
        fill(f"CASE WHEN $0 IS NOT NULL OR $1 > 0 THEN tm_top_counts($0, $1, {most}) END", counts, nulls),
        list_of(entry),
    )
