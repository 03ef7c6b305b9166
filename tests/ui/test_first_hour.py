"""Follows docs/tutorial.md through the widgets."""

import random
from datetime import date, timedelta

import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from tablemill.api import Project
from tests.ui.pictures import picture

REGIONS = {"Harbour": "Coast", "Pier": "Coast", "Market": "Town", "Station": "Town", "Summit": "Hills"}
SQL = """CREATE TABLE by_week AS
SELECT date_trunc('week', o.Day)::DATE AS week, s.region, sum(o.Amount) AS revenue
FROM orders o JOIN shops s ON s.shop = o.Shop
GROUP BY ALL ORDER BY ALL;"""


def write_orders(path, weeks):
    """A workbook as a till exports it: a title, a gap, and a total below. Returns that total."""
    chance, days = random.Random(1), [date(2026, 3, 2) + timedelta(n) for n in range(7 * weeks)]
    orders = [(day, shop, chance.randint(200, 420) + 40 * at) for day in days for at, shop in enumerate(REGIONS)]
    with xlsxwriter.Workbook(path, {"default_date_format": "d mmm yyyy"}) as book:
        sheet = book.add_worksheet()
        total = ("Total", "", sum(amount for *_, amount in orders))
        for at, row in enumerate([("Till report",), (), ("Day", "Shop", "Amount"), *orders, total]):
            sheet.write_row(at, 0, row)
    return total[2]


def revenue(analyst):
    analyst.look()
    return analyst.bench.session.project.read("out.c-Weekly-revenue.by_week")["revenue"].sum()


def test_the_tutorial(start_window, project, tmp_path):
    orders, shops = tmp_path / "orders.xlsx", tmp_path / "shops.csv"
    total = write_orders(orders, weeks=8)
    shops.write_text("shop;region\n" + "".join(f"{shop};{region}\n" for shop, region in REGIONS.items()))
    analyst = start_window(project.path)
    analyst.drop(analyst.bench.navigator, [orders, shops])
    analyst.click("Link to the file")
    picture(analyst, "import")
    analyst.click("Import")

    analyst.press("Ctrl+N")
    analyst.fill("Name", "Weekly revenue")
    analyst.click("Create")
    editor = analyst.window.focusWidget()
    editor.insertPlainText(SQL)
    analyst.settle()
    picture(analyst, "problem", analyst.page, height=316)
    analyst.click("Add in.c-main.orders as an input")
    analyst.click("Add in.c-main.shops as an input")
    analyst.press("Ctrl+Return")
    analyst.click("Chart")
    analyst.fill("Kind", "Line")
    analyst.click("Add to Colour by")
    analyst.choose("region")
    picture(analyst, "chart", analyst.page)

    analyst.click("Add an output")
    picture(analyst, "output-mapping")
    analyst.click("Add")
    analyst.press("F5")
    analyst.click("Export these rows")
    analyst.fill("File", str(tmp_path / "revenue.xlsx"))
    analyst.click("Export")
    exported = (
        CalamineWorkbook.from_path(tmp_path / "revenue.xlsx").get_sheet_by_index(0, load_merged_cells=False).to_python()
    )
    assert (exported[0], sum(row[2] for row in exported[1:])) == (["week", "region", "revenue"], total)

    later_total = write_orders(orders, weeks=9)
    analyst.press("F6")
    assert revenue(analyst) == later_total

    editor.setFocus()
    editor.replace(at := editor.text.index("sum("), at + 3, "max")
    analyst.press("F5")
    assert revenue(analyst) < total
    assert analyst.sees("Weekly revenue wrote 1 table")
    analyst.click("Undo")
    analyst.press("Ctrl+Z")
    assert (revenue(analyst), editor.text) == (later_total, SQL)


@pytest.mark.parametrize("theme", ["Light", "Dark"])
def test_the_example_runs_from_its_first_screen(start_window, tmp_path, theme):
    Project.create(tmp_path / "Café sample", "cafe").close()
    analyst = start_window(tmp_path / "Café sample")
    analyst.choose(f"{theme} theme")
    analyst.open("Staffing outlook")
    analyst.press("F5")
    assert (analyst.sees("outlook · 42 rows"), analyst.sees("· out of date")) == (True, False)
    picture(analyst, "window" if theme == "Light" else "window-dark")
