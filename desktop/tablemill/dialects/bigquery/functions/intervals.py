"""BigQuery's INTERVAL values. Like DuckDB's they are months, days and microseconds, and compare in the same way."""

import re

from tablemill.dialects.syntax.types import DATETIME, INSTANT, INT64, INTERVAL, TIME, Kind
from tablemill.dialects.warehouse.casts import coerce, unify
from tablemill.dialects.warehouse.functions.dates import (
    MICROSECONDS,
)
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value, fill
from tablemill.model.errors import SqlError

topic = Topic("Dates and times")

_DAY = 24 * MICROSECONDS["HOUR"]
_MOST_YEARS = 10_000
_PARTS = ["YEAR", "MONTH", "DAY", "HOUR", "MINUTE", "SECOND"]
_SEPARATORS = {"MONTH": "-", "DAY": " ", "HOUR": " ", "MINUTE": ":", "SECOND": ":"}  # before each part
_UNITS = {  # as months, days and microseconds
    **{"YEAR": (12, 0, 0), "QUARTER": (3, 0, 0), "MONTH": (1, 0, 0), "WEEK": (0, 7, 0), "DAY": (0, 1, 0)},
    **{unit: (0, 0, micros) for unit, micros in MICROSECONDS.items()},
}

macro(f"""tm_interval(m, d, us) AS
    CASE WHEN abs(m) > {_MOST_YEARS * 12} OR abs(d) > {_MOST_YEARS * 366} OR abs(us) > {_MOST_YEARS * 366 * _DAY}
        THEN tm_fail('An INTERVAL spans at most {_MOST_YEARS:,} years.')
        ELSE to_months(CAST(m AS INTEGER)) + to_days(CAST(d AS INTEGER)) + to_microseconds(CAST(us AS BIGINT)) END""")
macro(f"tm_days_and_time(us) AS tm_interval(0, us // {_DAY}, us % {_DAY})")
macro("""tm_in_calendar(t) AS
    CASE WHEN year(t) NOT BETWEEN 1 AND 9999 THEN tm_fail('The date ' || t || ' is out of range.') ELSE t END""")

topic.define(
    {
        "JUSTIFY_HOURS(interval) interval": f"""
            (tm_interval(tm_months_in($0), 0, 0) + tm_days_and_time((day($0) * {_DAY} + tm_micros_in($0))))""",
        "JUSTIFY_DAYS(interval) interval": """tm_interval((tm_months_in($0) * 30 + day($0)) // 30,
            (tm_months_in($0) * 30 + day($0)) % 30, tm_micros_in($0))""",
    },
)


@topic.rule("JUSTIFY_INTERVAL", "interval")
def _justified(call: Call) -> Value:
    micros = fill(f"((tm_months_in($0) * 30 + day($0)) * {_DAY} + tm_micros_in($0))", call.typed(0, INTERVAL))
    return Value(fill(f"tm_interval($0 // {30 * _DAY}, $0 // {_DAY} % 30, $0 % {_DAY})", micros), INTERVAL)


@topic.rule("MAKE_INTERVAL", "[year[, month[, day[, hour[, minute[, second]]]]]]", named=" ".join(_PARTS))
def _make(call: Call) -> Value:
    return _sum({unit: call.typed(at, INT64).sql for at, unit in enumerate(_PARTS) if call.has(at)})


