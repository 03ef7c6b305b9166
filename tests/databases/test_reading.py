"""Values arrive exactly, as text where no DuckDB type holds them all."""
# ruff: noqa: E501 - a case is a line

from datetime import UTC, datetime
from unittest.mock import MagicMock

import pytest

from tablemill.databases.fetching import fetch
from tablemill.model.connections import ServerError
from tablemill.model.errors import Cancelled, InvalidInput, NotFound
from tablemill.model.task import Task
from tablemill.model.transfers import Source, Watermark
from tests.databases.transfers import SYSTEMS, connected, read

ZONED, TEXT = "TIMESTAMP WITH TIME ZONE", "VARCHAR"
AWKWARD = ["\ufeffmark", "", r"\N", "a\tb\nc\r\\n\\", '"', "\\.", " \b\f\v ", "žluťoučký 🐔"]

POSTGRESQL = {  # the type and its values there, and the same here
    "numeric": (["12345678901234567.123456789012", "-1"], "DECIMAL(38,12)", ["12345678901234567.123456789012", "-1.000000000000"]),
    "numeric ": (["1e40", "0.5"], TEXT, [str(10**40), "0.5"]),
    "numeric  ": (["Infinity", "1"], TEXT, ["Infinity", "1"]),
    "numeric(5,2)": (["NaN", "1.5"], TEXT, ["NaN", "1.50"]),
    "numeric(6,2)": (["-9999.99", None], "DECIMAL(6,2)", ["-9999.99", None]),
    "numeric(50,2)": (["1.5", "2"], "DECIMAL(18,2)", ["1.50", "2.00"]),
    "numeric(2,-3)": (["12000", "0"], "DECIMAL(18,0)", ["12000", "0"]),
    "money": (["12.34", "-1234567.89"], "DECIMAL(18,2)", ["12.34", "-1234567.89"]),
    "float8": (["0.30000000000000004", "-Infinity"], "DOUBLE", ["0.30000000000000004", "-inf"]),
    "real": (["1.2345678", "NaN"], "FLOAT", ["1.2345678", "nan"]),
    "bigint": (["-9223372036854775808", None], "BIGINT", ["-9223372036854775808", None]),
    "bool": (["yes", "no"], "BOOLEAN", ["true", "false"]),
    "date": (["infinity", "0044-03-15 BC"], "DATE", ["infinity", "0044-03-15 (BC)"]),
    "timestamp": (["294276-01-01", "2024-01-01"], TEXT, ["294276-01-01 00:00:00", "2024-01-01 00:00:00"]),
    "timestamptz": (["1800-01-01 00:00+00", "2024-10-27 02:30:00.000001+02"], ZONED, ["1800-01-01 00:00:00+00", "2024-10-27 00:30:00.000001+00"]),
    "time": (["24:00", "01:02:03.000004"], "TIME", ["24:00:00", "01:02:03.000004"]),
    "timetz": (["10:00+02", None], TEXT, ["10:00:00+02", None]),
    "interval": (["1 year 2 mons -3 days +04:05:06.7", "-1 s"], "INTERVAL", ["1 year 2 months -3 days 04:05:06.7", "-00:00:01"]),
    "interval ": (["3000000 hours", "1 day"], TEXT, ["3000000:00:00", "1 day"]),
    "int[]": (["{1,NULL}", "{}"], "INTEGER[]", ["[1, NULL]", "[]"]),
    "int[] ": (["{{1,2},{3,4}}", "{5}"], TEXT, ["{{1,2},{3,4}}", "{5}"]),
    "int[]  ": (["[0:1]={1,2}", None], TEXT, ["[0:1]={1,2}", None]),
    "text[]": ([r'{"a,b","NULL",NULL,"\"\\"}', '{""}'], "VARCHAR[]", [r"""['a,b', 'NULL', NULL, '"\\']""", "['']"]),
    "mood": (["glad", None], TEXT, ["glad", None]),
    "jsonb": ([r'{"a": [1.10, "\n"]}', "null"], "JSON", [r'{"a": [1.10, "\n"]}', "null"]),
    "bytea": ([r"\x00ff5c", ""], "BLOB", [r"\x00\xFF\x5C", ""]),
    "uuid": (["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", None], "UUID", ["a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", None]),
    "inet": (["10.0.0.1", "::1"], TEXT, ["10.0.0.1", "::1"]),
    "int4range": (["[1,5)", "empty"], TEXT, ["[1,5)", "empty"]),
    "bit(3)": (["001", None], TEXT, ["001", None]),
}  # fmt: skip
MARIADB = {
    "bigint unsigned": (["18446744073709551615", "0"], "UBIGINT", ["18446744073709551615", "0"]),
    "decimal(65,30)": (["1" * 35 + "." + "1" * 30, None], TEXT, ["1" * 35 + "." + "1" * 30, None]),
    "decimal(8,2)": (["1.5", None], "DECIMAL(8,2)", ["1.50", None]),
    "float": (["1.2345678", "0.1"], "FLOAT", ["1.2345678", "0.1"]),
    "double": (["0.30000000000000004", "1e300"], "DOUBLE", ["0.30000000000000004", "1e+300"]),
    "tinyint(1)": (["5", "0"], "BIGINT", ["5", "0"]),
    "date": (["0000-00-00", "2024-01-02"], TEXT, ["0000-00-00", "2024-01-02"]),
    "date ": (["1000-01-01", None], "DATE", ["1000-01-01", None]),
    "datetime(6)": (["2024-01-02 03:04:05.000006", None], "TIMESTAMP", ["2024-01-02 03:04:05.000006", None]),
    "timestamp(3) null": (["2024-01-02 03:04:05.678", None], ZONED, ["2024-01-02 03:04:05.678+00", None]),
    "timestamp null": (["0000-00-00", "2024-01-02"], TEXT, ["0000-00-00 00:00:00", "2024-01-02 00:00:00+00"]),
    "time": (["-838:59:59", "01:02:03"], "INTERVAL", ["-838:59:59", "01:02:03"]),
    "time(6)": (["23:59:59.000001", None], "TIME", ["23:59:59.000001", None]),
    "year": (["2024", None], "UBIGINT", ["2024", None]),
    "bit(8)": (["A", None], "BIGINT", ["65", None]),
    "enum('a','b')": (["b", None], TEXT, ["b", None]),
    "set('a','b')": (["a,b", ""], TEXT, ["a,b", ""]),
    "blob": (["ab", ""], "BLOB", ["ab", ""]),
}
SQLITE = {  # here the values are SQL
    "INTEGER": (["7", "'A7'"], TEXT, ["7", "A7"]),
    "INT": (["9223372036854775807", "NULL"], "BIGINT", ["9223372036854775807", None]),
    "NUMERIC": (["1", "2.5"], "DECIMAL(18,1)", ["1.0", "2.5"]),
    " ": (["9007199254740993", "2.5"], TEXT, ["9007199254740993", "2.5"]),
    "DECIMAL(10,2)": (["1", "2.5"], "DECIMAL(10,2)", ["1.00", "2.50"]),
    "DECIMAL(10,2) ": (["1", "2.555"], "DOUBLE", ["1.0", "2.555"]),
    "REAL": (["0.1 + 0.2", "9e999"], "DOUBLE", ["0.30000000000000004", "inf"]),
    "TEXT": (["'007'", "'a' || char(0) || '1'"], TEXT, ["007", "a\x001"]),
    "BLOB": (["x'00ff'", "x''"], "BLOB", [r"\x00\xFF", ""]),
    "": (["x'00ff'", "'a'"], TEXT, [r"\x00ff", "a"]),
    "BOOLEAN": (["1", "0"], "BOOLEAN", ["true", "false"]),
    "BOOLEAN ": (["2", "0"], "BIGINT", ["2", "0"]),
    "DATE": (["'2024-01-02'", "NULL"], "DATE", ["2024-01-02", None]),
    "DATE ": (["'2024-01-02 10:00'", "'2024-01-03'"], "TIMESTAMP", ["2024-01-02 10:00:00", "2024-01-03 00:00:00"]),
    "DATE  ": (["'2024-02-30'", "'2024-01-03'"], TEXT, ["2024-02-30", "2024-01-03"]),
    "DATETIME": (["'2024-01-02T10:00:00+02:00'", "'2024-01-02T10:00:00Z'"], ZONED, ["2024-01-02 08:00:00+00", "2024-01-02 10:00:00+00"]),
    "DATETIME ": (["'2024-01-02 10:00:00.123456789'", "NULL"], "TIMESTAMP_NS", ["2024-01-02 10:00:00.123456789", None]),
    "DATETIME  ": (["1700000000", "NULL"], "BIGINT", ["1700000000", None]),
}  # fmt: skip


