import json
import shutil
import subprocess
from dataclasses import replace

import pytest

from tablemill.api.operations.files import ExportStoredFile, StoreFiles
from tablemill.api.operations.storage import ReclaimSpace, Redo, Undo
from tablemill.engine.previews.previewer import Spot
from tablemill.model.browsing import View
from tablemill.model.jobs import Status
from tablemill.model.languages import Language
from tablemill.model.mappings import OutputMapping, parse_storage_json
from tablemill.model.names import TableId
from tablemill.model.stored_files import FileInput, FileOutput
from tablemill.model.task import Task
from tests.programs import is_alive, wait_for
from tests.support import RESULT, TABLEMILL, create, draft, result_of, rows, run, table_ids, upload

PYTHON, R = {"language": Language.PYTHON}, {"language": Language.R}
EGGS = {"eggs.csv": "in.c-farm.eggs"}
SPAWNING = """
import os, subprocess, sys
daemon = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"], start_new_session=True)
open({path!r}, "w").write(f"{{os.getpid()}} {{daemon.pid}}")
print("ready")
while True: pass
"""


def test_frames_keep_their_types_and_codes_share_names(farm):
    script = """# ===== CODE: Read =====
import polars as pl
eggs = inputs["eggs"]
print("hello")
# ===== CODE: Sum =====
outputs["result"] = eggs.group_by("hen").agg(pl.col("n").sum()).sort("hen")"""
    job = run(farm, script, EGGS, **PYTHON)
    assert rows(farm) == [("a", "7"), ("b", "5")]
    assert farm.storage.table(TableId.parse(RESULT)).columns[1].type == "BIGINT"
    assert [(code.code, code.status) for code in job.codes] == [("Read", "success"), ("Sum", "success")]
    assert "hello" in [line.text for line in job.log]


def test_keboolas_folders_manifests_and_slices(farm):
    script = """
import csv, json, os
assert json.load(open("in/tables/eggs.csv.manifest"))["columns"] == ["hen", "n"]
with open("out/tables/result.csv", "w") as file:
    csv.writer(file, dialect="kbc").writerows([["code", "note"], ["007", ""], ["8", 'a,"b"\\nc']])
os.mkdir("out/tables/parts.csv")
for n in "12":
    open(f"out/tables/parts.csv/{n}", "w").write(f"{n};x\\n")
manifest = {"destination": "out.c-farm.parts", "columns": ["id", "v"], "delimiter": ";", "primary_key": ["id"]}
json.dump(manifest, open("out/tables/parts.csv.manifest", "w"))
open("out/tables/typed", "w").write("n\\n5\\n")
schema = [{"name": "n", "data_type": {"base": {"type": "INTEGER"}}}]
json.dump({"destination": "out.c-farm.typed", "schema": schema}, open("out/tables/typed.manifest", "w"))
"""
    assert result_of(farm, script, EGGS, **PYTHON) == [("007", None), ("8", 'a,"b"\nc')]
    assert rows(farm, "out.c-farm.parts") == [("1", "x"), ("2", "x")]
    assert farm.storage.table(TableId.parse("out.c-farm.parts")).primary_key == ("id",)
    assert farm.storage.table(TableId.parse("out.c-farm.typed")).columns[0].type == "BIGINT"


@pytest.mark.parametrize(
    ("ending", "said"),
    [
        ("import os; os._exit(3)", "status 3"),
        ("import ctypes; ctypes.string_at(0)", "SIGSEGV"),
        ("open('out/tables/stray.csv', 'w').write('a\\n')", "no destination"),
        ("open('out/tables/lost.csv.manifest', 'w').write('{}')", "orphaned"),
        ("open('out/tables/result', 'w').write('a,b\\n1,2,3\\n')", "not well-formed"),
        ("open('out/tables/result', 'w').write(',b\\n1,2\\n')", "has no name"),
        ("import os; os.remove('out/tables/result')", "did not write"),
        ("while True: pass", "timeout of 2 s"),
    ],
)
def test_a_failure_publishes_nothing(project, ending, said):
    timeout = 2 if "while" in ending else 60
    job = run(project, f"open('out/tables/result', 'w').write('a\\n1\\n')\n{ending}", query_timeout=timeout, **PYTHON)
    assert said in job.problem.message
    assert table_ids(project) == []


