"""The mapping editors, through the widgets."""

from dataclasses import replace

from PySide6.QtCore import Qt

from tablemill.model.checks import Check
from tablemill.model.mappings import ColumnType, DeleteFilter, DeleteRule, InputMapping, OtherTable, OutputMapping
from tablemill.ui.components.mappings.delete_rules import rule_in_words
from tests.support import RESULT, create, draft, rows, table_ids, upload

IN = {"eggs": "in.c-farm.eggs"}


def open_t(analyst):
    analyst.look()
    analyst.open("t")


def test_an_input_is_filtered_and_reshaped(analyst, farm):
    create(farm, "CREATE TABLE result AS SELECT laid FROM eggs", IN)
    open_t(analyst)
    analyst.click("farm.eggs to eggs")
    analyst.find("Columns").topLevelItem(0).setCheckState(0, Qt.CheckState.Unchecked)
    typed = {"Name of n": "laid", "Type of n": "FLOAT", "Column": "hen", "Changed": "In the last 3 days"}
    for name, text in typed.items():
        analyst.fill(name, text)
    analyst.click("Apply")
    assert analyst.sees("both a column and values")
    analyst.fill("Values", 'a, "x, y"')
    analyst.click("Apply")
    analyst.press("F5")
    [mapping] = farm.transformations.get("t").inputs
    assert (mapping.where_values, mapping.changed_since, rows(farm)) == (("a", "x, y"), "-3 days", [("3.0",), ("4.0",)])


def test_an_output_updates_by_key(analyst, farm):
    create(farm, "CREATE TABLE result AS FROM eggs", IN)
    open_t(analyst)
    analyst.click("result to farm.result")
    analyst.fill("Each run", "Add rows, or update them by key")
    analyst.fill("Primary key", "hen")
    analyst.fill("If a key repeats", "Keep the last row")
    analyst.click("Apply")
    analyst.press("F5", "F5")
    assert (analyst.sees("Add or update rows · key: hen"), sorted(rows(farm))) == (True, [("a", "4"), ("b", "5")])


def test_a_whole_bucket_in_and_a_prefix_out(analyst, farm):
    create(farm, "CREATE TABLE out_all AS FROM eggs", outputs={})
    open_t(analyst)
    for _ in range(2):  # the second time adds nothing
        analyst.click("Add inputs")
        analyst.type("*")
        analyst.press("Down", "Space")
        analyst.click("Add")
    analyst.click("Add an output")
    analyst.fill("Table in the SQL", "out_*")
    analyst.click("Add")
    analyst.press("F5")
    assert table_ids(farm) == ["in.c-farm.eggs", "out.c-t.all"]


def test_applying_an_untouched_dialog_changes_no_option(analyst, farm):
    types = (ColumnType("n", "m", "NUMBER", "5,1", nullable=False), ColumnType("gone"))
    values = (" a", "", *map(str, range(10_000)))
    source = InputMapping(IN["eggs"], "eggs", (), types, True, "hen", "ne", values, "adaptive")
    output = OutputMapping("result", RESULT, True, ("m",), "insert", delete_where=(DeleteRule("-1 day"),))
    document = farm.transformations.create(replace(draft(farm, ""), inputs=(source,), outputs=(output,))).document
    open_t(analyst)
    for entry in ("farm.eggs to eggs", "result to farm.result"):
        analyst.click(entry)
        analyst.click("Apply")
    assert (analyst.dialog, analyst.page.document.value) == (None, document)


def test_rules_that_delete_rows_first_are_added_and_removed(analyst, farm):
    upload(farm, RESULT, "hen,n\na,1\nb,2\nc,3\nc,4\nd,5\n")
    create(farm, "CREATE TABLE result AS SELECT 'z' AS hen, 9 AS n")
    open_t(analyst)
    analyst.click("result to farm.result")
    analyst.fill("Each run", "Add rows, or update them by key")
    analyst.click("Add a rule…")
    analyst.fill("Column 1", "hen")
    analyst.fill("Comparison 1", "is in a Storage table")
    analyst.click("Add")
    assert analyst.sees("needs both a column and a table")
    analyst.fill("Table 1", IN["eggs"])
    analyst.click("+ Condition")
    for name, text in {"Column 2": "n", "Comparison 2": "is not", "Values 2": "2"}.items():
        analyst.fill(name, text)
    analyst.click("Add")
    analyst.click("Add a rule…")
    analyst.fill("Column 1", "n")
    analyst.fill("Values 1", "4, 5")
    analyst.click("Add")
    analyst.click("Apply")
    analyst.press("F5")
    assert sorted(rows(farm)) == [("b", "2"), ("c", "3"), ("z", "9")]

    analyst.click("result to farm.result")
    analyst.click("Remove the rule")
    analyst.click("Apply")
    [output] = analyst.page.document.value.outputs
    assert (output.delete_where, output.delete_where_column, output.delete_where_values) == ((), "n", ("4", "5"))


def test_applying_an_untouched_rule_or_check_changes_nothing(analyst, farm):
    filters = (
        DeleteFilter("n", "ne", values_from_workspace=OtherTable("result", "m")),
        DeleteFilter("hen", values_from_storage=OtherTable("eggs", bucket_id="in.c-farm")),
    )
    rule, check = DeleteRule("-3 days", "{{ until }}", filters), Check("sql", name="c", sql="SELECT 'a\u00a0b'")
    output = OutputMapping("result", RESULT, True, delete_where=(rule,), checks=(check,))
    farm.transformations.create(replace(draft(farm, ""), outputs=(output,)))
    open_t(analyst)
    analyst.click("result to farm.result")
    for entry in (rule_in_words(rule), "c"):
        analyst.click(entry)
        analyst.click("Apply")
    analyst.click("Apply")
    assert (analyst.dialog, analyst.page.document.value.outputs) == (None, (output,))