def check_values(project, database, cases, spell):
    database.sql(f"CREATE TABLE odd ({', '.join(f'c{at} {type}' for at, type in enumerate(cases))})")
    for row in zip(*(values for values, _, _ in cases.values()), strict=True):
        database.sql(f"INSERT INTO odd VALUES ({', '.join(map(spell, row))})")
    arrived = dict(zip(cases, read(project, database, "odd").values(), strict=True))
    assert arrived == {name: (type, *values) for name, (_, type, values) in cases.items()}


def text(value):
    return "NULL" if value is None else f"'{value}'"


def test_postgresql_values_whatever_its_settings(project, postgresql):
    postgresql.sql("CREATE TYPE mood AS ENUM ('glad')")
    for setting in (
        "TimeZone = 'Europe/Prague'",
        "DateStyle = German",
        "extra_float_digits = 0",
        "bytea_output = escape",
    ):
        postgresql.sql(f"ALTER DATABASE {postgresql.url.rpartition('/')[2]} SET {setting}")
    check_values(project, postgresql, POSTGRESQL, text)
    ordinary = read(project, postgresql, query="SELECT c4, c14 FROM odd WHERE c4 < 0")
    assert ordinary == {"c4": ("DECIMAL(6,2)", "-9999.99"), "c14": (ZONED, "1800-01-01 00:00:00+00")}


