from dataclasses import replace

import pytest

from tablemill.api.lineage import TABLE, TRANSFORMATION, Item, Lineage
from tablemill.api.operations.storage import CreateAlias
from tablemill.model.languages import Language
from tablemill.model.lineage import ROWS, ColumnRef
from tablemill.model.mappings import ColumnType, InputMapping
from tablemill.model.markers import parse_script
from tablemill.model.shared_code import holding, link_to
from tablemill.model.tables import RowFilter
from tablemill.model.transformation import Block, Transformation
from tablemill.sql.plan.columns import ColumnPlan
from tablemill.sql.plan.script import Plan
from tablemill.sql.plan.traces import OPAQUE, Trace, TracedColumn, TracedTable
from tests.support import create, draft

R = "CREATE TABLE r AS "
COPY = R + "SELECT id, a FROM t; "
# Scripts over t(id, a, b) and u(id, c), and the sources of each column of r. A ? is unknown.
DUCKDB = {
    R + "SELECT a + b AS s, s * 2 AS d, 1 AS k, count(*) AS n FROM t": "s=t.a+t.b d=t.a+t.b k= n=t.",
    R + "SELECT b AS a, a AS x FROM t": "a=t.b x=t.a",
    R + "SELECT * EXCLUDE (a) REPLACE (c AS b) RENAME (c AS z) FROM t JOIN u USING (id)": "id=t.id b=u.c z=u.c",
    R + "FROM t NATURAL FULL JOIN u": "id=t.id+u.id a=t.a b=t.b c=u.c",
    R + "SELECT id FROM t RIGHT JOIN u USING (id)": "id=u.id",
    R + "FROM u ANTI JOIN t ON a = c": "id=u.id c=u.c",
    R + "SELECT a, b FROM t UNION ALL SELECT c, id FROM u": "a=t.a+u.c b=t.b+u.id",
    R + "SELECT a, id FROM t UNION ALL BY NAME FROM u": "a=t.a id=t.id+u.id c=u.c",
    R + "SELECT a FROM t EXCEPT SELECT c FROM u": "a=t.a",
    R + "WITH u(x) AS (SELECT a FROM t) SELECT x FROM u": "x=t.a",
    R + "WITH RECURSIVE w AS (SELECT a x, b y FROM t UNION SELECT y, 1 FROM w) FROM w": "x=t.a+t.b y=t.b",
    R + "SELECT (SELECT max(c) FROM u WHERE u.id = t.id) m FROM t": "m=t.id+u.+u.c+u.id",
    R + "SELECT sum(a) OVER w s, b.upper() up FROM t WINDOW w AS (ORDER BY id)": "s=t.a+t.id up=t.b",
    R + "SELECT e, list_transform(a, b -> b + 1) l, t.b.f AS f FROM t, unnest(a) z(e)": "e=t.a l=t.a f=t.b",
    R + "SELECT count(b.abs()) n, date_trunc(id, a) d, date_trunc('day', a) e FROM t": "n=t.b d=t.a+t.id e=t.a",
    COPY + "WITH r AS (FROM u) UPDATE r SET a = id": "?",
    R + "SELECT t AS whole FROM t": "whole=t.a+t.b+t.id",
    R + "SELECT t.id, u.id, a AS id_1 FROM t, u": "id=t.id =u.id =t.a",
    "CREATE VIEW r AS SELECT id FROM t; CREATE OR REPLACE TABLE t AS FROM u": "id=u.id",
    "CREATE TABLE r (x INT, y INT, PRIMARY KEY (x)); INSERT INTO r (y, x) SELECT a, b FROM t": "x=t.b y=t.a",
    COPY + "INSERT INTO r BY NAME SELECT c AS a FROM u": "id=t.id a=t.a+u.c",
    COPY + "UPDATE r SET a = c FROM u WHERE u.id = 1": "id=t.id a=t.a+u.+u.c+u.id",
    COPY + "UPDATE r SET a = id, id = a": "id=t.a+t.id a=t.a+t.id",
    COPY + "MERGE INTO r USING u ON true WHEN NOT MATCHED THEN INSERT VALUES (id, c)": "id=t.id+u.id a=t.a+u.c",
    COPY + "MERGE INTO r USING u ON true WHEN MATCHED THEN UPDATE SET a = c": "id=t.id a=t.a+u.+u.c",
    COPY + "TRUNCATE r; INSERT INTO r FROM u": "id=u.id a=u.c",
    COPY + "ALTER TABLE r RENAME COLUMN a TO z; ALTER TABLE r DROP COLUMN id; ALTER TABLE r ADD n INT": "z=t.a n=",
    "ALTER TABLE u RENAME TO r; CREATE TABLE IF NOT EXISTS q AS FROM t": "id=u.id c=u.c",
    "CREATE MACRO f(x) AS (SELECT max(c) FROM u); " + R + "SELECT f(a) m, abs(b) b FROM t": "m=? b=t.b",
    R + "SELECT a, mystery, getvariable('v') v FROM t, elsewhere": "a=t.a mystery=? v=?",
    R + "SELECT COLUMNS('a|b') FROM t": "?",
    R + "PIVOT t ON a USING sum(b)": "?",
    R + "SELECT * LIKE 'a%' FROM t": "?",
    R + "SELECT * FROM t UNPIVOT (v FOR k IN (a, b))": "?",
    COPY + "INSERT INTO r FROM u ON CONFLICT DO UPDATE SET a = 1": "?",
    COPY + "MERGE INTO r USING u ON true WHEN MATCHED THEN UPDATE": "?",
    COPY + "BEGIN; TRUNCATE r; ROLLBACK": "?",
    COPY + "WITH d AS (UPDATE r SET a = id RETURNING *) SELECT 1": "?",
    R + "SELECT a FROM (": "?",
    R + "SELECT " + "(" * 2000 + "a" + ")" * 2000 + " FROM t": "?",
}
SNOWFLAKE = {
    R + 'SELECT "a" AS x, "b" AS "x" FROM "t"; UPDATE r SET x = "x"': "X=t.a+t.b x=t.b",
    R + 'SELECT f.value:k::INT v, DATEADD(day, 1, "b") d FROM "t", LATERAL FLATTEN(input => "a") f': "V=t.a D=t.b",
    R + 'SELECT * FROM (SELECT "a", "id" FROM "t") JOIN "u" USING ("id")': "id=t.id a=t.a c=u.c",
    R + 'SELECT $1 p, $v v FROM "t"': "P=? V=?",
    'CREATE TABLE r CLONE "u"; INSERT OVERWRITE INTO r SELECT "a", "b" FROM "t"': "id=t.a c=t.b",
    'CREATE TABLE r LIKE "u"; INSERT ALL INTO r INTO r SELECT "a", "b" FROM "t"': "?",
    'CREATE TABLE r CLONE "u"; ALTER TABLE "t" SWAP WITH r': "?",
    'CREATE TABLE r CLONE "u"; EXECUTE IMMEDIATE $sql': "?",
    'CREATE TABLE r CLONE "u"; DELETE FROM IDENTIFIER($name)': "?",
}
BIGQUERY = {
    R + "SELECT sum(a) OVER v s FROM t WINDOW v AS (w), w AS (v)": "s=t.a",
    R + "SELECT * EXCEPT (a, b), SAFE_CAST(A AS INT64) x FROM t": "id=t.id x=t.a",
    R + "FROM t |> SET a = b |> DROP b |> RENAME id AS k |> EXTEND t.a AS old": "k=t.id a=t.b old=t.a",
    R + "FROM t |> WHERE a > 0 |> JOIN u ON t.id = u.id |> AGGREGATE SUM(c) AS s GROUP BY t.b": "b=t.b s=u.c",
    R + "SELECT WITH(a AS b, a + id) AS x FROM t": "x=t.b+t.id",
    R + "SELECT e, i.f, b FROM t, UNNEST(a) e, t.b i": "e=t.a f=t.b b=t.b",
    "DECLARE v INT64 DEFAULT (SELECT 1 FROM u); " + R + "SELECT a AS v, v AS w FROM t": "v=t.a w=?",
    COPY + "IF true THEN UPDATE r SET a = id WHERE true; END IF": "?",
}
CASES = [
    pytest.param(language, script, expected, id=f"{language}-{number}")
    for language, cases in {Language.DUCKDB: DUCKDB, Language.SNOWFLAKE: SNOWFLAKE, Language.BIGQUERY: BIGQUERY}.items()
    for number, (script, expected) in enumerate(cases.items())
]


