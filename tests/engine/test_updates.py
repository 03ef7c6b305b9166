import os
import subprocess
from dataclasses import replace

import pytest

from tablemill.api.operations.files import DeleteStoredFile, LinkFile, UploadFiles
from tablemill.api.operations.storage import CreateAlias, DeleteTable, DescribeTable, RenameTable, TruncateTable, Undo
from tablemill.api.operations.updates import Update
from tablemill.model.checks import Check
from tablemill.model.errors import NotFound
from tablemill.model.imports import ImportOptions, Upload
from tablemill.model.languages import Language
from tablemill.model.mappings import InputMapping, OutputMapping
from tablemill.model.markers import parse_script
from tablemill.model.names import TableId
from tablemill.model.shared_code import holding, link_to
from tablemill.model.stored_files import FileInput, FileOutput
from tablemill.model.task import Task
from tablemill.model.transformation import Block
from tests.support import TABLEMILL, create, draft, rows, upload

EGGS, LOG, MID = "in.c-farm.eggs", "out.c-farm.log", "out.c-farm.mid"
COPY = "CREATE TABLE result AS FROM t"
APPEND = OutputMapping("result", LOG, incremental=True)


def step(project, name, source, destination, script=COPY, **settings):
    return create(project, script, {"t": source}, {"result": destination}, name=name, **settings)


def mapped(project, name, *outputs, script=COPY, source=InputMapping(EGGS, "t"), **settings):  # noqa: B008
    document = replace(draft(project, script, name=name, **settings), inputs=(source,), outputs=outputs)
    return project.transformations.create(document).document


def edit(project, id, **fields):
    document = project.transformations.get(id)
    project.transformations.save(document, replace(document, **fields), "Edit")


def labels(project):
    return {id: state.label for id, state in project.updates.survey().states.items()}


def update(project, table_id=None):
    return [f"{each.id} {each.outcome}" for each in project.apply(Update(table_id)).result.done]


@pytest.fixture
def chain(farm):
    step(farm, "b", MID, "out.c-farm.end")
    step(farm, "a", EGGS, MID, "CREATE TABLE result AS SELECT n * {{ k }} AS n FROM t", variables={"k": "2"})
    assert update(farm) == ["a ran", "b ran"]
    return farm


@pytest.mark.parametrize(
    ("change", "label"),
    [
        (lambda p: edit(p, "a", blocks=parse_script(COPY)), "edited"),
        (lambda p: edit(p, "a", variables={"k": "3"}), "variables changed"),
        (lambda p: p.run("a", {"k": 5}), "variables changed"),
        (lambda p: upload(p, EGGS, "n\n1\n"), "input changed"),
        (lambda p: p.apply(TruncateTable(MID)).result, "output changed"),
        (lambda p: p.apply(DeleteTable(MID, force=True)).result, "output changed"),
        (lambda p: p.apply(Undo(p.storage.history.of_job(1).id, with_later_runs=True)).result, "undone"),
    ],
)
def test_each_cause_is_named_and_mended(chain, change, label):
    change(chain)
    assert labels(chain)["a"] == label
    assert update(chain) == ["a ran", "b ran"]
    assert (labels(chain), update(chain)) == ({"a": "up to date", "b": "up to date"}, [])


def test_what_changes_no_result_leaves_it_up_to_date(chain):
    edit(chain, "a", name="Another", description="Words", variables={"k": "2", "unused": "1"})
    chain.apply(DescribeTable(EGGS, "Counted by hand"))
    chain.apply(RenameTable(MID, "out.c-other.middle"))
    upload(chain, EGGS, "n\n1\n")
    chain.apply(Undo())
    assert update(chain) == []


def test_shared_code_is_told_apart_and_its_reads_count(chain):
    snippet = holding(chain.shared_code.draft("s"), 'CREATE TABLE result AS FROM "out.c-farm"."end"')
    chain.shared_code.create(snippet)
    chain.transformations.create(replace(draft(chain, "", name="c"), blocks=(Block("B", (link_to(snippet),)),)))
    assert chain.storage.usage([TableId.parse("out.c-farm.end")]).transformations == ["b", "c"]
    assert update(chain) == ["c ran"]
    chain.shared_code.save(snippet, holding(snippet, "CREATE TABLE result AS SELECT 1 AS n"), "Edit")
    assert labels(chain)["c"] == "shared code changed"


