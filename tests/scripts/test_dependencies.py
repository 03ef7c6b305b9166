from importlib.resources import files

import pytest

from tablemill.engine.executors.process.dependencies import depends_on_mappings_alone
from tablemill.model.languages import Language
from tablemill.model.markers import parse_script
from tablemill.model.transformation import Transformation

PL = "import polars as pl\n"
ML = "import mlflow\nfrom sklearn.ensemble import RandomForestRegressor as Forest\n"
KNOWN_PYTHON = [
    ML + "with mlflow.start_run(run_name='a'): mlflow.sklearn.log_model(Forest(random_state=1), name='m')",
    ML + "NAME = 'cups'\nmlflow.pyfunc.load_model(f'models:/{NAME}@best').predict(inputs['s'].collect().to_numpy())",
    ML + "client = mlflow.MlflowClient()\nclient.set_registered_model_alias('cups', 'best', 1)",
    "outputs['r'] = inputs['s']",
    "import shutil; shutil.copy('in/tables/s.csv', 'out/tables/r.csv')",
    PL + "pl.read_csv('in/tables/s.csv').filter(pl.col('n') > 1).write_csv('out/tables/r.csv')",
    "import polars.selectors as cs\noutputs['r'] = inputs['s'].select(cs.numeric())",
    "import csv\nSOURCE = 'in/tables/s.csv'\nwith open(SOURCE) as f:\n    print(list(csv.DictReader(f)))",
    "from datetime import date\nimport math\ntry: print(date(2020, 1, 1), math.pi)\nexcept ValueError: pass",
]
UNKNOWN_PYTHON = [
    ML + "Forest()",
    ML + "Forest(random_state=None)",
    ML + "make = Forest",
    ML + "mlflow.search_runs()",
    ML + "mlflow.set_tracking_uri('sqlite:///other.db')",
    ML + "mlflow.start_run(run_id='abc')",
    ML + "mlflow.sklearn.load_model('/models/cups')",
    ML + "for name in 'ab': mlflow.sklearn.load_model(f'models:/{name}/latest')",
    ML + "mlflow.sklearn.log_model(1, code_paths=['/lib.py'])",
    ML + "client = mlflow.MlflowClient()\nclient.get_latest_versions('cups')",
    "from sklearn.datasets import fetch_openml",
    PL + "outputs['r'] = pl.read_csv('/home/x/rates.csv')",
    PL + "pl.read_csv('in/../../rates.csv')",
    PL + "pl.read_csv(source='rates.csv')",
    PL + "read = pl.read_csv\nread('/rates.csv')",
    PL + "other = pl\nother.read_database('q', 'c')",
    PL + "pl.sql(\"FROM read_csv('/rates.csv')\")",
    "from polars import read_csv as r\nr('/rates.csv')",
    "from polars import *",
    "inputs['s'].collect().write_csv('/report.csv')",
    "outputs['r'] = inputs['s'].collect().sample(3)",
    PL + "inputs['s'].select(pl.col('n').rank('random'))",
    "path = 'in/tables/s.csv'\npath = '/rates.csv'\nopen(path)",
    "path = 'in/tables/s.csv'\ndef read(path): return open(path)",
    "name = 'x'\nopen(f'in/{name}')",
    "list(map(open, ['/rates.csv']))",
    "import shutil; shutil.copy('/rates.csv', 'out/tables/r.csv')",
    "import shutil; shutil.os.environ",
    "import datetime; datetime.date.today()",
    "from datetime import datetime; datetime.now()",
    "import statistics; statistics.sys",
    "import random",
    "import os.path",
    "import urllib.request",
    "from . import math",
    "eval('1')",
    "__import__('os')",
    "getattr(inputs, 'x')",
    "inputs.__class__",
    "def broken(:",
]
KNOWN_R = [
    'sales <- read.csv("in/tables/s.csv")\n'
    'write.csv(aggregate(cups ~ store, sales, sum), "out/tables/r.csv", row.names = FALSE)',
    "twice <- function(x) x * (1 + 1)\ncat(sapply(1:3, twice), sapply(1:3, \\(x) x)) # Sys.time()",
    'utils::read.csv(file = "in/tables/s.csv") |> subset(n %in% c(1, 2)) |> write.csv("out/tables/r.csv")',
]
UNKNOWN_R = [
    'read.csv("/rates.csv")',
    'read.csv(paste0("in/", "../rates.csv"))',
    'read.csv("in/tables/s.csv", f = "/rates.csv")',
    'write.csv(x, "/report.csv")',
    'cat("x", file = "/log")',
    'sapply("/rates.csv", read.csv)',
    'sapply("/rates.rds", "readRDS")',
    "do.call(runif, list(1))",
    "f <- runif\nf(1)",
    "(runif)(1)",
    '"runif"(1)',
    "`runif`(1)",
    "Sys.Date()",
    "sample(3)",
    "library(dplyr)",
    "other::sum(1)",
    "tools$sum(1)",
]


def is_known(script, language, **settings):
    document = Transformation("t", "t", language=language, blocks=parse_script(script), **settings)
    return depends_on_mappings_alone(document)


@pytest.mark.parametrize("script", KNOWN_PYTHON + UNKNOWN_PYTHON)
def test_python_is_known_only_if_all_its_parts_are(script):
    assert is_known(script, Language.PYTHON) == (script in KNOWN_PYTHON)


@pytest.mark.parametrize("script", KNOWN_R + UNKNOWN_R)
def test_r_is_known_only_if_all_its_calls_are(script):
    assert is_known(script, Language.R) == (script in KNOWN_R)


def test_a_package_can_change_what_r_calls():
    assert not is_known("sum(1)", Language.R, packages=("other",))


def test_the_example_is_known():
    script = files("tablemill_examples").joinpath("cafe-python/transformations/heat-effect/script.py")
    assert is_known(script.read_text(encoding="utf-8").replace("{{ fewest_days }}", "30"), Language.PYTHON)
