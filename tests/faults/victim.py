"""Does one kind of work over and over until it is killed. Each edition changes two things that must stay alike."""

import os
import sys
from dataclasses import replace
from itertools import count

from tablemill.api import Project
from tablemill.api.operations.files import UploadFiles
from tablemill.api.operations.storage import ReclaimSpace, Redo, RenameTable, Undo
from tablemill.model.imports import Upload
from tablemill.model.markers import parse_script

PAIR = {"a": "out.c-pair.a", "b": "out.c-pair.b"}
ROWS = 20_000
SCRIPT = "".join(
    f"CREATE TABLE {t} AS SELECT {{{{ edition }}}} AS edition, md5(range::TEXT) FROM range({ROWS});" for t in PAIR
)


def run(project, edition):
    project.run("pair", {"edition": edition})


def run_large(project, edition):
    """As a job that reads many rows does, with its last table as a draft."""
    os.environ["TABLEMILL_SHORTCUTS"] = "always"
    run(project, edition)


def upload(project, edition):
    file = project.path.parent / "pair.csv"
    file.write_text("edition,pad\n" + f"{edition},x\n" * ROWS)
    project.apply(UploadFiles(tuple([Upload(table_id, file) for table_id in PAIR.values()])))


def undo(project, edition):
    run(project, edition)
    for operation in (Undo(), Redo()) * 3:
        project.apply(operation)


def rename(project, edition):
    [old] = [str(table.id) for table in project.storage.tables() if table.id.bucket.id == "in.c-moving"]
    for operation in (RenameTable(old, f"in.c-moving.t{edition}"), Undo(), Redo()):
        project.apply(operation)


def compact(project, edition):
    project.apply(ReclaimSpace())


def save(project, edition):
    stored = project.transformations.get("typed")
    project.transformations.save(stored, replace(stored, blocks=parse_script(f"SELECT {edition};" * 500)), "Edit", True)
    print(edition, flush=True)


WORK = {work.__name__: work for work in (run, run_large, upload, undo, rename, compact, save)}

if __name__ == "__main__":
    path, kind, first_edition = sys.argv[1:]
    project = Project(path)
    print("ready", flush=True)
    for edition in count(int(first_edition)):
        WORK[kind](project, edition)
