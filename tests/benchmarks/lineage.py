"""Opening a project of 500 transformations and 2,000 tables and showing its lineage, and the same at a tenth."""

import os
import random
import tempfile
import time
from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QApplication

from tablemill.api import Project
from tablemill.api.lineage import Lineage
from tablemill.model.names import TableId
from tablemill.model.tables import Origin
from tablemill.model.task import Task
from tablemill.storage.changes import changing
from tablemill.storage.loading import Load
from tablemill.ui.app.window import MainWindow
from tablemill.ui.kit.memory import Memory
from tests.benchmarks.measure import report, seconds
from tests.support import create

SCRIPT = """
CREATE TABLE joined AS SELECT id, a.amount + b.amount * {number} AS amount FROM a JOIN b USING (id) JOIN c USING (id);
CREATE TABLE result AS SELECT id, sum(amount) AS amount FROM joined WHERE amount > 0 GROUP BY id;
CREATE TABLE extra AS FROM result WHERE amount > 100;"""


def table(stage, number):
    return f"{stage}.c-b{number // 50}.t{number}"


def build(path, size):
    """Each transformation reads two uploads and one of the last fifty outputs, and writes two tables."""
    chance = random.Random(1)
    with Project.create(path) as project:
        database = project.database
        with (
            database.writing(Task()),
            database.cursor() as cursor,
            changing(cursor, Origin("Set-up"), Task()) as change,
        ):
            for table_id in (table(stage, number) for stage in ("in", "out") for number in range(2 * size)):
                change.load(TableId.parse(table_id), "(SELECT 1 AS id, 2 AS amount)", Load())
        for number in range(size):
            earlier = table("out", chance.randrange(max(0, 2 * number - 50), 2 * number)) if number else table("in", 0)
            inputs = {"a": table("in", 2 * number), "b": earlier, "c": table("in", 2 * number + 1)}
            outputs = {"result": table("out", 2 * number), "extra": table("out", 2 * number + 1)}
            create(project, SCRIPT.format(number=number), inputs, outputs, name=f"Step {number}")


def wait_for(condition):
    while not condition():
        application.processEvents()
        time.sleep(0.001)


def open_project(window, path, size):
    window.open_project(path)
    wait_for(lambda: window.workbench and len(window.workbench.session.transformations.listing.documents) == size)
    wait_for(lambda: len(window.workbench.session.tables) == 4 * size)
    window.repaint()


def show_lineage(window, size):
    window.workbench.session.show("lineage")
    wait_for(lambda: len(window.workbench.tabs.page.graph.shown.nodes) == 5 * size)
    window.repaint()


def measure(folder, size):
    build(path := folder / str(size), size)
    window = MainWindow(Memory(folder / f"{size}.ini"))
    window.show()
    window.resize(1440, 900)
    times = [seconds(partial(open_project, window, path, size)), seconds(partial(show_lineage, window, size))]
    report(f"Opening {size} transformations and {4 * size} tables", times[0], 2, "s")
    report("  then showing the lineage", times[1], 2, "s")
    report("  painting the whole graph", seconds(window.workbench.tabs.page.graph.viewport().repaint), 0.1, "s")
    lineage = Lineage(window.workbench.session.project)
    report("  tracing a column of the first table", seconds(partial(lineage.column, table("in", 0), "amount")), 5, "s")
    window.leave_anyway(window.close)
    return times


os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
application = QApplication([])
with tempfile.TemporaryDirectory() as scratch:
    small, large = (measure(Path(scratch), size) for size in (50, 500))
report("Ten times the project", sum(large) / sum(small), 12)
