"""DuckDB SQL in Spark SQL. The slow tests run both, and the others need no cluster."""

import math
from contextlib import closing
from decimal import Decimal
from functools import partial
from pathlib import Path

import duckdb
import pytest

from tablemill.catalog.arguments import Setting
from tablemill.catalog.rendering import statement_for, with_rows
from tablemill.engine.steps import examples
from tablemill.model.errors import SqlError, TablemillError
from tablemill.model.languages import Language
from tablemill.model.steps import Step
from tablemill.model.task import Task
from tablemill.sql.editor.scope import Relation
from tablemill.sql.to_spark.translator import Translator
from tablemill.storage.catalog import columns_of

LINES = Path(__file__).with_name("queries.sql").read_text(encoding="utf-8").splitlines()
QUERIES = [
    line if line.startswith(("SELECT", "FROM", "WITH")) else f"SELECT {line} FROM t"
    for line in LINES
    if not line.startswith("--")
]


@pytest.fixture
def local():
    with duckdb.connect() as connection:
        yield connection.execute(Path(__file__).with_name("tables.sql").read_text(encoding="utf-8"))


def translated(local, script, tables="tu", **variables):
    with closing(Translator({name: columns_of(local, name) for name in tables}, variables)) as translator:
        return translator.translate(script)


@pytest.mark.parametrize(
    ("value", "on_spark"),
    [
        ("p::INT, f::INT", "CAST(round(p) AS INTEGER), CAST(bround(f) AS INTEGER)"),
        ("i / 2, p / 2, i // 2", "i / 2, CAST(p AS DOUBLE) / 2, i DIV 2"),
        ("d - d, d + 1", "datediff(d, d), date_add(d, 1)"),
        ("date_diff('month', d, ts)", "timestampdiff(MONTH, date_trunc('month', d), date_trunc('month', ts))"),
        ("regexp_replace(s, '(a)$', '\\1')", r"regexp_replace(s, '\\A((?s:.*?))((a)\\z)', '$1$3')"),
        ("'it''s \\' AS \"a b\"", r"'it\'s \\' AS `a b`"),
        ("{{ n }} / 2, '{{ n }}'", "CAST({{ n }} AS DOUBLE) / 2, '{{ n }}'"),
        ("i IS NOT NULL", "i IS NOT NULL"),
        ("i AS a, a + 1", "i AS a, i + 1"),
    ],
)
def test_a_rule_mends_what_spark_would_do_otherwise(local, value, on_spark):
    assert " ".join(translated(local, f"SELECT {value} FROM t", n="2").split()) == f"SELECT {on_spark} FROM t"


@pytest.mark.parametrize(
    ("script", "said", "at"),
    [
        ("SELECT id, levenshtein(s, k) FROM t", "levenshtein() has no exact equal", "levenshtein"),
        ("SELECT string_agg(s) FROM t", "add an ORDER BY", "string_agg"),
        ("SELECT row_number() OVER () FROM t", "add an ORDER BY", "row_number"),
        ("CREATE TABLE r AS FROM t LIMIT 2", "LIMIT without an order", "2"),
        ("SELECT ts - ts FROM t", "Use date_diff()", "ts - ts"),
        ("SELECT strptime(s, '%y') FROM t", "The date format %y", "strptime"),
        ("SELECT 1; UPDATE t SET i = 1 FROM u", "Make a new table", "UPDATE"),
        ('SELECT 1 AS "\ue000; DROP SCHEMA x"', "U+E000", "\ue000"),
        ("FROM t ASOF JOIN u USING (k)", "ASOF JOIN", "u USING"),
        ("FROM read_csv('x.csv')", "read_csv() in FROM", "read_csv"),
        ('FROM "in.c-a".b', "Map the table as an input", '"in'),
        ("SELECT java_method('a', 'b')", "java_method()", "java_method"),
        ("FROM t WHERE {{ test }}", 'The variable "test" holds SQL', "{{"),
    ],
)
def test_what_has_no_rule_is_refused_by_name(local, script, said, at):
    with pytest.raises(SqlError) as refusal:
        translated(local, script, test="i > 1")
    assert said in str(refusal.value) and script[refusal.value.offset :].startswith(at)


