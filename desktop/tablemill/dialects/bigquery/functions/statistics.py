"""BigQuery's variances, correlations and percentiles."""

from collections.abc import Iterator

from tablemill.dialects.bigquery.functions.numbers import NAN
from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import FLOAT, Kind
from tablemill.dialects.warehouse.functions.aggregates import STATISTICS, percentile_fraction
from tablemill.dialects.warehouse.functions.rules import Call, Role, Topic
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.values import Value, fill

topic = Topic("Aggregates")

_FLOAT_DIGITS = 15
_LARGE = 10 ** (_FLOAT_DIGITS - types.NUMERIC.scale)  # from here on, a float lacks some places of a NUMERIC


@topic.rule("STDDEV, STDDEV_SAMP, STDDEV_POP, VARIANCE, VAR_SAMP, VAR_POP", "number", Role.AGGREGATE)
@topic.rule("COVAR_POP, COVAR_SAMP, CORR", "y, x", Role.AGGREGATE)
def _statistic(call: Call) -> Value:
    """DuckDB's own function, after the branches for values that it would get wrong."""
    function = STATISTICS.get(call.name, call.name.lower())
    operands = [call.typed(at, FLOAT).sql for at in range(len(call))]
    branches = [f"{_of_whole_rows(call, 'count', call[0].sql)} < {1 if function.endswith('_pop') else 2} THEN NULL"]
    for value in call.values():
        if value.type.kind is Kind.FLOAT:
            branches += _for_floats(call, value)
        elif value.type.kind is Kind.DECIMAL and value.type.precision > _FLOAT_DIGITS:
            branches.append(_for_numerics(call, value, function))
    return Value(f"CASE WHEN {' WHEN '.join(branches)} ELSE {call.aggregate(function, *operands)} END", FLOAT)


def _for_floats(call: Call, value: Value) -> Iterator[str]:
    largest = _of_whole_rows(call, "max", f"abs({value.sql})")
    yield f"NOT isfinite({largest}) THEN {NAN}"
    if call.name.startswith(("STDDEV", "CORR")):  # the squares would overflow, though the result does not
        yield f"{largest} > 1e150 THEN {_refusal(call, 'numbers beyond 1e150')}"


def _for_numerics(call: Call, value: Value, function: str) -> str:
    """As floats, large numbers that are close together lose their differences. So those are taken first."""
    low, high = _of_whole_rows(call, "min", value.sql), _of_whole_rows(call, "max", value.sql)
    if len(call) == 2 or call.node.window:
        is_lost = f"{low} < {high} AND {high} - CAST({low} AS DOUBLE) < abs(CAST({low} AS DOUBLE)) * 1e-9"
        return f"{is_lost} THEN {_refusal(call, 'NUMERICs that agree in their first nine digits')}"
    large = call.aggregate("list", value.sql, where=f"abs({value.sql}) >= {_LARGE}")
    exact = fill(
        f"list_aggregate(list_transform($0, lambda _large: CAST(_large - $0[1] AS DOUBLE)), '{function}')", large
    )
    return f"{low} >= {_LARGE} OR {high} <= -{_LARGE} THEN {exact}"


def _of_whole_rows(call: Call, function: str, sql: str) -> str:
    """An aggregate of the rows in which no argument is NULL."""
    return call.aggregate(function, sql, where=" AND ".join(f"{value.sql} IS NOT NULL" for value in call.values()))


@topic.rule("PERCENTILE_CONT, PERCENTILE_DISC", "value, fraction", Role.WINDOW)
def _percentile(call: Call) -> Value:
    if call.node.ignore_nulls is False:
        raise unsupported(f"{call.name} with RESPECT NULLS", "Replace the NULLs with IFNULL first.")
    share, is_discrete = percentile_fraction(call, 1), call.name == "PERCENTILE_DISC"
    if call[0].type.kind is Kind.DECIMAL and not is_discrete:
        return _between_numerics(call, call.typed(0, types.numeric(call[0].type)), share)
    value, function = (call[0], "quantile_disc") if is_discrete else (call.typed(0, FLOAT), "quantile_cont")
    if call[0].type.kind is not Kind.FLOAT:
        return Value(call.aggregate(function, value.sql, share), value.type)
    # NaN is the least value. DuckDB takes it for the greatest, so it gets minus infinity in its place.
    others = call.aggregate(function, fill("CASE WHEN isnan($0) THEN CAST('-inf' AS DOUBLE) ELSE $0 END", value), share)
    nans, count = call.aggregate("count", "*", where=f"isnan({value.sql})"), call.aggregate("count", value.sql)
    place = f"greatest(ceil({share} * {count}) - 1, 0)" if is_discrete else f"{share} * ({count} - 1)"
    return Value(f"CASE WHEN {count} > 0 AND {place} < {nans} THEN {NAN} ELSE {others} END", FLOAT)


def _between_numerics(call: Call, value: Value, share: str) -> Value:
    """DuckDB goes from one value towards the next in floats, and cuts the result off. More places let it be rounded."""
    if float(share) == 0.5:
        low, high = (call.aggregate("quantile_disc", value.sql, half) for half in ("0.5", "-0.5"))
        return Value(fill(f"CAST(($0 + $1) * 0.5 AS {value.type.sql})", low, high), value.type)
    too_large = _refusal(call, "NUMERICs beyond 1e20")
    finer = fill("CASE WHEN abs($0) >= 1e20 THEN $1 ELSE CAST($0 AS DECIMAL(38, 18)) END", value, too_large)
    return Value(f"CAST({call.aggregate('quantile_cont', finer, share)} AS {value.type.sql})", value.type)


def _refusal(call: Call, what: str) -> str:
    return f"tm_fail('{call.name} of {what} is not supported in Tablemill.')"
