"""Scripts that log to the real MLflow."""

import json
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing
from dataclasses import replace
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

import pytest

from tablemill.api import Project
from tablemill.api.lineage import Item, Lineage
from tablemill.api.operations.storage import Redo, Undo
from tablemill.api.operations.updates import Update
from tablemill.engine.changes.report import ChangeReport
from tablemill.engine.previews.previewer import Spot
from tablemill.engine.resolving import resolve
from tablemill.model.errors import ChangeWasRead
from tablemill.model.jobs import Status
from tablemill.model.languages import Language
from tablemill.model.mappings import ADAPTIVE
from tablemill.model.markers import parse_script
from tablemill.model.task import Task
from tests.programs import is_alive, python_environment, wait_for
from tests.scripts.test_jobs import SPAWNING
from tests.support import RESULT, TABLEMILL, command, create, rows, upload

pytestmark = [pytest.mark.slow, pytest.mark.unix("links")]

EGGS = {"eggs": "in.c-farm.eggs"}
# The model always answers with the mean.
TRAIN = """
import mlflow
from sklearn.linear_model import LinearRegression
eggs = inputs["eggs"].collect()
mlflow.start_run(run_name="mean")
mlflow.log_param("rows", len(eggs))
mlflow.log_metrics({"mean": eggs["n"].mean(), "odd": float("nan")})
mlflow.log_text("hello", "note.txt")
model = LinearRegression().fit([[0]] * len(eggs), eggs["n"].to_list())
logged = mlflow.sklearn.log_model(model, name="m", registered_model_name="eggs", pip_requirements=[])
mlflow.MlflowClient().set_registered_model_alias("eggs", "best", logged.registered_model_version)
"""
SPOILED = TRAIN.replace('eggs["n"].to_list()', "[99] * len(eggs)")
PREDICT = """
import mlflow, polars as pl
latest, best = mlflow.sklearn.load_model("models:/eggs/latest"), mlflow.pyfunc.load_model("models:/eggs@best")
outputs["result"] = pl.DataFrame({"latest": latest.predict([[0]]), "best": best.predict([[0]])}).cast(pl.Int64)
"""


def with_mlflow(project, script, inputs=None, outputs=None, **settings):
    """A transformation whose packages are downloaded already."""
    document = create(project, script, inputs, outputs, language=Language.PYTHON, packages=("mlflow",), **settings)
    folder = project.scripts.packages(document).folder
    if not folder.exists():
        folder.parent.mkdir(exist_ok=True)
        folder.symlink_to(next(python_environment("mlflow==3.19.0").parent.glob("lib/*/site-packages")))
    return document


def pipeline(project):
    """The reader comes first by name, so only its model can put it last."""
    return with_mlflow(project, PREDICT, name="apply"), with_mlflow(project, TRAIN, EGGS, {}, name="train")


def rewritten(document, script):
    return replace(document, blocks=parse_script(script))


def update(project):
    done = project.apply(Update()).result.done
    assert [item.text for item in done if not item.went_well] == []
    return [item.id for item in done]


def reasons(project, id):
    return [reason.text for reason in project.updates.survey().states[id].reasons]


def stored(project, query):
    with closing(sqlite3.connect(project.private_folder / "mlflow/mlflow.db")) as db:
        return db.execute(query).fetchall()


def test_the_manuals_example_trains_forecasts_and_then_rests(tmp_path, monkeypatch):
    manual = (Path(__file__).parents[2] / "docs/mlflow.md").read_text(encoding="utf-8")
    train, forecast = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI"):
        monkeypatch.setenv(name, f"sqlite:///{tmp_path}/elsewhere.db")
    monkeypatch.setenv("MLFLOW_RUN_ID", "another")
    subprocess.run([*TABLEMILL, "init", tmp_path / "demand", "--example", "cafe-python"], check=True)
    with Project(tmp_path / "demand") as project:
        daily = {"daily": "out.c-demand.daily"}
        with_mlflow(project, forecast, daily, {"forecast": RESULT}, name="forecast")
        with_mlflow(project, train, daily, {}, name="train")
        assert [id for id in update(project) if id in ("train", "forecast")] == ["train", "forecast"]
        assert len(rows(project)) == len(rows(project, "out.c-demand.daily")) > 0
        assert update(project) == []
        [job] = project.jobs.history("train")
        assert not any("WARNING" in line.text and "requirements" in line.text for line in job.log)
        tags = dict(stored(project, "SELECT key, value FROM tags"))
        assert [tags[f"tablemill.{key}"] for key in ("job", "transformation", "version")] == [str(job.id), "train", "1"]
        assert json.loads(tags["tablemill.inputs"]) == {"out.c-demand.daily": job.read[0].version}
        said = command(project, "job", "detail", "--job-id", job.id).stdout
        assert re.search(rf"Metric +r2 +0\.\d+\n.*Parameter +days +{job.read[0].rows}\n", said)
        assert "MLFLOW_TRACKING_URI is ignored" in said
        assert (Item("transformation", "train"), Item("transformation", "forecast")) in Lineage(project).links
    assert not (tmp_path / "elsewhere.db").exists()


