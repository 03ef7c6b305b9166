"""The history of Storage. A change is a list of entries, each before and after, so it can be played either way."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from tablemill.model.changes import StorageChange, TableChange, UndoState
from tablemill.model.errors import InvalidInput
from tablemill.model.quoting import quote_name, quote_text
from tablemill.model.receipts import Receipt
from tablemill.model.tables import Part, Snapshot, Table
from tablemill.storage.catalog import Catalog, Entry, decode_entry
from tablemill.storage.database import Cursor
from tablemill.storage.layout import PRIVATE, STORAGE, next_number, numbered, view_of
from tablemill.storage.parts import rows_of
from tablemill.storage.selection import names_of
from tablemill.storage.stored_files import StoredFiles

KEPT_CHANGES = 1000
KEPT_VERSIONS = 10  # earlier ones of each table
KEPT_CELLS = 200_000_000  # in those versions together; the latest is kept whatever its size


class Edit(NamedTuple):
    key: str
    before: Entry | None
    after: Entry | None


class Ledger:
    def __init__(self, cursor: Cursor) -> None:
        self._cursor = cursor

    def changes(self, condition: str = "true", limit: int = KEPT_CHANGES) -> list[StorageChange]:
        """The changes that meet a condition, beginning with the one that was last made, undone or redone."""
        query = f"SELECT record, standing FROM {PRIVATE}.changes WHERE {condition} ORDER BY turn DESC LIMIT {limit}"
        return [
            replace(msgspec.json.decode(record, type=StorageChange), standing=UndoState(standing))
            for record, standing in self._cursor.execute(query).fetchall()
        ]

    def edits(self, change: StorageChange) -> list[Edit]:
        """The entries of a change, before and after. Their tables can be read while the change can be undone."""
        rows = self._cursor.execute(f"SELECT key, before, after FROM {PRIVATE}.edits WHERE change_id = {change.id}")
        return [Edit(key, *(state and decode_entry(state) for state in states)) for key, *states in rows.fetchall()]

    def earlier_table(self, identity: int, version: int) -> Table | None:
        """A version that a change has replaced, while its rows are kept."""
        query = f"SELECT before FROM {PRIVATE}.edits WHERE (before ->> 'version') = '{version}'"
        entries = (decode_entry(state) for (state,) in self._cursor.execute(query).fetchall())
        return next((entry for entry in entries if isinstance(entry, Table) and entry.identity == identity), None)

    def record(self, change: StorageChange, edits: list[Edit], catalog: Catalog) -> int:
        """Makes a new change real. `catalog` is Storage as the change leaves it. Returns the rows freed."""
        self.apply(edits, catalog)
        self._insert("changes", [(change.id, change.id, change.standing.value, change.origin.job_id, _json(change))])
        self._insert(
            "edits",
            (
                (
                    change.id,
                    key,
                    _json(old),
                    _json(new),
                    _version(old) != _version(new),
                    _listed(old, new),
                    _cells(old, new),
                )
                for key, old, new in edits
            ),
        )
        return self._prune()

    def reverse(self, change: StorageChange) -> StorageChange:
        """Undoes a change, or redoes one that was undone, unless that would discard another."""
        name, is_redo = f'"{change.origin.description}"', change.standing is UndoState.UNDONE
        if change.standing is UndoState.FINAL:
            raise InvalidInput(f"{name} is too old to undo: Storage no longer keeps what was before it.")
        if is_redo and (source := self._undone_source_of(change)):
            raise InvalidInput(
                f'{name} cannot be redone. It read what change {source.id}, "{source.origin.description}", wrote. '
                "Redo that first."
            )
        catalog = Catalog(self._cursor)
        edits = [edit if is_redo else Edit(edit.key, edit.after, edit.before) for edit in self.edits(change)]
        edits = [
            e for e in edits if not isinstance(e.before or e.after, Receipt) or catalog.entries.get(e.key) == e.before
        ]
        clashes = [edit.key for edit in edits if catalog.entries.get(edit.key) != edit.before]
        for key, _, entry in edits:
            catalog.put(key, entry)
        if clashes := clashes or _stranded_aliases(catalog):
            raise InvalidInput(f"{name} cannot be {'redone' if is_redo else 'undone'}. {self._blame(clashes, change)}")
        self.apply(edits, catalog)
        standing, turn = UndoState.DONE if is_redo else UndoState.UNDONE, next_number(self._cursor)
        self._cursor.execute(
            f"UPDATE {PRIVATE}.changes SET standing = '{standing}', turn = {turn} WHERE id = {change.id}"
        )
        return replace(change, standing=standing)

    def forget(self, condition: str = "true") -> int:
        """Makes changes final, and frees the rows that only they kept. Returns their number."""
        StoredFiles(self._cursor).discard_undone(condition)
        self._cursor.execute(f"""
            DELETE FROM {PRIVATE}.changes WHERE {condition} AND standing = '{UndoState.UNDONE}';
            UPDATE {PRIVATE}.changes SET standing = '{UndoState.FINAL}' WHERE {condition};
            DELETE FROM {PRIVATE}.edits
            WHERE change_id NOT IN (SELECT id FROM {PRIVATE}.changes WHERE standing <> '{UndoState.FINAL}');
            DELETE FROM {PRIVATE}.changes
            WHERE id NOT IN (SELECT id FROM {PRIVATE}.changes ORDER BY turn DESC LIMIT {KEPT_CHANGES}) AND {condition};
        """)
        unused = self._cursor.execute(f"""
            SELECT table_name[6:]::BIGINT AS number, estimated_size FROM system.main.duckdb_tables()
            WHERE database_name = '{STORAGE}' AND schema_name = '_tablemill' AND starts_with(table_name, 'rows_')
              AND table_name[6:] NOT IN (
                SELECT unnest(numbers)::VARCHAR FROM {PRIVATE}.entries
                UNION ALL SELECT unnest(numbers)::VARCHAR FROM {PRIVATE}.edits)
        """).fetchall()
        for number, _ in unused:
            self._cursor.execute(f"DROP TABLE {numbered(number)}")
        return sum(rows for _, rows in unused)

    def readers_of(self, change: StorageChange) -> list[StorageChange]:
        """The later runs that have read rows which it wrote, as far as their receipts tell."""
        written, found = self._versions_written(change), []
        for receipt in Catalog(self._cursor).receipts():
            if receipt.change_id != change.id and written & _versions_read(receipt):
                runs = self.changes(f"id = {receipt.change_id} AND standing <> '{UndoState.UNDONE}'")
                keeps_rows = any(seen.is_incremental for seen in receipt.written)  # else an update mends it
                found += [run for run in runs if keeps_rows or run.standing is UndoState.DONE]
        return sorted(found, key=lambda run: -run.id)

    def _undone_source_of(self, run: StorageChange) -> StorageChange | None:
        """An undone change whose rows the run has read. Redone alone, the run would bring those rows back."""
        receipts = (edit.after for edit in self.edits(run) if isinstance(edit.after, Receipt))
        read = {version for receipt in receipts for version in _versions_read(receipt)}
        undone = self.changes(f"standing = '{UndoState.UNDONE}' AND id < {run.id}") if read else []
        return next((change for change in undone if read & self._versions_written(change)), None)

    def _versions_written(self, change: StorageChange) -> set[tuple[int, int]]:
        """Each with the identity of its table or model. A table that it only renamed is not among them."""
        tables = table_changes(edits := self.edits(change))
        written = {(after.identity, after.version) for _, after in tables if after}
        receipts = (edit.after for edit in edits if isinstance(edit.after, Receipt))
        written |= {(model.created, model.number) for receipt in receipts for model in receipt.models_registered}
        return written - {(before.identity, before.version) for before, _ in tables if before}

    def _prune(self) -> int:
        expired = self._cursor.execute(f"""
            SELECT change_id FROM {PRIVATE}.edits
            WINDOW later AS (PARTITION BY key ORDER BY change_id DESC)
            QUALIFY count(*) FILTER (has_new_rows) OVER later
                > CASE WHEN sum(cells) FILTER (has_new_rows) OVER later > {KEPT_CELLS} THEN 1 ELSE {KEPT_VERSIONS} END
            UNION (SELECT id FROM {PRIVATE}.changes ORDER BY turn DESC OFFSET {KEPT_CHANGES})
        """).fetchall()
        return self.forget(f"id IN ({', '.join(str(id) for (id,) in expired)})") if expired else 0

    def _blame(self, keys: list[str], change: StorageChange) -> str:
        touching = f"SELECT change_id FROM {PRIVATE}.edits WHERE key IN ({', '.join(map(quote_text, keys))})"
        for other in self.changes(f"id IN ({touching}) AND id <> {change.id}"):
            if other.standing is UndoState.UNDONE and change.standing is UndoState.UNDONE and other.id < change.id:
                return f'It builds on change {other.id}, "{other.origin.description}". Redo that first.'
            if other.standing is UndoState.DONE:
                tables = "".join(f" to {table}" for table in other.tables if table in change.tables)
                return f'That would discard a later change{tables}: "{other.origin.description}". Undo that first.'
        return "That would discard later changes to the same tables."

    def apply(self, edits: list[Edit], catalog: Catalog) -> None:
        """Writes the entries, and the schemas and views that other DuckDB clients see."""
        keys = ", ".join(["NULL", *(quote_text(edit.key) for edit in edits)])
        self._cursor.execute(f"DELETE FROM {PRIVATE}.entries WHERE key IN ({keys})")
        self._insert("entries", ((key, _json(entry), _listed(entry)) for key, _, entry in edits if entry))
        gone = [edit.before for edit in edits if isinstance(edit.before, Table)]
        come = [edit.after for edit in edits if isinstance(edit.after, Table)]
        emptied = {table.id.bucket for table in gone} - {table.id.bucket for table in come}
        statements = [f"DROP VIEW IF EXISTS {view_of(table.id)}" for table in gone]
        statements += [
            f"DROP SCHEMA IF EXISTS {STORAGE}.{quote_name(b.id)}" for b in emptied if not catalog.tables_in(b)
        ]
        for table in come:
            statements.append(f"CREATE SCHEMA IF NOT EXISTS {STORAGE}.{quote_name(table.id.bucket.id)}")
            statements.append(
                f"CREATE VIEW {view_of(table.id)} AS SELECT {names_of(table.columns)} FROM {rows_of(table)}"
            )
        for statement in statements:
            self._cursor.execute(statement)

    def _insert(self, table: str, rows: Iterable[tuple[str | int | None, ...]]) -> None:
        def literal(value: str | int | None) -> str:
            return "NULL" if value is None else quote_text(str(value))

        if values := ", ".join(f"({', '.join(map(literal, row))})" for row in rows):
            self._cursor.execute(f"INSERT INTO {PRIVATE}.{table} VALUES {values}")


def table_changes(edits: Iterable[Edit]) -> list[TableChange]:
    pairs = (TableChange(*(entry if isinstance(entry, Table) else None for entry in edit[1:])) for edit in edits)
    return [pair for pair in pairs if any(pair)]


def _versions_read(receipt: Receipt) -> set[tuple[int, int]]:
    tables = {(seen.identity, seen.version) for seen in receipt.read}
    return tables | {(model.created, model.number) for model in receipt.models_read.values()}


def _stranded_aliases(catalog: Catalog) -> list[str]:
    """The keys of aliases whose source is gone, or is not the version that they show."""
    return [
        key
        for key, entry in catalog.entries.items()
        if isinstance(entry, Table) and entry.alias
        if _version(catalog.find(entry.alias.source)) != entry.alias.source_version
    ]


def _json(value: object) -> str | None:
    return None if value is None else msgspec.json.encode(value).decode()


def _version(entry: Entry | None) -> int | None:
    table = entry.table if isinstance(entry, Snapshot) else entry
    return table.version if isinstance(table, Table) else None


def numbers_of(entry: Entry | None) -> set[int]:
    """Of the numbered tables that it needs."""
    return {number for part in _parts(entry) for number in (part.number, part.strikes) if number}


def _parts(entry: Entry | None) -> tuple[Part, ...]:
    table = entry.table if isinstance(entry, Snapshot) else entry
    return (*table.parts, *table.overridden) if isinstance(table, Table) else ()


def _listed(*entries: Entry | None) -> str:
    return str(sorted(set[int]().union(*map(numbers_of, entries))))


def _cells(before: Entry | None, after: Entry | None) -> int:
    """In the parts that only one of the two has."""

    def only_in(entry: Entry | None, other: Entry | None) -> int:
        rows = sum(part.rows for part in _parts(entry) if part.number not in numbers_of(other))
        return rows * len(entry.columns) if isinstance(entry, Table) else 0

    return max(only_in(before, after), only_in(after, before))
