"""A table's rows as a list of parts: the SQL that reads them, and adding, striking and merging them.

A part is a numbered table in the private schema, and never changes once it is written. Rows are struck from it by a
second numbered table, of their row ids. Parts stand in the order of their loads, which is the table's row order.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column, ColumnKind, Part, Table
from tablemill.storage.database import Cursor
from tablemill.storage.layout import CHANGED_AT, DRAFTS, LOAD, POSITION, PRIVATE, numbered

_MOST_PARTS, _MERGED_AT_ONCE = 8, 4
_MOST_STRUCK = 0.01  # of a part's rows; struck rows slow a scan, and this bounds the work of writing it again


def rows_of(table: Table) -> str:
    """A relation with its rows and columns, in order."""
    return _relation(table.columns, table.parts, ())


def rows_with_origin(table: Table) -> str:
    """With two more columns: `CHANGED_AT`, when a row was written, and `LOAD`, the number of its load."""
    return _relation(table.columns, table.parts, (CHANGED_AT, LOAD))


def rows_with_ids(table: Table, only: Collection[str] = ()) -> str:
    """With a `rowid` that rises in the table's order, unless it has a column of that name.

    It may lack the columns that are not among `only`, which saves planning for thousands of them.
    """
    if _is_plain(table.parts) or any(column.name.lower() == "rowid" for column in table.columns):
        return rows_of(table)
    return f"(SELECT * RENAME ({POSITION} AS rowid) FROM {_relation(table.columns, table.parts, (POSITION,), only)})"


def rows_at(table: Table, ids: Sequence[int]) -> str:
    """Those of `rows_with_ids` that have these ids. Each part is asked for its own, or DuckDB would scan them all."""
    selects = (
        f"{_select(table.columns, part, start, (POSITION,))} WHERE {has_row_id(own, 'p.rowid')}"
        for part, start in _with_starts(table.parts)
        if (own := [id - start for id in ids if start <= id < start + part.rows])
    )
    return f"(SELECT * RENAME ({POSITION} AS rowid) FROM ({' UNION ALL '.join(selects)}))"


def has_row_id(ids: Sequence[int], column: str = "rowid") -> str:
    """DuckDB goes straight to the rows for a join like this, but not for a plain list."""
    return f"{column} IN (SELECT unnest({list(ids)}::BIGINT[]))"


def moment_sql(moment: datetime) -> str:
    return f"TIMESTAMPTZ '{moment.isoformat()}'"


def from_loads(loads: Iterable[int]) -> str:
    """The condition for the rows that these loads brought."""
    return f"{LOAD} IN ({', '.join(map(str, loads)) or -1})"


class Written(NamedTuple):
    number: int
    columns: tuple[Column, ...]
    row_count: int

    @property
    def relation(self) -> str:
        return numbered(self.number)


class PartWriter:
    """Writes the numbered tables of one change."""

    def __init__(self, cursor: Cursor, next_number: Callable[[], int]) -> None:
        self.cursor, self._next_number = cursor, next_number
        self.numbers: set[int] = set()  # of all that it wrote

    def write(self, query: str) -> Written:
        """Storage takes a draft over as it is. A dry run, whose numbers are negative, copies it."""
        self.numbers.add(number := self._next_number())
        sql = f"CREATE TABLE {numbered(number)} AS {query}"
        if (draft := query.removeprefix("FROM ")) in DRAFTS and number >= 0:
            sql = f"ALTER TABLE {draft} RENAME TO rows_{number}; SELECT count(*) FROM {numbered(number)}"
        [(row_count,)] = self.cursor.execute(sql).fetchall()
        described = self.cursor.execute(f"SELECT name, type FROM system.main.pragma_table_info('{numbered(number)}')")
        columns = tuple(Column(*each) for each in described.fetchall())  # DESCRIBE takes quadratic time
        if number < 0 and any(column.kind in (ColumnKind.NESTED, ColumnKind.OTHER) for column in columns):
            self._try_types(number)
        return Written(number, columns, row_count)

    def _try_types(self, number: int) -> None:
        """Memory takes types that the Storage file does not, such as TUPLE. Closing the cursor rolls this back."""
        with self.cursor.cursor() as cursor:
            cursor.execute(f"BEGIN; CREATE TABLE {PRIVATE}.types_{-number} AS FROM {numbered(number)} LIMIT 0")

    def count(self, relation: str, condition: str = "true") -> int:
        return int(self.cursor.execute(f"SELECT count(*) FROM {relation} WHERE {condition}").fetchall()[0][0])

    def drop(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            self.cursor.execute(f"DROP TABLE IF EXISTS {numbered(number)}")


class PartList:
    """The parts of one table while a load changes them."""

    def __init__(self, writer: PartWriter, columns: tuple[Column, ...], parts: Iterable[Part] = ()) -> None:
        self._writer, self._columns, self._parts = writer, columns, list(parts)

    @property
    def row_count(self) -> int:
        return sum(part.rows - part.struck for part in self._parts)

    @property
    def relation(self) -> str:
        """With the origin of each row."""
        return _relation(self._columns, self._parts, (CHANGED_AT, LOAD))

    def add(self, rows: Written, load: int, changed_at: datetime) -> None:
        """`rows` have exactly the table's columns."""
        self._parts += [Part(rows.number, rows.row_count, load, load, changed_at)] if rows.row_count else []

    def add_with_origin(self, query: str) -> None:
        """The query has the columns of `relation`, and its rows are in the order of their loads."""
        if (rows := self._writer.write(query)).row_count:
            [(first, last)] = self._writer.cursor.execute(
                f"SELECT min({LOAD}), max({LOAD}) FROM {rows.relation}"
            ).fetchall()
            self._parts.append(Part(rows.number, rows.row_count, first, last, None, len(self._columns)))

    def strike(self, condition: str) -> int:
        """Removes the rows that meet a condition which is never NULL, and returns their number."""
        parts, before, self._parts = self._parts, self.row_count, []
        for part in parts:
            rows = _relation(self._columns, [part], (CHANGED_AT, LOAD, POSITION))
            struck = part.struck + self._writer.count(rows, condition)
            if struck == part.struck:
                self._parts.append(part)
            elif struck <= part.rows * _MOST_STRUCK and part.number not in self._writer.numbers:
                # Only the row ids of a committed table last, so a part of this same change is written again below.
                earlier = f"UNION ALL FROM {numbered(part.strikes)}" if part.strikes else ""
                strikes = self._writer.write(f"SELECT {POSITION} AS id FROM {rows} WHERE {condition} {earlier}")
                self._parts.append(replace(part, strikes=strikes.number, struck=struck))
            elif struck < part.rows and part.changed_at and part.first_load == part.last_load:
                query = f"SELECT * EXCLUDE ({CHANGED_AT}, {LOAD}, {POSITION}) FROM {rows} WHERE NOT ({condition})"
                self.add(self._writer.write(query), part.first_load, part.changed_at)
            elif struck < part.rows:
                self.add_with_origin(f"SELECT * EXCLUDE ({POSITION}) FROM {rows} WHERE NOT ({condition})")
        return before - self.row_count

    def merged(self) -> tuple[Part, ...]:
        """The parts in the order of their loads, with the smallest neighbours merged where they have piled up."""
        parts = sorted(self._parts, key=lambda part: part.first_load)
        while (at := next((i for i in range(len(parts) - 1) if parts[i].last_load > parts[i + 1].first_load), -1)) >= 0:
            parts[at : at + 2] = self._merge(parts[at : at + 2], f"ORDER BY {LOAD}, {POSITION}")
        if len(parts) > _MOST_PARTS:
            parts = [new for p in parts for new in (self._merge([p], "") if _has_settled(p, parts) else [p])]
        while len(parts) > _MOST_PARTS:
            starts = range(len(parts) - _MERGED_AT_ONCE + 1)
            at = min(starts, key=lambda start: sum(part.rows for part in parts[start : start + _MERGED_AT_ONCE]))
            parts[at : at + _MERGED_AT_ONCE] = self._merge(parts[at : at + _MERGED_AT_ONCE], "")
        return tuple(parts)

    def _merge(self, parts: list[Part], order: str) -> list[Part]:
        rows, merged = (
            _relation(self._columns, parts, (CHANGED_AT, LOAD, POSITION)),
            PartList(self._writer, self._columns),
        )
        merged.add_with_origin(f"SELECT * EXCLUDE ({POSITION}) FROM {rows} {order}")
        return merged._parts


