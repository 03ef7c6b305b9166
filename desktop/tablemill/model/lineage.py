"""Where the columns of Storage come from."""

from msgspec import Struct

ROWS = ""  # in place of a column's name: which rows the table has


class ColumnRef(Struct, frozen=True, order=True):
    table_id: str
    name: str

    @property
    def label(self) -> str:
        return self.name or "(rows)"

    def __str__(self) -> str:
        return f"{self.table_id}: {self.label}"


class Hop(Struct, frozen=True):
    """One line in the trace of a column: a source or a dependent. The lines form a tree, each under its parent."""

    depth: int  # from 0
    column: ColumnRef | None  # None for a source that cannot be traced
    transformation_id: str | None  # the one between it and its parent; None for an alias
    is_unknown: bool = False  # it may or may not be related
    is_repeat: bool = False  # what lies beyond it is listed at its first mention


class ReportUse(Struct, frozen=True):
    """A part of a report that shows a column, or something made from it."""

    report_id: str
    report_name: str
    part: str  # its title

    def __str__(self) -> str:
        return f"{self.report_name}: {self.part}"


class ColumnLineage(Struct, frozen=True):
    column: ColumnRef
    sources: tuple[Hop, ...]
    dependents: tuple[Hop, ...]
    reports: tuple[ReportUse, ...] = ()
