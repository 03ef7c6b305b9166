"""What a script can count on when a server runs it."""

from dataclasses import replace

import pytest

from tablemill.engine.executors.remote import systems
from tablemill.engine.executors.remote.sql_site import SqlSite
from tablemill.engine.previews.previewer import Spot
from tablemill.model.browsing import View
from tablemill.model.checks import Check
from tablemill.model.connections import System
from tablemill.model.mappings import ColumnType, InputMapping, OutputMapping, ServerInput, ServerOutput
from tablemill.model.names import TableId
from tablemill.model.task import Task
from tests.remote.places import SOURCE
from tests.support import RESULT, rows, table_ids, upload

SUMS = "CREATE TABLE result AS SELECT hen, sum(n) AS n FROM eggs GROUP BY hen"
ORDERS = "CREATE TABLE orders (id int, city varchar(20))"
CITIES = "INSERT INTO orders VALUES (1, 'Brno'), (2, 'brno'), (3, NULL), (4, ''), (5, 'Wien')"


def test_it_runs_again_on_other_rows_and_leaves_nothing(place):
    script = f"CREATE TABLE first AS SELECT * FROM eggs; SELECT * FROM first;\n/* ===== CODE: Sums ===== */\n{SUMS}"
    assert place.result(script) == [("a", "7"), ("b", "5")]
    upload(place.project, SOURCE, "hen,n\nc,1\n")
    job = place.run(script)
    assert rows(place.project) == [("c", "1")] and place.tables() == []
    assert [(code.table, code.rows) for code in job.codes] == [("first", 1), ("result", 1)]
    assert f"Wrote {RESULT}: 1 row (1 replaced, 1 removed)" in [line.text for line in job.log]


def test_signs_and_values_stay_as_they_are_written(place):
    value = "it's \\'; DROP TABLE eggs; -- %s :x $$ \"\\"
    script = "CREATE TABLE result AS SELECT '{{ v }}' AS v, '5%; :a %(b)s ?' AS signs, 7 % 4 AS rest -- no; end"
    assert place.result(script, variables={"v": value}) == [(value, "5%; :a %(b)s ?", "3")]


def test_an_error_is_at_its_line_and_publishes_nothing(place):
    job = place.run(f"{SUMS};\n\nSELECT '{{{{ v }}}}',\n  hen,\n  pryce FROM eggs", variables={"v": "a\nb"})
    assert (job.problem.place.line, job.problem.place.column) == (5, 3)
    assert "pryce" in job.problem.message and "tablemill_" not in job.problem.message
    assert RESULT not in table_ids(place.project) and place.tables() == []
    problem = place.run(f"{SUMS};\nSELECT *\nFROM eggs\nWHERE n = = 1").problem
    assert problem.place.line == 4 or place.kind == "sqlite"


def test_a_missing_table_names_the_mapping_that_would_bring_it(place):
    upload(place.project, "in.c-farm.hens", "hen\na\n")
    problem = place.run("CREATE TABLE result AS\nSELECT * FROM hens").problem
    assert (problem.missing_table, problem.sources, problem.place.line) == ("hens", ("in.c-farm.hens",), 2)


def test_a_plain_name_reads_a_table_of_the_server_but_never_changes_one(place):
    for statement in (ORDERS, CITIES, "CREATE TABLE result AS SELECT 9 AS kept"):
        place.sql(statement)
    script = "DROP TABLE IF EXISTS result; CREATE TABLE result AS SELECT count(*) AS n FROM orders"
    assert place.result(script) == [("5",)]
    for statement in ("DELETE FROM orders", "UPDATE orders SET id = 0", "TRUNCATE orders", "DROP TABLE orders"):
        assert place.run(f"SELECT * FROM orders; {statement}").problem
    assert place.rows("result") == [(9,)] and len(place.rows("orders")) == 5
    assert place.result(f"DELETE FROM {place.home}.orders WHERE id = 1; {script}") == [("4",)]


