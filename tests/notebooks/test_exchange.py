"""The tables that pass between a workspace and its notebook's folder. The real JupyterLab has slow tests."""

import json
import shutil
from types import SimpleNamespace

import polars as pl
import pytest

from tablemill.api import Project
from tablemill.api.operations.documents import DeleteDocument
from tablemill.api.operations.workspaces import DropWorkspaceTable
from tablemill.engine.executors.process.child import kernel
from tablemill.engine.notebooks.ipynb import read_notebook
from tablemill.model.errors import Cancelled, InvalidInput, NotFound
from tablemill.model.languages import Language
from tablemill.model.task import Task
from tests.notebooks.support import collect, folder_of, run_sql, save_cells, tables, workspace, write_csv


@pytest.fixture
def server(monkeypatch):
    server = SimpleNamespace(is_running=True, close=lambda: None, has_kernel=lambda _: True, is_idle=lambda: True)
    monkeypatch.setattr("tablemill.engine.notebooks.notebook.JupyterServer", lambda *_: server)
    monkeypatch.setattr("tablemill.engine.notebooks.notebook.find_jupyterlab", lambda: "jupyter-lab")
    return server


def open_notebook(project):
    return project.workspaces.notebook("w").open(project.workspaces.get("w"), Task())


@pytest.fixture
def frames(farm, server):
    """The `inputs` and `outputs` of an open notebook."""
    workspace(farm)
    open_notebook(farm)
    return kernel.Inputs(folder_of(farm) / "in/frames"), kernel.Outputs(folder_of(farm) / "out/frames")


def test_a_table_comes_back_once_and_stays_dropped(farm, frames):
    inputs, outputs = frames
    outputs["../a [b]*.c"] = inputs["eggs"].head(1)
    assert collect(farm).tables == ["../a [b]*.c"]
    assert tables(farm)["../a [b]*.c"] == [("a", "3")]
    for name in tables(farm):
        farm.apply(DropWorkspaceTable("w", name))
    assert (collect(farm).tables, tables(farm), list(inputs)) == ([], {}, [])
    assert not list(folder_of(farm).glob("in/*/*"))


def test_a_cell_that_runs_twice_reads_the_same_input(farm, frames):
    inputs, outputs = frames
    for _ in range(2):
        outputs["EGGS"] = inputs["eggs"].select(pl.col("n").sum() * 2)
        assert collect(farm).problems == []
        assert tables(farm) == {"eggs": [("24",)]}


@pytest.mark.parametrize("has_quit", [False, True])
def test_a_stale_file_is_kept_beside_the_newer_table(farm, frames, has_quit):
    write_csv(farm, "eggs.csv", "n\n1\n")
    if has_quit:
        farm.workspaces.close()
    run_sql(farm, "CREATE OR REPLACE TABLE eggs AS SELECT 2 AS n")
    [problem] = collect(farm).problems
    assert "kept as eggs_from_notebook" in problem
    assert tables(farm) == {"eggs": [("2",)], "eggs_from_notebook": [("1",)]}
    write_csv(farm, "eggs.csv", "n\n33\n")
    assert (collect(farm).problems, tables(farm)["eggs"]) == ([], [("33",)])


def test_a_file_is_stale_although_its_cell_ends_later(farm, frames):
    file = folder_of(farm) / "out/tables/eggs.csv"
    file.write_text("n\n1\n")
    run_sql(farm, "CREATE OR REPLACE TABLE eggs AS SELECT 2 AS n")
    assert collect(farm).tables == []
    kernel.write_receipt(file, kernel.Receipt(kernel.stamp_of(file), True))
    assert collect(farm).tables == ["eggs_from_notebook"]


def test_a_copy_of_the_project_takes_only_what_was_waiting(farm, frames, tmp_path):
    write_csv(farm, "old.csv", "n\n1\n")
    collect(farm)
    run_sql(farm, "UPDATE old SET n = 2")
    collect(farm)
    write_csv(farm, "new.csv", "n\n3\n")
    farm.close()
    with Project(shutil.copytree(farm.path, tmp_path / "copy", copy_function=shutil.copyfile)) as copy:
        news = collect(copy)
        assert (news.tables, news.problems, tables(copy)["old"]) == (["new"], [], [("2",)])


