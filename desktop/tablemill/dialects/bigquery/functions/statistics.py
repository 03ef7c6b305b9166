"""BigQuery's variances, correlations and percentiles."""

from collections.abc import Iterator

from tablemill.dialects.bigquery.functions.numbers import NAN
from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import FLOAT, Kind
from tablemill.dialects.warehouse.functions.aggregates import STATISTICS, percentile_fraction
from tablemill.dialects.warehouse.functions.rules import Call, Role, Topic
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.values import Value, bind, fill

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
    """DuckDB goes from one value towards the next in floats. So this finds the two, and weighs them itself."""
    if float(share) == 0.5:
        low, high = (call.aggregate("quantile_disc", value.sql, half) for half in ("0.5", "-0.5"))
        return Value(fill(f"CAST(($0 + $1) * 0.5 AS {value.type.sql})", low, high), value.type)
    count, has_count_first = call.aggregate("count", value.sql), call.translator.has_early_windows(value)
    last = f"greatest({call.translator.early_window(count) if has_count_first else count} - 1, 0)"
    place = f"(CAST('{share}' AS DECIMAL(10, 9)) * {last})"
    if has_count_first:
        ranks = (f"CAST({rounded}({place}) AS BIGINT) + 1" for rounded in ("floor", "ceil"))
        low, high = (call.aggregate("nth_value", value.sql, rank, order=f"{value.sql} NULLS LAST") for rank in ranks)
    else:
        low, high = _estimated_neighbours(call, value, share, last, place)
    return _weighed(low, high, f"CAST({place} % 1 AS DECIMAL(10, 9))", value.type)


def _weighed(low: str, high: str, weight: str, type: types.Type) -> Value:
    """Whole numbers and fractions are weighed apart, or their products would not fit into 38 digits."""
    wholes = "CAST(trunc($0) AS DECIMAL(38, 0)) * (1 - $2) + CAST(trunc($1) AS DECIMAL(38, 0)) * $2"
    fractions = "($0 - trunc($0)) * (1 - $2) + ($1 - trunc($1)) * $2"
    shift = f"2 * sign({wholes} + CAST({fractions} AS {type.sql}))"  # so that a half is rounded away from zero
    total = f"CAST({wholes} - {shift} + CAST({fractions} + {shift} AS {type.sql}) AS {type.sql})"
    return Value(bind([low, high, weight], lambda *sqls: fill(total, *sqls)), type)


def _estimated_neighbours(call: Call, value: Value, share: str, last: str, place: str) -> tuple[str, str]:
    """One is the discrete percentile. The other follows from how far DuckDB went, if a float has the digits."""
    refusal = _refusal(call, "NUMERICs this large or far apart, beside a join or GROUP BY,")
    finer = fill("CASE WHEN abs($0) >= 1e20 THEN $1 ELSE CAST($0 AS DECIMAL(38, 18)) END", value, refusal)
    known, rough = call.aggregate("quantile_disc", finer, share), call.aggregate("quantile_cont", finer, share)
    gone = f"(CAST({share} AS DOUBLE) * {last} % 1)"

    def neighbour(side: str, part: str) -> str:
        template = f"""CAST(CASE WHEN $2 % 1 = 0 OR NOT $1 {side} $0 THEN $0
            WHEN abs($1 - $0) / $3 / $3 >= 1e6 THEN {refusal}
            ELSE $0 + CAST(($1 - $0) / $3 AS DECIMAL(38, 18)) END AS {value.type.sql})"""
        return fill(template, known, rough, place, part)

    return neighbour("<", f"(1 - {gone})"), neighbour(">", gone)


def _refusal(call: Call, what: str) -> str:
    return f"tm_fail('{call.name} of {what} is not supported in Tablemill.')"
