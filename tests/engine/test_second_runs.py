"""The second run is as right as the first: what an update does after edits, reloads, undos and moves."""

import os
import shutil
from dataclasses import replace

import pytest

from tablemill.api import Project
from tablemill.api.operations.files import ReloadTable, UploadFiles
from tablemill.api.operations.storage import DeleteTable, Redo, TruncateTable, Undo
from tablemill.api.operations.updates import Update
from tablemill.model.checks import Check
from tablemill.model.errors import ChangeWasRead, InvalidInput
from tablemill.model.imports import ImportOptions, Upload
from tablemill.model.mappings import InputMapping, OutputMapping
from tablemill.model.markers import parse_script
from tablemill.model.updates import Choice
from tests.support import command, draft, rows

SOURCE, MID, LOG = "in.c-a.source", "out.c-a.mid", "out.c-a.log"
COPY, TENFOLD = "CREATE TABLE result AS FROM t", "CREATE TABLE result AS SELECT n * 10 AS n FROM t"


def write(path, *numbers):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(f"{n}\n" for n in ("n", *numbers)))
    return path


def load(project, *numbers, into=SOURCE, path=None, **options):
    """Returns the id of the change."""
    path = path or project.path.parent / f"{'-'.join(map(str, numbers))}.csv"
    upload = Upload(into, write(path, *numbers), ImportOptions(**options))
    return project.apply(UploadFiles((upload,))).changes.storage[0].id


def define(project, name, source, *outputs, script=COPY, is_adaptive=False):
    read = InputMapping(source, "*" if "*" in source else "t", changed_since="adaptive" * is_adaptive)
    project.transformations.create(replace(draft(project, script, name=name), inputs=(read,), outputs=outputs))


def define_log(project, source=SOURCE, **mapping):
    define(project, "log", source, OutputMapping("result", LOG, incremental=True, **mapping), is_adaptive=True)


def edit(project, id, **fields):
    document = project.transformations.get(id)
    project.transformations.save(document, replace(document, **fields), "Edit")


def update(project, choices=None):
    return [f"{each.id} {each.outcome}" for each in project.apply(Update(choices=choices or {})).result.done]


def numbers(project, table_id=LOG):
    return [int(n) for (n,) in rows(project, table_id)]


@pytest.fixture
def logged(project):
    """The log has read 1 and 2 from its source."""
    load(project, 1, 2)
    define_log(project)
    assert update(project) == ["log ran"]
    return project


@pytest.fixture
def with_history(logged):
    """The source has since been replaced by 3, so only the log has 1 and 2."""
    load(logged, 3)
    assert update(logged) == ["log ran"]
    return logged


def test_an_edit_reaches_the_earlier_rows_and_spares_those_of_others(logged):
    load(logged, 7, into=LOG, incremental=True)
    load(logged, 3, incremental=True)
    edit(logged, "log", blocks=parse_script(TENFOLD))
    assert (update(logged), sorted(numbers(logged)), update(logged)) == (["log ran"], [7, 10, 20, 30], [])


@pytest.mark.parametrize(("choice", "expected"), [(Choice.REBUILD, [30, 40]), (Choice.NEW_ROWS_ONLY, [1, 2, 3, 40])])
def test_an_edit_that_history_cannot_follow_waits_for_a_choice(with_history, choice, expected):
    project = with_history
    define(project, "reader", LOG, OutputMapping("result", MID))
    edit(project, "log", blocks=parse_script(TENFOLD))
    load(project, 4, incremental=True)
    assert (update(project), numbers(project)) == (["log needs a choice", "reader skipped"], [1, 2, 3])
    assert update(project, {"LOG": choice}) == ["log ran", "reader ran"]
    assert (numbers(project), numbers(project, MID), update(project)) == (expected, expected, [])


def test_a_rebuild_leaves_the_history_in_a_later_table_to_its_own_choice(with_history):
    define(with_history, "copy", LOG, OutputMapping("result", MID, incremental=True), is_adaptive=True)
    update(with_history)
    assert update(with_history, {"log": Choice.REBUILD}) == ["log ran", "copy needs a choice"]
    assert (numbers(with_history), numbers(with_history, MID)) == ([3], [1, 2, 3])