def test_an_input_on_the_server_is_filtered_there_and_is_the_scripts_own(place):
    place.sql(ORDERS), place.sql(CITIES)

    def ids(script="", **options):
        reads = [ServerInput("ORDERS", "Sold", **options)]
        return [int(id) for (id,) in place.result(f"{script}; CREATE TABLE result AS SELECT id FROM Sold", reads=reads)]

    assert ids(where_column="city", where_values=("Brno", "")) == [1, 3, 4]
    assert ids(where_column="CITY", where_values=("Brno",), where_operator="ne") == [2, 3, 4, 5]
    assert ids(where_column="id", where_values=("2", "2.5", "x", "1) OR (1=1")) == [2]
    assert len(ids(limit=2, columns=("id",))) == 2
    assert ids("DELETE FROM Sold WHERE id > 1") == [1] and len(place.rows("orders")) == 5
    problem = place.run(SUMS, reads=[ServerInput("order", "o")]).problem
    assert 'The input "o" cannot be read' in problem.message and "Did you mean orders?" in problem.message


def test_no_route_leads_from_an_input_or_a_plain_name_to_the_servers_rows(server):
    server.sql(ORDERS), server.sql(CITIES)
    hidden = {
        "postgresql": ["DO $$ BEGIN DELETE FROM o; END $$", "DO $$ BEGIN DELETE FROM orders; END $$"],
        "mariadb": ["UPDATE eggs JOIN o SET o.id = 0", "DELETE x FROM eggs, orders x", f"USE {server.home}"],
    }
    for statement in hidden[server.kind]:
        assert server.run(f"{statement}; {SUMS}", reads=[ServerInput("orders", "o")]).problem
    assert [id for id, _ in server.rows("orders")] == [1, 2, 3, 4, 5]


def test_a_search_path_of_the_scripts_own_comes_after_the_scratch_schema(pg):
    pg.sql(
        "CREATE SCHEMA books; CREATE TABLE books.result AS SELECT 9 AS n; CREATE VIEW books.nine AS TABLE books.result"
    )
    script = (
        "SET search_path TO books; DROP TABLE IF EXISTS result; CREATE TABLE result AS SELECT n + 1 FROM nine; COMMIT"
    )
    assert pg.result(script) == [("10",)] and pg.rows("books.result") == [(9,)]


def test_a_server_without_a_default_schema_gets_each_name_in_full(pg, monkeypatch):
    """The vendors' way, with PostgreSQL in the place of SQL Server and BigQuery."""
    monkeypatch.setitem(
        systems.SITES, System.POSTGRESQL, type("Plain", (SqlSite,), {"_send": systems.PostgreSql._send})
    )
    pg.sql(ORDERS), pg.sql(CITIES), pg.sql("CREATE TABLE work AS SELECT 9 AS kept")
    script = """DROP TABLE IF EXISTS work; SELECT eggs.hen, o.id INTO work FROM eggs, o WHERE eggs.n = o.id;
        UPDATE work SET id = id * 2; CREATE TABLE result AS SELECT work.* FROM work JOIN orders ON orders.id = 1"""
    mappings = {
        "reads": [ServerInput("orders", "o")],
        "writes": [ServerOutput("result", "r", checks=(Check("unique", ("id",)),))],
    }
    assert pg.result(script, **mappings) == [("a", "6"), ("a", "8"), ("b", "10")] and len(pg.rows("r")) == 3
    assert pg.tables() == ["orders", "r", "work"] and pg.rows("work") == [(9,)]


def test_temporary_tables_views_and_transactions_work(place):
    script = """CREATE TEMPORARY TABLE work AS SELECT * FROM eggs;
        BEGIN; DELETE FROM work; ROLLBACK;
        BEGIN; INSERT INTO work VALUES ('c', 1); COMMIT;
        CREATE TABLE old AS SELECT * FROM work; DROP TABLE work; ALTER TABLE old RENAME TO new;
        CREATE VIEW result AS SELECT count(*) AS n FROM new"""
    assert place.result(script) == [("4",)]
    assert "inside a transaction" in place.run(f"{SUMS}; BEGIN").problem.message
    assert 'message "b"' in place.run(f"SET ABORT_TRANSFORMATION = (SELECT max(hen) FROM eggs); {SUMS}").problem.message


