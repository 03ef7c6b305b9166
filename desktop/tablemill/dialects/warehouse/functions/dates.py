"""Reading the parts of dates and times, cutting back to one, adding them and counting them.

A dialect first gives a part its standard name: YEAR, ISOWEEK, WEEK(MONDAY), HOUR, and so on.
"""

from collections.abc import Iterable

from tablemill.dialects.syntax import tree, types
from tablemill.dialects.syntax.types import DATE, INSTANT, INT64, Kind
from tablemill.dialects.warehouse import zones
from tablemill.dialects.warehouse.casts import coerce, unify
from tablemill.dialects.warehouse.functions.rules import Call
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value, fill
from tablemill.model.errors import SqlError

MICROSECONDS = {"MICROSECOND": 1, "MILLISECOND": 10**3, "SECOND": 10**6, "MINUTE": 60 * 10**6, "HOUR": 3600 * 10**6}
WEEKDAYS = ["MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY"]
_OF_DATES = {name: f"{name.lower()}($0)" for name in ("YEAR", "ISOYEAR", "QUARTER", "MONTH", "DAY", "DAYOFYEAR")}
_OF_DATES |= {"ISOWEEK": "week($0)", "DAYOFWEEKISO": "isodow($0)"}
TIME_PARTS = {name: f"{name.lower()}($0)" for name in ("HOUR", "MINUTE", "SECOND")}
_LENGTHS = {"MONTH": "1 MONTH", "QUARTER": "3 MONTH", "YEAR": "1 YEAR"}
_FRACTIONS = {"MILLISECOND": "// 1000", "MICROSECOND": "", "NANOSECOND": "* 1000"}
_DAYS = {"DAY": 1, "WEEK": 7}
_MONTHS = {"MONTH": 1, "QUARTER": 3, "YEAR": 12}

macro("tm_week_start(t, first_day) AS date_trunc('day', t) - to_days(CAST((isodow(t) - first_day + 7) % 7 AS INTEGER))")
macro("tm_floor_divide(n, d) AS (n - (n % d + d) % d) // d")


def unfit_part(call: Call, part: str, value: Value) -> SqlError:
    return SqlError(f"{call.name} cannot take the part {part} of a {call.context.dialect.type_name(value.type)}.")


def first_weekday(call: Call, part: str) -> int | None:
    """The day on which such a week starts, from 1 for Monday. None if the part is no week."""
    if part == "WEEK":
        return call.context.week_start
    return 1 if part == "ISOWEEK" else WEEKDAYS.index(part[5:-1]) + 1 if part.startswith("WEEK(") else None


def extract(call: Call, value: Value, part: str, own_template: str | None, zone: Value | None = None) -> Value:
    """`own_template` reads the part from a date, if it is one that the dialect counts in its own way."""
    clock, has_time = zones.clock(value, call.context, zone), value.type.kind is not Kind.DATE
    if part in _FRACTIONS and has_time:
        return Value(f"(microsecond({clock}) % 1000000 {_FRACTIONS[part]})", types.number(9))
    template = TIME_PARTS.get(part) if has_time else None
    if template is None and value.type.has_date:
        template = _OF_DATES.get(part) or own_template
    if template is None:
        raise unfit_part(call, part, value)
    return Value(fill(template, clock), types.number(4))


def truncate(call: Call, value: Value, part: str, zone: Value | None = None) -> Value:
    if (value.type.kind is Kind.DATE) if part in MICROSECONDS else not value.type.has_date:
        raise unfit_part(call, part, value)
    clock = zones.clock(value, call.context, zone)
    if part in MICROSECONDS and value.type.kind is Kind.INSTANT:  # stays on its side of a change of the clocks
        return Value(fill(f"($0 - ($1 - {start_of(call, part, '$1')}))", value, clock), INSTANT)
    return zones.from_clock(start_of(call, part, clock), value, call.context, zone)