def test_comments_stay_and_columns_keep_the_names_that_they_have_here(local):
    script = "-- Totals\nCREATE MACRO twice(x) AS x * 2;\nCREATE TABLE r AS SELECT K, twice(i + 1) FROM t;  -- done"
    assert translated(local, script).splitlines() == [
        "-- Totals",
        "-- The macro twice is written out where it is used.",
        "CREATE TABLE r AS",
        "SELECT K AS k, (i + 1) * 2 AS `twice((i + 1))`",
        "FROM t;  -- done",
    ]


@pytest.mark.slow
def test_a_query_gives_the_same_columns_and_rows_on_spark(spark, local):
    with spark.connect(Task()) as session:
        copy_tables(local, session, "tu")
        faults = [fault for query in QUERIES for fault in differences(local, session, query, "tu")]
    assert not faults, "\n".join(faults)


@pytest.mark.slow
def test_the_example_of_each_step_gives_the_same_on_spark(project, spark, local):
    library, faults = project.catalog.library(), []
    with spark.connect(Task()) as session:
        for step in (step for step in library.steps.values() if step.id not in ("fuzzy_join", "scd")):
            names = tuple(f"t{at}" for at in range(len(step.examples_before)))
            for name, example in zip(names, step.examples_before, strict=True):
                local.execute(f"CREATE OR REPLACE TABLE {name} AS {examples._query(example)}")
            copy_tables(local, session, names)
            form = Step(step.id, names, "r", next(examples._candidates(step, {})))
            setting = Setting(Language.DUCKDB, tuple(Relation(name, columns_of(local, name)) for name in names))
            sql = with_rows(partial(statement_for, library, form), setting, partial(texts_of, local))
            query = sql.partition("AS")[2].rstrip("; \n")
            faults += [f"{step.id}: {fault}" for fault in differences(local, session, query, names)]
    assert not faults, "\n".join(faults)


def texts_of(local, query):
    return tuple(local.execute(f"SELECT COLUMNS(*)::VARCHAR FROM ({query})").fetchall())


def copy_tables(local, session, names):
    """As views of rows that the driver holds, which most queries read without starting a job."""
    from pyspark.sql.pandas.types import from_arrow_schema

    for name in names:
        rows = local.table(name).to_arrow_table()
        schema = from_arrow_schema(rows.schema, prefer_timestamp_ntz=True)
        session.spark.createDataFrame(rows, schema).createOrReplaceTempView(name)


def differences(local, session, query, tables):
    try:
        sql = translated(local, f"CREATE TABLE r AS {query}", tables).partition("AS")[2]
        with session.working():
            theirs, ours = session.spark.sql(sql).toArrow(), local.sql(query).to_arrow_table()
    except TablemillError as error:
        return [f"{query[:60]}: {error}"]
    if theirs.column_names != ours.column_names:
        return [f"{ours.column_names} here, but {theirs.column_names}"]
    sides = [sorted(side.to_pylist(), key=lambda row: list(map(sort_key, row.values()))) for side in (ours, theirs)]
    columns = ((name, *([row[name] for row in side] for side in sides)) for name in ours.column_names)
    return [f"{name}: {wanted} here, but {found}" for name, wanted, found in columns if not is_same(wanted, found)]


def sort_key(value):
    return f"{float(value) + 0:.9e}" if isinstance(value, int | float | Decimal) else str(value)


def is_same(one, other):
    if isinstance(one, list | tuple) and isinstance(other, list | tuple):
        return len(one) == len(other) and all(map(is_same, one, other))
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-13)
    return one == other and (type(one) is type(other) or {type(one), type(other)} == {int, Decimal})
