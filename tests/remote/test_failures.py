"""Cancel, timeouts, lost connections and crashes."""

import re
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from tablemill.api import Project
from tablemill.api.operations.connections import AddConnection
from tablemill.model.jobs import Status
from tablemill.model.mappings import ServerOutput
from tablemill.model.server_runs import moved
from tablemill.model.task import Task
from tests.programs import free_port
from tests.remote.places import place_of
from tests.servers import PASSWORD
from tests.support import RESULT, TABLEMILL, draft, table_ids

MAKE = "CREATE TABLE result AS SELECT * FROM eggs"
ENDLESS = {
    "postgresql": "SELECT pg_sleep(600)",
    "mariadb": "SELECT SLEEP(600)",
    "duckdb": "SELECT max(md5(a.range::TEXT || b.range)) FROM range(1000000) a, range(1000000) b",
    "sqlite": "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n",
}


def sleepers(server):
    if server.kind == "postgresql":
        return server.sql(
            "SELECT pid FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND datname = current_database()"
        )
    return server.sql("SELECT id FROM information_schema.processlist WHERE state = 'User sleep'")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def test_a_timeout_stops_the_statement_and_is_at_its_line(place):
    job = place.run(f"{MAKE};\n{ENDLESS[place.kind]}", query_timeout=1)
    assert "query timeout of 1 s" in job.problem.message and job.problem.place.line == 2 and place.tables() == []


def test_cancel_reaches_the_server(server):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(server.run, f"{MAKE}; {ENDLESS[server.kind]}", task := Task())
        wait_until(lambda: sleepers(server))
        task.cancel()
    assert running.result().status is Status.CANCELLED and not sleepers(server) and server.tables() == []


def test_a_dropped_connection_leaves_both_sides_as_they_were(server):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(server.run, f"{MAKE}; {ENDLESS[server.kind]}", writes=[ServerOutput("result", "r")])
        [(id,)] = wait_until(lambda: sleepers(server))
        server.sql(f"SELECT pg_terminate_backend({id})" if server.kind == "postgresql" else f"KILL {id}")
    assert "was lost" in running.result().problem.message
    assert server.tables() == [] and RESULT not in table_ids(server.project)


def test_a_wrong_password_and_a_server_that_is_down_are_named(pg, monkeypatch):
    monkeypatch.setenv("TABLEMILL_PASSWORD_PG", "not-the-one")
    message = pg.run(MAKE).problem.message
    assert "pg refused the password" in message and "not-the-one" not in message
    down = pg.project.apply(AddConnection("down", f"postgresql://ann@127.0.0.1:{free_port()}/shop")).result.document
    assert "Could not connect to down" in pg.project.jobs.run(moved(draft(pg.project, MAKE), down)).problem.message


def test_an_account_that_may_not_make_schemas_is_told_what_it_needs(pg, monkeypatch):
    name = f"guest_{pg.connection.url.rpartition('/')[2]}"
    pg.sql(f"CREATE USER {name} PASSWORD '{PASSWORD}'")
    monkeypatch.setenv("TABLEMILL_PASSWORD_GUEST", PASSWORD)
    guest = pg.project.apply(AddConnection("guest", pg.connection.url.replace("analyst", name))).result.document
    assert (
        "GRANT CREATE ON DATABASE" in pg.project.jobs.run(moved(draft(pg.project, "SELECT 1"), guest)).problem.message
    )


def test_the_next_run_removes_what_a_crash_left_but_not_what_a_running_job_uses(server, request, tmp_path):
    project = server.project
    project.transformations.create(server.draft(f"{MAKE}; {ENDLESS[server.kind]}"))
    line = [*TABLEMILL, "job", "run", "--config-id", "t", "--project", project.path]
    with subprocess.Popen(line) as process, Project.create(tmp_path / "other") as other:
        try:
            wait_until(lambda: sleepers(server))
            [running] = server.scratch_schemas()
            neighbour = place_of(request, other, server.kind)
            assert len(neighbour.result(MAKE)) == 3 and server.scratch_schemas() == [running]
        finally:
            process.kill()
        wait_until(lambda: not sleepers(server))
        assert len(neighbour.result(MAKE)) == 3 and server.tables() == []
    assert project.jobs.history("t")[0].status is Status.INTERRUPTED


def test_without_locks_on_the_server_only_this_projects_leftovers_are_removed(request, project):
    place = place_of(request, project, "duckdb")
    [name] = re.findall(r"tablemill_\w+", place.run(MAKE).log[0].text)
    place.sql(f"CREATE SCHEMA {name}; CREATE TABLE {name}.work (a int); CREATE SCHEMA tablemill_00000000_00000000")
    assert len(place.result(MAKE)) == 3 and place.tables() == ["tablemill_00000000_00000000"]
