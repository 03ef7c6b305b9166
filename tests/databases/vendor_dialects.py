"""Runs Tablemill's reading and writing on one vendor's real dialect, over a stand-in for its driver's connection.

`test_vendors.py` starts it in an environment that has the vendors' packages. Nothing is contacted.
"""

import json
import sys
import tempfile
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path
from unittest.mock import MagicMock, patch

import duckdb
import sqlalchemy as sa

from tablemill.databases.reading import reading
from tablemill.databases.reflection import Reflected
from tablemill.databases.server_types import types_for
from tablemill.databases.sql_database import SqlDatabase
from tablemill.databases.writing import TableWrite, writing
from tablemill.model.connections import Connection, System
from tablemill.model.task import Task
from tablemill.model.transfers import Destination, Source, Watermark, WriteMode
from tablemill.storage.catalog import columns_of

ROWS = """SELECT 1::BIGINT AS id, 'a''b %' AS "Odd name", 1.25 AS price, 0.5::DOUBLE AS share, true AS paid,
    DATE '2024-01-02' AS sold, TIMESTAMP '2024-01-02 03:04:05' AS seen, TIMESTAMPTZ '2024-01-02 03:04:05+00' AS zoned,
    TIME '01:02:03' AS opens, 'a'::BLOB AS data, [1] AS list FROM range(2)"""
FETCHED = (1, "a", Decimal("1.25"), 0.5, True, date(2024, 1, 2), "2024-01-02 03:04:05.123456789")


class Driver:
    """Notes the statements, and has one row for any query that reads a whole table."""

    def __init__(self, names):
        self.statements, self._names, self.notices = [], names, []

    def cursor(self, *_, **__):
        cursor = MagicMock(description=None, rowcount=0)

        def execute(statement, *_, **__):
            self.statements.append(" ".join(statement.split()))
            if statement.startswith("SELECT COUNT"):
                cursor.description, cursor.fetchone.side_effect = [("n", *[None] * 6)], [(0,), None]
            elif statement.lstrip().startswith("SELECT") and " INTO " not in statement:
                is_load = "GROUP BY" not in statement
                cursor.description = [(name, *[None] * 6) for name in (self._names if is_load else ["id"])]
                cursor.fetchmany.side_effect, cursor.fetchall.return_value = [[FETCHED] * is_load, [], []], []

        cursor.execute.side_effect = cursor.executemany.side_effect = execute
        return cursor

    def commit(self):
        self.statements.append("COMMIT")

    def rollback(self):
        pass

    close = rollback


def main(system, url):
    found, cursor = {}, duckdb.connect()
    dialect_class = sa.make_url(url).set(drivername=system.driver).get_dialect()
    if system is not System.BIGQUERY:  # its engine would look for Google's credentials
        engine = SqlDatabase(Connection(name="x", url=url), "p@ss/word", Path())._engine
        found["login"] = repr(engine.dialect.create_connect_args(engine.url))
    dialect = dialect_class(
        dbapi=dialect_class.import_dbapi() if system is not System.TERADATA else dialect_class.dbapi()
    )
    dialect.server_version_info, dialect._supports_offset_fetch = (23,), True
    types = {c.name: types_for(c, system, False)[0] for c in columns_of(cursor, f"({ROWS})")}
    table = Reflected("shop", "Odd table", types, ("id",))

    def statements(work):
        driver = Driver(list(types)[: len(FETCHED)])
        with sa.Engine(sa.NullPool(lambda: driver), dialect, sa.make_url(url)).connect() as session:
            work(session)
        return driver.statements

    def write(session):
        with writing(session, [TableWrite(cursor, ROWS, Destination("Odd table", "shop", mode, ("id",)))], Task()):
            pass

    def read(session):
        since = Watermark("seen", datetime(2024, 1, 2, 3, tzinfo=UTC))
        with (
            tempfile.TemporaryDirectory() as scratch,
            reading(session, Source("t"), Path(scratch), Task(), 5, since) as rows,
        ):
            found["types"] = [column.type for column in rows.columns]

    for mode in WriteMode:
        with patch.multiple(
            "tablemill.databases.writing",
            reflect=lambda *_, exists=mode is not WriteMode.CREATE: table if exists else None,
            references_to=lambda *_: [],
        ):
            found[mode] = statements(write)
    with patch("tablemill.databases.reading.find_table", return_value=table):
        found["read"] = statements(read)
    print(json.dumps(found))


if __name__ == "__main__":
    main(System.of(sys.argv[1]), sys.argv[1])
