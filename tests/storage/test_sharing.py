"""Several processes on one project."""

import json
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from decimal import Decimal

import duckdb
import pytest

from tablemill.api import Project
from tablemill.model.browsing import View
from tablemill.model.errors import Cancelled, SqlError
from tablemill.model.jobs import Status
from tablemill.model.languages import Language
from tablemill.model.tables import Sort
from tablemill.model.task import Task
from tablemill.storage.relay import others_activity
from tests.support import EGGS, ENDLESS, TABLEMILL, command, create, rows, table_ids

WAITING = "Waiting for another program to finish with Storage (Month end: code 1 of 1)"
HOLD_THE_FILE = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); input()"
DIE_AFTER_COMMIT = """
import os, sys
from tablemill.api import Project
from tablemill.engine.executors.recorder import Recorder
Recorder.log = lambda self, text: text.startswith(("Wrote", "Stored")) and os._exit(9)
project = Project(sys.argv[1])
project.jobs.run(project.transformations.get("t"))
"""


def test_the_command_line_takes_its_turn_while_the_project_is_open(farm):
    create(farm, 'CREATE TABLE result AS FROM "in.c-farm".eggs')
    before = farm.fingerprints()
    assert command(farm, "job", "run", "--config-id", "t").returncode == 0
    after = farm.fingerprints()
    assert (after.storage != before.storage, after.jobs != before.jobs, rows(farm)) == (True, True, EGGS)


def test_it_waits_visibly_for_another_duckdb_client(farm):
    farm.close()
    line = [sys.executable, "-c", HOLD_THE_FILE, farm.path / "storage.duckdb"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as other, Project(farm.path) as project:
        other.stdout.readline()
        said = []
        tables = project.storage.tables(Task(lambda progress: (said.append(progress.text), other.kill())))
    assert (len(tables), said[0]) == (1, "Waiting for another program to finish with Storage")


@contextmanager
def endless_job(project):
    """In a process of its own, which has Storage until the end."""
    create(project, ENDLESS, outputs={}, name="Month end")
    project.close()
    line = [*TABLEMILL, "job", "run", "--config-id", "month-end", "--project", project.path]
    with subprocess.Popen(line, stderr=subprocess.DEVNULL) as job, Project(project.path) as other:
        try:
            while "code 1" not in others_activity(other.database.scratch):
                assert job.poll() is None
                time.sleep(0.02)
            yield other, job
        finally:
            job.kill()


def test_tables_are_listed_and_paged_while_another_process_runs_a_job(farm):
    with endless_job(farm) as (project, job):
        assert (table_ids(project), rows(project, "in.c-farm.eggs")) == (["in.c-farm.eggs"], EGGS)
        sheet, view = project.storage.sheet(project.storage.tables()[0]), View(Sort("n", descending=True), search="a")
        assert sheet.rows(view, range(9), Task()) == [("a", "4"), ("a", "3")]
        assert sheet.profile(view, sheet.columns[1], Task()).span == ("3", "4")
        assert "in.c-farm.eggs" in command(project, "storage", "tables").stdout
        with project.database.looking(Task()) as reader:
            for query in (
                "DROP SCHEMA storage._tablemill CASCADE",
                "SELECT 1; SELECT 2",
                "SELECT nextval('storage._tablemill.numbers')",
                "FROM nowhere",
            ):
                with pytest.raises(SqlError):
                    reader.execute(query)
        assert (job.poll(), list(project.database.scratch.glob("*.*"))) == (None, [])


def test_a_query_that_the_other_process_cannot_answer_waits_and_says_for_what(farm):
    said = []
    with endless_job(farm) as (project, job):
        task = Task(lambda progress: (said.append(progress.text), job.kill()))
        with project.database.looking(task) as reader:
            assert reader.execute("SELECT 1.5").fetchall() == [(Decimal("1.5"),)]
        assert others_activity(project.database.scratch) == ""
    assert (said[0], said[-1]) == (WAITING, "")


def test_a_piped_command_that_must_wait_says_so_once(farm):
    with endless_job(farm) as (project, job):
        line = [*TABLEMILL, "--json", "job", "undo", "--project", project.path]
        with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as waiting:
            said = waiting.stderr.readline()
            job.kill()
            assert (json.loads(waiting.stdout.read())["status"], said + waiting.stderr.read()) == ("ok", f"{WAITING}\n")


def test_a_project_closes_at_once_although_it_is_answering_another(farm):
    is_waiting = threading.Event()
    task = Task(lambda _: is_waiting.set())
    with Project(farm.path) as other, ThreadPoolExecutor() as pool:
        with farm.database.holding(Task()), other.database.looking(task) as reader:
            asked = pool.submit(reader.execute, ENDLESS)
            is_waiting.wait()
        farm.close()
        listed = table_ids(other)
        task.cancel()
        assert (listed, type(asked.exception())) == (["in.c-farm.eggs"], Cancelled)


def test_another_client_finds_tables_under_their_bucket_names(farm):
    farm.close()
    with duckdb.connect(farm.path / "storage.duckdb") as client:
        assert client.sql('SELECT sum(n) FROM "in.c-farm".eggs').fetchall() == [(12,)]


def test_a_killed_job_is_interrupted_and_leaves_nothing(project):
    create(project, f"CREATE TABLE result (n INT); {ENDLESS}")
    with subprocess.Popen([*TABLEMILL, "job", "run", "--config-id", "t", "--project", project.path]) as process:
        while process.poll() is None and not any(job.codes for job in project.jobs.history()):
            time.sleep(0.02)
        assert project.jobs.history()[0].status is Status.RUNNING
        process.kill()
    assert (project.jobs.history()[0].status, table_ids(project)) == (Status.INTERRUPTED, [])
    project.close()
    Project(project.path).close()
    assert list((project.private_folder / "scratch").iterdir()) == []


def test_a_job_that_died_just_after_publishing_is_a_success(project):
    create(project, "CREATE TABLE result AS SELECT 1")
    assert subprocess.call([sys.executable, "-c", DIE_AFTER_COMMIT, project.path]) == 9
    assert (project.jobs.history()[0].status, rows(project)) == (Status.SUCCESS, [("1",)])


def test_so_is_one_that_stored_only_a_file(project):
    create(project, "open('out/files/model.bin', 'w').close()", outputs={}, language=Language.PYTHON)
    assert subprocess.call([sys.executable, "-c", DIE_AFTER_COMMIT, project.path]) == 9
    assert (project.jobs.history()[0].status, len(project.scripts.files(Task()))) == (Status.SUCCESS, 1)
