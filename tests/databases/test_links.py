"""Tables that are loaded from a database, and kept current by updates and flows."""

import json
import random
import threading
from contextlib import closing
from dataclasses import replace

import pytest

from tablemill.api.operations import flows
from tablemill.api.operations.columns import RenameColumn
from tablemill.api.operations.connections import EditConnection
from tablemill.api.operations.files import LinkFile, ReloadTable
from tablemill.api.operations.storage import RenameTable, Undo
from tablemill.api.operations.transfers import LoadTable, WriteTable
from tablemill.api.operations.updates import Update
from tablemill.model.errors import Cancelled, InvalidInput
from tablemill.model.flow_runs import FlowStatus
from tablemill.model.flows import ReloadTask, RunTask, WriteTask
from tablemill.model.mappings import InputMapping, OutputMapping
from tablemill.model.names import TableId
from tablemill.model.task import Task
from tablemill.model.transfers import Destination, Source, WriteMode
from tablemill.model.updates import Choice, UpdateOutcome
from tests.databases.transfers import SYSTEMS, connected
from tests.programs import free_port
from tests.support import RESULT, command, create, draft, rows, upload

LOG = "in.c-shop.log"


def load(project, database, source="log", **options):
    source = Source(query=source) if " " in source else Source(source)
    return project.apply(LoadTable(LOG, connected(project, database).name, source, True, **options)).result


def updated(project, **options):
    return {item.id: item.outcome for item in project.apply(Update(**options)).result.done}


def sorted_rows(project, table_id=LOG):
    return sorted(map(tuple, rows(project, table_id)), key=str)


def test_an_update_sees_the_write_ahead_log_and_an_unchanged_source_changes_nothing(project, sqlite):
    with closing(sqlite.connect()) as shop:
        shop.executescript("PRAGMA journal_mode = WAL; CREATE TABLE log (n); INSERT INTO log VALUES (1), (2)")
        load(project, sqlite, "SELECT n FROM log ORDER BY random()")
        create(project, "CREATE TABLE result AS SELECT sum(n) FROM log", {"log": LOG})
        assert updated(project) == {"t": UpdateOutcome.RAN}
        history = project.storage.history.changes()
        assert [updated(project) for _ in range(4)] == [{}] * 4
        assert project.storage.history.changes() == history
        shop.execute("UPDATE log SET n = 5 WHERE n = 2")
        assert project.preview(Update()).result.databases == [LOG]
        assert updated(project, table_id=RESULT) == {LOG: UpdateOutcome.RELOADED, "t": UpdateOutcome.RAN}
        assert sorted_rows(project, RESULT) == [("6",)]
        project.apply(LinkFile(LOG, False))
        shop.execute("DELETE FROM log")
        assert updated(project) == {}
        assert project.apply(ReloadTable(LOG)).result.row_count == 0


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("key", ["", "PRIMARY KEY"])
def test_a_watermark_neither_loses_nor_doubles_rows(project, system, key, request):
    database, chance, ids = request.getfixturevalue(system), random.Random(7), iter(range(100))
    database.sql(f"CREATE TABLE log (id INTEGER {key}, stamp TIMESTAMP NULL, note TEXT)")
    assert load(project, database, watermark="STAMP").primary_key == ("id",) * bool(key)
    hour = 0
    for _ in range(6):
        for _ in range(chance.randrange(4)):  # without a key, whole rows repeat
            hour += chance.random() < 0.3
            stamp = "NULL" if chance.random() < 0.2 else f"'2024-01-01 {hour:02}:00:00'"
            database.sql(f"INSERT INTO log VALUES ({next(ids) if key else 1}, {stamp}, 'new')")
        if chance.random() < 0.5:
            changed = "stamp IS NULL" + " OR id = 0" * bool(key)
            database.sql(f"UPDATE log SET stamp = '2024-01-01 {hour:02}:00:00', note = 'edited' WHERE {changed}")
        updated(project)
        there = [
            tuple(value if value is None else str(value) for value in row) for row in database.sql("SELECT * FROM log")
        ]
        assert sorted(((i, s and s[:19], n) for i, s, n in sorted_rows(project)), key=str) == sorted(there, key=str)
    assert updated(project) == {}


