"""Starts the tests' servers for a user who wants to try them: `python3 packaging/start.py trial NAME`."""

import signal
import sys
from contextlib import contextmanager, suppress

from tests import servers
from tests.spark.cluster import running_cluster


@contextmanager
def _database(running, database_at, first_database):
    with running() as port:
        database_at(port, first_database).sql("CREATE DATABASE trial")
        yield f'{database_at(port, "trial").url}, with the password "{servers.PASSWORD}"'


@contextmanager
def _spark():
    print("Starting Spark. The first start downloads it, which takes 800 MB.", flush=True)
    with running_cluster(15002) as cluster:
        yield cluster.url


TRIALS = {
    "postgresql": lambda: _database(servers.running_postgresql, servers.postgresql_database, "postgres"),
    "mariadb": lambda: _database(servers.running_mariadb, servers.mariadb_database, "mysql"),
    "spark": _spark,
}

if __name__ == "__main__":
    if (name := " ".join(sys.argv[1:])) not in TRIALS:
        sys.exit(f"Name one of: {', '.join(TRIALS)}")
    with suppress(KeyboardInterrupt), TRIALS[name]() as address:
        print(f"Add a connection to {address}. Ctrl+C stops the server and removes its tables.", flush=True)
        signal.pause()
