"""A column gets a type only when every row proves it and nothing is lost."""

import pytest

from tablemill.model.errors import InvalidInput
from tablemill.model.imports import ReadAs


def column(cells, separator=";"):
    return f"id{separator}v\n" + "".join(f'r{separator}"{cell}"\n' for cell in cells.split("|"))


def values(table):
    return "|".join(row[1] or "" for row in table.rows)


@pytest.mark.parametrize(
    ("cells", "kind", "expected"),
    [
        ("1.0|-2||30", "integer", "1|-2||30"),
        ("1,234,567|12", "integer", "1234567|12"),
        ("1\u00a0234|(12)|−5|7-", "integer", "1234|-12|-5|-7"),
        ("1,234.5|12,34,567.25|.5", "decimal", "1234.50|1234567.25|0.50"),
        ("1.234,5|1 000|+0,25", "decimal", "1234.50|1000.00|0.25"),
        ("0.125|1.250", "decimal", "0.125|1.250"),
        ("12345678901234567.89|0.1", "decimal", "12345678901234567.89|0.10"),
        ("0.12345678901234567891|1", "decimal", "0.12345678901234567891|1.00000000000000000000"),
        ("1.5e-7|2|1e-05", "float", "1.5e-07|2.0|1e-05"),
        ("0.30000000000000004|1", "float", "0.30000000000000004|1.0"),
        ("$12.50|-$3|($1,200.00)|$ (4.00)|$ -|7", "decimal", "12.50|-3.00|-1200.00|-4.00|0.00|7.00"),
        ("$1,250||$980", "integer", "1250||980"),
        ("1.234,50 €|-3 €", "decimal", "1234.50|-3.00"),
        ("CHF 1'200.50|CHF 3", "decimal", "1200.50|3.00"),
        ("12,5 kr.|3 kr.", "decimal", "12.5|3.0"),
        ("12%||-0.5 %|100%|0", "decimal", "0.120||-0.005|1.000|0.000"),
        ("1.5|2.05|1.50", "decimal", "1.50|2.05|1.50"),
        ("１２．５|3", "decimal", "12.5|3.0"),
        ("+5|-3|0", "integer", "5|-3|0"),
        ("100,000,000|250,000,000", "integer", "100000000|250000000"),
        ("2025. 01. 15.|2025.02.03", "date", "2025-01-15|2025-02-03"),
        ("9:30 AM|12:05:10 am|5:45PM", "time", "09:30:00|00:05:10|17:45:00"),
        ("TRUE|false", "boolean", "true|false"),
        ("1/31/2024|2/3/2024", "date", "2024-01-31|2024-02-03"),
        ("31. 1. 2024|03.02.2024", "date", "2024-01-31|2024-02-03"),
        ("3 Feb 2024|01-SEP-2024|5 March 2024", "date", "2024-02-03|2024-09-01|2024-03-05"),
        ("Feb 3, 2024|May 1, 2024|January 31, 2024", "date", "2024-02-03|2024-05-01|2024-01-31"),
        ("2024-01-31|3 Feb 2024|March 5, 2024", "date", "2024-01-31|2024-02-03|2024-03-05"),
        ("2024-01-31|13.02.2024|1/3/2024", "date", "2024-01-31|2024-02-13|2024-03-01"),
        ("2024-01-02|2/13/2024|3/1/2024", "date", "2024-01-02|2024-02-13|2024-03-01"),
        ("2024-01-31T10:00|13.02.2024", "timestamp", "2024-01-31 10:00:00|2024-02-13 00:00:00"),
        ("2024/1/31|2024/02/03", "date", "2024-01-31|2024-02-03"),
        ("2024-01-31|2024-02-03T10:00", "timestamp", "2024-01-31 00:00:00|2024-02-03 10:00:00"),
        ("1/31/2024 3:04 PM|2/3/2024", "timestamp", "2024-01-31 15:04:00|2024-02-03 00:00:00"),
        ("2024-01-31 10:00:00.123456789", "timestamp", "2024-01-31 10:00:00.123456789"),
        ("2024-01-31T10:00:00Z", "timestamp", "2024-01-31 10:00:00+00"),
        ("9:30:00|17:05:59", "time", "09:30:00|17:05:59"),
    ],
)
def test_a_column_that_settles_its_type_gets_it(load, cells, kind, expected):
    table = load(column(cells))
    assert (table.kinds[1], values(table), table.notes) == (kind, expected, "")


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        ("NA|null|None", ""),
        ("+420777123456|+420777123457", ""),
        ("777 123 456|602 000 111", ""),
        ("192.168.100.200|10.100.101.102", ""),
        ("4111111111111111|4111111111111112", ""),
        ("0x1F|1_000|12E3", ""),
        ("yes|no", ""),
        ("+44|+1|49", ""),
        ("1 Marketing 2025", ""),
        ("12|007|13", "is a code"),
        ("1|soon|3", '"soon" is not a number'),
        ("2.1|2.9|2.10", '"2.10" would be the same as "2.1"'),
        ("12%|0.5", "a unit"),
        ("CAD1001|CAD1002", ""),
        ("5 DR|7 CR|9", "marked DR or CR"),
        ("1,250|980", "decimals or thousands"),
        ("1.5|2,5|3.5", '"2,5" is not a number'),
        ("$12.50|€3", "currency"),
        ("03/04/2025|05/06/2025", "day or the month"),
        ("2025-01-31|03/04/2025", '"03/04/2025" the day or the month'),
        ("2025-11-03|2025-12-03|13/03/2025", "swapped"),
        ("31/01/2025|01/31/2025", '"01/31/2025" is not a date'),
        ("2025-02-28|2025-02-30", '"2025-02-30" is not a date'),
        ("31/01/25|03/02/25", "two digits"),
        ("2025-01-31T10:00:00+02:00", "time zone"),
    ],
)
def test_any_other_column_stays_as_typed_and_says_why(load, cells, said):
    table = load(column(cells))
    assert (table.kinds[1], values(table), said in table.notes, bool(table.notes)) == ("text", cells, True, bool(said))


