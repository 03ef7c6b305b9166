"""Snowflake's date and time functions."""

import re

from tablemill.dialects.snowflake.settings import setting
from tablemill.dialects.syntax import tree, types
from tablemill.dialects.syntax.types import DATE, DATETIME, INSTANT, INT64, TEXT, TIME, ZONED, Kind
from tablemill.dialects.warehouse import zones
from tablemill.dialects.warehouse.casts import cast
from tablemill.dialects.warehouse.functions.dates import (
    MICROSECONDS,
    TIME_PARTS,
    WEEKDAYS,
    boundaries_between,
    date_operands,
    extract,
    first_weekday,
    interval_operand,
    last_day,
    signed_count,
    step_for,
    truncate,
    unfit_operands,
    unfit_part,
)
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value, fill
from tablemill.model.errors import SqlError

topic = Topic("Dates and times")

_SPELLINGS = [  # of each part, the standard one first
    "YEAR Y YY YYY YYYY YR YEARS YRS",
    "QUARTER Q QTR QTRS QUARTERS",
    "MONTH MM MON MONS MONTHS",
    "WEEK W WK WEEKS WEEKOFYEAR WOY WY",
    "ISOWEEK WEEKISO WEEK_ISO WEEKOFYEARISO WEEKOFYEAR_ISO",
    "YEAROFWEEK",
    "ISOYEAR YEAROFWEEKISO",
    "DAY D DD DAYS DAYOFMONTH",
    "DAYOFWEEK WEEKDAY DOW DW",
    "DAYOFWEEKISO DAYOFWEEK_ISO WEEKDAY_ISO DOW_ISO DW_ISO",
    "DAYOFYEAR YEARDAY DOY DY",
    "HOUR H HH HR HOURS HRS",
    "MINUTE M MI MIN MINUTES MINS",
    "SECOND S SEC SECONDS SECS",
    "MILLISECOND MS MSEC MILLISECONDS",
    "MICROSECOND US USEC MICROSECONDS",
    "NANOSECOND NS NSEC NANOSEC NSECOND NANOSECONDS NANOSECS NSECONDS",
    "EPOCH_SECOND EPOCH EPOCH_SECONDS",
    *(f"EPOCH_{unit}SECOND EPOCH_{unit}SECONDS" for unit in ("MILLI", "MICRO", "NANO")),
    "TIMEZONE_HOUR TZH",
    "TIMEZONE_MINUTE TZM",
]
_PARTS = {spelling: line.split()[0] for line in _SPELLINGS for spelling in line.split()}
PART_FUNCTIONS = """YEAR YEAROFWEEK YEAROFWEEKISO QUARTER MONTH WEEK WEEKOFYEAR WEEKISO DAY DAYOFMONTH DAYOFWEEK
DAYOFWEEKISO DAYOFYEAR HOUR MINUTE SECOND""".split()
_WEEKDAY_STARTS = [day[:2].lower() for day in WEEKDAYS]

# Parts beyond their range carry over: month 13 is January of the next year.
macro("""tm_date_from_parts(y, m, d) AS
    CAST(make_date(y, 1, 1) + to_months(CAST(m - 1 AS INTEGER)) + to_days(CAST(d - 1 AS INTEGER)) AS DATE)""")
macro("""tm_span(h, m, s, nanos) AS
    to_microseconds(((CAST(h AS BIGINT) * 60 + m) * 60 + s) * 1000000 + CASE WHEN nanos % 1000 = 0 THEN nanos // 1000
        ELSE tm_fail('Tablemill keeps times to the microsecond, and ' || nanos || ' ns is finer.') END)""")
macro(f"""tm_weekday(name) AS
    tm_or_reject(list_position({_WEEKDAY_STARTS}, lower(left(ltrim(name), 2))), name, 'a day of the week')""")
macro("""tm_months_between(a, b) AS
    CAST(date_diff('month', b, a) + CASE WHEN day(a) = day(b)
            OR (CAST(a AS DATE) = last_day(a) AND CAST(b AS DATE) = last_day(b)) THEN 0
        ELSE ((epoch(a) - epoch(date_trunc('month', a))) - (epoch(b) - epoch(date_trunc('month', b)))) / 86400 / 31
        END AS DECIMAL(15, 6))""")
