"""Moves between wall-clock times and instants. DuckDB's own session stays in UTC."""

from tablemill.dialects.syntax.types import DATETIME, INSTANT, ZONED, Kind, Type
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value, fill, text_value

# The minutes of an offset such as +02:00, -0530 or Z; NULL for the name of a zone.
macro(r"""tm_shift(zone) AS
    CASE WHEN upper(zone) = 'Z' THEN 0 WHEN regexp_full_match(zone, '(UTC)?[-+]\d\d?(:?\d\d)?') THEN
        CASE WHEN contains(zone, '-') THEN -1 ELSE 1 END
        * (CAST(regexp_extract(zone, '[-+](\d\d??)(:?\d\d)?$', 1) AS BIGINT) * 60
           + coalesce(TRY_CAST(regexp_extract(zone, '\d:?(\d\d)$', 1) AS BIGINT), 0)) END""")
macro("tm_zone_name(zone) AS CASE WHEN tm_shift(zone) IS NULL THEN zone ELSE 'UTC' END")
macro("tm_clock(t, zone) AS timezone(tm_zone_name(zone), t) + to_minutes(coalesce(tm_shift(zone), 0))")
# Of an hour that comes twice, the warehouses take the first and DuckDB the second.
macro("""tm_instant_in(clock, zone) AS
    CASE WHEN timezone(zone, timezone(zone, clock) - INTERVAL 1 HOUR) = clock
        THEN timezone(zone, clock) - INTERVAL 1 HOUR ELSE timezone(zone, clock) END""")
macro("tm_instant(clock, zone) AS tm_instant_in(clock, tm_zone_name(zone)) - to_minutes(coalesce(tm_shift(zone), 0))")
macro("""tm_zoned(clock, minutes) AS
    CASE WHEN clock IS NOT NULL AND minutes IS NOT NULL
        THEN {utc: clock - to_minutes(minutes), shift: CAST(minutes AS BIGINT)} END""")


def session_zone(context: Context) -> Value:
    return text_value(context.time_zone)


def clock(value: Value, context: Context, zone: Value | None = None) -> str:
    """The wall-clock TIMESTAMP of a date, time or timestamp. An instant is seen from `zone`, else the session's."""
    match value.type.kind:
        case Kind.INSTANT:
            zone = zone or session_zone(context)
            return fill("CAST($0 AS TIMESTAMP)" if zone.constant == "UTC" else "tm_clock($0, $1)", value, zone)
        case Kind.ZONED:
            return fill("(($0).utc + to_minutes(($0).shift))", value)
        case Kind.TIME:
            return f"(DATE '1970-01-01' + {value.sql})"
    return value.sql if value.type.kind is Kind.DATETIME else f"CAST({value.sql} AS TIMESTAMP)"


def instant(value: Value, context: Context, zone: Value | None = None) -> Value:
    """A wall-clock value is taken to be in `zone`, else in the session's."""
    if value.type.kind is Kind.INSTANT:
        return value
    if value.type.kind is Kind.ZONED:
        return Value(f"CAST(({value.sql}).utc AS TIMESTAMPTZ)", INSTANT)
    zone = zone or session_zone(context)
    template = "CAST($0 AS TIMESTAMPTZ)" if zone.constant == "UTC" else "tm_instant($0, $1)"
    return Value(fill(template, clock(value, context), zone), INSTANT)


def zoned(value: Value, context: Context, zone: Value | None = None) -> Value:
    """The same instant with the offset that `zone` has then."""
    if value.type.kind is Kind.ZONED and zone is None:
        return value
    template = "tm_zoned(tm_clock($0, $1), date_diff('minute', CAST($0 AS TIMESTAMP), tm_clock($0, $1)))"
    return Value(fill(template, instant(value, context), zone or session_zone(context)), ZONED)


def shift(value: Value, context: Context, zone: Value | None = None) -> str:
    """The offset from UTC in minutes; 0 for a value without a zone."""
    has_zone = value.type.kind in (Kind.INSTANT, Kind.ZONED)
    return f"({zoned(value, context, zone).sql}).shift" if has_zone else "0"


def from_clock(sql: str, like: Value, context: Context, zone: Value | None = None) -> Value:
    """The wall-clock time `sql` as a value of the type of `like`, and in its zone."""
    type = Type(like.type.kind)
    match type.kind:
        case Kind.INSTANT:
            return instant(Value(sql, DATETIME), context, zone)
        case Kind.ZONED:
            return Value(fill("tm_zoned($0, ($1).shift)", sql, like), type)
    return Value(f"CAST({sql} AS {type.sql})", type)