def test_rows_that_come_again_are_asked_about_once_whatever_was_said_of_an_edit(with_history):
    project = with_history
    edit(project, "log", blocks=parse_script(f"{COPY} WHERE n > 0"))
    update(project, {"log": Choice.NEW_ROWS_ONLY})
    load(project, 4, incremental=True)
    update(project)
    load(project, 4, 5)
    [question] = project.apply(Update()).result.done
    assert ("added a second time" in question.text, numbers(project)) == (True, [1, 2, 3, 4])
    assert "come again later, without this question" in question.text
    update(project, {"log": Choice.NEW_ROWS_ONLY})
    load(project, 5, 6)
    assert (update(project), numbers(project)) == (["log ran"], [1, 2, 3, 4, 4, 5, 5, 6])


@pytest.mark.parametrize("loss", [DeleteTable, TruncateTable])
@pytest.mark.parametrize("is_run_by_hand", [False, True])
def test_a_lost_output_comes_back_whole(logged, loss, is_run_by_hand):
    logged.apply(loss(LOG))
    load(logged, 3, incremental=True)
    if is_run_by_hand:
        logged.run("log")
    assert (update(logged), numbers(logged), update(logged)) == (["log ran"], [1, 2, 3], [])


def test_only_the_lost_one_of_two_outputs_gets_the_earlier_rows(project):
    load(project, 1)
    define(project, "two", SOURCE, *(OutputMapping("result", each, True) for each in (MID, LOG)), is_adaptive=True)
    update(project)
    project.apply(DeleteTable(LOG))
    load(project, 2, incremental=True)
    assert (update(project), numbers(project, MID), numbers(project), update(project)) == (
        ["two ran"],
        [1, 2],
        [1, 2],
        [],
    )


@pytest.mark.parametrize("loss", [DeleteTable, TruncateTable])
def test_a_table_that_is_made_anew_is_not_appended_again_unasked(project, loss):
    load(project, 1, 2)
    define(project, "mid", SOURCE, OutputMapping("result", MID))
    define_log(project, MID)
    update(project)
    project.apply(loss(MID))
    assert (update(project), numbers(project)) == (["mid ran", "log needs a choice"], [1, 2])


@pytest.mark.parametrize("loss", [DeleteTable, TruncateTable])
def test_a_source_that_is_uploaded_anew_is_not_appended_again_unasked(logged, loss):
    logged.apply(loss(SOURCE))
    load(logged, 1, 2, 3)
    assert (update(logged), numbers(logged)) == (["log needs a choice"], [1, 2])


@pytest.mark.parametrize(
    ("last", "outcome", "expected"), [((1, 2), "needs a choice", [1, 2]), ((3,), "ran", [1, 2, 3])]
)
def test_rows_that_come_back_after_a_wrong_upload_are_not_appended_again(logged, last, outcome, expected):
    load(logged, 8, 9)
    load(logged, *last)
    assert (update(logged), numbers(logged)) == ([f"log {outcome}"], expected)


def test_a_row_that_is_upserted_as_it_was_is_not_new(project):
    load(project, 1, 2)
    define(project, "mid", SOURCE, OutputMapping("result", MID, incremental=True, primary_key=("n",)))
    define_log(project, MID)
    update(project)
    load(project, 3, incremental=True)
    assert (update(project), numbers(project)) == (["mid ran", "log ran"], [1, 2, 3])


def test_an_equal_result_leaves_its_readers_up_to_date(project):
    load(project, 1, 5)
    define(project, "mid", SOURCE, OutputMapping("result", MID), script="CREATE TABLE result AS SELECT max(n) n FROM t")
    define(project, "log", MID, OutputMapping("result", LOG, incremental=True))
    update(project)
    load(project, 2, incremental=True)
    assert (update(project), numbers(project), update(project)) == (["mid ran"], [5], [])


def test_an_undo_names_the_run_that_read_its_rows_and_can_take_it_back(logged):
    change = load(logged, 3, incremental=True)
    update(logged)
    with pytest.raises(ChangeWasRead, match='job 2 of "log"'):
        logged.apply(Undo(change))
    assert (numbers(logged, SOURCE), numbers(logged)) == ([1, 2, 3], [1, 2, 3])
    logged.close()
    assert command(logged, "job", "undo", "--change-id", change, "--with-later-runs").returncode == 0
    with Project(logged.path) as project:
        assert (numbers(project, SOURCE), numbers(project)) == ([1, 2], [1, 2])
        load(project, 4, incremental=True)
        assert (update(project), numbers(project)) == (["log ran"], [1, 2, 4])


