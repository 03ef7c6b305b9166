"""What holds of every operation: it is a request in JSON, and its preview changes nothing and foretells its change."""

import importlib
import pkgutil
import shutil
import sqlite3
import typing
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import pytest

from tablemill.api import Project, operations
from tablemill.api.operation import Operation
from tablemill.api.operations import (
    columns,
    connections,
    documents,
    files,
    flows,
    formats,
    jobs,
    migration,
    recipes,
    reports,
    spark,
    steps,
    storage,
    transfers,
    typed_tables,
    updates,
    workspaces,
)
from tablemill.api.operations import transformations as scripts
from tablemill.model.checks import Check
from tablemill.model.errors import TablemillError
from tablemill.model.flows import ExportTask, Flow, Phase, ReloadTask, RunTask, Schedule
from tablemill.model.formats import DisplayFormat
from tablemill.model.imports import ImportOptions, ReadAs, Upload
from tablemill.model.jobs import Status
from tablemill.model.kbagent import KbagentEdit
from tablemill.model.languages import Language
from tablemill.model.mappings import InputMapping, OutputMapping
from tablemill.model.reports import ReportFilter, TablePart, TextPart
from tablemill.model.tables import Column, RowFilter
from tablemill.model.task import Task
from tablemill.model.transfers import Destination, Source
from tablemill.model.transformation import Transformation
from tablemill.model.typed_tables import CellType, TypedColumn
from tests.interop.manifests import model, seed, write_dbt_project
from tests.notebooks.support import save_cells, write_csv
from tests.support import RESULT, create, draft, rows, upload

EGGS, SPARE, DAILY = "in.c-farm.eggs", "in.c-spare.t", Schedule("0 6 * * *", "UTC")
TYPED = "in.c-spare.typed"
SNAPSHOT = FILE = 0  # in place of the numbers that Storage gives them in the sample
NIGHT = Flow(id="night", name="Night")

