"""A write is exact, and whole or absent."""

import pytest

from tablemill.databases.writing import TableWrite, writing
from tablemill.model.connections import ServerError
from tablemill.model.errors import Cancelled, InvalidInput, NotFound
from tablemill.model.task import Task
from tablemill.model.transfers import Destination, TableExists, WriteMode
from tests.databases.transfers import MARIADB, SYSTEMS, connected, local, read, write

REPLACE, APPEND, UPSERT = WriteMode.REPLACE, WriteMode.APPEND, WriteMode.UPSERT
VALUES = [  # each comes back from a new table as DuckDB prints it here
    "18446744073709551615::UBIGINT",
    "(-9223372036854775807 - 1)::BIGINT",
    "2::HUGEINT << 125",
    "12345678901234567.123456789012",
    "1.25",
    "0.1::DOUBLE + 0.2",
    "1.1::FLOAT",
    "'inf'::DOUBLE",
    "'nan'::DOUBLE",
    "DATE '2024-02-29'",
    "DATE 'infinity'",
    "DATE '0044-03-15 (BC)'",
    "TIMESTAMP '2024-01-02 03:04:05.000006'",
    "TIMESTAMP_NS '2024-01-02 03:04:05.123456789'",
    "TIME '23:59:59.5'",
    "TIMETZ '10:00:00+02'",
    "INTERVAL '1 year -3 days 04:05:06'",
    "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::UUID",
    r"'\x00\xFF\x5C'::BLOB",
    r"""'{"a": "\n"}'::JSON""",
    r"E'a\tb\n\\N\r 🐔 '",
    r"'\N'",
    "''",
    "'007'",
    "NULL::INTEGER",
]
ONLY_IN_POSTGRESQL = [  # a type, a value that it holds, and some that it does not
    ("NUMERIC(4,1)[]", "[1.5, NULL]", ["[1.25]", "'{1.25}'"]),
    ("VARCHAR(2)[]", "'{ab}'", ["['ab ']"]),
    ("MONEY", "1.5", ["1.005"]),
    ("price", "1.5", ["1.005"]),
    ("code", "'ab'", ["'ab '"]),
    ("INTERVAL DAY", "INTERVAL 2 DAY", ["INTERVAL '1 day 2 hours'"]),
    ("BYTEA", "'abc'", []),
]


def pairs(*rows):
    return f"FROM (VALUES {', '.join(map(str, rows))}) t (id, n)".replace("None", "NULL")


@pytest.fixture(params=SYSTEMS)
def database(request):
    return request.getfixturevalue(request.param)


def test_values_come_back_from_a_new_table(project, database):
    query = f"SELECT {', '.join(f'{value} AS c{at}' for at, value in enumerate(VALUES))}"
    assert write(project, database, query).is_new
    [sent] = local().execute(f"SELECT COLUMNS(*)::VARCHAR FROM ({query})").fetchall()
    back = [value for _, value in read(project, database, "t").values()]
    assert dict(zip(VALUES, back, strict=True)) == dict(zip(VALUES, sent, strict=True))


def test_each_mode_with_odd_names(project, database):
    name, query = 'x"; %s `:a', 'SELECT id AS "k %(a)s", n AS "Select" {}'.format
    write(project, database, query(pairs((1, "a"), (2, "b"))), name, key=("K %(a)s",))
    with pytest.raises(TableExists):
        write(project, database, query(pairs((3, "c"))), name)
    write(project, database, query(pairs((3, "c"))), name, mode=APPEND)
    assert write(project, database, query(pairs((2, "B"), (4, "d"))), name, mode=UPSERT).key == ("k %(a)s",)
    assert sorted(read(project, database, name)["Select"][1:]) == ["B", "a", "c", "d"]
    write(project, database, query(pairs((2, "z"))), name, mode=REPLACE)
    with pytest.raises(ServerError):  # the key is still there
        write(project, database, query(pairs((5, "y"), (2, "y"))), name, mode=APPEND)
    assert read(project, database, name)["Select"] == ("VARCHAR", "z")
    assert len(connected(project, database).tables(connected(project, database).schemas(Task())[0], Task())) == 1