def _has_settled(part: Part, parts: Sequence[Part]) -> bool:
    """Whether loads have moved on since rows were struck from it, so that it is worth writing without them."""
    later_rows = sum(other.rows for other in parts if part.strikes and other.last_load > part.strikes)
    return later_rows > part.rows * _MOST_STRUCK


def _is_plain(parts: Sequence[Part]) -> bool:
    return len(parts) == 1 and parts[0].width is None and not parts[0].strikes


def _relation(
    columns: Sequence[Column], parts: Sequence[Part], hidden: tuple[str, ...], only: Collection[str] = ()
) -> str:
    if _is_plain(parts) and not hidden:
        return numbered(parts[0].number)
    if not parts:
        types = {CHANGED_AT: "TIMESTAMPTZ", LOAD: "BIGINT", POSITION: "BIGINT"}
        every = [*columns, *(Column(name, types[name]) for name in hidden)]
        return f"(SELECT {', '.join(f'NULL::{c.type} AS {quote_name(c.name)}' for c in every)} LIMIT 0)"
    return f"({' UNION ALL '.join(_select(columns, *each, hidden, only) for each in _with_starts(parts))})"


def _with_starts(parts: Sequence[Part]) -> list[tuple[Part, int]]:
    return [(part, sum(earlier.rows for earlier in parts[:at])) for at, part in enumerate(parts)]


def _select(
    columns: Sequence[Column], part: Part, start: int, hidden: tuple[str, ...], only: Collection[str] = ()
) -> str:
    """A part's columns go by their places, so it follows a change of the table's names and types unwritten."""
    width = len(columns) if part.width is None else part.width
    values = [
        f"CAST({f'c{at}' if at < width else 'NULL'} AS {c.type}) AS {quote_name(c.name)}"
        for at, c in enumerate(columns)
        if c.name in only or not only
    ]
    origin = {
        CHANGED_AT: moment_sql(part.changed_at) if part.changed_at else f"p.{CHANGED_AT}",
        LOAD: f"{part.first_load}::BIGINT" if part.first_load == part.last_load else f"p.{LOAD}",
        POSITION: f"p.rowid + {start}",
    }
    values += [f"{origin[name]} AS {name}" for name in hidden]
    without_struck = f" ANTI JOIN {numbered(part.strikes)} AS s ON p.rowid = s.id" if part.strikes else ""
    places = ", ".join(f"c{at}" for at in range(width))
    return f"SELECT {', '.join(values)} FROM {numbered(part.number)} AS p({places}){without_struck}"
