import shutil
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta

import pytest
from msgspec.structs import replace

from tablemill.api import Project
from tablemill.api.operations.files import UploadFiles
from tablemill.api.operations.flows import AllowOverwriting, RunDueFlows, RunFlow
from tablemill.api.operations.storage import RenameTable, Undo
from tablemill.api.operations.updates import Update
from tablemill.model import flow_edits
from tablemill.model.errors import InvalidInput
from tablemill.model.flows import ExportTask, Phase, ReloadTask, RunTask, Schedule
from tablemill.model.imports import ImportOptions, Upload
from tablemill.model.schedules import next_time
from tablemill.model.task import Task
from tests.support import RESULT, create, rows, upload

EGGS = "in.c-farm.eggs"
DAILY = Schedule("30 2 * * *", "Europe/Prague")
at = datetime.fromisoformat


@pytest.fixture
def farm(farm):
    create(farm, "CREATE TABLE result AS SELECT {{ k }} AS n", name="good", variables={"k": "1"})
    create(farm, "SELECT 1", {"t": "in.c-farm.late"}, {}, name="needy")
    return farm


def run(id, transformation="good", **settings):
    return RunTask(id=id, transformation=transformation, **settings)


def flow_of(project, *phases, schedules=()):
    phases = tuple(Phase(f"Phase {n}", tuple(tasks)) for n, tasks in enumerate(phases))
    return project.flows.create(replace(project.flows.draft("F"), phases=phases, schedules=schedules)).document


def outcome(flow_run):
    return flow_run.status, {task.id: task.status for task in flow_run.tasks}


def due(project, now):
    return len(project.apply(RunDueFlows(now)).result)


def test_the_example_flow_reloads_runs_and_exports(tmp_path):
    with Project.create(tmp_path / "cafe", "cafe") as project:
        flow = project.flows.get("every-morning")
        assert project.flows.next_times([flow]) == {}
        assert project.apply(RunFlow(flow.id)).result.status == "success"
        assert (project.path / "exports/understaffed.xlsx").exists()
        assert rows(project, "out.c-Staffing-outlook.understaffed")
        assert project.apply(Update()).result.done == []


def test_a_failure_ends_its_phase_and_a_re_run_starts_there(farm):
    first = [
        run("waits", after=("bad",), variables={"k": 7}),
        run("bad", "needy", retries=1, retry_seconds=0),
        run("ok"),
    ]
    flow = flow_of(farm, first, [run("off", enabled=False), ExportTask(id="out", table=RESULT, file="a/r.csv")])
    failed = farm.apply(RunFlow(flow.id)).result
    assert outcome(failed) == (
        "error",
        {"bad": "error", "waits": "skipped", "ok": "success", "off": "skipped", "out": "skipped"},
    )
    assert failed.tasks[0].attempts == 2
    upload(farm, "in.c-farm.late", "n\n1\n")
    again = farm.apply(RunFlow(flow.id, from_failure=True)).result
    assert (again.status, [task.id for task in again.tasks if task.attempts]) == ("success", ["bad", "waits", "out"])
    assert (farm.path / "a/r.csv").read_text(encoding="utf-8-sig").split() == ["n", "7"]
    assert farm.flows.runs() == [again, failed]
    with pytest.raises(InvalidInput, match="did not fail"):
        farm.apply(RunFlow(flow.id, from_failure=True))


def test_continue_on_failure_lets_later_phases_run(farm):
    flow = flow_of(farm, [run("bad", "gone", continue_on_failure=True)], [run("ok"), run("waits", after=("bad",))])
    assert outcome(farm.apply(RunFlow(flow.id)).result) == (
        "warning",
        {"bad": "error", "ok": "success", "waits": "skipped"},
    )


def test_cancel_ends_the_wait_for_a_retry_and_a_flow_runs_once_at_a_time(farm):
    flow = flow_of(farm, [run("bad", "needy", retries=1, retry_seconds=3600)], [run("ok")])

    def watch(progress):
        if "waiting to try" in progress.text:
            with pytest.raises(InvalidInput, match="running already"):
                farm.apply(RunFlow(flow.id))
            task.cancel()

    task = Task(watch)
    assert outcome(farm.apply(RunFlow(flow.id), task).result) == ("cancelled", {"bad": "cancelled", "ok": "skipped"})


def test_an_unchanged_file_is_not_appended_again(farm, tmp_path):
    farm.apply(UploadFiles((Upload(EGGS, tmp_path / "upload.csv", ImportOptions(incremental=True)),)))
    assert farm.apply(RunFlow(flow_of(farm, [ReloadTask(id="r", table=EGGS)]).id)).result.status == "success"
    assert len(rows(farm, EGGS)) == 6


@pytest.mark.parametrize("file", ["../mine.csv", "link/mine.csv"])
def test_an_export_overwrites_an_outside_file_only_with_consent(farm, tmp_path, file):
    (mine := tmp_path / "mine.csv").write_text("mine")
    (farm.path / "link").symlink_to(tmp_path)
    flow = flow_of(farm, [ExportTask(id="a", table=EGGS, file=file), ExportTask(id="b", table=EGGS, file="../new.csv")])
    for _ in range(2):
        assert (outcome(farm.apply(RunFlow(flow.id)).result)[1], mine.read_text()) == (
            {"a": "error", "b": "success"},
            "mine",
        )
    farm.apply(AllowOverwriting(tuple(farm.flows.files_at_risk(flow))))
    assert farm.apply(RunFlow(flow.id)).result.status == "success"


