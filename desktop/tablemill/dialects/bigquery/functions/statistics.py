"""BigQuery's variances, correlations and percentiles."""

from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import FLOAT, Kind
from tablemill.dialects.warehouse.functions.aggregates import percentile_fraction, with_distinct
from tablemill.dialects.warehouse.functions.rules import Call, Role, Topic
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.values import Value, fill

topic = Topic("Aggregates")

_NAN = "CAST('nan' AS DOUBLE)"
_IN_DUCKDB = {"STDDEV": "stddev_samp", "VARIANCE": "var_samp"}
_FLOAT_DIGITS = 15
_LARGE = 10 ** (_FLOAT_DIGITS - types.NUMERIC.scale)  # from here on, a float lacks some places of a NUMERIC


@topic.rule("STDDEV, STDDEV_SAMP, STDDEV_POP, VARIANCE, VAR_SAMP, VAR_POP", "number", Role.AGGREGATE)
@topic.rule("COVAR_POP, COVAR_SAMP, CORR", "y, x", Role.AGGREGATE)
def _statistic(call: Call) -> Value:
    function = _IN_DUCKDB.get(call.name, call.name.lower())
    operands = [call.typed(at, FLOAT).sql for at in range(len(call))]
    complete = " AND ".join(f"{sql} IS NOT NULL" for sql in operands)

    def over_rows(aggregate: str, sql: str, where: str = complete) -> str:
        return with_distinct(call, call.node.distinct and aggregate in ("count", "list")).aggregate(
            aggregate, sql, where=where
        )

    count = over_rows("count", call[0].sql)
    branches = [f"{count} < {1 if function.endswith('_pop') else 2} THEN NULL"]
    if floats := [value.sql for value in call.values() if value.type.kind is Kind.FLOAT]:
        largest = over_rows("max", f"greatest({', '.join(f'abs({sql})' for sql in floats)})")
        branches += [f"NOT isfinite({largest}) THEN {_NAN}"]
        if function.startswith(("stddev", "corr")):  # their squares overflow, though the result would not
            branches += [f"{largest} > 1e150 THEN {_refusal(call, 'numbers beyond 1e150')}"]
    for value in (each for each in call.values() if each.type.is_exact and each.type.precision > _FLOAT_DIGITS):
        if value.type.kind is Kind.DECIMAL and len(call) == 1 and not call.node.window:
            # Large numbers that are close together keep their differences only if those are taken first.
            large = over_rows("list", value.sql, f"abs({value.sql}) >= {_LARGE}")
            differences = "list_transform($0, lambda _large: CAST(_large - $0[1] AS DOUBLE))"
            is_close = f"{over_rows('min', value.sql)} > 0 OR {over_rows('max', value.sql)} < 0"
            exact = fill(f"list_aggregate({differences}, '{function}')", large)
            branches += [f"len({large}) = {count} AND ({is_close}) THEN {exact}"]
        elif value.type.kind is Kind.DECIMAL:
            low, high = over_rows("min", value.sql), over_rows("max", value.sql)
            is_lost = f"{low} < {high} AND {high} - CAST({low} AS DOUBLE) < abs(CAST({low} AS DOUBLE)) * 1e-9"
            branches += [f"{is_lost} THEN {_refusal(call, 'NUMERICs that agree in their first nine digits')}"]
    return Value(f"CASE WHEN {' WHEN '.join(branches)} ELSE {call.aggregate(function, *operands)} END", FLOAT)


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
    return Value(f"CASE WHEN {count} > 0 AND {place} < {nans} THEN {_NAN} ELSE {others} END", FLOAT)


def _between_numerics(call: Call, value: Value, share: str) -> Value:
    """DuckDB goes from one value towards the next in floats, and cuts the result off. More places let it be rounded."""
    too_large = _refusal(call, "NUMERICs beyond 1e20")
    finer = fill("CASE WHEN abs($0) >= 1e20 THEN $1 ELSE CAST($0 AS DECIMAL(38, 18)) END", value, too_large)
    if float(share) == 0.5:
        low, high = (call.aggregate("quantile_disc", value.sql, half) for half in ("0.5", "-0.5"))
        return Value(fill(f"CAST(($0 + $1) * 0.5 AS {value.type.sql})", low, high), value.type)
    return Value(f"CAST({call.aggregate('quantile_cont', finer, share)} AS {value.type.sql})", value.type)


def _refusal(call: Call, what: str) -> str:
    return f"tm_fail('{call.name} of {what} is not supported in Tablemill.')"
