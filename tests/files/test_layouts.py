"""Headers of two rows, and tables one under the other. A slash stands for the end of a line."""

import re

import pytest
import xlsxwriter

from tablemill.model.errors import InvalidInput

SHOPS = "Mill,1,2,3,4/Quay,5,6,7,8/"
STOCK = "item,qty,price/bolt,40,1.5/nut,25,2.5/"
QUARTERS = ["shop", "Q1 cups", "Q1 pots", "Q2 cups", "Q2 pots"]
MANY = "".join(f"item {n},{n},1.5/" for n in range(20_000))  # enough for DuckDB to read the file in place


def lines(text):
    return text.replace("/", "\n")


@pytest.mark.parametrize(
    ("header", "names"),
    [
        (",Q1,,Q2,/shop,cups,pots,cups,pots/", QUARTERS),
        ("shop,Q1,,Q2,/,cups,pots,cups,pots/", QUARTERS),
        ("Sales//,Q1,Q1,Q2,Q2/shop,cups,pots,cups,pots/,pcs,pcs,pcs,pcs/", QUARTERS),
        ("shop,A,,B,/,2024,2025,2024,2025/", ["shop", "A 2024", "A 2025", "B 2024", "B 2025"]),
        ("shop,A,,B,/,2011,2021,2011,2021/", ["shop", "A 2011", "A 2021", "B 2011", "B 2021"]),
        ("shop,A,,B,/,10,20,10,20/", ["shop", "A 10", "A 20", "B 10", "B 20"]),
        ("shop,a,b,c,d/,kEUR,kEUR,kEUR,kEUR/", ["shop", "a kEUR", "b kEUR", "c kEUR", "d kEUR"]),
        ("shop,X,,,/,A,,B,/,in,out,in,out/", ["shop", "X A in", "X A out", "X B in", "X B out"]),
        ("shop,a,b,c,d/,ppm,ppb,bar,lux/", ["shop", "a ppm", "b ppb", "c bar", "d lux"]),
    ],
)
def test_two_rows_name_the_columns_together(load, header, names):
    table = load(lines(header + SHOPS))
    assert (table.names, table.rows[0], len(table.rows)) == (names, ("Mill", "1", "2", "3", "4"), 2)