# Paths count from the folder that holds the project.
ACCEPTED = [
    documents.AddDocument[Transformation]("transformation", Transformation("../x", "t")),
    documents.SaveDocument[Flow]("flow", NIGHT, msgspec.structs.replace(NIGHT, description="Late"), "Describe"),
    documents.RenameDocument("shared code", "one", "Two"),
    documents.CopyDocument("flow", "night", "Day", 1),
    documents.RollBackDocument("flow", "night", 1),
    documents.DeleteDocument("workspace", "w"),
    documents.DeleteDocument("flow", "night"),
    documents.RestoreDocument("transformation", "gone"),
    connections.AddConnection("Warehouse", "postgresql://ann@db/shop"),
    connections.EditConnection("shop", "sqlite:///project/other.db"),
    connections.ConnectToFile(Path("project/.tablemill/history.sqlite")),
    connections.TrustConnection("theirs"),
    scripts.CreateTransformation("New", ("a",), script="CREATE TABLE a (n INT)"),
    scripts.EditTransformation("t", "u", (KbagentEdit("rename_block", "b0", block_name="B"),), inputs=()),
    recipes.KeepRefineSteps(({"op": "core/column-removal", "columnName": "n"},), InputMapping(EGGS, "eggs")),
    scripts.SetVariables("t", {"k": "2"}),
    scripts.SetChecks("t", RESULT, (Check("unique", ("hen",)),)),
    scripts.CreateSharedCode("Three", "SELECT 3"),
    scripts.EditSharedCode("one", "SELECT 2"),
    scripts.InsertSharedCode("t", "one"),
    steps.AddStep("t", "remove_duplicates", "again", ("eggs",)),
    steps.TurnStepIntoSql("t", "distinct_eggs"),
    steps.ReviewSpellings("t", "grouped", accept_new=True),
    steps.GenerateScd("t", EGGS, {"primary_key": "hen", "monitored_parameters": "n"}),
    jobs.RunTransformation("t", {"k": "3"}),
    jobs.ResetBookmarks("t"),
    jobs.TrustScript("other"),
    jobs.InstallPackages("t"),
    updates.Update(),
    workspaces.LoadWorkspace("w"),
    workspaces.UnloadWorkspace("w"),
    workspaces.DropWorkspaceTable("w", "eggs"),
    workspaces.CollectFromNotebook("w"),
    workspaces.ConvertNotebook("w", "From cells"),
    storage.CreateBucket("out.c-new"),
    storage.DescribeBucket("in.c-farm", "Hens"),
    storage.RenameBucket("in.c-farm", "in.c-coop"),
    storage.DeleteBucket("in.c-farm", force=True),
    storage.CreateTable("in.c-farm.hens", (Column("id", "INTEGER"),), ("id",)),
    storage.DescribeTable(EGGS, "Laid"),
    storage.SetPrimaryKey(EGGS, ("hen", "n")),
    formats.FormatColumn(EGGS, "n", DisplayFormat(decimals=1)),
    storage.RenameTable(EGGS, "in.c-farm.laid"),
    storage.TruncateTable(EGGS),
    storage.DeleteTable(EGGS, force=True),
    storage.CreateAlias("in.c-farm.b", EGGS, RowFilter("hen", ("b",))),
    storage.CreateSnapshot(EGGS, "Summer"),
    storage.RestoreSnapshot(SNAPSHOT, "in.c-farm.spring"),
    storage.DeleteSnapshot(SNAPSHOT),
    storage.Undo(),
    storage.Redo(),
    storage.ReverseChanges(()),
    storage.ReclaimSpace(forget_history=True),
    typed_tables.CreateTypedTable("in.c-farm.coops", (TypedColumn("coop"),), (("north",),)),
    typed_tables.SetTypedCell(TYPED, 1, "hen", "b"),
    typed_tables.AddTypedRows(TYPED, (("b", "2"),)),
    typed_tables.DeleteTypedRows(TYPED, (1,)),
    typed_tables.AddTypedColumn(TYPED, TypedColumn("coop")),
    typed_tables.SetTypedColumnType(TYPED, "age", CellType.TEXT),
    columns.RenameColumn(EGGS, "hen", "bird"),
    columns.RetypeColumn(EGGS, "n", ReadAs.TEXT),
    typed_tables.DeleteTypedColumn(TYPED, "age"),
    storage.RenameTable(TYPED, "in.c-spare.ages"),
    storage.DeleteTable(TYPED),
    files.UploadFiles((Upload(EGGS, Path("upload.csv"), ImportOptions(incremental=True)),)),
    files.ReloadTable(EGGS),
    files.LinkFile(EGGS),
    files.ExportTable(EGGS, Path("eggs.csv"), where_column="hen", where_values=("a",)),
    files.ExportWorkbook((EGGS,), Path("eggs.xlsx")),
    files.StoreFiles((Path("upload.csv"),), ("raw",)),
    files.ExportStoredFile(FILE, Path("back.csv")),
    files.DeleteStoredFile(FILE),
    transfers.LoadTable(SPARE, "Shop", Source("items"), linked=True, watermark="id"),
    transfers.WriteTable(EGGS, "Shop", Destination("eggs")),
    flows.CreateFlow("Day"),
    flows.AddFlowTask("night", ExportTask(id="", table=EGGS, file="../eggs.xlsx"), "Last"),
    flows.MoveFlowTask("night", "t", "Later"),
    flows.RemoveFlowTask("night", "t"),
    flows.ScheduleFlow("night", is_on=False),
    flows.AllowOverwriting((Path("../upload.csv"),)),
    flows.RunFlow("night"),
    flows.RunDueFlows(datetime(2999, 1, 1, tzinfo=UTC)),
    reports.CreateReport("Week"),
    reports.EditReport("pack", (TablePart(id="table", table=EGGS, limit=2),), remove_parts=("text",)),
    reports.AddReportPart("pack", TablePart(table=EGGS, totals=("n",)), "table"),
    reports.MoveReportPart("pack", "table"),
    reports.RemoveReportPart("pack", "text"),
    reports.SetReportFilter("pack", ReportFilter("hen", ("b",))),
    reports.RemoveReportFilter("pack", "hen"),
    reports.ExportReport("pack", (Path("pack.xlsx"),), "hen", link=True),
    reports.DeliverReport("pack"),
    reports.UnlinkReport("pack", Path("project/pack.html")),
    migration.ImportProject("keboola", Path("kbc")),
    migration.ExportToKeboola(Path("to-keboola")),
    migration.ImportDbt(Path("dbt")),
    migration.ExportToDbt(Path("to-dbt")),
]
NEED_A_CLUSTER = [spark.MoveToSpark("t", "cluster")]  # tests/spark carries these out
RUNS = (jobs.RunTransformation, updates.Update, flows.RunFlow, flows.RunDueFlows)
REFUSED = [
    (spark.MoveToSpark("t", "shop"), "leads to SQLite, not to Spark"),
    (scripts.CreateTransformation("T"), 'named "T" exists already'),
    (scripts.CreateTransformation("New", script="x" * 20_000_001), "limit of 20 MB"),
    (scripts.CreateTransformation("New", ("a", "A")), "Two outputs"),
    (scripts.EditTransformation("t", "OTHER"), 'named "OTHER" exists already'),
    (scripts.EditTransformation("t", query_timeout=0), "timeout must be between"),
    (scripts.EditTransformation("t", inputs=(InputMapping(EGGS, "e", limit=-1),)), "cannot be saved"),
    (scripts.SetVariables("t", {"no name": ""}), "cannot name a variable"),
    (scripts.SetChecks("t", EGGS, ()), "no output"),
    (scripts.InsertSharedCode("other", "one"), "is for DuckDB, but other is for Python"),
    (documents.AddDocument("workspace", NIGHT), "is not a workspace"),
    (documents.RenameDocument("flow", "night", " "), "needs a name"),
    (documents.CopyDocument("flow", "night", "NIGHT"), "exists already"),
    (documents.RollBackDocument("flow", "night", 99), "no version 99"),
    (documents.DeleteDocument("shared code", "one"), "used by w"),
    (documents.DeleteDocument("workspace", "../transformations/t"), "no workspace"),
    (steps.AddStep("t", "remove_duplicates", "again", ("nothing",)), "no input or earlier result"),
    (jobs.RunTransformation("t", {"kk": "1"}), "Did you mean k"),
    (workspaces.DropWorkspaceTable("w", "egg"), "Did you mean eggs"),
    (storage.TruncateTable("in.c-farm.a"), "is an alias"),
    (storage.TruncateTable(TYPED), "is typed by hand"),
    (columns.RenameColumn(EGGS, "hen", "N"), 'column "N" already'),
    (columns.RenameColumn("in.c-farm.a", "hen", "bird"), "is an alias"),
    (columns.RetypeColumn(EGGS, "hen", ReadAs.NUMBER), 'has "a" in the column "hen"'),
    (typed_tables.CreateTypedTable(EGGS), "exists already"),
    (typed_tables.SetTypedCell(EGGS, 1, "hen", "b"), "not a typed table"),
    (typed_tables.SetTypedCell(TYPED, 2, "hen", "b"), "has no row 2"),
    (typed_tables.AddTypedRows(TYPED, (("b",),)), "one cell for each column"),
    (typed_tables.AddTypedRows(TYPED, (("b", "2"),) * 25_000), "at most 50,000 cells"),
    (typed_tables.AddTypedColumn(TYPED, TypedColumn("HEN")), 'column "HEN" already'),
    (storage.DeleteTable(EGGS), "has aliases"),
    (storage.DeleteBucket("in.c-farm"), "holds a, eggs"),
    (storage.SetPrimaryKey(EGGS, ("hen",)), "hen = a"),
    (files.ExportTable(EGGS, Path("absent/eggs.csv")), "no folder"),
    (files.ExportTable(EGGS, Path("eggs.doc")), "does not name a format"),
    (flows.AddFlowTask("night", RunTask(id="t", transformation="t")), 'has a task "t" already'),
    (flows.AddFlowTask("night", ReloadTask(id="", table=EGGS, retries=99)), "cannot be saved"),
    (flows.AddFlowTask("night", ExportTask(id="", table=EGGS, file="../upload.csv", after=("x",))), "no task"),
    (flows.ScheduleFlow("night", (), is_on=True), "no schedule to switch on"),
    (flows.RunFlow("night", from_failure=True), "did not fail"),
    (reports.AddReportPart("pack", TablePart(table=EGGS, columns=("hens",))), "Did you mean hen"),
    (reports.SetReportFilter("pack", ReportFilter("hen", last=6)), "does not hold dates"),
    (reports.ExportReport("pack", (Path("pack.doc"),)), "no file for a report"),
    (reports.ExportReport("pack", (Path("pack.pdf"),), "farm"), 'table "eggs" cannot be split'),
    (migration.ExportToDbt(Path("kbc")), "exists already"),
]


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    """A folder with a project that has some of everything. It is made once, and copied for each test."""
    folder = tmp_path_factory.mktemp("template")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("platformdirs.user_config_path", lambda *_, **__: tmp_path_factory.getbasetemp() / "user")
        with Project.create(folder / "project") as project:
            upload(project, EGGS, "hen,n\na,3\nb,5\na,4\n")
            with closing(sqlite3.connect(project.path / "shop.db")) as shop:
                shop.execute("CREATE TABLE items AS SELECT 1 AS id")
            project.apply(storage.CreateAlias("in.c-farm.a", EGGS, RowFilter("hen", ("a",))))
            create(project, "CREATE TABLE result AS SELECT {{ k }} AS hen", {"eggs": EGGS}, variables={"k": "1"})
            create(project, "", outputs={}, name="other", language=Language.PYTHON)
            create(project, "", name="gone")
            write_dbt_project(folder / "dbt", seed("hens", "hen\na\n"), model("flock", "select * from $hens"))
            project.workspaces.create(draft(project, "", {"eggs": EGGS}, {"eggs": "out.c-w.eggs"}, name="w"))
            for operation in (
                migration.ExportToKeboola(folder / "kbc"),
                documents.DeleteDocument("transformation", "gone"),
                steps.AddStep("t", "remove_duplicates", "distinct_eggs", ("eggs",)),
                steps.AddStep("t", "formula", "named", ("eggs",), {"formula": "'hen ' || hen", "result_name": "name"}),
                steps.AddStep("t", "group_spellings", "grouped", ("named",), {"column": "name"}),
                connections.AddConnection("Shop", f"sqlite:///{project.path}/shop.db"),
                connections.AddConnection("Theirs", "mysql://bo@db/books"),
                scripts.CreateSharedCode("One", "SELECT 1"),
                workspaces.LoadWorkspace("w"),
                flows.CreateFlow("Night"),
                flows.AddFlowTask("night", RunTask(id="", transformation="t")),
                flows.ScheduleFlow("night", (DAILY,)),
                reports.CreateReport("Pack"),
                reports.AddReportPart("pack", TablePart(table=EGGS)),
                reports.ExportReport("pack", (project.path / "pack.html",), link=True),
                reports.AddReportPart("pack", TextPart(text="Laid this week")),
                reports.SetReportFilter("pack", ReportFilter("hen", ("a",))),
                storage.CreateSnapshot(EGGS, "Spring"),
                storage.CreateTable(SPARE, (Column("n", "INTEGER"),)),
                typed_tables.CreateTypedTable(TYPED, (TypedColumn("hen"), TypedColumn("age")), (("a", "1"),)),
                files.StoreFiles((folder / "upload.csv",)),
                storage.CreateBucket("in.c-undone"),
                storage.Undo(),
            ):
                project.apply(operation)
            save_cells(project, "outputs['all'] = inputs['eggs']")
            write_csv(project, "laid.csv", "n\n1\n")
            linking = project.preview(scripts.InsertSharedCode("t", "one")).result.document
            project.workspaces.edit("w", lambda stored: replace(stored, blocks=linking.blocks), "Link", Task())
    return folder