@pytest.mark.slow
def test_mariadb_values(project, mariadb):
    check_values(project, mariadb, MARIADB, text)
    assert read(project, mariadb, query="SELECT c3, c2 FROM odd ORDER BY c3") == {
        "c3": ("FLOAT", "0.1", "1.2345678"),
        "c2": ("DECIMAL(18,2)", None, "1.50"),
    }


@pytest.mark.slow
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_mariadb_is_cancelled_or_lost_halfway(project, mariadb):
    server, source = connected(project, mariadb), Source(query="SELECT seq FROM seq_1_to_9999999999")
    cancelled = Task(lambda progress: cancelled.cancel() if "rows" in progress.text else None)
    with pytest.raises(Cancelled), server.reading(source, project.database.scratch, cancelled):
        pass

    def drop(progress):
        readers = mariadb.sql("SELECT max(id) FROM information_schema.processlist WHERE info LIKE 'SELECT seq%'")
        if "rows" in progress.text and readers[0][0]:
            mariadb.sql(f"KILL {readers[0][0]}")

    with (
        pytest.raises(ServerError, match=r"connection to maria was lost: \w"),
        server.reading(source, project.database.scratch, Task(drop)),
    ):
        pass


def test_sqlite_values(project, sqlite):
    check_values(project, sqlite, SQLITE, str)


def test_duckdb_values(project, duck):
    duck.sql("""CREATE TABLE odd AS SELECT 2::HUGEINT << 125 AS h, '10:00:00+02'::TIMETZ AS t, 'a'::ENUM ('a') AS e,
                to_hours(3000000) AS i, {x: [1.5::DECIMAL(3, 1)]} AS s""")
    assert read(project, duck, "ODD") == {
        "h": ("HUGEINT", str(2**126)),
        "t": ("TIME WITH TIME ZONE", "10:00:00+02"),
        "e": (TEXT, "a"),
        "i": (TEXT, "3000000:00:00"),
        "s": ("STRUCT(x DECIMAL(3,1)[])", "{'x': [1.5]}"),
    }


