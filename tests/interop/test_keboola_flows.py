"""Keboola's flows with conditions."""

import pytest

from tablemill.api.operations.flows import RemoveFlowTask, RunFlow
from tablemill.api.operations.transformations import EditTransformation
from tablemill.model.flow_runs import FlowStatus
from tests.support import rows

DUCKDB = "keboola.duckdb-transformation"
MONDAY = {"type": "function", "function": "DATE", "operands": [{"type": "const", "value": "N"}]}


def equals(subject, value):
    return {"type": "operator", "operator": "EQUALS", "operands": [subject, {"type": "const", "value": value}]}


def status(kind, id):
    return {"type": kind, kind: id, "value": "status"}


@pytest.fixture
def flow(bring):
    """Imports a flow. A phase is its tasks, each a letter, and its transitions. `n` only notifies."""

    def transformation(name):
        block = {"codes": [{"script": ["CREATE TABLE r AS SELECT '{{ city }}'"]}]}
        storage = {"output": {"tables": [{"source": "r", "destination": f"out.c-x.{name}"}]}}
        body = {"parameters": {"blocks": [block]}, "storage": storage, "variables_id": "v"}
        return {"componentId": DUCKDB, "id": name, "name": name, "configuration": body}

    def flow(*more_tasks, **phases):
        jobs = {name: {"componentId": DUCKDB, "configId": name} for name in "abcd"} | {"n": {"type": "notification"}}
        tasks = [{"id": t, "name": t, "phase": id, "task": jobs[t]} for id, (own, *_) in phases.items() for t in own]
        listed = [
            {"id": id, "next": [{"goto": goto, "condition": condition} for goto, condition in steps]}
            for id, (_, *steps) in phases.items()
        ]
        default = {"configuration": {"values": [{"name": "city", "value": "Brno"}]}}
        body = {"phases": listed, "tasks": [*tasks, *more_tasks]}
        configs = [
            {"componentId": "keboola.flow", "name": "f", "configuration": body},
            {"componentId": "keboola.variables", "id": "v", "rows": [default]},
        ]
        return bring("keboola", {"a.json": [*configs, *map(transformation, "abcd")]}, file="a.json")

    return flow


def ran(project, failing=""):
    """The flow's status, and the tasks that went well."""
    for name in "abcd":
        script = f"CREATE TABLE r AS SELECT {'missing' if name in failing else 1}"
        project.apply(EditTransformation(name, script=script))
    run = project.apply(RunFlow("f")).result
    return run.status, "".join(sorted(task.id for task in run.tasks if task.status is FlowStatus.SUCCESS))


def test_a_branch_for_a_failure_runs_only_then(project, flow):
    flow(
        p=("a", ("q", equals(status("phase", "p"), "success")), ("e", None)), q=("b",), e=("nc", ("z", None)), z=("d",)
    )
    assert [ran(project, failing) for failing in ("", "a", "b", "ac")] == [
        ("success", "ab"),
        ("error", "cd"),
        ("error", "a"),
        ("error", ""),
    ]
    project.apply(RemoveFlowTask("f", "a"))
    assert ran(project) == ("success", "b")


def test_a_fallback_that_rejoins(project, flow):
    failed = equals(status("task", "a"), "user_error")
    flow(p=("a", ("e", failed), ("q", None)), q=("b", ("z", None)), e=("c", ("z", None)), z=("d",))
    assert [ran(project, failing) for failing in ("", "a", "b")] == [
        ("success", "abd"),
        ("warning", "cd"),
        ("error", "a"),
    ]


def test_continue_on_failure_is_for_the_tasks_that_it_names(project, flow):
    flow(
        p=("ab", ("q", {"type": "operator", "operator": "CONTINUE_ON_FAILURE", "phase": "p", "tasks": ["a"]})), q=("c",)
    )
    assert [ran(project, failing) for failing in "ab"] == [("warning", "bc"), ("error", "a")]


def test_a_task_behind_another_kind_of_condition_is_disabled_by_name(project, flow):
    report = flow(p=("a", ("q", equals(MONDAY, "1")), ("z", None)), q=("b", ("z", None)), z=("c",))
    assert ['"b" is disabled' in each.text for each in report.left_out] == [True]
    assert ran(project) == ("success", "ac")


def test_a_fixed_variable_decides_and_reaches_the_jobs(project, flow):
    variable = {"phase": "p", "task": {"type": "variable", "name": "city", "value": "Oslo"}}
    flow(
        variable, p=("", ("q", equals({"type": "variable", "value": "city"}, "Oslo")), ("z", None)), q=("a",), z=("b",)
    )
    project.apply(RunFlow("f"))
    assert (rows(project, "out.c-x.a"), len(project.storage.tables())) == ([("Oslo",)], 1)


def test_a_loop_is_refused(flow):
    assert "cannot loop" in flow(p=("a", ("q", None)), q=("b", ("p", equals(MONDAY, "1")))).left_out[0].text
