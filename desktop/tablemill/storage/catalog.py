"""What Storage holds: tables, and beside them buckets, snapshots and bookmarks. Each is an entry with a key."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache

import msgspec
from msgspec import Struct

from tablemill.model.errors import NotFound
from tablemill.model.names import BucketId, TableId
from tablemill.model.quoting import quote_name
from tablemill.model.receipts import Receipt
from tablemill.model.tables import Bucket, Column, Snapshot, Table
from tablemill.model.tracking import TrackedJob
from tablemill.storage.database import Cursor
from tablemill.storage.layout import PRIVATE
from tablemill.storage.relay import Reader

_VARIANT = re.compile(r"""("[^"]*"|'[^']*')|\bVARIANT(?=[,)\[]|$)""")  # in a type, and not in a name or an ENUM's label


class Bookmark(Struct, frozen=True, tag=True):
    """How far a transformation has read the changes of a table."""

    transformation_id: str
    table_identity: int
    read_until: datetime
    read_from: datetime | None = None  # where the last run began


Entry = Table | Bucket | Snapshot | Bookmark | Receipt | TrackedJob
# Every job reads all the entries, and all but a few are as the last one left them.
decode_entry = lru_cache(maxsize=50_000)(msgspec.json.Decoder(Entry).decode)


def key_of(entry: Entry) -> str:
    if isinstance(entry, Bookmark):
        return _key(Bookmark, f"{entry.transformation_id} {entry.table_identity}")
    return _key(Receipt, entry.transformation_id) if isinstance(entry, Receipt) else _key(type(entry), entry.id)


def _key(kind: type, id: object) -> str:
    """The key of an entry. It ignores letter case, because DuckDB does so in names."""
    return f"{kind.__name__} {id}".lower()


class Catalog:
    """Storage at the moment that this was made. Iterating gives the tables."""

    def __init__(self, cursor: Reader) -> None:
        rows = cursor.execute(f"SELECT key, state FROM {PRIVATE}.entries").fetchall()
        self.entries: dict[str, Entry] = {key: decode_entry(state) for key, state in rows}
        self._identified: dict[int, Table] | None = None

    def __iter__(self) -> Iterator[Table]:
        return iter(sorted(self._tables(), key=lambda table: (table.id.bucket.id.lower(), table.id.name.lower())))

    def put(self, key: str, entry: Entry | None) -> None:
        """Changes only this picture of Storage. None removes the entry."""
        self._identified = None
        if entry is None:
            self.entries.pop(key, None)
        else:
            self.entries[key] = entry

    def find(self, table_id: TableId) -> Table | None:
        entry = self.entries.get(_key(Table, table_id))
        return entry if isinstance(entry, Table) else None

    def get(self, table_id: TableId) -> Table:
        if table := self.find(table_id):
            return table
        raise NotFound.among("Storage table", str(table_id), (str(table.id) for table in self))

    def existing(self, table_ids: Iterable[str]) -> list[Table]:
        entries = (self.entries.get(_key(Table, table_id)) for table_id in table_ids)
        return [entry for entry in entries if isinstance(entry, Table)]

    def identified(self, identity: int) -> Table | None:
        """The table, under whatever name it has now."""
        if self._identified is None:
            self._identified = {table.identity: table for table in self._tables()}
        return self._identified.get(identity)

    def source_of(self, table: Table) -> Table:
        """The table itself, or the one behind it if it is an alias."""
        return self.source_of(self.get(table.alias.source)) if table.alias else table

    def as_spelled(self, table_id: TableId) -> TableId:
        """`table_id` in the letter case of the table or bucket that it means."""
        if table := self.find(table_id):
            return table.id
        bucket = self.find_bucket(table_id.bucket)
        return TableId(bucket.id, table_id.name) if bucket else table_id

    def buckets(self) -> list[Bucket]:
        """The buckets that have tables, and those that were created or described by hand."""
        buckets = [Bucket(table.id.bucket) for table in self]
        buckets += [entry for entry in self.entries.values() if isinstance(entry, Bucket)]
        return [bucket for _, bucket in sorted({key_of(bucket): bucket for bucket in buckets}.items())]

    def find_bucket(self, bucket_id: BucketId) -> Bucket | None:
        if isinstance(entry := self.entries.get(_key(Bucket, bucket_id)), Bucket):
            return entry
        ids = (table.id.bucket for table in self._tables())
        return next((Bucket(id) for id in ids if id.id.lower() == bucket_id.id.lower()), None)

    def bucket(self, bucket_id: BucketId) -> Bucket:
        if bucket := self.find_bucket(bucket_id):
            return bucket
        raise NotFound.among("bucket", bucket_id.id, (bucket.id.id for bucket in self.buckets()))

    def tables_in(self, bucket_id: BucketId) -> list[Table]:
        return [table for table in self if table.id.bucket.id.lower() == bucket_id.id.lower()]

    def aliases_of(self, table_id: TableId) -> list[Table]:
        return [table for table in self._tables() if table.alias and table.alias.source == table_id]

    def with_aliases(self, table: Table) -> list[Table]:
        """The table, its aliases, and theirs."""
        return [table, *(each for alias in self.aliases_of(table.id) for each in self.with_aliases(alias))]

    def snapshots(self) -> list[Snapshot]:
        """The snapshots, newest first."""
        return sorted((e for e in self.entries.values() if isinstance(e, Snapshot)), key=lambda snapshot: -snapshot.id)

    def snapshot(self, id: int) -> Snapshot:
        if isinstance(entry := self.entries.get(_key(Snapshot, id)), Snapshot):
            return entry
        raise NotFound(f"There is no snapshot {id}.")

    def bookmarks(self, transformation_id: str) -> dict[int, Bookmark]:
        """How far a transformation has read each table, by the table's identity."""
        entries = (entry for entry in self.entries.values() if isinstance(entry, Bookmark))
        return {
            entry.table_identity: entry
            for entry in entries
            if entry.transformation_id.lower() == transformation_id.lower()
        }

    def receipt(self, transformation_id: str) -> Receipt | None:
        entry = self.entries.get(_key(Receipt, transformation_id))
        return entry if isinstance(entry, Receipt) else None

    def receipts(self) -> list[Receipt]:
        return [entry for entry in self.entries.values() if isinstance(entry, Receipt)]

    def tracked_jobs(self) -> set[str]:
        """The jobs whose runs and models in MLflow count."""
        return {entry.id for entry in self.entries.values() if isinstance(entry, TrackedJob)}

    def _tables(self) -> list[Table]:
        return [entry for entry in self.entries.values() if isinstance(entry, Table)]


def storable(columns: Sequence[Column], relation: str) -> str:
    """The relation with JSON in place of DuckDB's VARIANT, which the Storage file cannot hold, at any depth."""
    changed = {c.name: type for c in columns if (type := _VARIANT.sub(lambda m: m[1] or "JSON", c.type)) != c.type}
    casts = ", ".join(f"CAST({quote_name(name)} AS {type}) AS {quote_name(name)}" for name, type in changed.items())
    return f"(SELECT * REPLACE ({casts}) FROM {relation})" if changed else relation


def columns_of(cursor: Cursor, relation: str) -> tuple[Column, ...]:
    return tuple(Column(name, type) for name, type, *_ in cursor.execute(f"DESCRIBE FROM {relation}").fetchall())
