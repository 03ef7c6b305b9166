import duckdb
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablemill.dialects.syntax.tokens import TokenKind, tokenize
from tablemill.model.languages import Language
from tablemill.sql.editor.formatting import format_sql

MESSY = """-- The best hens
create or replace table best as with laid as (select hen,sum(n)::INT n from eggs
where n>=1 group by hen), c as (select 1)
select l.hen,   l.n as Order, -- eggs in all
case when l.n between 1 and 5 then 'few'
when l.n > 5 and l.hen is distinct from 'Ada Lovelace' then 'many' else 'none' end as amount,
left(l.hen, 1) from laid l left join c on true order by 2 desc;select 1;  -- done"""
TIDY = """-- The best hens
CREATE OR REPLACE TABLE best AS
WITH laid AS (
    SELECT hen, sum(n)::INT n
    FROM eggs
    WHERE n>=1
    GROUP BY hen
),
c AS (
    SELECT 1
)
SELECT
    l.hen,
    l.n AS Order, -- eggs in all
    CASE
        WHEN l.n BETWEEN 1 AND 5 THEN 'few'
        WHEN l.n > 5 AND l.hen IS DISTINCT FROM 'Ada Lovelace' THEN 'many'
        ELSE 'none'
    END AS amount,
    LEFT(l.hen, 1)
FROM laid l
LEFT JOIN c ON TRUE
ORDER BY 2 DESC;

SELECT 1; -- done"""


def test_a_messy_code_becomes_tidy_and_stays_so():
    assert format_sql(MESSY, Language.DUCKDB) == format_sql(TIDY, Language.DUCKDB) == TIDY


@pytest.mark.parametrize(
    "query",
    [
        "select 'a'\n'b' as x, 1 - -1 as y, {'from': 1}.from as z, [1,2][1:1] as w",
        "select e'\\n' as Select, 2**3 as p, 7//2 as q, '{\"a\":1}'->>'a' as r /* x */ -- y",
    ],
)
def test_the_result_is_the_same(query):
    before, after = (duckdb.sql(sql) for sql in (query, format_sql(query, Language.DUCKDB)))
    assert (before.columns, before.fetchall()) == (after.columns, after.fetchall())


WORDS = ["select ", "from ", "case ", " end", "with ", " and ", "-- c\n", "/* d */", "'s'", "x" * 40, " ", *"(),;-."]


@given(st.lists(st.sampled_from(WORDS), max_size=25).map("".join), st.sampled_from(Language))
def test_no_token_or_comment_is_ever_lost(script, language):
    def spelled(sql):
        return [t.text.lower() if t.kind is TokenKind.WORD else t.text for t in tokenize(sql, language)]

    assert spelled(format_sql(script, language)) == spelled(script)


def test_each_pipe_operator_starts_a_line():
    lines = ["FROM t", "|> WHERE a | b > 1", "|> LEFT JOIN u USING (a)", "|> AGGREGATE MAX(b) GROUP BY a"]
    assert format_sql(" ".join(lines), Language.BIGQUERY) == "\n".join(lines)