@pytest.fixture
def sample(template, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(template, tmp_path / "copy"))
    with Project("project") as project:
        project.apply(flows.ScheduleFlow("night", is_on=True))
        project.apply(connections.TrustConnection("shop"))
        yield project


def state_of(project):
    """All that an operation could change, inside the project and outside it."""
    outside = [*project.path.parent.rglob("*"), *project.flows.settings._path.parents[1].rglob("*")]
    transient = ("*.lock", "storage.duckdb*", "history.sqlite")
    kept = [path for path in outside if "scratch" not in path.parts and not any(map(path.match, transient))]
    with closing(sqlite3.connect(project.private_folder / "history.sqlite")) as history:
        state = {"history": list(history.iterdump()), **{path: path.is_file() and path.read_bytes() for path in kept}}
    with project.database.reading(Task()) as cursor:
        tables = cursor.execute("SELECT schema_name, table_name FROM duckdb_tables() WHERE database_name = 'storage'")
        for schema, table in tables.fetchall():
            state[schema, table] = cursor.execute(f"FROM storage.{schema}.{table} ORDER BY ALL").fetchall()
    return state


def comparable(outcome):
    """Without the times and the numbers that Storage hands out, which differ between any two changes."""
    varying = {"made_at", "updated_at", "created", "version", "source_version", "identity"}
    varying |= {"number", "load", "first_load", "last_load", "changed_at", "cleared_in", "lost_in", "corrected_in"}
    numbers = {("id", int), ("key", int)}

    def plain(value):
        if isinstance(value, dict):
            return {k: plain(v) for k, v in value.items() if k not in varying and (k, type(v)) not in numbers}
        return list(map(plain, value)) if isinstance(value, list | tuple) else value

    return plain(msgspec.to_builtins(outcome, enc_hook=str))


