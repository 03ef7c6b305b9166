"""Outputs that stay on the server."""

from dataclasses import replace

import pytest

from tablemill.api.operations.transfers import WriteTable
from tablemill.model.checks import Check
from tablemill.model.mappings import DeleteFilter, DeleteRule, OtherTable, OutputMapping, ServerInput, ServerOutput
from tablemill.model.task import Task
from tablemill.model.transfers import Destination, WriteMode
from tests.remote.places import SOURCE, place_of
from tests.support import RESULT, rows, table_ids, upload

COPY = "CREATE TABLE result AS SELECT * FROM eggs"
SUMS = "CREATE TABLE result AS SELECT hen, max(n) AS n FROM eggs GROUP BY hen"
STOCK = "CREATE TABLE stock (hen varchar(5) PRIMARY KEY, n int CHECK (n > 0), note varchar(9) DEFAULT 'new')"
OLD = [("a", 1, "old"), ("z", 1, "old")]


def stock(place):
    place.sql(STOCK), place.sql("INSERT INTO stock VALUES ('a', 1, 'old'), ('z', 1, 'old')")


def test_a_table_is_made_and_then_replaced_but_no_other_is_touched_unasked(place):
    output = ServerOutput("result", 'to "100%": `x`', primary_key=("hen",))
    name = '`to "100%": ``x```' if place.kind == "mariadb" else '"to ""100%"": `x`"'
    assert place.write(SUMS, output) is None and place.rows(name) == [("a", 4), ("b", 5)]
    upload(place.project, SOURCE, "hen,n\nc,1\n")
    job = place.run(SUMS, writes=[output])
    assert job.problem is None, job.problem
    assert place.rows(name) == [("c", 1)] and [table.rows for table in job.written_on_server] == [1]
    with pytest.raises(Exception, match=r"(?i)unique|duplicate"):
        place.sql(f"INSERT INTO {name} VALUES ('c', 2)")
    assert "exists already" in place.write(SUMS, output, name="another")
    stock(place)
    assert "exists already" in place.write(SUMS, ServerOutput("result", "STOCK")) and place.rows("stock") == OLD


def test_its_own_table_follows_the_columns_of_the_script(place):
    output = ServerOutput("result", "sums")
    assert place.write(SUMS, output) is None
    problem = place.write("CREATE TABLE result AS SELECT 2.5 AS n, 'x' AS more", output)
    if place.kind == "mariadb":
        assert "Drop the table" in problem and place.rows("sums") == [("a", 4), ("b", 5)]
        return
    assert problem is None and place.rows("sums") == [(2.5, "x")]
    place.sql("ALTER TABLE sums ADD COLUMN remark text")
    assert "not as this transformation left it" in place.write(SUMS, output)


def test_replacing_and_adding_keep_the_table(place):
    stock(place)
    assert place.write(SUMS, ServerOutput("result", "stock", True, ("hen",))) is None
    assert place.rows("stock") == [("a", 4, "old"), ("b", 5, "new"), ("z", 1, "old")]
    present = DeleteRule(where_filters=(DeleteFilter("hen", values_from_workspace=OtherTable("result")),))
    assert place.write(SUMS, ServerOutput("result", "stock", True, delete_where=(present,))) is None
    assert place.rows("stock") == [("a", 4, "new"), ("b", 5, "new"), ("z", 1, "old")]
    view = "CREATE VIEW result AS SELECT hen, n + 1 AS n FROM before_"
    assert (
        place.write(view, ServerOutput("result", "stock", replace=True), reads=[ServerInput("stock", "before_")])
        is None
    )
    assert place.rows("stock") == [("a", 5, "new"), ("b", 6, "new"), ("z", 2, "new")]


def test_adding_without_a_key_takes_the_tables_own(place):
    stock(place)
    for _ in range(2):
        assert place.write(SUMS, ServerOutput("result", "stock", True)) is None
    assert place.rows("stock") == [("a", 4, "old"), ("b", 5, "new"), ("z", 1, "old")]
    place.sql("CREATE TABLE log (hen varchar(5), n int)")
    for table in ("log", "absent"):
        assert "would add the same rows again" in place.write(SUMS, ServerOutput("result", table, True))


def test_rows_that_do_not_fit_are_refused_by_name(place):
    stock(place)
    replacing, keyed = ServerOutput("result", "stock", replace=True), ServerOutput("result", "stock", True, ("hen",))
    assert "same key: hen = a" in place.write(COPY, keyed)
    assert "A row has no key" in place.write("CREATE TABLE result AS SELECT nullif(hen, hen) AS hen FROM eggs", keyed)
    assert "other" in place.write("CREATE TABLE result AS SELECT 'a' AS hen, 1 AS other", replacing)
    if place.kind != "sqlite":  # which stores any number as it is
        assert "cannot hold 2.5" in place.write("CREATE TABLE result AS SELECT 'a' AS hen, 2.5 AS n", replacing)
    assert place.rows("stock") == OLD
    assert place.write("CREATE TABLE result AS SELECT 'a' AS hen, 2 AS n FROM eggs", keyed) is None


