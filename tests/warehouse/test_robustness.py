"""Whatever the SQL, the answer is rows or a `SqlError`."""

import random
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablemill.dialects import dialect_of
from tablemill.dialects.syntax.tokens import code_tokens
from tablemill.model.errors import SqlError
from tablemill.model.languages import Language
from tests.warehouse.harness import FOLDER, WAREHOUSES, outcome, read_cases, run_script

ARGUMENTS = ["NULL", "2", "1.5", "'a'", "TRUE", "DATE '2031-04-05'", "[1]", "PARSE_JSON('{}')", "DAY", "*"]


def damaged(case, chance):
    """The case's SQL with a token dropped, doubled, or replaced by another of its own."""
    tokens = code_tokens(case.sql, case.language)
    token, other = chance.choice(tokens), chance.choice(tokens)
    new = chance.choice(["", f"{token.text} {token.text}", other.text, "NULL", "0"])
    return f"{case.sql[: token.start]} {new} {case.sql[token.end :]}"


def test_damaged_sql_fails_cleanly(database):
    chance = random.Random(1)
    cases = [case for path in sorted(FOLDER.glob("*.cases")) for case in read_cases(path) if "LOOP" not in case.sql]
    failures = 0
    for case in chance.sample(cases, 150):
        sql = damaged(case, chance)
        try:
            run_script(database, case.language, sql)
        except SqlError as error:
            assert 0 <= error.offset <= len(sql), sql
            failures += 1
    assert failures > 75


@pytest.mark.parametrize("language", WAREHOUSES)
def test_every_function_takes_or_refuses_odd_arguments(database, language):
    chance, accepted = random.Random(2), 0
    for name in sorted(map(str.upper, dialect_of(language).functions())):
        with suppress(SqlError):
            run_script(
                database, language, f"SELECT {name}({', '.join(chance.choices(ARGUMENTS, k=chance.randint(1, 2)))})"
            )
            accepted += 1
    assert accepted > 5


@pytest.mark.parametrize("language", WAREHOUSES)
@given(st.text("aA'\"`\\$0{}_;-/* \né", min_size=1, max_size=6))
def test_text_and_names_stay_what_they_are(database, language, text):
    literal = "'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"
    name = dialect_of(language).quoted(text)
    sql = f"WITH {name} AS (SELECT {literal} AS {name}) SELECT q.{name}, LEFT(q.{name}, 9) AS same FROM {name} q"
    columns, rows = outcome(database, language, sql)
    assert (columns[0], rows) == (text, [[text, text]])


@pytest.mark.parametrize("language", WAREHOUSES)
def test_nested_calls_do_not_multiply(database, language):
    sql = "v"
    for _ in range(12):
        sql = f"SUBSTR(CAST(CAST(GREATEST({sql}, '1') AS NUMERIC) / 1 AS STRING), 1, 1)"
    assert outcome(database, language, f"SELECT {sql} FROM (SELECT '7' AS v)")[1] == [["7"]]


@pytest.mark.parametrize("language", WAREHOUSES)
def test_long_lists_are_not_nesting(database, language):
    union = " UNION ALL ".join(f"SELECT {n} AS n" for n in range(1100))
    condition = " OR ".join(f"n = {n}" for n in range(0, 1100, 2))
    assert outcome(
        database,
        language,
        f"SELECT COUNT(*) FROM ({union}) WHERE n < 0 OR n IN (SELECT n FROM (SELECT 4 AS n) WHERE {condition})",
    )[1] == [[1]]


def test_aliases_that_double_are_refused_at_a_limit(database):
    items = ", ".join(f"c{n} || c{n} AS c{n + 1}" for n in range(60))
    with pytest.raises(SqlError, match="too large"):
        run_script(database, Language.SNOWFLAKE, f"SELECT 'a' AS c0, {items}")


def test_a_filter_shields_the_cast_after_it_on_many_rows(database):
    sql = """
        CREATE TABLE t AS SELECT IFF(SEQ4() % 1000 = 0, '', '7') AS v FROM TABLE(GENERATOR(ROWCOUNT => 300000));
        SELECT COUNT(*), SUM(v::INT) FROM (SELECT v FROM t WHERE LENGTH(TRIM(v)) > 0) WHERE v < 7 OR v::INT = 7
    """
    assert outcome(database, Language.SNOWFLAKE, sql)[1] == [[299700, 299700 * 7]]
