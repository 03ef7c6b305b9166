"""A project whose files or folder are not as they should be."""

import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from tablemill.api import Project
from tablemill.model.errors import DamagedFile, InvalidInput
from tablemill.model.markers import parse_script
from tests.support import create

AS_NOBODY = """
import encodings.utf_8_sig, os, sys  # Python itself may lie where nobody else can read
from tablemill.api import Project
if os.geteuid() == 0:
    os.setuid(65534)  # root may write anywhere
Project(sys.argv[1])
"""


@pytest.mark.parametrize("name", ["tablemill.toml", "storage.duckdb", ".tablemill/history.sqlite"])
def test_a_damaged_file_is_named_and_left_as_it_is(farm, name):
    farm.close()
    rubbish = b"\xff not what belongs here " * 999
    (farm.path / name).write_bytes(rubbish)
    with pytest.raises(DamagedFile, match=Path(name).name), Project(farm.path) as project:
        project.storage.tables()
    assert (farm.path / name).read_bytes() == rubbish


def test_definitions_open_although_storage_is_damaged(farm):
    document = create(farm, "SELECT 1")
    farm.close()
    (farm.path / "storage.duckdb").write_bytes(b"rubbish" * 999)
    with Project(farm.path) as project:
        assert project.transformations.get("t") == document
        assert "storage.duckdb cannot be opened" in project.jobs.run(document).problem.message


@pytest.mark.unix("permissions by mode")
def test_a_read_only_folder_is_refused_with_the_way_out():
    with tempfile.TemporaryDirectory() as folder:
        Project.create(folder).close()
        subprocess.run(["chmod", "-R", "a=rX", folder], check=True)
        line = [sys.executable, "-c", AS_NOBODY, folder]
        done = subprocess.run(line, capture_output=True, text=True)
    assert "is read-only. Copy it" in done.stderr


@pytest.mark.parametrize("start", ["", "/* ===== DISABLED CODE: Off ===== */\n"])
def test_a_conflict_from_git_stops_the_run_and_is_named(farm, start):
    create(farm, "")
    sides = (f"/* ===== CODE: {n} ===== */\nCREATE OR REPLACE TABLE result AS SELECT {n};\n" for n in (1, 2))
    text = "{}<<<<<<< HEAD\n{}=======\n{}>>>>>>> other\n".format(start, *sides)
    (farm.path / "transformations/t/script.sql").write_text(text)
    problem = farm.jobs.run(farm.transformations.get("t")).problem
    assert "git merge left a conflict" in problem.message and (problem.place.index, problem.place.line) == (0, 1)


def test_a_script_past_the_limit_is_neither_read_nor_written(farm):
    document, huge = create(farm, "SELECT 1"), "-- " + "x" * 20_000_000
    with pytest.raises(InvalidInput, match="limit of 20 MB"):
        farm.transformations.save(document, replace(document, blocks=parse_script(huge)), "Pasted")
    assert farm.transformations.get("t") == document
    (farm.path / "transformations/t/script.sql").write_text(huge)
    assert "limit of 20 MB" in farm.transformations.listing().damaged["t"]


def test_settings_nested_without_end_are_a_damaged_file(farm):
    create(farm, "SELECT 1")
    (farm.path / "transformations/t/transformation.toml").write_text("name = " + "[" * 50_000)
    assert "is damaged" in farm.transformations.listing().damaged["t"]
