"""The slow tests share one cluster. With SPARK_REMOTE set, they use that one instead of starting their own."""

import os
import sys

import pytest

from tablemill.model.task import Task
from tests.programs import free_port
from tests.spark.cluster import Cluster, packages_of, running_cluster
from tests.support import connect

TOKEN_VARIABLE = "TABLEMILL_PASSWORD_CLUSTER"


@pytest.fixture(scope="session")
def thin_client():
    """Puts the extra `spark` on the path, behind Tablemill's own packages, and on that of the processes started."""
    packages = str(packages_of("pyspark-client"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("sys.path", [*sys.path, packages])
        patch.setenv("PYTHONPATH", os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), packages])))
        yield


@pytest.fixture(scope="session")
def cluster(thin_client):
    if url := os.environ.get("SPARK_REMOTE"):
        yield Cluster(url, os.environ.get(TOKEN_VARIABLE, ""))
    else:
        with running_cluster(free_port(), token="only-for-the-tests") as cluster:
            yield cluster


@pytest.fixture
def spark(project, cluster, monkeypatch):
    """The project's connection "cluster"."""
    monkeypatch.setenv(TOKEN_VARIABLE, cluster.token)
    return connect(project, cluster.url, "cluster")


@pytest.fixture
def sql(spark):
    """Runs Spark SQL past Tablemill's jobs, in an empty schema `shop`. Afterwards no scratch schema may be left."""
    with spark.connect(Task()) as session:
        session.rows("DROP SCHEMA IF EXISTS shop CASCADE")
        session.rows("CREATE SCHEMA shop")
        session.rows("USE shop")
        yield session.rows
        left = [*session.schemas(), *(table.name for table in session.tables("shop"))]
    assert not [name for name in left if name.startswith("tablemill_")]
