import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tablemill.model.errors import SqlError
from tablemill.model.languages import Language
from tablemill.sql.substitution import substitute
from tests.support import result_of

QUOTED = [
    (Language.DUCKDB, "'{{ v }}'"),
    (Language.DUCKDB, "E'{{v}}'"),
    (Language.SNOWFLAKE, "'{{ v }}'"),
    (Language.BIGQUERY, "'{{ v }}'"),
    (Language.BIGQUERY, '"""{{ v }}"""'),
]


@pytest.mark.parametrize(("language", "string"), QUOTED)
@settings(max_examples=8, suppress_health_check=list(HealthCheck))
@given(value=st.lists(st.sampled_from([*"'\"`\\;\n$é", "--", "/*", "{{v}}"]), min_size=2, max_size=8).map("".join))
def test_a_value_in_quotes_arrives_as_the_same_text(project, language, string, value):
    script = f"CREATE TABLE result AS SELECT {string} AS v"
    assert result_of(project, script, language=language, variables={"v": value}) == [(value,)]


@pytest.mark.parametrize(
    ("script", "value", "expected"),
    [
        ("SELECT 1-{{v}}", "-5", "SELECT 1- -5"),
        ('FROM "t_{{ v }}"', 'a"b', 'FROM "t_a""b"'),
        ("WHERE x IN ({{ v }}) -- {{ other }}", "'a;', 'b'", "WHERE x IN ('a;', 'b') -- {{ other }}"),
        ("FROM sales_{{ v }}", "2026", "FROM sales_2026"),
    ],
)
def test_where_a_value_may_stand(script, value, expected):
    assert substitute(script, {"v": value}, Language.DUCKDB)[::2] == (expected, ())


@pytest.mark.parametrize(
    ("language", "script", "value"),
    [
        (Language.DUCKDB, "SELECT {{v}}", "1; DROP TABLE t"),
        (Language.DUCKDB, "DELETE FROM t WHERE a = {{v}} AND b", "a --"),
        (Language.DUCKDB, "SELECT {{v}}, ';'", "'"),
        (Language.DUCKDB, r"SELECT {{v}}'\', ';'", "E"),
        (Language.DUCKDB, "SELECT $${{v}}$$", "$$; SELECT $$"),
        (Language.BIGQUERY, "SELECT r'{{v}}'", "'"),
        (Language.SNOWFLAKE, "EXECUTE IMMEDIATE $$ BEGIN SELECT '{{v}}'; END $$", "'; DROP TABLE t; SELECT '"),
    ],
)
def test_no_value_adds_a_statement_or_hides_a_part_of_one(language, script, value):
    with pytest.raises(SqlError):
        substitute(script, {"v": value}, language)