def test_no_type_of_column_changes_a_value(place):
    place.sql("CREATE TABLE narrow (price decimal(10, 2), n smallint, day date, share float4)")
    output, noon = ServerOutput("result", "narrow", replace=True), "TIMESTAMP '2024-01-01 12:00:00'"
    changed = ["1.005 AS price", "1.5 AS n", f"{noon} AS day", "0.1234567891 AS share"]
    for value in ["'007' AS n"] if place.kind == "sqlite" else changed:
        assert "cannot hold" in place.write(f"CREATE TABLE result AS SELECT {value}", output), value
    script = "CREATE TABLE result AS SELECT 1.500 AS price, 2.0 AS n, 0.5 AS share"
    assert place.write(script, output) is None and place.rows("narrow") == [(1.5, 2, None, 0.5)]


def test_postgresql_takes_the_values_of_an_identity_column(pg):
    pg.sql("CREATE TABLE counts (n int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, hen text)")
    assert pg.write(SUMS, ServerOutput("result", "counts", replace=True)) is None
    pg.project.apply(WriteTable(SOURCE, "pg", Destination("counts", mode=WriteMode.UPSERT)))
    assert pg.rows("counts") == [(3, "a"), (4, "a"), (5, "b")]


def test_postgresql_numbers_its_next_row_after_those_that_were_written(pg):
    pg.sql("CREATE TABLE counts (n serial PRIMARY KEY, hen text); CREATE TABLE copy (n serial PRIMARY KEY, hen text)")
    assert pg.write(SUMS, ServerOutput("result", "counts", replace=True)) is None
    pg.project.apply(WriteTable(SOURCE, "pg", Destination("copy", mode=WriteMode.APPEND)))
    for table in ("counts", "copy"):
        pg.sql(f"INSERT INTO {table} (hen) VALUES ('next')")
        assert pg.rows(table)[-1] == (6, "next")
    assert pg.write(SUMS, ServerOutput("result", "counts", replace=True)) is None  # it never goes back
    pg.sql("INSERT INTO counts (hen) VALUES ('next')")
    assert pg.rows("counts")[-1] == (7, "next")


def test_spaces_past_the_length_of_a_text_are_not_cut_off(place):
    place.sql("CREATE TABLE short (code varchar(3))")
    output = ServerOutput("result", "short", replace=True)
    assert place.write("CREATE TABLE result AS SELECT 'ab ' AS code", output) is None
    problem = place.write("CREATE TABLE result AS SELECT 'abc ' AS code", output)
    if place.kind in ("sqlite", "duckdb"):  # which have no lengths
        assert place.rows("short") == [("abc ",)]
    else:
        assert 'cannot hold "abc "' in problem and place.rows("short") == [("ab ",)]


def test_a_repeated_key_is_named_beside_a_type_that_cannot_be_compared(pg):
    script = "CREATE TABLE result AS SELECT hen, to_json(n) AS n FROM eggs"
    assert "same key: hen = a" in pg.write(script, ServerOutput("result", "sums", primary_key=("hen",)))


def test_postgresql_rounds_neither_money_nor_an_array(pg):
    pg.sql("CREATE TABLE narrow (price money, shares numeric(4, 1)[])")
    script = "CREATE TABLE result AS SELECT {} AS price, ARRAY[{}] AS shares"
    output = ServerOutput("result", "narrow", replace=True)
    assert '"price" cannot hold' in pg.write(script.format(1.005, 1.2), output)
    assert '"shares" cannot hold' in pg.write(script.format(1.5, 1.25), output)
    assert pg.write(script.format(1.5, 1.2), output) is None


def test_postgresql_does_not_cut_a_long_name_off(pg):
    assert "63 bytes" in pg.write(SUMS, ServerOutput("result", "x" * 64)) and pg.tables() == []


def test_both_sides_are_published_together_or_not_at_all(place):
    stock(place)
    script = f"{SUMS}; CREATE TABLE bad AS SELECT hen, -n AS n FROM result"
    new = ServerOutput("result", "sums")
    job = place.run(script, writes=[new, ServerOutput("bad", "stock", replace=True)])
    assert f"{place.home}.stock on " in job.problem.message and not (job.written or job.written_on_server)
    document = place.draft(script, writes=[new, ServerOutput("result", "stock", replace=True)])
    checked = OutputMapping("result", RESULT, checks=(Check("row_count", min=9),))
    assert "check failed" in place.project.jobs.run(replace(document, outputs=(checked,))).problem.message
    assert RESULT not in table_ids(place.project) and place.tables() == ["stock"] and place.rows("stock") == OLD
    report = place.project.scripts.trust.add(document, [{}]) or place.project.changes.preview(document, Task())
    assert report.problem is None and len(report.tables) == 1 and place.tables() == ["stock"]
    report.close()
    assert place.project.jobs.run(document).problem is None
    assert len(rows(place.project)) == len(place.rows("stock")) == len(place.rows("sums")) == 2