def traced(script, language=Language.DUCKDB):
    inputs = {}
    for table, names in {"t": ["id", "a", "b"], "u": ["id", "c"]}.items():
        rows, *traces = (Trace(frozenset([ColumnRef(table, name)])) for name in [ROWS, *names])
        inputs[table] = TracedTable(tuple(map(TracedColumn, names, traces)), rows)
    plan = Plan.of(Transformation("t", "t", language=language, blocks=parse_script(script)))
    return ColumnPlan(plan, inputs, lambda _: OPAQUE).table("r")


def words(trace):
    return "+".join([f"{each.table_id}.{each.name}" for each in sorted(trace.sources)] + ["?"] * trace.is_unknown)


def steps(listed):
    return [(step.depth, str(step.column), step.is_unknown) for step in listed]


@pytest.mark.parametrize(("language", "script", "expected"), CASES)
def test_columns_are_traced_or_unknown(language, script, expected):
    made = traced(script, language)
    assert ("?" if made.rest else " ".join(f"{name}={words(trace)}" for name, trace in made.columns)) == expected


def test_rows_depend_on_filters_joins_groups_and_deletions():
    assert words(traced(R + "SELECT a AS x, sum(b) s FROM t WHERE id > 0 GROUP BY 1").rows) == "t.+t.a+t.id"
    assert words(traced(COPY + "DELETE FROM r WHERE a IN (SELECT c FROM u)").rows) == "t.+t.a+u.+u.c"


