"""What a cluster is for: tables that never come here, and work that outlasts a worker."""

import socket
import threading
from contextlib import contextmanager, suppress

import pytest

from tablemill.api.operations.connections import EditConnection
from tablemill.model.mappings import ServerInput
from tablemill.model.task import Task
from tests.spark.cluster import kill
from tests.spark.support import on_spark, succeeds
from tests.support import RESULT, rows, table_ids

pytestmark = pytest.mark.slow


class Wire:
    """Stands between Tablemill and the cluster, and counts the bytes."""

    def __init__(self, listener, port):
        self.url, self.bytes, self._ends = f"sc://localhost:{listener.getsockname()[1]}", 0, [listener]
        threading.Thread(target=self._serve, args=[listener, port], daemon=True).start()

    def cut(self):
        for end in self._ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _serve(self, listener, port):
        with suppress(OSError):
            while True:
                ends = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                self._ends += ends
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=self._pass_on, args=pair, daemon=True).start()

    def _pass_on(self, source, target):
        with suppress(OSError):
            while data := source.recv(1 << 16):
                self.bytes += len(data)
                target.sendall(data)
            target.shutdown(socket.SHUT_WR)


@contextmanager
def wired(project, cluster):
    """Lets the project's connection "cluster" go over a `Wire`."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        wire = Wire(listener, int(cluster.url.rpartition(":")[2]))
        project.apply(EditConnection("cluster", url=wire.url))
        yield wire
        wire.cut()


def test_60_million_rows_are_summarised_where_they_are(project, cluster, sql):
    sql("CREATE TABLE sales AS SELECT int(id % 3) AS store, id % 100 AS cups FROM range(60000000)")
    script = "CREATE TABLE result AS SELECT store, count(*), sum(cups) FROM sales GROUP BY store"
    with wired(project, cluster) as wire:
        succeeds(project, on_spark(project, script, server_inputs=(ServerInput("sales", "sales", schema="shop"),)))
    assert sorted(rows(project)) == [(store, "20000000", "990000000") for store in "012"]
    assert wire.bytes < 1_000_000


def test_a_dropped_connection_fails_the_job_and_the_next_one_tidies_up(project, cluster, sql):
    slow = "CREATE TABLE result AS SELECT java_method('java.lang.Thread', 'sleep', id + 600000) AS n FROM range(1)"
    with wired(project, cluster) as wire:
        document = on_spark(project, slow)
        job = project.jobs.run(document, on_change=lambda job: job.codes and threading.Timer(3, wire.cut).start())
    assert job.problem.message.startswith("The connection to cluster was lost") and RESULT not in table_ids(project)
    assert "stays until the next run removes it" in " ".join(line.text for line in job.log)
    project.apply(EditConnection("cluster", url=cluster.url))
    succeeds(project, on_spark(project, "SELECT 1", outputs={}, name="next"))


def test_a_job_survives_the_loss_of_a_worker(project, cluster, sql):
    if not cluster.workers:
        pytest.skip("The cluster at SPARK_REMOTE is not this test's to damage.")
    script = """
        CREATE TABLE result AS SELECT id % 2 AS half, sum(id) AS total FROM range(0, 12, 1, 12)
        WHERE java_method('java.lang.Thread', 'sleep', 3000L) IS NOT NULL GROUP BY 1
    """
    lost_at = []

    def lose_worker(progress):
        """Once some of the twelve tasks are done, so that it holds results and is at work on more."""
        if progress.text == "t: code 1 of 1" and progress.fraction > 0.12 and not lost_at:
            lost_at.append(progress.fraction)
            kill(cluster.workers[0])

    succeeds(project, on_spark(project, script), task=Task(lose_worker))
    assert lost_at[0] < 0.4  # the code's share of the job is a half
    assert sorted(rows(project)) == [("0", "30"), ("1", "36")]
