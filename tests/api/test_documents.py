"""The one store, for every kind of document."""

import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from subprocess import PIPE

import pytest

from tablemill.api import Project
from tablemill.api.operations.documents import (
    AddDocument,
    DeleteDocument,
    RenameDocument,
    RestoreDocument,
    RollBackDocument,
    SaveDocument,
)
from tablemill.api.operations.flows import CreateFlow, RunFlow, ScheduleFlow
from tablemill.api.operations.transformations import SetVariables
from tablemill.model.documents import with_fields
from tablemill.model.errors import Cancelled, InvalidInput
from tablemill.model.flows import Schedule
from tablemill.model.task import Task
from tests.support import TABLEMILL, create

KINDS = ["transformation", "workspace", "shared code", "flow"]
# Each process waits for the others, and then dawdles between reading the document and writing it.
ADD_A_WORD = """
import sys, time
from tablemill.api import Project
from tablemill.model.documents import with_fields
from tablemill.model.task import Task

def add_word(document):
    time.sleep(0.2)
    return with_fields(document, description=f"{document.description} {word}")

path, kind, word = sys.argv[1:]
with Project(path) as project:
    store = project.documents(kind)
    print(flush=True), input()
    store.edit("a", add_word, word, Task())
"""


def add(project, kind, name):
    return project.apply(AddDocument(kind, project.documents(kind).draft(name))).result.document


def history(project, kind, id="a"):
    return [version.description for version in reversed(project.documents(kind).versions(id))]


@pytest.mark.parametrize("kind", KINDS)
def test_versions_and_the_trash(project, kind):
    first, store = add(project, kind, "A"), project.documents(kind)
    project.apply(RenameDocument(kind, "a", "B"))
    assert project.apply(RollBackDocument(kind, "a", 1)).result == (first, 3, ())
    project.apply(DeleteDocument(kind, "a"))
    assert (store.listing().documents, [each.name for each in store.trash()]) == ([], ["A"])
    add(project, kind, "A")
    assert project.apply(RestoreDocument(kind, "a")).result.document == with_fields(first, id="a-2", name="A 2")
    assert history(project, kind, "a-2") == [
        "Created",
        "Rename to B",
        "Roll back to version 1",
        "Restored from the trash",
    ]
    assert (history(project, kind), store.trash()) == (["Created"], [])


@pytest.mark.parametrize("kind", KINDS)
def test_edits_by_several_processes_at_once_all_count(project, kind):
    add(project, kind, "A")
    with ExitStack() as stack:
        lines = ([sys.executable, "-c", ADD_A_WORD, project.path, kind, word] for word in "wxyz")
        others = [stack.enter_context(subprocess.Popen(line, stdin=PIPE, stdout=PIPE, text=True)) for line in lines]
        assert [other.stdout.readline() for other in others] == ["\n"] * 4
        for other in others:
            print(file=other.stdin, flush=True)
    assert sorted(project.documents(kind).get("a").description.split()) == list("wxyz")
    assert sorted(history(project, kind)) == ["Created", *"wxyz"]


def test_commands_at_once_all_count(project):
    create(project, "")
    project.apply(CreateFlow("f"))
    lines = [["config", "variables-set", "--config-id", "t", "--var", f"{name}=1"] for name in "wxyz"]
    lines += [["flow", "add-task", "--config-id", "f", "--run", "t"]] * 3
    with project.transformations.locked(Task()), project.flows.locked(Task()):  # so that they pile up
        others = [subprocess.Popen([*TABLEMILL, *line, "--project", project.path]) for line in lines]
        scratch = project.private_folder / "scratch"
        while len(list(scratch.glob("*.lock"))) <= len(others) and all(other.poll() is None for other in others):
            time.sleep(0.05)
    assert [other.wait() for other in others] == [0] * len(lines)
    assert sorted(project.transformations.get("t").variables) == list("wxyz")
    assert [task.id for task in project.flows.get("f").tasks()] == ["t", "t-2", "t-3"]


def test_the_wait_for_the_lock_is_shown_and_can_be_cancelled(project):
    create(project, "")
    said = []
    task = Task(lambda progress: (said.append(progress.text), task.cancel()))
    with Project(project.path) as other, other.transformations.locked(Task()), pytest.raises(Cancelled):
        project.apply(SetVariables("t", {"k": "1"}), task)
    assert said == ["Waiting for another program to save a transformation"]


def test_an_edit_does_not_overwrite_what_a_text_editor_saves_meanwhile(project):
    create(project, "SELECT 1")
    script = project.path / "transformations/t/script.sql"

    def slow_edit(stored):
        script.write_text("SELECT 2")
        return replace(stored, blocks=())

    with pytest.raises(InvalidInput, match="at the same moment"):
        project.transformations.edit("t", slow_edit, "Empty it", Task())
    assert script.read_text() == "SELECT 2"


@pytest.mark.parametrize("kind", KINDS)
def test_documents_that_share_a_name_already_can_still_be_saved(project, kind):
    store = project.documents(kind)
    add(project, kind, "A")
    add(project, kind, "B")
    settings = store.kind.files(store.kind.place(project.path / store.kind.folder, "b"))[0]
    settings.write_text(settings.read_text().replace('"B"', '"A"'))
    twin = store.get("b")
    saved = project.apply(SaveDocument(kind, twin, with_fields(twin, description="Twin"), "Describe")).result
    assert (saved.document.name, store.get("b").description, saved.clashes) == ("A", "Twin", ())
    assert history(project, kind, "b") == ["Created", "Changed outside Tablemill", "Describe"]


@pytest.mark.parametrize("kind", KINDS)
def test_a_name_that_was_taken_meanwhile_blocks_no_autosave_and_no_roll_back(project, kind):
    first = add(project, kind, "A")
    renamed = project.apply(RenameDocument(kind, "a", "B")).result.document
    add(project, kind, "A")
    saved = project.apply(SaveDocument(kind, renamed, with_fields(first, description="Mine"), "Undo")).result
    assert (saved.document, saved.clashes) == (with_fields(renamed, description="Mine"), ("name",))
    assert project.apply(RollBackDocument(kind, "a", 1)).result.document == renamed


def test_a_flow_that_the_last_release_deleted_comes_back(project):
    (trash := project.private_folder / "trash/flows").mkdir(parents=True)
    (trash / "old@1798699353852678726.toml").write_text('# Mine\nname = "Old"\n')
    assert project.apply(RestoreDocument("flow", "old")).result.document.name == "Old"
    assert (project.path / "flows/old.toml").read_text() == '# Mine\nname = "Old"\n'
    assert history(project, "flow", "old") == ["As found in the project"]


def test_a_restored_flow_has_its_schedules_off_and_only_its_own_runs(project):
    project.apply(CreateFlow("A"))
    for operation in (ScheduleFlow("a", (Schedule("0 6 * * *", "UTC"),)), RunFlow("a"), DeleteDocument("flow", "a")):
        project.apply(operation)
    project.apply(RestoreDocument("flow", "a"))
    assert (project.flows.switched_on(), len(project.flows.runs("a"))) == (set(), 1)
    for operation in (DeleteDocument("flow", "a"), CreateFlow("A"), RunFlow("a"), DeleteDocument("flow", "a")):
        project.apply(operation)
    restored = project.apply(RestoreDocument("flow", project.flows.trash()[-1].entry)).result.document
    assert (restored.id, len(restored.schedules), project.flows.runs("a")) == ("a", 1, [])
