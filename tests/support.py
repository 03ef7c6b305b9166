"""Short ways to set a project up and to look at it."""

import subprocess
import sys
from dataclasses import replace

from tablemill.api.operations.connections import AddConnection
from tablemill.api.operations.files import UploadFiles
from tablemill.model.browsing import View
from tablemill.model.imports import Upload
from tablemill.model.mappings import InputMapping, OutputMapping
from tablemill.model.markers import parse_script
from tablemill.model.names import TableId
from tablemill.model.task import Task

EGGS = [("a", "3"), ("b", "5"), ("a", "4")]
RESULT = "out.c-farm.result"
ENDLESS = "SELECT max(md5(a.range::TEXT || b.range)) FROM range(1000000) a, range(1000000) b"
TABLEMILL = [sys.executable, "-m", "tablemill"]


def upload(project, table_id, csv_text):
    path = project.path.parent / "upload.csv"
    path.write_text(csv_text, encoding="utf-8")
    project.apply(UploadFiles((Upload(table_id, path),)))


def connect(project, url, name="pg"):
    """Adds a connection as the user's own, and opens it."""
    return project.connections.open(project.apply(AddConnection(name, url)).result.document.id, Task())


def rows(project, table_id=RESULT):
    """Every row, as text."""
    table = project.storage.table(TableId.parse(table_id))
    return project.storage.sheet(table).rows(View(), range(table.row_count), Task())


def table_ids(project):
    return [str(table.id) for table in project.storage.tables()]


def draft(project, script, inputs=None, outputs=None, name="t", **settings):
    """`inputs` and `outputs` map staging names to table ids. By default `result` is the one output."""
    outputs = {"result": RESULT} if outputs is None else outputs
    return replace(
        project.transformations.draft(name),
        blocks=parse_script(script),
        inputs=tuple(InputMapping(source, name) for name, source in (inputs or {}).items()),
        outputs=tuple(OutputMapping(name, destination) for name, destination in outputs.items()),
        **settings,
    )


def create(project, script, inputs=None, outputs=None, **settings):
    """As the user's own, so a script is trusted."""
    document = project.transformations.create(draft(project, script, inputs, outputs, **settings)).document
    if not document.language.is_sql:
        project.scripts.trust.add(document, [document.variables])
    return document


def run(project, script, inputs=None, outputs=None, **settings):
    return project.jobs.run(draft(project, script, inputs, outputs, **settings))


def result_of(project, script, inputs=None, **settings):
    job = run(project, script, inputs, **settings)
    assert job.problem is None, str(job.problem)
    return rows(project)


def command(project, *arguments):
    """Runs the command line in a process of its own."""
    line = [*TABLEMILL, *map(str, arguments), "--project", str(project.path)]
    return subprocess.run(line, capture_output=True, encoding="utf-8", timeout=120)
