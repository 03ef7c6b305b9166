"""Adding to dates and times, and counting between them."""

import re

from tablemill.dialects.syntax import tree, types
from tablemill.dialects.syntax.types import DATETIME, INSTANT, INT64, Kind
from tablemill.dialects.warehouse import zones
from tablemill.dialects.warehouse.casts.implicit import coerce, number_literal, unify
from tablemill.dialects.warehouse.functions.call import Call
from tablemill.dialects.warehouse.functions.date_parts import MICROSECONDS, first_weekday, part_named, start_of, unfit
from tablemill.dialects.warehouse.functions.intervals import interval_operator
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.values import Value, fill
from tablemill.model.errors import SqlError

_DAYS = {"DAY": 1, "WEEK": 7}
_MONTHS = {"MONTH": 1, "QUARTER": 3, "YEAR": 12}

macro(
    "tm_in_calendar(t)",
    "CASE WHEN year(t) NOT BETWEEN 1 AND 9999 THEN tm_fail('The date ' || t || ' is out of range.') ELSE t END",
)


def add(call: Call, value: Value, word: str, amount: Value) -> Value:
    part, context = part_named(call, word), call.context
    count = f"CAST({coerce(amount, INT64, context).sql} AS BIGINT)"
    if part in MICROSECONDS and value.type.kind is Kind.DATE and call.snowflake:
        value = Value(zones.clock(value, context), DATETIME)
    if part in MICROSECONDS and value.type.kind is not Kind.DATE:
        step = f"to_microseconds({count} * {MICROSECONDS[part]})"
    elif part in _DAYS and value.type.has_date:
        step = f"to_days(CAST({count} * {_DAYS[part]} AS INTEGER))"
    elif part in _MONTHS and value.type.has_date:
        step = f"to_months(CAST({count} * {_MONTHS[part]} AS INTEGER))"
    else:
        raise unfit(call, part, value)
    if value.type.kind is Kind.INSTANT and (part in MICROSECONDS or not call.snowflake):
        if not call.snowflake and part not in (*MICROSECONDS, "DAY"):
            raise unfit(call, part, value)
        return Value(f"({value.sql} + {step})", INSTANT)
    moved = f"({zones.clock(value, context)} + {step})"
    return zones.from_clock(moved if call.snowflake else fill("tm_in_calendar($0)", moved), value, context)


def boundaries_between(call: Call, start: Value, end: Value, word: str) -> Value:
    """How often a new day, month or other part begins."""
    part, context = part_named(call, word), call.context
    start, end = unify([start, end], context)
    is_absolute = part in (*MICROSECONDS, "NANOSECOND") and start.type.kind in (Kind.INSTANT, Kind.ZONED)
    clocks = [
        f"CAST({zones.instant(value, context).sql} AS TIMESTAMP)" if is_absolute else zones.clock(value, context)
        for value in (start, end)
    ]
    if part == "NANOSECOND":
        return Value(f"(date_diff('microsecond', {clocks[0]}, {clocks[1]}) * 1000)", types.number(18))
    is_timeless = start.type.kind is Kind.DATE and not call.snowflake
    if is_timeless if part in MICROSECONDS else not start.type.has_date:
        raise unfit(call, part, start)
    first, last = (start_of(call, part, clock) for clock in clocks)
    if first_weekday(call, part):
        return Value(f"(date_diff('day', {first}, {last}) // 7)", types.number(9))
    return Value(f"date_diff('{part.lower()}', {first}, {last})", types.number(18 if part in MICROSECONDS else 9))


def add_interval(call: Call, value: Value, interval: tree.Node, negated: bool) -> Value:
    if not isinstance(interval, tree.Interval):
        raise SqlError(f"{call.name} needs an interval here, such as INTERVAL 1 DAY.", interval.at)
    for amount, unit in interval_steps(interval, call.translator.value(interval.amount), call.snowflake):
        count = coerce(amount, INT64, call.context)
        value = add(call, value, unit, Value(f"(- {count.sql})", INT64) if negated else count)
    return value


def interval_steps(interval: tree.Interval, amount: Value, snowflake: bool) -> list[tuple[Value, str]]:
    if not snowflake:
        if interval.unit is None:
            raise SqlError("This INTERVAL needs a unit, such as DAY.", interval.at)
        is_quoted = amount.is_literal and re.fullmatch(r"-?[0-9]+", amount.constant or "")
        return [(Value(str(amount.constant), INT64) if is_quoted else amount, interval.unit)]
    steps = [re.fullmatch(r"\s*([-+]?[0-9]+)\s*([A-Za-z]*)\s*", step) for step in str(amount.constant).split(",")]
    if not all(steps):
        raise unsupported("This INTERVAL", "Write whole numbers with units, such as '1 day, 2 hours'.", interval.at)
    return [(number_literal(step[1]), (step[2] or interval.unit or "SECOND").upper()) for step in steps if step]


def date_operator(call: Call) -> Value | None:
    """+ or - with a date or time on one side. None if there is none."""
    subtracts = call.name == "-"
    for at in (1,) if subtracts else (1, 0):
        if isinstance(interval := call.node.arguments[at], tree.Interval) and " TO " not in str(interval.unit):
            if (value := call[1 - at]).type.kind is Kind.INTERVAL:
                break
            is_kept = (
                value.type.is_timestamp or value.type.kind is Kind.TIME or (call.snowflake and value.type.has_date)
            )
            return add_interval(call, value if is_kept else call.typed(1 - at, DATETIME), interval, subtracts)
    if result := interval_operator(call):
        return result
    a, b = call.values()
    if not any(value.type.has_date or value.type.kind is Kind.TIME for value in (a, b)):
        return None
    if b.type.kind is Kind.DATE and not subtracts:
        a, b = b, a
    if a.type.kind is Kind.DATE and (
        b.type.is_number or b.type.kind is Kind.NULL or (call.snowflake and not subtracts)
    ):
        days = coerce(b, INT64, call.context)
        return add(call, a, "DAY", Value(f"(- {days.sql})", INT64) if subtracts else days)
    if call.snowflake and subtracts and {a.type.kind, b.type.kind} <= {Kind.DATE, Kind.TEXT, Kind.NULL}:
        return boundaries_between(call, b, a, "DAY")
    names = " and ".join(call.context.dialect.type_name(value.type) for value in (a, b))
    advice = "Use DATEADD or DATEDIFF." if call.snowflake else "Use DATE_ADD, DATE_DIFF or their kin."
    raise unsupported(f"{call.name} between {names}", advice)
