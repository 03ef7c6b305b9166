import shutil
import sqlite3
import subprocess
import threading
import time
from contextlib import closing

import duckdb
import keyring
import pytest
from keyring.backend import KeyringBackend

from tablemill.api import Project
from tablemill.api.operations.connections import AddConnection, EditConnection, TrustConnection
from tablemill.api.operations.documents import RenameDocument
from tablemill.api.operations.files import UploadFiles
from tablemill.databases.passwords import password_of
from tablemill.model.addresses import AddressParts, without_password
from tablemill.model.connections import PasswordRefused, ServerError, ServerTable, System
from tablemill.model.errors import Cancelled, DamagedFile, InvalidInput, NotFound
from tablemill.model.imports import Upload
from tablemill.model.task import Task
from tests.programs import free_port
from tests.servers import PASSWORD
from tests.support import TABLEMILL, connect

SERVERS = ["postgresql", pytest.param("mariadb", marks=pytest.mark.slow)]
NAMES = {"postgresql": "pg", "mariadb": "maria"}


class MemoryKeychain(KeyringBackend):
    priority = -1

    def __init__(self):
        self.passwords = {}

    def get_password(self, service, username):
        return self.passwords.get(username)

    def set_password(self, service, username, password):
        self.passwords[username] = password

    def delete_password(self, service, username):
        self.passwords.pop(username, None)


@pytest.fixture
def keychain(monkeypatch):
    monkeypatch.setattr(keyring.core, "_keyring_backend", backend := MemoryKeychain())
    return backend.passwords


