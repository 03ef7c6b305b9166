"""Procedures, earlier results and INFORMATION_SCHEMA in whole transformations: jobs, plans, checks and previews."""

from contextlib import closing

import pytest

from tablemill.engine.previews.previewer import Spot
from tablemill.model.errors import SqlError
from tablemill.model.languages import Language
from tablemill.model.task import Task
from tablemill.sql.editor.formatting import format_sql
from tablemill.sql.plan.script import Plan
from tablemill.sql.plan.statements import ANY, Volatility, plan_code
from tablemill.sql.substitution import substitute
from tests.engine.test_previews import script_of, seen
from tests.support import draft, result_of, run, upload

SNOWFLAKE, BIGQUERY = Language.SNOWFLAKE, Language.BIGQUERY
INPUTS = {"eggs": "in.c-farm.eggs"}
FAILING = {  # on their third lines
    "dollars": (SNOWFLAKE, "CREATE PROCEDURE p() RETURNS INT AS $$ BEGIN\nSELECT 'a';\nSELECT 1 / 0; END $$"),
    "quotes": (
        SNOWFLAKE,
        "CREATE PROCEDURE p() RETURNS INT AS 'BEGIN\nSELECT ''\\\\n'''''', ''b'';\nSELECT 1 / 0; END'",
    ),
    "bigquery": (BIGQUERY, "CREATE PROCEDURE p() BEGIN\nSELECT 'a';\nSELECT 1 / 0; END"),
}
COPYING = """CREATE PROCEDURE copy_of(name VARCHAR) RETURNS INT AS $$
DECLARE listed VARCHAR;
BEGIN
    SELECT LISTAGG('"' || column_name || '"', ', ') WITHIN GROUP (ORDER BY ordinal_position DESC) INTO :listed
    FROM information_schema.columns WHERE table_name = :name AND (SELECT COUNT(*) FROM "eggs") > 0;
    EXECUTE IMMEDIATE 'CREATE TABLE result AS SELECT ' || listed || ' FROM "' || name || '" ORDER BY 1';
END $$"""


@pytest.mark.parametrize(("language", "procedure"), FAILING.values(), ids=FAILING)
def test_an_error_in_a_procedure_is_at_its_line(project, language, procedure):
    problem = run(project, f"{procedure};\nCALL p()", outputs={}, language=language).problem
    assert (problem.place.line, problem.place.column, "procedure" in problem.message) == (3, 1, False)
    problem = run(project, script_of([procedure, "SELECT 1;\nCALL p()"]), outputs={}, language=language).problem
    assert (problem.place.code, problem.place.line) == ("c1", 2)
    assert problem.message.endswith("This happened in the procedure P, at line 3 of its code.")


def test_a_procedure_with_dynamic_sql_runs_and_previews_without_a_false_problem(farm):
    codes = [COPYING, "CALL copy_of('eggs')", 'SELECT "n" FROM result']
    document = draft(farm, script_of(codes), INPUTS, language=SNOWFLAKE)
    assert farm.checker.check(document, [], Task()).findings == []
    with closing(farm.previewer()) as previewer:
        assert seen(previewer.preview(document, Spot(2), Task())) == [("3",), ("4",), ("5",)]
    assert result_of(farm, script_of(codes), INPUTS, language=SNOWFLAKE) == [("3", "a"), ("4", "a"), ("5", "b")]


def test_a_check_ends_a_recursion_and_finds_a_mistake_in_a_procedure(farm):
    script = """CREATE TABLE result (n INT64);
        CREATE PROCEDURE fill() BEGIN
            INSERT result SELECT MAX({}) FROM eggs;
            IF (SELECT COUNT(*) FROM result) < 3 THEN CALL fill(); END IF;
        END;
        CALL fill()"""

    def problems(column):
        document = draft(farm, script.format(column), INPUTS, language=BIGQUERY)
        return [each.problem.place.line for each in farm.checker.check(document, [], Task()).findings]

    assert (problems("n"), problems("m")) == ([], [3])
    assert result_of(farm, script.format("n"), INPUTS, language=BIGQUERY) == [("5",)] * 3


