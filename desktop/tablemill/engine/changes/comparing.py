"""Compares two versions of a table, and keeps the rows that differ in memory."""

from typing import NamedTuple

from tablemill.engine.changes.sheet import ChangedRows
from tablemill.model.differences import ColumnChange, Difference, Fate
from tablemill.model.names import NameIndex, unused_name
from tablemill.model.quoting import quote_name, quote_text
from tablemill.model.tables import Column, ColumnKind, Table
from tablemill.storage.catalog import columns_of
from tablemill.storage.database import Cursor, Database
from tablemill.storage.parts import rows_of


class Comparison(NamedTuple):
    difference: Difference
    rows: ChangedRows


class _Pair(NamedTuple):
    """A column in both versions, or in one. In the queries, `v0` is the first one's value and `c0` what is compared."""

    at: int
    old: Column | None
    new: Column | None

    @property
    def name(self) -> str:
        return next(column.name for column in (self.new, self.old) if column)

    @property
    def is_retyped(self) -> bool:
        return bool(self.old and self.new and self.old.type != self.new.type)

    def compared(self, column: Column) -> str:
        """SQL for the value to compare, ignoring collations. Across types 1.50 is 1.5, and a date is its midnight."""
        name = quote_name(column.name)
        if not self.is_retyped and (
            column.kind.is_number or column.kind in (ColumnKind.DATE, ColumnKind.TIMESTAMP, ColumnKind.BOOLEAN)
        ):
            return name
        text = f"{name}::VARCHAR"
        if self.old and self.new and self.old.kind.is_number and self.new.kind.is_number:
            text = rf"regexp_replace({text}, '\.0*$|(\.\d*[1-9])0*$', '\1')"
        elif self.old and self.new and {self.old.kind, self.new.kind} <= {ColumnKind.DATE, ColumnKind.TIMESTAMP}:
            text = rf"regexp_replace({text}, '( 00:00:00)?(\+00)?$', '')"
        return f"encode({text})"

    def shown(self, side: str) -> str:
        """SQL for the value to show. A column whose type changed is shown as text, which holds both."""
        return f"{side}.v{self.at}{'::VARCHAR' * self.is_retyped}"


def compare(database: Database, cursor: Cursor, old: Table | None, new: Table, into: str) -> Comparison:
    """`into` names the table to make. Rows are compared in the columns that both versions have."""
    pairs = _pairs(old.columns if old else new.columns, new.columns)
    shared = [pair for pair in pairs if pair.old and pair.new]
    before = _side(rows_of(old) if old else f"(FROM {rows_of(new)} LIMIT 0)", pairs, is_new=False)
    after = _side(rows_of(new), pairs, is_new=True)
    key = _key(cursor, old, new, shared, before, after)
    names = [pair.name for pair in pairs]
    fate, was = unused_name("change", names, "_"), unused_name("was", names, "_")
    rows = _by_key(pairs, shared, key, before, after) if key else _whole(pairs, shared, before, after)
    cursor.execute(f"CREATE TABLE {into} ({', '.join(map(quote_name, [fate, *names, was]))}) AS {rows}")
    counts = dict(cursor.execute(f"SELECT {quote_name(fate)}, count(*) FROM {into} GROUP BY ALL").fetchall())
    added, removed, changed = (counts.get(each, 0) for each in Fate)
    types = ((pair.name, pair.old.type if pair.old else None, pair.new.type if pair.new else None) for pair in pairs)
    difference = Difference(
        str(new.id),
        old is None,
        tuple(pair.name for pair in key),
        tuple(ColumnChange(name, was_type, now_type) for name, was_type, now_type in types if was_type != now_type),
        added,
        removed,
        changed,
        new.row_count - added - changed,
    )
    columns = columns_of(cursor, into)[:-1]
    count, new_cursor = sum(counts.values()), database.cursor
    sheet = ChangedRows(new.id.name, columns, count, into, database.reading, was=was, new_cursor=new_cursor)
    return Comparison(difference, sheet)


def _pairs(old: tuple[Column, ...], new: tuple[Column, ...]) -> list[_Pair]:
    left = {column.name: column for column in old}
    names = NameIndex(left)
    pairs = [_Pair(at, left.pop(names.match(column.name) or "", None), column) for at, column in enumerate(new)]
    return pairs + [_Pair(at, column, None) for at, column in enumerate(left.values(), len(new))]


