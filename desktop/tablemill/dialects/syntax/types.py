"""The warehouses' types, and the DuckDB type that holds each."""

from dataclasses import dataclass
from enum import StrEnum

from tablemill.model.quoting import quote_name

MAX_PRECISION = 38
_BIGINT_DIGITS = 18


class Kind(StrEnum):
    NULL = "null"  # a bare NULL, which takes any type
    BOOLEAN = "boolean"
    INTEGER = "integer"
    DECIMAL = "decimal"
    FLOAT = "float"
    TEXT = "text"
    BINARY = "binary"
    DATE = "date"
    TIME = "time"
    DATETIME = "datetime"  # a wall-clock time: TIMESTAMP_NTZ, or BigQuery's DATETIME
    INSTANT = "instant"  # TIMESTAMP_LTZ, or BigQuery's TIMESTAMP
    ZONED = "zoned"  # TIMESTAMP_TZ: an instant with its own offset
    INTERVAL = "interval"  # BigQuery's: months, days and microseconds
    VARIANT = "variant"  # also BigQuery's JSON
    OBJECT = "object"
    ARRAY = "array"  # Snowflake's, whose elements are variants
    LIST = "list"  # BigQuery's ARRAY<T>
    STRUCT = "struct"
    FOREIGN = "foreign"  # a DuckDB type that no warehouse has; it can only be passed on


_HELD_AS = {
    Kind.NULL: "VARCHAR",
    Kind.BOOLEAN: "BOOLEAN",
    Kind.INTEGER: "BIGINT",
    Kind.FLOAT: "DOUBLE",
    Kind.TEXT: "VARCHAR",
    Kind.BINARY: "BLOB",
    Kind.DATE: "DATE",
    Kind.TIME: "TIME",
    Kind.DATETIME: "TIMESTAMP",
    Kind.INSTANT: "TIMESTAMPTZ",
    Kind.INTERVAL: "INTERVAL",
    Kind.ZONED: "STRUCT(utc TIMESTAMP, shift BIGINT)",  # the shift is in minutes
    **dict.fromkeys([Kind.VARIANT, Kind.OBJECT, Kind.ARRAY], "JSON"),
}


@dataclass(frozen=True)
class Type:
    kind: Kind
    precision: int = 0  # the most digits that a number can have
    scale: int = 0
    limit: int | None = None  # declared: the length of a text, or the digits of a second's fraction
    members: tuple[tuple[str, "Type"], ...] = ()  # a struct's fields, or a list's one element

    @property
    def sql(self) -> str:
        match self.kind:
            case Kind.DECIMAL:
                return f"DECIMAL({self.precision}, {self.scale})"
            case Kind.LIST:
                return f"{self.element.sql}[]"
            case Kind.STRUCT:
                fields = (f"{quote_name(self.field(at))} {type.sql}" for at, (_, type) in enumerate(self.members))
                return f"STRUCT({', '.join(fields)})"
            case Kind.FOREIGN:
                return self.members[0][0]
        return _HELD_AS[self.kind]

    @property
    def element(self) -> "Type":
        return self.members[0][1]

    def field(self, index: int) -> str:
        """What DuckDB calls a field, which in BigQuery need not have a name of its own."""
        name = self.members[index][0]
        is_unique = name and all(other.lower() != name.lower() for other, _ in self.members[:index])
        return name if is_unique else f"_field_{index + 1}"

    @property
    def whole_digits(self) -> int:
        return self.precision - self.scale

    @property
    def is_exact(self) -> bool:
        return self.kind in (Kind.INTEGER, Kind.DECIMAL)

    @property
    def is_number(self) -> bool:
        return self.is_exact or self.kind is Kind.FLOAT

    @property
    def is_timestamp(self) -> bool:
        return self.kind in (Kind.DATETIME, Kind.INSTANT, Kind.ZONED)

    @property
    def has_date(self) -> bool:
        return self.is_timestamp or self.kind is Kind.DATE

    @property
    def is_json(self) -> bool:
        return self.kind in (Kind.VARIANT, Kind.OBJECT, Kind.ARRAY)


def number(precision: int, scale: int = 0) -> Type:
    """Snowflake's NUMBER. Whole numbers that fit are held as BIGINT, which is faster."""
    precision = max(1, scale, min(precision, MAX_PRECISION))
    return Type(Kind.INTEGER if scale == 0 and precision <= _BIGINT_DIGITS else Kind.DECIMAL, precision, scale)


def numeric(*operands: Type) -> Type:
    """BigQuery's NUMERIC, but with the decimal places of an input that has more."""
    return Type(Kind.DECIMAL, MAX_PRECISION, max([9, *(operand.scale for operand in operands)]))


def list_of(element: Type) -> Type:
    return Type(Kind.LIST, members=(("", element),))


NULL, BOOLEAN, FLOAT, TEXT, BINARY = map(Type, [Kind.NULL, Kind.BOOLEAN, Kind.FLOAT, Kind.TEXT, Kind.BINARY])
DATE, TIME, DATETIME, INSTANT, ZONED = map(Type, [Kind.DATE, Kind.TIME, Kind.DATETIME, Kind.INSTANT, Kind.ZONED])
INTERVAL, VARIANT, OBJECT, ARRAY = map(Type, [Kind.INTERVAL, Kind.VARIANT, Kind.OBJECT, Kind.ARRAY])
INT64 = Type(Kind.INTEGER, _BIGINT_DIGITS + 1)
NUMERIC = numeric()
