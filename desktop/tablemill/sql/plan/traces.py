"""What is known of where a value, or a table in a script, comes from."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tablemill.model.lineage import ColumnRef


class Trace(NamedTuple):
    sources: frozenset[ColumnRef] = frozenset()  # in Storage
    is_unknown: bool = False  # there may be others


CONSTANT, UNKNOWN = Trace(), Trace(is_unknown=True)


def merged(traces: Iterable[Trace]) -> Trace:
    every = list(traces)
    return Trace(frozenset().union(*(trace.sources for trace in every)), any(trace.is_unknown for trace in every))


class TracedColumn(NamedTuple):
    name: str  # empty for one that the database names
    trace: Trace


class TracedTable(NamedTuple):
    columns: tuple[TracedColumn, ...]
    rows: Trace  # what decides which rows it has
    rest: Trace | None = None  # of the columns that are not listed, if there may be any

    @property
    def values(self) -> Trace:
        return merged([*(column.trace for column in self.columns), self.rest or CONSTANT])

    def emptied(self) -> "TracedTable":
        return self._replace(
            columns=tuple(TracedColumn(column.name, CONSTANT) for column in self.columns), rows=CONSTANT
        )

    def renamed(self, names: Sequence[str]) -> "TracedTable":
        """With these names for its first columns."""
        if self.rest is not None:
            return self._replace(columns=tuple(TracedColumn(name, self.values) for name in names) or self.columns)
        if len(names) > len(self.columns):
            return OPAQUE
        return self._replace(
            columns=(*map(TracedColumn, names, (f.trace for f in self.columns)), *self.columns[len(names) :])
        )


OPAQUE = TracedTable((), UNKNOWN, UNKNOWN)


class Untraceable(Exception):
    """The SQL at hand uses something whose effect on columns is not known here."""
