"""Follows docs/month-end.md through the widgets: the example, and the same close built from nothing."""

import shutil
from collections import Counter

import openpyxl
import pypdfium2
from PySide6.QtGui import QGuiApplication

from tablemill.api import Project
from tablemill.api.examples import find_example
from tablemill.api.operations.updates import Update
from tablemill.model.steps import steps_of
from tests.ui.pictures import picture
from tests.ui.test_cleaning import fill_last
from tests.ui.test_reports import page_of, state_of

EXAMPLE = find_example("month-end")
JULY = EXAMPLE / "next-month" / "Sales 2026-07.xlsx"
REGIONS = {
    "Harbour": "Coast",
    "Lighthouse": "Coast",
    "Old Town": "City",
    "Station": "City",
    "Orchard": "Valley",
    "Riverside": "Valley",
}


class CountingAnalyst:
    """Counts each click, menu choice, drop, filled field and key as one action, and offers no other input."""

    def __init__(self, analyst):
        self._analyst, self.actions = analyst, 0

    def __getattr__(self, name):
        assert name in ("click", "choose", "drop", "fill", "open"), f"{name} is not one action"
        self.actions += 1
        return getattr(self._analyst, name)

    def press(self, key):
        self.actions += 1
        self._analyst.press(key)

    def choose_in_menu_bar(self, entry):
        self.actions += 2  # The menu has to be opened first.
        self._analyst.choose(entry)

    def fill_step(self, name, text):
        self.actions += 1
        fill_last(self._analyst, name, text)

    def pick_step(self, words):
        self.fill("Search steps", words)
        self.click("Add")

    def add_step(self, words):
        self.click("+ Step")
        self.pick_step(words)


def rows_of(path):
    """The rows below a workbook's title and header."""
    return list(openpyxl.load_workbook(path, read_only=True).active.iter_rows(min_row=4, values_only=True))


def expected(folder):
    """Sales and budget by region, product line and month, worked out from the workbooks without Tablemill."""
    sales, budget = Counter(), Counter()
    for path in (folder / "sales").iterdir():
        for day, _, branch, line, amount in rows_of(path)[:-1]:
            sales[REGIONS[branch], line, day.month] += amount
    for region, line, *amounts in rows_of(folder / "budget.xlsx"):
        budget.update({(region, line, month): amount for month, amount in enumerate(amounts, 1)})
    return sales, budget


def total(amounts, months, region=None):
    return sum(amount for (at, _, month), amount in amounts.items() if month in months and region in (None, at))


def against(actual, reference, words):
    return f"{'▲' if actual > reference else '▼'} {abs(actual / reference - 1):.1%} against {words}"


def check_delivery(project, data, months):
    """Checks each region's row and the totals in both files, and returns the text of each."""
    (sales, budget), book = expected(data), openpyxl.load_workbook(project / "exports/Month end.xlsx", data_only=True)
    lines = [[cell for cell in row if cell is not None] for sheet in book for row in sheet.iter_rows(values_only=True)]
    pages = pypdfium2.PdfDocument((project / "exports/Month end.pdf").read_bytes())
    printed = " ".join(" ".join(page.get_textpage().get_text_range() for page in pages).split())
    for region in (*dict.fromkeys(REGIONS.values()), None):
        figures = [*(total(sales, [month], region) for month in months), total(sales, months, region)]
        assert [region or "Total", *figures] in lines
        assert " ".join([region or "Total", *(f"€{figure:,}" for figure in figures)]) in printed
    actual, planned = total(sales, months), total(budget, months)
    assert any(line[:1] == ["Total"] and set(line[1:]) == {actual, planned, actual - planned} for line in lines)
    assert f"€{planned:,}" in printed and f"{'-' * (actual < planned)}€{abs(actual - planned):,}" in printed
    return str(lines), printed


def save_july_without_one_line(folder):
    """The first product line sells nothing anywhere, and its budget must count all the same."""
    book = openpyxl.load_workbook(JULY, data_only=True)
    *sales, total = book.active.iter_rows(min_row=4)
    for row in reversed([row for row in sales if row[3].value == sales[0][3].value]):
        total[4].value -= row[4].value
        book.active.delete_rows(row[0].row)
    book.save(folder / JULY.name)


def update(analyst):
    analyst.press("F6")
    analyst.wait(lambda: state_of(analyst, "Month end") == "delivered")


