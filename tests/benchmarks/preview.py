"""Previewing an edit to the last of six steps over TPC-H-shaped tables, against that statement alone."""

import sys
import tempfile
from itertools import count
from pathlib import Path

import duckdb

from tablemill.api import Project
from tablemill.engine.previews.previewer import Spot
from tablemill.model.task import Task
from tests.benchmarks._sales import TABLES, sources, statements
from tests.benchmarks.measure import ratio, report
from tests.support import draft, run

LINES = int(sys.argv[1]) if len(sys.argv) > 1 else 6_000_000
edits = count(1)

with tempfile.TemporaryDirectory() as scratch, Project.create(Path(scratch)) as project, duckdb.connect() as bare:
    run(project, sources(LINES), outputs=TABLES)
    bare.execute(sources(LINES) + "".join(statements()))
    previewer = project.previewer()

    def preview():
        script = "\n".join(f"/* = CODE: Step = */\n{statement}" for statement in statements(next(edits)))
        assert previewer.preview(draft(project, script, TABLES), Spot(5), Task()).sheet.row_count == LINES

    preview()
    alone = ratio(preview, lambda: bare.execute(statements(next(edits))[-1]), 5)
    report("Preview of an edit to the last step", alone, 1.2)