def start_of(call: Call, part: str, clock: str) -> str:
    if first_day := first_weekday(call, part):
        return fill("tm_week_start($0, $1)", clock, str(first_day))
    if part not in (*MICROSECONDS, "DAY", "MONTH", "QUARTER", "YEAR", "ISOYEAR"):
        raise SqlError(f"{call.name} cannot take the part {part}.")
    return f"date_trunc('{part.lower()}', {clock})"


def last_day(call: Call, value: Value, part: str) -> Value:
    clock = zones.clock(value, call.context)
    length = "1 WEEK" if first_weekday(call, part) else _LENGTHS.get(part)
    if part == "ISOYEAR":
        following = f"date_trunc('isoyear', {start_of(call, part, clock)} + INTERVAL 54 WEEK)"
    elif length:
        following = f"{start_of(call, part, clock)} + INTERVAL {length}"
    else:
        raise unfit_part(call, part, value)
    return Value(f"(CAST({following} AS DATE) - 1)", DATE)


def step_for(call: Call, value: Value, part: str, amount: Value) -> str:
    """The DuckDB interval that moves `value` by so many of a part."""
    count = f"CAST({coerce(amount, INT64, call.context).sql} AS BIGINT)"
    if part in MICROSECONDS and value.type.kind is not Kind.DATE:
        return f"to_microseconds({count} * {MICROSECONDS[part]})"
    if part in _DAYS and value.type.has_date:
        return f"to_days(CAST({count} * {_DAYS[part]} AS INTEGER))"
    if part in _MONTHS and value.type.has_date:
        return f"to_months(CAST({count} * {_MONTHS[part]} AS INTEGER))"
    raise unfit_part(call, part, value)


def boundaries_between(call: Call, start: Value, end: Value, part: str) -> Value:
    """How often a new day, month or other part begins."""
    context = call.context
    start, end = unify([start, end], context)
    is_absolute = part in (*MICROSECONDS, "NANOSECOND") and start.type.kind in (Kind.INSTANT, Kind.ZONED)
    clocks = [
        f"CAST({zones.instant(value, context).sql} AS TIMESTAMP)" if is_absolute else zones.clock(value, context)
        for value in (start, end)
    ]
    if part == "NANOSECOND":
        return Value(f"(date_diff('microsecond', {clocks[0]}, {clocks[1]}) * 1000)", types.number(18))
    if part not in MICROSECONDS and not start.type.has_date:
        raise unfit_part(call, part, start)
    first, last = (start_of(call, part, clock) for clock in clocks)
    if first_weekday(call, part):
        return Value(f"(date_diff('day', {first}, {last}) // 7)", types.number(9))
    return Value(f"date_diff('{part.lower()}', {first}, {last})", types.number(18 if part in MICROSECONDS else 9))


def interval_operand(call: Call) -> tuple[int, tree.Interval] | None:
    """For + or - with an INTERVAL of one unit written out: the index of the other operand, and the interval."""
    for at in (1,) if call.name == "-" else (1, 0):
        if isinstance(interval := call.node.arguments[at], tree.Interval) and " TO " not in str(interval.unit):
            return 1 - at, interval
    return None


def date_operands(call: Call) -> tuple[Value, Value] | None:
    """For + or - with a date or a time on one side: both operands, with the DATE first where they may swap."""
    a, b = call.values()
    if not any(value.type.has_date or value.type.kind is Kind.TIME for value in (a, b)):
        return None
    return (b, a) if b.type.kind is Kind.DATE and call.name == "+" else (a, b)


def signed_count(amount: Value, negated: bool, context: Context) -> Value:
    count = coerce(amount, INT64, context)
    return Value(f"(- {count.sql})", INT64) if negated else count


def unfit_operands(call: Call, operands: Iterable[Value], advice: str) -> SqlError:
    names = " and ".join(call.context.dialect.type_name(value.type) for value in operands)
    return unsupported(f"{call.name} between {names}", advice)
