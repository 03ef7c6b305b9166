"""How the rest of a project treats a transformation that runs on a server."""

import json
from dataclasses import replace

import pytest

from tablemill.api.lineage import TRANSFORMATION, Item, Lineage
from tablemill.api.operations import flows
from tablemill.api.operations.connections import AddConnection
from tablemill.api.operations.jobs import RunTransformation, TrustScript
from tablemill.api.operations.migration import ExportToDbt, ExportToKeboola
from tablemill.api.operations.steps import AddStep
from tablemill.api.operations.storage import RenameTable
from tablemill.api.operations.transfers import LoadTable
from tablemill.api.operations.transformations import (
    CreateSharedCode,
    CreateTransformation,
    EditSharedCode,
    EditTransformation,
    InsertSharedCode,
)
from tablemill.api.operations.updates import Update
from tablemill.model.errors import InvalidInput
from tablemill.model.flow_runs import FlowStatus
from tablemill.model.flows import ReloadTask, RunTask
from tablemill.model.languages import Language
from tablemill.model.mappings import InputMapping, OutputMapping, ServerInput, ServerOutput
from tablemill.model.task import Task
from tablemill.model.transfers import Source
from tablemill.model.updates import UpdateOutcome
from tests.programs import free_port
from tests.remote.places import SOURCE
from tests.support import RESULT, command, create, rows

EGGS, KEPT = (InputMapping(SOURCE, "eggs"),), (OutputMapping("result", RESULT),)


@pytest.fixture
def away(farm):
    """With a connection to a server that is not there, so that whatever contacts it fails."""
    farm.apply(AddConnection("Our shop", f"postgresql://ann@127.0.0.1:{free_port()}/shop"))
    return farm


def add(project, name, script, connection="Our shop", **settings):
    return project.apply(CreateTransformation(name, script=script, connection=connection, **settings)).result.document


def problems(project, document):
    return [finding.problem.message for finding in project.catalog.check(document, Task()).findings]


def test_the_command_line_moves_it_there_and_back(pg):
    pg.sql("CREATE TABLE orders AS SELECT generate_series(1, 5) AS id")
    create(pg.project, "CREATE TABLE result AS SELECT 7 / 2 AS half, count(*) AS n FROM o")
    reads = [{"source": "orders", "destination": "o", "where_column": "id", "where_values": [1, 2]}]
    writes = [{"source": "result", "destination": "halves", "schema": "public"}]
    storage = json.dumps({"input": {"server_tables": reads}, "output": {"server_tables": writes}})
    edit = command(pg.project, "transformation", "edit", "--config-id", "t", "--connection", "pg", "--storage", storage)
    assert edit.returncode == 0, edit.stderr
    assert "Wrote public.halves on pg: 1 row" in command(pg.project, "job", "run", "--config-id", "t").stdout
    assert pg.rows("halves") == [(3, 2)]
    document = pg.project.apply(EditTransformation("t", connection="")).result.document
    assert document.language is Language.DUCKDB and "Choose the connection" in problems(pg.project, document)[0]


def test_only_what_the_server_runs_may_go_there(away):
    with pytest.raises(InvalidInput, match="runs PostgreSQL, and this script is in Python"):
        add(away, "a", "", language=Language.PYTHON)
    with pytest.raises(InvalidInput, match="takes no changed_since"):
        add(away, "a", "", server_inputs=(ServerInput("a", "a", changed_since="adaptive"),))
    with pytest.raises(InvalidInput, match="stays on this computer"):
        away.workspaces.create(replace(add(away, "a", ""), id=""))
    add(away, "b", "", "", inputs=EGGS)
    away.apply(AddStep("b", "remove_duplicates", "result", ("eggs",)))
    document = away.apply(EditTransformation("b", connection="Our shop")).result.document
    assert "A step does not run on a server" in problems(away, document)[0]
    assert away.catalog.check(document, Task()).document == document


def test_the_checker_finds_no_false_problem_and_offers_the_tables(away):
    script = "CREATE UNLOGGED TABLE result AS SELECT to_tsvector(hen) @@ 'a' FROM eggs, o, public.other; DO $$ x $$"
    document = add(away, "a", script, inputs=EGGS, outputs=KEPT, server_inputs=(ServerInput("orders", "o"),))
    reader = create(away, "CREATE TABLE r AS SELECT whatever FROM made", {"made": RESULT}, {"r": "out.c-farm.r"})
    assert problems(away, document) == problems(away, reader) == []
    assert set(away.catalog.check(document, Task()).known_before(1).tables) == {"eggs", "o", "result"}
    assert "no Storage table" in problems(away, replace(document, inputs=(InputMapping("in.c-farm.gone", "eggs"),)))[0]


def test_a_rename_in_storage_reaches_its_mappings_but_not_its_sql(away):
    script = 'SELECT * FROM "in.c-farm".eggs'
    add(away, "a", script, inputs=EGGS, server_inputs=(ServerInput("eggs", "o", schema="in.c-farm"),))
    away.apply(RenameTable(SOURCE, "in.c-farm.laid"))
    document = away.transformations.get("a")
    assert document.inputs[0].source == "in.c-farm.laid" and document.server_inputs[0].source == "eggs"
    assert [code.script.strip() for _, code in document.codes()] == [script]