def test_a_watermark_keeps_history_and_feeds_an_adaptive_input_once(project, postgresql):
    postgresql.sql("CREATE TABLE log (day date, amount numeric)")
    postgresql.sql("INSERT INTO log VALUES ('2024-01-01', 1), ('2024-01-02', 2)")
    load(project, postgresql, watermark="day")
    document = draft(project, "CREATE TABLE result AS SELECT amount::DOUBLE AS amount FROM log")
    inputs = (InputMapping(LOG, "log", changed_since="adaptive"),)
    outputs = (OutputMapping("result", RESULT, incremental=True),)
    project.transformations.create(replace(document, inputs=inputs, outputs=outputs))
    project.apply(RenameColumn(LOG, "day", "when"))
    updated(project)
    postgresql.sql("DELETE FROM log WHERE amount = 1; INSERT INTO log VALUES ('2024-01-02', 2), ('2024-01-03', 0.125)")
    assert updated(project)[LOG] is UpdateOutcome.NEEDS_CHOICE
    assert project.apply(ReloadTable(LOG, Choice.NEW_ROWS_ONLY)).result.row_count == 4
    postgresql.sql("DELETE FROM log WHERE amount = 2 AND ctid = (SELECT min(ctid) FROM log)")
    assert load(project, postgresql, watermark="day").row_count == 4  # the same load again goes on from there
    postgresql.sql("INSERT INTO log VALUES ('2024-01-02', 2), ('2024-01-04', 9)")
    project.apply(ReloadTable(LOG))
    project.apply(Undo())
    assert updated(project) == {LOG: UpdateOutcome.RELOADED, "t": UpdateOutcome.RAN}
    assert sorted_rows(project, RESULT) == [("0.125",), ("1.0",), ("2.0",), ("2.0",), ("9.0",)]
    assert updated(project) == {}
    table = project.apply(ReloadTable(LOG, Choice.REBUILD)).result
    assert (table.row_count, table.columns[0].name) == (4, "when")


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("key", ["", "PRIMARY KEY"])
def test_a_row_that_comes_late_below_the_watermark_is_read_once(project, system, key, request):
    database = request.getfixturevalue(system)
    database.sql(f"CREATE TABLE log (id INTEGER {key})")
    database.sql("INSERT INTO log VALUES (2), (5)")
    load(project, database, watermark="id")
    database.sql("INSERT INTO log VALUES (1), (3), (6)")
    assert project.apply(ReloadTable(LOG)).result.row_count == 5
    assert sorted_rows(project) == [("1",), ("2",), ("3",), ("5",), ("6",)]
    assert updated(project) == {}


def test_with_a_key_a_late_change_is_seen_and_an_earlier_deletion_hides_no_late_row(project, postgresql):
    postgresql.sql("CREATE TABLE log (id int PRIMARY KEY, stamp timestamp)")
    postgresql.sql("INSERT INTO log VALUES (1, '2024-01-01'), (2, '2024-01-02'), (3, '2024-03-01 12:00')")
    load(project, postgresql, watermark="stamp")
    postgresql.sql("UPDATE log SET stamp = '2024-03-01 11:00' WHERE id = 2")
    assert updated(project) == {LOG: UpdateOutcome.RELOADED}
    postgresql.sql("DELETE FROM log WHERE id = 1")
    assert updated(project) == {}
    postgresql.sql("INSERT INTO log VALUES (4, '2024-02-01')")
    updated(project)
    assert [stamp[5:13] for _, stamp in sorted_rows(project)] == ["01-01 00", "03-01 11", "03-01 12", "02-01 00"]


