"""Prepares a child process for the packages that it will import."""

import json
import os
import re
import sys

from tablemill.engine.executors.process.child import protocol

# These could send runs elsewhere. How to reach a server stays, for a script that names one itself.
_INHERITED = re.compile(r"_?MLFLOW_(?!TRACKING_|S3_)|OTEL_EXPORTER_")


def prepare() -> None:
    packages = list(filter(None, [os.environ.get(protocol.PACKAGES_VARIABLE)]))
    sys.path[:0] = packages
    if settings := os.environ.pop(protocol.MLFLOW_VARIABLE, None):
        for name in list(filter(_INHERITED.match, os.environ)):
            del os.environ[name]
        os.environ.update(json.loads(settings))
        # MLflow starts another Python to find out which packages a model needs.
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [*packages, os.environ.get("PYTHONPATH")]))