def test_a_close_is_built_in_fifty_actions_and_the_next_month_takes_one(start_window, tmp_path, monkeypatch):
    monkeypatch.setattr("tablemill.ui.app.welcome.projects_home", lambda: tmp_path)
    data = shutil.copytree(EXAMPLE / "data", tmp_path / "inbox")
    analyst = start_window()
    user = CountingAnalyst(analyst)
    user.click("New project")
    user.click("Create")
    user.drop(analyst.bench.navigator, [data / "budget.xlsx", data / "sales"])
    user.click("Link to the file")
    user.click("Import")
    user.choose_in_menu_bar("New typed table…")
    user.fill("Table", "branches")
    user.click("Create")
    QGuiApplication.clipboard().setText("Branch\tRegion\n" + "".join(f"{b}\t{r}\n" for b, r in REGIONS.items()))
    user.press("Ctrl+V")

    user.open("budget")
    user.click("Transform this")
    user.pick_step("unpivot")
    user.add_step("text to date")
    user.add_step("join")
    user.fill_step("Left table", "in.c-main.sales (from Storage)")
    user.fill_step("Right table", "in.c-main.branches (from Storage)")
    user.add_step("group by")
    for at, name in enumerate(["Date", "Region", "Product line"], 1):
        user.fill_step(f"Group by {at}", name)
    user.fill_step("Dates by", "Month")
    user.add_step("budget")
    user.fill_step("Right table", "text_to_date")
    user.press("F5")
    document = analyst.page.document.value
    assert len(steps_of(document)) == len(list(document.codes())) == 5

    user.open("New report")
    user.fill("Name", "Month end")
    user.click("Create")
    for kind in ("+ Figure", "+ Chart", "+ Pivot", "+ Table"):
        user.click(kind)
    user.fill("Title", "Details")
    user.click("Export")
    user.click("Export")
    assert user.actions <= 50
    check_delivery(tmp_path / "My project", data, range(1, 7))

    save_july_without_one_line(data / "sales")
    update(analyst)
    sales, budget = (total(amounts, [7]) for amounts in expected(data))
    for text in check_delivery(tmp_path / "My project", data, range(1, 8)):
        assert "Net sales, Jul 2026" in text and against(sales, budget, "Budget") in text


def test_the_example_opens_on_its_report_and_moves_on_a_month(start_window, tmp_path, monkeypatch):
    monkeypatch.setattr("tablemill.ui.app.window.projects_home", lambda: tmp_path)
    project = tmp_path / "Month-end sample"
    analyst = start_window()
    analyst.click("Open the month-end example")
    sales, _ = expected(project / "data")
    assert analyst.sees(f"€{total(sales, [6]):,}") and state_of(analyst, "Actual against budget") == "up to date"
    update(analyst)
    check_delivery(project, project / "data", range(1, 7))
    page_of(analyst).cards.select("net-sales")
    picture(analyst, "report")
    analyst.window.resize(1366, 768)
    analyst.settle()
    assert not page_of(analyst).cards.cards["net-sales"].body.horizontalScrollBar().maximum()

    shutil.move(project / "next-month" / JULY.name, project / "data/sales")
    update(analyst)
    sales, _ = expected(project / "data")
    for text in check_delivery(project, project / "data", range(2, 8)):
        assert against(total(sales, [7]), total(sales, [6]), "Jun 2026") in text


def test_sales_of_an_unknown_branch_stay_in_the_example_and_its_variance(tmp_path):
    with Project.create(tmp_path, "month-end") as project:
        book = openpyxl.load_workbook(JULY, data_only=True)
        book.active["C4"] = "Airport"
        book.save(tmp_path / "data/sales" / JULY.name)
        project.apply(Update())
        results = project.read("out.c-close.results")
    assert results.filter(results["Region"].is_null())["Net sales"].to_list() == [book.active["E4"].value]
    assert results["Variance"].sum() == results["Net sales"].sum() - results["Budget"].sum()


def test_the_budget_of_a_line_that_sold_nothing_stays_in_the_example(tmp_path):
    with Project.create(tmp_path, "month-end") as project:
        save_july_without_one_line(tmp_path / "data/sales")
        project.apply(Update())
        results = project.read("out.c-close.results")
    sales, budget = expected(tmp_path / "data")
    assert results["Net sales"].to_list().count(0) == 3
    assert results["Budget"].sum() == total(budget, range(1, 8))
    assert results["Variance"].sum() == total(sales, range(1, 8)) - total(budget, range(1, 8))
