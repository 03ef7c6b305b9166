"""Kills the process at random moments. Set KILL_ROUNDS=200 for a long run."""

import os
import random
import subprocess
import sys
import time
from pathlib import Path

from tablemill.api import Project
from tablemill.model.jobs import Status
from tests.faults.victim import PAIR, ROWS, SCRIPT, WORK
from tests.support import create, rows, upload

ROUNDS = int(os.environ.get("KILL_ROUNDS", len(WORK)))


def kill_during(kind, path, first_edition, seconds):
    """Returns what the process had reported as done."""
    line = [sys.executable, "-m", "tests.faults.victim", path, kind, str(first_edition)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, cwd=Path(__file__).parents[2]) as victim:
        assert victim.stdout.readline() == "ready\n"
        time.sleep(seconds)
        assert victim.poll() is None
        victim.kill()
        return victim.stdout.read().split()


def test_after_a_kill_everything_is_wholly_there_or_wholly_absent(project):
    create(project, SCRIPT, outputs=PAIR, name="pair", variables={"edition": "0"})
    create(project, "SELECT 0;" * 500, outputs={}, name="typed")
    upload(project, "in.c-moving.t0", "n\n1\n")
    for name in ("first", "second", "third"):
        create(project, 'FROM "in.c-moving".t0', {"t": "in.c-moving.t0"}, {}, name=name)
    project.run("pair")
    project.close()
    chance = random.Random(ROUNDS)
    for round in range(ROUNDS):
        kind = list(WORK)[round % len(WORK)]
        reported = kill_during(kind, project.path, 100_000 * (round + 1), chance.uniform(0.05, 0.8))
        with Project(project.path) as reopened:
            a, b = ([edition for edition, _ in rows(reopened, table_id)] for table_id in PAIR.values())
            assert a == b == [a[0]] * ROWS, kind

            [name] = [table.id.name for table in reopened.storage.tables() if table.id.bucket.id == "in.c-moving"]
            for reader in map(reopened.transformations.get, ("first", "second", "third")):
                named = (reader.inputs[0].source, reader.blocks[0].codes[0].script)
                assert named == (f"in.c-moving.{name}", f'FROM "in.c-moving".{name}'), kind

            jobs = reopened.jobs.history()
            assert Status.RUNNING not in {job.status for job in jobs}
            if kind.startswith("run"):
                published = {change.origin.job_id for change in reopened.storage.history.changes()}
                assert all((job.status is Status.SUCCESS) == (job.id in published) for job in jobs[:3])

            [(_, code)] = reopened.transformations.get("typed").codes()
            [typed] = {statement.split()[1] for statement in code.script.split(";")[:-1]}
            assert (code.script.count(";"), int(typed) >= int(reported[-1] if reported else 0)) == (500, True)
        leftovers = [*project.path.rglob("*.tmp*"), *(project.private_folder / "scratch").iterdir()]
        assert leftovers == [], kind
