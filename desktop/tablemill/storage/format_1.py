"""Brings a Storage file of format 1 to format 2, in one transaction.

In format 1 each version of a table was one numbered table of rows, which now becomes its only part. The receipts of
runs were in the project's SQLite history, and now move into Storage. Rows whose origin is unknown get the load 0.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import msgspec
from duckdb import DuckDBPyConnection

from tablemill.model.receipts import Batches, Receipt, Recipe, Seen
from tablemill.storage.layout import CHANGED_AT, LEDGER_TABLES, PRIVATE, next_number, numbered

Json = dict[str, Any]
_LAST_GOOD_JOBS = """
    SELECT jobs.record, recipes.record FROM jobs JOIN recipes ON job_id = id WHERE id IN (
        SELECT max(id) FROM jobs j
        WHERE status = 'success' AND id NOT IN (SELECT value FROM json_each(?))
          AND id > coalesce((SELECT after_job FROM fresh_starts f WHERE f.transformation_id = j.transformation_id), 0)
        GROUP BY transformation_id)"""


def upgrade(storage: DuckDBPyConnection, project: Path) -> None:
    storage.begin()
    try:
        _Upgrade(storage, project).run()
        storage.commit()
    except BaseException:
        storage.rollback()
        raise


class _Upgrade:
    def __init__(self, storage: DuckDBPyConnection, project: Path) -> None:
        self._storage, self._project = storage, project
        self._entries = self._rows(f"SELECT key, state, version FROM {PRIVATE}.entries")
        self._edits = self._rows(f"SELECT * FROM {PRIVATE}.edits")
        self._tables = [table for _, state, _ in self._entries if (table := json.loads(state))["type"] == "Table"]
        self._split: dict[int, Json] = {
            table["version"]: self._split_off_file(table) for table in self._tables if _ends_in_file(table)
        }

    def run(self) -> None:
        entries = [(key, *self._converted(state)) for key, state, _ in self._entries]
        entries += [
            (f"receipt {r.transformation_id}".lower(), msgspec.json.encode(r).decode(), []) for r in self._receipts()
        ]
        edits = []
        for change_id, key, before, after, before_version, after_version, cells in self._edits:
            (before, old), (after, new) = self._converted(before), self._converted(after)
            edits.append((change_id, key, before, after, before_version != after_version, old + new, cells))
        self._storage.execute(f"DROP TABLE {PRIVATE}.entries; DROP TABLE {PRIVATE}.edits; {LEDGER_TABLES}")
        filled: dict[str, list[Any]] = {"entries": entries, "edits": edits}
        for table, rows in filled.items():
            if rows:
                self._storage.executemany(
                    f"INSERT INTO {PRIVATE}.{table} VALUES ({', '.join('?' * len(rows[0]))})", rows
                )

    def _converted(self, state: str | None) -> tuple[str | None, list[int]]:
        """The entry, and the numbered tables that it needs."""
        entry = json.loads(state or "null")
        if not entry or entry["type"] not in ("Table", "Snapshot"):
            return state, []
        table = entry.get("table", entry)
        number, is_merged = table["version"], table.pop("has_change_times", False)
        whole = {"number": number, "rows": table["row_count"], "first_load": 0, "last_load": 0}
        whole |= (
            {"changed_at": None, "width": len(table["columns"])} if is_merged else {"changed_at": table["updated_at"]}
        )
        split = self._split.get(number, {}) if is_merged else {}
        parts: list[Json] = [whole | split["earlier"], split["last"]] if split else [whole]
        table["parts"] = parts
        if file := table.pop("file", None):
            is_whole = not is_merged and table["updated_by"]["description"].startswith("Upload")
            load = (
                split["last"]["first_load"]
                if split
                else 0
                if is_whole or not file["options"].get("incremental")
                else number
            )
            is_outside = file["path"].startswith("../") or Path(file["path"]).is_absolute()
            table["files"] = [file | {"load": load, "project": self._project.as_posix() if is_outside else ""}]
        numbers = [n for part in parts for n in (part["number"], part.get("strikes")) if n]
        return json.dumps(entry), numbers

    def _split_off_file(self, table: Json) -> Json:
        """The rows of a file that was added last are known by their time, so a reload can replace just them."""
        rows, last, strikes = numbered(table["version"]), next_number(self._storage), next_number(self._storage)
        is_last = f"{CHANGED_AT} = TIMESTAMPTZ '{table['updated_at']}'"
        places = ", ".join(f"c{at}" for at in range(len(table["columns"])))
        [(count,)] = self._rows(
            f"CREATE TABLE {numbered(last)} AS SELECT * EXCLUDE ({CHANGED_AT}) FROM {rows} WHERE {is_last}"
        )
        self._rows(f"CREATE TABLE {numbered(strikes)} AS SELECT rowid AS id FROM {rows} AS p({places}) WHERE {is_last}")
        part = {"number": last, "rows": count, "first_load": last, "last_load": last, "changed_at": table["updated_at"]}
        return {"earlier": {"strikes": strikes, "struck": count}, "last": part}

    def _receipts(self) -> Iterator[Receipt]:
        """Also for those whose runs only Storage remembers. What they wrote counts as history."""
        changes = dict(self._rows(f"SELECT job_id, id FROM {PRIVATE}.changes WHERE job_id > 0 ORDER BY id"))
        undone = [
            id for (id,) in self._rows(f"SELECT job_id FROM {PRIVATE}.changes WHERE standing = 'undone' AND job_id > 0")
        ]
        known = set()
        for job, recipe in self._last_good_jobs(undone):
            read = self._seen(job.get("read", []), job["transformation_id"])
            written = self._seen([*job.get("written", []), *recipe.get("kept", [])], None)
            ended = datetime.fromisoformat(job["started_at"]) + timedelta(seconds=job.get("seconds", 0))
            pieces = Recipe(recipe["code"], recipe["shared"], recipe.get("macros", ""))
            batches = Batches((0,), job["definition"], pieces.macros, read, written, has_history=True)
            known.add(job["transformation_id"])
            yield Receipt(
                *(job["transformation_id"], job["id"], changes.get(job["id"], 0), ended, job["definition"], pieces),
                *(job.get("variables", {}), read, (), tuple(recipe.get("files", ())), written, batches),
            )
        for id in {table["updated_by"].get("transformation_id") for table in self._tables} - known - {None}:
            own = (
                table
                for table in self._tables
                if table["updated_by"].get("transformation_id") == id and "alias" not in table
            )
            written = tuple(Seen(_id_of(table), table.get("identity", 0), table["version"]) for table in own)
            batches = Batches((0,), "", written=written, has_history=True)
            yield Receipt(id, 0, 0, datetime.now(UTC), "", Recipe("", {}), written=written, batches=batches)

    def _last_good_jobs(self, undone: list[int]) -> list[tuple[Json, Json]]:
        if not (path := self._project / ".tablemill/history.sqlite").exists():
            return []
        with closing(sqlite3.connect(path, timeout=60)) as history:
            if not history.execute("SELECT 1 FROM sqlite_master WHERE name = 'recipes'").fetchall():
                return []
            return [(json.loads(a), json.loads(b)) for a, b in history.execute(_LAST_GOOD_JOBS, [json.dumps(undone)])]

    def _seen(self, used: list[Json], reader: str | None) -> tuple[Seen, ...]:
        """A job knew a table by its name and version. An input is adaptive if `reader` has a bookmark for it."""
        states = [json.loads(state) for _, state, _ in self._entries]
        adaptive = {e["table_identity"] for e in states if e["type"] == "Bookmark" and e["transformation_id"] == reader}
        seen = []
        for each in used:
            named = (table for table in self._tables if _id_of(table).lower() == each["table_id"].lower())
            renamed = (table for table in self._tables if table["version"] == each["version"] and "alias" not in table)
            identity = next((table.get("identity", 0) for table in (*named, *renamed)), -1)
            seen.append(Seen(each["table_id"], identity, each["version"], identity in adaptive))
        return tuple(seen)

    def _rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self._storage.execute(sql).fetchall()


def _id_of(table: Json) -> str:
    return f"{table['id']['bucket']['id']}.{table['id']['name']}"


def _ends_in_file(table: Json) -> bool:
    return bool(table.get("has_change_times") and table.get("file") and "alias" not in table)
