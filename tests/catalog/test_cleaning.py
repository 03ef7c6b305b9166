"""Steps that read numbers and dates, join keys of different types, and reshape tables."""

import csv
import io
import re
from dataclasses import replace
from decimal import Decimal

import pytest

from tablemill.catalog.suggestions import with_suggestions
from tablemill.model import step_edits
from tablemill.model.languages import Language
from tablemill.model.names import TableId
from tablemill.model.steps import Step, sql_in
from tablemill.model.task import Task
from tablemill.sql.editor.scope import Relation
from tests.catalog.steps import SQL_LANGUAGES, chain, outcome
from tests.catalog.test_own_steps import add_step
from tests.support import RESULT, command, draft, result_of, run, upload

SOURCE = "in.c-farm.eggs"
NUMBERS = {
    "12,400": "12400", "$12.50": "12.5", "-$1,234,567.25": "-1234567.25", "$-3": "-3", "(€ 1,200)": "-1200",
    "7-": "-7", "−8": "-8", " +.5 ": "0.5", "12.5%": "0.125", "1 200 Kč": "1200", "1\u00a0200": "1200", "5.": "5",
    "CHF 1'200.10": "1200.1", "12,34,567": "1234567", "1e-3": "0.001", "007": "7", "US$ 4": "4", " ": None,
}  # fmt: skip
NO_NUMBERS = ["few", "1,5", "0,123", "12,34", "1.234,5", "1 2", "1$2", "3-4", "--1", "(5", "$", "SKU 12", "5k", "1e99"]
DATES = {
    "Jan": "2026-01-01", "SEPT.": "2026-09-01", "March 2025": "2025-03-01", "Feb-24": "2024-02-01",
    "Dec '99": "1999-12-01", "31 Mar 2026": "2026-03-31", "March 3rd, 2026": "2026-03-03", "1-Aug-26": "2026-08-01",
    "Tue, 5 May 2026 14:30": "2026-05-05", "Mar 15": "2026-03-15", "2026 Oct": "2026-10-01", "2026-3-4": "2026-03-04",
    "2026-03-04T23:10:00Z": "2026-03-04", "2026/03": "2026-03-01", "11/2026": "2026-11-01", "20260304": "2026-03-04",
    "31/03/2026": "2026-03-31", "03/31/2026": "2026-03-31", "4.4.2026": "2026-04-04", "Q3 2025": "2025-07-01",
    "Q4": "2026-10-01", "1. März 2026": "2026-03-01", "2 de enero de 2026": "2026-01-02", "1er août 2026": "2026-08-01",
    " ": None,
}  # fmt: skip
NO_DATES = [
    "Total",
    "Marble 2026",
    "30 Feb 2026",
    "03/04/2026",
    "26/03/31",
    "2026-13-01",
    "Q5 2026",
    "45000",
    "Jan Feb",
]


def store(project, table, query):
    assert run(project, f"CREATE TABLE result AS {query}", outputs={"result": table}).problem is None


def store_texts(project, texts):
    listed = ", ".join("'" + text.replace("'", "''") + "'" for text in texts)
    store(project, SOURCE, f"SELECT unnest([{listed}]) AS written, written AS v")


def converted(project, id, language=Language.DUCKDB, **parameters):
    return dict(outcome(project, chain(project, (id, {"column": "v", **parameters}), language=language)))


def problem_of(project, *steps, **settings):
    return str(project.jobs.run(chain(project, *steps, **settings)).problem)


def columns(project):
    return [column.name for column in project.storage.table(TableId.parse(RESULT)).columns]


def of_two(project, id, parameters, **settings):
    """A transformation of one step, on the tables `left` and `right` of the farm."""
    document = draft(project, "", {"l0": "in.c-farm.left", "r0": "in.c-farm.right"}, **settings)
    step = Step(id, ("l0", "r0"), "result", parameters)
    return step_edits.append(document, step_edits.new_step_code(document, id, step))


