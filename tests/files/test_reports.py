"""Reports with totals, rules and columns of fixed width, and exports that guard their text."""

import pytest

from tablemill.api.operations.files import ExportTable
from tablemill.model.errors import InvalidInput

SHOPS = [("North", "Mill", "1"), ("North", "Hill", "2"), ("South", "Bay", "5")]
STOCK = (["item", "unit price", "qty"], [("hex bolt", "1200.50", "4"), ("nut", "0.25", "17"), ("pin", None, "2")])


@pytest.mark.parametrize(
    "body",
    [
        "North,Mill,1/North,Hill,2/North Total,,3/South,Bay,5/South Total,,5/Grand Total,,8",
        "North,Mill,1/North,Hill,2/,Subtotal,3//South,Bay,5/,Subtotal,5//Total,,8/Source: tills,,",
        "North,Mill,1/North,Hill,2/North,Total,3/South,Bay,5/South,Total,5",
        "North,Mill,1/North,Hill,2/Summe North,,3/South,Bay,5/Summe South,,5",
        "Total,,8/North,Mill,1/North,Hill,2/South,Bay,5",
        "Total North,,3/North,Mill,1/North,Hill,2/Total South,,5/South,Bay,5",
        "North,Mill,1/North,Hill,2/South,Bay,5/,,8",
        "North,Mill,1/North,Hill,2/South,Bay,5/All shops,,8",
        "North,Mill,1/North,Hill,2/South,Bay,5/Total,,57",
    ],
)
def test_totals_at_any_level_are_left_out(load, body):
    assert load(f"region,shop,units/{body}/".replace("/", "\n")).rows == SHOPS


@pytest.mark.parametrize(
    "body",
    [
        "Shell,NL,1/BP,UK,2/Total,FR,7/Eni,IT,4",
        "Total Tools,A,1/Total Wine,B,2/Total Gym,C,3/Sum Ltd,D,9",
        "Mon,Coffee,5/Tue,Tea,5/Wed,Total Fitness,10/Thu,Bus,3",
        "Mon,Coffee,5/Mon,Lump sum,5",
        "North,Mill,1/,,2/,,3/,,9/South,Bay,5",
        "North,Mill,1/North,Hill,2/,,3/South,Bay,5",
    ],
)
def test_rows_that_only_look_like_totals_are_data(load, body):
    assert len(load(f"firm,place,units/{body}/".replace("/", "\n")).rows) == body.count("/") + 1


def test_subtotals_with_no_label_are_asked_about(load):
    text = "shop,net\nNorth,3\nMill,1\nHill,2\nSouth,9\nPort,4\nBay,5\nGrand Total,12\n"
    with pytest.raises(InvalidInput, match="twice the total in row 8"):
        load(text)
    assert [shop for shop, _ in load(text, skip_rows=(2, 5)).rows] == ["Mill", "Hill", "Port", "Bay"]


def test_values_that_happen_to_line_up_are_not_cut(load):
    assert load("NAME      AGE\nAda Lee    31\nBen Hur    45\nCy          7\n").rows[0] == ("Ada Lee", "31")
    assert load("name\nAda  Lee\nBen  Hur\n").names == ["name"]


def test_a_total_can_be_kept_and_a_large_file_loses_its_subtotals(load):
    assert len(load("shop,n\na,1\nb,2\nSubtotal,3\nc,4\nTotal,7\n", keep_rows=(4,)).rows) == 5
    group = "a long name of a shop,$2.50\n" * 6000 + 'Subtotal,"$15,000.00"\n'
    assert len(load(f"shop,net\n{group * 2}").rows) == 12_000


@pytest.mark.parametrize(
    "text",
    [
        """\
Stock list        31.01.2025        Page 1

item       unit price   qty
hex bolt     1,200.50     4
nut              0.25    17
\fStock list        31.01.2025        Page 2
item       unit price   qty
pin                       2
""",
        """\
item     unit price qty
-------- ---------- ---
hex bolt    1200.50   4
nut            0.25  17
pin                   2

(3 rows affected)
""",
        """\
Stock list
==========================
item      unit price  qty
--------------------------
hex bolt  1200.50     4
nut       0.25        17
pin                   2
--------------------------
Total                 23

*** The end of the report ***
""",
        """\
   item   | unit price | qty
----------+------------+-----
 hex bolt |    1200.50 |   4
 nut      |       0.25 |  17
 pin      |            |   2
(3 rows)
""",
        """\
Stock list   1
+----------+------------+-----+
| item     | unit price | qty |
+----------+------------+-----+
| hex bolt |   1.200,50 |   4 |
| nut      |       0,25 |  17 |
+----------+------------+-----+
Stock list   2
| item     | unit price | qty |
| pin      |            |   2 |
|*         |            |  23 |
""",
        """\
┌──────────┬────────────┬─────┐
│ item     │ unit price │ qty │
├──────────┼────────────┼─────┤
│ hex bolt │    1200.50 │   4 │
│ nut      │       0.25 │  17 │
│ pin      │            │   2 │
└──────────┴────────────┴─────┘
""",
        "|item|unit price|qty|\n|:--|--:|--:|\n|hex bolt|1200.50|4|\n|nut|0.25|17|\n|pin||2|\n",
    ],
    ids=["pages", "underlined", "ruled", "database", "framed", "boxed", "markdown"],
)
def test_a_printed_report_is_a_table(load, text):
    assert load(text, "report.txt")[:3:2] == STOCK


def test_fixed_widths_can_be_chosen_only_where_columns_line_up(load):
    with pytest.raises(InvalidInput, match="no columns that line up"):
        load("a,b\n1,2\n", delimiter="fixed")


@pytest.mark.parametrize("before", ["", "x,5,1\n" * 50_000], ids=["small", "large"])
def test_guarded_text_is_unwrapped(load, before):
    text = f'="order",zip,qty\n{before}="A 1",="02134",="4"\n'
    assert (load(text).names[0], load(text).rows[-1]) == ("order", ("A 1", "02134", "4"))


def test_an_export_reads_back_the_same(load, project, tmp_path):
    table = load("-name,remark\n=1+1,+ two crates\n'tis,- none\n")
    project.apply(ExportTable("in.c-a.t", tmp_path / "out.csv"))
    assert load(tmp_path / "out.csv")[:3] == table[:3]
    assert load("a,b\n'=1,x\n").rows == [("'=1", "x")]
