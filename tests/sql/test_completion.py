import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablemill.model.languages import Language
from tablemill.model.tables import Column
from tablemill.sql.editor.completion import Known, complete
from tablemill.sql.editor.scope import Relation, by_name

TABLES = [
    Relation("eggs", (Column("hen", "VARCHAR"), Column("laid on", "DATE"), Column("n", "BIGINT"))),
    Relation("coops", (Column("coop", "VARCHAR"), Column("order", "BIGINT"))),
    Relation("in.c-farm.feed", (Column("kg", "DOUBLE"),)),
]
KNOWN = Known(by_name(TABLES), {"count": "(x)"})


def completed(text):
    """The text with each suggestion put in at the |."""
    script = text.replace("|", "")
    start, end, suggestions = complete(script, text.index("|"), KNOWN)
    return [script[:start] + suggestion.insert + script[end:] for suggestion in suggestions]


def offered(text):
    return [suggestion.insert for suggestion in complete(text.replace("|", ""), text.index("|"), KNOWN).suggestions]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SELECT e.| FROM eggs e JOIN coops c ON", ["hen", '"laid on"', "n"]),
        ("SELECT * FROM eggs e, coops AS c WHERE c.|", ["coop", '"order"']),
        ("SELECT co| FROM coops", ["coop", "coops", "COLUMN", "COMMIT", "count("]),
        ("SELECT hen FROM eggs UNION ALL SELECT he| FROM coops", []),
        ("FROM |", ["eggs", "coops", '"in.c-farm"."feed"']),
        ("FROM fee|", ['"in.c-farm"."feed"']),
        ('FROM "in.c-farm".|', ["feed"]),
        ('SELECT f.| FROM "in.c-farm".feed f', ["kg"]),
        ("WITH t AS (SELECT hen, sum(n) total, n + 1 FROM eggs) SELECT t.| FROM t", ["hen", "total"]),
        ("WITH t(a, b) AS (SELECT 1, 2), u AS (SELECT t.| FROM t) FROM u", ["a", "b"]),
        ("SELECT s.| FROM (SELECT * EXCLUDE (n), 1 AS one FROM eggs) s", ["hen", '"laid on"', "one"]),
        ("FROM eggs e WHERE EXISTS (SELECT 1 FROM coops c WHERE c.coop = e.h|", ["hen"]),
        ("SELECT extract(year FROM e.l|) FROM eggs e", ['"laid on"']),
        ("SELECT extract(year FROM la|) FROM eggs e", ['"laid on"', "LATERAL"]),
        ("CREATE TABLE a AS SELECT c.* FROM coops c; SELECT a.| FROM a", ["coop", '"order"']),
        ("CREATE TABLE a (k INT, PRIMARY KEY (k)); UPDATE a SET a.|", ["k"]),
        ("DROP TABLE eggs; FROM e|", []),
        ("SELECT 'he|' FROM eggs", []),
        ("FROM eggs -- he|", []),
    ],
)
def test_suggestions(text, expected):
    assert offered(text) == expected


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        (Language.SNOWFLAKE, "BEGIN CREATE OR REPLACE TEMP TABLE a AS SELECT 1 AS k; SELECT a.| FROM a", ["K"]),
        (Language.BIGQUERY, "CREATE TABLE IF NOT EXISTS `_SESSION.a` (`k 1` INT64); SELECT a.| FROM a", ["`k 1`"]),
        (Language.DUCKDB, 'CREATE VIEW main.a AS SELECT 1 AS "at"; SELECT a.| FROM a', ['"at"']),
    ],
)
def test_a_table_that_the_script_makes_is_known_as_its_dialect_spells_it(language, text, expected):
    suggestions = complete(text.replace("|", ""), text.index("|"), KNOWN._replace(language=language)).suggestions
    assert [suggestion.insert for suggestion in suggestions] == expected


def test_a_quote_is_completed_whether_or_not_it_is_closed():
    assert completed('SELECT "la| FROM eggs') == completed('SELECT "la|" FROM eggs') == ['SELECT "laid on" FROM eggs']
    assert completed('SELECT "la| FROM "eggs"') == ['SELECT "laid on" FROM "eggs"']


WORDS = ["SELECT ", "FROM ", "WITH ", "AS ", "CREATE TABLE ", "UNION ", "eggs", " ", *"().,*;\"'"]


@given(st.lists(st.sampled_from(WORDS), max_size=14), st.data())
def test_any_text_gets_a_stretch_around_the_cursor(words, data):
    script = "".join(words)
    offset = data.draw(st.integers(0, len(script)))
    start, end, _ = complete(script, offset, KNOWN)
    assert 0 <= start <= offset <= end <= len(script)