def test_without_a_key_a_changed_row_is_not_doubled_unasked(project, sqlite):
    sqlite.sql("CREATE TABLE log AS SELECT 'a' AS name, 1 AS version UNION ALL SELECT 'b', 2")
    load(project, sqlite, watermark="version")
    sqlite.sql("UPDATE log SET version = 3 WHERE name = 'a'")
    assert updated(project) == {LOG: UpdateOutcome.NEEDS_CHOICE}
    assert sorted_rows(project) == [("a", "1"), ("b", "2")]
    updated(project, choices={LOG: Choice.REBUILD})
    assert sorted_rows(project) == [("a", "3"), ("b", "2")]


def test_a_column_that_is_text_stays_so_and_one_that_would_become_text_stops_the_reload(project, sqlite):
    sqlite.sql("CREATE TABLE log (id INTEGER, code, n INTEGER)")
    sqlite.sql("INSERT INTO log VALUES (1, 'A7', 1), (2, 7, 1)")
    with pytest.raises(InvalidInput, match='"code" cannot be the watermark'):
        load(project, sqlite, watermark="code")
    load(project, sqlite, watermark="id")
    sqlite.sql("INSERT INTO log VALUES (3, 7.5, 1)")
    project.apply(ReloadTable(LOG))
    assert [row[1] for row in rows(project, LOG)] == ["A7", "7", "7.5"]
    sqlite.sql("INSERT INTO log VALUES (4, 8, 'none')")
    with pytest.raises(InvalidInput, match='column "n"'):
        project.apply(ReloadTable(LOG))


def test_a_new_column_reaches_the_rows_before_the_watermark_and_no_reader_gets_them_twice(project, sqlite):
    sqlite.sql("CREATE TABLE log (id INTEGER PRIMARY KEY, n INTEGER)")
    sqlite.sql("INSERT INTO log VALUES (1, 1), (2, 2), (3, 3)")
    load(project, sqlite, watermark="id")
    document = draft(project, "CREATE TABLE result AS SELECT n FROM log")
    inputs = (InputMapping(LOG, "log", changed_since="adaptive"),)
    outputs = (OutputMapping("result", RESULT, incremental=True),)
    project.transformations.create(replace(document, inputs=inputs, outputs=outputs))
    updated(project)
    sqlite.sql("ALTER TABLE log ADD COLUMN tax INTEGER DEFAULT 7")
    sqlite.sql("DELETE FROM log WHERE id = 1")
    assert updated(project) == {LOG: UpdateOutcome.RELOADED, "t": UpdateOutcome.NEEDS_CHOICE}
    assert sorted_rows(project) == [("1", "1", None), ("2", "2", "7"), ("3", "3", "7")]
    assert sorted_rows(project, RESULT) == [("1",), ("2",), ("3",)]


@pytest.mark.parametrize("change", ["ADD COLUMN tax DEFAULT 7", "DROP COLUMN n"])
def test_columns_that_a_watermark_cannot_follow_ask_for_all_rows(project, sqlite, change):
    sqlite.sql("CREATE TABLE log AS SELECT 1 AS id, 1 AS n")
    load(project, sqlite, watermark="id")
    sqlite.sql(f"ALTER TABLE log {change}")
    with pytest.raises(InvalidInput, match=r'column,? "(tax|n)".* Reload all rows'):
        project.apply(ReloadTable(LOG))
    project.apply(ReloadTable(LOG, Choice.REBUILD))
    assert sorted_rows(project) == [tuple(map(str, row)) for row in sqlite.sql("SELECT * FROM log")]


@pytest.mark.parametrize("watermark", ["", "id"])
def test_a_source_that_stays_empty_changes_nothing(project, sqlite, watermark):
    sqlite.sql("CREATE TABLE log (id INTEGER)")
    load(project, sqlite, watermark=watermark)
    history = project.storage.history.changes()
    assert updated(project) == {} and project.storage.history.changes() == history


