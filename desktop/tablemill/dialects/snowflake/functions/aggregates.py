"""Snowflake's aggregates."""

from functools import partial

from msgspec.structs import replace

from tablemill.dialects.snowflake.functions.numbers import calculate
from tablemill.dialects.snowflake.variants import to_variant
from tablemill.dialects.syntax import tree, types
from tablemill.dialects.syntax.types import ARRAY, BOOLEAN, FLOAT, INT64, OBJECT, TEXT, Kind
from tablemill.dialects.warehouse.casts import cast
from tablemill.dialects.warehouse.functions.aggregates import (
    COUNT,
    any_value,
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
    with_distinct,
)
from tablemill.dialects.warehouse.functions.numbers import exact_quotient
from tablemill.dialects.warehouse.functions.rules import Call, Role, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.values import Value, fill
from tablemill.model.errors import SqlError

topic = Topic("Aggregates")

_REGRESSIONS = "REGR_SLOPE, REGR_INTERCEPT, REGR_R2, REGR_AVGX, REGR_AVGY, REGR_SXX, REGR_SXY, REGR_SYY"

macro("""tm_whole(x) AS
    CASE WHEN x = trunc(x) THEN CAST(x AS BIGINT) ELSE tm_fail('Tablemill takes a median or percentile of text only '
        || 'for whole numbers, because Snowflake rounds ' || x || '. Cast it to a number.') END""")


topic.add("ANY_VALUE", "value", any_value, Role.AGGREGATE)
topic.add("APPROX_COUNT_DISTINCT, APPROXIMATE_COUNT_DISTINCT, HLL", "value[, ...]", count_distinct, Role.AGGREGATE)
topic.add("STDDEV, STDDEV_SAMP, STDDEV_POP, KURTOSIS", "number", statistic, Role.AGGREGATE)
topic.add("SKEW", "number", partial(statistic, function="skewness"), Role.AGGREGATE)
topic.add(f"CORR, COVAR_POP, COVAR_SAMP, {_REGRESSIONS}", "y, x", statistic, Role.AGGREGATE)
topic.add("REGR_COUNT", "y, x", count_pairs, Role.AGGREGATE)
topic.add("GROUPING, GROUPING_ID", "key[, ...]", grouping)
for _way in ("and", "or"):
    topic.add(f"BOOL{_way.upper()}_AGG", "boolean", native_aggregate(f"bool_{_way}", BOOLEAN), Role.AGGREGATE)
for _way in ("and", "or", "xor"):
    topic.add(f"BIT{_way.upper()}_AGG", "integer", native_aggregate(f"bit_{_way}", INT64), Role.AGGREGATE)


@topic.rule("COUNT", "value[, ...]", Role.AGGREGATE)
def _count(call: Call) -> Value:
    """A JSON null counts as NULL."""
    first = call.node.arguments[0]
    if first == tree.Star(first.at) and not call.node.distinct:
        return count(call)
    values = [value for _, value in call.translator.star(first)] if isinstance(first, tree.Star) else call.values()
    counted = Call(replace(call.node, arguments=(tree.Default(first.at),) * len(values)), call.translator)
    for at, value in enumerate(values):
        is_variant = value.type.kind is Kind.VARIANT
        counted.translated[at] = Value(fill("tm_without_null($0)", value), value.type) if is_variant else value
    return count(counted)


@topic.rule("COUNT_IF", "condition", Role.AGGREGATE)
def _count_if(call: Call) -> Value:
    """It is NULL when there are no rows."""
    hit = f"CASE WHEN {call.typed(0, BOOLEAN).sql} THEN 1 ELSE 0 END"
    return Value(f"CAST({call.aggregate('sum', hit)} AS BIGINT)", COUNT)


@topic.rule("SUM", "number", Role.AGGREGATE)
def _total(call: Call) -> Value:
    value = call.number(0)
    type = types.number(value.type.precision + 12, value.type.scale) if value.type.is_exact else FLOAT
    return Value(f"CAST({call.aggregate('sum', value.sql)} AS {type.sql})", type)


@topic.rule("AVG", "number", Role.AGGREGATE)
def _average(call: Call) -> Value:
    value = call.number(0)
    if value.type.kind is Kind.FLOAT:
        return Value(call.aggregate("avg", value.sql), FLOAT)
    total, rows, window = _total(call), Value(call.aggregate("count", value.sql), COUNT), call.node.window
    if window and (window.frame or not window.order):  # it then adds only three decimal places
        type = types.number(value.type.precision + 15, value.type.scale + 3)
        return Value(exact_quotient(total, rows, type, "($0 // $1)"), type)
    return calculate("/", total, rows)


@topic.rule("MIN_BY, MAX_BY", "value, key[, count]", Role.AGGREGATE)
def _at_extreme(call: Call) -> Value:
    if call.has(2):
        key, element = call.context.sort_key(call[1]), f"tm_element({to_variant(call[0], call.context)})"
        order = f"{key} {'DESC' if call.name == 'MAX_BY' else 'ASC'}"
        elements = call.aggregate("list", element, where=f"{key} IS NOT NULL", order=order)
        return Value(f"to_json(coalesce(({elements})[:{call.integer(2)}], []))", types.ARRAY)
    return at_extreme(call)