def test_an_export_through_a_link_that_loops_fails_its_task(farm):
    (farm.path / "loop").symlink_to("loop")
    assert (
        farm.apply(RunFlow(flow_of(farm, [ExportTask(id="a", table=EGGS, file="loop/a.csv")]).id)).result.status
        == "error"
    )


@pytest.mark.parametrize("night", ["2027-03-27T23:00Z", "2027-10-30T23:00Z"])
def test_a_time_that_daylight_saving_skips_or_repeats_fires_once(farm, night):
    farm.flows.timetable.switch(flow_of(farm, schedules=(DAILY,)), True, at(night))
    assert sum(due(farm, at(night) + timedelta(minutes=10 * n)) for n in range(30)) == 1


@pytest.mark.parametrize(
    ("cron", "first"),
    [
        ("@hourly", "2027-02-02T13:00"),
        ("@daily", "2027-02-03T00:00"),
        (" @MIDNIGHT ", "2027-02-03T00:00"),
        ("@Weekly", "2027-02-07T00:00"),
        ("@monthly", "2027-03-01T00:00"),
        ("@yearly", "2028-01-01T00:00"),
        ("@annually", "2028-01-01T00:00"),
    ],
)
def test_a_nickname_fires_as_its_period_begins(cron, first):
    assert next_time(Schedule(cron, "Europe/Prague"), at("2027-02-02T12:30+01:00")) == at(f"{first}+01:00")


def test_missed_times_fire_once_whoever_asks(farm):
    flow = flow_of(farm, [run("ok")], schedules=(DAILY,))
    assert due(farm, at("2027-01-02T12:00Z")) == 0
    farm.flows.timetable.switch(flow, True, at("2027-01-02T12:00Z"))
    with Project(farm.path) as other, ThreadPoolExecutor(2) as pool:
        assert sum(pool.map(due, [farm, other], [at("2027-01-09T12:00Z")] * 2)) == 1
    assert [due(farm, at(now)) for now in ("2027-01-05T12:00Z", "2027-01-09T13:00Z", "2027-01-10T01:30Z")] == [0, 0, 1]
    farm.flows.save(flow, replace(flow, schedules=(Schedule("0 5 * * *", "UTC"),)), "Edit")
    assert due(farm, at("2027-01-10T12:00Z")) == 0


def test_a_copy_of_a_project_does_not_fire(farm, tmp_path):
    farm.flows.timetable.switch(flow_of(farm, schedules=(DAILY,)), True, at("2027-01-02T12:00Z"))
    with Project(shutil.copytree(farm.path, tmp_path / "copy")) as copy:
        assert (due(copy, at("2027-02-01T12:00Z")), due(farm, at("2027-02-01T12:00Z"))) == (0, 1)


@pytest.mark.parametrize(
    ("phases", "schedule", "message"),
    [
        ([[run("a", after=("b",)), run("b", after=("a",))]], DAILY, "cycle: a → b → a"),
        ([[run("a", after=("b",))], [run("b")]], DAILY, "earlier phase"),
        ([[run("a"), run("a")]], DAILY, "Two tasks"),
        ([[ExportTask(id="a", table=EGGS, file="tablemill.toml")]], DAILY, "no file to export to"),
        ([], Schedule("61 * * * *", "UTC"), "Bad minute"),
        ([], Schedule("* * * * * *", "UTC"), "five fields"),
        ([], Schedule("@Reboot", "UTC"), "start of the computer"),
        ([], Schedule("@dayly", "UTC"), "or @hourly, @daily"),
        ([], Schedule("0 0 * * *", "Europe/Prage"), "Did you mean Europe/Prague"),
        ([], Schedule("0 0 * * *", "../x"), "no time zone"),
    ],
)
def test_a_flow_that_cannot_run_is_refused(project, phases, schedule, message):
    with pytest.raises(InvalidInput, match=message):
        flow_of(project, *phases, schedules=(schedule,))


def test_edits_keep_comments_and_changes_made_elsewhere(project):
    flow = flow_of(project, [run("a"), run("b", after=("a",))], [run("c")])
    path = project.path / "flows/f.toml"
    path.write_text("# Mine\n" + path.read_text().replace('"F"', '"G"'))
    (project.path / "flows/bad.toml").write_text("nme = 1")
    edited = flow_edits.move_phase(flow_edits.remove_task(flow_edits.nudge_task(flow, run("c"), -1), "a"), 1, 0)
    saved = project.flows.save(flow, edited, "Edit").document
    assert (saved.name, [phase.tasks for phase in saved.phases]) == ("G", [(), (run("b"), run("c"))])
    assert path.read_text().startswith("# Mine")
    assert (project.flows.listing().documents, list(project.flows.listing().damaged)) == ([saved], ["bad"])


def test_tasks_follow_a_renamed_table_and_its_undo(farm):
    flow = flow_of(farm, [run("a"), ExportTask(id="out", table=EGGS, file="eggs.csv")])
    farm.apply(RenameTable(EGGS, "in.c-farm.laid"))
    assert [*farm.flows.get(flow.id).tasks()][1].table == "in.c-farm.laid"
    farm.apply(Undo())
    assert farm.flows.get(flow.id) == flow
