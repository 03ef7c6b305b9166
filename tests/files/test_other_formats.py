"""Workbooks, JSON and Parquet; several files at once; reloading."""

import io
import zipfile
from datetime import date, datetime
from pathlib import Path

import duckdb
import pytest
import xlsxwriter

from tablemill.api.operations.files import ReloadTable, UploadFiles
from tablemill.model.errors import Cancelled, InvalidInput
from tablemill.model.imports import ImportOptions, ReadAs, Upload
from tablemill.model.names import TableId
from tablemill.model.task import Task
from tests.support import rows, table_ids

TABLE = TableId.parse("in.c-a.t")


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx", {"default_date_format": "d.m.yy"}) as book:
            for name, cells in sheets.items():
                sheet = book.add_worksheet(name)
                for line, row in enumerate(cells):
                    for at, value in enumerate(row):
                        if value == "#DIV/0!":
                            sheet.write_formula(line, at, "=1/0", None, value)
                        else:
                            sheet.write(line, at, value)
        return tmp_path / "book.xlsx"

    return workbook


def test_cells_keep_what_the_sheet_shows(load, workbook):
    cells = [["a", "b", "c", "d"], [1.1 * 3, 1.125, date(2025, 1, 2), True], [2, "2,5", datetime(2025, 1, 2, 3, 4)]]
    assert load(workbook(Data=cells)).rows == [
        ("3.3", "1.125", "2025-01-02 00:00:00", "true"),
        ("2.0", "2,5", "2025-01-02 03:04:00", None),
    ]


def test_codes_keep_their_displayed_zeros_and_merged_labels_fill_their_rows(load, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        book.add_worksheet("Empty")
        sheet = book.add_worksheet("Data")
        sheet.write_row("C2", ["region", "rent", "zip"])
        sheet.merge_range("C3:C5", "north")
        sheet.merge_range("D3:D4", 900)
        sheet.write("E3", 1109, book.add_format({"num_format": "00000"}))
        sheet.write("E4", 5011234, book.add_format({"num_format": r"00000\-0000"}))
    assert load(tmp_path / "book.xlsx").rows == [("north", "900", "01109"), ("north", None, "00501-1234")]


def test_real_numbers_do_not_settle_what_was_typed_as_text(load, workbook):
    path = workbook(Data=[["a", "b"], [1.5, 1.5], ["1,250", "1,250.5"]])
    assert load(path).rows == [("1.5", "1.5"), ("1,250", "1250.5")]
    assert load('[{"a": 1.5}, {"a": "1,250"}]', "a.json").rows == [("1.5",), ("1,250",)]


def test_an_opendocument_workbook_is_read(load, tmp_path):
    def row(*cells):
        return f"<table:table-row>{''.join(f'<table:table-cell {cell}/>' for cell in cells)}</table:table-row>"

    names = row('office:string-value="n"', 'office:string-value="day"')
    table = f'<table:table table:name="S">{names}' + row('office:value="1.5"', 'office:date-value="2025-01-02"')
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f"<office:spreadsheet>{table}</table:table></office:spreadsheet>")
    assert load(tmp_path / "a.ods")[:3] == (["n", "day"], ["decimal", "date"], [("1.5", "2025-01-02")])


