"""Cleaning and reshaping tables in the window, without SQL."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QComboBox

from tablemill.model.measures import Grouping, Measure
from tablemill.model.pivots import PivotSpec
from tablemill.model.steps import steps_of
from tablemill.ui.features.steps.step_forms import StepForm
from tests.support import rows, upload
from tests.ui.test_steps import fill, previewed

SALES = "day,shop_id,net\n2026-01-05,1,10.5\n2026-01-20,2,20\n2026-02-03,3,7\n"


def add_step(analyst, name):
    if not analyst.dialog:
        analyst.press("Ctrl+Alt+S")
    analyst.fill("Search steps", name)
    analyst.click("Add")


def fill_last(analyst, name, text):
    """Fills in a field of the last step's form."""
    _, code, _ = steps_of(analyst.page.document.value)[-1]
    field = analyst.find(name, within=analyst.page.blocks.rows[code.key].findChild(StepForm))
    if isinstance(field, QComboBox):
        field.setCurrentText(text)
    else:
        field.setFocus()
        analyst.type(text)
    analyst.settle()
    return field


def test_sales_are_compared_with_a_wide_budget(analyst, farm):
    upload(farm, "in.c-farm.sales", SALES)
    upload(farm, "in.c-farm.shops", "id,region\n1,North\n2,North\n3,South\n")
    upload(farm, "in.c-farm.budget", "Region,Jan,Feb,Mar\nNorth,25,26,27\nSouth,5,6,7\n")
    analyst.look()
    analyst.open("sales")
    analyst.click("Transform this")
    add_step(analyst, "join by id")
    fill_last(analyst, "Right table", "in.c-farm.shops (from Storage)")
    add_step(analyst, "group by")
    for name, text in {"Group by 1": "region", "Group by 2": "day", "Dates by": "Month"}.items():
        fill_last(analyst, name, text)
    add_step(analyst, "unpivot")
    fill_last(analyst, "Table", "in.c-farm.budget (from Storage)")
    add_step(analyst, "text to date")
    fill_last(analyst, "Year, where none is given", "2026")
    add_step(analyst, "join on several")
    fill_last(analyst, "Right table", "group_by")
    add_step(analyst, "formula")
    formula = fill_last(analyst, "Formula", "ne")
    assert formula.popup.suggestions[0].label == "net"
    analyst.press("Tab")
    analyst.type(" - [bu\n")
    assert formula.text() == "[net] - [Budget]" and formula.popup is None
    fill_last(analyst, "New column", "variance")
    analyst.press("F5")

    def variances():
        return sorted((row[0], row[1], row[-1]) for row in rows(farm, "out.c-sales-prepared.sales_prepared") if row[-1])

    assert variances() == [("North", "2026-01-01", "5.5"), ("South", "2026-02-01", "1.0")]
    upload(farm, "in.c-farm.sales", SALES + "2026-04-01,3,9\n")
    upload(farm, "in.c-farm.budget", "Region,Jan,Feb,Mar,Apr\nNorth,25,26,27,28\nSouth,5,6,7,8\n")
    analyst.look()
    analyst.press("F6")
    assert variances()[-1] == ("South", "2026-04-01", "1.0")


def test_spellings_are_reviewed_and_later_ones_are_new(analyst, farm):
    upload(farm, "in.c-farm.bills", "shop\nMill Bakery\nMill Bakery\nMILL BAKERY\nMarta\nMarty\n")
    analyst.look()
    analyst.row_menu("bills", "Transform this")
    add_step(analyst, "similar spellings")
    assert analyst.sees("2 groups to review")
    analyst.click("Review…")
    group = analyst.find("Groups").topLevelItem(0)
    group.setCheckState(0, Qt.CheckState.Checked)
    group.setText(0, "The Mill")
    analyst.click("Apply")
    assert previewed(analyst) == [("Marta",), ("Marty",), *[("The Mill",)] * 3]
    assert analyst.sees("2 spellings merged, nothing new to review")
    upload(farm, "in.c-farm.bills", "shop\nMill Bakry\nMILL BAKERY\n")
    analyst.look()
    fill(analyst, Least_score="85")
    analyst.click("Review…")
    analyst.click("Tick all new")
    analyst.click("Apply")
    assert previewed(analyst) == [("The Mill",)] * 2


def test_a_table_is_queried_without_naming_anything(analyst, farm):
    analyst.row_menu("eggs", "Query this")
    assert previewed(analyst) == [("a", "3"), ("a", "4"), ("b", "5")]
    assert [workspace.name for workspace in farm.workspaces.listing().documents] == ["eggs"]


def test_the_pivot_of_a_table_and_of_a_preview_becomes_a_step(analyst, farm):
    def turn_into_step(data, spec):
        analyst.click("Pivot")
        data.pivot.show_spec(spec)
        analyst.settle()
        analyst.click("Turn into a step")

    analyst.open("eggs")
    turn_into_step(analyst.bench.tabs.page.data, PivotSpec(columns=(Grouping("hen"),), values=(Measure("n"),)))
    assert previewed(analyst) == [("7", "5")]
    turn_into_step(analyst.page.previews.data, PivotSpec(values=(Measure.parse("b:ratio:b"), Measure("a"))))
    analyst.press("F5")
    assert rows(farm, "out.c-eggs-pivot.eggs_pivot") == [("1.0", "7")]
