"""Git on Windows checks text out with CRLF, and Python there writes it."""

import _pyio
import csv
import os
import shutil
import subprocess

import pytest

from tablemill.api import Project
from tablemill.api.operations import reports
from tablemill.api.operations.typed_tables import CreateTypedTable
from tablemill.api.operations.updates import Update
from tablemill.engine.executors.process.child import runner
from tablemill.model.languages import Language
from tablemill.model.reports import TablePart, TextPart
from tablemill.model.typed_tables import TypedColumn
from tests.support import RESULT, create, rows, upload


def test_a_checkout_with_crlf_changes_nothing(farm):
    sql = create(
        farm, "CREATE TABLE result AS\nSELECT 'a\nb' AS text, count(*) AS n FROM eggs", {"eggs": "in.c-farm.eggs"}
    )
    script = create(farm, "text = '''a\nb'''\n", outputs={}, name="p", description="a\nb", language=Language.PYTHON)
    farm.apply(CreateTypedTable("in.c-farm.notes", (TypedColumn("note"),), (("a\nb",),)))
    farm.jobs.run(sql), farm.jobs.run(script)
    farm.apply(reports.CreateReport("Pack"))
    for part in (TextPart(text="a\nb"), TablePart(table=RESULT)):
        farm.apply(reports.AddReportPart("pack", part))
    farm.apply(reports.ExportReport("pack", (farm.path / "pack.html",), link=True))
    farm.apply(Update())
    farm.close()
    for path in farm.path.rglob("*"):
        if path.suffix in (".toml", ".sql", ".py", ".html"):
            path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))

    with Project(farm.path) as project:
        assert [project.transformations.get(id) for id in "tp"] == [sql, script]
        assert len(project.transformations.versions("t")) == 1
        assert project.scripts.trust.covers(project.transformations.get("p"), {})
        assert not project.apply(Update()).result.done
        upload(project, "in.c-farm.eggs", "hen,n\nz,1\n")
        assert "Wrote pack.html." in [each.text for each in project.apply(Update()).result.done]
        assert (rows(project), rows(project, "in.c-farm.notes")) == ([("a\nb", "1")], [("a\nb",)])


@pytest.mark.skipif(not shutil.which("git"), reason="Needs git")
def test_git_leaves_the_cells_of_a_data_file_as_they_are(project):
    (data := project.path / "notes.csv").write_bytes(text := b'note\n"a\nb"\n')
    for command in (["init"], ["add", "."], ["checkout-index", "--all", "--prefix=copy/"]):
        subprocess.run(["git", "-c", "core.autocrlf=true", *command], cwd=project.path, check=True, capture_output=True)
    assert (project.path / "copy/tablemill.toml").read_bytes().endswith(b"\r\n")
    assert (project.path / "copy" / data.name).read_bytes() == text


def test_a_script_writes_the_same_csv_on_windows(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "linesep", "\r\n")
    monkeypatch.setattr(runner, "open", _pyio.open, raising=False)  # unlike the one in C, it asks for the line end
    with runner.open_as_in_keboola(tmp_path / "result", "w") as file:
        csv.writer(file).writerows([["note"], ["a\nb"]])
    assert (tmp_path / "result").read_bytes() == b'note\r\n"a\nb"\r\n'
