"""MLflow's own page for the project's store."""

import re
import secrets
import threading
from importlib.util import find_spec
from pathlib import Path

from tablemill.engine.executors.process import processes
from tablemill.engine.executors.process.child import protocol
from tablemill.engine.executors.process.local_server import LOOPBACK, LocalServer
from tablemill.engine.tracking.sessions import variables_for
from tablemill.engine.tracking.store import TrackingStore
from tablemill.model.errors import NotFound
from tablemill.model.task import Task
from tablemill.model.tracking import TrackedRun
from tablemill.project.folder import ProjectFolder
from tablemill.storage.database import Database

_SERVER = "tablemill.engine.executors.process.child.mlflow_server"


class TrackingPage:
    def __init__(self, database: Database) -> None:
        self._database, self._store = database, TrackingStore.of(database.folder)
        self._token = secrets.token_urlsafe()
        self._server: LocalServer | None = None
        self._starting = threading.Lock()

    def address_of(self, run: TrackedRun, task: Task) -> str:
        """Starts the server if it is not running. The address holds the token that lets a browser in."""
        with self._starting:
            if not (self._server and self._server.is_running):
                self._server = self._start(task)
            place = f"/experiments/{run.experiment_id}/runs/{run.id}?workflowType=machine_learning"
            return f"{self._server.address}/?token={self._token}#{place}"

    def close(self) -> None:
        if self._server:
            self._server.close()

    def _start(self, task: Task) -> LocalServer:
        if not self._store.exists():
            raise NotFound(f"The project's MLflow store is gone from {self._store.folder}.")
        self._store.relocate()
        variables = variables_for(
            self._store,
            self._packages(),
            _MLFLOW_SERVER_FILE_STORE=self._store.uri,
            MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false",
            MLFLOW_ENABLE_AI_GATEWAY="false",
        )
        variables[protocol.TOKEN_VARIABLE] = self._token

        def command(port: int) -> list[str]:
            return processes.python_command(_SERVER, LOOPBACK, str(port))

        return LocalServer("MLflow", command, self._store.folder, variables, task)

    def _packages(self) -> Path | None:
        """The packages with the newest MLflow, since an older one may not read the store. None for Python's own."""
        found = list((ProjectFolder(self._database.folder).private / "packages").glob("*/mlflow-*.dist-info"))
        if not (found or find_spec("mlflow")):
            raise NotFound("MLflow is not installed. Add mlflow on a transformation's Packages card, and run it.")
        return max(found, key=lambda path: [*map(int, re.findall(r"\d+", path.name))]).parent if found else None
