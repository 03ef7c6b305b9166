"""How BigQuery converts and compares values. It converts almost nothing unasked."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from math import isinf

from tablemill.dialects.syntax import types
from tablemill.dialects.syntax.types import FLOAT, INT64, NUMERIC, TEXT, Kind, Type
from tablemill.dialects.warehouse import zones
from tablemill.dialects.warehouse.casts import (
    DATE_PATTERN,
    HOUR_PATTERN,
    OFFSET_PATTERN,
    cast,
    coerce,
    coerces,
    read_number,
    widest_type,
)
from tablemill.dialects.warehouse.formats.dates import in_zone
from tablemill.dialects.warehouse.json_values import as_plain_json
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value, fill, sharing
from tablemill.model.errors import SqlError

_WIDENINGS = {
    *((Kind.INTEGER, Kind.DECIMAL), (Kind.INTEGER, Kind.FLOAT), (Kind.DECIMAL, Kind.FLOAT)),
    (Kind.DATE, Kind.DATETIME),
}
_TIME = rf"{HOUR_PATTERN}:\d\d?:\d\d?(?:\.\d{{1,6}})?"
_STAMP = (
    rf"^\s*({DATE_PATTERN}(?:[Tt ]{_TIME})?) ?({OFFSET_PATTERN}|UTC(?:[-+]\d\d?(?::\d\d)?)?|[A-Za-z]+/[\w/+-]+)?\s*$"
)
_USUAL_DAY, _USUAL_TIME = r"[12]\d{3}-\d\d-\d\d", r"[T ](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?"
_IN_UTC = r"(?: UTC|Z|\+00(?::00)?)?"
_USUAL_STAMP = re.compile(rf"(?P<clock>{_USUAL_DAY}(?P<time>{_USUAL_TIME})?)(?P<utc>(?(time){_IN_UTC}))", re.ASCII)
_FROM_TEXT = {
    Kind.BOOLEAN: "CASE lower($0) WHEN 'true' THEN true WHEN 'false' THEN false END",
    Kind.INTEGER: "tm_read_int64($0)",
    Kind.DATE: "tm_read_date($0)",
    Kind.TIME: f"""CASE WHEN contains($0, ':60') THEN CAST(tm_read_datetime('1970-01-01 ' || $0) AS TIME)
        ELSE TRY_CAST(regexp_extract($0, '^{_TIME}$') AS TIME) END""",
    Kind.DATETIME: "tm_read_datetime($0)",
    Kind.BINARY: "encode($0)",
}
_TO_TEXT = {
    **dict.fromkeys([Kind.BOOLEAN, Kind.INTEGER, Kind.DATE], "CAST($0 AS VARCHAR)"),
    Kind.FLOAT: "tm_float_text($0)",
    Kind.BINARY: "decode($0)",
    Kind.INTERVAL: "tm_interval_text($0)",
    Kind.TIME: "tm_clock_text(DATE '1970-01-01' + $0, '%H:%M:%S')",
    Kind.DATETIME: "tm_clock_text($0, '%Y-%m-%d %H:%M:%S')",
}

macro(r"""tm_read_int64(x) AS
    CASE WHEN NOT contains(lower(x), 'x') THEN TRY_CAST(regexp_extract(x, '^\s*[-+]?\d+\s*$') AS BIGINT)
        ELSE TRY_CAST(regexp_extract(x, '^\s*-?(0[xX][0-9a-fA-F]+)\s*$', 1) AS BIGINT)
            * if(contains(x, '-'), -1, 1) END""")
macro(f"tm_plain_clock(x) AS TRY_CAST(upper(regexp_extract(x, '^{DATE_PATTERN}(?:[Tt ]{_TIME})?$')) AS TIMESTAMP)")
# A leap second is read as the start of the next minute. Only a TIMESTAMP keeps its fraction.
macro(r"""tm_leap_clock(x, fraction) AS
    tm_plain_clock(regexp_replace(x, '(:\d\d?):60(\.\d{1,6})?$', '\1:59' || fraction)) + INTERVAL 1 SECOND""")
macro("tm_read_datetime(x) AS CASE WHEN contains(x, ':60') THEN tm_leap_clock(x, '') ELSE tm_plain_clock(x) END")
macro(f"""tm_stamp_clock(x) AS
    CASE WHEN contains(x, ':60') THEN tm_leap_clock(regexp_extract(x, '{_STAMP}', 1), '\\2')
        ELSE TRY_CAST(upper(regexp_extract(x, '{_STAMP}', 1)) AS TIMESTAMP) END""")
macro("""tm_if_in_calendar(t) AS
    CASE WHEN t BETWEEN TIMESTAMPTZ '0001-01-01 00:00:00+00' AND TIMESTAMPTZ '9999-12-31 23:59:59.999999+00'
        THEN t END""")
macro(f"tm_stamp_zone(x) AS nullif(regexp_extract(x, '{_STAMP}', 2), '')")
macro("""tm_float_text(x) AS
    CASE WHEN isnan(x) THEN 'nan' WHEN x = 0 THEN '0' WHEN CAST(printf('%.15g', x) AS DOUBLE) = x
        THEN printf('%.15g', x) ELSE printf('%.17g', x) END""")
macro(r"""tm_clock_text(t, format) AS
    CASE WHEN microsecond(t) % 1000000 = 0 THEN strftime(t, format)
        ELSE regexp_replace(strftime(t, format || '.%f'), '000$', '') END""")
macro("tm_short_offset(minutes) AS regexp_replace(tm_offset(minutes, ':'), ':00$', '')")
macro("tm_months_in(i) AS year(i) * 12 + month(i)")
macro("tm_micros_in(i) AS (hour(i) * 60 + minute(i)) * 60000000 + microsecond(i)")
macro(r"""tm_interval_text(i) AS
    CASE WHEN tm_months_in(i) < 0 THEN '-' ELSE '' END || abs(year(i)) || '-' || abs(month(i)) || ' ' || day(i)
        || CASE WHEN tm_micros_in(i) < 0 THEN ' -' ELSE ' ' END
        || abs(hour(i)) || ':' || abs(minute(i)) || ':' || abs(second(i))
        || regexp_replace(printf('.%06d', abs(microsecond(i)) % 1000000), '\.0{6}$|(\.\d{3})000$', '\1')""")


class BigQueryContext(Context):
    numbers_have_precision = quotes_keywords = False
    nan_is_unordered = True
    week_start = 7
    nulls_are_largest = False

    def number_literal(self, text: str) -> Value:
        """A number with a point or an exponent is a FLOAT64."""
        is_hexadecimal = "x" in text.lower()
        if not (is_hexadecimal or text.lstrip("-").isdigit()):
            if isinf(float(text)):
                raise SqlError(f"{text[:40]} is too large for a FLOAT64.")
            return Value(f"CAST('{text}' AS DOUBLE)", FLOAT, text, True)
        if len(text) > 100 or not -(2**63) <= (whole := int(text, 16 if is_hexadecimal else 10)) < 2**63:
            raise SqlError(f"{text[:40]} is too large for an INT64.")
        return Value(str(whole), INT64, str(whole), True)

    def read_text(self, text: Value, type: Type, zone: Value | None = None) -> str | None:
        if type.has_date and (written := _written_out(text.constant or "", type)):
            return written.sql if written.type == type else zones.instant(written, self, zone).sql
        if type.kind is Kind.INSTANT:
            return sharing([text.sql], lambda sql: self._read_instant(sql, zone))
        return fill(_FROM_TEXT[type.kind], text) if type.kind in _FROM_TEXT else read_number(text, type)

    def _read_instant(self, text: str, zone: Value | None) -> str:
        """The usual spelling has a quick branch. In UTC it may also name that zone."""
        in_utc = zone is None and self.time_zone == "UTC"
        usual = zones.instant(Value(f"TRY_CAST({text} AS TIMESTAMP)", types.DATETIME), self, zone).sql
        other = in_zone(f"tm_stamp_clock({text})", f"tm_stamp_zone({text})", types.INSTANT, self, zone)
        is_usual = f"regexp_full_match({text}, '{_USUAL_DAY}(?:{_USUAL_TIME}{_IN_UTC * in_utc})?')"
        return f"CASE WHEN {is_usual} THEN {usual} ELSE {fill('tm_if_in_calendar($0)', other)} END"

    def own_cast(self, value: Value, type: Type) -> str | None:
        if type.kind is Kind.TEXT:
            return as_text(value, self)
        if value.type.kind is Kind.FLOAT and type.kind is Kind.INTEGER:
            return f"CAST(round({value.sql}) AS BIGINT)"
        if value.type.kind is Kind.FLOAT and type.scale and not (value.is_literal and value.constant):
            # In two parts, or DuckDB's cast would make up the last digits of a large number.
            parts = f"(CAST(CAST(trunc($0) AS HUGEINT) AS {type.sql}) + CAST($0 - trunc($0) AS {type.sql}))"
            return f"CAST({fill(parts, value)} AS {type.sql})"
        return None

    def converts_unasked(self, value: Value, type: Type) -> bool:
        if value.is_literal and value.type.kind is Kind.TEXT:
            return type.has_date or type.kind is Kind.TIME
        kinds = value.type.kind, type.kind
        return kinds in _WIDENINGS or (value.is_literal and kinds == (Kind.FLOAT, Kind.DECIMAL))

    def assigned(self, value: Value, type: Type) -> Value:
        return coerce(value, type, self)

    def as_number(self, value: Value, beside_exact: bool = False) -> Value:
        if value.type.kind is Kind.NULL:
            return Value("CAST(NULL AS BIGINT)", INT64)
        wanted = NUMERIC if beside_exact and value.type.kind is Kind.TEXT else FLOAT
        return value if value.type.is_number else coerce(value, wanted, self)

    def common_type(self, values: Sequence[Value]) -> Type:
        def wider(a: Value, b: Value) -> Type:
            type = a.type if coerces(b, a.type, self) else b.type
            return types.numeric(a.type, b.type) if type.kind is Kind.DECIMAL else type

        type = widest_type(sorted(values, key=lambda value: value.is_literal), wider, self)  # literals give way
        return _named_like(type, next((value.type for value in values if value.type.kind is type.kind), type))

    def before_comparison(self, values: Sequence[Value]) -> Sequence[Value]:
        if any(value.type.kind in (Kind.LIST, Kind.VARIANT) for value in values):
            raise SqlError("BigQuery cannot compare arrays or JSON. Compare their TO_JSON_STRING().")
        return values

    def sort_key(self, value: Value, ordered: bool = True) -> str:
        if ordered and value.type.kind in (Kind.LIST, Kind.STRUCT, Kind.VARIANT):
            raise SqlError(f"{self.dialect.type_name(value.type)} values have no order.")
        return value.sql

    def check_key(self, type: Type, clause: str) -> None:
        if clause == "PARTITION BY" and type.kind in (Kind.FLOAT, Kind.VARIANT):
            raise SqlError(f"BigQuery cannot partition by {self.dialect.type_name(type)}. Add a CAST.")
        if type.kind is Kind.VARIANT:
            what = "BigQuery's DISTINCT" if clause == "DISTINCT" else f"{clause} DISTINCT"
            raise SqlError("BigQuery cannot group by JSON." if clause == "GROUP BY" else f"{what} cannot compare JSON.")

    def for_storage(self, value: Value) -> Value:
        """Storage has no intervals."""
        type = _without_intervals(value.type)
        return as_plain_json(value) if type == value.type else cast(value, type, self)


def _written_out(text: str, type: Type) -> Value | None:
    """A constant in the usual spelling is read here. The SQL that reads any text is slow to prepare."""
    match = _USUAL_STAMP.fullmatch(text)
    if not match or (match["time"] and type.kind is Kind.DATE) or (match["utc"] and type.kind is not Kind.INSTANT):
        return None
    try:
        clock = datetime.fromisoformat(match["clock"])
    except ValueError:
        return None
    type = type if match["utc"] or type.kind is Kind.DATE else types.DATETIME
    return Value(f"CAST('{clock}' AS {type.sql})", type)


def _named_like(type: Type, first: Type) -> Type:
    """Structs that meet get the field names of the first."""
    if len(type.members) != len(first.members) or type.kind is Kind.FOREIGN:
        return type
    pairs = zip(type.members, first.members, strict=True)
    return replace(type, members=tuple((name, _named_like(own, other)) for (_, own), (name, other) in pairs))


def _without_intervals(type: Type) -> Type:
    members = tuple((name, _without_intervals(member)) for name, member in type.members)
    return TEXT if type.kind is Kind.INTERVAL else replace(type, members=members)


def as_text(value: Value, context: Context, zone: Value | None = None) -> str | None:
    """The SQL that casts the value to STRING, or None if its type has no such cast."""
    kind = value.type.kind
    if kind is Kind.DECIMAL:
        return f"tm_short_decimal(CAST({value.sql} AS DECIMAL(38, {value.type.scale})))"
    if kind is Kind.INSTANT:
        template = "(tm_clock_text($0, '%Y-%m-%d %H:%M:%S') || tm_short_offset($1))"
        in_utc = zone is None and context.time_zone == "UTC"
        return fill(template, zones.clock(value, context, zone), "0" if in_utc else zones.shift(value, context, zone))
    return fill(_TO_TEXT[kind], value) if kind in _TO_TEXT else None
