"""Six million rows through a Python transformation's frames, against bare scripts that do the same."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tablemill.api import Project
from tablemill.api.operations.files import ExportTable
from tablemill.model.languages import Language
from tests.benchmarks.measure import ratio, report, seconds
from tests.support import create, run

SALES = """
    CREATE TABLE sales AS
    SELECT range AS id, DATE '2024-01-01' + (hash(range) % 900)::INT AS day, 'S' || hash(range + 1) % 500 AS store,
           (hash(range + 2) % 90)::INT AS cups, hash(range + 3) % 100000 / 100 AS price
    FROM range(6000000)
"""
WORK = {
    "All rows published": "with_columns(total=pl.col('cups') * pl.col('price'))",
    "A summary published": "group_by('store', 'day').agg(pl.col('cups', 'price').sum())",
}


def main():
    with TemporaryDirectory() as folder, Project.create(Path(folder, "project")) as project:
        run(project, SALES, outputs={"sales": "in.c-big.sales"})
        project.apply(ExportTable("in.c-big.sales", Path(folder, "in.parquet")))
        for title, work in WORK.items():
            script = f"import polars as pl\noutputs['result'] = inputs['sales'].{work}"
            document = create(project, script, {"sales": "in.c-big.sales"}, name=title, language=Language.PYTHON)
            bare = f"import polars as pl\npl.scan_parquet('in.parquet').{work}.sink_parquet('out.parquet')"
            ours, theirs = (
                partial(project.run, document.id),
                partial(subprocess.check_call, [sys.executable, "-c", bare], cwd=folder),
            )
            report(title, ratio(ours, theirs), 1.5)
            print(f"  {seconds(ours):.2f} s against {seconds(theirs):.2f} s")


if __name__ == "__main__":
    main()
