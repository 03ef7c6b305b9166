"""Casts to and from text by a format."""

from collections.abc import Callable

from tablemill.dialects.syntax.types import TEXT, Kind, Type
from tablemill.dialects.warehouse.casts import cast, or_reject
from tablemill.dialects.warehouse.refusals import unsupported
from tablemill.dialects.warehouse.session import Context
from tablemill.dialects.warehouse.values import Value, bind, fill
from tablemill.model.errors import SqlError

_ENCODINGS = {  # from bytes to text, and back
    "HEX": ("hex($0)", "unhex($0)"),
    "BASE64": ("to_base64($0)", "from_base64($0)"),
    **dict.fromkeys(["UTF-8", "UTF8"], ("decode($0)", "encode($0)")),
}


Reader = Callable[[Value], str | None]  # makes the SQL that reads a text, and gives NULL where it does not fit


class FormattedCast:
    """It knows the formats of bytes. Each dialect's subclass adds those of its dates and numbers."""

    def __init__(self, format: str, context: Context, zone: Value | None = None) -> None:
        self.format, self.context, self.zone = format, context, zone

    def cast(self, value: Value, type: Type, safe: bool = False) -> Value:
        """A value that is typed already needs no format."""
        if value.type.kind is Kind.VARIANT:
            value = cast(value, TEXT, self.context)
        if type.kind is Kind.TEXT and value.type.kind is not Kind.NULL:
            return Value(self.printed(value), TEXT)
        if value.type.kind is not Kind.TEXT or self.format.upper() == "AUTO":
            return cast(value, type, self.context, safe)
        read = self.reader(type)
        return Value(str(read(value)), type) if safe else or_reject(value, type, self.context, read)

    def printed(self, value: Value) -> str:
        if value.type.kind is not Kind.BINARY:
            name = self.context.dialect.type_name(value.type)
            raise SqlError(f"A {name} takes no format. Convert it to a date or a number first.")
        return fill(self._encoding()[0], value)

    def reader(self, type: Type) -> Reader:
        if type.kind is not Kind.BINARY:
            raise unsupported(f"Reading {self.context.dialect.type_name(type)} with a format", "Leave the format out.")
        return lambda text: bind([text.sql], lambda sql: f"TRY({fill(self._encoding()[1], sql)})")

    def _encoding(self) -> tuple[str, str]:
        if self.format.upper() not in _ENCODINGS:
            raise unsupported(f"The binary format {self.format}", f"The formats are {', '.join(_ENCODINGS)}.")
        return _ENCODINGS[self.format.upper()]
