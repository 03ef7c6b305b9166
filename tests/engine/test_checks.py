import json
from dataclasses import replace

import pytest
from msgspec import structs

from tablemill.api.operations.flows import RunFlow
from tablemill.api.operations.storage import ReclaimSpace
from tablemill.engine.previews.previewer import Spot
from tablemill.model.checks import Check
from tablemill.model.errors import InvalidInput
from tablemill.model.flows import Flow, Phase, RunTask
from tablemill.model.jobs import ProblemError
from tablemill.model.mappings import OutputMapping, parse_storage_json
from tablemill.model.task import Task
from tests.support import RESULT, draft, rows, table_ids, upload

ROWS = "(1, 'a', 5, '9'), (2, 'a', NULL, '10'), (3, '', -1, 'x'), (4, NULL, 7, ''), (5, 'z''s', 2, '11')"
SCRIPT = f"CREATE TABLE result AS FROM (VALUES {ROWS}) t(id, hen, n, size)"


def outputs(*mappings):
    tables = [{"source": "result", "destination": RESULT} | mapping for mapping in mappings]
    return parse_storage_json(json.dumps({"output": {"tables": tables}}))[1]


def checked(project, *checks, script=SCRIPT, **options):
    return replace(draft(project, script), outputs=outputs({"checks": checks, **options}))


def offenders(job):
    return [sorted(row[0] for row in failure.rows) for failure in job.problem.failed_checks]


def test_each_check_finds_its_offending_rows_and_nothing_is_published(farm):
    expected = [
        ({"type": "unique", "columns": ["HEN"]}, "12"),
        ({"type": "not_empty", "columns": ["hen", "n"]}, "234"),
        ({"type": "accepted_values", "columns": ["hen"], "values": ["z's"]}, "12"),
        ({"type": "accepted_values", "columns": ["n"], "values": [5, 7]}, "35"),
        ({"type": "range", "columns": ["n"], "min": 0, "max": 6.5}, "34"),
        ({"type": "range", "columns": ["size"], "max": 10}, "35"),
        ({"type": "row_count", "max": 0}, ""),
        ({"type": "exists_in", "columns": ["hen"], "table": "in.c-farm.eggs"}, "5"),
        ({"type": "exists_in", "columns": ["id"], "table": "in.c-farm.eggs", "table_columns": ["n"]}, "12"),
        ({"type": "sql", "sql": 'FROM this WHERE n > (SELECT max(n) FROM "in.c-farm".eggs); -- why'}, "4"),
    ]
    job = farm.jobs.run(checked(farm, *(check for check, _ in expected)))
    assert offenders(job) == [list(ids) for _, ids in expected]
    assert "id = 3, hen = '', n = -1" in job.problem.message
    assert farm.jobs.get(job.id).problem == job.problem
    assert table_ids(farm) == ["in.c-farm.eggs"]


def test_checks_that_hold_are_stored_and_let_the_run_publish(farm):
    document = checked(
        farm,
        {"type": "unique", "columns": ["hen", "id"]},
        {"type": "row_count", "min": 5, "max": "{{ most }}"},
        {"type": "range", "columns": ["id"], "min": 0},
    )
    farm.transformations.create(replace(document, variables={"most": "5"}))
    assert farm.transformations.get("t").outputs == document.outputs
    farm.run("t")
    assert len(rows(farm)) == 5


def test_an_incremental_load_is_checked_as_the_table_that_it_leaves(project):
    upload(project, RESULT, "id,hen\n1,a\n2,b\n")
    script, unique = "CREATE TABLE result AS SELECT {} AS id, 'a' AS hen", {"type": "unique", "columns": ["hen"]}
    load = {"incremental": True, "primary_key": ["id"]}
    assert offenders(project.jobs.run(checked(project, unique, script=script.format(3), **load))) == [["1", "3"]]
    assert project.jobs.run(checked(project, unique, script=script.format(1), **load)).problem is None


