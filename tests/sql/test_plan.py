import re

import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablemill.dialects import dialect_of
from tablemill.dialects.syntax import commands
from tablemill.model.languages import Language
from tablemill.model.markers import parse_script
from tablemill.model.transformation import Transformation
from tablemill.sql.plan.script import Plan
from tablemill.sql.plan.statements import Volatility, created_tables, plan_code

DUCKDB, SNOWFLAKE, BIGQUERY = Language.DUCKDB, Language.SNOWFLAKE, Language.BIGQUERY
# A statement, what it reads, and what it writes. A * stands for any table.
ACCESS = {
    DUCKDB: [
        ("CREATE TABLE t AS SELECT x AS a, b, c.d FROM c GROUP BY a, b ORDER BY a, b", "c", "t"),
        ("FROM a, (b JOIN c USING (d, e)), (SELECT f, g FROM h) WHERE i IN (j, k)", "a b c h", ""),
        ('SELECT (SELECT max(a) FROM b), c FROM "in.c-d".e, main.f', "b f in.c-d.e", ""),
        ("SELECT max(update), count(*) AS delete FROM t WHERE s = 'DELETE FROM u' -- FROM v", "t", ""),
        ("SELECT extract(day FROM a), b IS DISTINCT FROM c FROM t", "t", ""),
        ("WITH a AS (FROM b), c AS (FROM a) FROM c, (WITH d AS (FROM e) FROM d), d", "b d e", ""),
        ("WITH a AS (FROM a) FROM a", "a", ""),
        ('CREATE OR REPLACE TEMP TABLE "a b" (x) AS FROM c WITH NO DATA', "c", "a b"),
        ("CREATE TABLE t (a INT DEFAULT 1 NOT NULL, b AS (a + 1), PRIMARY KEY (a))", "", "t"),
        ("INSERT OR REPLACE INTO t VALUES ((FROM a))", "a", "t"),
        ("INSERT INTO t FROM a ON CONFLICT DO UPDATE SET n = (FROM b) RETURNING (FROM c)", "a b c", "t"),
        ("WITH d AS (DELETE FROM a USING c RETURNING *) UPDATE b SET n = 1 FROM d", "a b c", "a b"),
        ("MERGE INTO a x USING b ON f(c) WHEN MATCHED THEN UPDATE SET e = CASE WHEN (FROM d) THEN 1 END", "a b d", "a"),
        (
            "WITH s AS (FROM b) MERGE INTO a USING s USING (k) WHEN NOT MATCHED AND (FROM c) THEN INSERT BY NAME",
            "a b c",
            "a",
        ),
        ("CREATE TABLE p AS PIVOT_WIDER (FROM a JOIN b ON true) ON g USING count(*) GROUP BY k", "a b", "p"),
        ("FROM (PIVOT a ON g IN (FROM b), h GROUP BY k), c PIVOT (sum(n) FOR g IN (1))", "a b c", ""),
        ("UNPIVOT a ON b, c", "a", ""),
        ("SUMMARIZE a", "a", ""),
        ("TRUNCATE t", "", "t"),
        ("DROP VIEW IF EXISTS v", "", "v"),
        ("ALTER TABLE a RENAME TO b", "", "a b"),
        ("ALTER TABLE a RENAME c TO d", "", "a"),
        ("ALTER TABLE a ALTER c SET DEFAULT 1", "", "a"),
        ("SET VARIABLE v = (SELECT max(n) FROM a)", "a", ""),
        ("CREATE MACRO f(x, y := 2) AS (FROM a), (x) AS (FROM b)", "a b", ""),
        ("CREATE MACRO f() AS TABLE SELECT 1, (2) AS two FROM a", "a", ""),
        ("CREATE UNIQUE INDEX i ON t (a)", "*", "t"),
        ("FROM query_table('a')", "*", ""),
        ("FROM histogram(a, n)", "*", ""),
        ("SHOW TABLES", "*", ""),
        ("CREATE TRIGGER x AFTER INSERT ON a FOR EACH STATEMENT DELETE FROM b", "*", "*"),
        ("CREATE TABLE t AS SELEC 1", "", "t"),
    ],
    SNOWFLAKE: [
        ('CREATE TABLE t CLONE "in.c-a"."b"', "in.c-a.b", "t"),
        ("INSERT ALL INTO a INTO b SELECT * FROM c, LATERAL FLATTEN(input => d)", "c", "a b"),
        ("ALTER TABLE a SWAP WITH b", "", "a b"),
        ("CREATE FUNCTION f() RETURNS INT AS 'SELECT MAX(n) FROM a'", "a", ""),
        ("SELECT * FROM IDENTIFIER($name)", "*", ""),
        ("DELETE FROM IDENTIFIER($name)", "*", "*"),
        ("EXECUTE IMMEDIATE 'CREATE TABLE a AS SELECT * FROM b'", "* b", "a"),
        ("EXECUTE IMMEDIATE $sql", "*", "*"),
    ],
    BIGQUERY: [
        ("WITH A AS (SELECT 1) SELECT * FROM a, `project.in_c_b.c`", "in_c_b.c", ""),
        ("INSERT a FROM b |> WITH c AS (FROM d) |> JOIN c USING (n) |> UNION ALL (FROM e)", "b d e", "a"),
        ("MERGE a USING b ON TRUE WHEN NOT MATCHED THEN INSERT ROW", "a b", "a"),
        ("SELECT 1 FROM a; IF TRUE THEN DELETE b WHERE TRUE; END IF", "* a b", "b"),
    ],
}


