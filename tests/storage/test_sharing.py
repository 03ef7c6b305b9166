"""Several processes on one project."""

import subprocess
import sys
import time

import duckdb

from tablemill.api import Project
from tablemill.model.jobs import Status
from tablemill.model.languages import Language
from tablemill.model.task import Task
from tests.support import EGGS, ENDLESS, TABLEMILL, command, create, rows, table_ids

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
