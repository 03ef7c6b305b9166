"""Tables that come from a database, and tables that go to one."""

from datetime import date
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from tablemill.model.errors import InvalidInput


class Source(Struct, frozen=True, omit_defaults=True):
    """What to read in a database: a table or view, or else a query in that database's SQL."""

    table: str = ""
    schema: str = ""  # by default the account's own
    query: str = ""

    def __str__(self) -> str:
        return "a query" if self.query else ".".join(filter(None, (self.schema, self.table)))


class DatabaseLink(Struct, frozen=True, omit_defaults=True):
    """Where a table was loaded from, and how to load it again."""

    connection: str  # its id
    source: Source
    load: int  # the number of the load that brought the rows
    linked: bool = False  # then an update asks the database
    watermark: str = ""  # a column that only rises; a reload then reads from its last value on
    incremental: bool = False  # the rows were added to those that the table had


class Watermark(NamedTuple):
    """The rows from this value on, and those that have none."""

    column: str
    value: int | float | Decimal | date | str


class WriteMode(StrEnum):
    """What happens to a table that exists. One that does not is always created."""

    CREATE = "create"  # it is left alone, and the write fails
    REPLACE = "replace"
    APPEND = "append"
    UPSERT = "upsert"  # rows with the same key are updated and the rest added; without a key, all are added


class Destination(Struct, frozen=True):
    table: str
    schema: str = ""  # by default the account's own
    mode: WriteMode = WriteMode.CREATE
    key: tuple[str, ...] = ()  # of a new table, and for an upsert into one that has none of its own

    def __str__(self) -> str:
        return ".".join(filter(None, (self.schema, self.table)))


class Written(Struct, frozen=True):
    """What a write did."""

    row_count: int
    is_new: bool  # the table was created
    key: tuple[str, ...] = ()  # by which rows were updated
    notes: tuple[str, ...] = ()


class TableExists(InvalidInput):
    code = "table_exists"
