"""Renaming and retyping columns on a table's page."""

from tablemill.model.names import TableId
from tests.support import create

EGGS = "in.c-farm.eggs"


def test_renaming_and_retyping(analyst, farm):
    create(farm, "CREATE TABLE result AS SELECT hen FROM eggs", {"eggs": EGGS}, name="Hens")
    analyst.open("eggs")
    analyst.click("Columns")
    analyst.click("Change type…")
    analyst.click("Apply")
    assert analyst.sees('has "a" in the column "hen"')
    analyst.click("Cancel")
    analyst.click("Rename column…")
    analyst.fill("Name", "bird")
    analyst.click("Rename")
    assert analyst.sees("need an edit: Hens")
    assert [column.name for column in farm.storage.table(TableId.parse(EGGS)).columns] == ["bird", "n"]
