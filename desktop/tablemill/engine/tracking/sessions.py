"""Gives a script its MLflow store: the project's own to a job, and a copy that is thrown away to any other run."""

import json
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import replace

from tablemill.engine.executors.executor import JobContext
from tablemill.engine.executors.process.child import protocol
from tablemill.engine.executors.process.consent import consent_of
from tablemill.engine.executors.process.dependencies import model_access
from tablemill.engine.mappings.inputs import Input
from tablemill.engine.tracking.store import TrackingStore
from tablemill.model.errors import DamagedFile, InvalidInput
from tablemill.model.jobs import Job
from tablemill.model.tracking import Logged, TrackedJob
from tablemill.model.transformation import Transformation
from tablemill.project.disk import temporary_folder
from tablemill.storage.catalog import Catalog
from tablemill.storage.database import Database

_MOST_RUNS = 100  # in a job's record
_OFFLINE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",  # else it downloads the prices of language models
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


def variables_for(store: TrackingStore, packages: Path | None, **more: str) -> dict[str, str]:
    """For a child process, which puts these settings in the place of those that it has inherited."""
    own = {"MLFLOW_TRACKING_URI": store.uri, "_MLFLOW_SERVER_ARTIFACT_ROOT": store.artifact_root}
    return {
        protocol.MLFLOW_VARIABLE: json.dumps(_OFFLINE | own | more),
        protocol.PACKAGES_VARIABLE: str(store.plain(packages)) if packages else "",
    }


@contextmanager
def on_a_copy(document: Transformation, database: Database, catalog: Catalog) -> Iterator[dict[str, str]]:
    """The variables for a preview or a dry run, which can load the project's models and leaves nothing."""
    if not document.uses_mlflow:
        yield {}
        return
    with temporary_folder(database.scratch) as folder:
        copy = TrackingStore.of(database.folder).copy_to(folder, catalog.tracked_jobs())
        yield variables_for(copy, consent_of(database).packages(document).folder)


class JobSession:
    """It encloses the script and the publishing. Unless both succeed, what the script has logged is hidden."""

    def __init__(self, job: JobContext, inputs: list[Input]) -> None:
        self._job, self._recorder, record = job, job.recorder, job.recorder.job
        self._store, self._id = TrackingStore.of(job.database.folder), _id_of(record)
        self._uris = model_access(job.document).uris
        self._tags = {
            "tablemill.job": str(record.id),
            "tablemill.transformation": record.transformation_id,
            "tablemill.version": str(record.version),
            "tablemill.inputs": json.dumps({str(each.table.id): each.table.version for each in inputs}),
        }
        tags = self._tags | {"mlflow.source.name": record.transformation_name}
        packages = consent_of(job.database).packages(job.document).folder
        self.variables = variables_for(self._store, packages, MLFLOW_RUN_CONTEXT=json.dumps(tags))

    def __enter__(self) -> "JobSession":
        self._found = self._store.begin(self._id, self._tags, self._job.catalog.tracked_jobs())
        if os.environ.get("MLFLOW_TRACKING_URI"):
            self._recorder.log("MLFLOW_TRACKING_URI is ignored: MLflow logs to this project.")
        self._read = self._found.find(self._uris)
        for uri, version in self._read.items():
            self._recorder.log(f"{uri} is version {version.number}")
        return self

    def finish(self) -> Logged:
        """For a script that has run to its end."""
        left, has_changed = self._store.finish(self._id)
        if self._store.would_lose_artifacts(self._id):
            raise InvalidInput(
                "MLflow kept artifacts in the script's own folder, which is deleted after the job. "
                "Give the experiment no artifact_location, and use MLflow 3.19 or newer."
            )
        self._recorder.update(tracked_runs=self._store.runs_of(self._id, _MOST_RUNS))
        registered = tuple(version for version in left.stages if version not in self._found.stages)
        return Logged(TrackedJob(self._id) if has_changed else None, self._read, registered)

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            self._recorder.job = with_runs_closed(self._recorder.job, self._job.database, standing=())
            if self._recorder.job.tracked_runs:
                self._recorder.log("Its runs and models are marked as deleted in MLflow, so no script finds them.")


def with_runs_closed(job: Job, database: Database, standing: Collection[str]) -> Job:
    """Closes the runs of a job that failed or whose process died, and returns its record with them."""
    store, id = TrackingStore.of(database.folder), _id_of(job)
    if store.exists():
        with suppress(DamagedFile):  # the next job settles the store, or reports it
            store.settle(standing, only=id)
            return replace(job, tracked_runs=store.runs_of(id, _MOST_RUNS))
    return job


def _id_of(job: Job) -> str:
    """The time tells it from a job with the same number in an earlier history."""
    return f"{job.id} {job.started_at.isoformat()}"