def test_csv_gets_the_types_that_its_values_prove(project):
    text = "a,b,c,d,e,f,g\n007,1,1.5,0.3333333333333333,2026-02-28,True,2026-02-30\n8,,2.25,1e-07,,False, 1"
    run(project, f"open('out/tables/result', 'w').write({text!r})", **PYTHON)
    types = [column.type for column in project.storage.table(TableId.parse(RESULT)).columns]
    assert types == ["VARCHAR", "BIGINT", "DECIMAL(18,2)", "DOUBLE", "DATE", "BOOLEAN", "VARCHAR"]


def test_a_mapping_can_say_that_a_file_has_no_header(project):
    mapping = {"source": "result", "destination": RESULT, "columns": ["a", "b"], "delimiter": ";"}
    _, outputs = parse_storage_json(json.dumps({"output": {"tables": [mapping]}}))
    project.jobs.run(replace(draft(project, "open('out/tables/result', 'w').write('x;y')", **PYTHON), outputs=outputs))
    assert rows(project) == [("x", "y")]


def test_write_always_survives_a_failure(project):
    document = draft(project, "open('out/tables/log', 'w').write('a\\n1\\n')\n1 / 0", **PYTHON)
    job = project.jobs.run(replace(document, outputs=(OutputMapping("log", RESULT, write_always=True),)))
    assert (job.status, rows(project)) == (Status.ERROR, [("1",)])


@pytest.mark.parametrize(
    ("language", "helper"),
    [(Language.PYTHON, "def f(x):\n  return 1 / x"), (Language.R, "f <- function(x) {\n  as.integer('z') }")],
)
def test_a_failure_points_to_block_code_and_line(project, language, helper):
    script = f"# ===== BLOCK: B =====\n# ===== CODE: A =====\nx = 0\n# ===== CODE: F =====\n{helper}\n# ===== CODE: Use =====\nf(x)"  # noqa: E501
    job = run(project, script, language=language)
    assert (job.problem.place.block, job.problem.place.code, job.problem.place.line) == ("B", "F", 2)
    assert job.codes[-1].status is Status.ERROR


def test_r_reads_and_writes_csv_and_keeps_variables_as_text(farm):
    script = """eggs <- read.csv("in/tables/eggs.csv")
total <- data.frame(n = sum(eggs$n) * {{ times }}, note = "{{ note }}")
write.csv(total, "out/tables/result.csv", row.names = FALSE)"""
    note = "é\"); stop('x\\"
    found = result_of(farm, script, EGGS, variables={"times": "25000", "note": note}, packages=("stats",), **R)
    assert found == [("300000", note)]


def test_a_missing_text_of_r_is_null_and_the_text_na_stays(project):
    upload(project, "in.c-farm.eggs", "country,n\nNA,1\nCZ,2\n")
    script = """eggs <- read.csv("in/tables/eggs.csv")
eggs$note <- c(NA, "NA")
write.csv(eggs, "out/tables/result.csv", row.names = FALSE)"""
    assert result_of(project, script, EGGS, **R) == [("NA", "1", None), ("CZ", "2", "NA")]


