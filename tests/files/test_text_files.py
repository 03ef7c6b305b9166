"""CSV files as people save them."""

import gzip

import pytest

from tablemill.model.errors import InvalidInput

CLEAN = "item,qty,price\nbolt,40,1.5\nnüt,25,0.25\n"
ROWS = [("bolt", "40", "1.50"), ("nüt", "25", "0.25")]
MANY = "".join(f"item {n},{n},1.5\n" for n in range(20_000))  # enough for DuckDB to read the file in place


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "|"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", ", ").replace("40", '"40"'),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("1.5\n", "1.5,\n  \n"),
        CLEAN.replace("ü", "u\u0308"),
        CLEAN.encode("utf-16-le"),
        CLEAN.encode("cp1252"),
        "Stock, north\n\n" + CLEAN,
        "Stock\n" + CLEAN.replace(",", ", "),
        "Report:,Stock,\nPrinted:,2025-01-01,\n" + CLEAN,
        ",,,\n" + "".join(f",{line}\n" for line in CLEAN.splitlines()),
        CLEAN + "Total,65,\n",
        CLEAN + ",65,1.75\n",
        CLEAN + "Total,65,\nPrinted on Monday,,\n",
        CLEAN + ",,\nSource: stock office,,\n* provisional\n",
        CLEAN.replace("price\n", "price\n,-,$\n"),
        CLEAN + "\x1a",
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace("nüt", "\nitem,qty,price\nnüt"),
        gzip.compress(CLEAN.encode(), mtime=0),
        CLEAN.replace("price\n", "price\n,pcs,[EUR]\n"),
    ],
)
def test_a_file_as_people_save_it_equals_the_clean_one(load, content):
    assert load(content)[:3] == (["item", "qty", "price"], ["text", "integer", "decimal"], ROWS)


@pytest.mark.parametrize(
    ("content", "names", "first"),
    [
        ("country,2020,2021\nPeru,1,2\n", ["country", "2020", "2021"], ("Peru", "1", "2")),
        ("Sales,,\nshop,2020,2021\nA,1,2\n", ["shop", "2020", "2021"], ("A", "1", "2")),
        ("Report,Sales\nDate,2024-01-01\n\nitem,qty\nbolt,40\n", ["item", "qty"], ("bolt", "40")),
        ("item,qty\nbolt,40\n\nnut,n/a\nhinge,6\n", ["item", "qty"], ("bolt", "40")),
        (",name\nx,Ada\ny,Ben\n", ["column_1", "name"], ("x", "Ada")),
        ("name,city,\nAda,Leeds,x\n", ["name", "city", "column_3"], ("Ada", "Leeds", "x")),
        ("Ada,3.5\nBen,4.5\n", ["column_1", "column_2"], ("Ada", "3.5")),
        ("name\nCole, Jr\nAda\nBen\n", ["name"], ("Cole, Jr",)),
        ("name\nCole, Jr\nHur, Ben\nDay, Al\n", ["name"], ("Cole, Jr",)),
        ("tags\na;b\nc\nd;e;f\n", ["tags"], ("a;b",)),
        ("Sales, March\n\nitem,qty\nbolt,4\nnut,5\n", ["item", "qty"], ("bolt", "4")),
        ('name,room\nAl,C\n"Ada\nLee",A\nBen,B\nCy,12\nDee,13\n', ["name", "room"], ("Al", "C")),
        ("name,qty,\nAda,few,call\nBen,3,\n", ["name", "qty", "column_3"], ("Ada", "few", "call")),
        ("model,36,38,40\nA,1,0,2\n", ["model", "36", "38", "40"], ("A", "1", "0", "2")),
        ("Ada,1990\nBen,1985\n", ["column_1", "column_2"], ("Ada", "1990")),
        ("1,2,3\n4,5,6\n", ["column_1", "column_2", "column_3"], ("1", "2", "3")),
        ('title\tn\n"Heroes" live\t1\n', ["title", "n"], ('"Heroes" live', "1")),
        ("price\n1,5\n2,25\n", ["price"], ("1.50",)),
        ('a,b\n"x;y;z","1;2"\n"x;y;z","3;4"\n', ["a", "b"], ("x;y;z", "1;2")),
        ('a,b\n#1,"two\r\nlines, ""quoted"""\n', ["a", "b"], ("#1", 'two\r\nlines, "quoted"')),
        ('size,note\n5" nail,é\0x\n', ["size", "note"], ('5" nail', "é\0x")),
        ("a,A,a_2,_timestamp\nw,x,y,z\n", ["a", "A_3", "a_2", "timestamp"], ("w", "x", "y", "z")),
        ('"it\'s ""x""",§\n1,2\n', ['it\'s "x"', "§"], ("1", "2")),
    ],
)
def test_header_and_cells_are_told_apart(load, content, names, first):
    table = load(content)
    assert (table.names, table.rows[0]) == (names, first)


def test_what_is_left_out_is_named(load):
    notes = load(f"Stock report\n{CLEAN}Total,65,1.75\n").notes
    assert ('"Stock report"' in notes, '"Total, 65, 1.75"' in notes) == (True, True)


