"""Files that are large in an odd way: very wide, or mostly empty. They read as their small relatives do."""

import datetime
import struct
import zipfile
from pathlib import Path

import pytest
import xlsxwriter

from tablemill.files import conversion
from tablemill.files.conversion import column_names
from tablemill.files.workbooks import packing, xlsb
from tablemill.model.task import Task

CASES = Path(__file__).parent / "cases"
LAST_ROW, LAST_COLUMN = 1_048_575, 16_383  # Calamine alone refuses a sheet that reaches there
COLUMNS = [
    ("1", "2", ""),
    ("1.5", " 2.25", "n/a"),
    ("1,5", "2,25", "3"),
    ("007", "12", "3"),
    ("2025-01-31", "", "2025-02-01"),
    ("1/2/2025", "13/2/2025", ""),
    ("$1,200.50", "$3", "($4)"),
    (" a", "b", "c"),
    ("", "", ""),
    ("2.1", "2.10", "2.2"),
]


@pytest.mark.parametrize("rows", [0, 3])
def test_a_wide_file_gets_the_types_that_its_columns_would_get_alone(load, monkeypatch, rows):
    columns = [(f"n{at}", *cells[:rows]) for at, cells in enumerate(COLUMNS * 3)]
    text = "\n".join(map(";".join, zip(*columns, strict=True)))
    narrow = load(text, table="narrow", header_row=1)
    monkeypatch.setattr(conversion, "_WIDE", 5)
    assert load(text, table="wide", header_row=1) == narrow


def test_a_wide_file_that_is_read_in_place_is_proved_to_its_last_row(load, monkeypatch):
    monkeypatch.setattr(conversion, "_WIDE", 2)
    lines = ["id,price,name", *(f"{n},{n % 90},name {n}" for n in range(25_000)), ",,", "25000,0.5, last "]
    table = load("\n".join(lines))
    assert (len(table.rows), table.rows[1], table.rows[-1]) == (
        25_001,
        ("1", "1.0", "name 1"),
        ("25000", "0.5", "last"),
    )


def test_thousands_of_equal_and_blank_names_are_told_apart():
    names = column_names(["a", "A_3", *["a", ""] * 8000])
    assert names[:6] + names[-2:] == ["a", "A_3", "a_2", "column_4", "a_4", "column_6", "a_8002", "column_16002"]


def test_a_stray_cell_in_the_far_corner_of_a_sheet(load, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(2, 1, ["shop", "day", "zip", "open"])
        sheet.merge_range(3, 1, 4, 1, "Hill & <Co>")
        for row, zip_code in [(3, 501), (4, 2134)]:
            sheet.write_row(row, 2, [datetime.date(2025, 1, row), None, row == 3])
            sheet.write(row, 3, zip_code, book.add_format({"num_format": "00000"}))
        sheet.write(4, LAST_COLUMN, "far right")
        sheet.write(LAST_ROW, 1, "Source: our tills")
    table = load(path)
    assert table.names == ["shop", "day", "zip", "open", "column_16383"]
    assert table.rows == [
        ("Hill & <Co>", "2025-01-03", "00501", "true", None),
        ("Hill & <Co>", "2025-01-04", "02134", "false", "far right"),
    ]
    assert f"left out, from row {LAST_ROW + 1}" in table.notes
    assert load(path, first_column=3, last_column=4, last_row=5).names == ["day", "zip"]


def test_a_stray_cell_in_a_binary_workbook(load, tmp_path):
    stray = bytes([0, 17]) + struct.pack("<I13x", LAST_ROW) + bytes([5, 16]) + struct.pack("<IId", LAST_COLUMN, 0, 7)
    with zipfile.ZipFile(CASES / "stock.xlsb") as sample, zipfile.ZipFile(tmp_path / "a.xlsb", "w") as copy:
        for name in sample.namelist():
            part, end_of_cells = sample.read(name), b"\x92\x01\x00"
            if name.startswith("xl/worksheets/sheet"):
                assert (146, b"") in xlsb.records(part)
                part = part.replace(end_of_cells, stray + end_of_cells)
            copy.writestr(name, part)
    plain, table = load(CASES / "stock.xlsb", table="plain"), load(tmp_path / "a.xlsb", footer_rows=0)
    assert table.names == [*plain.names, "column_16384"]
    assert table.rows == [*((*row, None) for row in plain.rows), (*[None] * len(plain.names), "7")]


def test_a_stray_cell_in_an_opendocument_workbook(load, tmp_path):
    def row(*cells, times=1):
        return f'<table:table-row table:number-rows-repeated="{times}">{"".join(cells)}</table:table-row>'

    def cell(text="", times=1):
        content = f'office:value-type="string"><text:p>{text}</text:p></table:table-cell>' if text else "/>"
        return f'<table:table-cell table:number-columns-repeated="{times}" {content}'

    rows = [row(cell("a"), cell("b")), row(cell("x", 2), times=2), row(cell(times=1024), times=1_000_000)]
    spaces = " ".join(f'xmlns:{name}="urn:{name}"' for name in ("office", "table", "text"))
    content = f"""<office:document-content {spaces}><office:spreadsheet><table:table table:name="Cover"></table:table>
        <table:table table:name="S">{"".join(rows)}{row(cell(times=999), cell("stray"))}</table:table>
        </office:spreadsheet></office:document-content>"""
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", content)
    table = load(tmp_path / "a.ods", sheet="S", footer_rows=0)
    assert table[:3:2] == (["a", "b", "column_1000"], [("x", "x", None), ("x", "x", None), (None, None, "stray")])


def test_a_stray_cell_in_a_workbook_in_xml(load):
    text = """<?xml version="1.0"?><Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"
        xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet"><Worksheet ss:Name="S"><Table>
        <Row><Cell><Data>id</Data></Cell></Row><Row><Cell><Data>1</Data></Cell></Row>
        <Row ss:Index="1000000"><Cell ss:Index="16000"><Data>x</Data></Cell></Row></Table></Worksheet></Workbook>"""
    assert load(text, "a.xls", footer_rows=0)[:3:2] == (["id", "column_16000"], [("1", None), (None, "x")])


def test_a_packed_xls_reads_as_it_does_unpacked(load, monkeypatch):
    path = CASES / "files/zero-format.xls"
    plain = load(path, table="plain")
    assert packing.packed_xls(path.read_bytes(), Task()) is None
    monkeypatch.setattr(packing, "_is_sparse", lambda *_: True)
    assert packing.packed_xls(path.read_bytes(), Task()) and load(path) == plain
