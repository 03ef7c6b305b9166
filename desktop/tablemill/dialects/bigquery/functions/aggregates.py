"""BigQuery's aggregates."""

from tablemill.dialects.bigquery.functions.numbers import calculate
from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import BOOLEAN, FLOAT, INT64, TEXT, Kind, Type, list_of
from tablemill.dialects.warehouse.functions.aggregates import (
    COUNT,
    at_extreme,
    count,
    count_distinct,
    count_pairs,
    gathered,
    grouping,
    joined_text,
    native_aggregate,
    percentile_fraction,
    statistic,
)
from tablemill.dialects.warehouse.functions.rules import Call, Role, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.values import Value, fill
from tablemill.model.errors import SqlError

topic = Topic("Aggregates")

macro("""tm_top_counts(counts, nulls, n) AS
    list_transform(
        list_reverse_sort(list_concat(
            list_transform(map_entries(counts), lambda seen: {count: CAST((seen).value AS BIGINT), value: (seen).key}),
            CASE WHEN nulls > 0 THEN [{count: nulls, value: NULL}] END))[:n],
        lambda top: {value: (top).value, count: (top).count})""")


topic.add("COUNT", "value", count, Role.AGGREGATE)
topic.add("APPROX_COUNT_DISTINCT", "value", count_distinct, Role.AGGREGATE)
topic.add("MIN_BY, MAX_BY", "value, key", at_extreme, Role.AGGREGATE)
topic.add("STDDEV, STDDEV_SAMP, STDDEV_POP, VARIANCE, VAR_SAMP, VAR_POP", "number", statistic, Role.AGGREGATE)
topic.add("COVAR_POP, COVAR_SAMP", "y, x", statistic, Role.AGGREGATE)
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


@topic.rule("SUM", "number", Role.AGGREGATE)
def _total(call: Call) -> Value:
    if call[0].type.kind is Kind.INTERVAL and not call.node.distinct:
        sums = (call.aggregate("sum", fill(f"{part}($0)", call[0])) for part in ("tm_months_in", "day", "tm_micros_in"))
        return Value("tm_interval({}, {}, CAST({} AS BIGINT))".format(*sums), types.INTERVAL)
    value = call.number(0)
    type = {Kind.FLOAT: FLOAT, Kind.INTEGER: INT64}.get(value.type.kind, types.numeric(value.type))
    return Value(f"CAST({call.aggregate('sum', value.sql)} AS {type.sql})", type)


@topic.rule("AVG", "number", Role.AGGREGATE)
def _average(call: Call) -> Value:
    value = call.number(0)
    if value.type.kind is not Kind.DECIMAL:
        return Value(call.aggregate("avg", value.sql), FLOAT)
    return calculate("/", _total(call), Value(call.aggregate("count", value.sql), COUNT))


@topic.rule("CORR", "y, x", Role.AGGREGATE)
def _correlation(call: Call) -> Value:
    correlation = call.aggregate("corr", call.typed(0, FLOAT).sql, call.typed(1, FLOAT).sql)
    return Value(f"CASE WHEN {count_pairs(call).sql} > 1 THEN {correlation} END", FLOAT)


@topic.rule("PERCENTILE_CONT, PERCENTILE_DISC", "value, fraction", Role.WINDOW)
def _percentile(call: Call) -> Value:
    if call.node.ignore_nulls is False:
        raise unsupported(f"{call.name} with RESPECT NULLS", "Replace the NULLs with IFNULL first.")
    if call.name == "PERCENTILE_DISC":
        return Value(call.aggregate("quantile_disc", call[0].sql, percentile_fraction(call, 1)), call[0].type)
    value = call.typed(0, types.numeric(call[0].type) if call[0].type.kind is Kind.DECIMAL else FLOAT)
    return Value(call.aggregate("quantile_cont", value.sql, percentile_fraction(call, 1)), value.type)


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
    return Value(f"flatten({gathered(call, call[0], True)})", call[0].type)


@topic.rule("APPROX_TOP_COUNT", "value, count", Role.AGGREGATE)
def _top_counts(call: Call) -> Value:
    entry = Type(Kind.STRUCT, members=(("value", call[0].type), ("count", INT64)))
    counts = call.aggregate("histogram", call[0].sql)
    nulls = call.aggregate("count", "*", where=f"{call[0].sql} IS NULL")
    return Value(fill("tm_top_counts($0, $1, $2)", counts, nulls, call.typed(1, INT64)), list_of(entry))
