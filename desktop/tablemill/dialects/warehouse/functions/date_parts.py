"""The parts of dates and times: their names, reading them, and cutting a value back to one."""

from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import DATE, DATETIME, INSTANT, TIME, Kind
from tablemill.dialects.warehouse import zones
from tablemill.dialects.warehouse.functions.call import Call
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.values import Value, fill
from tablemill.model.errors import SqlError

MICROSECONDS = {"MICROSECOND": 1, "MILLISECOND": 10**3, "SECOND": 10**6, "MINUTE": 60 * 10**6, "HOUR": 3600 * 10**6}
WEEKDAYS = ["MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY"]

_SNOWFLAKE_SPELLINGS = [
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
_SNOWFLAKE_PARTS = {spelling: line.split()[0] for line in _SNOWFLAKE_SPELLINGS for spelling in line.split()}
_BIGQUERY_PARTS = {
    *"YEAR ISOYEAR QUARTER MONTH WEEK ISOWEEK DAY DAYOFWEEK DAYOFYEAR DATE TIME DATETIME".split(),
    *MICROSECONDS,
    *(f"WEEK({day})" for day in WEEKDAYS),
}
_OF_DATES = {name: f"{name.lower()}($0)" for name in ("YEAR", "ISOYEAR", "QUARTER", "MONTH", "DAY", "DAYOFYEAR")}
_OF_DATES |= {"ISOWEEK": "week($0)", "DAYOFWEEKISO": "isodow($0)"}
_OF_TIMES = {name: f"{name.lower()}($0)" for name in ("HOUR", "MINUTE", "SECOND")}
_LENGTHS = {"MONTH": "1 MONTH", "QUARTER": "3 MONTH", "YEAR": "1 YEAR"}
_FRACTIONS = {"MILLISECOND": "// 1000", "MICROSECOND": "", "NANOSECOND": "* 1000"}

macro("tm_week_start(t, first_day)", "date_trunc('day', t) - to_days(CAST((isodow(t) - first_day + 7) % 7 AS INTEGER))")
macro("tm_floor_divide(n, d)", "(n - (n % d + d) % d) // d")


def part_named(call: Call, word: str) -> str:
    part = _SNOWFLAKE_PARTS.get(word) if call.snowflake else word if word in _BIGQUERY_PARTS else None
    if part is None:
        raise SqlError(f"{word} is not a part of a date or time.")
    return part


def unfit(call: Call, part: str, value: Value) -> SqlError:
    return SqlError(f"{call.name} cannot take the part {part} of a {call.context.dialect.type_name(value.type)}.")


def first_weekday(call: Call, part: str) -> int | None:
    """From 1 for Monday, if the part is a week."""
    if part == "WEEK":
        return (int(call.context.setting("WEEK_START")) or 1) if call.snowflake else 7
    return 1 if part == "ISOWEEK" else WEEKDAYS.index(part[5:-1]) + 1 if part.startswith("WEEK(") else None


def extract(call: Call, value: Value, word: str, zone: Value | None = None) -> Value:
    part, context = part_named(call, word), call.context
    clock, has_time = zones.clock(value, context, zone), value.type.kind is not Kind.DATE
    if part in ("DATE", "TIME", "DATETIME") and value.type.is_timestamp:
        type = {"DATE": DATE, "TIME": TIME, "DATETIME": DATETIME}[part]
        return Value(f"CAST({clock} AS {type.sql})", type)
    if part in _FRACTIONS and has_time:
        return Value(f"(microsecond({clock}) % 1000000 {_FRACTIONS[part]})", types.number(9))
    if part.startswith("EPOCH") and value.type.has_date:
        moment = zones.instant(value, context).sql if value.type.kind in (Kind.INSTANT, Kind.ZONED) else clock
        if unit := MICROSECONDS.get(part.removeprefix("EPOCH_")):
            return Value(fill(f"tm_floor_divide($0, {unit})", f"epoch_us({moment})"), types.number(18))
        return Value(f"(CAST(epoch_us({moment}) AS DECIMAL(38, 0)) * 1000)", types.number(38))
    if part.startswith("TIMEZONE") and value.type.is_timestamp:
        return Value(f"({zones.shift(value, context)} {'//' if part == 'TIMEZONE_HOUR' else '%'} 60)", types.number(4))
    template = _OF_TIMES.get(part) if has_time or call.snowflake else None
    if template is None and value.type.has_date:
        template = _OF_DATES.get(part) or _of_weeks(call, part)
    if template is None:
        raise unfit(call, part, value)
    return Value(fill(template, clock), types.number(4))


def truncate(call: Call, value: Value, word: str, zone: Value | None = None) -> Value:
    part = part_named(call, word)
    if part in MICROSECONDS and value.type.kind is Kind.DATE and call.snowflake:
        value = Value(zones.clock(value, call.context), DATETIME)
    if (value.type.kind is Kind.DATE) if part in MICROSECONDS else not value.type.has_date:
        raise unfit(call, part, value)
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


def last_day(call: Call, value: Value, word: str) -> Value:
    part, clock = part_named(call, word), zones.clock(value, call.context)
    length = "1 WEEK" if first_weekday(call, part) else _LENGTHS.get(part)
    if part == "ISOYEAR":
        following = f"date_trunc('isoyear', {start_of(call, part, clock)} + INTERVAL 54 WEEK)"
    elif length:
        following = f"{start_of(call, part, clock)} + INTERVAL {length}"
    else:
        raise unfit(call, part, value)
    return Value(f"(CAST({following} AS DATE) - 1)", DATE)


def _of_weeks(call: Call, part: str) -> str | None:
    if not call.snowflake:
        first_day = first_weekday(call, part)
        week = f"((dayofyear($0) + 6 - (isodow($0) - {first_day} + 7) % 7) // 7)" if first_day else None
        return "(dayofweek($0) + 1)" if part == "DAYOFWEEK" else week
    start = int(call.context.setting("WEEK_START"))
    if part == "DAYOFWEEK":
        return f"((isodow($0) - {start} + 7) % 7 + 1)" if start else "dayofweek($0)"
    week = f"tm_week_start($0, {start or 1})"
    if call.context.setting("WEEK_OF_YEAR_POLICY") == "1":  # 1 January is in the first week
        first_week = f"tm_week_start(date_trunc('year', $0), {start or 1})"
        return {"WEEK": f"(date_diff('day', {first_week}, {week}) // 7 + 1)", "YEAROFWEEK": "year($0)"}.get(part)
    middle = f"{week} + INTERVAL 3 DAY"
    return {"WEEK": f"((dayofyear({middle}) + 6) // 7)", "YEAROFWEEK": f"year({middle})"}.get(part)