@topic.rule("MODE", "value", Role.AGGREGATE)
def _mode(call: Call) -> Value:
    return Value(call.aggregate("mode", call[0].sql), call[0].type)


@topic.rule("VARIANCE, VAR_SAMP, VAR_POP, VARIANCE_SAMP, VARIANCE_POP", "number", Role.AGGREGATE)
def _variance(call: Call) -> Value:
    result, scale = statistic(call, "var_pop" if call.name.endswith("POP") else "var_samp"), call[0].type.scale
    type = types.number(38, max(scale, min(2 * scale + 6, 12)))
    return cast(result, type, call.context) if call[0].type.is_exact else result


@topic.rule("BOOLXOR_AGG", "boolean", Role.AGGREGATE)
def _exactly_one(call: Call) -> Value:
    return Value(f"({call.aggregate('sum', f'CAST({call.typed(0, BOOLEAN).sql} AS INTEGER)')} = 1)", BOOLEAN)


@topic.rule("MEDIAN", "number", Role.AGGREGATE)
def _median(call: Call) -> Value:
    return _interpolated(call, _ranked(call, call[0]), "0.5")


@topic.rule("APPROX_PERCENTILE", "number, fraction", Role.AGGREGATE)
def _approximate_percentile(call: Call) -> Value:
    return _interpolated(call, call.typed(0, FLOAT), percentile_fraction(call, 1))


@topic.rule("PERCENTILE_CONT, PERCENTILE_DISC", "fraction", Role.ORDERED)
def _percentile(call: Call) -> Value:
    if len(call.node.order) != 1:
        raise SqlError(f"{call.name} needs WITHIN GROUP (ORDER BY one value).")
    (key, descending, _), share = call.node.order[0], percentile_fraction(call, 0)
    value = _ranked(call, call.translator.value(key))
    ranked = value._replace(sql=f"(- {value.sql})") if descending else value
    if call.name == "PERCENTILE_CONT":
        result = _interpolated(call, ranked, share)
    else:
        result = Value(call.aggregate("quantile_disc", ranked.sql, share), value.type)
    return Value(f"(0 - {result.sql})", result.type) if descending else result


@topic.rule("LISTAGG", "text[, delimiter]", Role.ORDERED)
def _joined(call: Call) -> Value:
    return Value(f"coalesce({joined_text(call, '')}, '')", TEXT)


@topic.rule("ARRAY_AGG, ARRAYAGG", "value", Role.ORDERED)
@topic.rule("ARRAY_UNIQUE_AGG", "value", Role.AGGREGATE)
def _array(call: Call) -> Value:
    items = gathered(with_distinct(call, True) if "UNIQUE" in call.name else call, call[0], True)
    variant = to_variant(Value("_item", call[0].type), call.context)
    return Value(f"to_json(list_transform(coalesce({items}, []), lambda _item: {variant}))", ARRAY)


@topic.rule("ARRAY_UNION_AGG", "array", Role.AGGREGATE)
def _union(call: Call) -> Value:
    """Each element comes as often as in the array that has it most often."""
    elements = fill("tm_all_defined(tm_elements($0))", call.typed(0, ARRAY))
    numbered = fill("list_transform($0, lambda _item, _at: (_item, tm_times_in($0[:_at], _item)))", elements)
    merged = f"list_distinct(flatten(coalesce({call.aggregate('list', numbered)}, [])))"
    return Value(f"to_json(list_transform(list_sort({merged}), lambda _entry: _entry[1]))", ARRAY)


@topic.rule("OBJECT_AGG", "key, value", Role.AGGREGATE)
def _object(call: Call) -> Value:
    key, value = call.typed(0, TEXT).sql, to_variant(call[1], call.context)
    entries = call.aggregate("list", f"row({key}, {value})", where=f"{key} IS NOT NULL AND {value} IS NOT NULL")
    return Value(f"coalesce(tm_variant(to_json(map_from_entries({entries}))), CAST('{{}}' AS JSON))", OBJECT)


def _ranked(call: Call, value: Value) -> Value:
    if value.type.kind not in (Kind.TEXT, Kind.VARIANT):
        return call.context.as_number(value)
    return Value(fill("tm_whole($0)", call.context.as_number(value)), types.number(9))


def _interpolated(call: Call, value: Value, share: str) -> Value:
    """Snowflake adds three decimal places to a fixed-point number."""
    if value.type.kind is Kind.FLOAT:
        return Value(call.aggregate("quantile_cont", value.sql, share), FLOAT)
    type = types.number(value.type.precision + 3, value.type.scale + 3)
    finer = f"CAST({value.sql} AS DECIMAL(38, {type.scale + 3}))"
    return Value(f"CAST({call.aggregate('quantile_cont', finer, share)} AS {type.sql})", type)
