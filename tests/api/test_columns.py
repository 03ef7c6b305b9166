"""Renaming and retyping a stored column, which holds for the table's files from then on."""

import pytest

from tablemill.api.operations import reports, storage
from tablemill.api.operations.columns import RenameColumn, RetypeColumn
from tablemill.api.operations.files import ReloadTable, UploadFiles
from tablemill.api.operations.typed_tables import CreateTypedTable
from tablemill.api.operations.updates import Update
from tablemill.model.errors import InvalidInput
from tablemill.model.imports import ImportOptions, ReadAs, Upload
from tablemill.model.names import TableId
from tablemill.model.reports import TablePart
from tablemill.model.tables import RowFilter
from tablemill.model.typed_tables import TypedColumn
from tablemill.model.updates import Choice
from tests.support import RESULT, create, rows

SALES = "in.c-shop.sales"


def stored(project, table_id=SALES):
    return project.storage.table(TableId.parse(table_id))


def shape(project):
    return {column.name: column.type_label for column in stored(project).columns}


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "months").mkdir()
    (folder / "1.csv").write_text("Code;Amt;Day\n7;$1.50;01/02/2025\n8;$2.00;03/04/2025\n")
    return folder


def load(project, path, **options):
    project.apply(UploadFiles((Upload(SALES, path, ImportOptions(**options)),)))


def test_a_rename_writes_no_rows_and_takes_along_all_that_names_the_column(project, folder):
    load(project, folder / "1.csv", primary_key=("Code",))
    project.apply(storage.CreateAlias("in.c-shop.seven", SALES, RowFilter("code", ("7",))))
    create(project, "CREATE TABLE result AS SELECT code FROM s", {"s": "in.c-shop.seven"}, name="Uses")
    create(project, "CREATE TABLE r AS SELECT 'Code' AS k, Amt FROM s", {"s": SALES}, {"r": "out.c-x.r"}, name="No")
    project.apply(reports.CreateReport("Pack"))
    project.apply(reports.AddReportPart("pack", TablePart(table=SALES, columns=("Code",))))
    before = stored(project)
    assert project.apply(RenameColumn(SALES, "code", "Id")).result == (["Uses"], ["Pack"])
    project.apply(RenameColumn(SALES, "Amt", "Amount"))
    after = stored(project)
    assert [part.number for part in after.parts] == [part.number for part in before.parts]
    assert (after.primary_key, after.formats) == (("Id",), {"Amount": before.formats["Amt"]})
    assert after.version != before.version
    assert rows(project, "in.c-shop.seven") == [("7", "1.50", "01/02/2025")]
    project.apply(storage.Undo())
    project.apply(storage.Undo())
    assert stored(project) == before


@pytest.mark.parametrize("source", ["file", "added file", "folder"])
def test_names_and_types_hold_for_later_files(project, folder, source):
    load(project, folder if source == "folder" else folder / "1.csv", linked=True)
    for operation in (
        RenameColumn(SALES, "Amt", "Sum"),
        RenameColumn(SALES, "Sum", "Amount"),
        RenameColumn(SALES, "Code", "CODE"),
        RetypeColumn(SALES, "Day", ReadAs.DATE_DAY_FIRST),
        RetypeColumn(SALES, "CODE", ReadAs.TEXT),
        RenameColumn(SALES, "Day", "Sold"),
    ):
        project.apply(operation)
    wanted = {"CODE": "text", "Amount": "decimal", "Sold": "date"}
    first = [("7", "1.50", "2025-02-01"), ("8", "2.00", "2025-04-03")]
    assert (shape(project), rows(project, SALES)) == (wanted, first)
    later = folder / ("1.csv" if source == "file" else "2.csv")
    later.write_text((later.read_text() if source == "file" else "Code;Amt;Day\n") + "9;$3.25;05/06/2025\n")
    if source == "added file":
        load(project, later, incremental=True)
    assert all(item.went_well for item in project.apply(Update()).result.done)
    project.apply(ReloadTable(SALES))
    assert (shape(project), rows(project, SALES)) == (wanted, [*first, ("9", "3.25", "2025-06-05")])


