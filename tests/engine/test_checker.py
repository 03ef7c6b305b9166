from contextlib import closing
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tablemill.api.operations.storage import DeleteTable, Undo
from tablemill.engine.checking.checker import Checker
from tablemill.model.languages import Language
from tablemill.model.mappings import OutputMapping
from tablemill.model.steps import Step
from tablemill.model.task import Task
from tests.engine.test_previews import CODES, script_of
from tests.support import ENDLESS, RESULT, draft

IN = {"eggs": "in.c-farm.eggs"}


@pytest.fixture
def check(farm):
    return lambda document, *others: farm.checker.check(document, others, Task())


def errors(report):
    return [finding.problem.message for finding in report.findings if finding.is_error]


@pytest.mark.parametrize(
    ("language", "script", "label"),
    [
        ("duckdb", "CREATE TABLE a AS FROM eggs; CREATE TABLE result AS SELECT a.hne FROM a", "Use hen"),
        ("duckdb", "CREATE TABLE result AS FROM egs", "Use eggs"),
        ("duckdb", "CREATE TABLE result AS SELECT uper(hen) FROM eggs", "Use upper"),
        ("duckdb", "CREATE TABLE result AS FROM eggs; UPDATE result SET n = 1 WHERE henn = 'a'", "Use hen"),
        ("snowflake", 'CREATE TABLE "result" AS SELECT hen FROM "eggs"', 'Use "hen"'),
        ("snowflake", 'CREATE TABLE "result" AS SELECT "hen" FROM eggs', 'Use "eggs"'),
        ("bigquery", "CREATE TABLE result AS SELECT e.henn FROM eggs e", "Use hen"),
        ("duckdb", "CREATE TABLE results AS FROM eggs", "Map results instead"),
        (
            "duckdb",
            "/*= CODE: A =*/\nCREATE TABLE result AS FROM b\n/*= CODE: B =*/\nCREATE TABLE b (n INT)",
            "Move B up",
        ),
        (
            "duckdb",
            "/*= DISABLED CODE: B =*/\nCREATE TABLE b (n INT)\n/*= CODE: A =*/\nCREATE TABLE result AS FROM b",
            "Enable B",
        ),
    ],
)
def test_the_first_fix_mends_the_problem(farm, check, language, script, label):
    document = draft(farm, script, IN, language=Language(language))
    [finding] = check(document).findings
    assert finding.fixes[0].label == label
    assert check(finding.fixes[0].apply(document)).findings == []


def test_a_missing_input_and_output_are_added_by_their_fixes(farm, check):
    document = draft(farm, "CREATE TABLE result AS FROM eggs", outputs={})
    for finding in check(document).findings:
        document = finding.fixes[0].apply(document)
    assert (document.inputs[0].source, document.outputs[0].destination) == (IN["eggs"], "out.c-t.result")


def test_each_mistake_is_reported_once_and_hides_no_other(farm, check):
    script = (
        "CREATE TABLE a AS SELECT typo FROM eggs; CREATE TABLE result AS SELECT typo FROM a;\nSELECT other FROM eggs"
    )
    assert [finding.problem.place.line for finding in check(draft(farm, script, IN)).findings] == [1, 2]


@pytest.mark.parametrize(
    ("language", "script"),
    [
        (
            "duckdb",
            "CREATE TABLE p AS PIVOT eggs ON hen USING sum(n); CREATE TABLE q AS FROM p;"
            "CREATE TABLE result AS SELECT a FROM q",
        ),
        ("duckdb", f"CREATE TABLE result AS {ENDLESS}; INSERT INTO result {ENDLESS}; {ENDLESS}"),
        (
            "duckdb",
            "CREATE TABLE result AS SELECT 1 / count(*) FROM eggs; SELECT error('stop') WHERE NOT EXISTS (FROM eggs)",
        ),
        (
            "duckdb",
            "CREATE TABLE result (n INT); SET ABORT_TRANSFORMATION = (SELECT if(count(*) = 0, 'no', '') FROM eggs)",
        ),
        (
            "snowflake",
            """CREATE TABLE p AS SELECT * FROM "eggs" PIVOT (SUM("n") FOR "hen" IN (ANY));
            CREATE TABLE "result" AS SELECT "'a'" FROM p""",
        ),
        ("bigquery", "IF EXISTS (SELECT 1 FROM eggs) THEN CREATE TABLE result AS SELECT 1 AS n; END IF"),
        ("bigquery", "ASSERT (SELECT COUNT(*) FROM eggs) > 0; CREATE TABLE result AS SELECT * FROM in_c_farm.eggs"),
    ],
)
def test_what_only_data_can_tell_is_no_error(farm, check, language, script):
    assert errors(check(draft(farm, script, IN, language=Language(language)))) == []


