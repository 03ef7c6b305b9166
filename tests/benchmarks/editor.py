"""How the window answers, on a 50-code transformation and a 100-million-row table. Give a row count to change that."""

import os
import resource
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import quantiles

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from tablemill.api import Project
from tablemill.model.languages import Language
from tablemill.ui.app.window import MainWindow
from tablemill.ui.components.grid.rows import Cell
from tablemill.ui.kit.memory import Memory
from tests.benchmarks.measure import report, seconds
from tests.support import RESULT, command, create

ROWS = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000_000
BIG = "out.c-bench.big"
STEP = """/* = CODE: Step {n} = */
CREATE TABLE "t{n}" AS
SELECT p."id", p."shop", p."amount" + {n} AS "amount", CASE WHEN p."amount" > 5 THEN 'high' ELSE 'low' END AS "band"
FROM "t{previous}" p
WHERE p."id" < 200000;"""


def wait_for(condition):
    while not condition():
        application.processEvents()
        time.sleep(0.001)


def idle():
    wait_for(lambda: not session.background.pending)


def milliseconds(times):
    return 1000 * quantiles(times, n=20)[-1]


def megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def open_page(kind, id):
    session.show(kind, id)
    application.processEvents()
    return window.workbench.tabs.page


def measure_typing(language):
    page = open_page("transformation", language.value).page
    wait_for(lambda: page.analysis.report)
    completions, checks = [], []
    for _, code in list(page.document.value.codes())[::2]:
        editor = page.blocks.editor_of(code.key)
        editor.select(at := editor.text.index(" AS ", 40), at)
        editor.insertPlainText(" + p.am")
        completions.append(seconds(editor.complete))
        for text in ("", "ount"):  # wrong, then right
            editor.replace(
                at + 5, editor.span[1], '"amount"' if text and language is Language.SNOWFLAKE else f"am{text}"
            )
            checks.append(seconds(lambda: wait_for(lambda: page.analysis.report.document == page.document.value)))
    report(f"{language.label}: completion, 95th percentile", milliseconds(completions), 30, "ms")
    report(f"{language.label}: problems after a keystroke, 95th percentile", milliseconds(checks), 200, "ms")
    return page


def measure_grid():
    before = megabytes()
    started = time.perf_counter()
    grid = open_page("table", BIG).grid
    wait_for(lambda: grid.rows.row(0))
    report("First page", 1000 * (time.perf_counter() - started), 100, "ms")
    grid.select(Cell(0, 0), Cell(0, 0))
    grid.scroll_bar.setValue(ROWS)
    report("Last row", 1000 * seconds(lambda: wait_for(lambda: grid.rows.row(ROWS - 1))), 100, "ms")
    wait_for(lambda: len(grid.rows.glances) == len(grid.rows.columns))
    print(f"Peak memory grew by {megabytes() - before:.0f} MB, histograms included")


def measure_stalls(page):
    open_page("transformation", page.document.value.id)
    idle()
    beats, timer = [], QTimer()
    timer.timeout.connect(lambda: beats.append(time.perf_counter()))
    timer.start(1)
    page.run()
    wait_for(lambda: session.table(RESULT))
    idle()
    report("Longest stall of the window during a run", 1000 * max(b - a for a, b in pairwise(beats)), 50, "ms")


os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
with tempfile.TemporaryDirectory() as scratch:
    with Project.create(Path(scratch, "project")) as project:
        rows = f"SELECT range AS id, 'shop ' || range % 50 AS shop, range % 97 AS amount FROM range({ROWS})"
        create(project, f"CREATE TABLE big AS {rows}", outputs={"big": BIG}, name="fill")
        script = "\n".join(STEP.format(n=n, previous=n - 1) for n in range(1, 51))
        for language in Language.DUCKDB, Language.SNOWFLAKE, Language.BIGQUERY:
            text = script.replace('"', "") if language is not Language.SNOWFLAKE else script
            outputs = {"t50": RESULT + "_" * (language is not Language.DUCKDB) * len(language)}
            create(project, text, {"t0": BIG}, outputs, name=language.value, language=language)
    command(project, "job", "run", "--config-id", "fill")
    application = QApplication([])
    application.setStyle("Fusion")
    window = MainWindow(Memory(Path(scratch, "window.ini")))
    window.show()
    window.resize(1440, 900)
    window.open_project(project.path)
    wait_for(lambda: window.workbench and window.workbench.session.tables)
    session = window.workbench.session
    idle()
    measure_grid()
    pages = [measure_typing(language) for language in (Language.DUCKDB, Language.SNOWFLAKE, Language.BIGQUERY)]
    measure_stalls(pages[0])
    window.close()