def _side(rows: str, pairs: list[_Pair], is_new: bool) -> str:
    values = ["true AS present"]
    for pair in pairs:
        column = pair.new if is_new else pair.old
        values.append(f"{quote_name(column.name) if column else 'NULL'} AS v{pair.at}")
        values += [f"{pair.compared(column)} AS c{pair.at}"] if column and pair.old and pair.new else []
    return f"(SELECT {', '.join(values)} FROM {rows})"


def _key(cursor: Cursor, old: Table | None, new: Table, shared: list[_Pair], *sides: str) -> list[_Pair]:
    """The key of either version, if it tells the rows apart in both."""
    by_name = {pair.name.lower(): pair for pair in shared}
    for names in (new.primary_key, old.primary_key) if old else ():
        key = [by_name[name.lower()] for name in names if name.lower() in by_name]
        if key and len(key) == len(names):
            repeats = (f"SELECT 1 FROM {side} GROUP BY {_compared(key)} HAVING count(*) > 1 LIMIT 1" for side in sides)
            if not any(cursor.execute(query).fetchall() for query in repeats):
                return key
    return []


def _by_key(pairs: list[_Pair], shared: list[_Pair], key: list[_Pair], before: str, after: str) -> str:
    differs = {pair: f"a.c{pair.at} IS DISTINCT FROM b.c{pair.at}" for pair in shared}
    values = (
        f"CASE WHEN a.present THEN {pair.shown('a')} ELSE {pair.shown('b')} END" if pair.new else pair.shown("b")
        for pair in pairs
    )
    cells = (f"CASE WHEN {differs[pair]} THEN [{quote_text(pair.name)}, b.v{pair.at}::VARCHAR] END" for pair in shared)
    return f"""
        SELECT CASE WHEN b.present IS NULL THEN '{Fate.ADDED}' WHEN a.present THEN '{Fate.CHANGED}'
                    ELSE '{Fate.REMOVED}' END,
               {", ".join(values)},
               CASE WHEN a.present AND b.present THEN list_filter([{", ".join(cells)}], lambda c: c IS NOT NULL) END
        FROM {after} a FULL JOIN {before} b ON {_same(key, "a", "b")}
        WHERE a.present IS NULL OR b.present IS NULL OR {" OR ".join(differs.values())}
        ORDER BY {", ".join(str(pair.at + 2) for pair in key)}"""


def _whole(pairs: list[_Pair], shared: list[_Pair], before: str, after: str) -> str:
    """Compares whole rows. A row that was there twice and is now there three times counts as added once."""

    def surplus(fate: Fate, side: str, sign: int) -> str:
        rows = f"SELECT '{fate}', {', '.join(pair.shown('a') for pair in pairs)}, NULL::VARCHAR[][] FROM {side} a"
        number = f"row_number() OVER (PARTITION BY {_compared(shared, 'a.')})"
        matched = f"JOIN balance ON {sign} * n > 0 AND {_same(shared, 'a', 'balance')} QUALIFY {number} <= abs(n)"
        return f"{rows} {matched}" if shared else rows

    query = f"FROM ({surplus(Fate.REMOVED, before, -1)} UNION ALL {surplus(Fate.ADDED, after, 1)})"
    names = _compared(shared)
    both = f"SELECT {names}, 1 AS n FROM {after} UNION ALL SELECT {names}, -1 FROM {before}"
    balance = f"WITH balance AS (SELECT {names}, sum(n) AS n FROM ({both}) GROUP BY ALL HAVING sum(n) <> 0)"
    order = ", ".join(str(pair.at + 2) for pair in shared[:3])  # brings the two halves of a changed row together
    return f"{balance} {query} ORDER BY {order}, 1 DESC" if shared else query


def _compared(pairs: list[_Pair], prefix: str = "") -> str:
    return ", ".join(f"{prefix}c{pair.at}" for pair in pairs)


def _same(pairs: list[_Pair], one: str, other: str) -> str:
    return " AND ".join(f"{one}.c{pair.at} IS NOT DISTINCT FROM {other}.c{pair.at}" for pair in pairs)
