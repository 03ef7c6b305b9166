"""What Tablemill knows of a script's models without MLflow."""

import json
import sys

import pytest

from tablemill.model.languages import Language
from tablemill.model.task import Task
from tests.support import create, run

REGISTERS = "import mlflow\nmlflow.sklearn.log_model(model, registered_model_name='cups')"
LOADS = "import mlflow\nmlflow.pyfunc.load_model('models:/cups/latest')"


@pytest.mark.parametrize(
    ("reader", "writer", "is_needed"),
    [
        (LOADS, REGISTERS, True),
        (LOADS, "from mlflow import register_model as keep\nNAME = 'cups'\nkeep(uri, NAME)", True),
        (LOADS, "import mlflow\nmlflow.register_model(uri, name=input())", True),
        (LOADS, f"{LOADS}\nmlflow.MlflowClient().set_registered_model_alias('cups', 'best', 1)", True),
        ("import mlflow\nmlflow.pyfunc.load_model('models:/%s/1' % input())", REGISTERS, True),
        ("import mlflow\nmlflow.search_runs()", "import mlflow\nmlflow.start_run()", True),
        (LOADS, REGISTERS.replace("cups", "teas"), False),
        (LOADS, LOADS, False),
    ],
)
def test_a_script_waits_for_those_that_may_register_its_model(project, reader, writer, is_needed):
    for name, script in {"a": reader, "b": writer}.items():
        create(project, script, outputs={}, name=name, language=Language.PYTHON)
    graph = project.updates.survey(Task()).graph
    assert graph.needs == {"a": ["b"] * is_needed, "b": []}


@pytest.mark.parametrize(("more", "always_runs"), [("", False), ("\nimport time", True)])
def test_a_model_from_unknown_code_makes_its_reader_run_at_every_update(project, more, always_runs):
    for name, script in {"a": LOADS, "b": REGISTERS + more}.items():
        create(project, script, outputs={}, name=name, language=Language.PYTHON)
    assert bool(project.updates.survey().graph.access["a"].volatility) == always_runs


def test_a_script_gets_the_projects_settings_and_is_told_how_to_get_mlflow(project, monkeypatch):
    for name in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "MLFLOW_DISABLE_TELEMETRY"):
        monkeypatch.setenv(name, "inherited")
    script = "import json, os\nprint(json.dumps({k: v for k, v in os.environ.items() if 'MLFLOW' in k}))\nimport mlflow"
    job = run(project, script, language=Language.PYTHON)
    [settings] = [json.loads(line.text) for line in job.log if line.text.startswith("{")]
    assert "inherited" not in settings.values()
    assert settings["MLFLOW_TRACKING_URI"] == f"sqlite:///{project.private_folder / 'mlflow/mlflow.db'}"
    assert settings["MLFLOW_DISABLE_TELEMETRY"] == "true"
    assert "No module named 'mlflow'. Add its package" in job.problem.message
    assert "mlflow" not in sys.modules