def test_a_new_version_is_followed_and_goes_with_undo(farm):
    pipeline(farm)
    assert (update(farm), rows(farm)) == (["train", "apply"], [("4", "4")])
    assert farm.jobs.history("train")[0].tracked_runs[0].metrics == {"mean": 4, "odd": None}
    upload(farm, "in.c-farm.eggs", "hen,n\na,8\n")
    job = farm.jobs.run(farm.transformations.get("train"))
    assert reasons(farm, "apply") == [
        "The model eggs/latest is version 2 now.",
        "The model eggs@best is version 2 now.",
    ]
    assert (update(farm), rows(farm)) == (["apply"], [("8", "8")])
    with pytest.raises(ChangeWasRead):
        farm.apply(Undo(job_id=job.id))
    undone = farm.apply(Undo(job_id=job.id, with_later_runs=True)).result
    assert stored(farm, "SELECT lifecycle_stage FROM runs ORDER BY start_time") == [("active",), ("deleted",)]
    farm.jobs.run(farm.transformations.get("apply"))
    assert rows(farm) == [("4", "4")]
    farm.apply(Redo(undone.id))
    assert (update(farm), rows(farm)) == (["apply"], [("8", "8")])
    shutil.rmtree(farm.private_folder / "mlflow")
    assert reasons(farm, "train") == ["Version 2 of its model eggs is gone."]
    assert update(farm) == ["train", "apply"]


def test_no_try_failure_cancel_or_kill_leaves_a_model_or_a_process(farm, tmp_path):
    apply, train = pipeline(farm)
    update(farm)
    artifacts = set((farm.private_folder / "mlflow/artifacts").rglob("*"))
    farm.scripts.trust.add(
        spoiled := rewritten(train, SPOILED + 'print(mlflow.sklearn.load_model("models:/eggs/1"))'), [{}]
    )
    with closing(farm.scripts.previewer()) as previewer:
        assert previewer.preview(spoiled, Spot(0), Task()).problem is None
    with closing(ChangeReport(farm.database)) as dry_run:
        dry_run.foresee(resolve(spoiled), Task())
        assert dry_run.problem is None
    assert set((farm.private_folder / "mlflow/artifacts").rglob("*")) == artifacts

    pids, task = tmp_path / "pids", Task()
    endless = SPOILED + SPAWNING.format(path=str(pids))
    failed = farm.jobs.run(rewritten(train, endless.replace("while True: pass", "1 / 0")))
    assert not any(is_alive(int(pid)) for pid in pids.read_text().split())
    unpublished = farm.jobs.run(replace(rewritten(train, SPOILED), outputs=apply.outputs))
    cancelled = farm.jobs.run(
        rewritten(train, endless),
        task,
        lambda job: task.cancel() if job.log[-1:] and job.log[-1].text == "ready" else 0,
    )
    assert not any(is_alive(int(pid)) for pid in pids.read_text().split())
    pids.unlink()
    with_mlflow(farm, endless, EGGS, {}, name="killed")
    with subprocess.Popen([*TABLEMILL, "job", "run", "--config-id", "killed", "--project", farm.path]) as process:
        while not (pids.exists() and pids.read_text()):
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.1)
        process.kill()
    wait_for(lambda: not any(is_alive(int(pid)) for pid in pids.read_text().split()))

    jobs = [failed, unpublished, cancelled, farm.jobs.history("killed")[0]]
    assert [job.status for job in jobs] == [Status.ERROR, Status.ERROR, Status.CANCELLED, Status.INTERRUPTED]
    assert [job.tracked_runs[0].parameters for job in jobs] == [{"rows": "3"}] * 4
    runs = stored(farm, "SELECT status, lifecycle_stage FROM runs ORDER BY start_time")
    assert runs == [("FINISHED", "active"), *[("FINISHED", "deleted")] * 2, *[("KILLED", "deleted")] * 2]
    assert not any(text.startswith("The model eggs/") for text in reasons(farm, "apply"))
    assert farm.jobs.run(apply).problem is None
    assert rows(farm) == [("4", "4")]