def test_merged_cells_name_the_columns_below_them(load, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        for cells, label in {"A1:A2": "shop", "B1:C1": "Q1", "D1:E1": "Q2"}.items():
            sheet.merge_range(cells, label)
        sheet.write_row("B2", ["cups", "pots"] * 2)
        sheet.write_row("A3", ["Mill", 1, 2, 3, 4])
    assert load(tmp_path / "book.xlsx")[:3:2] == (QUARTERS, [("Mill", "1", "2", "3", "4")])


@pytest.mark.parametrize(
    "text",
    [
        "id,qty,price/Item,Count,Price each/bolt,4,2/",
        "Name,,Home,/First,Last,Street,City/Ada,Lee,Quay,York/",
        "Shop name,Home town/shop_name,home_town/Mill,York/",
        "id,Colours,,Again/,Red,Blue,Response/1,Red,,Yes/",
    ],
)
def test_a_second_row_that_may_be_data_is_asked_about(load, text):
    with pytest.raises(InvalidInput, match="second header row"):
        load(lines(text))
    assert [len(load(lines(text), header_row=row).rows) for row in (1, 2)] == [2, 1]


@pytest.mark.parametrize(
    "text",
    [
        "item,qty,price/bolt,unknown,tbc/nut,1,2/",
        ",born,died/Ada,1815,1852/Ben,1706,1790/",
        "name,name,city/Ada,Lee,York/Ben,Hur,Bath/",
        STOCK + "/hinge,6,2/pin,7,3/",
        STOCK + "/South,,/hinge,6,2/pin,7,3/",
        STOCK + "/hinge,n.a.,n.a./pin,7,3/",
        "name,team,score/Ada,red,1/Ben,blue,2//Cy,red,absent/Di,blue,3/",
        "item,shop,qty,price/cog,Mill,none left,ask/bolt,Mill,4,1.5/nut,Quay,2,2.5/",
        "task,who,hours/plan,Ada,3/build,Ben,8//test,Ada,/ship,Ben,/",
        "shop,Q1,Q2,Q3/Mill,2010,2011,1950/Quay,120,130,145/",
        "line,amount/sales,9/costs,4//profit:,5/",
        "field,value/Name:,Ada/City:,York//Age:,31/",
        "code,label/101,bolt/102,nut//A12,pin/A13,cog/",
        "code,label,line/A1,grants,30/A2,labs,31//B1,coal,/B2,shale,/",
        "name,zip,note/Ada,101,x/Ben,102,y//Cy,AB1,/Di,AB2,/",
        "title,year/Up,2009/Heat,1995/Alien: Covenant,/",
        STOCK + "cog,sold out,sold out/pin,7,3/hinge,6,2/",
        STOCK + "cog,few,ask/pin,7,3/hinge,none left,ask/",
        "name,age/Ada,30/Ben,41/Max,71/",
        STOCK.replace("/", "//") + "pin,few,many//cog,1,2/",
    ],
)
def test_odd_rows_of_one_table_stay_data(load, text):
    assert len(load(lines(text)).rows) == len(list(filter(None, text.split("/")))) - 1


@pytest.mark.parametrize(
    "text",
    [
        STOCK + "/Notes:,,/*,estimated,/**,without returns,/",
        STOCK + "/Prepared by,Finance,/Date,2025-01-31,/",
        STOCK + "* without returns/Source: stock office/",
        STOCK + "Total,65,/Printed:,2025-01-31,/",
        STOCK + "Total,65,4/Average,32.5,2/",
        STOCK.replace("/nut", "//nut") + "/Source: stock office,,/",
        STOCK.replace("price/", "price/----,---,-----/"),
        STOCK.replace("price/", "price/,-,-/"),
        "Shop:,Mill,Manager:,Ada/" + STOCK.replace("/", ",/"),
    ],
)
def test_what_stands_around_a_report_is_left_out(load, text):
    assert load(lines(text))[:3:2] == (["item", "qty", "price"], [("bolt", "40", "1.5"), ("nut", "25", "2.5")])


def test_a_large_report_loses_its_signed_totals(load):
    assert len(load(lines(f"item,qty,price/{MANY}Total,,30000/Prepared by:,Ada,/")).rows) == 20_000


def test_a_remark_right_below_a_column_of_dates_is_left_out(load):
    table = load(lines("day,amount/2025-01-30,2/2025-01-31,9/All amounts are in euros,/"))
    assert (table.kinds[0], len(table.rows)) == ("date", 2)


def test_a_closing_balance_is_no_transaction(load):
    table = load(lines("day,text,amount/2025-01-30,tea,-2/2025-01-31,pay,9//Closing balance,7/"))
    assert (table.kinds[0], len(table.rows)) == ("date", 2)


@pytest.mark.parametrize("title", ["Sum of cups,Column Labels,,,/", "Printed by Ada,,,Page,1//"])
def test_a_title_of_several_cells_is_no_header(load, title):
    names = ["shop", "2022", "2023", "2024", "2025"]
    assert load(lines(f"{title}{','.join(names)}/{SHOPS}")).names == names


@pytest.mark.parametrize(
    "between",
    [
        "/shop,staff,rent/",
        "shop,staff,rent/",
        "/shop,2024,2025/",
        "Shops,,/shop,staff,rent/",
        "Total,65,//Shops//shop,staff,rent//",
        ",,/South,,/item,qty,price/",
    ],
)
def test_a_second_table_is_refused_with_the_settings_for_each(load, between):
    text = lines(f"{STOCK}{between}Mill,6,900/Quay,3,700/")
    with pytest.raises(InvalidInput, match="another table") as refusal:
        load(text)
    first, footer, second = map(int, re.search(r"row (\d) and (\d) footer.* row (\d) for", str(refusal.value)).groups())
    assert load(text, header_row=first, footer_rows=footer).rows == [("bolt", "40", "1.5"), ("nut", "25", "2.5")]
    assert load(text, header_row=second).rows == [("Mill", "6", "900"), ("Quay", "3", "700")]


@pytest.mark.parametrize("second", ["shop,staff/Mill,6/", "shop,city,staff,rent/Mill,York,6,900/Quay,Bath,3,700/"])
def test_a_second_table_of_another_width_is_refused(load, second):
    with pytest.raises(InvalidInput, match=r"another (table or notes )?from row 5"):
        load(lines(f"{STOCK}/{second}"))


def test_a_possible_second_table_of_text_is_named(load):
    assert "Row 4 was kept as data" in load(lines("name,city/Ada,York//shop,boss/Mill,Ann/")).notes


@pytest.mark.parametrize("below", ["Mill,6,900/", MANY], ids=["at the end", "in the middle"])
def test_a_second_table_is_found_in_a_large_file(load, below):
    text = lines(f"{STOCK}{MANY}/shop,staff,rent/{below}")
    with pytest.raises(InvalidInput, match="another table or notes from row 20005"):
        load(text)
    assert load(text, header_row=20_005).names == ["shop", "staff", "rent"]


def test_large_files_that_were_put_together_lose_their_second_header(load):
    table = load(lines(f"{STOCK}{MANY}" * 2))
    assert (len(table.rows), table.kinds[1]) == (40_004, "integer")