def name_of(operation):
    return type(operation).__name__


def test_every_operation_has_a_sample_here():
    modules = (
        importlib.import_module(f"{operations.__name__}.{m.name}") for m in pkgutil.iter_modules(operations.__path__)
    )
    classes = [(name, each) for module in modules for name, each in vars(module).items() if isinstance(each, type)]
    defined = {name for name, each in classes if issubclass(each, Operation) and not name.startswith("_")}
    assert defined - {"Operation"} == set(map(name_of, [*ACCEPTED, *NEED_A_CLUSTER]))


@pytest.mark.parametrize("operation", [*ACCEPTED, *NEED_A_CLUSTER], ids=name_of)
def test_a_request_is_json_with_a_schema(operation):
    shape = type(operation)
    if typing.Generic in shape.__bases__:
        shape = shape[Flow if operation.kind == "flow" else Transformation]
    schema = msgspec.json.schema(shape, schema_hook=lambda _: {"type": "string"})  # for paths
    own = schema["$defs"][schema["$ref"].rpartition("/")[2]]
    assert own["description"].split() == operation.__doc__.split()
    assert list(own["properties"]) == list(operation.__struct_fields__)
    text = msgspec.json.encode(operation, enc_hook=str)
    assert msgspec.json.decode(text, type=shape, dec_hook=lambda kind, value: kind(value)) == operation
    with pytest.raises(msgspec.ValidationError, match="unknown field `forse`"):
        msgspec.convert({"forse": True}, shape)