@pytest.mark.parametrize("language", SQL_LANGUAGES)
def test_text_to_number_reads_numbers_as_people_write_them(project, language):
    store_texts(project, [*NUMBERS, *NO_NUMBERS])
    found = converted(project, "text_to_number", language, on_error="empty")
    expected = NUMBERS | dict.fromkeys(NO_NUMBERS)
    assert {k: v and Decimal(v) for k, v in found.items()} == {k: v and Decimal(v) for k, v in expected.items()}
    assert '"few" in v is not a number' in problem_of(project, ("text_to_number", {"column": "v"}), language=language)


def test_text_to_number_takes_a_decimal_comma_and_a_column_that_is_numbers_already(project):
    store_texts(project, ["1.234,5 €", "1,5", ""])
    found = converted(project, "text_to_number", decimal_mark="comma")
    assert [value and float(value) for value in found.values()] == [1234.5, 1.5, None]
    store(project, SOURCE, "SELECT 'a' AS written, 1.234 AS v")
    assert float(converted(project, "text_to_number", decimal_mark="comma")["a"]) == 1.234


@pytest.mark.parametrize("language", SQL_LANGUAGES)
def test_text_to_date_reads_month_names_and_guesses_nothing(project, language):
    store_texts(project, [*DATES, *NO_DATES])
    found = converted(project, "text_to_date", language, year="2026", on_error="empty")
    assert found == DATES | dict.fromkeys(NO_DATES)
    assert '"Jan" in v has no year' in problem_of(project, ("text_to_date", {"column": "v"}), language=language)


def test_text_to_date_asks_for_the_order_of_day_and_month(project):
    store_texts(project, ["03/04/2026", "1.2.26"])
    assert "could have the day or the month first" in problem_of(project, ("text_to_date", {"column": "v"}))
    assert list(converted(project, "text_to_date", order="day_first").values()) == ["2026-04-03", "2026-02-01"]
    assert list(converted(project, "text_to_date", order="month_first").values()) == ["2026-03-04", "2026-01-02"]


@pytest.mark.parametrize(
    ("language", "type"),
    [*((each, "DECIMAL(9,2)") for each in SQL_LANGUAGES), (Language.DUCKDB, "DOUBLE"), (Language.DUCKDB, "BIGINT")],
)
def test_a_number_key_matches_the_text_that_spells_it(project, language, type):
    store(project, "in.c-farm.left", f"SELECT unnest([2, 10, 7, 3])::{type} AS size, 'L' AS l")
    store(project, "in.c-farm.right", "SELECT unnest(['2', '10.000', ' 07', '3.001', 'XL']) AS size, 'R' AS r")
    parameters = {"column_left": "size", "column_right": "size", "join_type": "full_outer"}
    found = outcome(project, of_two(project, "join_by_id", parameters, language=language))
    assert sorted(size for size, left, right in found if left and right) == [" 07", "10.000", "2"]
    assert sorted(size for size, left, _ in found if not left) == ["3.001", "XL"]


def test_a_listed_value_finds_its_number(project):
    upload(project, SOURCE, "size,n\n1.5,1\n2,2\n3,4\n")
    assert outcome(project, chain(project, ("filter_by_keywords", {"column": "size", "keywords": ["2", "x"]}))) == [
        ("2.0", "2")
    ]
    listed = {"names_from": "size", "values": ["2"], "values_from": "n"}
    assert outcome(project, chain(project, ("pivot", listed))) == [("2", "5")] and columns(project) == ["2", "other"]


def test_fill_down_keeps_the_order_of_a_large_table(project):
    store(project, SOURCE, "SELECT CASE WHEN range % 1000 = 0 THEN range END AS head, range AS n FROM range(300000)")
    assert project.jobs.run(chain(project, ("fill_down", {"columns": "head"}))).problem is None
    numbered = "SELECT *, row_number() OVER () - 1 AS i FROM t"
    query = f"SELECT count(*) FROM ({numbered}) WHERE head = n // 1000 * 1000 AND n = i"
    assert result_of(project, f"CREATE TABLE result AS {query}", {"t": RESULT}) == [("300000",)]
    refusal = problem_of(project, ("fill_down", {"columns": "head"}), language=Language.BIGQUERY)
    assert 'Fill down needs a column under "In order of"' in refusal


