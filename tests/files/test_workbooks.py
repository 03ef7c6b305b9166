"""What a workbook shows beyond its values, in each of its formats."""

import struct
import zipfile
from contextlib import nullcontext
from pathlib import Path

import pytest
import xlsxwriter

from tablemill.files.workbooks.looks import as_code, display_format
from tablemill.files.workbooks.packing import _seven_bits
from tablemill.files.workbooks.xlsb import records
from tablemill.model.errors import InvalidInput
from tablemill.model.formats import DisplayFormat
from tablemill.model.imports import ImportOptions, Upload

CASES = Path(__file__).parent / "cases"
ZIPS = [("Hill", "00501"), ("Mill", "02134")]


@pytest.fixture
def book(tmp_path):
    def book(rows, format=None, hidden=(), result=0):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx") as workbook:
            sheet, style = workbook.add_worksheet(), format and workbook.add_format({"num_format": format})
            for line, cells in enumerate(rows):
                sheet.set_row(line, options={"hidden": line in hidden})
                for at, value in enumerate(cells):
                    sheet.write(line, at, value, style, *[result] * str(value).startswith("="))
        return tmp_path / "book.xlsx"

    return book


@pytest.mark.parametrize("result", [0, ""])
def test_formulas_without_results_are_refused_unless_they_are_totals(load, book, result):
    rows = [["item", "qty", "twice"], ["bolt", 1, "=B2*2"], ["nut", 2, "=B3*2"]]
    with pytest.raises(InvalidInput, match=r"never calculated, the first in row 2"):
        load(book(rows, result=result))
    assert load(book(rows, result=result), empty_words=("#FORMULA",)).rows[0] == ("bolt", "1", None)
    assert len(load(book([*(row[:2] for row in rows), ["Total", "=SUM(B2:B3)"]], result=result)).rows) == 2
    assert load(book(rows, result=7)).rows[0] == ("bolt", "1", "7")


@pytest.mark.parametrize(("name", "second"), [("formulas.xls", "nut"), ("formulas.ods", "bolt")])
def test_formulas_without_results_are_refused_in_other_formats(load, name, second):
    """The files were written with xlwt and odfpy. In the .ods, the first item is merged down its column."""
    with pytest.raises(InvalidInput, match=r"never calculated, the first in row 2"):
        load(CASES / name)
    assert load(CASES / name, empty_words=("#FORMULA",)).rows == [("bolt", "1", None), (second, "2", None)]


@pytest.mark.parametrize("is_by_script", [False, True])
def test_zeros_of_formulas_are_refused_where_a_script_wrote_a_binary_workbook(load, tmp_path, is_by_script):
    """The sample's second column becomes formulas with the result 0."""

    def changed(name, kind, record):
        if name.startswith("xl/worksheets/sheet") and kind in (2, 5) and record[0] == 1:
            return 9, record[:8] + bytes(10) + struct.pack("<IBHI", 3, 0x1E, 0, 0)
        is_setting = (name, kind) == ("xl/workbook.bin", 157)
        return kind, record[:24] + bytes([record[24] | is_by_script]) + record[25:] if is_setting else record

    with zipfile.ZipFile(CASES / "stock.xlsb") as sample, zipfile.ZipFile(tmp_path / "a.xlsb", "w") as copy:
        for name in sample.namelist():
            part = sample.read(name)
            if name.startswith(("xl/worksheets/sheet", "xl/workbook.bin")):
                new = (changed(name, *each) for each in records(part))
                part = b"".join(_seven_bits(kind) + _seven_bits(len(record)) + record for kind, record in new)
            copy.writestr(name, part)
    with pytest.raises(InvalidInput, match="never calculated") if is_by_script else nullcontext():
        assert load(tmp_path / "a.xlsb").rows[0][1] == "0"


def test_hidden_rows_are_kept_and_announced(load, book):
    table = load(book([["item", "qty"], *[["bolt", 1]] * 400], hidden=[350]))
    assert (len(table.rows), "hidden one is row 351" in table.notes) == (400, True)


def test_midnight_is_a_time(load, book):
    table = load(book([["shift", "ends"], ["early", 14 / 24], ["late", 1], ["night", 1.25]], "hh:mm"))
    assert [ends for _, ends in table.rows] == ["14:00:00", "00:00:00", "06:00:00"]


def test_a_reading_gives_the_look_of_each_column(project, book, tmp_path):
    def formats(path):
        return project.files.preview(Upload("in.c-a.t", path, ImportOptions())).formats

    assert formats(book([["item", "share"], ["a", 0.125]], "0.0%")) == {"share": DisplayFormat(False, 1, True)}
    (tmp_path / "a.csv").write_text('net,share,n,plain\n$1.50,12%,"1,200",5\n')
    assert formats(tmp_path / "a.csv") == {
        "net": DisplayFormat(True, 2, currency="$"),
        "share": DisplayFormat(False, 0, True),
        "n": DisplayFormat(True, 0),
    }


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        (r"#,##0.00\ [$€-407];[Red]-#,##0.00", DisplayFormat(True, 2, currency="€")),
        ('_("$"* #,##0_);_("$"* \\(#,##0\\)', DisplayFormat(True, 0, currency="$")),
        (r"[$-409]dd\.mm\.yyyy;@", DisplayFormat(date="dd.mm.yyyy")),
        *((format, None) for format in ["General", "0.00E+00", "#,##0,", "h:mm", "dddd", "@"]),
    ],
)
def test_cell_formats_are_translated(format, expected):
    assert display_format(format) == expected


