"""A pivot of 6 million rows in Storage, against the bare query that gives the same figures and totals."""

import sys
import tempfile
from functools import partial
from pathlib import Path

import duckdb

from tablemill.api import Project
from tablemill.model.browsing import View
from tablemill.model.measures import Grouping, Measure
from tablemill.model.pivots import PivotSpec
from tablemill.model.task import Task
from tests.benchmarks.measure import ratio, report
from tests.support import run

ROWS = int(sys.argv[1]) if len(sys.argv) > 1 else 6_000_000
SALES = f"""CREATE TABLE result AS SELECT 'region ' || hash(range) % 25 AS region, 'channel ' || range % 4 AS channel,
    DATE '2025-01-01' + (range % 730)::INT AS day, (hash(range, 1) % 90000 / 100)::DECIMAL(15, 2) AS net
FROM range({ROWS})"""
CASES = {
    "Sums by region": (["region"], [], ["net:sum"], "SELECT region, sum(net) FROM result GROUP BY ROLLUP (region)"),
    "Sums and averages by region, channel and month": (
        ["region", "channel"],
        ["day:month"],
        ["net:sum", "net:avg"],
        """SELECT region, channel, date_trunc('month', day) AS month, sum(net), avg(net) FROM result
        GROUP BY ROLLUP (region, channel), ROLLUP (month)""",
    ),
}

with tempfile.TemporaryDirectory() as scratch, Project.create(Path(scratch, "p")) as project:
    run(project, SALES)
    sheet = project.storage.sheet(project.storage.tables()[0])
    with duckdb.connect(Path(scratch, "bare.duckdb")) as bare:
        bare.execute(f"{SALES}; CHECKPOINT")
        for name, (rows, columns, values, query) in CASES.items():
            groupings = (tuple(map(Grouping.parse, texts)) for texts in (rows, columns))
            spec = PivotSpec(*groupings, tuple(map(Measure.parse, values)))
            pivot = partial(sheet.pivot, View(), spec, Task())
            report(name, ratio(pivot, lambda query=query: bare.execute(query).fetchall(), 15), 1.3)