def test_checks_run_on_the_server_on_the_table_as_it_would_be(place):
    stock(place)
    holding = (
        *(Check("unique", ("hen",)), Check("not_empty", ("hen", "n")), Check("row_count", min=3, max=3)),
        *(Check("range", ("n",), min=1, max=5), Check("accepted_values", ("note",), ("old", "new"))),
        Check("sql", sql="SELECT * FROM this WHERE hen LIKE '%:x'"),
    )
    failing = (
        *(Check("unique", ("note",)), Check("row_count", max=2), Check("range", ("n",), min=4.5)),
        *(Check("accepted_values", ("hen",), ("A", "b", "z")), Check("exists_in", ("hen",), table="eggs")),
        Check("exists_in", ("hen", "n"), table="eggs"),
        Check("sql", sql="SELECT hen FROM result WHERE n = 5;"),
    )
    output = ServerOutput("result", "stock", True, ("hen",), checks=holding + failing)
    failures = place.run(SUMS, writes=[output]).problem.failed_checks
    assert [each.count for each in failures] == [2, 3, 2, 1, 1, 1, 1] and failures[4].rows == (("z", "1", "old"),)
    assert place.rows("stock") == OLD and RESULT not in table_ids(place.project)
    assert place.write(SUMS, ServerOutput("result", "stock", True, ("hen",), checks=holding)) is None


def test_an_output_that_is_always_written_outlives_a_failure(pg):
    writes = [ServerOutput("result", "log", write_always=True), ServerOutput("result", "sums")]
    job = pg.run(f"{SUMS}; BEGIN; DELETE FROM result; SELECT 1 / 0", writes=writes)
    assert "division by zero" in job.problem.message and pg.tables() == ["log"] and len(pg.rows("log")) == 2
    assert [table.table_id for table in job.written_on_server] == ["public.log"] and not job.written


def test_postgresql_keeps_grants_and_loses_nothing_with_the_scratch_schema(pg):
    output = ServerOutput("result", "sums")
    assert pg.write(SUMS, output) is None
    pg.sql("GRANT SELECT ON sums TO PUBLIC")
    assert pg.write("CREATE TABLE result AS SELECT 1 AS other", output) is None
    assert pg.sql("SELECT has_table_privilege('public', 'sums', 'SELECT')") == [(True,)]
    script = "CREATE TYPE mood AS ENUM ('ok'); CREATE TABLE result AS SELECT ARRAY['ok'::mood] AS m"
    for each in (output, ServerOutput("result", "moods")):
        assert 'The type of "m"' in pg.write(script, each)
    assert pg.rows("sums") == [(1,)]


def test_rows_that_another_table_refers_to_are_not_lost(server):
    stock(server)
    server.sql("CREATE TABLE sold (hen varchar(5), FOREIGN KEY (hen) REFERENCES stock (hen) ON DELETE CASCADE)")
    server.sql("INSERT INTO sold VALUES ('z')")
    assert "sold" in server.write(SUMS, ServerOutput("result", "stock", replace=True))
    by_value = ServerOutput("result", "stock", True, delete_where_column="n", delete_where_values=("1",))
    assert "sold" in server.write(SUMS, by_value) and server.rows("stock") == OLD
    script = "CREATE TABLE result AS SELECT 'z' AS \"HEN\", 8 AS n"
    assert server.write(script, ServerOutput("result", "stock", replace=True)) is None
    assert server.rows("sold") == [("z",)] and server.rows("stock") == [("z", 8, "old")]


@pytest.mark.parametrize("kind", ["sqlite", pytest.param("mariadb", marks=pytest.mark.slow)])
def test_a_large_update_by_key_needs_no_index(request, project, kind):
    place = place_of(request, project, kind)
    few = "(WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 99) SELECT i FROM n)"
    place.sql(f"CREATE TABLE many AS SELECT a.i * 100 + b.i AS id, 0 AS n FROM {few} a, {few} b")
    script, output = (
        "CREATE TABLE result AS SELECT id + 5000 AS id, 1 AS n FROM many",
        ServerOutput("result", "many", True, ("id",)),
    )
    assert place.write(script, output) is None and place.sql("SELECT count(*), sum(n) FROM many") == [(15_000, 10_000)]


def test_a_refusal_at_the_servers_commit_leaves_storage_alone(pg):
    pg.sql("CREATE TABLE late (hen text UNIQUE DEFERRABLE INITIALLY DEFERRED, n int)")
    job = pg.run(COPY, writes=[ServerOutput("result", "late", replace=True)])
    assert "duplicate key" in job.problem.message and RESULT not in table_ids(pg.project) and pg.rows("late") == []


@pytest.mark.slow
def test_mysql_refuses_a_table_that_cannot_roll_back(maria):
    maria.sql("CREATE TABLE flat ENGINE = MyISAM SELECT 'z' AS hen, 1 AS n")
    assert "MyISAM" in maria.write(SUMS, ServerOutput("result", "flat", replace=True))
    assert maria.rows("flat") == [("z", 1)]
