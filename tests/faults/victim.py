"""Does one kind of work over and over until it is killed. Each edition changes two things that must stay alike."""

import os
import sys
from dataclasses import replace
from itertools import count

from tablemill.api import Project
from tablemill.api.operations.files import UploadFiles
from tablemill.api.operations.storage import ReclaimSpace, Redo, RenameTable, Undo
from tablemill.model.imports import ImportOptions, Upload
from tablemill.model.markers import parse_script
from tablemill.model.names import TableId

PAIR = {"a": "out.c-pair.a", "b": "out.c-pair.b"}
KEYED, KEYED_ROWS = "in.c-keyed.t", 2_000
DIED = 9  # an exit status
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


def upsert(project, edition):
    """Each load strikes a row of the large first part and adds a small one, so that parts are merged now and then."""
    file = project.path.parent / "upsert.csv"
    done = project.storage.table(TableId.parse(KEYED)).row_count - KEYED_ROWS
    file.write_text(f"id,n\n{done},{done + 1}\n{KEYED_ROWS + done},{done + 1}\n")
    project.apply(UploadFiles((Upload(KEYED, file, ImportOptions(incremental=True)),)))


def after_upserts(loads):
    """The rows that so many of them leave, in order."""
    added = [(id, done + 1) for done in range(loads) for id in (done, KEYED_ROWS + done)]
    return [(str(id), str(n)) for id, n in (*((id, 0) for id in range(loads, KEYED_ROWS)), *added)]


def look(project, edition):
    """The first look at a project of an earlier format brings it up to today's."""
    project.storage.tables()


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


WORK = {work.__name__: work for work in (run, run_large, upload, upsert, undo, rename, compact, save)}


def work_until_killed(path, kind, first_edition):
    project = Project(path)
    print("ready", flush=True)
    for edition in count(int(first_edition)):
        WORK[kind](project, edition)


def die_at_line(path, kind, last_line):
    """Works once, and ends with no tidying up at that line of Storage's code. It prints each line's function."""
    lines = count()

    def trace(frame, event, _):
        if event == "line":
            print(frame.f_code.co_name)
            if next(lines) == int(last_line):
                os._exit(DIED)
        return trace if frame.f_globals.get("__package__") == "tablemill.storage" else None

    sys.settrace(trace)
    with Project(path) as project:
        (WORK | {"look": look})[kind](project, 0)
    sys.settrace(None)


if __name__ == "__main__":
    {"timed": work_until_killed, "exact": die_at_line}[sys.argv[1]](*sys.argv[2:])
