import csv
import io
from dataclasses import replace

import pytest

from tablemill.api import Project
from tablemill.model import edits, step_edits
from tablemill.model.mappings import InputMapping
from tablemill.model.markers import format_script, parse_script
from tablemill.model.names import TableId
from tablemill.model.steps import Step, sql_in, step_in
from tablemill.model.task import Task
from tablemill.model.transformation import Code
from tests.catalog.steps import SQL_LANGUAGES, chain, outcome
from tests.support import RESULT, draft, upload

AWKWARD = ["it's", 'a "b" `c`', "back\\slash\\", "*/ -- ; #", "{{ x }}", "100%_", "two\nlines", "$$ žluť"]


@pytest.mark.parametrize("language", SQL_LANGUAGES)
def test_every_example_holds(project, language):
    library = project.catalog.library()
    ids = [id for id, specification in library.steps.items() if specification.exists_in(language)]
    faults = {id: fault for id in ids if (fault := project.catalog.test(id, language, {}, Task()))}
    assert (faults, library.broken) == ({}, {})
    assert len(ids) > 45


@pytest.mark.parametrize("language", SQL_LANGUAGES)
def test_any_name_and_any_value_works(project, language):
    name, text = 'it\'s a "b" `c` */ \\ order', io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([[name, "select"], *([value, 1] for value in [*AWKWARD, "other"])])
    upload(project, "in.c-farm.eggs", text.getvalue())
    document = chain(
        project,
        ("filter_by_keywords", {"column": name, "keywords": AWKWARD}),
        ("apply_operation", {"column": "select", "operator": "subtract", "value": "-1", "result_name": "1 from"}),
        ("replace_string", {"column": name, "old_string": "{{ x }}", "new_string": "'{{y}}'"}),
        language=language,
    )
    assert parse_script(format_script(document.blocks)) == document.blocks
    assert sorted(outcome(project, document)) == sorted((v.replace("{{ x }}", "'{{y}}'"), "1", "2") for v in AWKWARD)
    assert [c.name for c in project.storage.table(TableId.parse(RESULT)).columns] == [name, "select", "1 from"]


@pytest.mark.parametrize("language", SQL_LANGUAGES)
def test_a_column_may_be_named_like_a_keyword(project, language):
    upload(project, "in.c-farm.eggs", "Check,at\n1,2\n")
    document = chain(project, ("add_columns", {"columns": "Check,at", "result_name": "both"}), language=language)
    assert outcome(project, document) == [("1", "2", "3")]


def test_a_variable_can_stand_for_a_value(farm):
    document = chain(
        farm,
        ("compare_with_number", {"column": "n", "comparator": "greater", "comparison_value": "{{ least }}"}),
        ("contains_keyword", {"column": "hen", "keyword": "{{ hen }}"}),
        variables={"least": "3", "hen": "a"},
    )
    assert outcome(farm, document) == [("a", "4")]


def test_a_run_follows_the_columns_as_they_are_now(farm):
    document = chain(farm, ("rename_columns", {"renames": ["n:eggs"]}))
    document = farm.catalog.finish(document, document.blocks[0].codes[0].key, Task())
    upload(farm, "in.c-farm.eggs", "hen,n,coop\na,3,north\n")
    assert outcome(farm, document) == [("a", "3", "north")]
    assert "coop" in farm.jobs.linked(document).blocks[0].codes[0].script
    upload(farm, "in.c-farm.eggs", "hen,count\na,3\n")
    assert 'has no column "n"' in str(farm.jobs.run(document).problem)


def test_an_unfinished_step_is_the_only_problem(farm):
    document = chain(farm, ("is_not_null", {}), ("remove_duplicates", {}))
    problems = [f.problem for f in farm.checker.check(document, [], Task()).findings]
    assert [(problem.place.index, problem.message) for problem in problems] == [(0, 'Fill in "Column".')]


@pytest.mark.parametrize(
    ("id", "parameters", "message"),
    [
        ("add_columns", {"columns": "n", "result_name": "HEN"}, "already"),
        ("add_columns", {"columns": "n,hen", "result_name": "x"}, "must be a numeric column"),
        ("replace_null", {"column": "n", "replacement_value": "0; DROP TABLE s0"}, "not a number"),
        ("formula", {"formula": "1; DROP TABLE s0; SELECT 1", "result_name": "x"}, "one query"),
        ("rename_columns", {"renames": "n:Hen"}, "Two columns"),
        ("is_not_null", {"column": "n", "colum": "n"}, 'no parameter "colum"'),
        ("change_type", {"column": "n", "type": "int"}, '"Type" cannot be "int". Choose from: Text, Whole number'),
        ("change_type", {"column": "n", "type": "Date"}, '"n" cannot become a date directly'),
        ("is_not_nul", {}, "Did you mean is_not_null"),
    ],
)
def test_a_wrong_form_stops_the_job(farm, id, parameters, message):
    assert message in str(farm.jobs.run(chain(farm, (id, parameters))).problem)