def test_a_preview_follows_an_edit_of_a_procedure_and_of_the_statement_before_a_scan(farm):
    def shown(*codes):
        document = draft(farm, script_of(codes), INPUTS, {}, language=SNOWFLAKE)
        return seen(previewer.preview(document, Spot(len(codes) - 1), Task()))

    with closing(farm.previewer()) as previewer:
        for n in "12":
            assert shown(f"CREATE PROCEDURE p() RETURNS INT AS BEGIN RETURN {n}; END", "CALL p()") == [(n,)]
        for n in "121":
            assert shown(f"SELECT {n} AS n; SELECT n FROM TABLE(RESULT_SCAN(-1))") == [(n,)]


def test_the_plan_has_what_a_procedure_reads_and_writes(project):
    body = 'BEGIN CREATE TABLE t AS SELECT RANDOM() AS r FROM "in.c-farm"."eggs"; END'
    [whole] = plan_code(f"CREATE PROCEDURE p() RETURNS INT AS $$ {body} $$; CALL p()", SNOWFLAKE)
    assert (whole.written, whole.volatility, "in.c-farm.eggs" in whole.reads) == ({"t"}, Volatility.AT_ONCE, True)
    [call] = plan_code("CALL elsewhere(1)", SNOWFLAKE)
    assert (call.written, call.is_opaque) == ({ANY}, True)
    [tree] = plan_code("SELECT a FROM t, u WHERE b(+) = c START WITH d CONNECT BY PRIOR e = f", SNOWFLAKE)
    assert (tree.reads, tree.columns) == ({"t", "u"}, set("abcdef"))


@pytest.mark.parametrize(
    ("language", "rows"),
    [
        (SNOWFLAKE, "information_schema.tables WHERE table_schema = 'in.c-farm'"),
        (BIGQUERY, "in_c_farm.INFORMATION_SCHEMA.TABLES"),
    ],
)
def test_the_information_schema_has_every_table_of_a_bucket_that_the_script_names(farm, language, rows):
    upload(farm, "in.c-farm.hens", "name\na\n")
    upload(farm, "in.c-shop.sales", "n\n1\n")
    script = f"CREATE TABLE result AS SELECT table_name FROM {rows} ORDER BY 1"
    assert result_of(farm, script, language=language) == [("eggs",), ("hens",)]
    plan = Plan.of(draft(farm, script, language=language))
    assert ([t.id.name for t in plan.storage_tables(farm.storage.tables())], plan.volatility) == (
        ["eggs", "hens"],
        Volatility.AT_ONCE,
    )


def test_a_bucket_in_a_text_is_no_dependency_without_the_information_schema(project):
    assert Plan.of(draft(project, "BEGIN SELECT 'in_c_farm'; END", language=BIGQUERY)).full_names() == set()


def test_an_input_has_its_change_time_where_the_script_drops_it(farm):
    script = 'ALTER TABLE "eggs" DROP COLUMN "_timestamp"; CREATE TABLE result AS SELECT MAX("n") AS n FROM "eggs"'
    assert result_of(farm, script, INPUTS, language=SNOWFLAKE) == [("5",)]


def test_a_value_cannot_add_a_statement_to_a_procedure():
    script = "CREATE PROCEDURE p() RETURNS INT AS $$ BEGIN SELECT '{{ x }}'; END $$"
    assert "'tea'" in substitute(script, {"x": "tea"}, SNOWFLAKE).text
    with pytest.raises(SqlError, match="cannot stand here"):
        substitute(script, {"x": "'; DROP TABLE t; SELECT '"}, SNOWFLAKE)


def test_a_hierarchy_is_formatted_clause_by_clause():
    script = "select a from t, u where b(+) = c start with d connect by prior e = f"
    lines = ["SELECT a", "FROM t, u", "WHERE b(+) = c", "START WITH d", "CONNECT BY prior e = f"]
    assert format_sql(script, SNOWFLAKE).splitlines() == lines


def test_a_script_knows_its_own_id(project):
    assert result_of(project, "CREATE TABLE result AS SELECT $KBC_CONFIGID AS id", language=SNOWFLAKE) == [("t",)]


def test_a_variable_that_is_null_only_without_rows_is_no_problem(farm):
    script = 'SET n = (SELECT MAX("n") FROM "eggs"); CREATE TABLE result AS SELECT SEQ4() s FROM TABLE(GENERATOR({}))'
    checked = (draft(farm, script.format(f"ROWCOUNT => {n}"), INPUTS, language=SNOWFLAKE) for n in ("$n", "NULL"))
    assert [len(farm.checker.check(each, [], Task()).findings) for each in checked] == [0, 1]