@pytest.mark.parametrize("operation", ACCEPTED, ids=name_of)
def test_a_preview_changes_nothing_and_foretells_the_change(sample, operation):
    numbers = {"snapshot_id": sample.storage.snapshots()[0].id, "file_id": sample.scripts.files(Task())[0].id}
    numbers["change_ids"] = tuple(change.id for change in sample.storage.history.changes()[1:3])
    operation = msgspec.structs.replace(operation, **{k: v for k, v in numbers.items() if hasattr(operation, k)})
    before = state_of(sample)
    preview = sample.preview(operation)
    assert state_of(sample) == before
    applied = sample.apply(operation)
    if not isinstance(operation, jobs.InstallPackages | jobs.ResetBookmarks):  # the sample gives these nothing to do
        assert state_of(sample) != before
    if isinstance(operation, RUNS):
        assert [change.after.row_count for change in applied.changes.tables] == [1]
    elif isinstance(operation, storage.ReclaimSpace):
        assert preview.changes == applied.changes
    else:
        assert comparable(preview) == comparable(applied)


@pytest.mark.parametrize(("operation", "said"), REFUSED, ids=[name_of(each) for each, _ in REFUSED])
def test_a_preview_refuses_what_applying_would(sample, operation, said):
    before = state_of(sample)
    for carry_out in (sample.preview, sample.apply):
        with pytest.raises(TablemillError, match=said):
            carry_out(operation)
    assert state_of(sample) == before


