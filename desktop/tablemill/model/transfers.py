"""Tables that come from a database, and tables that go to one."""

from datetime import date
from decimal import Decimal
from enum import StrEnum
from typing import NamedTuple

from msgspec import Struct

from tablemill.model.errors import InvalidInput
from tablemill.model.wording import counted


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
    renamed: dict[str, str] = {}  # the user's names for columns, by those of the source
    surplus: int = 0  # how many more rows the table had than the source, after the last reload by watermark
    keeps_gone_rows: bool = False  # the user's answer for a source without a key whose rows change or go

    def __str__(self) -> str:
        return f"{self.source} in {self.connection}" + f", by the watermark {self.watermark}" * bool(self.watermark)

    def own_name(self, theirs: str) -> str:
        return self.renamed.get(theirs, theirs)

    def source_name(self, ours: str) -> str:
        return next((theirs for theirs, name in self.renamed.items() if name == ours), ours)


class Watermark(NamedTuple):
    """The rows from this value on, and those that have none."""

    column: str
    value: int | Decimal | date | str | None  # none stands for all rows
    texts: frozenset[str] = frozenset()  # the columns that are text so far and stay so, in small letters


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
    key: tuple[str, ...] = ()  # of a new table, and for an upsert; by default that of the table that exists
    fallback_key: tuple[str, ...] = ()  # where neither gives one

    def __str__(self) -> str:
        return ".".join(filter(None, (self.schema, self.table)))


class Written(Struct, frozen=True):
    """What a write did."""

    row_count: int
    is_new: bool  # the table was created
    key: tuple[str, ...] = ()  # by which rows were updated
    notes: tuple[str, ...] = ()

    def summary(self, to: Destination, server: str) -> str:
        """To follow "Wrote"."""
        how = {WriteMode.REPLACE: "in place of its rows", WriteMode.UPSERT: f"by the key {', '.join(self.key)}"}
        is_added = to.mode is WriteMode.APPEND or (to.mode is WriteMode.UPSERT and not self.key)
        manner = "as a new table" if self.is_new else "added to its rows" if is_added else how[to.mode]
        return f"{counted(self.row_count, 'row')} to {to} in {server}, {manner}"


class TableExists(InvalidInput):
    code = "table_exists"
