"""A time with nanoseconds gives the right answer or is refused. It is never cut unasked."""

from contextlib import closing

import duckdb
import pytest

from tablemill.api.operations.files import UploadFiles
from tablemill.engine.staging.database import Staging
from tablemill.engine.staging.runners import runner_for
from tablemill.model.errors import SqlError
from tablemill.model.imports import Upload
from tablemill.model.languages import Language
from tablemill.model.task import Task
from tests.support import result_of

EVEN, ODD, EARLY = "2031-04-05 06:07:08.123456", "2031-04-05 06:07:08.123456789", "1969-12-31 23:59:59.999999999"
COUNT = 1933135628123456789  # ODD since 1970


def column_of(database, query, times=(ODD, EVEN, EARLY)):
    """The first column that the last query gives as an output, where the input is a table T of TS and its number N."""
    *before, query = query.split(";")
    with closing(Staging(database, Task(), timeout=30)) as staging:
        runner = runner_for(Language.SNOWFLAKE, staging)
        runner.stage("T", f"SELECT CAST(x AS TIMESTAMP_NS) AS TS, N FROM unnest({list(times)}) WITH ORDINALITY t(x, N)")
        runner.run(";".join([*before, f"CREATE TABLE r AS {query}"]))
        return [
            text for (text,) in staging.cursor.sql(f"SELECT CAST(#1 AS VARCHAR) FROM {runner.output('R')}").fetchall()
        ]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT ts x FROM t ORDER BY ts", [EARLY, EVEN, ODD]),
        ("SELECT * FROM (SELECT ts FROM t WHERE n = 1 UNION SELECT ts FROM t WHERE n = 2) ORDER BY 1", [EVEN, ODD]),
        ("WITH a AS (SELECT * FROM t) SELECT ts::DATE x FROM a WHERE n > 1 ORDER BY n", ["2031-04-05", "1969-12-31"]),
        ("CREATE TABLE a AS SELECT * FROM t; SELECT ts::TIMESTAMP(6) x FROM a WHERE n = 1", [EVEN]),
        ("CREATE TABLE a (x TIMESTAMP(6)); INSERT INTO a SELECT ts FROM t WHERE n = 1; SELECT x FROM a", [EVEN]),
        ("SELECT TO_CHAR(MIN(ts), 'SS.FF3') || YEAR(MAX(ts)) x FROM t", ["59.9992031"]),
        (
            "SELECT DATE_TRUNC(year, ts)::DATE || COUNT(*) x FROM t GROUP BY DATE_TRUNC(year, ts) ORDER BY 1",
            ["1969-01-011", "2031-01-012"],
        ),
        ("SELECT HOUR(ts) x FROM t GROUP BY ts ORDER BY ts", ["23", "6", "6"]),
        (f"SELECT n x FROM t WHERE ts > '{EVEN}' AND ts BETWEEN DATE '1000-01-01' AND '9999-12-31'", ["1"]),
        ("SELECT COUNT(*) x FROM t a JOIN t b USING (ts)", ["3"]),
        ("SELECT n x FROM t QUALIFY ROW_NUMBER() OVER (ORDER BY ts DESC) = 1", ["1"]),
        ("UPDATE t SET n = 9 WHERE ts::DATE < '1970-01-01'; SELECT ts x FROM t WHERE n = 9", [EARLY]),
        ("SELECT DATEADD(day, 0, ts) x FROM t WHERE n = 2", [EVEN]),
        (f"SELECT TO_TIMESTAMP({COUNT - 789}, 9) x UNION SELECT '{COUNT - 789}'::TIMESTAMP", [EVEN]),
        (f"SELECT TO_TIMESTAMP({COUNT}, 9)::TIMESTAMP(6) x UNION SELECT '{COUNT}'::TIMESTAMP(6)", [EVEN]),
        (f"SELECT SECOND(TRY_TO_TIMESTAMP({COUNT})) + SECOND(PARSE_JSON('{COUNT}')::TIMESTAMP) x", ["16"]),
        ("SELECT TO_TIMESTAMP(-1, 9)::DATE x UNION SELECT TO_TIMESTAMP(-0.000000001)::DATE", ["1969-12-31"]),
        ("SELECT SECOND(PARSE_JSON('7.1234567')::TIMESTAMP) x", ["7"]),
    ],
)
def test_what_can_be_right_is(database, query, expected):
    assert column_of(database, query) == expected


@pytest.mark.parametrize(
    "query",
    [
        "SELECT DATE_PART(nanosecond, ts) x FROM t",
        "SELECT MAX(ts) x FROM t",
        "SELECT (SELECT ts FROM t WHERE n = 1) x",
        "SELECT '2031-01-01'::TIMESTAMP x UNION ALL SELECT ts FROM t",
        "CREATE TABLE a (x TIMESTAMP); INSERT INTO a SELECT ts FROM t; SELECT x FROM a",
        "ALTER TABLE t ALTER COLUMN ts SET NOT NULL; SELECT n FROM t",
        f"SELECT TO_TIMESTAMP({COUNT}, 9) x",
        f"SELECT TRY_TO_TIMESTAMP('{COUNT}') x",
        f"SELECT PARSE_JSON('{COUNT}')::TIMESTAMP x",
        "SELECT TO_TIMESTAMP(1.1234567) x",
    ],
)
def test_what_would_lose_digits_is_refused(database, query):
    with pytest.raises(SqlError, match=r"is finer\. A cast to TIMESTAMP\(6\)"):
        column_of(database, query)


def test_a_column_without_finer_digits_is_an_ordinary_timestamp(database):
    script = "INSERT INTO t VALUES ('9999-12-31', 2); SELECT ts FROM t ORDER BY n"
    assert column_of(database, script, [EVEN]) == [EVEN, "9999-12-31 00:00:00"]


@pytest.mark.parametrize(
    ("language", "kept"), [(Language.SNOWFLAKE, EARLY), (Language.BIGQUERY, "1969-12-31 23:59:59.999999")]
)
def test_a_job_on_a_parquet_file_keeps_what_its_warehouse_would(project, tmp_path, language, kept):
    duckdb.sql(f"SELECT TIMESTAMP_NS '{EARLY}' AS TS").write_parquet(str(file := tmp_path / "times.parquet"))
    project.apply(UploadFiles((Upload("in.c-farm.times", file),)))
    script = "CREATE TABLE A AS SELECT * FROM T; CREATE TABLE result AS SELECT TS, CAST(TS AS DATE) AS DAY FROM A"
    assert result_of(project, script, {"T": "in.c-farm.times"}, language=language) == [(kept, "1969-12-31")]


@pytest.mark.parametrize("language", [Language.SNOWFLAKE, Language.BIGQUERY])
@pytest.mark.parametrize("shape", ["[{}]", "{{'at': [{}], 'n': 1}}"])
def test_a_finer_time_inside_a_list_or_struct_is_refused_when_it_is_read(database, language, shape):
    with closing(Staging(database, Task(), timeout=30)) as staging:
        runner, value = runner_for(language, staging), shape.format("CAST(x AS TIMESTAMP_NS)")
        for name, time in (("EVEN", EVEN), ("ODD", ODD)):
            runner.stage(name, f"SELECT {value} AS NESTED, 1 AS N FROM (VALUES ('{time}')) t(x)")
        assert runner.run("CREATE TABLE a AS SELECT NESTED FROM EVEN").rows == 1
        assert runner.run("CREATE TABLE b AS SELECT N FROM ODD").rows == 1
        with pytest.raises(SqlError, match=f"{ODD}.*is finer"):
            runner.run("CREATE TABLE c AS SELECT NESTED FROM ODD")