def test_a_last_row_that_is_no_sum_is_data(load):
    assert len(load(CLEAN + "Total,7,1\n").rows) == 3
    assert len(load(CLEAN + "Total,65,1\n", footer_rows=0).rows) == 3


@pytest.mark.parametrize(
    ("end", "count"), [("small hex nut,,", 3), ("\nhinge,,", 3), ("\nhinge,1,2\n\nsmall hex nut,,", 4), (",65,9", 3)]
)
def test_a_thin_last_row_is_data(load, end, count):
    table = load(CLEAN + end)
    assert (len(table.rows), "may be a footnote" in table.notes) == (count, "hex" in end)


def test_a_large_file_may_have_one_column(load):
    assert load("item\n" + "hexagon bolt\n" * 25_000 + "nut, small\n").rows[-1] == ("nut, small",)


@pytest.mark.parametrize("before", ["", MANY], ids=["small", "large"])
@pytest.mark.parametrize("row", ["a,1", "a,b,1,2", "Cole, Jr,1,", 'a,"1,2', 'a,"1"x,2'])
def test_a_broken_row_is_refused_with_its_line(load, before, row):
    with pytest.raises(InvalidInput, match=f"line {4 + before.count(chr(10))}\\b"):
        load(f'item,qty,price\n"two\nlines",1,\n{before}{row}\nz,1,2\n')


@pytest.mark.parametrize(
    ("head", "tail"),
    [
        ("", ""),
        ('\ufeffsep=,\n"Two-line\ntitle"\n\n', ",,\n\n"),
        ("", "  \r\n"),
        ("", ',,\n"Source: stock, north",,\n'),
        ("", f"Total,{sum(range(20_000))},\n"),
    ],
)
def test_a_large_file_is_read_like_a_small_one(load, head, tail):
    table = load(gzip.compress(f"{head}item,qty,price\n{MANY}{tail}".encode()), "big.CSV.gz")
    assert (len(table.rows), table.rows[0], table.kinds[1]) == (20_000, ("item 0", "0", "1.5"), "integer")


@pytest.mark.parametrize(
    ("late", "kinds", "expected"),
    [
        ("x,7,1.25", ["integer", "decimal"], ("x", "7", "1.25")),
        ("x,007,2", ["text", "decimal"], ("x", "007", "2.0")),
        ("e\u0301 , 7,2", ["integer", "decimal"], ("é", "7", "2.0")),
        ("x,,", ["integer", "decimal"], ("x", None, None)),
    ],
)
def test_a_row_far_into_a_large_file_counts_for_its_types(load, late, kinds, expected):
    table = load(f"item,qty,price\n{MANY}{MANY}{late}\nz,1,2\n")
    assert (table.kinds[1:], table.rows[-2], len(table.rows)) == (kinds, expected, 40_002)


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [
        ("03/04/2025", "27/04/2025", "2025-04-03"),
        ("2025-02-28", "2025-02-30", "2025-02-28"),
        ("2025-02-28", "2025-02-28 10:00:00", "2025-02-28 00:00:00"),
        ("777 123 456", "12 000", "777123456"),
    ],
)
def test_the_first_rows_of_a_large_file_settle_nothing(load, early, late, expected):
    assert load("item,v\n" + f"a bolt,{early}\n" * 21_000 + f"nut,{late}\n").rows[0][1] == expected


def test_a_late_value_keeps_a_column_without_a_name(load):
    table = load("item,qty,price,\n" + MANY.replace("\n", ",\n") + "z,1,2,\nz,1,2,9\n")
    assert (table.kinds[3], table.rows[-1][3]) == ("integer", "9")


def test_settings_override_what_is_found(load):
    content = "x y\na b\n1 é\n2\nThe end\n".encode("cp437")
    table = load(content, encoding="cp437", delimiter="space", header_row=2, footer_rows=1, fill_short_rows=True)
    assert (table.names, table.rows) == (["a", "b"], [("1", "é"), ("2", None)])


@pytest.mark.parametrize(
    ("content", "name", "options", "said"),
    [
        ("\n,,\n", "a.csv", {}, "is empty"),
        (bytes(range(256)) * 9, "a.csv", {}, "not a text file"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "a.csv.gz", {}, "cannot be unpacked"),
        (b"PK\x03\x04\x14\x00", "a.csv", {}, "ZIP archive or a workbook"),
        (b"PK\x03\x04\x14\x00", "a.xlsx", {}, "not a workbook"),
        (CLEAN, "a.parquet", {}, "cannot be read"),
        (CLEAN.encode("cp1252"), "a.csv", {"encoding": "utf-8"}, "not UTF-8"),
        (CLEAN, "a.csv", {"encoding": "klingon"}, "no encoding"),
        (CLEAN, "a.csv", {"delimiter": "ab"}, "one character"),
        (CLEAN, "a.csv", {"header_row": 9}, "row 9"),
        ("a," * 17_000, "a.csv", {}, "16,384"),
    ],
    ids=lambda value: str(value)[:16],
)
def test_bad_input_is_named_and_changes_nothing(load, project, content, name, options, said):
    with pytest.raises(InvalidInput, match=said):
        load(content, name, **options)
    assert project.storage.tables() == []
