"""The states of 500 transformations and 2,000 tables, and an update that has nothing to do."""

import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median

from tablemill.api import Project
from tablemill.api.operations.updates import Update
from tablemill.model.mappings import InputMapping, OutputMapping
from tablemill.model.markers import parse_script
from tablemill.model.transformation import Transformation
from tests.benchmarks.measure import report, seconds
from tests.support import command, upload

SCRIPT = """
CREATE TABLE clean AS SELECT hen, n + {number} AS n, upper(hen) AS label FROM t WHERE n IS NOT NULL AND hen <> '';
CREATE TABLE a AS SELECT hen, max(n) AS n FROM clean GROUP BY hen;
CREATE TABLE b AS SELECT c.hen, c.n - a.n AS gap FROM clean c JOIN a ON a.hen = c.hen;
CREATE TABLE c AS SELECT hen, row_number() OVER (PARTITION BY hen ORDER BY n DESC) AS place FROM clean;
CREATE TABLE d AS SELECT count(*) AS hens, avg(n) AS mean FROM a;
"""


def fill(project, count):
    """Chains of ten, each transformation with four outputs."""
    upload(project, "in.c-farm.eggs", "hen,n\na,3\nb,5\n")
    for number in range(count):
        source = f"out.c-b{number // 10}.a{number - 1}" if number % 10 else "in.c-farm.eggs"
        outputs = tuple(OutputMapping(name, f"out.c-b{number // 10}.{name}{number}") for name in "abcd")
        document = Transformation(f"t{number}", f"t{number}", inputs=(InputMapping(source, "t"),), outputs=outputs)
        project.transformations.create(replace(document, blocks=parse_script(SCRIPT.format(number=number))))


def measure(count):
    with tempfile.TemporaryDirectory() as folder:
        with Project.create(Path(folder, "project")) as project:
            fill(project, count)
            print(f"{count} transformations, first update: {seconds(lambda: project.apply(Update())):.1f} s")
            documents = project.transformations.listing().documents
            states = median(seconds(lambda: project.updates.survey(None, documents, [])) for _ in range(5))
            report("  The navigator's states", states, 0.3, "s")
        report("  Nothing to do, whole process", seconds(lambda: command(project, "update")), 2, "s")


if __name__ == "__main__":
    measure(50)
    measure(500)
