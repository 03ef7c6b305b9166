import sqlite3
from contextlib import closing

import duckdb
import pytest

from tests.servers import ServerDatabase


@pytest.fixture
def sqlite(tmp_path):
    path = tmp_path / "shop.db"
    (database := ServerDatabase(f"sqlite:///{path}", lambda: sqlite3.connect(path, isolation_level=None))).sql("VACUUM")
    return database


@pytest.fixture
def duck(tmp_path):
    path = tmp_path / "shop.duckdb"
    with closing(duckdb.connect(path)):
        return ServerDatabase(f"duckdb:///{path}", lambda: duckdb.connect(path))
