"""Moving a transformation to Spark: its translation, and how the two results compare."""

from typing import NamedTuple

from msgspec import Struct

from tablemill.model.differences import Difference, Fate, RowChange
from tablemill.model.errors import InvalidInput
from tablemill.model.jobs import Problem
from tablemill.model.tables import Column
from tablemill.model.transformation import Transformation

SIDES = {Fate.REMOVED: "only here", Fate.ADDED: "only on Spark", Fate.CHANGED: "here → on Spark"}


class TranslatedCode(Struct, frozen=True):
    name: str
    before: str
    after: str  # empty from the first code on that cannot be translated
    is_step: bool = False


class Translation(NamedTuple):
    document: Transformation  # in Spark SQL, and without a connection yet
    codes: tuple[TranslatedCode, ...]
    notes: tuple[str, ...] = ()
    problem: Problem | None = None  # then it cannot be moved


class ComparedTable(Struct, frozen=True):
    """An output as it is made here, against the one from Spark."""

    difference: Difference
    columns: tuple[Column, ...]  # of either side
    rows: tuple[RowChange, ...]  # the first that differ
    is_same: bool  # even if a column has another type for the same kind of value

    def __str__(self) -> str:
        found = self.difference
        counts = {"only here": found.removed, "only on Spark": found.added, "with other values": found.changed}
        rows = ", ".join(
            f"{count:,} {words}" for words, count in (counts | {"the same": found.unchanged}).items() if count
        )
        columns = (
            f"{each.name} is {each.before or 'missing'} here and {each.after or 'missing'} on Spark"
            for each in found.columns
        )
        return "; ".join([f"{found.table_id}, rows: {rows or 'none'}", *columns])


class Moved(Struct, frozen=True):
    codes: tuple[TranslatedCode, ...]
    tables: tuple[ComparedTable, ...]
    notes: tuple[str, ...]


class ResultsDiffer(InvalidInput):
    code = "results_differ"

    def __init__(self, name: str, tables: tuple[ComparedTable, ...]) -> None:
        differing = ", ".join(table.difference.table_id for table in tables if not table.is_same)
        super().__init__(f"{name} was not moved, because Spark gives another result for {differing}.")
        self.tables = tables
