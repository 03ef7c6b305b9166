import json
from pathlib import Path

from tablemill.api.operations.workspaces import CollectFromNotebook, LoadWorkspace
from tablemill.engine.executors.process.child import kernel
from tablemill.engine.notebooks.ipynb import OPENING_CELL
from tablemill.engine.previews.previewer import Spot
from tablemill.model.browsing import View
from tablemill.model.task import Task
from tests.support import draft

EGGS = {"eggs": "in.c-farm.eggs"}


def workspace(project, script="", inputs=EGGS, outputs=None, **settings):
    """Makes the workspace `w`, and loads its inputs."""
    document = project.workspaces.create(draft(project, script, inputs, outputs or {}, name="w", **settings)).document
    project.apply(LoadWorkspace("w"))
    return document


def run_sql(project, script):
    assert not project.workspaces.open("w").run(draft(project, script, name="w"), [Spot(0)], Task()).problem


def tables(project):
    sheets = project.workspaces.open("w").tables(Task())
    return {sheet.name: sheet.rows(View(), range(sheet.row_count), Task()) for sheet in sheets}


def collect(project):
    return project.apply(CollectFromNotebook("w")).result


def folder_of(project):
    return project.workspaces.notebook("w").file.parent


def write_csv(project, name, text):
    """Leaves a file as a cell does that has ended well."""
    path = Path(folder_of(project), "out/tables", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    kernel.write_receipt(path, kernel.Receipt(kernel.stamp_of(path), True))


def save_cells(project, *sources, counts=()):
    """Saves a notebook with these cells after the opening one. A source that begins with `md:` is Markdown."""
    cells = [
        {"cell_type": "markdown" if text.startswith("md:") else "code", "source": text.removeprefix("md:")}
        for text in (OPENING_CELL, *sources)
    ]
    for cell, count in zip(cells[1:], counts, strict=False):
        cell["execution_count"] = count
    folder_of(project).mkdir(parents=True, exist_ok=True)
    project.workspaces.notebook("w").file.write_text(json.dumps({"cells": cells}))
