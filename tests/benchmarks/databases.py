"""Two million rows from PostgreSQL into Storage and back, against psql's COPY to a file and from it."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from tablemill.api import Project
from tablemill.api.operations.connections import AddConnection
from tablemill.api.operations.transfers import LoadTable, WriteTable
from tablemill.model.transfers import Destination, Source, WriteMode
from tests.benchmarks.measure import ratio, report, seconds
from tests.servers import PASSWORD, USER, running_postgresql
from tests.support import TABLEMILL

ROWS, TABLE = 2_000_000, "in.c-shop.sales"
SALES = """SELECT i::bigint AS id, 'customer ' || i % 9973 AS name, (i % 100000 / 100.0)::numeric(12, 2) AS amount,
    date '2020-01-01' + i % 1000 AS day, timestamp '2020-01-01' + i * interval '1 second' AS moment, i % 2 = 0 AS paid
    FROM generate_series(1, {}) i"""


def peak_megabytes(folder, *arguments):
    command = [*TABLEMILL, "storage", *arguments, "--table-id", TABLE, "--connection", "pg", "--project", folder]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0
    return usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def measure(folder, url):
    def psql(sql):
        subprocess.run(["psql", url, "-q", "-v", "ON_ERROR_STOP=1", "-c", sql], check=True, cwd=folder)

    def into_empty_table(action):
        psql("TRUNCATE target; CHECKPOINT")
        return seconds(action)

    psql(f"CREATE TABLE sales AS {SALES.format(ROWS)}; CREATE TABLE target (LIKE sales)")
    psql("VACUUM ANALYZE sales")
    with Project.create(folder / "project") as project:
        project.apply(AddConnection("pg", url))
    peaks = []  # first, since a child's peak begins at its parent's size
    for rows in (ROWS, 5 * ROWS):
        load, write = (
            ("load-table", "--query", SALES.format(rows)),
            ("write-table", "--destination", "target", "--append"),
        )
        peaks.append([peak_megabytes(project.path, *arguments) for arguments in (load, write)])
    for what, small, large in zip(("Loading", "Writing"), *peaks, strict=True):
        report(f"{what} five times the rows: peak memory of {large:.0f} MB against {small:.0f} MB", large / small, 1.5)
    with Project(project.path) as project:
        load, write = (
            LoadTable(TABLE, "pg", Source("sales")),
            WriteTable(TABLE, "pg", Destination("target", mode=WriteMode.APPEND)),
        )
        report("Loading", ratio(lambda: project.apply(load), lambda: psql(r"\copy sales TO sales.csv CSV"), 5), 1.5)
        actions = (lambda: project.apply(write), lambda: psql(r"\copy target FROM sales.csv CSV"))
        report("Writing", median(into_empty_table(actions[0]) / into_empty_table(actions[1]) for _ in range(5)), 1.5)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, running_postgresql() as port:
        os.environ |= {"PGPASSWORD": PASSWORD, "TABLEMILL_PASSWORD_PG": PASSWORD, "XDG_CONFIG_HOME": scratch}
        measure(Path(scratch), f"postgresql://{USER}@127.0.0.1:{port}/postgres")
