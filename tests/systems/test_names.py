"""Names that are one file on macOS or Windows, names that Windows keeps, and paths that are too long for it."""

import os
import sqlite3
import unicodedata
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path, PureWindowsPath

import pytest

from tablemill.api import Project
from tablemill.api.operations import reports
from tablemill.api.operations.files import ExportTable, UploadFiles
from tablemill.api.operations.migration import ExportToDbt, ExportToKeboola
from tablemill.api.operations.updates import Update
from tablemill.catalog.library import read_library
from tablemill.databases.sql_database import sqlite_address
from tablemill.model.errors import InvalidInput, explain
from tablemill.model.file_names import is_device
from tablemill.model.imports import ImportOptions, Upload
from tablemill.model.languages import Language
from tablemill.model.reports import TablePart
from tablemill.model.stored_files import FileOutput
from tablemill.model.task import Task
from tablemill.project.folder import OWN_PATH_LENGTH
from tests.support import EGGS, RESULT, connect, create, result_of, rows, run, upload

FARM, PYTHON = "in.c-farm.eggs", {"language": Language.PYTHON}
APART = unicodedata.normalize("NFD", "café")
has_backslashes = pytest.mark.unix("names with a backslash")


def report(project, name):
    project.apply(reports.CreateReport(name))
    project.apply(reports.AddReportPart(name, TablePart(table=FARM)))


def test_a_document_keeps_its_id_and_versions_when_its_accents_are_stored_apart(project):
    document, store = create(project, "SELECT 1", name="Café"), project.transformations
    (project.path / "transformations/café").rename(project.path / "transformations" / APART)
    assert store.listing().documents == [document] == [store.get(APART)]
    store.save(document, replace(document, name="CAFÉ"), "Renamed")
    assert [version.description for version in store.versions("café")] == ["Renamed", "Created"]
    assert create(project, "SELECT 2", name="Café!").id == "café-2"


def test_ids_are_distinct_on_a_disk_that_ignores_case(project):
    assert [create(project, "", name=name).id for name in ("Straße", "Strasse")] == ["straße", "strasse-2"]
    (project.path / "transformations/straße").rename(project.path / "transformations/Sales")
    assert project.transformations.get("sales").id == "Sales"


def test_what_macos_leaves_beside_files_is_passed_over(farm, tmp_path):
    report(farm, "a")
    for litter in ("project/reports/._a.toml", "project/catalog/._step.sql", "empty/.DS_Store"):
        (tmp_path / litter).parent.mkdir(exist_ok=True)
        (tmp_path / litter).write_bytes(b"\0\5\x16\7\xff")
    assert farm.reports.listing().damaged == read_library(farm.path).broken == {}
    create(farm, "CREATE TABLE result AS SELECT 1 AS n")
    farm.apply(ExportToKeboola(tmp_path / "empty"))
    assert (tmp_path / "empty/.keboola").is_dir()


def test_a_project_is_the_same_under_another_spelling_of_its_path(project, mac):
    document = create(project, "print(1)", **PYTHON)
    with Project(project.path.with_name("PROJECT")) as again:
        assert again.path == project.path and again.scripts.trust.covers(document, {})


def test_two_reports_cannot_share_a_file_by_spelling_it_differently(farm):
    report(farm, "a"), report(farm, "b")
    farm.apply(reports.ExportReport("a", (farm.path / "Café.html",), link=True))
    with pytest.raises(InvalidInput, match="is linked to the report a"):
        farm.apply(reports.ExportReport("b", (farm.path / f"{APART}.html",), link=True))


