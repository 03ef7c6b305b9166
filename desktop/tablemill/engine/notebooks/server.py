"""The JupyterLab that the user has installed, started for one folder."""

import html
import json
import os
import secrets
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from tablemill.engine.executors.process import installed
from tablemill.engine.executors.process.local_server import LOOPBACK, LocalServer
from tablemill.model import computer
from tablemill.model.errors import NotFound
from tablemill.model.task import Task
from tablemill.project.disk import temporary_folder
from tablemill.project.permissions import user_folder

_OPTIONS = (
    "--no-browser",  # a browser that it started would end with it
    "--allow-root",
    f"--ServerApp.ip={LOOPBACK}",
    "--ServerApp.port_retries=0",
    "--ServerApp.jpserver_extensions=jupyter_server_terminals=True",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
)
_FIRST_SETTINGS: dict[str, object] = {
    "docmanager-extension/plugin": {"autosaveInterval": 5},  # seconds; with its own 120, quitting could lose work
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},  # or the page asks
}
_ANSWER_SECONDS = 30


def find_jupyterlab() -> str:
    if program := installed.python_program("jupyter-lab"):
        return program
    python = "py" if computer.IS_WINDOWS else "python3"
    raise NotFound(
        "JupyterLab is not installed. It runs in a Python of its own: if this computer has none, get one from "
        f"python.org. Then run this in a terminal, and try again: {python} -m pip install jupyterlab polars"
    )


class JupyterServer:
    def __init__(self, notebook: Path, variables: dict[str, str], task: Task) -> None:
        """`variables` are for its kernels."""
        program, self._token = find_jupyterlab(), secrets.token_hex(24)
        with ExitStack() as resources:
            private = resources.enter_context(temporary_folder())  # only the user may enter it
            settings = {
                "JUPYTER_NO_CONFIG": "1",  # any of its files could open the server to others, or drop the token
                "JUPYTER_GATEWAY_URL": "",
                "JUPYTER_TOKEN": self._token,
                "JUPYTER_RUNTIME_DIR": str(private),
                "JUPYTERLAB_WORKSPACES_DIR": str(private / "layouts"),
                "JUPYTERLAB_SETTINGS_DIR": str(_settings_folder()),
                "MPLBACKEND": "",  # so that charts are drawn in the notebook
                "PATH": os.pathsep.join([str(Path(program).parent), os.environ.get("PATH", os.defpath)]),
            }

            def command(port: int) -> list[str]:
                return [program, *_OPTIONS, f"--ServerApp.port={port}"]

            self._server = LocalServer("JupyterLab", command, notebook.parent, variables | settings, task)
            resources.enter_context(closing(self._server))
            self.link = f"{self._server.address}/lab/tree/{notebook.name}?token={self._token}"
            # Other users can read a browser's command line, so the browser gets this file in place of the link.
            self.launcher = private / "open.html"
            page = f'<!DOCTYPE html><meta http-equiv="refresh" content="0;url={html.escape(self.link)}">'
            self.launcher.write_text(page, encoding="utf-8")
            self._resources = resources.pop_all()

    @property
    def is_running(self) -> bool:
        return self._server.is_running

    def is_idle(self) -> bool:
        return all(kernel["execution_state"] != "busy" for kernel in self._get("kernels"))

    def has_kernel(self, name: str) -> bool:
        return name in self._get("kernelspecs")["kernelspecs"]

    def close(self) -> None:
        self._resources.close()

    def _get(self, topic: str) -> Any:
        with closing(HTTPConnection(urlsplit(self.link).netloc, timeout=_ANSWER_SECONDS)) as connection:
            connection.request("GET", f"/api/{topic}", headers={"Authorization": f"token {self._token}"})
            return json.load(connection.getresponse())


def _settings_folder() -> Path:
    """Where the choices in JupyterLab's Settings menu last."""
    folder = user_folder() / "jupyterlab"
    for plugin, settings in _FIRST_SETTINGS.items():
        if not (file := folder / f"@jupyterlab/{plugin}.jupyterlab-settings").exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(json.dumps(settings), encoding="utf-8")
    return folder
