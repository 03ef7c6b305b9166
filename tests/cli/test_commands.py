import json
import subprocess
import sys

import pytest

from tablemill.api.operations.storage import DeleteBucket
from tablemill.model.errors import InvalidInput
from tests.support import TABLEMILL, command, create, rows


def answer(project, *arguments):
    done = command(project, "--json", *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)["data"]


def test_the_whole_job(farm, tmp_path):
    script = tmp_path / "script.sql"
    script.write_text("CREATE TABLE total AS SELECT sum(n) AS n FROM eggs", encoding="utf-8-sig")
    made = answer(
        farm, "transformation", "create", "--name", "Egg count", "--sql-file", script, "--created-table", "total"
    )
    assert made["id"] == "egg-count"
    failed = command(farm, "job", "run", "--config-id", "egg-count")
    assert (failed.returncode, "line 1, column 47" in failed.stderr) == (1, True)

    storage = made["storage"] | {"input": {"tables": [{"source": "in.c-farm.eggs", "destination": "eggs"}]}}
    answer(farm, "transformation", "edit", "--config-id", "egg-count", "--storage", json.dumps(storage))
    assert answer(farm, "job", "run", "--config-id", "egg-count")["version"] == 2
    assert rows(farm, "out.c-Egg-count.total") == [("12",)]
    assert [job["status"] for job in answer(farm, "job", "list")] == ["success", "error"]
    detail = answer(farm, "storage", "table-detail", "--table-id", "out.c-Egg-count.total")
    assert detail["updated_by"]["transformation_id"] == "egg-count"

    answer(farm, "storage", "delete-table", "--table-id", "in.c-farm.eggs")
    assert [bucket["id"] for bucket in answer(farm, "storage", "buckets")] == ["out.c-Egg-count"]


def test_check_names_each_problem_and_runs_nothing(farm):
    create(farm, "CREATE TABLE result AS SELECT henn FROM eggs;\nSELEC 1", {"eggs": "in.c-farm.eggs"})
    done = command(farm, "transformation", "check", "--config-id", "t")
    first, second = done.stderr.splitlines()
    assert (done.returncode, "Did you mean hen?" in first, "line 2, column 1" in second) == (1, True, True)
    assert farm.jobs.history() == []


def test_a_dry_run_saves_nothing(project):
    assert answer(project, "transformation", "create", "--name", "A", "--dry-run")["id"] == "a"
    assert answer(project, "transformation", "list") == []


@pytest.mark.parametrize(
    ("arguments", "code", "said"),
    [
        (["job", "run", "--config-id", "../x"], "not_found", "no transformation"),
        (["storage", "table-detail", "--table-id", "in.c-farm.egg"], "not_found", "Did you mean in.c-farm.eggs"),
        (["transformation", "create", "--name", "a", "--sql-file", "absent.sql"], "file_error", "absent.sql"),
        (["transformation", "create", "--name", "a", "--storage", '{"inputs": 1}'], "invalid_input", "inputs"),
    ],
)
def test_a_failure_is_a_message_and_status_1(farm, arguments, code, said):
    done = command(farm, "--json", *arguments)
    error = json.loads(done.stdout)["error"]
    assert (done.returncode, done.stderr, error["code"], said in error["message"]) == (1, "", code, True)


def test_wrong_usage_is_status_2(project):
    assert command(project, "job", "run").returncode == 2


def test_the_command_line_does_not_load_qt():
    script = "import sys, tablemill.cli.app; sys.exit('PySide6' in sys.modules)"
    assert subprocess.call([sys.executable, "-c", script]) == 0


@pytest.mark.parametrize(
    ("arguments", "said"),
    [(["job", "detail", "--job-id", 10**25], "no job"), (["flow", "create", "--name", "K\udcf6ln"], "not UTF-8")],
    ids=["huge number", "other encoding"],
)
def test_an_odd_argument_gets_a_message(project, arguments, said):
    done = command(project, *arguments)
    assert (done.returncode, said in done.stderr, "Traceback" in done.stderr) == (1, True, False)


def test_the_help_lists_every_noun_although_a_command_loads_only_its_own(project):
    listed = subprocess.run([*TABLEMILL, "--help"], capture_output=True, text=True).stdout.split()
    assert {"init", "open", "storage", "transformation", "job", "update", "flow", "import", "lineage"} <= set(listed)
    line = [sys.executable, "-X", "importtime", *TABLEMILL[1:], "job", "list", "--project", project.path]
    loaded = subprocess.run(line, capture_output=True, text=True).stderr.split()
    assert "tablemill.api.operations.jobs" in loaded
    assert not {"tablemill.api.operations.files", "tablemill.api.flows", "tablemill.interop"} & set(loaded)


def test_a_renamed_column_in_a_folder_names_its_file_and_the_option(project, tmp_path):
    (folder := tmp_path / "sales").mkdir()
    (folder / "06.csv").write_text("shop,Amount\nMill,1\n")
    answer(project, "storage", "upload-table", "--table-id", "in.c-a.t", "--file", folder, "--link")
    (folder / "07.csv").write_text("shop,Value\nMill,2\n")
    stopped = command(project, "update")
    assert (stopped.returncode, "07.csv" in stopped.stderr, '--match "Value=Amount"' in stopped.stderr) == (
        1,
        True,
        True,
    )
    answer(project, "update", "--match", "Value=Amount")
    assert rows(project, "in.c-a.t") == [("Mill", "1"), ("Mill", "2")]


def test_only_the_command_line_names_its_options(farm):
    with pytest.raises(InvalidInput, match=r"^in.c-farm holds eggs.$"):
        farm.apply(DeleteBucket("in.c-farm"))
    assert "holds eggs. Add --force" in command(farm, "storage", "delete-bucket", "--bucket-id", "in.c-farm").stderr
