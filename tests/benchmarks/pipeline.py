"""Six steps over TPC-H-shaped tables, whole process, against a bare DuckDB script. Needs about 15 GB of free disk."""

import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

from tablemill.api import Project
from tests.benchmarks._sales import SUMMARIES, TABLES, sources, statements
from tests.benchmarks.measure import ratio, report, seconds
from tests.support import TABLEMILL, create, run

SCRIPTS = {"wide": "".join(statements()), "summaries": "".join(statements()[:-1])}
WIDE = SCRIPTS["wide"]
OUTPUTS = {"wide": [*SUMMARIES, "wide"], "summaries": SUMMARIES}
BARE = "import duckdb, sys; c = duckdb.connect('bare.duckdb'); c.execute(sys.argv[1]); c.close()"


def set_up(folder, lines):
    with Project.create(folder) as project:
        run(project, sources(lines), outputs=TABLES)
        for name, script in SCRIPTS.items():
            create(project, script, TABLES, {table: f"out.c-{name}.{table}" for table in OUTPUTS[name]}, name=name)
    with duckdb.connect(Path(folder, "bare.duckdb")) as connection:
        connection.execute(sources(lines))


@contextmanager
def project_of(lines):
    with TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as apart:  # a child's peak of memory starts from its parent's
            apart.submit(set_up, folder, lines).result()
        yield Path(folder)


def call(folder, *line, **variables):
    """Returns the peak of its memory in GB."""
    process = subprocess.Popen(line, cwd=folder, env=os.environ | variables, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def job(folder, name, **variables):
    return call(folder, *TABLEMILL, "job", "run", "--config-id", name, **variables)


def bare(folder, script, setting=""):
    return call(folder, sys.executable, "-c", BARE, setting + script)


def against_bare(lines, limits):
    """Returns the seconds of the wide job, and of its bare script."""
    with project_of(lines) as folder:
        for name, limit in limits.items():
            ours = partial(job, folder, name) if name in SCRIPTS else partial(call, folder, *TABLEMILL, "update")
            report(f"{lines:,} rows, {name}", ratio(ours, partial(bare, folder, SCRIPTS.get(name, WIDE))), limit)
        return seconds(partial(job, folder, "wide")), seconds(partial(bare, folder, WIDE))


def ten_times(lines, ours_before, bare_before):
    with project_of(10 * lines) as folder:
        peaks = []
        ours = seconds(lambda: peaks.append(job(folder, "wide", TABLEMILL_MEMORY_LIMIT="2GB")))
        theirs = seconds(partial(bare, folder, WIDE, "SET memory_limit = '1.4GB';"))  # DuckDB's share of our cap
    report(f"{10 * lines:,} rows under a 2 GB cap, against a tenth with no cap", ours / ours_before, 14)
    report("Its peak memory", peaks[0], 2, "GB")
    print(
        f"The bare script grows {theirs / bare_before:.1f} times, and the job takes {ours / theirs:.2f} times as long"
    )


if __name__ == "__main__":
    against_bare(60_000, {"wide": 1.3, "nothing changed": 1})
    ten_times(6_000_000, *against_bare(6_000_000, {"wide": 0.8, "summaries": 0.45, "nothing changed": 0.1}))
