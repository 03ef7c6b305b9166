"""A table's next file is read as its earlier ones were, and a reload keeps its types and what the user picked."""

import pytest
from msgspec.structs import replace

from tablemill.api.operations.files import ReloadTable, UploadFiles
from tablemill.model.errors import InvalidInput
from tablemill.model.imports import ColumnReading, ImportOptions, Note, ReadAs, Upload, parse_range
from tablemill.model.names import TableId
from tablemill.model.task import Task
from tests.support import rows

TABLE = TableId.parse("in.c-a.t")


@pytest.fixture
def reload(project, tmp_path):
    def reload(content):
        (tmp_path / "file.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        table = project.apply(ReloadTable(str(TABLE))).result
        return [column.type for column in table.columns], rows(project, str(TABLE))

    return reload


def as_first_release_stored_it(project, notes=(), **options):
    with project.storage.changing("Ageing", Task()) as change:
        table = change.catalog.get(TABLE)
        file = replace(table.file, reading=None, options=ImportOptions(**options))
        change.put(replace(table, files=(file,), notes=tuple(map(Note, notes))))


@pytest.mark.parametrize(
    ("files", "options", "expected"),
    [
        (["1.234,567", "1.250"], {}, "1250.000"),
        (["0.5", "12", "", "1.250"], {}, "1.250"),
        (["", "31.01.2025", "01.02.2025"], {}, "2025-02-01"),
        (["12", "0,5", "1.250"], {}, "1250.0"),
        (["25/03/2025", "2025-01-01", "03/04/2025"], {}, "2025-04-03"),
        (["3/25/2025", "03/04/2025"], {}, "2025-03-04"),
        (["03/04/25", "05/04/25"], {"types": {"v": ReadAs.DATE_DAY_FIRST}}, "2025-04-05"),
        (["45322", "45323"], {"types": {"v": ReadAs.DATE_SERIAL}}, "2024-02-01"),
        (["5\n1;2 CR", "3 CR"], {}, "-3"),
    ],
)
def test_an_append_reads_as_the_earlier_files_were_read(load, files, options, expected):
    load(f"id;v\n1;{files[0]}\n", **options)
    for cell in files[1:]:
        table = load(f"id;v\n2;{cell}\n", incremental=True)
    assert table.rows[-1][1] == expected


@pytest.mark.parametrize(("first", "then", "said"), [("12", "1.250", "decimals or thousands"), ("$5", "€5", "in €")])
def test_an_append_that_nothing_settles_is_refused(load, first, then, said):
    load(f"id;v\n1;{first}\n")
    with pytest.raises(InvalidInput, match=said):
        load(f"id;v\n2;{then}\n", incremental=True)


def test_stacked_files_are_read_alike(project, tmp_path):
    for name, day in {"a": "25/03/2025", "b": "03/04/2025"}.items():
        (tmp_path / name).write_text(f"id,day\n1,{day}\n")
    project.apply(UploadFiles(tuple(Upload(str(TABLE), tmp_path / name) for name in "ab")))
    assert rows(project, str(TABLE)) == [("1", "2025-03-25"), ("1", "2025-04-03")]


def test_a_reading_says_what_else_each_column_allowed(load, project):
    load("whole;comma;either;empty\n12;0,5 €;03/04/2025;\n")
    assert project.storage.table(TABLE).file.reading.columns == {
        "whole": ColumnReading(ReadAs.NUMBER, (ReadAs.NUMBER_COMMA,)),
        "comma": ColumnReading(ReadAs.NUMBER_COMMA, is_decisive=True, unit="€"),
        "either": ColumnReading(ReadAs.TEXT, (ReadAs.DATE_DAY_FIRST, ReadAs.DATE_MONTH_FIRST)),
        "empty": ColumnReading(),
    }


def test_a_table_keeps_its_look_until_the_currency_changes(load, reload, project):
    def look():
        return project.storage.table(TABLE).formats["net"].example

    load("id,net\n1,$1.50\n")
    assert [look(), reload("id,net\n1,$2\n") and look(), reload("id,net\n1,€2\n") and look()] == [
        "$1,234.00",
        "$1,234.00",
        "€1,234",
    ]


def test_a_reload_keeps_the_types(load, reload):
    load("code,price,day,at,n\nA1,1.25,25/03/2025,2025-01-01 10:00,1\n")
    types, [row] = reload("code,price,day,at,n\n12,3,03/04/2025,2025-01-02,\n")
    assert types == ["VARCHAR", "DECIMAL(18,2)", "DATE", "TIMESTAMP", "BIGINT"]
    assert row == ("12", "3.00", "2025-04-03", "2025-01-02 00:00:00", None)
    assert reload("code,price,day,at,n\n12,0.125,,,1.5\n")[1] == [("12", "0.125", None, None, "1.5")]
    with pytest.raises(InvalidInput, match=r'"price" is decimal: "soon" is not a number'):
        reload("code,price,day,at,n\n1,soon,,,\n1,2,,,\n")


def test_a_table_of_the_first_release_is_read_by_its_rules(load, reload, project):
    text = "price,qty,share\n$12.50,n/a,12%\n$3,4,5%\n"
    load("price,qty,share\nx,x,1\n")
    as_first_release_stored_it(project, types={"share": ReadAs.NUMBER})
    expected = [("$12.50", "n/a", "12"), ("$3", "4", "5")]
    assert [reload(text)[1], reload(text)[1], load(text, types={"share": ReadAs.NUMBER}).rows] == [expected] * 3


def test_a_table_of_the_first_release_keeps_the_encoding_that_was_guessed(load, reload, project):
    load("id,city\n1,x\n")
    note = "The file was read as Central European. If accents look wrong, choose its encoding."
    as_first_release_stored_it(project, [note])
    assert [reload("id,city\n1,Łódź\n".encode("cp1250"))[1] for _ in range(2)] == [[("1", "Łódź")]] * 2


def test_picked_rows_are_found_again_where_they_have_moved(load, reload):
    def report(title, shops):
        return f"{title}x,shop,cups\n{shops},Carried over,{len(shops)}\n,Bay,9\n\n,boss,age\n,Ann,{len(shops)}\n"

    picks = {"header_row": 1, "last_row": 4, "skip_rows": (3,), "first_column": 2}
    assert load(report("", ",Mill,1\n"), **picks).rows == [("Mill", "1"), ("Bay", "9")]
    assert reload(report(",May,\n", ",Mill,2\n,Hill,3\n"))[1] == [("Mill", "2"), ("Hill", "3"), ("Bay", "9")]
    with pytest.raises(InvalidInput, match="where the table ended"):
        reload("x,shop,cups\n,Mill,1\n")


def test_a_range_that_reached_the_end_grows_and_a_number_alone_strikes_nothing(load, reload):
    load("shop,cups\nTest,0\nMill,1\n", last_row=3, skip_rows=(2,))
    assert len(reload("shop,cups\nBay,4\nMill,1\nHill,2\n")[1]) == 3


def test_ranges_are_written_as_in_a_spreadsheet():
    assert [parse_range(text) for text in ("b3:AA20", "B:F", "3:")] == [
        (3, 20, 2, 27),
        (None, None, 2, 6),
        (3, None, None, None),
    ]
    with pytest.raises(InvalidInput, match="not a range"):
        parse_range("F3:B20")