def test_a_table_that_cannot_pass_is_named_once_and_holds_no_other_up(farm, frames, tmp_path):
    (tmp_path / "secret").write_text("n\n1\n")
    (folder_of(farm) / "out/tables/linked.csv").symlink_to(tmp_path / "secret")
    for name, text in {"ragged.csv": "a,b\n1,2,3\n", "linked.csv": "n\n1\n", "good.csv": "n\n1\n"}.items():
        write_csv(farm, name, text)
    write_csv(farm, "../frames/torn.parquet", "PAR1")
    run_sql(farm, "CREATE TABLE late AS SELECT TIME '24:00:00' AS t")
    news = collect(farm)
    assert news.tables == ["good"]
    assert sorted(problem.split("table ")[1].split()[0] for problem in news.problems) == [
        *("late.", "linked", "ragged", "torn")
    ]
    assert collect(farm).problems == []


def test_a_file_of_r_is_read_when_no_kernel_is_at_work(farm, server):
    workspace(farm, language=Language.R)
    open_notebook(farm)
    (folder_of(farm) / "out/tables/totals.csv").write_text("n\n1\nNA\n")
    server.is_idle = lambda: False
    assert collect(farm).tables == []
    server.is_idle = lambda: True
    farm.workspaces.close()
    assert (collect(farm).tables, tables(farm)["totals"]) == (["totals"], [("1",), (None,)])


def test_r_without_its_kernel_says_what_to_install(farm, server):
    workspace(farm, language=Language.R)
    server.has_kernel = lambda name: name == "python3"
    with pytest.raises(NotFound, match="IRkernel"):
        open_notebook(farm)
    assert not farm.workspaces.notebook("w").is_running


def test_a_deleted_workspace_leaves_its_notebook_and_no_table(farm, frames):
    write_csv(farm, "new.csv", "n\n3\n")
    farm.apply(DeleteDocument("workspace", "w"))
    notebook = farm.workspaces.notebook("w")
    assert notebook.file.exists() and not notebook.is_running
    assert not [*folder_of(farm).glob("in/*/*"), *folder_of(farm).glob("out/*/*")]


def test_a_folder_from_elsewhere_opens_only_with_consent(farm, server):
    workspace(farm)
    save_cells(farm, "print('theirs')")
    (folder_of(farm) / "polars.py").touch()
    asked = []
    farm.scripts.ask_with(lambda question, _: asked.append(question))
    with pytest.raises(Cancelled):
        open_notebook(farm)
    assert "polars.py" in asked[0].text and "print('theirs')" in asked[0].script
    farm.scripts.ask_with(lambda question, _: asked.append(question) or True)
    for is_changed_while_closed, questions in ((False, 2), (True, 2), (False, 3)):
        open_notebook(farm)
        save_cells(farm, f"print({questions})")
        farm.workspaces.close()
        assert len(asked) == questions
        if is_changed_while_closed:
            (folder_of(farm) / "polars.py").write_text("pass")


def test_a_script_becomes_cells_only_if_it_is_trusted(farm, server):
    document = workspace(farm, "print(1)", language=Language.PYTHON)
    with pytest.raises(InvalidInput, match="not trusted"):
        open_notebook(farm)
    farm.scripts.trust.add(document, [])
    open_notebook(farm)
    assert read_notebook(farm.workspaces.notebook("w").file).cells[1].text == "print(1)"


def test_a_linked_folder_is_left_alone(farm, tmp_path):
    workspace(farm)
    (folder_of(farm) / "in").mkdir(parents=True)
    (folder_of(farm) / "in/frames").symlink_to(tmp_path)
    (tmp_path / "mine.parquet").touch()
    with pytest.raises(InvalidInput, match="leads to another folder"):
        collect(farm)
    assert (tmp_path / "mine.parquet").exists()


def test_a_notebook_of_the_first_release_gets_outputs_that_come_back(farm, server):
    workspace(farm)
    opening = 'inputs = {path.stem: pl.scan_parquet(path, glob=False) for path in Path("in/frames").glob("*.parquet")}'
    file = farm.workspaces.notebook("w").file
    file.parent.mkdir(parents=True)
    file.write_text(json.dumps({"cells": [{"cell_type": "code", "source": f"x = 1\n{opening}\noutputs = {{}}"}]}))
    farm.scripts.ask_with(lambda *_: True)
    open_notebook(farm)
    assert read_notebook(file).cells[0].text == "x = 1\nfrom tablemill_notebook import inputs, outputs"
