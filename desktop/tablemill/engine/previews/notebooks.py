"""Opens a workspace in JupyterLab, with its tables laid out as a script would find them."""

import json
import shutil
import subprocess
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryFile

from tablemill.engine.executors.process import processes
from tablemill.engine.executors.process.program import Program
from tablemill.engine.executors.process.run import ScriptRun
from tablemill.engine.resolving import resolve
from tablemill.engine.staging.database import Staging
from tablemill.model.errors import InvalidInput, NotFound
from tablemill.model.languages import Language
from tablemill.model.task import Task
from tablemill.model.transformation import Transformation
from tablemill.storage.database import Database
from tablemill.storage.workspace_tables import WorkspaceTables

NOTEBOOK = "notebook.ipynb"
_STARTING_SECONDS = 3
_KERNELS = {Language.R: {"name": "ir", "display_name": "R", "language": "R"}}
_PYTHON_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_FRAMES = """from pathlib import Path

import polars as pl

inputs = {path.stem: pl.scan_parquet(path, glob=False) for path in Path("in/frames").glob("*.parquet")}
outputs = {}"""


class Notebooks:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._servers: dict[str, subprocess.Popen[bytes]] = {}

    def open(self, workspace: Transformation, task: Task) -> Path:
        """Returns the notebook's folder. JupyterLab runs until Tablemill ends."""
        if not (program := shutil.which("jupyter-lab")):
            raise NotFound("JupyterLab is not installed. Install it with: pip install jupyterlab polars")
        folder = self._lay_out(workspace, task)
        if (server := self._servers.get(workspace.id)) is None or server.poll() is not None:
            self._servers[workspace.id] = _started(program, folder, task)
        return folder

    def _lay_out(self, workspace: Transformation, task: Task) -> Path:
        """The tables are written afresh. A notebook that exists is the user's, and stays."""
        document, folder = resolve(workspace).document, self._database.folder / ".tablemill/notebooks" / workspace.id
        program = Program(document)
        with (
            self._database.holding(task),
            closing(Staging(self._database, task)) as staging,
            closing(ScriptRun(self._database, staging, program, task)) as run,
        ):
            run.lay_out_queries(WorkspaceTables(staging.cursor, document.id).queries(), in_all_forms=True)
            shutil.copytree(run.data, folder, dirs_exist_ok=True)
            (folder / "in/frames").mkdir(exist_ok=True)
            for name, path in run.input_frames.items():
                shutil.move(path, folder / "in/frames" / f"{name.removesuffix('.csv')}.parquet")
        if not (folder / NOTEBOOK).exists():
            (folder / NOTEBOOK).write_text(json.dumps(_notebook(document), indent=1), encoding="utf-8")
        return folder


def _started(program: str, folder: Path, task: Task) -> "subprocess.Popen[bytes]":
    """Starts JupyterLab, and waits long enough to notice if it fails at once."""
    task.step("Starting JupyterLab")
    with TemporaryFile() as log:  # no other user may read it, as it holds the server's token
        server = processes.start([program, NOTEBOOK], folder, {}, log.fileno())
        with suppress(subprocess.TimeoutExpired):
            if server.wait(_STARTING_SECONDS):
                server.communicate()
                log.seek(0)
                raise InvalidInput(f"JupyterLab did not start. {log.read().decode(errors='replace')[-400:].strip()}")
    return server


def _notebook(document: Transformation) -> dict[str, object]:
    sources = [_FRAMES] * (document.language is not Language.R)
    sources += [] if document.language.is_sql else [code.script for _, _, code in document.enabled_codes()]
    blank: dict[str, object] = {"cell_type": "code", "execution_count": None, "metadata": {}, "outputs": []}
    return {
        "cells": [blank | {"source": source} for source in sources],
        "metadata": {"kernelspec": _KERNELS.get(document.language, _PYTHON_KERNEL)},
        "nbformat": 4,
        "nbformat_minor": 4,
    }
