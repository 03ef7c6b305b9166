"""Cost follows the work: the CPU time of whole commands on ten times the columns, and the memory for a stray cell."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import xlsxwriter

from tablemill.api import Project
from tablemill.model.languages import Language
from tests.benchmarks.measure import report
from tests.support import TABLEMILL, create

TABLE = "in.c-wide.t"
UPLOAD = ["storage", "upload-table", "--table-id", TABLE, "--file"]
SCRIPTS = {
    "frames": "outputs['result'] = inputs['t']",
    "csv": "import shutil; shutil.copy('in/tables/t', 'out/tables/result')",
}
WORK = {
    "Import": [*UPLOAD, "wide.csv"],
    "Incremental load": [*UPLOAD, "wide.csv", "--incremental"],
    "Export": ["storage", "download-table", "--table-id", TABLE, "--output", "out.csv"],
    "Python job with frames": ["job", "run", "--config-id", "frames"],
    "Python job with CSV files": ["job", "run", "--config-id", "csv"],
}


def cost(folder, arguments):
    """CPU seconds and peak megabytes."""
    process = subprocess.Popen([*TABLEMILL, *arguments], cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def seconds_on(columns, titles):
    with TemporaryDirectory() as folder:
        with Project.create(folder) as project:
            for name, script in SCRIPTS.items():
                create(project, script, {"t": TABLE}, name=name, language=Language.PYTHON)
        lines = (",".join(f"{lead}{at}" for at in range(columns)) for lead in ("c", "", "1", "2"))
        Path(folder, "wide.csv").write_text("\n".join(lines))
        return [cost(folder, WORK[title])[0] for title in titles]


def stray_cell():
    with TemporaryDirectory() as folder:
        Project.create(folder).close()
        with xlsxwriter.Workbook(Path(folder, "stray.xlsx")) as book:
            sheet = book.add_worksheet()
            sheet.write_column(0, 0, ["id", 1, 2])
            sheet.write(900_000, 100, "x")
        report("A sheet with a stray cell in row 900,001", cost(folder, [*UPLOAD, "stray.xlsx"])[1], 500, "MB")


if __name__ == "__main__":
    stray_cell()
    for columns, titles in ((2_000, list(WORK)), (16_000, ["Import"])):
        for title, few, many in zip(
            titles, seconds_on(columns // 10, titles), seconds_on(columns, titles), strict=True
        ):
            report(f"{title}, {columns:,} columns ({many:.1f} s) against a tenth", many / few, 12)
