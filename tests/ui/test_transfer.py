"""Importing and exporting, through the widgets."""

import pytest
import xlsxwriter
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLineEdit

from tablemill.model.names import TableId
from tablemill.model.task import Task
from tablemill.project.folder import ProjectFolder
from tests.support import rows, table_ids
from tests.ui.analyst import LEFT, NO_KEYS


@pytest.fixture
def drop(analyst, tmp_path):
    def drop(**texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.csv").write_text(text)
        analyst.drop(analyst.bench.navigator, [tmp_path / f"{name}.csv" for name in texts])

    return drop


def first_row(analyst):
    preview = analyst.find("Preview")
    return [preview.item(1, at).text() for at in range(preview.columnCount())]


def test_a_doubtful_column_is_chosen_and_a_reload_remembers_it(analyst, farm, drop, tmp_path):
    drop(bills="Bills\n\nid;due\n1;03/04/2025\n")
    assert (analyst.sees("day or the month"), first_row(analyst)) == (True, ["1", "03/04/2025"])
    assert analyst.find("Separator").currentText() == "Semicolon (found)"
    analyst.fill("Type of due", "Date, day first")
    analyst.fill("Primary key", "id")
    analyst.settle()
    assert first_row(analyst) == ["1", "2025-04-03"]
    analyst.click("Import")
    assert (analyst.sees("key: id"), analyst.sees("starts in row 3")) == (True, True)

    (tmp_path / "bills.csv").write_text("id;due\n2;05/06/2025\n")
    analyst.click("Reload from file")
    assert rows(farm, "in.c-main.bills") == [("2", "2025-06-05")]
    drop(bills="id;due\n3;01/02/2025\n")
    assert (analyst.sees("This replaces in.c-main.bills"), first_row(analyst)) == (True, ["3", "2025-02-01"])


def test_a_refused_file_is_mended_in_the_dialog(analyst, farm, drop):
    drop(short="a,b\n1,2\n3\n")
    analyst.click("Import")
    assert (analyst.sees("line 3"), table_ids(farm)) == (True, ["in.c-farm.eggs"])
    analyst.click("Fill short rows")
    analyst.click("Import")
    assert rows(farm, "in.c-main.short") == [("1", "2"), ("3", None)]


def test_a_sheet_is_picked(analyst, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        for name in ("North", "South"):
            book.add_worksheet(name).write_column(0, 0, ["shop", name])
    analyst.drop(analyst.bench.navigator, [tmp_path / "book.xlsx"])
    analyst.fill("Sheet", "South")
    analyst.wait(lambda: first_row(analyst) == ["South"])


def test_files_with_one_table_name_are_stacked_and_undone_together(analyst, farm, drop):
    drop(jan="n\n1\n", feb="n\n2\n", other="x\ny\n")
    analyst.fill("Table", "feb")
    assert analyst.sees("2 files are stacked in feb")
    analyst.click("Import")
    assert (rows(farm, "in.c-main.feb"), len(table_ids(farm))) == ([("1",), ("2",)], 3)
    analyst.click("Undo")
    assert table_ids(farm) == ["in.c-farm.eggs"]


def test_cancel_stops_an_import_and_keeps_the_dialog(analyst, farm, drop):
    drop(late="n\n1\n")
    with farm.database.holding(Task()):  # another program is at work on Storage
        analyst.click("Import", settle=False)
        analyst.wait(lambda: analyst.sees("Waiting for another program"))
        analyst.click("Cancel", settle=False)
        analyst.wait(lambda: analyst.sees("Nothing was changed"))
    assert table_ids(farm) == ["in.c-farm.eggs"]


def test_a_table_is_exported(analyst, farm, drop, tmp_path):
    drop(notes="note\n=1+1\n")
    analyst.click("Import")
    for is_exact, verb, cell in [(False, "Export", "'=1+1"), (True, "Replace", "=1+1")]:
        analyst.click("Export…")
        analyst.fill("File", str(tmp_path / "out.csv"))
        if is_exact:
            analyst.click("Write values exactly as stored")
        analyst.click(verb)
        assert (tmp_path / "out.csv").read_text(encoding="utf-8-sig").split() == ["note", cell]


def test_next_weeks_file_goes_into_last_weeks_table_with_its_settings(analyst, farm, drop, tmp_path):
    drop(week1="id;due\n1;03/04/2025\n")
    analyst.fill("Type of due", "Date, day first")
    analyst.click("Import")
    drop(week2="id;due\n2;05/06/2025\n")
    assert analyst.sees("This adds to in.c-main.week1")
    analyst.fill("If the table exists", "Replace all rows")
    assert analyst.sees("This replaces in.c-main.week1")
    analyst.click("Import")
    assert rows(farm, "in.c-main.week1") == [("2", "2025-06-05")]

    (tmp_path / "week3.csv").write_text("id;due\n3;07/08/2025\n")
    analyst.row_menu("week1", "Import into this table…")
    analyst.dialog.findChild(QLineEdit).setText("week3.csv")  # it opens in the folder of the last import
    analyst.dialog.accept()
    analyst.settle()
    analyst.click("Import")
    assert rows(farm, "in.c-main.week1") == [("2", "2025-06-05"), ("3", "2025-08-07")]


def test_a_file_that_would_replace_a_table_says_that_it_lacks_columns(analyst, drop):
    drop(hens="hen,coop\na,north\n")
    analyst.fill("Bucket", "in.c-farm")
    analyst.fill("Table", "eggs")
    assert analyst.sees("This replaces in.c-farm.eggs (3 rows). hens.csv lacks 1 of its 2 columns.")


def test_resetting_how_a_file_is_read_does_not_turn_adding_into_replacing(analyst, farm, drop):
    drop(more="hen,n\nc,1\n")
    for name, text in {"Bucket": "in.c-farm", "Table": "eggs", "If the table exists": "Add or update rows"}.items():
        analyst.fill(name, text)
    analyst.click("Link to the file")
    analyst.click("Reset settings")
    assert analyst.find("Link to the file").isChecked()
    analyst.click("Import")
    assert len(rows(farm, "in.c-farm.eggs")) == 4


def test_the_dialog_shows_when_the_project_keeps_uploads_as_text(analyst, farm, drop):
    def shown():
        analyst.settle()
        return analyst.find("All columns as text").isChecked(), analyst.find("Type of n").currentText()

    ProjectFolder(farm.path).keep_uploads_as_text()
    drop(more="hen,n\nc,1\n")
    analyst.click("Make a new table instead")
    assert (shown(), analyst.sees("This project keeps")) == ((True, "text"), True)
    analyst.fill("Bucket", "in.c-farm")
    analyst.fill("Table", "eggs")  # it has types, and keeps them
    assert shown() == (False, "integer")
    analyst.click("Import")
    assert farm.storage.table(TableId.parse("in.c-farm.eggs")).columns[1].type == "BIGINT"


def test_a_remembered_type_that_no_longer_fits_can_be_changed(analyst, farm, drop):
    drop(bills="id;due\n1;03/04/2025\n")
    analyst.fill("Type of due", "Date, day first")
    analyst.click("Import")
    drop(bills="id;due\n2;soon\n")
    assert analyst.sees("does not fit the chosen type")
    analyst.fill("Type of due", "Automatic")
    analyst.click("Import")
    assert rows(farm, "in.c-main.bills") == [("2", "soon")]


def test_going_from_a_text_file_to_a_workbook_does_not_enlarge_the_dialog(analyst, tmp_path):
    (tmp_path / "hens.csv").write_text("hen\na\n")
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["shop", "Pier"])
    analyst.drop(analyst.bench.navigator, [tmp_path / "hens.csv", tmp_path / "book.xlsx"])
    analyst.dialog.resize(size := analyst.dialog.minimumSizeHint())
    analyst.find("Files").setCurrentIndex(1)
    analyst.settle()
    assert analyst.dialog.height() == size.height()


def test_a_table_shows_two_of_its_notes_and_all_on_request(analyst, drop):
    drop(odd="a,b,c,d\n1,2,3,4\nn/a,n/a,n/a,n/a\n")
    analyst.click("Import")
    notes = [f'In the column "{name}"' for name in "abcd"]
    assert list(map(analyst.sees, notes)) == [True, True, False, False]
    analyst.click("Read 4 notes")
    assert all(map(analyst.sees, notes))
    analyst.click("Close")


def click_cell(view, line, at, keys=NO_KEYS):
    """`line` is counted from 1, and column 0 has the ticks."""
    area = view.visualRect(view.model().index(line - 1, at))
    QTest.mouseClick(view.viewport(), LEFT, keys, area.center() if at else QPoint(area.left() + 10, area.center().y()))


def test_the_table_is_picked_in_the_raw_rows_and_found_again(analyst, farm, drop, tmp_path):
    def report(shops):
        return f"Cups,,\nshop,cups,checked\n{shops}Trial,7,x\nBay,9,x\n,,\nboss,age,desk\nAnn,41,3\nBen,52,4\n"

    drop(cups=report("Mill,1,x\n"))
    view = analyst.find("Rows in the file")
    assert analyst.sees("another table")
    click_cell(view, 2, 1)
    click_cell(view, 5, 2, Qt.KeyboardModifier.ShiftModifier)
    analyst.click("Use as range")
    click_cell(view, 4, 0)
    analyst.settle()
    fonts = [view.model().index(line, 1).data(Qt.ItemDataRole.FontRole) for line in range(7)]
    assert [line for line, font in enumerate(fonts, 1) if font and font.strikeOut()] == [1, 4, 6, 7]
    analyst.click("Import")
    assert rows(farm, "in.c-main.cups") == [("Mill", "1"), ("Bay", "9")]

    (tmp_path / "cups.csv").write_text(report("Mill,2,x\nHill,3,x\n"))
    analyst.click("Reload from file")
    assert rows(farm, "in.c-main.cups") == [("Mill", "2"), ("Hill", "3"), ("Bay", "9")]


def test_an_encoding_is_picked_once_by_its_accents(analyst, farm, tmp_path):
    for name, city in {"first": "Łódź", "second": "Elbląg"}.items():
        (tmp_path / f"{name}.csv").write_bytes(f"id,city\n1,{city}\n".encode("cp1250"))
    analyst.drop(analyst.bench.navigator, [tmp_path / "first.csv"])
    readings = analyst.find("Encodings")
    right = readings.findItems("Łódź", Qt.MatchFlag.MatchExactly, 1)[0]
    QTest.mouseClick(readings.viewport(), LEFT, NO_KEYS, readings.visualItemRect(right).center())
    analyst.settle()
    analyst.click("Import")
    analyst.drop(analyst.bench.navigator, [tmp_path / "second.csv"])
    assert (rows(farm, "in.c-main.first"), first_row(analyst)) == ([("1", "Łódź")], ["1", "Elbląg"])
