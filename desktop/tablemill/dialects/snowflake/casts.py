"""How Snowflake converts and compares values. It converts a great deal unasked."""

import re
from collections.abc import Collection, Sequence
from decimal import Decimal

from tablemill.dialects.snowflake.formats import date_format, parsed_date
from tablemill.dialects.snowflake.settings import setting
from tablemill.dialects.snowflake.variants import to_variant
from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import DATETIME, FLOAT, INSTANT, TEXT, Kind, Type
from tablemill.dialects.warehouse import fine_times, zones
from tablemill.dialects.warehouse.casts import (
    DATE_PATTERN,
    HOUR_PATTERN,
    MICROSECOND_DIGITS,
    OFFSET_PATTERN,
    cast,
    coerce,
    decimal_text,
    read_number,
    widest_type,
)
from tablemill.dialects.warehouse.formats.dates import in_zone, printed
from tablemill.dialects.warehouse.json_values import as_plain_json
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value, bind, fill, sharing

_TEXT_AS_NUMBER = types.number(18, 5)
_PLAIN_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)\s*", re.ASCII)
# Of two kinds that meet, Snowflake converts to the one that comes later here.
_RANKS = [
    *(Kind.OBJECT, Kind.ARRAY, Kind.TEXT, Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT, Kind.VARIANT, Kind.BOOLEAN),
    *(Kind.TIME, Kind.DATE, Kind.DATETIME, Kind.INSTANT, Kind.ZONED),
]
_LOOSE_TIME = rf"{HOUR_PATTERN}:\d\d?(?::\d\d?(?:\.\d*)?)?"
_OTHER_FORMATS = [
    *("%m/%d/%Y", "%d-%b-%Y", "%d-%B-%Y", "%m/%d/%Y %H:%M:%S", "%Y-%m-%d %H", "%Y-%m-%dT%H"),
    *(f"%a, %d %b %Y {time}" for time in ("%H:%M:%S", "%H:%M:%S.%f", "%I:%M:%S %p", "%I:%M:%S.%f %p")),
    "%a %b %d %H:%M:%S %Y",
]
_FROM_TEXT = {
    Kind.BOOLEAN: """CASE WHEN lower(trim($0)) IN ('true', 't', 'yes', 'y', 'on', '1') THEN true
            WHEN lower(trim($0)) IN ('false', 'f', 'no', 'n', 'off', '0') THEN false END""",
    Kind.DATE: "tm_read_any_date($0)",
    Kind.TIME: "tm_read_time(tm_microseconds($0))",
    Kind.BINARY: "CASE WHEN regexp_full_match($0, '([0-9a-fA-F]{2})*') THEN unhex($0) END",
}
_TO_TEXT = {
    **dict.fromkeys([Kind.BOOLEAN, Kind.INTEGER], "CAST($0 AS VARCHAR)"),
    Kind.FLOAT: "tm_rounded_float_text($0)",
    Kind.BINARY: "hex($0)",
    **dict.fromkeys([Kind.VARIANT, Kind.OBJECT, Kind.ARRAY], "tm_variant_text($0)"),
}
_OUTPUT_FORMATS = {Kind.DATE: "DATE", Kind.TIME: "TIME", Kind.DATETIME: "TIMESTAMP_NTZ"}
_OUTPUT_FORMATS |= {Kind.INSTANT: "TIMESTAMP_LTZ", Kind.ZONED: "TIMESTAMP_TZ"}

# The size of a count since 1970 tells its unit.
macro("""tm_read_epoch(n) AS
    make_timestamp(CASE WHEN abs(n) < 31536000000 THEN n * 1000000 WHEN abs(n) < 31536000000000 THEN n * 1000
        WHEN abs(n) < 31536000000000000 THEN n ELSE (n - tm_past_thousand(n)) // 1000 END)""")
macro("""tm_epoch_in(digits) AS
    CASE WHEN contains(digits, '.') THEN make_timestamp(CAST(floor(CAST(digits AS DECIMAL(38, 9)) * 1000000) AS BIGINT))
        ELSE tm_read_epoch(CAST(digits AS BIGINT)) END""")
