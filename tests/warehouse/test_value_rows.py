"""Many rows of VALUES share the SQL of their conversions, and give what each row gives alone."""

import random

import pytest

from tablemill.dialects.warehouse.value_rows import rows_of_values
from tablemill.model.errors import SqlError
from tablemill.model.languages import Language
from tests.warehouse.harness import outcome

CELLS = {  # for each type, with a number from 1 to 9 in place of #
    Language.SNOWFLAKE: {
        "TIMESTAMP NOT NULL": ["'2031-04-0# 10:00'", "'0#/01/2031'::DATE", "TO_DATE('#.5.31', 'DD.MM.YY')"],
        "NUMBER(9, 2)": ["# + 0", "'#.555'", "-#.25::FLOAT", "ROUND(1234.567, -#)", "NULL", "DEFAULT", "(SELECT #)"],
        "VARCHAR(20)": ["'it''s (#'", "'#'", "#.50 || ''", "TO_CHAR(DATE '2031-04-0#', 'DD\"#\"')", "NULL", "'\\0#'"],
    },
    Language.BIGQUERY: {
        "TIMESTAMP": ["'2031-04-0# 10:00:00+0#'", "TIMESTAMP('2031-04-0#')", "NULL"],
        "NUMERIC": ["#", "#.125", "NUMERIC '0.#'", "-300000000#"],
        "STRING": ["FORMAT_DATE('%d #', '2031-04-0#')", "JSON_VALUE('{\"a\": [#]}', '$.a[0]')", "CAST(# AS STRING)"],
        "ARRAY<INT64>": ["[#, 1]", "[]"],
    },
}


@pytest.mark.parametrize("language", CELLS)
def test_many_rows_give_what_each_gives_alone(database, language):
    chance, columns = random.Random(1), CELLS[language]
    cells = (
        [chance.choice(each).replace("#", chance.choice("123456789")) for each in columns.values()] for _ in range(90)
    )
    rows = [f"({number}, {', '.join(row)})" for number, row in enumerate(cells)]
    table = f"CREATE TABLE t (k INT, {', '.join(f'c{at} {type}' for at, type in enumerate(columns))});"

    def inserted(size):
        inserts = (f"INSERT INTO t VALUES {', '.join(rows[at : at + size])};" for at in range(0, len(rows), size))
        return outcome(database, language, f"{table} {' '.join(inserts)} SELECT * FROM t")

    assert inserted(90) == inserted(6)


def test_a_bad_cell_among_many_fails_by_its_value(database):
    rows = ", ".join(f"('2031-04-{day}')" for day in range(10, 32))
    with pytest.raises(SqlError, match="'2031-04-31' is not recognized"):
        outcome(database, Language.SNOWFLAKE, f"CREATE TABLE t (d DATE); INSERT INTO t VALUES {rows}")


def test_a_conversion_is_written_once():
    assert rows_of_values([[f"convert('{n}', 'format')" for n in range(500)]]).count("convert") == 1
