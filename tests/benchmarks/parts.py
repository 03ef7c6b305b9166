"""A table that was loaded day by day for a year, against a plain one with the same rows."""

import tempfile
from functools import partial
from pathlib import Path

import duckdb

from tablemill.api import Project
from tablemill.model.names import TableId
from tablemill.model.task import Task
from tablemill.storage.loading import Load
from tablemill.storage.parts import rows_of
from tests.benchmarks.measure import ratio, report
from tests.benchmarks.storage import SALES

ROWS, DAILY = 2_000_000, 500  # each day adds so many rows, and replaces as many
SCANS = {
    "every column": "SELECT max(hash(COLUMNS(*))) FROM shop.{}",
    "sums by store": "SELECT store, sum(price) FROM shop.{} GROUP BY store",
    "the sum of one column": "SELECT sum(price) FROM shop.{}",
}


def load(project, name, query):
    with project.storage.changing("Load", Task()) as change:
        return change.load(TableId.parse(f"shop.{name}"), f"({query})", Load(incremental=True, primary_key=["id"]))


def measure(folder, what, reach):
    """A day's replaced rows lie at random among the last `reach`."""
    with Project.create(folder) as project:
        table = load(project, "daily", SALES.format(ROWS))
        for end in range(ROWS, ROWS + 365 * DAILY, DAILY):
            old = f"SELECT ({end - 1} - hash(range + {end}) % {reach})::BIGINT FROM range({DAILY})"
            ids = f"(FROM range({end}, {end + DAILY}) UNION {old})"
            table = load(project, "daily", SALES.replace("range({})", ids))
        load(project, "plain", f"FROM {rows_of(table)}")
    print(f"365 upserts of {what}: {len(table.parts)} parts, {sum(part.struck for part in table.parts):,} rows struck")
    with duckdb.connect(folder / "storage.duckdb", read_only=True) as client:
        for name, scan in SCANS.items():
            daily, plain = (partial(client.execute, scan.format(each)) for each in ("daily", "plain"))
            report(f"  A scan of {name}, against a plain table", ratio(daily, plain, 21), 1.5)


if __name__ == "__main__":
    for what, reach in (("the last month's rows", 30 * DAILY), ("rows of any age", ROWS)):
        with tempfile.TemporaryDirectory() as scratch:
            measure(Path(scratch), what, reach)
