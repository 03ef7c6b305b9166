"""Six steps over TPC-H-shaped tables: the preview of an edit to the last, and a run that follows a preview."""

import sys
import tempfile
from contextlib import closing
from itertools import count
from pathlib import Path
from statistics import median

import duckdb

from tablemill.api import Project
from tablemill.engine.previews.previewer import Spot
from tablemill.model.jobs import succeeded
from tablemill.model.task import Task
from tests.benchmarks._sales import SUMMARIES, TABLES, sources, statements
from tests.benchmarks.measure import ratio, report, seconds
from tests.support import draft, run

LINES = int(sys.argv[1]) if len(sys.argv) > 1 else 6_000_000
edits = count(1)


def codes(steps):
    return "\n".join(f"/* = CODE: Step = */\n{statement}" for statement in steps)


with tempfile.TemporaryDirectory() as scratch, Project.create(Path(scratch)) as project, duckdb.connect() as bare:
    run(project, sources(LINES), outputs=TABLES)
    bare.execute(sources(LINES) + "".join(statements()))
    previewer = project.previewer()

    def preview():
        script = codes(statements(next(edits)))
        assert previewer.preview(draft(project, script, TABLES), Spot(5), Task()).sheet.row_count == LINES

    preview()
    alone = ratio(preview, lambda: bare.execute(statements(next(edits))[-1]), 5)
    report("Preview of an edit to the last step", alone, 1.2)
    previewer.close()

    summaries = draft(project, codes(statements()[:-1]), TABLES, {name: f"out.c-sums.{name}" for name in SUMMARIES})

    def run_seconds():
        return seconds(lambda: succeeded(project.jobs.run(summaries)))

    def after_preview():
        with closing(project.previewer()) as warm:
            warm.preview(summaries, Spot(4), Task())
            return run_seconds()

    report("A run after a preview, against a cold one", median(after_preview() / run_seconds() for _ in range(3)), 0.2)