def plan_of(script, language=DUCKDB):
    return Plan.of(Transformation("t", "t", language=language, blocks=parse_script(script)))


def listed(names):
    return " ".join(sorted(names))


@pytest.mark.parametrize(
    ("language", "sql", "reads", "writes"), [(language, *case) for language, cases in ACCESS.items() for case in cases]
)
def test_what_a_statement_reads_and_writes(language, sql, reads, writes):
    [statement] = plan_code(sql, language)
    assert (listed(statement.reads), listed(statement.written)) == (reads, writes)


@pytest.mark.parametrize(
    ("language", "sql", "expected"),
    [
        (DUCKDB, "SELECT sample, random, 'now()' AS uuid FROM t GROUP BY sample -- random()", Volatility.NEVER),
        (DUCKDB, "SELECT age(a, b), date_trunc('day', a) FROM t", Volatility.NEVER),
        (DUCKDB, "SELECT age(a) FROM t", Volatility.TOMORROW),
        (DUCKDB, "FROM t WHERE day = current_date", Volatility.TOMORROW),
        (DUCKDB, "FROM t USING SAMPLE 3", Volatility.AT_ONCE),
        (DUCKDB, "FROM t TABLESAMPLE 10%", Volatility.AT_ONCE),
        (DUCKDB, "SELECT 1 FROM t ORDER BY system.main.random()", Volatility.AT_ONCE),
        (DUCKDB, "CREATE TABLE t (a TIMESTAMP DEFAULT now())", Volatility.AT_ONCE),
        (DUCKDB, "CREATE MACRO f() AS uuid()", Volatility.AT_ONCE),
        (SNOWFLAKE, 'SELECT "sample", sysdate FROM t', Volatility.NEVER),
        (SNOWFLAKE, "SELECT * FROM t SAMPLE (10)", Volatility.AT_ONCE),
        (SNOWFLAKE, "EXECUTE IMMEDIATE 'SELECT 1'", Volatility.NEVER),
        (SNOWFLAKE, "EXECUTE IMMEDIATE 'SELECT RANDOM()'", Volatility.AT_ONCE),
        (BIGQUERY, "FROM a |> WHERE WITH(r AS RAND(), r < 1)", Volatility.AT_ONCE),
        (BIGQUERY, "FROM a |> TABLESAMPLE SYSTEM (5 PERCENT)", Volatility.AT_ONCE),
        (BIGQUERY, "SELECT CURRENT_DATE", Volatility.TOMORROW),
        (BIGQUERY, "EXECUTE IMMEDIATE 'SELECT RA' || 'ND()'", Volatility.AT_ONCE),
    ],
)
def test_chance_and_the_clock(language, sql, expected):
    assert plan_of(sql, language).volatility is expected


def test_every_volatile_function_of_duckdb_counts():
    """`error` and `sleep_ms` are volatile only so that they are not folded away."""
    query = "SELECT DISTINCT function_name FROM duckdb_functions() WHERE stability = 'VOLATILE'"
    names = {name for (name,) in duckdb.sql(query).fetchall()} - {"error", "sleep_ms", "nextval", "currval", "setval"}
    dialect = dialect_of(DUCKDB)
    marked = dialect.chance_functions | dialect.clock_functions | dialect.date_functions
    macros = "SELECT function_name, macro_definition FROM duckdb_functions() WHERE function_type = 'macro'"
    names |= {name for name, body in duckdb.sql(macros).fetchall() if marked & {*re.findall(r"\w+", body.upper())}}
    assert {name for name in names if plan_of(f'SELECT "{name}"()').volatility is Volatility.NEVER} == set()


