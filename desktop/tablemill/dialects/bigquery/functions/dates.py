"""BigQuery's date and time functions. DATE_ADD and its kin go by the type of their argument, not by their name."""

import re

from tablemill.dialects.bigquery.casts import as_text
from tablemill.dialects.bigquery.formats import percent_format
from tablemill.dialects.bigquery.functions.intervals import interval_operator, interval_part
from tablemill.dialects.syntax import tree
from tablemill.dialects.syntax.types import DATE, DATETIME, INSTANT, INT64, TEXT, TIME, Kind, Type, list_of
from tablemill.dialects.warehouse import zones
from tablemill.dialects.warehouse.casts import cast, or_reject, unify
from tablemill.dialects.warehouse.formats.dates import parsed, printed
from tablemill.dialects.warehouse.functions.dates import (
    MICROSECONDS,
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
from tablemill.dialects.warehouse.values import Value, fill
from tablemill.model.errors import SqlError

topic = Topic("Dates and times")

_FAMILIES = {"DATE": DATE, "DATETIME": DATETIME, "TIME": TIME, "TIMESTAMP": INSTANT}
_UNITS = MICROSECONDS | {"DAY": 24 * MICROSECONDS["HOUR"]}
_PARTS = {
    *"YEAR ISOYEAR QUARTER MONTH WEEK ISOWEEK DAY DAYOFWEEK DAYOFYEAR DATE TIME DATETIME".split(),
    *MICROSECONDS,
    *(f"WEEK({day})" for day in WEEKDAYS),
}

macro("""tm_make_time(h, m, s) AS
    CASE WHEN h > 23 OR s > 59 THEN tm_reject(h || ':' || m || ':' || s, 'a TIME') ELSE make_time(h, m, s) END""")
for _name, _unit in {"SECONDS": "SECOND", "MILLIS": "MILLISECOND", "MICROS": "MICROSECOND"}.items():
    topic.define(
        {
            f"UNIX_{_name}(instant) integer": f"tm_floor_divide(epoch_us($0), {_UNITS[_unit]})",
            f"TIMESTAMP_{_name}(integer) instant": f"""
                CAST(tm_in_calendar(make_timestamp(CAST($0 AS BIGINT) * {_UNITS[_unit]})) AS TIMESTAMPTZ)""",
        },
    )
topic.define(
    {
        "UNIX_DATE(date) integer": "($0 - DATE '1970-01-01')",
        "DATE_FROM_UNIX_DATE(integer) date": "tm_in_calendar(DATE '1970-01-01' + CAST($0 AS INTEGER))",
    },
)


def _each(pattern: str) -> str:
    return ", ".join(pattern.format(family) for family in _FAMILIES)


@topic.rule(_each("CURRENT_{}"), "[zone]")
def _now(call: Call) -> Value:
    now, type = Value("now()", INSTANT), _family(call)
    return now if type is INSTANT else _seen_from(call, now, type, call.optional(0, TEXT))


@topic.rule("DATE, TIME", "value|year[, zone|month[, day]]")
@topic.rule("DATETIME", "value|year[, zone|month[, day[, hour[, minute[, second]]]]]")
def _construct(call: Call) -> Value:
    type = _family(call)
    if len(call) == (6 if type is DATETIME else 3):
        date, time = "tm_in_calendar(make_date($0, $1, $2))", "tm_make_time($0, $1, $2)"
        template = {DATE: date, TIME: time, DATETIME: f"({date} + tm_make_time($3, $4, $5))"}[type]
        return Value(fill(template, *(call.typed(at, INT64) for at in range(len(call)))), type)
    if len(call) == 2 and type is DATETIME and call[1].type.kind is Kind.TIME:
        return Value(f"({call.typed(0, DATE).sql} + {call[1].sql})", type)
    if len(call) == 2:
        return _seen_from(call, call.typed(0, INSTANT), type, call.typed(1, TEXT))
    if len(call) > 1:
        raise SqlError(f"{call.name} does not take {len(call)} arguments.")
    if call[0].type.kind is Kind.TEXT and type is DATE:  # also the text of a timestamp
        return cast(cast(call[0], INSTANT, call.context), DATE, call.context)
    return cast(call[0], type, call.context)


@topic.rule("TIMESTAMP", "value[, zone]")
def _timestamp(call: Call) -> Value:
    zone = call.optional(1, TEXT)
    if call[0].type.has_date:
        return _in_calendar(zones.instant(call[0], call.context, zone).sql)
    return or_reject(
        call.typed(0, TEXT), INSTANT, call.context, lambda text: call.context.read_text(text, INSTANT, zone)
    )


@topic.rule("STRING", "value[, zone]")
def _string(call: Call) -> Value:
    if call[0].type.kind is Kind.VARIANT:
        return Value(fill("tm_json_scalar($0, ['VARCHAR'], 'a string')", call[0]), TEXT)
    value = call[0] if call[0].type.has_date else call.typed(0, INSTANT)
    return Value(str(as_text(value, call.context, call.optional(1, TEXT))), TEXT)


@topic.rule("EXTRACT", "part, date[, zone]")
def _extract(call: Call) -> Value:
    zone = call.optional(2, TEXT)
    if call[1].type.kind is Kind.INTERVAL and not zone:
        return interval_part(call[1], call.word(0))
    if call[1].type.kind is Kind.TEXT:
        raise call.mismatch(1, "a date or a time")
    value, part = call.typed(1, INSTANT) if zone else _temporal(call, 1), _known_part(call.word(0))
    if part in _FAMILIES and value.type.is_timestamp:
        return _seen_from(call, value, _FAMILIES[part], zone)
    first_day = first_weekday(call, part)
    week = f"((dayofyear($0) + 6 - (isodow($0) - {first_day} + 7) % 7) // 7)" if first_day else None
    return extract(call, value, part, "(dayofweek($0) + 1)" if part == "DAYOFWEEK" else week, zone)


@topic.rule(f"{_each('{}_ADD')}, {_each('{}_SUB')}", "date, interval")
def _add(call: Call) -> Value:
    return _moved(call, _temporal(call, 0), call.node.arguments[1], call.name.endswith("SUB"))


@topic.rule(_each("{}_DIFF"), "end, start, part")
def _difference(call: Call) -> Value:
    are_texts = all(call[at].type.kind in (Kind.TEXT, Kind.NULL) for at in (0, 1))
    end, start = unify([_temporal(call, at) if are_texts else call[at] for at in (0, 1)], call.context)
    part = call.word(2)
    if not (start.type.has_date or start.type.kind is Kind.TIME):
        raise call.mismatch(0, "a date or a time")
    if start.type.kind is Kind.DATE and part in MICROSECONDS:
        if _family(call) is DATE:
            raise unfit_part(call, part, start)
        start = cast(start, DATETIME, call.context)
    if start.type.kind is not Kind.INSTANT:
        return boundaries_between(call, start, end, _known_part(part))
    if part not in _UNITS:
        raise unfit_part(call, part, start)
    return Value(f"((epoch_us({end.sql}) - epoch_us({start.sql})) // {_UNITS[part]})", INT64)


@topic.rule(_each("{}_TRUNC"), "date, part[, zone]")
def _truncate(call: Call) -> Value:
    zone = call.optional(2, TEXT)
    return truncate(call, call.typed(0, INSTANT) if zone else _temporal(call, 0), _known_part(call.word(1)), zone)


@topic.rule("LAST_DAY", "date[, part]")
def _last_day(call: Call) -> Value:
    return last_day(call, call.typed(0, DATETIME), _known_part(call.word(1)) if call.has(1) else "MONTH")


@topic.rule("DATE_BUCKET, DATETIME_BUCKET, TIMESTAMP_BUCKET", "date, interval[, origin]")
def _bucket(call: Call) -> Value:
    value, width = call[0] if call[0].type.has_date else _temporal(call, 0), call.node.arguments[1]
    if not isinstance(width, tree.Interval) or width.unit not in (*_UNITS, "WEEK", "MONTH", "QUARTER", "YEAR"):
        raise SqlError(f"{call.name} needs an interval here, such as INTERVAL 2 DAY.", width.at)
    start = call.optional(2, value.type) or cast(Value("DATE '1950-01-01'", DATE), value.type, call.context)
    origin = f"CAST({start.sql} AS TIMESTAMP)"
    step = f"INTERVAL ({call.translator.value(width.amount).sql}) {width.unit}"
    return Value(f"CAST(time_bucket({step}, CAST({value.sql} AS TIMESTAMP), {origin}) AS {value.type.sql})", value.type)


@topic.rule(_each("FORMAT_{}"), "format, date[, zone]")
def _format(call: Call) -> Value:
    zone = call.optional(2, TEXT)
    value = call.typed(1, INSTANT) if zone else _temporal(call, 1)
    return printed(value, percent_format(call.constant(0), value.type.kind), call.context, zone)


@topic.rule("PARSE_DATE, PARSE_DATETIME, PARSE_TIME", "format, text")
@topic.rule("PARSE_TIMESTAMP", "format, text[, zone]")
def _parse(call: Call) -> Value:
    type, zone = _family(call), call.optional(2, TEXT)
    pieces = percent_format(call.constant(0), type.kind)
    return or_reject(
        call.typed(1, TEXT), type, call.context, lambda text: parsed(text, pieces, type, call.context, zone)
    )


@topic.rule("GENERATE_DATE_ARRAY", "first, last[, interval]")
@topic.rule("GENERATE_TIMESTAMP_ARRAY", "first, last, interval")
def _series(call: Call) -> Value:
    type, step = _family(call), "INTERVAL 1 DAY"
    if call.has(2):
        interval = call.node.arguments[2]
        units = ("DAY", "WEEK", "MONTH", "QUARTER", "YEAR") if type is DATE else _UNITS
        if not isinstance(interval, tree.Interval) or interval.unit not in units:
            raise SqlError(f"{call.name} needs an interval in one of {', '.join(units)}.", interval.at)
        step = f"INTERVAL ({fill('tm_step($0)', call.translator.value(interval.amount))}) {interval.unit}"
    first, last = (f"CAST({call.typed(at, type).sql} AS TIMESTAMP)" for at in (0, 1))
    return Value(f"CAST(generate_series({first}, {last}, {step}) AS {type.sql}[])", list_of(type))


def date_operator(call: Call) -> Value | None:
    """+ or - with a date, a time or an interval on one side. None if there is none."""
    subtracts = call.name == "-"
    if (found := interval_operand(call)) and (value := call[found[0]]).type.kind is not Kind.INTERVAL:
        is_kept = value.type.is_timestamp or value.type.kind is Kind.TIME
        return _moved(call, value if is_kept else call.typed(found[0], DATETIME), found[1], subtracts)
    if (result := interval_operator(call)) or not (operands := date_operands(call)):
        return result
    a, b = operands
    if a.type.kind is Kind.DATE and (b.type.is_number or b.type.kind is Kind.NULL):
        return _added(call, a, "DAY", signed_count(b, subtracts, call.context))
    raise unfit_operands(call, operands, "Use DATE_ADD, DATE_DIFF or their kin.")


def _moved(call: Call, value: Value, interval: tree.Node, negated: bool) -> Value:
    if not isinstance(interval, tree.Interval):
        raise SqlError(f"{call.name} needs an interval here, such as INTERVAL 1 DAY.", interval.at)
    amount = call.translator.value(interval.amount)
    if interval.unit is None:
        raise SqlError("This INTERVAL needs a unit, such as DAY.", interval.at)
    if amount.is_literal and re.fullmatch(r"-?[0-9]+", amount.constant or ""):  # it may stand in quotes
        amount = Value(str(amount.constant), INT64)
    return _added(call, value, interval.unit, signed_count(amount, negated, call.context))


def _added(call: Call, value: Value, part: str, amount: Value) -> Value:
    step = step_for(call, value, _known_part(part), amount)
    if value.type.kind is not Kind.INSTANT:
        moved = fill("tm_in_calendar($0)", f"({zones.clock(value, call.context)} + {step})")
        return zones.from_clock(moved, value, call.context)
    if part not in _UNITS:
        raise unfit_part(call, part, value)
    return _in_calendar(f"({value.sql} + {step})")


def _in_calendar(instant: str) -> Value:
    return Value(fill("CAST(tm_in_calendar($0) AS TIMESTAMPTZ)", f"CAST({instant} AS TIMESTAMP)"), INSTANT)


def _known_part(word: str) -> str:
    if word not in _PARTS:
        raise SqlError(f"{word} is not a part of a date or time.")
    return word


def _family(call: Call) -> Type:
    return next((_FAMILIES[word] for word in call.name.split("_") if word in _FAMILIES), DATE)


def _temporal(call: Call, index: int) -> Value:
    value, family = call[index], _family(call)
    is_kept = value.type.kind is Kind.TIME if family is TIME else value.type.has_date
    if call.name == "EXTRACT" and value.type.kind is Kind.TIME:
        return value
    return value if is_kept and (family, value.type.kind) != (DATETIME, Kind.DATE) else call.typed(index, family)


def _seen_from(call: Call, moment: Value, type: Type, zone: Value | None) -> Value:
    return Value(f"CAST({zones.clock(moment, call.context, zone)} AS {type.sql})", type)