@pytest.mark.parametrize("is_folder", [False, True])
def test_a_name_can_go_back_but_not_to_another_column(project, folder, is_folder):
    load(project, folder if is_folder else folder / "1.csv")
    project.apply(RenameColumn(SALES, "Amt", "Amount"))
    with pytest.raises(InvalidInput, match='the name "Amt" for the column "Amount"'):
        project.apply(RenameColumn(SALES, "Code", "Amt"))
    project.apply(RenameColumn(SALES, "Amount", "Amt"))
    project.apply(ReloadTable(SALES))
    assert list(shape(project)) == ["Code", "Amt", "Day"]


@pytest.mark.parametrize("is_folder", [False, True])
def test_text_is_as_the_files_have_it(project, folder, is_folder):
    load(project, folder if is_folder else folder / "1.csv")
    project.apply(RetypeColumn(SALES, "Amt", ReadAs.TEXT))
    assert ([row[1] for row in rows(project, SALES)], stored(project).formats) == (["$1.50", "$2.00"], {})
    project.apply(storage.Undo())
    assert shape(project)["Amt"] == "decimal"


def test_text_of_a_column_that_only_a_later_file_has(project, folder):
    load(project, folder / "1.csv")
    (second := folder / "2.csv").write_text("Code;Amt;Day;Tax\n9;$9.00;05/06/2025;20%\n")
    load(project, second, incremental=True)
    project.apply(RetypeColumn(SALES, "Tax", ReadAs.TEXT))
    assert [row[3] for row in rows(project, SALES)] == [None, None, "20%"]


def test_a_retype_needs_no_file_and_keeps_hidden_rows(project, folder):
    load(project, folder / "1.csv", primary_key=("Code",), incremental=True)
    (second := folder / "2.csv").write_text("Code;Amt;Day\n7;$9.00;05/06/2025\n")
    load(project, second, incremental=True)
    (folder / "1.csv").unlink()
    project.apply(RetypeColumn(SALES, "Day", ReadAs.DATE_MONTH_FIRST))
    assert rows(project, SALES) == [("8", "2.00", "2025-03-04"), ("7", "9.00", "2025-05-06")]
    second.write_text("Code;Amt;Day\n9;$9.00;05/06/2025\n")
    project.apply(ReloadTable(SALES, Choice.REBUILD))
    assert ("7", "1.50", "2025-01-02") in rows(project, SALES)


@pytest.mark.parametrize(
    ("cell", "said"), [("lots", '"lots"'), ("n/a", '"n/a" would become empty'), ("007", '"007"'), ("1.0", "same key")]
)
def test_a_retype_that_would_lose_a_value_is_refused_with_it(project, folder, cell, said):
    (folder / "1.csv").write_text(f"n,x\n1,a\n{cell},b\n")
    load(project, folder / "1.csv", as_text=True, primary_key=("n",))
    with pytest.raises(InvalidInput, match=said):
        project.apply(RetypeColumn(SALES, "n", ReadAs.NUMBER))
    assert rows(project, SALES) == [("1", "a"), (cell, "b")]


def test_the_sql_decides_for_a_table_that_it_writes(project):
    create(project, "CREATE TABLE result AS SELECT 1 AS n")
    project.apply(Update())
    for operation in (RenameColumn(RESULT, "n", "m"), RetypeColumn(RESULT, "n", ReadAs.TEXT)):
        with pytest.raises(InvalidInput, match="its SQL decides"):
            project.apply(operation)


def test_a_typed_tables_column_is_renamed_in_its_text_and_aliases_follow(project):
    project.apply(CreateTypedTable(SALES, (TypedColumn("a"), TypedColumn("b")), (("x", "1"), ("y", "2"))))
    project.apply(storage.CreateAlias("in.c-shop.x", SALES, RowFilter("a", ("x",))))
    project.apply(RenameColumn(SALES, "a", "c"))
    assert (project.typed_tables.named(SALES).names, list(shape(project))) == (["c", "b"], ["c", "b"])
    assert (stored(project, "in.c-shop.x").alias.filter.column, rows(project, "in.c-shop.x")) == ("c", [("x", "1")])