@pytest.mark.parametrize(
    ("language", "name"),
    [
        (Language.DUCKDB, '"OUT.c-farm".mid'),
        (Language.DUCKDB, '"out.c-farm".{{ table }}'),
        (Language.SNOWFLAKE, 'KBC_1."out.c-farm"."mid"'),
        (Language.SNOWFLAKE, """IDENTIFIER('"out.c-farm"."mid"')"""),
        (Language.BIGQUERY, "`out_c_farm.mid`"),
    ],
)
def test_a_full_name_orders_the_update_before_its_table_exists(farm, language, name):
    create(
        farm, f"CREATE TABLE result AS SELECT * FROM {name}", name="a", language=language, variables={"table": "mid"}
    )
    step(farm, "z", EGGS, MID)
    assert (update(farm), update(farm)) == (["z ran", "a ran"], [])


def test_patterns_and_aliases_are_followed(farm):
    mapped(farm, "z", OutputMapping("out_*", "out.c-many.*"), script="CREATE TABLE out_one AS FROM t")
    everything = InputMapping("out.c-many.*", "*")
    mapped(farm, "m", OutputMapping("result", MID), script="CREATE TABLE result AS FROM one", source=everything)
    assert update(farm) == ["z ran", "m ran"]
    farm.apply(CreateAlias("in.c-view.mid", MID))
    step(farm, "a", "in.c-view.mid", LOG)
    upload(farm, "out.c-many.two", "n\n1\n")
    assert (update(farm, LOG), update(farm)) == (["m ran", "a ran"], [])


def test_one_table_needs_only_what_it_is_made_from(chain):
    upload(chain, EGGS, "n\n1\n")
    assert labels(chain) == {"a": "input changed", "b": "waiting"}
    assert (update(chain, MID), labels(chain)["b"]) == (["a ran"], "input changed")
    with pytest.raises(NotFound, match=r"Did you mean out\.c-farm\.mid"):
        update(chain, "out.c-farm.mod")


def test_a_failure_or_a_cycle_stops_only_what_depends_on_it(chain):
    edit(chain, "a", blocks=parse_script("SELECT error('No eggs')"))
    step(chain, "hen", "out.c-x.egg", "out.c-x.hen")
    step(chain, "egg", "out.c-x.hen", "out.c-x.egg")
    step(chain, "soup", "out.c-x.hen", "out.c-x.soup")
    step(chain, "free", EGGS, LOG)
    steps = {each.id: each for each in chain.apply(Update()).result.done}
    outcomes = {"a": "failed", "b": "skipped", "hen": "failed", "egg": "failed", "soup": "skipped", "free": "ran"}
    assert {id: each.outcome for id, each in steps.items()} == outcomes
    assert "egg → hen → egg" in steps["egg"].text or "hen → egg → hen" in steps["egg"].text
    assert (labels(chain)["a"], labels(chain)["hen"]) == ("failed", "in a cycle")


def test_a_table_that_a_check_looks_at_comes_first_but_makes_no_cycle(farm):
    mapped(farm, "a", OutputMapping("result", LOG, checks=(Check("exists_in", ("hen",), table=MID),)))
    step(farm, "z", EGGS, MID)
    assert update(farm) == ["z ran", "a ran"]
    edit(farm, "z", inputs=(InputMapping(LOG, "t"),))
    assert update(farm) == ["z ran"]


@pytest.mark.parametrize(
    ("value", "since", "label"),
    [
        ("random()", "", "always runs"),
        ("current_date", "", "always runs"),
        ("1", "-3 days", "always runs"),
        ("'now()'", "2020-01-01", "up to date"),
    ],
)
def test_the_clock_and_chance_are_never_up_to_date(farm, value, since, label):
    script, source = f"CREATE TABLE result AS SELECT {value} AS v", InputMapping(EGGS, "t", changed_since=since)
    mapped(farm, "a", OutputMapping("result", MID), script=script, source=source)
    update(farm)
    assert labels(farm) == {"a": label}


def test_reading_its_own_output_settles(farm):
    step(farm, "a", EGGS, EGGS, "CREATE TABLE result AS SELECT hen, n + 1 AS n FROM t")
    assert (update(farm), update(farm)) == (["a ran"], [])
    upload(farm, EGGS, "hen,n\nc,1\n")
    assert (update(farm), update(farm), rows(farm, EGGS)) == (["a ran"], [], [("c", "2")])


