"""A project works in a folder whose name means something to a pattern, a URL or SQL."""

import subprocess
import sys

import pytest

from tablemill.api import Project
from tablemill.api.operations.files import ExportTable, UploadFiles
from tablemill.api.operations.storage import ReclaimSpace
from tablemill.model.imports import Upload
from tablemill.model.languages import Language
from tablemill.model.task import Task
from tests.support import EGGS, RESULT, draft, result_of, rows, run

IN = {"eggs": "in.c-farm.eggs"}
with_any_name = pytest.mark.unix("names with ? and *")
ODD_NAMES = [pytest.param(name, marks=with_any_name) for name in ("what?", """it's "*" #1 100%s {a,b} ž a=b?c=d""")]


@pytest.mark.parametrize("name", ["Reports [2025]", *ODD_NAMES])
def test_everything_works_there(tmp_path, name):
    with Project.create(tmp_path / name) as project:
        file = project.path / "eggs.csv"
        file.write_text("hen,n\na,3\nb,5\na,4\n")
        for decoy in ("Reports 2", "whats"):  # a pattern would find these
            (tmp_path / decoy).mkdir()
            (tmp_path / decoy / file.name).write_text("hen,n\nz,0\n")
        project.apply(UploadFiles((Upload(IN["eggs"], file),)))
        assert result_of(project, "CREATE TABLE result AS FROM eggs", IN) == EGGS
        assert project.checker.check(draft(project, "CREATE TABLE result AS FROM eggs", IN), [], Task()).findings == []
        assert result_of(project, "outputs['result'] = inputs['eggs']", IN, language=Language.PYTHON) == EGGS
        twins = "for name in 'r[1]', 'r1': open(f'out/tables/{name}', 'w').write(f'name\\n{name}')"
        run(project, twins, outputs={"r[1]": RESULT, "r1": "out.c-a.other"}, language=Language.PYTHON)
        assert rows(project) == [("r[1]",)]
        copy = 'write.csv(read.csv("in/tables/eggs"), "out/tables/result.csv", row.names = FALSE)'
        assert result_of(project, copy, IN, language=Language.R) == EGGS
        for suffix in ("csv", "parquet", "jsonl", "xlsx"):
            project.apply(ExportTable(RESULT, exported := project.path / f"out.{suffix}"))
            project.apply(UploadFiles((Upload(f"in.c-back.{suffix}", exported),)))
            assert rows(project, f"in.c-back.{suffix}") == EGGS
        project.apply(ReclaimSpace())
    with Project(tmp_path / name) as project:
        assert rows(project) == EGGS
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted([name, "Reports 2", "whats"])


@with_any_name
def test_a_change_outlives_a_kill_although_the_file_can_have_no_log(tmp_path):
    program = f"""import os, polars
from tablemill.api import Project
from tablemill.model.task import Task
project = Project.create({str(tmp_path / "what?")!r})
with project.database.reading(Task()):
    project.write({RESULT!r}, polars.DataFrame({{"n": [1]}}))
    os._exit(0)"""
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)
    with Project(tmp_path / "what?") as project:
        assert rows(project) == [("1",)]
