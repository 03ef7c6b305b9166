"""Windows neither replaces nor deletes a file that is open."""

import os
import re
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from tablemill.api import Project
from tablemill.api.operations import reports
from tablemill.api.operations.files import ExportTable, UploadFiles
from tablemill.api.operations.migration import ExportToKeboola
from tablemill.api.operations.storage import ReclaimSpace, RenameTable
from tablemill.model.errors import explain
from tablemill.model.imports import Upload
from tablemill.model.languages import Language
from tablemill.model.reports import TablePart
from tests.support import EGGS, RESULT, create, result_of, rows, upload

FARM = "in.c-farm.eggs"


def link_report(project, name):
    project.apply(reports.CreateReport("Pack"))
    project.apply(reports.AddReportPart("pack", TablePart(table=FARM)))
    project.apply(reports.ExportReport("pack", (project.path / name,), link=True))


def work_in(folder):
    with Project.create(folder / "project") as project:
        upload(project, FARM, "hen,n\na,3\nb,5\na,4\n")
        document = create(project, "CREATE TABLE result AS FROM eggs", {"eggs": FARM})
        store = project.transformations
        store.save(document, replace(document, description="Hens"), "Described")
        store.delete("t")
        assert project.jobs.run(store.restore(store.last_deleted("t")).document).problem is None
        for suffix in ("csv", "parquet", "xlsx"):
            project.apply(ExportTable(RESULT, exported := folder / f"out.{suffix}"))
            project.apply(UploadFiles((Upload(f"in.c-back.{suffix}", exported),)))
            assert rows(project, f"in.c-back.{suffix}") == EGGS
        link_report(project, "pack.xlsx")
        project.apply(RenameTable(FARM, "in.c-farm.hens"))
        project.apply(ReclaimSpace())
        project.apply(ExportToKeboola(folder / "kbc"))
        copy = "outputs['result'] = inputs['e']"
        assert result_of(project, copy, {"e": "in.c-farm.hens"}, language=Language.PYTHON) == EGGS


def test_work_waits_for_a_scanner_that_opens_every_file_for_a_moment(hold, tmp_path):
    tries = Counter()

    def is_scanned(path):
        tries[path] += 1
        return tries[path] == 1 and not re.fullmatch(r"tmp\w{8}", path.name)  # XlsxWriter deletes its own at once

    hold(is_scanned)
    work_in(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="Lists the open files through /proc")
def test_no_file_is_replaced_or_deleted_while_tablemill_itself_has_it_open(hold, tmp_path, monkeypatch):
    def is_open(path):
        opened = [os.path.realpath(each) for each in Path("/proc/self/fd").iterdir()]
        opened += re.findall(f"{re.escape(str(tmp_path))}.*", Path("/proc/self/maps").read_text())
        clashes.extend(each for each in opened if f"{each}/".startswith(f"{path}/"))
        return False

    clashes = []
    monkeypatch.setattr("shutil._use_fd_functions", False)  # so that deleting a folder names its files in full
    hold(lambda path: path.suffix != ".lock" and is_open(path))
    work_in(tmp_path)
    assert clashes == []


def test_a_file_that_excel_has_open_is_named_and_stays_as_it_is(farm, hold):
    link_report(farm, "pack.xlsx")
    (path := farm.path / "eggs.csv").write_text("old")
    hold(lambda each: each.name in ("pack.xlsx", "eggs.csv"))
    with pytest.raises(PermissionError) as failure:
        farm.apply(ExportTable(FARM, path))
    assert f"{path}. If it is open in Excel or another program, close it" in explain(failure.value)
    assert (path.read_text(), list(farm.path.glob(".*.tmp"))) == ("old", [])
    upload(farm, FARM, "hen,n\nz,1\n")
    assert "pack.xlsx is open in Excel" in str(farm.apply(reports.DeliverReport("pack")).result)


def test_a_document_that_is_held_is_not_half_deleted(project, hold):
    document = create(project, "SELECT 1")
    hold(lambda path: path.name in ("t", "script.sql"))
    with pytest.raises(PermissionError):
        project.transformations.delete("t")
    assert (project.transformations.get("t"), project.transformations.trash()) == (document, [])