def test_r_says_how_to_get_it(project, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "r-base-core" in run(project, "1", **R).problem.message


def test_cancel_ends_the_script_and_its_children(project, tmp_path):
    task = Task()

    def cancel_when_ready(job):
        if any(line.text == "ready" for line in job.log):
            task.cancel()

    document = draft(project, SPAWNING.format(path=str(tmp_path / "pids")), **PYTHON)
    assert project.jobs.run(document, task, cancel_when_ready).status is Status.CANCELLED
    assert not any(is_alive(int(pid)) for pid in (tmp_path / "pids").read_text().split())


def test_the_script_dies_when_tablemill_is_killed(project, tmp_path):
    pids = tmp_path / "pids"
    create(project, SPAWNING.format(path=str(pids)), **PYTHON)
    with subprocess.Popen([*TABLEMILL, "job", "run", "--config-id", "t", "--project", project.path]) as tablemill:
        wait_for(lambda: pids.exists() and pids.read_text())
        tablemill.kill()
    wait_for(lambda: not any(is_alive(int(pid)) for pid in pids.read_text().split()))


def test_a_flood_of_output_is_cut_in_the_middle(project):
    job = run(project, "for n in range(20000): print(n)", outputs={}, **PYTHON)
    texts = [line.text for line in job.log]
    assert len(texts) < 1300
    assert {"0", "19999", "… 18,800 lines left out …"} <= set(texts)


def test_tagged_files_are_read_once_stored_and_undone(project, tmp_path):
    (tmp_path / "a.txt").write_text("one")
    project.apply(StoreFiles((tmp_path / "a.txt",), ("raw",)))
    script = """from pathlib import Path
texts = [path.read_text() for path in Path("in/files").glob("*_a.txt")]
Path("out/files/copy.txt").write_text("".join(texts).upper())
Path("out/tables/result").write_text(f"n\\n{len(texts)}\\n")"""
    files = {
        "input_files": (FileInput(("raw",), changed_since="adaptive"),),
        "output_files": (FileOutput("copy.txt", ("done",)),),
    }
    assert result_of(project, script, **files, **PYTHON) == [("1",)]
    made = project.scripts.files(Task())[0]
    project.apply(ExportStoredFile(made.id, tmp_path / "copy"))
    assert (made.tags, (tmp_path / "copy").read_text()) == (("done",), "ONE")
    assert result_of(project, script, **files, **PYTHON) == [("0",)]
    project.apply(Undo())
    assert [file.name for file in project.scripts.files(Task())] == ["copy.txt", "a.txt"]


def test_packages_are_installed_only_on_request(project, tmp_path, monkeypatch):
    wheel, info = tmp_path / "wheel", "hens-1.0.dist-info"
    (wheel / info).mkdir(parents=True)
    (wheel / "hens.py").write_text("COUNT = 7")
    (wheel / info / "METADATA").write_text("Metadata-Version: 2.1\nName: hens\nVersion: 1.0\n")
    (wheel / info / "WHEEL").write_text("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
    (wheel / info / "RECORD").touch()
    shutil.move(shutil.make_archive(tmp_path / "hens", "zip", wheel), tmp_path / "hens-1.0-py3-none-any.whl")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    script = "import hens\nopen('out/tables/result', 'w').write(f'n\\n{hens.COUNT}')"
    document = draft(project, script, packages=("hens", "polars"), **PYTHON)
    assert "not installed: hens." in project.jobs.run(document).problem.message
    project.scripts.ask_with(lambda question, _: "Download" not in question.title)
    assert project.jobs.run(document).status is Status.CANCELLED
    assert project.scripts.packages(document).install(Task()) == ["hens"]
    assert (project.jobs.run(document).problem, rows(project)) == (None, [("7",)])


def test_checking_runs_nothing_and_finds_syntax_errors(farm, tmp_path):
    script = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    assert farm.checker.check(draft(farm, script, EGGS, **PYTHON), [], Task()).findings == []
    [finding] = farm.checker.check(draft(farm, f"{script}x = (", EGGS, **PYTHON), [], Task()).findings
    assert finding.problem.place.line == 2
    assert not (tmp_path / "ran").exists()


def test_a_workspace_keeps_what_its_script_writes(farm):
    document = draft(farm, "import shutil\nshutil.copy('in/tables/eggs.csv', 'out/tables/result')", EGGS, **PYTHON)
    workspace, previewer = farm.workspaces.open(document.id), farm.scripts.previewer()
    workspace.load(document, Task())
    farm.scripts.trust.add(document, [])
    sheet = previewer.run_in_workspace(document, [Spot(0)], Task()).sheet
    assert sheet.rows(View(), range(1), Task()) == [("a", "3")]
    workspace.unload(document, Task())
    assert len(rows(farm)) == 3


def test_an_empty_cell_in_a_single_column_is_a_row(project):
    run(project, "CREATE TABLE t AS SELECT unnest(['a', NULL, 'b']) AS note", outputs={"t": "in.c-farm.notes"})
    script = "import shutil\nshutil.copy('in/tables/notes', 'out/tables/result')"
    assert result_of(project, script, {"notes": "in.c-farm.notes"}, **PYTHON) == [("a",), (None,), ("b",)]


STORE_A_FILE = "open('out/files/model.bin', 'w').write('weights')"


def file_names(project):
    return [file.name for file in project.scripts.files(Task())]


def test_a_job_that_stores_only_a_file_can_be_undone(project):
    job = project.jobs.run(draft(project, STORE_A_FILE, outputs={}, **PYTHON))
    project.apply(Undo(project.storage.history.of_job(job.id).id))
    assert file_names(project) == []
    project.apply(Redo())
    assert file_names(project) == ["model.bin"]


def test_the_files_of_an_undone_job_stay_gone_once_it_is_forgotten(project):
    result_of(project, f"{STORE_A_FILE}\nopen('out/tables/result', 'w').write('n\\n1')", **PYTHON)
    project.apply(Undo())
    project.apply(ReclaimSpace(forget_history=True))
    assert file_names(project) == []
