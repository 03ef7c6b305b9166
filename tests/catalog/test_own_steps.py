import json

import pytest

from tablemill.api.operations.updates import Update
from tablemill.catalog import sandbox
from tablemill.model.languages import Language
from tablemill.model.task import Task
from tests.catalog.steps import SQL_LANGUAGES, chain, outcome
from tests.support import command, rows, upload

FOR_KUWALA = """
{% macro doubled(dbt_model, block_columns, column, result_name) %}
    {% set rel = '{{ ref("' + dbt_model + '") }}' %}
    {% set query %}
        -- every column but {{ column }}
        SELECT {{ get_columns_string(get_column_names(dbt_model), column) }},
            {{ decode_yaml_parameter(column) }} {{ get_operator_value('multiply') }} {{ two() }} AS {{ result_name }}
        FROM {{ rel }}
        {% if target.type in ['postgres', 'snowflake'] %} WHERE TRUE {% elif target.type != 'bigquery' %} ? {% endif %}
    {% endset %}
    {% set result = get_result_query(block_columns, query) %}
    {% if execute %}{{ log(result, info=True) }}{% do return(result) %}{% endif %}
{% endmacro %}
"""


def add_step(project, id, macro, parameters=(), **more):
    folder = project.catalog.folder
    folder.mkdir(exist_ok=True)
    parameters = [{"id": each, "name": each, "type": "text"} for each in parameters]
    specification = {"id": id, "category": "numeric", "name": id, "macro_parameters": parameters, **more}
    (folder / f"{id}.json").write_text(json.dumps(specification))
    (folder / f"{id}.sql").write_text(macro)


def add_doubled(project, answer="6"):
    before, after = {"columns": ["hen", "n"], "rows": [["a", "3"]]}, {"columns": ["hen", "2n"], "rows": [["a", answer]]}
    add_step(
        project, "doubled", FOR_KUWALA, ["column", "result_name"], examples_before=[before], examples_after=[after]
    )
    (project.catalog.folder / "utils.sql").write_text("{% macro two() %}{{ return(2) }}{% endmacro %}")


@pytest.mark.parametrize("language", SQL_LANGUAGES)
def test_a_macro_for_kuwala_works_unchanged(project, language):
    upload(project, "in.c-farm.eggs", "order,hen's eggs\na,3\n")
    add_doubled(project)
    document = chain(project, ("doubled", {"column": "hen's eggs", "result_name": "x 2"}), language=language)
    assert outcome(project, document) == [("a", "6")]
    (project.catalog.folder / "utils.sql").write_text("{% macro two() %}20{% endmacro %}")
    assert outcome(project, document) == [("a", "60")]


def test_broken_files_are_named_and_hide_no_other(project):
    add_doubled(project)
    add_step(project, "unclosed", "{% macro unclosed(dbt_model) %}\n{% if %}")
    add_step(project, "misfiled", "{% macro misfiled() %}{% endmacro %}", category="other")
    (project.catalog.folder / "cut.json").write_text("{")
    library = project.catalog.library()
    assert set(library.broken) == {"catalog/unclosed.sql", "catalog/misfiled.json", "catalog/cut.json"}
    assert "line 2" in library.broken["catalog/unclosed.sql"]
    assert project.catalog.test("doubled", Language.DUCKDB, {}, Task()) is None


def test_the_command_line_tests_examples_and_adds_steps(farm):
    add_doubled(farm, answer="7")
    tested = command(farm, "catalog", "test")
    assert tested.returncode == 1 and "catalog/doubled.json: It gives the rows" in tested.stderr
    farm.transformations.create(chain(farm, ("remove_duplicates", {})))
    words = "catalog add --config-id t --step group_by --input s1 --result totals --param group_by_columns=hen"
    assert command(farm, *words.split(), "--param", "aggregated_columns=nKUWALA_AGGsum").returncode == 0
    assert "SUM(n) AS n" in command(farm, "catalog", "to-sql", "--config-id", "t", "--result", "totals").stdout


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("{{ dbt_model.__class__.__mro__ }}", "unsafe"),
        ("{% include 'other.sql' %}", "no loader"),
        ("{% set r = range(99999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}", "ran for more"),
        ("{{ 'x' * 10 ** 10 }}", "too much"),
        ("{{ 9 ** (9 ** 9) }}", "too large"),
        ("{{ 'x' | center(2000000000) }}", "too much"),
        ("{% set n = namespace(s='x') %}{% for i in range(50) %}{% set n.s = n.s ~ n.s %}{% endfor %}", "too much"),
        ("{{ wild(dbt_model) }}", "recursion"),
        ("DROP TABLE {{ ref(dbt_model) }}", "one query"),
    ],
)
def test_a_macro_is_kept_in_bounds(farm, monkeypatch, body, message):
    monkeypatch.setattr(sandbox, "_SECONDS", 0.3)
    add_step(farm, "wild", "{% macro wild(dbt_model) %}" + body + "{% endmacro %}")
    problem = str(farm.jobs.run(chain(farm, ("wild", {}))).problem)
    assert message in problem and "catalog/wild.sql" in problem


def test_an_own_helper_leaves_built_in_steps_alone(farm):
    add_step(farm, "aggregate", "{% macro aggregate(dbt_model) %}SELECT 1 AS one{% endmacro %}")
    assert outcome(farm, chain(farm, ("group_by", {"aggregated_columns": "n:sum"}))) == [("12",)]
    assert outcome(farm, chain(farm, ("aggregate", {}))) == [("1",)]


def test_an_update_runs_what_uses_a_changed_macro(farm):
    add_step(farm, "constant", "{% macro constant(dbt_model) %}SELECT 1 AS n{% endmacro %}")
    farm.transformations.create(chain(farm, ("constant", {})))
    assert len(farm.apply(Update()).result.done) == 1 and farm.apply(Update()).result.done == []
    add_step(farm, "constant", "{% macro constant(dbt_model) %}SELECT 22 AS n{% endmacro %}")
    assert [step.text for step in farm.apply(Update()).result.done] == ["The project's own steps have changed."]
    assert rows(farm) == [("22",)] and farm.apply(Update()).result.done == []