@pytest.mark.parametrize("export", [ExportToKeboola, ExportToDbt])
def test_an_export_leaves_it_out_by_name(away, export, tmp_path):
    add(away, "There", "CREATE TABLE result AS SELECT 7 / 2", outputs=(OutputMapping("result", "out.c-farm.there"),))
    create(away, "CREATE TABLE result AS SELECT * FROM eggs", {"eggs": SOURCE})
    report = away.apply(export(tmp_path / "out")).result
    assert any("There" in str(each) and "runs on a server" in str(each) for each in report.left_out)
    assert not [path for path in (tmp_path / "out").rglob("*.sql") if "7 / 2" in path.read_text()]


def test_an_update_runs_a_reader_after_the_writer_of_its_table_every_time(pg):
    project = pg.project
    pg.sql("CREATE TABLE orders AS SELECT 1 AS n; CREATE TABLE tripled (n int)")
    add(project, "a", "CREATE TABLE result AS SELECT * FROM public.tripled", "pg", outputs=KEPT)
    script = "DELETE FROM public.tripled; INSERT INTO public.tripled SELECT n * 3 FROM d"
    add(project, "b", script, "pg", server_inputs=(ServerInput("doubled", "d"),))
    script = "CREATE TABLE d AS SELECT 2 / n AS n FROM orders"
    add(project, "c", script, "pg", server_outputs=(ServerOutput("d", "doubled"),))
    assert [item.id for item in project.apply(Update()).result.done] == ["c", "b", "a"] and rows(project) == [("6",)]
    pg.sql("UPDATE orders SET n = 2")
    project.apply(Update(RESULT))
    assert rows(project) == [("3",)]
    pg.sql("UPDATE orders SET n = 0")
    outcomes = [item.outcome for item in project.apply(Update()).result.done]
    assert outcomes == [UpdateOutcome.FAILED, UpdateOutcome.SKIPPED, UpdateOutcome.SKIPPED]
    lineage = Lineage(project)
    assert Item(TRANSFORMATION, "c") in lineage.related(Item(TRANSFORMATION, "a"))
    assert lineage.column(RESULT, "n").sources[0].is_unknown


def test_one_update_brings_an_output_on_the_server_through_its_linked_table_to_its_readers(pg):
    project = pg.project
    pg.sql("CREATE TABLE orders AS SELECT 1 AS n")
    add(
        project,
        "z",
        "CREATE TABLE d AS SELECT 2 * n AS n FROM orders",
        "pg",
        server_outputs=(ServerOutput("d", "twice"),),
    )
    project.run("z")
    project.apply(LoadTable("in.c-shop.twice", "pg", Source("twice"), linked=True))
    create(project, "CREATE TABLE result AS SELECT n + 1 FROM twice", {"twice": "in.c-shop.twice"})
    for n, target in enumerate([None, RESULT], 2):
        pg.sql(f"UPDATE orders SET n = {n}; DROP TABLE twice")
        assert all(item.went_well for item in project.apply(Update(target)).result.done)
        assert rows(project) == [(str(2 * n + 1),)]


def test_a_flow_runs_it_and_then_loads_what_it_left_there(pg):
    project = pg.project
    pg.sql("CREATE TABLE orders AS SELECT 1 AS n")
    script = "CREATE TABLE d AS SELECT 2 / n AS n FROM orders"
    add(project, "a", script, "pg", server_outputs=(ServerOutput("d", "shares"),))
    project.run("a")
    project.apply(LoadTable(RESULT, "pg", Source("shares")))
    project.apply(flows.CreateFlow("Night"))
    for task in (RunTask(id="", transformation="a"), ReloadTask(id="", table=RESULT)):
        project.apply(flows.AddFlowTask("night", task))
    for n, status in [(2, FlowStatus.SUCCESS), (0, FlowStatus.ERROR)]:
        pg.sql(f"UPDATE orders SET n = {n}")
        assert project.apply(flows.RunFlow("night")).result.status is status
        assert rows(project) == [("1",)] and pg.tables() == ["orders", "shares"]


def test_sql_from_elsewhere_is_asked_about_and_the_users_own_is_not(pg):
    project, asked = pg.project, []
    project.scripts.ask_with(lambda question, _: asked.append(question))
    project.apply(CreateSharedCode("Make", "CREATE TABLE result AS SELECT 1"))
    add(project, "a", "SELECT 1", "pg", server_outputs=(ServerOutput("result", "halves"),))
    project.apply(InsertSharedCode("a", "make"))
    project.apply(EditSharedCode("make", "CREATE TABLE result AS SELECT 7 / 2 AS half"))
    project.apply(EditTransformation("a", outputs=KEPT, server_outputs=(ServerOutput("result", "other"),)))
    assert project.apply(RunTransformation("a")).result.problem is None and not asked and rows(project) == [("3",)]
    pg.sql("CREATE TABLE orders AS SELECT 1 AS half")
    settings = project.path / "transformations/a/transformation.toml"
    settings.write_text(settings.read_text().replace('destination = "other"', 'destination = "orders"\nreplace = true'))
    assert "not trusted" in project.apply(RunTransformation("a")).result.problem.message
    assert '"destination":"orders"' in asked[0].script and pg.rows("orders") == [(1,)]
    assert "orders" in project.apply(TrustScript("a")).result and project.run("a") and pg.rows("orders") == [(3,)]