def test_several_writers_of_one_table_settle(farm):
    mapped(farm, "a", APPEND)
    mapped(farm, "b", APPEND)
    step(farm, "z", EGGS, LOG)
    assert (update(farm), update(farm), len(rows(farm, LOG))) == (["z ran", "a ran", "b ran"], [], 9)
    farm.run("z")
    assert (update(farm), update(farm), len(rows(farm, LOG))) == (["a ran", "b ran"], [], 9)


def test_rows_are_not_appended_twice_for_no_reason(farm, tmp_path):
    script = "CREATE TABLE result AS SELECT {{ k }} AS n"
    mapped(farm, "a", APPEND, OutputMapping("result", MID), script=script, variables={"k": "1"})
    update(farm)
    farm.apply(DeleteTable(MID, force=True))
    assert (update(farm), update(farm), rows(farm, MID)) == (["a ran"], [], [("1",)])
    farm.run("a", {"k": 2})
    assert (update(farm), rows(farm, MID)) == (["a ran"], [("1",)])
    farm.run("a")
    farm.apply(Undo())
    (tmp_path / "more.csv").write_text("n\n3\n")
    farm.apply(UploadFiles((Upload(LOG, tmp_path / "more.csv", ImportOptions(incremental=True)),)))
    assert (update(farm), sorted(rows(farm, LOG))) == ([], [("1",), ("2",), ("3",)])


def test_two_updates_at_once_append_once(farm):
    mapped(farm, "a", APPEND)
    both = [subprocess.Popen([*TABLEMILL, "update", "--project", farm.path], stdout=subprocess.DEVNULL) for _ in "12"]
    assert ([each.wait(60) for each in both], len(rows(farm, LOG))) == ([0, 0], 3)


def test_a_lost_output_of_an_adaptive_input_is_rebuilt_whole(farm):
    mapped(farm, "a", APPEND, source=InputMapping(EGGS, "t", changed_since="adaptive"))
    update(farm)
    farm.apply(DeleteTable(LOG, force=True))
    edit(farm, "a", blocks=parse_script(f"{COPY} WHERE true"))
    assert (update(farm), len(rows(farm, LOG))) == (["a ran"], 3)


def test_an_id_passes_on_neither_state_nor_bookmarks(farm):
    adaptive = InputMapping(EGGS, "t", changed_since="adaptive")
    mapped(farm, "a", APPEND, source=adaptive)
    update(farm)
    farm.transformations.delete("a")
    farm.transformations.restore(farm.transformations.last_deleted("a"))
    assert labels(farm) == {"a": "up to date"}
    farm.transformations.delete("a")
    mapped(farm, "a", APPEND, source=adaptive)
    assert (labels(farm), farm.jobs.history("a")) == ({"a": "not run"}, [])
    assert [job.transformation_id for job in farm.jobs.history()] == [""]
    assert [farm.run("a").written[0].rows for _ in range(2)] == [6, 6]


def test_only_linked_files_that_changed_are_reloaded(chain, tmp_path):
    file = tmp_path / "upload.csv"
    file.write_text("hen,n\nc,10\n")
    assert update(chain) == []
    chain.apply(LinkFile(EGGS))
    assert labels(chain)["a"] == "input changed"
    assert (update(chain), rows(chain, MID)) == ([f"{EGGS} reloaded", "a ran", "b ran"], [("20",)])
    os.utime(file, (1, 1))
    assert update(chain) == []
    file.unlink()
    assert update(chain) == [f"{EGGS} failed", "a skipped", "b skipped"]
    chain.apply(LinkFile(EGGS, False))
    assert update(chain) == []


def test_scripts_follow_each_other_through_tagged_files(project):
    python = {"language": Language.PYTHON, "outputs": {}}
    create(project, "pass", name="a", input_files=(FileInput(("model",)),), **python)
    stores = "open('out/files/m.txt', 'w').write('1')"
    create(project, stores, name="z", output_files=(FileOutput("m.txt", ("model",)),), **python)
    assert (update(project), update(project)) == (["z ran", "a ran"], [])
    project.apply(DeleteStoredFile(project.scripts.files(Task())[0].id))
    assert labels(project)["a"] == "input changed"


def test_nothing_is_due_until_something_changes(chain, tmp_path):
    chain.apply(LinkFile(EGGS))
    for change in (
        lambda: (tmp_path / "upload.csv").write_text("n\n1\n"),
        lambda: edit(chain, "b", blocks=parse_script("CREATE TABLE result AS SELECT 1 AS n")),
        lambda: step(chain, "c", EGGS, LOG),
        lambda: chain.apply(Undo()),
    ):
        assert update(chain) == []
        change()
        assert update(chain)
