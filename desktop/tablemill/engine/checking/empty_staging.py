"""A staging that binds statements without running them, on an instance whose Storage is empty."""

from dataclasses import replace
from pathlib import Path

from tablemill.dialects.syntax import commands, tree
from tablemill.engine.staging.database import Staging, without_rows
from tablemill.model.names import TableId
from tablemill.model.quoting import quote_name
from tablemill.model.tables import Table
from tablemill.sql.plan.statements import StatementPlan
from tablemill.storage.database import Database
from tablemill.storage.failures import explained
from tablemill.storage.layout import PRIVATE, STORAGE, view_of
from tablemill.storage.parts import rows_of


class EmptyStaging(Staging):
    binds_only = True

    def row_count(self, table: str | None) -> None:
        return None

    def _run(self, statement: StatementPlan, prefix: str = "") -> None:
        if prefix or statement.fills_new_table:
            statement = replace(statement, text=without_rows(statement))
        elif statement.kind in (tree.Query, commands.Truncate) and not statement.has_open_columns:
            prefix = "EXPLAIN "  # it changes rows
        super()._run(statement, prefix)


class EmptyDatabase(Database):
    """An instance whose Storage is only empty tables, so that checking reads no data and waits for nobody."""

    def __init__(self, scratch: Path) -> None:
        super().__init__(scratch / "shadow.duckdb", scratch / "shadow.lock", scratch / "shadow")
        self._root.execute(f"ATTACH ':memory:' AS {STORAGE}; CREATE SCHEMA {PRIVATE}")
        self.mirrored: dict[TableId, object] = {}

    def mirror(self, table: Table) -> None:
        """Makes an empty table with the same name and columns. `table` must have no parts."""
        if self.mirrored.get(table.id) != table.columns:
            with explained():
                self._root.execute(f"""
                    CREATE SCHEMA IF NOT EXISTS {STORAGE}.{quote_name(table.id.bucket.id)};
                    CREATE OR REPLACE TABLE {view_of(table.id)} AS FROM {rows_of(table)};
                """)
            self.mirrored[table.id] = table.columns

    def drop(self, table_id: TableId) -> None:
        self._root.execute(f"DROP TABLE IF EXISTS {view_of(table_id)}")
        self.mirrored = {
            id: columns for id, columns in self.mirrored.items() if str(id).lower() != str(table_id).lower()
        }
