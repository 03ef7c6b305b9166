"""Trust is for the script that was shown. Editing its files stands for `git pull`."""

import shutil
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from tablemill.api import Project
from tablemill.api.operations.documents import CopyDocument, SaveDocument
from tablemill.api.operations.flows import AddFlowTask, CreateFlow, RunDueFlows, ScheduleFlow
from tablemill.api.operations.jobs import TrustScript
from tablemill.api.operations.transformations import (
    CreateSharedCode,
    CreateTransformation,
    EditSharedCode,
    EditTransformation,
    InsertSharedCode,
    SetVariables,
)
from tablemill.engine.previews.previewer import Spot
from tablemill.model.errors import InvalidInput
from tablemill.model.flows import RunTask, Schedule
from tablemill.model.languages import Language
from tablemill.model.markers import parse_script
from tablemill.model.task import Task
from tablemill.project.permissions import Permission
from tests.support import command, draft

SCRIPT, SETTINGS, SHARED = "transformations/t/script.py", "transformations/t/transformation.toml", "**/lib/script.py"
PULLS = [
    (SCRIPT, "own", "pulled"),
    (SHARED, "shared", "pulled"),
    (SETTINGS, "Brno", "pulled"),
    (SETTINGS, "polars", "msgspec"),
]


@pytest.fixture
def own(project):
    """A script, shared code, a value and a package, all passed to commands."""
    script = "print('own', '{{ city }}')"
    project.apply(CreateTransformation("t", script=script, language=Language.PYTHON, packages=("polars",)))
    project.apply(CreateSharedCode("lib", "print('shared')", Language.PYTHON))
    project.apply(InsertSharedCode("t", "lib"))
    project.apply(SetVariables("t", {"city": "Brno", "unused": "1"}))
    return project


def pull(project, pattern, old, new):
    [path] = project.path.glob(pattern)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def is_trusted(project, id="t"):
    document = project.jobs.linked(project.transformations.get(id))
    return project.scripts.trust.covers(document, document.variables)


def save(project, edited):
    project.apply(SaveDocument("transformation", project.transformations.get("t"), edited, "Typing"))


def typed_in(document):
    [block] = document.blocks
    first = replace(block.codes[0], script=block.codes[0].script + "  # typed")
    return replace(document, blocks=(replace(block, codes=(first, *block.codes[1:])),))


def test_the_users_own_edits_need_no_question(own):
    save(own, typed_in(own.transformations.get("t")))
    own.apply(EditSharedCode("lib", "print('edited')"))
    own.apply(SetVariables("t", {"city": "Oslo"}))
    own.apply(CopyDocument("transformation", "t", "copy"))
    pull(own, SETTINGS, '"1"', '"2"')  # this value does not go into the code
    assert (is_trusted(own), is_trusted(own, "copy")) == (True, True)


@pytest.mark.parametrize("change", PULLS)
def test_what_arrives_is_shown_and_asked_about_once(own, change):
    pull(own, *change)
    questions, answers = [], [False, True]
    own.scripts.ask_with(lambda question, _: questions.append(question) or answers.pop(0))
    problems = [own.jobs.run(own.transformations.get("t")).problem for _ in range(3)]
    assert "not trusted" in problems[0].message
    assert (problems[1:], len(questions)) == ([None, None], 2)
    assert change[-1] in questions[0].script + questions[0].text


@pytest.mark.parametrize("change", PULLS)
def test_no_edit_passes_off_what_arrived_as_the_users(own, change):
    earlier = own.transformations.get("t")
    pull(own, *change)
    pulled = own.transformations.get("t")
    for edited in (typed_in(pulled), pulled, earlier, pulled):  # typing, Undo twice, and Redo
        save(own, edited)
    own.apply(EditTransformation("t", description="Mine"))
    assert not is_trusted(own)


@pytest.mark.parametrize("as_copy", [False, True])
def test_shared_code_from_elsewhere_is_not_trusted_by_inserting_it(own, as_copy):
    pull(own, SHARED, "shared", "pulled")
    own.apply(EditTransformation("t", script="print('all new')"))
    assert is_trusted(own)
    own.apply(InsertSharedCode("t", "lib", as_copy))
    assert not is_trusted(own)


def test_only_a_command_to_run_runs_a_script_without_trust(own, tmp_path):
    own.apply(CreateFlow("night"))
    own.apply(AddFlowTask("night", RunTask(id="t", transformation="t", variables={"city": "Rome"})))
    own.apply(ScheduleFlow("night", (Schedule("* * * * *", "UTC"),)))
    days = (datetime.now(UTC) + timedelta(days) for days in range(1, 9))

    def scheduled():
        return own.apply(RunDueFlows(next(days))).result[0].tasks[0]

    assert scheduled().status == "success"
    pull(own, "flows/night.toml", "Rome", "pulled")
    assert "not trusted" in scheduled().text
    pull(own, SCRIPT, "print(", f"open({str(tmp_path / 'ran')!r}, 'w'); print(")
    document = own.jobs.linked(own.transformations.get("t"))
    for preview in (own.changes.preview, lambda it: own.scripts.previewer().preview(it, Spot(0), Task())):
        with pytest.raises(InvalidInput, match="not trusted"):
            preview(document)
    assert "'pulled'" in command(own, "transformation", "trust", "--config-id", "t", "--dry-run").stdout
    assert "not trusted" in scheduled().text
    assert not (tmp_path / "ran").exists()
    own.run("t")
    own.scripts.ask_with(lambda *_: True)  # the window does not ask for a schedule either
    assert "not trusted" in scheduled().text
    own.apply(TrustScript("t"))
    assert scheduled().status == "success"


def test_a_copied_project_is_not_trusted_but_an_example_is(own, tmp_path):
    with Project(shutil.copytree(own.path, tmp_path / "copy")) as copy:
        assert (is_trusted(own), is_trusted(copy)) == (True, False)
    with Project.create(tmp_path / "cafe", "cafe-python") as example:
        assert is_trusted(example, "heat-effect")


@pytest.mark.parametrize("was_trusted", [True, False])
def test_of_a_project_that_was_trusted_whole_the_scripts_that_ran_stay_trusted(project, was_trusted):
    for name in ("ran", "changed", "new"):
        project.transformations.create(draft(project, f"print({name!r})", {}, {}, name, language=Language.PYTHON))
    for name in ("ran", "changed"):
        project.run(name)
    stored = project.transformations.get("changed")
    project.transformations.save(stored, replace(stored, blocks=parse_script("print(1)")), "Pulled")
    Permission(project.folder, "scripts").set(was_trusted)
    with Project(project.path) as reopened:
        assert [is_trusted(reopened, name) for name in ("ran", "changed", "new")] == [was_trusted, False, False]
