import pytest

from tablemill.model.languages import Language
from tablemill.model.steps import Step
from tablemill.model.transformation import Code
from tablemill.sql.code_titles import code_title


@pytest.mark.parametrize(
    ("name", "script", "title"),
    [
        ("Code 1", 'CREATE TABLE a AS SELECT 1; CREATE VIEW "Net sales" AS FROM a', "Net sales"),
        ("Code 1", "CREATE TABLE a AS SELECT 1; CREATE TABLE scrap AS FROM a; DROP TABLE scrap", "a"),
        ("Code 2 2 (copy)", "CREATE TABLE a AS SELEC", "a (copy)"),
        ("Code 1", "-- CREATE TABLE a\nSELECT 1", "Code 1"),
        ("Code 1", 'CREATE TABLE "{{ name }}" AS SELECT 1', "Code 1"),
        ("Code 1", "CREATE TABLE {{ name }} AS SELECT 1", "Code 1"),
        ("Code 1 of mine", "CREATE TABLE a AS SELECT 1", "Code 1 of mine"),
        ("Join 2 (unnamed step)", Step("join_by_id", ("a", "b"), "join_by_id_2").script(), "Join 2"),
        ("Join (unnamed step)", Step("join_by_id", ("a", "b"), "priced").script(), "priced"),
        ("Add prices", Step("join_by_id", ("a", "b"), "priced").script(), "Add prices"),
    ],
)
def test_only_a_code_that_nobody_named_goes_by_its_table(name, script, title):
    assert code_title(Code(name, script), Language.DUCKDB) == title


@pytest.mark.parametrize("language", Language)
def test_each_language_has_titles(language):
    title = code_title(Code("Code 1", "CREATE TABLE totals AS SELECT 1 AS n"), language)
    assert title.lower() == ("totals" if language.is_sql else "code 1")
