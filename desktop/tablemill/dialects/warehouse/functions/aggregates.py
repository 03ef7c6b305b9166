"""Aggregates. Each also works over a window."""

from dataclasses import replace

from tablemill.dialects.syntax import tree, types
from tablemill.dialects.syntax.types import BOOLEAN, FLOAT, INT64, Kind, Type
from tablemill.dialects.warehouse.casts.explicit import cast
from tablemill.dialects.warehouse.casts.implicit import as_number, sort_key
from tablemill.dialects.warehouse.casts.variants import to_variant
from tablemill.dialects.warehouse.functions.arithmetic import calculate, truncated_quotient
from tablemill.dialects.warehouse.functions.call import Call, Role
from tablemill.dialects.warehouse.functions.rules import BIGQUERY, BOTH, SNOWFLAKE, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.values import Value, fill
from tablemill.model.errors import SqlError

topic = Topic("Aggregates")

COUNT = types.number(18)
_REGRESSIONS = "REGR_SLOPE, REGR_INTERCEPT, REGR_R2, REGR_AVGX, REGR_AVGY, REGR_SXX, REGR_SXY, REGR_SYY"
_IN_DUCKDB = {
    **{"STDDEV": "stddev_samp", "VARIANCE": "var_samp", "VARIANCE_SAMP": "var_samp", "VARIANCE_POP": "var_pop"},
    **{"SKEW": "skewness", "LOGICAL_AND": "bool_and", "BOOLAND_AGG": "bool_and"},
    **{"LOGICAL_OR": "bool_or", "BOOLOR_AGG": "bool_or"},
    **{"BITAND_AGG": "bit_and", "BITOR_AGG": "bit_or", "BITXOR_AGG": "bit_xor"},
}


macro(
    "tm_whole(x)",
    """CASE WHEN x = trunc(x) THEN CAST(x AS BIGINT) ELSE tm_fail('Tablemill takes a median or percentile of text only '
       || 'for whole numbers, because Snowflake rounds ' || x || '. Cast it to a number.') END""",
)


@topic.rule(SNOWFLAKE, "COUNT", "value[, ...]", Role.AGGREGATE)
@topic.rule(BIGQUERY, "COUNT", "value", Role.AGGREGATE)
def _count(call: Call) -> Value:
    first = call.node.arguments[0]
    if first == tree.Star(first.at) and not call.node.distinct:
        return Value(call.aggregate("count", "*"), COUNT)
    values = [value for _, value in call.translator.star(first)] if isinstance(first, tree.Star) else call.values()
    keys = [sort_key(value, call.context, ordered=False) for value in values]
    if len(keys) == 1:
        return Value(call.aggregate("count", keys[0]), COUNT)
    complete = " AND ".join(f"{key} IS NOT NULL" for key in keys)
    return Value(call.aggregate("count", f"row({', '.join(keys)})", where=complete), COUNT)


@topic.rule(BIGQUERY, "APPROX_COUNT_DISTINCT", "value", Role.AGGREGATE)
@topic.rule(SNOWFLAKE, "APPROX_COUNT_DISTINCT, APPROXIMATE_COUNT_DISTINCT, HLL", "value[, ...]", Role.AGGREGATE)
def _count_distinct(call: Call) -> Value:
    return _count(Call(replace(call.node, distinct=True), call.translator))


@topic.rule(SNOWFLAKE, "COUNT_IF", "condition", Role.AGGREGATE)
@topic.rule(BIGQUERY, "COUNTIF", "condition", Role.AGGREGATE)
def _count_if(call: Call) -> Value:
    """Snowflake's is NULL when there are no rows."""
    hit = f"CASE WHEN {call.typed(0, BOOLEAN).sql} THEN 1 {'ELSE 0 ' * call.snowflake}END"
    return Value(f"CAST({call.aggregate('sum' if call.snowflake else 'count', hit)} AS BIGINT)", COUNT)


@topic.rule(BOTH, "SUM", "number", Role.AGGREGATE)
def _total(call: Call) -> Value:
    if call[0].type.kind is Kind.INTERVAL and not call.node.distinct:
        sums = (call.aggregate("sum", fill(f"{part}($0)", call[0])) for part in ("tm_months_in", "day", "tm_micros_in"))
        return Value("tm_interval({}, {}, CAST({} AS BIGINT))".format(*sums), types.INTERVAL)
    value = call.number(0)
    type = _wide(call, value.type)
    return Value(f"CAST({call.aggregate('sum', value.sql)} AS {type.sql})", type)


@topic.rule(BOTH, "AVG", "number", Role.AGGREGATE)
def _average(call: Call) -> Value:
    value = call.number(0)
    if value.type.kind is Kind.FLOAT or (value.type.kind is Kind.INTEGER and not call.snowflake):
        return Value(call.aggregate("avg", value.sql), FLOAT)
    total, count, window = _total(call), Value(call.aggregate("count", value.sql), COUNT), call.node.window
    if call.snowflake and window and (window.frame or not window.order):  # it then adds only three decimal places
        return truncated_quotient(total, count, types.number(value.type.precision + 15, value.type.scale + 3))
    return calculate("/", total, count, call.context)