topic.define(
    {
        "SYSDATE() datetime": "CAST(now() AS TIMESTAMP)",
        "DAYNAME(date) text": "strftime($0, '%a')",
        "MONTHNAME(date) text": "strftime($0, '%b')",
        "DATE_FROM_PARTS, DATEFROMPARTS(integer, integer, integer) date": "tm_date_from_parts($0, $1, $2)",
        "TIME_FROM_PARTS, TIMEFROMPARTS(integer, integer, integer, integer=0) time": """
            (TIME '00:00' + tm_span($0, $1, $2, $3))""",
        "NEXT_DAY(date, text) date": "($0 + CAST((tm_weekday($1) - isodow($0) + 6) % 7 + 1 AS INTEGER))",
        "PREVIOUS_DAY(date, text) date": "($0 - CAST((isodow($0) - tm_weekday($1) + 6) % 7 + 1 AS INTEGER))",
    },
)


@topic.rule(
    "CURRENT_DATE, CURRENT_TIME, CURRENT_TIMESTAMP, LOCALTIME, LOCALTIMESTAMP, GETDATE, SYSTIMESTAMP",
    "[digits]",
)
def _now(call: Call) -> Value:
    type = {"CURRENT_DATE": DATE, "CURRENT_TIME": TIME, "LOCALTIME": TIME}.get(call.name, INSTANT)
    digits = call.integer(0) if call.has(0) else None
    return cast(Value("now()", INSTANT), types.Type(type.kind, limit=digits), call.context)


@topic.rule(", ".join(PART_FUNCTIONS), "date")
def _part(call: Call) -> Value:
    return _extracted(call, _strictly_temporal(call, 0), call.name)


@topic.rule("EXTRACT, DATE_PART", "part, date")
def _extract(call: Call) -> Value:
    return _extracted(call, _strictly_temporal(call, 1), call.word(0))


@topic.rule("DATE_TRUNC", "part, date")
def _truncate(call: Call) -> Value:
    return truncate_date(call, _strictly_temporal(call, 1), call.word(0))


@topic.rule("LAST_DAY", "date[, part]")
def _last_day(call: Call) -> Value:
    return last_day(call, _temporal(call, 0), _part_named(call.word(1)) if call.has(1) else "MONTH")


@topic.rule("DATEADD, TIMEADD, TIMESTAMPADD", "part, count, date")
def _add(call: Call) -> Value:
    return _added(call, _temporal(call, 2), call.word(0), call[1])


@topic.rule("DATEDIFF, TIMEDIFF, TIMESTAMPDIFF", "part, start, end")
def _difference(call: Call) -> Value:
    """Text is read as the type beside it, but keeps its time of day where that counts."""
    counts_time = _part_named(call.word(0)) in (*MICROSECONDS, "NANOSECOND")
    fitting = Kind.TIME if counts_time else Kind.DATE
    are_typed = any(value.type.is_timestamp or value.type.kind is fitting for value in call.values(1))
    start, end = (call[at] if are_typed else _temporal(call, at) for at in (1, 2))
    return boundaries_between(call, start, end, _part_named(call.word(0)))


@topic.rule("ADD_MONTHS", "date, count")
def _add_months(call: Call) -> Value:
    """The last day of a month stays the last."""
    value = _temporal(call, 0)
    months = f"to_months(CAST({call.typed(1, INT64).sql} AS INTEGER))"
    template = (
        "CASE WHEN CAST($0 AS DATE) = last_day($0) THEN $0 + INTERVAL 1 DAY + $1 - INTERVAL 1 DAY ELSE $0 + $1 END"
    )
    return zones.from_clock(fill(template, zones.clock(value, call.context), months), value, call.context)


@topic.rule("MONTHS_BETWEEN", "end, start")
def _months_between(call: Call) -> Value:
    return Value(
        fill("tm_months_between($0, $1)", call.typed(0, DATETIME), call.typed(1, DATETIME)), types.number(15, 6)
    )