def test_sqlite_finds_a_table_in_any_letter_case(project, sqlite):
    sqlite.sql("CREATE TABLE Log AS SELECT 1 AS n")
    load(project, sqlite, "LOG")
    project.apply(WriteTable(LOG, "file", Destination("log", mode=WriteMode.APPEND)))
    assert sqlite.sql("SELECT * FROM Log") == [(1,), (1,)]


def test_a_server_that_is_down_fails_the_update_and_leaves_the_table(project, postgresql):
    postgresql.sql("CREATE TABLE log AS SELECT 1 AS n")
    before = load(project, postgresql)
    create(project, "CREATE TABLE result AS FROM log", {"log": LOG})
    project.apply(EditConnection("pg", f"postgresql://analyst@127.0.0.1:{free_port()}/shop"))
    failed, skipped = project.apply(Update()).result.done
    assert "Could not connect to pg" in failed.text
    assert (failed.outcome, skipped.outcome) == (UpdateOutcome.FAILED, UpdateOutcome.SKIPPED)
    assert project.storage.table(TableId.parse(LOG)) == before


@pytest.mark.parametrize("system", SYSTEMS)
def test_cancel_stops_the_query_in_the_database(project, system, request):
    database = request.getfixturevalue(system)
    endless = "WITH RECURSIVE t (n) AS (SELECT 1 UNION ALL SELECT n FROM t) SELECT count(*) AS n FROM t"
    query = {"mariadb": "SELECT SLEEP(600) AS n", "postgresql": "SELECT pg_sleep(600) AS n"}.get(system, endless)
    threading.Timer(1, (task := Task()).cancel).start()
    with pytest.raises(Cancelled):
        project.apply(LoadTable(LOG, connected(project, database).name, Source(query=query)), task)
    assert project.storage.tables() == []
    if system == "postgresql":
        assert database.sql("SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") == [(0,)]


def test_an_upload_in_its_place_ends_the_link(project, sqlite):
    sqlite.sql("CREATE TABLE log AS SELECT 1 AS n")
    load(project, sqlite)
    upload(project, LOG, "n\n5\n")
    assert updated(project) == {}
    assert sorted_rows(project) == [("5",)]


def test_a_flow_reloads_runs_and_writes_back(project, sqlite):
    sqlite.sql("CREATE TABLE log AS SELECT 1 AS n")
    load(project, sqlite)
    create(project, "CREATE TABLE result AS SELECT sum(n) AS total FROM log", {"log": LOG})
    project.apply(flows.CreateFlow("Night"))
    write = WriteTask(id="", table=RESULT, connection="FILE", destination="totals", mode=WriteMode.REPLACE)
    for task in (ReloadTask(id="", table=LOG), RunTask(id="", transformation="t"), write):
        project.apply(flows.AddFlowTask("night", task))
    project.apply(flows.RunFlow("night"))
    project.apply(RenameTable(RESULT, "out.c-shop.totals"))
    sqlite.sql("INSERT INTO log VALUES (2)")
    run = project.apply(flows.RunFlow("night")).result
    assert (run.status, run.tasks[-1].text) == (FlowStatus.SUCCESS, "1 row to totals in file, in place of its rows")
    assert sqlite.sql("SELECT * FROM totals") == [(3,)]


def test_the_commands(project, sqlite):
    sqlite.sql("CREATE TABLE log AS SELECT 7 AS code UNION ALL SELECT 'A7'")
    place = ("--table-id", LOG, "--connection", connected(project, sqlite).name)
    loaded = command(project, "--json", "storage", "load-table", *place, "--source", "log")
    assert json.loads(loaded.stdout)["data"]["notes"] == [
        'The column "code" is text, since its cells are of several kinds.'
    ]
    write = ("storage", "write-table", *place, "--destination", "log")
    assert "Add --replace" in command(project, *write).stderr
    assert command(project, *write, "--append").stdout == "Wrote 2 rows to log in file, added to its rows\n"
    assert sqlite.sql("SELECT count(*) FROM log") == [(4,)]