def test_every_view_of_duckdbs_catalog_may_read_any_table():
    views = duckdb.sql("SELECT schema_name, view_name FROM duckdb_views() WHERE internal").fetchall()
    assert views
    assert [name for schema, name in views if not plan_of(f'FROM {schema}."{name}"').is_opaque] == []


@pytest.mark.parametrize(
    ("sql", "refers"),
    [
        ("-- no _timestamp\nSELECT DISTINCT *, '_timestamp', now() AS _timestamp FROM s", False),
        ("FROM s WHERE s._Timestamp > '2020-01-01'", True),
        ("SELECT * EXCLUDE (_timestamp) FROM s", True),
        ("FROM s JOIN t USING (_timestamp)", True),
        ("SELECT COLUMNS('_timestamp') FROM s", True),
    ],
)
def test_a_column_counts_only_where_sql_refers_to_it(sql, refers):
    assert plan_of(sql).refers_to("_timestamp") is refers


@pytest.mark.parametrize(
    ("script", "reads"),
    [
        ("CREATE VIEW v AS FROM a; CREATE VIEW w AS FROM v; FROM w", "a v w"),
        ("CREATE VIEW v AS FROM a; ALTER VIEW v RENAME TO w; FROM w", "a w"),
        ("CREATE VIEW v AS FROM a; CREATE VIEW IF NOT EXISTS v AS FROM b; FROM v", "a b v"),
        ("CREATE MACRO top() AS (FROM a); SELECT top()", "a"),
        ("CREATE TABLE t AS FROM a; FROM t", "t"),
        ("CREATE SEQUENCE s; SELECT nextval('s')", "*"),
        ("CREATE TABLE t (k INT REFERENCES a (k)); DELETE FROM a", "* a"),
    ],
)
def test_a_statement_also_reads_through_views_and_functions(script, reads):
    assert listed(plan_of(script).statements[-1][1].reads) == reads


def test_a_full_name_in_a_string_counts_only_where_names_are_computed():
    text = """SET t = '"in.c-a"."b"';"""
    assert plan_of(f"{text} SELECT $t", SNOWFLAKE).full_names() == set()
    assert "in.c-a.b" in plan_of(f"{text} SELECT * FROM IDENTIFIER($t)", SNOWFLAKE).full_names()


@pytest.mark.parametrize("language", ACCESS)
def test_a_mistake_hides_no_later_statement(language):
    planned = plan_code("SELECT 1; SELEC 'é';\nCREATE TABLE t AS SELECT 2", language)
    assert [(each.start, each.kind is commands.Invalid) for each in planned] == [(0, False), (10, True), (21, False)]
    assert planned[-1].writes[0].offset == 34


def test_created_tables_follow_drops_and_renames():
    scripts = ["CREATE TABLE a (n INT); CREATE VIEW b AS FROM a; CREATE TABLE c (n INT)", "DROP TABLE A"]
    assert created_tables([*scripts, "ALTER TABLE c RENAME n TO m; ALTER TABLE c RENAME TO d"]) == ["b", "d"]


def test_created_tables_are_named_as_the_warehouse_stores_them():
    script = 'CREATE TRANSIENT TABLE eggs (n INT); BEGIN CREATE TABLE "eggs" (n INT); END; DROP TABLE "Eggs"'
    assert created_tables([script], SNOWFLAKE) == ["EGGS", "eggs"]
    assert created_tables(["IF TRUE THEN CREATE TEMP TABLE `Eggs` (n INT64); END IF"], BIGQUERY) == ["Eggs"]


@pytest.mark.parametrize("language", ACCESS)
@given(data=st.data())
def test_half_typed_sql_has_a_plan(language, data):
    words = data.draw(st.sampled_from(ACCESS[language]))[0].split()
    start = data.draw(st.integers(0, len(words)))
    sql = " ".join(words[:start] + words[start + data.draw(st.integers(1, 9)) :])
    assert all(sql[each.start :].startswith(each.text) for each in plan_code(sql, language))