def test_a_column_is_followed_across_transformations_that_never_ran(farm):
    farm.apply(CreateAlias("in.c-farm.good", "in.c-farm.eggs", RowFilter("hen", ("a",))))
    snippet = farm.shared_code.create(
        holding(farm.shared_code.draft("double"), "CREATE TABLE out_mid AS SELECT {{ c }} * 2 AS twice FROM src")
    ).document
    renaming = InputMapping("in.c-farm.good", "src", column_types=(ColumnType("n", "eggs"),))
    first = draft(farm, "", outputs={"out_*": "out.c-farm.*"}, name="first", variables={"c": "eggs"})
    farm.transformations.create(replace(first, inputs=(renaming,), blocks=(Block("b", (link_to(snippet),)),)))
    create(
        farm, R + "SELECT * FROM out_c_farm.mid", outputs={"r": "out.c-x.q"}, name="second", language=Language.BIGQUERY
    )
    create(farm, R + "PIVOT q ON twice", {"*": "out.c-x.*"}, {"r": "out.c-y.wide"}, name="third")
    lineage = Lineage(farm)
    assert steps(lineage.column("out.c-x.q", "TWICE").sources) == [
        (0, "out.c-farm.mid: twice", False),
        (1, "in.c-farm.good: n", False),
        (2, "in.c-farm.eggs: n", False),
    ]
    assert steps(lineage.column("in.c-farm.eggs", "n").dependents)[2:] == [
        (2, "out.c-x.q: twice", False),
        (3, "out.c-y.wide: (rows)", True),
    ]
    assert (0, "in.c-farm.good: (rows)", False) in steps(lineage.column("in.c-farm.eggs", "hen").dependents)
    assert steps(lineage.column("out.c-y.wide", ROWS).sources) == [(0, "None", True)]
    assert Item(TRANSFORMATION, "third") in lineage.related(Item(TABLE, "in.c-farm.eggs"))
    assert lineage.state(Item(TABLE, "out.c-farm.mid")) == "not written yet"
    farm.run("first")
    assert Lineage(farm).state(Item(TABLE, "out.c-farm.mid")) == "up to date"


def test_python_is_unknown(farm):
    create(farm, "result = eggs", {"eggs": "in.c-farm.eggs"}, {"result": "in.c-farm.eggs"}, language=Language.PYTHON)
    assert steps(Lineage(farm).column("in.c-farm.eggs", "n").sources) == [(0, "None", True)]


def test_a_transformation_that_reads_its_own_output_ends(farm):
    create(farm, R + "SELECT hen, n + 1 AS n FROM eggs", {"eggs": "in.c-farm.eggs"}, {"r": "in.c-farm.eggs"})
    [step] = Lineage(farm).column("in.c-farm.eggs", "n").sources
    assert (step.column.name, step.is_repeat) == ("n", True)