def test_a_rename_answers_with_all_that_it_changed(sample):
    _, changes = sample.preview(storage.RenameTable(EGGS, "in.c-farm.laid"))
    [entry], [edit, workspace, report] = changes.storage, changes.documents
    assert (report.kind, report.after.parts[0].table) == ("report", "in.c-farm.laid")
    assert (workspace.kind, workspace.after.inputs[0].source) == ("workspace", "in.c-farm.laid")
    assert entry.renamed == {EGGS: "in.c-farm.laid"}
    assert (edit.id, edit.before.inputs[0].source, edit.after.inputs[0].source) == ("t", EGGS, "in.c-farm.laid")
    sides = {tuple(table and table.id.name for table in change) for change in changes.tables}
    assert sides == {("eggs", None), (None, "laid"), ("a", "a")}


def test_the_preview_of_a_run_says_what_it_would_do_and_what_would_stop_it(sample):
    job = sample.preview(jobs.RunTransformation("t", {"k": "5"})).result
    assert (job.status, job.variables, [(t.table_id, t.rows) for t in job.read]) == ("waiting", {"k": "5"}, [(EGGS, 3)])
    assert [line.text for line in job.log] == [f"Would write {RESULT}"]
    assert [state.id for state in sample.preview(updates.Update(RESULT)).result.transformations] == ["t"]
    create(sample, "", {"late": "in.c-farm.late"}, name="needy")
    foreseen, ran = (carry_out(jobs.RunTransformation("needy")).result for carry_out in (sample.preview, sample.apply))
    assert (foreseen.status, foreseen.problem) == (Status.ERROR, ran.problem)


def test_the_version_that_was_previewed_can_be_the_one_that_runs(sample):
    version = sample.preview(jobs.RunTransformation("t")).result.version
    sample.apply(scripts.EditTransformation("t", outputs=(OutputMapping("eggs", RESULT),)))
    assert sample.apply(jobs.RunTransformation("t", version=version)).result.version == version
    assert rows(sample) == [("1",)]


def test_the_preview_of_a_flow_marks_the_export_that_would_be_refused(sample):
    export = ExportTask(id="out", table=EGGS, file="../upload.csv")
    phases = (*sample.flows.get("night").phases, Phase("Out", (export,)))
    sample.flows.edit("night", lambda flow: msgspec.structs.replace(flow, phases=phases), "Export", Task())
    assert [task.status for task in sample.preview(flows.RunFlow("night")).result.tasks] == ["waiting", "error"]
    run, changes = sample.preview(flows.RunFlow("night", allow_overwrite=True))
    assert ([task.status for task in run.tasks], changes.files) == (["waiting"] * 2, [Path("upload.csv").resolve()])
    assert (len(changes.permissions), sample.flows.files_at_risk(sample.flows.get("night"))) == (1, changes.files)