@pytest.mark.parametrize(
    ("cells", "expected", "said"),
    [
        ("1|n/a|3|-|NULL", "1||3||", '"n/a" was read as empty'),
        ("2025-01-31|N/A", "2025-01-31|", '"N/A" was read as empty'),
        ("7|" * 300 + "#N/A", "7|" * 300, '"#N/A" was read as empty'),
        ("800.00 DR|£1,500.00 Cr|0.00", "-800.00|1500.00|0.00", "DR are negative"),
        ("$5|n/a|", "5||", '"n/a" was read as empty'),
        ("45.10|200.00CR", "45.10|-200.00", "CR are negative"),
        ("5|" * 300 + "2 DR", "5|" * 300 + "-2", "DR are negative"),
    ],
    ids=lambda value: value[:12],
)
def test_gaps_and_sides_are_read_and_announced(load, cells, expected, said):
    table = load(column(cells))
    assert (values(table), table.kinds[1] != "text", said in table.notes) == (expected, True, True)


@pytest.mark.parametrize("cells", ["5 DR|7 CR|9", "5,00 S|7,00 H"])
def test_a_chosen_number_never_drops_debit_and_credit(load, cells):
    with pytest.raises(InvalidInput, match="does not fit the chosen type"):
        load(column(cells), types={"v": ReadAs.NUMBER_COMMA})


def test_the_name_tells_sections_from_prices(load):
    assert load("section,price\n2.9,1.5\n2.10,1.50\n").rows == [("2.9", "1.50"), ("2.10", "1.50")]


def test_another_column_settles_the_decimal_mark(load):
    assert load("item;kg;price\nbolt;1.250;0,5\n").rows == [("bolt", "1250", "0.5")]
    assert load('item,kg,sizes\nbolt,1.250,"1,2"\n', table="other").kinds[1] == "text"


def test_round_thousands_beside_hundreds_are_thousands_where_no_semicolon_speaks_against_it(load):
    assert values(load(column("12,400|980", "\t"))) == "12400|980"
    assert load(column("1,250|2", "\t"), table="other").kinds[1] == "text"


def test_in_a_comma_file_a_point_is_a_decimal_point(load):
    assert values(load(column("1.250|12.500", ","))) == "1.250|12.500"
    assert load(column("1.250|12.500", ",")).kinds[1] == "decimal"


@pytest.mark.parametrize(
    ("early", "late", "expected"),
    [("03/04/2025", "27/04/2025", "2025-04-03"), ("1.250", "0,5", "1250.0"), ("", "2025-01-01", ""), ("7", "07", "7")],
)
def test_a_late_row_settles_the_column(load, early, late, expected):
    assert values(load(column(f"{early}|" * 300 + late))).partition("|")[0] == expected


@pytest.mark.parametrize(
    ("cells", "choice", "expected"),
    [
        ("1.250|007", ReadAs.NUMBER_COMMA, "1250|7"),
        ("$1,250|-$3.5|12 kg|n/a", ReadAs.NUMBER, "1250.0|-3.5|12.0|"),
        ("12%|0.5", ReadAs.NUMBER, "0.12|0.50"),
        ("800.00 DR|15 CR", ReadAs.NUMBER, "-800.00|15.00"),
        ("03/04/2025", ReadAs.DATE_MONTH_FIRST, "2025-03-04"),
        ("03/04/25", ReadAs.DATE_DAY_FIRST, "2025-04-03"),
        ("20250403", ReadAs.DATE, "2025-04-03"),
        ("45322", ReadAs.DATE_SERIAL, "2024-01-31"),
        ("45322.5", ReadAs.DATE_SERIAL, "2024-01-31 12:00:00"),
        ("9:30|5:15 pm", ReadAs.TIME, "09:30:00|17:15:00"),
        ("Yes|n|1", ReadAs.BOOLEAN, "true|false|true"),
        (" 1.50|2", ReadAs.TEXT, " 1.50|2"),
    ],
)
def test_the_user_can_choose(load, cells, choice, expected):
    assert values(load(column(cells), types={"V": choice}, empty_words=("n/a",))) == expected


def test_a_choice_that_a_value_does_not_fit_is_refused(load):
    with pytest.raises(InvalidInput, match='"soon" in the column "v"'):
        load(column("1|soon"), types={"v": ReadAs.NUMBER})


def test_a_no_break_space_does_not_make_a_second_name(load):
    assert values(load(column("Mill\u00a0Road|Mill Road"))) == "Mill Road|Mill Road"


def test_all_as_text_keeps_every_character(load):
    assert load("a,b\n 01 ,\n2,x\n", as_text=True).rows == [(" 01 ", ""), ("2", "x")]


@pytest.mark.parametrize(
    ("cells", "choice", "expected"),
    [
        ("2026-03-01|02.03.2026", ReadAs.DATE_DAY_FIRST, "2026-03-01|2026-03-02"),
        ("2026-03-01|02.03.2026", ReadAs.DATE_MONTH_FIRST, "2026-03-01|2026-02-03"),
        ("2026-03-01|13.03.2026|4 Mar 2026", ReadAs.DATE_DAY_FIRST, "2026-03-01|2026-03-13|2026-03-04"),
        ("2026-03-01", ReadAs.DATE_DAY_FIRST, "2026-03-01"),
    ],
)
def test_a_chosen_order_settles_mixed_dates(load, cells, choice, expected):
    assert values(load(column(cells), types={"v": choice})) == expected
