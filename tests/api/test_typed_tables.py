"""Typed tables: the text decides, Storage keeps in step with it, and what was typed stays as it was."""

import shutil
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tablemill.api import Project
from tablemill.api.operations import storage
from tablemill.api.operations.documents import RestoreDocument, RollBackDocument
from tablemill.api.operations.jobs import RunTransformation
from tablemill.api.operations.typed_tables import AddTypedRows, CreateTypedTable, SetTypedCell
from tablemill.api.operations.updates import Update
from tablemill.engine.previews.previewer import Spot
from tablemill.model.browsing import View
from tablemill.model.errors import InvalidInput
from tablemill.model.names import TableId
from tablemill.model.spreadsheet import copied_text, defuse, pasted_cells
from tablemill.model.task import Task
from tablemill.model.typed_tables import CellType, TypedColumn, TypedTable, stored_columns
from tests.support import command, create, rows, run, table_ids, upload

MANAGERS = "in.c-finance.managers"
PEOPLE = [("North", "Ann"), ("South", "Bob")]
TEXT = """\
name = "in.c-finance.managers"
columns = [
  { name = "Region" },
  { name = "Manager" },
]
rows = [
  ["North", "Ann"],
  ["South", "Bob"],
]
"""


@pytest.fixture
def file(project):
    project.apply(CreateTypedTable(MANAGERS, (TypedColumn("Region"), TypedColumn("Manager")), tuple(PEOPLE)))
    assert rows(project, MANAGERS) == PEOPLE
    return project.path / "typed-tables" / "in-c-finance-managers.toml"


def stored(project, table_id=MANAGERS):
    return project.storage.table(TableId.parse(table_id))


def copy_it(project):
    return create(project, 'CREATE TABLE result AS FROM "in.c-finance".managers')


@pytest.mark.parametrize("first", [Update(), RunTransformation("t")], ids=["update", "run"])
def test_a_clone_without_storage_has_the_table_again(project, file, tmp_path, first):
    assert file.read_text() == TEXT
    copy_it(project)
    shutil.copytree(project.path, tmp_path / "clone", ignore=shutil.ignore_patterns("storage.duckdb*", ".tablemill"))
    with Project(tmp_path / "clone") as clone:
        clone.apply(first)
        assert rows(clone) == PEOPLE


def test_an_edit_of_the_text_arrives_as_a_correction_and_makes_readers_out_of_date(project, file):
    copy_it(project)
    project.apply(Update())
    assert project.apply(Update()).result.done == []
    file.write_text("# Ask Eve\n" + TEXT.replace("Bob", "Cy"))
    assert [item.outcome for item in project.apply(Update()).result.done] == ["ran"]
    assert rows(project) == [("North", "Ann"), ("South", "Cy")]
    assert (stored(project).corrected_in, stored(project).lost_in) == (stored(project).version, 0)
    project.apply(AddTypedRows(MANAGERS, (("", ""),)))
    assert project.preview(Update()).result.transformations == []
    assert file.read_text().startswith("# Ask Eve\nname")


def test_a_warm_preview_sees_an_edit(project, file):
    document = copy_it(project)
    with closing(project.previewer()) as previewer:
        for name in ("Al", "Bo"):
            project.apply(SetTypedCell(MANAGERS, 1, "Manager", name))
            sheet = previewer.preview(document, Spot(0), Task()).sheet
            assert sheet.rows(View(), range(1), Task()) == [("North", name)]


def test_cells_stay_as_they_were_typed(project):
    cells = ["007", "=1+1", "'quoted", 'a "b"\tc\nd\\', " x ", "'); DROP TABLE t; --", "ż😀\x7f\x00", "NULL"]
    project.apply(CreateTypedTable(MANAGERS, (TypedColumn('a "b"'),), tuple((cell,) for cell in cells)))
    assert rows(project, MANAGERS) == list(project.typed_tables.named(MANAGERS).rows) == [(cell,) for cell in cells]