def test_a_run_is_not_redone_before_the_upload_that_it_read(logged):
    change = load(logged, 3, incremental=True)
    update(logged)
    run, _ = logged.apply(Undo(change, with_later_runs=True)).changes.storage
    with pytest.raises(InvalidInput, match=f"change {change}, .* Redo that first"):
        logged.apply(Redo(run.id))
    logged.apply(Redo(change))
    logged.apply(Redo(run.id))
    assert (numbers(logged), update(logged)) == ([1, 2, 3], [])


def test_one_that_reads_its_own_output_adds_once_and_is_rebuilt_without_its_own_rows(project):
    load(project, 1, 2)
    total = "CREATE TABLE result AS SELECT (sum(n) * {})::BIGINT AS n FROM t"
    define(project, "sum", SOURCE, OutputMapping("result", SOURCE, incremental=True), script=total.format(1))
    assert (update(project), update(project), numbers(project, SOURCE)) == (["sum ran"], [], [1, 2, 3])
    edit(project, "sum", blocks=parse_script(total.format(10)))
    assert (update(project), numbers(project, SOURCE)) == (["sum needs a choice"], [1, 2, 3])
    update(project, {"sum": Choice.REBUILD})
    assert (numbers(project, SOURCE), update(project)) == ([1, 2, 30], [])


def test_what_was_read_is_known_without_the_private_folder(logged):
    logged.close()
    shutil.rmtree(logged.private_folder)
    with Project(logged.path) as project:
        assert update(project) == []
        load(project, 3, incremental=True)
        assert (update(project), numbers(project)) == (["log ran"], [1, 2, 3])


def test_an_id_means_the_same_in_any_letter_case(logged):
    load(logged, 3, into="in.c-A.SOURCE", incremental=True)
    define(logged, "a-reader", "out.c-A.LOG", OutputMapping("result", MID))
    assert (update(logged), numbers(logged, MID)) == (["log ran", "a-reader ran"], [1, 2, 3])
    assert (logged.run("LOG").transformation_id, numbers(logged)) == ("log", [1, 2, 3])
    (logged.path / "transformations/log").rename(logged.path / "transformations/LOG")
    assert (update(logged), logged.run("LOG").problem, numbers(logged)) == ([], None, [1, 2, 3])
    edit(logged, "LOG", inputs=(InputMapping("in.c-A.Source", "t", changed_since="adaptive"),))
    update(logged)
    assert (numbers(logged), update(logged)) == ([1, 2, 3], [])


@pytest.mark.parametrize(
    "check",
    [Check("exists_in", ("n",), table=MID), Check("sql", sql='FROM result EXCEPT FROM "out.c-a".mid')],
    ids=["named", "in SQL"],
)
def test_a_table_that_a_check_reads_is_a_dependency(project, check):
    load(project, 1, 2)
    load(project, 1, 2, into=MID)
    define_log(project, checks=(check,))
    assert update(project) == ["log ran"]
    load(project, 3, into=MID, incremental=True)
    assert (update(project), numbers(project), update(project)) == (["log ran"], [1, 2], [])
    load(project, 3, into=MID)
    assert (update(project), numbers(project)) == (["log failed"], [1, 2])


def test_a_table_that_an_edit_names_in_full_becomes_a_dependency(logged):
    define(logged, "reader", SOURCE, OutputMapping("result", MID))
    update(logged)
    edit(logged, "reader", blocks=parse_script('CREATE TABLE result AS FROM "in.c-a".other'))
    for number in (5, 6):
        load(logged, number, into="in.c-a.other")
        assert (update(logged), numbers(logged, MID)) == (["reader ran"], [number])


def test_what_a_pattern_covers_is_a_dependency(project):
    def tables_read():
        return [len(project.jobs.get(item.job_id).read) for item in project.apply(Update()).result.done]

    load(project, 1)
    define(project, "all", "in.c-a.*", OutputMapping("result", MID), script="CREATE TABLE result AS FROM source")
    assert tables_read() == [1]
    for number, table_id, read in [(2, "in.c-a.more", [2]), (3, "in.c-a.more", [2]), (4, "in.c-elsewhere.more", [])]:
        load(project, number, into=table_id)
        assert tables_read() == read
    project.apply(DeleteTable("in.c-a.more"))
    assert (tables_read(), tables_read()) == ([1], [])


def test_a_reload_of_an_added_file_replaces_just_its_rows_here_and_downstream(logged, tmp_path):
    load(logged, 3, 4, path=tmp_path / "added.csv", incremental=True)
    update(logged)
    logged.apply(ReloadTable(SOURCE))
    assert (numbers(logged, SOURCE), update(logged)) == ([1, 2, 3, 4], [])
    write(tmp_path / "added.csv", 3, 5)
    logged.apply(ReloadTable(SOURCE))
    assert (numbers(logged, SOURCE), update(logged), numbers(logged)) == ([1, 2, 3, 5], ["log ran"], [1, 2, 3, 5])


