"""Real database servers on loopback. Each starts once, and every test gets an empty database on it."""

import itertools
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psycopg
import pymysql
import pytest

from tests.programs import IS_ROOT, debian_program, free_port

USER, PASSWORD = "analyst", "only: for/the @tests"
_numbers = itertools.count(1)


class ServerDatabase:
    """`url` has no password. `sql` runs a statement past Tablemill and returns its rows."""

    def __init__(self, url, connect):
        self.url, self.connect = url, connect

    def sql(self, statement):
        with closing(self.connect()) as connection, closing(connection.cursor()) as cursor:
            cursor.execute(statement)
            return list(cursor.fetchall()) if cursor.description else []


def postgresql_database(port, name):
    login = {"host": "127.0.0.1", "port": port, "user": USER, "password": PASSWORD, "dbname": name}
    url = f"postgresql://{USER}@127.0.0.1:{port}/{name}"
    return ServerDatabase(url, lambda: psycopg.connect(**login, autocommit=True))


def mariadb_database(port, name):
    login = {"host": "127.0.0.1", "port": port, "user": USER, "password": PASSWORD, "database": name}
    url = f"mysql://{USER}@127.0.0.1:{port}/{name}"
    return ServerDatabase(url, lambda: pymysql.connect(**login, autocommit=True))


@contextmanager
def running_postgresql():
    """Yields its port. PostgreSQL refuses to run as root."""
    if not (initdb := shutil.which("initdb")):  # Debian keeps it off the PATH
        debian_program("pg_ctlcluster", "postgresql")
        initdb = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs = Path(initdb).parent
    with tempfile.TemporaryDirectory() as home:
        owner, port = {"user": "postgres"} if IS_ROOT else {}, free_port()
        if owner:
            shutil.chown(home, "postgres")
        Path(home, "password").write_text(PASSWORD)

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, check=True, cwd=home, stdout=subprocess.DEVNULL, **owner)

        run("initdb", "-U", USER, "-A", "scram-sha-256", "-E", "UTF8", "--pwfile", "password", "--no-sync")
        settings = f"-p {port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"
        run("pg_ctl", "-o", settings, "-l", "log", "start")
        try:
            yield port
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


@contextmanager
def running_mariadb():
    """Yields its port."""
    if os.name == "nt":
        pytest.skip("MariaDB is set up with other commands on Windows")
    server = debian_program("mariadbd", "mariadb-server")
    with tempfile.TemporaryDirectory() as home:
        port, options = free_port(), ["--no-defaults", f"--datadir={home}/data", *["--user=root"] * IS_ROOT]
        subprocess.run(["mariadb-install-db", *options, "--skip-test-db"], check=True, capture_output=True)
        Path(home, "start.sql").write_text(
            f"CREATE USER {USER} IDENTIFIED BY '{PASSWORD}';\nGRANT ALL ON *.* TO {USER} WITH GRANT OPTION;\n"
        )
        options += ["--bind-address=127.0.0.1", f"--port={port}", f"--socket={home}/socket", "--skip-name-resolve"]
        options += [f"--init-file={home}/start.sql", "--character-set-server=utf8mb4"]
        with subprocess.Popen([server, *options], stderr=subprocess.DEVNULL) as process:
            try:
                while process.poll() is None:
                    with suppress(pymysql.OperationalError):
                        mariadb_database(port, "mysql").sql("SELECT 1")
                        break
                    time.sleep(0.1)
                yield port
            finally:
                process.kill()


@pytest.fixture(scope="session")
def postgresql_port():
    with running_postgresql() as port:
        yield port


@pytest.fixture(scope="session")
def mariadb_port():
    with running_mariadb() as port:
        yield port


@pytest.fixture
def postgresql(postgresql_port, monkeypatch):
    """An empty database. A connection named "pg" finds its password in the environment."""
    monkeypatch.setenv("TABLEMILL_PASSWORD_PG", PASSWORD)
    postgresql_database(postgresql_port, "postgres").sql(f"CREATE DATABASE {(name := f'test_{next(_numbers)}')}")
    return postgresql_database(postgresql_port, name)


@pytest.fixture
def mariadb(mariadb_port, monkeypatch):
    """An empty database, for slow tests. A connection named "maria" finds its password in the environment."""
    monkeypatch.setenv("TABLEMILL_PASSWORD_MARIA", PASSWORD)
    mariadb_database(mariadb_port, "mysql").sql(f"CREATE DATABASE {(name := f'test_{next(_numbers)}')}")
    return mariadb_database(mariadb_port, name)
