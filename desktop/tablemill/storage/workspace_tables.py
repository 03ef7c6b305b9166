"""Where the tables of workspaces last: a private schema of the Storage file, outside its buckets and its undo."""

from typing import NamedTuple

import msgspec

from tablemill.model.tables import Column
from tablemill.storage.catalog import columns_of, storable
from tablemill.storage.database import Cursor
from tablemill.storage.layout import STORAGE, has_schema, next_number

_SCHEMA = f"{STORAGE}._workspaces"
_LAYOUT = f"""
    CREATE SCHEMA IF NOT EXISTS {_SCHEMA};
    CREATE TABLE IF NOT EXISTS {_SCHEMA}.tables (workspace_id VARCHAR NOT NULL, record VARCHAR NOT NULL);
"""


class WorkspaceTable(NamedTuple):
    name: str
    number: int
    columns: tuple[Column, ...]
    row_count: int

    @property
    def rows(self) -> str:
        """The name of the table that holds its rows, which never change once written."""
        return f"{_SCHEMA}.rows_{self.number}"


class WorkspaceTables:
    """The tables of one workspace. Change them inside a transaction."""

    def __init__(self, cursor: Cursor, workspace_id: str) -> None:
        self._cursor, self._id = cursor, workspace_id

    def tables(self) -> dict[str, WorkspaceTable]:
        if not has_schema(self._cursor, _SCHEMA):
            return {}
        rows = self._cursor.execute(
            f"SELECT record FROM {_SCHEMA}.tables WHERE workspace_id = ?", [self._id]
        ).fetchall()
        tables = (msgspec.json.decode(record, type=WorkspaceTable) for (record,) in rows)
        return {table.name: table for table in sorted(tables)}

    def queries(self) -> dict[str, str]:
        return {name: f"FROM {table.rows}" for name, table in self.tables().items()}

    def put(self, name: str, relation: str) -> None:
        self._cursor.execute(_LAYOUT)
        relation = storable(columns_of(self._cursor, relation), relation)
        table = WorkspaceTable(name, next_number(self._cursor), columns_of(self._cursor, relation), 0)
        [(count,)] = self._cursor.execute(f"CREATE TABLE {table.rows} AS FROM {relation}").fetchall()
        self.remove(name)
        self._cursor.execute(
            f"INSERT INTO {_SCHEMA}.tables VALUES (?, ?)", [self._id, _record(table._replace(row_count=count))]
        )

    def remove(self, name: str) -> None:
        if table := self.tables().get(name):
            self._cursor.execute(f"DROP TABLE {table.rows}")
            self._cursor.execute(f"DELETE FROM {_SCHEMA}.tables WHERE record = ?", [_record(table)])


def _record(table: WorkspaceTable) -> str:
    return msgspec.json.encode(table).decode()
