"""What work has changed in a project."""

from collections.abc import Iterable
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from tablemill.model.documents import AnyDocument, KindName
from tablemill.model.tables import Origin, RowCounts, Table


class UndoState(StrEnum):
    DONE = "done"
    UNDONE = "undone"
    FINAL = "final"  # too old to undo


class StorageChange(Struct, frozen=True):
    """One entry in the history of Storage, which Undo takes back as a whole."""

    id: int
    made_at: datetime
    origin: Origin
    tables: tuple[str, ...] = ()  # the ids of those that it made, changed or removed
    renamed: dict[str, str] = {}  # the new id of a table or bucket, by its old one
    standing: UndoState = UndoState.DONE
    rows: dict[str, RowCounts] = {}  # of the tables that it loaded, emptied or restored

    @property
    def rows_in_words(self) -> str:
        return str(RowCounts.sum(self.rows.values())) if self.rows else ""


class TableChange(NamedTuple):
    before: Table | None  # None if it is new
    after: Table | None  # None if it is gone


class DocumentChange(NamedTuple):
    kind: KindName
    id: str
    description: str
    before: AnyDocument | None  # None if it is new, or was too damaged to read
    after: AnyDocument | None  # None if it went to the trash


class Changes(Struct):
    """All that one piece of work changed, or in a preview would change, in the order in which it happened."""

    documents: list[DocumentChange] = []
    storage: list[StorageChange] = []
    tables: list[TableChange] = []
    files: list[Path] = []  # the files and folders that it exported
    servers: list[str] = []  # what it wrote to databases, each in a sentence
    permissions: list[str] = []  # what the project may or may no longer do, each in a sentence

    def rows_of(self, tables: Iterable[Table]) -> RowCounts:
        """What it did to the rows of these tables, which are as it left them."""
        counts = {id: each for change in self.storage for id, each in change.rows.items()}
        return RowCounts.sum(counts.get(str(table.id), RowCounts(total=table.row_count)) for table in tables)
