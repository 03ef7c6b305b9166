"""Importing a 200 MB and a 2 GB file, and the size of Storage over many runs. Needs about 5 GB of free disk."""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb

from tablemill.api import Project
from tablemill.api.operations.files import UploadFiles
from tablemill.model.imports import Upload
from tablemill.storage.instances import MEMORY_VARIABLE
from tests.benchmarks.measure import ratio, report
from tests.support import TABLEMILL, create

ROWS = 2_200_000  # 200 MB
SALES = """
SELECT range AS id, DATE '2020-01-01' + (hash(range) % 2000)::INT AS day, 'S' || hash(range + 1) % 500 AS store,
    hash(range + 2) % 100 AS units, (hash(range + 3) % 100000 / 100)::DECIMAL(10, 2) AS price,
    TIMESTAMP '2020-01-01' + to_seconds(hash(range) % 99999999) AS paid_at,
    ['Köln', 'Brno', 'Oslo'][1 + range % 3] AS city, md5(range::TEXT) AS note
FROM range({})
"""


def write_sales(path, rows):
    with duckdb.connect() as connection:
        connection.execute(f"SET enable_progress_bar = false; COPY ({SALES.format(rows)}) TO '{path}'")


def import_speed(folder):
    write_sales(path := folder / "sales.csv", ROWS)

    def ours():
        with tempfile.TemporaryDirectory(dir=folder) as place, Project.create(place) as project:
            project.apply(UploadFiles((Upload("in.c-shop.sales", path),)))

    def plain():
        with tempfile.TemporaryDirectory(dir=folder) as place, duckdb.connect(f"{place}/plain.duckdb") as connection:
            connection.execute(f"SET enable_progress_bar = false; CREATE TABLE sales AS FROM read_csv('{path}')")

    report("Import of 200 MB against read_csv", ratio(ours, plain), 2)


def import_memory(folder):
    write_sales(path := folder / "sales.csv", 10 * ROWS)
    Project.create(folder / "project").close()
    line = [*TABLEMILL, "storage", "upload-table", "--table-id", "in.c-shop.sales", "--file", path]
    subprocess.run(line, cwd=folder / "project", env=os.environ | {MEMORY_VARIABLE: "1GB"}, check=True)
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    report("Peak memory in an import of 2 GB", peak / 1e9, 1, "GB")


def growth(folder):
    with Project.create(folder) as project:
        document = create(project, f"CREATE TABLE result AS {SALES.format(200_000)}")
    sizes = []
    for _ in range(50):
        with Project(folder) as project:
            assert project.jobs.run(document).problem is None
        sizes.append(project.storage.size())
    report(
        f"Largest size in runs 26-50 against runs 1-25 ({max(sizes[:25]) / 1e6:.0f} MB)",
        max(sizes[25:]) / max(sizes[:25]),
        1.05,
    )


if __name__ == "__main__":
    for benchmark in (import_speed, import_memory, growth):
        if benchmark.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as scratch:
                benchmark(Path(scratch))
