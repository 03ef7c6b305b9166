"""Loading a cluster's tables, writing to them, and paging them."""

import pytest

from tablemill.model.browsing import View
from tablemill.model.connections import ServerTable
from tablemill.model.errors import TablemillError
from tablemill.model.task import Task
from tablemill.model.transfers import Destination, Source, WriteMode
from tests.support import command, rows, upload

pytestmark = pytest.mark.slow
LOADED = "in.c-shop.eggs"


def storage(project, *arguments):
    return command(project, "storage", *arguments, "--connection", "cluster")


def test_a_linked_table_follows_its_watermark_and_a_load_changes_nothing(project, spark, sql, tmp_path):
    sql("CREATE TABLE eggs AS VALUES (1, 1.10, TIMESTAMP '2026-01-01 10:00:00Z') AS t(id, price, laid)")
    source = "--source", "EGGS", "--schema", "shop", "--link", "--watermark", "laid"
    assert not (done := storage(project, "load-table", "--table-id", LOADED, *source)).returncode, done.stderr
    sql("INSERT INTO eggs VALUES (2, 2.25, TIMESTAMP '2026-01-01 10:00:00Z')")
    assert not (done := command(project, "update")).returncode, done.stderr
    assert sorted(row[:2] for row in rows(project, LOADED)) == [("1", "1.10"), ("2", "2.25")]
    for query in ("DROP TABLE shop.eggs", "FROM shop.eggs INSERT OVERWRITE shop.eggs SELECT * LIMIT 0"):
        with pytest.raises(TablemillError), spark.reading(Source(query=query), tmp_path, Task()):
            pass
    sheet = project.connections.sheet("cluster", ServerTable("shop", "eggs"), Task())
    assert sorted(sheet.rows(View(), range(2), Task())) == sorted(rows(project, LOADED))


def test_a_write_creates_replaces_appends_and_upserts_or_leaves_the_table_alone(farm, spark, sql):
    def write(values, mode, key=()):
        with farm.database.reading(Task()) as cursor:
            spark.write(cursor, f"FROM (VALUES {values}) v(hen, n)", Destination("eggs", "shop", mode, key), Task())
        sql("REFRESH TABLE eggs")
        return sorted(sql("SELECT * FROM eggs"))

    place = "--table-id", "in.c-farm.eggs", "--destination", "eggs", "--schema", "shop"
    assert not (done := storage(farm, "write-table", *place)).returncode, done.stderr
    upload(farm, "in.c-farm.eggs", "hen,n\nz,0\n")
    assert "exists already" in storage(farm, "write-table", *place).stderr
    for values, mode, said in [
        ("('a', 1.5)", WriteMode.REPLACE, 'cannot hold "1.5" exactly'),
        ("('a', 1), ('a', 2)", WriteMode.UPSERT, "the same key: hen = a"),
    ]:
        with pytest.raises(TablemillError, match=said):
            write(values, mode, ("hen",))
    assert write("('c', 1)", WriteMode.APPEND) == [("a", 3), ("a", 4), ("b", 5), ("c", 1)]
    assert write("('a', 1), ('b', 2)", WriteMode.REPLACE) == [("a", 1), ("b", 2)]
    assert write("('b', 3), ('c', 4)", WriteMode.UPSERT, ("hen",)) == [("a", 1), ("b", 3), ("c", 4)]