def test_a_chosen_key_counts_before_the_tables_own_and_that_before_the_fallback(project, database):
    write(project, database, pairs((1, "a")), fallback_key=("id",))
    write(project, database, pairs((1, "b")), mode=UPSERT, fallback_key=("n",))
    write(project, database, pairs((2, "b")), mode=UPSERT, key=("n",))
    assert database.sql("SELECT * FROM t") == [(2, "b")]


def test_a_failed_write_leaves_all_as_it_was(project, database):
    database.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER CHECK (n > 0), note VARCHAR(9) DEFAULT 'kept')")
    database.sql("INSERT INTO t VALUES (1, 1, 'mine')")
    for mode in (REPLACE, APPEND, UPSERT):
        with pytest.raises(ServerError):
            write(project, database, pairs((2, 5), (3, -1)), mode=mode)
    with pytest.raises(InvalidInput, match="same key: id = 1"):
        write(project, database, pairs((1, 5), (1, 6)), mode=UPSERT)
    with pytest.raises(NotFound, match='no column "m"'):
        write(project, database, "SELECT 1 AS m", mode=APPEND)
    with (
        pytest.raises(ServerError),
        connected(project, database).connect(Task()) as session,
        writing(
            session,
            [
                TableWrite(local(), pairs((7, 7)), Destination("t", mode=APPEND)),
                TableWrite(local(), pairs((7, 7)), Destination("fresh")),
                TableWrite(local(), pairs((8, -1)), Destination("t", mode=UPSERT)),
            ],
            Task(),
        ),
    ):
        pass
    with pytest.raises(NotFound):
        read(project, database, "fresh")
    write(project, database, pairs((1, 2), (2, 2)), mode=UPSERT)
    assert database.sql("SELECT * FROM t ORDER BY id") == [(1, 2, "mine"), (2, 2, "kept")]


@pytest.mark.parametrize("system", ["duck", "postgresql", MARIADB])
def test_nothing_is_rounded_or_cut(project, system, request):
    database = request.getfixturevalue(system)
    if system == "postgresql":
        database.sql("CREATE DOMAIN price AS NUMERIC(5, 2); CREATE DOMAIN code AS VARCHAR(2)")
    moment = "DATETIME" if system == "mariadb" else "TIMESTAMP(0)"
    cases = [  # a type, a value that it holds, and some that it does not
        ("INTEGER", "2.0", ["2.5", "'2.5'", "'007'", "0.1::DOUBLE"]),
        ("DECIMAL(6,2)", "1.5::DOUBLE", ["1.005", "'1.005'", "1e-5::DOUBLE"]),
        ("FLOAT4", "0.5", ["16777217", "0.123456789::DOUBLE"]),
        ("FLOAT8", "0.1", ["9007199254740993"]),
        ("DATE", "TIMESTAMP '2024-01-02'", ["TIMESTAMP '2024-01-02 00:00:01'", "'01/02/2024'"]),
        (
            moment,
            "TIMESTAMPTZ '2024-01-02 10:00:00+02'",
            ["TIMESTAMP '2024-01-02 10:00:00.6'", "'2024-01-02 10:00:00+02'"],
        ),
        *[("VARCHAR(3)", "'žlu'", ["'abcd'", "'abc '"])] * (system != "duck"),
        *ONLY_IN_POSTGRESQL * (system == "postgresql"),
    ]
    database.sql(f"CREATE TABLE t ({', '.join(f'c{at} {type}' for at, (type, _, _) in enumerate(cases))})")
    for at, (_, _, misfits) in enumerate(cases):
        for value in misfits:
            with pytest.raises(InvalidInput, match=f'"c{at}" of t is .* cannot hold'):
                write(project, database, f"SELECT {value} AS c{at}", mode=APPEND)
    write(project, database, f"SELECT {', '.join(f'{case[1]} AS c{at}' for at, case in enumerate(cases))}", mode=APPEND)
    back = [value for _, value in read(project, database, "t").values()]
    assert back[:6] == ["2", "1.50", "0.5", "0.1", "2024-01-02", "2024-01-02 08:00:00"]


def test_sqlite_makes_no_number_of_a_code(project, sqlite):
    sqlite.sql("CREATE TABLE t (n INTEGER, x TEXT)")
    for value in ("'007'", "12345678901234567.5", "'nan'::DOUBLE"):
        with pytest.raises(InvalidInput, match="cannot hold"):
            write(project, sqlite, f"SELECT {value} AS n", mode=APPEND)
    write(project, sqlite, "SELECT 'A7' AS n, 0.1::DOUBLE + 0.2 AS x", mode=APPEND)
    assert sqlite.sql("SELECT * FROM t") == [("A7", "0.30000000000000004")]