def test_a_report_is_still_ours_after_a_rename_that_changes_only_case(farm, mac):
    report(farm, "a")
    farm.apply(reports.ExportReport("a", (path := farm.path / "pack.html",), link=True))
    renamed = path.rename(path.with_name("Pack.html"))
    upload(farm, FARM, "hen,n\nzed,1\n")
    assert farm.apply(reports.DeliverReport("a")).result.written == [renamed] and "zed" in renamed.read_text("utf-8")
    renamed = renamed.rename(path.with_name("PACK.html"))
    renamed.write_text("mine")
    upload(farm, FARM, "hen,n\nyan,1\n")
    assert "was edited" in str(farm.apply(reports.DeliverReport("a")).result) and renamed.read_text() == "mine"


def test_a_split_keeps_values_apart_that_differ_only_in_their_accents_form(farm):
    values = ["café", APART, "CAFÉ", "CON", "end.", "a:b"]
    run(farm, f"CREATE TABLE t AS SELECT unnest({values}) AS hen", outputs={"t": FARM})
    report(farm, "a")
    written = farm.apply(reports.ExportReport("a", (farm.path / "out/p.html",), "hen")).result.written
    names = {unicodedata.normalize("NFC", path.name).casefold() for path in written}
    assert len(names) == 6 and not any(":" in name or is_device(name) for name in names)


