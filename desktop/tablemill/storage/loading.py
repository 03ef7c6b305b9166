"""The rules of a load: full or incremental, with or without a primary key.

A load adds a part and strikes the rows that it replaces. It also notes in the table whether rows were lost or
corrected, from which an update learns what became of the rows that a transformation has read.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from tablemill.model.errors import HistoryAtRisk, InvalidInput
from tablemill.model.mappings import Strategy
from tablemill.model.names import NameIndex, match_name
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Column, ColumnKind, Part, Table, find_column
from tablemill.model.wording import counted
from tablemill.storage.database import Cursor
from tablemill.storage.layout import CHANGED_AT, HIDDEN_COLUMNS, LOAD, POSITION
from tablemill.storage.parts import PartList, PartWriter, Written, from_loads, moment_sql, rows_of, rows_with_origin
from tablemill.storage.selection import names_of
from tablemill.storage.widening import common_type


@dataclass(frozen=True)
class Load:
    incremental: bool = False
    primary_key: Sequence[str] = ()  # none keeps the table's
    strategy: Strategy = "upsert"
    deleted: Callable[[Table], str] = lambda _: ""  # the condition for rows that go before an incremental load
    may_change_key: bool = False
    untyped: Collection[str] = ()  # the columns that no file has had a value for

    number: int | None = None  # by default a new one; with that of an earlier load, the rows take that load's place
    earlier: Collection[int] = ()  # the loads that came from the same file or transformation
    replaces_earlier: bool = False  # their rows go first
    # It raises `HistoryAtRisk` instead if any of their keys would be gone, or if it looks like their sequel.
    refuses: Literal["nothing", "lost keys", "a sequel"] = "nothing"
    skips_repeat: bool = False  # it adds nothing if it has the same rows as the last of the earlier loads
    corrects: bool = False  # the rows that it replaces were wrong, so what was made from them is wrong too
    supersedes: bool = True  # or they were right in their time, and what was made from them is history
    keeps_equal_text: bool = True  # as in Keboola, a row of text stays where it is if the load has an equal one
    ignores_order: bool = False  # when it compares its rows with those that it replaces


class Loader:
    """Carries out one load. `table` is the table as it is, or an empty one with the version 0."""

    def __init__(self, writer: PartWriter, table: Table, load: Load, version: int, now: datetime) -> None:
        self._writer, self._cursor, self._old, self._load = writer, writer.cursor, table, load
        self._version, self._now, self._number = version, now, version if load.number is None else load.number
        self._key: tuple[str, ...] = ()
        self.gone = 0  # how many of the table's rows the load has replaced or removed

    def run(self, relation: str, is_read: bool, is_read_adaptively: bool, last_read: Sequence[Table | None]) -> Table:
        """A full load without a key or readers is one CREATE TABLE AS and nothing else.

        `last_read` has the replaced versions that adaptive inputs read last, with None for one that is no longer kept.
        """
        old, load, batch = self._old, self._load, self._writer.write(f"FROM {relation}")
        if reserved := [column.name for column in batch.columns if column.name.lower() in HIDDEN_COLUMNS]:
            raise InvalidInput(f'The column name "{reserved[0]}" is reserved.')
        own = self._writer.count(rows_with_origin(old), from_loads(load.earlier)) if load.replaces_earlier else 0
        adds = (
            old.version
            and load.incremental
            and not (load.replaces_earlier and own == old.row_count and not old.overridden)
        )
        self._key = _key_for(old, batch.columns, load, keeps_shape=bool(adds))
        batch = self._one_row_per_key(batch) if self._key else batch
        if own:
            self._refuse_loss(batch)
        if adds:
            table = self._added(batch, is_read_adaptively)
        else:
            table = (self._grown(batch) if is_read or own else None) or self._replaced(batch, is_read_adaptively)
        is_emptied = 0 < old.version == old.cleared_in and not old.parts  # so nothing tells which rows come again
        may_repeat = (each is None or self._count_shared(rows_of(each), each.columns, batch) for each in last_read)
        if table.version == old.version or not (is_emptied or self._refills() or any(may_repeat)):
            return table
        return self._noting(replace(table, repeated_in=table.version), load.corrects and self._refills(), is_lost=False)

    def _refills(self) -> bool:
        """Whether it brings rows again that went when something else deleted, emptied or replaced the table."""
        old, load = self._old, self._load
        is_whole = bool(load.earlier) and (load.replaces_earlier or not load.incremental)
        was_cleared = is_whole and (not old.version or old.cleared_in > max(load.earlier))
        return was_cleared and not has_part_of(old, load.earlier)

    def _replaced(self, batch: Written, is_read_adaptively: bool) -> Table:
        old, load, self.gone = self._old, self._load, self._old.row_count
        table = replace(old, columns=batch.columns, primary_key=self._key, overridden=(), cleared_in=self._version)
        table = self._with_parts(table, (Part(batch.number, batch.row_count, self._number, self._number, self._now),))
        if not old.row_count:
            return table
        if (
            is_read_adaptively
            and not load.corrects
            and (shared := self._count_shared(rows_of(old), old.columns, batch))
        ):
            if shared == old.row_count:  # nothing is lost, but every row counts as new
                return replace(table, corrected_in=self._version)
            table = replace(table, repeated_in=self._version)
        return self._noting(table, is_corrected=load.corrects, is_lost=load.supersedes)

    def _grown(self, batch: Written) -> Table | None:
        """A full load that begins with the table's own rows adds only the rest, so readers see no others as new."""
        old = self._old
        is_one_load = len({load for part in old.parts for load in (part.first_load, part.last_load)}) == 1
        if not (is_one_load or self._load.replaces_earlier) or not self._begins_with(
            batch, rows_of(old), old.row_count
        ):
            return None
        kept = (replace(part, first_load=self._number, last_load=self._number) for part in old.parts)
        parts = PartList(self._writer, old.columns, kept)
        table = replace(old, primary_key=self._key, overridden=())
        if batch.row_count == old.row_count:
            return replace(table, parts=parts.merged())
        parts.add(self._writer.write(f"FROM {batch.relation} OFFSET {old.row_count}"), self._number, self._now)
        return self._with_parts(table, parts.merged())

    def _added(self, batch: Written, is_read_adaptively: bool) -> Table:
        load, (table, batch) = self._load, self._aligned(batch)
        rows, hidden = (PartList(self._writer, table.columns, parts) for parts in (table.parts, table.overridden))
        own, corrected, lost = from_loads(load.earlier), 0, 0
        if load.skips_repeat and self._repeats_last_load(batch, rows):
            return self._old
        if load.replaces_earlier:
            earlier = f"(SELECT {names_of(table.columns)} FROM {rows.relation} WHERE {own})"
            count = self._writer.count(earlier)
            if not self._writer.count(hidden.relation, own) and self._begins_with(batch, earlier, count, table.columns):
                batch = self._writer.write(f"FROM {batch.relation} OFFSET {count}") if count else batch
            else:
                self.gone = rows.strike(own)
                corrected = self.gone + hidden.strike(own)
                self._bring_back(rows, hidden)
        if (condition := load.deleted(table)) and (lost := rows.strike(condition)) and hidden.row_count:
            hidden.strike(f"NOT {self._has_key_in(rows.relation)}")
        if self._key and batch.row_count:
            batch, overwritten = self._upsert(batch, rows, hidden, is_read_adaptively)
            lost += overwritten
        self.gone += lost
        rows.add(batch, self._number, self._now)
        table = replace(table, overridden=hidden.merged())
        if not (batch.row_count or corrected or lost or table.columns != self._old.columns):
            return table
        table = replace(table, cleared_in=self._version) if corrected and 0 in load.earlier else table
        is_corrected = bool(corrected or (lost and load.corrects))
        return self._noting(
            self._with_parts(table, rows.merged()), is_corrected, bool(lost or (corrected and load.supersedes))
        )

    def _upsert(
        self, batch: Written, rows: PartList, hidden: PartList, is_read_adaptively: bool
    ) -> tuple[Written, int]:
        """Strikes the rows with the batch's keys. Returns the rest of the batch to add, and the number struck.

        A row that gives way to one of another file or transformation is kept hidden, to come back if that one goes.
        Where an adaptive input has read the table, an equal row of any type stays, or it would be read twice.
        """
        in_batch, columns = self._has_key_in(batch.relation), batch.columns
        if self._load.strategy == "insert":
            keys = (f"SELECT {_listed(self._key)} FROM {each.relation}" for each in (rows, batch))
            both = f"({' UNION ALL '.join(keys)})"
            if clashes := _repeated_keys(self._cursor, both, self._key):
                raise InvalidInput(f"The load only inserts, but the table has these keys already: {clashes}.")
            return batch, 0
        stays = [f"{LOAD} > {self._number}"] if self._load.replaces_earlier else []
        is_text = all(column.kind is ColumnKind.TEXT for column in columns)
        if self._load.keeps_equal_text and (is_text or is_read_adaptively):
            same = " AND ".join(
                f"{exact_value(c, 'new')} IS NOT DISTINCT FROM {exact_value(c, 'old')}" for c in columns
            )
            stays.append(f"EXISTS (FROM {batch.relation} AS new WHERE {same})")
        if stays:
            staying = f"{rows.relation} AS old WHERE {in_batch} AND ({' OR '.join(stays)})"
            winners = self._writer.write(f"SELECT {_listed(self._key)}, {LOAD} FROM {staying}")
            if winners.row_count:
                of_others = f"(FROM {winners.relation} WHERE NOT {from_loads(self._load.earlier)})"
                hidden.add(
                    self._writer.write(f"FROM {batch.relation} WHERE {self._has_key_in(of_others)}"),
                    self._number,
                    self._now,
                )
                batch = self._writer.write(f"FROM {batch.relation} WHERE NOT {self._has_key_in(winners.relation)}")
                in_batch = self._has_key_in(batch.relation)
        if self._load.earlier and hidden.row_count:
            hidden.strike(f"{in_batch} AND {from_loads(self._load.earlier)}")
        hidden.add_with_origin(
            f"FROM {rows.relation} WHERE {in_batch} AND NOT {from_loads(self._load.earlier)} ORDER BY {LOAD}"
        )
        return batch, rows.strike(in_batch)

    def _bring_back(self, rows: PartList, hidden: PartList) -> None:
        """For each key that has lost its row, the hidden row of the latest load."""
        if self._key and hidden.row_count:
            latest = self._writer.write(f"""
                SELECT * REPLACE ({moment_sql(self._now)} AS {CHANGED_AT}) FROM {hidden.relation}
                WHERE NOT {self._has_key_in(rows.relation)}
                QUALIFY 1 = row_number() OVER (
                    PARTITION BY {_listed(self._key)} ORDER BY {LOAD} DESC, {CHANGED_AT} DESC)""")
            rows.add_with_origin(f"FROM {latest.relation} ORDER BY {LOAD}")
            key = f"{_listed(self._key)}, {LOAD}"
            hidden.strike(f"({key}) IN (SELECT {key} FROM {latest.relation})")

    def _refuse_loss(self, batch: Written) -> None:
        """A sequel, such as tomorrow's export under the same name, has new rows for lost ones.

        Without a key, a correction has them too. But that keeps most rows, and each in its place.
        """
        old, refuses = self._old, self._load.refuses
        if refuses == "nothing":
            return
        own = f"(SELECT {names_of(old.columns)} FROM {rows_with_origin(old)} WHERE {from_loads(self._load.earlier)})"
        count, kept = self._writer.count(own), self._count_shared(own, old.columns, batch, self._key)
        is_sequel = batch.row_count > kept
        if not self._key and kept < count:
            is_sequel = count > 1 and (not kept or (is_sequel and (2 * kept < count or self._slides(own, batch, kept))))
        if kept < count and (refuses == "lost keys" or is_sequel):
            risk = f"{old.id} holds {counted(count - kept, 'row')} of history that today's sources do not give again."
            if kept and not self._key:
                risk += " If that stays, the rows that came again are added a second time, unless the table gets a key."
            raise HistoryAtRisk(risk)

    def _slides(self, own: str, batch: Written, kept: int) -> bool:
        """Whether one ends with the rows that the other begins with, as two exports of the last days do."""
        ends = (
            (f"(FROM {a} LIMIT {kept})", f"(FROM {b} OFFSET {self._writer.count(b) - kept})")
            for a, b in ((own, batch.relation), (batch.relation, own))
        )
        is_alike = batch.columns == self._old.columns
        return is_alike and any(_same_in_order(self._cursor, batch.columns, *pair) for pair in ends)

    def _count_shared(self, relation: str, columns: Sequence[Column], batch: Written, names: Sequence[str] = ()) -> int:
        """How many of the relation's rows the batch has too, judged by some columns or by all that both have."""
        old = {column.name.lower(): column for column in columns}
        pairs = [
            (old[c.name.lower()], c) for c in batch.columns if c.name.lower() in old and (not names or c.name in names)
        ]
        if not pairs:
            return 0
        types = [
            "DOUBLE" if a.type != b.type and a.kind.is_number and b.kind.is_number else "VARCHAR" for a, b in pairs
        ]
        ours, theirs = (
            ", ".join(f"{_name(p[side])}::{t}" for p, t in zip(pairs, types, strict=True)) for side in (0, 1)
        )
        return self._writer.count(
            f"(SELECT {ours} FROM {relation} INTERSECT ALL SELECT {theirs} FROM {batch.relation})"
        )

    def _repeats_last_load(self, batch: Written, rows: PartList) -> bool:
        last = f"(SELECT max({LOAD}) FROM {rows.relation} WHERE {from_loads(self._load.earlier)})"
        theirs = f"(SELECT {names_of(batch.columns)} FROM {rows.relation} WHERE {LOAD} = {last})"
        return self._writer.count(theirs) == batch.row_count and _same_in_any_order(self._writer, batch, theirs)

    def _begins_with(self, batch: Written, rows: str, count: int, columns: tuple[Column, ...] = ()) -> bool:
        """Whether the batch opens with exactly these rows, or has just these where its order means nothing."""
        if batch.columns != (columns or self._old.columns) or batch.row_count < count:
            return False
        if self._load.ignores_order and batch.row_count == count:
            return _same_in_any_order(self._writer, batch, rows)
        first = batch.relation if batch.row_count == count else f"(FROM {batch.relation} LIMIT {count})"
        return _same_in_order(self._cursor, batch.columns, rows, first)

    def _aligned(self, batch: Written) -> tuple[Table, Written]:
        """The table and the batch with the columns that both have after an incremental load."""
        old, incoming = self._old, {column.name: column for column in batch.columns}
        names = NameIndex(incoming)
        if missing := [f'"{column.name}"' for column in old.columns if not names.match(column.name)]:
            raise InvalidInput(f"An incremental load needs every column of the table, but lacks {', '.join(missing)}.")
        kept = _relation_of_all(old)
        pairs = [(column, incoming.pop(names.match(column.name) or "")) for column in old.columns]
        types = [
            common_type(self._cursor, c, kept, new, batch.relation, c.name in self._load.untyped) for c, new in pairs
        ]
        pairs = [(Column(c.name, type), new) for (c, new), type in zip(pairs, types, strict=True)]
        pairs += [(new, new) for new in incoming.values()]
        columns = tuple(column for column, _ in pairs)
        self._key = tuple(find_column(columns, name, str(old.id)).name for name in self._key)
        if self._key and not old.primary_key:
            check_key(self._cursor, old, [old.column(name).name for name in self._key], self._load)
        if batch.columns != columns:
            values = ", ".join(f"CAST({_name(new)} AS {column.type}) AS {_name(column)}" for column, new in pairs)
            batch = self._writer.write(f"SELECT {values} FROM {batch.relation}")
        return replace(old.with_columns(columns), primary_key=self._key), batch

    def _one_row_per_key(self, batch: Written) -> Written:
        rows, key = batch.relation, self._key
        _refuse_empty_keys(self._cursor, rows, key)
        if not _repeated_keys(self._cursor, rows, key):
            return batch
        distinct = f"(SELECT DISTINCT * FROM {rows})"
        if self._load.strategy != "keep_last" and (clashes := _repeated_keys(self._cursor, distinct, key)):
            raise InvalidInput(
                f"Different rows have the same primary key: {clashes}. Remove them, or choose to keep the last of each."
            )
        return self._writer.write(
            f"""SELECT {names_of(batch.columns)} FROM (SELECT *, row_number() OVER () AS {POSITION} FROM {rows})
                QUALIFY {POSITION} = max({POSITION}) OVER (PARTITION BY {_listed(key)}) ORDER BY {POSITION}""",
        )

    def _has_key_in(self, relation: str) -> str:
        return f"(({_listed(self._key)}) IN (SELECT {_listed(self._key)} FROM {relation}))"

    def _with_parts(self, table: Table, parts: tuple[Part, ...]) -> Table:
        return replace(table, parts=parts, version=self._version, row_count=sum(p.rows - p.struck for p in parts))

    def _noting(self, table: Table, is_corrected: bool, is_lost: bool) -> Table:
        table = replace(table, corrected_in=self._version) if is_corrected else table
        return replace(table, lost_in=self._version) if is_lost else table