def test_lists_become_arrays_and_moments_keep_their_instant(project, postgresql):
    postgresql.sql(f"ALTER DATABASE {postgresql.url.rpartition('/')[2]} SET TimeZone = 'Asia/Tokyo'")
    write(project, postgresql, r"""SELECT ['a"\', NULL, 'NULL'] AS l, {a: [1.50]} AS s, now() AS z LIMIT 0""")
    write(
        project,
        postgresql,
        r"""SELECT ['a"\', NULL, 'NULL'] AS l, {a: [1.5]} AS s, '1970-01-01 00:00:07' AS z""",
        mode=APPEND,
    )
    assert postgresql.sql("SELECT l, s, extract(epoch FROM z) FROM t") == [(['a"\\', None, "NULL"], {"a": [1.5]}, 7)]


@pytest.mark.parametrize("system", ["sqlite", "postgresql", MARIADB])
def test_replacing_never_deletes_from_another_table(project, system, request):
    database = request.getfixturevalue(system)
    database.sql("CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER)")
    database.sql("CREATE TABLE child (id INTEGER, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE)")
    database.sql("INSERT INTO t VALUES (1, 1), (2, 2)")
    database.sql("INSERT INTO child VALUES (1)")
    with pytest.raises(InvalidInput, match="child refers to rows"):
        write(project, database, pairs((2, 5)), mode=REPLACE)
    write(project, database, pairs((1, 7), (3, 7)), mode=REPLACE)
    assert database.sql("SELECT * FROM t ORDER BY id") == [(1, 7), (3, 7)]
    assert database.sql("SELECT * FROM child") == [(1,)]


def test_replacing_keeps_grants_indexes_and_views(project, postgresql):
    postgresql.sql("""CREATE TABLE t (id int, n int); CREATE INDEX by_n ON t (n); GRANT SELECT ON t TO PUBLIC;
                      CREATE VIEW v AS SELECT sum(n) FROM t""")
    write(project, postgresql, pairs((1, 5)), mode=REPLACE)
    facts = "SELECT *, has_table_privilege('public', 't', 'SELECT'), to_regclass('by_n')::text FROM v"
    assert postgresql.sql(facts) == [(5, True, "by_n")]
    with pytest.raises(InvalidInput, match="63 bytes"):
        write(project, postgresql, pairs((1, 5)), "t" * 64)


def test_cancel_halfway_leaves_nothing(project, database):
    task = Task(lambda progress: task.cancel() if progress.text.startswith("Writing") else None)
    with pytest.raises(Cancelled):
        write(project, database, "FROM range(100000)", task=task)
    with pytest.raises(NotFound):
        read(project, database, "t")


def test_a_connection_that_drops_halfway(project, postgresql):
    postgresql.sql("CREATE TABLE t AS SELECT 1::bigint AS range")

    def drop(progress):
        if progress.fraction:
            postgresql.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE 'COPY%'")

    with pytest.raises(ServerError, match="connection to pg was lost"):
        write(project, postgresql, "FROM range(20000)", task=Task(drop), mode=REPLACE)
    assert postgresql.sql("SELECT * FROM t") == [(1,)]


@pytest.mark.slow
def test_mariadb_without_transactions_or_strictness(project, mariadb):
    mariadb.sql("CREATE TABLE old (id INTEGER, n INTEGER) ENGINE = MyISAM")
    with pytest.raises(InvalidInput, match="MyISAM"):
        write(project, mariadb, pairs((1, 1)), "old", mode=APPEND)
    mariadb.sql("CREATE TABLE t (id VARCHAR(9) PRIMARY KEY, n TINYINT)")
    mariadb.sql("SET GLOBAL sql_mode = ''")
    try:
        with pytest.raises(ServerError, match="Out of range"):
            write(project, mariadb, pairs(("a", 300)), mode=APPEND)
    finally:
        mariadb.sql("SET GLOBAL sql_mode = DEFAULT")
    with pytest.raises(InvalidInput, match="same key"):
        write(project, mariadb, pairs(("a", 1), ("A", 2)), mode=UPSERT)
