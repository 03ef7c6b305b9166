"""BigQuery's NUMERIC arithmetic takes shortcuts, which must never change a digit."""

import math
import random
from decimal import ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction

import pytest

from tablemill.model.errors import SqlError
from tablemill.model.languages import Language
from tests.warehouse.harness import outcome

FORMULAS = {
    "a * b": lambda a, b: rounded(a * b),
    "ROUND(a, 1) + ROUND(a * b, 2) - ROUND(b)": lambda a, b: rounded(a, 1) + rounded(rounded(a * b), 2) - rounded(b, 0),
    "a / b": lambda a, b: rounded(a / b),
    "(a - 1.25) * (b + 1) * b": lambda a, b: rounded(rounded((a - Decimal("1.25")) * (b + 1)) * b),
    "-3 * a / (b * b + 1) - a": lambda a, b: rounded(-3 * a / (rounded(b * b) + 1)) - a,
}


def rounded(number, places=9):
    return number.quantize(Decimal(1).scaleb(-places), ROUND_HALF_UP)


def any_number(chance, whole, scale):
    """Few digits and a last 5 are likely, since those make halves."""
    digits = chance.choice([5, chance.randrange(1, 10 ** chance.randint(1, whole + scale))])
    return Decimal(digits * chance.choice([1, -1])).scaleb(-scale) * chance.choice(
        [1, 10**scale] if digits == 5 else [1]
    )


@pytest.mark.parametrize("sizes", [((9, 9), (4, 9)), ((4, 2), (2, 2)), ((9, 4), (3, 6)), ((9, 0), (1, 9))])
def test_each_result_is_the_exact_one_rounded_to_nine_places(database, sizes):
    chance = random.Random(1)
    pairs = [[any_number(chance, *size) for size in sizes] for _ in range(400)]
    a, b = (f"NUMERIC({whole + scale}, {scale})" for whole, scale in sizes)
    script = f"""
        CREATE TABLE t (n INT64, a {a}, b {b});
        INSERT t SELECT n, CAST(SPLIT(pair, ' ')[0] AS NUMERIC), CAST(SPLIT(pair, ' ')[1] AS NUMERIC)
        FROM UNNEST(SPLIT('{",".join(f"{x:f} {y:f}" for x, y in pairs)}')) AS pair WITH OFFSET n;
        SELECT {", ".join(f"CAST({formula} AS STRING)" for formula in FORMULAS)} FROM t ORDER BY n"""
    rows = outcome(database, Language.BIGQUERY, script)[1]
    with localcontext(prec=60):
        assert [list(map(Decimal, row)) for row in rows] == [[f(*pair) for f in FORMULAS.values()] for pair in pairs]


@pytest.mark.parametrize(("digits", "joined"), [(37, ""), (12, ", (SELECT 1 AS one)")])
@pytest.mark.parametrize("share", ["0", "0.25", "0.3", "0.9", "1"])
def test_a_percentile_has_every_digit(database, digits, joined, share):
    chance = random.Random(digits)
    groups = [sorted(chance.randrange(-(10**digits), 10**digits) for _ in range(size)) for size in (1, 2, 2, 3, 6, 11)]
    cells = (f"({at}, NUMERIC '{Decimal(f'{x}e-9'):f}')" for at, group in enumerate(groups) for x in group)
    rows = f"UNNEST(ARRAY<STRUCT<k INT64, x NUMERIC>>[(0, NULL), {', '.join(cells)}]){joined}"
    query = (
        f"SELECT DISTINCT k, CAST(PERCENTILE_CONT(x, {share}) OVER (PARTITION BY k) AS STRING) FROM {rows} ORDER BY k"
    )
    for group, (_, text) in zip(groups, outcome(database, Language.BIGQUERY, query)[1], strict=True):
        place = Fraction(share) * (len(group) - 1)
        exact = group[math.floor(place)] * (1 - place % 1) + group[math.ceil(place)] * (place % 1)
        assert Fraction(text) * 10**9 == math.floor(abs(exact) + Fraction(1, 2)) * (-1 if exact < 0 else 1)


def test_a_percentile_beside_a_join_is_refused_where_digits_would_be_lost(database):
    query = "SELECT PERCENTILE_CONT(x, 0.3) OVER () FROM UNNEST([NUMERIC '0', NUMERIC '1e12']) x, (SELECT 1 AS one)"
    with pytest.raises(SqlError, match="far apart"):
        outcome(database, Language.BIGQUERY, query)