def test_a_workbook_with_macros_is_read(load, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsm") as book:
        book.add_vba_project(io.BytesIO(b"never run"), is_stream=True)
        sheet = book.add_worksheet()
        sheet.write_row("A1", ["zip", "rent"])
        sheet.write("A2", 1109, book.add_format({"num_format": "00000"}))
        sheet.write("B2", 1.5)
    assert load(tmp_path / "book.xlsm").rows == [("01109", "1.5")]


def test_a_binary_workbook_is_read(load):
    """The file was written with pyxlsbwriter. Its first sheet is hidden."""
    table = load(Path(__file__).parent / "cases/stock.xlsb")
    assert table.kinds == ["text", "integer", "decimal", "date", "timestamp", "boolean", "text", "integer"]
    assert table.rows[0] == ("nüt", "40", "1.500", "2025-01-02", "2025-01-02 03:04:05", "true", "007", "3000000000")


def test_a_line_of_json_may_hold_several_rows(load):
    assert load('[{"a": 1}, {"a": 2}]\n{"a": 3}', "a.jsonl").rows == [("1",), ("2",), ("3",)]


def test_an_error_cell_is_kept_and_announced(load, workbook):
    path = workbook(Data=[["a", "b"], ["x", 1], ["y", "#DIV/0!"]])
    kept, emptied = load(path), load(path, empty_words=("#DIV/0!",))
    assert (kept.rows[1], "#DIV/0! is in 1 cell" in kept.notes) == (("y", "#DIV/0!"), True)
    assert (emptied.rows[1], emptied.kinds[1], "read as empty" in emptied.notes) == (("y", None), "integer", True)


def test_a_doubtful_sheet_is_asked_for(load, workbook):
    path = workbook(Empty=[], About=[["By", "Ann"], ["For", "Ben"]], Data=[["a", "b", "c"], [1, 2, 3]])
    with pytest.raises(InvalidInput, match='"About" and "Data"'):
        load(path)
    assert load(path, sheet="data").rows == [("1", "2", "3")]
    with pytest.raises(InvalidInput, match='no sheet "Date"'):
        load(path, sheet="Date")


def test_json_keeps_late_keys_digits_and_strings(load):
    late = '{"late": [1, {"x": 1.10}], "n": 0.10, "id": 89440000000000000011, "code": "", "Code": "2025-01-02"}'
    table = load('{"n": 1, "code": "12"}\n\n' * 6000 + late, "a.jsonl")
    assert table.names == ["n", "code", "late", "id", "Code_2"]
    assert table.kinds == ["decimal", "text", "nested", "text", "date"]
    assert table.rows[-1] == ("0.10", "", '[1,{"x":1.10}]', "89440000000000000011", "2025-01-02")


@pytest.mark.parametrize(
    "text",
    [
        '{"links": [{"to": "x"}], "reply": {"page": {"data": [{"a": 1, "b": 2}, {"a": 3, "b": 4}]}}}',
        '{"columns": ["a", "b"], "data": [[1, 2], [3, 4]]}',
        '[{"page": 1}, [{"a": 1, "b": 2}, {"a": 3, "b": 4}]]',
        '{"a": [1, 3], "b": [2, 4]}',
        '{"a": {"0": 1, "1": 3}, "b": {"0": 2, "1": 4}}',
    ],
)
def test_json_rows_are_found_at_any_depth(load, text):
    assert load(text, "a.json")[:3:2] == (["a", "b"], [("1", "2"), ("3", "4")])


def test_one_of_several_json_lists_is_chosen(load, project, tmp_path):
    text = '{"shops": [{"a": 1}], "x": {"staff": [{"a": 2}]}}'
    with pytest.raises(InvalidInput, match=r'"shops", "x\.staff"'):
        load(text, "a.json")
    assert project.files.sheets(tmp_path / "a.json") == ["shops", "x.staff", "."]
    assert (load(text, "a.json", sheet="x.staff").rows, load(text, "a.json", sheet=".").names) == (
        [("2",)],
        ["shops", "x"],
    )


@pytest.mark.parametrize("text", ['{"n": 2, "rows": [{"a": 1}, {"a": 2}]}', '{"a": 1}\n{"a": 2}', '[["a"], [1], [2]]'])
def test_json_documents_of_other_shapes(load, text):
    assert load(text, "a.json")[:3] == (["a"], ["integer"], [("1",), ("2",)])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"a": 1}\n{"a": \n', "line 2"),
        ('{"a": 1, "a": 2}', '"a" twice'),
        ("[" * 5000, "nested too deeply"),
        ('{"a": "\\ud800"}', "cannot be read"),
    ],
    ids=lambda value: value[:12],
)
def test_broken_json_is_refused(load, text, said):
    with pytest.raises(InvalidInput, match=said):
        load(text, "a.jsonl")


def test_a_folder_name_adds_no_column_to_parquet(load, tmp_path):
    (tmp_path / "year=2025").mkdir()
    duckdb.sql("SELECT 1 AS a, [1] AS b").write_parquet(str(tmp_path / "year=2025/a.parquet"))
    assert load(tmp_path / "year=2025/a.parquet")[:3] == (["a", "b"], ["integer", "nested"], [("1", "[1]")])


def test_several_files_are_one_change_and_all_or_nothing(project, tmp_path):
    for name, text in {"a": "n\n1\n", "b": "N\n2.5\n", "broken": 'n\n"'}.items():
        (tmp_path / f"{name}.csv").write_text(text)
    uploads = [Upload(str(TABLE), tmp_path / f"{name}.csv") for name in ("a", "b", "broken")]
    with pytest.raises(InvalidInput, match=r"broken\.csv"):
        project.apply(UploadFiles(tuple(uploads)))
    assert table_ids(project) == []
    project.apply(UploadFiles(tuple(uploads[:2])))
    assert (rows(project, str(TABLE)), len(project.storage.history.changes())) == ([("1.0",), ("2.5",)], 1)


def test_reloading_uses_the_same_settings(project, tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("id,day\n1,03/04/2025\n")
    options = ImportOptions(types={"day": ReadAs.DATE_DAY_FIRST}, primary_key=("id",), incremental=True)
    assert project.apply(UploadFiles((Upload(str(TABLE), path, options),))).result[0].file.path == "../a.csv"
    path.write_text("id,day\n1,05/04/2025\n2,06/04/2025\n")
    project.apply(ReloadTable(str(TABLE)))
    assert sorted(rows(project, str(TABLE))) == [("1", "2025-04-05"), ("2", "2025-04-06")]


def test_rows_that_join_a_text_column_keep_their_spelling(load):
    load("code\nA1\n")
    assert load("code\n1.5\n1.25\n", incremental=True).rows == [("A1",), ("1.5",), ("1.25",)]


def test_cancel_leaves_nothing(project, tmp_path):
    (tmp_path / "a.csv").write_text("n\n1\n")
    task = Task(lambda progress: progress.text.startswith("Importing") and task.cancel())
    with pytest.raises(Cancelled):
        project.apply(UploadFiles((Upload(str(TABLE), tmp_path / "a.csv"),)), task)
    assert table_ids(project) == []