def test_a_check_sees_another_output_of_the_same_run(project):
    exists = {"type": "exists_in", "columns": ["id"], "table": "out.c-farm.ids"}
    own = {"type": "sql", "sql": "SELECT id FROM result EXCEPT FROM ids"}
    both = outputs({"checks": [exists, own]}, {"source": "ids", "destination": "out.c-farm.ids"})
    document = draft(project, f"{SCRIPT}; CREATE TEMP TABLE ids AS SELECT id FROM result WHERE id > 1")
    assert offenders(project.jobs.run(replace(document, outputs=both))) == [["1"], ["1"]]
    assert table_ids(project) == []


def test_own_sql_changes_nothing_and_touches_no_file(farm, tmp_path):
    file = tmp_path / "leak.csv"
    for sql in [
        "DELETE FROM storage._tablemill.entries",
        "WITH d AS (DELETE FROM storage._tablemill.entries RETURNING *) FROM d",
        'SELECT 1 WHERE false; DROP VIEW "in.c-farm".eggs',
        "FROM this WHERE nextval('storage._tablemill.numbers') < 0",
        f"WITH c AS (COPY this TO '{file}') SELECT 1 WHERE false",
        f"FROM read_csv('{tmp_path / 'upload.csv'}')",
        "SELECT 1) UNION (SELECT 2",
        "-- nothing",
    ]:
        assert "cannot run" in farm.jobs.run(checked(farm, {"type": "sql", "sql": sql})).problem.message, sql
    assert table_ids(farm) == ["in.c-farm.eggs"] and not file.exists()


def test_a_workspace_unloads_only_what_passes(project):
    document = checked(project, {"type": "not_empty", "columns": ["n"]})
    workspace = project.workspaces.open(project.workspaces.create(document).document.id)
    workspace.run(document, [Spot(0)], Task())
    with pytest.raises(ProblemError, match="id = 2"):
        workspace.unload(document, Task())
    assert table_ids(project) == []


@pytest.mark.parametrize(
    ("check", "said"),
    [
        ({"type": "uniq"}, "uniq"),
        ({"type": "unique"}, "needs columns"),
        ({"type": "unique", "columns": ["a"], "min": 0}, "takes no min"),
        ({"type": "range", "columns": ["a"]}, "min, max or both"),
        ({"type": "row_count", "min": "many"}, "whole number"),
        ({"type": "sql", "sql": "FROM this WHERE a = '{{ x }}'"}, "variables"),
    ],
)
def test_a_check_that_could_never_run_is_refused(check, said):
    with pytest.raises(InvalidInput, match=said):
        outputs({"checks": [check]})


def test_a_variable_never_becomes_part_of_a_query(farm):
    [output] = outputs({})
    check = Check("sql", sql="FROM this WHERE hen = '{{ who }}'")
    document = replace(
        draft(farm, SCRIPT, variables={"who": "x' AND '"}), outputs=(structs.replace(output, checks=(check,)),)
    )
    assert "variable" in farm.jobs.run(document).problem.message


def test_forgetting_history_removes_the_values_that_failed_checks_showed(project):
    checks = {
        "rows": Check("accepted_values", ("name",), ("x",)),
        "error": Check("sql", sql="FROM this WHERE name::INT"),
    }
    for name, check in checks.items():
        document = draft(project, "CREATE TABLE result AS SELECT 'sec' || 'ret' AS name FROM range(200)", name=name)
        project.transformations.create(replace(document, outputs=(OutputMapping("result", RESULT, checks=(check,)),)))
    tasks = tuple(RunTask(id=name, transformation=name) for name in checks)
    project.flows.create(Flow(name="night", phases=(Phase("All", tasks),)))
    assert all("secret" in task.text for task in project.apply(RunFlow("night")).result.tasks)
    project.apply(ReclaimSpace(forget_history=True))
    assert not [path for path in project.path.rglob("*") if path.is_file() and b"secret" in path.read_bytes()]
    [failure] = project.jobs.history("rows")[0].problem.failed_checks
    assert failure.headline.endswith("200 offending rows")