macro(rf"""tm_read_clock(x) AS
    coalesce(
        TRY_CAST(regexp_extract(x, '^\s*({DATE_PATTERN}(?:(?:T| +){_LOOSE_TIME})?) ?(?:{OFFSET_PATTERN})?\s*$', 1)
            AS TIMESTAMP),
        CASE WHEN regexp_matches(x, '\d{{4}}') THEN
            try_strptime(regexp_replace(trim(x), ' [-+]\d{{4}}\b', ''), {_OTHER_FORMATS}) END,
        tm_read_epoch(TRY_CAST(regexp_extract(x, '^\s*(-?\d+)\s*$', 1) AS BIGINT)))""")
macro("""tm_read_any_date(x) AS
    CASE WHEN x LIKE '____-__-__' THEN tm_read_date(x) ELSE CAST(tm_read_clock(x) AS DATE) END""")
macro(rf"""tm_read_offset(x) AS
    CASE WHEN regexp_full_match(x, '\s*-?\d+\s*') THEN 'UTC'
        ELSE nullif(regexp_extract(x, ':[\d.]+(?: [AP]M)? ?({OFFSET_PATTERN})', 1), '') END""")
macro(rf"""tm_read_time(x) AS
    CAST(coalesce(
        DATE '1970-01-01' + TRY_CAST(regexp_extract(x, '^\s*({_LOOSE_TIME}) ?(?:{OFFSET_PATTERN})?\s*$', 1) AS TIME),
        CASE WHEN contains(x, ':') THEN try_strptime(x, ['%I:%M %p', '%I:%M:%S %p', '%I:%M:%S.%f %p']) END,
        CASE WHEN regexp_matches(x, ':|^\d+$') THEN tm_read_clock(x) END) AS TIME)""")
# Snowflake prints nine places, but at least 10 and at most 15 digits.
macro("""tm_rounded_float_text(x) AS
    CASE WHEN isnan(x) THEN 'NaN'
        ELSE printf('%.' || least(15, 9 + length(printf('%.0f', floor(abs(x))))) || 'g', x) END""")