def test_fill_down_refuses_rows_that_a_grouping_has_left_in_no_order(project):
    upload(project, SOURCE, "shop,line\nMill,1\n,2\n")
    grouped, filled = ("group_by", {"group_by_columns": "shop,line"}), ("fill_down", {"columns": "shop"})
    assert 'no order after "Group by columns"' in problem_of(project, grouped, filled)
    by_line = ("fill_down", {"columns": "shop", "order_by": "line"})
    assert sorted(outcome(project, chain(project, grouped, by_line))) == [("Mill", "1"), ("Mill", "2")]


def test_unpivot_takes_the_columns_that_a_later_file_adds(project):
    document = chain(project, ("unpivot", {"keep": "shop"}))
    upload(project, SOURCE, "shop,Jan,Feb\nMill,1,2\n")
    assert sorted(outcome(project, document)) == [("Mill", "Feb", "2"), ("Mill", "Jan", "1")]
    upload(project, SOURCE, "shop,Jan,Feb,Mar\nMill,1,2,3\n")
    assert ("Mill", "Mar", "3") in outcome(project, document)


@pytest.mark.parametrize(("parts", "total"), [("Jan,Feb", "FY26 Total"), ("Jan,Feb", "Q1"), ("tea,chai", "Total")])
def test_unpivot_proposes_to_leave_out_a_total_and_still_takes_a_later_column(project, parts, total):
    upload(project, SOURCE, f"shop,{parts},{total}\nMill,1,2,3\n")
    tables = {"eggs": Relation("eggs", project.storage.table(TableId.parse(SOURCE)).columns)}
    step = with_suggestions(project.catalog.library(), Step("unpivot", ("eggs",), "long", {}), tables)
    document = chain(project, ("unpivot", step.parameters))
    upload(project, SOURCE, f"shop,{parts},Mar,{total}\nMill,1,2,4,7\n")
    assert sorted((shop, value) for shop, _, value in outcome(project, document)) == [("Mill", n) for n in "124"]


@pytest.mark.parametrize("language", SQL_LANGUAGES)
def test_a_month_without_figures_leaves_the_unpivoted_values_numbers(project, language):
    store(project, SOURCE, "SELECT 'Mill' AS shop, 1.5 AS Jan, NULL::VARCHAR AS Feb")
    summing = ("group_by", {"aggregated_columns": ["value:sum", "value:count_rows"]})
    [(total, count)] = outcome(project, chain(project, ("unpivot", {"keep": "shop"}), summing, language=language))
    assert (float(total), count) == (1.5, "2")


@pytest.mark.parametrize("language", SQL_LANGUAGES)
def test_a_pivot_follows_the_data_and_later_steps_know_its_columns(project, language):
    pivot = {"group_by_columns": "shop", "names_from": "month", "values_from": "cups"}
    document = chain(project, ("pivot", pivot), ("rename_columns", {"renames": "Dec:last"}), language=language)
    upload(project, SOURCE, "shop,month,cups\nMill,Dec,1\nMill,Nov,2\n")
    assert outcome(project, document) == [("Mill", "2", "1")]
    assert project.catalog.check(document, Task()).binding.tables["s2"].columns[1].name == "Nov"
    upload(project, SOURCE, "shop,month,cups\nMill,Dec,1\nMill,Nov,2\nMill,Jan,4\nMill,,8\n")
    assert outcome(project, document) == [("Mill", "4", "2", "1", "8")]
    assert columns(project) == ["shop", "Jan", "Nov", "last", "(null)"]
    assert project.catalog.check(document, Task()).binding.tables["s2"].columns[1].name == "Jan"


