"""Folders, several files and all sheets as one table, through the widgets."""

import pytest
import xlsxwriter
from PySide6.QtWidgets import QLabel

from tablemill.model.names import TableId
from tests.support import create, rows, table_ids

SALES = "in.c-main.sales"


def write_month(folder, month, amount="Net Amount"):
    """With a title, a total, a cover sheet now and then, and the columns in changing order and case."""
    folder.mkdir(exist_ok=True)
    lines = [["Shop", "Cups", amount], ["Mill", month, month + 0.5], ["Hill", 2, 10], ["Bay", 3, 20]]
    lines.append(["Total", month + 5, month + 30.5])
    if month % 3 == 0:
        lines = [[line[0], line[2], line[1]] for line in lines]
        lines[0] = [name.upper() for name in lines[0]]
    with xlsxwriter.Workbook(folder / f"sales {month}.xlsx") as book:
        if month % 4 == 0:
            book.add_worksheet("Cover").write(0, 0, "Confidential")
        sheet = book.add_worksheet(f"Month {month}")
        sheet.write(0, 0, f"Sales report {month}/2025")
        for at, line in enumerate(lines, 2 + month % 2):
            sheet.write_row(at, 0, line)


def table(project, table_id=SALES):
    return project.storage.table(TableId.parse(table_id))


def node(analyst, name):
    return analyst.bench.navigator.tree.rows.lines[analyst.tree().index(name)].node


@pytest.fixture
def drop(analyst):
    return lambda *paths: analyst.drop(analyst.bench.navigator, list(paths))


def test_twelve_messy_workbooks_become_one_linked_table_in_two_actions(analyst, farm, drop, tmp_path):
    folder = tmp_path / "sales"
    for month in range(1, 13):
        write_month(folder, month, "Net Value" if month == 7 else "Net Amount")
    (folder / "~$sales 1.xlsx").write_text("lock")

    drop(folder)
    assert analyst.sees('sales 7.xlsx has the unknown column "Net Value" and lacks "Net Amount".')
    assert analyst.find("Match of Net Value").currentText() == 'It is "Net Amount", renamed'
    analyst.click("Import")

    assert ([c.name for c in table(farm).columns], table(farm).is_linked) == (["Shop", "Cups", "Net Amount"], True)
    assert rows(farm, SALES)[::3] == [("Mill", str(month), f"{month}.5") for month in range(1, 13)]
    assert node(analyst, "sales").detail == "12 files · 36"
    analyst.click("Files")
    first = analyst.find("Files of the table").topLevelItem(0)
    assert (first.text(0), first.text(1), "row 4" in first.text(2)) == ("sales 1.xlsx", "3", True)

    create(farm, "CREATE TABLE result AS FROM sales", {"sales": SALES})
    write_month(folder, 13, "Net Value")
    write_month(folder, 14, "Turnover")
    analyst.wait(lambda: analyst.sees("Its linked folder has changed."))
    analyst.press("F6")
    assert (analyst.sees('sales 14.xlsx has the unknown column "Turnover"'), table(farm).row_count) == (True, 36)
    assert not any("Skipped" in each.text() for each in analyst.window.findChildren(QLabel))
    analyst.click("Continue")
    assert (rows(farm, SALES)[-3], node(analyst, "sales").detail) == (("Mill", "14", "14.5"), "14 files · 42")


def test_dropped_files_of_one_shape_are_stacked_and_next_months_is_noticed(analyst, farm, drop, tmp_path):
    for name in ("sales-2", "sales-10", "budget"):
        (tmp_path / f"{name}.csv").write_text(f"name,n\n{name},1\n")
    drop(tmp_path / "sales-10.csv", tmp_path / "sales-2.csv")
    assert (analyst.find("Files named").text(), analyst.sees("1 table from 2 files")) == ("sales-*.csv", True)
    analyst.click("Make a table of each file")
    assert analyst.sees("This creates 2 tables.")
    analyst.click("Stack them in one table")
    analyst.click("Add a column for each row's file")
    analyst.click("Import")

    (tmp_path / "sales-11.csv").write_text("name,n\nnew,1\n")
    drop(tmp_path / "sales-11.csv")
    assert analyst.sees("sales reads this folder already")
    analyst.click("Cancel")
    analyst.click("Reload from folder")
    assert [row[0] for row in rows(farm, SALES)] == ["sales-2.csv", "sales-10.csv", "sales-11.csv"]


def test_a_proposed_match_can_be_declined(analyst, farm, drop, tmp_path):
    (folder := tmp_path / "sales").mkdir()
    (folder / "1.csv").write_text("shop,net\nMill,1\n")
    (folder / "2.csv").write_text("shop,tax\nMill,2\n")
    drop(folder)
    analyst.fill("Match of tax", "It is a new column")
    analyst.click("Import")
    assert rows(farm, SALES) == [("Mill", "1", None), ("Mill", None, "2")]


def test_sheets_are_stacked_or_each_becomes_a_table(analyst, farm, drop, tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "regions.xlsx") as book:
        for name in ("North", "South"):
            book.add_worksheet(name).write_column(0, 0, ["shop", name])
        book.add_worksheet("Blank")
    drop(path)
    analyst.click("Make a table of each sheet")
    analyst.click("Import")
    assert table_ids(farm) == ["in.c-farm.eggs", "in.c-main.North", "in.c-main.South"]
    drop(path)
    analyst.fill("Sheet", "All sheets, stacked")
    analyst.click("Import")
    assert rows(farm, "in.c-main.regions") == [("North",), ("South",)]


def test_a_file_with_the_columns_of_a_table_adds_its_rows_by_default(analyst, farm, drop, tmp_path):
    for month, name in enumerate(["2025/sales.csv", "2026/sales.csv", "march.csv", "plan.csv"], 1):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_text(f"shop,month\nMill,{month}\n")
        drop(path)
        if name == "plan.csv":
            analyst.click("Make a new table instead")
        analyst.click("Import")
    assert ([month for _, month in rows(farm, SALES)], rows(farm, "in.c-main.plan")) == (
        ["1", "2", "3"],
        [("Mill", "4")],
    )
