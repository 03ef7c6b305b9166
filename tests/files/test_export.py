import csv
import json
import zipfile
from datetime import date
from decimal import Decimal

import duckdb
import pytest
from python_calamine import CalamineWorkbook

from tablemill.api.operations.files import ExportTable
from tablemill.model.errors import InvalidInput
from tablemill.model.quoting import quote_text
from tablemill.model.spreadsheet import defuse
from tests.support import RESULT, run

TEXTS = ["=1+1", "+x", "-2", "-2,5", "+1e3", "@a", "\tx", "\u00a0 =x", "a=b", "007", 'é,\n"', "<r>x</r>", "http://a.b"]
TEXT_QUERY = f'SELECT unnest([{", ".join(map(quote_text, TEXTS))}]) AS "=a,b"'


@pytest.fixture
def export(project, tmp_path):
    def export(query, name, **options):
        assert run(project, f"CREATE TABLE result AS {query}").problem is None
        project.apply(ExportTable(RESULT, tmp_path / name, **options))
        return tmp_path / name

    return export


def csv_rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def sheet_rows(path):
    return CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()


def test_csv_text_does_not_run_as_a_formula(export):
    assert csv_rows(export(TEXT_QUERY, "a.csv")) == [[defuse(text)] for text in ["=a,b", *TEXTS]]
    assert csv_rows(export(TEXT_QUERY, "a.CSV", exact=True)) == [[text] for text in ["=a,b", *TEXTS]]


def test_excel_text_is_strings(export):
    path = export(TEXT_QUERY, "a.xlsx")
    assert sheet_rows(path) == [[text] for text in ["=a,b", *TEXTS]]
    assert b"<f>" not in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")


def test_excel_gets_as_text_what_a_cell_would_change(export):
    query = """SELECT 12 a, 9007199254740993 b, 1.10 c, 12345678901234.567 d, DATE '2025-01-02' e,
        DATE '1850-01-02' f, 'nan'::DOUBLE g, TIMESTAMP '2025-01-02 03:04:05.000006' h, [1] i, NULL::INT j, true k"""
    assert sheet_rows(export(query, "a.xlsx"))[1] == [
        *(12, "9007199254740993", 1.1, "12345678901234.567", date(2025, 1, 2)),
        *("1850-01-02", "nan", "2025-01-02 03:04:05.000006", "[1]", "", True),
    ]


def test_a_float_reads_back_the_same_from_excel(export):
    floats = [0.1 + 0.2, 1 / 7, 2.0**53 + 2, 1.7976931348623157e308, -2.2250738585072014e-308, 1e22, 5.0]
    query = f"SELECT unnest({[repr(each) for each in floats]})::DOUBLE x"
    assert sheet_rows(export(query, "a.xlsx"))[1:] == [[each] for each in floats]


def test_long_integers_keep_their_digits(export):
    query, long = "SELECT sum(9007199254740993) AS n, 0.10 AS d, 'inf'::DOUBLE AS f, {'a': [1]} AS s", 2**53 + 1
    assert duckdb.read_parquet(str(export(query, "a.parquet"))).fetchall()[0][0] == Decimal(long)
    assert json.loads(export(query, "a.jsonl").read_text()) == {"n": long, "d": 0.1, "f": "Infinity", "s": {"a": [1]}}
    assert csv_rows(export(query, "a.csv"))[1][:2] == [str(long), "0.10"]


def test_json_lines_are_exact_and_valid(export):
    query = """SELECT 12345678901234567.89 AS "a""b", 0.1::FLOAT f, ['nan'::DOUBLE] l, ['NaN "x'] t,
        '[1,\n2]'::JSON j, NULL::INT n"""
    assert export(query, "a.jsonl").read_text() == (
        '{"a\\"b":12345678901234567.89,"f":0.1,"l":["NaN"],"t":["NaN \\"x"],"j":[1,2],"n":null}\n'
    )


def test_parquet_keeps_an_interval_whole(export):
    path = export("SELECT INTERVAL '-3 days 1 microsecond' AS i", "a.parquet")
    assert duckdb.read_parquet(str(path)).fetchall() == [("-3 days 00:00:00.000001",)]


def test_a_table_with_no_rows_keeps_its_header(export):
    assert csv_rows(export("SELECT 1 AS a, 2 AS b LIMIT 0", "a.csv")) == [["a", "b"]]


@pytest.mark.parametrize(
    ("query", "name", "said"),
    [
        ("FROM range(1048576)", "a.xlsx", "1,048,576 rows"),
        ("SELECT repeat('x', 32768) AS long", "a.xlsx", 'Row 1 of the column "long"'),
        ("SELECT 1", "a.pdf", r"\.csv"),
    ],
)
def test_a_refusal_leaves_the_old_file(export, tmp_path, query, name, said):
    (tmp_path / name).write_text("old")
    with pytest.raises(InvalidInput, match=said):
        export(query, name)
    assert ((tmp_path / name).read_text(), list(tmp_path.glob(".*"))) == ("old", [])