def check_key(cursor: Cursor, table: Table, key: Sequence[str], load: Load | None = None) -> None:
    """Refuses a key that the table's rows do not bear out, leaving aside those that a load is about to replace."""
    going = from_loads(load.earlier if load and load.replaces_earlier else ())
    rows = f"(FROM {rows_with_origin(table)} WHERE NOT {going})"
    _refuse_empty_keys(cursor, rows, key)
    if repeated := _repeated_keys(cursor, rows, key):
        raise InvalidInput(f"The table has several rows with the same key: {repeated}.")


def has_part_of(table: Table, loads: Collection[int]) -> bool:
    return any(part.first_load <= load <= part.last_load for part in table.parts for load in loads)


def has_same_rows(cursor: Cursor, table: Table, other: Table) -> bool:
    is_same_shape = (table.columns, table.row_count) == (other.columns, other.row_count)
    return is_same_shape and _same_in_order(cursor, table.columns, rows_of(table), rows_of(other))


def _same_in_order(cursor: Cursor, columns: Sequence[Column], rows: str, others: str) -> bool:
    """The two have as many rows."""
    differs = " OR ".join(f"{exact_value(c, 'a')} IS DISTINCT FROM {exact_value(c, 'b')}" for c in columns)
    return not cursor.execute(f"SELECT 1 FROM {rows} a POSITIONAL JOIN {others} b WHERE {differs} LIMIT 1").fetchall()


