"""What needs no OpenRefine."""

import json
import os
from dataclasses import replace

import pytest

from tablemill.api.operations.migration import ExportToDbt, ExportToKeboola
from tablemill.api.operations.recipes import KeepRefineSteps
from tablemill.engine.executors.openrefine import installation
from tablemill.engine.executors.openrefine.recipes import depends_on_input_alone, operations_of
from tablemill.engine.resolving import resolve
from tablemill.interop.keboola.importing import read_keboola
from tablemill.model.errors import SqlError
from tablemill.model.languages import Language
from tablemill.model.mappings import InputMapping
from tablemill.model.task import Task
from tablemill.sql.substitution import substitute
from tests.openrefine.real import TABLE, add, facet, recipe, remove_rows, transform
from tests.support import create, draft, upload


def problems(project, document):
    return [finding.problem for finding in project.checker.check(document, [], Task()).findings]


@pytest.mark.parametrize(
    ("code", "said", "line"),
    [
        ('[\n{"op": "core/x"}\n{}]', "not valid JSON. Expecting ',' delimiter", 3),
        ("[1]", "list of operations", 1),
        ('# note\n[{"op": "a"},\n{"description": "Edit single cell"}]', '"Edit single cell" cannot be replayed', 3),
        ("[" * 100_000, "nested too deeply", 1),
    ],
    ids=range(4),
)
def test_a_code_that_is_no_history_is_a_problem_before_a_run(farm, code, said, line):
    document = recipe(farm, "", code)
    [problem] = problems(farm, document)
    assert said in problem.message and (problem.place.code, problem.place.line) == ("c2", line)
    assert farm.jobs.run(document).problem == problem


def test_a_recipe_needs_one_input_and_no_packages(farm):
    document = recipe(farm, [transform("hen", "value # no comment")])
    assert problems(farm, document) == []
    assert "exactly one" in problems(farm, replace(document, inputs=()))[0].message
    assert "no packages" in farm.jobs.run(replace(document, packages=("polars",))).problem.message


def test_a_job_says_how_to_get_openrefine(farm, monkeypatch):
    monkeypatch.setattr(installation, "_homes", list)
    assert "Get it from openrefine.org" in farm.jobs.run(recipe(farm, [])).problem.message


@pytest.mark.parametrize(
    ("folder", "library", "web_app", "java"),
    [
        ("AppData/Local/Programs/OpenRefine", "server/target/lib", "webapp", "server/target/jre/bin/java.exe"),
        (
            "Applications/OpenRefine.app",
            "Contents/Java/org/openrefine",
            "Contents/Resources/webapp",
            "Contents/PlugIns/JRE/Contents/Home/jre/bin/java",
        ),
    ],
)
def test_it_is_found_where_windows_and_macos_install_it(tmp_path, monkeypatch, folder, library, web_app, java):
    monkeypatch.setattr("pathlib.Path.home", lambda: tmp_path)
    monkeypatch.setattr(installation, "_SYSTEM_FOLDERS", ())
    home = tmp_path / folder
    for file in (f"{library}/server.jar", f"{web_app}/WEB-INF/web.xml", java):
        (home / file).parent.mkdir(parents=True)
        (home / file).touch()
    expected = [str(home / java), "-cp", f"{home / library}{os.sep}*", f"-Drefine.webapp={home / web_app}"]
    assert installation.java_command() == expected


@pytest.mark.parametrize("who", ["is_scheduled", "is_assistant"])
def test_an_untrusted_recipe_does_not_run_unattended(farm, monkeypatch, who):
    monkeypatch.setattr("tablemill.engine.executors.openrefine.executor.java_command", list)
    document = draft(farm, json.dumps([transform("hen", "value")]), {"eggs": TABLE}, language=Language.OPENREFINE)
    setattr(task := Task(), who, True)
    assert "not trusted" in farm.jobs.run(document, task=task).problem.message