def test_sql_that_was_edited_by_hand_is_kept(farm):
    document = chain(farm, ("remove_duplicates", {}))
    key = document.blocks[0].codes[0].key
    script = edits.find(farm.catalog.finish(document, key, Task()), key).script
    assert step_in(script) and sql_in(script) == "CREATE TABLE s1 AS\nSELECT DISTINCT *\nFROM s0;"
    edited = edits.change(document, key, script=script.replace("FROM s0", "FROM s0 WHERE n = 5"))
    assert outcome(farm, edited) == [("b", "5")]


def test_a_step_keeps_its_rows_when_later_sql_changes_its_input(farm):
    document = chain(farm, ("is_not_null", {"column": "n"}), ("remove_duplicates", {}))
    document = step_edits.insert_after(document, Code("Empty", "DELETE FROM s0"), document.blocks[0].codes[0].key)
    assert len(outcome(farm, document)) == 3


@pytest.mark.parametrize("language", SQL_LANGUAGES)
def test_a_chain_does_not_fail_on_rows_that_it_has_removed(project, language):
    upload(project, "in.c-farm.eggs", "hen,n,days\na,3,1\nb,none,0\n")
    upload(project, "in.c-farm.hens", "hen\na\n")
    document = chain(
        project,
        ("remove_duplicates", {}),
        ("change_type", {"column": "n", "type": "integer"}),
        ("divide_columns", {"dividend_column": "n", "divisor_column": "days", "result_name": "rate"}),
        ("compare_with_number", {"column": "rate", "comparator": "greater", "comparison_value": "1"}),
        language=language,
    )
    join = Step("join_by_id", ("s0", "hens"), "s1", {"column_left": "hen", "column_right": "hen"})
    document = edits.change(document, document.blocks[0].codes[0].key, script=join.script())
    document = replace(document, inputs=(*document.inputs, InputMapping("in.c-farm.hens", "hens")))
    assert outcome(project, document) == [("a", "3", "1", "3.0")]


@pytest.mark.parametrize("language", SQL_LANGUAGES)
def test_a_join_counts_its_matches(farm, language):
    upload(farm, "in.c-farm.hens", "hen,n\na,1\na,2\nc,1\n")
    document = draft(farm, "", {"eggs": "in.c-farm.eggs", "hens": "in.c-farm.hens"}, language=language)
    code = Code(
        "Join", Step("join_by_id", ("eggs", "hens"), "result", {"column_left": "hen", "column_right": "hen"}).script()
    )
    report = farm.checker.check(step_edits.append(document, code), [], Task())
    assert [column.name for column in report.binding.tables["result"].columns] == ["hen", "n", "n_hens"]
    assert farm.catalog.ask(report, code.key, "join_by_id_summary", Task()) == [
        {"Matched": "2", "Left over on the left": "1", "Left over on the right": "1", "Multiplied": "2"}
    ]


def test_the_example_is_stored_as_it_is_generated(tmp_path):
    with Project.create(tmp_path / "cafe", "cafe-steps") as project:
        document = project.transformations.get("best-drinks")
        assert project.checker.check(document, [], Task())[:2] == (document, [])
        assert project.run("best-drinks").written[0].rows == 12


@pytest.mark.parametrize("language", SQL_LANGUAGES)
def test_a_budget_is_compared_whole_for_the_time_that_the_actuals_cover(project, language):
    upload(project, "in.c-farm.eggs", "day,hen,n\n2026-02-01,a,3\n2026-02-01,a,4\n2026-03-01,,1\n")
    months = "".join(f"2026-0{month}-01,a,5\n" for month in range(1, 5))
    upload(project, "in.c-farm.plan", f"month,hen,n\n{months}2026-02-01,b,2\n")

    def compared(*keys):
        document = draft(project, "", {"eggs": "in.c-farm.eggs", "plan": "in.c-farm.plan"}, language=language)
        parameters = {"keys": list(keys), "actual": "n", "budget": "n"}
        step = Step("compare_with_budget", ("eggs", "plan"), "result", parameters)
        return step_edits.append(document, step_edits.new_step_code(document, step.id, step))

    assert sorted(outcome(project, compared("day:month", "hen:hen")), key=str) == [
        ("2026-02-01", "a", "7", "5", "2"),
        ("2026-02-01", "b", "0", "2", "-2"),
        ("2026-03-01", "a", "0", "5", "-5"),
        ("2026-03-01", None, "1", "0", "1"),
    ]
    assert "different types" in str(project.jobs.run(compared("day:hen")).problem)