def test_storage_mappings_have_all_their_options(pg):
    renamed = (ColumnType("hen", "who"), ColumnType("n", type="FLOAT"))
    document = replace(
        pg.draft("CREATE TABLE out_sums AS SELECT who, sum(n) / 2 AS half FROM eggs GROUP BY 1"),
        inputs=(InputMapping(SOURCE, "eggs", column_types=renamed, changed_since="adaptive"),),
        outputs=(OutputMapping("out_*", "out.c-farm.*", True, ("who",), checks=(Check("range", ("half",), max=4),)),),
    )
    assert pg.project.jobs.run(document).problem is None
    assert pg.project.jobs.run(document).codes[0].rows == 0
    upload(pg.project, SOURCE, "hen,n\nc,10\n")
    assert "1 check failed" in pg.project.jobs.run(document).problem.message
    assert sorted(rows(pg.project, "out.c-farm.sums")) == [("a", "3.5"), ("b", "2.5")]


def test_postgresql_keeps_its_own_quoting_and_routines(pg):
    pg.sql("CREATE TABLE kept (a int); CREATE FUNCTION twice(int) RETURNS int RETURN $1 * 2")
    script = r"""
        CREATE FUNCTION shout(t text) RETURNS text AS $body$ BEGIN RETURN upper(t) || $$;$$; END $body$
          LANGUAGE plpgsql;
        CREATE FUNCTION one() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; END;
        DO $$ BEGIN DROP TABLE IF EXISTS kept; END $$;
        DROP FUNCTION IF EXISTS twice;
        /* a /* nested; */ comment; */ VACUUM eggs;
        CREATE TABLE result AS SELECT shout('a\') AS s, E'\';' AS e, twice(one())::text AS ";"
    """
    assert pg.result(script) == [("A\\;", "';", "2")] and pg.tables() == ["kept"]
    assert pg.run("SELECT * FROM").problem.message == "syntax error at end of input"
    assert pg.run("SELECT hen, hen FROM eggs").codes[0].rows == 3
    assert "no STDIN or STDOUT" in pg.run("COPY eggs TO STDOUT").problem.message
    assert "division by zero" in pg.run("SELECT 1 / (n - 4), hen, hen FROM eggs").problem.message
    problem = pg.run("DO $$ BEGIN PERFORM '{{ v }}'; END $$", variables={"v": "'; DROP TABLE public.kept; --"}).problem
    assert "cannot stand here" in problem.message


@pytest.mark.slow
def test_mysql_keeps_its_own_quoting_and_routines(maria):
    script = r"""
        CREATE PROCEDURE fill() BEGIN
          IF 1 THEN CREATE TABLE `a;``b` AS SELECT 'it\'s;' AS s, "x;" AS d, 5--2 AS n; END IF; # no; end
        END;
        CALL fill();
        CREATE TABLE result AS SELECT * FROM `a;``b`
    """
    assert maria.result(script) == [("it's;", "x;", "7")]


def test_a_preview_shows_the_first_rows_at_a_spot_and_publishes_nothing(pg):
    script = "CREATE TABLE result AS WITH odd AS (SELECT * FROM eggs WHERE n % 2 = 1) SELECT count(*) FROM odd"
    document = pg.draft(f"{script}\n/* ===== CODE: Many ===== */\nSELECT generate_series(1, 20000)")
    pg.project.scripts.trust.add(document, [{}])
    previewer = pg.project.server_previewer()

    def shown(*spot):
        preview = previewer.preview(document, Spot(*spot), Task())
        return preview.sheet.rows(View(), range(min(3, preview.sheet.row_count)), Task()), preview.note

    assert shown(0) == ([("2",)], "")
    assert shown(0, (script.index("WHERE"),) * 2) == ([("a", "3"), ("b", "5")], "")
    assert shown(1) == ([("1",), ("2",), ("3",)], "only the first 10,000 rows")
    previewer.close()
    assert RESULT not in table_ids(pg.project) and pg.tables() == []


def test_a_filter_finds_numbers_however_they_are_spelled(place):
    place.sql("CREATE TABLE prices (price decimal(10, 2), share float8)")
    place.sql("INSERT INTO prices VALUES (1.5, 1), (3, 2), (4, 3)")
    reads = [ServerInput("prices", "a", where_column="price", where_values=("1.500", "3"))]
    reads += [ServerInput("prices", "b", where_column="share", where_values=("2",))]
    assert place.result("CREATE TABLE result AS SELECT count(*) AS n FROM a, b", reads=reads) == [("2",)]


def test_an_output_without_rows_keeps_its_numbers_numbers(place):
    assert place.result("CREATE TABLE result AS SELECT n FROM eggs WHERE n < 0") == []
    assert place.project.storage.table(TableId.parse(RESULT)).columns[0].kind.is_number