class SnowflakeContext(Context):
    numbers_have_precision = quotes_keywords = has_nanoseconds = True
    nan_is_unordered = False

    @property
    def reads_iso_times(self) -> bool:
        return all(setting(f"{kind}_INPUT_FORMAT", self) == "AUTO" for kind in ("DATE", "TIMESTAMP"))

    @property
    def week_start(self) -> int:
        return int(setting("WEEK_START", self)) or 1

    @property
    def nulls_are_largest(self) -> bool:
        return setting("DEFAULT_NULL_ORDERING", self) == "LAST"

    def number_literal(self, text: str) -> Value:
        """A number has just the digits that it needs."""
        approximate = float(text)
        if approximate == 0:
            return Value("0", types.number(1), "0", True)
        if 10.0**-types.MAX_PRECISION < abs(approximate) <= 10.0**types.MAX_PRECISION:
            plain = re.sub(r"\.0*$|(\.\d*?)0*$", r"\1", f"{Decimal(text):f}")
            whole, _, fraction = plain.lstrip("-").partition(".")
            if len(whole + fraction) <= types.MAX_PRECISION:
                type = types.number(len(whole + fraction), len(fraction))
                is_bare = type.kind is Kind.INTEGER or 0 < type.scale < type.precision < 19
                return Value(plain if is_bare else f"CAST('{plain}' AS {type.sql})", type, plain, True)
        return Value(f"CAST('{approximate}' AS DOUBLE)", FLOAT)

    def read_text(self, text: Value, type: Type, zone: Value | None = None) -> str | None:
        if type.has_date or type.kind is Kind.TIME:
            format = setting(f"{'TIMESTAMP' if type.is_timestamp else type.kind.name}_INPUT_FORMAT", self)
            if format.upper() != "AUTO":
                return parsed_date(text, format, type, self)
        if type.kind is Kind.ZONED:
            clock, shift = "tm_read_clock(tm_microseconds($0))", "tm_shift(replace(tm_read_offset($0), 'UTC', 'Z'))"
            return sharing([text.sql], lambda sql: bind([fill(clock, sql), fill(shift, sql)], self._zoned))
        if type.is_timestamp:
            clock, own_zone = "tm_read_clock(tm_microseconds({}))", "tm_read_offset({})"
            return sharing([text.sql], lambda sql: in_zone(clock.format(sql), own_zone.format(sql), type, self, zone))
        return fill(_FROM_TEXT[type.kind], text) if type.kind in _FROM_TEXT else read_number(text, type)

    def own_cast(self, value: Value, type: Type) -> str | None:
        source = value.type
        if type.kind is Kind.TEXT:
            return self._printed(value)
        if Kind.BOOLEAN in (source.kind, type.kind) and (source.is_number or type.is_number):
            return f"CAST({value.sql} AS {type.sql})"
        if type.is_json:
            template = {Kind.ARRAY: "tm_to_array($0)", Kind.OBJECT: "tm_to_object($0)"}.get(type.kind, "$0")
            return fill(template, to_variant(value, self))
        if source.kind is Kind.VARIANT and type.is_timestamp:
            return sharing([value.sql], lambda sql: self._timestamp_in(sql, type))
        if source.kind is Kind.VARIANT:
            template = "tm_variant_number($0)" if type.is_number else "tm_exact_text($0)"
            return cast(Value(fill(template, value), TEXT), type, self).sql
        return from_epoch(value, 0, type, self).sql if source.is_exact and type.is_timestamp else None

    def before_safe_cast(self, value: Value, type: Type) -> Value:
        """A number becomes a date or a time as it would be read from an upload of text."""
        return cast(value, TEXT, self) if value.type.is_number and (type.has_date or type.kind is Kind.TIME) else value

    def converts_unasked(self, value: Value, type: Type) -> bool:
        source = value.type
        if source.kind is Kind.VARIANT or (source.kind in (Kind.LIST, Kind.STRUCT) and type.is_json):
            return True
        if type.kind is Kind.VARIANT:
            return source.kind is not Kind.BINARY
        if Kind.TEXT in (source.kind, type.kind):
            other = type if source.kind is Kind.TEXT else source
            return other.is_number or other.has_date or other.kind in (Kind.BOOLEAN, Kind.TIME)
        if source.is_number:
            return type.is_number or type.kind is Kind.BOOLEAN
        return (source.has_date and type.has_date) or (source.is_timestamp and type.kind is Kind.TIME)

    def assigned(self, value: Value, type: Type) -> Value:
        return cast(value, type, self)

    def as_number(self, value: Value, beside_exact: bool = False) -> Value:
        """Text is read as a FLOAT, but with five decimal places beside a fixed-point number."""
        if value.type.is_number:
            return value
        if value.type.kind is Kind.NULL:
            return Value("CAST(NULL AS BIGINT)", types.number(1))
        type = _TEXT_AS_NUMBER if beside_exact and value.type.kind is Kind.TEXT else FLOAT
        return self._literal_as_number(value) or coerce(value, type, self)

    def common_type(self, values: Sequence[Value]) -> Type:
        if any(value.type.is_number for value in values):
            values = [self._literal_as_number(value) or value for value in values]
        return widest_type(values, lambda a, b: _wider(a.type, b.type), self)

    def before_comparison(self, values: Sequence[Value]) -> Sequence[Value]:
        met = {value.type for value in values}
        is_mixed = len({type.kind for type in met} - {Kind.NULL}) > 1
        return [self._beside(value, met) for value in values] if is_mixed else values

    def sort_key(self, value: Value, ordered: bool = True) -> str:
        if value.type.is_json:
            return fill("tm_variant_order($0)" if ordered else "tm_bare_numbers($0)", value)
        return zones.instant(value, self).sql if value.type.kind is Kind.ZONED else fine_times.as_stored(value).sql

    def check_key(self, type: Type, clause: str) -> None:
        """Snowflake can group by any type."""

    def for_storage(self, value: Value) -> Value:
        """Storage has no offset for each timestamp, but it has nanoseconds."""
        value = fine_times.as_stored(value)
        return zones.instant(value, self) if value.type.kind is Kind.ZONED else as_plain_json(value)

    def _printed(self, value: Value) -> str | None:
        kind = value.type.kind
        if kind in _OUTPUT_FORMATS:
            format = setting(f"{_OUTPUT_FORMATS[kind]}_OUTPUT_FORMAT", self) or setting("TIMESTAMP_OUTPUT_FORMAT", self)
            return printed(value, date_format(format), self).sql
        if kind is Kind.DECIMAL:
            return decimal_text(value)
        return fill(_TO_TEXT[kind], value) if kind in _TO_TEXT else None

    def _zoned(self, clock: str, shift: str) -> str:
        """A time that was read without an offset is in the session's zone."""
        moment = zones.instant(Value(clock, DATETIME), self)
        local = bind([moment.sql], lambda sql: zones.zoned(Value(sql, INSTANT), self).sql)
        return f"CASE WHEN {shift} IS NULL THEN {local} ELSE tm_zoned({clock}, {shift}) END"

    def _timestamp_in(self, variant: str, type: Type) -> str:
        """A number counts from 1970 to an instant, which is then seen from the session's zone."""
        text, is_number = Value(f"tm_exact_text({variant})", TEXT), f"tm_is_number({variant})"
        moment = cast(Value(f"CAST(tm_epoch_in(tm_microseconds({text.sql})) AS TIMESTAMPTZ)", INSTANT), type, self)
        return f"CASE WHEN {is_number} THEN {moment.sql} ELSE {cast(text, type, self).sql} END"

    def _beside(self, value: Value, others: Collection[Type]) -> Value:
        """Converts a text or a variant to the type of the values that it is compared with."""
        if value.type.kind not in (Kind.TEXT, Kind.VARIANT):
            return value
        if any(other.is_number for other in others):
            is_float = any(other.kind is Kind.FLOAT for other in others)
            scale = max(_TEXT_AS_NUMBER.scale if value.type.kind is Kind.TEXT else 18, *(o.scale for o in others))
            type = FLOAT if is_float else types.number(types.MAX_PRECISION, scale)
            return self._literal_as_number(value) or cast(value, type, self)
        if any(other.kind is Kind.BOOLEAN for other in others):
            return cast(value, types.BOOLEAN, self)
        with_text = any(other.kind is Kind.TEXT for other in others)
        return cast(value, types.TEXT, self) if with_text else value

    def _literal_as_number(self, value: Value) -> Value | None:
        text = value.constant if value.type.kind is Kind.TEXT else None
        return self.number_literal(text) if text and _PLAIN_NUMBER.fullmatch(text) else None


