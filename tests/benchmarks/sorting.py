"""Pages in the middle of a sorted table of 10 million rows: as it was loaded, and after an upsert."""

from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tablemill.api import Project
from tablemill.model.browsing import View
from tablemill.model.names import TableId
from tablemill.model.tables import Sort
from tablemill.model.task import Task
from tablemill.storage.loading import Load
from tests.benchmarks.measure import report, seconds

SALES = """(
    SELECT range AS id, DATE '2024-01-01' + (hash(range) % 900)::INT AS day, 'S' || hash(range + 1) % 500 AS store,
           md5(range::TEXT) AS receipt, hash(range + 3) % 100000 / 100 AS price
    FROM range({}))
"""
LOADS = {"One part": "10000000", "After an upsert": "0, 10100000, 1000"}


def main():
    with TemporaryDirectory() as folder, Project.create(Path(folder, "project")) as project:
        for title, ids in LOADS.items():
            with project.storage.changing(title, Task()) as change:
                table = change.load(TableId.parse("in.c-big.sales"), SALES.format(ids), Load(True, ["id"]))
            for column in ("price", "receipt"):
                page = partial(project.storage.sheet(table).rows, View(Sort(column)), task=Task())
                starts = range(5_000_000, 3_000_000, -200_000)
                first, *later = (seconds(partial(page, range(at, at + 200))) for at in starts)
                report(f"{title}, by {column} (the first took {first:.1f} s)", 1000 * median(later), 100, "ms")


if __name__ == "__main__":
    main()
