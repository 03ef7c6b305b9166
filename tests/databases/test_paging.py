"""A table that is paged from its database shows what a copy of it would."""

import sqlite3
from contextlib import closing

import duckdb
import pytest

from tablemill.engine.sheets.server_sheet import PagedSheet
from tablemill.model.browsing import Filter, FilterTest, View
from tablemill.model.connections import ServerTable
from tablemill.model.errors import InvalidInput
from tablemill.model.tables import Sort
from tablemill.model.task import Task
from tests.support import connect

TABLE = """CREATE TABLE laid (id int PRIMARY KEY, hen varchar(20), price decimal(8, 2), day date, sold boolean,
    kg double precision)"""
ROWS = """INSERT INTO laid VALUES
    (1, 'ann', 1.50, '2026-01-02', true, 0.1), (2, 'o''b%', NULL, '2026-01-01', false, 2.5),
    (3, NULL, 1.50, NULL, NULL, NULL), (4, '', 20.25, '2026-03-01', true, 0.1),
    (5, 'anna', 3.75, '2026-01-02', false, 7.5)"""
VIEWS = [
    View(),
    View(search="AN"),
    *(View(Sort(name, down)) for name in ("price", "day", "hen") for down in (False, True)),
    *(
        View(Sort("kg", True), (Filter(*each),))
        for each in [
            ("hen", FilterTest.IS, "o'b%"),
            ("hen", FilterTest.IS_NOT, "ann"),
            ("hen", FilterTest.CONTAINS, "%"),
            ("hen", FilterTest.CONTAINS, "\\"),
            ("hen", FilterTest.LACKS, "nn"),
            ("hen", FilterTest.EMPTY),
            ("hen", FilterTest.ONE_OF, 'ann, ""'),
            ("price", FilterTest.ABOVE, "1.5"),
            ("price", FilterTest.FILLED),
            ("day", FilterTest.AT_MOST, "2026-01-02"),
            ("kg", FilterTest.IS, "0.1"),
        ]
    ),
]


@pytest.fixture(params=["sqlite", "duckdb", "postgresql", pytest.param("mariadb", marks=pytest.mark.slow)])
def server(request, project, tmp_path):
    if request.param in ("sqlite", "duckdb"):
        with closing({"sqlite": sqlite3, "duckdb": duckdb}[request.param].connect(str(tmp_path / "f.db"))) as file:
            file.execute(TABLE).execute(ROWS)
            file.commit()
        return connect(project, f"{request.param}:///{tmp_path}/f.db")
    database = request.getfixturevalue(request.param)
    database.sql(TABLE), database.sql(ROWS)
    return connect(project, database.url, "maria" if request.param == "mariadb" else "pg")


def sheet_of(project, server, name="laid"):
    return project.connections.sheet(server.connection.id, ServerTable(server.schemas(Task())[0], name), Task())


def test_pages_from_the_database_are_those_of_a_copy(project, server, monkeypatch):
    copy, task = sheet_of(project, server), Task()
    monkeypatch.setattr("tablemill.engine.sheets.server_sheet.MOST_ROWS_COPIED", 2)
    paged = sheet_of(project, server)
    assert isinstance(paged, PagedSheet) and not isinstance(copy, PagedSheet)
    assert paged.columns == copy.columns
    is_sold = Filter("sold", FilterTest.IS, copy.rows(View(), range(1), task, ["sold"])[0][0])
    for view in [*VIEWS, View(filters=(is_sold,))]:
        pages = [row for stretch in (range(2), range(2, 200)) for row in paged.rows(view, stretch, task, ["id", "hen"])]
        assert pages == copy.rows(view, range(200), task, ["id", "hen"]), view
        assert paged.count(view, task) == len(pages)
    assert copy.profile(View(), copy.columns[1], task).rows == 5
    with pytest.raises(InvalidInput, match="load it into Storage"):
        paged.profile(View(), paged.columns[1], task)


def test_a_view_without_a_key_and_with_odd_columns_is_paged(project, postgresql):
    postgresql.sql("""CREATE VIEW odd AS SELECT n % 3 AS "a", n AS "A", point(n, 1) AS spot, '{}'::json AS facts
                      FROM generate_series(60000, 1, -1) n""")
    sheet = sheet_of(project, connect(project, postgresql.url), "odd")
    assert sheet.row_count == 60_000
    assert sheet.rows(View(Sort("A_2", True)), range(59_999, 60_200), Task()) == [("1", "1", "(1,1)", "{}")]
    assert sheet.rows(View(), range(2), Task(), ["A_2"]) == [("3",), ("6",)]