def from_epoch(count: Value, scale: int, type: Type, context: Context) -> Value:
    """A number of seconds, or of their `scale`-th decimal fractions, since 1970."""
    micros = f"CAST($0 AS DECIMAL(38, 9)) * {10 ** (MICROSECOND_DIGITS - scale):.3f}"
    if scale + count.type.scale > MICROSECOND_DIGITS:
        micros = f"CASE WHEN {micros} % 1 <> 0 THEN tm_too_fine($0) ELSE {micros} END"
    utc = Value(fill(f"make_timestamp(CAST({micros} AS BIGINT))", count), DATETIME)
    has_zone = type.kind in (Kind.INSTANT, Kind.ZONED)
    return cast(Value(f"CAST({utc.sql} AS TIMESTAMPTZ)", INSTANT) if has_zone else utc, type, context)


def _wider(a: Type, b: Type) -> Type:
    if a.kind is Kind.TEXT and b.is_exact:
        a = _TEXT_AS_NUMBER
    if b.kind is Kind.TEXT and a.is_exact:
        b = _TEXT_AS_NUMBER
    if a.is_exact and b.is_exact:
        scale = max(a.scale, b.scale)
        return types.number(max(a.whole_digits, b.whole_digits) + scale, scale)
    if {a.kind, b.kind} == {Kind.VARIANT, Kind.TEXT} or (a.kind, b.kind) == (Kind.TEXT, Kind.BOOLEAN):
        return types.TEXT
    return Type(max(a.kind, b.kind, key=lambda kind: _RANKS.index(kind) if kind in _RANKS else -1))
