"""A fuzzy join of 50,000 names against 50,000, alone and against comparing every pair."""

import random
import tempfile
from pathlib import Path

from tablemill.api import Project
from tablemill.model.jobs import succeeded
from tests.benchmarks.measure import report, seconds
from tests.catalog.test_cleaning import of_two
from tests.support import rows, run, upload

COUNT, SAMPLE = 50_000, 40
chance = random.Random(1)


def word():
    return "".join(chance.choice("bcdfghklmnprstvw") + chance.choice("aeiou") for _ in range(chance.randint(2, 4)))


def mistyped(name):
    at = chance.randrange(len(name))
    return name[:at] + chance.choice(["", "x", name[at] * 2]) + name[at + 1 :]


# As in real lists, many names share a first word or an ending.
first, last = [word() for _ in range(300)], [word() for _ in range(5000)]
endings = ["", "", " Ltd", " GmbH", " Trading", " Holdings Inc"]
names = list({f"{chance.choice(first)} {chance.choice(last)}{chance.choice(endings)}": 0 for _ in range(2 * COUNT)})

with tempfile.TemporaryDirectory() as folder, Project.create(Path(folder) / "project") as project:
    upload(project, "in.c-farm.right", "name\n" + "\n".join(names[:COUNT]))
    upload(project, "in.c-farm.left", "name\n" + "\n".join(map(mistyped, names[:COUNT])))
    join = of_two(project, "fuzzy_join", {"column_left": "name", "column_right": "name"})
    taken = seconds(lambda: succeeded(project.jobs.run(join)))
    assert all(match for _, match, *_ in rows(project))
    every_pair = f"CREATE TABLE result AS SELECT min(levenshtein(a.name, b.name)) FROM (FROM a LIMIT {SAMPLE}) a, b"
    sampled = seconds(lambda: succeeded(run(project, every_pair, {"a": "in.c-farm.left", "b": "in.c-farm.right"})))
    report("Fuzzy join of 50,000 names against 50,000", taken, 60, "s")
    report("The same against comparing every pair, as a sample foretells it", taken / (sampled * COUNT / SAMPLE), 0.05)