def test_a_folder_gives_the_same_rows_however_its_names_are_stored(project, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for name in (APART, "caff"):
        (folder / f"{name}.csv").write_text("n\n1\n")
    project.apply(UploadFiles((Upload(FARM, folder, ImportOptions(source_column="file")),)))
    assert rows(project, FARM) == [("caff.csv", "1"), ("café.csv", "1")]


def test_a_folder_passes_over_our_export_under_any_spelling(farm, tmp_path, mac):
    (folder := tmp_path / "in").mkdir()
    (folder / "may.csv").write_text("hen,n\nz,1\n")
    farm.apply(UploadFiles((Upload(RESULT, folder, ImportOptions(linked=True)),)))
    farm.apply(ExportTable(FARM, folder / "all.csv"))
    (folder / "all.csv").rename(folder / "All.csv")
    farm.apply(Update())
    assert rows(farm) == [("z", "1")]


def test_the_files_of_a_script_are_found_under_any_spelling(farm):
    script = f"for name in 'tables/{APART}.csv', 'files/Note.txt': open(f'out/{{name}}', 'w').write('n\\n1')"
    files = (FileOutput("note.txt", ("kept",)),)
    assert result_of(farm, script, outputs={"café": RESULT}, output_files=files, **PYTHON) == [("1",)]
    assert farm.scripts.files(Task())[0].tags == ("kept",)
    assert "Give each its own name" in run(farm, "", {"café": FARM, APART: FARM}, **PYTHON).problem.message


@pytest.mark.parametrize(("name", "why"), [("Con", "CON for a device"), ("nul .a", "NUL"), ("q1:sales", "hold ':'")])
def test_windows_refuses_its_reserved_names_before_anything_is_written(farm, windows, name, why):
    report(farm, "a")
    for operation in (
        ExportTable(FARM, farm.path / f"{name}.csv"),
        reports.ExportReport("a", (farm.path / f"{name}.pdf",)),
    ):
        for carry_out in (farm.preview, farm.apply):
            with pytest.raises(InvalidInput, match=why):
                carry_out(operation)


@pytest.mark.parametrize(("name", "why"), [("aux.csv", "AUX for a device"), ("eggs.", "dot or a space")])
def test_windows_refuses_such_a_name_for_the_input_of_a_script(farm, windows, name, why):
    assert why in run(farm, "", {name: FARM}, **PYTHON).problem.message


def test_an_exported_project_has_no_name_that_windows_keeps(farm, tmp_path):
    create(
        farm,
        "/* ===== CODE: Nul ===== */\nCREATE TABLE con AS SELECT 1 AS n",
        outputs={"con": "out.c-a.con"},
        name="Aux",
    )
    farm.apply(ExportToKeboola(tmp_path / "to/kbc")), farm.apply(ExportToDbt(tmp_path / "to/dbt"))
    assert [path for path in tmp_path.rglob("*") if is_device(path.name)] == []


def test_our_own_paths_stay_within_the_room_that_a_project_leaves(farm, hold):
    seen = []
    hold(seen.append)
    script = "import pathlib\noutputs['result'] = inputs['eggs']\nprint(pathlib.Path('in/tables/eggs').absolute())"
    job = farm.jobs.run(create(farm, script, {"eggs": FARM}, name="long " * 40, **PYTHON))
    seen += [Path(line.text) for line in job.log]
    own = [len(str(path)) - len(str(farm.path)) for path in seen if path.is_relative_to(farm.path)]
    assert 90 < max(own) <= OWN_PATH_LENGTH


def test_a_path_that_is_too_long_for_windows_is_refused_as_such(tmp_path, windows):
    def folder_of(length):
        return tmp_path / ("x" * (length - len(str(tmp_path)) - 1))

    with pytest.raises(InvalidInput, match="too long"):
        Project.create(folder_of(151))
    assert not folder_of(151).exists()
    with Project.create(folder_of(150)) as project:
        upload(project, FARM, "n\n1\n")
        document = create(project, "SELECT 1", name="long " * 40)
        for fail in (
            lambda: project.apply(ExportTable(FARM, project.path / f"{'y' * 110}.csv")),
            lambda: project.transformations.delete(document.id),  # the trash could not list it
        ):
            with pytest.raises(InvalidInput, match="too long"):
                fail()
        assert project.transformations.get(document.id) == document
    assert "too long" in explain(FileNotFoundError(2, "No such file or directory", "z" * 260))


@has_backslashes
@pytest.mark.parametrize("name", ["a\\b", "a\\b [1]"])
def test_files_are_read_and_written_in_a_folder_with_a_backslash(farm, tmp_path, name):
    (folder := tmp_path / name).mkdir()
    (tmp_path / name.replace("\\", "/")).mkdir(parents=True)
    for suffix in ("csv", "parquet"):
        farm.apply(ExportTable(FARM, path := folder / f"eggs.{suffix}"))
        farm.apply(UploadFiles((Upload(RESULT, path),)))
        assert rows(farm) == EGGS


@has_backslashes
def test_a_backslash_never_leads_to_another_file(farm, tmp_path):
    with pytest.raises(InvalidInput, match="backslash"):
        Project.create(tmp_path / "a\\b")
    assert not (tmp_path / "a\\b").exists()
    for name in ("a\\[b]", "a/b"):
        (tmp_path / name).mkdir(parents=True)
        farm.apply(ExportTable(FARM, tmp_path / name / "n.parquet"))
    with pytest.raises(InvalidInput, match="backslash"):
        farm.apply(UploadFiles((Upload(RESULT, tmp_path / "a\\[b]/n.parquet"),)))
    (tmp_path / "a\\[b]/n.duckdb").touch()
    with pytest.raises(InvalidInput, match="backslash"):
        connect(farm, f"duckdb:///{tmp_path}/a\\[b]/n.duckdb").version(Task())


def test_sqlite_opens_a_file_on_a_drive_or_a_share(tmp_path):
    assert sqlite_address(PureWindowsPath(r"C:\My data\a#1.db")) == "file:///C:/My%20data/a%231.db"
    assert sqlite_address(PureWindowsPath(r"\\nas\share\a.db")) == "file:////nas/share/a.db"
    if os.name != "nt":  # where a share's two slashes lead to the root
        with closing(sqlite3.connect(sqlite_address(PureWindowsPath(f"/{tmp_path}/a.db")), uri=True)) as database:
            database.execute("CREATE TABLE t (n)")
        assert (tmp_path / "a.db").exists()


def test_a_chart_names_days_before_1970():
    from tablemill.reports.chart_drawing import _moment

    assert _moment(datetime(1961, 4, 12, tzinfo=UTC).timestamp(), "%Y-%m-%d") == "1961-04-12"
