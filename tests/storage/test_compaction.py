"""Reclaiming space after a crash, which may have left a write-ahead log half written."""

import os
import subprocess
import sys

import pytest

from tablemill.api import Project
from tablemill.api.operations.storage import ReclaimSpace
from tests.support import create, rows

DIE_AFTER_A_JOB = "import os, sys; from tablemill.api import Project; Project(sys.argv[1]).run('t'); os._exit(0)"


@pytest.mark.parametrize(("share_written", "kept"), [(1, "2"), (0.5, "1")])
@pytest.mark.parametrize("forget", [False, True])
def test_the_old_log_does_not_outlive_the_file_that_it_belongs_to(project, share_written, kept, forget):
    create(project, "CREATE TABLE result AS SELECT {{ n }}", variables={"n": "2"})
    project.run("t", {"n": 1})
    project.close()
    subprocess.check_call([sys.executable, "-c", DIE_AFTER_A_JOB, project.path])
    log = project.path / "storage.duckdb.wal"
    os.truncate(log, int(share_written * log.stat().st_size))
    with Project(project.path) as reopened:
        reopened.apply(ReclaimSpace(forget_history=forget))
    with Project(project.path) as reopened:
        assert rows(reopened) == [(kept,)]