def interval_literal(amount: Value, unit: str | None, context: Context) -> Value:
    """`unit` may be a range, such as DAY TO SECOND."""
    if unit is None:
        raise SqlError("This INTERVAL needs a unit, such as DAY.")
    if amount.type.kind is not Kind.TEXT:
        return _sum({unit: coerce(amount, INT64, context).sql})
    first, _, last = unit.partition(" TO ")
    units = _PARTS[_PARTS.index(first) : _PARTS.index(last) + 1] if {first, last} <= set(_PARTS) else [unit]
    signed = [at == 0 or _SEPARATORS[each] == " " for at, each in enumerate(units)]
    pattern = "".join(
        (_SEPARATORS[each] if at else "") + f"({'[-+]?' * signed[at]})([0-9]{{1,12}})" for at, each in enumerate(units)
    )
    fraction = r"(?:\.([0-9]{1,6}))?" if units[-1:] == ["SECOND"] else "()"
    if not (units and set(units) <= set(_UNITS) and (match := re.fullmatch(pattern + fraction, amount.constant or ""))):
        raise SqlError(f"This text is not an INTERVAL of {unit}.")
    counts, sign = {}, ""
    for at, each in enumerate(units):
        sign = match[2 * at + 1] if signed[at] else sign
        counts[each] = sign + match[2 * at + 2]
    if digits := match.groups()[-1]:
        counts["MICROSECOND"] = sign + digits.ljust(6, "0")
    return _sum(counts)


def interval_operator(call: Call) -> Value | None:
    """Arithmetic that takes or makes an INTERVAL. None for any other."""
    a, b = call.values()
    are_moments = (a.type.has_date and (b.type.has_date or b.type.kind is Kind.TEXT)) or a.type == b.type == TIME
    if call.name == "-" and are_moments:
        return _difference(*unify([a, b], call.context))
    if INTERVAL not in (a.type, b.type):
        return None
    other, span = (a, b) if b.type == INTERVAL else (b, a)
    if call.name == "*":
        return Value(f"({span.sql} * {coerce(other, INT64, call.context).sql})", INTERVAL)
    if call.name == "/" and span is a:
        parts = (fill(f"{part}($0)", span) for part in ("tm_months_in", "day", "tm_micros_in"))
        return interval_share(*parts, call.typed(1, INT64).sql)
    if call.name in "+-" and other.type.kind in (Kind.INTERVAL, Kind.NULL):
        return Value(f"({call.typed(0, INTERVAL).sql} {call.name} {call.typed(1, INTERVAL).sql})", INTERVAL)
    if call.name == "/" or not other.type.has_date or (call.name == "-" and other is b):
        raise unsupported(f"{call.name} with an INTERVAL here", "Use DATETIME_DIFF and whole numbers.")
    if other.type.kind is Kind.INSTANT:
        fixed = "CASE WHEN tm_months_in($1) <> 0 THEN tm_fail('A TIMESTAMP cannot move by months.') ELSE $1 END"
        return Value(fill(f"($0 {call.name} {fixed})", other, span), INSTANT)
    return Value(fill(f"tm_in_calendar(CAST($0 AS TIMESTAMP) {call.name} $1)", other, span), DATETIME)


def interval_share(*parts_and_divisor: str) -> Value:
    """Months, days and microseconds, divided. What is left of the months goes to the days, and so on."""
    days = "($1 + $0 % $3 * 30)"
    template = f"tm_interval($0 // $3, {days} // $3, ($2 + CAST({days} % $3 AS HUGEINT) * {_DAY}) // $3)"
    return Value(fill(template, *parts_and_divisor), INTERVAL)


def interval_part(span: Value, part: str) -> Value:
    if part not in (*_PARTS, "MILLISECOND", "MICROSECOND"):
        raise SqlError(f"An INTERVAL has no part {part}.")
    remainder = "" if part in _PARTS else f" % {MICROSECONDS['SECOND'] // MICROSECONDS[part]}"
    return Value(f"({part.lower()}({span.sql}){remainder})", INT64)


def _difference(end: Value, start: Value) -> Value:
    """Between TIMESTAMPs it is counted in hours, not in days."""
    function = "to_microseconds" if end.type.kind is Kind.INSTANT else "tm_days_and_time"
    return Value(fill(f"{function}($0)", f"(epoch_us({end.sql}) - epoch_us({start.sql}))"), INTERVAL)


def _sum(counts: dict[str, str]) -> Value:
    totals = (
        " + ".join(f"CAST({sql} AS BIGINT) * {_UNITS[unit][at]}" for unit, sql in counts.items() if _UNITS[unit][at])
        for at in range(3)
    )
    return Value(fill("tm_interval($0, $1, $2)", *(f"({total or 0})" for total in totals)), INTERVAL)