@pytest.mark.parametrize(
    ("written", "value", "filled"),
    [
        ({"to": "{{ x }}"}, 'a"\\\n', {"to": 'a"\\\n'}),
        ({"expression": 'value + "{{ x }}"'}, '"+now()+"\\', {"expression": r'value + "\"+now()+\"\\"'}),
        ({"expression": "value.replace(/\"/, '{{ x }}')"}, "'\"", {"expression": "value.replace(/\"/, '\\'\"')"}),
        ({"expression": "value / {{ x }}"}, "-1.5", {"expression": "value / -1.5"}),
        ({"expression": "value + {{ x }}"}, "now()", None),
        ({"expression": "'a' + {{ x }} + 'b'"}, "now()", None),
        ({"expression": "value.split(/'{{ x }}/)"}, "/ + now()", None),
        ({"expression": "'\\{{ x }}'"}, "' + now()", None),
    ],
)
def test_a_value_stays_text(written, value, filled):
    if filled:
        assert json.loads(substitute(json.dumps(written), {"x": value}, Language.OPENREFINE).text) == filled
    else:
        with pytest.raises(SqlError, match="cannot stand here"):
            substitute(json.dumps(written), {"x": value}, Language.OPENREFINE)


def test_a_value_outside_quotes_adds_no_operation():
    assert substitute('{"index": {{ x }}}', {"x": "2"}, Language.OPENREFINE).text == '{"index": 2}'
    with pytest.raises(SqlError, match="no number"):
        substitute('[{"index": {{ x }}}]', {"x": '2}, {"op": "core/row-removal"'}, Language.OPENREFINE)


@pytest.mark.parametrize(
    ("operation", "is_known"),
    [
        (transform("hen", 'grel:value.trim().replace(/a(b)/, "now(): x")'), True),
        (add("at", "hen", "now()"), False),
        (remove_rows(facet("hen", True, expression="randomNumber(0, 1) == 0")), False),
        (transform("hen", "jython:return value"), False),
        ({"op": "core/column-addition-by-fetching-urls"}, False),
    ],
)
def test_update_runs_again_what_may_read_more_than_its_input(farm, operation, is_known):
    assert depends_on_input_alone(recipe(farm, [operation])) is is_known


def test_steps_become_a_trusted_transformation_that_replaces_no_table(farm):
    upload(farm, "out.c-eggs-refined.eggs", "a\n1\n")
    steps = (transform("hen", "value + '{{ not_a_variable }}'"),)
    document = farm.apply(KeepRefineSteps(steps, InputMapping(TABLE, "eggs"))).result.document
    assert document.outputs[0].destination == "out.c-eggs-refined-2.eggs"
    document = farm.apply(KeepRefineSteps(steps, document.inputs[0], document.id)).result.document
    resolved = resolve(document)
    assert not resolved.problems and farm.scripts.trust.covers(document, {})
    assert [operations_of(resolved.document, index)[0].fields["expression"] for index in (0, 1)] == [
        steps[0]["expression"]
    ] * 2


@pytest.mark.parametrize("export", [ExportToKeboola, ExportToDbt])
def test_an_export_leaves_a_recipe_out_by_name(farm, tmp_path, export):
    recipe(farm, [], name="Tidy")
    create(farm, "CREATE TABLE copy AS FROM eggs", {"eggs": TABLE}, {"copy": "out.c-farm.copy"})
    [remark] = farm.apply(export(tmp_path / "out")).result.left_out
    assert "Tidy" in remark.subject and "OpenRefine recipe" in remark.text


@pytest.mark.parametrize("component", ["transformation", "keboola.julia-transformation-v2"])
def test_an_import_names_the_backends_that_it_leaves_out(tmp_path, component):
    (file := tmp_path / "all.json").write_text(json.dumps([{"id": component, "configurations": [{"name": "Old"}]}]))
    [remark] = read_keboola(file).report.left_out
    assert "Old" in remark.subject and component in remark.text