@topic.rule(
    "TIMESTAMP_FROM_PARTS, TIMESTAMPFROMPARTS, TIMESTAMP_NTZ_FROM_PARTS, TIMESTAMP_LTZ_FROM_PARTS",
    "date|year, time|month[, day[, hour[, minute[, second[, nanosecond]]]]]",
)
@topic.rule("TIMESTAMP_TZ_FROM_PARTS", "year, month, day, hour, minute, second[, nanosecond[, zone]]")
def _from_parts(call: Call) -> Value:
    if len(call) == 2:
        clock = Value(f"({call.typed(0, DATE).sql} + {call.typed(1, TIME).sql})", DATETIME)
    elif len(call) >= 6:
        parts = [call.typed(at, INT64).sql if call.has(at) else "0" for at in range(7)]
        clock = Value(fill("(tm_date_from_parts($0, $1, $2) + tm_span($3, $4, $5, $6))", *parts), DATETIME)
    else:
        raise SqlError(f"{call.name} takes a date and a time, or the parts from year to second.")
    plain = DATETIME if "_NTZ" in call.name else call.context.dialect.types["TIMESTAMP"]
    if zone := call.optional(7, TEXT):
        return zones.zoned(zones.instant(clock, call.context, zone), call.context, zone)
    return cast(clock, INSTANT if "_LTZ" in call.name else ZONED if "_TZ" in call.name else plain, call.context)


@topic.rule("CONVERT_TIMEZONE", "zone, zone|timestamp[, timestamp]")
def _convert_time_zone(call: Call) -> Value:
    if len(call) == 2:
        moment = call[1] if call[1].type.has_date else call.typed(1, ZONED)
        return zones.zoned(moment, call.context, call.typed(0, TEXT))
    moment = zones.instant(call.typed(2, DATETIME), call.context, call.typed(0, TEXT))
    return Value(zones.clock(moment, call.context, call.typed(1, TEXT)), DATETIME)


@topic.rule("TIME_SLICE", "date, length, part[, edge]")
def _time_slice(call: Call) -> Value:
    value, length, part = _strictly_temporal(call, 0), call.integer(1), _part_named(call.word(2))
    edge = call.constant(3, "START").upper()
    if value.type.kind not in (Kind.DATE, Kind.DATETIME) or length < 1 or edge not in ("START", "END"):
        raise SqlError("TIME_SLICE takes a DATE or TIMESTAMP_NTZ, a length of at least 1, and 'START' or 'END'.")
    if part not in ("YEAR", "QUARTER", "MONTH", "WEEK", "DAY") and (part not in MICROSECONDS or value.type == DATE):
        raise unfit_part(call, part, value)
    origin = f"tm_week_start(TIMESTAMP '1970-01-01', {first_weekday(call, part) or 4})"  # that day was a Thursday
    step = f"INTERVAL {length} {part}"
    start = f"time_bucket({step}, {zones.clock(value, call.context)}, {origin})"
    return zones.from_clock(start if edge == "START" else f"({start} + {step})", value, call.context)


def date_operator(call: Call) -> Value | None:
    """+ or - with a date or a time on one side. None if there is none."""
    subtracts = call.name == "-"
    if found := interval_operand(call):
        value, interval = _temporal(call, found[0]), found[1]
        for amount, unit in interval_steps(interval, call.translator.value(interval.amount), call.context):
            value = _added(call, value, unit, signed_count(amount, subtracts, call.context))
        return value
    if not (operands := date_operands(call)):
        return None
    a, b = operands
    if a.type.kind is Kind.DATE and (b.type.is_number or b.type.kind is Kind.NULL or not subtracts):
        return _added(call, a, "DAY", signed_count(b, subtracts, call.context))
    if subtracts and {a.type.kind, b.type.kind} <= {Kind.DATE, Kind.TEXT, Kind.NULL}:
        return boundaries_between(call, b, a, "DAY")
    raise unfit_operands(call, operands, "Use DATEADD or DATEDIFF.")


def interval_steps(interval: tree.Interval, amount: Value, context: Context) -> list[tuple[Value, str]]:
    """The counts and units of an interval such as '1 day, 2 hours'."""
    steps = [re.fullmatch(r"\s*([-+]?[0-9]+)\s*([A-Za-z]*)\s*", step) for step in str(amount.constant).split(",")]
    if not all(steps):
        raise unsupported("This INTERVAL", "Write whole numbers with units, such as '1 day, 2 hours'.", interval.at)
    unit = interval.unit or "SECOND"
    return [(context.number_literal(step[1]), (step[2] or unit).upper()) for step in steps if step]