@pytest.mark.parametrize(
    ("type", "cells", "duckdb_type", "values"),
    [
        ("automatic", ["1", "", "-20"], "BIGINT", ["1", None, "-20"]),
        ("automatic", ["1.5", "2.25"], "DECIMAL(18,2)", None),
        ("automatic", ["2025-01-31"], "DATE", None),
        ("automatic", ["1", "02"], "VARCHAR", None),
        ("automatic", ["2.1", "2.10"], "VARCHAR", None),
        ("automatic", ["1,250", "+1"], "VARCHAR", None),
        ("text", ["1"], "VARCHAR", None),
        ("decimal", ["€1,250.5", "12%", " .5 "], "DECIMAL(18,2)", ["1250.5", "0.12", "0.5"]),
        ("integer", ["41,200", "3.0"], "BIGINT", ["41200", "3"]),
        ("boolean", ["Yes", "FALSE"], "BOOLEAN", ["true", "false"]),
        ("timestamp", ["2025-01-31 14:30"], "TIMESTAMP", ["2025-01-31 14:30:00"]),
        *(("integer", [cell], "VARCHAR", None) for cell in ("1.5", "007", "9" * 19, "-")),
        *(("decimal", [cell], "VARCHAR", None) for cell in ("1,5", "0,250", "nan")),
        *(("date", [cell], "VARCHAR", None) for cell in ("2025-02-30", "1/2/2025", "2025-01-31 14:30")),
    ],
)
def test_the_type_and_values_of_a_column(type, cells, duckdb_type, values):
    table = TypedTable(name=MANAGERS, columns=(TypedColumn("c", CellType(type)),), rows=tuple(zip(cells)))
    [(column, found, misfits)] = stored_columns(table)
    assert (column.type, list(found)) == (duckdb_type, values or cells)
    assert bool(misfits) == (duckdb_type == "VARCHAR" and type not in ("automatic", "text"))


def test_a_cell_that_does_not_fit_is_named_and_kept(project):
    project.apply(CreateTypedTable(MANAGERS, (TypedColumn("Goal", CellType.DECIMAL),), (("1.5",), ("lots",))))
    assert rows(project, MANAGERS) == [("1.5",), ("lots",)]
    assert '"lots" in row 2 of "Goal" is not a number' in stored(project).notes[0].text
    project.apply(SetTypedCell(MANAGERS, 2, "goal", "2"))
    assert (rows(project, MANAGERS), stored(project).notes) == ([("1.5",), ("2.0",)], ())
    assert stored(project).columns[0].type == "DECIMAL(18,1)"


def test_a_repeated_key_loses_no_row_and_the_key_comes_back(project, file):
    project.apply(storage.SetPrimaryKey(MANAGERS, ("region",)))
    assert 'primary_key = ["Region"]' in file.read_text()
    project.apply(AddTypedRows(MANAGERS, (("North", "Ann"),)))
    assert (stored(project).row_count, stored(project).primary_key) == (3, ())
    assert "Region = North" in stored(project).notes[0].text
    project.apply(SetTypedCell(MANAGERS, 3, "Region", "West"))
    assert (stored(project).primary_key, stored(project).notes) == (("Region",), ())


def test_nothing_else_writes_it_but_its_copies_are_ordinary(project, file):
    refusal = f"{MANAGERS} is typed by hand"
    assert refusal in str(run(project, "CREATE TABLE m AS SELECT 1 AS n", outputs={"m": MANAGERS}).problem)
    with pytest.raises(InvalidInput, match=refusal):
        upload(project, MANAGERS, "n\n1\n")
    snapshot = project.apply(storage.CreateSnapshot(MANAGERS, "Then")).result
    with pytest.raises(InvalidInput, match=refusal):
        project.apply(storage.RestoreSnapshot(snapshot.id, MANAGERS, replace=True))
    project.apply(storage.RestoreSnapshot(snapshot.id, "in.c-finance.then"))
    project.apply(storage.CreateAlias("in.c-finance.alias", MANAGERS))
    project.apply(SetTypedCell(MANAGERS, 1, "Manager", "Al"))
    assert [table.id.name for table in project.storage.tables() if table.typed] == ["managers"]
    assert (rows(project, "in.c-finance.alias")[0], rows(project, "in.c-finance.then")) == (("North", "Al"), PEOPLE)