def files_with(text, folder):
    return [path for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


@pytest.mark.parametrize("kind", SERVERS)
def test_a_server_is_tested_and_browsed(project, request, kind):
    database = request.getfixturevalue(kind)
    database.sql("CREATE TABLE hens (id int)")
    database.sql("CREATE VIEW all_hens AS SELECT * FROM hens")
    server, task = connect(project, database.url, NAMES[kind]), Task()
    assert server.version(task).lower().startswith(f"{kind} 1")
    schema, *others = server.schemas(task)
    assert "information_schema" not in others
    assert server.tables(schema, task) == [ServerTable(schema, "all_hens", True), ServerTable(schema, "hens")]


@pytest.mark.parametrize("system", ["sqlite", "duckdb"])
def test_a_file_is_browsed_and_reading_cannot_change_it(project, tmp_path, system):
    path = tmp_path / "Ann's 100% #1.db"
    with closing({"sqlite": sqlite3, "duckdb": duckdb}[system].connect(str(path))) as file:
        file.execute("CREATE TABLE hens (id int)")
    server = connect(project, f"{system}:///{path}")
    assert server.version(Task()).lower().startswith(system)
    assert server.schemas(Task()) == ["main"]
    assert server.tables("main", Task()) == [ServerTable("main", "hens")]
    with pytest.raises(ServerError, match=r"read-?only"), server.connect(Task(), read_only=True) as session:
        session.exec_driver_sql("DROP TABLE hens")
    with server.connect(Task()) as session:
        session.exec_driver_sql("DROP TABLE hens")
    assert len(server.tables("main", Task())) == 1  # it was not committed


@pytest.mark.parametrize("system", ["sqlite", "duckdb"])
def test_a_missing_file_is_named_and_not_made(project, tmp_path, system):
    with pytest.raises(NotFound, match=r"gone\.db"):
        connect(project, f"{system}:///{tmp_path}/gone.db").version(Task())
    assert not (tmp_path / "gone.db").exists()


def test_a_file_inside_the_project_moves_with_it(project, tmp_path):
    sqlite3.connect(project.path / "shop.db").execute("CREATE TABLE t (a)").connection.close()
    assert connect(project, f"sqlite:///{project.path}/shop.db").connection.url == "sqlite:///shop.db"


def test_the_projects_own_storage_is_no_connection(farm):
    with pytest.raises(ServerError, match="own Storage"):
        connect(farm, f"duckdb:///{farm.path}/storage.duckdb").version(Task())


@pytest.mark.parametrize("kind", SERVERS)
def test_a_wrong_password_is_named_but_not_shown(project, request, kind, monkeypatch):
    url = request.getfixturevalue(kind).url
    monkeypatch.setenv("TABLEMILL_PASSWORD_MY_SHOP", "analys")  # it is part of the server's answer
    with pytest.raises(PasswordRefused, match=r"refused the password.*TABLEMILL_PASSWORD_MY_SHOP") as refusal:
        connect(project, url, "My shop").version(Task())
    assert "analys" not in str(refusal.value)


@pytest.mark.parametrize("scheme", ["postgres", "mysql"])
def test_a_server_that_is_down_is_named(project, scheme):
    with pytest.raises(ServerError, match=r"Could not connect to pg.*refused"):
        connect(project, f"{scheme}://ann@127.0.0.1:{free_port()}/shop").version(Task())


@pytest.mark.parametrize("kind", SERVERS)
def test_cancel_reaches_the_server(project, request, kind):
    server, task = connect(project, request.getfixturevalue(kind).url, NAMES[kind]), Task()
    endless = {"postgresql": "SELECT pg_sleep(600)", "mariadb": "SELECT max(md5(seq)) FROM seq_1_to_100000000000"}
    with pytest.raises(Cancelled), server.connect(task) as session:
        threading.Timer(0.1, task.cancel).start()
        session.exec_driver_sql(endless[kind])


def test_postgresql_stops_the_statement_of_a_program_that_died(project, postgresql):
    def wait_for(sleepers):
        deadline = time.monotonic() + 30
        while postgresql.sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") != [(sleepers,)]:
            assert time.monotonic() < deadline
            time.sleep(0.05)

    with connect(project, postgresql.url).connect(Task()) as session:
        wire = session.connection.driver_connection.pgconn
        wire.send_query(b"SELECT pg_sleep(60)")
        wait_for(1)
        wire.finish()
        session.invalidate()
    wait_for(0)


def test_a_dropped_connection_is_named(project, postgresql):
    with pytest.raises(ServerError, match="was lost"), connect(project, postgresql.url).connect(Task()) as session:
        session.exec_driver_sql("SELECT pg_terminate_backend(pg_backend_pid())")


@pytest.mark.parametrize(
    ("pasted", "url", "password"),
    [
        ("postgresql://ann:s%40cret@db/shop", "postgresql://ann@db/shop", "s@cret"),
        (" mysql://ann:a/b:c@d@db:3306/shop ", "mysql://ann@db:3306/shop", "a/b:c@d"),
        ("postgresql://db/shop?password=x&sslmode=require", "postgresql://db/shop?sslmode=require", "x"),
        ("postgresql://db:5432/shop?user=ann@corp", "postgresql://db:5432/shop?user=ann@corp", ""),
        ("sc://db:443/;use_ssl=true;token=abc", "sc://db:443/;use_ssl=true", "abc"),
        ("sqlite:///C:/a@b.db", "sqlite:///C:/a@b.db", ""),
    ],
)
def test_a_pasted_address_gives_up_its_password(pasted, url, password):
    assert without_password(pasted) == (url, password)


@pytest.mark.parametrize("url", [*(system.example for system in System), "mysql://a%40corp@[::1]:3306/my%20shop"])
def test_an_address_is_taken_apart_and_put_together_again(url):
    assert AddressParts.of(url).url == url


def test_importing_a_database_file_says_what_to_do(project, tmp_path):
    sqlite3.connect(tmp_path / "shop.db").execute("CREATE TABLE t (a)").connection.close()
    with pytest.raises(InvalidInput, match=r"shop\.db is a SQLite database.*connection"):
        project.apply(UploadFiles((Upload("in.c-main.shop", tmp_path / "shop.db"),)))


def test_a_password_never_enters_the_project(project):
    with pytest.raises(InvalidInput, match="holds a password") as refusal:
        project.apply(AddConnection("pg", "postgresql://ann:hunter2@db/shop"))
    add = ["connection", "add", "--name", "pg", "--url", "postgresql://ann:hunter2@db/shop", "--project", project.path]
    said = subprocess.run([*TABLEMILL, *add], capture_output=True, text=True, check=True).stdout
    assert "no keychain" in said and "TABLEMILL_PASSWORD_PG" in said
    assert "hunter2" not in said + str(refusal.value) and not files_with("hunter2", project.path)
    (file := project.path / "connections/pg.toml").write_text(file.read_text().replace("ann@", "ann:hunter2@"))
    with pytest.raises(DamagedFile, match="holds a password") as refusal:
        project.connections.versions("pg")
    assert "hunter2" not in str(refusal.value) and files_with("hunter2", project.path) == [file]


def test_a_stored_password_stays_with_its_address(project, postgresql, keychain):
    connection = project.apply(AddConnection("shop", postgresql.url)).result.document
    assert project.connections.set_password(connection, PASSWORD)
    project.apply(RenameDocument("connection", "shop", "Our shop"))
    assert project.connections.open(project.connections.find("our shop").id, Task()).version(Task())
    moved = project.apply(EditConnection("shop", f"{postgresql.url}?sslmode=disable")).result.document
    assert password_of(moved) == "" and keychain == {postgresql.url: PASSWORD}
    with pytest.raises(PasswordRefused, match="needs a password"):
        project.connections.open("shop", Task()).version(Task())


def test_a_connection_from_elsewhere_is_asked_about(project, tmp_path):
    project.apply(AddConnection("pg", "postgresql://ann@db/shop"))
    with Project(shutil.copytree(project.path, tmp_path / "copy")) as copy:
        with pytest.raises(
            InvalidInput, match=r"not used this connection before.*postgresql://ann@db/shop.*connection trust"
        ):
            copy.connections.open("pg", Task())
        questions = []
        copy.scripts.ask_with(lambda question, _: questions.append(question) or len(questions) > 1)
        with pytest.raises(InvalidInput, match="was not used"):
            copy.connections.open("pg", Task())
        assert copy.connections.open("pg", Task()) and copy.connections.open("pg", Task())
        assert [question.title for question in questions] == ["Use pg?"] * 2


def test_an_address_that_was_changed_elsewhere_is_asked_about(project):
    project.apply(AddConnection("pg", "postgresql://ann@db/shop"))
    (file := project.path / "connections/pg.toml").write_text(file.read_text().replace("@db", "@other"))
    with pytest.raises(InvalidInput, match=r"has changed from postgresql://ann@db/shop to .*@other"):
        project.connections.open("pg", Task())
    project.apply(TrustConnection("pg"))
    assert project.connections.open("pg", Task()).connection.url == "postgresql://ann@other/shop"
