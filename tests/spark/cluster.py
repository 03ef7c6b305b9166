"""A Spark master with two workers on loopback."""

import os
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.programs import debian_program, free_port, plain_environment, python_environment

VERSION = "4.3.0"
_HOST = "127.0.0.1"
_SMALL_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Djava.net.preferIPv4Stack=true"


class Cluster(NamedTuple):
    url: str
    token: str = ""
    workers: tuple[subprocess.Popen, ...] = ()


def packages_of(requirement):
    """The folder of an environment of its own that has this package."""
    return next(python_environment(f"{requirement}=={VERSION}").parent.glob("lib/*/site-packages"))


def kill(process):
    """Ends a part of the cluster at once, with all that it started."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def running_cluster(port, token=""):
    if os.name == "nt":
        pytest.skip("The cluster is started by shell scripts, which Windows lacks")
    debian_program("java", "default-jre-headless")
    packages, master_port = packages_of("pyspark[connect]"), free_port()
    variables = plain_environment() | {
        "SPARK_HOME": str(packages / "pyspark"),
        "PYSPARK_PYTHON": str(packages.parents[2] / "bin/python"),
        "SPARK_LOCAL_IP": _HOST,
        "SPARK_DAEMON_MEMORY": "512m",
        "JAVA_TOOL_OPTIONS": _SMALL_JAVA,
    }
    variables.pop("SPARK_REMOTE", None)
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        log, master = stack.enter_context((home / "log").open("a")), f"spark://{_HOST}:{master_port}"

        def start(program, *arguments):
            command, own = [packages / "pyspark/bin" / program, *map(str, arguments)], {"SPARK_LOCAL_DIRS": str(home)}
            process = subprocess.Popen(command, cwd=home, env=variables | own, stdout=log, stderr=log, process_group=0)
            stack.callback(kill, process)
            return process

        def start_daemon(name, *arguments):
            where = "--host", _HOST, "--webui-port", free_port()
            return start("spark-class", f"org.apache.spark.deploy.{name}", *where, *arguments)

        start_daemon("master.Master", "--port", master_port)
        workers = [start_daemon("worker.Worker", "-c", 1, "-m", "1g", "-d", home / name, master) for name in "ab"]
        settings = {
            "connect.grpc.binding.address": _HOST,
            "connect.grpc.binding.port": port,
            "driver.host": _HOST,
            "task.reaper.enabled": "true",  # with the next, a task that ignores Cancel is ended by force
            "task.reaper.killTimeout": "30s",
            "ui.enabled": "false",
            "sql.shuffle.partitions": 2,
            "sql.catalogImplementation": "in-memory",
        } | ({"connect.authenticate.token": token} if token else {})
        server = start(
            "spark-submit",
            *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "--master", master),
            *(word for name, value in settings.items() for word in ("-c", f"spark.{name}={value}")),
        )
        while not _answers(port):
            assert server.poll() is None, (home / "log").read_text()[-3000:]
            time.sleep(0.5)
        yield Cluster(f"sc://localhost:{port}", token, tuple(workers))  # to any other name a token needs TLS


def _answers(port):
    with suppress(ConnectionRefusedError), socket.create_connection((_HOST, port)):
        return True
    return False
