"""Kills the process at random moments and at chosen lines. Set KILL_ROUNDS=200 for a long run."""

import os
import random
import shutil
import subprocess
import sys
import time
from pathlib import Path

import duckdb

from tablemill.api import Project
from tablemill.api.operations.storage import SetPrimaryKey, Undo
from tablemill.api.operations.updates import Update
from tablemill.model.jobs import Status
from tablemill.model.names import TableId
from tests.faults.victim import DIED, KEYED, KEYED_ROWS, PAIR, ROWS, SCRIPT, WORK, after_upserts, upsert
from tests.support import create, rows, table_ids, upload

ROUNDS = int(os.environ.get("KILL_ROUNDS", len(WORK)))
TOP = Path(__file__).parents[2]


def kill_during(kind, path, first_edition, seconds):
    """Returns what the process had reported as done."""
    line = [sys.executable, "-m", "tests.faults.victim", "timed", path, kind, str(first_edition)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True, cwd=TOP) as victim:
        assert victim.stdout.readline() == "ready\n"
        time.sleep(seconds)
        assert victim.poll() is None
        victim.kill()
        return victim.stdout.read().split()


def copies_cut_short(original, kind, functions):
    """Copies of a project whose process died in that work: at the last line of each function, and at random ones."""

    def cut(line):
        copy = shutil.copytree(original, original.with_name(f"cut at {line}"))
        command = [sys.executable, "-m", "tests.faults.victim", "exact", copy, kind, str(line)]
        victim = subprocess.run(command, stdout=subprocess.PIPE, text=True, cwd=TOP, timeout=120)
        assert victim.returncode == (DIED if line >= 0 else 0)
        return copy, victim.stdout.split()

    _, trace = cut(-1)
    last_lines = {function: line for line, function in enumerate(trace)}
    chosen = [last_lines[function] for function in functions]
    at_random = random.Random(ROUNDS).sample(range(min(chosen), len(trace)), ROUNDS // len(WORK))
    for line in sorted({*chosen, *at_random}):
        copy, _ = cut(line)
        yield copy
        shutil.rmtree(copy)


def add_keyed_table(project):
    upload(project, KEYED, "id,n\n" + "".join(f"{id},0\n" for id in range(KEYED_ROWS)))
    project.apply(SetPrimaryKey(KEYED, ("id",)))


def whole_upserts(project):
    """How many there were. It fails if one is there in part."""
    stored = rows(project, KEYED)
    assert stored == after_upserts(len(stored) - KEYED_ROWS)
    return len(stored) - KEYED_ROWS


def tables_without_owner(path):
    """Rows in the Storage file that neither a table nor its history needs."""
    with duckdb.connect(path / "storage.duckdb", read_only=True) as storage:
        return storage.sql("""
            SELECT table_name FROM duckdb_tables() WHERE table_name LIKE 'rows_%'
            EXCEPT SELECT 'rows_' || unnest(numbers) FROM _tablemill.entries
            EXCEPT SELECT 'rows_' || unnest(numbers) FROM _tablemill.edits""").fetchall()


def test_a_load_that_strikes_rows_and_merges_parts_is_there_wholly_or_not_at_all(project):
    add_keyed_table(project)
    for _ in range(7):
        upsert(project, 0)
    project.close()
    found = set()
    for path in copies_cut_short(project.path, "upsert", ["_merge", "record", "changing"]):
        with Project(path) as reopened:
            loads, parts = whole_upserts(reopened), reopened.storage.table(TableId.parse(KEYED)).parts
            found.add((loads, len(parts), parts[0].struck))
            reopened.apply(Undo())
            assert whole_upserts(reopened) == loads - 1
            upsert(reopened, 0)
            assert whole_upserts(reopened) == loads
        assert tables_without_owner(path) == []
    assert found == {(7, 8, 7), (8, 6, 8)}


def test_a_project_of_format_1_has_everything_wherever_its_migration_is_killed(tmp_path):
    def everything(path):
        with Project(path) as project:
            history = project.storage.history.changes()
            stored = {id: rows(project, id) for id in table_ids(project)}
            states, snapshots = project.updates.survey().states, [each.name for each in project.storage.snapshots()]
            project.apply(Undo(project.storage.history.of_job(project.jobs.history("totals")[0].id).id))
            undone = rows(project, "out.c-shop.totals")
            assert all(item.went_well for item in project.apply(Update()).result.done)
            updated = {id: rows(project, id) for id in table_ids(project)}  # a lost bookmark would show here
        return history, stored, states, snapshots, undone, updated, tables_without_owner(path)

    for name in ("shop", "unharmed"):
        shutil.unpack_archive(TOP / "tests/project/format-1.zip", tmp_path / name)
    expected = everything(tmp_path / "unharmed")
    for path in copies_cut_short(tmp_path / "shop", "look", ["run", "upgrade", "_attach"]):
        assert everything(path) == expected


def test_after_a_kill_everything_is_wholly_there_or_wholly_absent(project):
    create(project, SCRIPT, outputs=PAIR, name="pair", variables={"edition": "0"})
    create(project, "SELECT 0;" * 500, outputs={}, name="typed")
    upload(project, "in.c-moving.t0", "n\n1\n")
    for name in ("first", "second", "third"):
        create(project, 'FROM "in.c-moving".t0', {"t": "in.c-moving.t0"}, {}, name=name)
    project.run("pair")
    add_keyed_table(project)
    project.close()
    chance = random.Random(ROUNDS)
    for round in range(ROUNDS):
        kind = list(WORK)[round % len(WORK)]
        reported = kill_during(kind, project.path, 100_000 * (round + 1), chance.uniform(0.05, 0.8))
        with Project(project.path) as reopened:
            a, b = ([edition for edition, _ in rows(reopened, table_id)] for table_id in PAIR.values())
            assert a == b == [a[0]] * ROWS, kind
            whole_upserts(reopened)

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