def truncate_date(call: Call, value: Value, word: str) -> Value:
    part = _part_named(word)
    has_nothing_finer = part == "NANOSECOND" or (part in MICROSECONDS and value.type.kind is Kind.DATE)
    return Value(value.sql, value.type) if has_nothing_finer else truncate(call, value, part)


def is_coarse_part(node: tree.Node) -> bool:
    """Whether it is the name of a part that is longer than a nanosecond."""
    word = "".join(node.parts) if isinstance(node, tree.Name) else node.text if isinstance(node, tree.Literal) else ""
    return "NANO" not in _PARTS.get(word.upper(), "NANO")


def _part_named(word: str) -> str:
    if word not in _PARTS:
        raise SqlError(f"{word} is not a part of a date or time.")
    return _PARTS[word]


def _with_time(call: Call, value: Value) -> Value:
    """A date stands for its midnight."""
    return Value(zones.clock(value, call.context), DATETIME) if value.type.kind is Kind.DATE else value


def _added(call: Call, value: Value, word: str, amount: Value) -> Value:
    part = _part_named(word)
    value = _with_time(call, value) if part in MICROSECONDS else value
    step = step_for(call, value, part, amount)
    if value.type.kind is Kind.INSTANT and part in MICROSECONDS:
        return Value(f"({value.sql} + {step})", INSTANT)
    return zones.from_clock(f"({zones.clock(value, call.context)} + {step})", value, call.context)


def _extracted(call: Call, value: Value, word: str) -> Value:
    part, context = _part_named(word), call.context
    if part.startswith("EPOCH") and value.type.has_date:
        has_zone = value.type.kind in (Kind.INSTANT, Kind.ZONED)
        moment = zones.instant(value, context).sql if has_zone else zones.clock(value, context)
        if unit := MICROSECONDS.get(part.removeprefix("EPOCH_")):
            return Value(fill(f"tm_floor_divide($0, {unit})", f"epoch_us({moment})"), types.number(18))
        return Value(f"(CAST(epoch_us({moment}) AS DECIMAL(38, 0)) * 1000)", types.number(38))
    if part.startswith("TIMEZONE") and value.type.is_timestamp:
        return Value(f"({zones.shift(value, context)} {'//' if part == 'TIMEZONE_HOUR' else '%'} 60)", types.number(4))
    return extract(call, _with_time(call, value) if part in TIME_PARTS else value, part, _of_weeks(call, part))


def _of_weeks(call: Call, part: str) -> str | None:
    start = int(setting("WEEK_START", call.context))
    if part == "DAYOFWEEK":
        return f"((isodow($0) - {start} + 7) % 7 + 1)" if start else "dayofweek($0)"
    week = f"tm_week_start($0, {start or 1})"
    if setting("WEEK_OF_YEAR_POLICY", call.context) == "1":  # 1 January is in the first week
        first_week = f"tm_week_start(date_trunc('year', $0), {start or 1})"
        return {"WEEK": f"(date_diff('day', {first_week}, {week}) // 7 + 1)", "YEAROFWEEK": "year($0)"}.get(part)
    middle = f"{week} + INTERVAL 3 DAY"
    return {"WEEK": f"((dayofyear({middle}) + 6) // 7)", "YEAROFWEEK": f"year({middle})"}.get(part)


def _temporal(call: Call, index: int) -> Value:
    """The argument as a date, a time or a timestamp. Text is read as a TIMESTAMP_NTZ."""
    value = call[index]
    return value if value.type.has_date or value.type.kind is Kind.TIME else call.typed(index, DATETIME)


def _strictly_temporal(call: Call, index: int) -> Value:
    """For the functions that Snowflake does not let read text."""
    if call[index].type.kind is Kind.TEXT:
        raise call.mismatch(index, "a date, a time or a timestamp, such as TO_DATE() makes,")
    return _temporal(call, index)