@topic.rule(BOTH, "MIN, MAX", "value", Role.AGGREGATE)
def _extreme(call: Call) -> Value:
    value, function = call[0], call.name.lower()
    key = sort_key(value, call.context)
    sql = call.aggregate(function, key) if key == value.sql else call.aggregate(f"arg_{function}", value.sql, key)
    if function == "min" and value.type.kind is Kind.FLOAT and not call.snowflake:  # any NaN makes it NaN
        sql = fill("CASE WHEN isnan($0) THEN $0 ELSE $1 END", call.aggregate("max", key), sql)
    return Value(sql, value.type)


@topic.rule(SNOWFLAKE, "MIN_BY, MAX_BY", "value, key[, count]", Role.AGGREGATE)
@topic.rule(BIGQUERY, "MIN_BY, MAX_BY", "value, key", Role.AGGREGATE)
def _at_extreme(call: Call) -> Value:
    if call.has(2):
        key, element = sort_key(call[1], call.context), f"tm_element({to_variant(call[0], call.context)})"
        order = f"{key} {'DESC' if call.name == 'MAX_BY' else 'ASC'}"
        elements = call.aggregate("list", element, where=f"{key} IS NOT NULL", order=order)
        return Value(f"to_json(coalesce(({elements})[:{call.integer(2)}], []))", types.ARRAY)
    function = f"arg_{call.name[:3].lower()}_null"
    return Value(call.aggregate(function, call[0].sql, sort_key(call[1], call.context)), call[0].type)


@topic.rule(BOTH, "ANY_VALUE", "value", Role.AGGREGATE)
def _any_value(call: Call) -> Value:
    if having := call.node.having:
        key = sort_key(call.translator.value(having.key), call.context)
        function = "arg_max_null" if having.descending else "arg_min_null"
        return Value(call.aggregate(function, call[0].sql, key), call[0].type)
    return Value(call.aggregate("any_value", call[0].sql), call[0].type)


@topic.rule(SNOWFLAKE, "MODE", "value", Role.AGGREGATE)
def _mode(call: Call) -> Value:
    return Value(call.aggregate("mode", call[0].sql), call[0].type)


@topic.rule(BOTH, "STDDEV, STDDEV_SAMP, STDDEV_POP, VARIANCE, VAR_SAMP, VAR_POP", "number", Role.AGGREGATE)
@topic.rule(SNOWFLAKE, "VARIANCE_SAMP, VARIANCE_POP, SKEW, KURTOSIS", "number", Role.AGGREGATE)
@topic.rule(BOTH, "CORR, COVAR_POP, COVAR_SAMP", "y, x", Role.AGGREGATE)
@topic.rule(SNOWFLAKE, _REGRESSIONS, "y, x", Role.AGGREGATE)
def _statistic(call: Call) -> Value:
    operands = [call.typed(at, FLOAT).sql for at in range(len(call))]
    result = Value(call.aggregate(_function(call), *operands), FLOAT)
    if call.snowflake and call.name.startswith("VAR") and call[0].type.is_exact:
        scale = call[0].type.scale
        return cast(result, types.number(38, max(scale, min(2 * scale + 6, 12))), call.context)
    if call.name == "CORR" and not call.snowflake:
        return Value(f"CASE WHEN {_pairs(call).sql} > 1 THEN {result.sql} END", FLOAT)
    return Value(f"nullif({result.sql}, 'nan')", FLOAT) if len(call) == 2 else result


@topic.rule(SNOWFLAKE, "REGR_COUNT", "y, x", Role.AGGREGATE)
def _pairs(call: Call) -> Value:
    return Value(call.aggregate("count", f"{call.typed(0, FLOAT).sql} + {call.typed(1, FLOAT).sql}"), COUNT)


@topic.rule(SNOWFLAKE, "BOOLAND_AGG, BOOLOR_AGG", "boolean", Role.AGGREGATE)
@topic.rule(BIGQUERY, "LOGICAL_AND, LOGICAL_OR", "boolean", Role.AGGREGATE)
def _logical(call: Call) -> Value:
    return Value(call.aggregate(_function(call), call.typed(0, BOOLEAN).sql), BOOLEAN)


@topic.rule(SNOWFLAKE, "BOOLXOR_AGG", "boolean", Role.AGGREGATE)
def _exactly_one(call: Call) -> Value:
    return Value(f"({call.aggregate('sum', f'CAST({call.typed(0, BOOLEAN).sql} AS INTEGER)')} = 1)", BOOLEAN)


