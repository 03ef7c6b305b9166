"""How many rows each change says that it added, replaced and removed."""

import sqlite3
from contextlib import closing
from dataclasses import replace

from tablemill.api.operations.files import ReloadTable, UploadFiles
from tablemill.api.operations.storage import TruncateTable
from tablemill.api.operations.transfers import LoadTable
from tablemill.model.imports import ImportOptions, Upload
from tablemill.model.mappings import OutputMapping
from tablemill.model.task import Task
from tablemill.model.transfers import Source
from tests.support import RESULT, connect, draft

TABLE = "in.c-shop.sales"


def last_change(project):
    return project.storage.history.changes(Task())[0].rows_in_words


def write(path, *ids):
    path.write_text("id,drink\n" + "".join(f"{id},{path.stem}\n" for id in ids))
    return path


def test_files(project, tmp_path):
    def imported(name, *ids, **options):
        project.apply(UploadFiles((Upload(TABLE, write(tmp_path / name, *ids), ImportOptions(**options)),)))
        return last_change(project)

    assert imported("a.csv", 1, 2, 3) == "3 rows added"
    assert imported("b.csv", 4, incremental=True) == "1 row added, 4 in all"
    assert imported("c.csv", 4, 5, 6, incremental=True, primary_key=("id",)) == "2 rows added, 1 replaced, 6 in all"
    assert imported("d.csv", 7, 8) == "2 rows replaced, 4 removed"
    project.apply(TruncateTable(TABLE))
    assert last_change(project) == "2 rows removed"


def test_a_folder(project, tmp_path):
    (folder := tmp_path / "months").mkdir()
    for name, ids in {"jan": (1, 2), "feb": (3, 4, 5)}.items():
        write(folder / f"{name}.csv", *ids)
    for expected in ("5 rows added", "5 rows replaced"):
        project.apply(UploadFiles((Upload(TABLE, folder),)))
        assert last_change(project) == expected
    (folder / "jan.csv").unlink()
    write(folder / "apr.csv", 6)
    project.apply(ReloadTable(TABLE))
    assert last_change(project) == "1 row added, 2 removed, 4 in all"
    again = project.apply(ReloadTable(TABLE))
    assert str(again.changes.rows_of([again.result])) == "no rows changed, 4 in all"


def test_a_database(project, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db", isolation_level=None)) as database:
        database.executescript("CREATE TABLE t (id INTEGER); INSERT INTO t VALUES (1), (2)")
        connect(project, f"sqlite:///{tmp_path}/shop.db", "shop")
        project.apply(LoadTable(TABLE, "shop", Source("t"), watermark="id"))
        database.execute("INSERT INTO t VALUES (3)")
    project.apply(ReloadTable(TABLE))
    assert last_change(project) == "1 row added, 3 in all"


def test_a_job(project):
    for rows in ("range(3)", "range(2, 6)"):
        document = draft(project, f"CREATE TABLE result AS FROM {rows}")
        job = project.jobs.run(replace(document, outputs=(OutputMapping("result", RESULT, True, ("range",)),)))
    assert last_change(project) == str(project.jobs.get(job.id).row_counts) == "3 rows added, 1 replaced, 6 in all"
    assert f"Wrote {RESULT}: 6 rows (3 added, 1 replaced)" in [line.text for line in job.log]