def test_models_load_after_the_project_is_moved_and_copied(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    first, second, third = (tmp_path / name for name in ("Café #1 at 100%", "a%20b", "plain"))
    with Project.create(first) as project:
        upload(project, "in.c-farm.eggs", "hen,n\na,4\n")
        pipeline(project)
        assert (update(project), rows(project)) == (["train", "apply"], [("4", "4")])
    with Project(first.rename(second)) as project:
        assert update(project) == []
        assert project.jobs.run(project.transformations.get("apply")).problem is None
        upload(project, "in.c-farm.eggs", "hen,n\na,6\n")
        assert project.jobs.run(project.transformations.get("train")).problem is None
    shutil.copytree(second, third, symlinks=True)
    shutil.rmtree(second)
    with Project(third) as project:
        assert (update(project), rows(project)) == (["apply"], [("6", "6")])
    assert not first.exists()


def test_a_cancel_while_mlflow_makes_its_tables_does_no_harm(farm):
    _, train = pipeline(farm)
    task = Task()

    def cancel_halfway(job):
        if any("Updating database tables" in line.text for line in job.log):
            task.cancel()

    assert farm.jobs.run(train, task, cancel_halfway).status is Status.CANCELLED
    assert (update(farm), rows(farm)) == (["train", "apply"], [("4", "4")])


def test_artifacts_that_would_be_deleted_with_the_scripts_folder_fail_the_job(project):
    script = "import mlflow\nmlflow.start_run(experiment_id=mlflow.create_experiment('e', 'here'))"
    assert "artifact_location" in project.jobs.run(with_mlflow(project, script, outputs={})).problem.message


def test_the_page_needs_its_token_and_an_alias_that_is_moved_there_is_followed(tmp_path):
    with Project.create(tmp_path / "Café #1") as project:
        upload(project, "in.c-farm.eggs", "hen,n\na,4\n")
        train = with_mlflow(project, TRAIN, EGGS, {}, name="train")
        project.jobs.run(train)
        upload(project, "in.c-farm.eggs", "hen,n\na,6\n")
        script = """import mlflow, polars as pl
model = mlflow.sklearn.load_model("models:/eggs@best")
outputs["result"] = inputs["eggs"].select("hen", expected=pl.lit(int(model.predict([[0]])[0])))"""
        apply = with_mlflow(project, script, EGGS, name="apply")
        inputs, outputs = apply.inputs[0], apply.outputs[0]
        batchwise = {
            "inputs": (type(inputs)(inputs.source, inputs.destination, changed_since=ADAPTIVE),),
            "outputs": (type(outputs)(outputs.source, outputs.destination, incremental=True),),
        }
        project.transformations.save(apply, replace(apply, **batchwise), "In batches")
        assert (update(project), rows(project)) == (["train", "apply"], [("a", "6")])

        [run] = project.jobs.history("train")[0].tracked_runs
        address = project.mlflow.address_of(run, Task())
        server, _, place = re.split(r"/\?|#", address)
        assert server.startswith("http://127.0.0.1:")
        assert place.startswith(f"/experiments/0/runs/{run.id}")
        browser = build_opener(ProxyHandler({}), HTTPCookieProcessor(CookieJar())).open
        with pytest.raises(HTTPError, match="403"):
            browser(f"{server}/?token=wrong")
        assert b"<title>MLflow" in browser(address).read()
        assert browser(f"{server}/get-artifact?path=note.txt&run_uuid={run.id}").read() == b"hello"
        with pytest.raises(HTTPError, match="403"):
            browser(f"{server}/ajax-api/3.0/mlflow/assistant/config")
        alias = json.dumps({"name": "eggs", "alias": "best", "version": "1"}).encode()
        browser(
            Request(f"{server}/api/2.0/mlflow/registered-models/alias", alias, {"Content-Type": "application/json"})
        )
        assert (update(project), rows(project)) == (["apply"], [("a", "4")])
        assert update(project) == []
    with pytest.raises(URLError, match="refused"):
        browser(address)