def _relation_of_all(table: Table) -> str:
    """With the hidden rows, whose values must fit a new type too."""
    return rows_of(replace(table, parts=(*table.parts, *table.overridden)))


def _same_in_any_order(writer: PartWriter, batch: Written, rows: str) -> bool:
    """`rows` are as many as the batch has."""
    values = ", ".join(exact_value(column, "t") for column in batch.columns)
    return not writer.count(f"(SELECT {values} FROM {batch.relation} t EXCEPT ALL SELECT {values} FROM {rows} t)")


def exact_value(column: Column, table: str) -> str:
    """Some values are equal although they differ: 30 days and a month, or two spellings under a collation."""
    value = f"{table}.{_name(column)}"
    return (
        f"encode({value}::VARCHAR)" if column.kind in (ColumnKind.TEXT, ColumnKind.NESTED, ColumnKind.OTHER) else value
    )


def _key_for(old: Table, columns: tuple[Column, ...], load: Load, keeps_shape: bool) -> tuple[str, ...]:
    names, current = [column.name for column in columns], old.primary_key
    if not load.primary_key and not keeps_shape and not all(match_name(name, names) for name in current):
        return ()  # a table of another shape takes this one's place
    wanted = [name.strip() for name in load.primary_key if name.strip()] or current
    key = tuple(dict.fromkeys(find_column(columns, name, "For its primary key, the data").name for name in wanted))
    if current and set(map(str.lower, key)) != set(map(str.lower, current)) and not load.may_change_key:
        raise InvalidInput(
            f"The table's primary key is {', '.join(current)}, but this load's is {', '.join(key)}. "
            "Change the key of the table first."
        )
    return key


def _refuse_empty_keys(cursor: Cursor, rows: str, key: Sequence[str]) -> None:
    for name in key:
        if cursor.execute(f"SELECT 1 FROM {rows} WHERE {quote_name(name)} IS NULL LIMIT 1").fetchall():
            raise InvalidInput(f'The primary key column "{name}" is empty (NULL) in some rows.')


def _repeated_keys(cursor: Cursor, rows: str, key: Sequence[str]) -> str:
    """A few of them, in words."""
    texts = ", ".join(f"left({quote_name(name)}::VARCHAR, 60)" for name in key)
    query = f"SELECT {texts} FROM {rows} GROUP BY {_listed(key)} HAVING count(*) > 1 ORDER BY {_listed(key)} LIMIT 6"
    found = [", ".join(map("{} = {}".format, key, values)) for values in cursor.execute(query).fetchall()]
    return "; ".join(found[:5]) + ("; and more" if len(found) > 5 else "")


def _name(column: Column) -> str:
    return quote_name(column.name)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(map(quote_name, names))