@pytest.mark.parametrize("language", SQL_LANGUAGES)
def test_any_value_can_head_a_column_of_a_pivot(project, language):
    values = ["tea", "Tea", "shop", 'it\'s "a" `b` \\', "{{ x }}", "two\nlines", "*/ --"]
    csv.writer(text := io.StringIO()).writerows([["shop", "k", "n"], *(["a", v, n] for n, v in enumerate(values))])
    upload(project, SOURCE, text.getvalue())
    pivot = {"group_by_columns": "shop", "names_from": "k", "values_from": "n"}
    [(_, *cells)] = outcome(project, chain(project, ("pivot", pivot), language=language, variables={"x": "y"}))
    assert sorted(cells) == list("0123456") and {"Tea", "tea_2", "shop_2", "two lines"} < set(columns(project))


def test_the_sql_of_a_pivot_stops_at_a_value_that_it_has_no_column_for(farm):
    document = chain(farm, ("pivot", {"names_from": "hen", "values_from": "n"}))
    sql = sql_in(farm.catalog.check(document, Task()).document.blocks[0].codes[0].script)
    assert result_of(farm, sql.replace("s1", "result"), {"s0": SOURCE}) == [("7", "5")]
    upload(farm, SOURCE, "hen,n\nc,1\n")
    assert "has no column for" in str(run(farm, sql.replace("s1", "result"), {"s0": SOURCE}).problem)
    store(farm, SOURCE, "SELECT range AS hen, 1 AS n FROM range(1001)")
    assert "more than 1,000 columns" in str(farm.jobs.run(document).problem)


@pytest.mark.parametrize("language", SQL_LANGUAGES)
def test_group_by_takes_dates_by_their_month(project, language):
    upload(project, SOURCE, "at,Check\n2026-01-05,1\n2026-01-31,2\n2026-02-01,4\n")
    grouping = {"group_by_columns": "at", "period": "month", "aggregated_columns": "Check:sum"}
    found = outcome(project, chain(project, ("group_by", grouping), language=language))
    assert sorted(found) == [("2026-01-01", "3"), ("2026-02-01", "4")] and columns(project) == ["month", "Check"]


@pytest.mark.parametrize("language", SQL_LANGUAGES)
def test_an_own_step_may_quote_its_names(project, language):
    upload(project, SOURCE, "hen,egg count\nhen,3\n")
    body = (
        'SELECT "hen", t."{{ column }}" * 2 AS "{{ column }} x2", `{{ column }}` AS "same" FROM {{ ref(dbt_model) }} t'
    )
    add_step(project, "quoting", "{% macro quoting(dbt_model, column) %}" + body + "{% endmacro %}", ["column"])
    assert outcome(project, chain(project, ("quoting", {"column": "egg count"}), language=language)) == [
        ("hen", "6", "3")
    ]
    assert columns(project) == ["hen", "egg count x2", "same"]


def test_text_between_double_quotes_stays_text_in_bigquery(farm):
    macro = '{% macro noted(note, more) %}SELECT "{{ note }}" AS a, {{ more }} AS b{% endmacro %}'
    parameters = [{"id": "note", "name": "Note", "type": "text"}, {"id": "more", "name": "More", "type": "sql"}]
    add_step(farm, "noted", macro, macro_parameters=parameters)
    document = chain(farm, ("noted", {"note": "fresh", "more": '"hen"'}), language=Language.BIGQUERY)
    assert outcome(farm, document) == [("fresh", "hen")]
    unclear = problem_of(farm, ("noted", {"note": "hen", "more": "1"}), language=Language.BIGQUERY)
    assert "could be the column or a text" in unclear


def test_messages_name_parameters_by_their_labels(farm):
    for specification in farm.catalog.library().steps.values():
        step = Step(specification.id, ("s0",) * specification.min_number_of_input_blocks, "s1")
        document = replace(chain(farm), outputs=())
        document = step_edits.append(document, step_edits.new_step_code(document, "step", step))
        said = " ".join(each.problem.message for each in farm.catalog.check(document, Task()).findings)
        assert not [p.id for p in specification.macro_parameters if "_" in p.id and re.search(rf"\b{p.id}\b", said)]
    farm.transformations.create(chain(farm, ("remove_duplicates", {})))
    words = ["catalog", "add", "--config-id", "t", "--step", "pivot", "--input", "s1", "--result", "wide"]
    assert 'Fill in "Values from".' in command(farm, *words, "--param", "Names from=hen").stderr