@pytest.mark.parametrize(
    ("operation", "names"),
    [
        (storage.RenameTable(MANAGERS, "in.c-hr.bosses"), ["in.c-hr.bosses"]),
        (storage.RenameBucket("in.c-finance", "in.c-hr"), ["in.c-hr.managers"]),
        (storage.DescribeTable(MANAGERS, "Who"), [MANAGERS]),
        (SetTypedCell(MANAGERS, 1, "Manager", "Al"), [MANAGERS]),
        (storage.DeleteTable(MANAGERS), []),
        (storage.DeleteBucket("in.c-finance", force=True), []),
    ],
    ids=lambda each: type(each).__name__,
)
def test_text_and_table_keep_in_step_through_undo_and_redo(project, file, operation, names):
    def state():
        assert table_ids(project) == [each.name for each in project.typed_tables.listing().documents] == names
        return file.exists() and file.read_text()

    project.apply(operation)
    assert (changed := state()) != TEXT
    project.apply(storage.Undo())
    assert (file.read_text(), rows(project, MANAGERS)) == (TEXT, PEOPLE)
    project.apply(storage.Redo())
    assert state() == changed


def test_the_table_follows_a_file_that_is_renamed_moved_or_removed(project, file):
    identity = stored(project).identity
    file.write_text(TEXT.replace("managers", "bosses"))
    assert table_ids(project) == ["in.c-finance.bosses"]
    moved = file.rename(file.with_name("bosses.toml"))
    assert stored(project, "in.c-finance.bosses").identity == identity
    moved.unlink()
    assert table_ids(project) == []
    project.apply(storage.Undo())
    assert (moved.exists(), rows(project, "in.c-finance.bosses")) == (True, PEOPLE)


def test_old_versions_and_the_trash(project, file):
    project.apply(SetTypedCell(MANAGERS, 1, "Manager", "Al"))
    project.apply(storage.RenameTable(MANAGERS, "in.c-finance.bosses"))
    project.apply(RollBackDocument("typed table", file.stem, 1))
    project.apply(storage.DeleteTable("in.c-finance.bosses"))
    project.apply(RestoreDocument("typed table", file.stem))
    assert rows(project, "in.c-finance.bosses") == PEOPLE


def test_a_damaged_file_empties_nothing_and_stops_its_readers(project, file):
    copy_it(project)
    project.apply(Update())
    file.write_text(f"<<<<<<< HEAD\n{TEXT}")
    assert [(item.outcome, file.name in item.text) for item in project.apply(Update()).result.done] == [
        ("failed", True)
    ]
    assert file.name in str(project.apply(RunTransformation("t")).result.problem)
    assert rows(project, MANAGERS) == PEOPLE
    assert run(project, "CREATE TABLE result AS SELECT 1", outputs={"result": "out.c-x.y"}, name="u").problem is None


def test_text_that_arrives_never_replaces_another_table(project):
    upload(project, MANAGERS, "n\n1\n")
    (project.path / "typed-tables").mkdir()
    (project.path / "typed-tables" / "m.toml").write_text(TEXT)
    assert rows(project, MANAGERS) == [("1",)]
    assert "Another table has that name" in project.typed_tables.problems["m"]
    project.apply(storage.RenameTable(MANAGERS, "in.c-finance.old"))
    assert (rows(project, MANAGERS), project.typed_tables.problems) == (PEOPLE, {})


@given(st.lists(st.lists(st.text('a"\t\n= ', max_size=4), min_size=2, max_size=2), min_size=1, max_size=3))
def test_copied_cells_paste_as_they_were(cells):
    assert pasted_cells(copied_text(cells)) == [list(map(defuse, row)) for row in cells]


def test_quotes_that_a_spreadsheet_did_not_add_stay():
    assert pasted_cells('"Big" Al\t5" pipe\t"x"\r\n"open\r\n') == [['"Big" Al', '5" pipe', '"x"'], ['"open', "", ""]]


def test_the_command_line(project, tmp_path):
    (pasted := tmp_path / "cells.txt").write_text("Region\tGoal\nNorth\t007\n")
    for arguments in (["create", "--paste", pasted], ["add-rows", "--value", "South", "--value", "=1+1"]):
        assert command(project, "typed", *arguments, "--table-id", MANAGERS).returncode == 0
    with Project(project.path) as again:
        assert rows(again, MANAGERS) == [("North", "007"), ("South", "=1+1")]