@topic.rule(SNOWFLAKE, "BITAND_AGG, BITOR_AGG, BITXOR_AGG", "integer", Role.AGGREGATE)
@topic.rule(BIGQUERY, "BIT_AND, BIT_OR, BIT_XOR", "integer", Role.AGGREGATE)
def _bits(call: Call) -> Value:
    return Value(call.aggregate(_function(call), call.typed(0, INT64).sql), INT64)


@topic.rule(SNOWFLAKE, "MEDIAN", "number", Role.AGGREGATE)
def _median(call: Call) -> Value:
    return _interpolated(call, _ranked(call, call[0]), "0.5")


@topic.rule(SNOWFLAKE, "APPROX_PERCENTILE", "number, fraction", Role.AGGREGATE)
def _approximate_percentile(call: Call) -> Value:
    return _interpolated(call, call.typed(0, FLOAT), _share(call, 1))


@topic.rule(SNOWFLAKE, "PERCENTILE_CONT, PERCENTILE_DISC", "fraction", Role.ORDERED)
def _snowflake_percentile(call: Call) -> Value:
    if len(call.node.order) != 1:
        raise SqlError(f"{call.name} needs WITHIN GROUP (ORDER BY one value).")
    (key, descending, _), share = call.node.order[0], _share(call, 0)
    value = _ranked(call, call.translator.value(key))
    ranked = value._replace(sql=f"(- {value.sql})") if descending else value
    if call.name == "PERCENTILE_CONT":
        result = _interpolated(call, ranked, share)
    else:
        result = Value(call.aggregate("quantile_disc", ranked.sql, share), value.type)
    return Value(f"(0 - {result.sql})", result.type) if descending else result


@topic.rule(BIGQUERY, "PERCENTILE_CONT, PERCENTILE_DISC", "value, fraction", Role.WINDOW)
def _bigquery_percentile(call: Call) -> Value:
    if call.node.ignore_nulls is False:
        raise unsupported(f"{call.name} with RESPECT NULLS", "Replace the NULLs with IFNULL first.")
    if call.name == "PERCENTILE_DISC":
        return Value(call.aggregate("quantile_disc", call[0].sql, _share(call, 1)), call[0].type)
    value = call.typed(0, types.numeric(call[0].type) if call[0].type.kind is Kind.DECIMAL else FLOAT)
    return Value(call.aggregate("quantile_cont", value.sql, _share(call, 1)), value.type)


@topic.rule(BIGQUERY, "APPROX_QUANTILES", "value, parts", Role.AGGREGATE)
def _quantiles(call: Call) -> Value:
    if (parts := call.integer(1)) < 1 or call.node.ignore_nulls is False:
        raise SqlError("APPROX_QUANTILES needs at least one part, and is supported without RESPECT NULLS.")
    ranked = f"list_sort({call.aggregate('list', call[0].sql, where=f'{call[0].sql} IS NOT NULL')})"
    picked = f"list_transform(range({parts + 1}), lambda _k: $0[greatest(1, (_k * len($0) + {parts - 1}) // {parts})])"
    return Value(fill(f"CASE WHEN $0 IS NOT NULL THEN {picked} END", ranked), types.list_of(call[0].type))


@topic.rule(SNOWFLAKE, "GROUPING, GROUPING_ID", "key[, ...]")
@topic.rule(BIGQUERY, "GROUPING", "key")
def _grouping(call: Call) -> Value:
    return Value(f"grouping({', '.join(value.sql for value in call.values())})", types.number(9))


def _function(call: Call) -> str:
    return _IN_DUCKDB.get(call.name, call.name.lower())


def _wide(call: Call, type: Type) -> Type:
    """The type of a sum."""
    if type.kind is Kind.FLOAT:
        return FLOAT
    if call.snowflake:
        return types.number(type.precision + 12, type.scale)
    return INT64 if type.kind is Kind.INTEGER else types.numeric(type)


def _ranked(call: Call, value: Value) -> Value:
    if value.type.kind not in (Kind.TEXT, Kind.VARIANT):
        return as_number(value, call.context)
    return Value(fill("tm_whole($0)", as_number(value, call.context)), types.number(9))


def _share(call: Call, index: int) -> str:
    if not 0 <= (share := float(call.constant(index, type=FLOAT))) <= 1:
        raise SqlError("A percentile is between 0 and 1.")
    return str(share)


def _interpolated(call: Call, value: Value, share: str) -> Value:
    """Snowflake adds three decimal places to a fixed-point number."""
    if value.type.kind is Kind.FLOAT:
        return Value(call.aggregate("quantile_cont", value.sql, share), FLOAT)
    type = types.number(value.type.precision + 3, value.type.scale + 3)
    finer = f"CAST({value.sql} AS DECIMAL(38, {type.scale + 3}))"
    return Value(f"CAST({call.aggregate('quantile_cont', finer, share)} AS {type.sql})", type)
