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

ROWS, DAILY = 2_000_000, 1000  # half of each day's rows replace old ones
SALES = """(SELECT id, DATE '2020-01-01' + (hash(id) % 2000)::INT AS day, 'S' || hash(id + 1) % 500 AS store,
    (hash(id + {day}) % 100000 / 100)::DECIMAL(10, 2) AS price FROM ({ids}) t(id))"""
SCANS = {
    "every column": "SELECT max(hash(COLUMNS(*))) FROM shop.{}",
    "sums by store": "SELECT store, sum(price) FROM shop.{} GROUP BY store",
    "the sum of one column": "SELECT sum(price) FROM shop.{}",
}


def load(project, name, relation):
    with project.storage.changing("Load", Task()) as change:
        return change.load(TableId.parse(f"shop.{name}"), relation, Load(incremental=True, primary_key=["id"]))


with tempfile.TemporaryDirectory() as scratch:
    with Project.create(Path(scratch, "project")) as project:
        table = load(project, "daily", SALES.format(day=0, ids=f"FROM range({ROWS})"))
        for day in range(1, 366):
            new = f"FROM range({ROWS + day * DAILY}, {ROWS + day * DAILY + DAILY // 2})"
            old = f"SELECT (hash(range + {day * DAILY}) % {ROWS})::BIGINT FROM range({DAILY // 2})"
            table = load(project, "daily", SALES.format(day=day, ids=f"{new} UNION {old}"))
        load(project, "plain", rows_of(table))
    print(f"{table.row_count:,} rows in {len(table.parts)} parts, with {sum(p.struck for p in table.parts):,} struck")
    with duckdb.connect(Path(scratch, "project/storage.duckdb"), read_only=True) as client:
        for what, scan in SCANS.items():
            daily, plain = (partial(client.execute, scan.format(name)) for name in ("daily", "plain"))
            report(f"A scan of {what} after 365 upserts, against a plain table", ratio(daily, plain, 21), 1.5)