@pytest.mark.parametrize("incremental", [False, True])
def test_a_linked_file_that_grows_brings_each_row_once(project, tmp_path, incremental):
    load(project, 1, 1, path=tmp_path / "grows.csv", linked=True, incremental=incremental)
    define_log(project)
    update(project)
    write(tmp_path / "grows.csv", 1, 1, 2, 1)
    update(project)
    assert (numbers(project, SOURCE), numbers(project), update(project)) == ([1, 1, 2, 1], [1, 1, 2, 1], [])


@pytest.mark.parametrize(("choice", "kept"), [(Choice.REBUILD, []), (Choice.NEW_ROWS_ONLY, [1, 2])])
def test_a_linked_file_with_the_next_days_rows_waits_for_a_choice(project, tmp_path, choice, kept):
    load(project, 1, 2, path=tmp_path / "daily.csv", linked=True, incremental=True)
    write(tmp_path / "daily.csv", 3, 4)
    assert (update(project), numbers(project, SOURCE)) == ([f"{SOURCE} needs a choice"], [1, 2])
    update(project, {SOURCE: choice})
    write(tmp_path / "daily.csv", 3, 4, 5)
    assert (update(project), numbers(project, SOURCE)) == ([f"{SOURCE} reloaded"], [*kept, 3, 4, 5])
    write(tmp_path / "daily.csv", 6)
    update(project)
    assert numbers(project, SOURCE) == ([1, 2, 3, 4, 5, 6] if kept else [3, 4, 5])


@pytest.mark.parametrize(
    ("rows", "is_asked"),
    [((2, 3, 4, 5), True), ((0, 1, 2, 3), True), ((7, 2, 8, 9), True), ((9, 2, 3, 4), False), ((1, 2), False)],
)
def test_a_linked_file_that_keeps_some_rows_may_still_have_moved_on(project, tmp_path, rows, is_asked):
    load(project, 1, 2, 3, 4, path=tmp_path / "daily.csv", linked=True, incremental=True)
    write(tmp_path / "daily.csv", *rows)
    assert update(project) == [f"{SOURCE} {'needs a choice' if is_asked else 'reloaded'}"]
    assert sorted(numbers(project, SOURCE)) == sorted((1, 2, 3, 4) if is_asked else rows)


def test_new_content_with_the_same_size_and_time_is_seen(project, tmp_path):
    load(project, 1, path=(file := tmp_path / "same.csv"), linked=True)
    before = file.stat()
    os.utime(write(file, 2), ns=(before.st_atime_ns, before.st_mtime_ns))
    assert (update(project), numbers(project, SOURCE)) == ([f"{SOURCE} reloaded"], [2])


def test_a_link_follows_a_symlink_that_is_repointed(project, tmp_path):
    (latest := tmp_path / "latest.csv").symlink_to(write(tmp_path / "may.csv"))
    load(project, 5, path=latest, linked=True)
    latest.unlink()
    latest.symlink_to(write(tmp_path / "june.csv", 6))
    assert (update(project), numbers(project, SOURCE)) == ([f"{SOURCE} reloaded"], [6])


def test_a_moved_project_reads_its_own_files_and_no_namesake(project, tmp_path):
    load(project, 1, path=tmp_path / "outside.csv", linked=True)
    load(project, 1, into=MID, path=project.path / "inside.csv", linked=True)
    project.close()
    write(tmp_path / "archive/outside.csv", 666)
    path = shutil.move(project.path, tmp_path / "archive/project")
    write(tmp_path / "outside.csv", 2)
    write(path / "inside.csv", 3)
    with Project(path) as moved:
        update(moved)
        assert (numbers(moved, SOURCE), numbers(moved, MID), update(moved)) == ([2], [3], [])


def test_a_copied_project_reads_neither_of_two_files_that_could_be_meant(project, tmp_path):
    load(project, 1, path=tmp_path / "outside.csv", linked=True)
    project.close()
    other = write(tmp_path / "copy/outside.csv", 666)
    with Project(shutil.copytree(project.path, tmp_path / "copy/project")) as copy:
        [item] = copy.apply(Update()).result.done
        assert (item.went_well, str(other) in item.text, numbers(copy, SOURCE)) == (False, True, [1])