@pytest.mark.parametrize("system", SYSTEMS)
def test_text_names_and_queries_stay_as_written(project, system, request):
    database, quote = request.getfixturevalue(system), "`" if system == "mariadb" else '"'
    table, column = (f"{quote}{name}{quote}" for name in ("100% a:b; --", "%(x)s :y ?"))
    database.sql(f"CREATE TABLE {table} ({column} TEXT)")
    assert read(project, database, "100% a:b; --") == {"%(x)s :y ?": (TEXT,)}
    values = [*AWKWARD, None]
    escape = (lambda v: v and v.replace("\\", "\\\\")) if system == "mariadb" else (lambda v: v)
    database.sql(f"INSERT INTO {table} VALUES {', '.join(f'({text(escape(v))})' for v in values)}")
    assert read(project, database, "100% a:b; --") == {"%(x)s :y ?": (TEXT, *values)}
    assert read(project, database, "100% a:b; --", limit=2) == {"%(x)s :y ?": (TEXT, *values[:2])}
    query = f"SELECT '5%; :a' AS a FROM {table} WHERE {column} LIKE '%mark'; -- done"
    assert read(project, database, query=query) == {"a": (TEXT, "5%; :a")}
    with pytest.raises(NotFound, match="Did you mean 100%"):
        read(project, database, "100% a:b;")


@pytest.mark.parametrize("system", SYSTEMS)
def test_a_query_cannot_write(project, system, request):
    (database := request.getfixturevalue(system)).sql("CREATE TABLE kept AS SELECT 1 AS id")
    for query in (
        "DELETE FROM kept",
        "SELECT 1; COMMIT; DELETE FROM kept",
        "SELECT 1) q; COMMIT; DROP TABLE kept; SELECT * FROM (SELECT 1",
        "WITH gone AS (DELETE FROM kept RETURNING *) SELECT * FROM gone",
        "SELECT * INTO other FROM kept",
        "SELECT 'open",
    ):
        with pytest.raises(InvalidInput):
            read(project, database, query=query)
    assert database.sql("SELECT * FROM kept") == [(1,)]


def test_a_function_cannot_write_and_a_late_error_is_one(project, postgresql):
    postgresql.sql("CREATE TABLE kept AS SELECT 1 AS id")
    postgresql.sql("CREATE FUNCTION wipe() RETURNS int LANGUAGE sql AS 'DELETE FROM kept RETURNING id'")
    with pytest.raises(ServerError, match="read-only"):
        read(project, postgresql, query="SELECT wipe()")
    with pytest.raises(ServerError, match="division by zero"):
        read(project, postgresql, query="SELECT 1 / (50000 - i) FROM generate_series(1, 50000) i")
    drop = "CASE WHEN i = 40000 THEN pg_terminate_backend(pg_backend_pid()) END"
    with pytest.raises(ServerError, match="connection to pg was lost"):
        read(project, postgresql, query=f"SELECT i, {drop} FROM generate_series(1, 50000) i")


def test_a_long_value_and_names_that_clash(project, postgresql):
    arrived = read(project, postgresql, query="""SELECT repeat('x', 9000000) AS a, 1 AS "A", 2 AS _timestamp""")
    assert arrived == {"a": (TEXT, "x" * 9_000_000), "A_2": ("INTEGER", "1"), "_timestamp_2": ("INTEGER", "2")}


@pytest.mark.parametrize("system", SYSTEMS)
def test_rows_from_a_watermark_on(project, system, request):
    (database := request.getfixturevalue(system)).sql("CREATE TABLE log (n INTEGER, stamp TIMESTAMP NULL)")
    database.sql("INSERT INTO log VALUES (1, '2024-01-01 10:00:00'), (2, '2024-01-09 10:00:00'), (NULL, NULL)")
    for since in (Watermark("N", 2), Watermark("stamp", datetime(2024, 1, 9, 10, tzinfo=UTC))):
        assert read(project, database, "log", since=since)["n"][1:] == ("2", None)


def test_a_query_whose_times_the_driver_has_cut_is_refused():
    def fetched(decimals, microsecond):
        session = MagicMock()
        session.dialect.name, result = "snowflake", session.exec_driver_sql().__enter__()
        result.cursor.description = [("seen", 8, None, None, 0, decimals, True)]
        result.fetchmany.side_effect = [[(datetime(2024, 1, 2, microsecond=microsecond),)], []]
        return fetch(session, "SELECT seen FROM log", {}, MagicMock(), None)[0].types[0]

    assert fetched(6, 123_456) == fetched(9, 123_000) == "TIMESTAMP"
    with pytest.raises(InvalidInput, match=r'"seen" has times finer than a microsecond'):
        fetched(9, 123_456)