def test_a_code_is_shown_with_its_letters():
    assert [as_code(number, '"INV-"000;@') for number in (7, 12345)] == ["INV-007", "INV-12345"]


def test_an_opendocument_workbook_keeps_zeros_and_names_hidden_rows(load, tmp_path):
    def row(name, cell, facts=""):
        cells = f'<table:table-cell office:string-value="{name}"/><table:table-cell {cell}/>'
        return f"<table:table-row {facts}>{cells}</table:table-row>"

    spaces = " ".join(f'xmlns:{name}="urn:{name}"' for name in ("office", "table", "style", "number"))
    content = f"""<office:document-content {spaces}>
        <number:number-style style:name="N1"><number:number number:min-integer-digits="5"/></number:number-style>
        <style:style style:name="ce1" style:data-style-name="N1"/>
        <office:spreadsheet><table:table table:name="S">
        <table:table-column/><table:table-column table:default-cell-style-name="ce1"/>
        {row("shop", 'office:string-value="zip"')}{row("Hill", 'office:value-type="float" office:value="501"')}
        {row("Mill", 'office:value-type="float" office:value="2134"', 'table:visibility="filter"')}
        </table:table></office:spreadsheet></office:document-content>"""
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", content)
    table = load(tmp_path / "a.ods")
    assert (table.rows, "hidden one is row 3" in table.notes) == (ZIPS, True)


def test_a_binary_workbook_keeps_zeros(load, tmp_path):
    """The sample's plain style is given the format 00000."""
    with zipfile.ZipFile(CASES / "stock.xlsb") as sample, zipfile.ZipFile(tmp_path / "a.xlsb", "w") as copy:
        for name in sample.namelist():
            part = sample.read(name)
            if name == "xl/styles.bin":
                part = bytes([44, 16]) + struct.pack("<HI", 0, 5) + "00000".encode("utf-16-le") + part
            copy.writestr(name, part)
    assert load(tmp_path / "a.xlsb").rows[0][1] == "00040"


@pytest.mark.parametrize(
    "content",
    [
        "shop\tzip\r\nHill\t00501\r\nMill\t02134\r\n".encode("utf-16"),
        "<html><table><tr><td>Menu</table><table><tr><th>shop<th>zip<tr><td> Hill&nbsp;<td><b>00501"
        "<tr><td>Mill<td>02134",
        """<?xml version="1.0"?><Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"
        xmlns:ss="urn:schemas-microsoft-com:office:spreadsheet">
        <Styles><Style ss:ID="z"><NumberFormat ss:Format="00000"/></Style></Styles><Worksheet ss:Name="S"><Table>
        <Row ss:Index="2"><Cell><Data>shop</Data></Cell><Cell ss:Index="3"><Data>zip</Data></Cell></Row>
        <Row><Cell><Data>Hill</Data></Cell><Cell/><Cell ss:StyleID="z"><Data ss:Type="Number">501</Data></Cell></Row>
        <Row><Cell><Data>Mill</Data></Cell><Cell ss:Index="3"><Data ss:Type="String">02134</Data></Cell></Row>
        </Table></Worksheet></Workbook>""",
        "MIME-Version: 1.0\nContent-Type: text/html\nContent-Transfer-Encoding: quoted-printable\n\n"
        "<table border=3D1><tr><td>shop<td>zip<tr><td>Hi=\nll<td>00501<tr><td>Mill<td>02134</table>",
    ],
    ids=["text", "html", "xml", "mhtml"],
)
def test_a_file_named_xls_is_read_as_what_it_is(load, content):
    assert load(content, "export.xls")[:3:2] == (["shop", "zip"], ZIPS)


def test_cells_of_a_page_span_rows_and_columns(load):
    head = "<tr><th rowspan=2>region<th colspan=2>Q1<tr><th>cups<th>pots"
    table = load(f"<table>{head}<tr><td rowspan=2>North<td>1<td>2<tr><td>3<td>4</table>", "a.html")
    assert table[:3:2] == (["region", "Q1 cups", "Q1 pots"], [("North", "1", "2"), ("North", "3", "4")])


@pytest.mark.parametrize(("text", "said"), [("<html>Log in</html>", "web page"), ("<?xml version='1.0'?><a/>", "XML")])
def test_markup_without_a_table_is_named(load, text, said):
    with pytest.raises(InvalidInput, match=said):
        load(text, "a.xls")