def test_a_computed_name_that_a_run_refuses_is_an_error(farm, check):
    script = "SET VARIABLE t = (SELECT max(hen) FROM eggs); CREATE TABLE result AS FROM query_table(getvariable('t'))"
    assert "name that is computed" in str(errors(check(draft(farm, script, IN))))


def test_columns_come_from_upstream_transformations_that_never_ran(farm, check):
    first = draft(farm, "CREATE TABLE result AS SELECT n * 2 AS twice FROM eggs", IN, name="first")
    second = draft(farm, 'CREATE TABLE x AS FROM "out.c-farm".result', outputs={"x": "out.c-farm.x"}, name="second")
    third = draft(farm, "SELECT twize FROM x", {"x": "out.c-farm.x"}, {}, name="third")
    report = check(third, first, second, third)
    assert errors(report) == ['Referenced column "twize" not found in FROM clause! Did you mean twice?']
    assert [(column.name, column.type) for column in report.known_before(0).tables["x"].columns] == [
        ("twice", "BIGINT")
    ]


def test_transformations_that_feed_each_other_end_without_false_errors(farm, check):
    a = draft(farm, "CREATE TABLE result AS SELECT n FROM b", {"b": "out.c-x.b"}, {"result": "out.c-x.a"}, name="a")
    b = draft(farm, "CREATE TABLE result AS SELECT n FROM a", {"a": "out.c-x.a"}, {"result": "out.c-x.b"}, name="b")
    assert errors(check(a, a, b)) == []


def test_mappings_are_checked(farm, check):
    document = draft(farm, "CREATE TABLE result AS FROM eggs; FROM feed", IN | {"feed": "in.c-farm.feed"})
    document = replace(document, outputs=(OutputMapping("result", RESULT, primary_key=("id",)),))
    missing, key, shared = errors(check(document, draft(farm, "", name="Rival")))
    assert ("in.c-farm.feed" in missing, '"id"' in key, 'also written by "Rival"' in shared) == (True, True, True)


@pytest.mark.parametrize("language", CODES)
@settings(max_examples=5, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_a_check_after_edits_equals_a_first_check(farm, check, language, data):
    quote = "`" if language is Language.BIGQUERY else '"'
    reshaping = [
        f'CREATE OR REPLACE TABLE "{t}" AS SELECT {c} FROM "eggs"' for t in "ab" for c in ('"hen"', '"oops"', "*")
    ]
    pool, codes = CODES[language] + [code.replace('"', quote) for code in reshaping] * 2, CODES[language][:2]
    for _ in range(6):
        at = data.draw(st.integers(0, len(codes)))
        codes[at : at + data.draw(st.integers(0, 1))] = [data.draw(st.sampled_from(pool))]
        document = draft(farm, script_of(codes), IN, {}, language=language)
        with closing(Checker(farm.database)) as fresh:
            first = fresh.check(document, [], Task())
        assert errors(check(document)) == errors(first)


@pytest.mark.parametrize(
    ("language", "table"),
    [
        ("duckdb", '"in.c-farm".eggs'),
        ("duckdb", 'storage."in.c-farm".eggs'),
        ("snowflake", 'DB."in.c-farm"."eggs"'),
        ("bigquery", "`in_c_farm.eggs`"),
    ],
)
def test_a_table_that_is_named_in_full_is_missed_once_it_is_gone(farm, check, language, table):
    document = draft(farm, f"CREATE TABLE eggs AS SELECT * FROM {table}", outputs={}, language=Language(language))
    assert errors(check(document)) == []
    farm.apply(DeleteTable(IN["eggs"]))
    [error] = errors(check(document))
    assert error.startswith("There is no Storage table")
    farm.apply(Undo())
    assert errors(check(document)) == []


@pytest.mark.parametrize(
    ("above", "inputs", "cause"),
    [
        ("CREATE TABLE a AS SELECT hne FROM eggs", IN, "hne"),
        ("CREATE TABEL a AS FROM eggs", IN, "TABEL"),
        ("CREATE TABLE z AS SELECT hne FROM eggs; CREATE TABLE a AS FROM z", IN, "hne"),
        ("CREATE TABLE a AS SELECT {{ v }} FROM eggs", IN, "variable"),
        ("CREATE TABLE a AS FROM eggs", {"eggs": "in.c-farm.gone"}, "gone"),
        (Step("formula", ("eggs",), "z").script() + "\n/*= CODE: Z =*/\nCREATE TABLE a AS FROM z", IN, "Fill in"),
        ("CREATE TABLE a AS PIVOT eggs ON hen", IN, "PIVOT"),
    ],
)
def test_one_cause_above_a_step_gives_one_problem(farm, above, inputs, cause):
    step = Step("pivot", ("a",), "result", {"names_from": "hen", "values_from": "n"})
    document = draft(farm, f"/*= CODE: A =*/\n{above}\n/*= CODE: B =*/\n{step.script()}", inputs)
    [error] = errors(farm.catalog.check(document, Task()))
    assert cause in error and cause in farm.jobs.run(document).problem.message
