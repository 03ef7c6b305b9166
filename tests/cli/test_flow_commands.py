import json
import signal
import sys

import pytest

from tablemill.cli.app import run
from tests.support import RESULT, create


@pytest.fixture
def cli(farm, monkeypatch, capsys):
    """Runs a command in this process, and returns its exit status and its data or message."""
    create(farm, "CREATE TABLE result AS SELECT {{ k }} AS n FROM e", {"e": "in.c-farm.eggs"}, variables={"k": "1"})

    def call(line, *more):
        monkeypatch.setattr(sys, "argv", ["tablemill", "--json", *line.split(), *more, "--project", str(farm.path)])
        with pytest.raises(SystemExit) as stopped:
            run(print, print)
        answer = json.loads(capsys.readouterr().out)
        return stopped.value.code, answer["data"] if "data" in answer else answer["error"]["message"]

    yield call
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a command ignores Ctrl+C after its work


def test_update_says_why_and_fails_by_name(cli, tmp_path):
    assert cli("update --dry-run")[1]["transformations"][0]["reasons"][0]["cause"] == "not run"
    assert (cli("update")[1][0]["outcome"], cli("update")) == ("ran", (0, []))
    cli("storage link-file --table-id in.c-farm.eggs")
    (tmp_path / "upload.csv").unlink()
    status, message = cli(f"update --table-id {RESULT}")
    assert (status, "upload.csv" in message, "t: skipped" in message) == (1, True, True)


def test_a_flow_is_built_run_and_scheduled(cli, tmp_path):
    (outside := tmp_path / "out.csv").write_text("old")
    cli("flow create --name Nightly")
    cli(f"flow add-task --config-id nightly --export {RESULT} --output", str(outside))
    assert cli("flow run --config-id nightly")[0] == 1
    assert "Did you mean k?" in cli("flow add-task --config-id nightly --run t --var kk=2")[1]
    cli("flow add-task --config-id nightly --run t --var k=2")
    cli("flow move-task --config-id nightly --task-id export-result --phase Later")
    assert cli("flow run --config-id nightly --from-failure")[1]["status"] == "success"
    assert outside.read_text(encoding="utf-8-sig").split() == ["n", "2", "2", "2"]
    assert cli("flow schedule --config-id nightly --timezone UTC --cron", "0 0 29 2 *")[1]["next_run"]
    assert (cli("flow run-due"), len(cli("flow runs")[1])) == ((0, []), 2)
    cli("flow delete --config-id nightly")
    cli("flow restore --config-id nightly")
    assert cli("flow list")[1] == [{"id": "nightly", "name": "Nightly", "next_run": None}]


def test_a_flow_has_versions_and_a_trash(cli):
    cli("flow create --name Nightly")
    cli("flow add-task --config-id nightly --run t")
    assert '+do = "run"' in cli("flow diff --config-id nightly --version 1")[1]["diff"]
    assert cli("flow rollback --config-id nightly --version 1")[1] == {"id": "nightly", "version": 3}
    assert cli("flow copy --flow-id nightly --version 2 --name Daily")[1] == {"id": "daily"}
    assert ["phases" in cli(f"flow show --config-id {id}")[1] for id in ("nightly", "daily")] == [False, True]
    cli("flow delete --config-id nightly")
    assert [each["name"] for each in cli("flow trash")[1]] == ["Nightly"]
    assert cli("flow restore --config-id nightly")[1] == {"id": "nightly", "name": "Nightly"}
    changes = [each["description"] for each in cli("flow versions --config-id nightly")[1]]
    assert changes == ["Roll back to version 1", "Add a task", "Created"]


@pytest.mark.parametrize("dry_run", ["", "--dry-run"])
def test_a_dry_run_refuses_what_the_command_would(cli, dry_run):
    cli("transformation create --name Other")
    cli("storage create-alias --table-id in.c-farm.eggs --alias-id in.c-farm.alias")
    taken = (1, 'A transformation named "T" exists already.')
    assert cli(f"transformation create --name T {dry_run}") == taken
    assert cli(f"transformation edit --config-id other --name T {dry_run}") == taken
    assert "is an alias" in cli(f"storage truncate-table --table-id in.c-farm.alias {dry_run}")[1]
